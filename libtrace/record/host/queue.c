#include "record/host/queue.h"

#include <errno.h>
#include <sys/mman.h>

/* MADV_POPULATE_WRITE. Before Linux 5.14 it fails, and the pages are faulted in one by one. */
enum { POPULATE = 23 };
enum { DROPS_BETWEEN_LOOKS = 65536 }; /* for a drainer that has died */

static uint64_t *segment_at(const struct ember_queue_writer *queue, uint32_t index)
{
    return queue->segments + (size_t)index * EMBER_SEGMENT_WORDS;
}

static uint32_t link_of(const struct ember_queue_writer *queue, uint32_t index)
{
    return (uint32_t)segment_at(queue, index)[EMBER_SEGMENT_LINK] % queue->segment_count;
}

static void open_segment(struct ember_queue_writer *queue, uint32_t index)
{
    uint64_t *const segment = segment_at(queue, index);
    queue->current = index;
    queue->end = segment + EMBER_SEGMENT_ROOM;
    queue->writer.limit = ember_setup.clock == EMBER_CLOCK_COUNTER ? (uintptr_t)queue->end : 0;
    ember_queue_publish(queue, segment);
}

void ember_queue_init(struct ember_queue_writer *queue, struct ember_ring *ring,
                      enum ember_queue_kind kind)
{
    /* A forked child may still end its parent's tasks, so its own count from far above those. */
    enum { FORK_SHIFT = EMBER_COUNT_BITS_ - 4, FORK_MASK = 7 };
    const uint64_t forks = (ember_setup.image_count - 1) & FORK_MASK;
    struct ember_queue *const shared = &ring->queues[kind];
    *queue = (struct ember_queue_writer){
        .writer = {.published = &shared->published,
                   .last_task = ember_first_task(ring->thread, kind) ^ forks << FORK_SHIFT},
        .queue = shared,
        .segments = ember_first_segment(ring, kind),
        .segment_count = ember_segment_count(&ember_setup.settings, kind),
        .used_count = 1,
        .waiter = ember_stalled_on(ring),
    };
    shared->first_segment = queue->segments;
    atomic_store_explicit(&shared->opened, 0, memory_order_relaxed);
    atomic_store_explicit(&shared->dropped, 0, memory_order_relaxed);
    atomic_store_explicit(&shared->consumed, 0, memory_order_relaxed);
    open_segment(queue, 0);
}

static bool has_segment(void *user)
{
    struct ember_queue_writer *const queue = user;
    /* Pairs with the release in ember_slots_release(). */
    const uint64_t consumed = atomic_load_explicit(&queue->queue->consumed, memory_order_acquire);
    for (; queue->reclaimed < consumed && queue->oldest != queue->current; queue->reclaimed++) {
        const uint32_t emptied = queue->oldest;
        queue->oldest = link_of(queue, emptied);
        segment_at(queue, emptied)[EMBER_SEGMENT_LINK] = queue->free_top;
        queue->free_top = emptied;
        queue->free_count++;
    }
    return queue->free_count > 0 || queue->used_count < queue->segment_count;
}

static uint32_t take_segment(struct ember_queue_writer *queue)
{
    if (queue->free_count == 0) {
        madvise(segment_at(queue, queue->used_count), EMBER_SEGMENT_BYTES, POPULATE);
        return queue->used_count++;
    }
    const uint32_t index = queue->free_top;
    queue->free_top = link_of(queue, index);
    queue->free_count--;
    return index;
}

static void move_on(struct ember_queue_writer *queue)
{
    const uint32_t index = take_segment(queue);
    queue->writer.next[0] = 0;
    segment_at(queue, queue->current)[EMBER_SEGMENT_LINK] = index;
    /* Pairs with the acquires in ember_slots_are_due() and follow_link(). */
    const uint64_t opened =
        atomic_fetch_add_explicit(&queue->queue->opened, 1, memory_order_release) + 1;
    open_segment(queue, index);
    if (opened - queue->reclaimed >= ember_wake_segments(queue->segment_count))
        ember_area_wake_drainer(ember_setup.host->area);
}

/* There is always room for these: at a segment's start, and once past its end. */
static void note(struct ember_queue_writer *queue, uint32_t type, uint64_t field)
{
    uint64_t *const slot = queue->writer.next;
    slot[0] = ember_read_clock() << EMBER_HEAD_BITS_ | type;
    slot[1] = field;
    ember_queue_publish(queue, slot + 2);
}

static void close_segment(struct ember_queue_writer *queue, uint32_t type)
{
    if (queue->end != NULL)
        note(queue, type, 0);
    queue->end = NULL;
    queue->writer.limit = 0;
}

static bool stall(struct ember_queue_writer *queue)
{
    close_segment(queue, EMBER_EV_STALL_BEGIN);
    if (!ember_area_await(ember_setup.host->area, queue->waiter, has_segment, queue))
        return false;
    move_on(queue);
    note(queue, EMBER_EV_STALL_END, 0);
    return true;
}

static void drop(struct ember_queue_writer *queue)
{
    close_segment(queue, EMBER_EV_LOSS_BEGIN);
    _Atomic uint64_t *const dropped = &queue->queue->dropped;
    const uint64_t count = atomic_load_explicit(dropped, memory_order_relaxed);
    atomic_store_explicit(dropped, count + 1, memory_order_relaxed);
    if (count % DROPS_BETWEEN_LOOKS == 0)
        ember_area_has_stopped(ember_setup.host->area, true);
}

static bool advance(struct ember_queue_writer *queue)
{
    if (ember_area_has_stopped(ember_setup.host->area, false))
        return false;
    if (has_segment(queue)) {
        const bool was_dropping = queue->end == NULL;
        move_on(queue);
        if (was_dropping)
            note(queue, EMBER_EV_LOSS_END,
                 atomic_load_explicit(&queue->queue->dropped, memory_order_relaxed));
        return true;
    }
    if (!ember_setup.settings.drop)
        return stall(queue);
    drop(queue);
    return false;
}

bool ember_queue_advance(struct ember_queue_writer *queue)
{
    const int error = errno;
    const bool was_inside = ember_inside;
    ember_inside = true;
    const bool has_room = advance(queue);
    if (!has_room && ember_area_has_stopped(ember_setup.host->area, false))
        ember_host_stop();
    ember_inside = was_inside;
    errno = error;
    return has_room;
}
