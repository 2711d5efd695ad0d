// Iterators.

#include "harness.h"

#define LANDS_ON(key, call) (OK(call), CHECK(equals(landed_key, key)))

static neap_iter *range(neap_space *space, const char *lower, const char *upper, uint32_t flags) {
  neap_iter *iter;
  OK(neap_iter_open(space, S(lower), S(upper), flags, &iter, &err));
  return iter;
}

static neap_iter *prefix(neap_space *space, const char *start, uint32_t flags) {
  neap_iter *iter;
  OK(neap_iter_open_prefix(space, S(start), flags, &iter, &err));
  return iter;
}

TEST(iterators_keep_to_their_range_and_flags) {
  fixture f = open_sample("db");
  CHECK(yields(range(f.space, "b", "", 0), "b=22 c=333 "));
  CHECK(yields(range(f.space, "", "c", NEAP_ITER_REVERSE), "b=22 a=1 "));
  CHECK(yields(range(f.space, "", "", NEAP_ITER_KEYS_ONLY), "a= b= c= "));
  CHECK(yields(range(f.space, "c", "a", 0), ""));
  OK(neap_put(f.space, S("b\xff"), S("x"), &err));
  CHECK(yields(prefix(f.space, "b", 0), "b=22 b\xff=x "));
  CHECK(yields(prefix(f.space, "b\xff", 0), "b\xff=x "));
  CHECK(yields(prefix(f.space, "", NEAP_ITER_REVERSE | NEAP_ITER_KEYS_ONLY), "c= b\xff= b= a= "));
  free_fixture(f);
}

TEST(an_iterator_sees_one_moment) {
  fixture f = open_sample("db");
  neap_iter *iter = range(f.space, "", "", 0);
  OK(neap_space_clear(f.space, &err));
  OK(neap_put(f.space, S("d"), S("4"), &err));
  CHECK(yields(iter, SAMPLE));
  free_fixture(f);
}

TEST(an_iterator_turns_and_comes_back_in) {
  fixture f = open_sample("db");
  neap_iter *iter = range(f.space, "", "", 0);
  LANDS_ON("c", neap_iter_prev(iter, LANDING));
  LANDS_ON("b", neap_iter_prev(iter, LANDING));
  LANDS_ON("c", neap_iter_next(iter, LANDING));
  GIVES(NEAP_DONE, neap_iter_next(iter, LANDING));
  GIVES(NEAP_DONE, neap_iter_next(iter, LANDING));
  LANDS_ON("c", neap_iter_prev(iter, LANDING));
  neap_iter_free(iter);
  free_unchanged(f);
}

TEST(seeks_land_at_or_beside_their_target) {
  fixture f = open_sample("db");
  neap_iter *iter = range(f.space, "", "", 0);
  LANDS_ON("b", neap_iter_seek(iter, S("aa"), LANDING));
  CHECK(equals(landed_value, "22"));
  LANDS_ON("b", neap_iter_seek(iter, landed_key.data, landed_key.len, LANDING));
  LANDS_ON("b", neap_iter_seek_back(iter, landed_key.data, landed_key.len, LANDING));
  LANDS_ON("a", neap_iter_seek_back(iter, S("aa"), LANDING));
  LANDS_ON("b", neap_iter_next(iter, LANDING));
  GIVES(NEAP_DONE, neap_iter_seek(iter, S("d"), LANDING));
  GIVES(NEAP_DONE, neap_iter_seek_back(iter, NULL, 0, LANDING));
  CHECK(yields(iter, SAMPLE));
  free_unchanged(f);
}

TEST(an_empty_value_has_a_real_address) {
  fixture f = open_sample("db");
  neap_iter *iter = range(f.space, "", "", NEAP_ITER_KEYS_ONLY);
  OK(neap_iter_next(iter, LANDING));
  CHECK(landed_value.len == 0 && (uintptr_t)landed_value.data >= 4096);
  neap_iter_free(iter);
  free_unchanged(f);
}

TEST(a_bulk_step_stops_at_the_count_the_buffer_or_the_end) {
  fixture f = open_sample("db");
  neap_iter *iter = range(f.space, "", "", 0);
  char buffer[16];
  neap_entry_lens lens[4];
  size_t count;
  OK(neap_iter_next_many(iter, buffer, sizeof buffer, lens, 2, &count, &err));
  CHECK(count == 2 && memcmp(buffer, "a1b22", 5) == 0);
  CHECK(memcmp(lens, (neap_entry_lens[]){{1, 1}, {1, 2}}, 2 * sizeof *lens) == 0);
  GIVES(NEAP_BUFFER_TOO_SMALL, neap_iter_next_many(iter, buffer, 3, lens, 4, &count, &err));
  CHECK(count == 0 && lens[0].key_len == 1 && lens[0].value_len == 3);
  OK(neap_iter_next_many(iter, buffer, 4, lens, 4, &count, &err));
  CHECK(count == 1 && memcmp(buffer, "c333", 4) == 0);
  GIVES(NEAP_DONE, neap_iter_next_many(iter, buffer, sizeof buffer, lens, 4, &count, &err));

  LANDS_ON("a", neap_iter_seek(iter, NULL, 0, LANDING));
  OK(neap_iter_next_many(iter, buffer, 6, lens, 4, &count, &err));
  CHECK(count == 1 && yields(iter, "c=333 "));
  free_unchanged(f);
}

TEST(bad_iterators_are_not_opened) {
  fixture f = open_sample("db");
  neap_iter *iter = (neap_iter *)&iter;
  REFUSED("space is NULL", neap_iter_open(NULL, NULL, 0, NULL, 0, 0, &iter, &err));
  CHECK(!iter);
  REFUSED("lower is NULL", neap_iter_open(f.space, NULL, 1, NULL, 0, 0, &iter, &err));
  REFUSED("limit", neap_iter_open(f.space, NULL, 0, "z", SIZE_MAX, 0, &iter, &err));
  REFUSED("unknown flags 0x4", neap_iter_open(f.space, NULL, 0, NULL, 0, 4, &iter, &err));
  REFUSED("iter is NULL", neap_iter_open(f.space, NULL, 0, NULL, 0, 0, NULL, &err));
  REFUSED("space is NULL", neap_iter_open_prefix(NULL, S("a"), 0, &iter, &err));
  REFUSED("prefix is NULL", neap_iter_open_prefix(f.space, NULL, 1, 0, &iter, &err));
  REFUSED("limit", neap_iter_open_prefix(f.space, "a", SIZE_MAX, 0, &iter, &err));
  REFUSED("unknown flags 0x4", neap_iter_open_prefix(f.space, S("a"), 4, &iter, &err));
  REFUSED("iter is NULL", neap_iter_open_prefix(f.space, S("a"), 0, NULL, &err));
  free_unchanged(f);
}

TEST(bad_moves_leave_an_iterator_where_it_is) {
  fixture f = open_sample("db");
  neap_iter *iter = range(f.space, "", "", 0);
  const void *data;
  size_t len;
  REFUSED("iter is NULL", neap_iter_next(NULL, LANDING));
  REFUSED("iter is NULL", neap_iter_prev(NULL, LANDING));
  REFUSED("iter is NULL", neap_iter_seek(NULL, S("b"), LANDING));
  REFUSED("iter is NULL", neap_iter_seek_back(NULL, S("b"), LANDING));
  REFUSED("key or key_len", neap_iter_next(iter, NULL, &len, &data, &len, &err));
  REFUSED("key or key_len", neap_iter_prev(iter, &data, NULL, &data, &len, &err));
  REFUSED("value or value_len", neap_iter_seek(iter, S("b"), &data, &len, NULL, &len, &err));
  REFUSED("target is NULL", neap_iter_seek(iter, NULL, 1, LANDING));
  REFUSED("limit", neap_iter_seek_back(iter, "b", SIZE_MAX, LANDING));

  char buffer[16];
  neap_entry_lens lens;
  REFUSED("iter is NULL", neap_iter_next_many(NULL, buffer, 16, &lens, 1, &len, &err));
  REFUSED("buffer is NULL", neap_iter_next_many(iter, NULL, 16, &lens, 1, &len, &err));
  REFUSED("lens is NULL", neap_iter_next_many(iter, buffer, 16, NULL, 1, &len, &err));
  REFUSED("max_count is 0", neap_iter_next_many(iter, buffer, 16, &lens, 0, &len, &err));
  REFUSED("limit", neap_iter_next_many(iter, buffer, 16, &lens, SIZE_MAX, &len, &err));
  REFUSED("count is NULL", neap_iter_next_many(iter, buffer, 16, &lens, 1, NULL, &err));
  CHECK(yields(iter, SAMPLE));
  free_unchanged(f);
}
