/* Matches names against patterns, in which * stands for any text and ? for any one byte. GLib
 * compiles a pattern at each call, which costs far more than the match. */
#ifndef ANALYZER_BASE_WILDCARD_H
#define ANALYZER_BASE_WILDCARD_H

#include <stdbool.h>

bool wildcard_matches(const char *pattern, const char *text);

/* `patterns` ends with NULL. A NULL text matches none. */
bool wildcard_matches_any(const char *const *patterns, const char *text);

#endif
