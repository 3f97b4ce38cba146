/* Chrome's trace event format: JSON, with times in microseconds. There are millions of events, so
 * the text of each label and each track is made once, and only numbers are written anew. */
#include <math.h>

#include "base/digits.h"
#include "base/escape.h"
#include "base/json.h"
#include "export/spool.h"
#include "export/timeline/items.h"
#include "report/unseen.h"

/* JavaScript would round a larger number. */
#define MAX_EXACT_NUMBER (UINT64_C(1) << 53)

/* More than an event takes besides its prepared texts. */
enum { MOST_OWN_BYTES = 256 };

#define PUT_LITERAL(at, text) ((char *)mempcpy(at, text, sizeof(text) - 1))

/* The parts of an event that come from its label. They surround its numbers. */
struct label_text {
    GString *head;      /* ","cat":"task","name":"spawn","ts": */
    GString *args;      /* "label":"sort","task": */
    GString *more_args; /* ,"file":"main.c","line":12 */
};

struct chrome_thread {
    uint32_t predecessors;        /* earlier threads of its process that had its id */
    GString *places[TRACK_COUNT]; /* ,"pid":1,"tid":2,"args":{ or NULL until the track is named */
};

struct chrome {
    struct spool *spool;
    bool has_events;
    const struct export_job *job;
    const struct model *model;
    struct chrome_thread *threads;
    GArray *labels;              /* of struct label_text; all NULL until the label is met */
    GString *flow_head, *record; /* the second is for the rare events that are made whole */
    uint64_t track_stride;       /* a power of ten above every thread's id */
    uint64_t last_id;
};

static char *put_text(char *at, const GString *text)
{
    return mempcpy(at, text->str, text->len);
}

static double microseconds(int64_t ns)
{
    return (double)ns / 1000;
}

static char *put_double(char *at, double value)
{
    return at + strlen(g_ascii_dtostr(at, G_ASCII_DTOSTR_BUF_SIZE, value));
}

static char *put_time(char *at, int64_t time_ns)
{
    return (uint64_t)time_ns <= MAX_EXACT_NUMBER ? digits_put_decimal(at, (uint64_t)time_ns, 3)
                                                 : put_double(at, microseconds(time_ns));
}

/* Readers add a duration to its start in floating point, and drop a slice that then overlaps the
 * next by a rounding error. Where the plain duration would, it gets the digits that make it safe.
 */
static char *put_duration(char *at, int64_t from_ns, int64_t to_ns)
{
    const double from = microseconds(from_ns);
    const double to = microseconds(to_ns);
    if (from + microseconds(to_ns - from_ns) == to)
        return digits_put_decimal(at, (uint64_t)(to_ns - from_ns), 3);
    /* While both are exact, a reader gets from the digits what this division gives. */
    const double gap = to - from;
    double scale = 1e8;
    for (uint32_t places = 8; places <= 20 && gap * scale < (double)MAX_EXACT_NUMBER; places++) {
        const double scaled = rint(gap * scale);
        if (from + scaled / scale == to)
            return digits_put_decimal(at, (uint64_t)scaled, places);
        scale *= 10;
    }
    return put_double(at, from + gap > to ? nextafter(gap, 0) : gap);
}

static void append_quoted(GString *out, const char *text)
{
    g_autofree char *valid = escape_bad_bytes(text);
    escape_quoted(out, valid);
}

static GString *head_of(const char *category, const char *name)
{
    GString *head = g_string_new(NULL);
    g_string_printf(head, "\",\"cat\":\"%s\",\"name\":", category);
    append_quoted(head, name);
    return g_string_append(head, ",\"ts\":");
}

/* Every event has `args`, which DevTools expect. */
static GString *place_of(const struct chrome *chrome, uint32_t process, uint64_t tid)
{
    GString *place = g_string_new(NULL);
    g_string_printf(place, ",\"pid\":%u,\"tid\":%" G_GUINT64_FORMAT ",\"args\":{",
                    chrome->job->metadata->processes[process].info->id, tid);
    return place;
}

/* Writes an event up to its time, and makes room for the rest, with `more_bytes` of text. */
static char *event_begin(struct chrome *chrome, char phase, const GString *head, int64_t time_ns,
                         size_t more_bytes)
{
    char *at = spool_reserve(chrome->spool, MOST_OWN_BYTES + head->len + more_bytes);
    if (chrome->has_events)
        *at++ = ',';
    chrome->has_events = true;
    at = PUT_LITERAL(at, "{\"ph\":\"");
    *at++ = phase;
    return put_time(put_text(at, head), time_ns);
}

static void event_end(struct chrome *chrome, char *at)
{
    spool_advance(chrome->spool, PUT_LITERAL(at, "}}"));
}

/* Its arguments are in chrome->record. */
static void put_metadata(struct chrome *chrome, const char *name, const GString *place)
{
    g_autoptr(GString) head = head_of("__metadata", name);
    char *at = event_begin(chrome, 'M', head, chrome->job->range.from_ns,
                           place->len + chrome->record->len);
    event_end(chrome, put_text(put_text(at, place), chrome->record));
}

static void put_name(struct chrome *chrome, const char *what, const GString *place,
                     const char *name)
{
    append_quoted(g_string_assign(chrome->record, "\"name\":"), name);
    put_metadata(chrome, what, place);
}

/* Names the track when it is first used. */
static const GString *track_place(struct chrome *chrome, uint32_t thread, enum track track)
{
    GString **place = &chrome->threads[thread].places[track];
    if (G_LIKELY(*place != NULL))
        return *place;
    const ember_thread_info *info = chrome->model->threads[thread].info;
    const uint64_t id = info->id == EMBER_NO_THREAD ? chrome->track_stride - 1 : info->id;
    const uint64_t row = (uint64_t)chrome->threads[thread].predecessors * TRACK_COUNT + track;
    *place = place_of(chrome, info->process, id + row * chrome->track_stride);

    g_autofree char *name = item_track_name(chrome->model, thread, track);
    put_name(chrome, "thread_name", *place, name);
    digits_append(g_string_assign(chrome->record, "\"sort_index\":"),
                  (uint64_t)thread * TRACK_COUNT + track);
    put_metadata(chrome, "thread_sort_index", *place);
    return *place;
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
        g_autoptr(GString) place = place_of(chrome, i, 0);
        put_name(chrome, "process_name", place, name);
    }
    for (uint32_t i = 0; i < model->thread_count; i++)
        if (model_thread_is_shown(model, i))
            track_place(chrome, i, TRACK_MAIN);
}

/* Starts an argument at the end of `part`, which is one of the text's two. */
static GString *append_key(const struct label_text *text, GString *part, const char *key)
{
    const bool is_first = text->args->len + text->more_args->len == 0;
    g_string_append_printf(part, "%s\"%s\":", is_first ? "" : ",", key);
    return part;
}

static struct label_text text_of(const struct chrome *chrome, const struct item *item)
{
    const struct item_style *style = item_style(item->kind);
    const ember_site_info *site = ember_trace_site(chrome->job->metadata->trace, item->site);
    const struct label_text text = {
        head_of(style->category, style->name != NULL ? style->name : item->name),
        g_string_new(NULL),
        g_string_new(NULL),
    };
    if (item->kind == ITEM_COUNTER) {
        append_key(&text, text.args, "value");
        return text;
    }
    if (style->name != NULL)
        append_quoted(append_key(&text, text.args, "label"), item->name);
    if (style->value_key != NULL)
        append_key(&text, text.args, style->value_key);
    if (style->detail_key != NULL)
        append_quoted(append_key(&text, text.more_args, style->detail_key), item->detail);
    if (site->file[0] != '\0') {
        append_quoted(append_key(&text, text.more_args, "file"), site->file);
        digits_append(append_key(&text, text.more_args, "line"), site->line);
    }
    if (item->continued)
        g_string_append(append_key(&text, text.more_args, "continued"), "true");
    return text;
}

static void clear_text(void *data)
{
    const struct label_text *text = data;
    if (text->head == NULL)
        return;
    g_string_free(text->head, TRUE);
    g_string_free(text->args, TRUE);
    g_string_free(text->more_args, TRUE);
}

static struct label_text text_by_label(struct chrome *chrome, const struct item *item)
{
    if (item->label >= chrome->labels->len)
        g_array_set_size(chrome->labels, item->label + 1);
    struct label_text *text = &g_array_index(chrome->labels, struct label_text, item->label);
    if (text->head == NULL)
        *text = text_of(chrome, item);
    return *text;
}

static char *put_value(char *at, const struct item *item)
{
    if (item->kind == ITEM_COUNTER)
        return digits_put_signed(at, item->value.i);
    if (item_style(item->kind)->value_key == NULL)
        return at;
    if (item->value.u <= MAX_EXACT_NUMBER)
        return digits_put(at, item->value.u);
    return PUT_LITERAL(digits_put(PUT_LITERAL(at, "\""), item->value.u), "\"");
}

static void put_item(struct chrome *chrome, char phase, int64_t time_ns, const struct item *item,
                     const struct label_text *text)
{
    const GString *place = track_place(chrome, item->thread, item->track);
    char *at = event_begin(chrome, phase, text->head, time_ns,
                           place->len + text->args->len + text->more_args->len);
    if (item->kind < ITEM_STRETCH)
        at = put_duration(PUT_LITERAL(at, ",\"dur\":"), item->from_ns, item->to_ns);
    else if (item->kind == ITEM_STRETCH)
        at = digits_put(PUT_LITERAL(at, ",\"id\":"), chrome->last_id);
    else if (item->kind != ITEM_COUNTER)
        at = PUT_LITERAL(at, ",\"s\":\"t\"");
    at = put_text(at, place);
    if (text->args->len > 0)
        at = put_value(put_text(at, text->args), item);
    if (text->more_args->len > 0)
        at = put_text(at, text->more_args);
    event_end(chrome, at);
}

static void on_item(void *user, const struct item *item)
{
    struct chrome *chrome = user;
    const bool is_unique = item->kind == ITEM_MARK || item->continued;
    struct label_text text = is_unique ? text_of(chrome, item) : text_by_label(chrome, item);
    if (item->kind == ITEM_STRETCH) {
        chrome->last_id++;
        put_item(chrome, 'b', item->from_ns, item, &text);
        put_item(chrome, 'e', item->to_ns, item, &text);
    } else if (item->kind < ITEM_STRETCH) {
        put_item(chrome, 'X', item->from_ns, item, &text);
    } else {
        put_item(chrome, item->kind == ITEM_COUNTER ? 'C' : 'i', item->from_ns, item, &text);
    }
    if (is_unique)
        clear_text(&text);
}

static void put_flow_end(struct chrome *chrome, char phase, uint32_t thread, int64_t time_ns)
{
    const GString *place = track_place(chrome, thread, TRACK_MAIN);
    char *at = event_begin(chrome, phase, chrome->flow_head, time_ns, place->len);
    at = digits_put(PUT_LITERAL(at, ",\"id\":"), chrome->last_id);
    if (phase == 'f') /* It leads to the slice that is there, not to the next one. */
        at = PUT_LITERAL(at, ",\"bp\":\"e\"");
    event_end(chrome, put_text(at, place));
}

static void on_task(void *user, const struct task *task)
{
    struct chrome *chrome = user;
    if (!timeline_has_flow(&chrome->job->range, task))
        return;
    chrome->last_id++;
    put_flow_end(chrome, 's', task->spawn_thread, task->spawn_ns);
    put_flow_end(chrome, 'f', task->fate_thread, task->fate_ns);
}

static bool put_events(const struct export_job *job, FILE *stream, GError **error)
{
    g_autofree struct chrome_thread *threads =
        g_new0(struct chrome_thread, job->metadata->thread_count);
    g_autoptr(GArray) labels = g_array_new(FALSE, TRUE, sizeof(struct label_text));
    g_array_set_clear_func(labels, clear_text);
    g_autoptr(GString) flow_head = head_of(item_style(ITEM_RUN)->category, "spawn");
    g_autoptr(GString) record = g_string_new(NULL);
    struct chrome chrome = {
        .spool = spool_create(stream, NULL, NULL),
        .job = job,
        .threads = threads,
        .labels = labels,
        .flow_head = flow_head,
        .record = record,
        .track_stride = 1000,
    };
    const struct timeline_sink sink = {
        .user = &chrome, .nested = true, .begin = on_begin, .item = on_item, .task = on_task};

    const bool done = timeline_run(job, &sink, error);

    for (uint32_t i = 0; i < job->metadata->thread_count; i++)
        for (uint32_t track = 0; track < TRACK_COUNT; track++)
            if (threads[i].places[track] != NULL)
                g_string_free(threads[i].places[track], TRUE);
    spool_destroy(chrome.spool);
    return done;
}

bool export_chrome(const struct export_job *job, FILE *stream, GError **error)
{
    fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", stream);
    if (!put_events(job, stream, error))
        return false;
    fputs("],\"otherData\":", stream);
    g_autoptr(GArray) unseen = unseen_list(job->metadata);
    struct json *json = json_create(stream, false);
    json_object_begin(json, NULL);
    unseen_write_json(unseen, json);
    json_object_end(json);
    json_destroy(json);
    fputs("}", stream);
    return true;
}
