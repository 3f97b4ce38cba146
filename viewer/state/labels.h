/* The short names and numbers that are shown on the screen. A label may hold any bytes from a
 * trace, so it is escaped when it is drawn. */
#ifndef VIEWER_STATE_LABELS_H
#define VIEWER_STATE_LABELS_H

#include "base/units.h"
#include "model/metadata.h"
#include "state/colours.h"

/* A short text that is returned by value. Longer text is cut, and ends in an ellipsis. */
struct label {
    char text[200];
};

struct label label_of(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* What a colour stands for in the legend: a state, a tick, a spark's fate or the critical path. */
const char *colour_meaning(uint32_t colour);

/* Formats an instant with the digits that `step_ns` needs, in a form that search reads:
 * "1.2345ms". */
struct quantity time_label(int64_t time_ns, int64_t step_ns);

/* "4.20k", "-1.50M" */
struct quantity short_number(double value);

/* "+1.20ms", "−40.0us" or "0" */
struct label change_label(int64_t change_ns);

/* The least of 1, 2, 5, 10, 20... that is not below a number. */
int64_t round_step(double least);

struct label series_label(const struct index *index, ember_trace *trace, uint32_t series);
struct label process_label(const struct process_metadata *process);
struct label reason_label(uint64_t reason);

/* "main.c:12", or nothing. */
struct label line_label(ember_site_info site);

/* Whether a search finds a file. Its folders count only for a search that has a slash, as they
 * would otherwise make every file of a project match its name. */
bool path_matches(const char *path, const char *sought);

/* The name of a site, or else its line. */
struct label site_label(ember_site_info site);

/* Runtimes pack a thread's number or an address into ids, which then tell a reader nothing. */
static inline bool task_id_is_short(uint64_t id)
{
    return id < 1000000;
}

/* "task 7: solve", or only "solve" if the id is long. */
struct label task_label(uint64_t id, ember_site_info site);

static inline ember_site_info frame_place(const ember_frame_info *frame)
{
    return (ember_site_info){frame->name, frame->file, frame->line};
}

/* "solve (main.c:12)" */
struct label frame_label(const ember_frame_info *frame);

/* The name to draw on a bar. The caller looks up the bar's `site`, which may be empty. */
struct label bar_label(const struct bar *bar, ember_site_info site);

#endif
