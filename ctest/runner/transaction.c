// Transactions.

#include "runner.h"

#define TRANSACTION_AND_SPACE handle(0, TRANSACTION), handle(1, SPACE)

static neap_status add_packed(neap_packed_change change, size_t value_index) {
  neap_bytes packed = pack(&change, value_index);
  size_t done;
  return neap_transaction_add_changes(TRANSACTION_AND_SPACE, packed.data, packed.len, &change, 1,
                                      &done, &err);
}

COMMAND(begin) {
  neap_transaction *transaction;
  neap_status status = neap_transaction_begin(handle(1, DB), &transaction, &err);
  return keep(status, TRANSACTION, transaction);
}

COMMAND(txn_get) {
  return get_one(handle(0, TRANSACTION), 1);
}

COMMAND(txn_get_many) {
  return get_many(handle(0, TRANSACTION), 1);
}

COMMAND(txn_put) {
  neap_expiry expiry = expiry_arg(4);
  if (prefers_bulk)
    return add_packed((neap_packed_change){.kind = NEAP_CHANGE_PUT, .expiry = expiry}, 3);
  if (expiry.kind == NEAP_EXPIRY_UNSET)
    return neap_transaction_put(TRANSACTION_AND_SPACE, BYTES(2), BYTES(3), &err);
  return neap_transaction_put_expiring(TRANSACTION_AND_SPACE, BYTES(2), BYTES(3), expiry, &err);
}

COMMAND(txn_delete) {
  if (prefers_bulk)
    return add_packed((neap_packed_change){.kind = NEAP_CHANGE_DELETE}, 0);
  return neap_transaction_delete(TRANSACTION_AND_SPACE, BYTES(2), &err);
}

COMMAND(txn_commit) {
  uint64_t sequence = 0;
  neap_status status =
      neap_transaction_commit(handle(0, TRANSACTION), durability_arg(1), &sequence, &err);
  say_number(sequence);
  return status;
}
