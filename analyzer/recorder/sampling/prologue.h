/* Reads x86-64 machine code, for the two cases that unwind tables do not cover. On other machines
 * both functions return false. `bias` is the process's addresses less the file's own. */
#ifndef ANALYZER_RECORDER_SAMPLING_PROLOGUE_H
#define ANALYZER_RECORDER_SAMPLING_PROLOGUE_H

#include "recorder/sampling/code_file.h"

/* The kernel does not show a sleeping thread's frame pointer. This finds how far above the stack
 * pointer the function's prologue left it. It is wrong if the function has grown its frame since.
 */
bool prologue_frame_bytes(struct instruction *instruction, uint32_t tid, uint64_t bias,
                          uint64_t *frame_bytes);

/* Whether the instruction before an address is a call, as it is before every return address. */
bool prologue_follows_call(uint32_t tid, uint64_t address);

#endif
