// Closing, freeing and forking.

#include "harness.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

// One handle of each kind that belongs to a database.
typedef struct {
  fixture f;
  neap_snapshot *snapshot;
  neap_space *view;
  neap_iter *iter;
  neap_batch *batch;
  neap_transaction *transaction;
  neap_feed *feed, *consumer;
} handles;

static constexpr int HANDLES = 9;

static handles open_handles() {
  handles h = {.f = open_sample("db"), .batch = neap_batch_new()};
  OK(neap_snapshot_open(h.f.db, &h.snapshot, &err));
  OK(neap_snapshot_space(h.snapshot, h.f.space, &h.view, &err));
  OK(neap_iter_open(h.f.space, nullptr, 0, nullptr, 0, 0, &h.iter, &err));
  OK(neap_iter_next(h.iter, LANDING));
  OK(neap_batch_put(h.batch, h.f.space, S("d"), S("4"), &err));
  OK(neap_transaction_begin(h.f.db, &h.transaction, &err));
  OK(neap_transaction_delete(h.transaction, h.f.space, S("a"), &err));
  OK(neap_feed_open(h.f.db, 0, &h.feed, &err));
  OK(neap_consumer_open(h.f.db, "reader", &h.consumer, &err));
  return h;
}

// Frees them all, beginning with number `first` and going round in steps of `step`.
static void free_handles(handles h, int first, int step) {
  for (int i = 0; i < HANDLES; i++) {
    int turn = (first + i * step) % HANDLES;
    neap_db_free(turn == 0 ? h.f.db : nullptr);
    neap_space_free(turn == 1 ? h.f.space : nullptr);
    neap_snapshot_free(turn == 2 ? h.snapshot : nullptr);
    neap_space_free(turn == 3 ? h.view : nullptr);
    neap_iter_free(turn == 4 ? h.iter : nullptr);
    neap_batch_free(turn == 5 ? h.batch : nullptr);
    neap_transaction_free(turn == 6 ? h.transaction : nullptr);
    neap_feed_free(turn == 7 ? h.feed : nullptr);
    neap_feed_free(turn == 8 ? h.consumer : nullptr);
  }
}

static void check_all_closed(handles h, const char *words) {
#define CLOSED(call) FAILS(NEAP_CLOSED, words, call)
  char buffer[8];
  size_t len;
  uint64_t number;
  const void *data;
  neap_entry_lens lens = {1, 1};
  neap_pinned *pinned;
  neap_usage usage;
  neap_expiry expiry = {};
  const neap_packed_change put = {.kind = NEAP_CHANGE_PUT};
  const neap_bytes key = {S("a")};
  handles made;
  CLOSED(neap_sync(h.f.db, &err));
  CLOSED(neap_checkpoint(h.f.db, &err));
  CLOSED(neap_settle(h.f.db, &err));
  CLOSED(neap_metrics(h.f.db, buffer, 8, &len, &err));
  CLOSED(neap_space_open(h.f.db, "s", nullptr, &made.view, &err));
  CLOSED(neap_space_list(h.f.db, buffer, 8, &len, &err));
  CLOSED(neap_space_drop(h.f.db, "s", &err));
  CLOSED(neap_commit(h.f.db, h.batch, 0, nullptr, &err));
  CLOSED(neap_snapshot_open(h.f.db, &made.snapshot, &err));
  CLOSED(neap_snapshot_space(h.snapshot, h.f.space, &made.view, &err));
  CLOSED(neap_iter_next(h.iter, LANDING));
  CLOSED(neap_iter_prev(h.iter, LANDING));
  CLOSED(neap_iter_seek(h.iter, S("a"), LANDING));
  CLOSED(neap_iter_seek_back(h.iter, S("a"), LANDING));
  CLOSED(neap_iter_next_many(h.iter, buffer, 8, &lens, 1, &len, &err));
  CLOSED(neap_reclaim(h.f.db, &err));
  CLOSED(neap_db_usage(h.f.db, &usage, sizeof usage, &err));
  CLOSED(neap_verify(h.f.db, nullptr, nullptr, &err));
  CLOSED(neap_backup(h.f.db, "copy", 0, nullptr, nullptr, &number, &err));
  CLOSED(neap_transaction_begin(h.f.db, &made.transaction, &err));
  CLOSED(neap_feed_open(h.f.db, 0, &made.feed, &err));
  CLOSED(neap_feed_read(h.feed, NEAP_FOREVER, buffer, 8, &(neap_feed_entry){}, 1, &len, &err));
  CLOSED(neap_feed_acknowledge(h.consumer, 0, &err));
  CLOSED(neap_consumer_open(h.f.db, "reader", &made.feed, &err));
  CLOSED(neap_consumer_list(h.f.db, buffer, 8, &len, &number, 1, &lens.key_len, &err));
  CLOSED(neap_consumer_remove(h.f.db, "reader", &err));
  for (int i = 0; i < 2; i++) {
    neap_space *space = i ? h.view : h.f.space;
    CLOSED(neap_get(space, S("a"), buffer, 8, &len, &err));
    CLOSED(neap_exists(space, S("a"), &err));
    CLOSED(neap_value_len(space, S("a"), &len, &err));
    CLOSED(neap_get_part(space, S("a"), 0, buffer, 8, &len, &err));
    CLOSED(neap_get_many(space, &key, 1, buffer, 8, &lens.key_len, &len, &err));
    CLOSED(neap_get_pinned(space, S("a"), &pinned, &data, &len, &err));
    CLOSED(neap_estimate(space, nullptr, 0, nullptr, 0, &number, &number, &err));
    CLOSED(neap_iter_open(space, nullptr, 0, nullptr, 0, 0, &made.iter, &err));
    CLOSED(neap_iter_open_prefix(space, S("a"), 0, &made.iter, &err));
    CLOSED(neap_put(space, S("a"), S("x"), &err));
    CLOSED(neap_delete(space, S("a"), &err));
    CLOSED(neap_delete_range(space, S("a"), S("z"), 0, &err));
    CLOSED(neap_space_clear(space, &err));
    CLOSED(neap_batch_put(h.batch, space, S("a"), S("x"), &err));
    CLOSED(neap_batch_delete(h.batch, space, S("a"), &err));
    CLOSED(neap_batch_delete_range(h.batch, space, S("a"), S("z"), 0, &err));
    CLOSED(neap_batch_add_many(h.batch, space, S("ax"), &lens, 1, &len, &err));
    CLOSED(neap_batch_add_changes(h.batch, space, nullptr, 0, &put, 1, &len, &err));
    CLOSED(neap_batch_put_expiring(h.batch, space, S("a"), S("x"), expiry, &err));
    CLOSED(neap_batch_merge(h.batch, space, S("a"), NEAP_MERGE_ADD, U64(1), &err));
    CLOSED(neap_batch_require(h.batch, space, S("a"), ABSENT, &err));
    CLOSED(neap_put_expiring(space, S("a"), S("x"), expiry, &err));
    CLOSED(neap_get_expiry(space, S("a"), &expiry, &err));
    CLOSED(neap_get_expiry_many(space, &key, 1, &expiry, &err));
    CLOSED(neap_merge(space, S("a"), NEAP_MERGE_ADD, U64(1), &err));
    CLOSED(neap_merge_and_get(space, S("a"), NEAP_MERGE_ADD, U64(1), &pinned, &data, &len, &err));
    CLOSED(neap_compare_and_swap(space, S("a"), S("1"), S("x"), &err));
    CLOSED(neap_space_options(space, buffer, 8, &len, &err));
    CLOSED(neap_space_usage(space, &usage, sizeof usage, &err));
    CLOSED(neap_space_remove_filter(space, &err));
    CLOSED(neap_transaction_get(h.transaction, space, S("a"), buffer, 8, &len, &err));
    CLOSED(neap_transaction_get_many(h.transaction, space, &key, 1, buffer, 8, &lens.key_len, &len,
                                     &err));
    CLOSED(neap_transaction_put(h.transaction, space, S("a"), S("x"), &err));
    CLOSED(neap_transaction_delete(h.transaction, space, S("a"), &err));
    CLOSED(neap_transaction_add_changes(h.transaction, space, nullptr, 0, &put, 1, &len, &err));
  }
  CLOSED(neap_transaction_commit(h.transaction, 0, nullptr, &err));
  OK(neap_close(h.f.db, &err));
}

TEST(after_closing_every_call_says_so_and_bytes_stay_valid) {
  handles h = open_handles();
  OK(neap_close(h.f.db, &err));
  check_all_closed(h, "closed");
  CHECK(equals(landed_key, "a") && equals(landed_value, "1"));
  free_unchanged(open_sample("db"));
  free_handles(h, 0, 1);
}

TEST(freeing_closes_although_other_handles_remain) {
  handles h = open_handles();
  unsigned char *value = pattern(100000);
  neap_iter *iter;
  OK(neap_put(h.f.space, S("big"), value, 100000, &err));
  OK(neap_iter_open_prefix(h.f.space, S("big"), 0, &iter, &err));
  OK(neap_iter_next(iter, LANDING));
  neap_bytes lent = landed_value;
  OK(neap_delete(h.f.space, S("big"), &err));
  neap_db_free(h.f.db);
  h.f.db = nullptr;
  FAILS(NEAP_CLOSED, "closed", neap_exists(h.f.space, S("a"), &err));
  free_unchanged(open_sample("db"));
  free_handles(h, 0, 1);
  CHECK(lent.len == 100000 && memcmp(lent.data, value, 100000) == 0);
  neap_iter_free(iter);
  free(value);
}

TEST(handles_are_freed_in_any_order) {
  for (int first = 0; first < HANDLES; first++) {
    free_handles(open_handles(), first, 1);
    free_handles(open_handles(), first, HANDLES - 1);
  }
}

TEST(null_is_freed_but_not_used) {
  neap_error_free(nullptr);
  neap_pinned_free(nullptr);
  neap_config_free(nullptr);
  neap_resources_free(nullptr);
  free_handles((handles){}, 0, 1);
  REFUSED("db is NULL", neap_close(nullptr, &err));
  REFUSED("db is NULL", neap_sync(nullptr, &err));
  REFUSED("db is NULL", neap_checkpoint(nullptr, &err));
  REFUSED("db is NULL", neap_settle(nullptr, &err));
  REFUSED("db is NULL", neap_reclaim(nullptr, &err));
}

typedef struct {
  pthread_t thread;
  fixture f;
  char key[2];
  // The last value of its key whose put returned NEAP_OK.
  atomic_int written;
} racer;

static neap_status take_turn(racer *self) {
  int value = self->written + 1, read = 0;
  size_t len;
  neap_status status = neap_put(self->f.space, S(self->key), &value, sizeof value, &err);
  if (status != NEAP_OK)
    return status;
  self->written = value;
  status = neap_get(self->f.space, S(self->key), &read, sizeof read, &len, &err);
  if (status != NEAP_OK)
    return status;
  CHECK(read == value);

  neap_iter *iter;
  status = neap_iter_open(self->f.space, nullptr, 0, nullptr, 0, 0, &iter, &err);
  while (status == NEAP_OK)
    status = neap_iter_next(iter, LANDING);
  neap_iter_free(iter);
  if (status != NEAP_DONE)
    return status;
  return value % 64 ? NEAP_OK : neap_sync(self->f.db, &err);
}

static void *race(void *context) {
  racer *self = context;
  neap_status status;
  while ((status = take_turn(self)) == NEAP_OK)
    sched_yield();
  FAILS(NEAP_CLOSED, "closed", status);
  OK(neap_close(self->f.db, &err));
  return nullptr;
}

TEST(closing_may_race_other_threads) {
  enum { RACERS = 4, ROUNDS = 20 };
  for (int round = 0; round < ROUNDS; round++) {
    racer racers[RACERS];
    fixture f = open_sample("db");
    for (int i = 0; i < RACERS; i++) {
      racers[i] = (racer){.f = f, .key = {(char)('0' + i)}};
      CHECK(pthread_create(&racers[i].thread, nullptr, race, &racers[i]) == 0);
    }
    for (int i = 0; i < RACERS; i++)
      while (racers[i].written <= 10 * round)
        sched_yield();
    OK(neap_close(f.db, &err));
    for (int i = 0; i < RACERS; i++)
      CHECK(pthread_join(racers[i].thread, nullptr) == 0);
    free_fixture(f);

    f = open_sample("db");
    for (int i = 0, stored; i < RACERS; i++) {
      size_t len;
      OK(neap_get(f.space, S(racers[i].key), &stored, sizeof stored, &len, &err));
      CHECK(stored == racers[i].written);
    }
    free_fixture(f);
  }
}

static handles inherited;

static void act_as_child() {
  neap_db *db;
  check_all_closed(inherited, "parent process");
  free_handles(inherited, 0, 1);
  FAILS(NEAP_LOCKED, "open elsewhere", neap_open("db", nullptr, &db, &err));
}

TEST(a_forked_child_leaves_the_parents_database_alone) {
  inherited = open_handles();
  CHECK(succeeds_in_child(act_as_child));
  OK(neap_commit(inherited.f.db, inherited.batch, NEAP_COMMIT_SYNCED, nullptr, &err));
  free_handles(inherited, 0, 1);
  fixture f = open_sample("db");
  CHECK(holds(f.space, SAMPLE "d=4 "));
  free_fixture(f);
}
