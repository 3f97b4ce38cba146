/* Chooses the chunks, and runs them through the interpreter. */
#include <string.h>

#include "model/tasks.h"

/* These add up, or last, from wherever they happen. If a trace has any, no chunk can be skipped. */
#define CUMULATIVE_CHANGES                                                                         \
    (CHANGE_BIT(SUSPEND) | CHANGE_BIT(RENAME) | CHANGE_BIT(SPARK_TOTALS) | SPARK_STEP_CHANGES |    \
     CHANGE_BIT(ALLOCATED) | CHANGE_BIT(STRETCH))

void interpreter_oddity(const struct interpreter *interpreter, enum oddity oddity, uint32_t thread,
                        int64_t time_ns)
{
    struct model_oddity *found = &interpreter->model->oddities[oddity];
    if (range_holds(&interpreter->range, time_ns) &&
        (found->count++ == 0 || time_ns < found->first_ns)) {
        found->first_ns = time_ns;
        found->first_thread = thread;
    }
}

void model_add_sites(struct model *model, uint32_t count)
{
    if (count > model->site_capacity) {
        model->site_capacity = 2 * count;
        model->sites = g_renew(struct model_site, model->sites, model->site_capacity);
    }
    memset(model->sites + model->site_count, 0, (count - model->site_count) * sizeof *model->sites);
    model->site_count = count;
}

/* Each thread starts at the last chunk before the range whose context is whole. */
static GArray *select_chunks(const ember_trace *trace, const struct model_options *options)
{
    const bool from_the_start =
        options->from_the_start || (!options->states_only && trace_has(trace, CUMULATIVE_CHANGES));
    GArray *chunks = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t index = 0; index < ember_trace_describe(trace)->thread_count; index++) {
        const ember_thread_info *thread = ember_trace_thread(trace, index);
        const uint32_t end = thread->first_chunk + thread->chunk_count;
        uint32_t first = thread->first_chunk;
        for (uint32_t chunk = first; chunk < end && !from_the_start; chunk++) {
            const ember_chunk_info *info = ember_trace_chunk(trace, chunk);
            if (info->begin_ns >= options->range.from_ns)
                break;
            if (!info->partial_context && info->event_count > 0)
                first = chunk;
        }
        for (; first < end && ember_trace_chunk(trace, first)->begin_ns <= options->range.last_ns;
             first++)
            g_array_append_val(chunks, first);
    }
    return chunks;
}

static void reach_watermark(const struct interpreter *interpreter, int64_t watermark_ns)
{
    if (interpreter->tasks != NULL)
        tasks_sweep(interpreter, watermark_ns);
    for (uint32_t i = 0; i < interpreter->observer_count; i++)
        if (interpreter->observers[i].watermark != NULL)
            interpreter->observers[i].watermark(interpreter->observers[i].user, watermark_ns);
}

/* A thread has a state only from its first chunk until nothing more can happen to it. A trace may
 * have far more threads than are ever alive at once. */
struct pass {
    struct interpreter interpreter;
    struct thread_state **threads;
};

static int64_t end_in_range_ns(const struct model *model, uint32_t thread)
{
    return MIN(model->threads[thread].life.to_ns, model->range.to_ns);
}

static void retire_thread(struct pass *pass, uint32_t index)
{
    struct model *model = pass->interpreter.model;
    struct model_thread *totals = &model->threads[index];
    g_autofree struct thread_state *thread = g_steal_pointer(&pass->threads[index]);
    totals->was_worker |= thread->was_worker;
    totals->waits_for_others = thread->waits_for_others;
    totals->totals_before = thread->totals_before;
    totals->totals = thread->totals;
    totals->lost_events = thread->lost_events;
    model->lost_events += thread->lost_events;
    thread_finish(thread);
}

/* Whether a thread that has had all its events has no time left to pass, and nothing to close. */
static bool is_over(const struct model *model, const struct thread_state *thread)
{
    for (uint32_t i = 0; i < EMBER_NESTING_COUNT; i++)
        if (thread->stacks[i].count > 0)
            return false;
    return thread->now_ns >= end_in_range_ns(model, thread->index);
}

static bool interpret_run(void *user, const struct walk_run *run, GError **error)
{
    struct pass *pass = user;
    struct model *model = pass->interpreter.model;
    struct thread_state **thread = &pass->threads[run->thread];
    if (run->first == 0) {
        reach_watermark(&pass->interpreter, run->watermark_ns);
        if (*thread == NULL)
            thread_init(*thread = g_new(struct thread_state, 1), &pass->interpreter, run->thread,
                        model->threads[run->thread].state_ns);
    }
    if (!thread_interpret(*thread, run, error))
        return false;
    if (run->end == run->batch->event_count) {
        const ember_thread_info *info = model->threads[run->thread].info;
        if (run->batch->chunk + 1 == info->first_chunk + info->chunk_count &&
            is_over(model, *thread))
            retire_thread(pass, run->thread);
    }
    return true;
}

static bool interpret_trace(struct model *model, const struct model_options *options,
                            GError **error)
{
    ember_trace *trace = model->metadata->trace;
    g_autofree struct thread_state **threads = g_new0(struct thread_state *, model->thread_count);
    struct pass pass = {.threads = threads};
    struct interpreter *interpreter = &pass.interpreter;
    interpreter_init(interpreter, model, options->observers, options->observer_count);
    if (!options->states_only && !options->without_tasks)
        interpreter->tasks = tasks_create(model);

    g_autoptr(GArray) chunks = select_chunks(trace, options);
    const enum walk_order order =
        trace_has(trace, CHANGE_BIT(SUSPEND)) ? WALK_BY_TIME : options->order;
    const bool ok = walk_with(options->workers, trace, chunks, order, interpret_run, &pass,
                              options->progress, error);
    for (uint32_t i = 0; i < model->thread_count; i++) {
        if (threads[i] == NULL)
            continue;
        if (ok)
            thread_close(threads[i], end_in_range_ns(model, i));
        retire_thread(&pass, i);
    }
    if (interpreter->tasks == NULL)
        return ok;
    const bool retired = ok && tasks_retire_all(interpreter, options->progress, error);
    tasks_destroy(interpreter->tasks);
    return retired;
}

struct model *model_create(const struct trace_metadata *metadata,
                           const struct model_options *options, GError **error)
{
    struct model *model = g_new(struct model, 1);
    *model = (struct model){
        .metadata = metadata,
        .range = options->range,
        .cores = options->cores,
        .threads = g_new(struct model_thread, metadata->thread_count),
        .thread_count = metadata->thread_count,
    };
    task_map_init(&model->waits, sizeof(struct model_wait));
    for (uint32_t i = 0; i < model->thread_count; i++) {
        const ember_thread_info *info = ember_trace_thread(metadata->trace, i);
        model->threads[i] = (struct model_thread){
            .info = info,
            .life = metadata_thread_life(metadata, i),
            .name = metadata->threads[i].name,
            .tid = metadata->threads[i].tid,
            .site = metadata->threads[i].site,
            .was_worker = (info->types & EMBER_BIT(WORKER_BEGIN)) != 0,
        };
    }
    if (!interpret_trace(model, options, error) ||
        (!options->states_only && !cores_count(model, error))) {
        model_destroy(model);
        return NULL;
    }
    const uint64_t source_events = ember_trace_describe(metadata->trace)->source_event_count;
    if (source_events != 0 && range_is_whole(&model->range, metadata->trace))
        model->events = source_events;
    return model;
}

bool model_thread_is_shown(const struct model *model, uint32_t thread)
{
    const struct model_thread *found = &model->threads[thread];
    return found->info->id != EMBER_NO_THREAD && found->life.from_ns <= model->range.last_ns &&
           found->life.to_ns >= model->range.from_ns;
}

void model_destroy(struct model *model)
{
    if (model == NULL)
        return;
    for (uint32_t i = 0; i < model->site_count; i++) {
        histogram_finish(&model->sites[i].tasks);
        histogram_finish(&model->sites[i].spans);
    }
    task_map_finish(&model->waits);
    g_free(model->sites);
    g_free(model->threads);
    g_free(model);
}
