// Batches.

#include "runner.h"

#define BATCH_AND_SPACE handle(0, BATCH), handle(1, SPACE)

static neap_status add_packed(neap_packed_change change, size_t value_index) {
  neap_bytes packed = pack(&change, value_index);
  size_t done;
  return neap_batch_add_changes(BATCH_AND_SPACE, packed.data, packed.len, &change, 1, &done, &err);
}

COMMAND(batch) {
  return keep(NEAP_OK, BATCH, neap_batch_new());
}

COMMAND(batch_put) {
  if (prefers_bulk)
    return add_packed((neap_packed_change){.kind = NEAP_CHANGE_PUT, .expiry = expiry_arg(4)}, 3);
  if (arg_count == 4)
    return neap_batch_put(BATCH_AND_SPACE, BYTES(2), BYTES(3), &err);
  return neap_batch_put_expiring(BATCH_AND_SPACE, BYTES(2), BYTES(3), expiry_arg(4), &err);
}

COMMAND(batch_delete) {
  if (!prefers_bulk)
    return neap_batch_delete(BATCH_AND_SPACE, BYTES(2), &err);
  const neap_entry_lens lens = {args[2].len, NEAP_ABSENT};
  size_t done;
  return neap_batch_add_many(BATCH_AND_SPACE, BYTES(2), &lens, 1, &done, &err);
}

COMMAND(batch_delete_range) {
  if (!prefers_bulk)
    return neap_batch_delete_range(BATCH_AND_SPACE, BYTES(2), UPPER_AND_FLAGS(3), &err);
  neap_packed_change change = {.kind = NEAP_CHANGE_DELETE_RANGE};
  change.mode = args[3].data ? 0 : NEAP_DELETE_TO_END;
  return add_packed(change, args[3].data ? 3 : 0);
}

COMMAND(batch_merge) {
  if (prefers_bulk)
    return add_packed((neap_packed_change){.kind = NEAP_CHANGE_MERGE, .mode = op_arg(3)}, 4);
  return neap_batch_merge(BATCH_AND_SPACE, BYTES(2), op_arg(3), BYTES(4), &err);
}

COMMAND(batch_require) {
  if (prefers_bulk)
    return add_packed((neap_packed_change){.kind = NEAP_CHANGE_REQUIRE}, 3);
  return neap_batch_require(BATCH_AND_SPACE, BYTES(2), BYTES(3), &err);
}

COMMAND(batch_size) {
  say_number(neap_batch_count(handle(0, BATCH)));
  say_number(neap_batch_size_bytes(handle(0, BATCH)));
  return NEAP_OK;
}

COMMAND(batch_changes) {
  size_t count = neap_batch_count(handle(0, BATCH));
  neap_change *changes = scratch(count * sizeof *changes);
  neap_status status = neap_batch_changes(handle(0, BATCH), changes, count, &count, &err);
  for (size_t i = 0; status == NEAP_OK && i < count; i++)
    say_change(changes[i]);
  return status;
}

COMMAND(batch_clear) {
  neap_batch_clear(handle(0, BATCH));
  return NEAP_OK;
}

COMMAND(commit) {
  uint64_t sequence = 0;
  neap_status status =
      neap_commit(handle(0, DB), handle(1, BATCH), durability_arg(2), &sequence, &err);
  say_number(sequence);
  return status;
}
