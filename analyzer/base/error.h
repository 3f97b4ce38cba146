/* The analyzer's GError domain. A message names the file, the cause and what to do next. */
#ifndef ANALYZER_BASE_ERROR_H
#define ANALYZER_BASE_ERROR_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define ANALYZER_ERROR (g_quark_from_static_string("emberline"))

enum analyzer_error {
    ERROR_FAILED,
    ERROR_USAGE,
    ERROR_CANCELLED,
    ERROR_REFUSED, /* going on would destroy one of the user's files */
};

/* Sets `error` and returns false, so that a function can fail in one statement. */
bool error_set(GError **error, enum analyzer_error code, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

#endif
