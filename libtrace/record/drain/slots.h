/* Reads a queue's slots as events. */
#ifndef EMBER_RECORD_SLOTS_H
#define EMBER_RECORD_SLOTS_H

#include "record/common/area.h"
#include "record/drain/output.h"
#include "record/drain/timebase.h"

/* A copy can read ahead without disturbing the original. */
struct ember_slots {
    struct ember_queue *queue;
    struct ember_heap *heap;
    const struct ember_segment *segment;
    size_t segment_words;
    const uint64_t *next;
    uint64_t published; /* the host's address of the end of what may be read */
    uint64_t consumed, dropped;
    ember_task task_base;
    bool losing;     /* between a loss_begin and its loss_end */
    bool has_name;   /* a thread_name has been read */
    bool is_damaged; /* the program has written over the queue */
};

void ember_slots_init(struct ember_slots *slots, struct ember_heap *heap, struct ember_ring *ring,
                      enum ember_queue_kind kind);

/* Whether the thread has filled enough to be worth a chunk. */
bool ember_slots_are_due(const struct ember_slots *slots);

/* Takes note of what has been published. Reading goes no further. */
void ember_slots_refresh(struct ember_slots *slots);

/* The end of the slots that follow `next` without a break, or NULL if there are no more. */
const uint64_t *ember_slots_run_end(struct ember_slots *slots);

/* Slots come from another core, or after a backlog from memory. */
static inline void ember_slot_prefetch(const uint64_t *slot)
{
    __builtin_prefetch(slot + 256);
}

static inline uint32_t ember_slot_type(const uint64_t *slot)
{
    return slot[0] & ((1U << EMBER_TYPE_BITS_) - 1);
}

static inline uint32_t ember_slot_tag(const uint64_t *slot)
{
    return (slot[0] & ((1U << EMBER_HEAD_BITS_) - 1)) >> EMBER_TYPE_BITS_;
}

/* An event's length in words, which is at least 2 and may be anything more. */
static inline size_t ember_slot_words(const uint64_t *slot)
{
    const uint32_t tag = ember_slot_tag(slot);
    return tag < EMBER_LONG_       ? 2
           : tag < EMBER_TAG_TEXTS ? 2 + 2 * (size_t)(tag - EMBER_LONG_)
                                   : 2 + ember_round_up(slot[1] & UINT32_MAX, 16) / sizeof *slot;
}

/* Adds events up to `until_ns` to the track, until the output is full. Returns the time of the
 * first that is left, or INT64_MAX. */
int64_t ember_slots_read(struct ember_slots *slots, const struct ember_timebase *timebase,
                         int64_t until_ns, struct ember_output *output, struct ember_track *track);

/* Accounts for events that were dropped after the last that was written. */
void ember_slots_close(struct ember_slots *slots, int64_t end_ns, struct ember_output *output,
                       struct ember_track *track);

/* Gives the thread back the segments that have been read. True if there were any. */
bool ember_slots_release(struct ember_slots *slots);

#endif
