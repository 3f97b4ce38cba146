/* Follows one thread's events, to tell each chunk what is open at its start. */
#ifndef EMBER_FORMAT_CONTEXT_H
#define EMBER_FORMAT_CONTEXT_H

#include "format/nesting.h"

enum {
    EMBER_CONTEXT_DEPTH = 256,  /* innermost frames of each stack that a chunk repeats */
    EMBER_TRACKED_DEPTH = 1024, /* past this, the outer half is forgotten */
    EMBER_CONTEXT_NAME_BYTES = 255,
};

/* Events of which only the latest holds. */
enum ember_sticky {
    EMBER_STICKY_NAME,
    EMBER_STICKY_WORKER,
    EMBER_STICKY_CPU,
    EMBER_STICKY_SHARE,
    EMBER_STICKY_GC_PHASE,
    EMBER_STICKY_STALL,
    EMBER_STICKY_LOSS,
    EMBER_STICKY_COUNT,
};

enum { EMBER_MAX_CONTEXT_EVENTS = EMBER_STICKY_COUNT + EMBER_STACK_COUNT * EMBER_CONTEXT_DEPTH };

/* Large, but only the frames in use are ever touched. */
struct ember_context {
    struct ember_frame sticky[EMBER_STICKY_COUNT]; /* type 0: none */
    char name[EMBER_CONTEXT_NAME_BYTES + 1];
    uint32_t depth[EMBER_STACK_COUNT];
    bool forgot; /* frames were pushed out of the bottom */
    struct ember_frame frames[EMBER_STACK_COUNT][EMBER_TRACKED_DEPTH];
};

void ember_context_init(struct ember_context *context);
void ember_context_follow(struct ember_context *context, const ember_event *events, uint32_t count);

/* Lists what holds now, in up to EMBER_MAX_CONTEXT_EVENTS events that point into `context`. */
uint32_t ember_context_list(struct ember_context *context, ember_event *events, bool *partial);

#endif
