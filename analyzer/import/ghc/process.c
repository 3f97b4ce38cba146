/* The events that belong to no capability: facts about the run, its phases, and its stretches. */
#include "import/ghc/conversion.h"

/* How the main OS thread enters the runtime: to start the I/O manager if the runtime is threaded,
 * then to run `main`, then to flush the standard handles, unless `main` calls exit itself. */
struct runtime_entries {
    uint64_t main_id; /* 0 until it is known */
    uint32_t count;
    int64_t last_ns;
    bool inside;
};

static bool is_threaded(const struct conversion *conversion)
{
    return conversion->runtime != NULL && strstr(conversion->runtime, "_thr") != NULL;
}

static void enter_runtime(struct conversion *conversion, struct runtime_entries *entries,
                          const struct ghc_event *event)
{
    const uint64_t id = ghc_field64(event, 0);
    /* A worker can enter before the runtime has told its name or the process's id. */
    if (entries->main_id == 0 && conversion->runtime != NULL &&
        (ghc_field64(event, 10) == conversion->pid || !is_threaded(conversion)))
        entries->main_id = id;
    if (id != entries->main_id)
        return;
    entries->inside = true;
    entries->last_ns = event->time_ns;
    if (++entries->count == (is_threaded(conversion) ? 2 : 1)) {
        conversion->main_begin_ns = event->time_ns;
        conversion->main_capability = ghc_field16(event, 8);
    }
}

static void leave_runtime(struct runtime_entries *entries, const struct ghc_event *event)
{
    /* Only on Linux does the main thread have the process's id. It is also the first to leave. */
    if (entries->main_id == 0)
        *entries = (struct runtime_entries){.main_id = ghc_field64(event, 0), .count = 1};
    if (ghc_field64(event, 0) == entries->main_id)
        entries->inside = false;
}

static char *join_arguments(const struct ghc_event *event)
{
    const uint32_t skipped = MIN(event->size, 4);
    GString *command =
        g_string_new_len((const char *)event->payload + skipped, event->size - skipped);
    if (strchr(command->str, ' ') != NULL) { /* so that the program's path stays one word */
        g_string_insert_c(command, (gssize)strlen(command->str), '\'');
        g_string_prepend_c(command, '\'');
    }
    for (size_t i = 0; i + 1 < command->len; i++) {
        if (command->str[i] == '\0')
            command->str[i] = ' ';
    }
    return g_string_free(command, false);
}

static void create_capability(struct conversion *conversion, uint32_t number, int64_t time_ns)
{
    if (number < GHC_MAX_CAPABILITIES && conversion->created_ns[number] == GHC_NEVER)
        conversion->created_ns[number] = time_ns;
}

static void take_fact(struct conversion *conversion, struct runtime_entries *entries,
                      const struct ghc_event *event)
{
    switch (event->type) {
    case GHC_RUNTIME:
        g_free(conversion->runtime);
        conversion->runtime = g_strdup(ghc_field_text(event, 4, conversion->text));
        break;
    case GHC_ARGUMENTS:
        g_free(conversion->command);
        conversion->command = join_arguments(event);
        break;
    case GHC_PID:
        conversion->pid = ghc_field32(event, 4);
        break;
    case GHC_PARENT_PID:
        conversion->parent = ghc_field32(event, 4);
        break;
    case GHC_WALL_CLOCK:
        conversion->wall_ns = ghc_field64(event, 4) * UINT64_C(1000000000) +
                              ghc_field32(event, 12) - (uint64_t)event->time_ns;
        break;
    case GHC_CAPABILITY_CREATE:
        create_capability(conversion, ghc_field16(event, 0), event->time_ns);
        break;
    case GHC_OLD_STARTUP:
        for (uint32_t i = 0; i < MIN(ghc_field16(event, 0), GHC_MAX_CAPABILITIES); i++)
            create_capability(conversion, i, event->time_ns);
        break;
    case GHC_OS_THREAD_ENTER:
        enter_runtime(conversion, entries, event);
        break;
    case GHC_OS_THREAD_LEAVE:
        leave_runtime(entries, event);
        break;
    default:
        break;
    }
}

void process_read_facts(struct conversion *conversion)
{
    conversion->main_begin_ns = conversion->main_end_ns = conversion->last_creation_ns = GHC_NEVER;
    conversion->main_capability = GHC_NO_CAPABILITY;
    for (uint32_t i = 0; i < GHC_MAX_CAPABILITIES; i++)
        conversion->created_ns[i] = GHC_NEVER;

    struct runtime_entries entries = {0};
    struct cursor cursor = cursor_start(conversion->log, conversion->log->process_blocks,
                                        conversion->look_ahead_buffer);
    struct ghc_event event;
    enum cursor_step step;
    while ((step = cursor_next(&cursor, &event)) != CURSOR_END) {
        if (step != CURSOR_EVENT)
            continue;
        conversion->event_count++;
        conversion->end_ns = MAX(conversion->end_ns, event.time_ns);
        take_fact(conversion, &entries, &event);
    }
    if (conversion->main_begin_ns != GHC_NEVER && !entries.inside &&
        entries.last_ns > conversion->main_begin_ns)
        conversion->main_end_ns = entries.last_ns;
}

void process_convert_shared(struct conversion *conversion, struct builder_thread *thread,
                            const struct ghc_event *event)
{
    switch (event->type) {
    case GHC_LOG_MESSAGE:
    case GHC_USER_MESSAGE:
    case GHC_BINARY_MESSAGE:
    case GHC_USER_MARKER:
        GHC_EMIT(thread, event->time_ns, MARK, {.text = ghc_field_text(event, 0, conversion->text)},
                 {event->type != GHC_USER_MARKER});
        break;
    case GHC_CAPABILITY_DISABLE:
    case GHC_CAPABILITY_ENABLE:
        g_string_printf(conversion->text, "capability %u %s", ghc_field16(event, 0),
                        event->type == GHC_CAPABILITY_ENABLE ? "enabled" : "disabled");
        GHC_EMIT(thread, event->time_ns, MARK, {.text = conversion->text->str}, {true});
        break;
    case GHC_HEAP_INFO:
        GHC_EMIT(thread, event->time_ns, HEAP_INFO, {ghc_field16(event, 4)},
                 {ghc_field64(event, 14)});
        break;
    case GHC_HEAP_SIZE:
        GHC_EMIT(thread, event->time_ns, HEAP_SIZE, {ghc_field64(event, 4)});
        break;
    case GHC_HEAP_LIVE:
        GHC_EMIT(thread, event->time_ns, HEAP_LIVE, {ghc_field64(event, 4)});
        break;
    default:
        break;
    }
}

/* What every eventlog can tell, unless its class of event was left out. */
#define CAPABILITIES "waits idling collections gc_rendezvous"

/* Writes the process's events, with its phases and its spans in their places among them. */
struct process_writer {
    struct conversion *conversion;
    struct builder_thread *thread;
    struct cursor cursor;
    const struct span *span;                /* the next to be written */
    int64_t phase_ns[EMBER_PHASE_EXIT + 1]; /* GHC_NEVER if unknown, or written */
    /* Of the concurrent collector's marking, synchronising and sweeping. */
    uint32_t depth[(GHC_SWEEP_END - GHC_MARK_BEGIN + 1) / 2];
    uint8_t buffer[CURSOR_BUFFER_BYTES];
};

static void write_spans_until(struct process_writer *process, int64_t time_ns)
{
    struct conversion *conversion = process->conversion;
    while (process->span != NULL && process->span->begin_ns <= time_ns) {
        const struct span *span = process->span;
        const int64_t end_ns =
            span->end_ns == SPAN_NEVER_STOPPED ? conversion->end_ns : span->end_ns;
        GHC_EMIT(process->thread, span->begin_ns, STRETCH, {span->site},
                 {(uint64_t)MAX(end_ns - span->begin_ns, 0)});
        process->span = spans_next(conversion->spans);
    }
}

static void write_phases_and_spans_until(struct process_writer *process, int64_t time_ns)
{
    for (uint32_t phase = 0; phase < G_N_ELEMENTS(process->phase_ns); phase++) {
        const int64_t phase_ns = process->phase_ns[phase];
        if (phase_ns == GHC_NEVER || phase_ns > time_ns)
            continue;
        write_spans_until(process, phase_ns);
        GHC_EMIT(process->thread, phase_ns, PHASE, {phase});
        process->phase_ns[phase] = GHC_NEVER;
    }
    write_spans_until(process, time_ns);
}

static int64_t find_end(struct process_writer *process, const struct ghc_event *begin)
{
    struct cursor ahead =
        cursor_look_ahead(&process->cursor, process->conversion->look_ahead_buffer);
    struct ghc_event event;
    enum cursor_step step;
    uint32_t depth = 1;
    while ((step = cursor_next(&ahead, &event)) != CURSOR_END) {
        if (step == CURSOR_EVENT && event.type == begin->type)
            depth++;
        else if (step == CURSOR_EVENT && event.type == begin->type + 1 && --depth == 0)
            return MAX(event.time_ns, begin->time_ns);
    }
    return process->conversion->end_ns;
}

/* Some versions write each begin and end twice. Marking within a sync is part of that pause. */
static void follow_concurrent_collector(struct process_writer *process,
                                        const struct ghc_event *event)
{
    static const char *const names[] = {"concurrent mark", "collector sync", "concurrent sweep"};
    const uint32_t sync = (GHC_SYNC_BEGIN - GHC_MARK_BEGIN) / 2;
    const uint32_t job = (event->type - GHC_MARK_BEGIN) / 2;
    if ((event->type - GHC_MARK_BEGIN) % 2 == 1) {
        process->depth[job] -= process->depth[job] > 0;
    } else if (process->depth[job]++ == 0 && (job == sync || process->depth[sync] == 0)) {
        GHC_EMIT(process->thread, event->time_ns, STRETCH,
                 {builder_site(process->conversion->builder, names[job], "", 0)},
                 {(uint64_t)(find_end(process, event) - event->time_ns)},
                 {job == sync ? EMBER_STRETCH_GC_SYNC : EMBER_STRETCH_GC_CONCURRENT});
    }
}

static void plan_phases(struct process_writer *process)
{
    const struct conversion *conversion = process->conversion;
    const bool knows_main = conversion->main_begin_ns != GHC_NEVER;
    /* When `main` calls exit, the last thread is the one that flushes the standard handles. */
    const int64_t exit_ns = conversion->main_end_ns != GHC_NEVER ? conversion->main_end_ns
                                                                 : conversion->last_creation_ns;
    const bool knows_exit =
        knows_main && conversion->log->ended && exit_ns >= conversion->main_begin_ns;
    process->phase_ns[EMBER_PHASE_INIT] = knows_main ? 0 : GHC_NEVER;
    process->phase_ns[EMBER_PHASE_MUT] = knows_main ? conversion->main_begin_ns : 0;
    process->phase_ns[EMBER_PHASE_EXIT] = knows_exit ? exit_ns : GHC_NEVER;
}

static void write_beginning(const struct process_writer *process)
{
    const struct conversion *conversion = process->conversion;
    /* Every run ends with a collection. */
    const bool lacks_gc = conversion->log->ended && !conversion->has_collections;
    GHC_EMIT(process->thread, 0,
             PROCESS_BEGIN, [EMBER_F_PROCESS_BEGIN_CPUS].u = MAX(conversion->capability_count, 1),
             [EMBER_F_PROCESS_BEGIN_COMMAND].text = conversion->command ? conversion->command : "",
             [EMBER_F_PROCESS_BEGIN_PID].u = conversion->pid,
             [EMBER_F_PROCESS_BEGIN_PARENT].u = conversion->parent,
             [EMBER_F_PROCESS_BEGIN_HOST].text = "",
             [EMBER_F_PROCESS_BEGIN_WALL_NS].u = conversion->wall_ns,
             [EMBER_F_PROCESS_BEGIN_CPU_LIST].text = "", [EMBER_F_PROCESS_BEGIN_CLOCK].text = "",
             [EMBER_F_PROCESS_BEGIN_OMITTED].u =
                 (conversion->has_threads ? 0U : EMBER_CLASS_TASKS | EMBER_CLASS_IDLE) |
                 (lacks_gc ? EMBER_CLASS_GC : 0U));
    GHC_EMIT(process->thread, 0, INFO, {.text = "runtime"},
             {.text = conversion->runtime != NULL ? conversion->runtime : "GHC"});
    GHC_EMIT(process->thread, 0, INFO, {.text = "capabilities"},
             {.text = conversion->has_spark_counts ? CAPABILITIES " sparks" : CAPABILITIES});
}

static void write_note(const struct process_writer *process, const char *note)
{
    GHC_EMIT(process->thread, process->conversion->end_ns, INFO, {.text = "note"}, {.text = note});
}

static void write_ending(const struct process_writer *process)
{
    const struct conversion *conversion = process->conversion;
    if (conversion->has_collections && !eventlog_declares(conversion->log, GHC_GC_STATS))
        write_note(process, "Before 7.6, GHC does not log generations: all count as generation 0.");
    if (conversion->labels.overflowed)
        write_note(process, "The log has more labels than the limit of 100,000, or 16 MB. Later "
                            "ones name no thread and start no span.");
    if (!conversion->log->ended) {
        write_note(process,
                   "GHC writes each capability's events 2 MB at a time, so a log that is "
                   "cut off may lack whole capabilities, and their collections and sparks.");
        return;
    }
    if (!conversion->has_threads)
        write_note(process, "The log has no scheduler events. Run with +RTS -l to get them.");
    else if (!conversion->has_collections)
        write_note(process, "The log has no collector events. Run with +RTS -l to get them.");
    GHC_EMIT(process->thread, conversion->end_ns, PROCESS_END, {.i = -1});
}

void process_convert(struct conversion *conversion)
{
    g_autofree struct process_writer *process = g_new0(struct process_writer, 1);
    process->conversion = conversion;
    process->thread = builder_thread(conversion->builder, GHC_PROCESS, EMBER_NO_THREAD);
    process->cursor =
        cursor_start(conversion->log, conversion->log->process_blocks, process->buffer);
    process->cursor.quiet = true; /* process_read_facts() has reported the damage */
    process->span = spans_next(conversion->spans);
    plan_phases(process);
    write_beginning(process);

    int64_t now_ns = 0;
    struct ghc_event event;
    enum cursor_step step;
    while ((step = cursor_next(&process->cursor, &event)) != CURSOR_END) {
        if (step != CURSOR_EVENT)
            continue;
        now_ns = event.time_ns = MAX(event.time_ns, now_ns); /* many OS threads write here */
        write_phases_and_spans_until(process, event.time_ns);
        if (event.type >= GHC_MARK_BEGIN && event.type <= GHC_SWEEP_END)
            follow_concurrent_collector(process, &event);
        else
            process_convert_shared(conversion, process->thread, &event);
    }
    write_phases_and_spans_until(process, conversion->end_ns);
    write_ending(process);
}
