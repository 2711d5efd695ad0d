// Native memory, and copies from it.

#include <stdlib.h>
#include <string.h>

#include "glue.h"

jbyteArray new_array(JNIEnv *env, const void *bytes, size_t len) {
  jbyteArray array = (*env)->NewByteArray(env, (jsize)len);
  if (array)
    (*env)->SetByteArrayRegion(env, array, 0, (jsize)len, bytes);
  return array;
}

METHOD(jlong, allocate, jint size) {
  return address_of(malloc(size > 0 ? (size_t)size : 1));
}

METHOD(void, free, jlong address) {
  free(at(address));
}

METHOD(jobject, wrap, jlong address, jint size) {
  return (*env)->NewDirectByteBuffer(env, at(address), size);
}

METHOD(jlong, addressOf, jobject direct) {
  return address_of((*env)->GetDirectBufferAddress(env, direct));
}

METHOD(jbyteArray, copy, jlong bytes, jint bytes_len) {
  return new_array(env, BYTES(bytes));
}

METHOD(jbyteArray, copyString, jlong string) {
  return new_array(env, at(string), strlen(at(string)));
}
