/* Chrome's trace event format: JSON, with times in microseconds. */
#include <math.h>

#include "base/json.h"
#include "export/timeline/items.h"
#include "report/unseen.h"

/* JavaScript would round a larger number. */
#define MAX_EXACT_NUMBER (UINT64_C(1) << 53)

struct chrome_thread {
    uint32_t predecessors; /* earlier threads of its process that had its id */
    uint8_t named_tracks;  /* a bit for each */
};

struct chrome {
    struct json *json;
    const struct export_job *job;
    const struct model *model;
    struct chrome_thread *threads;
    uint64_t track_stride; /* a power of ten above every thread's id */
    uint64_t last_id;
};

static double microseconds(int64_t ns)
{
    return (double)ns / 1000;
}

/* Readers add a duration to its start in floating point, and drop a slice that then overlaps the
 * next by a rounding error. Where the plain duration would, it gets the digits that make it safe.
 */
static void put_duration(struct json *json, int64_t from_ns, int64_t to_ns)
{
    const double from = microseconds(from_ns);
    const double to = microseconds(to_ns);
    if (from + microseconds(to_ns - from_ns) == to) {
        json_decimal(json, "dur", (uint64_t)(to_ns - from_ns), 3);
        return;
    }
    /* While both are exact, a reader gets from the digits what this division gives. */
    const double gap = to - from;
    double scale = 1e8;
    for (uint32_t places = 8; places <= 20 && gap * scale < (double)MAX_EXACT_NUMBER; places++) {
        const double scaled = rint(gap * scale);
        if (from + scaled / scale == to) {
            json_decimal(json, "dur", (uint64_t)scaled, places);
            return;
        }
        scale *= 10;
    }
    json_number(json, "dur", from + gap > to ? nextafter(gap, 0) : gap);
}

static void put_process(const struct chrome *chrome, uint32_t process)
{
    json_count(chrome->json, "pid", chrome->job->metadata->processes[process].info->id);
}

static void put_track(const struct chrome *chrome, uint32_t thread, enum track track)
{
    const ember_thread_info *info = chrome->model->threads[thread].info;
    const uint64_t id = info->id == EMBER_NO_THREAD ? chrome->track_stride - 1 : info->id;
    const uint64_t row = (uint64_t)chrome->threads[thread].predecessors * TRACK_COUNT + track;
    put_process(chrome, info->process);
    json_count(chrome->json, "tid", id + row * chrome->track_stride);
}

static void event_begin(const struct chrome *chrome, const char *phase, const char *category,
                        const char *name, int64_t time_ns)
{
    json_object_begin(chrome->json, NULL);
    json_text(chrome->json, "ph", phase);
    json_text(chrome->json, "cat", category);
    json_text(chrome->json, "name", name);
    if ((uint64_t)time_ns <= MAX_EXACT_NUMBER)
        json_decimal(chrome->json, "ts", (uint64_t)time_ns, 3);
    else
        json_number(chrome->json, "ts", microseconds(time_ns));
}

/* Every event has `args`, which DevTools expect. */
static void event_args(const struct chrome *chrome)
{
    json_object_begin(chrome->json, "args");
}

static void event_end(const struct chrome *chrome)
{
    json_object_end(chrome->json);
    json_object_end(chrome->json);
}

static void metadata_begin(const struct chrome *chrome, const char *name)
{
    event_begin(chrome, "M", "__metadata", name, chrome->job->range.from_ns);
}

static void name_track(const struct chrome *chrome, uint32_t thread, enum track track)
{
    if ((chrome->threads[thread].named_tracks >> track & 1) != 0)
        return;
    chrome->threads[thread].named_tracks |= (uint8_t)(1U << track);
    g_autofree char *name = item_track_name(chrome->model, thread, track);
    metadata_begin(chrome, "thread_name");
    put_track(chrome, thread, track);
    event_args(chrome);
    json_text(chrome->json, "name", name);
    event_end(chrome);

    metadata_begin(chrome, "thread_sort_index");
    put_track(chrome, thread, track);
    event_args(chrome);
    json_count(chrome->json, "sort_index", (uint64_t)thread * TRACK_COUNT + track);
    event_end(chrome);
}

static void on_begin(void *user, const struct model *model)
{
    struct chrome *chrome = user;
    chrome->model = model;
    for (uint32_t i = 0; i < model->thread_count; i++) {
        const ember_thread_info *info = model->threads[i].info;
        const ember_thread_info *before = i > 0 ? model->threads[i - 1].info : NULL;
        if (before != NULL && before->process == info->process && before->id == info->id)
            chrome->threads[i].predecessors = chrome->threads[i - 1].predecessors + 1;
        while (info->id != EMBER_NO_THREAD && chrome->track_stride - 1 <= info->id)
            chrome->track_stride *= 10;
    }
    for (uint32_t i = 0; i < model->metadata->process_count; i++) {
        g_autofree char *name = item_process_name(&model->metadata->processes[i]);
        metadata_begin(chrome, "process_name");
        put_process(chrome, i);
        json_count(chrome->json, "tid", 0);
        event_args(chrome);
        json_text(chrome->json, "name", name);
        event_end(chrome);
    }
    for (uint32_t i = 0; i < model->thread_count; i++)
        if (model_thread_is_shown(model, i))
            name_track(chrome, i, TRACK_MAIN);
}

static void put_args(const struct chrome *chrome, const struct item *item)
{
    struct json *json = chrome->json;
    const struct item_style *style = item_style(item->kind);
    const ember_site_info *site = ember_trace_site(chrome->job->metadata->trace, item->site);
    if (item->kind == ITEM_COUNTER) {
        json_integer(json, "value", item->value.i);
        return;
    }
    if (style->name != NULL)
        json_text(json, "label", item->name);
    if (style->value_key != NULL && item->value.u <= MAX_EXACT_NUMBER) {
        json_count(json, style->value_key, item->value.u);
    } else if (style->value_key != NULL) {
        g_autofree char *digits = g_strdup_printf("%" G_GUINT64_FORMAT, item->value.u);
        json_text(json, style->value_key, digits);
    }
    if (style->detail_key != NULL)
        json_text(json, style->detail_key, item->detail);
    if (site->file[0] != '\0') {
        json_text(json, "file", site->file);
        json_count(json, "line", site->line);
    }
    if (item->continued)
        json_bool(json, "continued", true);
}

static void put_item(const struct chrome *chrome, const char *phase, int64_t time_ns,
                     const struct item *item)
{
    const struct item_style *style = item_style(item->kind);
    event_begin(chrome, phase, style->category, style->name != NULL ? style->name : item->name,
                time_ns);
    if (item->kind < ITEM_STRETCH)
        put_duration(chrome->json, item->from_ns, item->to_ns);
    else if (item->kind == ITEM_STRETCH)
        json_count(chrome->json, "id", chrome->last_id);
    else if (item->kind != ITEM_COUNTER)
        json_text(chrome->json, "s", "t");
    put_track(chrome, item->thread, item->track);
    event_args(chrome);
    put_args(chrome, item);
    event_end(chrome);
}

static void on_item(void *user, const struct item *item)
{
    struct chrome *chrome = user;
    name_track(chrome, item->thread, item->track);
    if (item->kind == ITEM_STRETCH) {
        chrome->last_id++;
        put_item(chrome, "b", item->from_ns, item);
        put_item(chrome, "e", item->to_ns, item);
        return;
    }
    const char *phase = item->kind < ITEM_STRETCH ? "X" : item->kind == ITEM_COUNTER ? "C" : "i";
    put_item(chrome, phase, item->from_ns, item);
}

static void put_flow_end(const struct chrome *chrome, bool last, uint32_t thread, int64_t time_ns)
{
    event_begin(chrome, last ? "f" : "s", item_style(ITEM_RUN)->category, "spawn", time_ns);
    json_count(chrome->json, "id", chrome->last_id);
    if (last)
        json_text(chrome->json, "bp", "e"); /* to the slice that is there, not to the next one */
    put_track(chrome, thread, TRACK_MAIN);
    event_args(chrome);
    event_end(chrome);
}

static void on_task(void *user, const struct task *task)
{
    struct chrome *chrome = user;
    if (!timeline_has_flow(&chrome->job->range, task))
        return;
    chrome->last_id++;
    put_flow_end(chrome, false, task->spawn_thread, task->spawn_ns);
    put_flow_end(chrome, true, task->fate_thread, task->fate_ns);
}

bool export_chrome(const struct export_job *job, FILE *stream, GError **error)
{
    g_autofree struct chrome_thread *threads =
        g_new0(struct chrome_thread, job->metadata->thread_count);
    struct chrome chrome = {
        .json = json_create(stream, false),
        .job = job,
        .threads = threads,
        .track_stride = 1000,
    };
    const struct timeline_sink sink = {
        .user = &chrome, .nested = true, .begin = on_begin, .item = on_item, .task = on_task};

    json_object_begin(chrome.json, NULL);
    json_text(chrome.json, "displayTimeUnit", "ns");
    json_array_begin(chrome.json, "traceEvents");
    const bool done = timeline_run(job, &sink, error);
    json_array_end(chrome.json);
    g_autoptr(GArray) unseen = unseen_list(job->metadata);
    json_object_begin(chrome.json, "otherData");
    unseen_write_json(unseen, chrome.json);
    json_object_end(chrome.json);
    json_object_end(chrome.json);
    json_destroy(chrome.json);
    return done;
}
