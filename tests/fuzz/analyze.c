#include "fuzz.h"

#include <sys/mman.h>
#include <unistd.h>

#include "analysis/profile/profile.h"
#include "import/import.h"
#include "import/text/print.h"
#include "report/stats.h"

static void check_figures(const struct summary *summary)
{
    const struct model *model = summary->model;
    for (uint32_t i = 0; i < model->thread_count; i++) {
        const struct model_thread *thread = &model->threads[i];
        int64_t total_ns = 0;
        for (uint32_t state = 0; state < STATE_COUNT; state++) {
            g_assert_cmpint(thread->state_ns[state], >=, 0);
            total_ns += thread->state_ns[state];
        }
        g_assert_cmpint(total_ns, ==,
                        range_overlap_ns(&model->range, thread->life.from_ns, thread->life.to_ns));
    }
    uint64_t fates = 0;
    for (uint32_t fate = 0; fate < FATE_COUNT; fate++)
        fates += model->sparks.fates[fate];
    g_assert_cmpuint(fates, ==, model->sparks.created + model->sparks.inherited);
}

static void check_profile(const struct trace_metadata *metadata, struct profile_options options)
{
    struct profile *profile = profile_create(metadata, &options, NULL);
    if (profile == NULL)
        return;
    const struct callgraph *graph = profile->graph;
    struct weight sum = {0};
    for (size_t i = 0; i < graph->functions.count; i++) {
        weight_add(&sum, &graph->functions.items[i].self);
        g_assert_cmpint(graph->functions.items[i].total_ns, <=, graph->total.time_ns);
    }
    g_assert_cmpint(sum.time_ns, ==, graph->total.time_ns);
    g_assert_cmpint(graph->nodes.items[0].total_ns, ==, graph->total.time_ns);
    g_array_unref(profile_groups(profile, GROUP_BY_OWNER));
    profile_destroy(profile);
}

static void summarize(const struct trace_metadata *metadata, struct range range)
{
    check_profile(metadata, (struct profile_options){.range = range, .state = PROFILE_RUNNING});
    check_profile(metadata, (struct profile_options){.range = range, .state = PROFILE_WAITING});
    struct summary *summary =
        summary_create(metadata, &(struct model_options){.range = range}, NULL);
    if (summary == NULL)
        return;
    check_figures(summary);
    FILE *sink = fopen("/dev/null", "w");
    struct json *json = json_create(sink, false);
    stats_write_json(summary, json, NULL);
    json_destroy(json);
    fclose(sink);
    summary_destroy(summary);
}

static bool print_run(void *trace, const struct walk_run *run, GError **error)
{
    (void)error;
    for (uint32_t i = run->first; i < run->end; i++) {
        g_autoptr(GString) line = g_string_new(NULL);
        text_print_line(line, trace, run->thread, &run->batch->events[i]);
        for (size_t at = 0; at + 1 < line->len; at++)
            g_assert_false(g_ascii_iscntrl(line->str[at]));
    }
    return true;
}

void fuzz_analyze(const uint8_t *bytes, size_t size)
{
    const int fd = memfd_create("fuzz", 0);
    g_assert_cmpint(write(fd, bytes, size), ==, (ssize_t)size);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    g_autoptr(ember_trace) trace = import_open((const char *[]){path, NULL}, NULL, NULL);
    close(fd);
    struct trace_metadata *metadata = trace != NULL ? metadata_create(trace, NULL, NULL) : NULL;
    if (metadata == NULL)
        return;
    const struct range whole = range_whole(trace);
    const int64_t third_ns = (whole.to_ns - whole.from_ns) / 3;
    summarize(metadata, whole);
    summarize(metadata, range_of(trace, whole.from_ns + third_ns, whole.to_ns - third_ns));
    g_autoptr(GArray) chunks = walk_select(trace, UINT64_MAX, 0, INT64_MAX);
    (void)walk(trace, chunks, WALK_BY_TIME, print_run, trace, NULL, NULL);
    metadata_destroy(metadata);
}
