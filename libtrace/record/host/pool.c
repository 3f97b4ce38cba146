/* Blocks of memory for code that must not call malloc. See struct ember_pool in emit.h. */
#include <errno.h>

#include "record/common/system.h"
#include "record/emit.h"

/* The free blocks form a stack, linked through their first words. The pool's word holds the top
 * block's address and, above it, a count of changes. Without the count, a compare-and-swap could
 * succeed after other threads had taken that block and put it back with another below it. */
enum {
    ALIGNMENT_BITS = 4,
    ADDRESS_BITS = 48 - ALIGNMENT_BITS, /* the kernel maps nothing higher unless it is asked to */
    LEAST_MAPPED_BYTES = 16384,
};

static void **top_of(uint64_t word)
{
    return (void **)(uintptr_t)((word & ((UINT64_C(1) << ADDRESS_BITS) - 1)) << ALIGNMENT_BITS);
}

/* Releases the old user's writes to a block, and acquires them for the next. */
static bool replace_top(struct ember_pool *pool, uint64_t *word, const void *top)
{
    const uint64_t changed =
        ((*word >> ADDRESS_BITS) + 1) << ADDRESS_BITS | (uint64_t)(uintptr_t)top >> ALIGNMENT_BITS;
    return __atomic_compare_exchange_n(&pool->free_blocks, word, changed, true, __ATOMIC_ACQ_REL,
                                       __ATOMIC_ACQUIRE);
}

void ember_pool_give(struct ember_pool *pool, void *block)
{
    uint64_t word = __atomic_load_n(&pool->free_blocks, __ATOMIC_RELAXED);
    do
        __atomic_store_n((void **)block, (void *)top_of(word), __ATOMIC_RELAXED);
    while (!replace_top(pool, &word, block));
}

/* Maps some blocks, and returns one of them. */
static void *grow(struct ember_pool *pool)
{
    const size_t cache_line_bytes = 64;
    const size_t step_bytes = (pool->block_bytes + cache_line_bytes - 1) & -cache_line_bytes;
    const size_t size_bytes = step_bytes > LEAST_MAPPED_BYTES ? step_bytes : LEAST_MAPPED_BYTES;
    const int error = errno;
    uint8_t *const blocks = ember_map(size_bytes);
    errno = error;
    if (blocks == NULL)
        return NULL;
    for (size_t at = step_bytes; at + step_bytes <= size_bytes; at += step_bytes)
        ember_pool_give(pool, blocks + at);
    return blocks;
}

void *ember_pool_take(struct ember_pool *pool)
{
    uint64_t word = __atomic_load_n(&pool->free_blocks, __ATOMIC_ACQUIRE);
    while (top_of(word) != NULL) {
        void **const block = top_of(word);
        if (replace_top(pool, &word, __atomic_load_n(block, __ATOMIC_RELAXED)))
            return (void *)block;
    }
    return grow(pool);
}
