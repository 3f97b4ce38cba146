/* The races of a run, from the logs that its processes left: see libtrace/races/log.h. Instructions
 * become lines here, and all the races between one pair of lines become one. */
#ifndef ANALYZER_ANALYSIS_RACES_RACES_H
#define ANALYZER_ANALYSIS_RACES_RACES_H

#include <emberline/events.h>

#include "base/error.h"
#include "races/log.h"

/* A call stack, and the innermost place in it that is the user's own code. */
struct race_stack {
    GArray *frames; /* of ember_frame_info, innermost first; may be empty */
    ember_site_info place;
};

struct race_access {
    bool is_write, is_atomic, is_locked;
    bool is_in_own_frame; /* the variable is a local of the task that made it */
    bool is_unawaited;    /* the other side spawned this one, and has not waited for it */
    struct race_stack stack;
    const char *statement; /* the text of its line, or NULL if the source is not at hand */
    enum strand_kind kind; /* STRAND_KIND_COUNT if the stack was too deep to tell */
    ember_site_info spawn; /* where its strand was made; empty for the main thread */
};

enum cure {
    CURE_UNKNOWN,
    CURE_REDUCTION,      /* strands of one construct combine their parts in one variable */
    CURE_LOCK_OR_ATOMIC, /* the same where a reduction does not apply, or is on many elements */
    CURE_PRIVATE,        /* each strand uses one shared variable for its own values */
    CURE_TASKWAIT,       /* a task's result is used, or its input changed, with no wait */
    CURE_DEPEND,         /* two tasks */
    CURE_JOIN,           /* as CURE_TASKWAIT, for a thread or a task of the C API */
    CURE_TAKE_LOCK,      /* only one side holds a lock */
    CURE_SAME_LOCK,      /* the sides hold different locks */
    CURE_BOTH_ATOMIC,    /* only one side is atomic */
    CURE_COUNT
};

struct race {
    struct race_access first, second; /* in the order of their files and lines */
    uint64_t count;
    bool has_many_addresses;
    enum cure cure;
    const char *reduction; /* the operator, for CURE_REDUCTION */

    enum memory_kind memory;
    const char *variable;        /* its name, or NULL */
    const char *owner;           /* on the stack: the function whose variable it is, or NULL */
    uint64_t offset, size_bytes; /* in a block of the heap */
    struct race_stack allocation;
};

struct races {
    GPtrArray *list; /* of struct race, in the order of their first accesses */
    uint32_t suppressed_count;
    uint32_t process_count; /* that were linked with the detector */
    uint32_t notes;         /* a bit for each enum race_note */
    uint64_t strands[STRAND_KIND_COUNT];
    GPtrArray *checked, *unchecked; /* paths of modules, without the system's runtime libraries */
    const char *lines_note;         /* why some places have no line, or NULL */

    struct symbols *symbols;
    GStringChunk *strings;
};

struct suppressions;

/* Reads every log in a folder. It fails if one is damaged. `suppressions` may be NULL. */
struct races *races_read(const char *folder, const struct suppressions *suppressions,
                         GError **error);
void races_destroy(struct races *races);

static inline bool races_have_note(const struct races *races, enum race_note note)
{
    return races->notes >> note & 1;
}

/* Picks a cure only where the evidence shows one. `races` are all that the run has. */
void race_find_cure(struct race *race, const GPtrArray *races);

#endif
