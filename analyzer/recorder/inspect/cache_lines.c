#include "recorder/inspect/cache_lines.h"

#include <glib.h>

#include "record/common/system.h"

/* Each of 256 busy threads is sampled about six times a second. */
#define LATELY_NS (3 * EMBER_SECOND)

enum { SLOT_BITS = 11 };

struct slot {
    uint64_t line;
    int64_t used_ns, other_ns, written_ns; /* by `tid`, by another thread, and by any; or 0 */
    uint32_t tid, number;
    uint16_t changes; /* a bit for each of the latest watches */
};

struct cache_lines {
    uint32_t count; /* of numbers given out */
    struct slot slots[1 << SLOT_BITS];
};

struct cache_lines *cache_lines_create(void)
{
    return g_new0(struct cache_lines, 1);
}

void cache_lines_destroy(struct cache_lines *lines)
{
    g_free(lines);
}

/* A line may lie in either of two neighbouring slots. It takes the one that was used longer ago. */
static struct slot *slot_for(struct cache_lines *lines, uint64_t address)
{
    const uint64_t line = address / CACHE_LINE_BYTES;
    const uint64_t index = line * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SLOT_BITS);
    struct slot *const first = &lines->slots[index], *const second = &lines->slots[index ^ 1];
    if (first->line == line || second->line == line)
        return first->line == line ? first : second;
    struct slot *const older = first->used_ns <= second->used_ns ? first : second;
    *older = (struct slot){.line = line};
    return older;
}

static bool was_lately(int64_t then_ns, int64_t now_ns)
{
    return then_ns != 0 && now_ns - then_ns < LATELY_NS;
}

enum line_use cache_lines_touch(struct cache_lines *lines, uint64_t address, uint32_t tid,
                                bool writes, int64_t time_ns)
{
    struct slot *const slot = slot_for(lines, address);
    const bool is_new = !was_lately(slot->used_ns, time_ns);
    if (slot->tid != tid)
        slot->other_ns = slot->used_ns;
    slot->tid = tid;
    slot->used_ns = time_ns;
    if (writes)
        slot->written_ns = time_ns;
    if (was_lately(slot->other_ns, time_ns) && was_lately(slot->written_ns, time_ns))
        return LINE_SHARED;
    return is_new ? LINE_NEW : LINE_OWN;
}

/* The writer is often off its CPU just then, since the sampler needs one. */
bool cache_lines_watch(struct cache_lines *lines, uint64_t address, bool has_changed)
{
    struct slot *const slot = slot_for(lines, address);
    slot->changes = (uint16_t)(slot->changes << 1 | has_changed);
    return has_changed || __builtin_popcount(slot->changes) >= 2;
}

uint32_t cache_lines_number(struct cache_lines *lines, uint64_t address)
{
    struct slot *const slot = slot_for(lines, address);
    if (slot->number == 0)
        slot->number = ++lines->count;
    return slot->number;
}
