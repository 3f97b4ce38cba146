/* Sets a flag of a running HotSpot JVM, which it finds by the table that the JVM exports for
 * debuggers. An option on the command line would show among the program's input arguments. */
#ifndef EMBER_PRELOAD_THREADS_JVM_FLAGS_H
#define EMBER_PRELOAD_THREADS_JVM_FLAGS_H

#include "preload/threads/jvm/jvmti.h"

/* Does nothing if the user has set this boolean flag, or if the JVM is not HotSpot 17 to 25. */
void jvm_flag_turn_on(jvmti_env *jvmti, const char *name);

#endif
