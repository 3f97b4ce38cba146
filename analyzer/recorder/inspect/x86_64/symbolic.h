/* Runs a cycle of instructions on symbols in place of values, to see what one turn of it changes if
 * no other thread writes to memory. Equal symbols stand for equal values. */
#ifndef ANALYZER_RECORDER_INSPECT_X86_64_SYMBOLIC_H
#define ANALYZER_RECORDER_INSPECT_X86_64_SYMBOLIC_H

#include "recorder/inspect/x86_64/cycle.h"

struct cycle_effect {
    bool pauses;
    bool counts;   /* some value goes up or down with each turn */
    bool computes; /* it changes something else, or uses a count to make an address */

    /* A branch depends on nothing but fixed values and memory that the cycle does not write. */
    bool polls_local, polls_other;
    bool polls_plainly; /* the second, and not by an atomic instruction */

    uint32_t atomic_count, import_count;
    bool acquires;        /* an atomic instruction tries to set a word, as a lock is taken */
    bool acquires_polled; /* and that word is also read by a plain load */
};

struct cycle_effect symbolic_run(const struct cycle *cycle);

#endif
