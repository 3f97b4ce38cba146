#include "timeline/ending.h"

#include "timeline/nearby.h"

enum { CLUE_EVENTS = 64 }; /* looked at on each side of the wait's end */

#define CLUE_TYPES                                                                                 \
    (EMBER_BIT(TASK_JOIN) | EMBER_BIT(AWAIT) | EMBER_BIT(TASK_SYNC) | EMBER_BIT(LOCK_HOLDER))
#define ASIDE_TYPES                                                                                \
    (EMBER_BIT(CPU_ENTER) | EMBER_BIT(CPU_LEAVE) | EMBER_BIT(CPU_TOTALS) | EMBER_BIT(CPU_SHARE) |  \
     EMBER_BIT(STALL_BEGIN) | EMBER_BIT(STALL_END) | EMBER_TYPE_BIT(EMBER_EV_SAMPLE))

struct inquiry {
    ember_trace *trace;
    const struct bar *wait;
    GPtrArray *clues; /* of ember_event: what the thread said as the wait ended */
    enum ending_kind kind;
};

static void add_clues(GPtrArray *clues, GArray *events, guint first)
{
    for (guint i = first; i < events->len; i++) {
        ember_event *event = &g_array_index(events, struct found, i).event;
        if ((EMBER_TYPE_BIT(event->type) & CLUE_TYPES) == 0)
            break;
        g_ptr_array_add(clues, event);
    }
}

static enum ending_kind answer_to(const ember_event *clue, const ember_event *event, bool at_home)
{
    if (clue->type == EMBER_EV_AWAIT) {
        const uint64_t reach = clue->field[EMBER_F_AWAIT_REACH].u;
        return event->type == EMBER_EV_POST && (at_home || reach == EMBER_REACH_JOB) &&
                       event->field[EMBER_F_POST_REACH].u == reach &&
                       event->field[EMBER_F_POST_KEY].u == clue->field[EMBER_F_AWAIT_KEY].u
                   ? ENDING_POSTED
                   : ENDING_UNTOLD;
    }
    if (at_home && event->type == EMBER_EV_TASK_DONE) {
        if (clue->type == EMBER_EV_TASK_JOIN && clue->field[0].u == event->field[0].u)
            return ENDING_JOINED;
        return clue->type == EMBER_EV_TASK_SYNC ? ENDING_LAST_TASK : ENDING_UNTOLD;
    }
    return at_home && clue->type == EMBER_EV_TASK_SYNC && clue->field[0].u == EMBER_SYNC_TEAM &&
                   event->type == EMBER_EV_WAIT_BEGIN &&
                   event->field[EMBER_F_WAIT_BEGIN_REASON].u == EMBER_REASON_BARRIER
               ? ENDING_LAST_ARRIVAL
               : ENDING_UNTOLD;
}

static bool answers(void *user, uint32_t thread, const ember_event *event)
{
    struct inquiry *inquiry = user;
    const bool at_home = ember_trace_thread(inquiry->trace, thread)->process ==
                         ember_trace_thread(inquiry->trace, inquiry->wait->thread)->process;

    inquiry->kind = ENDING_UNTOLD;
    for (guint i = 0; i < inquiry->clues->len && inquiry->kind == ENDING_UNTOLD; i++)
        inquiry->kind = answer_to(inquiry->clues->pdata[i], event, at_home);
    return inquiry->kind != ENDING_UNTOLD;
}

static bool find_holder(const struct inquiry *inquiry, struct ending *ending)
{
    ember_trace *trace = inquiry->trace;
    const ember_process_info *process =
        ember_trace_process(trace, ember_trace_thread(trace, inquiry->wait->thread)->process);

    for (guint i = 0; i < inquiry->clues->len; i++) {
        const ember_event *clue = inquiry->clues->pdata[i];
        for (uint32_t j = 0; clue->type == EMBER_EV_LOCK_HOLDER && j < process->thread_count; j++) {
            const uint32_t thread = process->first_thread + j;
            if (ember_trace_thread(trace, thread)->id != clue->field[EMBER_F_LOCK_HOLDER_THREAD].u)
                continue;
            *ending = (struct ending){ENDING_RELEASED, inquiry->wait->to_ns, thread,
                                      (uint32_t)clue->field[EMBER_F_LOCK_HOLDER_SITE].u, 0};
            return true;
        }
    }
    return false;
}

/* The latest event during the wait that answers a clue. */
static bool find_answer(struct inquiry *inquiry, struct ending *ending,
                        const struct progress *progress, GError **error)
{
    const struct nearby query = {
        .from = place_after(inquiry->wait->to_ns),
        .backwards = true,
        .reach_ns = MAX(inquiry->wait->to_ns - inquiry->wait->from_ns, 1),
        .limit = 1,
        .types = EMBER_BIT(TASK_DONE) | EMBER_BIT(POST) | EMBER_BIT(WAIT_BEGIN),
        .matches = answers,
        .user = inquiry,
    };
    g_autoptr(GArray) found = nearby_events(inquiry->trace, &query, progress, error);
    if (found == NULL || found->len == 0)
        return found != NULL;

    const struct found *answer = &g_array_index(found, struct found, 0);
    const ember_event *event = &answer->event;
    answers(inquiry, answer->thread, event);
    *ending = (struct ending){inquiry->kind, event->time_ns, answer->thread, 0, 0};
    if (event->type == EMBER_EV_POST)
        ending->site = (uint32_t)event->field[EMBER_F_POST_SITE].u;
    if (event->type == EMBER_EV_TASK_DONE)
        ending->task = event->field[EMBER_F_TASK_DONE_TASK].u;
    return true;
}

bool ending_find(ember_trace *trace, const struct bar *wait, struct ending *ending,
                 const struct progress *progress, GError **error)
{
    struct nearby query = {.from = place_before(wait->to_ns),
                           .limit = CLUE_EVENTS,
                           .types = ~ASIDE_TYPES,
                           .thread = ember_trace_thread(trace, wait->thread)};
    g_autoptr(GArray) after = nearby_events(trace, &query, progress, error);
    guint end = 0;

    *ending = (struct ending){.kind = ENDING_UNTOLD};
    if (after == NULL)
        return false;
    while (end < after->len &&
           g_array_index(after, struct found, end).event.type != EMBER_EV_WAIT_END)
        end++;
    if (end == after->len || g_array_index(after, struct found, end).event.time_ns > wait->to_ns)
        return true; /* it was cut short, and not ended */

    query.from = g_array_index(after, struct found, end).place;
    query.backwards = true;
    g_autoptr(GArray) before = nearby_events(trace, &query, progress, error);
    if (before == NULL)
        return false;

    g_autoptr(GPtrArray) clues = g_ptr_array_new();
    struct inquiry inquiry = {trace, wait, clues, ENDING_UNTOLD};
    add_clues(clues, before, 0);
    add_clues(clues, after, end + 1);
    return clues->len == 0 || find_holder(&inquiry, ending) ||
           find_answer(&inquiry, ending, progress, error);
}
