/* Quantities as people read and type them. Nothing here depends on the locale. */
#ifndef ANALYZER_BASE_UNITS_H
#define ANALYZER_BASE_UNITS_H

#include <stdint.h>

#include "base/error.h"

/* Returned by value, so that `units_time(ns).text` can be an argument of printf. */
struct quantity {
    char text[32];
};

struct quantity units_time(double ns);       /* "0", "740ns", "12.3us", "1.50s" */
struct quantity units_count(uint64_t count); /* "1,234,567" */
struct quantity units_bytes(double bytes);   /* "912 B", "1.50 MB", in powers of 1000 */
struct quantity units_share(double share);   /* 0.125 gives "12.5%" */

/* Reads "1.5s", "200 ms", "3us", "40ns", "2min" or "0", exactly. Fails with ERROR_USAGE. */
bool units_parse_time(const char *text, int64_t *ns, GError **error);

#endif
