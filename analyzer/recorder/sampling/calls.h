/* The system calls that threads sleep or spend time in. */
#ifndef ANALYZER_RECORDER_SAMPLING_CALLS_H
#define ANALYZER_RECORDER_SAMPLING_CALLS_H

#include <stdint.h>

enum call_flags {
    CALL_HAS_OBJECT =
        1, /* its first argument is a descriptor or a futex, and not the user's data */
    CALL_IS_FRAGILE = 2,  /* even a signal without a handler makes it fail with EINTR */
    CALL_RESCHEDULES = 4, /* it reads the CPU time or wakes a thread, and so may end a timeslice */
    CALL_TRANSFERS = 8,   /* it can wait for whoever is at the other end of its descriptor */
    CALL_AWAITS_SIGNAL = 16,
};

struct call {
    const char *name;
    enum call_flags flags;
};

/* The name is empty for NO_CALL, and "syscall" for a call that is not listed. */
struct call call_describe(int64_t number);

#endif
