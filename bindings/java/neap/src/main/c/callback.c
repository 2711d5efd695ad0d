// Calls from the engine to Java. A context is a weak reference to a dev.neap.Callback.

#include <pthread.h>
#include <stdarg.h>

#include "glue.h"

static JavaVM *vm;
static jmethodID event_method, progress_method, merge_method, filter_method, release_method;

// Set on the threads that were attached here, so that they are detached as they end.
static pthread_key_t attached;

static void detach(void *) {
  (*vm)->DetachCurrentThread(vm);
}

bool init_callbacks(JavaVM *loading, JNIEnv *env) {
  vm = loading;
  jclass class = (*env)->FindClass(env, "dev/neap/Callback");
  if (!class)
    return false;
  const struct {
    jmethodID *id;
    const char *name, *signature;
  } methods[] = {
      {&event_method, "event", "(IJ)Z"},      {&progress_method, "progress", "(JJ)Z"},
      {&merge_method, "merge", "(JIJIJIJ)Z"}, {&filter_method, "filter", "(JIJ)Z"},
      {&release_method, "release", "()Z"},
  };
  for (size_t i = 0; i < sizeof methods / sizeof *methods; i++) {
    *methods[i].id = (*env)->GetMethodID(env, class, methods[i].name, methods[i].signature);
    if (!*methods[i].id)
      return false;
  }
  return pthread_key_create(&attached, detach) == 0;
}

// NULL if the JVM is going down. The engine's threads are daemons, so that they never keep it up.
static JNIEnv *attach() {
  JNIEnv *env;
  if ((*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_10) == JNI_OK)
    return env;
  JavaVMAttachArgs arguments = {JNI_VERSION_10, "neap-background", nullptr};
  if ((*vm)->AttachCurrentThreadAsDaemon(vm, (void **)&env, &arguments) != JNI_OK)
    return nullptr;
  pthread_setspecific(attached, (void *)env);
  return env;
}

// Returns the method's answer, or false if the callback has been collected with its database.
static bool upcall(void *context, jmethodID method, ...) {
  JNIEnv *env = attach();
  jobject callback = env ? (*env)->NewLocalRef(env, context) : nullptr;
  if (!callback)
    return false;
  va_list arguments;
  va_start(arguments, method);
  bool answer = (*env)->CallBooleanMethodV(env, callback, method, arguments);
  va_end(arguments); // NOLINT(clang-analyzer-security.VAList): it misses C23's va_start.
  // Java catches all it can. This is for what strikes outside its `try`, such as a stack overflow.
  if ((*env)->ExceptionCheck(env)) {
    (*env)->ExceptionClear(env);
    answer = false;
  }
  (*env)->DeleteLocalRef(env, callback);
  return answer;
}

void on_event(void *context, neap_level level, const char *message) {
  upcall(context, event_method, (jint)level, address_of(message));
}

int32_t on_progress(void *context, uint64_t done_bytes, uint64_t total_bytes) {
  return upcall(context, progress_method, (jlong)done_bytes, (jlong)total_bytes) ? 0 : 1;
}

static int32_t on_merge(void *context, const void *key, size_t key_len, const void *value,
                        size_t value_len, const void *operand, size_t operand_len,
                        neap_merge_result *result) {
  bool merged = upcall(context, merge_method, address_of(key), (jint)key_len, address_of(value),
                       (jint)value_len, address_of(operand), (jint)operand_len, address_of(result));
  return merged ? NEAP_OK : NEAP_INVALID_ARGUMENT;
}

static uint32_t on_filter(void *context, const void *key, size_t key_len,
                          neap_candidate *candidate) {
  bool drop = upcall(context, filter_method, address_of(key), (jint)key_len, address_of(candidate));
  return drop ? NEAP_FILTER_DROP : NEAP_FILTER_KEEP;
}

static void on_release(void *context) {
  upcall(context, release_method);
  JNIEnv *env = attach();
  if (env)
    (*env)->DeleteWeakGlobalRef(env, context);
}

METHOD(jlong, contextNew, jobject callback) {
  return address_of((*env)->NewWeakGlobalRef(env, callback));
}

METHOD(void, contextFree, jlong context) {
  if (context)
    on_release(at(context));
}

METHOD(void, setMergeOperator, jlong space, jlong context) {
  CALL(neap_space_set_merge_operator, at(space), on_merge, at(context), on_release);
}

METHOD(void, mergeResultAppend, jlong result, jbyteArray value) {
  jsize len = (*env)->GetArrayLength(env, value);
  jbyte *bytes = (*env)->GetByteArrayElements(env, value, nullptr);
  if (!bytes)
    return;
  CALL(neap_merge_result_append, at(result), bytes, (size_t)len);
  (*env)->ReleaseByteArrayElements(env, value, bytes, JNI_ABORT);
}

METHOD(void, setFilter, jlong space, jlong context) {
  CALL(neap_space_set_filter, at(space), on_filter, at(context), on_release);
}

METHOD(void, removeFilter, jlong space) {
  CALL(neap_space_remove_filter, at(space));
}

METHOD(jbyteArray, candidateValue, jlong candidate) {
  neap_bytes value;
  if (CALL(neap_candidate_value, at(candidate), &value.data, &value.len) != NEAP_OK)
    return nullptr;
  return new_array(env, value.data, value.len);
}
