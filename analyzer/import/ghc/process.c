/* The events that belong to no capability: facts about the run, its phases, and its stretches. */
#include "import/ghc/os_threads.h"

/* How the main OS thread enters the runtime: to start the I/O manager if the runtime is threaded,
 * then to run `main`, then to flush the standard handles, unless `main` calls exit itself. */
struct runtime_entries {
    uint64_t main_id; /* 0 until it is known */
    uint32_t count;
    int64_t last_ns;
    bool inside;
    GHashTable *tids; /* the kernel's ids of all OS threads, by the runtime's */
};

static bool is_threaded(const struct conversion *conversion)
{
    return conversion->runtime != NULL && strstr(conversion->runtime, "_thr") != NULL;
}

static void post_thread(struct conversion *conversion, uint32_t tid, uint32_t capability,
                        int64_t time_ns)
{
    if (conversion->outside == NULL || tid == 0 || capability >= GHC_MAX_CAPABILITIES)
        return;
    GArray *postings = g_hash_table_lookup(conversion->postings, GUINT_TO_POINTER(tid));
    if (postings == NULL)
        g_hash_table_insert(conversion->postings, GUINT_TO_POINTER(tid),
                            postings = g_array_new(FALSE, FALSE, sizeof(struct posting)));
    g_array_append_val(postings, ((struct posting){time_ns, capability}));
}

static void follow_os_thread(struct conversion *conversion, GHashTable *tids,
                             const struct ghc_event *event)
{
    void *const id = GSIZE_TO_POINTER(ghc_field64(event, 0));
    if (event->type == GHC_OS_THREAD_ENTER && conversion->outside != NULL)
        g_hash_table_insert(tids, id, GUINT_TO_POINTER((uint32_t)ghc_field64(event, 10)));
    post_thread(conversion, GPOINTER_TO_UINT(g_hash_table_lookup(tids, id)),
                ghc_field16(event, event->type == GHC_OS_THREAD_ENTER ? 8 : 10), event->time_ns);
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
    if (entries->main_id == 0) {
        entries->main_id = ghc_field64(event, 0);
        entries->count = 1;
    }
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
        follow_os_thread(conversion, entries->tids, event);
        break;
    case GHC_OS_THREAD_MOVE:
        follow_os_thread(conversion, entries->tids, event);
        break;
    case GHC_HEAP_CENSUS:
        conversion->census_count++;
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

    g_autoptr(GHashTable) tids = g_hash_table_new(NULL, NULL);
    struct runtime_entries entries = {.tids = tids};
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
    /* The runtime without threads names none. */
    if (g_hash_table_size(conversion->postings) == 0)
        post_thread(conversion, (uint32_t)conversion->pid, 0, 0);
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
        if (event->type == GHC_CAPABILITY_DISABLE)
            GHC_EMIT(thread, event->time_ns, INFO, {.text = "capability_switched_off"},
                     {.text = "true"});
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

static int64_t begin_ns_of(const struct conversion *conversion)
{
    return conversion->outside != NULL ? conversion->outside->begin_ns : 0;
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
    process->phase_ns[EMBER_PHASE_INIT] = knows_main ? begin_ns_of(conversion) : GHC_NEVER;
    process->phase_ns[EMBER_PHASE_MUT] =
        knows_main ? conversion->main_begin_ns : begin_ns_of(conversion);
    process->phase_ns[EMBER_PHASE_EXIT] = knows_exit ? exit_ns : GHC_NEVER;
}

static void write_fact(const struct process_writer *process, const char *key, const char *value)
{
    GHC_EMIT(process->thread, begin_ns_of(process->conversion), INFO, {.text = key},
             {.text = value});
}

static void write_count(const struct process_writer *process, const char *key, uint64_t count)
{
    g_autofree char *text = g_strdup_printf("%" G_GUINT64_FORMAT, count);
    write_fact(process, key, text);
}

/* Writes the events of one type that `record` has of the process, and returns whether it has any.
 */
static bool write_recorded(const struct process_writer *process, uint32_t type, int64_t time_ns)
{
    const struct ghc_outside *outside = process->conversion->outside;
    bool has_any = false;
    for (guint i = 0; outside != NULL && i < outside->process_events->len; i++) {
        const struct kept_event *event =
            &g_array_index(outside->process_events, struct kept_event, i);
        if (event->type == type)
            builder_add(process->thread, &(ember_event){time_ns, event->field, type});
        has_any |= event->type == type;
    }
    return has_any;
}

static void write_begin_from_log(const struct process_writer *process)
{
    const struct conversion *conversion = process->conversion;
    /* Every run ends with a collection. */
    const bool lacks_gc = conversion->log->ended && !conversion->has_collections;
    GHC_EMIT(process->thread, begin_ns_of(conversion),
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
}

static void write_beginning(const struct process_writer *process)
{
    const struct conversion *conversion = process->conversion;
    const int64_t begin_ns = begin_ns_of(conversion);
    if (!write_recorded(process, EMBER_EV_PROCESS_BEGIN, begin_ns))
        write_begin_from_log(process);
    write_recorded(process, EMBER_EV_INFO, begin_ns);
    write_recorded(process, EMBER_EV_UNSEEN, begin_ns);
    write_fact(process, "runtime", conversion->runtime != NULL ? conversion->runtime : "GHC");
    write_fact(process, "capabilities",
               conversion->has_spark_counts ? CAPABILITIES " sparks" : CAPABILITIES);
    if (conversion->census_count > 0)
        write_count(process, "heap_censuses", conversion->census_count);

    /* A thread for foreign calls is an OS thread that a capability would otherwise have had. */
    const uint32_t peak = os_threads_peak_with_calls(conversion);
    const uint32_t wanted = MAX(peak, conversion->capability_count);
    if (peak > 0 && wanted < conversion->outside->cpus) {
        write_count(process, "cpus", wanted);
        write_fact(process, "cpu_list", "");
    }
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
    if (!conversion->log->ended)
        write_note(process,
                   "GHC writes each capability's events 2 MB at a time, so a log that is "
                   "cut off may lack whole capabilities, and their collections and sparks.");
    else if (!conversion->has_threads)
        write_note(process, "The log has no scheduler events. Run with +RTS -l to get them.");
    else if (!conversion->has_collections)
        write_note(process, "The log has no collector events. Run with +RTS -l to get them.");
    if (!write_recorded(process, EMBER_EV_PROCESS_END, conversion->end_ns) &&
        conversion->log->ended)
        GHC_EMIT(process->thread, conversion->end_ns, PROCESS_END, {.i = -1});
}

void process_convert(struct conversion *conversion)
{
    g_autofree struct process_writer *process = g_new0(struct process_writer, 1);
    process->conversion = conversion;
    process->thread = builder_thread(conversion->builder, conversion->process, EMBER_NO_THREAD);
    process->cursor =
        cursor_start(conversion->log, conversion->log->process_blocks, process->buffer);
    process->cursor.quiet = true; /* process_read_facts() has reported the damage */
    process->span = spans_next(conversion->spans);
    plan_phases(process);
    write_beginning(process);

    int64_t now_ns = begin_ns_of(conversion);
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
