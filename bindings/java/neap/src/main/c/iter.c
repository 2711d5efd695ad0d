// Iterators. A step or a seek describes its entry in two neap_bytes.

#include "glue.h"

#define ENTRY(entry) &(entry)[0].data, &(entry)[0].len, &(entry)[1].data, &(entry)[1].len

METHOD(jlong, iterOpen, jlong space, jlong lower, jint lower_len, jlong upper, jint upper_len,
       jint flags) {
  neap_iter *iter;
  CALL(neap_iter_open, at(space), BYTES(lower), BYTES(upper), (uint32_t)flags, &iter);
  return address_of(iter);
}

METHOD(jlong, iterOpenPrefix, jlong space, jlong prefix, jint prefix_len, jint flags) {
  neap_iter *iter;
  CALL(neap_iter_open_prefix, at(space), BYTES(prefix), (uint32_t)flags, &iter);
  return address_of(iter);
}

METHOD(jboolean, iterStep, jlong iter, jboolean back, jlong out) {
  neap_bytes *entry = at(out);
  return CALL((back ? neap_iter_prev : neap_iter_next), at(iter), ENTRY(entry)) == NEAP_OK;
}

METHOD(jboolean, iterSeek, jlong iter, jboolean back, jlong target, jint target_len, jlong out) {
  neap_bytes *entry = at(out);
  return CALL((back ? neap_iter_seek_back : neap_iter_seek), at(iter), BYTES(target),
              ENTRY(entry)) == NEAP_OK;
}

METHOD(jint, iterNextMany, jlong iter, jlong buffer, jint buffer_len, jlong lens, jint lens_count) {
  size_t count = 0;
  neap_status status = CALL(neap_iter_next_many, at(iter), BYTES(buffer), ARRAY(lens), &count);
  return count_or_too_large(status, count);
}

METHOD(void, iterFree, jlong iter) {
  neap_iter_free(at(iter));
}
