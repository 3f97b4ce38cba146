/* Tells a wait for CPython's global interpreter lock from the program's own waits. It reads nothing
 * of the interpreter's: the lock's mutexes and conditions are the only ones inside _PyRuntime. */
#ifndef EMBER_PRELOAD_THREADS_PYTHON_H
#define EMBER_PRELOAD_THREADS_PYTHON_H

#include "preload/threads/self.h"

/* Call it at start-up. */
void python_attach_if_linked(void);

/* The label of a wait on `object`. It is all zero unless that is a part of the lock. */
struct wait_label python_label_of(const void *object);

#endif
