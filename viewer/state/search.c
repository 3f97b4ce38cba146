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

    /* Where no event matches, the samples are tried. `stacks` may be NULL. */
    const struct sampled_stacks *stacks;
    struct sampled_call call;
};

static bool holds(const char *text, const char *sought)
{
    return strcasestr(text, sought) != NULL;
}

static bool place_matches(ember_site_info place, const char *sought)
{
    if (holds(place.name, sought) || path_matches(place.file, sought))
        return true;
    if (place.line == 0 || strchr(sought, ':') == NULL)
        return false;
    g_autofree char *line = g_strdup_printf("%s:%" PRIu32, place.file, place.line);
    const size_t length = strlen(line), wanted = strlen(sought);
    return wanted <= length && g_ascii_strcasecmp(line + length - wanted, sought) == 0;
}

static bool frame_matches(const ember_frame_info *frame, const void *sought)
{
    return place_matches(frame_place(frame), sought);
}

static bool site_matches(struct search_job *search, uint32_t number)
{
    while (number >= search->sites->len)
        g_byte_array_append(search->sites, &(uint8_t){UNTRIED}, 1);
    if (search->sites->data[number] == UNTRIED) {
        const ember_site_info *site = ember_trace_site(search->job.loaded->trace, number);
        const bool matches = place_matches(*site, search->sought);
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
    if (search->found != NULL && search->found->len == 0 && search->stacks != NULL)
        search->call = sampled_stacks_find(search->stacks, frame_matches, search->sought,
                                           search->from.time_ns, search->backwards);
    return search->found != NULL;
}

/* The process after `from` in time, or before it, whose command line holds a text. It wraps around.
 * `from` may be INDEX_NONE, and so is the result if there is none. */
static uint32_t next_process(const struct loaded_trace *loaded, const char *sought, uint32_t from,
                             bool backwards)
{
    const uint32_t count = loaded->metadata->process_count;
    const struct command_lanes *commands = loaded->commands;
    uint32_t at = from != INDEX_NONE ? from : backwards ? 0 : count - 1;

    for (uint32_t step = 0; step < count; step++) {
        at = (at + (backwards ? count - 1 : 1)) % count;
        const bool is_same_command = commands != NULL && from != INDEX_NONE && at != from &&
                                     commands->bar_of_process[at] == commands->bar_of_process[from];
        if (!is_same_command && holds(loaded->metadata->processes[at].command, sought))
            return at;
    }
    return INDEX_NONE;
}

/* Returns false if no command line holds the text. */
static bool go_to_command(struct view *view, const char *sought, bool backwards)
{
    const struct loaded_trace *loaded = view_document(view)->loaded;
    struct prompt *prompt = &view->prompt;
    const uint32_t found = next_process(
        loaded, sought, prompt->found ? prompt->matched_process : INDEX_NONE, backwards);

    if (found == INDEX_NONE)
        return false;
    const struct process_metadata *process = &loaded->metadata->processes[found];
    const struct target target = target_time(process->info->begin_ns, process->info->end_ns,
                                             metadata_main_thread(loaded->metadata, found));
    prompt->found = true;
    prompt->matched_process = found;
    if (loaded->commands != NULL)
        focus_command(view, loaded->commands->bar_of_process[found], FOCUS_ZOOM);
    else
        view_go(view, &target);
    view_set_message(view, "%s   (F3 finds the next)", process_label(process).text);
    return true;
}

static void note_match(struct view *view, struct place place, const char *text)
{
    view->prompt.found = true;
    view->prompt.match = place;
    view->prompt.matched_process = INDEX_NONE;
    view_set_message(view, "%s: %s   (F3 finds the next)", time_label(view->cursor_ns, 1).text,
                     text);
}

static void go_to_call(struct view *view, const struct search_job *search)
{
    const struct sampled_call *call = &search->call;
    struct target target = target_time(call->time_ns, call->time_ns, call->thread);

    target.place = frame_place(call->frame);
    target.process = ember_trace_thread(search->job.loaded->trace, call->thread)->process;
    view_go(view, &target);
    code_search(view, search->sought);
    note_match(view, place_after(call->time_ns), frame_label(call->frame).text);
}

/* The site that an event names, which may be empty. */
static ember_site_info site_of(const ember_trace *trace, const ember_event *event)
{
    const ember_event_spec *spec = ember_event_describe(event->type);

    for (uint32_t i = 0; i < spec->field_count; i++) {
        if (spec->fields[i].kind == EMBER_KIND_SITE)
            return *ember_trace_site(trace, (uint32_t)event->field[i].u);
    }
    return *ember_trace_site(trace, 0);
}

static void finish(struct job *job, struct view *view)
{
    const struct search_job *search = (struct search_job *)job;

    if (search->found->len == 0) {
        if (search->call.frame != NULL)
            go_to_call(view, search);
        else if (!go_to_command(view, search->sought, search->backwards))
            view_set_message(view, "Nothing is named '%s'.", search->sought);
        return;
    }
    const struct found_event *found = &g_array_index(search->found, struct found_event, 0);
    const ember_event *event = &found->event;
    struct target target = target_time(event->time_ns, event->time_ns, found->thread);
    g_autofree char *text = event_text(job->loaded->trace, event);

    target.place = site_of(job->loaded->trace, event);
    view_go(view, &target);
    note_match(view, found->place, text);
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
    if (document->loaded->commands != NULL && go_to_command(view, prompt->sought, backwards))
        return;

    struct search_job *search = job_create(&type, document);
    const int64_t time_ns = document->loaded->begin_ns +
                            MIN(view->has_cursor ? view->cursor_ns : (int64_t)view->from_ns,
                                document->loaded->elapsed_ns);
    search->sought = g_strdup(prompt->sought);
    search->from = prompt->found && prompt->matched_process == INDEX_NONE ? prompt->match
                                                                          : place_before(time_ns);
    search->backwards = backwards;
    search->stacks = document->loaded->stacks;
    search->sites = g_byte_array_new();
    jobs_start(&view->jobs, JOB_SEARCH, &search->job);
}
