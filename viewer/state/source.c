#include "state/source.h"

#include "base/task_map.h"
#include "report/source.h"
#include "state/view.h"

enum {
    LEAST_WIDTH_BESIDE = 900,
    HOT_PARTS = 8, /* a line is hot if it has over one part in so many of the hottest's time */
    MOST_HOT_LINES = 200,
};

struct source_job {
    struct job job;
    char *trace_folder;
    uint32_t line, process, finding;
    struct code_profile *profile; /* this and the next may be NULL */
    struct diagnosis *diagnosis;

    struct task_map figures; /* of struct line_figures, by line */
    const char *module;      /* one that the file was compiled into, or NULL */
    struct listing *listing;
};

struct line_figures {
    struct source_line line;
    size_t counted_for; /* the last stack that added to its total, from 1 */
};

static void listing_destroy(struct listing *listing)
{
    g_free(listing->file);
    g_free(listing->path);
    g_free(listing->notice);
    g_free(listing->text);
    g_array_unref(listing->lines);
    g_array_unref(listing->hot);
    g_free(listing);
}

static struct line_figures *figures_of(struct source_job *own, uint32_t number)
{
    struct line_figures *figures = task_map_get(&own->figures, 0, number);

    figures->line.number = number;
    figures->line.text = "";
    return figures;
}

static void add_time(struct source_job *own, ember_site_info place, enum margin margin,
                     int64_t time_ns, size_t serial)
{
    if (place.line == 0 || strcmp(place.file, own->listing->file) != 0)
        return;
    struct line_figures *figures = figures_of(own, place.line);
    if (margin == MARGIN_TOTAL && figures->counted_for == serial)
        return;
    figures->counted_for = margin == MARGIN_TOTAL ? serial : figures->counted_for;
    figures->line.ns[margin] = add_capped(figures->line.ns[margin], (uint64_t)time_ns);
    own->listing->most_ns[margin] = MAX(own->listing->most_ns[margin], figures->line.ns[margin]);
}

static void add_stack(struct source_job *own, const struct weighted_stack *weighted, size_t serial)
{
    const ember_trace *trace = own->job.loaded->trace;
    const ember_stack_info *stack = ember_trace_stack(trace, weighted->stack);
    const int64_t time_ns = weighted->weight.time_ns;
    const ember_site_info innermost =
        stack->depth > 0 ? frame_place(stack->frame) : *ember_trace_site(trace, weighted->site);

    add_time(own, innermost, MARGIN_SELF, time_ns, serial);
    add_time(own, innermost, MARGIN_TOTAL, time_ns, serial);
    for (; stack->depth > 0; stack = ember_trace_stack(trace, stack->caller)) {
        add_time(own, frame_place(stack->frame), MARGIN_TOTAL, time_ns, serial);
        if (own->module == NULL && strcmp(stack->frame->file, own->listing->file) == 0)
            own->module = stack->frame->module;
    }
}

/* A loss is charged to its hot lines, as `explain` lists them. Without samples, all of it goes to
 * the finding's own line. */
static void add_finding(struct source_job *own, const struct told_finding *finding)
{
    if (finding->stacks->len == 0)
        add_time(own, finding_source(&finding->figures), MARGIN_LOST,
                 (int64_t)MIN(finding->figures.lost_ns + 0.5, 0x1p62), 0);
    for (guint i = 0; i < finding->stacks->len; i++) {
        const struct blamed_stack *blamed = &g_array_index(finding->stacks, struct blamed_stack, i);
        if (blamed->user_stack != 0)
            add_time(
                own,
                frame_place(ember_trace_stack(own->job.loaded->trace, blamed->user_stack)->frame),
                MARGIN_LOST, blamed->stack.weight.time_ns, 0);
    }
}

static bool try_path(struct listing *listing, const char *file, const char *folder)
{
    g_autofree char *path = g_canonicalize_filename(file, folder);

    listing->text = source_text(path);
    listing->path = listing->text != NULL ? g_steal_pointer(&path) : NULL;
    return listing->text != NULL;
}

/* A trace may have come from another machine, so a file is also looked for by its name alone. */
static void read_file(struct source_job *own)
{
    struct listing *listing = own->listing;
    const struct trace_metadata *metadata = own->job.loaded->metadata;
    const struct process_metadata *process =
        &metadata->processes[own->process < metadata->process_count ? own->process : 0];
    const char *file = listing->file;
    g_autofree char *name = g_path_get_basename(file);
    const bool is_exact =
        try_path(listing, file, NULL) || try_path(listing, file, own->trace_folder);

    if (!is_exact && !try_path(listing, name, NULL) && !try_path(listing, name, own->trace_folder))
        listing->notice = g_strdup_printf(
            "%s is missing, or is no text. Put a copy beside the trace to see it here.", file);
    else if (!is_exact)
        listing->notice = g_strdup_printf("%s is missing. This is %s, which may differ from it.",
                                          file, listing->path);
    else if (process->wall_ns == 0)
        listing->notice =
            g_strdup("The trace has no date, so it cannot tell if this file has changed.");
    else if (source_has_changed(process, listing->path, own->module))
        listing->notice = g_strdup("This file has changed since the program was built or run, so "
                                   "the figures may be beside the wrong lines.");
}

static int by_number(const void *a, const void *b)
{
    return EMBER_ORDER(((const struct source_line *)a)->number,
                       ((const struct source_line *)b)->number);
}

/* Cuts the text into lines in place. Lines that have a figure but are not in the text follow. */
static void list_lines(struct source_job *own)
{
    GArray *lines = own->listing->lines;

    for (char *text = own->listing->text; text != NULL && *text != '\0';) {
        const struct source_line line = {.number = lines->len + 1, .text = text};
        char *end = strchr(text, '\n');

        if (end != NULL)
            *end++ = '\0';
        g_strchomp(text);
        g_array_append_val(lines, line);
        text = end;
    }
    const guint count = lines->len;
    figures_of(own, own->line);
    TASK_MAP_FOR_EACH (struct line_figures, figures, &own->figures) {
        if (figures->line.number <= count)
            memcpy(g_array_index(lines, struct source_line, figures->line.number - 1).ns,
                   figures->line.ns, sizeof figures->line.ns);
        else
            g_array_append_val(lines, figures->line);
    }
    qsort(&g_array_index(lines, struct source_line, count), lines->len - count,
          sizeof(struct source_line), by_number);
}

static void find_hot_lines(struct listing *listing)
{
    for (uint32_t i = 0; i < listing->lines->len && listing->hot->len < MOST_HOT_LINES; i++) {
        const int64_t *ns = g_array_index(listing->lines, struct source_line, i).ns;
        if (ns[MARGIN_SELF] > listing->most_ns[MARGIN_SELF] / HOT_PARTS ||
            ns[MARGIN_LOST] > listing->most_ns[MARGIN_LOST] / HOT_PARTS)
            g_array_append_val(listing->hot, i);
    }
}

static bool run(struct job *job, GError **error G_GNUC_UNUSED)
{
    struct source_job *own = (struct source_job *)job;
    const struct profile *profile = own->profile != NULL ? own->profile->time : NULL;

    own->listing->is_waiting = profile != NULL && profile->options.state == PROFILE_WAITING;
    for (size_t i = 0; profile != NULL && i < profile->entries.count; i++)
        add_stack(own, &profile->entries.items[i].stack, i + 1);
    for (uint32_t i = 0; own->diagnosis != NULL && i < own->diagnosis->findings.count; i++) {
        if (own->finding == NO_FINDING || own->finding == i)
            add_finding(own, &own->diagnosis->findings.items[i]);
    }
    read_file(own);
    list_lines(own);
    find_hot_lines(own->listing);
    return true;
}

static void finish(struct job *job, struct view *view)
{
    struct source *source = &view->source;

    g_clear_pointer(&source->listing, listing_destroy);
    source->listing = g_steal_pointer(&((struct source_job *)job)->listing);
    source->is_open &= source->is_users || source->listing->path != NULL;
}

static void clear(struct job *job)
{
    struct source_job *own = (struct source_job *)job;

    g_free(own->trace_folder);
    g_clear_pointer(&own->profile, code_profile_unref);
    g_clear_pointer(&own->diagnosis, diagnosis_unref);
    g_clear_pointer(&own->listing, listing_destroy);
    task_map_finish(&own->figures);
}

void source_update(struct view *view)
{
    static const struct job_type type = {.doing = "Reading the source",
                                         .size = sizeof(struct source_job),
                                         .run = run,
                                         .finish = finish,
                                         .clear = clear};
    struct source *source = &view->source;
    struct document *document = view_document(view);
    struct diagnosis *diagnosis = view_diagnosis(view);

    if (!source->is_outdated || source->file == NULL ||
        document->loaded->metadata->process_count == 0)
        return;

    g_autofree char *trace_path = g_canonicalize_filename(document->path, NULL);
    struct source_job *own = job_create(&type, document);
    own->trace_folder = g_path_get_dirname(trace_path);
    own->line = source->line;
    own->process = source->process;
    own->finding = view->finding;
    own->profile = code_is_ready(view) ? code_profile_ref(view->code.profile) : NULL;
    own->diagnosis = diagnosis != NULL ? diagnosis_ref(diagnosis) : NULL;
    own->listing = g_new0(struct listing, 1);
    own->listing->file = g_strdup(source->file);
    own->listing->lines = g_array_new(FALSE, FALSE, sizeof(struct source_line));
    own->listing->hot = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    task_map_init(&own->figures, sizeof(struct line_figures));
    source->is_outdated = false;
    jobs_start(&view->jobs, JOB_SOURCE, &own->job);
}

void source_reset(struct source *source)
{
    g_free(source->file);
    g_clear_pointer(&source->listing, listing_destroy);
    *source = (struct source){0};
}

static bool choose(struct source *source, ember_site_info place, uint32_t process)
{
    if (place.line == 0 || place.file[0] == '\0')
        return false;
    g_free(source->file);
    source->file = g_strdup(place.file);
    source->line = place.line;
    source->process = process;
    source->sideways = 0;
    source->is_open = source->is_outdated = source->scrolls_to_line = true;
    return true;
}

void source_open(struct view *view, ember_site_info place, uint32_t process)
{
    if (choose(&view->source, place, process))
        view->source.is_users = view->panel_open = true;
}

void source_suggest(struct view *view, ember_site_info place, uint32_t process)
{
    if (!view->source.is_users && source_fits_beside(view))
        choose(&view->source, place, process);
}

void source_toggle(struct view *view)
{
    view->source.is_open = !view->source.is_open || !view->panel_open;
    view->source.is_users = view->source.scrolls_to_line = view->panel_open = true;
}

bool source_fits_beside(const struct view *view)
{
    return view->width >= LEAST_WIDTH_BESIDE;
}

const struct listing *source_listing(const struct source *source)
{
    return source->listing != NULL && g_strcmp0(source->listing->file, source->file) == 0
               ? source->listing
               : NULL;
}
