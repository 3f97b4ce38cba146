#include "import/ghc/os_threads.h"

#include "base/array.h"

enum {
    MILLION = 1000000,
    /* CPU time that the log does not account for is put down to noise below this part of a window.
     */
    LEAST_FOREIGN_PERCENT = 10,
    /* A smaller change in the preempted share is not worth an event. */
    PREEMPTED_STEP_PPM = 10000,
};

/* The part of a safe foreign call that lies in the current window. */
struct call {
    int64_t from_ns, to_ns; /* the second is GHC_NEVER until it returns */
    int64_t work_ns;
    uint32_t haskell_thread;
};

/* A thread of the trace that shows foreign calls, one at a time. */
struct lane {
    struct builder_thread *row;
    int64_t busy_until_ns; /* its latest call ends then, which may not have been written yet */
    int64_t sampled_ns;    /* the time of its latest sample */
    int64_t cpu_ns;
    uint64_t preempted_ppm, asleep_ppm;
    bool is_working;
};

struct os_threads {
    struct conversion *conversion;
    uint32_t capability;
    GArray *windows; /* of os_usage, from the one in which the process began */
    GArray *events;  /* of kept_event, in order; totals are the capability's own */
    uint32_t next_event;

    int64_t window_end_ns;              /* 0 before the first */
    int64_t idle_ns;                    /* in this window */
    int64_t foreign_cpu_ns, own_cpu_ns; /* the lanes' total, and the latest written for the rest */
    uint64_t preempted_ppm;
    GArray *open_calls, *ended_calls; /* of call */
    GArray *held_samples; /* of indexes in `events`: they may be of this window's foreign calls */
    GArray *lanes;
};

static struct os_threads *threads_of(struct conversion *conversion, uint32_t capability)
{
    if (conversion->os_threads[capability] != NULL)
        return conversion->os_threads[capability];
    struct os_threads *const threads = g_new(struct os_threads, 1);
    *threads = (struct os_threads){
        .conversion = conversion,
        .capability = capability,
        .windows = g_array_new(FALSE, TRUE, sizeof(struct os_usage)),
        .events = g_array_new(FALSE, FALSE, sizeof(struct kept_event)),
        .open_calls = g_array_new(FALSE, FALSE, sizeof(struct call)),
        .ended_calls = g_array_new(FALSE, FALSE, sizeof(struct call)),
        .held_samples = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
        .lanes = g_array_new(FALSE, TRUE, sizeof(struct lane)),
    };
    return conversion->os_threads[capability] = threads;
}

void os_threads_destroy(struct os_threads *threads)
{
    if (threads == NULL)
        return;
    GArray *const arrays[] = {threads->windows,     threads->events,       threads->open_calls,
                              threads->ended_calls, threads->held_samples, threads->lanes};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_array_unref(arrays[i]);
    g_free(threads);
}

static int64_t first_window(const struct conversion *conversion)
{
    return conversion->outside->begin_ns / GHC_WINDOW_NS;
}

static struct os_usage *usage_in(struct os_threads *threads, int64_t window)
{
    const guint index = (guint)MAX(window - first_window(threads->conversion), 0);
    if (index >= threads->windows->len)
        g_array_set_size(threads->windows, index + 1);
    return &g_array_index(threads->windows, struct os_usage, index);
}

/* The capability that an OS thread serves at a time. `postings` are the thread's own. */
static struct os_threads *served_at(struct conversion *conversion, const GArray *postings,
                                    int64_t time_ns)
{
    const struct posting *const all = (const struct posting *)postings->data;
    uint32_t after = 0;
    BINARY_SEARCH(after, postings->len, all[after].time_ns <= time_ns);
    return threads_of(conversion, all[after > 0 ? after - 1 : 0].capability);
}

/* Totals become differences here, so that those of several OS threads can be added up. An ordinal
 * field holds its value plus one, or 0 if it has none. */
static void subtract_totals(struct kept_event *event, ember_value *before)
{
    const ember_event_spec *const spec = ember_event_describe(event->type);
    for (uint32_t i = 0; i < spec->field_count; i++) {
        if (spec->fields[i].kind == EMBER_KIND_ORDINAL && before[i].u == 0)
            before[i].u = 1;
        const uint64_t total = MAX(event->field[i].u, before[i].u);
        event->field[i].u = total - before[i].u;
        before[i].u = total;
    }
}

static void add_totals(struct kept_event *event, ember_value *sum)
{
    const ember_event_spec *const spec = ember_event_describe(event->type);
    for (uint32_t i = 0; i < spec->field_count; i++) {
        sum[i].u += event->field[i].u;
        event->field[i].u = sum[i].u + (spec->fields[i].kind == EMBER_KIND_ORDINAL);
    }
}

static void assign_thread(struct conversion *conversion, const struct os_thread *thread,
                          const GArray *postings)
{
    for (guint i = 0; i < thread->windows->len; i++) {
        const int64_t window = thread->first_window + i;
        const struct os_usage own = g_array_index(thread->windows, struct os_usage, i);
        struct os_usage *const sum = usage_in(
            served_at(conversion, postings, window * GHC_WINDOW_NS + GHC_WINDOW_NS / 2), window);
        sum->cpu_ns += own.cpu_ns;
        sum->ready_ns += own.ready_ns;
    }
    ember_value before[2][EMBER_MAX_FIELDS] = {0};
    for (guint i = 0; i < thread->events->len; i++) {
        struct kept_event event = g_array_index(thread->events, struct kept_event, i);
        if (event.type != EMBER_EV_SAMPLE)
            subtract_totals(&event, before[event.type == EMBER_EV_CPU_TOTALS]);
        g_array_append_val(served_at(conversion, postings, event.time_ns)->events, event);
    }
}

void os_threads_assign(struct conversion *conversion)
{
    const GPtrArray *const all = conversion->outside->threads;
    for (guint i = 0; i < all->len; i++) {
        struct os_thread *const thread = all->pdata[i];
        const GArray *const postings =
            g_hash_table_lookup(conversion->postings, GUINT_TO_POINTER((guint)thread->tid));
        thread->is_in_runtime = postings != NULL;
        if (postings != NULL)
            assign_thread(conversion, thread, postings);
    }
    for (uint32_t number = 0; number < GHC_MAX_CAPABILITIES; number++) {
        if (conversion->created_ns[number] == GHC_NEVER && conversion->os_threads[number] == NULL &&
            conversion->log->capability_blocks[number] == NULL)
            continue;
        conversion->outside->first_free_thread = number + 1;
        GArray *const events = threads_of(conversion, number)->events;
        g_array_sort(events, by_leading_int64);
        ember_value sums[2][EMBER_MAX_FIELDS] = {0};
        for (guint i = 0; i < events->len; i++) {
            struct kept_event *const event = &g_array_index(events, struct kept_event, i);
            if (event->type != EMBER_EV_SAMPLE)
                add_totals(event, sums[event->type == EMBER_EV_CPU_TOTALS]);
        }
    }
}

void os_threads_begin_call(struct os_threads *threads, uint32_t haskell_thread, int64_t time_ns)
{
    const struct call call = {time_ns, GHC_NEVER, .haskell_thread = haskell_thread};
    g_array_append_val(threads->open_calls, call);
}

void os_threads_end_call(struct os_threads *threads, uint32_t haskell_thread, int64_t time_ns)
{
    for (guint i = threads->open_calls->len; i-- > 0;) {
        struct call call = g_array_index(threads->open_calls, struct call, i);
        if (call.haskell_thread != haskell_thread)
            continue;
        call.to_ns = time_ns;
        g_array_append_val(threads->ended_calls, call);
        g_array_remove_index(threads->open_calls, i);
        return;
    }
}

static struct lane *lane_at(const struct os_threads *threads, uint32_t index)
{
    return &g_array_index(threads->lanes, struct lane, index);
}

static uint32_t find_free_lane(struct os_threads *threads, int64_t time_ns)
{
    for (uint32_t i = 0; i < threads->lanes->len; i++)
        if (lane_at(threads, i)->busy_until_ns <= time_ns)
            return i;
    struct conversion *const conversion = threads->conversion;
    const struct lane lane = {.row = builder_thread(conversion->builder, conversion->process,
                                                    conversion->outside->first_free_thread++)};
    g_autofree char *name = g_strdup_printf("foreign calls of capability %u", threads->capability);
    GHC_EMIT(lane.row, time_ns, THREAD_NAME, {.text = name});
    ghc_emit_bare(lane.row, time_ns, EMBER_EV_IDLE_BEGIN);
    GHC_EMIT(lane.row, time_ns, THREAD_USAGE, {0});
    g_array_append_val(threads->lanes, lane);
    conversion->has_foreign_work = true;
    return threads->lanes->len - 1;
}

static void rest(struct lane *lane)
{
    if (lane->is_working)
        ghc_emit_bare(lane->row, lane->busy_until_ns, EMBER_EV_IDLE_BEGIN);
    lane->is_working = false;
}

/* A call that goes on from the window before is written as one. */
static void write_call(struct os_threads *threads, const struct call *call)
{

    struct lane *const lane = lane_at(threads, find_free_lane(threads, call->from_ns));
    if (lane->busy_until_ns < call->from_ns)
        rest(lane);
    if (!lane->is_working)
        ghc_emit_bare(lane->row, call->from_ns, EMBER_EV_IDLE_END);
    const uint64_t awake_ppm = (uint64_t)(call->work_ns * MILLION / (call->to_ns - call->from_ns));
    const uint64_t preempted_ppm = threads->preempted_ppm * awake_ppm / MILLION;
    if (preempted_ppm != lane->preempted_ppm || MILLION - awake_ppm != lane->asleep_ppm)
        GHC_EMIT(lane->row, call->from_ns, CPU_SHARE, {lane->preempted_ppm = preempted_ppm},
                 {lane->asleep_ppm = MILLION - awake_ppm});
    const int64_t cpu_ns = call->work_ns * (MILLION - (int64_t)threads->preempted_ppm) / MILLION;
    lane->cpu_ns += cpu_ns;
    threads->foreign_cpu_ns += cpu_ns;
    lane->is_working = true;
    lane->busy_until_ns = call->to_ns;
}

static void write_event(struct builder_thread *row, int64_t time_ns, const struct kept_event *event)
{
    builder_add(row, &(ember_event){time_ns, event->field, event->type});
}

/* Of the lanes that are in a call, the one that has gone longest without a sample gets it. With
 * none, it was the capability's own after all. */
static void write_held_sample(struct os_threads *threads, struct builder_thread *row,
                              const struct kept_event *sample, int64_t now_ns)
{
    struct lane *chosen = NULL;
    for (uint32_t i = 0; i < threads->lanes->len; i++) {
        struct lane *const lane = lane_at(threads, i);
        if (lane->is_working && lane->busy_until_ns >= sample->time_ns &&
            (chosen == NULL || lane->sampled_ns < chosen->sampled_ns))
            chosen = lane;
    }
    if (chosen != NULL)
        write_event(chosen->row, chosen->sampled_ns = sample->time_ns, sample);
    else
        write_event(row, now_ns, sample);
}

/* Leaves in `ended_calls` the parts of calls that worked in the window, in order. The log cannot
 * tell a call that computes from one that sleeps, so the latest calls are taken to be the former.
 */
static void find_working_calls(struct os_threads *threads)
{
    const int64_t to_ns = threads->window_end_ns, from_ns = to_ns - GHC_WINDOW_NS;
    const struct os_usage usage = *usage_in(threads, from_ns / GHC_WINDOW_NS);
    int64_t left_ns = usage.cpu_ns + usage.ready_ns - (GHC_WINDOW_NS - threads->idle_ns);
    GArray *const calls = threads->ended_calls;
    const int64_t least_ns = GHC_WINDOW_NS * LEAST_FOREIGN_PERCENT / 100;
    int64_t worked_ns = 0;
    g_array_append_vals(calls, threads->open_calls->data,
                        left_ns >= least_ns ? threads->open_calls->len : 0);
    g_array_sort(calls, by_leading_int64);
    for (guint i = calls->len; i-- > 0;) {
        struct call *const call = &g_array_index(calls, struct call, i);
        call->from_ns = MAX(call->from_ns, from_ns);
        call->to_ns = call->to_ns == GHC_NEVER ? to_ns : MIN(call->to_ns, to_ns);
        const int64_t length_ns = call->to_ns - call->from_ns;
        const int64_t noise_ns = length_ns * LEAST_FOREIGN_PERCENT / 100;
        call->work_ns = left_ns >= length_ns - noise_ns ? length_ns
                        : left_ns > noise_ns            ? left_ns
                                                        : 0;
        left_ns -= MAX(call->work_ns, 0);
        worked_ns += MAX(call->work_ns, 0);
    }
    if (worked_ns < least_ns)
        g_array_set_size(calls, 0);
}

static void close_window(struct os_threads *threads, struct builder_thread *row, int64_t now_ns)
{
    find_working_calls(threads);
    guint next_call = 0;
    for (guint i = 0; i <= threads->held_samples->len; i++) {
        const struct kept_event *const sample =
            i < threads->held_samples->len
                ? &g_array_index(threads->events, struct kept_event,
                                 g_array_index(threads->held_samples, uint32_t, i))
                : NULL;
        for (; next_call < threads->ended_calls->len; next_call++) {
            struct call *const call = &g_array_index(threads->ended_calls, struct call, next_call);
            if (sample != NULL && call->from_ns > sample->time_ns)
                break;
            if (call->work_ns > 0)
                write_call(threads, call);
        }
        if (sample != NULL)
            write_held_sample(threads, row, sample, now_ns);
    }
    for (uint32_t i = 0; i < threads->lanes->len; i++) {
        struct lane *const lane = lane_at(threads, i);
        if (lane->is_working)
            GHC_EMIT(lane->row, lane->busy_until_ns, CPU_TOTALS, {.i = lane->cpu_ns});
        if (lane->busy_until_ns < threads->window_end_ns)
            rest(lane);
    }
    g_array_set_size(threads->ended_calls, 0);
    g_array_set_size(threads->held_samples, 0);
}

static void open_window(struct os_threads *threads, struct builder_thread *row, int64_t window,
                        int64_t now_ns)
{
    const struct os_usage usage = *usage_in(threads, window);
    const int64_t ppm = usage.ready_ns * MILLION / MAX(usage.cpu_ns + usage.ready_ns, 1);
    if (threads->window_end_ns == 0 ||
        ABS(ppm - (int64_t)threads->preempted_ppm) >= PREEMPTED_STEP_PPM)
        GHC_EMIT(row, now_ns, CPU_SHARE, {threads->preempted_ppm = (uint64_t)ppm});
    /* The time before the capability began was none of its own. */
    threads->idle_ns = threads->window_end_ns == 0 ? now_ns - window * GHC_WINDOW_NS : 0;
    threads->window_end_ns = (window + 1) * GHC_WINDOW_NS;
}

static struct kept_event *next_event(const struct os_threads *threads)
{
    return threads->next_event < threads->events->len
               ? &g_array_index(threads->events, struct kept_event, threads->next_event)
               : NULL;
}

bool os_threads_are_due(const struct os_threads *threads, int64_t time_ns)
{
    const struct kept_event *const event = next_event(threads);
    return time_ns >= threads->window_end_ns || (event != NULL && event->time_ns <= time_ns);
}

/* Calls are written a window late, so those still at work are taken to have gone on. */
static int64_t foreign_cpu_by(const struct os_threads *threads, int64_t time_ns)
{
    int64_t cpu_ns = threads->foreign_cpu_ns;
    for (uint32_t i = 0; i < threads->lanes->len; i++)
        if (lane_at(threads, i)->is_working)
            cpu_ns += time_ns - lane_at(threads, i)->busy_until_ns;
    return cpu_ns;
}

static void write_events_until(struct os_threads *threads, struct builder_thread *row,
                               int64_t from_ns, int64_t to_ns, enum capability_use use)
{
    for (struct kept_event *event; (event = next_event(threads)) != NULL && event->time_ns <= to_ns;
         threads->next_event++) {
        const bool may_be_foreign = event->type == EMBER_EV_SAMPLE &&
                                    threads->open_calls->len > 0 &&
                                    (use == USE_IDLE || (use == USE_OTHER && event->has_callers));
        if (event->type == EMBER_EV_CPU_TOTALS) {
            int64_t *const cpu_ns = &event->field[EMBER_F_CPU_TOTALS_CPU_NS].i;
            *cpu_ns = threads->own_cpu_ns =
                MAX(threads->own_cpu_ns, *cpu_ns - foreign_cpu_by(threads, event->time_ns));
        }
        if (may_be_foreign)
            g_array_append_val(threads->held_samples, threads->next_event);
        else
            write_event(row, MAX(event->time_ns, from_ns), event);
    }
}

void os_threads_follow(struct os_threads *threads, struct builder_thread *row, int64_t from_ns,
                       int64_t to_ns, enum capability_use use)
{
    /* A damaged log can have any time, and windows are made up to it. */
    to_ns = MIN(to_ns, threads->conversion->outside->end_ns);
    if (threads->window_end_ns == 0)
        open_window(threads, row, from_ns / GHC_WINDOW_NS, from_ns);
    for (int64_t now_ns = from_ns;;) {
        const int64_t until_ns = MIN(to_ns, threads->window_end_ns);
        write_events_until(threads, row, now_ns, until_ns, use);
        threads->idle_ns += use == USE_IDLE ? MAX(until_ns - now_ns, 0) : 0;
        now_ns = MAX(now_ns, until_ns);
        if (until_ns < threads->window_end_ns)
            return;
        close_window(threads, row, now_ns);
        open_window(threads, row, threads->window_end_ns / GHC_WINDOW_NS, now_ns);
    }
}

void os_threads_finish(struct os_threads *threads, struct builder_thread *row, int64_t from_ns,
                       enum capability_use use)
{
    const int64_t end_ns = MAX(threads->conversion->outside->end_ns, from_ns);
    os_threads_follow(threads, row, from_ns, end_ns, use);
    while (threads->open_calls->len > 0)
        os_threads_end_call(
            threads,
            g_array_index(threads->open_calls, struct call, threads->open_calls->len - 1)
                .haskell_thread,
            end_ns);
    threads->idle_ns += MAX(threads->window_end_ns - end_ns, 0);
    close_window(threads, row, end_ns);
}

uint32_t os_threads_peak_with_calls(const struct conversion *conversion)
{
    int64_t peak_ns = 0;
    bool has_more = conversion->has_foreign_work;
    for (guint window = 0; has_more; window++) {
        int64_t sum_ns = 0;
        has_more = false;
        for (uint32_t i = 0; i < MIN(conversion->outside->first_free_thread, GHC_MAX_CAPABILITIES);
             i++) {
            const struct os_threads *const threads = conversion->os_threads[i];
            if (threads == NULL || window >= threads->windows->len)
                continue;
            const struct os_usage usage = g_array_index(threads->windows, struct os_usage, window);
            sum_ns += usage.cpu_ns + usage.ready_ns;
            has_more = true;
        }
        peak_ns = MAX(peak_ns, sum_ns);
    }
    return (uint32_t)((peak_ns + GHC_WINDOW_NS / 2) / GHC_WINDOW_NS);
}
