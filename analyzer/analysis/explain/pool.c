/* A table with open addressing, by hand: nearly every task goes in and out of it. */
#include "analysis/explain/pool.h"

#include <glib.h>

enum standing { EMPTY, READY, BLOCKED, TAKEN_EARLY };
enum { FIRST_ENTRIES = 256 };

struct pool_entry {
    uint64_t id;
    struct moment ready;
    uint32_t process;
    uint32_t standing : 2;
    uint32_t era : 30; /* it is counted while this is its process's */
};

struct pool_process {
    int64_t ready, blocked;
    uint32_t era : 30;
};

void pool_init(struct pool *pool, struct meter *meter, uint32_t process_count)
{
    *pool = (struct pool){
        .meter = meter,
        .entries = g_new0(struct pool_entry, FIRST_ENTRIES),
        .mask = FIRST_ENTRIES - 1,
        .processes = g_new0(struct pool_process, process_count),
    };
}

void pool_finish(struct pool *pool)
{
    g_free(pool->entries);
    g_free(pool->processes);
}

static size_t home_of(const struct pool *pool, uint32_t process, uint64_t id)
{
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    const uint64_t hash = (id ^ id >> 32 ^ (uint64_t)process << 20) * odd;
    return (size_t)(hash >> 32) & pool->mask;
}

static struct pool_entry *probe(const struct pool *pool, uint32_t process, uint64_t id)
{
    for (size_t at = home_of(pool, process, id);; at = (at + 1) & pool->mask) {
        struct pool_entry *entry = &pool->entries[at];
        if (entry->standing == EMPTY || (entry->id == id && entry->process == process))
            return entry;
    }
}

static void count(struct pool *pool, const struct pool_entry *entry, int64_t change)
{
    struct pool_process *process = &pool->processes[entry->process];
    if (entry->era != process->era)
        return;
    if (entry->standing == READY) {
        process->ready += change;
        pool->meter->ready += change;
    } else if (entry->standing == BLOCKED) {
        process->blocked += change;
        pool->meter->blocked += change;
    }
}

static void double_entries(struct pool *pool)
{
    g_autofree struct pool_entry *old = pool->entries;
    const size_t old_size = pool->mask + 1;
    pool->entries = g_new0(struct pool_entry, 2 * old_size);
    pool->mask = 2 * old_size - 1;
    for (size_t i = 0; i < old_size; i++) {
        if (old[i].standing != EMPTY)
            *probe(pool, old[i].process, old[i].id) = old[i];
    }
}

static void fill(struct pool *pool, struct pool_entry *entry, uint32_t process, uint64_t id,
                 enum standing standing)
{
    *entry = (struct pool_entry){id, meter_moment(pool->meter), process, standing & 3,
                                 pool->processes[process].era};
    count(pool, entry, 1);
    if (++pool->count > pool->mask / 2)
        double_entries(pool);
}

/* Moves later entries back into the gap, unless that would put one before its home. */
static void remove_entry(struct pool *pool, struct pool_entry *entry)
{
    count(pool, entry, -1);
    pool->count--;
    size_t gap = (size_t)(entry - pool->entries);
    for (size_t at = (gap + 1) & pool->mask; pool->entries[at].standing != EMPTY;
         at = (at + 1) & pool->mask) {
        const size_t home = home_of(pool, pool->entries[at].process, pool->entries[at].id);
        if (((at - home) & pool->mask) >= ((at - gap) & pool->mask)) {
            pool->entries[gap] = pool->entries[at];
            gap = at;
        }
    }
    pool->entries[gap].standing = EMPTY;
}

void pool_add(struct pool *pool, uint32_t process, uint64_t id, bool blocked)
{
    struct pool_entry *entry = probe(pool, process, id);
    if (entry->standing == EMPTY)
        fill(pool, entry, process, id, blocked ? BLOCKED : READY);
    else if (entry->standing == TAKEN_EARLY)
        remove_entry(pool, entry);
}

void pool_release(struct pool *pool, uint32_t process, uint64_t id)
{
    struct pool_entry *entry = probe(pool, process, id);
    if (entry->standing != BLOCKED)
        return;
    count(pool, entry, -1);
    entry->standing = READY;
    entry->ready = meter_moment(pool->meter);
    count(pool, entry, 1);
}

struct moment pool_take(struct pool *pool, uint32_t process, uint64_t id, bool expect_spawn)
{
    struct pool_entry *entry = probe(pool, process, id);
    const struct moment ready = entry->standing == READY ? entry->ready : meter_moment(pool->meter);
    if (entry->standing == READY || entry->standing == BLOCKED)
        remove_entry(pool, entry);
    else if (entry->standing == EMPTY && expect_spawn)
        fill(pool, entry, process, id, TAKEN_EARLY);
    return ready;
}

void pool_forget(struct pool *pool, uint32_t process)
{
    struct pool_process *counts = &pool->processes[process];
    pool->meter->ready -= counts->ready;
    pool->meter->blocked -= counts->blocked;
    counts->ready = counts->blocked = 0;
    counts->era++;
}
