/* How an analysis follows the model as it folds a trace. Every callback may be NULL, and is made on
 * the thread that runs the model. What it is given is valid only during the call. */
#ifndef ANALYZER_MODEL_OBSERVER_H
#define ANALYZER_MODEL_OBSERVER_H

#include "model/task.h"
#include "model/thread_state.h"

struct observer {
    void *user;

    /* An event of one of `types`, just applied to its thread; thread->now_ns is its time. It may
     * lie outside the range, as what came before a range bears on it. Events of EMBER_NO_THREAD
     * come too, on a thread that has no slices. */
    uint64_t types;
    void (*event)(void *user, const struct thread_state *thread, const ember_event *event);
    /* Spark steps come by the million. An observer of them that has this may be given a run at
     * once, in place of its events: all in the range and in order of time, and none starts a spark.
     */
    void (*steps)(void *user, const struct thread_state *thread, const ember_event *first,
                  const ember_event *end);

    /* A stretch of one state, never empty, and clipped to the range. A thread's slices come in
     * order, and cover its life. They come just before the event that ends them is applied, so
     * the thread still shows what was open. Neighbours may have the same state. */
    void (*slice)(void *user, const struct thread_state *thread, int64_t from_ns, int64_t to_ns,
                  enum state state);
    /* For a picture. A slice may run on past spawns, joins, posts and the like, unless they are
     * observed, which is faster. Sampled shares are spread over their stretch in many slices. */
    bool drawn;

    /* A task run, wait, idling, collection, span or region that lasted from frame->time_ns to
     * thread->now_ns, not clipped. All that opens is closed: by its own event, or else by a loss,
     * the thread's end or the end of the interpreter. `depth` is its place in its stack. */
    void (*frame)(void *user, const struct thread_state *thread, const struct ember_frame *frame,
                  uint32_t depth);

    /* A thread took up a chunk's context: at its start, or after a gap. Its stacks may now hold
     * frames whose events were never seen. */
    void (*resume)(void *user, const struct thread_state *thread);

    /* Before each chunk: no event that is still to come is earlier than this. */
    void (*watermark)(void *user, int64_t watermark_ns);

    /* A task of which no more will be heard, once for each and in no useful order. */
    void (*task)(void *user, const struct task *task);
};

#endif
