/* Each thread's call stack, as the instrumented functions announce it.
 *
 * An access is labelled with a hash of the innermost frames, which costs one addition. The stack
 * itself is stored, as a chain, only when that hash is new. A function that calls itself adds
 * nothing to the hash, or each call of a recursive sort would look like new code.
 *
 * A task starts with a marker in place of a frame. Its stacks end there, and the marker says where
 * the task was spawned. */
#ifndef EMBER_RACES_STACK_H
#define EMBER_RACES_STACK_H

#include "races/core/base.h"

/* A deeper stack writes over its outermost frames. */
enum { STACK_DEPTH = 4096 };

struct frame {
    uint64_t hash;           /* of this frame and those outside it. Older ones weigh ever less. */
    uintptr_t stack_pointer; /* once the function had made its frame */
    uintptr_t frame_pointer;
    uintptr_t code;   /* an address in the function; 0 in a marker */
    uintptr_t caller; /* where it returns to; in a marker, the origin's chain */
};

struct call_stack {
    uint64_t hash; /* the innermost frame's */
    uint32_t top;
    struct frame frames[STACK_DEPTH];
};

static inline struct frame *stack_frame(struct call_stack *stack, uint32_t depth)
{
    return &stack->frames[depth % STACK_DEPTH];
}

/* Each frame shifts the hash by two bits, so a frame is gone from it 32 calls later. Callers
 * are mixed first: they differ by small numbers, which would cancel out in a plain sum. */
static inline uint64_t stack_hash_with(uint64_t hash, uint64_t value)
{
    return (hash << 2) + mix(value);
}

ALWAYS_INLINE void stack_push(struct call_stack *stack, struct frame frame)
{
    const struct frame *outer = stack_frame(stack, stack->top);
    /* Frames that longjmp() has left lie no higher than the new one. */
    while (UNLIKELY(outer->stack_pointer <= frame.stack_pointer) && outer->code != 0)
        outer = stack_frame(stack, --stack->top);
    frame.hash =
        outer->code == frame.code ? outer->hash : stack_hash_with(outer->hash, frame.caller);
    *stack_frame(stack, ++stack->top) = frame;
    stack->hash = frame.hash;
}

/* Returns false, and does nothing, at a marker. */
ALWAYS_INLINE bool stack_pop(struct call_stack *stack)
{
    if (UNLIKELY(stack_frame(stack, stack->top)->code == 0))
        return false;
    stack->hash = stack_frame(stack, --stack->top)->hash;
    return true;
}

/* Starts a task's stack, and returns the marker's depth. */
uint32_t stack_mark(struct call_stack *stack, uint32_t origin);

/* Removes a marker and all above it. `returns` functions below it have returned meanwhile. Where a
 * helper of the scheduler's started the task, another ends it, and so that many frames are kept. */
void stack_unmark(struct call_stack *stack, uint32_t depth, uint32_t returns);

/* The chain of `code` and its callers. It ends with the origin of the task, if it is not cut. */
uint32_t stack_chain(struct call_stack *stack, uintptr_t code);

/* An origin is a chain. Its first value has this bit, the kind of strand, and the site of the C API
 * if there is one. The rest is the stack of the spawn. */
#define ORIGIN_BIT (UINT64_C(1) << 63)
uint32_t origin_create(enum strand_kind kind, uint32_t site, uint32_t spawn);

static inline enum strand_kind origin_kind(uint64_t value)
{
    return (enum strand_kind)(value >> 32 & 0xff);
}

/* The innermost few calls alone, for a spawn: all of them would make each task's origin new. */
uint32_t stack_short_chain(struct call_stack *stack, uintptr_t code);

#endif
