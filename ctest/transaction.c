// Transactions.

#include "harness.h"

static neap_transaction *begin(fixture f) {
  neap_transaction *t;
  OK(neap_transaction_begin(f.db, &t, &err));
  return t;
}

static bool reads(neap_transaction *t, neap_space *space, const char *key, const char *value) {
  char buffer[8];
  size_t len;
  OK(neap_transaction_get(t, space, S(key), buffer, sizeof buffer, &len, &err));
  return equals((neap_bytes){buffer, len}, value);
}

TEST(a_transaction_sees_its_own_writes_and_commits_once) {
  fixture f = open_sample("db");
  neap_transaction *t = begin(f);
  size_t len = 0;
  uint64_t sequence;
  OK(neap_transaction_put(t, f.space, S("d"), S("4"), &err));
  OK(neap_transaction_put_expiring(t, f.space, S("e"), S("5"), EXPIRY(AT, FAR_MS), &err));
  OK(neap_transaction_delete(t, f.space, S("a"), &err));
  GIVES(NEAP_NOT_FOUND, neap_transaction_get(t, f.space, S("a"), NULL, 0, &len, &err));
  GIVES(NEAP_BUFFER_TOO_SMALL, neap_transaction_get(t, f.space, S("c"), NULL, 0, &len, &err));
  CHECK(len == 3 && reads(t, f.space, "d", "4") && holds(f.space, SAMPLE));

  REFUSED("unknown flags", neap_transaction_commit(t, 4, NULL, &err));
  OK(neap_transaction_commit(t, NEAP_COMMIT_SYNCED, &sequence, &err));
  REFUSED("ended", neap_transaction_commit(t, 0, NULL, &err));
  REFUSED("ended", neap_transaction_delete(t, f.space, S("b"), &err));
  CHECK(sequence == f.sequence + 1 && holds(f.space, "b=22 c=333 d=4 e=5 "));
  CHECK(same_expiry(expiry_of(f.space, "e"), EXPIRY(AT, FAR_MS)));
  neap_transaction_free(t);
  free_fixture(f);
}

TEST(a_transaction_conflicts_only_over_what_it_read) {
  fixture f = open_sample("db");
  neap_transaction *loser = begin(f), *winner = begin(f);
  OK(neap_put(f.space, S("a"), S("2"), &err));
  CHECK(reads(loser, f.space, "a", "1") && reads(winner, f.space, "b", "22"));
  OK(neap_transaction_delete(loser, f.space, S("c"), &err));
  OK(neap_transaction_put(winner, f.space, S("a"), S("3"), &err));
  GIVES(NEAP_CONFLICT, neap_transaction_commit(loser, 0, NULL, &err));
  REFUSED("ended", neap_transaction_commit(loser, 0, NULL, &err));
  OK(neap_transaction_commit(winner, 0, NULL, &err));
  CHECK(holds(f.space, "a=3 b=22 c=333 "));
  neap_transaction_free(loser);
  neap_transaction_free(winner);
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
  GIVES(NEAP_CONFLICT, neap_transaction_commit(t, 0, NULL, &err));
  neap_transaction_free(t);
  free_fixture(f);
}

TEST(bad_and_abandoned_transactions_change_nothing) {
  fixture f = open_sample("db"), other = open_sample("other");
  neap_transaction *t = (neap_transaction *)&t;
  size_t len;
  REFUSED("db is NULL", neap_transaction_begin(NULL, &t, &err));
  CHECK(!t);
  REFUSED("transaction is NULL", neap_transaction_begin(f.db, NULL, &err));
  REFUSED("transaction is NULL", neap_transaction_get(NULL, f.space, S("a"), NULL, 0, &len, &err));
  REFUSED("transaction is NULL", neap_transaction_put(NULL, f.space, S("a"), S("x"), &err));
  REFUSED("transaction is NULL", neap_transaction_commit(NULL, 0, NULL, &err));
  t = begin(f);
  REFUSED("space is NULL", neap_transaction_delete(t, NULL, S("a"), &err));
  REFUSED("another database", neap_transaction_delete(t, other.space, S("a"), &err));
  REFUSED("another database", neap_transaction_get(t, other.space, S("a"), NULL, 0, &len, &err));
  REFUSED("value_len is NULL", neap_transaction_get(t, f.space, S("a"), NULL, 0, NULL, &err));
  REFUSED("limit", neap_transaction_put(t, f.space, S("a"), ABSENT, &err));
  REFUSED("no expiry",
          neap_transaction_put_expiring(t, f.space, S("a"), S("x"), EXPIRY(NEVER, 1), &err));
  REFUSED("done is NULL",
          neap_transaction_get_many(t, f.space, NULL, 0, NULL, 0, NULL, NULL, &err));
  REFUSED("done is NULL", neap_transaction_add_changes(t, f.space, NULL, 0, NULL, 0, NULL, &err));
  OK(neap_transaction_delete(t, f.space, S("a"), &err));
  neap_transaction_free(t);
  free_unchanged(other);
  free_unchanged(f);
}
