/* Places in a program, as reports name them and as two traces agree on them. */
#ifndef ANALYZER_ANALYSIS_EXPLAIN_PLACE_H
#define ANALYZER_ANALYSIS_EXPLAIN_PLACE_H

#include <emberline/reader.h>

/* Equal for sites at one line, in any trace, whatever their names. Free it. */
char *place_key(const ember_trace *trace, uint32_t site);

#endif
