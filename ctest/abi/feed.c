// The change feed and its consumers.

#include "harness.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

static constexpr size_t MAX_ENTRIES = 16;

// What one read gave, and how far `next_is` has come in it.
typedef struct {
  char buffer[256];
  neap_feed_entry entries[MAX_ENTRIES];
  size_t count, index, offset;
} page;

static neap_status read_page(neap_feed *feed, uint64_t timeout_ms, page *p) {
  *p = (page){};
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

TEST(a_commit_may_span_reads_and_nothing_is_lost_for_want_of_room) {
  fixture f = open_sample("db");
  neap_feed *feed = follow(f);
  neap_batch *batch = neap_batch_new();
  page p = {};
  OK(neap_batch_put(batch, f.space, S("d"), S("4"), &err));
  OK(neap_batch_put(batch, f.space, S("e"), S("55"), &err));
  OK(neap_batch_put(batch, f.space, S("f"), S("666"), &err));
  OK(neap_commit(f.db, batch, 0, nullptr, &err));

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
  return nullptr;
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
  CHECK(pthread_create(&thread, nullptr, wait_twice, &w) == 0);
  while (!w.thread_id || !sleeps(w.thread_id))
    sched_yield();
  OK(neap_delete(f.space, S("a"), &err));
  while (!w.has_read || !sleeps(w.thread_id))
    sched_yield();
  OK(neap_close(f.db, &err));
  CHECK(pthread_join(thread, nullptr) == 0);
  free_fixture(f);
  neap_feed_free(w.feed);
}

TEST(a_list_of_consumers_says_what_room_it_needs) {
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
  neap_feed_free(one);
  neap_feed_free(two);
  free_fixture(f);
}

TEST(bad_feed_calls_change_nothing) {
  fixture f = open_sample("db");
  neap_feed *feed = (neap_feed *)&feed;
  neap_feed_entry entry;
  size_t len, count;
  REFUSED("past the last", neap_feed_open(f.db, f.sequence + 1, &feed, &err));
  CHECK(!feed && neap_feed_position(nullptr) == 0);
  REFUSED("db is NULL", neap_feed_open(nullptr, 0, &feed, &err));
  REFUSED("feed is NULL", neap_feed_open(f.db, 0, nullptr, &err));
  REFUSED("db is NULL", neap_consumer_open(nullptr, "new", &feed, &err));
  REFUSED("name is NULL", neap_consumer_open(f.db, nullptr, &feed, &err));
  REFUSED("feed is NULL", neap_consumer_open(f.db, "new", nullptr, &err));
  REFUSED("name is NULL", neap_consumer_remove(f.db, nullptr, &err));
  REFUSED("db is NULL", neap_consumer_list(nullptr, nullptr, 0, &len, nullptr, 0, &count, &err));
  REFUSED("positions is NULL",
          neap_consumer_list(f.db, nullptr, 0, &len, nullptr, 1, &count, &err));
  REFUSED("count is NULL", neap_consumer_list(f.db, nullptr, 0, &len, nullptr, 0, nullptr, &err));

  feed = follow(f);
  REFUSED("feed is NULL", neap_feed_read(nullptr, 0, nullptr, 0, &entry, 1, &count, &err));
  REFUSED("buffer is NULL", neap_feed_read(feed, 0, nullptr, 1, &entry, 1, &count, &err));
  REFUSED("entries is NULL", neap_feed_read(feed, 0, nullptr, 0, nullptr, 1, &count, &err));
  REFUSED("max_count is 0", neap_feed_read(feed, 0, nullptr, 0, &entry, 0, &count, &err));
  REFUSED("count is NULL", neap_feed_read(feed, 0, nullptr, 0, &entry, 1, nullptr, &err));
  REFUSED("feed is NULL", neap_feed_acknowledge(nullptr, 0, &err));
  neap_feed_free(feed);
  free_unchanged(f);
}
