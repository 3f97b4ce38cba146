/* The words for findings of running time that is not work. See analysis/explain/hidden.h. */
#ifndef ANALYZER_REPORT_HIDDEN_H
#define ANALYZER_REPORT_HIDDEN_H

#include "analysis/explain/explain.h"

/* These are for a finding whose kind loss_is_hidden(). Each returns a text to free. The reason is a
 * clause that the finding's place follows. */
char *hidden_reason(const struct finding *finding);
char *hidden_evidence(const struct finding *finding);
char *hidden_advice(const struct finding *finding);

/* Appends a sentence on the finding's `busy_waiting`, if it has any. */
void hidden_tell_busy_waiting(GString *text, const struct finding *finding);

/* Adds to a list from unseen_list() what kept the rules from seeing such time. */
void hidden_add_unseen(GArray *unseen, const struct explanation *explanation);

#endif
