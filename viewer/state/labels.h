/* What things are called on the screen. Labels may hold any bytes from a trace. */
#ifndef VIEWER_STATE_LABELS_H
#define VIEWER_STATE_LABELS_H

#include "base/units.h"
#include "model/metadata.h"
#include "state/colours.h"

/* Returned by value, and cut to fit. */
struct label {
    char text[200];
};

struct label label_of(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Of a channel, a tick, a fate or the critical path. */
const char *colour_meaning(uint32_t colour);

/* An instant to the last digit that `step_ns` needs, as the search box reads it: "1.2345ms". */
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

/* `site` is the bar's, or empty. */
struct label bar_label(const struct bar *bar, ember_site_info site);

#endif
