/* Libraries build their locks and barriers from futexes and condition variables, and the recorder
 * sees only those. The names in such a wait's stack tell what the program was really waiting at. */
#ifndef ANALYZER_MODEL_WAIT_REASONS_H
#define ANALYZER_MODEL_WAIT_REASONS_H

#include <emberline/reader.h>

/* The latest answers, by stack. It starts as all zero, and belongs to one thread. */
struct wait_reasons {
    struct {
        uint32_t stack, reason;
    } known[128];
};

/* The EMBER_REASON_... of a wait that was recorded as a `condition` with this stack. */
uint32_t wait_reason_behind_condition(struct wait_reasons *reasons, const ember_trace *trace,
                                      uint32_t stack);

#endif
