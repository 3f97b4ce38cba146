/* Says what the kernel did with one thread: from its switch records where they can be had, and for
 * any interval that they do not cover, as shares worked out from its totals. */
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

enum ember_freshness {
    EMBER_FRESH_IF_NEEDED,
    EMBER_FRESH_TOTALS, /* which may be carried forward by the switch records */
    EMBER_FRESH_FROM_KERNEL,
};

struct ember_schedule {
    uint32_t pid, tid;
    struct ember_held *held; /* where the events go */

    struct ember_waiting (*waiting)(void *user, int64_t from_ns, int64_t to_ns);
    int64_t (*count_stops)(void *user); /* by the sampler, so far */
    void *user;

    struct ember_usage base, told; /* at its first event, and in its latest cpu_totals */
    struct ember_thread_reading reading;
    int64_t reading_ns, stops_at_reading;
    int64_t begin_ns, asked_ns; /* the second: when the kernel itself last gave a reading */
    int64_t covered_ns;         /* the events so far account for the time up to here */
    int64_t spare_ready_ns, spare_off_ns, spare_cpu_ns; /* what did not fit into earlier shares */
    uint64_t preempted_ppm, asleep_ppm;                 /* the share in force */
    int64_t spun_ns; /* the latest reading in which it both spun and lacked a CPU, or 0 */

    struct ember_switches switches;
    uint64_t switch_count, switch_count_at_reading;
    bool on_cpu, preempted;
    struct ember_usage since_reading; /* what the records add to `reading`, up to `counted_ns` */
    int64_t counted_ns;
    bool is_gone;    /* the kernel did not answer when it was last asked */
    bool is_settled; /* its totals are final */
    double cpu_rate; /* the share of the time that it has lately been on a CPU */
};

/* The owner has filled in the fields above `base`, and the rest are 0. */
void ember_schedule_begin(struct ember_schedule *schedule, int64_t begin_ns,
                          struct ember_usage usage);
void ember_schedule_finish(struct ember_schedule *schedule);

/* Accounts for the time from the thread's begin to a first reading that someone else took. */
void ember_schedule_add_start(struct ember_schedule *schedule,
                              const struct ember_thread_reading *reading, int64_t now_ns);

/* Accounts for the time up to now, and leaves `reading` at least that fresh. */
void ember_schedule_advance(struct ember_schedule *schedule, int64_t now_ns,
                            enum ember_freshness freshness);

/* The same for a thread that has ended with these totals. With NULL, it is gone without any, and
 * only its switch records can add to them. */
void ember_schedule_end(struct ember_schedule *schedule, int64_t end_ns,
                        const struct ember_usage *usage);

/* For a thread that is gone without a word: the CPU time that it has probably used since its last
 * reading, and the call that adds such an estimate, as far as the time allows, to its totals. */
int64_t ember_schedule_likely_tail_ns(const struct ember_schedule *schedule, int64_t end_ns);
void ember_schedule_add_tail(struct ember_schedule *schedule, int64_t end_ns, int64_t cpu_ns);

/* /proc gives system time only in clock ticks. This takes it, and the faults, from totals that the
 * thread itself told. */
void ember_schedule_refine(struct ember_schedule *schedule, const struct ember_usage *own);

/* From its process's exit, the thread ran for `cpu_ns` in the kernel, or not at all. */
void ember_schedule_add_teardown(struct ember_schedule *schedule, int64_t exit_ns, int64_t cpu_ns);

/* A reading that takes in the end of a spinning wait on a shared CPU cannot tell on which side the
 * CPU time fell. So for a while after such spinning, readings should be short. */
bool ember_schedule_wants_short_readings(const struct ember_schedule *schedule);

/* Asks for switch records from now on, and says whether they were granted. */
bool ember_schedule_watch(struct ember_schedule *schedule);

/* Adds a cpu_totals and a thread_usage for the latest reading if it has changed, or `always`. */
void ember_schedule_tell_totals(struct ember_schedule *schedule, int64_t now_ns, bool always);

#endif
