/* What the detector keeps beside the program's memory.
 *
 * Each 4 bytes have a cell of 4 bytes, which holds the number of their history: see history.h. Each
 * block of the heap has an entry that says who allocated it. The address space is divided into
 * leaves of 16 MiB, and a leaf's shadow is mapped when it is first needed.
 *
 * Any thread may call anything here. */
#ifndef EMBER_RACES_SHADOW_H
#define EMBER_RACES_SHADOW_H

#include "races/core/base.h"

enum { CELL_BYTES = 4, SHADOW_PAGE_BYTES = 4096, LEAF_BITS = 24, ADDRESS_BITS = 48 };
enum { LEAF_BYTES = 1 << LEAF_BITS, LEAF_COUNT = 1 << (ADDRESS_BITS - LEAF_BITS) };
enum { LEAF_PAGES = LEAF_BYTES / SHADOW_PAGE_BYTES, BLOCK_SPACING_BYTES = 32 };

/* Besides these, a cell may hold 0. That is empty too, and also keeps an access off the fast path:
 * the first to a page, which must be noted, and the first to a byte of the thread's stack. */
enum { CELL_EMPTY = 1, CELL_WATCHED = 2 };

enum page_state { PAGE_UNTOUCHED, PAGE_FILLING, PAGE_IN_USE, PAGE_OF_STACK };

struct block {
    uint64_t size_bytes : 48, skew_bytes : 8; /* the skew is its address modulo the spacing */
    uint32_t allocation;                      /* a chain; 0 if no block starts here */
    uint16_t owner; /* the thread that allocated it for itself in a parallel region, or 0 */
};

struct leaf {
    uint32_t cells[LEAF_BYTES / CELL_BYTES];
    uint32_t beyond[4];                 /* 0, for an access that runs over the end */
    _Atomic uint8_t pages[LEAF_PAGES];  /* enum page_state */
    uintptr_t block_across[LEAF_PAGES]; /* the last block that reached into each page */
    struct block blocks[LEAF_BYTES / BLOCK_SPACING_BYTES];
    struct leaf *next;
};

/* Mapped, and not static, as a conservative collector would read all of a static array. */
extern struct leaf *_Atomic *leaves HIDDEN;

/* Before this, only shadow_clear() and shadow_block_starts_at() may be called. */
void shadow_init(void);

/* NULL if it has not been mapped. */
ALWAYS_INLINE struct leaf *shadow_leaf(uintptr_t address)
{
    return atomic_load_explicit(&leaves[(address >> LEAF_BITS) % LEAF_COUNT], memory_order_relaxed);
}

struct leaf *shadow_map(uintptr_t address);

ALWAYS_INLINE uint32_t *shadow_cell(struct leaf *leaf, uintptr_t address)
{
    return &leaf->cells[address % LEAF_BYTES / CELL_BYTES];
}

ALWAYS_INLINE _Atomic uint8_t *shadow_page(struct leaf *leaf, uintptr_t address)
{
    return &leaf->pages[address % LEAF_BYTES / SHADOW_PAGE_BYTES];
}

/* Makes the cells of a page ready to be written. Call it inside the detector. If the page was
 * untouched, it returns how many pages have been touched so far, and else 0. */
size_t shadow_touch(uintptr_t address, bool is_stack);

/* How far it is from an address to the end of its page, or else to `end`. */
static inline size_t shadow_step(uintptr_t address, uintptr_t end)
{
    const size_t left = SHADOW_PAGE_BYTES - address % SHADOW_PAGE_BYTES;
    return left < end - address ? left : end - address;
}

/* Forgets all accesses to the memory, which starts a new life. */
void shadow_clear(uintptr_t address, size_t size_bytes);

/* Calls `visit` for each history that a cell holds, and returns how many cells it went through. */
size_t shadow_visit(void (*visit)(uint32_t history));

void shadow_add_block(uintptr_t address, size_t size_bytes, uint32_t allocation, uint16_t owner);

bool shadow_block_starts_at(uintptr_t address, struct block *block);
void shadow_remove_block(uintptr_t address);

/* Finds the block that holds an address. Returns where it starts, or 0. */
uintptr_t shadow_find_block(uintptr_t address, struct block *block);

#endif
