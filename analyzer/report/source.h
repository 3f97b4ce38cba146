/* A program's source files, as far as they are at hand and are still what was compiled. */
#ifndef ANALYZER_REPORT_SOURCE_H
#define ANALYZER_REPORT_SOURCE_H

#include "model/metadata.h"

/* A file's text, however old, to free. NULL unless the path is absolute, and names an ordinary file
 * of text of at most 16 MB. */
char *source_text(const char *path);

/* Whether a file has changed since the process began, or since `module`, unless that is NULL or an
 * interpreter, was built. */
bool source_has_changed(const struct process_metadata *process, const char *path,
                        const char *module);

/* A file's lines, from the first, as they are: not yet safe to show. Free them with g_strfreev().
 *
 * Returns NULL unless the path is absolute, and names an ordinary file of text that has not changed
 * since the process began, nor since `module` was built. `module` may be NULL. */
char **source_read(const struct process_metadata *process, const char *path, const char *module);

#endif
