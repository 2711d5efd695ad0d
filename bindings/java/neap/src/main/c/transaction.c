// Transactions.

#include "glue.h"

METHOD(jlong, transactionBegin, jlong db) {
  neap_transaction *transaction;
  CALL(neap_transaction_begin, at(db), &transaction);
  return address_of(transaction);
}

METHOD(jint, transactionGet, jlong transaction, jlong space, jlong key, jint key_len, jlong buffer,
       jint buffer_len) {
  size_t len = 0;
  neap_status status =
      CALL(neap_transaction_get, at(transaction), at(space), BYTES(key), BYTES(buffer), &len);
  return len_or_absent(status, len);
}

METHOD(jint, transactionGetMany, jlong transaction, jlong space, jlong keys, jint keys_count,
       jlong buffer, jint buffer_len, jlong lens) {
  size_t done = 0;
  CALL(neap_transaction_get_many, at(transaction), at(space), ARRAY(keys), BYTES(buffer), at(lens),
       &done);
  return (jint)done;
}

METHOD(void, transactionPut, jlong transaction, jlong space, jlong key, jint key_len, jlong value,
       jint value_len, jint expiry, jlong ms) {
  if (expiry == NEAP_EXPIRY_UNSET)
    CALL(neap_transaction_put, at(transaction), at(space), BYTES(key), BYTES(value));
  else
    CALL(neap_transaction_put_expiring, at(transaction), at(space), BYTES(key), BYTES(value),
         expiry_of(expiry, ms));
}

METHOD(void, transactionDelete, jlong transaction, jlong space, jlong key, jint key_len) {
  CALL(neap_transaction_delete, at(transaction), at(space), BYTES(key));
}

METHOD(void, transactionAddChanges, jlong transaction, jlong space, jlong bytes, jint bytes_len,
       jlong changes, jint changes_count) {
  size_t done;
  CALL(neap_transaction_add_changes, at(transaction), at(space), BYTES(bytes), ARRAY(changes),
       &done);
}

METHOD(jlong, transactionCommit, jlong transaction, jint flags) {
  uint64_t sequence = 0;
  neap_status status = CALL(neap_transaction_commit, at(transaction), (uint32_t)flags, &sequence);
  return sequence_or_conflict(status, sequence);
}

METHOD(void, transactionFree, jlong transaction) {
  neap_transaction_free(at(transaction));
}
