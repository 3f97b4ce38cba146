/* The profile that the Flame graph and Functions panels and the source's margin show: that of the
 * selected range and the chosen threads of the active trace. A job makes it, and the one before
 * stays on the screen meanwhile. */
#ifndef VIEWER_STATE_CODE_H
#define VIEWER_STATE_CODE_H

#include "analysis/profile/profile.h"
#include "state/flame.h"
#include "state/labels.h"
#include "state/loaded_trace.h"

struct view;

enum code_kind {
    CODE_RUNNING,
    CODE_WAITING,
    CODE_LOST, /* the lost time of the selected finding, or else of them all */
    CODE_KIND_COUNT,
};

/* It never changes once made, and jobs share it by reference counting. */
struct code_profile {
    struct loaded_trace *loaded, *other_loaded; /* they own the names */
    struct profile *time;          /* waiting time for CODE_WAITING, and otherwise running time */
    const struct callgraph *graph; /* that of `time`, or `lost` */
    struct callgraph *lost;        /* or NULL */
    struct callgraph *callers;     /* or NULL */
    struct label subject;          /* as in "1.20s of running time" */
    char *why_empty;               /* NULL unless the graph has no time */
    GArray *unseen;

    /* With a second trace to compare with; otherwise NULL. */
    struct profile *other;
    GArray *changes;   /* of struct function_change */
    int64_t *other_ns; /* by node of the graph that is drawn */
    bool is_before;    /* this trace is the earlier of the two */
};

struct code {
    enum code_kind kind;
    bool shows_callers;
    struct callgraph_symbol callee; /* whose callers; its name is NULL for every function's */
    char *sought;                   /* or NULL */
    bool is_outdated;               /* the profile is not of what is asked for now */

    struct code_profile *profile; /* or NULL */
    uint32_t top;                 /* the node that the flame graph is zoomed to */
    bool *matches;                /* by function, if something is sought */
    int64_t matched_ns;
};

static inline ember_site_info function_place(const struct callgraph_symbol *function)
{
    return (ember_site_info){function->name, function->file, function->line};
}

/* A function's costliest line, or else its program or library. */
static inline struct label function_where(const struct callgraph_symbol *function)
{
    return line_label(function->file[0] != '\0' ? function_place(function)
                                                : (ember_site_info){"", function->module, 0});
}

struct code_profile *code_profile_ref(struct code_profile *profile);
void code_profile_unref(struct code_profile *profile);

/* The graph that the flame graph draws. */
static inline const struct callgraph *code_profile_drawn(const struct code_profile *profile)
{
    return profile->callers != NULL ? profile->callers : profile->graph;
}

/* Starts the job, if the profile is outdated and all that it needs is there. */
void code_update(struct view *view);
bool code_is_ready(const struct view *view);
void code_forget(struct view *view);

void code_choose(struct view *view, enum code_kind kind);

/* Turns between callees and callers. Zoomed to a function, it shows that function's callers. */
void code_flip(struct view *view);

/* The function that the flame graph is zoomed to, which it must be. */
const struct callgraph_symbol *code_top_function(const struct code *code);

/* Zooms the flame graph to a node, and opens its source. */
void code_zoom(struct view *view, uint32_t node);

/* Highlights and lists the functions whose name or file holds a text, which may be empty. */
void code_search(struct view *view, const char *text);
bool code_symbol_matches(const struct callgraph_symbol *function, const char *sought);

#endif
