/* How an analysis follows the model as it interprets a trace. Every callback may be NULL, and is
 * made on the thread that runs the model. What it is given is valid only during the call. */
#ifndef ANALYZER_MODEL_OBSERVER_H
#define ANALYZER_MODEL_OBSERVER_H

#include "model/change.h"

struct observer {
    void *user;

    /* Called once for each event whose change is among `wants`; thread->now_ns is its time. It may
     * lie before the range, as what came earlier bears on a range. A process's own events come too,
     * on a thread that has no slices. */
    uint64_t wants;
    void (*change)(void *user, const struct thread_state *thread, const struct change *change);

    /* Steps of sparks come by the million. An observer that has this callback may get many at once,
     * in place of each one's CHANGE_SPARK_STEP. They are all in the range and in order of time, and
     * spark_step_counter() says what each one is. */
    void (*spark_steps)(void *user, const struct thread_state *thread, const ember_event *first,
                        const ember_event *end);

    /* A slice is a time in one state, never empty, and clipped to the range. A thread's slices come
     * in order, and cover its life. Each comes just before the event that ends it is applied, so
     * the thread still shows what was open. Neighbours may have the same state. */
    void (*slice)(void *user, const struct thread_state *thread, int64_t from_ns, int64_t to_ns,
                  enum state state);
    /* Set this if the slices are for a picture. A slice may then run on past spawns, joins, posts
     * and the like, which is faster, and sampled CPU shares are spread over many short slices. */
    bool drawn;
    /* Set this if only the slices' sums and ends matter. Where a thread sits through very many
     * world stops with no event, all but the first and last then come as one, after the time
     * between. */
    bool sums_slices;
    /* With this callback such a time comes whole, in place of its slices. The thread is in STATE_GC
     * during the stops, and in `state` between them. Both times are the ends of stops. Only a
     * model's sole observer may have it. */
    void (*slice_with_stops)(void *user, const struct thread_state *thread, int64_t from_ns,
                             int64_t to_ns, enum state state);

    /* An activity has ended. Its times are not clipped. All that opens is closed: by its own event,
     * or else by a gap, the thread's end or the end of the range. */
    void (*closed)(void *user, const struct thread_state *thread, const struct activity *activity);

    /* A thread took up a chunk's context: at its start, or after a gap. Its stacks may now hold
     * activities whose beginnings were never handed on. */
    void (*resume)(void *user, const struct thread_state *thread);

    /* Called before each chunk. No event that is still to come is earlier than the watermark. */
    void (*watermark)(void *user, int64_t watermark_ns);

    /* A task of which no more will be heard, once for each and in no useful order. */
    void (*retired)(void *user, const struct task *task);
};

/* Which of spark_totals.count a step adds to, or SPARK_COUNTERS for a step that is not known. */
static inline uint32_t spark_step_counter(const ember_event *event)
{
    static const uint8_t counters[] = {
        [EMBER_STEP_CREATED] = SPARKS_POOLED,
        [EMBER_STEP_DUD] = FATE_DUD,
        [EMBER_STEP_OVERFLOWED] = FATE_OVERFLOWED,
        [EMBER_STEP_RUN] = FATE_CONVERTED,
        [EMBER_STEP_STOLEN] = FATE_CONVERTED,
        [EMBER_STEP_FIZZLED] = FATE_FIZZLED,
        [EMBER_STEP_GCD] = FATE_GCD,
    };
    const uint64_t step = event->field[EMBER_F_SPARK_STEP_STEP].u;
    return step < sizeof counters ? counters[step] : SPARK_COUNTERS;
}

#endif
