// The writes that need no batch.

#include "harness.h"

TEST(null_is_the_empty_string) {
  fixture f = open_sample("db");
  size_t len = 1;
  OK(neap_put(f.space, nullptr, 0, nullptr, 0, &err));
  OK(neap_get(f.space, S(""), nullptr, 0, &len, &err));
  CHECK(len == 0 && holds(f.space, "= " SAMPLE));
  OK(neap_delete(f.space, nullptr, 0, &err));
  CHECK(holds(f.space, SAMPLE));
  free_fixture(f);
}

TEST(the_to_end_flag_does_not_undo_a_bound) {
  fixture f = open_sample("db");
  OK(neap_delete_range(f.space, S("a"), S("b"), NEAP_DELETE_TO_END, &err));
  CHECK(holds(f.space, "b=22 c=333 "));
  free_fixture(f);
}

TEST(bad_writes_change_nothing) {
  fixture f = open_sample("db");
  REFUSED("space is NULL", neap_put(nullptr, S("a"), S("x"), &err));
  REFUSED("key is NULL", neap_put(f.space, nullptr, 1, S("x"), &err));
  REFUSED("value is NULL", neap_put(f.space, S("a"), nullptr, 1, &err));
  REFUSED("limit of 65535", neap_put(f.space, "a", NEAP_MAX_KEY_BYTES + 1, S("x"), &err));
  REFUSED("limit of 65535", neap_put(f.space, "a", SIZE_MAX, S("x"), &err));
  REFUSED("limit of 1073741824", neap_put(f.space, S("a"), "x", NEAP_MAX_VALUE_BYTES + 1, &err));
  REFUSED("limit of 1073741824", neap_put(f.space, S("a"), "x", SIZE_MAX, &err));

  REFUSED("space is NULL", neap_delete(nullptr, S("a"), &err));
  REFUSED("key is NULL", neap_delete(f.space, nullptr, 1, &err));
  REFUSED("limit", neap_delete(f.space, "a", SIZE_MAX, &err));

  REFUSED("space is NULL", neap_delete_range(nullptr, S("a"), S("z"), 0, &err));
  REFUSED("NEAP_DELETE_TO_END", neap_delete_range(f.space, nullptr, 0, nullptr, 0, 0, &err));
  REFUSED("NEAP_DELETE_TO_END", neap_delete_range(f.space, S("a"), S(""), 0, &err));
  REFUSED("unknown flags 0x2", neap_delete_range(f.space, S("a"), S("z"), 3, &err));
  REFUSED("lower is NULL", neap_delete_range(f.space, nullptr, 1, S("z"), 0, &err));
  REFUSED("upper is NULL",
          neap_delete_range(f.space, S("a"), nullptr, 1, NEAP_DELETE_TO_END, &err));
  REFUSED("limit", neap_delete_range(f.space, "a", SIZE_MAX, S("z"), 0, &err));
  REFUSED("limit", neap_delete_range(f.space, S("a"), "z", NEAP_MAX_KEY_BYTES + 2, 0, &err));
  free_unchanged(f);
}
