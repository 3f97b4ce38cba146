/* Guesses whether a futex or a semaphore is used as a lock, or to signal. It goes by what has been
 * seen of the calls so far, and one that was ever seen to signal is never taken for a lock again.
 * The guesses are kept in a small table without locks, where one may push out another. */
#ifndef EMBER_PRELOAD_THREADS_ROLES_H
#define EMBER_PRELOAD_THREADS_ROLES_H

#include "preload/threads/common.h"

enum role { ROLE_UNKNOWN, ROLE_LOCK, ROLE_SIGNAL };

/* `subject` is the address of an object, or of the code that waits. */
enum role role_of(const void *subject);
void role_note(const void *subject, enum role seen);

/* A new object has come to this address. */
void role_forget(const void *subject);

#endif
