/* Finds the work that takes longer than the same work did in a baseline. */
#ifndef ANALYZER_ANALYSIS_EXPLAIN_INFLATION_H
#define ANALYZER_ANALYSIS_EXPLAIN_INFLATION_H

#include "analysis/explain/attribution.h"

/* Moves that time from the table's work to LOSS_INFLATION, unless it could be noise. Samples say at
 * which lines it went, and without them the sites of the work do. Sets run->inflated_ns. */
void attribute_inflation(struct attribution *table, const struct explanation *baseline,
                         struct explanation *run);

#endif
