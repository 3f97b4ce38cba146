#include "record/host/queue.h"

#include <errno.h>
#include <sys/mman.h>

#include "record/host/sanitizer.h"

/* MADV_POPULATE_WRITE. Before Linux 5.14 it fails, and the pages are faulted in one by one. */
enum { POPULATE = 23 };

static struct ember_segment *segment_at(ember_position position)
{
    return ember_heap_at(&ember_setup.shared.rings, position, EMBER_SEGMENT_BYTES);
}

static void open_segment(struct ember_queue_writer *queue, struct ember_segment *segment,
                         size_t segment_bytes)
{
    segment->host_address = (uintptr_t)segment->words;
    queue->segment = segment;
    queue->end = segment->words + ember_segment_words(segment_bytes) - EMBER_SEGMENT_RESERVED_WORDS;
    const bool writes_inline =
        ember_setup.clock == EMBER_CLOCK_COUNTER && !ember_sanitizer_is_bypassed();
    queue->writer.limit = writes_inline ? (uintptr_t)queue->end : 0;
}

static void set_limit(struct ember_queue_writer *queue, int64_t segment_count)
{
    queue->segment_limit = (uint32_t)ember_max(segment_count, EMBER_MIN_SEGMENTS);
    atomic_store_explicit(&queue->queue->wake_segments,
                          (uint32_t)ember_min(queue->segment_limit / 2, EMBER_WAKE_SEGMENTS),
                          memory_order_relaxed);
}

void ember_queue_init(struct ember_queue_writer *queue, struct ember_ring *ring,
                      enum ember_queue_kind kind)
{
    /* A forked child may still end its parent's tasks, so its own count from far above those. */
    enum { FORK_SHIFT = EMBER_COUNT_BITS_ - 4, FORK_MASK = 7 };
    const uint64_t forks = (ember_setup.image_count - 1) & FORK_MASK;
    struct ember_queue *const shared = &ring->queues[kind];

    /* The drainer has emptied all that the previous thread had in use. */
    if (queue->current != 0)
        queue->segment->next = queue->free_top;
    *queue = (struct ember_queue_writer){
        .writer = {.published = &shared->published,
                   .last_task = ember_first_task(ring->thread, kind) ^ forks << FORK_SHIFT},
        .queue = shared,
        .waiter = ember_stalled_on(ring),
        .free_top = queue->current != 0 ? queue->oldest : queue->free_top,
        .segment_count = queue->segment_count,
    };
    const uint64_t buffer_bytes = kind == EMBER_QUEUE_MAIN ? ember_setup.settings.buffer_bytes : 0;
    set_limit(queue, (int64_t)(buffer_bytes / EMBER_SEGMENT_BYTES));
    atomic_store_explicit(&shared->opened, 0, memory_order_relaxed);
    atomic_store_explicit(&shared->dropped, 0, memory_order_relaxed);
    atomic_store_explicit(&shared->consumed, 0, memory_order_relaxed);
    open_segment(queue, ember_first_segment(ring, kind), ember_first_segment_bytes(kind));
    ember_queue_publish(queue, queue->segment->words);
}

/* Stacks the segments that the drainer has emptied, and says whether any is free. */
static bool has_free_segment(void *user)
{
    struct ember_queue_writer *const queue = user;
    /* Pairs with the release in ember_slots_release(). */
    const uint64_t consumed = atomic_load_explicit(&queue->queue->consumed, memory_order_acquire);
    /* The first to be emptied is the ring's own, which is not used again. */
    if (queue->reclaimed == 0 && consumed > 0)
        queue->reclaimed = 1;
    for (; queue->reclaimed < consumed && queue->oldest != queue->current; queue->reclaimed++) {
        const ember_position position = queue->oldest;
        struct ember_segment *const emptied = segment_at(position);
        if (emptied == NULL)
            break;
        queue->oldest = emptied->next;
        emptied->next = queue->free_top;
        queue->free_top = position;
    }
    return segment_at(queue->free_top) != NULL;
}

struct allocation {
    const struct ember_queue_writer *queue;
    ember_position position; /* the result, or 0 */
};

static void allocate_segment(void *pointer)
{
    struct allocation *const allocation = pointer;
    struct ember_heap *const heap = &ember_setup.shared.rings;
    struct ember_entry entry;
    ember_host_enter(&entry);
    const bool is_allowed = allocation->queue->segment_count < EMBER_MIN_SEGMENTS ||
                            heap->mapped_bytes < ember_setup.ring_budget_bytes;
    const ember_position position = is_allowed ? ember_heap_allocate(heap, EMBER_SEGMENT_BYTES) : 0;
    if (position != 0)
        ember_hide_memory(segment_at(position), EMBER_SEGMENT_BYTES);
    ember_host_leave(&entry);
    allocation->position = position;
}

/* Adds a free segment, if the limit and the memory allow. */
static bool grow(struct ember_queue_writer *queue)
{
    if (queue->segment_count >= queue->segment_limit)
        return false;
    struct allocation allocation = {queue, 0};
    ember_on_side_stack(allocate_segment, &allocation);
    const ember_position position = allocation.position;
    if (position == 0) {
        set_limit(queue, queue->segment_count);
        return false;
    }
    madvise(segment_at(position), EMBER_SEGMENT_BYTES, POPULATE);
    queue->free_top = position;
    queue->segment_count++;
    return true;
}

/* Goes on to the top free segment. */
static void move_on(struct ember_queue_writer *queue)
{
    struct ember_segment *const segment = segment_at(queue->free_top);
    queue->writer.next[0] = 0;
    queue->segment->next = queue->current = queue->free_top;
    queue->oldest = queue->oldest != 0 ? queue->oldest : queue->current;
    queue->free_top = segment->next;
    open_segment(queue, segment, EMBER_SEGMENT_BYTES);

    struct ember_queue *const shared = queue->queue;
    /* Pairs with the drainer's acquires, and comes before anything is published in the segment. */
    const uint64_t opened = atomic_fetch_add_explicit(&shared->opened, 1, memory_order_release) + 1;
    ember_queue_publish(queue, segment->words);
    if (opened - queue->reclaimed >=
        atomic_load_explicit(&shared->wake_segments, memory_order_relaxed))
        ember_area_wake_drainer(&ember_setup.shared);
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
    if (!ember_area_await(&ember_setup.shared, queue->waiter, has_free_segment, queue))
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
}

static bool advance(struct ember_queue_writer *queue)
{
    if (ember_area_has_stopped(&ember_setup.shared))
        return false;
    if (has_free_segment(queue) || grow(queue)) {
        const bool was_dropping = queue->end == NULL;
        move_on(queue);
        if (was_dropping)
            note(queue, EMBER_EV_LOSS_END,
                 atomic_load_explicit(&queue->queue->dropped, memory_order_relaxed));
        return true;
    }
    /* With under two segments, the drainer has none that it could give back. */
    if (queue->segment_count < EMBER_MIN_SEGMENTS)
        atomic_store(&ember_setup.shared.area->lacked_memory, 1);
    else if (!ember_setup.settings.drop)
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
    if (!has_room && ember_area_has_stopped(&ember_setup.shared))
        ember_host_stop();
    ember_inside = was_inside;
    errno = error;
    return has_room;
}
