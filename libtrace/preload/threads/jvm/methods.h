/* Names a place in a Java method. Call it on a Java thread that is in native code. */
#ifndef EMBER_PRELOAD_THREADS_JVM_METHODS_H
#define EMBER_PRELOAD_THREADS_JVM_METHODS_H

#include <stdbool.h>

#include "preload/threads/jvm/jvmti.h"
#include "preload/threads/jvm/place.h"

/* False if the method is not known, as after the JVM has shut down. */
bool java_place_find(jvmti_env *jvmti, jni_env *jni, struct java_frame frame,
                     struct java_place *place);

#endif
