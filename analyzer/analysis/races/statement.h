/* Reads a line of C, C++ or Fortran just well enough to tell an update from a plain assignment. The
 * instrumentation cannot: Clang announces only the write of `sum += x`. */
#ifndef ANALYZER_ANALYSIS_RACES_STATEMENT_H
#define ANALYZER_ANALYSIS_RACES_STATEMENT_H

#include <stdbool.h>

enum statement_kind {
    STATEMENT_OTHER, /* it assigns nothing, or several things */
    STATEMENT_ASSIGNS,
    STATEMENT_SUMS,       /* x += y, x++, x = x - y */
    STATEMENT_MULTIPLIES, /* x *= y */
    STATEMENT_UPDATES,    /* any other assignment that reads its target */
};

struct statement {
    enum statement_kind kind;
    char *target; /* to free: the assigned variable or array, or NULL if a pointer leads to it */
};

/* `line` may be NULL. */
struct statement statement_read(const char *line);

#endif
