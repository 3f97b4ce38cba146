/* The way in for the program's reads and writes. Any thread may call these, at any time. */
#ifndef EMBER_RACES_ACCESS_H
#define EMBER_RACES_ACCESS_H

#include "races/core/shadow.h"
#include "races/core/thread.h"

/* An access of any size and alignment, by the instruction that returns to `code`. */
void access_range(uintptr_t code, uintptr_t address, size_t size_bytes, uint32_t flags);

/* Tells apart the kinds of access that one instruction can make. `bytes` has a bit for each byte of
 * one cell, or is BOTH_CELLS. */
enum { BOTH_CELLS = 0 };
ALWAYS_INLINE uint64_t access_key(const struct thread *thread, uintptr_t code, uint32_t flags,
                                  uint32_t bytes)
{
    /* Two instructions lie closer than any two kinds, save by a chance that can be ignored. */
    return thread->salt + thread->calls.hash + code +
           ((bytes ^ 15) << 2 | flags) * UINT64_C(0x6a09e667f3bcc909);
}

typedef uint64_t cell_pair __attribute__((aligned(CELL_BYTES)));

/* A cell that does not change must not be written, or threads that only read would fight over its
 * cache line.
 *
 * These stores are plain, as a locked one would cost more than all the rest. So two threads that
 * reach a cell within nanoseconds, each with a cached transition, can miss each other. */
ALWAYS_INLINE bool access_cell(struct thread *thread, volatile uint32_t *cell, uint64_t key)
{
    const uint32_t from = *cell;
    const uint64_t tag = transition_tag(key, from);
    const struct transition *const known = transition_at(&thread->histories, tag);
    if (UNLIKELY(known->tag != tag))
        return false;
    const uint32_t to = (uint32_t)known->to;
    if (to != from)
        *cell = to;
    return true;
}

ALWAYS_INLINE bool access_pair(struct thread *thread, volatile cell_pair *cells, uint64_t key)
{
    const uint64_t from = *cells, tag = transition_tag(key, from);
    const struct transition *const known = transition_at(&thread->histories, tag);
    if (UNLIKELY(known->tag != tag))
        return false;
    const uint64_t to = known->to;
    if (to != from)
        *cells = to;
    return true;
}

/* Four cells, with one look-up. Returns false unless the second pair is the same as the first. */
ALWAYS_INLINE bool access_twin_pairs(struct thread *thread, volatile cell_pair *cells, uint64_t key)
{
    const uint64_t from = cells[0], tag = transition_tag(key, from);
    const struct transition *const known = transition_at(&thread->histories, tag);
    if (UNLIKELY(known->tag != tag || cells[1] != from))
        return false;
    const uint64_t to = known->to;
    if (to != from) {
        cells[0] = to;
        cells[1] = to;
    }
    return true;
}

/* The fast path, for a size that is a constant: 1, 2, 4, 8 or 16. */
ALWAYS_INLINE void access_sized(uintptr_t code, uintptr_t address, size_t size_bytes,
                                uint32_t flags)
{
    struct thread *const thread = thread_here;
    if (UNLIKELY(thread->salt == 0))
        return;
    struct leaf *const leaf = shadow_leaf(address);
    const uint32_t bytes = size_bytes > CELL_BYTES ? BOTH_CELLS
                           : size_bytes == CELL_BYTES
                               ? 15
                               : ((1U << size_bytes) - 1) << address % CELL_BYTES;
    const uint64_t key = access_key(thread, code, flags, bytes);
    if (LIKELY(leaf != NULL) &&
        LIKELY(address % (size_bytes < CELL_BYTES ? size_bytes : CELL_BYTES) == 0)) {
        uint32_t *const cell = shadow_cell(leaf, address);
        if (size_bytes <= CELL_BYTES) {
            if (LIKELY(access_cell(thread, cell, key)))
                return;
        } else if (size_bytes == 16 && LIKELY(access_twin_pairs(thread, (cell_pair *)cell, key))) {
            return;
        } else if (LIKELY(access_pair(thread, (cell_pair *)cell, key))) {
            if (size_bytes == 8 || LIKELY(access_pair(thread, (cell_pair *)cell + 1, key)))
                return;
            address += 8;
            size_bytes -= 8;
        }
    }
    access_range(code, address, size_bytes, flags);
}

#endif
