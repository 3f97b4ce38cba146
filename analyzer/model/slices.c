/* The slow way to pass time on a lane: for a stretch that something else than its events cuts. */
#include "model/fold.h"

enum { MILLION = 1000000 };

static bool has_shares(const struct lane *lane)
{
    return lane->preempted_ppm != 0 || lane->asleep_ppm != 0;
}

static int64_t take_share(double *due_ns, int64_t length_ns, uint32_t ppm, int64_t most_ns)
{
    *due_ns += (double)length_ns * ppm / MILLION;
    const int64_t taken_ns = *due_ns >= (double)most_ns ? most_ns : (int64_t)*due_ns;
    *due_ns -= (double)taken_ns;
    return taken_ns;
}

static void put_shared(const struct fold *fold, struct lane *lane, int64_t from_ns, int64_t to_ns)
{
    if (!has_shares(lane) || lane->state > STATE_OVERHEAD) {
        slice_put(fold, lane, from_ns, to_ns, lane->state);
        return;
    }
    const int64_t length_ns = to_ns - from_ns;
    const int64_t preempted_ns =
        take_share(&lane->preempted_due_ns, length_ns, lane->preempted_ppm, length_ns);
    const int64_t asleep_ns =
        take_share(&lane->asleep_due_ns, length_ns, lane->asleep_ppm, length_ns - preempted_ns);
    slice_put(fold, lane, from_ns, to_ns - asleep_ns - preempted_ns, lane->state);
    slice_put(fold, lane, to_ns - asleep_ns - preempted_ns, to_ns - asleep_ns, STATE_PREEMPTED);
    slice_put(fold, lane, to_ns - asleep_ns, to_ns, STATE_WAITING);
}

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
                      lane->state >= STATE_TRACING ? lane->state : STATE_GC);
        else
            put_shared(fold, lane, at_ns, until_ns);
        at_ns = until_ns;
    }
    lane->now_ns = to_ns;
    lane->calm_until_ns =
        to_ns < fold->range.from_ns || has_shares(lane) || lane->unsure
            ? -1
            : MIN(MIN(limit_ns, fold->range.last_ns), stop_after(process, lane, to_ns).from_ns);
}
