/* The site of a wrapped call: a short backtrace, from which `record` later picks the user's line.
 */
#ifndef EMBER_PRELOAD_THREADS_SITE_H
#define EMBER_PRELOAD_THREADS_SITE_H

#include "preload/threads/common.h"

/* The bounds of this thread's own stack. A call made on any other is known by its caller alone: a
 * coroutine's outermost frame may point anywhere, and a signal stack has little room. */
void site_set_stack(uintptr_t top, size_t size_bytes);

/* `caller` is the wrapper's return address. `preferred`, unless NULL, is another return address,
 * which names the site instead if it lies in the user's code. */
ember_site site_of_call(const void *caller, const void *preferred);

/* While a collector has threads stopped, one of them may hold the lock that guards new sites. So
 * a site that this thread has not met before is then 0. */
void site_freeze(bool frozen);

/* After dlclose. */
void site_forget_all(void);

#endif
