// Reads by key.

#include "harness.h"

// Several checksummed chunks.
static constexpr size_t BIG = 200000;

TEST(a_get_fills_the_buffer_or_says_what_it_needs) {
  fixture f = open_sample("db");
  char buffer[] = "....";
  size_t len = 0;
  GIVES(NEAP_BUFFER_TOO_SMALL, neap_get(f.space, S("c"), buffer, 2, &len, &err));
  CHECK(len == 3 && strcmp(buffer, "....") == 0);
  GIVES(NEAP_BUFFER_TOO_SMALL, neap_get(f.space, S("a"), nullptr, 0, &len, &err));
  CHECK(len == 1);
  OK(neap_get(f.space, S("c"), buffer, 3, &len, &err));
  CHECK(len == 3 && strcmp(buffer, "333.") == 0);
  GIVES(NEAP_NOT_FOUND, neap_get(f.space, S("d"), buffer, 4, &len, &err));
  free_unchanged(f);
}

TEST(a_part_may_start_at_the_greatest_offset) {
  fixture f = open_sample("db");
  char part[8];
  size_t copied = 1;
  OK(neap_get_part(f.space, S("c"), SIZE_MAX, part, sizeof part, &copied, &err));
  CHECK(copied == 0);
  free_unchanged(f);
}

TEST(many_values_are_packed_until_one_does_not_fit) {
  fixture f = open_sample("db");
  const neap_bytes keys[] = {{S("c")}, {nullptr, 0}, {S("b")}, {S("a")}, {S("d")}};
  char buffer[6];
  size_t lens[5], done;
  OK(neap_get_many(f.space, keys, 5, buffer, sizeof buffer, lens, &done, &err));
  CHECK(done == 5 && memcmp(buffer, "333221", 6) == 0);
  CHECK(memcmp(lens, (size_t[]){3, NEAP_ABSENT, 2, 1, NEAP_ABSENT}, sizeof lens) == 0);

  memset(lens, 0, sizeof lens);
  GIVES(NEAP_BUFFER_TOO_SMALL, neap_get_many(f.space, keys, 5, buffer, 4, lens, &done, &err));
  CHECK(done == 2 && memcmp(lens, (size_t[]){3, NEAP_ABSENT, 2, 0, 0}, sizeof lens) == 0);
  OK(neap_get_many(f.space, nullptr, 0, nullptr, 0, nullptr, &done, &err));
  CHECK(done == 0);
  free_unchanged(f);
}

TEST(pinned_values_outlive_their_keys_and_the_database) {
  fixture f = open_sample("db");
  unsigned char *value = pattern(BIG);
  neap_pinned *big_pin, *small_pin, *missing = (neap_pinned *)&missing;
  neap_bytes big, small, none;
  OK(neap_put(f.space, S("big"), value, BIG, &err));
  OK(neap_checkpoint(f.db, &err));
  OK(neap_get_pinned(f.space, S("big"), &big_pin, &big.data, &big.len, &err));
  OK(neap_get_pinned(f.space, S("c"), &small_pin, &small.data, &small.len, &err));
  GIVES(NEAP_NOT_FOUND, neap_get_pinned(f.space, S("d"), &missing, &none.data, &none.len, &err));
  OK(neap_space_clear(f.space, &err));
  OK(neap_settle(f.db, &err));
  free_fixture(f);

  CHECK(!missing && equals(small, "333") && big.len == BIG && memcmp(big.data, value, BIG) == 0);
  neap_pinned_free(big_pin);
  neap_pinned_free(small_pin);
  free(value);
}

TEST(bad_reads_are_refused) {
  fixture f = open_sample("db");
  char buffer[8];
  size_t len;
  REFUSED("space is NULL", neap_get(nullptr, S("a"), buffer, 8, &len, &err));
  REFUSED("key is NULL", neap_get(f.space, nullptr, 1, buffer, 8, &len, &err));
  REFUSED("limit", neap_get(f.space, "a", SIZE_MAX, buffer, 8, &len, &err));
  REFUSED("buffer is NULL", neap_get(f.space, S("a"), nullptr, 8, &len, &err));
  REFUSED("length of buffer", neap_get(f.space, S("a"), buffer, SIZE_MAX, &len, &err));
  REFUSED("value_len is NULL", neap_get(f.space, S("a"), buffer, 8, nullptr, &err));

  REFUSED("space is NULL", neap_exists(nullptr, S("a"), &err));
  REFUSED("limit", neap_exists(f.space, "a", SIZE_MAX, &err));
  REFUSED("space is NULL", neap_value_len(nullptr, S("a"), &len, &err));
  REFUSED("limit", neap_value_len(f.space, "a", SIZE_MAX, &len, &err));
  REFUSED("value_len is NULL", neap_value_len(f.space, S("a"), nullptr, &err));

  REFUSED("space is NULL", neap_get_part(nullptr, S("a"), 0, buffer, 8, &len, &err));
  REFUSED("limit", neap_get_part(f.space, "a", SIZE_MAX, 0, buffer, 8, &len, &err));
  REFUSED("buffer is NULL", neap_get_part(f.space, S("a"), 0, nullptr, 8, &len, &err));
  REFUSED("copied is NULL", neap_get_part(f.space, S("a"), 0, buffer, 8, nullptr, &err));

  neap_pinned *pinned = (neap_pinned *)&pinned;
  const void *value;
  REFUSED("space is NULL", neap_get_pinned(nullptr, S("a"), &pinned, &value, &len, &err));
  CHECK(!pinned);
  REFUSED("limit", neap_get_pinned(f.space, "a", SIZE_MAX, &pinned, &value, &len, &err));
  REFUSED("pinned is NULL", neap_get_pinned(f.space, S("a"), nullptr, &value, &len, &err));
  REFUSED("value or value_len", neap_get_pinned(f.space, S("a"), &pinned, nullptr, &len, &err));
  REFUSED("value or value_len", neap_get_pinned(f.space, S("a"), &pinned, &value, nullptr, &err));

  uint64_t number;
  REFUSED("space is NULL", neap_estimate(nullptr, nullptr, 0, nullptr, 0, &number, &number, &err));
  REFUSED("limit", neap_estimate(f.space, "a", SIZE_MAX, nullptr, 0, &number, &number, &err));
  REFUSED("keys is NULL", neap_estimate(f.space, nullptr, 0, nullptr, 0, nullptr, &number, &err));
  REFUSED("bytes is NULL", neap_estimate(f.space, nullptr, 0, nullptr, 0, &number, nullptr, &err));
  free_unchanged(f);
}

TEST(one_bad_key_refuses_a_read_of_many) {
  fixture f = open_sample("db");
  const neap_bytes null[] = {{S("a")}, {nullptr, 1}}, huge[] = {{S("a")}, {"b", SIZE_MAX}};
  char buffer[8];
  size_t lens[2], done = 1;
  REFUSED("key is NULL", neap_get_many(f.space, null, 2, buffer, 8, lens, &done, &err));
  CHECK(done == 0);
  REFUSED("length of key ", neap_get_many(f.space, huge, 2, buffer, 8, lens, &done, &err));
  REFUSED("length of keys", neap_get_many(f.space, null, SIZE_MAX, buffer, 8, lens, &done, &err));
  REFUSED("space is NULL", neap_get_many(nullptr, null, 1, buffer, 8, lens, &done, &err));
  REFUSED("keys is NULL", neap_get_many(f.space, nullptr, 1, buffer, 8, lens, &done, &err));
  REFUSED("buffer is NULL", neap_get_many(f.space, null, 1, nullptr, 8, lens, &done, &err));
  REFUSED("value_lens is NULL", neap_get_many(f.space, null, 1, buffer, 8, nullptr, &done, &err));
  REFUSED("done is NULL", neap_get_many(f.space, null, 1, buffer, 8, lens, nullptr, &err));
  free_unchanged(f);
}
