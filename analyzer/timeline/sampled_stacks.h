/* A trace's samples as a timeline draws them: each stack as a list of calls from the outermost, and
 * the time that threads spent spinning. It never changes once made, so any thread may read it. It
 * holds the reader's numbers of stacks, and so it is never cached. */
#ifndef ANALYZER_TIMELINE_SAMPLED_STACKS_H
#define ANALYZER_TIMELINE_SAMPLED_STACKS_H

#include "analysis/profile/sample_table.h"
#include "timeline/integral.h"

enum { PATH_MAX_CALLS = 48 };

/* A stack without the system's frames that start every thread. Of a stack that is too deep, the
 * calls in the middle are left out. */
struct call_path {
    uint32_t first; /* in `calls` */
    uint8_t count;
    uint8_t own; /* the place of the user's innermost call, or else of the innermost */
};

struct sampled_frame {
    const ember_frame_info *info; /* NULL if no path has it */
    uint32_t function;            /* the frames of one function share this number, which is not 0 */
};

struct sampled_thread {
    struct integral spinning; /* the share of a core */
    uint8_t depth;            /* the most calls in a path of its */
    uint8_t own_depth;        /* the same, as far as each path's `own` */
};

struct sampled_stacks {
    struct sample_table *table;
    struct sampled_thread *threads;
    struct integral spinning; /* of all threads */

    struct call_path *paths;     /* by stack */
    EMBER_ARRAY(uint32_t) calls; /* frames' numbers */
    GArray *frames;              /* of struct sampled_frame, by number */
};

struct sampled_stacks *sampled_stacks_create(const struct trace_metadata *metadata,
                                             const struct progress *progress, GError **error);
void sampled_stacks_destroy(struct sampled_stacks *stacks);

/* A thread's sample that stands for some of an interval, or NULL. */
const struct timed_sample *sampled_stacks_in(const struct sampled_stacks *stacks, uint32_t thread,
                                             struct interval when);

struct sampled_call {
    const ember_frame_info *frame; /* NULL if there is none */
    int64_t time_ns;
    uint32_t thread;
};

/* The nearest sample after a time, or before it, with which a thread enters a frame that matches.
 * Past the trace's end the search goes on from the other. */
struct sampled_call sampled_stacks_find(const struct sampled_stacks *stacks,
                                        bool (*matches)(const ember_frame_info *frame,
                                                        const void *user),
                                        const void *user, int64_t from_ns, bool backwards);

static inline const struct sampled_frame *sampled_stacks_call(const struct sampled_stacks *stacks,
                                                              struct call_path path, uint32_t depth)
{
    return &g_array_index(stacks->frames, struct sampled_frame,
                          stacks->calls.items[path.first + depth]);
}

#endif
