/* Opens a trace of any form. Whatever is not a .ember file is converted into one, in a scratch
 * file, so that nothing further in asks where a trace came from. */
#ifndef ANALYZER_IMPORT_IMPORT_H
#define ANALYZER_IMPORT_IMPORT_H

#include <emberline/reader.h>

#include "base/progress.h"

/* The files in `paths`, which ends with NULL, as one trace. "-" is standard input. Close the result
 * with ember_trace_close(). A form is told by its content. */
ember_trace *import_open(const char *const *paths, const struct progress *progress, GError **error);

/* What a message calls one of the paths. */
const char *import_name(const char *path);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ember_trace, ember_trace_close)

#endif
