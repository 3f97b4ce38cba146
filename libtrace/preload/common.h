/* Small things that every preload uses. */
#ifndef EMBER_PRELOAD_COMMON_H
#define EMBER_PRELOAD_COMMON_H

#include <time.h>

#include "preload/real.h"
#include "record/emit.h"

/* The default model costs a call at each use, and may call malloc at a thread's first. Each byte is
 * taken from the stack of every thread in the process, so keep anything large behind a pointer. */
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* For a list in parentheses that a macro takes as one argument. */
#define SPREAD(...) __VA_ARGS__

/* For lengths of time: the recorder's own clock has no stated rate. */
static inline int64_t monotonic_ns(void)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

/* The top bits are the best mixed. No two addresses have the same hash, so tables keep the hash in
 * place of the address: a leak checker would take the address for a reference to the object. */
static inline uint64_t hash_address(uintptr_t address)
{
    return address * UINT64_C(0x9e3779b97f4a7c15);
}

#endif
