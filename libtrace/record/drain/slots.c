#include "record/drain/slots.h"

#include <string.h>

#include "format/chunk.h"

enum { MAX_FIELDS = 2 * EMBER_MAX_EXTRA_SLOTS + 2 }; /* more than any event has */

#define EMBER_EVENT(number, name, text, class_, meaning, fields)                                   \
    _Static_assert((int)EMBER_FIELDS_##name < (int)MAX_FIELDS && (number) != EMBER_SHORT_SPAWN_,   \
                   text);
#include "events.def"

/* A bit for each of a type's fields that is a text, and whether it has none and needs no care. */
static const struct {
    uint16_t texts;
    bool is_plain;
} shapes[EMBER_TYPE_LIMIT] = {
#define EMBER_EVENT(number, name, text, class_, meaning, fields)                                   \
    [number] = {fields 0, (fields 0) == 0 && (number) != EMBER_EV_LOSS_BEGIN &&                    \
                              (number) != EMBER_EV_LOSS_END},
#define EMBER_FIELD(name, text, kind, need, set)                                                   \
    (EMBER_KIND_##kind == EMBER_KIND_TEXT ? 1 << EMBER_F_##name : 0) |
#include "events.def"
    [EMBER_SHORT_SPAWN_] = {0, true},
};

void ember_slots_init(struct ember_slots *slots, struct ember_heap *heap, struct ember_ring *ring,
                      enum ember_queue_kind kind)
{
    const struct ember_segment *const first = ember_first_segment(ring, kind);
    *slots = (struct ember_slots){
        .queue = &ring->queues[kind],
        .heap = heap,
        .segment = first,
        .segment_words = ember_segment_words(ember_first_segment_bytes(kind)),
        .next = first->words,
        .published = first->host_address,
        .task_base = ember_first_task(ring->thread, kind) >> EMBER_COUNT_BITS_ << EMBER_COUNT_BITS_,
    };
}

/* How many segments the thread has left behind that are still to be read. The acquire pairs with
 * the release that opens a segment. */
static int64_t full_segments(const struct ember_slots *slots)
{
    return (int64_t)(atomic_load_explicit(&slots->queue->opened, memory_order_acquire) -
                     slots->consumed);
}

bool ember_slots_are_due(const struct ember_slots *slots)
{
    const uint32_t wanted =
        atomic_load_explicit(&slots->queue->wake_segments, memory_order_relaxed);
    return full_segments(slots) >= ember_max(wanted, 1);
}

void ember_slots_refresh(struct ember_slots *slots)
{
    /* Pairs with the release in ember_give_(). */
    slots->published = (uintptr_t)__atomic_load_n(&slots->queue->published, __ATOMIC_ACQUIRE);
}

static void end_loss(struct ember_slots *slots, int64_t time_ns, uint64_t dropped,
                     struct ember_output *output, struct ember_track *track)
{
    const ember_value count = {dropped - slots->dropped};
    if (!slots->losing)
        ember_output_add(output, track, EMBER_EV_LOSS_BEGIN, time_ns, NULL);
    ember_output_add(output, track, EMBER_EV_LOSS_END, time_ns, &count);
    slots->dropped = dropped;
    slots->losing = false;
}

static bool find_texts(const uint64_t *slot, size_t words, uint32_t texts, ember_value *field)
{
    const char *text = (const char *)&slot[2];
    const uint64_t size = slot[1];
    if (size == 0 || size > (words - 2) * sizeof *slot || text[size - 1] != 0 || texts == 0)
        return false;
    const char *const last = &text[size - 1];
    for (; texts != 0; texts >>= 1, field++) {
        if ((texts & 1) != 0) {
            field->text = text;
            text += strnlen(text, (size_t)(last - text));
            text += text < last;
        }
    }
    return true;
}

/* Fills in the first three fields of an event of one slot, and returns its type. */
static inline uint32_t unpack(const uint64_t *slot, ember_task task_base, ember_value *field)
{
    const uint32_t type = ember_slot_type(slot), tag = ember_slot_tag(slot);
    const bool spawns = type == EMBER_SHORT_SPAWN_;
    field[0].u = spawns ? task_base | ember_spawn_word_(slot[1], 0) : slot[1];
    field[1].u = spawns ? slot[1] >> EMBER_COUNT_BITS_ : tag;
    field[2].u = spawns ? tag : 0;
    return spawns ? EMBER_EV_TASK_SPAWN : type;
}

/* Reads any one event. False if it makes no sense. */
static bool read_one(struct ember_slots *slots, const uint64_t *end, int64_t time_ns,
                     struct ember_output *output, struct ember_track *track)
{
    const uint64_t *const slot = slots->next, first[2] = {slot[0], slot[1]};
    const uint32_t tag = ember_slot_tag(first);
    const size_t words = ember_slot_words(first);
    uint32_t type = ember_slot_type(first);
    ember_value field[MAX_FIELDS] = {0};
    if (words > (size_t)(end - slot))
        return false;
    if (tag == EMBER_TAG_TEXTS) {
        if (!find_texts(slot, words, shapes[type].texts, field))
            return false;
    } else if (shapes[type].texts != 0) {
        return false;
    } else if (tag < EMBER_LONG_) {
        type = unpack(first, slots->task_base, field);
    } else {
        memcpy(field, &slot[1], (words - 1) * sizeof *slot);
    }
    if (ember_event_describe(type) == NULL)
        return false;

    slots->next += words;
    slots->has_name |= type == EMBER_EV_THREAD_NAME;
    slots->losing |= type == EMBER_EV_LOSS_BEGIN;
    if (type == EMBER_EV_LOSS_END)
        end_loss(slots, time_ns, field[0].u, output, track);
    else
        ember_output_add(output, track, type, time_ns, field);
    return true;
}

/* How many of a line's ticks are surely not past `until_ns`. */
static uint64_t ticks_until(const struct ember_time_line *line, int64_t until_ns)
{
    const double room_ns = (double)(until_ns - line->from.ns);
    return room_ns < (double)line->tick_count * line->ns_per_tick
               ? (uint64_t)(room_ns / line->ns_per_tick)
               : line->tick_count;
}

#define PUT(name, ...)                                                                             \
    do {                                                                                           \
        const ember_value field[EMBER_FIELDS_##name] = {__VA_ARGS__};                              \
        ember_chunk_put_##name(chunk, &tail, time_ns, field);                                      \
        ember_context_step(context, EMBER_EV_##name, time_ns, field);                              \
    } while (0)

/* The same for the plain events of one or two slots, which are nearly all of a busy thread's. Stops
 * at any other, and at the end of the line. The commonest are encoded in place. */
__attribute__((noinline)) static void read_plain(struct ember_slots *slots, const uint64_t *end,
                                                 const struct ember_time_line line,
                                                 struct ember_output *output)
{
    struct ember_chunk *const chunk = ember_encoder_chunk(output->encoder);
    struct ember_context *const context = &output->track->cursor.context;
    struct ember_chunk_tail tail = chunk->tail;
    const uint64_t *slot = slots->next;
    ember_value fields[MAX_FIELDS] = {0};

    for (; slot < end && tail.order < chunk->order_limit; slot += 2) {
        /* A copy, as the program may write over the slot between its check and its use. */
        const uint64_t first[2] = {slot[0], slot[1]};
        const uint64_t offset =
            (first[0] - (line.from.ticks << EMBER_HEAD_BITS_)) >> EMBER_HEAD_BITS_;
        if (offset >= line.tick_count)
            break;
        int64_t time_ns = ember_line_ns(&line, offset);
        time_ns = time_ns > tail.time_ns ? time_ns : tail.time_ns;
        ember_slot_prefetch(slot);

        const uint32_t head = first[0] & ((1U << EMBER_HEAD_BITS_) - 1);
        if (head == EMBER_SHORT_SPAWN_) {
            PUT(TASK_SPAWN, {slots->task_base | ember_spawn_word_(first[1], 0)},
                {first[1] >> EMBER_COUNT_BITS_});
        } else if (head == EMBER_EV_TASK_RUN) {
            PUT(TASK_RUN, {first[1]});
        } else if (head == EMBER_EV_TASK_DONE) {
            PUT(TASK_DONE, {first[1]});
        } else if (head == EMBER_EV_TASK_CLAIM) {
            PUT(TASK_CLAIM, {first[1]});
        } else if (ember_slot_type(first) == EMBER_EV_TASK_JOIN &&
                   ember_slot_tag(first) < EMBER_LONG_) {
            PUT(TASK_JOIN, {first[1]}, {ember_slot_tag(first)});
        } else {
            uint32_t type = ember_slot_type(first);
            if (!shapes[type].is_plain)
                break;
            if (ember_slot_tag(first) < EMBER_LONG_) {
                type = unpack(first, slots->task_base, fields);
            } else if (ember_slot_tag(first) == EMBER_LONG_ + 1 && end - slot >= 4 &&
                       type != EMBER_SHORT_SPAWN_) {
                memcpy(fields, &slot[1], 3 * sizeof *slot);
                slot += 2;
            } else {
                break;
            }
            chunk->tail = tail;
            ember_chunk_add(output->encoder, type, time_ns, fields);
            tail = chunk->tail;
        }
    }
    ember_chunk_resume(chunk, tail);
    slots->next = slot;
    output->track->last_ns = tail.time_ns;
    output->is_full = tail.order >= chunk->order_limit;
}

static void follow_link(struct ember_slots *slots)
{
    const struct ember_segment *const next =
        ember_heap_at(slots->heap, slots->segment->next, EMBER_SEGMENT_BYTES);
    slots->is_damaged |= next == NULL;
    if (next != NULL) {
        slots->segment = next;
        slots->segment_words = ember_segment_words(EMBER_SEGMENT_BYTES);
        slots->next = next->words;
        slots->consumed++;
    }
}

const uint64_t *ember_slots_run_end(struct ember_slots *slots)
{
    while (!slots->is_damaged) {
        /* The last slot of a segment can only hold the stamp of 0 that ends it. */
        const size_t most_words = slots->segment_words - 2;
        const uint64_t bytes = slots->published - slots->segment->host_address;
        const bool is_last = bytes <= most_words * sizeof(uint64_t);
        const uint64_t *const end =
            slots->segment->words + (is_last ? bytes / sizeof(uint64_t) : most_words);
        /* Counting the segments also keeps a circle of links from being endless. */
        const bool is_sound = is_last ? bytes % 16 == 0 : full_segments(slots) > 0;
        if (is_sound && is_last && slots->next == end)
            break;
        if (is_sound && !is_last && slots->next[0] == 0)
            follow_link(slots);
        else if (is_sound && slots->next < end)
            return end;
        else
            slots->is_damaged = true;
    }
    return NULL;
}

int64_t ember_slots_read(struct ember_slots *slots, const struct ember_timebase *timebase,
                         int64_t until_ns, struct ember_output *output, struct ember_track *track)
{
    struct ember_time_line line = {0};
    for (const uint64_t *end; (end = ember_slots_run_end(slots)) != NULL;) {
        const uint64_t *const slot = slots->next;
        const int64_t time_ns = ember_timebase_follow(timebase, &line, slot[0] >> EMBER_HEAD_BITS_);
        if (time_ns > until_ns || output->is_full)
            return time_ns;

        if (ember_output_is_open(output, track))
            read_plain(
                slots, end,
                (struct ember_time_line){line.from, ticks_until(&line, until_ns), line.ns_per_tick},
                output);
        if (slots->next == slot && !read_one(slots, end, time_ns, output, track))
            slots->is_damaged = true;
    }
    return INT64_MAX;
}

void ember_slots_close(struct ember_slots *slots, int64_t end_ns, struct ember_output *output,
                       struct ember_track *track)
{
    const uint64_t dropped = atomic_load_explicit(&slots->queue->dropped, memory_order_relaxed);
    if (slots->losing || dropped != slots->dropped)
        end_loss(slots, end_ns, dropped, output, track);
}

bool ember_slots_release(struct ember_slots *slots)
{
    if (atomic_load_explicit(&slots->queue->consumed, memory_order_relaxed) == slots->consumed)
        return false;
    /* Pairs with the acquire before a writer takes a segment again. */
    atomic_store_explicit(&slots->queue->consumed, slots->consumed, memory_order_release);
    return true;
}
