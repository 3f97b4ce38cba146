/* Pairs `START x` with `STOP x` messages. A span's length is known only at its end, and it must be
 * written in the order of its start, so spans wait in a scratch file once there are many. */
#ifndef ANALYZER_IMPORT_GHC_SPANS_H
#define ANALYZER_IMPORT_GHC_SPANS_H

#include "import/ghc/cursor.h"
#include "import/ghc/labels.h"

enum { SPAN_NEVER_STOPPED = -1 };

struct span {
    int64_t begin_ns;
    int64_t end_ns; /* or SPAN_NEVER_STOPPED */
    uint64_t site;
};

struct spans;

struct spans *spans_create(struct labels *labels);
void spans_destroy(struct spans *spans);

/* Whether an event is a message that starts or stops a span. */
bool is_span_message(const struct ghc_event *event);

/* Takes the text of such a message from a Haskell thread. Messages must come in the order of time.
 * A STOP ends its own thread's latest START of that label, or else the latest of any thread. */
void spans_follow(struct spans *spans, const char *message, uint32_t thread, int64_t time_ns);

/* Call this once all messages are in. It returns the spans in the order of their starts, and
 * then NULL. Each is valid until the next call. */
const struct span *spans_next(struct spans *spans);

/* False if the scratch file failed at any point. */
bool spans_check(const struct spans *spans, GError **error);

#endif
