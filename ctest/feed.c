// The change feed and its consumers.

#include "harness.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

enum { MAX_ENTRIES = 16 };

// What one read gave, and how far `next_is` has come in it.
typedef struct {
  char buffer[256];
  neap_feed_entry entries[MAX_ENTRIES];
  size_t count, index, offset;
} page;

static neap_status read_page(neap_feed *feed, uint64_t timeout_ms, page *p) {
  *p = (page){0};
  return neap_feed_read(feed, timeout_ms, p->buffer, sizeof p->buffer, p->entries, MAX_ENTRIES,
                        &p->count, &err);
}

static bool take(page *p, size_t len, const char *text) {
  p->offset += len;
  return equals((neap_bytes){p->buffer + p->offset - len, len}, text);
}

static bool next_is(page *p, uint32_t kind, const char *space, const char *key, const char *value) {
  CHECK(p->index < p->count);
  neap_feed_entry entry = p->entries[p->index++];
  return entry.change.kind == kind && take(p, entry.space_len, space) &&
         take(p, entry.change.key_len, key) && take(p, entry.change.value_len, value);
}

static neap_feed *follow(fixture f) {
  neap_feed *feed;
  OK(neap_feed_open(f.db, f.sequence, &feed, &err));
  return feed;
}

TEST(a_feed_packs_every_kind_of_change) {
  fixture f = open_sample("db");
  neap_feed *feed = follow(f);
  neap_space *other;
  page p;
  GIVES(NEAP_TIMEOUT, read_page(feed, 1, &p));
  OK(neap_put_expiring(f.space, S("d"), S("4"), EXPIRY(AT, FAR_MS), &err));
  OK(neap_merge(f.space, S("a"), NEAP_MERGE_APPEND, S("+"), &err));
  OK(neap_delete(f.space, S("b"), &err));
  OK(neap_delete_range(f.space, S("x"), S("y"), 0, &err));
  OK(neap_space_clear(f.space, &err));
  OK(neap_space_open(f.db, "other", "ttl=1s", &other, &err));
  OK(neap_space_drop(f.db, "other", &err));

  OK(read_page(feed, 0, &p));
  CHECK(p.count == 7 && neap_feed_position(feed) == f.sequence + 7);
  CHECK(next_is(&p, NEAP_CHANGE_PUT, "s", "d", "4") &&
        next_is(&p, NEAP_CHANGE_PUT, "s", "a", "1+"));
  CHECK(next_is(&p, NEAP_CHANGE_DELETE, "s", "b", ""));
  CHECK(next_is(&p, NEAP_CHANGE_DELETE_RANGE, "s", "x", "y"));
  CHECK(next_is(&p, NEAP_CHANGE_DELETE_RANGE, "s", "", ""));
  CHECK(next_is(&p, NEAP_CHANGE_SPACE_DEFINED, "other", "",
                "ttl=1000ms,compression=none,keep_newest=all"));
  CHECK(next_is(&p, NEAP_CHANGE_SPACE_DROPPED, "other", "", ""));
  CHECK(same_expiry(p.entries[0].change.expiry, EXPIRY(AT, FAR_MS)));
  CHECK(same_expiry(p.entries[1].change.expiry, EXPIRY(NEVER, 0)));
  CHECK(p.entries[3].change.mode == 0 && p.entries[4].change.mode == NEAP_DELETE_TO_END);
  for (size_t i = 0; i < p.count; i++)
    CHECK(p.entries[i].sequence == f.sequence + i + 1);
  GIVES(NEAP_TIMEOUT, read_page(feed, 0, &p));
  neap_space_free(other);
  neap_feed_free(feed);
  free_fixture(f);
}

TEST(an_expiry_comes_with_its_value) {
  fixture f = open_sample("db");
  neap_feed *feed = follow(f);
  page p;
  OK(neap_put_expiring(f.space, S("d"), S("4"), EXPIRY(AT, 1000), &err));
  OK(neap_reclaim(f.db, &err));
  OK(read_page(feed, NEAP_FOREVER, &p));
  CHECK(next_is(&p, NEAP_CHANGE_PUT, "s", "d", "4") &&
        next_is(&p, NEAP_CHANGE_EXPIRED, "s", "d", "4"));
  CHECK(same_expiry(p.entries[1].change.expiry, EXPIRY(AT, 1000)));
  neap_feed_free(feed);
  free_fixture(f);
}

TEST(a_commit_may_span_reads_and_nothing_is_lost_for_want_of_room) {
  fixture f = open_sample("db");
  neap_feed *feed = follow(f);
  neap_batch *batch = neap_batch_new();
  page p = {0};
  OK(neap_batch_put(batch, f.space, S("d"), S("4"), &err));
  OK(neap_batch_put(batch, f.space, S("e"), S("55"), &err));
  OK(neap_batch_put(batch, f.space, S("f"), S("666"), &err));
  OK(neap_commit(f.db, batch, 0, NULL, &err));

  OK(neap_feed_read(feed, 0, p.buffer, sizeof p.buffer, p.entries, 1, &p.count, &err));
  CHECK(p.count == 1 && p.entries[0].flags == 0 && neap_feed_position(feed) == f.sequence);
  GIVES(NEAP_BUFFER_TOO_SMALL, neap_feed_read(feed, 0, p.buffer, 3, p.entries, 2, &p.count, &err));
  CHECK(p.count == 0 && p.entries[0].space_len == 1 && p.entries[0].change.value_len == 2);
  OK(neap_feed_read(feed, 0, p.buffer, 4, p.entries, 2, &p.count, &err));
  CHECK(p.count == 1 && next_is(&p, NEAP_CHANGE_PUT, "s", "e", "55"));
  OK(read_page(feed, 0, &p));
  CHECK(next_is(&p, NEAP_CHANGE_PUT, "s", "f", "666") &&
        p.entries[0].flags == NEAP_FEED_ENDS_COMMIT);
  CHECK(neap_feed_position(feed) == f.sequence + 1);
  neap_batch_free(batch);
  neap_feed_free(feed);
  free_fixture(f);
}

typedef struct {
  neap_feed *feed;
  _Atomic pid_t thread_id;
  atomic_bool has_read;
} waiter;

static void *wait_twice(void *context) {
  waiter *self = context;
  page p;
  self->thread_id = gettid();
  OK(read_page(self->feed, NEAP_FOREVER, &p));
  CHECK(next_is(&p, NEAP_CHANGE_DELETE, "s", "a", ""));
  self->has_read = true;
  FAILS(NEAP_CLOSED, "closed", read_page(self->feed, NEAP_FOREVER - 1, &p));
  return NULL;
}

static bool sleeps(pid_t thread_id) {
  char path[64], state;
  snprintf(path, sizeof path, "/proc/self/task/%d/stat", thread_id);
  FILE *in = fopen(path, "r");
  CHECK(in && fscanf(in, "%*[^)]) %c", &state) == 1 && fclose(in) == 0);
  return state == 'S';
}

TEST(a_commit_or_a_close_wakes_a_blocked_read) {
  fixture f = open_sample("db");
  waiter w = {.feed = follow(f)};
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, wait_twice, &w) == 0);
  while (!w.thread_id || !sleeps(w.thread_id))
    sched_yield();
  OK(neap_delete(f.space, S("a"), &err));
  while (!w.has_read || !sleeps(w.thread_id))
    sched_yield();
  OK(neap_close(f.db, &err));
  CHECK(pthread_join(thread, NULL) == 0);
  free_fixture(f);
  neap_feed_free(w.feed);
}

TEST(a_consumer_resumes_after_what_it_acknowledged) {
  fixture f = open_sample("db");
  neap_feed *feed;
  page p;
  OK(neap_consumer_open(f.db, "reader", &feed, &err));
  OK(neap_put(f.space, S("d"), S("4"), &err));
  OK(neap_put(f.space, S("e"), S("5"), &err));
  OK(read_page(feed, 0, &p));
  CHECK(p.count == 2);
  uint64_t first = p.entries[0].sequence;
  OK(neap_feed_acknowledge(feed, first, &err));
  neap_feed_free(feed);
  free_fixture(f);

  f = reopen("db", NULL);
  OK(neap_reclaim(f.db, &err));
  OK(neap_consumer_open(f.db, "reader", &feed, &err));
  CHECK(neap_feed_position(feed) == first);
  OK(read_page(feed, 0, &p));
  CHECK(p.count == 1 && next_is(&p, NEAP_CHANGE_PUT, "s", "e", "5"));
  neap_feed_free(feed);
  free_fixture(f);
}

TEST(consumers_are_listed_and_removed) {
  fixture f = open_sample("db");
  neap_feed *two, *one;
  OK(neap_consumer_open(f.db, "two", &two, &err));
  OK(neap_consumer_open(f.db, "one", &one, &err));
  char names[8];
  uint64_t positions[2];
  size_t len = 0, count = 0;
  GIVES(NEAP_BUFFER_TOO_SMALL,
        neap_consumer_list(f.db, names, 8, &len, positions, 1, &count, &err));
  CHECK(len == 8 && count == 2);
  GIVES(NEAP_BUFFER_TOO_SMALL,
        neap_consumer_list(f.db, names, 7, &len, positions, 2, &count, &err));
  OK(neap_consumer_list(f.db, names, 8, &len, positions, 2, &count, &err));
  CHECK(memcmp(names, "one\0two", 8) == 0);
  CHECK(positions[0] == f.sequence + 1 && positions[1] == f.sequence);

  OK(neap_consumer_remove(f.db, "one", &err));
  GIVES(NEAP_NOT_FOUND, neap_consumer_remove(f.db, "one", &err));
  GIVES(NEAP_NOT_FOUND, neap_feed_acknowledge(one, f.sequence, &err));
  OK(neap_consumer_list(f.db, names, 8, &len, positions, 2, &count, &err));
  CHECK(count == 1 && len == 4 && strcmp(names, "two") == 0);
  neap_feed_free(one);
  neap_feed_free(two);
  free_fixture(f);
}

TEST(a_consumer_that_fell_behind_skips_ahead) {
  enum { LEN = 1 << 20 };
  free_fixture(open_sample("db"));
  fixture f = reopen("db", "feed_retention=1KiB");
  unsigned char *value = pattern(LEN);
  neap_feed *feed;
  page p;
  OK(neap_consumer_open(f.db, "slow", &feed, &err));
  OK(neap_put(f.space, S("big"), value, LEN, &err));
  OK(neap_delete(f.space, S("big"), &err));
  OK(neap_reclaim(f.db, &err));
  FAILS(NEAP_FELL_BEHIND, "the log is whole only after", read_page(feed, 0, &p));
  OK(neap_feed_acknowledge(feed, last_sequence(f.db), &err));
  OK(neap_put(f.space, S("d"), S("4"), &err));
  OK(read_page(feed, 0, &p));
  CHECK(next_is(&p, NEAP_CHANGE_PUT, "s", "d", "4"));
  free(value);
  neap_feed_free(feed);
  free_fixture(f);
}

TEST(bad_feed_calls_change_nothing) {
  fixture f = open_sample("db");
  neap_feed *feed = (neap_feed *)&feed;
  neap_feed_entry entry;
  size_t len, count;
  REFUSED("past the last", neap_feed_open(f.db, f.sequence + 1, &feed, &err));
  CHECK(!feed && neap_feed_position(NULL) == 0);
  REFUSED("db is NULL", neap_feed_open(NULL, 0, &feed, &err));
  REFUSED("feed is NULL", neap_feed_open(f.db, 0, NULL, &err));
  REFUSED("db is NULL", neap_consumer_open(NULL, "new", &feed, &err));
  REFUSED("name is NULL", neap_consumer_open(f.db, NULL, &feed, &err));
  REFUSED("empty", neap_consumer_open(f.db, "", &feed, &err));
  REFUSED("feed is NULL", neap_consumer_open(f.db, "new", NULL, &err));
  REFUSED("name is NULL", neap_consumer_remove(f.db, NULL, &err));
  REFUSED("db is NULL", neap_consumer_list(NULL, NULL, 0, &len, NULL, 0, &count, &err));
  REFUSED("positions is NULL", neap_consumer_list(f.db, NULL, 0, &len, NULL, 1, &count, &err));
  REFUSED("count is NULL", neap_consumer_list(f.db, NULL, 0, &len, NULL, 0, NULL, &err));

  feed = follow(f);
  REFUSED("feed is NULL", neap_feed_read(NULL, 0, NULL, 0, &entry, 1, &count, &err));
  REFUSED("buffer is NULL", neap_feed_read(feed, 0, NULL, 1, &entry, 1, &count, &err));
  REFUSED("entries is NULL", neap_feed_read(feed, 0, NULL, 0, NULL, 1, &count, &err));
  REFUSED("max_count is 0", neap_feed_read(feed, 0, NULL, 0, &entry, 0, &count, &err));
  REFUSED("count is NULL", neap_feed_read(feed, 0, NULL, 0, &entry, 1, NULL, &err));
  REFUSED("feed is NULL", neap_feed_acknowledge(NULL, 0, &err));
  REFUSED("only a named consumer", neap_feed_acknowledge(feed, f.sequence, &err));
  neap_feed_free(feed);
  free_unchanged(f);
}
