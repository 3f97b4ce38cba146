/* One trace in the view: its file, its tracks and its bookmarks. For the window's thread. */
#ifndef VIEWER_STATE_DOCUMENT_H
#define VIEWER_STATE_DOCUMENT_H

#include "state/loaded_trace.h"
#include "state/tracks.h"
#include "timeline/lens.h"

struct view;

struct bookmark {
    int64_t time_ns; /* from the trace's start */
    char *name;
};

/* Enough of a file's status to tell that it has changed. */
struct file_stamp {
    int64_t size_bytes, changed_ns;
};

struct document {
    char *path, *name;
    uint32_t number; /* in the view */
    struct loaded_trace *loaded;
    struct index *preview; /* shown until the source has its index */
    struct lens lens;      /* its index is the one that is shown */
    struct tracks tracks;
    GArray *bookmarks; /* of bookmark, by time */
    char *notice;      /* what is wrong with the trace, or NULL */
    GArray *critical;  /* of graph_stretch, once it has been asked for */

    struct file_stamp stamp;
    int64_t next_poll_us; /* when following */
};

/* Adds a trace to the view, which takes the reference, and starts to index it. */
void document_add(struct view *view, const char *path, struct loaded_trace *loaded);
void document_destroy(struct document *document);

/* Names it after a path, which need not be the one that is read. */
void document_name(struct document *document, const char *path);

/* Puts a file in the place of a document, or after the last. If that fails, nothing changes. */
void document_open(struct view *view, uint32_t number, const char *path);

/* Reads a document's file again: in any case, or only if it has changed. The view stays. */
void document_reload(struct view *view, struct document *document);
void document_follow(struct view *view, struct document *document);

/* Where a series is on the screen, or NULL. */
const struct track *document_track_of(const struct document *document, uint32_t series);

/* The member of a row that lives at a time, or INDEX_NONE. */
uint32_t document_member_at(const struct document *document, const struct index_row *row,
                            int64_t time_ns);

/* Kept in the user's data folder, under a name that follows the run and not the file. */
GArray *bookmarks_load(const struct document *document);
bool bookmarks_save(const struct document *document, GError **error);
void bookmarks_add(GArray *bookmarks, int64_t time_ns, const char *name);

#endif
