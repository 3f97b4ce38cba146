#include "races/core/history.h"

#include <string.h>

#include "races/core/report.h"
#include "races/core/shadow.h"
#include "races/core/thread.h"

/* At first a history keeps the last access of every instruction, so every pair of lines that races
 * is found. That makes many different histories. So after this many misses of the caches, or once
 * the program has touched much memory, an access also replaces those of other instructions that
 * come before it. Whatever races with one of those races with the new access too, so no variable
 * with a race goes unreported. */
enum { THOROUGH_MISSES = 1 << 18, MISS_BATCH = 1 << 10 };

/* Accesses by ended strands beyond this many are replaced by a summary: an access at an epoch that
 * follows them all. To know that epoch proves that there is no race with them. Not to know it
 * proves nothing, and the report then says that the order was approximated. */
enum { MOST_ENDED_THOROUGH = 48, MOST_ENDED = 6, LONGEST_HISTORY = 256 };

static struct pool pool;
static struct access *accesses;
static _Atomic uint32_t misses;

/* One access, and what is kept of a cell's history as it is compared with that access. */
struct update {
    struct thread *thread;
    const struct touch *touch;
    uintptr_t address;
    struct access access;
    struct epoch bag_end;
    bool is_thorough;
    bool is_redundant; /* the history already holds an access that will find all its races */
    bool is_cacheable; /* the outcome does not depend on the address, and reports nothing */
    uint32_t count, ended_count;
    struct access kept[LONGEST_HISTORY];
};

void history_init(void)
{
    accesses = pool_init(&pool, sizeof *accesses);
    history_begin_collection();
}

/* Field by field, as a wide load of what was just stored in pieces would stall. */
ALWAYS_INLINE bool is_equal(const struct access *a, const struct access *b)
{
    return a->next == b->next && epoch_equal(a->epoch, b->epoch) && a->stack == b->stack &&
           a->bytes == b->bytes && a->locks == b->locks && a->flags == b->flags &&
           a->thread == b->thread;
}

static uint32_t list_create(struct history_cache *cache, const struct access *access)
{
    const uint64_t hash =
        mix(access->next + access->stack * UINT64_C(0x100000001b3) +
            access->epoch.node * UINT64_C(0x9e3779b97f4a7c15) +
            ((uint64_t)access->epoch.time << 24) + ((uint64_t)access->bytes << 60));
    struct recent_list *const recent = &cache->lists[hash % LIST_CACHE_SIZE];
    if (recent->hash != hash >> 32 || !is_equal(&accesses[recent->number], access)) {
        *recent = (struct recent_list){(uint32_t)(hash >> 32), pool_take(&pool, &cache->cursor)};
        accesses[recent->number] = *access;
    }
    return recent->number;
}

static uintptr_t code_of(const struct update *update, const struct access *access)
{
    return access == &update->access ? update->touch->code : links[access->stack].value;
}

/* Whether all that conflicts with `weak` in a byte conflicts with `strong` in that byte. */
ALWAYS_INLINE bool subsumes(const struct update *update, const struct access *strong,
                            const struct access *weak)
{
    return (weak->flags & ~strong->flags & ACCESS_WRITE) == 0 &&
           (strong->flags & ~weak->flags & (ACCESS_ATOMIC | ACCESS_SUMMARY)) == 0 &&
           (strong->locks == 0 || lockset_is_within(strong->locks, weak->locks)) &&
           (!update->is_thorough || (weak->flags & ACCESS_SUMMARY) ||
            code_of(update, strong) == code_of(update, weak));
}

/* Whether a conflict between two strands that this thread ran is on the thread's own data. On
 * another schedule, one of them would have used another thread's. */
static bool is_threads_own(struct update *update, const struct access *earlier)
{
    const uint32_t both = earlier->flags & update->access.flags;
    if (earlier->thread != update->access.thread)
        return false;
    /* Whichever worker runs a task fetches it before, and disposes of it after. */
    const uint32_t either = earlier->flags | update->access.flags;
    if ((either & ACCESS_WORKER) && (either & ACCESS_API_TASK))
        return true;
    if (both & ACCESS_KNOWS_THREAD) {
        note(RACE_NOTE_PER_THREAD);
        return true;
    }
    update->is_cacheable = false;
    struct block block = {0};
    const uintptr_t start = shadow_find_block(update->address, &block);
    if (start != 0 && (both & ACCESS_WORKSHARE) && block.owner == earlier->thread) {
        note(RACE_NOTE_PER_THREAD);
        return true;
    }
    return thread_owns_locally(update->address, start, block.size_bytes);
}

/* Deals with an earlier access that is parallel to the new one, where one of them writes. Returns
 * whether the earlier one is to count as coming first after all. */
static bool judge(struct update *update, const struct access *earlier)
{
    struct thread *const thread = update->thread;
    if (earlier->flags & update->access.flags & ACCESS_ATOMIC)
        return false;
    const uint64_t lock = lockset_common(earlier->locks, update->access.locks);
    if (lock != 0) {
        if (earlier->flags & ACCESS_WRITE) {
            handoffs_add(thread, lock, update->touch);
            update->is_cacheable = false;
        }
        return false;
    }
    if (is_threads_own(update, earlier))
        return true;
    if (thread->handoffs.count > 0) {
        handoffs_settle(thread);
        if (strand_knows(&thread->task->strand, earlier->epoch))
            return true;
    }
    if (earlier->flags & ACCESS_SUMMARY) {
        note(RACE_NOTE_APPROXIMATED);
    } else {
        update->access.stack = stack_chain(&thread->calls, update->touch->code);
        report_race(earlier, &update->access, update->address);
        update->is_cacheable = false;
    }
    return false;
}

ALWAYS_INLINE bool is_repeated(const struct update *update, const struct access *access)
{
    for (const struct access *kept = update->kept; kept < update->kept + update->count; kept++)
        if (epoch_equal(kept->epoch, access->epoch) && (access->bytes & ~kept->bytes) == 0 &&
            subsumes(update, kept, access))
            return true;
    return false;
}

static void keep(struct update *update, struct access *earlier)
{
    if (is_repeated(update, earlier))
        return;
    if (!(earlier->flags & ACCESS_SUMMARY) && epoch_has_ended(earlier->epoch) &&
        ++update->ended_count > (update->is_thorough ? MOST_ENDED_THOROUGH : MOST_ENDED)) {
        earlier->epoch = epoch_outlet(earlier->epoch);
        earlier->flags |= ACCESS_SUMMARY;
        if (is_repeated(update, earlier))
            return;
    }
    if (update->count < LONGEST_HISTORY - 1)
        update->kept[update->count++] = *earlier;
    else
        note(RACE_NOTE_APPROXIMATED);
}

static void compare(struct update *update, struct access earlier)
{
    const struct access *const access = &update->access;
    if (earlier.epoch.node != access->epoch.node)
        earlier.epoch = epoch_resolve(earlier.epoch);
    if (earlier.bytes & access->bytes) {
        const bool is_now = epoch_equal(earlier.epoch, access->epoch);
        const bool comes_first =
            is_now || strand_knows(&update->thread->task->strand, earlier.epoch) ||
            (((earlier.flags | access->flags) & ACCESS_WRITE) && judge(update, &earlier));
        /* An access at the end of this strand's bag is parallel to all that this one will be. */
        if ((is_now || epoch_equal(earlier.epoch, update->bag_end)) &&
            (access->bytes & ~earlier.bytes) == 0 && subsumes(update, &earlier, access))
            update->is_redundant = true;
        else if (comes_first && subsumes(update, access, &earlier))
            earlier.bytes &= (uint8_t)~access->bytes;
    }
    if (earlier.bytes != 0)
        keep(update, &earlier);
}

static uint32_t next_history(struct update *update, uint32_t history)
{
    struct history_cache *const cache = &update->thread->histories;
    for (uint32_t at = history; at != 0; at = accesses[at].next)
        compare(update, accesses[at]);

    /* The accesses that are kept still name their old tails. The longest tail that has not changed
     * is shared, and the rest is made anew. */
    uint32_t list = 0;
    bool is_same = true;
    for (uint32_t i = update->count; i-- > 0;) {
        struct access *const kept = &update->kept[i];
        const uint32_t old = i > 0 ? update->kept[i - 1].next : history;
        kept->next = list;
        is_same = is_same && is_equal(&accesses[old], kept);
        list = is_same ? old : list_create(cache, kept);
    }
    if (update->is_redundant)
        return list;
    update->access.stack = stack_chain(&update->thread->calls, update->touch->code);
    update->access.next = list;
    return list_create(cache, &update->access);
}

static bool is_thorough(struct history_cache *cache)
{
    if (atomic_load_explicit(&misses, memory_order_relaxed) >= THOROUGH_MISSES)
        return false;
    if (++cache->misses % MISS_BATCH == 0 &&
        atomic_fetch_add(&misses, MISS_BATCH) + MISS_BATCH >= THOROUGH_MISSES)
        history_hurry();
    return true;
}

static uint32_t flags_of(const struct task *task)
{
    static const uint8_t of_kind[STRAND_KIND_COUNT] = {
        [STRAND_REGION] = ACCESS_WORKSHARE,
        [STRAND_CHUNK] = ACCESS_WORKSHARE,
        [STRAND_SECTION] = ACCESS_WORKSHARE,
        [STRAND_API_TASK] = ACCESS_API_TASK,
    };
    return of_kind[task->kind] | (task->knows_thread ? ACCESS_KNOWS_THREAD : 0U) |
           (task->kind == STRAND_THREAD && !task->has_spawned ? ACCESS_WORKER : 0U);
}

void history_hurry(void)
{
    misses = THOROUGH_MISSES;
    note(RACE_NOTE_FEWER_PAIRS);
}

uint32_t history_next(struct thread *thread, const struct touch *touch, uintptr_t address,
                      uint8_t bytes, uint32_t from, bool *is_cacheable)
{
    const struct task *const task = thread->task;
    struct update update; /* not cleared, as its array is large */
    update.thread = thread;
    update.touch = touch;
    update.address = address + (uintptr_t)__builtin_ctz(bytes);
    update.access = (struct access){
        .epoch = task->strand.now,
        .locks = task->locks,
        .thread = thread->number,
        .bytes = bytes,
        .flags = (uint8_t)(touch->flags | flags_of(task)),
    };
    update.bag_end = epoch_successor(task->strand.now);
    update.is_thorough = is_thorough(&thread->histories);
    update.is_cacheable = true;
    update.is_redundant = false;
    update.count = update.ended_count = 0;
    const uint32_t to = next_history(&update, from != CELL_EMPTY ? from : 0);
    *is_cacheable &= update.is_cacheable;
    return to;
}

void history_begin_collection(void)
{
    pool_unmark(&pool);
    pool_mark(&pool, CELL_EMPTY);
    pool_mark(&pool, CELL_WATCHED);
}

void history_mark(uint32_t history)
{
    for (; pool_mark(&pool, history); history = accesses[history].next) {
        struct access *const access = &accesses[history];
        access->epoch = epoch_resolve(access->epoch);
        order_mark(access->epoch);
    }
}

/* A tag may stand for a history that is about to be freed, so no transition can be used again. But
 * the thread may be about to store the outcome of any, so those are kept. */
void history_mark_cache(struct history_cache *cache)
{
    for (uint32_t i = 0; i < TRANSITION_CACHE_SIZE; i++) {
        __atomic_store_n(&cache->transitions[i].tag, 0, __ATOMIC_RELAXED);
        history_mark((uint32_t)cache->transitions[i].to);
        history_mark((uint32_t)(cache->transitions[i].to >> 32));
    }
    memset(cache->lists, 0, sizeof cache->lists);
    cache->cursor = (struct pool_cursor){0};
}

void history_end_collection(size_t allowance)
{
    pool_restart(&pool, allowance);
}
