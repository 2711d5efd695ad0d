// Reads by key. Buffers start small, so that the cases also try how they are made to grow.

#include "runner.h"

neap_status get_one(neap_transaction *transaction, size_t index) {
  neap_space *space = handle(index, SPACE);
  size_t len = 0;
  char *value;
  neap_status status;
  do {
    value = scratch(len);
    status = transaction ? neap_transaction_get(transaction, space, BYTES(index + 1), value, len,
                                                &len, &err)
                         : neap_get(space, BYTES(index + 1), value, len, &len, &err);
  } while (status == NEAP_BUFFER_TOO_SMALL);
  return say_if_found(status, value, len);
}

neap_status get_many(neap_transaction *transaction, size_t index) {
  neap_space *space = handle(index, SPACE);
  const neap_bytes *keys = args + index + 1;
  size_t left = arg_count - index - 1, capacity = 4, done = 0;
  size_t *lens = scratch(left * sizeof *lens);
  for (;; keys += done, left -= done, capacity += lens[done]) {
    char *values = scratch(capacity);
    neap_status status =
        transaction ? neap_transaction_get_many(transaction, space, keys, left, values, capacity,
                                                lens, &done, &err)
                    : neap_get_many(space, keys, left, values, capacity, lens, &done, &err);
    for (size_t i = 0; i < done; i++) {
      say(values, lens[i]);
      values += lens[i] == NEAP_ABSENT ? 0 : lens[i];
    }
    if (status != NEAP_BUFFER_TOO_SMALL)
      return status;
  }
}

COMMAND(get) {
  return get_one(nullptr, 0);
}

COMMAND(get_many) {
  return get_many(nullptr, 0);
}

COMMAND(get_pinned) {
  neap_pinned *pinned;
  neap_bytes value = {};
  neap_status status =
      neap_get_pinned(handle(0, SPACE), BYTES(1), &pinned, &value.data, &value.len, &err);
  status = say_if_found(status, value.data, value.len);
  neap_pinned_free(pinned);
  return status;
}

COMMAND(get_part) {
  size_t len = number(3);
  char *part = scratch(len);
  neap_status status = neap_get_part(handle(0, SPACE), BYTES(1), number(2), part, len, &len, &err);
  return say_if_found(status, part, len);
}

COMMAND(exists) {
  neap_status status = neap_exists(handle(0, SPACE), BYTES(1), &err);
  say_text(status == NEAP_OK ? "true" : "false");
  return status == NEAP_NOT_FOUND ? NEAP_OK : status;
}

COMMAND(value_len) {
  size_t len;
  neap_status status = neap_value_len(handle(0, SPACE), BYTES(1), &len, &err);
  if (status != NEAP_OK)
    return say_if_found(status, nullptr, 0);
  say_number(len);
  return NEAP_OK;
}

COMMAND(expiry) {
  neap_expiry expiry = {};
  neap_status status = neap_get_expiry(handle(0, SPACE), BYTES(1), &expiry, &err);
  const char *spelled = expiry_text(expiry);
  return say_if_found(status, spelled, strlen(spelled));
}

COMMAND(expiry_many) {
  size_t count = arg_count - 1;
  neap_expiry *expiries = memset(scratch(count * sizeof *expiries), 0xff, count * sizeof *expiries);
  neap_status status = neap_get_expiry_many(handle(0, SPACE), args + 1, count, expiries, &err);
  for (size_t i = 0; status == NEAP_OK && i < count; i++)
    say_text(expiries[i].kind == NEAP_EXPIRY_UNSET ? nullptr : expiry_text(expiries[i]));
  return status;
}

COMMAND(estimate) {
  uint64_t keys = 0, bytes = 0;
  neap_status status = neap_estimate(handle(0, SPACE), BYTES(1), BYTES(2), &keys, &bytes, &err);
  say_number(keys);
  say_number(bytes);
  return status;
}
