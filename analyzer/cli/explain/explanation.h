/* What explain, compare and scale share: making an explanation, and its JSON. */
#ifndef ANALYZER_CLI_EXPLAIN_EXPLANATION_H
#define ANALYZER_CLI_EXPLAIN_EXPLANATION_H

#include "analysis/explain/explain.h"
#include "cli/report.h"

/* The keys `useful` and `losses`, and the key `findings`. */
void report_shares_json(struct json *json, const struct explanation *explanation);
void report_findings_json(struct json *json, const struct explanation *explanation);

/* Explains an open trace, and warns of what was wrong with it. */
struct explanation *report_explain(const struct session *session, uint32_t cores,
                                   const struct explanation *baseline, GError **error);

#endif
