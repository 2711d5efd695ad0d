// Spaces, and single writes to them.

#include "glue.h"

METHOD(jlong, spaceOpen, jlong db, jlong name, jlong options) {
  neap_space *space;
  CALL(neap_space_open, at(db), at(name), at(options), &space);
  return address_of(space);
}

METHOD(jlong, spaceName, jlong space) {
  return address_of(neap_space_name(at(space)));
}

METHOD(jint, spaceOptions, jlong space, jlong buffer, jint buffer_len) {
  size_t len = 0;
  CALL(neap_space_options, at(space), BYTES(buffer), &len);
  return (jint)len;
}

METHOD(jint, spaceList, jlong db, jlong buffer, jint buffer_len) {
  size_t len = 0;
  CALL(neap_space_list, at(db), BYTES(buffer), &len);
  return (jint)len;
}

METHOD(void, spaceUsage, jlong space, jlong usage) {
  CALL(neap_space_usage, at(space), at(usage), sizeof(neap_usage));
}

METHOD(void, spaceClear, jlong space) {
  CALL(neap_space_clear, at(space));
}

METHOD(jboolean, spaceDrop, jlong db, jlong name) {
  return CALL(neap_space_drop, at(db), at(name)) == NEAP_OK;
}

METHOD(void, spaceFree, jlong space) {
  neap_space_free(at(space));
}

METHOD(void, put, jlong space, jlong key, jint key_len, jlong value, jint value_len, jint expiry,
       jlong ms) {
  if (expiry == NEAP_EXPIRY_UNSET)
    CALL(neap_put, at(space), BYTES(key), BYTES(value));
  else
    CALL(neap_put_expiring, at(space), BYTES(key), BYTES(value), expiry_of(expiry, ms));
}

METHOD(void, delete, jlong space, jlong key, jint key_len) {
  CALL(neap_delete, at(space), BYTES(key));
}

METHOD(void, deleteRange, jlong space, jlong lower, jint lower_len, jlong upper, jint upper_len,
       jint flags) {
  CALL(neap_delete_range, at(space), BYTES(lower), BYTES(upper), (uint32_t)flags);
}

METHOD(jboolean, compareAndSwap, jlong space, jlong key, jint key_len, jlong expected,
       jint expected_len, jlong value, jint value_len) {
  return CALL(neap_compare_and_swap, at(space), BYTES(key), BYTES(expected), BYTES(value)) ==
         NEAP_OK;
}

METHOD(void, merge, jlong space, jlong key, jint key_len, jint op, jlong operand,
       jint operand_len) {
  CALL(neap_merge, at(space), BYTES(key), (uint32_t)op, BYTES(operand));
}

METHOD(jbyteArray, mergeAndGet, jlong space, jlong key, jint key_len, jint op, jlong operand,
       jint operand_len) {
  neap_pinned *pinned;
  neap_bytes value;
  if (CALL(neap_merge_and_get, at(space), BYTES(key), (uint32_t)op, BYTES(operand), &pinned,
           &value.data, &value.len) != NEAP_OK)
    return nullptr;
  jbyteArray merged = new_array(env, value.data, value.len);
  neap_pinned_free(pinned);
  return merged;
}
