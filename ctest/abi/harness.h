// What the tests of the C ABI share. Each runs in a process of its own, in an empty directory.

#ifndef HARNESS_H
#define HARNESS_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <neap.h>

#define TEST(name)                                                                                 \
  static void name();                                                                              \
  [[gnu::constructor]] static void add_##name() {                                                  \
    add_test(#name, name);                                                                         \
  }                                                                                                \
  static void name(void)

// A string as bytes: two arguments.
#define S(string) string, strlen(string)

// No value: two arguments.
#define ABSENT nullptr, NEAP_ABSENT
// A 64-bit integer as bytes: two arguments.
#define U64(number) &(uint64_t){number}, sizeof(uint64_t)

#define EXPIRY(kind, ms) ((neap_expiry){NEAP_EXPIRY_##kind, ms})
// The start of the year 2500, as a Unix time.
static constexpr uint64_t FAR_MS = 16'725'225'600'000;

// Every call under test gets `&err`.
extern thread_local neap_error *err;

#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))
// The call returns `status` and sets no error.
#define GIVES(status, call) expect(__FILE__, __LINE__, call, status, nullptr)
#define OK(call) GIVES(NEAP_OK, call)
// The call returns `status`, and sets an error whose message holds `words`.
#define FAILS(status, words, call) expect(__FILE__, __LINE__, call, status, words)
#define REFUSED(words, call) FAILS(NEAP_INVALID_ARGUMENT, words, call)

void add_test(const char *name, void (*run)());
[[noreturn]] void fail(const char *file, int line, const char *what);
void expect(const char *file, int line, neap_status got, neap_status wanted, const char *words);
// Runs `run` in a forked child, and returns whether that exits with 0.
bool succeeds_in_child(void (*run)());

// A database whose space "s" holds SAMPLE.
typedef struct {
  neap_db *db;
  neap_space *space;
  uint64_t sequence;
} fixture;

#define SAMPLE "a=1 b=22 c=333 "

fixture open_sample(const char *path);
fixture open_sample_with(const char *path, const neap_config *config);
// Checks that the database has had no commit since open_sample, and frees it.
void free_unchanged(fixture f);
void free_fixture(fixture f);
// Opens a database that has the space "s" already.
fixture reopen(const char *path, const char *options);
// The space as it is now, through a snapshot.
neap_space *open_view(fixture f);
uint64_t last_sequence(neap_db *db);

// Where an iterator's moves land.
extern thread_local neap_bytes landed_key, landed_value;
#define LANDING &landed_key.data, &landed_key.len, &landed_value.data, &landed_value.len, &err

bool equals(neap_bytes bytes, const char *text);
// Whether the entries that are left, as "key=value ", make up `text`. Frees the iterator.
bool yields(neap_iter *iter, const char *text);
bool holds(neap_space *space, const char *text);
bool same_expiry(neap_expiry one, neap_expiry other);
neap_expiry expiry_of(neap_space *space, const char *key);
// `len` bytes that differ from place to place. The caller frees them.
unsigned char *pattern(size_t len);

#endif
