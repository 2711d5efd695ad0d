// The hottest calls, in a form in which no argument can lead to a pointer. cgo checks each one that
// can, and those checks cost more than the crossing itself.

#pragma once

#include <neap.h>

typedef struct {
  neap_status status;
  size_t count;
  neap_error *error;
} outcome;

static inline outcome unchecked_get(uintptr_t space, const uint8_t *key, size_t key_len,
                                    uint8_t *buffer, size_t capacity) {
  outcome result = {};
  result.status =
      neap_get((neap_space *)space, key, key_len, buffer, capacity, &result.count, &result.error);
  return result;
}

static inline outcome unchecked_next_many(uintptr_t iter, uint8_t *buffer, size_t capacity,
                                          neap_entry_lens *lens, size_t max_count) {
  outcome result = {};
  result.status = neap_iter_next_many((neap_iter *)iter, buffer, capacity, lens, max_count,
                                      &result.count, &result.error);
  return result;
}
