#include "base/wildcard.h"

#include <string.h>

bool wildcard_matches(const char *pattern, const char *text)
{
    /* After a mismatch only the latest star needs to take one more byte. */
    const char *after_star = NULL, *star_end = NULL;
    while (*text != '\0') {
        if (*pattern == '*') {
            after_star = ++pattern;
            star_end = text;
        } else if (*pattern == '?' || *pattern == *text) {
            pattern++;
            text++;
        } else if (after_star != NULL) {
            pattern = after_star;
            text = ++star_end;
        } else {
            return false;
        }
    }
    return pattern[strspn(pattern, "*")] == '\0';
}

bool wildcard_matches_any(const char *const *patterns, const char *text)
{
    for (; text != NULL && *patterns != NULL; patterns++)
        if (wildcard_matches(*patterns, text))
            return true;
    return false;
}
