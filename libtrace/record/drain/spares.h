/* Encoders that drains lend each other while they sleep. Touching a new one takes longer than a
 * short process does, so `record` makes only as many as are at work at once. */
#ifndef EMBER_RECORD_SPARES_H
#define EMBER_RECORD_SPARES_H

#include <stdatomic.h>

#include "format/encoder.h"

enum { EMBER_MAX_SPARES = 256 };

/* All zero is empty. Any thread may take and give. */
struct ember_spares {
    struct ember_encoder *_Atomic encoders[EMBER_MAX_SPARES]; /* an exchange hands one over */
};

/* A spare, or else a new one. NULL if there is no memory for it. */
struct ember_encoder *ember_spares_take(struct ember_spares *spares);

/* The encoder must have no chunk open. */
void ember_spares_give(struct ember_spares *spares, struct ember_encoder *encoder);

void ember_spares_finish(struct ember_spares *spares);

#endif
