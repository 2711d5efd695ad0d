// Stores each NOTE, then prints the puts that the consumer "follow" has not seen before.
//
//   follow DATABASE [NOTE...]

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <neap.h>

static constexpr size_t MAX_ENTRIES = 256;
static constexpr uint64_t QUIET_MS = 100;

static neap_error *error;

[[noreturn]] static void quit(const char *message) {
  fprintf(stderr, "%s\n", message);
  exit(1);
}

static neap_status check(neap_status status) {
  if (error)
    quit(neap_error_message(error));
  return status;
}

static size_t size_of(const neap_feed_entry *entry) {
  return entry->space_len + entry->change.key_len + entry->change.value_len;
}

static void print(const neap_feed_entry *entry, const char *space) {
  const char *key = space + entry->space_len, *value = key + entry->change.key_len;
  if (entry->change.kind == NEAP_CHANGE_PUT)
    printf("%" PRIu64 " %.*s: set %.*s to %.*s\n", entry->sequence, (int)entry->space_len, space,
           (int)entry->change.key_len, key, (int)entry->change.value_len, value);
}

// Prints changes until none has come for a while.
static void follow(neap_feed *feed) {
  neap_feed_entry entries[MAX_ENTRIES];
  size_t capacity = 4096, count;
  char *buffer = malloc(capacity);
  for (;;) {
    if (!buffer)
      quit("out of memory");
    neap_status status = check(
        neap_feed_read(feed, QUIET_MS, buffer, capacity, entries, MAX_ENTRIES, &count, &error));
    if (status == NEAP_TIMEOUT)
      break;
    if (status == NEAP_BUFFER_TOO_SMALL) {
      capacity = size_of(&entries[0]);
      free(buffer);
      buffer = malloc(capacity);
      continue;
    }
    for (size_t i = 0, offset = 0; i < count; offset += size_of(&entries[i++]))
      print(&entries[i], buffer + offset);
    // Acknowledging comes last, so that a crash repeats changes instead of losing them.
    if (fflush(stdout) != 0)
      quit("cannot write the output");
    check(neap_feed_acknowledge(feed, neap_feed_position(feed), &error));
  }
  free(buffer);
}

int main(int argc, char **argv) {
  if (argc < 2)
    quit("usage: follow DATABASE [NOTE...]");
  neap_db *db;
  neap_space *notes;
  neap_feed *feed;
  check(neap_open(argv[1], nullptr, &db, &error));
  check(neap_consumer_open(db, "follow", &feed, &error));
  check(neap_space_open(db, "notes", nullptr, &notes, &error));
  for (int i = 2; i < argc; i++)
    check(neap_put(notes, "latest", 6, argv[i], strlen(argv[i]), &error));
  follow(feed);
  check(neap_close(db, &error));
  neap_feed_free(feed);
  neap_space_free(notes);
  neap_db_free(db);
  return 0;
}
