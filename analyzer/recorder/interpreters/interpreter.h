/* Notices that a sampled process runs an interpreter, says so in the trace, and puts the
 * interpreted program's own functions into its stacks. All of it needs the sampler's lock. */
#ifndef ANALYZER_RECORDER_INTERPRETERS_INTERPRETER_H
#define ANALYZER_RECORDER_INTERPRETERS_INTERPRETER_H

#include "recorder/sampling/unwind.h"

struct ember_sampled_thread;

/* One process's. All zero until a stack passes through an interpreter. */
struct interpreter {
    struct code_file *file;
    struct python *python;       /* NULL unless it is a CPython that can be read */
    uint32_t broken_walks;       /* in a row */
    struct hotspot *hotspot;     /* NULL unless it is a JVM */
    struct vm_unwinder unwinder; /* the address space's, for that JVM */
};

/* Call it after an exec, and at the process's end. */
void interpreter_forget(struct interpreter *interpreter);

/* Whether the backtrace lacks frames that can be read only while the thread stands still. */
bool interpreter_needs_stop(struct ember_sampled_thread *thread, const struct snapshot *snapshot,
                            const struct backtrace *backtrace);

/* For a thread that stands still. Takes over its native backtrace, and returns one in which
 * interpreted frames take the place of the interpreter's own. */
struct backtrace *interpreter_add_frames(struct ember_sampled_thread *thread,
                                         const struct snapshot *snapshot, struct backtrace *native);

#endif
