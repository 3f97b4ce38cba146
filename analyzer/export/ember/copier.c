#include "export/ember/copier.h"

static void edit_site(void *redactor, ember_site_info *site)
{
    redact_site(redactor, site);
}

static void edit_frame(void *redactor, ember_frame_info *frame)
{
    redact_frame(redactor, frame);
}

void copier_init(struct copier *copier, const struct export_job *job, int fd)
{
    const ember_trace_info *info = ember_trace_describe(job->metadata->trace);
    *copier = (struct copier){
        .job = job,
        .builder = builder_create(fd),
        .redactor = job->redacts ? redactor_create(job->metadata) : NULL,
        .threads = g_new0(struct builder_thread *, info->thread_count),
        .in_step = g_new0(bool, info->thread_count),
        .written = g_new0(bool, info->process_count),
        .damaged = g_new0(bool, info->process_count),
    };
    renumbering_init(&copier->renumbering, job->metadata->trace, copier->builder);
    if (copier->redactor != NULL) {
        copier->renumbering.edit_site = edit_site;
        copier->renumbering.edit_frame = edit_frame;
        copier->renumbering.user = copier->redactor;
    }
}

void copier_finish(struct copier *copier)
{
    builder_destroy(copier->builder);
    redactor_destroy(copier->redactor);
    g_free(copier->threads);
    renumbering_finish(&copier->renumbering);
    g_free(copier->in_step);
    g_free(copier->written);
    g_free(copier->damaged);
}

static struct builder_thread *new_thread(struct copier *copier, uint32_t thread)
{
    if (copier->threads[thread] == NULL) {
        const ember_trace *trace = copier->job->metadata->trace;
        const ember_thread_info *info = ember_trace_thread(trace, thread);
        copier->written[info->process] = true;
        copier->threads[thread] = builder_thread(
            copier->builder, ember_trace_process(trace, info->process)->id, info->id);
    }
    return copier->threads[thread];
}

static ember_event renumbered(struct copier *copier, const ember_event *event, ember_value *fields)
{
    renumbering_apply(&copier->renumbering, event, fields);
    if (copier->redactor != NULL)
        redact_fields(copier->redactor, event->type, fields);
    return (ember_event){event->time_ns, fields, event->type};
}

void copier_add(struct copier *copier, uint32_t thread, const ember_event *event)
{
    ember_value fields[EMBER_MAX_FIELDS];
    const ember_event copy = renumbered(copier, event, fields);
    builder_add(new_thread(copier, thread), &copy);
}

void copier_add_to_process(struct copier *copier, uint32_t process, const ember_event *event)
{
    const uint32_t id = copier->job->metadata->processes[process].info->id;
    ember_value fields[EMBER_MAX_FIELDS];
    const ember_event copy = renumbered(copier, event, fields);
    copier->written[process] = true;
    builder_add(builder_thread(copier->builder, id, EMBER_NO_THREAD), &copy);
}

static void resume(struct copier *copier, uint32_t thread, const ember_batch *batch)
{
    const uint32_t count = batch->context_count;
    g_autofree ember_event *events = g_new(ember_event, count);
    g_autofree ember_value *fields = g_new(ember_value, (size_t)count * EMBER_MAX_FIELDS);
    for (size_t i = 0; i < count; i++)
        events[i] = renumbered(copier, &batch->context[i], &fields[i * EMBER_MAX_FIELDS]);
    builder_resume(new_thread(copier, thread), events, count,
                   ember_trace_chunk(copier->job->metadata->trace, batch->chunk)->partial_context);
}

bool copier_begin_chunk(struct copier *copier, const struct walk_run *run, GError **error)
{
    const ember_batch *batch = run->batch;
    if (copier->redactor != NULL)
        redactor_forget_texts(copier->redactor);
    if (!copier->in_step[run->thread] && batch->context_count > 0)
        resume(copier, run->thread, batch);
    copier->in_step[run->thread] = !batch->is_gap;
    copier->saw_gap |= batch->is_gap;
    copier->damaged[ember_trace_thread(copier->job->metadata->trace, run->thread)->process] |=
        batch->is_gap;
    return !builder_failed(copier->builder) || builder_finish(copier->builder, error);
}

/* Whether the trace has a problem that no gap and no missing end accounts for. Then any process may
 * have lost something. */
static bool has_unplaced_problem(const struct copier *copier)
{
    const struct trace_metadata *metadata = copier->job->metadata;
    for (uint32_t i = 0; i < metadata->process_count; i++)
        if (!metadata->processes[i].ended)
            return false;
    ember_problem problem;
    return !copier->saw_gap && ember_trace_problem(metadata->trace, 0, &problem);
}

/* The new trace has one clock, so only a note can say that it was never checked. */
static void note_unaligned(struct copier *copier, uint32_t process)
{
    const struct export_job *job = copier->job;
    const ember_value note[EMBER_FIELDS_INFO] = {
        {.text = "note"},
        {.text = "The hosts' clocks were never compared, so times on different hosts may be off."}};
    const int64_t end_ns = MIN(job->metadata->processes[process].info->end_ns, job->range.to_ns);
    copier_add_to_process(copier, process, &(ember_event){end_ns, note, EMBER_EV_INFO});
}

/* What the recording could not see bears on every part of it, wherever that was said. */
static void repeat_unseen(struct copier *copier, uint32_t process)
{
    const struct export_job *job = copier->job;
    const int64_t end_ns = MIN(job->metadata->processes[process].info->end_ns, job->range.to_ns);
    for (uint32_t i = 0; i < job->metadata->unseen.kept->len; i++) {
        const struct unseen *unseen = &g_array_index(job->metadata->unseen.kept, struct unseen, i);
        const ember_value field[EMBER_FIELDS_UNSEEN] = {
            {.text = unseen->what},
            {.text = unseen->advice ? unseen->advice : ""},
            {unseen->missing}};
        copier_add_to_process(copier, process, &(ember_event){end_ns, field, EMBER_EV_UNSEEN});
    }
}

bool copier_close(struct copier *copier, GError **error)
{
    const struct export_job *job = copier->job;
    const ember_trace *trace = job->metadata->trace;
    bool unaligned = ember_trace_describe(trace)->clock_error_ns < 0;
    bool lacks_unseen = !range_is_whole(&job->range, trace);
    const bool suspect = has_unplaced_problem(copier);
    uint64_t source_events =
        range_is_whole(&job->range, trace) ? ember_trace_describe(trace)->source_event_count : 0;

    for (uint32_t i = 0; i < job->metadata->process_count; i++) {
        const struct process_metadata *process = &job->metadata->processes[i];
        if (!copier->written[i])
            continue;
        if (unaligned)
            note_unaligned(copier, i);
        if (lacks_unseen)
            repeat_unseen(copier, i);
        unaligned = lacks_unseen = false;
        const bool cut_off = !process->ended && process->info->end_ns <= job->range.last_ns;
        struct ember_stream_facts *facts = builder_facts(copier->builder, process->info->id);
        facts->repaired = process->info->repaired || copier->damaged[i] || cut_off || suspect;
        facts->source_event_count = source_events;
        source_events = 0;
    }
    return builder_finish(copier->builder, error);
}
