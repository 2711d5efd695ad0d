// Reads of keys.

#include "glue.h"

METHOD(jint, get, jlong space, jlong key, jint key_len, jlong buffer, jint buffer_len) {
  size_t len = 0;
  neap_status status = CALL(neap_get, at(space), BYTES(key), BYTES(buffer), &len);
  return len_or_absent(status, len);
}

METHOD(jboolean, exists, jlong space, jlong key, jint key_len) {
  return CALL(neap_exists, at(space), BYTES(key)) == NEAP_OK;
}

METHOD(jint, valueLen, jlong space, jlong key, jint key_len) {
  size_t len = 0;
  neap_status status = CALL(neap_value_len, at(space), BYTES(key), &len);
  return len_or_absent(status, len);
}

METHOD(jint, getPart, jlong space, jlong key, jint key_len, jlong offset, jlong buffer,
       jint buffer_len) {
  size_t len = 0;
  neap_status status =
      CALL(neap_get_part, at(space), BYTES(key), (size_t)offset, BYTES(buffer), &len);
  return len_or_absent(status, len);
}

METHOD(jint, getMany, jlong space, jlong keys, jint keys_count, jlong buffer, jint buffer_len,
       jlong lens) {
  size_t done = 0;
  CALL(neap_get_many, at(space), ARRAY(keys), BYTES(buffer), at(lens), &done);
  return (jint)done;
}

METHOD(jlong, getPinned, jlong space, jlong key, jint key_len, jlong out) {
  neap_pinned *pinned;
  neap_bytes *value = at(out);
  CALL(neap_get_pinned, at(space), BYTES(key), &pinned, &value->data, &value->len);
  return address_of(pinned);
}

METHOD(void, pinnedFree, jlong pinned) {
  neap_pinned_free(at(pinned));
}

METHOD(jboolean, getExpiry, jlong space, jlong key, jint key_len, jlong expiry) {
  return CALL(neap_get_expiry, at(space), BYTES(key), at(expiry)) == NEAP_OK;
}

METHOD(void, getExpiryMany, jlong space, jlong keys, jint keys_count, jlong expiries) {
  CALL(neap_get_expiry_many, at(space), ARRAY(keys), at(expiries));
}

METHOD(void, estimate, jlong space, jlong lower, jint lower_len, jlong upper, jint upper_len,
       jlong out) {
  uint64_t *figures = at(out);
  CALL(neap_estimate, at(space), BYTES(lower), BYTES(upper), &figures[0], &figures[1]);
}
