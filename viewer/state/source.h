/* The source pane, which opens beside any panel: one file, with each line's time and lost time. A
 * path from a trace is only ever read, and only if it is an ordinary file of text. */
#ifndef VIEWER_STATE_SOURCE_H
#define VIEWER_STATE_SOURCE_H

#include "state/layout.h"

enum margin { MARGIN_SELF, MARGIN_TOTAL, MARGIN_LOST, MARGIN_COUNT };

struct source_line {
    uint32_t number;
    const char *text; /* any bytes */
    int64_t ns[MARGIN_COUNT];
};

struct listing {
    char *file;   /* as the trace has it */
    char *path;   /* the file that was read, which is absolute; or NULL if there is none */
    char *notice; /* what is wrong with it, or NULL */
    char *text;
    /* Of struct source_line, by number. Without a file, only those that have a figure. */
    GArray *lines;
    GArray *hot; /* of uint32_t: the places in `lines` of those with much self time or lost time */
    int64_t most_ns[MARGIN_COUNT];
    bool is_waiting; /* the times are of waiting, and not of running */
};

struct source {
    bool is_open;
    bool is_users;    /* the user has opened or closed it, so nothing is suggested any more */
    bool is_outdated; /* the listing is not of the file, the profile and the finding of now */
    char *file;       /* NULL until a line is chosen */
    uint32_t line, process;

    struct listing *listing; /* or NULL */
    double scroll, sideways; /* in points */
    struct rect room;        /* of its lines, as they were last drawn */
    double content_height;   /* the same */
    bool scrolls_to_line;    /* at the next redraw that has its file */
};

/* Closes the pane, and frees what it holds. */
void source_reset(struct source *source);

/* Both show a line, and do nothing for a place without one. `process` is the index of one that ran
 * it. A suggestion gives way to the user's own choice, and is dropped if its file is missing. */
void source_open(struct view *view, ember_site_info place, uint32_t process);
void source_suggest(struct view *view, ember_site_info place, uint32_t process);

void source_toggle(struct view *view);

/* In a narrow window the pane covers the panel instead. */
bool source_fits_beside(const struct view *view);

/* Starts the job that reads the file, if the listing is outdated. */
void source_update(struct view *view);

/* The listing, if it is of the chosen file; else NULL. */
const struct listing *source_listing(const struct source *source);

/* Opens the chosen line in $VISUAL or $EDITOR (editor.c). */
void source_edit(struct view *view);

/* The arguments that make an editor, which is a command line of the user's, open an absolute path
 * at a line. Free them with g_strfreev(). */
char **editor_arguments(const char *editor, const char *path, uint32_t line, GError **error);

#endif
