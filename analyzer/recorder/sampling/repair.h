/* Reads a thread that ptrace has stopped, and undoes what the stop did to the call that it was in.
 *
 * Only x86-64 allows that. On aarch64 a call's result replaces its first argument, which a tracer
 * then cannot get back, so the call cannot be restarted. Threads there are never stopped. */
#ifndef ANALYZER_RECORDER_SAMPLING_REPAIR_H
#define ANALYZER_RECORDER_SAMPLING_REPAIR_H

#include "recorder/sampling/registers.h"

enum { REPAIR_IS_POSSIBLE = NATIVE_MACHINE == EM_X86_64 };

/* What a process offers for finishing a call. */
struct repair_means {
    bool has_room;          /* below the stack pointer. Without it, no call is finished. */
    uint64_t preload_entry; /* the threads preload's entry point, or 0. It may be out of date. */
};

/* Restarts a call that failed with EINTR, and finishes one that came back short. Fills in all of
 * the snapshot but its time. False if the thread has gone, or runs 32-bit code. */
bool repair_stopped_thread(uint32_t tid, struct repair_means means, struct snapshot *snapshot);

/* The kernel denies a set-id program its privileges if it is traced as it starts. For a thread that
 * has stopped before such a program's first instruction, this starts the program again. */
void repair_exec(uint32_t tid);

/* A thread that is finishing a call does so in borrowed code. This gives its place in its own. */
void repair_hide_detour(uint32_t tid, struct registers *registers);

#endif
