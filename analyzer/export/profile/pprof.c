/* pprof's format: one protocol buffer message, compressed with gzip. Messages that are written one
 * after another read as one, so each part is packed and compressed as soon as it is made. */
#define ZLIB_CONST
#include <zlib.h>

#include "base/escape.h"
#include "export/export.h"
#include "export/pprof.pb-c.h"
#include "export/stack_table.h"
#include "import/text/print.h"
#include "report/profile.h"
#include "report/unseen.h"

enum { GZIP_WINDOW_BITS = 16 + MAX_WBITS, ZLIB_MEMORY_LEVEL = 8, OUTPUT_BYTES = 1 << 14 };
enum { MOST_LABELS = 3 + OWNER_KIND_COUNT };

struct pprof {
    const struct profile *profile;
    FILE *stream;
    z_stream gzip;
    GByteArray *packed;
    GHashTable *texts; /* each one's index in the string table */
    struct stack_table stacks;
    struct task_map modules; /* the ids of mappings, by the index of their file's name */
};

static void compress_bytes(struct pprof *pprof, const uint8_t *bytes, size_t size, int flush)
{
    pprof->gzip.next_in = bytes;
    pprof->gzip.avail_in = (uInt)size;
    do {
        uint8_t output[OUTPUT_BYTES];
        pprof->gzip.next_out = output;
        pprof->gzip.avail_out = sizeof output;
        deflate(&pprof->gzip, flush);
        fwrite(output, 1, sizeof output - pprof->gzip.avail_out, pprof->stream);
    } while (pprof->gzip.avail_out == 0);
}

static void put(struct pprof *pprof, Pp__Profile part)
{
    part.base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&pp__profile__descriptor);
    g_byte_array_set_size(pprof->packed, (guint)pp__profile__get_packed_size(&part));
    compress_bytes(pprof, pprof->packed->data, pp__profile__pack(&part, pprof->packed->data),
                   Z_NO_FLUSH);
}

/* pprof prints texts as they are, so they are made safe for a terminal here. */
static int64_t intern(struct pprof *pprof, const char *text)
{
    void *found = NULL;
    if (g_hash_table_lookup_extended(pprof->texts, text, NULL, &found))
        return GPOINTER_TO_UINT(found);
    const guint index = g_hash_table_size(pprof->texts);
    g_hash_table_insert(pprof->texts, g_strdup(text), GUINT_TO_POINTER(index));
    g_autofree char *safe = escape_for_display(text);
    put(pprof, (Pp__Profile){.n_string_table = 1, .string_table = &safe});
    return index;
}

static Pp__ValueType value_type(struct pprof *pprof, const char *name, const char *unit)
{
    Pp__ValueType type = PP__VALUE_TYPE__INIT;
    type.type = intern(pprof, name);
    type.unit = intern(pprof, unit);
    return type;
}

/* A waiting thread takes no system time and no faults, so its profile has only the first two. */
static size_t value_count(const struct pprof *pprof)
{
    return pprof->profile->options.state == PROFILE_RUNNING ? 4 : 2;
}

static void put_heading(struct pprof *pprof)
{
    const struct profile *profile = pprof->profile;
    const struct range *range = &profile->options.range;
    const struct process_metadata *first = &profile->metadata->processes[0];
    const bool is_running = profile->options.state == PROFILE_RUNNING;
    const char *const kinds[][2] = {{"samples", "count"},
                                    {is_running ? "cpu" : "waiting", "nanoseconds"},
                                    {"system", "nanoseconds"},
                                    {"page_faults", "count"}};
    intern(pprof, "");
    for (size_t i = 0; i < value_count(pprof); i++) {
        Pp__ValueType type = value_type(pprof, kinds[i][0], kinds[i][1]), *types = &type;
        put(pprof, (Pp__Profile){.n_sample_type = 1, .sample_type = &types});
    }
    Pp__ValueType time = value_type(pprof, kinds[1][0], kinds[1][1]);
    const uint64_t since_start_ns = (uint64_t)(range->from_ns - first->info->begin_ns);
    put(pprof,
        (Pp__Profile){
            .time_nanos = first->wall_ns != 0 ? add_capped(0, first->wall_ns + since_start_ns) : 0,
            .duration_nanos = range->to_ns - range->from_ns,
            .period_type = &time,
            .period = is_running && profile->sampling.rate > 0
                          ? (int64_t)(1000000000 / profile->sampling.rate)
                          : 0,
            .default_sample_type = time.type,
        });
    g_autoptr(GArray) unseen = profile_unseen(profile);
    for (guint i = 0; i < unseen->len; i++) {
        int64_t comment = intern(pprof, g_array_index(unseen, struct unseen, i).what);
        put(pprof, (Pp__Profile){.n_comment = 1, .comment = &comment});
    }
}

/* A mapping that says that it has names keeps pprof from looking for the file. */
static uint64_t mapping_of(struct pprof *pprof, const char *module)
{
    if (module[0] == '\0')
        return 0;
    Pp__Mapping mapping = PP__MAPPING__INIT, *mappings = &mapping;
    mapping.filename = intern(pprof, module);
    uint64_t *id = task_map_get(&pprof->modules, 0, (uint64_t)mapping.filename);
    if (*id == 0) {
        mapping.id = *id = pprof->modules.count;
        mapping.has_functions = mapping.has_filenames = true;
        mapping.has_line_numbers = mapping.has_inline_frames = true;
        put(pprof, (Pp__Profile){.n_mapping = 1, .mapping = &mappings});
    }
    return *id;
}

/* Each frame is a location with a function of its own. pprof merges those that have one name. */
static void put_frame(struct pprof *pprof, uint64_t number, const ember_frame_info *frame)
{
    Pp__Function function = PP__FUNCTION__INIT, *functions = &function;
    Pp__Line line = PP__LINE__INIT, *lines = &line;
    Pp__Location location = PP__LOCATION__INIT, *locations = &location;
    function.id = line.function_id = location.id = number;
    function.name = intern(pprof, frame->name);
    function.filename = intern(pprof, frame->file);
    line.line = frame->line;
    location.mapping_id = mapping_of(pprof, frame->module);
    location.n_line = 1;
    location.line = &lines;
    put(pprof,
        (Pp__Profile){
            .n_function = 1, .function = &functions, .n_location = 1, .location = &locations});
}

struct labels {
    Pp__Label each[MOST_LABELS];
    Pp__Label *list[MOST_LABELS];
    size_t count;
};

static void add_label(struct pprof *pprof, struct labels *labels, const char *key, const char *text)
{
    if (text == NULL || text[0] == '\0')
        return;
    Pp__Label *label = labels->list[labels->count] = &labels->each[labels->count];
    labels->count++;
    pp__label__init(label);
    label->key = intern(pprof, key);
    label->str = intern(pprof, text);
}

static void put_sample(struct pprof *pprof, const struct profile_entry *entry)
{
    const struct trace_metadata *metadata = pprof->profile->metadata;
    g_autoptr(GString) thread = g_string_new(NULL);
    text_print_thread(thread, metadata->trace, entry->thread);
    struct labels labels = {.count = 0};
    add_label(pprof, &labels, "thread", thread->str);
    add_label(pprof, &labels, "thread_name", metadata->threads[entry->thread].name);
    add_label(pprof, &labels, "call", entry->call);
    for (enum owner_kind kind = 0; kind < OWNER_KIND_COUNT; kind++)
        add_label(pprof, &labels, owner_kind_name(kind),
                  ember_trace_site(metadata->trace, entry->owners[kind])->name);

    const struct weight *weight = &entry->stack.weight;
    int64_t values[] = {add_capped(0, weight->samples), weight->time_ns, weight->system_ns,
                        add_capped(0, weight->faults)};
    stack_table_trace(&pprof->stacks, &entry->stack);
    Pp__Sample sample = PP__SAMPLE__INIT, *samples = &sample;
    sample.n_location_id = pprof->stacks.path.count;
    sample.location_id = pprof->stacks.path.items;
    sample.n_value = value_count(pprof);
    sample.value = values;
    sample.n_label = labels.count;
    sample.label = labels.list;
    put(pprof, (Pp__Profile){.n_sample = 1, .sample = &samples});
}

static void put_profile(struct pprof *pprof)
{
    put_heading(pprof);
    for (size_t i = 0; i < pprof->profile->entries.count; i++)
        put_sample(pprof, &pprof->profile->entries.items[i]);
    /* pprof names a profile after its first mapping, which should be the user's program. */
    const ember_frame_info *frames = pprof->stacks.frames.items;
    for (size_t i = 0; i < pprof->stacks.frames.count; i++)
        if (!frames[i].system)
            mapping_of(pprof, frames[i].module);
    for (size_t i = 0; i < pprof->stacks.frames.count; i++)
        put_frame(pprof, i + 1, &frames[i]);
    compress_bytes(pprof, NULL, 0, Z_FINISH);
}

bool export_pprof(const struct export_job *job, FILE *stream, GError **error)
{
    struct profile *profile = export_profile(job, error);
    if (profile == NULL)
        return false;
    g_autoptr(GByteArray) packed = g_byte_array_new();
    g_autoptr(GHashTable) texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct pprof pprof = {.profile = profile, .stream = stream, .packed = packed, .texts = texts};
    gz_header header = {.comment = (Bytef *)OUTPUT_MARK, .os = 3 /* Unix */};
    const bool ready =
        deflateInit2(&pprof.gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
                     ZLIB_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK;
    if (ready) {
        deflateSetHeader(&pprof.gzip, &header);
        stack_table_init(&pprof.stacks, job->metadata->trace);
        task_map_init(&pprof.modules, sizeof(uint64_t));
        put_profile(&pprof);
        task_map_finish(&pprof.modules);
        stack_table_finish(&pprof.stacks);
        deflateEnd(&pprof.gzip);
    }
    profile_destroy(profile);
    return ready || error_set(error, ERROR_FAILED, "out of memory");
}
