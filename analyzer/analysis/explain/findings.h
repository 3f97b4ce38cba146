/* Draws the conclusions from a finished attribution table. */
#ifndef ANALYZER_ANALYSIS_EXPLAIN_FINDINGS_H
#define ANALYZER_ANALYSIS_EXPLAIN_FINDINGS_H

#include "analysis/explain/attribution.h"

/* Sets the explanation's shares and findings. Some time must have elapsed. */
void findings_choose(struct explanation *explanation, struct attribution *table);

#endif
