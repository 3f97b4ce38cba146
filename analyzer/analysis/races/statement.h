/* Reads a line of C, C++ or Fortran just well enough to tell an update from a plain assignment. The
 * instrumentation cannot: Clang announces only the write of `sum += x`. */
#ifndef ANALYZER_ANALYSIS_RACES_STATEMENT_H
#define ANALYZER_ANALYSIS_RACES_STATEMENT_H

#include <stdbool.h>

enum statement_kind {
    STATEMENT_OTHER, /* it assigns nothing, or several things */
    STATEMENT_ASSIGNS,
    STATEMENT_UPDATES, /* it reads its target, or its `if` does */
};

struct statement {
    enum statement_kind kind;
    const char *reduction; /* OpenMP's operator for the update, or NULL if there is none */
    char *target; /* to free: the assigned variable or array, or NULL if a pointer leads to it */
};

/* `line` may be NULL. */
struct statement statement_read(const char *line);

#endif
