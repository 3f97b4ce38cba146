/* Places in a program, as reports name them. Texts are safe to show, and the caller frees them. */
#ifndef ANALYZER_REPORT_PLACE_H
#define ANALYZER_REPORT_PLACE_H

#include <emberline/reader.h>

#include "base/json.h"
#include "model/metadata.h"
#include "report/table.h"

/* "sudoku.c:50", or the site's name if it has no line, or NULL for site 0. */
char *place_text(const ember_trace *trace, uint32_t site);

/* "solve half (sudoku.c:50)", or as much of that as is known, or NULL for site 0. */
char *place_label(const ember_trace *trace, uint32_t site);

/* The same two for a place that need not be a site. */
char *place_info_text(const ember_site_info *info);
char *place_info_label(const ember_site_info *info);

/* A cell with a site's line and then its name, which matters less if the cell is cut. */
void place_cell(struct table *table, const ember_trace *trace, uint32_t site);

/* A cell with a thread's number, and its name or else its program's. */
void place_thread_cell(struct table *table, const struct trace_metadata *metadata, uint32_t index);

/* The keys `name`, `file` and `line`. */
void place_write_json(struct json *json, const ember_trace *trace, uint32_t site);
void place_write_info(struct json *json, const ember_site_info *info);

#endif
