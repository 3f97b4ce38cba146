/* Gives a backtrace's addresses their functions and lines, and stores the result in the trace's
 * table of stacks. Each address is named once. One thread calls it at a time. */
#ifndef ANALYZER_RECORDER_SAMPLING_NAMING_H
#define ANALYZER_RECORDER_SAMPLING_NAMING_H

#include "read/stacks.h"
#include "recorder/sampling/unwind.h"

/* Returns the stack's number. A preload that only calls back into the program is left out. */
uint32_t naming_add_backtrace(struct symbols *symbols, struct ember_stacks *stacks,
                              const struct backtrace *backtrace);

#endif
