/* A trace's stack samples, read before the three steps so that those can look ahead, and what each
 * one means.
 *
 * Events say that a thread ran, but only a sample can say that it was spinning. So rules give some
 * samples a meaning, and classify.h lets that override the events for the time that the sample
 * stands for:
 *
 *   - Time in which a thread works follows its next running sample that was taken in work.
 *   - Time in which it sleeps, or waits for input or output, follows its next asleep sample.
 *
 * To add a rule, write a function that sets `meaning`, and list it in samples.c. */
#ifndef ANALYZER_ANALYSIS_EXPLAIN_SAMPLES_H
#define ANALYZER_ANALYSIS_EXPLAIN_SAMPLES_H

#include "analysis/explain/cause.h"
#include "analysis/explain/peers.h"
#include "model/model.h"

/* All zero leaves the time as the events have it. */
struct meaning {
    /* The thread has nothing to do until others have done their work, so the loss is theirs. */
    bool is_idle;
    /* Or else an enum loss_kind, to which the thread's own core is lost. With `is_idle`, it is lost
     * to this only while nothing else goes on. */
    uint8_t loss;
};

/* Which rule gives a sample its meaning, of those for the frames under the user's innermost. */
enum frame_rank {
    RANK_PLAIN,      /* the innermost that has one */
    RANK_FALLBACK,   /* this one, if no other has */
    RANK_OVERRIDING, /* this one, and not one further in */
    RANK_WORK,       /* none from here outwards, as if the frame were the user's */
};

/* A function's part in scheduling tasks: see schedulers.h. The last three say what the code that it
 * calls is run as. */
enum frame_role {
    FRAME_PLAIN,
    FRAME_SEARCHES,
    FRAME_SPAWNS,
    FRAME_SENDS,
    FRAME_RECEIVES,
    FRAME_ALLOCATES,
    FRAME_DISPATCHES, /* it searches for tasks, and runs them */
    FRAME_RUNS_TASK,
    FRAME_RUNS_STAGE,  /* code that is not split up, as a stage of a pipeline */
    FRAME_RUNS_THREAD, /* one of the language's own */
};

/* What a runtime knows about its own functions. A frame that a rule matches is not the user's. */
struct frame_rule {
    const char *module, *function; /* patterns with * and ?; NULL matches any */
    struct meaning meaning;        /* of a sample in it, unless the user's code is further in */
    bool is_innermost;             /* the meaning holds only with no ruled frame further in */
    const char *file;              /* a pattern too */
    enum frame_rank rank;
    enum frame_role role;
};

/* Returns the rule for a frame, or NULL. */
typedef const struct frame_rule *frame_rule_finder(const ember_frame_info *frame);

struct samples;

/* Sets the meanings that only a runtime knows. It comes after the frame rules, and before others.
 */
typedef void sample_judge(struct samples *samples);

struct thread_sample {
    int64_t time_ns, duration_ns; /* it stands for the duration before its time */
    const char *call;             /* the system call, or empty */
    uint64_t object;
    uint32_t faults;
    uint32_t thread;     /* an index */
    uint32_t stack;      /* or 0 */
    uint32_t user_stack; /* the part of it from the user's innermost frame outwards, or 0 */
    uint8_t state;       /* EMBER_SAMPLE_... */
    bool in_work;        /* no event had put the thread in a wait, a collection or its scheduler */
    bool awaits_peer;    /* it is asleep on a pipe or the like, for another recorded thread */
    uint8_t
        awaited; /* the enum loss_kind of cores that stand empty beside this work, if it shows */
    struct meaning meaning;

    /* As in struct sample. */
    uint8_t spin, access;
    bool is_refault;
    uint16_t transfer_bytes;
    uint32_t cache_line;
    uint64_t bytes;
    const char *variable;

    /* Whether threads fight over its cache line, and whether they use the same bytes of it. */
    bool is_fought_over, shares_bytes;
};

/* In order of time. */
struct sample_list {
    struct thread_sample *items;
    size_t count, capacity;
};

struct thread_samples {
    struct sample_list running, asleep;
    const struct thread_sample *about_to_sleep; /* one that stands in if none was asleep, or NULL */

    /* Set by a runtime that knows its workers. Threads share one kind of work if this is the same
     * text, and they are in one process or each the first of sibling processes. */
    const char *pool;

    /* Set by a runtime that knows why cores stand empty while this thread works: an enum loss_kind.
     */
    uint8_t awaited_loss;
    int64_t
        imported_ns; /* when an interpreter had loaded the modules that its program starts with */

    int64_t entered_ns, left_ns; /* private: when it last got a CPU, and last ended a run on one */
};

struct samples {
    const struct trace_metadata *metadata; /* not owned */
    struct thread_samples *threads;        /* by index */
    struct peers *peers;
    EMBER_ARRAY(struct interval) stops; /* of the run, by a signal; in no order */
    /* By process: a rule of the scheduler that it uses, or NULL. */
    const struct frame_rule **schedulers;
    uint64_t running_count;
    int64_t unjudged_ns; /* the time of samples that may not be work, but are too few to tell */

    /* Private. */
    frame_rule_finder *find_rule;
    GHashTable *views; /* what has been found out about each stack */
    GHashTable *rules; /* by frame */
    GStringChunk *calls;
};

/* Reads the whole trace's samples, and applies the rules. `find_rule` and `judge` may be NULL. */
struct samples *samples_create(const struct trace_metadata *metadata, frame_rule_finder *find_rule,
                               sample_judge *judge, const struct progress *progress,
                               GError **error);
void samples_destroy(struct samples *samples);

/* NULL if no rule matches the frame. */
const struct frame_rule *samples_frame_rule(struct samples *samples, const ember_frame_info *frame);

/* The part of a stack from the user's innermost frame outwards, or 0 if it has no such frame. */
uint32_t samples_user_stack(struct samples *samples, uint32_t stack);

/* Moves `stack` out to the next frame of the user's, and gives its place. False if there is none.
 */
bool samples_next_caller(struct samples *samples, uint32_t *stack, ember_site_info *place);

/* What the frame rules make of a stack, such as that of a wait. */
struct meaning samples_stack_meaning(struct samples *samples, uint32_t stack);

/* What the frame rules make of a site's name, for a wait that a runtime's wrapper has named. */
struct meaning samples_site_meaning(const struct samples *samples, uint32_t site);

/* In a process with CAN_SAMPLED_WAITS: the sample that best stands for a wait at `now_ns`, or NULL.
 * A wait that was too short for one of its own takes that of a like wait nearby. */
const struct thread_sample *samples_of_wait(const struct thread_samples *thread,
                                            const struct activity *wait, int64_t now_ns);

/* The index of the first sample that is later than `time_ns`, or the count. */
uint32_t sample_list_after(const struct sample_list *list, int64_t time_ns);

static inline bool sample_spins(const struct thread_sample *sample)
{
    return sample->spin == EMBER_SPIN_LOCK || sample->spin == EMBER_SPIN_FLAG;
}

/* How much of a time in which a thread worked, by its events, its samples show to be no work. */
int64_t samples_not_work_ns(const struct thread_samples *thread, struct interval when);

static inline bool meaning_is_set(struct meaning meaning)
{
    return meaning.is_idle || meaning.loss != LOSS_NONE;
}

#endif
