// Iterators.

#include "harness.h"

#define LANDS_ON(key, call) (OK(call), CHECK(equals(landed_key, key)))

static neap_iter *open_whole(neap_space *space, uint32_t flags) {
  neap_iter *iter;
  OK(neap_iter_open(space, nullptr, 0, nullptr, 0, flags, &iter, &err));
  return iter;
}

TEST(a_seek_takes_bytes_that_the_iterator_has_just_given) {
  fixture f = open_sample("db");
  neap_iter *iter = open_whole(f.space, 0);
  LANDS_ON("b", neap_iter_seek(iter, S("aa"), LANDING));
  LANDS_ON("b", neap_iter_seek(iter, landed_key.data, landed_key.len, LANDING));
  LANDS_ON("b", neap_iter_seek_back(iter, landed_key.data, landed_key.len, LANDING));
  GIVES(NEAP_DONE, neap_iter_seek_back(iter, nullptr, 0, LANDING));
  CHECK(yields(iter, SAMPLE));
  free_unchanged(f);
}

TEST(an_empty_value_has_a_real_address) {
  fixture f = open_sample("db");
  neap_iter *iter = open_whole(f.space, NEAP_ITER_KEYS_ONLY);
  OK(neap_iter_next(iter, LANDING));
  CHECK(landed_value.len == 0 && (uintptr_t)landed_value.data >= 4096);
  neap_iter_free(iter);
  free_unchanged(f);
}

TEST(a_bulk_step_stops_at_the_count_the_buffer_or_the_end) {
  fixture f = open_sample("db");
  neap_iter *iter = open_whole(f.space, 0);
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

  LANDS_ON("a", neap_iter_seek(iter, nullptr, 0, LANDING));
  OK(neap_iter_next_many(iter, buffer, 6, lens, 4, &count, &err));
  CHECK(count == 1 && yields(iter, "c=333 "));
  free_unchanged(f);
}

TEST(bad_iterators_are_not_opened) {
  fixture f = open_sample("db");
  neap_iter *iter = (neap_iter *)&iter;
  REFUSED("space is NULL", neap_iter_open(nullptr, nullptr, 0, nullptr, 0, 0, &iter, &err));
  CHECK(!iter);
  REFUSED("lower is NULL", neap_iter_open(f.space, nullptr, 1, nullptr, 0, 0, &iter, &err));
  REFUSED("limit", neap_iter_open(f.space, nullptr, 0, "z", SIZE_MAX, 0, &iter, &err));
  REFUSED("unknown flags 0x4", neap_iter_open(f.space, nullptr, 0, nullptr, 0, 4, &iter, &err));
  REFUSED("iter is NULL", neap_iter_open(f.space, nullptr, 0, nullptr, 0, 0, nullptr, &err));
  REFUSED("space is NULL", neap_iter_open_prefix(nullptr, S("a"), 0, &iter, &err));
  REFUSED("prefix is NULL", neap_iter_open_prefix(f.space, nullptr, 1, 0, &iter, &err));
  REFUSED("limit", neap_iter_open_prefix(f.space, "a", SIZE_MAX, 0, &iter, &err));
  REFUSED("unknown flags 0x4", neap_iter_open_prefix(f.space, S("a"), 4, &iter, &err));
  REFUSED("iter is NULL", neap_iter_open_prefix(f.space, S("a"), 0, nullptr, &err));
  free_unchanged(f);
}

TEST(bad_moves_leave_an_iterator_where_it_is) {
  fixture f = open_sample("db");
  neap_iter *iter = open_whole(f.space, 0);
  const void *data;
  size_t len;
  REFUSED("iter is NULL", neap_iter_next(nullptr, LANDING));
  REFUSED("iter is NULL", neap_iter_prev(nullptr, LANDING));
  REFUSED("iter is NULL", neap_iter_seek(nullptr, S("b"), LANDING));
  REFUSED("iter is NULL", neap_iter_seek_back(nullptr, S("b"), LANDING));
  REFUSED("key or key_len", neap_iter_next(iter, nullptr, &len, &data, &len, &err));
  REFUSED("key or key_len", neap_iter_prev(iter, &data, nullptr, &data, &len, &err));
  REFUSED("value or value_len", neap_iter_seek(iter, S("b"), &data, &len, nullptr, &len, &err));
  REFUSED("target is NULL", neap_iter_seek(iter, nullptr, 1, LANDING));
  REFUSED("limit", neap_iter_seek_back(iter, "b", SIZE_MAX, LANDING));

  char buffer[16];
  neap_entry_lens lens;
  REFUSED("iter is NULL", neap_iter_next_many(nullptr, buffer, 16, &lens, 1, &len, &err));
  REFUSED("buffer is NULL", neap_iter_next_many(iter, nullptr, 16, &lens, 1, &len, &err));
  REFUSED("lens is NULL", neap_iter_next_many(iter, buffer, 16, nullptr, 1, &len, &err));
  REFUSED("max_count is 0", neap_iter_next_many(iter, buffer, 16, &lens, 0, &len, &err));
  REFUSED("limit", neap_iter_next_many(iter, buffer, 16, &lens, SIZE_MAX, &len, &err));
  REFUSED("count is NULL", neap_iter_next_many(iter, buffer, 16, &lens, 1, nullptr, &err));
  CHECK(yields(iter, SAMPLE));
  free_unchanged(f);
}
