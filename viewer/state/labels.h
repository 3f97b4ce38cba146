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

/* The least of 1, 2, 5, 10, 20... that is not below a number. */
int64_t round_step(double least);

struct label series_label(const struct index *index, ember_trace *trace, uint32_t series);
struct label process_label(const struct process_metadata *process);
struct label reason_label(uint64_t reason);

/* "main.c:12", or nothing. */
struct label line_label(ember_site_info site);

/* The name of a site, or else its line. */
struct label site_label(ember_site_info site);

/* The name to draw on a bar. The caller looks up the bar's `site`, which may be empty. */
struct label bar_label(const struct bar *bar, ember_site_info site);

#endif
