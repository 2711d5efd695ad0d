// Expiry.

#include "harness.h"

TEST(an_unset_expiry_is_that_of_the_space) {
  fixture f = open_sample("db");
  neap_space *space;
  OK(neap_space_open(f.db, "s", "ttl=1d", &space, &err));
  OK(neap_put(space, S("before"), S("x"), &err));
  OK(neap_put_expiring(space, S("unset"), S("x"), EXPIRY(UNSET, 0), &err));
  OK(neap_put_expiring(space, S("after"), S("x"), EXPIRY(AFTER, 86400000), &err));
  neap_expiry unset = expiry_of(space, "unset");
  CHECK(unset.kind == NEAP_EXPIRY_AT);
  CHECK(expiry_of(space, "before").ms <= unset.ms && unset.ms <= expiry_of(space, "after").ms);
  neap_space_free(space);
  free_fixture(f);
}

TEST(the_latest_times_never_come) {
  fixture f = open_sample("db");
  OK(neap_put_expiring(f.space, S("d"), S("4"), EXPIRY(AT, UINT64_MAX), &err));
  OK(neap_put_expiring(f.space, S("e"), S("5"), EXPIRY(AFTER, UINT64_MAX), &err));
  CHECK(holds(f.space, SAMPLE "d=4 e=5 "));
  free_fixture(f);
}

TEST(bad_expiries_change_nothing) {
  fixture f = open_sample("db");
  neap_batch *batch = neap_batch_new();
  neap_expiry expiry = {NEAP_EXPIRY_AT + 1, 0};
  REFUSED("kind 4", neap_put_expiring(f.space, S("a"), S("x"), expiry, &err));
  REFUSED("kind 4", neap_batch_put_expiring(batch, f.space, S("a"), S("x"), expiry, &err));
  REFUSED("500 ms", neap_put_expiring(f.space, S("a"), S("x"), EXPIRY(UNSET, 500), &err));
  REFUSED("500 ms", neap_put_expiring(f.space, S("a"), S("x"), EXPIRY(NEVER, 500), &err));
  REFUSED("space is NULL", neap_put_expiring(nullptr, S("a"), S("x"), EXPIRY(AT, 1), &err));
  REFUSED("value is NULL", neap_put_expiring(f.space, S("a"), nullptr, 1, EXPIRY(AT, 1), &err));
  REFUSED("space is NULL", neap_get_expiry(nullptr, S("a"), &expiry, &err));
  REFUSED("limit", neap_get_expiry(f.space, "a", SIZE_MAX, &expiry, &err));
  REFUSED("expiry is NULL", neap_get_expiry(f.space, S("a"), nullptr, &err));
  REFUSED("keys is NULL", neap_get_expiry_many(f.space, nullptr, 1, &expiry, &err));
  REFUSED("expiries is NULL", neap_get_expiry_many(f.space, &(neap_bytes){}, 1, nullptr, &err));
  CHECK(neap_batch_count(batch) == 0);
  neap_batch_free(batch);
  free_unchanged(f);
}
