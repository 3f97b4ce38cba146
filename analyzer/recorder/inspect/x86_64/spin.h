/* Tells a spin by what its loop does. A loop spins if a turn of it changes nothing but a count, and
 * it ends on a value in memory: only another thread can then let it go on. A loop that pauses or
 * yields says so itself.
 *
 * It spins on a lock if it tries to set the word that it polls, or if it has just joined a queue by
 * an atomic instruction, as in a ticket lock. Any other spin waits for a flag: a barrier, or a job.
 */
#ifndef ANALYZER_RECORDER_INSPECT_X86_64_SPIN_H
#define ANALYZER_RECORDER_INSPECT_X86_64_SPIN_H

#include "recorder/inspect/x86_64/cycle.h"

/* The code may allow a spin where a thread never makes one, so a sample may have more to show. */
enum spin_proof {
    PROOF_NOT_NEEDED,
    PROOF_FAILED_ATOMIC, /* a lock that is free is taken by the same instruction */
    PROOF_SAME_ADDRESS,  /* a search of an array has the same form as a poll */
    PROOF_SAME_IF_KNOWN, /* the same, but it will do if the address cannot be had */
};

struct spin {
    uint8_t kind;        /* EMBER_SPIN_... */
    uint8_t proof;       /* enum spin_proof */
    bool can_poll_queue; /* for the caller to set */
};

/* `has_paused` if the thread has just paused or yielded. */
struct spin spin_judge(struct code_reader *code, const struct code_position *position,
                       bool has_paused);

/* Whether the code has a loop that takes a lock, looks at some memory, and does nothing else, as an
 * idle worker does with its queue. A busy worker passes the same way. */
bool spin_can_poll_queue(struct code_reader *code, const struct code_position *position);

#endif
