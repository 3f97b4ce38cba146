/* A profile in words, as tables and as JSON. docs/profile.md shows each. */
#ifndef ANALYZER_REPORT_PROFILE_H
#define ANALYZER_REPORT_PROFILE_H

#include "analysis/profile/profile.h"

/* What the main table has a row for. */
enum profile_rows { ROWS_FUNCTION, ROWS_LINE, ROWS_THREAD, ROWS_PROCESS, ROWS_SITE, ROWS_COUNT };

/* These print to standard output. Without `all`, a table has only its largest rows. */
void profile_print(const struct profile *profile, enum profile_rows rows, bool all);
void profile_print_json(const struct profile *profile);

/* The rest return text that is safe to show, and that the caller frees. */

/* What was kept, such as "running time lost to serial". */
char *profile_subject(const struct profile *profile);

/* For a profile with no time in it: why, and how to get some. */
char *profile_why_empty(const struct profile *profile);

/* unseen_list(), and what this profile in particular cannot show. Unref the array. */
GArray *profile_unseen(const struct profile *profile);

#endif
