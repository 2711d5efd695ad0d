// The built-in merges.

#include "harness.h"

TEST(a_merged_value_outlives_its_database) {
  fixture f = open_sample("db");
  neap_pinned *pinned;
  neap_bytes value;
  OK(neap_merge_and_get(f.space, S("b"), NEAP_MERGE_APPEND, S("+"), &pinned, &value.data,
                        &value.len, &err));
  CHECK(holds(f.space, "a=1 b=22+ c=333 "));
  free_fixture(f);
  CHECK(equals(value, "22+"));
  neap_pinned_free(pinned);
}

TEST(bad_merges_change_nothing) {
  fixture f = open_sample("db");
  REFUSED("space is NULL", neap_merge(nullptr, S("n"), NEAP_MERGE_ADD, U64(1), &err));
  REFUSED("key is NULL", neap_merge(f.space, nullptr, 1, NEAP_MERGE_ADD, U64(1), &err));
  REFUSED("operand is NULL", neap_merge(f.space, S("n"), NEAP_MERGE_ADD, nullptr, 8, &err));
  REFUSED("limit", neap_merge(f.space, S("n"), NEAP_MERGE_APPEND, "x", SIZE_MAX, &err));
  REFUSED("unknown merge op 0", neap_merge(f.space, S("n"), 0, U64(1), &err));
  REFUSED("operand is 3 bytes", neap_merge(f.space, S("n"), NEAP_MERGE_MAX, S("one"), &err));

  neap_pinned *pinned = (neap_pinned *)&pinned;
  const void *value;
  size_t len;
  const uint32_t add = NEAP_MERGE_ADD;
  REFUSED("value_len is NULL",
          neap_merge_and_get(f.space, S("n"), add, U64(1), &pinned, &value, nullptr, &err));
  CHECK(!pinned);
  REFUSED("pinned is NULL",
          neap_merge_and_get(f.space, S("n"), add, U64(1), nullptr, &value, &len, &err));

  neap_batch *batch = neap_batch_new();
  REFUSED("unknown merge op 5", neap_batch_merge(batch, f.space, S("n"), 5, U64(1), &err));
  REFUSED("needs 8", neap_batch_merge(batch, f.space, S("n"), add, S("one"), &err));
  neap_batch_free(batch);
  free_unchanged(f);
}
