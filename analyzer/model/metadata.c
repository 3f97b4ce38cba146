#include "model/metadata.h"

#include <string.h>

#include "base/array.h"
#include "model/walk.h"

#define METADATA_TYPES                                                                             \
    (EMBER_BIT(PROCESS_BEGIN) | EMBER_BIT(PROCESS_END) | EMBER_BIT(THREAD_BEGIN) |                 \
     EMBER_BIT(THREAD_END) | EMBER_BIT(THREAD_NAME) | EMBER_BIT(GC_BEGIN) | EMBER_BIT(GC_END) |    \
     EMBER_BIT(INFO) | EMBER_BIT(COST) | EMBER_BIT(CLOCK_SYNC) | EMBER_BIT(UNSEEN) |               \
     EMBER_BIT(LOSS_BEGIN) | EMBER_BIT(LOSS_END))

/* What a stub may hold, at most. */
#define STUB_TYPES                                                                                 \
    (EMBER_BIT(PROCESS_BEGIN) | EMBER_BIT(PROCESS_END) | EMBER_BIT(THREAD_BEGIN) |                 \
     EMBER_BIT(THREAD_NAME) | EMBER_BIT(INFO) | EMBER_BIT(COST) | EMBER_BIT(CPU_TOTALS) |          \
     EMBER_BIT(CPU_SHARE) | EMBER_BIT(CPU_ENTER) | EMBER_BIT(CPU_LEAVE) | EMBER_BIT(WAIT_BEGIN) |  \
     EMBER_BIT(WAIT_END))
enum { STUB_CHUNKS = 8, STUB_CPU_NS = 1000000 };

struct collection {
    bool open, stops_world;
    int64_t from_ns;
};

struct gathering {
    struct trace_metadata *metadata;
    struct collection *collections; /* by thread */
    bool in_damage; /* the chunk could not be read, and the reader made up a gap for it */
};

static bool may_be_stub(const ember_trace *trace, const ember_thread_info *thread)
{
    return ember_trace_process(trace, thread->process)->thread_count == 1 &&
           thread->chunk_count <= STUB_CHUNKS &&
           (thread->types & ~(STUB_TYPES | EMBER_TYPE_BIT(EMBER_EV_SAMPLE))) == 0;
}

static const char *keep_text(const struct trace_metadata *metadata, const char *text)
{
    return *text != '\0' ? g_string_chunk_insert(metadata->texts, text) : "";
}

/* Adds to an array of a process's, which until then may be the empty one that all share. */
static void append(GArray **array, const void *item)
{
    if ((*array)->len == 0) {
        g_autoptr(GArray) shared = *array;
        *array = g_array_new(FALSE, FALSE, g_array_get_element_size(shared));
    }
    g_array_append_vals(*array, item, 1);
}

static void take_begin(const struct trace_metadata *metadata, struct process_metadata *process,
                       const ember_value *field)
{
    process->began = true;
    process->cpus = field[EMBER_F_PROCESS_BEGIN_CPUS].u;
    process->pid = field[EMBER_F_PROCESS_BEGIN_PID].u;
    process->parent = field[EMBER_F_PROCESS_BEGIN_PARENT].u;
    process->wall_ns = field[EMBER_F_PROCESS_BEGIN_WALL_NS].u;
    process->omitted = field[EMBER_F_PROCESS_BEGIN_OMITTED].u;
    process->rank = (int64_t)MIN(field[EMBER_F_PROCESS_BEGIN_RANK].u, INT64_MAX) - 1;
    process->command = keep_text(metadata, field[EMBER_F_PROCESS_BEGIN_COMMAND].text);
    process->host = keep_text(metadata, field[EMBER_F_PROCESS_BEGIN_HOST].text);
    process->cpu_list = keep_text(metadata, field[EMBER_F_PROCESS_BEGIN_CPU_LIST].text);
    process->clock = keep_text(metadata, field[EMBER_F_PROCESS_BEGIN_CLOCK].text);
}

static void close_collection(struct collection *collection, struct process_metadata *process,
                             int64_t time_ns)
{
    const struct interval stop = {collection->from_ns, time_ns};
    if (collection->open && collection->stops_world && stop.to_ns > stop.from_ns)
        append(&process->world_stops, &stop);
    collection->open = false;
}

static void take_event(const struct gathering *gathering, uint32_t index, const ember_event *event,
                       int64_t time_ns)
{
    struct trace_metadata *metadata = gathering->metadata;
    struct thread_metadata *thread = &metadata->threads[index];
    struct process_metadata *process =
        &metadata->processes[ember_trace_thread(metadata->trace, index)->process];
    struct collection *collection = &gathering->collections[index];
    const ember_value *field = event->field;
    switch (event->type) {
    case EMBER_EV_PROCESS_BEGIN:
        take_begin(metadata, process, field);
        break;
    case EMBER_EV_PROCESS_END:
        process->ended = true;
        process->status = field[EMBER_F_PROCESS_END_STATUS].i;
        process->signal = field[EMBER_F_PROCESS_END_SIGNAL].u;
        process->replaced = field[EMBER_F_PROCESS_END_EXEC].u != 0;
        break;
    case EMBER_EV_THREAD_BEGIN:
        thread->tid = field[EMBER_F_THREAD_BEGIN_TID].u;
        thread->site = (uint32_t)field[EMBER_F_THREAD_BEGIN_SITE].u;
        break;
    case EMBER_EV_THREAD_NAME:
        thread->name = keep_text(metadata, field[EMBER_F_THREAD_NAME_NAME].text);
        break;
    case EMBER_EV_THREAD_END:
        thread->end_ns = MIN(thread->end_ns, time_ns);
        thread->ended = true;
        close_collection(collection, process, time_ns);
        break;
    case EMBER_EV_GC_BEGIN:
        if (!collection->open)
            *collection = (struct collection){
                true, field[EMBER_F_GC_BEGIN_SCOPE].u == EMBER_SCOPE_WORLD, time_ns};
        break;
    case EMBER_EV_INFO: {
        const struct process_fact fact = {keep_text(metadata, field[EMBER_F_INFO_KEY].text),
                                          keep_text(metadata, field[EMBER_F_INFO_VALUE].text)};
        append(&process->facts, &fact);
        if (strcmp(fact.key, "note") == 0)
            unseen_set_add(&metadata->unseen, fact.value, NULL, false);
        if (strcmp(fact.key, "cpus") == 0)
            process->cpus = g_ascii_strtoull(fact.value, NULL, 10);
        if (strcmp(fact.key, "cpu_list") == 0)
            process->cpu_list = keep_text(metadata, fact.value);
        if (strcmp(fact.key, "ranks") == 0)
            process->job_ranks = MAX(process->job_ranks, g_ascii_strtoull(fact.value, NULL, 10));
        break;
    }
    case EMBER_EV_UNSEEN:
        unseen_set_add(&metadata->unseen, field[EMBER_F_UNSEEN_WHAT].text,
                       field[EMBER_F_UNSEEN_ADVICE].text, field[EMBER_F_UNSEEN_MISSING].u != 0);
        break;
    case EMBER_EV_COST:
        if (field[EMBER_F_COST_OF].u < G_N_ELEMENTS(process->cost_ps))
            process->cost_ps[field[EMBER_F_COST_OF].u] = field[EMBER_F_COST_PS].u;
        break;
    case EMBER_EV_CLOCK_SYNC:
        process->job_ranks = MAX(process->job_ranks, field[EMBER_F_CLOCK_SYNC_RANKS].u);
        break;
    case EMBER_EV_CPU_TOTALS:
        if (may_be_stub(metadata->trace, ember_trace_thread(metadata->trace, index)))
            process->is_stub = field[EMBER_F_CPU_TOTALS_CPU_NS].u < STUB_CPU_NS;
        break;
    case EMBER_EV_LOSS_BEGIN:
    case EMBER_EV_LOSS_END:
        metadata->has_gaps |= !gathering->in_damage;
        if (event->type == EMBER_EV_LOSS_END && !gathering->in_damage)
            metadata->lost_events += field[EMBER_F_LOSS_END_COUNT].u;
        close_collection(collection, process, time_ns);
        break;
    default: /* gc_end */
        close_collection(collection, process, time_ns);
    }
}

static bool take_chunk(void *user, const struct walk_run *run, GError **error)
{
    (void)error;
    struct gathering *gathering = user;
    const ember_trace *trace = gathering->metadata->trace;
    const ember_batch *batch = run->batch;
    gathering->in_damage = batch->is_gap;
    int64_t time_ns = ember_trace_chunk(trace, batch->chunk)->begin_ns;
    for (uint32_t i = 0; i < batch->context_count; i++) {
        const uint32_t type = batch->context[i].type;
        if (type == EMBER_EV_GC_BEGIN || (type == EMBER_EV_THREAD_NAME &&
                                          gathering->metadata->threads[run->thread].name == NULL))
            take_event(gathering, run->thread, &batch->context[i], time_ns);
    }
    const uint64_t types = METADATA_TYPES | EMBER_BIT(CPU_TOTALS);
    for (uint32_t i = 0; i < batch->event_count; i++) {
        time_ns = MAX(time_ns, batch->events[i].time_ns);
        if ((EMBER_TYPE_BIT(batch->events[i].type) & types) != 0)
            take_event(gathering, run->thread, &batch->events[i], time_ns);
    }
    return true;
}

static GArray *select_chunks(const ember_trace *trace)
{
    GArray *chunks = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t index = 0; index < ember_trace_describe(trace)->chunk_count; index++) {
        const ember_chunk_info *chunk = ember_trace_chunk(trace, index);
        const ember_thread_info *thread = ember_trace_thread(trace, chunk->thread);
        if (index == thread->first_chunk || (chunk->types & METADATA_TYPES) != 0 ||
            may_be_stub(trace, thread))
            g_array_append_val(chunks, index);
    }
    return chunks;
}

static void merge_overlaps(GArray *array)
{
    g_array_sort(array, by_leading_int64);
    struct interval *stops = (struct interval *)array->data;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < array->len; i++) {
        if (kept > 0 && stops[i].from_ns <= stops[kept - 1].to_ns)
            stops[kept - 1].to_ns = MAX(stops[kept - 1].to_ns, stops[i].to_ns);
        else
            stops[kept++] = stops[i];
    }
    g_array_set_size(array, kept);
}

static void sum_stops(struct process_metadata *process)
{
    const struct interval *stops = (const struct interval *)process->world_stops->data;
    process->stopped_before_ns = g_new(int64_t, process->world_stops->len);
    for (int64_t i = 0, sum_ns = 0; i < process->world_stops->len; i++) {
        process->stopped_before_ns[i] = sum_ns;
        sum_ns += stops[i].to_ns - stops[i].from_ns;
    }
}

/* Adds the ranks from `first` to just before `end`. */
static void add_missing_ranks(struct trace_metadata *metadata, GString *list, uint64_t first,
                              uint64_t end)
{
    enum { ENOUGH_BYTES = 40 };
    if (first >= end)
        return;
    metadata->missing_ranks += end - first;
    if (list->len > ENOUGH_BYTES) {
        g_string_append(list, g_str_has_suffix(list->str, "...") ? "" : ", ...");
        return;
    }
    g_string_append_printf(list, "%s%" G_GUINT64_FORMAT, list->len > 0 ? ", " : "", first);
    if (end - first > 1)
        g_string_append_printf(list, "-%" G_GUINT64_FORMAT, end - 1);
}

static void find_missing_ranks(struct trace_metadata *metadata)
{
    g_autoptr(GArray) ranks = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    uint64_t job_ranks = 0, unnumbered = 0;
    for (uint32_t i = 0; i < metadata->process_count; i++) {
        unnumbered += metadata->processes[i].rank < 0 && metadata->processes[i].job_ranks > 0;
        job_ranks = MAX(job_ranks, metadata->processes[i].job_ranks);
        if (metadata->processes[i].rank >= 0)
            g_array_append_val(ranks, metadata->processes[i].rank);
    }
    g_array_sort(ranks, by_leading_int64);
    g_autoptr(GString) list = g_string_new(NULL);
    uint64_t next = 0;
    for (uint32_t i = 0; i < ranks->len; i++) {
        add_missing_ranks(metadata, list, next, MIN(g_array_index(ranks, uint64_t, i), job_ranks));
        next = g_array_index(ranks, uint64_t, i) + 1;
    }
    add_missing_ranks(metadata, list, next, job_ranks);

    /* Where no launcher numbered the processes, each that took part stands for some rank. */
    metadata->missing_ranks -= MIN(metadata->missing_ranks, unnumbered);
    if (metadata->missing_ranks > 0 && unnumbered > 0)
        metadata->missing_ranks_text =
            g_strdup_printf("%" G_GUINT64_FORMAT " of its job's ranks", metadata->missing_ranks);
    else if (metadata->missing_ranks > 0)
        metadata->missing_ranks_text =
            g_strdup_printf("rank%s %s of %" G_GUINT64_FORMAT,
                            metadata->missing_ranks > 1 ? "s" : "", list->str, job_ranks);
}

struct trace_metadata *metadata_create(ember_trace *trace, const struct progress *progress,
                                       GError **error)
{
    const ember_trace_info *info = ember_trace_describe(trace);
    struct trace_metadata *metadata = g_new(struct trace_metadata, 1);
    *metadata = (struct trace_metadata){
        .trace = trace,
        .processes = g_new(struct process_metadata, info->process_count),
        .threads = g_new0(struct thread_metadata, info->thread_count),
        .process_count = info->process_count,
        .thread_count = info->thread_count,
        .texts = g_string_chunk_new(4096),
        .no_facts = g_array_new(FALSE, FALSE, sizeof(struct process_fact)),
        .no_stops = g_array_new(FALSE, FALSE, sizeof(struct interval)),
    };
    unseen_set_init(&metadata->unseen);
    for (uint32_t i = 0; i < info->process_count; i++) {
        metadata->processes[i] = (struct process_metadata){
            .info = ember_trace_process(trace, i),
            .command = "",
            .host = "",
            .cpu_list = "",
            .clock = "",
            .rank = -1,
            .facts = g_array_ref(metadata->no_facts),
            .world_stops = g_array_ref(metadata->no_stops),
        };
    }
    for (uint32_t i = 0; i < info->thread_count; i++)
        metadata->threads[i].end_ns =
            metadata->processes[ember_trace_thread(trace, i)->process].info->end_ns;

    g_autofree struct collection *collections = g_new0(struct collection, info->thread_count);
    g_autoptr(GArray) chunks = select_chunks(trace);
    if (!walk(trace, chunks, WALK_BY_CHUNK, take_chunk,
              &(struct gathering){metadata, collections, false}, progress, error)) {
        metadata_destroy(metadata);
        return NULL;
    }
    for (uint32_t i = 0; i < info->thread_count; i++)
        close_collection(&collections[i],
                         &metadata->processes[ember_trace_thread(trace, i)->process],
                         metadata->threads[i].end_ns);
    for (uint32_t i = 0; i < info->process_count; i++) {
        struct process_metadata *process = &metadata->processes[i];
        merge_overlaps(process->world_stops);
        sum_stops(process);
        capabilities_find(process);
        metadata->capabilities |= process->capabilities;
        metadata->contents |= process->contents;
        process->is_stub &= process->replaced && info->process_count > 1;
        metadata->stub_count += process->is_stub;
    }
    find_missing_ranks(metadata);
    return metadata;
}

void metadata_destroy(struct trace_metadata *metadata)
{
    if (metadata == NULL)
        return;
    for (uint32_t i = 0; i < metadata->process_count; i++) {
        const struct process_metadata *process = &metadata->processes[i];
        g_array_unref(process->facts);
        g_array_unref(process->world_stops);
        g_free(process->stopped_before_ns);
    }
    g_string_chunk_free(metadata->texts);
    g_array_unref(metadata->no_facts);
    g_array_unref(metadata->no_stops);
    unseen_set_finish(&metadata->unseen);
    g_free(metadata->missing_ranks_text);
    g_free(metadata->processes);
    g_free(metadata->threads);
    g_free(metadata);
}

const char *metadata_fact(const struct process_metadata *process, const char *key)
{
    for (uint32_t i = process->facts->len; i-- > 0;) {
        const struct process_fact *fact = &g_array_index(process->facts, struct process_fact, i);
        if (strcmp(fact->key, key) == 0)
            return fact->value;
    }
    return NULL;
}

uint32_t metadata_stop_after(const struct process_metadata *process, int64_t time_ns)
{
    const GArray *stops = process->world_stops;
    uint32_t at = 0;
    BINARY_SEARCH(at, stops->len, g_array_index(stops, struct interval, at).to_ns <= time_ns);
    return at;
}

int64_t metadata_stopped_ns(const struct process_metadata *process, int64_t time_ns)
{
    if (process->world_stops->len == 0)
        return 0;
    const uint32_t at = MIN(metadata_stop_after(process, time_ns), process->world_stops->len - 1);
    const struct interval stop = g_array_index(process->world_stops, struct interval, at);
    return process->stopped_before_ns[at] + CLAMP(time_ns, stop.from_ns, stop.to_ns) - stop.from_ns;
}

uint32_t metadata_main_thread(const struct trace_metadata *metadata, uint32_t process)
{
    const ember_process_info *info = metadata->processes[process].info;
    return info->first_thread +
           (info->thread_count > 1 &&
            ember_trace_thread(metadata->trace, info->first_thread)->id == EMBER_NO_THREAD);
}

struct interval metadata_thread_life(const struct trace_metadata *metadata, uint32_t thread)
{
    const ember_thread_info *info = ember_trace_thread(metadata->trace, thread);
    return (struct interval){info->begin_ns, info->id == EMBER_NO_THREAD
                                                 ? info->begin_ns
                                                 : metadata->threads[thread].end_ns};
}

bool metadata_is_undamaged(const struct trace_metadata *metadata)
{
    for (uint32_t i = 0; i < metadata->process_count; i++)
        if (!metadata->processes[i].ended || metadata->processes[i].info->repaired)
            return false;
    ember_problem problem;
    return metadata->process_count > 0 && !ember_trace_problem(metadata->trace, 0, &problem);
}

bool metadata_is_intact(const struct trace_metadata *metadata)
{
    return metadata_is_undamaged(metadata) && metadata->missing_ranks == 0;
}

bool metadata_is_complete(const struct trace_metadata *metadata)
{
    return metadata_is_intact(metadata) && !metadata->has_gaps && !metadata->unseen.any_missing;
}

char *command_program(const char *command, const char **arguments)
{
    static const char blanks[] = " \t\r\n";
    command += strspn(command, blanks);
    const bool is_quoted = *command == '\'' || *command == '"';
    const char *const start = command + is_quoted;
    const size_t length = strcspn(start, !is_quoted ? blanks : *command == '"' ? "\"" : "'");
    if (arguments != NULL)
        *arguments = start + length;
    const char *const slash = memrchr(start, '/', length);
    const char *const name = slash != NULL ? slash + 1 : start;
    /* A program that sets its title may have put its arguments in its first word. */
    return g_strndup(name, MIN(strcspn(name, blanks), (size_t)(start + length - name)));
}
