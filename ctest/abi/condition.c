// Conditions and compare-and-swap.

#include "harness.h"

TEST(null_is_an_empty_value_and_not_an_absent_one) {
  fixture f = open_sample("db");
  GIVES(NEAP_CONFLICT, neap_compare_and_swap(f.space, S("d"), nullptr, 0, S("x"), &err));
  OK(neap_compare_and_swap(f.space, S("d"), ABSENT, nullptr, 0, &err));
  OK(neap_compare_and_swap(f.space, S("d"), nullptr, 0, S("4"), &err));
  free_fixture(f);
}

TEST(bad_conditions_change_nothing) {
  fixture f = open_sample("db");
  neap_batch *batch = neap_batch_new();
  REFUSED("space is NULL", neap_compare_and_swap(nullptr, S("a"), S("1"), S("x"), &err));
  REFUSED("limit", neap_compare_and_swap(f.space, ABSENT, S("1"), S("x"), &err));
  REFUSED("expected is NULL", neap_compare_and_swap(f.space, S("a"), nullptr, 1, S("x"), &err));
  REFUSED("value is NULL", neap_compare_and_swap(f.space, S("a"), S("1"), nullptr, 1, &err));
  REFUSED("batch is NULL", neap_batch_require(nullptr, f.space, S("a"), S("1"), &err));
  REFUSED("limit", neap_batch_require(batch, f.space, S("a"), "1", SIZE_MAX - 1, &err));
  CHECK(neap_batch_size_bytes(batch) == 0);
  neap_batch_free(batch);
  free_unchanged(f);
}
