#include "recorder/log_merge.h"

#include "import/ghc/outside.h"
#include "import/renumbering.h"
#include "model/model.h"
#include "record/drain/drain.h"

/* A thread outside the runtime is left out if it ran for less than this part of the process's life,
 * as the runtime's timer does. */
enum { LEAST_SHOWN_PERCENT = 2 };

struct merge {
    ember_trace *trace;
    struct trace_metadata *metadata;
    struct builder *builder;
    struct renumbering renumbering;
    GStringChunk *texts;
    ember_batch *batch;
};

typedef void event_visitor(struct merge *merge, const ember_event *event, void *user);

static bool visit_thread(struct merge *merge, uint32_t thread, event_visitor *visit, void *user,
                         GError **error)
{
    const ember_thread_info *const info = ember_trace_thread(merge->trace, thread);
    for (uint32_t i = 0; i < info->chunk_count; i++) {
        ember_error failure;
        if (!ember_trace_read(merge->trace, info->first_chunk + i, merge->batch, &failure))
            return error_set(error, ERROR_FAILED, "%s", failure.message);
        for (uint32_t k = 0; i == 0 && k < merge->batch->context_count; k++)
            visit(merge, &merge->batch->context[k], user);
        for (uint32_t k = 0; k < merge->batch->event_count; k++)
            visit(merge, &merge->batch->events[k], user);
    }
    return true;
}

static void copy_event(struct merge *merge, const ember_event *event, void *row)
{
    ember_value fields[EMBER_MAX_FIELDS];
    const ember_event copy = renumbering_apply(&merge->renumbering, event, fields);
    builder_add(row, &copy);
}

static bool copy_process(struct merge *merge, const ember_process_info *process, GError **error)
{
    for (uint32_t i = process->first_thread; i < process->first_thread + process->thread_count; i++)
        if (!visit_thread(merge, i, copy_event,
                          builder_thread(merge->builder, process->id,
                                         ember_trace_thread(merge->trace, i)->id),
                          error))
            return false;
    builder_facts(merge->builder, process->id)->repaired = process->repaired;
    return true;
}

static bool is_of_process(uint32_t type)
{
    return type == EMBER_EV_PROCESS_BEGIN || type == EMBER_EV_PROCESS_END ||
           type == EMBER_EV_INFO || type == EMBER_EV_UNSEEN;
}

/* The ids of tasks and of threads mean something else in a log. */
static void copy_if_harmless(struct merge *merge, const ember_event *event, void *row)
{
    if (!is_of_process(event->type) &&
        ember_event_describe(event->type)->event_class != EMBER_CLASS_TASKS &&
        event->type != EMBER_EV_WORKER_BEGIN && event->type != EMBER_EV_WORKER_END &&
        event->type != EMBER_EV_LOCK_HOLDER)
        copy_event(merge, event, row);
}

static void keep(struct merge *merge, const ember_event *event, GArray *kept_events)
{
    struct kept_event kept = {.time_ns = event->time_ns, .type = event->type};
    renumbering_apply(&merge->renumbering, event, kept.field);
    const ember_event_spec *const spec = ember_event_describe(event->type);
    for (uint32_t i = 0; i < spec->field_count; i++)
        if (spec->fields[i].kind == EMBER_KIND_TEXT)
            kept.field[i].text = g_string_chunk_insert_const(merge->texts, kept.field[i].text);
    if (event->type == EMBER_EV_SAMPLE)
        kept.has_callers =
            ember_trace_stack(merge->trace, (uint32_t)event->field[EMBER_F_SAMPLE_STACK].u)->depth >
            1;
    g_array_append_val(kept_events, kept);
}

/* What the preloads can tell and cannot, and the lines that they lacked, no longer hold. */
static bool is_outdated(const ember_event *event)
{
    if (event->type == EMBER_EV_UNSEEN)
        return !event->field[EMBER_F_UNSEEN_MISSING].u &&
               strstr(event->field[EMBER_F_UNSEEN_WHAT].text, "why they waited") != NULL;
    const char *const key = event->type == EMBER_EV_INFO ? event->field[EMBER_F_INFO_KEY].text : "";
    return strcmp(key, "capabilities") == 0 || strcmp(key, "note") == 0;
}

/* Sorts an event into the last of the threads, or the process's own. */
static void gather_event(struct merge *merge, const ember_event *event, void *user)
{
    struct ghc_outside *const outside = user;
    struct os_thread *const thread = outside->threads->pdata[outside->threads->len - 1];
    if (is_of_process(event->type) && !is_outdated(event))
        keep(merge, event, outside->process_events);
    else if (event->type == EMBER_EV_CPU_TOTALS || event->type == EMBER_EV_THREAD_USAGE ||
             (event->type == EMBER_EV_SAMPLE &&
              event->field[EMBER_F_SAMPLE_STATE].u != EMBER_SAMPLE_ASLEEP))
        keep(merge, event, thread->events);
}

static void gather_slice(void *user, const struct thread_state *seen, int64_t from_ns,
                         int64_t to_ns, enum state state)
{
    (void)seen;
    struct os_thread *const thread = user;
    if (state == STATE_IDLE || state == STATE_WAITING || state == STATE_UNKNOWN)
        return;
    for (int64_t window = MAX(from_ns / GHC_WINDOW_NS, thread->first_window);
         window * GHC_WINDOW_NS < to_ns; window++) {
        const guint index = (guint)(window - thread->first_window);
        if (index >= thread->windows->len)
            g_array_set_size(thread->windows, index + 1);
        struct os_usage *const usage = &g_array_index(thread->windows, struct os_usage, index);
        *(state == STATE_PREEMPTED ? &usage->ready_ns : &usage->cpu_ns) +=
            MIN(to_ns, (window + 1) * GHC_WINDOW_NS) - MAX(from_ns, window * GHC_WINDOW_NS);
    }
}

static void destroy_thread(void *pointer)
{
    struct os_thread *const thread = pointer;
    g_array_unref(thread->windows);
    g_array_unref(thread->events);
    g_free(thread);
}

static bool gather_thread(struct merge *merge, uint32_t index, struct ghc_outside *outside,
                          GError **error)
{
    const ember_thread_info *const info = ember_trace_thread(merge->trace, index);
    struct os_thread *const thread = g_new(struct os_thread, 1);
    *thread = (struct os_thread){
        .tid = merge->metadata->threads[index].tid,
        .first_window = info->begin_ns / GHC_WINDOW_NS,
        .windows = g_array_new(FALSE, TRUE, sizeof(struct os_usage)),
        .events = g_array_new(FALSE, FALSE, sizeof(struct kept_event)),
    };
    g_ptr_array_add(outside->threads, thread);
    const struct observer observer = {.user = thread, .slice = gather_slice};
    for (uint32_t i = 0; i < info->chunk_count; i++)
        if (!model_replay(merge->metadata, info->first_chunk + i, merge->batch, &observer, error))
            return false;
    return visit_thread(merge, index, gather_event, outside, error);
}

static bool is_worth_a_row(const struct os_thread *thread, const struct ghc_outside *outside)
{
    int64_t cpu_ns = 0;
    for (guint i = 0; i < thread->windows->len; i++)
        cpu_ns += g_array_index(thread->windows, struct os_usage, i).cpu_ns;
    return !thread->is_in_runtime && cpu_ns > GHC_WINDOW_NS &&
           cpu_ns * 100 >= (outside->end_ns - outside->begin_ns) * LEAST_SHOWN_PERCENT;
}

/* The wall clock's time at the trace's time 0, as one process saw it. */
static int64_t wall_origin_ns(const struct process_metadata *process)
{
    return (int64_t)process->wall_ns - process->info->begin_ns;
}

static bool convert_process(struct merge *merge, const struct process_metadata *process, int log_fd,
                            const struct ghc_identity *identity, GError **error)
{
    const ember_process_info *const info = process->info;
    g_autoptr(GArray) process_events = g_array_new(FALSE, FALSE, sizeof(struct kept_event));
    g_autoptr(GPtrArray) threads = g_ptr_array_new_with_free_func(destroy_thread);
    struct ghc_outside outside = {
        .process = info->id,
        .begin_ns = info->begin_ns,
        .end_ns = info->end_ns,
        .origin_ns = CLAMP((int64_t)identity->wall_ns - wall_origin_ns(process), info->begin_ns,
                           info->end_ns),
        .cpus = process->cpus,
        .process_events = process_events,
        .threads = threads,
    };
    for (uint32_t i = 0; i < info->thread_count; i++)
        if (!gather_thread(merge, info->first_thread + i, &outside, error))
            return false;
    if (!ghc_convert_with_outside(log_fd, &outside, merge->builder, error))
        return false;
    for (uint32_t i = 0; i < info->thread_count; i++)
        if (is_worth_a_row(threads->pdata[i], &outside) &&
            !visit_thread(merge, info->first_thread + i, copy_if_harmless,
                          builder_thread(merge->builder, info->id, outside.first_free_thread++),
                          error))
            return false;
    return true;
}

static void note_missing_log(struct merge *merge, const struct process_metadata *process,
                             const char *remedy, GArray *all_unseen)
{
    g_autofree char *name = command_program(process->command, NULL);
    g_autofree char *what = g_strdup_printf(
        "`%s` is a Haskell program that %s, so the trace has its OS threads, and not its Haskell "
        "threads, sparks or collections.",
        name, remedy != NULL ? "could not write an eventlog" : "did not finish its eventlog");
    const struct ember_unseen unseen = {
        g_intern_string(what),
        remedy != NULL ? remedy
                       : "GHC writes the log as it exits, so stop it with Ctrl+C or SIGINT. If it "
                         "did exit, rebuild it with `ghc -rtsopts`.",
        false};
    const ember_value field[EMBER_FIELDS_UNSEEN] = {{.text = unseen.what}, {.text = unseen.advice}};
    builder_add(builder_thread(merge->builder, process->info->id, EMBER_NO_THREAD),
                &(ember_event){process->info->end_ns, field, EMBER_EV_UNSEEN});
    for (guint i = 0; i < all_unseen->len; i++)
        if (g_array_index(all_unseen, struct ember_unseen, i).what == unseen.what)
            return;
    g_array_append_val(all_unseen, unseen);
}

/* The index of the program that had that pid nearest to that time, or the count. */
static uint32_t find_process(const struct merge *merge, const struct haskell_process *wanted)
{
    uint32_t found = merge->metadata->process_count;
    int64_t least_ns = INT64_MAX;
    for (uint32_t i = 0; i < merge->metadata->process_count; i++) {
        const struct process_metadata *const process = &merge->metadata->processes[i];
        const int64_t time_ns = (int64_t)wanted->wall_ns - wall_origin_ns(process);
        const int64_t apart_ns =
            MAX(process->info->begin_ns - time_ns, time_ns - process->info->end_ns);
        if (process->pid == wanted->pid && apart_ns < least_ns) {
            found = i;
            least_ns = apart_ns;
        }
    }
    return found;
}

static bool merge_process(struct merge *merge, const struct process_metadata *process,
                          const struct haskell_process *haskell, GArray *unseen, GError **error)
{
    struct ghc_identity identity;
    /* A file of the user's may have been written over by a later process. */
    if (haskell != NULL && haskell->log_fd >= 0 && ghc_identify(haskell->log_fd, &identity) &&
        (haskell->log_path == NULL || identity.pid == haskell->pid))
        return convert_process(merge, process, haskell->log_fd, &identity, error);
    if (!copy_process(merge, process->info, error))
        return false;
    if (haskell != NULL)
        note_missing_log(merge, process, haskell->remedy, unseen);
    return true;
}

static bool merge_all(struct merge *merge, const GArray *processes, GArray *unseen, GError **error)
{
    const uint32_t count = merge->metadata->process_count;
    g_autofree const struct haskell_process **by_index =
        g_new0(const struct haskell_process *, count + 1);
    for (guint i = 0; i < processes->len; i++) {
        const struct haskell_process *const haskell =
            &g_array_index(processes, struct haskell_process, i);
        by_index[find_process(merge, haskell)] = haskell;
    }
    for (uint32_t i = 0; i < count; i++)
        if (!merge_process(merge, &merge->metadata->processes[i], by_index[i], unseen, error))
            return false;
    return builder_finish(merge->builder, error);
}

bool log_merge(int trace_fd, const GArray *processes, int out_fd, GArray *unseen, GError **error)
{
    ember_error failure;
    struct merge merge = {.trace = ember_trace_open_fds(&trace_fd, 1, &failure)};
    if (merge.trace == NULL)
        return error_set(error, ERROR_FAILED, "%s", failure.message);
    merge.metadata = metadata_create(merge.trace, NULL, error);
    merge.builder = builder_create(out_fd);
    merge.texts = g_string_chunk_new(1024);
    merge.batch = ember_batch_create();
    if (merge.batch == NULL)
        g_abort(); /* as GLib does without memory */
    renumbering_init(&merge.renumbering, merge.trace, merge.builder);

    const bool done = merge.metadata != NULL && merge_all(&merge, processes, unseen, error);

    renumbering_finish(&merge.renumbering);
    ember_batch_destroy(merge.batch);
    g_string_chunk_free(merge.texts);
    builder_destroy(merge.builder);
    metadata_destroy(merge.metadata);
    ember_trace_close(merge.trace);
    return done;
}
