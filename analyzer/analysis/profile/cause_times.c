#include "analysis/profile/cause_times.h"

#include "analysis/explain/explain.h"

#define EVERY_THREAD UINT32_MAX

enum { FIRST_MERGE_COUNT = 4096 };

struct thread_interval {
    struct interval when;
    uint32_t thread; /* an index, or EVERY_THREAD */
};

struct cause_times {
    enum cause cause;
    enum profile_state state;
    /* Once merged, by thread and then by time, and no two of a thread touch. */
    EMBER_ARRAY(struct thread_interval) intervals;
    size_t merge_count; /* they are merged again when there are so many */
};

static int by_thread_and_start(const void *left, const void *right)
{
    const struct thread_interval *a = left, *b = right;
    return a->thread != b->thread ? EMBER_ORDER(a->thread, b->thread)
                                  : EMBER_ORDER(a->when.from_ns, b->when.from_ns);
}

static void merge(struct cause_times *times)
{
    struct thread_interval *items = times->intervals.items;
    if (times->intervals.count == 0)
        return;
    qsort(items, times->intervals.count, sizeof *items, by_thread_and_start);
    size_t last = 0;
    for (size_t i = 1; i < times->intervals.count; i++) {
        if (items[i].thread == items[last].thread &&
            items[i].when.from_ns <= items[last].when.to_ns)
            items[last].when.to_ns = MAX(items[last].when.to_ns, items[i].when.to_ns);
        else
            items[++last] = items[i];
    }
    times->intervals.count = last + 1;
    times->merge_count = MAX(2 * times->intervals.count, FIRST_MERGE_COUNT);
}

static void take_interval(void *user, const struct cause_interval *interval)
{
    struct cause_times *times = user;
    if (interval->cause != times->cause || interval->when.to_ns <= interval->when.from_ns)
        return;
    const bool runs_itself = interval->cause == CAUSE_OVERHEAD || interval->cause == CAUSE_TRACING;
    const bool is_own =
        times->state == PROFILE_RUNNING ? interval->awaited || runs_itself : !interval->awaited;
    *array_push(&times->intervals) =
        (struct thread_interval){interval->when, is_own ? interval->thread : EVERY_THREAD};
    if (times->intervals.count >= times->merge_count)
        merge(times);
}

struct cause_times *cause_times_create(const struct trace_metadata *metadata,
                                       const struct profile_options *options,
                                       const struct progress *progress, GError **error)
{
    struct cause_times *times = g_new0(struct cause_times, 1);
    times->cause = options->cause;
    times->state = options->state;
    const struct explain_options explain = {.range = options->range,
                                            .cores = options->cores,
                                            .on_interval = take_interval,
                                            .user = times,
                                            .progress = progress};
    struct explanation *explanation = explanation_create(metadata, &explain, error);
    if (explanation == NULL) {
        cause_times_destroy(times);
        return NULL;
    }
    explanation_destroy(explanation);
    merge(times);
    return times;
}

void cause_times_destroy(struct cause_times *times)
{
    if (times != NULL)
        free(times->intervals.items);
    g_free(times);
}

/* The first of a thread's intervals that ends after a time, or one that never begins. */
static struct interval next_of(const struct cause_times *times, uint32_t thread, int64_t after_ns)
{
    const struct thread_interval *items = times->intervals.items;
    uint32_t at = 0;
    BINARY_SEARCH(at, (uint32_t)times->intervals.count,
                  items[at].thread < thread ||
                      (items[at].thread == thread && items[at].when.to_ns <= after_ns));
    return at < times->intervals.count && items[at].thread == thread
               ? items[at].when
               : (struct interval){INT64_MAX, INT64_MAX};
}

int64_t cause_times_overlap_ns(const struct cause_times *times, uint32_t thread, int64_t from_ns,
                               int64_t to_ns)
{
    int64_t overlap_ns = 0;
    while (from_ns < to_ns) {
        const struct interval own = next_of(times, thread, from_ns);
        const struct interval shared = next_of(times, EVERY_THREAD, from_ns);
        const struct interval next = own.from_ns <= shared.from_ns ? own : shared;
        if (next.from_ns >= to_ns)
            break;
        overlap_ns += MIN(next.to_ns, to_ns) - MAX(next.from_ns, from_ns);
        from_ns = next.to_ns;
    }
    return overlap_ns;
}
