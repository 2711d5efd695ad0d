// Batches.

#include "glue.h"

METHOD(jlong, batchNew) {
  return address_of(neap_batch_new());
}

METHOD(void, batchPut, jlong batch, jlong space, jlong key, jint key_len, jlong value,
       jint value_len, jint expiry, jlong ms) {
  if (expiry == NEAP_EXPIRY_UNSET)
    CALL(neap_batch_put, at(batch), at(space), BYTES(key), BYTES(value));
  else
    CALL(neap_batch_put_expiring, at(batch), at(space), BYTES(key), BYTES(value),
         expiry_of(expiry, ms));
}

METHOD(void, batchMerge, jlong batch, jlong space, jlong key, jint key_len, jint op, jlong operand,
       jint operand_len) {
  CALL(neap_batch_merge, at(batch), at(space), BYTES(key), (uint32_t)op, BYTES(operand));
}

METHOD(void, batchDelete, jlong batch, jlong space, jlong key, jint key_len) {
  CALL(neap_batch_delete, at(batch), at(space), BYTES(key));
}

METHOD(void, batchDeleteRange, jlong batch, jlong space, jlong lower, jint lower_len, jlong upper,
       jint upper_len, jint flags) {
  CALL(neap_batch_delete_range, at(batch), at(space), BYTES(lower), BYTES(upper), (uint32_t)flags);
}

METHOD(void, batchRequire, jlong batch, jlong space, jlong key, jint key_len, jlong value,
       jint value_len) {
  CALL(neap_batch_require, at(batch), at(space), BYTES(key), BYTES(value));
}

METHOD(void, batchAddChanges, jlong batch, jlong space, jlong bytes, jint bytes_len, jlong changes,
       jint changes_count) {
  size_t done;
  CALL(neap_batch_add_changes, at(batch), at(space), BYTES(bytes), ARRAY(changes), &done);
}

METHOD(jint, batchCount, jlong batch) {
  return (jint)neap_batch_count(at(batch));
}

METHOD(jlong, batchSizeBytes, jlong batch) {
  return (jlong)neap_batch_size_bytes(at(batch));
}

METHOD(void, batchChanges, jlong batch, jlong changes, jint changes_count) {
  size_t count;
  CALL(neap_batch_changes, at(batch), ARRAY(changes), &count);
}

METHOD(void, batchClear, jlong batch) {
  neap_batch_clear(at(batch));
}

METHOD(void, batchFree, jlong batch) {
  neap_batch_free(at(batch));
}

METHOD(jlong, commit, jlong db, jlong batch, jint flags) {
  uint64_t sequence = 0;
  neap_status status = CALL(neap_commit, at(db), at(batch), (uint32_t)flags, &sequence);
  return sequence_or_conflict(status, sequence);
}
