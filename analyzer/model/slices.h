/* Passes time on a thread: adds it to the totals of its state, and hands it to the observers as
 * slices. Private to the model. `observed` is interpreter->slices_observed, which the interpreter's
 * loop knows as a constant. */
#ifndef ANALYZER_MODEL_SLICES_H
#define ANALYZER_MODEL_SLICES_H

#include "model/interpreter.h"

enum { SHARE_GRAIN_NS = 100000 }; /* in a picture, sampled shares are spread at least this finely */

/* Lets the thread's state run on to `to_ns`, through world stops and the range's ends. */
void slices_advance(struct thread_state *thread, int64_t to_ns);

/* As slice_divide(), but in many parts, so that the running time does not all come first. */
void slices_spread(struct thread_state *thread, int64_t from_ns, int64_t to_ns);

static inline void slice_put(struct thread_state *thread, int64_t from_ns, int64_t to_ns,
                             enum state state, bool observed)
{
    thread->state_ns[state] += to_ns - from_ns;
    if (state == STATE_RUNNING && thread->task != NULL)
        thread->task->own_ns += to_ns - from_ns;
    struct activity_stack *stack = &thread->stacks[EMBER_NESTING_STATE];
    if (state == STATE_WAITING && stack->count > 0)
        stack->items[stack->count - 1].waited_ns += to_ns - from_ns;
    if (!observed || to_ns == from_ns)
        return;
    const struct observer *observer = thread->interpreter->observers;
    for (uint32_t left = thread->interpreter->observer_count; left > 0; left--, observer++)
        if (observer->slice != NULL)
            observer->slice(observer->user, thread, from_ns, to_ns, state);
}

/* Takes `ppm` millionths of a length, and at most `most_ns`. What is left over stays due. */
static inline int64_t share_take(uint64_t *due, int64_t length_ns, uint32_t ppm, int64_t most_ns)
{
    uint64_t rest_ns = (uint64_t)length_ns, whole_ns = 0;
    if (G_UNLIKELY(rest_ns > UINT32_MAX)) {
        whole_ns = rest_ns / MILLION * ppm;
        rest_ns %= MILLION;
    }
    *due += rest_ns * ppm;
    const uint64_t taken_ns = MIN(whole_ns + *due / MILLION, (uint64_t)most_ns);
    *due -= (taken_ns - whole_ns) * MILLION;
    return (int64_t)taken_ns;
}

/* Splits a time in the thread's own state by the shares that its latest cpu_share event gave. */
HOT_INLINE void slice_divide(struct thread_state *thread, int64_t from_ns, int64_t to_ns,
                             bool observed)
{
    const int64_t length_ns = to_ns - from_ns;
    const int64_t preempted_ns =
        share_take(&thread->preempted_due, length_ns, thread->preempted_ppm, length_ns);
    const int64_t asleep_ns = thread->asleep_ppm == 0
                                  ? 0
                                  : share_take(&thread->asleep_due, length_ns, thread->asleep_ppm,
                                               length_ns - preempted_ns);
    const int64_t awake_ns = to_ns - asleep_ns;
    slice_put(thread, from_ns, awake_ns - preempted_ns, thread->state, observed);
    slice_put(thread, awake_ns - preempted_ns, awake_ns, STATE_PREEMPTED, observed);
    slice_put(thread, awake_ns, to_ns, STATE_WAITING, observed);
}

/* Passes a time that lies within the range, and outside every world stop. */
HOT_INLINE void slices_pass(struct thread_state *thread, int64_t from_ns, int64_t to_ns,
                            bool observed)
{
    if ((thread->preempted_ppm | thread->asleep_ppm) == 0 || thread->state > STATE_OVERHEAD)
        slice_put(thread, from_ns, to_ns, thread->state, observed);
    else if (observed && thread->interpreter->drawn && to_ns - from_ns > SHARE_GRAIN_NS)
        slices_spread(thread, from_ns, to_ns);
    else
        slice_divide(thread, from_ns, to_ns, observed);
}

#endif
