/* Text from a trace may hold any bytes. These make it safe to show. The caller frees the result. */
#ifndef ANALYZER_BASE_ESCAPE_H
#define ANALYZER_BASE_ESCAPE_H

#include <glib.h>
#include <stdint.h>

/* Valid UTF-8, with each bad byte as \xNN. For formats that have their own quoting. */
char *escape_bad_bytes(const char *text);

/* As above, with control characters escaped too. For a terminal or a picture. */
char *escape_for_display(const char *text);

/* For display, as the text of an XML element. */
char *escape_for_xml(const char *text);

/* For display, and exactly `columns` wide in a terminal: padded, or cut with "...". */
char *escape_to_width(const char *text, uint32_t columns);

/* How many columns escape_for_display(text) takes in a terminal. */
uint32_t escape_width(const char *text);

/* Appends a JSON string that holds no control character. A bad byte NN becomes \udcNN, which no
 * character is, so the bytes can be had back. */
void escape_quoted(GString *out, const char *text);

#endif
