#include "state/document.h"

#include <sys/stat.h>

#include "state/view.h"

/* After reading a followed file, wait this many times as long as the reading took. That leaves most
 * of the CPU to the program that is being recorded. */
enum { FOLLOW_PAUSE_FACTOR = 3 };

struct load_job {
    struct job job;
    char *path;
    uint32_t number;
    bool is_reload; /* the old trace is shown until the new one is indexed */
    bool quiet;     /* show no error: the file is still being written */
    struct file_stamp stamp;
    struct index *index;
    void *preview; /* atomic: an index, passed from the job's thread to the window's */
};

static struct file_stamp file_stamp_of(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return (struct file_stamp){0};
    return (struct file_stamp){status.st_size,
                               status.st_mtim.tv_sec * 1000000000 + status.st_mtim.tv_nsec};
}

static void warn_of_limits(struct document *document)
{
    /* By the bits of index_facts.cut. */
    static const char *const limits[] = {"marks", "long tasks and spans", "counters",
                                         "switches of CPUs and of a runtime's threads",
                                         "of a runtime's threads"};

    for (uint32_t i = 0; i < G_N_ELEMENTS(limits); i++) {
        if ((document->loaded->index->facts.cut >> i & 1) != 0)
            notices_warn(&document->notices,
                         label_of("There are too many %s to show all.", limits[i]).text);
    }
}

static char *key_of(const struct track *track)
{
    return g_strdup_printf("%d %u %s", track->kind, track->process, track->title);
}

static void remember_choices(GHashTable *choices, const struct track *track)
{
    if (track->user.toggled || track->user.pinned || track->user.hidden) {
        g_hash_table_insert(choices, key_of(track), g_memdup2(&track->user, sizeof track->user));
    } else if (g_hash_table_size(choices) > 0) {
        g_autofree char *key = key_of(track);
        g_hash_table_remove(choices, key);
    }
}

/* Shows a new index. Tracks that the user had folded, pinned or hidden stay that way. */
static void show_index(struct view *view, struct document *document, const struct index *index)
{
    GHashTable *choices = document->choices;

    if (document->tracks.all != NULL) {
        for (guint i = 0; i < document->tracks.all->len; i++)
            remember_choices(choices, tracks_at(&document->tracks, i));
        tracks_finish(&document->tracks);
    }
    document->viewport.index = index;
    tracks_init(&document->tracks, index, document->loaded);
    tracks_sort(&document->tracks, view->sorts_rows);
    for (guint i = 0; g_hash_table_size(choices) > 0 && i < document->tracks.all->len; i++) {
        g_autofree char *key = key_of(tracks_at(&document->tracks, i));
        const struct track_choices *before = g_hash_table_lookup(choices, key);
        if (before != NULL)
            tracks_at(&document->tracks, i)->user = *before;
    }
    view_lay_out(view);
}

static void drop_trace(struct document *document)
{
    if (document->loaded == NULL)
        return;
    viewport_finish(&document->viewport);
    g_clear_pointer(&document->loaded, loaded_trace_unref);
    g_clear_pointer(&document->preview, index_destroy);
    g_clear_pointer(&document->critical, g_array_unref);
    g_clear_pointer(&document->is_critical_command, g_free);
    g_clear_pointer(&document->diagnosis, diagnosis_unref);
    g_clear_pointer(&document->chosen, g_free);
    document->wants_diagnosis = false;
    document->began_samples = document->began_diagnosis = document->began_critical = false;
    g_clear_pointer(&document->bookmarks, g_array_unref);
    notices_finish(&document->notices);
}

static void take_trace(struct view *view, struct document *document, struct loaded_trace *loaded)
{
    view_forget(view, document);
    drop_trace(document);
    document->loaded = loaded;
    document->shown_command = INDEX_NONE;
    document->preview = index_create_empty();
    document->bookmarks = bookmarks_load(document);
    viewport_init(&document->viewport, loaded->metadata, NULL, view->jobs.wake, view->jobs.user);
    show_index(view, document, document->preview);
}

static void pass_preview(void *user, struct index *preview)
{
    struct load_job *load = user;
    index_destroy(__atomic_exchange_n(&load->preview, preview, __ATOMIC_ACQ_REL));
}

static bool open_trace(struct job *job, GError **error)
{
    struct load_job *load = (struct load_job *)job;

    load->stamp = file_stamp_of(load->path);
    job->loaded = loaded_trace_open(load->path, &job->progress, error);
    return job->loaded != NULL;
}

static bool run_load(struct job *job, GError **error)
{
    struct load_job *load = (struct load_job *)job;
    const bool previews = !load->is_reload && job->jobs->wake != NULL;

    if (load->is_reload && !open_trace(job, error))
        return false;
    load->index = loaded_trace_make_index(job->loaded, previews ? pass_preview : NULL, load,
                                          &job->progress, error);
    return load->index != NULL;
}

static void take_preview(struct job *job, struct view *view)
{
    struct load_job *load = (struct load_job *)job;
    struct index *preview = __atomic_exchange_n(&load->preview, NULL, __ATOMIC_ACQ_REL);

    if (preview != NULL) {
        show_index(view, job->document, preview);
        index_destroy(job->document->preview);
        job->document->preview = preview;
    }
}

static void schedule_next_poll(struct document *document, const struct load_job *load)
{
    const int64_t now_us = g_get_monotonic_time();

    document->stamp = load->stamp;
    document->next_poll_us = now_us + FOLLOW_PAUSE_FACTOR * (now_us - load->job.started_us);
}

static void finish_load(struct job *job, struct view *view)
{
    struct load_job *load = (struct load_job *)job;
    struct document *document = view->documents[load->number];
    const double extent_ns = view_extent_ns(view);
    const bool at_start = view->from_ns <= 0,
               at_end = view->from_ns + view->visible_ns >= extent_ns;

    const struct task focused =
        view->focus.life != NULL ? view->focus.life->task : (struct task){0};

    if (load->is_reload) {
        const enum panel panel = view->panel;

        take_trace(view, document, loaded_trace_ref(job->loaded));
        view->panel = load->quiet ? panel : view->panel;
        schedule_next_poll(document, load);
    }
    job->loaded->index = g_steal_pointer(&load->index);
    notices_init(&document->notices, job->loaded->metadata, view->follows);
    warn_of_limits(document);
    show_index(view, document, job->loaded->index);
    g_clear_pointer(&document->preview, index_destroy);

    if (load->quiet && focused.id != 0 && view->focus.life == NULL) /* select the same task again */
        focus_task(view, focused.process, focused.id, FOCUS_KEEP_PANEL);
    if (load->is_reload && at_start && at_end)
        view_fit(view);
    else
        view_show(view, view->from_ns + (at_end ? view_extent_ns(view) - extent_ns : 0),
                  view->visible_ns);
}

static void fail_load(struct job *job, struct view *view)
{
    const struct load_job *load = (struct load_job *)job;

    if (load->is_reload)
        schedule_next_poll(view->documents[load->number], load);
    if (!load->quiet)
        view_set_message(view, "%s", job->error->message);
    if (!load->is_reload)
        notices_warn(&job->document->notices, job->error->message);
}

static void clear_load(struct job *job)
{
    struct load_job *load = (struct load_job *)job;

    g_free(load->path);
    index_destroy(load->index);
    index_destroy(load->preview);
}

static const struct job_type load_type = {
    .doing = "Indexing",
    .size = sizeof(struct load_job),
    .run = run_load,
    .finish = finish_load,
    .fail = fail_load,
    .poll = take_preview,
    .clear = clear_load,
};

void document_name(struct document *document, const char *path)
{
    g_free(document->name);
    document->name =
        strcmp(path, "-") == 0 ? g_strdup("standard input") : g_path_get_basename(path);
}

static void put_document(struct view *view, uint32_t number, const char *path,
                         struct loaded_trace *loaded)
{
    if (number >= view->document_count) {
        number = view->document_count++;
        view->documents[number] = g_new0(struct document, 1);
        view->documents[number]->choices =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    }
    struct document *document = view->documents[number];
    g_free(document->path);
    document->number = number;
    document->path = g_strdup(path);
    document_name(document, path);
    if (number == view->active)
        source_reset(&view->source);
    take_trace(view, document, loaded);
    g_hash_table_remove_all(document->choices); /* they were about another trace */
    view_fit(view);

    struct load_job *load = job_create(&load_type, document);
    load->number = number;
    jobs_start(&view->jobs, JOB_LOAD + number, &load->job);
}

void document_add(struct view *view, const char *path, struct loaded_trace *loaded)
{
    put_document(view, view->document_count, path, loaded);
}

static void finish_open(struct job *job, struct view *view)
{
    const struct load_job *load = (struct load_job *)job;
    const uint32_t number = MIN(load->number, view->document_count);

    view->selected = view->has_cursor = false;
    put_document(view, number, load->path, loaded_trace_ref(job->loaded));
    view->documents[number]->stamp = load->stamp;
    view_activate(view, number);
}

void document_open(struct view *view, uint32_t number, const char *path)
{
    static const struct job_type type = {.doing = "Opening",
                                         .size = sizeof(struct load_job),
                                         .run = open_trace,
                                         .finish = finish_open,
                                         .clear = clear_load};
    if (number >= MAX_DOCUMENTS) {
        view_set_message(view, "At most %d traces can be shown together.", MAX_DOCUMENTS);
        return;
    }
    struct load_job *load = job_create(&type, NULL);
    load->path = g_canonicalize_filename(path, NULL);
    load->number = number;
    jobs_start(&view->jobs, JOB_OPEN, &load->job);
}

static void start_reload(struct view *view, const struct document *document, bool quiet)
{
    struct load_job *load = job_create(&load_type, NULL);

    load->path = g_strdup(document->path);
    load->number = document->number;
    load->is_reload = true;
    load->quiet = quiet;
    jobs_start(&view->jobs, JOB_LOAD + document->number, &load->job);
}

void document_reload(struct view *view, struct document *document)
{
    if (!g_file_test(document->path, G_FILE_TEST_IS_REGULAR) || strcmp(document->path, "-") == 0)
        view_set_message(view, "%s is no file that can be read again.", document->name);
    else
        start_reload(view, document, false);
}

void document_follow(struct view *view, struct document *document)
{
    const struct file_stamp stamp = file_stamp_of(document->path);

    if (view->jobs.slots[JOB_LOAD + document->number] == NULL && stamp.size_bytes > 0 &&
        g_get_monotonic_time() >= document->next_poll_us &&
        memcmp(&stamp, &document->stamp, sizeof stamp) != 0)
        start_reload(view, document, true);
}

void document_destroy(struct document *document)
{
    tracks_finish(&document->tracks);
    drop_trace(document);
    g_hash_table_unref(document->choices);
    g_free(document->path);
    g_free(document->name);
    g_free(document);
}

/* The rank that a trace is of, or -1 if it is not one process of a job. */
static int64_t rank_of(const struct document *document)
{
    const struct trace_metadata *metadata = document->loaded->metadata;
    return metadata->process_count > 0 && metadata->missing_ranks > 0
               ? metadata->processes[metadata->process_count - 1].rank
               : -1;
}

bool view_compares(const struct view *view)
{
    return view->document_count > 1 &&
           (rank_of(view->documents[0]) < 0 || rank_of(view->documents[1]) < 0 ||
            rank_of(view->documents[0]) == rank_of(view->documents[1]));
}

struct label document_badge(const struct view *view, const struct document *document)
{
    if (!view_compares(view) && rank_of(document) >= 0)
        return label_of("Rank %" G_GINT64_FORMAT, rank_of(document));
    return view->document_count == 2 ? label_of("%s", document->number == 0 ? "Before" : "After")
                                     : label_of("%c", 'A' + document->number);
}

const struct track *document_track_of(const struct document *document, uint32_t series)
{
    if (series >= document->viewport.index->part[PART_SERIES]->len ||
        document->tracks.row_of[series] == INDEX_NONE)
        return NULL;
    return tracks_at(&document->tracks, document->tracks.row_of[series]);
}

uint32_t document_member_at(const struct document *document, const struct index_row *row,
                            int64_t time_ns)
{
    uint32_t count;
    const uint32_t *next = index_members(document->viewport.index, row, time_ns, &count);

    return count > 0 && index_series(document->viewport.index, *next)->pyramid.from_ns <= time_ns
               ? *next
               : INDEX_NONE;
}
