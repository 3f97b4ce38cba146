/* What a form of trace other than .ember provides. Each has a row in input.c. */
#ifndef ANALYZER_IMPORT_FORM_H
#define ANALYZER_IMPORT_FORM_H

#include "base/progress.h"
#include "import/builder.h"

enum { FORM_HEAD_BYTES = 65536 };

struct form {
    /* `head` is the file's first FORM_HEAD_BYTES bytes, or all of it. */
    bool (*recognizes)(const uint8_t *head, size_t size);

    /* Reads `fd`, which is seekable and stays the caller's, into `builder`. Damage after a sound
     * start is a builder_problem() and no failure. The caller adds the file's name to an error. */
    bool (*convert)(int fd, uint64_t size_bytes, struct builder *builder,
                    const struct progress *progress, GError **error);
};

extern const struct form text_form;
extern const struct form ghc_form;

#endif
