/* How a drain gets a thread's call-stack samples, which only `record` can take. They are a third
 * source of events in time order, beside the thread's own and the scheduler's. */
#ifndef EMBER_RECORD_SAMPLE_SOURCE_H
#define EMBER_RECORD_SAMPLE_SOURCE_H

#include <emberline/events.h>

/* One thread that is being sampled. The source defines it. */
struct ember_sampled_thread;

/* One thread at a time makes the calls for the same sampled thread. */
struct ember_sample_source {
    void *user;

    /* To add a thread again, as after an exec, ends the sampling for its earlier handle. The new
     * one takes over what that had not collected from `begin_ns` on. */
    struct ember_sampled_thread *(*add)(void *user, uint32_t pid, uint32_t tid, int64_t begin_ns);
    void (*remove)(struct ember_sampled_thread *thread);

    /* Makes all the thread's events so far available; later ones will have later times. Returns a
     * time at which the samples show that the thread was in no wrapper, or 0. No event of its own
     * will then be dated back to before it. */
    int64_t (*collect)(struct ember_sampled_thread *thread);

    /* The time of the first collected event, or INT64_MAX. */
    int64_t (*next_ns)(const struct ember_sampled_thread *thread);

    /* Takes that event, such as a sample or an info, and returns its type. The texts
     * last as long as the source. A thread that `is_in_known_wait` by its own events needs no
     * sample of its sleep, and gets 0. */
    uint32_t (*take)(struct ember_sampled_thread *thread, bool is_in_known_wait,
                     ember_value fields[EMBER_FIELDS_SAMPLE]);

    /* How often the thread has been stopped for a sample. The kernel counts each as a sleep. */
    int64_t (*stops)(const struct ember_sampled_thread *thread);
};

#endif
