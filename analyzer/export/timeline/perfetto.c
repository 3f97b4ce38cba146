/* Perfetto's trace format: a series of protocol buffer packets, with times in nanoseconds. */
#include "base/escape.h"
#include "export/idset.h"
#include "export/stack_table.h"
#include "export/timeline/items.h"
#include "export/timeline/packets.h"

enum { MAX_ANNOTATIONS = 3 };

enum text_table {
    TEXT_CATEGORY,
    TEXT_NAME,
    TEXT_KEY,
    TEXT_FUNCTION,
    TEXT_MODULE,
    TEXT_FILE,
    TEXT_TABLE_COUNT
};

/* What the events of one label share. */
struct shared_fields {
    GByteArray *packed; /* NULL until the label is met */
    uint64_t value_key; /* as in struct track_event */
};

/* A process's latest track for stretches. One that would overlap there gets a new track. */
struct stretch_track {
    uint64_t uuid;
    int64_t free_from_ns;
};

struct perfetto {
    struct packets packets;
    GArray *labels; /* of struct shared_fields */
    const struct trace_metadata *metadata;
    const struct model *model;
    uint64_t last_uuid;                  /* processes come first, from 1 */
    uint64_t (*tracks)[TRACK_COUNT];     /* by thread; 0 until described */
    struct stretch_track *stretches;     /* by process */
    struct task_map counters;            /* their uuids, by process and name */
    GHashTable *texts[TEXT_TABLE_COUNT]; /* each text's number */
    struct task_map locations;           /* the sites that have been described */
    struct stack_table stacks;
};

static void put_interned(struct perfetto *perfetto, Pf__Interned *interned)
{
    Pf__Packet packet = PF__PACKET__INIT;
    packet.interned_data = interned;
    packets_put(&perfetto->packets, &packet);
}

static uint64_t intern(struct perfetto *perfetto, enum text_table table, const char *text)
{
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(perfetto->texts[table], text));
    if (number != 0)
        return number;
    number = g_hash_table_size(perfetto->texts[table]) + 1;
    g_hash_table_insert(perfetto->texts[table], g_strdup(text), GUINT_TO_POINTER(number));

    g_autofree char *valid = escape_bad_bytes(text);
    Pf__Text entry = PF__TEXT__INIT;
    SET(entry, iid, number);
    entry.name = valid;
    Pf__Text *entries = &entry;
    Pf__Interned interned = PF__INTERNED__INIT;
    interned.event_categories = interned.event_names = interned.debug_annotation_names = &entries;
    interned.n_event_categories = table == TEXT_CATEGORY;
    interned.n_event_names = table == TEXT_NAME;
    interned.n_debug_annotation_names = table == TEXT_KEY;

    Pf__Bytes bytes = PF__BYTES__INIT, *all_bytes = &bytes;
    SET(bytes, iid, number);
    bytes.str = valid;
    interned.function_names = interned.mapping_paths = interned.source_paths = &all_bytes;
    interned.n_function_names = table == TEXT_FUNCTION;
    interned.n_mapping_paths = table == TEXT_MODULE;
    interned.n_source_paths = table == TEXT_FILE;

    /* A module's mapping has the number of its path. */
    uint64_t path = number;
    Pf__Mapping mapping = PF__MAPPING__INIT, *mappings = &mapping;
    SET(mapping, iid, number);
    mapping.n_path_string_ids = 1;
    mapping.path_string_ids = &path;
    interned.mappings = &mappings;
    interned.n_mappings = table == TEXT_MODULE;
    put_interned(perfetto, &interned);
    return number;
}

static void add_location(struct perfetto *perfetto, Pf__Event *event, uint32_t number)
{
    const ember_site_info *site = ember_trace_site(perfetto->metadata->trace, number);
    if (site->file[0] == '\0')
        return;
    SET(*event, source_location_iid, number);
    if (idset_has(&perfetto->locations, 0, number))
        return;
    idset_add(&perfetto->locations, 0, number);

    g_autofree char *file = escape_bad_bytes(site->file);
    g_autofree char *name = escape_bad_bytes(site->name);
    Pf__Location location = PF__LOCATION__INIT;
    SET(location, iid, number);
    SET(location, line_number, site->line);
    location.file_name = file;
    location.function_name = name;
    Pf__Location *locations = &location;
    Pf__Interned interned = PF__INTERNED__INIT;
    interned.n_source_locations = 1;
    interned.source_locations = &locations;
    put_interned(perfetto, &interned);
}

/* Returns the new track's uuid. */
static uint64_t put_track(struct perfetto *perfetto, Pf__Track *track)
{
    SET(*track, uuid, ++perfetto->last_uuid);
    Pf__Packet packet = PF__PACKET__INIT;
    packet.track_descriptor = track;
    packets_put(&perfetto->packets, &packet);
    return track->uuid;
}

static uint64_t put_child_track(struct perfetto *perfetto, uint64_t parent, const char *name,
                                Pf__Counter *counter)
{
    g_autofree char *valid = escape_bad_bytes(name);
    Pf__Track track = PF__TRACK__INIT;
    SET(track, parent_uuid, parent);
    track.name = valid;
    track.counter = counter;
    return put_track(perfetto, &track);
}

/* Perfetto takes pids and tids to be those of one kernel: unique across the trace, and not 0. The
 * trace's own are neither, so they are numbered afresh. */
static uint32_t tid_of(const struct perfetto *perfetto, uint32_t thread)
{
    return perfetto->metadata->process_count + thread + 1;
}

static uint64_t thread_track(struct perfetto *perfetto, uint32_t thread, enum track kind)
{
    uint64_t *uuid = &perfetto->tracks[thread][kind];
    if (*uuid != 0)
        return *uuid;
    g_autofree char *name = item_track_name(perfetto->model, thread, kind);
    if (kind != TRACK_MAIN) {
        *uuid = put_child_track(perfetto, thread_track(perfetto, thread, TRACK_MAIN), name, NULL);
        return *uuid;
    }
    Pf__Thread description = PF__THREAD__INIT;
    SET(description, pid, (int32_t)perfetto->model->threads[thread].info->process + 1);
    SET(description, tid, tid_of(perfetto, thread));
    description.thread_name = name;
    Pf__Track track = PF__TRACK__INIT;
    track.thread = &description;
    *uuid = put_track(perfetto, &track);
    return *uuid;
}

static uint64_t counter_track(struct perfetto *perfetto, const struct item *item)
{
    uint64_t *uuid =
        task_map_get(&perfetto->counters, item->process, g_quark_from_string(item->name));
    if (*uuid == 0)
        *uuid = put_child_track(perfetto, item->process + 1, item->name,
                                &(Pf__Counter)PF__COUNTER__INIT);
    return *uuid;
}

static uint64_t track_of(struct perfetto *perfetto, const struct item *item)
{
    if (item->kind == ITEM_COUNTER)
        return counter_track(perfetto, item);
    if (item->kind == ITEM_STRETCH)
        return perfetto->stretches[item->process].uuid;
    return thread_track(perfetto, item->thread, item->track);
}

static void on_begin(void *user, const struct model *model)
{
    struct perfetto *perfetto = user;
    perfetto->model = model;
    for (uint32_t i = 0; i < model->metadata->process_count; i++) {
        g_autofree char *name = item_process_name(&model->metadata->processes[i]);
        Pf__Process description = PF__PROCESS__INIT;
        SET(description, pid, (int32_t)i + 1);
        description.process_name = name;
        Pf__Track track = PF__TRACK__INIT;
        track.process = &description;
        put_track(perfetto, &track);
    }
    for (uint32_t i = 0; i < model->thread_count; i++)
        if (model_thread_is_shown(model, i))
            thread_track(perfetto, i, TRACK_MAIN);
}

struct annotations {
    Pf__Annotation each[MAX_ANNOTATIONS];
    Pf__Annotation *list[MAX_ANNOTATIONS];
    size_t count;
};

static Pf__Annotation *annotate(struct perfetto *perfetto, struct annotations *all, const char *key)
{
    Pf__Annotation *annotation = &all->each[all->count];
    all->list[all->count++] = annotation;
    pf__annotation__init(annotation);
    SET(*annotation, name_iid, intern(perfetto, TEXT_KEY, key));
    return annotation;
}

static struct shared_fields pack_shared(struct perfetto *perfetto, const struct item *item)
{
    const struct item_style *style = item_style(item->kind);
    Pf__Event event = PF__EVENT__INIT;
    uint64_t category = intern(perfetto, TEXT_CATEGORY, style->category);
    event.n_category_iids = 1;
    event.category_iids = &category;
    add_location(perfetto, &event, item->site);

    /* Marks may all differ, so they are not kept in a table. */
    g_autofree char *text = escape_bad_bytes(item->name);
    if (item->kind == ITEM_MARK)
        event.name = text;
    else
        SET(event, name_iid,
            intern(perfetto, TEXT_NAME, style->name != NULL ? style->name : item->name));

    struct annotations all;
    all.count = 0;
    if (style->name != NULL)
        annotate(perfetto, &all, "label")->string_value = text;
    if (style->detail_key != NULL)
        annotate(perfetto, &all, style->detail_key)->string_value = (char *)item->detail;
    if (item->continued) {
        Pf__Annotation *continued = annotate(perfetto, &all, "continued");
        SET(*continued, bool_value, true);
    }
    event.n_debug_annotations = all.count;
    event.debug_annotations = all.list;
    return (struct shared_fields){
        packets_pack_event(&event),
        style->value_key != NULL ? intern(perfetto, TEXT_KEY, style->value_key) : 0,
    };
}

static void clear_shared(void *shared)
{
    g_clear_pointer(&((struct shared_fields *)shared)->packed, g_byte_array_unref);
}

static struct shared_fields shared_by_label(struct perfetto *perfetto, const struct item *item)
{
    if (item->label >= perfetto->labels->len)
        g_array_set_size(perfetto->labels, item->label + 1);
    struct shared_fields *shared =
        &g_array_index(perfetto->labels, struct shared_fields, item->label);
    if (shared->packed == NULL)
        *shared = pack_shared(perfetto, item);
    return *shared;
}

static void put_named(struct perfetto *perfetto, const struct item *item, Pf__Event__Type type)
{
    const bool is_unique = item->kind == ITEM_MARK || item->continued;
    struct shared_fields shared =
        is_unique ? pack_shared(perfetto, item) : shared_by_label(perfetto, item);
    const struct track_event event = {
        .type = type,
        .time_ns = item->from_ns,
        .track_uuid = track_of(perfetto, item),
        .shared = shared.packed,
        .value_key = shared.value_key,
        .value = item->value.u,
        /* Events with one flow id are joined, whichever comes first. */
        .has_flow = item->kind == ITEM_SPAWN || item->first_run,
        .flow_id = item->value.u ^ item->process * UINT64_C(0x9e3779b97f4a7c15),
    };
    packets_put_event(&perfetto->packets, &event);
    if (is_unique)
        clear_shared(&shared);
}

static void on_open(void *user, const struct item *item)
{
    struct perfetto *perfetto = user;
    if (item->kind == ITEM_STRETCH) {
        struct stretch_track *track = &perfetto->stretches[item->process];
        if (track->uuid == 0 || item->from_ns < track->free_from_ns)
            track->uuid = put_child_track(perfetto, item->process + 1, "stretches", NULL);
        track->free_from_ns = item->to_ns;
    }
    put_named(perfetto, item, PF__EVENT__TYPE__SLICE_BEGIN);
}

static void on_item(void *user, const struct item *item)
{
    struct perfetto *perfetto = user;
    if (item->kind > ITEM_STRETCH && item->kind != ITEM_COUNTER) {
        put_named(perfetto, item, PF__EVENT__TYPE__INSTANT);
        return;
    }
    const struct track_event event = {
        .type = item->kind == ITEM_COUNTER ? PF__EVENT__TYPE__COUNTER : PF__EVENT__TYPE__SLICE_END,
        .time_ns = item->to_ns,
        .track_uuid = track_of(perfetto, item),
        .value = item->value.u,
    };
    packets_put_event(&perfetto->packets, &event);
}

/* Perfetto tells frames apart by their mapping and address, so each gets its number for an address.
 * It puts a slash before a mapping's path. */
static void put_frame(struct perfetto *perfetto, uint64_t number)
{
    const ember_frame_info *info = &perfetto->stacks.frames.items[number - 1];
    const char *module = info->module + (info->module[0] == '/');
    Pf__Frame frame = PF__FRAME__INIT, *frames = &frame;
    SET(frame, iid, number);
    SET(frame, function_name_id, intern(perfetto, TEXT_FUNCTION, info->name));
    SET(frame, mapping_id, intern(perfetto, TEXT_MODULE, module[0] != '\0' ? module : "unknown"));
    SET(frame, rel_pc, number);
    if (info->file[0] != '\0') {
        SET(frame, source_path_iid, intern(perfetto, TEXT_FILE, info->file));
        SET(frame, line_number, info->line);
    }
    Pf__Interned interned = PF__INTERNED__INIT;
    interned.n_frames = 1;
    interned.frames = &frames;
    put_interned(perfetto, &interned);
}

static uint32_t intern_stack(struct perfetto *perfetto, uint32_t stack)
{
    struct stack_table *table = &perfetto->stacks;
    bool is_new = false;
    const uint32_t number = stack_table_number(table, stack, &is_new);
    if (!is_new)
        return number;
    size_t described = table->frames.count;
    stack_table_trace(table, &(struct weighted_stack){.stack = stack});
    while (described < table->frames.count)
        put_frame(perfetto, ++described);

    g_autofree uint64_t *outermost_first = g_new(uint64_t, table->path.count);
    for (size_t i = 0; i < table->path.count; i++)
        outermost_first[i] = table->path.items[table->path.count - 1 - i];
    Pf__Callstack callstack = PF__CALLSTACK__INIT, *callstacks = &callstack;
    SET(callstack, iid, number);
    callstack.n_frame_ids = table->path.count;
    callstack.frame_ids = outermost_first;
    Pf__Interned interned = PF__INTERNED__INIT;
    interned.n_callstacks = 1;
    interned.callstacks = &callstacks;
    put_interned(perfetto, &interned);
    return number;
}

/* Perfetto counts every sample as CPU time, so those that stand for none are left out. */
static void on_sample(void *user, const struct thread_state *thread, const struct sample *sample)
{
    struct perfetto *perfetto = user;
    if (sample->state == EMBER_SAMPLE_ASLEEP || sample->duration_ns == 0)
        return;
    Pf__PerfSample entry = PF__PERF_SAMPLE__INIT;
    SET(entry, cpu, (uint32_t)MAX(thread->cpu, 0));
    SET(entry, pid, thread->process + 1);
    SET(entry, tid, tid_of(perfetto, thread->index));
    SET(entry, callstack_iid, intern_stack(perfetto, sample->stack));
    SET(entry, cpu_mode,
        sample->state == EMBER_SAMPLE_RUNNING ? PF__PERF_SAMPLE__CPU_MODE__MODE_USER
                                              : PF__PERF_SAMPLE__CPU_MODE__MODE_KERNEL);
    Pf__Packet packet = PF__PACKET__INIT;
    SET(packet, timestamp, (uint64_t)thread->now_ns);
    packet.perf_sample = &entry;
    packets_put(&perfetto->packets, &packet);
}

bool export_perfetto(const struct export_job *job, FILE *stream, GError **error)
{
    const ember_trace_info *info = ember_trace_describe(job->metadata->trace);
    struct perfetto perfetto = {
        .labels = g_array_new(FALSE, TRUE, sizeof(struct shared_fields)),
        .metadata = job->metadata,
        .tracks = g_malloc0_n(info->thread_count, sizeof *perfetto.tracks),
        .stretches = g_new0(struct stretch_track, info->process_count),
    };
    g_array_set_clear_func(perfetto.labels, clear_shared);
    packets_init(&perfetto.packets, stream);
    task_map_init(&perfetto.counters, sizeof(uint64_t));
    idset_init(&perfetto.locations);
    stack_table_init(&perfetto.stacks, job->metadata->trace);
    for (uint32_t i = 0; i < TEXT_TABLE_COUNT; i++)
        perfetto.texts[i] = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const struct timeline_sink sink = {.user = &perfetto,
                                       .nested = true,
                                       .begin = on_begin,
                                       .open = on_open,
                                       .item = on_item,
                                       .sample = on_sample};

    const bool done = timeline_run(job, &sink, error);

    for (uint32_t i = 0; i < TEXT_TABLE_COUNT; i++)
        g_hash_table_unref(perfetto.texts[i]);
    stack_table_finish(&perfetto.stacks);
    task_map_finish(&perfetto.locations);
    task_map_finish(&perfetto.counters);
    g_free(perfetto.stretches);
    g_free(perfetto.tracks);
    g_array_unref(perfetto.labels);
    packets_finish(&perfetto.packets);
    return done;
}
