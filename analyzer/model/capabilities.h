/* What a process's recording can tell, and what happened in it. The two differ when events are
 * absent: a wait without a wake-up timed out only if wake-ups were being recorded.
 *
 * Whoever records a process declares its capabilities, as words in `info` events:
 *
 *     0 1 info key="capabilities" value="waits wakeups"
 *
 * Several declarations add up, and unknown words are ignored. */
#ifndef ANALYZER_MODEL_CAPABILITIES_H
#define ANALYZER_MODEL_CAPABILITIES_H

#include <stdbool.h>
#include <stdint.h>

struct process_metadata;
struct trace_metadata;

/* Each is declared by its name in lower case, without CAN_. */
enum capability {
    CAN_SCHEDULING = 1 << 0,     /* when each thread had a CPU */
    CAN_WAITS = 1 << 1,          /* why a thread waits, and at which line */
    CAN_WAKEUPS = 1 << 2,        /* whether another thread ended a wait */
    CAN_EDGES = 1 << 3,          /* which task or thread waited for which, so there is a graph */
    CAN_IDLING = 1 << 4,         /* when a worker had nothing to do */
    CAN_REGIONS = 1 << 5,        /* parallel regions and their loops */
    CAN_MESSAGES = 1 << 6,       /* calls to a message library, each as a span without a line */
    CAN_COLLECTIONS = 1 << 7,    /* garbage collections */
    CAN_GC_RENDEZVOUS = 1 << 8,  /* threads being called to a collection, with or without work */
    CAN_SPARKS = 1 << 9,         /* how many sparks were made, and their fates */
    CAN_LINES = 1 << 10,         /* source lines */
    CAN_SAMPLED_WAITS = 1 << 11, /* the stacks of its waits, from samples, with interpreted code */
};

/* What a process did at least once. Use these to skip needless work, and never to tell what kind
 * of program or recorder made a trace. */
enum content {
    HOLDS_TASKS = 1 << 0,
    HOLDS_WAITS = 1 << 1, /* or idling */
    HOLDS_DEPENDENCES = 1 << 2,
    HOLDS_SUSPENSIONS = 1 << 3,
    HOLDS_LOOP_CHUNKS = 1 << 4,
};

/* Whether any process has any of these capabilities, or any of these contents. For one process,
 * test its `capabilities` or `contents`. */
bool metadata_can(const struct trace_metadata *metadata, uint32_t wanted);
bool metadata_holds(const struct trace_metadata *metadata, uint32_t contents);

/* Whether the trace has a garbage collector, and can tell no collection of any. */
bool metadata_hides_collections(const struct trace_metadata *metadata);

/* For metadata_create(): sets a process's `capabilities` and `contents`, once its facts are in. */
void capabilities_find(struct process_metadata *process);

#endif
