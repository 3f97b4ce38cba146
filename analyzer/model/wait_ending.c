/* The interpreter says which edges ended a wait. This file finds the other end of such an edge. */
#include "model/wait_ending.h"

#include "model/interpreter.h"
#include "model/nearby.h"

struct inquiry {
    const ember_trace *trace;
    uint32_t process;
    int64_t begin_ns;
    GArray *edges; /* of struct change: those that ended the wait */
    enum ending_kind kind;
};

static void add_edge(void *user, const struct thread_state *thread G_GNUC_UNUSED,
                     const struct change *edge)
{
    const struct inquiry *inquiry = user;
    if (edge->activity != NULL && edge->activity->begin_ns == inquiry->begin_ns)
        g_array_append_vals(inquiry->edges, edge, 1);
}

/* Whether an event of some process is the other end of an edge, and how. */
static enum ending_kind answer_to(const struct change *edge, const ember_event *event,
                                  uint32_t process, bool at_home)
{
    const ember_value *field = event->field;
    if (edge->kind == CHANGE_AWAIT && event->type == EMBER_EV_POST &&
        edge->message.key == field[EMBER_F_POST_KEY].u &&
        edge->message.scope == message_scope(process, field[EMBER_F_POST_REACH]))
        return ENDING_POSTED;
    if (at_home && edge->kind == CHANGE_JOIN && event->type == EMBER_EV_TASK_DONE &&
        edge->join.task == field[EMBER_F_TASK_DONE_TASK].u)
        return ENDING_JOINED;
    if (!at_home || edge->kind != CHANGE_SYNC)
        return ENDING_UNTOLD;
    if (event->type == EMBER_EV_WAIT_BEGIN && edge->sync_with == EMBER_SYNC_TEAM &&
        field[EMBER_F_WAIT_BEGIN_REASON].u == EMBER_REASON_BARRIER)
        return ENDING_LAST_ARRIVAL;
    return event->type == EMBER_EV_TASK_DONE ? ENDING_LAST_TASK : ENDING_UNTOLD;
}

static bool answers(void *user, uint32_t thread, const ember_event *event)
{
    struct inquiry *inquiry = user;
    const uint32_t process = ember_trace_thread(inquiry->trace, thread)->process;
    inquiry->kind = ENDING_UNTOLD;
    for (guint i = 0; i < inquiry->edges->len && inquiry->kind == ENDING_UNTOLD; i++)
        inquiry->kind = answer_to(&g_array_index(inquiry->edges, struct change, i), event, process,
                                  process == inquiry->process);
    return inquiry->kind != ENDING_UNTOLD;
}

static bool find_holder(const struct inquiry *inquiry, struct ending *ending)
{
    const ember_process_info *process = ember_trace_process(inquiry->trace, inquiry->process);
    for (guint i = 0; i < inquiry->edges->len; i++) {
        const struct change *edge = &g_array_index(inquiry->edges, struct change, i);
        for (uint32_t j = 0; edge->kind == CHANGE_LOCK_HOLDER && j < process->thread_count; j++) {
            const uint32_t thread = process->first_thread + j;
            if (ember_trace_thread(inquiry->trace, thread)->id != edge->holder.thread_id)
                continue;
            *ending =
                (struct ending){ENDING_RELEASED, ending->time_ns, thread, edge->holder.site, 0};
            return true;
        }
    }
    return false;
}

bool ending_find(const struct trace_metadata *metadata, uint32_t thread, struct interval wait,
                 struct ending *ending, const struct progress *progress, GError **error)
{
    ember_trace *trace = metadata->trace;
    const ember_thread_info *info = ember_trace_thread(trace, thread);
    g_autoptr(GArray) edges = g_array_new(FALSE, FALSE, sizeof(struct change));
    struct inquiry inquiry = {trace, info->process, wait.from_ns, edges, ENDING_UNTOLD};
    *ending = (struct ending){.kind = ENDING_UNTOLD, .time_ns = wait.to_ns};

    /* The edges may be in the chunk before or after the one that holds the wait's end. */
    const uint32_t first = MAX(chunk_at(trace, thread, wait.to_ns - 1), info->first_chunk + 1) - 1;
    const uint32_t end =
        MIN(chunk_at(trace, thread, wait.to_ns) + 2, info->first_chunk + info->chunk_count);
    const struct observer observer = {&inquiry, WAIT_ENDING_CHANGES, .change = add_edge};
    g_autoptr(ember_batch) batch = ember_batch_create();
    if (!replay_consecutive(metadata, first, end, batch, &observer, error))
        return false;
    if (edges->len == 0 || find_holder(&inquiry, ending))
        return true;

    const struct nearby query = {
        .from = place_after(wait.to_ns),
        .backwards = true,
        .reach_ns = MAX(wait.to_ns - wait.from_ns, 1),
        .limit = 1,
        .types = EMBER_BIT(TASK_DONE) | EMBER_BIT(POST) | EMBER_BIT(WAIT_BEGIN),
        .matches = answers,
        .user = &inquiry,
    };
    g_autoptr(GArray) found = nearby_events(trace, &query, progress, error);
    if (found == NULL || found->len == 0)
        return found != NULL;
    const struct found_event *answer = &g_array_index(found, struct found_event, 0);
    const ember_event *event = &answer->event;
    answers(&inquiry, answer->thread, event);
    *ending = (struct ending){inquiry.kind, event->time_ns, answer->thread, 0, 0};
    if (event->type == EMBER_EV_POST)
        ending->site = (uint32_t)event->field[EMBER_F_POST_SITE].u;
    if (event->type == EMBER_EV_TASK_DONE)
        ending->task = event->field[EMBER_F_TASK_DONE_TASK].u;
    return true;
}
