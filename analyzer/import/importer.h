/* An importer converts one other form of trace, such as a GHC eventlog, to a .ember file. Each
 * has a row in import.c. */
#ifndef ANALYZER_IMPORT_IMPORTER_H
#define ANALYZER_IMPORT_IMPORTER_H

#include "base/progress.h"
#include "import/builder.h"

enum { IMPORTER_HEAD_BYTES = 65536 };

struct importer {
    /* `head` is the file's first IMPORTER_HEAD_BYTES bytes, or all of it. */
    bool (*recognizes)(const uint8_t *head, size_t size);

    /* Reads `fd`, which is seekable and stays the caller's, into `builder`. Damage after a sound
     * start is a builder_problem() and no failure. The caller adds the file's name to an error. */
    bool (*convert)(int fd, uint64_t size_bytes, struct builder *builder,
                    const struct progress *progress, GError **error);
};

extern const struct importer text_importer;
extern const struct importer ghc_importer;

#endif
