/* Reads one line of the text form. */
#ifndef ANALYZER_IMPORT_TEXT_PARSE_H
#define ANALYZER_IMPORT_TEXT_PARSE_H

#include "import/builder.h"

/* Adds the line's event to `builder`. `line` is not blank and no comment, has no line end, and is
 * written over. The caller adds the line's number to an error. */
bool text_parse_line(char *line, struct builder *builder, GError **error);

/* The type of the event with that name, in any letter case, or 0. */
uint32_t text_event_type(const char *name);

#endif
