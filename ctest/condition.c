// Conditions and compare-and-swap.

#include "harness.h"

TEST(a_commit_needs_all_its_conditions) {
  fixture f = open_sample("db");
  neap_batch *batch = neap_batch_new();
  OK(neap_batch_require(batch, f.space, S("a"), S("1"), &err));
  OK(neap_batch_require(batch, f.space, S("d"), ABSENT, &err));
  OK(neap_batch_put(batch, f.space, S("d"), NULL, 0, &err));
  OK(neap_batch_merge(batch, f.space, S("b"), NEAP_MERGE_APPEND, S("+"), &err));
  OK(neap_commit(f.db, batch, 0, NULL, &err));
  GIVES(NEAP_CONFLICT, neap_commit(f.db, batch, 0, NULL, &err));
  OK(neap_delete(f.space, S("d"), &err));
  OK(neap_put(f.space, S("a"), S("2"), &err));
  GIVES(NEAP_CONFLICT, neap_commit(f.db, batch, 0, NULL, &err));
  CHECK(holds(f.space, "a=2 b=22+ c=333 "));
  neap_batch_free(batch);
  free_fixture(f);
}

TEST(a_swap_tells_an_absent_value_from_an_empty_one) {
  fixture f = open_sample("db");
  GIVES(NEAP_CONFLICT, neap_compare_and_swap(f.space, S("d"), NULL, 0, S("x"), &err));
  OK(neap_compare_and_swap(f.space, S("d"), ABSENT, NULL, 0, &err));
  GIVES(NEAP_CONFLICT, neap_compare_and_swap(f.space, S("d"), ABSENT, S("x"), &err));
  OK(neap_compare_and_swap(f.space, S("d"), NULL, 0, S("4"), &err));
  GIVES(NEAP_CONFLICT, neap_compare_and_swap(f.space, S("b"), S("23"), ABSENT, &err));
  OK(neap_compare_and_swap(f.space, S("a"), S("1"), ABSENT, &err));
  CHECK(holds(f.space, "b=22 c=333 d=4 "));
  free_fixture(f);
}

TEST(bad_conditions_change_nothing) {
  fixture f = open_sample("db");
  neap_batch *batch = neap_batch_new();
  REFUSED("space is NULL", neap_compare_and_swap(NULL, S("a"), S("1"), S("x"), &err));
  REFUSED("limit", neap_compare_and_swap(f.space, ABSENT, S("1"), S("x"), &err));
  REFUSED("expected is NULL", neap_compare_and_swap(f.space, S("a"), NULL, 1, S("x"), &err));
  REFUSED("value is NULL", neap_compare_and_swap(f.space, S("a"), S("1"), NULL, 1, &err));
  REFUSED("batch is NULL", neap_batch_require(NULL, f.space, S("a"), S("1"), &err));
  REFUSED("limit", neap_batch_require(batch, f.space, S("a"), "1", SIZE_MAX - 1, &err));
  CHECK(neap_batch_size_bytes(batch) == 0);
  neap_batch_free(batch);
  free_unchanged(f);
}
