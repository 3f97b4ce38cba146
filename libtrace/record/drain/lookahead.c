#include "record/drain/lookahead.h"

static const bool is_about_tasks[1 << EMBER_TYPE_BITS_] = {
#define EMBER_EVENT(number, name, text, class_, meaning, fields)                                   \
    [number] = EMBER_CLASS_##class_ == EMBER_CLASS_TASKS,
#include "events.def"
    [EMBER_SHORT_SPAWN_] = true,
};

static int64_t *total_for(struct ember_waiting *waiting, uint64_t reason)
{
    switch (reason) {
    case EMBER_REASON_JOIN:
    case EMBER_REASON_LOCK:
    case EMBER_REASON_CONDITION:
    case EMBER_REASON_IO:
    case EMBER_REASON_SLEEP:
        return &waiting->blocking_ns;
    case EMBER_REASON_YIELD:
        return &waiting->yielding_ns;
    default:
        return &waiting->other_ns;
    }
}

static void follow(struct ember_lookahead *lookahead, uint32_t type, uint64_t first_field)
{
    const uint64_t nesting_before = lookahead->state.nesting;
    ember_nest_(&lookahead->state, type == EMBER_EV_STALL_BEGIN ? EMBER_EV_WAIT_BEGIN
                                   : type == EMBER_EV_STALL_END ? EMBER_EV_WAIT_END
                                                                : type);
    if (type == EMBER_EV_WAIT_BEGIN)
        lookahead->reason = first_field;
    else if (type == EMBER_EV_STALL_BEGIN)
        lookahead->reason = EMBER_REASON_SLEEP;
    else if (lookahead->state.nesting != nesting_before)
        lookahead->reason = EMBER_REASON_OTHER;
}

/* A look-ahead that has fallen behind is in segments that the thread may have filled again. */
static void catch_up(struct ember_lookahead *lookahead, const struct ember_slots *written,
                     const struct ember_context *open)
{
    if (lookahead->slots.queue != NULL && (lookahead->slots.consumed > written->consumed ||
                                           (lookahead->slots.consumed == written->consumed &&
                                            lookahead->slots.next >= written->next)))
        return;
    *lookahead = (struct ember_lookahead){.slots = *written, .reason = EMBER_REASON_OTHER};
    const struct ember_open_event *const frames = open->open[EMBER_NESTING_STATE];
    for (uint32_t i = 0; i < open->depth[EMBER_NESTING_STATE]; i++)
        follow(lookahead, frames[i].type, frames[i].field[0].u);
    if (open->sticky[EMBER_STICKY_STALL].type != 0)
        follow(lookahead, EMBER_EV_STALL_BEGIN, 0);
}

/* While no wait is open, task events of one slot change nothing. */
static const uint64_t *skip_tasks(const uint64_t *slot, const uint64_t *end)
{
    for (; slot < end; slot += 2) {
        ember_slot_prefetch(slot);
        if (!is_about_tasks[ember_slot_type(slot)] || ember_slot_tag(slot) >= EMBER_LONG_)
            break;
    }
    return slot;
}

struct ember_waiting ember_lookahead_waiting(struct ember_lookahead *lookahead,
                                             const struct ember_slots *written,
                                             const struct ember_context *open,
                                             const struct ember_timebase *timebase, int64_t from_ns,
                                             int64_t to_ns)
{
    struct ember_slots *const slots = &lookahead->slots;
    catch_up(lookahead, written, open);
    ember_slots_refresh(slots);

    struct ember_waiting waiting = {0};
    struct ember_time_line line = {0};
    int64_t at_ns = from_ns;
    for (const uint64_t *end; (end = ember_slots_run_end(slots)) != NULL;) {
        const uint64_t *const slot = slots->next;
        if (lookahead->state.nesting == 0 && (slots->next = skip_tasks(slot, end)) != slot)
            continue;
        const int64_t time_ns = ember_timebase_follow(timebase, &line, slot[0] >> EMBER_HEAD_BITS_);
        const size_t words = ember_slot_words(slot);
        if (time_ns > to_ns || words > (size_t)(end - slot))
            break;
        if (time_ns > at_ns) {
            *total_for(&waiting, lookahead->reason) +=
                (lookahead->state.nesting & 1) != 0 ? time_ns - at_ns : 0;
            at_ns = time_ns;
        }
        follow(lookahead, ember_slot_type(slot), slot[1]);
        slots->next += words;
    }
    *total_for(&waiting, lookahead->reason) +=
        (lookahead->state.nesting & 1) != 0 ? to_ns - at_ns : 0;
    return waiting;
}
