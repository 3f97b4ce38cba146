/* A document is one trace as the view shows it: its file, its tracks and its bookmarks. Only the
 * window's thread may use one. */
#ifndef VIEWER_STATE_DOCUMENT_H
#define VIEWER_STATE_DOCUMENT_H

#include "state/loaded_trace.h"
#include "state/notices.h"
#include "state/tracks.h"
#include "timeline/viewport.h"

struct diagnosis;
struct view;

struct bookmark {
    int64_t time_ns; /* from the trace's start */
    char *name;
};

/* A file's size and time of change, to tell when it has changed. */
struct file_stamp {
    int64_t size_bytes, changed_ns;
};

struct document {
    char *path, *name;
    uint32_t number; /* its place in view.documents */
    struct loaded_trace *loaded;
    struct index *preview;    /* a partial index, shown until the whole one is built */
    struct viewport viewport; /* reads the index that is shown: the preview or the whole */
    struct tracks tracks;
    GHashTable *choices; /* of struct track_choices, by a track's name: they outlast a reload */
    GArray *bookmarks;   /* of bookmark, by time */
    struct notices notices;

    /* What background jobs add after the index. Each is NULL until then (analyses.c). */
    struct diagnosis *diagnosis; /* of the whole trace */
    GArray *critical;            /* of graph_interval */
    bool *is_critical_command;   /* by command bar */
    bool wants_diagnosis;        /* the user asked for it, however slow */
    bool began_samples, began_diagnosis, began_critical;

    bool *chosen;           /* by thread: those that the profile is of; or NULL for all */
    uint32_t shown_command; /* the bar of the command whose rows are unfolded, or INDEX_NONE */

    struct file_stamp stamp;
    int64_t next_poll_us; /* with --follow, the file is not read again before this */
};

/* Adds a trace below the others, and starts to index it. The view takes over the caller's
 * reference. */
void document_add(struct view *view, const char *path, struct loaded_trace *loaded);
void document_destroy(struct document *document);

/* Sets the name that is shown. It differs from the file that is read when that is a pipe's copy. */
void document_name(struct document *document, const char *path);

/* Opens a file in the background, to replace document `number`, or to be added if there is no such
 * document. If it cannot be opened, the view only shows a message. */
void document_open(struct view *view, uint32_t number, const char *path);

/* Both read a document's file again and keep the zoom. document_follow() does so only if the file
 * has changed. */
void document_reload(struct view *view, struct document *document);
void document_follow(struct view *view, struct document *document);

/* Starts the jobs that each document still needs after its index (analyses.c). */
void documents_analyse(struct view *view);

/* Whether there are several traces, and they are different runs rather than the ranks of one. */
bool view_compares(const struct view *view);

/* "Before" and "After" for two traces, and "A", "B" and so on for more; or the rank. */
struct label document_badge(const struct view *view, const struct document *document);

/* The track that shows a series, or NULL. */
const struct track *document_track_of(const struct document *document, uint32_t series);

/* Short-lived threads share a row. Returns the series that is alive in it at a time, or
 * INDEX_NONE. */
uint32_t document_member_at(const struct document *document, const struct index_row *row,
                            int64_t time_ns);

/* Bookmarks are saved in the user's data folder (bookmarks.c). Adding one replaces any that has the
 * same time. */
GArray *bookmarks_load(const struct document *document);
bool bookmarks_save(const struct document *document, GError **error);
void bookmarks_add(GArray *bookmarks, int64_t time_ns, const char *name);

#endif
