/* Reads a queue's slots as events. */
#ifndef EMBER_RECORD_SLOTS_H
#define EMBER_RECORD_SLOTS_H

#include "format/encoder.h"
#include "record/common/area.h"
#include "record/drain/timebase.h"

enum { EMBER_BATCH_FIELDS = 2 * EMBER_MAX_EXTRA_SLOTS + 2 }; /* more than any event has */

/* One thread's events on their way to the encoder. Their times never step back. */
struct ember_pending {
    uint32_t count, value_count;
    int64_t last_ns;
    ember_event events[EMBER_CHUNK_EVENTS];
    ember_value values[EMBER_CHUNK_EVENTS * EMBER_BATCH_FIELDS];
};

void ember_pending_clear(struct ember_pending *pending, int64_t last_ns);

/* Returns the event's fields, all 0, with room for EMBER_BATCH_FIELDS. */
ember_value *ember_pending_add(struct ember_pending *pending, int64_t time_ns, uint32_t type);

/* It leaves room for the two events that one slot may give. */
static inline bool ember_pending_is_full(const struct ember_pending *pending)
{
    return pending->count >= EMBER_CHUNK_EVENTS - 1;
}

/* A copy can read ahead without disturbing the original. */
struct ember_slots {
    struct ember_queue *queue;
    const uint64_t *segments;
    const uint64_t *segment, *next, *end; /* `end` is in the last segment */
    uint64_t consumed, dropped;
    ember_task task_base;
    uint32_t segment_count;
    bool losing;     /* between a loss_begin and its loss_end */
    bool has_name;   /* a thread_name has been read */
    bool is_damaged; /* the program has written over the queue */
};

void ember_slots_init(struct ember_slots *slots, struct ember_ring *ring,
                      enum ember_queue_kind kind, const struct ember_settings *settings);

/* Whether the thread has filled enough to be worth a chunk. */
bool ember_slots_are_due(const struct ember_slots *slots);

/* Takes note of what has been published. Reading goes no further. */
void ember_slots_refresh(struct ember_slots *slots);

/* Adds events up to `until_ns` while there is room. Returns the time of the first that is left, or
 * INT64_MAX. The events point into the queue, and are valid until ember_slots_release(). */
int64_t ember_slots_read(struct ember_slots *slots, const struct ember_timebase *timebase,
                         int64_t until_ns, struct ember_pending *pending);

/* Accounts for events that were dropped after the last that was written. */
void ember_slots_close(struct ember_slots *slots, int64_t end_ns, struct ember_pending *pending);

/* Gives the thread back the segments that have been read. True if there were any. */
bool ember_slots_release(struct ember_slots *slots);

#endif
