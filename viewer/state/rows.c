#include "state/rows.h"

#include "state/view.h"

/* With more traces than this, their charts would fill the window if they all stayed in view. */
enum { MOST_STICKY_DOCUMENTS = 2 };

static bool has_content(const struct view *view, const struct document *document,
                        const struct track *track)
{
    if (track->kind == TRACK_MARKS)
        return document->viewport.index->part[PART_MARKS]->len + document->bookmarks->len > 0;
    if (track->kind == TRACK_LOST)
        return !view->is_picture || document->diagnosis != NULL || !document->began_diagnosis;
    return track->kind != TRACK_STRETCHES || view_shows(view, LAYER_TASKS);
}

static bool is_filtered(const struct track *track)
{
    return track->layer == LAYER_THREADS || track->layer == LAYER_OWN_THREADS;
}

static bool passes_filter(const struct document *document, const struct track *track,
                          const char *filter)
{
    const struct trace_metadata *metadata = document->loaded->metadata;

    return track->kind == TRACK_ROW &&
           (strcasestr(track->title, filter) != NULL ||
            (metadata->process_count > 1 &&
             strcasestr(metadata->processes[track->process].command, filter) != NULL));
}

static bool is_shown_command(const struct document *document, const struct track *track)
{
    return track->is_packed &&
           document->loaded->commands->bar_of_process[track->process] == document->shown_command;
}

/* Whether none of the tracks above it folds it away. Without the chart of commands, the threads
 * that it would stand for are unfolded. */
static bool is_unfolded(const struct view *view, const struct document *document,
                        const struct track *track)
{
    for (; track->parent != INDEX_NONE; track = tracks_at(&document->tracks, track->parent)) {
        if (track->is_packed &&
            (is_shown_command(document, track) || !view_shows(view, LAYER_COMMANDS)))
            return true;
        if (track_is_folded(tracks_at(&document->tracks, track->parent)))
            return false;
    }
    return true;
}

/* By track: whether it is listed. A filter looks through folds, and keeps the heading of each row
 * that passes. Free the result. */
static bool *find_listed(struct view *view, const struct document *document)
{
    const struct tracks *tracks = &document->tracks;
    bool *listed = g_new0(bool, tracks->all->len + 1);

    for (guint i = tracks->all->len; i-- > 0;) { /* members before their parents */
        const struct track *track = tracks_at(tracks, i);
        const bool filters = view->row_filter != NULL && is_filtered(track);

        if (!view_shows(view, track->layer) || !has_content(view, document, track))
            continue;
        if (track->user.hidden || (filters && !passes_filter(document, track, view->row_filter))) {
            view->layout.hidden_rows += track->user.hidden || track->kind == TRACK_ROW;
            continue;
        }
        /* A picture leaves out the heading of a folded group, since it cannot be clicked. */
        listed[i] = filters || track->user.pinned ||
                    (is_unfolded(view, document, track) &&
                     !(view->is_picture && track->kind == TRACK_HEADING && track_is_folded(track)));
        if (filters && !track->user.pinned) {
            const struct track *parent = tracks_at(tracks, track->parent);
            listed[parent->kind == TRACK_HEADING ? track->parent : parent->parent] = true;
        }
    }
    return listed;
}

static bool is_sticky(const struct view *view, const struct track *track)
{
    const uint32_t most = view->is_picture ? 1 : MOST_STICKY_DOCUMENTS;
    const bool is_summary =
        track->kind == TRACK_MARKS || track->kind == TRACK_ACTIVITY || track->kind == TRACK_LOST;

    return track->user.pinned || (is_summary && view->document_count <= most);
}

static void append(struct view *view, struct document *document, const bool *listed, bool sticky)
{
    if (!sticky && view->document_count > 1)
        g_array_append_val(view->layout.placed, ((struct placed_track){.document = document}));
    for (guint i = 0; i < document->tracks.order->len; i++) {
        const uint32_t number = g_array_index(document->tracks.order, uint32_t, i);
        struct track *track = tracks_at(&document->tracks, number);
        const struct placed_track placed = {
            .track = track, .document = document, .is_sticky = sticky};

        if (listed[number] && is_sticky(view, track) == sticky)
            g_array_append_val(view->layout.placed, placed);
    }
}

void rows_list(struct view *view)
{
    const uint32_t count = view->document_count;
    bool *listed[MAX_DOCUMENTS];

    g_array_set_size(view->layout.placed, 0);
    view->layout.hidden_rows = 0;
    for (uint32_t i = 0; i < count; i++) {
        listed[i] = find_listed(view, view->documents[i]);
        append(view, view->documents[i], listed[i], true);
    }
    for (uint32_t i = 0; i < count; i++) {
        append(view, view->documents[i], listed[i], false);
        g_free(listed[i]);
    }
}

static struct track_choices *choices_at(const struct view *view, uint32_t placed)
{
    struct track *track =
        placed < view->layout.placed->len ? layout_at(&view->layout, placed)->track : NULL;
    return track_has_controls(track) ? &track->user : NULL;
}

void rows_pin(struct view *view, uint32_t placed)
{
    struct track_choices *choices = choices_at(view, placed);

    if (choices != NULL)
        choices->pinned = !choices->pinned;
}

void rows_hide(struct view *view, uint32_t placed)
{
    struct track_choices *choices = choices_at(view, placed);

    if (choices != NULL)
        *choices = (struct track_choices){.toggled = choices->toggled, .hidden = true};
}

void rows_toggle_sort(struct view *view)
{
    view->sorts_rows = !view->sorts_rows;
    view->scroll = 0;
    for (uint32_t i = 0; i < view->document_count; i++)
        tracks_sort(&view->documents[i]->tracks, view->sorts_rows);
}

void rows_filter(struct view *view, const char *text)
{
    g_free(view->row_filter);
    view->row_filter = text[0] != '\0' ? g_strdup(text) : NULL;
    view->scroll = 0;
}

void rows_show_all(struct view *view)
{
    rows_filter(view, "");
    for (uint32_t i = 0; i < view->document_count; i++) {
        const struct tracks *tracks = &view->documents[i]->tracks;
        for (guint j = 0; j < tracks->all->len; j++)
            tracks_at(tracks, j)->user.hidden = false;
    }
}

void rows_unfold_to(struct view *view, struct document *document, struct track *track)
{
    if (view->row_filter != NULL && is_filtered(track) &&
        !passes_filter(document, track, view->row_filter))
        rows_filter(view, "");
    track->user.hidden = false;
    while (track->parent != INDEX_NONE && !track->is_packed) {
        track = tracks_at(&document->tracks, track->parent);
        track->user.toggled = track->folded;
    }
    if (track->is_packed)
        rows_show_command(document, track->process);
}

void rows_show_command(struct document *document, uint32_t process)
{
    if (document->loaded->commands != NULL)
        document->shown_command = document->loaded->commands->bar_of_process[process];
}

static uint32_t count_chosen(const struct document *document, uint32_t *last)
{
    uint32_t count = 0;

    for (uint32_t i = 0; document->chosen != NULL && i < document->loaded->metadata->thread_count;
         i++) {
        count += document->chosen[i];
        *last = document->chosen[i] ? i : *last;
    }
    return count;
}

/* Returns the flags to set, by thread. */
static bool *begin_choice(struct view *view)
{
    struct document *document = view_document(view);

    view->code.is_outdated = true;
    if (document->chosen == NULL)
        document->chosen = g_new0(bool, document->loaded->metadata->thread_count);
    return document->chosen;
}

void rows_toggle_choice(struct view *view, const struct track *track)
{
    struct document *document = view_document(view);
    const uint32_t *threads = track_series(track, document->viewport.index);
    bool *chosen = begin_choice(view);
    const bool is_chosen = !chosen[threads[0]];
    uint32_t last = 0;

    for (uint32_t i = 0; i < track->row->count; i++)
        chosen[threads[i]] = is_chosen;
    if (count_chosen(document, &last) == 0)
        g_clear_pointer(&document->chosen, g_free);
}

void rows_choose_command(struct view *view, uint32_t bar)
{
    struct document *document = view_document(view);
    const struct loaded_trace *loaded = document->loaded;
    bool *chosen = begin_choice(view);

    for (uint32_t i = 0; i < loaded->metadata->thread_count; i++)
        chosen[i] =
            loaded->commands->bar_of_process[ember_trace_thread(loaded->trace, i)->process] == bar;
    document->shown_command = bar;
}

void rows_choose_all(struct view *view)
{
    struct document *document = view_document(view);

    if (document == NULL)
        return;
    view->code.is_outdated |= document->chosen != NULL;
    g_clear_pointer(&document->chosen, g_free);
}

struct label rows_choice_label(const struct document *document)
{
    uint32_t last = 0;
    const uint32_t count = count_chosen(document, &last);

    return count == 0   ? (struct label){""}
           : count == 1 ? series_label(document->viewport.index, document->loaded->trace, last)
                        : label_of("%s threads", units_count(count).text);
}
