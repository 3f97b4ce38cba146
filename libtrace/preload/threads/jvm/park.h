/* Labels the waits of java.util.concurrent. They all block in Unsafe.park(), for which the tool
 * interface has no event, so that native method is wrapped. */
#ifndef EMBER_PRELOAD_THREADS_JVM_PARK_H
#define EMBER_PRELOAD_THREADS_JVM_PARK_H

#include "preload/threads/jvm/jvmti.h"

typedef void thread_parker(jni_env *jni, java_object unsafe, uint8_t is_absolute, int64_t time);

/* Call it once the two callbacks below are set. False if this JVM does not allow it. */
bool park_follow(jvmti_env *jvmti);

void park_on_class_prepare(jvmti_env *jvmti, jni_env *jni, java_object thread, java_object class);
void park_on_native_bind(jvmti_env *jvmti, jni_env *jni, java_object thread, java_method method,
                         thread_parker *address, thread_parker **new_address);

#endif
