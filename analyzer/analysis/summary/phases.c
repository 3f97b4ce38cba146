/* Unless the trace tells its phases, INIT runs to the first task or region, and EXIT from the last.
 * GC is taken out of each. */
#include "analysis/summary/parts.h"
#include "read/array.h"

#define WORK_TYPES                                                                                 \
    (EMBER_BIT(TASK_SPAWN) | EMBER_BIT(TASK_RUN) | EMBER_BIT(TASK_CLAIM) |                         \
     EMBER_BIT(TASK_SUSPEND) | EMBER_BIT(TASK_DONE) | EMBER_BIT(REGION_BEGIN) |                    \
     EMBER_BIT(REGION_END))

/* The first and the last chunk of each thread that has such events. */
static GArray *select_outermost(const ember_trace *trace)
{
    GArray *chunks = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t i = 0; i < ember_trace_describe(trace)->thread_count; i++) {
        const ember_thread_info *thread = ember_trace_thread(trace, i);
        if ((thread->types & WORK_TYPES) == 0)
            continue;
        uint32_t first = thread->first_chunk, last = first + thread->chunk_count - 1;
        while ((ember_trace_chunk(trace, first)->types & WORK_TYPES) == 0)
            first++;
        while ((ember_trace_chunk(trace, last)->types & WORK_TYPES) == 0)
            last--;
        g_array_append_val(chunks, first);
        if (last != first)
            g_array_append_val(chunks, last);
    }
    return chunks;
}

static void widen(struct interval *interval, int64_t from_ns, int64_t to_ns)
{
    *interval = (struct interval){MIN(interval->from_ns, from_ns), MAX(interval->to_ns, to_ns)};
}

static void take_event(void *middle, const struct thread_state *thread, const ember_event *event)
{
    widen(middle, thread->now_ns, thread->now_ns);
    (void)event;
}

/* A task may be under way when a recording starts, or when it ends. */
static void take_frame(void *middle, const struct thread_state *thread,
                       const struct ember_frame *frame, uint32_t depth)
{
    (void)depth;
    if (ember_frame_is_task(frame) || frame->type == EMBER_EV_REGION_BEGIN)
        widen(middle, frame->time_ns, thread->now_ns);
}

static bool find_middle(const struct trace_metadata *metadata, struct interval *middle,
                        GError **error)
{
    g_autoptr(GArray) chunks = select_outermost(metadata->trace);
    const struct observer observer = {
        .user = middle, .types = WORK_TYPES, .event = take_event, .frame = take_frame};
    *middle = (struct interval){INT64_MAX, 0};
    ember_batch *batch = ember_batch_create();
    if (batch == NULL)
        return error_set(error, ERROR_FAILED, "out of memory");
    bool ok = true;
    for (uint32_t i = 0; ok && i < chunks->len; i++) {
        const uint32_t index = g_array_index(chunks, uint32_t, i);
        const ember_chunk_info *chunk = ember_trace_chunk(metadata->trace, index);
        ok = model_replay(metadata, index, batch, &observer, error);
        if (batch->is_gap)
            widen(middle, chunk->begin_ns, chunk->end_ns);
    }
    ember_batch_destroy(batch);
    if (chunks->len == 0)
        *middle = (struct interval){0, INT64_MAX};
    return ok;
}

/* With several processes, MUT lasts from the first that enters it to the last that leaves. */
struct told {
    bool entered[EMBER_PHASE_EXIT + 1];
    struct interval middle;
};

static bool take_phases(void *user, const struct walk_run *run, GError **error)
{
    (void)error;
    struct told *told = user;
    for (uint32_t i = run->first; i < run->end; i++) {
        const ember_event *event = &run->batch->events[i];
        if (event->type != EMBER_EV_PHASE || event->field[EMBER_F_PHASE_PHASE].u > EMBER_PHASE_EXIT)
            continue;
        const uint64_t phase = event->field[EMBER_F_PHASE_PHASE].u;
        told->entered[phase] = true;
        if (phase != EMBER_PHASE_INIT)
            widen(&told->middle, event->time_ns, phase == EMBER_PHASE_EXIT ? event->time_ns : 0);
    }
    return true;
}

static bool read_phases(const struct trace_metadata *metadata, struct told *told, GError **error)
{
    g_autoptr(GArray) chunks = walk_select(metadata->trace, EMBER_BIT(PHASE), 0, INT64_MAX);
    *told = (struct told){.middle = {INT64_MAX, 0}};
    const bool ok = walk(metadata->trace, chunks, WALK_BY_CHUNK, take_phases, told, NULL, error);
    if (!told->entered[EMBER_PHASE_EXIT])
        told->middle.to_ns = INT64_MAX;
    return ok;
}

static int by_start(const void *a, const void *b)
{
    return EMBER_ORDER(((const struct interval *)a)->from_ns,
                       ((const struct interval *)b)->from_ns);
}

/* How long any process had its world stopped between two times. */
static int64_t stopped_ns(const struct trace_metadata *metadata, int64_t from_ns, int64_t to_ns)
{
    g_autoptr(GArray) stops = g_array_new(FALSE, FALSE, sizeof(struct interval));
    for (uint32_t i = 0; i < metadata->process_count; i++) {
        const GArray *own = metadata->processes[i].world_stops;
        for (uint32_t k = metadata_stop_after(&metadata->processes[i], from_ns);
             k < own->len && g_array_index(own, struct interval, k).from_ns < to_ns; k++)
            g_array_append_val(stops, g_array_index(own, struct interval, k));
    }
    if (metadata->process_count > 1)
        g_array_sort(stops, by_start);
    int64_t total_ns = 0;
    for (uint32_t i = 0; i < stops->len; i++) {
        const struct interval stop = g_array_index(stops, struct interval, i);
        const int64_t end_ns = CLAMP(stop.to_ns, from_ns, to_ns);
        total_ns += MAX(end_ns - MAX(stop.from_ns, from_ns), 0);
        from_ns = end_ns;
    }
    return total_ns;
}

bool phases_measure(struct summary *summary, struct interval *middle, GError **error)
{
    const struct trace_metadata *metadata = summary->model->metadata;
    const struct range *range = &summary->model->range;
    struct told told = {.entered = {true, true, true}};
    if (metadata_has(metadata, EMBER_BIT(PHASE)) ? !read_phases(metadata, &told, error)
                                                 : !find_middle(metadata, &told.middle, error))
        return false;
    middle->from_ns = CLAMP(told.middle.from_ns, range->from_ns, range->to_ns);
    middle->to_ns = CLAMP(told.middle.to_ns, middle->from_ns, range->to_ns);

    static const enum phase phases[] = {PHASE_INIT, PHASE_MUT, PHASE_EXIT};
    const int64_t edges_ns[] = {range->from_ns, middle->from_ns, middle->to_ns, range->to_ns};
    for (size_t i = 0; i < G_N_ELEMENTS(phases); i++) {
        const int64_t gc_ns = stopped_ns(metadata, edges_ns[i], edges_ns[i + 1]);
        summary->phase_ns[phases[i]] = edges_ns[i + 1] - edges_ns[i] - gc_ns;
        summary->phase_ns[PHASE_GC] += gc_ns;
    }
    if (!told.entered[EMBER_PHASE_INIT])
        summary->phase_ns[PHASE_INIT] = UNKNOWN;
    if (!told.entered[EMBER_PHASE_EXIT])
        summary->phase_ns[PHASE_EXIT] = UNKNOWN;
    if (!summary->has_gc)
        summary->phase_ns[PHASE_GC] = UNKNOWN;
    return true;
}
