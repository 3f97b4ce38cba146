/* The writing end of a queue: what happens when the inline path finds no room. Only the queue's
 * own thread calls this, with the writer taken. It is safe in a signal handler, and keeps errno. */
#ifndef EMBER_RECORD_QUEUE_H
#define EMBER_RECORD_QUEUE_H

#include "record/host/host.h"

struct ember_queue_writer {
    struct ember_writer_ writer; /* its limit is 0 whenever the inline path must not write */
    uint64_t *end;               /* of the room in this segment; NULL while events are dropped */
    struct ember_queue *queue;
    uint32_t waiter; /* who it is when it stalls */

    /* The segments from the heap, which stay with the ring from one thread to the next. Those in
     * use run from `oldest` to `current`; both are 0 while the ring's own first segment is in use.
     * Those that the drainer has emptied are stacked, so that a queue which once grew goes back to
     * using the few that are still in the cache. */
    ember_position oldest, current, free_top;
    uint32_t segment_count, segment_limit;
    struct ember_segment *segment; /* the one being written */
    uint64_t reclaimed;            /* segments that the drainer is known to have emptied */
};

/* Starts a thread's queue. `queue` is all zero, or as the ring's previous thread left it. */
void ember_queue_init(struct ember_queue_writer *queue, struct ember_ring *ring,
                      enum ember_queue_kind kind);

/* Goes on to another segment, after a stall if need be. False if the event cannot be written. */
bool ember_queue_advance(struct ember_queue_writer *queue);

/* Where an event of so many words goes, or NULL if it is dropped. */
static inline uint64_t *ember_queue_reserve(struct ember_queue_writer *queue, size_t words)
{
    const bool fits = (uintptr_t)(queue->writer.next + words) <= (uintptr_t)queue->end;
    return fits || ember_queue_advance(queue) ? queue->writer.next : NULL;
}

/* Pairs with the drainer's acquiring load of what is published. */
static inline void ember_queue_publish(struct ember_queue_writer *queue, uint64_t *next)
{
    queue->writer.next = next;
    __atomic_store_n(queue->writer.published, next, __ATOMIC_RELEASE);
}

#endif
