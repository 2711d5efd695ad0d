// The writes that need no batch.

#include "runner.h"

COMMAND(put) {
  if (arg_count == 3)
    return neap_put(handle(0, SPACE), BYTES(1), BYTES(2), &err);
  return neap_put_expiring(handle(0, SPACE), BYTES(1), BYTES(2), expiry_arg(3), &err);
}

COMMAND(delete) {
  return neap_delete(handle(0, SPACE), BYTES(1), &err);
}

COMMAND(delete_range) {
  return neap_delete_range(handle(0, SPACE), BYTES(1), UPPER_AND_FLAGS(2), &err);
}

COMMAND(swap) {
  return neap_compare_and_swap(handle(0, SPACE), BYTES(1), BYTES(2), BYTES(3), &err);
}

COMMAND(merge) {
  return neap_merge(handle(0, SPACE), BYTES(1), op_arg(2), BYTES(3), &err);
}

COMMAND(merge_get) {
  neap_pinned *pinned;
  neap_bytes value = {};
  neap_status status = neap_merge_and_get(handle(0, SPACE), BYTES(1), op_arg(2), BYTES(3), &pinned,
                                          &value.data, &value.len, &err);
  say(value.data, value.len);
  neap_pinned_free(pinned);
  return status;
}
