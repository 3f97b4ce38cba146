/* An explanation in words and as JSON. Texts are sentences in UTF-8, safe to show, and not wrapped.
 */
#ifndef ANALYZER_REPORT_EXPLAIN_H
#define ANALYZER_REPORT_EXPLAIN_H

#include "analysis/explain/explain.h"
#include "base/json.h"

void explain_print(const struct explanation *explanation);
void explain_print_json(const struct explanation *explanation);

/* The answer: how the program failed, if it did, and then its largest loss. Free it. */
char *explain_verdict(const struct explanation *explanation);

/* The second part alone. */
char *explain_largest_loss(const struct explanation *explanation);

/* Of char *: what the trace cannot show, and remarks on the run. Unref it. */
GPtrArray *explain_notes(const struct explanation *explanation);

/* As unseen_list(), with what only this analysis needs to see. */
GArray *explain_unseen(const struct explanation *explanation);

/* Each returns a text to free. The reason is no sentence, but a clause to follow "because". */
char *finding_reason(const struct explanation *explanation, const struct finding *finding);
char *finding_evidence(const struct explanation *explanation, const struct finding *finding);
char *finding_advice(const struct explanation *explanation, const struct finding *finding);

/* Prints its source lines, its callers and its hot lines, as far as those are known. */
void finding_print_code(const struct explanation *explanation, const struct finding *finding);

/* The keys `useful`, `losses` and `findings`. */
void explain_write_figures(const struct explanation *explanation, struct json *json);

#endif
