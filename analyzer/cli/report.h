/* What reports are made of: paragraphs, headings, tables, sites and lists of counts. */
#ifndef ANALYZER_CLI_REPORT_H
#define ANALYZER_CLI_REPORT_H

#include "base/json.h"
#include "cli/command.h"
#include "cli/table.h"

enum { REPORT_COLUMNS = 80 };

/* Prints `lead` and the text, broken at spaces, with later lines indented as far as `lead` goes. */
void report_paragraph(const char *lead, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The same, for a report's first sentence: bold on a terminal. */
void report_answer(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* An empty line, and a heading. */
void report_heading(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Starts a table after an empty line. `headings` ends with NULL, and those that start with '<' are
 * columns of text. */
struct table *report_table(const char *const *headings);

/* A cell with a site's line and then its name, which matters less if the cell is cut. */
void report_site_cell(struct table *table, const ember_trace *trace, uint32_t site);

/* The keys `name`, `file` and `line`. */
void report_site_json(struct json *json, const ember_trace *trace, uint32_t site);

/* Reads a list such as "2,4,64" into an array of uint32_t, in rising order without repeats. */
GArray *report_parse_counts(const char *option, const char *text, uint32_t most, GError **error);

#endif
