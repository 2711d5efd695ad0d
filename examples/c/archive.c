// Stores every file under a folder by the SHA-256 of its content, reopens the database, verifies
// each file, and lists those whose paths start with a prefix.
//
//   cc archive.c $(pkg-config --cflags --libs neap libcrypto) -o archive
//   ./archive DATABASE FOLDER [PREFIX]

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include <neap.h>
#include <openssl/sha.h>

static constexpr size_t HASH_BYTES = SHA256_DIGEST_LENGTH;
static constexpr size_t LISTED_FILES = 10;

typedef struct {
  neap_db *db;
  neap_space *contents; // hash -> content
  neap_space *paths;    // path -> hash
} archive;

typedef struct {
  size_t files, bytes;
} total;

typedef struct {
  unsigned char *data;
  size_t len, capacity;
} buffer;

// A file's name may hold anything, including codes that a terminal would obey.
static void print_name(FILE *out, const void *name, size_t len) {
  for (const unsigned char *byte = name; len > 0; byte++, len--)
    fprintf(out, *byte >= ' ' && *byte <= '~' && *byte != '\\' ? "%c" : "\\x%02x", *byte);
}

[[noreturn]] static void die(const char *message) {
  fprintf(stderr, "archive: %s\n", message);
  exit(1);
}

static neap_error *error;

// True for NEAP_OK, false for an answer such as NEAP_NOT_FOUND, and fatal for a failure.
static bool ok(neap_status status) {
  if (error)
    die(neap_error_message(error));
  return status == NEAP_OK;
}

static double now() {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void print_rates(const char *verb, total done, double start) {
  double seconds = now() - start, megabytes = (double)done.bytes / 1e6;
  printf("%s %zu files, %.1f MB, in %.2f s: %.0f files/s, %.1f MB/s\n", verb, done.files, megabytes,
         seconds, (double)done.files / seconds, megabytes / seconds);
}

static archive open_archive(const char *path) {
  archive a;
  ok(neap_open(path, "durability=buffered", &a.db, &error));
  ok(neap_space_open(a.db, "contents", nullptr, &a.contents, &error));
  ok(neap_space_open(a.db, "paths", nullptr, &a.paths, &error));
  return a;
}

static void close_archive(archive a) {
  ok(neap_close(a.db, &error));
  neap_space_free(a.contents);
  neap_space_free(a.paths);
  neap_db_free(a.db);
}

// Reads to the end, since a file's size may change or be untrue. Returns an errno, or 0.
static int read_all(int file, buffer *content) {
  for (content->len = 0; content->len <= NEAP_MAX_VALUE_BYTES;) {
    if (content->len == content->capacity) {
      content->capacity += content->capacity / 2 + 65536;
      unsigned char *larger = realloc(content->data, content->capacity);
      if (!larger)
        die("out of memory");
      content->data = larger;
    }
    ssize_t got = read(file, content->data + content->len, content->capacity - content->len);
    if (got <= 0)
      return got < 0 ? errno : 0;
    content->len += (size_t)got;
  }
  return EFBIG;
}

static int read_file(const FTSENT *entry, buffer *content) {
  if (entry->fts_statp->st_size > NEAP_MAX_VALUE_BYTES)
    return EFBIG;
  int file = open(entry->fts_accpath, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  if (file < 0)
    return errno;
  int failure = read_all(file, content);
  close(file);
  return failure;
}

// One batch, so that no crash leaves a path without its content. Returns whether that was new.
static bool store_file(archive a, neap_batch *batch, const char *path, buffer content) {
  unsigned char hash[HASH_BYTES];
  SHA256(content.data, content.len, hash);
  bool is_new = !ok(neap_exists(a.contents, hash, sizeof hash, &error));
  neap_batch_clear(batch);
  if (is_new)
    ok(neap_batch_put(batch, a.contents, hash, sizeof hash, content.data, content.len, &error));
  ok(neap_batch_put(batch, a.paths, path, strlen(path), hash, sizeof hash, &error));
  ok(neap_commit(a.db, batch, 0, nullptr, &error));
  return is_new;
}

static total store(const char *database, char *folder) {
  double start = now();
  archive a = open_archive(database);
  ok(neap_space_clear(a.paths, &error));
  struct stat own;
  FTS *walk =
      fts_open((char *[]){folder, nullptr}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, nullptr);
  if (!walk || stat(database, &own) != 0)
    die(strerror(errno));

  neap_batch *batch = neap_batch_new();
  buffer content = {};
  total stored = {};
  size_t copies = 0, special = 0, skipped = 0;
  for (FTSENT *entry; (entry = fts_read(walk));) {
    int failure = 0;
    switch (entry->fts_info) {
    case FTS_D:
      if (entry->fts_statp->st_dev == own.st_dev && entry->fts_statp->st_ino == own.st_ino)
        fts_set(walk, entry, FTS_SKIP);
      break;
    case FTS_F:
      failure = read_file(entry, &content);
      if (!failure) {
        const char *path = entry->fts_path + strlen(folder);
        copies += !store_file(a, batch, path + strspn(path, "/"), content);
        stored = (total){stored.files + 1, stored.bytes + content.len};
      }
      break;
    case FTS_DNR:
    case FTS_ERR:
    case FTS_NS:
      failure = entry->fts_errno;
      break;
    default:
      special += entry->fts_info != FTS_DP;
    }
    if (failure) {
      skipped++;
      fputs("skipped ", stderr);
      print_name(stderr, entry->fts_path, entry->fts_pathlen);
      fprintf(stderr, ": %s\n", strerror(failure));
    }
  }
  if (errno) // At the true end, fts_read clears it.
    die(strerror(errno));
  fts_close(walk);
  free(content.data);
  neap_batch_free(batch);
  close_archive(a);
  print_rates("stored", stored, start);
  printf(
      "  %zu were copies; left out %zu links or special files, and %zu unreadable or too large\n",
      copies, special, skipped);
  return stored;
}

static total verify(archive a) {
  double start = now();
  total verified = {};
  const void *path, *hash, *content;
  size_t path_len, hash_len, len;
  neap_iter *iter;
  ok(neap_iter_open(a.paths, nullptr, 0, nullptr, 0, 0, &iter, &error));
  while (ok(neap_iter_next(iter, &path, &path_len, &hash, &hash_len, &error))) {
    neap_pinned *pinned;
    unsigned char actual[HASH_BYTES];
    if (!ok(neap_get_pinned(a.contents, hash, hash_len, &pinned, &content, &len, &error)))
      die("a file's content is missing");
    if (hash_len != HASH_BYTES || memcmp(SHA256(content, len, actual), hash, HASH_BYTES) != 0)
      die("a file's content does not match its hash");
    neap_pinned_free(pinned);
    verified = (total){verified.files + 1, verified.bytes + len};
  }
  neap_iter_free(iter);
  print_rates("verified", verified, start);
  return verified;
}

static void list(archive a, const void *prefix, size_t prefix_len) {
  const void *path, *hash;
  size_t path_len, hash_len, len, count = 0;
  neap_iter *iter;
  fputs("paths that start with \"", stdout);
  print_name(stdout, prefix, prefix_len);
  puts("\":");
  ok(neap_iter_open_prefix(a.paths, prefix, prefix_len, 0, &iter, &error));
  while (ok(neap_iter_next(iter, &path, &path_len, &hash, &hash_len, &error))) {
    if (++count <= LISTED_FILES && ok(neap_value_len(a.contents, hash, hash_len, &len, &error))) {
      fputs("  ", stdout);
      for (size_t i = 0; i < 8; i++)
        printf("%02x", ((const unsigned char *)hash)[i]);
      printf(" %10zu  ", len);
      print_name(stdout, path, path_len);
      putchar('\n');
    }
  }
  neap_iter_free(iter);
  printf("  %zu in all\n", count);
}

// Lists the paths that start with the same byte as the first.
static void list_first(archive a) {
  const void *path = "", *hash;
  size_t path_len, hash_len;
  neap_iter *iter;
  ok(neap_iter_open(a.paths, nullptr, 0, nullptr, 0, NEAP_ITER_KEYS_ONLY, &iter, &error));
  bool found = ok(neap_iter_next(iter, &path, &path_len, &hash, &hash_len, &error));
  list(a, path, found && path_len > 0);
  neap_iter_free(iter);
}

int main(int argc, char **argv) {
  if (argc != 3 && argc != 4)
    die("usage: archive DATABASE FOLDER [PREFIX]");
  struct stat folder;
  if (stat(argv[2], &folder) != 0 || !S_ISDIR(folder.st_mode)) {
    print_name(stderr, argv[2], strlen(argv[2]));
    fputs(" is not a folder\n", stderr);
    return 1;
  }
  total stored = store(argv[1], argv[2]);

  double start = now();
  archive a = open_archive(argv[1]);
  printf("reopened in %.1f ms\n", (now() - start) * 1e3);
  total verified = verify(a);
  if (verified.files != stored.files || verified.bytes != stored.bytes)
    die("the database does not hold what was stored");
  if (argc == 4)
    list(a, argv[3], strlen(argv[3]));
  else
    list_first(a);
  close_archive(a);
  return 0;
}
