// A small database to start from, and ways to look at it.

#include "harness.h"

thread_local neap_bytes landed_key, landed_value;

fixture open_sample(const char *path) {
  return open_sample_with(path, nullptr);
}

fixture open_sample_with(const char *path, const neap_config *config) {
  fixture f;
  OK(neap_open_with(path, "durability=buffered", config, &f.db, &err));
  OK(neap_space_open(f.db, "s", nullptr, &f.space, &err));
  OK(neap_put(f.space, S("b"), S("22"), &err));
  OK(neap_put(f.space, S("c"), S("333"), &err));
  OK(neap_put(f.space, S("a"), S("1"), &err));
  f.sequence = last_sequence(f.db);
  return f;
}

void free_unchanged(fixture f) {
  CHECK(last_sequence(f.db) == f.sequence && holds(f.space, SAMPLE));
  free_fixture(f);
}

void free_fixture(fixture f) {
  neap_space_free(f.space);
  neap_db_free(f.db);
}

fixture reopen(const char *path, const char *options) {
  fixture f;
  OK(neap_open(path, options, &f.db, &err));
  OK(neap_space_open(f.db, "s", "create=false", &f.space, &err));
  f.sequence = last_sequence(f.db);
  return f;
}

neap_space *open_view(fixture f) {
  neap_snapshot *snapshot;
  neap_space *view;
  OK(neap_snapshot_open(f.db, &snapshot, &err));
  OK(neap_snapshot_space(snapshot, f.space, &view, &err));
  neap_snapshot_free(snapshot);
  return view;
}

uint64_t last_sequence(neap_db *db) {
  neap_snapshot *snapshot;
  OK(neap_snapshot_open(db, &snapshot, &err));
  uint64_t sequence = neap_snapshot_sequence(snapshot);
  neap_snapshot_free(snapshot);
  return sequence;
}

bool equals(neap_bytes bytes, const char *text) {
  return bytes.len == strlen(text) && memcmp(bytes.data, text, bytes.len) == 0;
}

bool yields(neap_iter *iter, const char *text) {
  char *seen;
  size_t len;
  FILE *out = open_memstream(&seen, &len);
  neap_status status;
  while ((status = neap_iter_next(iter, LANDING)) == NEAP_OK) {
    fwrite(landed_key.data, 1, landed_key.len, out);
    fputc('=', out);
    fwrite(landed_value.data, 1, landed_value.len, out);
    fputc(' ', out);
  }
  GIVES(NEAP_DONE, status);
  neap_iter_free(iter);
  fclose(out);
  bool is_same = equals((neap_bytes){seen, len}, text);
  if (!is_same)
    fprintf(stderr, "the entries are \"%.200s\"\n", seen);
  free(seen);
  return is_same;
}

bool holds(neap_space *space, const char *text) {
  neap_iter *iter;
  OK(neap_iter_open(space, nullptr, 0, nullptr, 0, 0, &iter, &err));
  return yields(iter, text);
}

bool same_expiry(neap_expiry one, neap_expiry other) {
  return one.kind == other.kind && one.ms == other.ms;
}

neap_expiry expiry_of(neap_space *space, const char *key) {
  neap_expiry expiry;
  OK(neap_get_expiry(space, S(key), &expiry, &err));
  return expiry;
}

unsigned char *pattern(size_t len) {
  unsigned char *bytes = malloc(len);
  CHECK(bytes);
  for (size_t i = 0; i < len; i++)
    bytes[i] = (unsigned char)(i % 251 + i / 4093);
  return bytes;
}
