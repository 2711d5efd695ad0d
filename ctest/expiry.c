// Expiry.

#include "harness.h"

#include <time.h>

static const uint64_t DAY_MS = 86400000;

static uint64_t now_ms(void) {
  struct timespec now;
  CHECK(clock_gettime(CLOCK_REALTIME, &now) == 0);
  return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

// Whether `key`, which was written at `start_ms` or later, lives for `life_ms`.
static bool lives(neap_space *space, const char *key, uint64_t start_ms, uint64_t life_ms) {
  neap_expiry expiry = expiry_of(space, key);
  return expiry.kind == NEAP_EXPIRY_AT && expiry.ms >= start_ms + life_ms &&
         expiry.ms <= now_ms() + life_ms;
}

TEST(a_put_has_its_own_expiry_or_its_spaces) {
  fixture f = open_sample("db");
  neap_space *space;
  uint64_t start_ms = now_ms();
  OK(neap_space_open(f.db, "s", "ttl=1d", &space, &err));
  OK(neap_put(space, S("plain"), S("x"), &err));
  OK(neap_put_expiring(space, S("unset"), S("x"), EXPIRY(UNSET, 0), &err));
  OK(neap_put_expiring(space, S("never"), S("x"), EXPIRY(NEVER, 0), &err));
  OK(neap_put_expiring(space, S("after"), S("x"), EXPIRY(AFTER, 2 * DAY_MS), &err));
  OK(neap_put_expiring(space, S("at"), S("x"), EXPIRY(AT, FAR_MS), &err));
  CHECK(lives(space, "plain", start_ms, DAY_MS) && lives(space, "unset", start_ms, DAY_MS));
  CHECK(same_expiry(expiry_of(space, "never"), EXPIRY(NEVER, 0)));
  CHECK(lives(space, "after", start_ms, 2 * DAY_MS));
  CHECK(same_expiry(expiry_of(space, "at"), EXPIRY(AT, FAR_MS)));
  neap_space_free(space);
  free_fixture(f);
}

TEST(the_earliest_times_have_passed_and_the_latest_never_come) {
  fixture f = open_sample("db");
  neap_expiry expiry;
  OK(neap_put_expiring(f.space, S("a"), S("x"), EXPIRY(AT, 0), &err));
  OK(neap_put_expiring(f.space, S("b"), S("x"), EXPIRY(AFTER, 0), &err));
  OK(neap_put_expiring(f.space, S("d"), S("4"), EXPIRY(AT, UINT64_MAX), &err));
  OK(neap_put_expiring(f.space, S("e"), S("5"), EXPIRY(AFTER, UINT64_MAX), &err));
  CHECK(holds(f.space, "c=333 d=4 e=5 "));
  GIVES(NEAP_NOT_FOUND, neap_get_expiry(f.space, S("a"), &expiry, &err));
  free_fixture(f);
}

TEST(expiries_are_read_in_bulk_and_from_snapshots) {
  fixture f = open_sample("db");
  OK(neap_put_expiring(f.space, S("a"), S("x"), EXPIRY(AT, FAR_MS), &err));
  neap_space *view = open_view(f);
  OK(neap_space_clear(f.space, &err));
  const neap_bytes keys[] = {{S("a")}, {S("missing")}, {S("b")}};
  neap_expiry expiries[3];
  memset(expiries, 0xff, sizeof expiries);
  OK(neap_get_expiry_many(view, keys, 3, expiries, &err));
  CHECK(same_expiry(expiries[0], EXPIRY(AT, FAR_MS)) && same_expiry(expiries[1], EXPIRY(UNSET, 0)));
  CHECK(same_expiry(expiries[2], EXPIRY(NEVER, 0)));
  neap_space_free(view);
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
  REFUSED("space is NULL", neap_put_expiring(NULL, S("a"), S("x"), EXPIRY(AT, 1), &err));
  REFUSED("value is NULL", neap_put_expiring(f.space, S("a"), NULL, 1, EXPIRY(AT, 1), &err));
  REFUSED("space is NULL", neap_get_expiry(NULL, S("a"), &expiry, &err));
  REFUSED("limit", neap_get_expiry(f.space, "a", SIZE_MAX, &expiry, &err));
  REFUSED("expiry is NULL", neap_get_expiry(f.space, S("a"), NULL, &err));
  REFUSED("keys is NULL", neap_get_expiry_many(f.space, NULL, 1, &expiry, &err));
  REFUSED("expiries is NULL", neap_get_expiry_many(f.space, &(neap_bytes){0}, 1, NULL, &err));
  CHECK(neap_batch_count(batch) == 0);
  neap_batch_free(batch);
  free_unchanged(f);
}
