// Transactions.

#include "harness.h"

static neap_transaction *begin(fixture f) {
  neap_transaction *t;
  OK(neap_transaction_begin(f.db, &t, &err));
  return t;
}

TEST(a_transaction_outlives_a_small_buffer_and_bad_flags_but_not_its_commit) {
  fixture f = open_sample("db");
  neap_transaction *t = begin(f);
  size_t len = 0;
  OK(neap_transaction_put(t, f.space, S("d"), S("4"), &err));
  GIVES(NEAP_BUFFER_TOO_SMALL, neap_transaction_get(t, f.space, S("c"), nullptr, 0, &len, &err));
  REFUSED("unknown flags", neap_transaction_commit(t, 4, nullptr, &err));
  OK(neap_transaction_commit(t, 0, nullptr, &err));
  REFUSED("ended", neap_transaction_commit(t, 0, nullptr, &err));
  REFUSED("ended", neap_transaction_delete(t, f.space, S("b"), &err));
  CHECK(len == 3 && holds(f.space, SAMPLE "d=4 "));
  neap_transaction_free(t);
  free_fixture(f);
}

TEST(a_transaction_reads_and_writes_in_bulk) {
  fixture f = open_sample("db");
  neap_transaction *t = begin(f);
  const neap_packed_change changes[] = {
      {.kind = NEAP_CHANGE_PUT, .key_len = 1, .value_len = 1},
      {.kind = NEAP_CHANGE_DELETE, .key_len = 1},
      {.kind = NEAP_CHANGE_MERGE, .mode = NEAP_MERGE_APPEND},
  };
  size_t done, lens[5];
  REFUSED("only puts and deletes",
          neap_transaction_add_changes(t, f.space, S("d4a"), changes, 3, &done, &err));
  CHECK(done == 2);

  const neap_bytes keys[] = {{S("d")}, {S("a")}, {S("b")}, {S("c")}, {S("d")}};
  char buffer[5];
  GIVES(NEAP_BUFFER_TOO_SMALL,
        neap_transaction_get_many(t, f.space, keys, 5, buffer, 5, lens, &done, &err));
  CHECK(done == 3 && lens[0] == 1 && lens[1] == NEAP_ABSENT && lens[2] == 2 && lens[3] == 3);
  CHECK(memcmp(buffer, "422", 3) == 0);
  OK(neap_transaction_get_many(t, f.space, keys + 3, 2, buffer, 5, lens, &done, &err));
  CHECK(done == 2 && memcmp(buffer, "3334", 4) == 0);
  OK(neap_delete(f.space, S("b"), &err));
  GIVES(NEAP_CONFLICT, neap_transaction_commit(t, 0, nullptr, &err));
  neap_transaction_free(t);
  free_fixture(f);
}

TEST(bad_transaction_calls_change_nothing) {
  fixture f = open_sample("db");
  neap_transaction *t = (neap_transaction *)&t;
  size_t len;
  REFUSED("db is NULL", neap_transaction_begin(nullptr, &t, &err));
  CHECK(!t);
  REFUSED("transaction is NULL", neap_transaction_begin(f.db, nullptr, &err));
  REFUSED("transaction is NULL",
          neap_transaction_get(nullptr, f.space, S("a"), nullptr, 0, &len, &err));
  REFUSED("transaction is NULL", neap_transaction_put(nullptr, f.space, S("a"), S("x"), &err));
  REFUSED("transaction is NULL", neap_transaction_commit(nullptr, 0, nullptr, &err));
  t = begin(f);
  REFUSED("space is NULL", neap_transaction_delete(t, nullptr, S("a"), &err));
  REFUSED("value_len is NULL", neap_transaction_get(t, f.space, S("a"), nullptr, 0, nullptr, &err));
  REFUSED("limit", neap_transaction_put(t, f.space, S("a"), ABSENT, &err));
  REFUSED("no expiry",
          neap_transaction_put_expiring(t, f.space, S("a"), S("x"), EXPIRY(NEVER, 1), &err));
  REFUSED("done is NULL",
          neap_transaction_get_many(t, f.space, nullptr, 0, nullptr, 0, nullptr, nullptr, &err));
  REFUSED("done is NULL",
          neap_transaction_add_changes(t, f.space, nullptr, 0, nullptr, 0, nullptr, &err));
  neap_transaction_free(t);
  free_unchanged(f);
}
