// Scans and iterators.

#include "runner.h"

static neap_bytes key, value;
#define LANDING &key.data, &key.len, &value.data, &value.len, &err

static const char *const FLAGS[] = {
    [NEAP_ITER_REVERSE] = "reverse",
    [NEAP_ITER_KEYS_ONLY] = "keys-only",
};

static uint32_t flags_from(size_t index) {
  uint32_t flags = 0;
  while (index < arg_count)
    flags |= choose(text(index++), FLAGS, COUNT(FLAGS));
  return flags;
}

// The space is argument `index`, and the rest follow it.
typedef neap_status opener(size_t index, neap_iter **iter);

static neap_status open_range(size_t index, neap_iter **iter) {
  return neap_iter_open(handle(index, SPACE), BYTES(index + 1), BYTES(index + 2),
                        flags_from(index + 3), iter, &err);
}

static neap_status open_prefix(size_t index, neap_iter **iter) {
  return neap_iter_open_prefix(handle(index, SPACE), BYTES(index + 1), flags_from(index + 2), iter,
                               &err);
}

static neap_status say_landing(neap_status status) {
  if (status == NEAP_OK) {
    say(key.data, key.len);
    say(value.data, value.len);
  }
  return status;
}

static neap_status done_is_ok(neap_status status) {
  return status == NEAP_DONE ? NEAP_OK : status;
}

static neap_status say_next_page(neap_iter *iter) {
  neap_entry_lens lens[16];
  size_t capacity = 4096, count = 0;
  char *packed = scratch(capacity);
  neap_status status = neap_iter_next_many(iter, packed, capacity, lens, COUNT(lens), &count, &err);
  if (status == NEAP_BUFFER_TOO_SMALL) {
    capacity = lens[0].key_len + lens[0].value_len;
    packed = scratch(capacity);
    status = neap_iter_next_many(iter, packed, capacity, lens, COUNT(lens), &count, &err);
  }
  for (size_t i = 0; i < count; i++) {
    say(packed, lens[i].key_len);
    say(packed + lens[i].key_len, lens[i].value_len);
    packed += lens[i].key_len + lens[i].value_len;
  }
  return status;
}

static neap_status scan(opener *open) {
  neap_iter *iter;
  neap_status status = open(0, &iter);
  while (status == NEAP_OK)
    status = prefers_bulk ? say_next_page(iter) : say_landing(neap_iter_next(iter, LANDING));
  neap_iter_free(iter);
  return done_is_ok(status);
}

static neap_status keep_iter(opener *open) {
  neap_iter *iter;
  neap_status status = open(1, &iter);
  return keep(status, ITER, iter);
}

COMMAND(scan) {
  return scan(open_range);
}

COMMAND(scan_prefix) {
  return scan(open_prefix);
}

COMMAND(iter) {
  return keep_iter(open_range);
}

COMMAND(iter_prefix) {
  return keep_iter(open_prefix);
}

COMMAND(next) {
  return done_is_ok(say_landing(neap_iter_next(handle(0, ITER), LANDING)));
}

COMMAND(prev) {
  return done_is_ok(say_landing(neap_iter_prev(handle(0, ITER), LANDING)));
}

COMMAND(seek) {
  return done_is_ok(say_landing(neap_iter_seek(handle(0, ITER), BYTES(1), LANDING)));
}

COMMAND(seek_back) {
  return done_is_ok(say_landing(neap_iter_seek_back(handle(0, ITER), BYTES(1), LANDING)));
}
