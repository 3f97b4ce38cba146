/* Places in a program, as reports name them and as two traces agree on them. */
#ifndef ANALYZER_ANALYSIS_EXPLAIN_PLACE_H
#define ANALYZER_ANALYSIS_EXPLAIN_PLACE_H

#include <emberline/reader.h>

/* "sudoku.c:50", or the site's name if it has no line, or NULL for site 0. Safe to show; free it.
 */
char *place_text(const ember_trace *trace, uint32_t site);

/* "solve half (sudoku.c:50)", or as much of that as is known, or `nowhere`. Free it. */
char *place_label(const ember_trace *trace, uint32_t site, const char *nowhere);

/* Equal for sites at one line, in any trace, whatever their names. Free it. */
char *place_key(const ember_trace *trace, uint32_t site);

#endif
