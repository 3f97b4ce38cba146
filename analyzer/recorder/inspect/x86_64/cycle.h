/* Finds the shortest way through the code from an instruction back to itself. The way may go into
 * the functions that are called, and out to those on the thread's stack. */
#ifndef ANALYZER_RECORDER_INSPECT_X86_64_CYCLE_H
#define ANALYZER_RECORDER_INSPECT_X86_64_CYCLE_H

#include "recorder/inspect/x86_64/decode.h"

enum { MOST_CALLERS = 4, LONGEST_CYCLE = 192 };

/* A place in a running thread. */
struct code_position {
    uint64_t address;
    uint64_t returns[MOST_CALLERS]; /* innermost first; 0 past the last that is known */

    /* The call that returns here gives up the CPU, and is taken for a pause. Or 0. */
    uint64_t yield_return;
};

enum cycle_kind {
    CYCLE_PLAIN,        /* it does only integer arithmetic, and stores only to local variables */
    CYCLE_WITH_LOCKING, /* the same, but may store zero or call a library, and has a load */
    CYCLE_WITH_LOAD,    /* it does anything, and reads some memory that is not local */
    CYCLE_WITH_ATOMIC,  /* it does anything, and has an atomic instruction */
};

struct cycle {
    uint32_t count;
    struct op ops[LONGEST_CYCLE]; /* in the order in which they run, from the position */
};

/* False if there is none nearby. */
bool cycle_find(struct code_reader *code, const struct code_position *position,
                enum cycle_kind kind, struct cycle *cycle);

#endif
