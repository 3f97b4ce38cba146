/* The report of `emberline races`. */
#ifndef ANALYZER_REPORT_RACES_H
#define ANALYZER_REPORT_RACES_H

#include "analysis/races/races.h"

/* `wait_status` is the program's, as from waitpid(). Unless `shows_all`, long lists are cut. */
void races_print(const struct races *races, int wait_status, bool shows_all);
void races_print_json(const struct races *races, int wait_status);

/* What the run could not check, as an array of struct unseen. Unref it. */
GArray *races_unseen(const struct races *races, int wait_status);

/* A sentence to free, on what was checked. */
char *races_checked_text(const struct races *races);

#endif
