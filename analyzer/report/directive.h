/* Finds OpenMP directives that had no effect. Nothing of them is left in a program, so only its
 * source can tell. */
#ifndef ANALYZER_REPORT_DIRECTIVE_H
#define ANALYZER_REPORT_DIRECTIVE_H

#include "analysis/explain/explain.h"

/* Advice to free, if a serial finding's code lies under such a directive; or else NULL. */
char *directive_advice(const struct explanation *explanation, const struct finding *finding);

#endif
