// Opening, and the statuses that come of what is on disk.

#include "harness.h"

#include <glob.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

static size_t count_files(const char *wildcard) {
  glob_t found;
  size_t count = glob(wildcard, 0, NULL, &found) == 0 ? found.gl_pathc : 0;
  globfree(&found);
  return count;
}

typedef struct {
  unsigned char bytes[4096];
  size_t len;
} small_file;

static small_file read_file(const char *path) {
  small_file file = {0};
  FILE *in = fopen(path, "rb");
  CHECK(in);
  file.len = fread(file.bytes, 1, sizeof file.bytes, in);
  CHECK(feof(in) && fclose(in) == 0);
  return file;
}

static void write_file(const char *path, const void *bytes, size_t len) {
  FILE *out = fopen(path, "wb");
  CHECK(out && fwrite(bytes, 1, len, out) == len && fclose(out) == 0);
}

// Opening fails as said, sets the handle to NULL, and leaves the manifest and the files alone.
static void check_manifest_is_refused(small_file manifest, neap_status status, const char *words) {
  write_file("db/MANIFEST", manifest.bytes, manifest.len);
  size_t files = count_files("db/*");
  neap_db *db = (neap_db *)&db;
  FAILS(status, words, neap_open("db", NULL, &db, &err));
  small_file after = read_file("db/MANIFEST");
  CHECK(!db && count_files("db/*") == files);
  CHECK(after.len == manifest.len && memcmp(after.bytes, manifest.bytes, after.len) == 0);
}

TEST(the_library_matches_its_header) {
  CHECK(strcmp(neap_version(), NEAP_VERSION) == 0);
#define IS(status, number) ((status) == (number) && strcmp(neap_status_name(status), #status) == 0)
  CHECK(IS(NEAP_OK, 0) && IS(NEAP_NOT_FOUND, 1) && IS(NEAP_DONE, 2));
  CHECK(IS(NEAP_BUFFER_TOO_SMALL, 3) && IS(NEAP_CONFLICT, 4) && IS(NEAP_INVALID_ARGUMENT, 5));
  CHECK(IS(NEAP_CLOSED, 6) && IS(NEAP_LOCKED, 7) && IS(NEAP_READ_ONLY, 8));
  CHECK(IS(NEAP_NO_SPACE, 9) && IS(NEAP_IO, 10) && IS(NEAP_CORRUPT, 11));
  CHECK(IS(NEAP_UNSUPPORTED, 12) && IS(NEAP_INTERNAL, 13) && IS(NEAP_SPACE_DROPPED, 14));
  CHECK(IS(NEAP_FELL_BEHIND, 15) && IS(NEAP_TIMEOUT, 16));
  CHECK(strcmp(neap_status_name(-1), "unknown status") == 0);
  CHECK(strcmp(neap_status_name(NEAP_TIMEOUT + 1), "unknown status") == 0);
}

TEST(data_outlives_the_handle_under_every_option) {
  const char *path = "any \xff bytes";
  free_fixture(open_sample(path));
  CHECK(access(path, F_OK) == 0);
  free_unchanged(reopen(path, NULL));
  free_unchanged(reopen(path, ""));
  free_unchanged(reopen(path, "create=false,durability=synced,memory_budget=8MiB,read_mode=pread"));
}

TEST(a_missing_database_is_not_found) {
  neap_db *db = (neap_db *)&db;
  GIVES(NEAP_NOT_FOUND, neap_open("db", "create=false", &db, &err));
  GIVES(NEAP_NOT_FOUND, neap_open("db", "read_only=true", &db, &err));
  FAILS(NEAP_IO, "no/parent", neap_open("no/parent", NULL, &db, &err));
  CHECK(!db && count_files("*") == 0);
}

TEST(bad_arguments_create_no_database) {
  neap_db *db = (neap_db *)&db;
  REFUSED("path is NULL", neap_open(NULL, NULL, &db, &err));
  CHECK(!db);
  REFUSED("empty", neap_open("", NULL, &db, &err));
  REFUSED("db is NULL", neap_open("db", NULL, NULL, &err));
  REFUSED("allowed: create, durability", neap_open("db", "colour=red", &db, &err));
  REFUSED("synced or buffered", neap_open("db", "durability=some", &db, &err));
  REFUSED("memory_budget", neap_open("db", "memory_budget=1KiB", &db, &err));
  REFUSED("options is not UTF-8", neap_open("db", "\xff", &db, &err));
  GIVES(NEAP_INVALID_ARGUMENT, neap_open("db", "colour=red", &db, NULL));
  CHECK(count_files("*") == 0);
}

TEST(a_folder_that_holds_something_else_is_refused) {
  neap_db *db;
  CHECK(mkdir("db", 0700) == 0);
  write_file("db/notes.txt", S("mine"));
  REFUSED("notes.txt", neap_open("db", NULL, &db, &err));
  REFUSED("not a directory", neap_open("db/notes.txt", NULL, &db, &err));
  CHECK(count_files("db/*") == 1 && read_file("db/notes.txt").len == 4);
}

TEST(a_newer_format_is_refused) {
  free_fixture(open_sample("db"));
  small_file manifest = read_file("db/MANIFEST");
  // The version follows 8 bytes of magic, and a checksum ends the file.
  manifest.bytes[8]++;
  XXH64_hash_t sum = XXH3_64bits(manifest.bytes, manifest.len - 4);
  for (size_t i = 0; i < 4; i++)
    manifest.bytes[manifest.len - 4 + i] = (unsigned char)(sum >> 8 * i);
  check_manifest_is_refused(manifest, NEAP_UNSUPPORTED, "format");
}

TEST(damage_is_reported) {
  free_fixture(open_sample("db"));
  small_file manifest = read_file("db/MANIFEST");
  manifest.bytes[manifest.len / 2] ^= 1;
  check_manifest_is_refused(manifest, NEAP_CORRUPT, "MANIFEST");
}

TEST(a_writer_locks_others_out) {
  fixture f = open_sample("db");
  neap_db *db;
  FAILS(NEAP_LOCKED, "open elsewhere", neap_open("db", NULL, &db, &err));
  FAILS(NEAP_LOCKED, "open elsewhere", neap_open("db", "read_only=true", &db, &err));
  free_unchanged(f);
}

TEST(readers_share_a_database_and_cannot_write) {
  free_fixture(open_sample("db"));
  fixture f = reopen("db", "read_only=true"), other = reopen("db", "read_only=true");
  neap_space *space;
  FAILS(NEAP_READ_ONLY, "read-only", neap_put(f.space, S("a"), S("x"), &err));
  FAILS(NEAP_READ_ONLY, "read-only", neap_space_open(f.db, "new", NULL, &space, &err));
  FAILS(NEAP_READ_ONLY, "read-only", neap_space_drop(f.db, "s", &err));
  FAILS(NEAP_READ_ONLY, "read-only", neap_checkpoint(f.db, &err));
  FAILS(NEAP_READ_ONLY, "read-only", neap_reclaim(f.db, &err));
  FAILS(NEAP_READ_ONLY, "read-only", neap_merge(f.space, S("a"), NEAP_MERGE_APPEND, S("x"), &err));
  FAILS(NEAP_READ_ONLY, "read-only", neap_compare_and_swap(f.space, S("a"), S("1"), ABSENT, &err));
  FAILS(NEAP_READ_ONLY, "read-only", neap_space_open(f.db, "s", "ttl=1s", &space, &err));
  neap_feed *feed;
  FAILS(NEAP_READ_ONLY, "read-only", neap_consumer_open(f.db, "new", &feed, &err));
  free_unchanged(other);
  free_unchanged(f);
}

TEST(a_write_without_room_can_be_retried) {
  enum { LEN = 16 << 20 };
  fixture f = open_sample("db");
  unsigned char *value = pattern(LEN);
  struct rlimit usual;
  CHECK(getrlimit(RLIMIT_FSIZE, &usual) == 0);
  CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){LEN / 2, usual.rlim_max}) == 0);
  FAILS(NEAP_NO_SPACE, "db/", neap_put(f.space, S("big"), value, LEN, &err));
  CHECK(holds(f.space, SAMPLE) && setrlimit(RLIMIT_FSIZE, &usual) == 0);
  OK(neap_put(f.space, S("big"), value, LEN, &err));
  free(value);
  free_fixture(f);
}

static void write_and_die(void) {
  fixture f = open_sample("db");
  OK(neap_sync(f.db, &err));
  _exit(0);
}

TEST(a_database_that_was_not_closed_is_recovered) {
  CHECK(succeeds_in_child(write_and_die));
  free_unchanged(reopen("db", NULL));
}
