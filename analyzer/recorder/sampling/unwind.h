/* Walks a stack by the files' unwind tables, so that no frame pointers are needed. It trusts
 * nothing that it reads from the process. */
#ifndef ANALYZER_RECORDER_SAMPLING_UNWIND_H
#define ANALYZER_RECORDER_SAMPLING_UNWIND_H

#include "recorder/sampling/code_file.h"

enum { BACKTRACE_MAX_FRAMES = 512 };

/* It holds a reference to each frame's file. */
struct backtrace {
    _Atomic uint32_t reference_count;
    enum ember_unwind end;
    uint64_t stack_bytes; /* from the innermost frame to the last */
    uint32_t count;
    const uint64_t *stack_pointers; /* of each frame, if it comes straight from unwind() */
    struct instruction *frames[];   /* innermost first; callers by an address inside their call */
};

/* A walk through a run of frames in the code that a virtual machine has generated. */
struct vm_walk {
    struct stack_memory *stack;
    uint32_t tid;
    struct registers *registers;
    bool is_interrupted; /* the program counter is no return address */
    struct instruction **frames;
    uint32_t count, room;
};

struct vm_unwinder {
    /* Adds frames, without references. If their run is whole, it leaves the registers of the native
     * caller. If it adds none, it changes nothing. May be NULL. */
    enum ember_unwind (*unwind)(void *user, struct vm_walk *walk);
    void *user;
};

struct unwind_source {
    struct stack_memory *stack;
    uint32_t tid; /* to read code through */

    /* NULL if there is no code at the address. */
    struct instruction *(*locate)(void *user, uint64_t address);
    void *user;
    const struct vm_unwinder *vm; /* or NULL */
};

/* `registers` must have the program counter and the stack pointer. */
struct backtrace *unwind(const struct registers *registers, const struct unwind_source *source);

/* Copies the arrays. `stack_pointers` may be NULL. */
struct backtrace *backtrace_create(struct instruction *const *frames,
                                   const uint64_t *stack_pointers, uint32_t count,
                                   enum ember_unwind end);

struct backtrace *backtrace_ref(struct backtrace *backtrace);
void backtrace_unref(struct backtrace *backtrace);

#endif
