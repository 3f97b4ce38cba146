/* Any bytes as a series of events, however senseless, which is exported in every form. A converted
 * trace, and a cut, must be sound; and the first must have the times of the original. */
#include "fuzz.h"

#include <sys/mman.h>
#include <unistd.h>

#include "export/export.h"
#include "import/builder.h"
#include "import/import.h"
#include "model/model.h"

static const char *const texts[] = {"", "a", "=\"b\",\n", "\xff&"};

/* Small numbers meet each other. The rest are the edges of the integer types. */
static ember_value field_from(struct builder *builder, const ember_field_spec *spec, uint8_t byte)
{
    static const uint64_t edges[] = {UINT32_MAX, INT64_MAX, UINT64_MAX, UINT64_C(1) << 63};
    const char *text = texts[byte % G_N_ELEMENTS(texts)];
    if (spec->kind == EMBER_KIND_TEXT)
        return (ember_value){.text = text};
    if (spec->kind == EMBER_KIND_SITE)
        return (ember_value){builder_site(builder, text, text, byte / 128)};
    if (spec->kind == EMBER_KIND_STACK) {
        const ember_frame_info frames[] = {
            {.name = text, .file = text, .module = text, .line = byte / 128, .inlined = byte & 16},
            {.name = texts[byte / 8 % G_N_ELEMENTS(texts)], .system = byte & 32},
            {.name = text},
        };
        return (ember_value){builder_stack(builder, frames, byte / 4 % 4, byte % 3U)};
    }
    return (ember_value){byte < 240 ? byte % 8 : edges[byte % G_N_ELEMENTS(edges)]};
}

/* An event is a byte for its type, one for its thread and its step in time, and one a field. */
static void build(int fd, const uint8_t *bytes, const uint8_t *end)
{
    struct builder *builder = builder_create(fd);
    for (int64_t now_ns = 0; end - bytes >= 2 + EMBER_MAX_FIELDS;) {
        const uint32_t type = 1 + *bytes++ % (EMBER_EV_LIMIT - 1U);
        const uint32_t place = *bytes++;
        const ember_event_spec *spec = ember_event_describe(type);
        if (spec == NULL)
            continue;
        ember_value fields[EMBER_MAX_FIELDS];
        for (uint32_t i = 0; i < spec->field_count; i++)
            fields[i] = field_from(builder, &spec->fields[i], *bytes++);
        now_ns += place / 64;
        builder_add(builder_thread(builder, 1 + place % 4 / 3, 1 + place % 2),
                    &(ember_event){now_ns, fields, type});
    }
    g_assert_true(builder_finish(builder, NULL));
    builder_destroy(builder);
}

static struct trace_metadata *metadata_of(int fd)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    ember_trace *trace = import_open((const char *[]){path, NULL}, NULL, NULL);
    g_assert_nonnull(trace);
    ember_problem problem;
    struct trace_metadata *metadata = metadata_create(trace, NULL, NULL);
    g_assert_true(metadata != NULL && !ember_trace_problem(trace, 0, &problem));
    return metadata;
}

static void close_metadata(struct trace_metadata *metadata)
{
    ember_trace *trace = metadata->trace;
    metadata_destroy(metadata);
    ember_trace_close(trace);
}

static void add_times(const struct trace_metadata *metadata, int64_t sign, int64_t *state_ns)
{
    struct model *model = model_create(
        metadata, &(struct model_options){.range = range_whole(metadata->trace)}, NULL);
    for (uint32_t i = 0; i < model->thread_count; i++)
        for (uint32_t state = 0; state < STATE_COUNT; state++)
            state_ns[state] += sign * model->threads[i].state_ns[state];
    model_destroy(model);
}

static void check_copy(const struct export_job *job, int fd)
{
    struct trace_metadata *copy = metadata_of(fd);
    int64_t difference_ns[STATE_COUNT] = {0};
    add_times(job->metadata, 1, difference_ns);
    add_times(copy, -1, difference_ns);
    for (uint32_t state = 0;
         range_is_whole(&job->range, job->metadata->trace) && state < STATE_COUNT; state++)
        g_assert_cmpint(difference_ns[state], ==, 0);
    close_metadata(copy);
}

static void export_all(const struct export_job *job)
{
    static export_writer *const writers[] = {export_ember, export_chrome, export_perfetto,
                                             export_csv, export_dot};
    for (size_t i = 0; i < G_N_ELEMENTS(writers); i++) {
        FILE *stream = fdopen(memfd_create("export", 0), "w");
        g_assert_true(writers[i](job, stream, NULL));
        if (writers[i] == export_ember)
            check_copy(job, fileno(stream));
        fclose(stream);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    const int fd = memfd_create("trace", 0);
    build(fd, bytes, bytes + size);
    struct trace_metadata *metadata = metadata_of(fd);
    close(fd);
    struct export_job job = {metadata, range_whole(metadata->trace), .fold_above = 8};
    export_all(&job);
    const int64_t third_ns = (job.range.to_ns - job.range.from_ns) / 3;
    job.range = range_of(metadata->trace, job.range.from_ns + third_ns, job.range.to_ns - third_ns);
    export_all(&job);
    close_metadata(metadata);
    return 0;
}
