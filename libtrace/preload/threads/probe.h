/* Finds out whether an I/O call blocks. Most only copy to or from the page cache, which is work.
 *
 * A call was a wait if it was slow and the kernel's count of the thread's voluntary switches went
 * up. A reading of that count is reused for a while, so a stream of quick calls pays two clock
 * reads each and no system call. Nor does a call on a socket or pipe that is known not to block,
 * as a server's are, unless it is slow: the flag is then checked again. */
#ifndef EMBER_PRELOAD_THREADS_PROBE_H
#define EMBER_PRELOAD_THREADS_PROBE_H

#include "preload/threads/wait.h"

struct probe {
    uint64_t begin_ticks; /* 0: nothing is left to find out */
    const void *caller;
    int fd; /* -1 if there is none */
    bool began_wait;
};

/* A call that `needs_input` and finds none is written as a wait at once: it may never return. */
struct probe probe_begin(int fd, bool needs_input, const void *caller);
void probe_end(const struct probe *probe);

/* Stops all probing, for good. The program has a seccomp filter, which might kill it for our calls.
 */
void probe_stop(void);

/* Defines a wrapper that is probed if `may_block` holds. The probing is a function of its own, so
 * that a call which a stream's buffer serves passes through without a stack frame. */
#define WRAP_PROBED(type, name, parameters, arguments, may_block, fd, needs_input)                 \
    REAL_DEFINE(real_of_##name, name, NULL);                                                       \
    __attribute__((noinline)) static type probed_##name(SPREAD parameters, const void *caller)     \
    {                                                                                              \
        __typeof__(&(name)) const real =                                                           \
            __extension__(__typeof__(&(name))) real_get(&real_of_##name);                          \
        if (!ember_wants(EMBER_CLASS_WAITS) || !(may_block))                                       \
            return real arguments;                                                                 \
        const struct probe probe = probe_begin(fd, needs_input, caller);                           \
        type const result = real arguments;                                                        \
        probe_end(&probe);                                                                         \
        return result;                                                                             \
    }                                                                                              \
    REAL_EXPORT type name parameters                                                               \
    {                                                                                              \
        __typeof__(&(name)) const real =                                                           \
            __extension__(__typeof__(&(name))) real_known(&real_of_##name);                        \
        if (real != NULL && (!(may_block) || !ember_wants(EMBER_CLASS_WAITS)))                     \
            return real arguments;                                                                 \
        return probed_##name(SPREAD arguments, REAL_CALLER);                                       \
    }

#endif
