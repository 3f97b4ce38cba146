/* The functions that build each panel's sheet. Only this folder includes this header. */
#ifndef VIEWER_STATE_PANELS_PARTS_H
#define VIEWER_STATE_PANELS_PARTS_H

#include "analysis/summary/summary.h"
#include "state/view.h"

enum { MOST_ROWS = 100 }; /* of a table */

/* A job that fills in some of the sheets. */
struct panel_job {
    struct job job;
    enum panel panel; /* the panel that asked for it */
    struct range range;
    int64_t time_ns;                     /* the cursor's, in the trace's own time */
    const struct sampled_stacks *stacks; /* NULL if they have not been read yet */
    struct sheet *sheets[PANEL_COUNT];
};

bool make_figures(struct job *job, GError **error); /* figures.c */
bool make_events(struct job *job, GError **error);  /* lists.c */
struct sheet *make_processes(struct view *view, struct document *document);
struct sheet *make_marks(struct view *view, struct document *document);
struct sheet *make_findings(struct view *view, struct document *document);  /* findings.c */
struct sheet *make_functions(struct view *view, struct document *document); /* functions.c */

/* If the selected range has more events than this, returns a sheet that offers to read them.
 * Otherwise NULL. */
struct sheet *offer_if_slow(const struct view *view, const struct document *document,
                            uint64_t eager_events);

/* Returns such an offer, or else sees to it that view_diagnosis() is being made (findings.c). */
struct sheet *ask_for_diagnosis(struct view *view, struct document *document);

/* `longest` holds the longest wait of each reason and site, for a click to go to (waits.c). */
struct longest_wait {
    int64_t waited_ns;
    struct target target;
};
struct sheet *make_waits(const struct panel_job *job, const struct summary *summary,
                         const struct task_map *longest);

struct sheet *make_gc(const struct summary *summary); /* heap.c */
struct sheet *make_sparks(const struct trace_metadata *metadata, const struct summary *summary);
void add_fates(struct sheet *sheet, const struct model_sparks *sparks);

/* Adds a histogram of durations, with a bar for each power of two. `things` names what is
 * counted. */
struct section *add_histogram(struct sheet *sheet, const char *title, const struct histogram *times,
                              const char *things, uint32_t colour);

/* Adds a last row that says how many rows were left out, if any were. */
void add_more_row(struct sheet *sheet, uint64_t count, uint64_t shown);

/* These format a figure, or give "–" if it is UNKNOWN. */
static inline struct quantity known_time(int64_t ns)
{
    return ns < 0 ? (struct quantity){"–"} : units_time((double)ns);
}

static inline struct quantity known_count(int64_t count)
{
    return count < 0 ? (struct quantity){"–"} : units_count((uint64_t)count);
}

static inline struct label site_name(ember_site_info site)
{
    return site_label(site).text[0] != '\0' ? site_label(site) : label_of("(unnamed)");
}

static inline struct label thread_label(const struct loaded_trace *loaded, uint32_t thread)
{
    return series_label(loaded->index, loaded->trace, thread);
}

static inline struct quantity instant_label(const struct loaded_trace *loaded, int64_t time_ns)
{
    return time_label(time_ns - loaded->begin_ns, 1);
}

#endif
