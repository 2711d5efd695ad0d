// Batches.

#include "harness.h"

TEST(a_batch_says_what_room_its_changes_need) {
  fixture f = open_sample("db");
  neap_batch *batch = neap_batch_new();
  OK(neap_batch_put_expiring(batch, f.space, S("k"), S("v"), EXPIRY(UNSET, 0), &err));
  OK(neap_batch_delete(batch, f.space, S("a"), &err));
  neap_change changes[2];
  size_t count = 0;
  GIVES(NEAP_BUFFER_TOO_SMALL, neap_batch_changes(batch, changes, 1, &count, &err));
  CHECK(count == 2);
  OK(neap_batch_changes(batch, changes, 2, &count, &err));
  CHECK(same_expiry(changes[0].expiry, EXPIRY(UNSET, 0)));
  neap_batch_free(batch);
  free_unchanged(f);
}

TEST(packed_changes_of_every_kind_are_added) {
  fixture f = open_sample("db");
  neap_batch *batch = neap_batch_new();
  const neap_packed_change changes[] = {
      {.kind = NEAP_CHANGE_REQUIRE, .key_len = 1, .value_len = 2},
      {.kind = NEAP_CHANGE_REQUIRE, .key_len = 1, .value_len = NEAP_ABSENT},
      {.kind = NEAP_CHANGE_DELETE_RANGE, .mode = NEAP_DELETE_TO_END, .key_len = 1},
      {.kind = NEAP_CHANGE_DELETE, .key_len = 1},
      {.kind = NEAP_CHANGE_PUT, .expiry = {NEAP_EXPIRY_AT, FAR_MS}, .key_len = 1, .value_len = 1},
      {.kind = NEAP_CHANGE_MERGE, .mode = NEAP_MERGE_APPEND, .key_len = 1, .value_len = 1},
  };
  size_t done;
  OK(neap_batch_add_changes(batch, f.space, S("b22dcad4d+"), changes, 6, &done, &err));
  CHECK(done == 6 && neap_batch_count(batch) == 4);
  OK(neap_commit(f.db, batch, 0, nullptr, &err));
  CHECK(holds(f.space, "b=22 d=4+ ") && same_expiry(expiry_of(f.space, "d"), EXPIRY(AT, FAR_MS)));
  GIVES(NEAP_CONFLICT, neap_commit(f.db, batch, 0, nullptr, &err));
  neap_batch_free(batch);
  free_fixture(f);
}

TEST(bad_packed_changes_stop_the_call) {
  fixture f = open_sample("db");
  neap_batch *batch = neap_batch_new();
  const struct {
    const char *words;
    neap_packed_change change;
  } cases[] = {
      {"entry 1 has a kind", {.kind = 0}},
      {"entry 1 has a kind", {.kind = NEAP_CHANGE_EXPIRED}},
      {"does not suit", {.kind = NEAP_CHANGE_PUT, .value_len = NEAP_ABSENT}},
      {"does not suit", {.kind = NEAP_CHANGE_PUT, .mode = 1}},
      {"does not suit", {.kind = NEAP_CHANGE_DELETE, .value_len = 1}},
      {"does not suit", {NEAP_CHANGE_MERGE, NEAP_MERGE_APPEND, {NEAP_EXPIRY_AFTER, 1}, 1, 1}},
      {"no expiry has kind 9", {.kind = NEAP_CHANGE_PUT, .expiry = {9, 0}}},
      {"unknown merge op 0", {.kind = NEAP_CHANGE_MERGE}},
      {"NEAP_DELETE_TO_END", {.kind = NEAP_CHANGE_DELETE_RANGE}},
      {"entry 1 reaches past", {.kind = NEAP_CHANGE_PUT, .key_len = 2, .value_len = 1}},
  };
  size_t done;
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    const neap_packed_change two[] = {{.kind = NEAP_CHANGE_DELETE}, cases[i].change};
    REFUSED(cases[i].words, neap_batch_add_changes(batch, f.space, S("ax"), two, 2, &done, &err));
    CHECK(done == 1 && neap_batch_count(batch) == i + 1);
  }
  REFUSED("changes is NULL",
          neap_batch_add_changes(batch, f.space, S("ax"), nullptr, 1, &done, &err));
  neap_batch_free(batch);
  free_unchanged(f);
}

TEST(a_batch_keeps_its_spaces_alive) {
  fixture f = open_sample("db");
  neap_batch *batch = neap_batch_new();
  OK(neap_batch_put(batch, f.space, S("d"), S("4"), &err));
  neap_space_free(f.space);
  OK(neap_commit(f.db, batch, 0, nullptr, &err));
  OK(neap_space_open(f.db, "s", nullptr, &f.space, &err));
  CHECK(holds(f.space, SAMPLE "d=4 "));
  neap_batch_free(batch);
  free_fixture(f);
}

TEST(packed_entries_are_added_up_to_a_bad_one) {
  fixture f = open_sample("db");
  neap_batch *batch = neap_batch_new();
  const neap_entry_lens lens[] = {{1, 2}, {1, NEAP_ABSENT}, {2, 0}, {1, SIZE_MAX - 1}};
  size_t done;
  OK(neap_batch_add_many(batch, f.space, S("d44bee"), lens, 3, &done, &err));
  CHECK(done == 3);
  REFUSED("entry 1", neap_batch_add_many(batch, f.space, S("ffg"), lens + 2, 2, &done, &err));
  CHECK(done == 1);
  OK(neap_commit(f.db, batch, 0, nullptr, &err));
  CHECK(holds(f.space, "a=1 c=333 d=44 ee= ff= "));
  neap_batch_free(batch);
  free_fixture(f);
}

TEST(a_batch_may_reach_its_limit) {
  fixture f = open_sample("db");
  neap_batch *batch = neap_batch_new();
  neap_entry_lens *empty = calloc(NEAP_MAX_BATCH_CHANGES, sizeof *empty);
  size_t done;
  OK(neap_batch_add_many(batch, f.space, nullptr, 0, empty, NEAP_MAX_BATCH_CHANGES, &done, &err));
  REFUSED("limit of 4000000", neap_batch_delete(batch, f.space, S("a"), &err));
  CHECK(neap_batch_count(batch) == NEAP_MAX_BATCH_CHANGES);
  free(empty);
  neap_batch_free(batch);
  free_unchanged(f);
}

TEST(a_batch_belongs_to_one_database_until_it_is_cleared) {
  fixture f = open_sample("db"), other = open_sample("other");
  neap_batch *batch = neap_batch_new();
  OK(neap_batch_put(batch, f.space, S("a"), S("x"), &err));
  REFUSED("another database", neap_batch_put(batch, other.space, S("a"), S("x"), &err));
  CHECK(neap_batch_count(batch) == 1);
  neap_batch_clear(batch);
  OK(neap_batch_put(batch, other.space, S("a"), S("x"), &err));
  neap_batch_free(batch);
  free_unchanged(other);
  free_unchanged(f);
}

TEST(bad_changes_leave_the_batch_as_it_was) {
  fixture f = open_sample("db");
  neap_batch *batch = neap_batch_new();
  REFUSED("batch is NULL", neap_batch_put(nullptr, f.space, S("a"), S("x"), &err));
  REFUSED("space is NULL", neap_batch_put(batch, nullptr, S("a"), S("x"), &err));
  REFUSED("key is NULL", neap_batch_put(batch, f.space, nullptr, 1, S("x"), &err));
  REFUSED("value is NULL", neap_batch_put(batch, f.space, S("a"), nullptr, 1, &err));
  REFUSED("limit", neap_batch_put(batch, f.space, "a", SIZE_MAX, S("x"), &err));
  REFUSED("limit", neap_batch_put(batch, f.space, S("a"), "x", SIZE_MAX, &err));

  REFUSED("batch is NULL", neap_batch_delete(nullptr, f.space, S("a"), &err));
  REFUSED("space is NULL", neap_batch_delete(batch, nullptr, S("a"), &err));
  REFUSED("limit", neap_batch_delete(batch, f.space, "a", SIZE_MAX, &err));

  REFUSED("batch is NULL", neap_batch_delete_range(nullptr, f.space, S("a"), S("z"), 0, &err));
  REFUSED("space is NULL", neap_batch_delete_range(batch, nullptr, S("a"), S("z"), 0, &err));
  REFUSED("NEAP_DELETE_TO_END",
          neap_batch_delete_range(batch, f.space, S("a"), nullptr, 0, 0, &err));
  REFUSED("unknown flags", neap_batch_delete_range(batch, f.space, S("a"), S("z"), 2, &err));
  REFUSED("limit", neap_batch_delete_range(batch, f.space, S("a"), "z", SIZE_MAX, 0, &err));

  const neap_entry_lens one = {1, 1};
  size_t done;
  REFUSED("batch is NULL", neap_batch_add_many(nullptr, f.space, S("ax"), &one, 1, &done, &err));
  REFUSED("space is NULL", neap_batch_add_many(batch, nullptr, S("ax"), &one, 1, &done, &err));
  REFUSED("entries is NULL", neap_batch_add_many(batch, f.space, nullptr, 2, &one, 1, &done, &err));
  REFUSED("lens is NULL", neap_batch_add_many(batch, f.space, S("ax"), nullptr, 1, &done, &err));
  REFUSED("done is NULL", neap_batch_add_many(batch, f.space, S("ax"), &one, 1, nullptr, &err));
  REFUSED("limit", neap_batch_add_many(batch, f.space, "ax", SIZE_MAX, &one, 1, &done, &err));
  REFUSED("limit", neap_batch_add_many(batch, f.space, S("ax"), &one, SIZE_MAX, &done, &err));
  CHECK(neap_batch_count(batch) == 0 && neap_batch_size_bytes(batch) == 0);
  neap_batch_free(batch);
  free_unchanged(f);
}

TEST(bad_uses_of_a_batch_commit_nothing) {
  fixture f = open_sample("db");
  neap_batch *batch = neap_batch_new();
  OK(neap_batch_put(batch, f.space, S("a"), S("x"), &err));
  REFUSED("db is NULL", neap_commit(nullptr, batch, 0, nullptr, &err));
  REFUSED("batch is NULL", neap_commit(f.db, nullptr, 0, nullptr, &err));
  REFUSED("unknown flags 0x4", neap_commit(f.db, batch, 4, nullptr, &err));
  REFUSED("both",
          neap_commit(f.db, batch, NEAP_COMMIT_SYNCED | NEAP_COMMIT_BUFFERED, nullptr, &err));

  neap_change change;
  size_t count;
  REFUSED("batch is NULL", neap_batch_changes(nullptr, &change, 1, &count, &err));
  REFUSED("changes is NULL", neap_batch_changes(batch, nullptr, 1, &count, &err));
  REFUSED("limit", neap_batch_changes(batch, &change, SIZE_MAX, &count, &err));
  REFUSED("count is NULL", neap_batch_changes(batch, &change, 1, nullptr, &err));
  neap_batch_clear(nullptr);
  CHECK(neap_batch_count(nullptr) == 0 && neap_batch_size_bytes(nullptr) == 0);
  neap_batch_free(batch);
  free_unchanged(f);
}
