/* Says what the kernel did with one thread: from its switch records where they can be had, and for
 * any stretch that they do not cover, as shares worked out from its totals. */
#ifndef EMBER_RECORD_SCHEDULE_H
#define EMBER_RECORD_SCHEDULE_H

#include "record/common/usage.h"
#include "record/drain/held.h"
#include "record/drain/switches.h"

/* How long a thread's own events say that it waited or idled. */
struct ember_waiting {
    int64_t blocking_ns; /* in the kinds of wait that sleep at once, if they sleep at all */
    int64_t yielding_ns;
    int64_t other_ns;
};

struct ember_schedule {
    uint32_t pid, tid;
    struct ember_held *held; /* where the events go */

    struct ember_waiting (*waiting)(void *user, int64_t from_ns, int64_t to_ns);
    void *user;

    struct ember_usage base, told; /* at its first event, and in its latest cpu_totals */
    struct ember_thread_sample sample;
    int64_t sample_ns;
    int64_t covered_ns; /* the events so far account for the time up to here */
    int64_t spare_ready_ns, spare_off_ns, spare_cpu_ns; /* what did not fit into earlier shares */
    uint64_t preempted_ppm, asleep_ppm;                 /* the share in force */
    int64_t spun_ns; /* the latest sample in which it both spun and lacked a CPU, or 0 */

    struct ember_switches switches;
    uint64_t switch_count;
    bool on_cpu;
};

/* The owner has filled in the fields above `base`, and the rest are 0. */
void ember_schedule_begin(struct ember_schedule *schedule, int64_t begin_ns,
                          struct ember_usage usage);
void ember_schedule_finish(struct ember_schedule *schedule);

/* Accounts for the time up to now. `sample` is then fresh if `thorough`, or if it had to be. */
void ember_schedule_advance(struct ember_schedule *schedule, int64_t now_ns, bool thorough);

/* The same for a thread that has ended with these totals. With NULL, it is gone without any. */
void ember_schedule_end(struct ember_schedule *schedule, int64_t end_ns,
                        const struct ember_usage *usage);

/* A sample that takes in the end of a spinning wait on a shared CPU cannot tell on which side the
 * CPU time fell. So for a while after such spinning, samples should be short. */
bool ember_schedule_wants_short_samples(const struct ember_schedule *schedule);

/* Asks for switch records from now on, and says whether they were granted. */
bool ember_schedule_watch(struct ember_schedule *schedule);

/* Adds a cpu_totals for the latest sample if it has changed, or `always`. */
void ember_schedule_tell_totals(struct ember_schedule *schedule, int64_t now_ns, bool always);

#endif
