// What every native method of dev.neap.Jni shares. Its Javadoc has the conventions.

#ifndef NEAP_JNI_GLUE_H
#define NEAP_JNI_GLUE_H

#include <jni.h>
#include <neap.h>

#include "dev_neap_Abi.h"
#include "dev_neap_Jni.h"

// Begins the definition of a native method, in which `env` and `jni`, its class, are at hand.
#define METHOD(type, name, ...)                                                                    \
  JNIEXPORT type JNICALL Java_dev_neap_Jni_##name(                                                 \
      [[maybe_unused]] JNIEnv *env, [[maybe_unused]] jclass jni __VA_OPT__(, ) __VA_ARGS__)

// Calls a function whose last argument is an error, throws that if it is set, and gives the status.
#define CALL(function, ...)                                                                        \
  __extension__({                                                                                  \
    neap_error *error = nullptr;                                                                   \
    neap_status status_of_call = function(__VA_ARGS__, &error);                                    \
    if (error)                                                                                     \
      throw_error(env, jni, error);                                                                \
    status_of_call;                                                                                \
  })

// A pointer and a length, from `name` and `name_len` or `name_count`. -1 becomes NEAP_ABSENT.
#define BYTES(name) at(name), (size_t)name##_len
#define ARRAY(name) at(name), (size_t)name##_count

// Throws the error, and frees it.
void throw_error(JNIEnv *env, jclass jni, neap_error *error);

// A new array with these bytes, or NULL with an exception pending.
jbyteArray new_array(JNIEnv *env, const void *bytes, size_t len);

// Finds the methods that callbacks call, or returns false.
bool init_callbacks(JavaVM *vm, JNIEnv *env);

// These go to the Callback in a context from contextNew.
void on_event(void *context, neap_level level, const char *message);
int32_t on_progress(void *context, uint64_t done_bytes, uint64_t total_bytes);

static inline void *at(jlong address) {
  return (void *)(intptr_t)address; // NOLINT(performance-no-int-to-ptr): Java has no pointers.
}

static inline jlong address_of(const void *pointer) {
  return (jlong)(intptr_t)pointer;
}

static inline neap_expiry expiry_of(jint kind, jlong ms) {
  return (neap_expiry){(uint32_t)kind, (uint64_t)ms};
}

// What a bulk read returns.
static inline jint count_or_too_large(neap_status status, size_t count) {
  if (status == NEAP_BUFFER_TOO_SMALL)
    return dev_neap_Abi_FIRST_TOO_LARGE;
  return status == NEAP_OK ? (jint)count : 0;
}

// What a read of one value returns.
static inline jint len_or_absent(neap_status status, size_t len) {
  return status == NEAP_NOT_FOUND ? (jint)dev_neap_Abi_ABSENT : (jint)len;
}

// What a commit returns.
static inline jlong sequence_or_conflict(neap_status status, uint64_t sequence) {
  return status == NEAP_OK ? (jlong)sequence : -1;
}

#endif
