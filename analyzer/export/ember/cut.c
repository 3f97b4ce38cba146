#include "export/ember/cut.h"

#include <string.h>

#include "export/ember/crossing.h"

struct cut_thread {
    int64_t now_ns;
    uint64_t events_at_start;
};

struct cut {
    struct copier *copier;
    const struct trace_metadata *metadata;
    struct range range;
    struct crossing crossing;
    struct cut_thread *threads;
};

static struct carried_task *carried_task(const struct cut *cut, uint32_t process, ember_value id)
{
    return task_map_find(&cut->crossing.tasks, process, id.u);
}

/* A task that had started is spawned where it next runs, so that this run is no steal. */
static void introduce(const struct cut *cut, uint32_t thread, uint32_t process,
                      const ember_event *event)
{
    if (event->type != EMBER_EV_TASK_RUN && event->type != EMBER_EV_TASK_CLAIM)
        return;
    struct carried_task *task = carried_task(cut, process, event->field[EMBER_F_TASK_RUN_TASK]);
    if (task == NULL || !task->started || task->introduced)
        return;
    task->introduced = true;
    copier_add(cut->copier, thread,
               &(ember_event){event->time_ns, task->spawn, EMBER_EV_TASK_SPAWN});
}

/* Whether a thread began before an instant, and has not ended before it. */
static bool lives_across(const struct cut *cut, uint32_t thread, int64_t time_ns)
{
    const struct interval life = metadata_thread_life(cut->metadata, thread);
    return life.from_ns < time_ns && life.to_ns >= time_ns;
}

static bool process_lives_across(const struct cut *cut, uint32_t process, int64_t time_ns)
{
    const ember_process_info *info = cut->metadata->processes[process].info;
    return info->begin_ns < time_ns && info->end_ns >= time_ns;
}

/* `edge_ns` is the first instant after the edge, and `time_ns` the time to give the event. */
static void put_carried(const struct cut *cut, const struct carried *carried, int64_t edge_ns,
                        int64_t time_ns)
{
    if (carried->type == 0 || !process_lives_across(cut, carried->process, edge_ns))
        return;
    ember_value field[EMBER_MAX_FIELDS];
    memcpy(field, carried->field, ember_event_describe(carried->type)->field_count * sizeof *field);
    const ember_event event = {time_ns, field, carried->type};
    const uint64_t moved_ns = (uint64_t)(time_ns - carried->time_ns);
    if (event.type == EMBER_EV_PROCESS_BEGIN && field[EMBER_F_PROCESS_BEGIN_WALL_NS].u != 0)
        field[EMBER_F_PROCESS_BEGIN_WALL_NS].u += moved_ns;
    if (event.type == EMBER_EV_STRETCH)
        field[EMBER_F_STRETCH_DURATION_NS].u = MIN(field[EMBER_F_STRETCH_DURATION_NS].u - moved_ns,
                                                   (uint64_t)(cut->range.to_ns - time_ns));
    if (event.type == EMBER_EV_TASK_SPAWN) {
        const struct carried_task *task =
            carried_task(cut, carried->process, field[EMBER_F_TASK_SPAWN_TASK]);
        g_assert(task != NULL); /* a spawn is carried only with its task */
        memcpy(field, task->spawn, sizeof task->spawn);
    }

    if (lives_across(cut, carried->thread, edge_ns)) {
        introduce(cut, carried->thread, carried->process, &event);
        copier_add(cut->copier, carried->thread, &event);
    } else if (!carried->of_thread) {
        copier_add_to_process(cut->copier, carried->process, &event);
    }
}

static void put_start(const struct cut *cut)
{
    const int64_t from_ns = cut->range.from_ns;
    for (uint32_t i = 0; i < cut->metadata->thread_count; i++) {
        if (ember_trace_thread(cut->metadata->trace, i)->begin_ns >= from_ns)
            continue;
        cut->copier->in_step[i] = true;
        const struct thread_metadata *thread = &cut->metadata->threads[i];
        const ember_value field[EMBER_FIELDS_THREAD_BEGIN] = {{thread->tid}, {thread->site}};
        if (lives_across(cut, i, from_ns))
            copier_add(cut->copier, i, &(ember_event){from_ns, field, EMBER_EV_THREAD_BEGIN});
    }
    for (guint i = 0; i < cut->crossing.before->len; i++)
        put_carried(cut, cut->crossing.before->pdata[i], from_ns, from_ns);
}

static void put_end(const struct cut *cut)
{
    if (cut->range.last_ns == cut->range.to_ns) /* The trace ends here too. */
        return;
    const int64_t to_ns = cut->range.to_ns;
    for (guint i = 0; i < cut->crossing.after->len; i++)
        put_carried(cut, cut->crossing.after->pdata[i], to_ns, to_ns);
    const ember_value field[EMBER_FIELDS_PROCESS_END] = {
        [EMBER_F_PROCESS_END_STATUS].i = -1,
        [EMBER_F_PROCESS_END_CONTINUES].u = EMBER_FLAG_TRUE,
    };
    for (uint32_t i = 0; i < cut->metadata->process_count; i++)
        if (process_lives_across(cut, i, to_ns))
            copier_add_to_process(cut->copier, i,
                                  &(ember_event){to_ns, field, EMBER_EV_PROCESS_END});
}

/* Whether an event tells of something outside the range. */
static bool leads_out(const struct cut *cut, uint32_t thread, uint32_t process,
                      const ember_event *event)
{
    const struct task_map *tasks = &cut->crossing.known_tasks;
    const ember_value *field = event->field;
    switch (event->type) {
    case EMBER_EV_TASK_DEPEND:
        return !idset_has(tasks, process, field[EMBER_F_TASK_DEPEND_BEFORE].u) ||
               !idset_has(tasks, process, field[EMBER_F_TASK_DEPEND_AFTER].u);
    case EMBER_EV_TASK_JOIN:
    case EMBER_EV_TASK_ACCESS:
    case EMBER_EV_TASK_NAME:
    case EMBER_EV_TASK_WAKE:
        return !idset_has(tasks, process, field[0].u);
    case EMBER_EV_AWAIT:
        return !idset_has(&cut->crossing.posted_keys,
                          message_scope(process, field[EMBER_F_AWAIT_REACH]),
                          field[EMBER_F_AWAIT_KEY].u);
    case EMBER_EV_THREAD_USAGE:
    case EMBER_EV_CPU_TOTALS: { /* Nothing says how much of them fell in the range. */
        const struct interval life = metadata_thread_life(cut->metadata, thread);
        return !range_holds(&cut->range, life.from_ns) || !range_holds(&cut->range, life.to_ns);
    }
    default:
        return false;
    }
}

static void subtract(ember_value *total, uint64_t amount)
{
    total->u -= MIN(total->u, amount);
}

/* Whether an event's figures may count something outside the range. */
static bool needs_clipping(const ember_event *event)
{
    return event->type == EMBER_EV_STRETCH || event->type == EMBER_EV_HEAP_ALLOCATED ||
           event->type == EMBER_EV_SPARK_TOTALS ||
           (event->type == EMBER_EV_SAMPLE &&
            event->field[EMBER_F_SAMPLE_STATE].u == EMBER_SAMPLE_ASLEEP);
}

static void clip(const struct cut *cut, uint32_t thread, uint32_t type, ember_value *field)
{
    const struct thread_totals *before = &cut->crossing.model->threads[thread].totals_before;
    if (type == EMBER_EV_STRETCH) {
        const uint64_t left_ns = (uint64_t)(cut->range.to_ns - cut->threads[thread].now_ns);
        field[EMBER_F_STRETCH_DURATION_NS].u = MIN(field[EMBER_F_STRETCH_DURATION_NS].u, left_ns);
    } else if (type == EMBER_EV_SAMPLE) {
        const uint64_t within_ns = (uint64_t)(cut->threads[thread].now_ns - cut->range.from_ns);
        field[EMBER_F_SAMPLE_DURATION_NS].u = MIN(field[EMBER_F_SAMPLE_DURATION_NS].u, within_ns);
    } else if (type == EMBER_EV_HEAP_ALLOCATED) {
        subtract(&field[EMBER_F_HEAP_ALLOCATED_BYTES], before->allocated_bytes);
    } else {
        const uint64_t *sparks = before->sparks.count;
        subtract(&field[EMBER_F_SPARK_TOTALS_POOLED], sparks[SPARKS_POOLED]);
        subtract(&field[EMBER_F_SPARK_TOTALS_DUD], sparks[FATE_DUD]);
        subtract(&field[EMBER_F_SPARK_TOTALS_OVERFLOWED], sparks[FATE_OVERFLOWED]);
        subtract(&field[EMBER_F_SPARK_TOTALS_CONVERTED], sparks[FATE_CONVERTED]);
        subtract(&field[EMBER_F_SPARK_TOTALS_GCD], sparks[FATE_GCD]);
        subtract(&field[EMBER_F_SPARK_TOTALS_FIZZLED], sparks[FATE_FIZZLED]);
        if (thread == cut->crossing.heir)
            field[EMBER_F_SPARK_TOTALS_POOLED].u += cut->crossing.inherited_sparks;
    }
}

static void put_inner(const struct cut *cut, uint32_t thread, uint32_t process, ember_event event)
{
    struct cut_thread *own = &cut->threads[thread];
    if (own->now_ns == cut->range.from_ns &&
        idset_has(&cut->crossing.stale_ends, thread, own->events_at_start++))
        return;
    if (leads_out(cut, thread, process, &event))
        return;
    event.time_ns = MAX(event.time_ns, cut->range.from_ns);

    ember_value field[EMBER_MAX_FIELDS];
    if (needs_clipping(&event)) {
        memcpy(field, event.field, ember_event_describe(event.type)->field_count * sizeof *field);
        event.field = field;
        clip(cut, thread, event.type, field);
    }
    introduce(cut, thread, process, &event);
    copier_add(cut->copier, thread, &event);
}

static bool put_run(void *user, const struct walk_run *run, GError **error)
{
    const struct cut *cut = user;
    const ember_trace *trace = cut->metadata->trace;
    const uint32_t process = ember_trace_thread(trace, run->thread)->process;
    struct cut_thread *own = &cut->threads[run->thread];
    if (run->first == 0) {
        own->now_ns = MAX(own->now_ns, ember_trace_chunk(trace, run->batch->chunk)->begin_ns);
        if (!copier_begin_chunk(cut->copier, run, error))
            return false;
    }
    for (uint32_t i = run->first; i < run->end; i++) {
        own->now_ns = MAX(own->now_ns, run->batch->events[i].time_ns);
        if (range_holds(&cut->range, own->now_ns))
            put_inner(cut, run->thread, process, run->batch->events[i]);
    }
    return true;
}

static bool put_range(const struct cut *cut, GError **error)
{
    ember_trace *trace = cut->metadata->trace;
    /* A task that moves between threads must be introduced at its first run. */
    const bool suspends = trace_has(trace, CHANGE_BIT(SUSPEND));
    g_autoptr(GArray) chunks =
        walk_select(trace, UINT64_MAX, cut->range.from_ns, cut->range.last_ns);
    put_start(cut);
    if (!walk(trace, chunks, suspends ? WALK_BY_TIME : WALK_BY_CHUNK, put_run, (void *)cut,
              cut->copier->job->progress, error))
        return false;
    put_end(cut);
    return true;
}

bool cut_range(struct copier *copier, GError **error)
{
    const struct export_job *job = copier->job;
    g_autofree struct cut_thread *threads = g_new0(struct cut_thread, job->metadata->thread_count);
    struct cut cut = {
        .copier = copier, .metadata = job->metadata, .range = job->range, .threads = threads};
    const bool done = crossing_init(&cut.crossing, job, error) && put_range(&cut, error);
    crossing_finish(&cut.crossing);
    return done;
}
