#include "record/drain/slots.h"

#include <string.h>

enum { TYPE_MASK = (1 << EMBER_TYPE_BITS_) - 1, HEAD_MASK = (1 << EMBER_HEAD_BITS_) - 1 };

#define EMBER_EVENT(number, name, text, class_, meaning, fields)                                   \
    _Static_assert((int)EMBER_FIELDS_##name < (int)EMBER_BATCH_FIELDS &&                           \
                       (number) < EMBER_SHORT_SPAWN_,                                              \
                   text);
#include "events.def"

/* A bit for each of a type's fields that is a text, and how many fields it has. */
static const struct {
    uint16_t texts;
    uint8_t field_count;
    bool is_known;
} shapes[TYPE_MASK + 1] = {
#define EMBER_EVENT(number, name, text, class_, meaning, fields)                                   \
    [number] = {fields 0, EMBER_FIELDS_##name, true},
#define EMBER_FIELD(name, text, kind, need, set)                                                   \
    (EMBER_KIND_##kind == EMBER_KIND_TEXT ? 1 << EMBER_F_##name : 0) |
#include "events.def"
};

void ember_pending_clear(struct ember_pending *pending, int64_t last_ns)
{
    pending->count = pending->value_count = 0;
    pending->last_ns = last_ns;
}

ember_value *ember_pending_add(struct ember_pending *pending, int64_t time_ns, uint32_t type)
{
    ember_value *const field = &pending->values[pending->value_count];
    memset(field, 0, EMBER_BATCH_FIELDS * sizeof *field);
    pending->value_count += shapes[type].texts != 0 ? EMBER_BATCH_FIELDS : shapes[type].field_count;
    pending->last_ns = time_ns > pending->last_ns ? time_ns : pending->last_ns;
    pending->events[pending->count++] = (ember_event){pending->last_ns, field, type};
    return field;
}

void ember_slots_init(struct ember_slots *slots, struct ember_ring *ring,
                      enum ember_queue_kind kind, const struct ember_settings *settings)
{
    const uint64_t *const first = ember_first_segment(ring, kind);
    *slots = (struct ember_slots){
        .queue = &ring->queues[kind],
        .segments = first,
        .segment = first,
        .next = first,
        .end = first,
        .task_base = ember_first_task(ring->thread, kind) >> EMBER_COUNT_BITS_ << EMBER_COUNT_BITS_,
        .segment_count = ember_segment_count(settings, kind),
    };
}

bool ember_slots_are_due(const struct ember_slots *slots)
{
    const uint64_t opened = atomic_load_explicit(&slots->queue->opened, memory_order_acquire);
    return (int64_t)(opened - slots->consumed) >= ember_wake_segments(slots->segment_count);
}

void ember_slots_refresh(struct ember_slots *slots)
{
    /* Pairs with the release in ember_give_(). */
    const uint64_t *const published = __atomic_load_n(&slots->queue->published, __ATOMIC_ACQUIRE);
    const uintptr_t bytes = (uintptr_t)published - (uintptr_t)slots->queue->first_segment;
    if (bytes % 16 != 0 || bytes >= (uintptr_t)slots->segment_count * EMBER_SEGMENT_BYTES)
        slots->is_damaged = true;
    else
        slots->end = slots->segments + bytes / sizeof(uint64_t);
}

static void end_loss(struct ember_slots *slots, int64_t time_ns, uint64_t dropped,
                     struct ember_pending *pending)
{
    if (!slots->losing)
        ember_pending_add(pending, time_ns, EMBER_EV_LOSS_BEGIN);
    ember_pending_add(pending, time_ns, EMBER_EV_LOSS_END)->u = dropped - slots->dropped;
    slots->dropped = dropped;
    slots->losing = false;
}

/* These return the event's length in words, or 0 if it makes no sense. */
static size_t read_texts(const uint64_t *slot, size_t room, int64_t time_ns, uint32_t type,
                         struct ember_pending *pending)
{
    const char *text = (const char *)&slot[2];
    const uint64_t size = slot[1];
    if (size == 0 || size > (room - 2) * sizeof *slot || text[size - 1] != 0 ||
        shapes[type].texts == 0)
        return 0;
    const char *const last = &text[size - 1];
    ember_value *const field = ember_pending_add(pending, time_ns, type);
    for (uint32_t i = 0; i < shapes[type].field_count; i++) {
        if ((shapes[type].texts >> i & 1) != 0) {
            field[i].text = text;
            text += strnlen(text, (size_t)(last - text));
            text += text < last;
        }
    }
    return 2 + ember_round_up((size_t)size, 16) / sizeof *slot;
}

static size_t read_other(struct ember_slots *slots, const uint64_t *slot, size_t room,
                         int64_t time_ns, struct ember_pending *pending)
{
    const uint32_t type = slot[0] & TYPE_MASK, tag = (slot[0] & HEAD_MASK) >> EMBER_TYPE_BITS_;
    if (tag == EMBER_TAG_TEXTS) {
        slots->has_name |= type == EMBER_EV_THREAD_NAME;
        return read_texts(slot, room, time_ns, type, pending);
    }
    const size_t words = tag < EMBER_LONG_ ? 2 : 2 + 2 * (tag - EMBER_LONG_);
    if (!shapes[type].is_known || shapes[type].texts != 0 || words > room)
        return 0;
    if (type == EMBER_EV_LOSS_END) {
        end_loss(slots, time_ns, slot[1], pending);
        return words;
    }
    slots->losing |= type == EMBER_EV_LOSS_BEGIN;
    ember_value *const field = ember_pending_add(pending, time_ns, type);
    field[1].u = tag < EMBER_LONG_ ? tag : 0;
    for (size_t i = 1; i < words; i++)
        field[i - 1].u = slot[i];
    return words;
}

/* The one-slot events that make up nearly all of a busy thread's. Stops at any other, at the end of
 * the piece, and past `until_ns`. */
static void read_common(struct ember_slots *slots, const uint64_t *end,
                        const struct ember_time_piece piece, int64_t until_ns,
                        struct ember_pending *pending)
{
    const uint64_t *slot = slots->next;
    const size_t room = 2 * (size_t)(EMBER_CHUNK_EVENTS - 1 - pending->count);
    const ember_task task_base = slots->task_base;
    ember_event *event = &pending->events[pending->count];
    ember_value *values = &pending->values[pending->value_count];
    int64_t last_ns = pending->last_ns;

    for (end = (size_t)(end - slot) > room ? slot + room : end; slot < end; slot += 2, event++) {
        const uint64_t stamp = slot[0], word = slot[1];
        const uint64_t offset = ember_piece_offset(&piece, stamp >> EMBER_HEAD_BITS_);
        const int64_t time_ns = ember_piece_ns(&piece, offset);
        const uint32_t tag = (stamp & HEAD_MASK) >> EMBER_TYPE_BITS_;
        uint32_t type = stamp & TYPE_MASK;
        if (offset >= piece.span || time_ns > until_ns || tag >= EMBER_LONG_)
            break;

        event->field = values;
        if (type == EMBER_SHORT_SPAWN_) {
            type = EMBER_EV_TASK_SPAWN;
            memset(values, 0, EMBER_FIELDS_TASK_SPAWN * sizeof *values);
            values[EMBER_F_TASK_SPAWN_TASK].u = task_base | ember_spawn_word_(word, 0);
            values[EMBER_F_TASK_SPAWN_SITE].u = word >> EMBER_COUNT_BITS_;
            values[EMBER_F_TASK_SPAWN_SPARK].u = tag;
            values += EMBER_FIELDS_TASK_SPAWN;
        } else if (type < EMBER_EV_TASK_RUN || type > EMBER_EV_COUNTER) {
            break;
        } else if (shapes[type].field_count <= 1) {
            event->field = (const ember_value *)&slot[1];
        } else {
            values[0].u = word;
            values[1].u = tag;
            values[2].u = values[3].u = 0;
            values += shapes[type].field_count;
        }
        last_ns = time_ns > last_ns ? time_ns : last_ns;
        event->time_ns = last_ns;
        event->type = type;
    }
    slots->next = slot;
    pending->count = (uint32_t)(event - pending->events);
    pending->value_count = (uint32_t)(values - pending->values);
    pending->last_ns = last_ns;
}

#define EMBER_EVENT(number, name, text, class_, meaning, fields)                                   \
    _Static_assert((number) < EMBER_EV_TASK_RUN || (number) > EMBER_EV_COUNTER ||                  \
                       EMBER_FIELDS_##name <= 4,                                                   \
                   "read_common() fills in four fields");
#include "events.def"

static void follow_link(struct ember_slots *slots)
{
    const uint64_t link = slots->segment[EMBER_SEGMENT_LINK];
    /* Pairs with the release that opens a segment, and keeps a ring of links from being endless. */
    slots->is_damaged |=
        link >= slots->segment_count ||
        slots->consumed >= atomic_load_explicit(&slots->queue->opened, memory_order_acquire);
    if (!slots->is_damaged) {
        slots->segment = slots->next = slots->segments + link * EMBER_SEGMENT_WORDS;
        slots->consumed++;
    }
}

int64_t ember_slots_read(struct ember_slots *slots, const struct ember_timebase *timebase,
                         int64_t until_ns, struct ember_pending *pending)
{
    struct ember_time_piece piece = {0};
    while (slots->next != slots->end && !slots->is_damaged) {
        const uint64_t *const slot = slots->next;
        const bool is_last =
            slots->end >= slots->segment && slots->end < slots->segment + EMBER_SEGMENT_WORDS;
        const uint64_t *const end = is_last ? slots->end : slots->segment + EMBER_SEGMENT_WORDS - 2;
        if (!is_last && slot[0] == 0) {
            follow_link(slots);
            continue;
        }
        if (slot >= end) {
            slots->is_damaged = true;
            break;
        }

        const uint64_t ticks = slot[0] >> EMBER_HEAD_BITS_;
        if (ember_piece_offset(&piece, ticks) >= piece.span)
            piece = ember_timebase_piece(timebase, ticks);
        const int64_t time_ns = ember_piece_ns(&piece, ember_piece_offset(&piece, ticks));
        if (time_ns > until_ns || ember_pending_is_full(pending))
            return time_ns;

        read_common(slots, end, piece, until_ns, pending);
        if (slots->next == slot) {
            slots->next += read_other(slots, slot, (size_t)(end - slot), time_ns, pending);
            slots->is_damaged |= slots->next == slot;
        }
    }
    return INT64_MAX;
}

void ember_slots_close(struct ember_slots *slots, int64_t end_ns, struct ember_pending *pending)
{
    const uint64_t dropped = atomic_load_explicit(&slots->queue->dropped, memory_order_relaxed);
    if (slots->losing || dropped != slots->dropped)
        end_loss(slots, end_ns, dropped, pending);
}

bool ember_slots_release(struct ember_slots *slots)
{
    if (atomic_load_explicit(&slots->queue->consumed, memory_order_relaxed) == slots->consumed)
        return false;
    /* Pairs with the acquire before a writer takes a segment again. */
    atomic_store_explicit(&slots->queue->consumed, slots->consumed, memory_order_release);
    return true;
}
