/* What reports are made of: paragraphs, headings and tables, printed to standard output. */
#ifndef ANALYZER_REPORT_LAYOUT_H
#define ANALYZER_REPORT_LAYOUT_H

#include "report/table.h"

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

/* Whether a file is a terminal that takes escape codes. */
bool report_is_terminal(int fd);

/* Escape codes for standard output: empty unless it is a terminal and NO_COLOR is unset. */
const char *report_bold(void);
const char *report_plain(void);

#endif
