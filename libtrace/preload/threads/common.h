/* What every file of the threads preload uses.
 *
 * A wrapper may run before any constructor, in a signal handler, inside malloc, or while a
 * collector has stopped the other threads. So it takes no lock and allocates nothing, it leaves
 * nothing registered that a cancellation or a longjmp could strand, and it keeps errno as the real
 * function left it. */
#ifndef EMBER_PRELOAD_THREADS_COMMON_H
#define EMBER_PRELOAD_THREADS_COMMON_H

#include <time.h>

#include "preload/real.h"
#include "record/emit.h"

/* The default model may call malloc at a thread's first access. */
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

/* For a list in parentheses that a macro takes as one argument. */
#define SPREAD(...) __VA_ARGS__

/* Keys of posts lie in the upper half, clear of a program's own, with a range for each use. */
enum key_range { KEY_WAKE, KEY_THREAD, KEY_BARRIER };

static inline uint64_t key_in(enum key_range range, uint64_t number)
{
    return UINT64_C(1) << 63 | (uint64_t)range << 60 | (number & ((UINT64_C(1) << 60) - 1));
}

/* For lengths of time: the recorder's own clock has no stated rate. */
static inline uint64_t monotonic_ns(void)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* The top bits are the good ones. */
static inline uint64_t hash_address(uintptr_t address)
{
    return address * UINT64_C(0x9e3779b97f4a7c15);
}

#endif
