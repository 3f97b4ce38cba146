#include "races/core/access.h"

/* Transitions from a cell that holds 0 are cached under other keys, which no fast path uses. */
#define FIRST_TOUCH UINT64_C(0xbb67ae8584caa73b)

/* A history for each instruction makes each access a store, which large arrays cannot afford. */
enum { THOROUGH_PAGES = 4096 };

static bool is_on_stack(const struct thread *thread, uintptr_t address)
{
    return address >= thread->stack_start && address < thread->stack_end;
}

static void remember(struct thread *thread, uint64_t tag, uint64_t to)
{
    *transition_at(&thread->histories, tag) = (struct transition){tag, to};
}

/* Returns whether the transition, which it puts in `from` and `to`, can be cached. */
static bool update_cell(struct thread *thread, const struct touch *touch, uintptr_t address,
                        uint32_t bytes, uint32_t *from, uint32_t *to)
{
    uint32_t *const cell = shadow_cell(shadow_map(address), address);
    if (*shadow_page(shadow_leaf(address), address) != PAGE_OF_STACK)
        if (shadow_touch(address, is_on_stack(thread, address)) > THOROUGH_PAGES)
            history_hurry();
    if (address < thread->stack_reach && is_on_stack(thread, address))
        thread->stack_reach = address;
    *from = __atomic_load_n(cell, __ATOMIC_ACQUIRE);
    if (UNLIKELY(*from == CELL_WATCHED)) {
        if (thread->watch.address == address && !(touch->flags & ACCESS_WRITE))
            thread->watch.on_read(thread);
        return false;
    }
    const uint64_t key = access_key(thread, touch->code, touch->flags, bytes);
    for (;;) {
        const uint64_t tag = transition_tag(*from == 0 ? key + FIRST_TOUCH : key, *from);
        const struct transition known = *transition_at(&thread->histories, tag);
        bool is_cacheable = true;
        *to = known.tag == tag
                  ? (uint32_t)known.to
                  : history_next(thread, touch, address, (uint8_t)bytes, *from, &is_cacheable);
        if (is_cacheable)
            remember(thread, tag, *to);
        if (*to == *from ||
            __atomic_compare_exchange_n(cell, from, *to, false, __ATOMIC_RELEASE, __ATOMIC_ACQUIRE))
            return is_cacheable;
    }
}

static void update_pair(struct thread *thread, const struct touch *touch, uintptr_t address)
{
    union {
        uint32_t cells[2];
        uint64_t both;
    } from, to;
    const bool is_cacheable = update_cell(thread, touch, address, 15, &from.cells[0], &to.cells[0]);
    if (!update_cell(thread, touch, address + CELL_BYTES, 15, &from.cells[1], &to.cells[1]) ||
        !is_cacheable || (from.both != 0 && (from.cells[0] == 0 || from.cells[1] == 0)))
        return;
    const uint64_t key = access_key(thread, touch->code, touch->flags, BOTH_CELLS);
    remember(thread, transition_tag(from.both == 0 ? key + FIRST_TOUCH : key, from.both), to.both);
}

/* The first touch of the thread's own stack, which is frequent: each task starts with it empty. */
ALWAYS_INLINE bool touch_stack(struct thread *thread, struct leaf *leaf, uintptr_t address,
                               uint32_t bytes, uint64_t key)
{
    const uintptr_t last = address + (bytes == BOTH_CELLS ? CELL_BYTES : 0);
    if (*shadow_page(leaf, address) != PAGE_OF_STACK || !is_on_stack(thread, address) ||
        last % SHADOW_PAGE_BYTES < address % SHADOW_PAGE_BYTES)
        return false;
    if (address < thread->stack_reach)
        thread->stack_reach = address;
    uint32_t *const cell = shadow_cell(leaf, address);
    return bytes == BOTH_CELLS ? access_pair(thread, (cell_pair *)cell, key + FIRST_TOUCH)
                               : access_cell(thread, cell, key + FIRST_TOUCH);
}

/* Applies cached transitions to pairs of cells, and returns the address at which it had to stop. */
ALWAYS_INLINE uintptr_t touch_pairs(struct thread *thread, struct leaf *leaf, uintptr_t at,
                                    uintptr_t end, uint64_t key)
{
    cell_pair *cells = (cell_pair *)shadow_cell(leaf, at);
    while (end - at >= 8 && access_pair(thread, cells++, key))
        at += 8;
    return at;
}

/* Goes through the cells of an access. It enters the detector at the first cell that needs it, and
 * returns whether it has. */
static bool touch_cells(struct thread *thread, const struct touch *touch)
{
    bool is_inside = false;
    const uintptr_t end = touch->address + touch->size_bytes;
    for (uintptr_t at = touch->address; at < end;) {
        struct leaf *const leaf = shadow_leaf(at);
        const uintptr_t cell = at - at % CELL_BYTES;
        uint32_t bytes =
            15U << at % CELL_BYTES & (end - cell < CELL_BYTES ? (1U << (end - cell)) - 1 : 15);
        if (at == cell && end - at >= 8)
            bytes = BOTH_CELLS;
        const uint64_t key = access_key(thread, touch->code, touch->flags, bytes);
        if (leaf != NULL && bytes == BOTH_CELLS) {
            const uintptr_t reached = touch_pairs(thread, leaf, at, end, key);
            if (reached != at) {
                at = reached;
                continue;
            }
        }
        at = cell + (bytes == BOTH_CELLS ? 8 : CELL_BYTES);
        if (leaf != NULL &&
            ((bytes != BOTH_CELLS && access_cell(thread, shadow_cell(leaf, cell), key)) ||
             touch_stack(thread, leaf, cell, bytes, key)))
            continue;
        if (!is_inside && thread_try_enter() == NULL)
            return false;
        is_inside = true;
        if (bytes == BOTH_CELLS)
            update_pair(thread, touch, cell);
        else
            update_cell(thread, touch, cell, bytes, &(uint32_t){0}, &(uint32_t){0});
    }
    return is_inside;
}

void access_range(uintptr_t code, uintptr_t address, size_t size_bytes, uint32_t flags)
{
    struct thread *const thread = thread_here;
    if (thread->salt != 0 && touch_cells(thread, &(struct touch){code, address, size_bytes, flags}))
        thread_leave(thread);
}
