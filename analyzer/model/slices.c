/* The slow way to pass time on a lane: for a stretch that something else than its events cuts. */
#include "model/fold.h"

enum { MOST_PARTS = 128 };

/* The first world stop that ends after `time_ns`, or one that never comes. */
static struct interval stop_after(const struct survey_process *process, struct lane *lane,
                                  int64_t time_ns)
{
    const struct interval *stops = (const struct interval *)process->world_stops->data;
    const uint32_t count = process->world_stops->len;
    if (lane->next_stop < count && stops[lane->next_stop].to_ns <= time_ns &&
        ++lane->next_stop < count && stops[lane->next_stop].to_ns <= time_ns)
        lane->next_stop = survey_stop_after(process, time_ns);
    return lane->next_stop < count ? stops[lane->next_stop]
                                   : (struct interval){INT64_MAX, INT64_MAX};
}

void slices_spread(const struct fold *fold, struct lane *lane, int64_t from_ns, int64_t to_ns)
{
    const int64_t part_ns = MAX((to_ns - from_ns) / MOST_PARTS, (int64_t)SHARE_GRAIN_NS);
    /* Threads that began together must not seem to run together. */
    int64_t step_ns = part_ns / 64 * (1 + lane->thread * 39 % 64);
    for (int64_t at_ns = from_ns; at_ns < to_ns; step_ns = part_ns) {
        const int64_t until_ns = at_ns + MIN(step_ns, to_ns - at_ns);
        slice_divide(fold, lane, at_ns, until_ns, true);
        at_ns = until_ns;
    }
}

void slices_advance(const struct fold *fold, struct lane *lane, int64_t to_ns)
{
    const struct survey_process *process = &fold->survey->processes[lane->process];
    const int64_t limit_ns =
        MIN(fold->range.to_ns, survey_thread_life(fold->survey, lane->thread).to_ns);
    const int64_t end_ns = MIN(to_ns, limit_ns);
    for (int64_t at_ns = MAX(lane->now_ns, fold->range.from_ns); at_ns < end_ns;) {
        const struct interval stop = stop_after(process, lane, at_ns);
        const bool stopped = stop.from_ns <= at_ns;
        const int64_t until_ns = MIN(end_ns, stopped ? stop.to_ns : stop.from_ns);
        if (stopped)
            slice_put(fold, lane, at_ns, until_ns,
                      lane->state >= STATE_TRACING ? lane->state : STATE_GC, fold->slices_observed);
        else
            slice_put_shared(fold, lane, at_ns, until_ns, fold->slices_observed);
        at_ns = until_ns;
    }
    lane->now_ns = to_ns;
    /* A world stop changes nothing for a thread that is collecting. */
    const int64_t stop_ns = lane->state >= STATE_GC && lane->gc_depth > 0
                                ? INT64_MAX
                                : stop_after(process, lane, to_ns).from_ns;
    lane->calm_until_ns = to_ns < fold->range.from_ns || lane->unsure
                              ? -1
                              : MIN(MIN(limit_ns, fold->range.last_ns), stop_ns);
}
