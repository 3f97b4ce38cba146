/* What every file of the threads preload uses.
 *
 * A wrapper may run before any constructor, in a signal handler, inside malloc, or while a
 * collector has stopped the other threads. So it takes no lock and allocates nothing, it leaves
 * nothing registered that a cancellation or a longjmp could strand, and it keeps errno as the real
 * function left it. It may also run with little stack left, so it keeps its frames small. */
#ifndef EMBER_PRELOAD_THREADS_COMMON_H
#define EMBER_PRELOAD_THREADS_COMMON_H

#include "preload/common.h"

/* Our keys for posts have the top bit set, which keeps them apart from a program's own. Each use
 * has a range. */
enum key_range { KEY_WAKE, KEY_THREAD, KEY_BARRIER };

static inline uint64_t key_in(enum key_range range, uint64_t number)
{
    return UINT64_C(1) << 63 | (uint64_t)range << 60 | (number & ((UINT64_C(1) << 60) - 1));
}

#endif
