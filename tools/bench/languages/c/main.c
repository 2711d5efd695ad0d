// The benchmark's commands in C. See "Languages" in ../../README.md.

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include <neap.h>

static constexpr size_t THREADS = 2;
static constexpr size_t KEY_BYTES = 32;
static constexpr size_t VALUE_STARTS = 1 << 16;
static constexpr size_t BATCH_PUTS = 100;

// One thread's part of a command.
typedef struct {
  const unsigned char *keys, *end;
  unsigned char *buffer;
  uint64_t digest;
} part;

static unsigned char *table;
static size_t value_bytes;
static neap_db *db;
static neap_space *space;

[[noreturn]] static void fail(const char *what, const char *why) {
  fprintf(stderr, "%s: %s\n", what, why);
  _Exit(EXIT_FAILURE);
}

#define CHECK(call) check(#call, call)
static void check(const char *call, neap_status status) {
  if (status != NEAP_OK)
    fail(call, neap_status_name(status));
}

static const unsigned char *value_of(const unsigned char *key) {
  return table + (key[0] | key[1] << 8);
}

static uint64_t digest_of(const unsigned char *value, size_t len) {
  uint64_t head, tail;
  memcpy(&head, value, sizeof head);
  memcpy(&tail, value + len - sizeof tail, sizeof tail);
  return len + head + tail;
}

static void *put(void *context) {
  const part *own = context;
  for (const unsigned char *key = own->keys; key < own->end; key += KEY_BYTES)
    CHECK(neap_put(space, key, KEY_BYTES, value_of(key), value_bytes, nullptr));
  return nullptr;
}

static void *batch(void *context) {
  const part *own = context;
  neap_batch *puts = neap_batch_new();
  for (const unsigned char *key = own->keys; key < own->end;) {
    neap_batch_clear(puts);
    for (size_t i = 0; i < BATCH_PUTS; i++, key += KEY_BYTES)
      CHECK(neap_batch_put(puts, space, key, KEY_BYTES, value_of(key), value_bytes, nullptr));
    CHECK(neap_commit(db, puts, 0, nullptr, nullptr));
  }
  neap_batch_free(puts);
  return nullptr;
}

static void *get(void *context) {
  part *own = context;
  uint64_t digest = 0;
  for (const unsigned char *key = own->keys; key < own->end; key += KEY_BYTES) {
    size_t len;
    CHECK(neap_get(space, key, KEY_BYTES, own->buffer, value_bytes, &len, nullptr));
    digest += digest_of(own->buffer, len);
  }
  own->digest = digest;
  return nullptr;
}

static void *scan(void *context) {
  part *own = context;
  uint64_t digest = 0;
  for (const unsigned char *lower = own->keys; lower < own->end; lower += (size_t)2 * KEY_BYTES) {
    neap_iter *iter;
    neap_bytes key, value;
    neap_status status;
    CHECK(neap_iter_open(space, lower, KEY_BYTES, lower + KEY_BYTES, KEY_BYTES, 0, &iter, nullptr));
    while ((status = neap_iter_next(iter, &key.data, &key.len, &value.data, &value.len, nullptr)) !=
           NEAP_DONE) {
      check("neap_iter_next", status);
      if (value.len != value_bytes)
        fail("neap_iter_next", "a value has the wrong length");
      memcpy(own->buffer, value.data, value.len);
      digest += digest_of(own->buffer, value.len);
    }
    neap_iter_free(iter);
  }
  own->digest = digest;
  return nullptr;
}

static uint64_t share_out(void *(*work)(void *), size_t first, size_t count) {
  const unsigned char *keys = table + VALUE_STARTS + value_bytes + first * KEY_BYTES;
  const size_t part_bytes = count / THREADS * KEY_BYTES;
  part parts[THREADS];
  pthread_t threads[THREADS];
  for (size_t i = 0; i < THREADS; i++, keys += part_bytes) {
    // The spare bytes keep the threads' buffers off each other's cache lines.
    parts[i] = (part){keys, keys + part_bytes, malloc(value_bytes + 4096), 0};
    if (!parts[i].buffer || pthread_create(&threads[i], nullptr, work, &parts[i]) != 0)
      fail("a thread", "cannot start");
  }
  uint64_t digest = 0;
  for (size_t i = 0; i < THREADS; i++) {
    pthread_join(threads[i], nullptr);
    free(parts[i].buffer);
    digest += parts[i].digest;
  }
  return digest;
}

static void open_database(const char *path, const char *options) {
  CHECK(neap_open(path, options, &db, nullptr));
  CHECK(neap_space_open(db, "bench", nullptr, &space, nullptr));
}

static uint64_t obey(const char *verb, size_t first, size_t count, const char *path) {
  if (strcmp(verb, "put") == 0)
    return share_out(put, first, count);
  if (strcmp(verb, "batch") == 0)
    return share_out(batch, first, count);
  if (strcmp(verb, "get") == 0)
    return share_out(get, first, count);
  if (strcmp(verb, "scan") == 0)
    return share_out(scan, first, count);

  if (strcmp(verb, "open") == 0) {
    open_database(path, "durability=buffered");
  } else if (strcmp(verb, "open-read-only") == 0) {
    open_database(path, "read_only=true");
  } else if (strcmp(verb, "sync") == 0) {
    CHECK(neap_sync(db, nullptr));
  } else if (strcmp(verb, "settle") == 0) {
    CHECK(neap_settle(db, nullptr));
  } else if (strcmp(verb, "close") == 0) {
    CHECK(neap_close(db, nullptr));
    neap_space_free(space);
    neap_db_free(db);
  } else {
    fail(verb, "unknown command");
  }
  return 0;
}

static void read_table(const char *path) {
  struct stat about;
  FILE *file = fopen(path, "rb");
  if (!file || fstat(fileno(file), &about) != 0)
    fail(path, "cannot open");
  table = malloc((size_t)about.st_size);
  if (!table || fread(table, (size_t)about.st_size, 1, file) != 1)
    fail(path, "cannot read");
  fclose(file);
}

int main(int argc, char **argv) {
  if (argc != 4)
    fail("arguments", "TABLE DATABASE VALUE_BYTES");
  read_table(argv[1]);
  value_bytes = strtoul(argv[3], nullptr, 10);
  char verb[32];
  size_t first, count;
  // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the driver writes these.
  while (scanf("%31s %zu %zu", verb, &first, &count) == 3) {
    printf("%" PRIu64 "\n", obey(verb, first, count, argv[2]));
    fflush(stdout);
  }
}
