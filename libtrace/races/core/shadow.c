#include "races/core/shadow.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <wchar.h>

struct leaf *_Atomic *leaves;

static struct leaf *_Atomic all_leaves;

void shadow_init(void)
{
    leaves = own_map(LEAF_COUNT * sizeof *leaves);
}

struct leaf *shadow_map(uintptr_t address)
{
    struct leaf *leaf = shadow_leaf(address);
    if (LIKELY(leaf != NULL))
        return leaf;
    struct leaf *const fresh = own_map(sizeof *fresh);
    /* It is listed before any cell can be written, so that no collection misses one. A leaf that
     * loses the race below stays in the list, and is empty. */
    fresh->next = all_leaves;
    while (!atomic_compare_exchange_weak(&all_leaves, &fresh->next, fresh))
        continue;
    return atomic_compare_exchange_strong(&leaves[(address >> LEAF_BITS) % LEAF_COUNT], &leaf,
                                          fresh)
               ? fresh
               : leaf;
}

static void fill(uint32_t *cells, size_t size_bytes, uint32_t value)
{
    wmemset((wchar_t *)cells, (wchar_t)value, size_bytes / CELL_BYTES);
}

/* A program that goes through an array will soon need the next pages too. To fault them in with one
 * call is much cheaper than to read each and then write it. */
static size_t pages_to_fill(struct leaf *leaf, uintptr_t page)
{
    enum { BEHIND = 4, AHEAD = 32, POPULATE_FOR_WRITING = 23 };
    const size_t index = page % LEAF_BYTES / SHADOW_PAGE_BYTES;
    if (index < BEHIND || leaf->pages[index - 1] != PAGE_IN_USE ||
        leaf->pages[index - BEHIND] != PAGE_IN_USE)
        return 1;
    size_t count = 1;
    while (count < AHEAD && index + count < LEAF_PAGES &&
           leaf->block_across[index + count] == leaf->block_across[index] &&
           leaf->block_across[index] != 0)
        count++;
    const int saved_errno = errno;
    madvise(shadow_cell(leaf, page), count * SHADOW_PAGE_BYTES, POPULATE_FOR_WRITING);
    errno = saved_errno;
    return count;
}

size_t shadow_touch(uintptr_t address, bool is_stack)
{
    static atomic_size_t touched;
    struct leaf *const leaf = shadow_map(address);
    const uintptr_t first = address - address % SHADOW_PAGE_BYTES;
    _Atomic uint8_t *const state = shadow_page(leaf, first);
    const size_t count = *state != PAGE_UNTOUCHED ? 0 : is_stack ? 1 : pages_to_fill(leaf, first);
    for (size_t i = 0; i < count; i++) {
        uint8_t expected = PAGE_UNTOUCHED;
        if (atomic_compare_exchange_strong(&state[i], &expected, PAGE_FILLING)) {
            if (!is_stack)
                fill(shadow_cell(leaf, first + i * SHADOW_PAGE_BYTES), SHADOW_PAGE_BYTES,
                     CELL_EMPTY);
            atomic_store_explicit(&state[i], PAGE_IN_USE, memory_order_release);
        }
    }
    for (uint32_t turn = 0; *state == PAGE_FILLING; turn++)
        spin_pause(turn);
    if (is_stack && *state != PAGE_OF_STACK)
        *state = PAGE_OF_STACK;
    return count > 0 ? atomic_fetch_add(&touched, count) + count : 0;
}

/* Gives the whole pages of a large range back to the kernel. Returns whether it could. */
static bool give_back(struct leaf *leaf, uintptr_t address, size_t size_bytes)
{
    static const uint8_t untouched[LEAF_PAGES];
    void *const states = shadow_page(leaf, address);
    const size_t pages = size_bytes / SHADOW_PAGE_BYTES;
    if (memcmp(states, untouched, pages) == 0)
        return true;
    if (madvise(shadow_cell(leaf, address), size_bytes, MADV_DONTNEED) != 0)
        return false;
    memset(states, PAGE_UNTOUCHED, pages);
    return true;
}

void shadow_clear(uintptr_t address, size_t size_bytes)
{
    enum { LARGE_BYTES = 1 << 20 };
    const uintptr_t end = (address + size_bytes + CELL_BYTES - 1) & -(uintptr_t)CELL_BYTES;
    address &= -(uintptr_t)CELL_BYTES;
    for (size_t step; leaves != NULL && address < end; address += step) {
        struct leaf *const leaf = shadow_leaf(address);
        step = leaf == NULL ? LEAF_BYTES - address % LEAF_BYTES : LARGE_BYTES;
        if (leaf == NULL || (address % LARGE_BYTES == 0 && end - address >= LARGE_BYTES &&
                             give_back(leaf, address, LARGE_BYTES)))
            continue;
        step = shadow_step(address, end);
        const uint8_t state = *shadow_page(leaf, address);
        if (state != PAGE_UNTOUCHED)
            fill(shadow_cell(leaf, address), step, state == PAGE_OF_STACK ? 0 : CELL_EMPTY);
    }
}

size_t shadow_visit(void (*visit)(uint32_t history))
{
    enum { PAGE_CELLS = SHADOW_PAGE_BYTES / CELL_BYTES };
    size_t count = 0;
    uint64_t last = 0;
    for (const struct leaf *leaf = all_leaves; leaf != NULL; leaf = leaf->next) {
        for (size_t page = 0; page < LEAF_PAGES; page++) {
            if (leaf->pages[page] == PAGE_UNTOUCHED)
                continue;
            count += PAGE_CELLS;
            const uint64_t *const pairs = (const uint64_t *)&leaf->cells[page * PAGE_CELLS];
            for (size_t i = 0; i < PAGE_CELLS / 2; i++) {
                const uint64_t pair = __atomic_load_n(&pairs[i], __ATOMIC_RELAXED);
                if (pair != last) {
                    visit((uint32_t)pair);
                    visit((uint32_t)(pair >> 32));
                    last = pair;
                }
            }
        }
    }
    return count;
}

static struct block *block_at(struct leaf *leaf, uintptr_t address)
{
    return &leaf->blocks[address % LEAF_BYTES / BLOCK_SPACING_BYTES];
}

void shadow_add_block(uintptr_t address, size_t size_bytes, uint32_t allocation, uint16_t owner)
{
    *block_at(shadow_map(address), address) = (struct block){
        size_bytes & ((UINT64_C(1) << 48) - 1), address % BLOCK_SPACING_BYTES, allocation, owner};
    const uintptr_t end = address + size_bytes;
    for (uintptr_t at = address + shadow_step(address, end); at < end; at += SHADOW_PAGE_BYTES)
        shadow_map(at)->block_across[at % LEAF_BYTES / SHADOW_PAGE_BYTES] = address;
}

bool shadow_block_starts_at(uintptr_t address, struct block *block)
{
    struct leaf *const leaf = leaves != NULL ? shadow_leaf(address) : NULL;
    *block = leaf != NULL ? *block_at(leaf, address) : (struct block){0};
    return block->allocation != 0 && block->skew_bytes == address % BLOCK_SPACING_BYTES;
}

void shadow_remove_block(uintptr_t address)
{
    block_at(shadow_leaf(address), address)->allocation = 0;
}

/* The start of the block whose entry covers `at`, if that block holds `address`. */
static uintptr_t try_block(uintptr_t at, uintptr_t address, struct block *block)
{
    *block = *block_at(shadow_leaf(at), at);
    const uintptr_t start = at - at % BLOCK_SPACING_BYTES + block->skew_bytes;
    return block->allocation != 0 && address - start < block->size_bytes ? start : 0;
}

uintptr_t shadow_find_block(uintptr_t address, struct block *block)
{
    const struct leaf *const leaf = shadow_leaf(address);
    if (leaf == NULL)
        return 0;
    const uintptr_t across = leaf->block_across[address % LEAF_BYTES / SHADOW_PAGE_BYTES];
    uintptr_t start = across != 0 ? try_block(across, address, block) : 0;
    for (uintptr_t back = 0; start == 0 && back <= address % SHADOW_PAGE_BYTES;
         back += BLOCK_SPACING_BYTES)
        start = try_block(address - back, address, block);
    return start;
}
