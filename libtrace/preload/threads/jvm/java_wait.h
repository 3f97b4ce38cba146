/* Tells from a thread's Java stack why it is about to block, and at which of the user's lines. */
#ifndef EMBER_PRELOAD_THREADS_JVM_JAVA_WAIT_H
#define EMBER_PRELOAD_THREADS_JVM_JAVA_WAIT_H

#include "preload/threads/jvm/jvmti.h"
#include "preload/threads/self.h"

/* Call it on a Java thread that is in native code. `at_monitor` says that the thread is entering a
 * synchronized block or method. */
struct wait_label java_wait_describe(jvmti_env *jvmti, jni_env *jni, bool at_monitor);

#endif
