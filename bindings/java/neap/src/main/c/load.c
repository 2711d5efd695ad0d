// Loading the library, and throwing.

#include "glue.h"

static jmethodID fail;

// NOLINTNEXTLINE(misc-use-internal-linkage): the JVM calls it.
JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM *vm, void *) {
  JNIEnv *env;
  if ((*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_10) != JNI_OK)
    return JNI_ERR;
  jclass jni = (*env)->FindClass(env, "dev/neap/Jni");
  fail = jni ? (*env)->GetStaticMethodID(env, jni, "fail", "(IJ)V") : nullptr;
  return fail && init_callbacks(vm, env) ? JNI_VERSION_10 : JNI_ERR;
}

void throw_error(JNIEnv *env, jclass jni, neap_error *error) {
  (*env)->CallStaticVoidMethod(env, jni, fail, (jint)neap_error_status(error),
                               address_of(neap_error_message(error)));
  neap_error_free(error);
}
