/* Unless the trace tells its phases, INIT runs to the first task or region, and EXIT from the last.
 * GC is taken out of each. */
#include "analysis/summary/parts.h"

#define WORK_CHANGES                                                                               \
    (CHANGE_BIT(SPAWN) | CHANGE_BIT(RUN) | CHANGE_BIT(SUSPEND) | CHANGE_BIT(DONE) |                \
     CHANGE_BIT(REGION_BEGIN) | CHANGE_BIT(REGION_END))

/* The first and the last chunk of each thread that has such events. */
static GArray *select_outermost(const ember_trace *trace)
{
    const uint64_t types = change_event_types(WORK_CHANGES);
    GArray *chunks = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t i = 0; i < ember_trace_describe(trace)->thread_count; i++) {
        const ember_thread_info *thread = ember_trace_thread(trace, i);
        if ((thread->types & types) == 0)
            continue;
        uint32_t first = thread->first_chunk, last = first + thread->chunk_count - 1;
        while ((ember_trace_chunk(trace, first)->types & types) == 0)
            first++;
        while ((ember_trace_chunk(trace, last)->types & types) == 0)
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

static void on_work(void *middle, const struct thread_state *thread,
                    const struct change *change G_GNUC_UNUSED)
{
    widen(middle, thread->now_ns, thread->now_ns);
}

/* A task may be under way when a recording starts, or when it ends. */
static void on_closed(void *middle, const struct thread_state *thread G_GNUC_UNUSED,
                      const struct activity *closed)
{
    if (closed->kind == ACTIVITY_TASK || closed->kind == ACTIVITY_REGION)
        widen(middle, closed->begin_ns, closed->end_ns);
}

static bool find_middle(const struct trace_metadata *metadata, struct interval *middle,
                        GError **error)
{
    g_autoptr(GArray) chunks = select_outermost(metadata->trace);
    g_autoptr(ember_batch) batch = ember_batch_create();
    const struct observer observer = {middle, WORK_CHANGES, on_work, .closed = on_closed};
    if (chunks->len == 0)
        *middle = (struct interval){0, INT64_MAX};
    for (uint32_t i = 0; i < chunks->len; i++) {
        const uint32_t index = g_array_index(chunks, uint32_t, i);
        const ember_chunk_info *chunk = ember_trace_chunk(metadata->trace, index);
        if (!model_replay(metadata, index, batch, &observer, error))
            return false;
        if (batch->is_gap)
            widen(middle, chunk->begin_ns, chunk->end_ns);
    }
    return true;
}

/* With several processes, MUT lasts from the first that enters it to the last that leaves. */
struct phases {
    bool entered[EMBER_PHASE_EXIT + 1];
    struct interval middle;
};

static void on_phase(void *user, const struct thread_state *thread, const struct change *change)
{
    struct phases *phases = user;
    if (change->phase > EMBER_PHASE_EXIT)
        return;
    phases->entered[change->phase] = true;
    if (change->phase != EMBER_PHASE_INIT)
        widen(&phases->middle, thread->now_ns,
              change->phase == EMBER_PHASE_EXIT ? thread->now_ns : 0);
}

static bool find_phases(const struct trace_metadata *metadata, struct phases *phases,
                        GError **error)
{
    const bool implied = !trace_has(metadata->trace, CHANGE_BIT(PHASE));
    *phases = (struct phases){{implied, implied, implied}, {INT64_MAX, 0}};
    if (implied)
        return find_middle(metadata, &phases->middle, error);
    const struct observer observer = {phases, CHANGE_BIT(PHASE), .change = on_phase};
    const bool ok = model_scan(metadata, &observer, 0, INT64_MAX, NULL, error);
    if (!phases->entered[EMBER_PHASE_EXIT])
        phases->middle.to_ns = INT64_MAX;
    return ok;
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
        g_array_sort(stops, by_leading_int64);
    int64_t total_ns = 0;
    for (uint32_t i = 0; i < stops->len; i++) {
        const struct interval stop = g_array_index(stops, struct interval, i);
        const int64_t end_ns = CLAMP(stop.to_ns, from_ns, to_ns);
        total_ns += MAX(end_ns - MAX(stop.from_ns, from_ns), 0);
        from_ns = end_ns;
    }
    return total_ns;
}

bool summary_measure_phases(struct summary *summary, struct interval *middle, GError **error)
{
    const struct trace_metadata *metadata = summary->model->metadata;
    const struct range *range = &summary->model->range;
    struct phases found;
    if (!find_phases(metadata, &found, error))
        return false;
    middle->from_ns = CLAMP(found.middle.from_ns, range->from_ns, range->to_ns);
    middle->to_ns = CLAMP(found.middle.to_ns, middle->from_ns, range->to_ns);

    static const enum phase phases[] = {PHASE_INIT, PHASE_MUT, PHASE_EXIT};
    const int64_t edges_ns[] = {range->from_ns, middle->from_ns, middle->to_ns, range->to_ns};
    for (size_t i = 0; i < G_N_ELEMENTS(phases); i++) {
        const int64_t gc_ns = stopped_ns(metadata, edges_ns[i], edges_ns[i + 1]);
        summary->phase_ns[phases[i]] = edges_ns[i + 1] - edges_ns[i] - gc_ns;
        summary->phase_ns[PHASE_GC] += gc_ns;
    }
    if (!found.entered[EMBER_PHASE_INIT])
        summary->phase_ns[PHASE_INIT] = UNKNOWN;
    if (!found.entered[EMBER_PHASE_EXIT])
        summary->phase_ns[PHASE_EXIT] = UNKNOWN;
    if (!summary->has_gc)
        summary->phase_ns[PHASE_GC] = UNKNOWN;
    return true;
}
