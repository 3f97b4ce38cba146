/* All that a trace cannot show and that could change an answer. Every report names these. */
#ifndef ANALYZER_REPORT_UNSEEN_H
#define ANALYZER_REPORT_UNSEEN_H

#include "base/json.h"
#include "model/metadata.h"

/* An array of struct unseen, with what is missing first. Its texts are sentences, safe to show.
 * Damage is found as a trace is read, so call this after the analysis. Unref the array. */
GArray *unseen_list(const struct trace_metadata *metadata);

/* Adds another trace's to such a list, or one more, unless the list has them already. */
void unseen_list_merge(GArray *list, const struct trace_metadata *metadata);
void unseen_list_add(GArray *list, const char *what, const char *advice, bool missing);

/* `what` and then `advice`, as one text to free. */
char *unseen_text(const struct unseen *unseen);

/* A paragraph for each, which starts with `lead`. */
void unseen_print(const GArray *list, const char *lead);

/* The same under a heading, if there are any. */
void unseen_print_section(const GArray *list);

/* The key `unseen`. */
void unseen_write_json(const GArray *list, struct json *json);

#endif
