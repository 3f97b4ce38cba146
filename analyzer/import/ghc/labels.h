/* Makes sites of the labels that a program gives its threads and spans. A server may give a new one
 * to each request, which must neither fill memory nor keep its log from opening. */
#ifndef ANALYZER_IMPORT_GHC_LABELS_H
#define ANALYZER_IMPORT_GHC_LABELS_H

#include "import/builder.h"

enum { LABELS_MAX = 100000, LABELS_MAX_BYTES = 16 << 20 };

struct labels {
    struct builder *builder;
    GHashTable *sites; /* by label */
    size_t size_bytes;
    bool overflowed;
};

void labels_init(struct labels *labels, struct builder *builder);
void labels_finish(struct labels *labels);

/* 0 for an empty label, and for a new one past the limits. */
uint32_t labels_site(struct labels *labels, const char *label);

/* Whether a label is that of a thread in which the runtime waits for input, output or timers. */
bool ghc_is_manager(const char *label);

#endif
