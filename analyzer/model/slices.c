#include "model/slices.h"

enum { MOST_PARTS = 128, LEAST_SKIPPED_STOPS = 32 };

/* The first world stop that ends after `time_ns`, or one that never comes. */
static struct interval stop_after(const struct process_metadata *process,
                                  struct thread_state *thread, int64_t time_ns)
{
    const struct interval *stops = (const struct interval *)process->world_stops->data;
    const uint32_t count = process->world_stops->len;
    if (thread->next_stop < count && stops[thread->next_stop].to_ns <= time_ns &&
        ++thread->next_stop < count && stops[thread->next_stop].to_ns <= time_ns)
        thread->next_stop = metadata_stop_after(process, time_ns);
    return thread->next_stop < count ? stops[thread->next_stop]
                                     : (struct interval){INT64_MAX, INT64_MAX};
}

void slices_spread(struct thread_state *thread, int64_t from_ns, int64_t to_ns)
{
    const int64_t part_ns = MAX((to_ns - from_ns) / MOST_PARTS, (int64_t)SHARE_GRAIN_NS);
    /* Threads that began together must not seem to run together. */
    int64_t step_ns = part_ns / 64 * (1 + thread->index * 39 % 64);
    for (int64_t at_ns = from_ns; at_ns < to_ns; step_ns = part_ns) {
        const int64_t until_ns = at_ns + MIN(step_ns, to_ns - at_ns);
        slice_divide(thread, at_ns, until_ns, true);
        at_ns = until_ns;
    }
}

static void put_stop(struct thread_state *thread, int64_t from_ns, int64_t to_ns, bool observed)
{
    slice_put(thread, from_ns, to_ns, thread->state >= STATE_TRACING ? thread->state : STATE_GC,
              observed);
}

/* The state that the thread has between world stops, for slice_with_stops. It is STATE_COUNT if the
 * thread has several, or is not in plain STATE_GC during the stops. */
static enum state state_between_stops(const struct thread_state *thread)
{
    if (thread->gc_waiting)
        return STATE_COUNT;
    if (thread->state > STATE_OVERHEAD || (thread->preempted_ppm | thread->asleep_ppm) == 0)
        return thread->state;
    return thread->asleep_ppm == MILLION ? STATE_WAITING : STATE_COUNT;
}

/* From the end of the thread's next_stop, passes all but the last of the stops that end before
 * `end_ns` in one go, if there are many. Returns the time that it has reached. */
static int64_t skip_stops(const struct process_metadata *process, struct thread_state *thread,
                          int64_t at_ns, int64_t end_ns)
{
    const struct interpreter *interpreter = thread->interpreter;
    const struct interval *stops = (const struct interval *)process->world_stops->data;
    const uint32_t first = thread->next_stop + 1;
    if (first + LEAST_SKIPPED_STOPS >= process->world_stops->len ||
        stops[first + LEAST_SKIPPED_STOPS].to_ns > end_ns)
        return at_ns;
    const uint32_t last = metadata_stop_after(process, end_ns) - 1;
    const int64_t to_ns = stops[last - 1].to_ns;
    const int64_t stopped_ns = process->stopped_before_ns[last] - process->stopped_before_ns[first];

    bool observed = interpreter->slices_observed;
    const struct observer *observer = interpreter->observers;
    /* From STATE_TRACING on, a stop changes nothing, so the sums are the slices. */
    if (observed && observer->slice_with_stops != NULL && thread->state < STATE_TRACING) {
        g_assert(interpreter->observer_count == 1);
        const enum state state = state_between_stops(thread);
        if (state == STATE_COUNT)
            return at_ns;
        observer->slice_with_stops(observer->user, thread, at_ns, to_ns, state);
        observed = false;
    }
    slices_pass(thread, at_ns, to_ns - stopped_ns, observed);
    put_stop(thread, to_ns - stopped_ns, to_ns, observed);
    return to_ns;
}

void slices_advance(struct thread_state *thread, int64_t to_ns)
{
    const struct interpreter *interpreter = thread->interpreter;
    const struct process_metadata *process = &interpreter->metadata->processes[thread->process];
    g_assert(to_ns >= thread->now_ns);
    const int64_t limit_ns = MIN(interpreter->range.to_ns,
                                 metadata_thread_life(interpreter->metadata, thread->index).to_ns);
    const int64_t end_ns = MIN(to_ns, limit_ns);
    for (int64_t at_ns = MAX(thread->now_ns, interpreter->range.from_ns); at_ns < end_ns;) {
        const struct interval stop = stop_after(process, thread, at_ns);
        const bool stopped = stop.from_ns <= at_ns;
        const int64_t until_ns = MIN(end_ns, stopped ? stop.to_ns : stop.from_ns);
        if (stopped)
            put_stop(thread, at_ns, until_ns, interpreter->slices_observed);
        else
            slices_pass(thread, at_ns, until_ns, interpreter->slices_observed);
        at_ns = stopped && !interpreter->splits_at_every_stop
                    ? skip_stops(process, thread, until_ns, end_ns)
                    : until_ns;
    }
    thread->now_ns = to_ns;
    /* A world stop changes nothing for a thread that is collecting. */
    const int64_t stop_ns = thread->state >= STATE_GC && thread->gc_depth > 0
                                ? INT64_MAX
                                : stop_after(process, thread, to_ns).from_ns;
    thread->calm_until_ns = to_ns < interpreter->range.from_ns || thread->unsure
                                ? -1
                                : MIN(MIN(limit_ns, interpreter->range.last_ns), stop_ns);
}
