#include <inttypes.h>

#include "state/view.h"

#define NAMED_CHANGES                                                                              \
    (CHANGE_BIT(MARK) | CHANGE_BIT(SPAWN) | CHANGE_BIT(RENAME) | CHANGE_BIT(SPAN_BEGIN) |          \
     CHANGE_BIT(REGION_BEGIN) | CHANGE_BIT(WAIT_BEGIN) | CHANGE_BIT(STRETCH) |                     \
     CHANGE_BIT(COUNTER) | CHANGE_BIT(THREAD_NAME))

enum site_match { UNTRIED, MATCHES, DIFFERS };

struct search_job {
    struct job job;
    char *sought;
    struct place from;
    bool backwards;
    GByteArray *sites; /* an enum site_match for each site, so that each is tried once */
    GArray *found;
};

static bool holds(const char *text, const char *sought)
{
    return strcasestr(text, sought) != NULL;
}

static bool site_matches(struct search_job *search, uint32_t number)
{
    while (number >= search->sites->len)
        g_byte_array_append(search->sites, &(uint8_t){UNTRIED}, 1);
    if (search->sites->data[number] == UNTRIED) {
        const ember_site_info *site = ember_trace_site(search->job.loaded->trace, number);
        const bool matches =
            holds(site->name, search->sought) ||
            (strchr(search->sought, '.') != NULL && holds(line_label(*site).text, search->sought));
        search->sites->data[number] = matches ? MATCHES : DIFFERS;
    }
    return search->sites->data[number] == MATCHES;
}

static bool event_matches(void *user, uint32_t thread G_GNUC_UNUSED, const ember_event *event)
{
    struct search_job *search = user;
    const ember_event_spec *spec = ember_event_describe(event->type);

    for (uint32_t i = 0; i < spec->field_count; i++) {
        if (spec->fields[i].kind == EMBER_KIND_TEXT)
            return holds(event->field[i].text, search->sought);
        if (spec->fields[i].kind == EMBER_KIND_SITE)
            return site_matches(search, (uint32_t)event->field[i].u);
    }
    return false;
}

static bool run(struct job *job, GError **error)
{
    struct search_job *search = (struct search_job *)job;
    struct nearby query = {.from = search->from,
                           .backwards = search->backwards,
                           .limit = 1,
                           .types = change_event_types(NAMED_CHANGES),
                           .matches = event_matches,
                           .user = search};

    search->found = nearby_events(job->loaded->trace, &query, &job->progress, error);
    if (search->found == NULL || search->found->len > 0)
        return search->found != NULL;

    /* Nothing was found, so wrap around, and search from the other end up to the starting point. */
    g_array_unref(search->found);
    query.from = search->backwards ? place_after(job->loaded->begin_ns + job->loaded->elapsed_ns)
                                   : place_before(job->loaded->begin_ns);
    query.reach_ns = ABS(search->from.time_ns - query.from.time_ns) + 1;
    search->found = nearby_events(job->loaded->trace, &query, &job->progress, error);
    return search->found != NULL;
}

static void finish(struct job *job, struct view *view)
{
    const struct search_job *search = (struct search_job *)job;

    if (search->found->len == 0) {
        view_set_message(view, "Nothing is named '%s'.", search->sought);
        return;
    }
    const struct found_event *found = &g_array_index(search->found, struct found_event, 0);
    const ember_event *event = &found->event;
    const struct target target = target_time(event->time_ns, event->time_ns, found->thread);
    g_autofree char *text = event_text(job->loaded->trace, event);

    view->prompt.found = true;
    view->prompt.match = found->place;
    view_go(view, &target);
    view_set_message(view, "%s: %s   (F3 finds the next)", time_label(view->cursor_ns, 1).text,
                     text);
    uint64_t task = 0;
    uint32_t site = 0;
    if (event_names_task(event, &task, &site))
        focus_task(view, ember_trace_thread(job->loaded->trace, found->thread)->process, task,
                   FOCUS_ZOOM);
}

static void clear(struct job *job)
{
    struct search_job *search = (struct search_job *)job;

    g_free(search->sought);
    g_byte_array_unref(search->sites);
    g_clear_pointer(&search->found, g_array_unref);
}

/* Reads a time as any command prints it: with a unit, in the seconds of JSON, or as an event's own
 * nanoseconds. */
static bool parse_time(const char *text, const struct loaded_trace *loaded, int64_t *time_ns)
{
    char *end;
    const double seconds = g_ascii_strtod(text, &end);
    gint64 own_ns;

    if (g_ascii_string_to_signed(text, 10, 0, INT64_MAX, &own_ns, NULL)) {
        *time_ns = MAX(own_ns - loaded->begin_ns, 0);
        return true;
    }
    if (*end == '\0' && g_ascii_isdigit(text[0])) {
        *time_ns = (int64_t)MIN(seconds * 1e9 + 0.5, 0x1p62);
        return true;
    }
    return units_parse_time(text, time_ns, NULL);
}

/* Handles what needs no search of the events: a task's id, a time or a bookmark. Returns false for
 * anything else. */
static bool go_at_once(struct view *view, const struct document *document, const char *sought)
{
    const struct loaded_trace *loaded = document->loaded;
    int64_t time_ns = -1;
    guint64 task;

    if (g_ascii_strncasecmp(sought, "task ", 5) == 0 &&
        g_ascii_string_to_unsigned(sought + 5, 10, 0, UINT64_MAX, &task, NULL)) {
        focus_task(view, view->focus.life != NULL ? view->focus.life->task.process : 0, task,
                   FOCUS_ZOOM);
        return true;
    }
    if (!parse_time(sought, loaded, &time_ns)) {
        for (guint i = 0; i < document->bookmarks->len; i++) {
            const struct bookmark *mark = &g_array_index(document->bookmarks, struct bookmark, i);
            if (g_ascii_strcasecmp(mark->name, sought) == 0)
                time_ns = mark->time_ns;
        }
    }
    if (time_ns > loaded->elapsed_ns) {
        view_set_message(view, "The trace ends at %s.", time_label(loaded->elapsed_ns, 1).text);
    } else if (time_ns >= 0) {
        const struct target target =
            target_time(loaded->begin_ns + time_ns, loaded->begin_ns + time_ns, INDEX_NONE);
        view_go(view, &target);
    }
    return time_ns >= 0;
}

void search_again(struct view *view, bool backwards)
{
    static const struct job_type type = {.doing = "Searching",
                                         .size = sizeof(struct search_job),
                                         .run = run,
                                         .finish = finish,
                                         .clear = clear};
    struct document *document = view_document(view);
    const struct prompt *prompt = &view->prompt;

    if (prompt->sought == NULL || prompt->sought[0] == '\0' ||
        go_at_once(view, document, prompt->sought))
        return;

    struct search_job *search = job_create(&type, document);
    const int64_t time_ns = document->loaded->begin_ns +
                            MIN(view->has_cursor ? view->cursor_ns : (int64_t)view->from_ns,
                                document->loaded->elapsed_ns);
    search->sought = g_strdup(prompt->sought);
    search->from = prompt->found ? prompt->match : place_before(time_ns);
    search->backwards = backwards;
    search->sites = g_byte_array_new();
    jobs_start(&view->jobs, JOB_SEARCH, &search->job);
}
