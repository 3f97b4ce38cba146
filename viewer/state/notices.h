/* What the window and every picture say about the limits of a trace. */
#ifndef VIEWER_STATE_NOTICES_H
#define VIEWER_STATE_NOTICES_H

#include "model/metadata.h"

/* Each text is some sentences, or NULL. All zero is no notices. */
struct notices {
    char *warning;  /* what is missing from the drawing; shown in a banner above it */
    char *footnote; /* what such a trace cannot show; in small print below it */
};

/* Call it once the trace has been read, which is when damage is found. `is_followed` says that a
 * trace without an end is still being written, and not cut off. */
void notices_init(struct notices *notices, const struct trace_metadata *metadata, bool is_followed);
void notices_finish(struct notices *notices);

void notices_warn(struct notices *notices, const char *sentence);

/* Adds an array of struct unseen. If they are too many, the text names a `command` that lists all.
 */
void notices_add_unseen(struct notices *notices, const GArray *unseen, const char *command);

/* As notices_add_unseen(), but it replaces the footnote and leaves the warning. */
void notices_set_footnote(struct notices *notices, const GArray *unseen, const char *command);

/* The height in points that a text needs at a width, if it may take so many lines. Layout has no
 * fonts, so this is a generous estimate. It is 0 for NULL. */
double notice_height(const char *text, double width, uint32_t most_lines);

#endif
