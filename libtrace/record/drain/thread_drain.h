/* One thread, as the drainer sees it: its two queues, the scheduler's events and its samples,
 * merged by time. A ringless thread (see thread_set.h) has no queues. */
#ifndef EMBER_RECORD_THREAD_DRAIN_H
#define EMBER_RECORD_THREAD_DRAIN_H

#include "record/drain/context.h"
#include "record/drain/lookahead.h"
#include "record/drain/samples.h"

struct ember_thread_drain {
    struct ember_drain_context *context;
    struct ember_thread_drain *next;
    struct ember_ring *ring; /* or NULL */
    bool is_live, is_on_probation;
    bool has_asked_for_switches;
    uint64_t switch_count_at_tick;
    int64_t begin_ns;
    int64_t free_until_ns;  /* held events up to here need not wait for one of the thread's own */
    int64_t counted_cpu_ns; /* the kernel's total when it was last added to the context's */

    /* For a ringless thread: when to ask the kernel again, and when it first had no answer. */
    int64_t next_reading_ns, gone_ns;

    char comm[EMBER_COMM_BYTES];
    struct ember_slots slots[EMBER_QUEUE_COUNT];
    struct ember_schedule schedule;
    struct ember_lookahead lookahead;
    struct ember_held held;
    struct ember_samples samples;
    struct ember_track track;
};

enum ember_visit {
    EMBER_VISIT_IF_DUE, /* one chunk, if there is enough for one */
    EMBER_VISIT_TICK,   /* all that has been recorded, and the thread's totals */
    EMBER_VISIT_LAST,   /* the same, and nothing is held back */
};

/* Starts on the thread that has taken the ring. Under `record`, the CPU time that it used before is
 * counted too, unless that `is_written` already. */
void ember_thread_drain_begin(struct ember_thread_drain *thread, bool is_first, bool is_written);

/* A ringless thread starts on probation, and is then accepted into the trace or forgotten. */
void ember_thread_drain_begin_ringless(struct ember_thread_drain *thread,
                                       const struct ember_found_thread *found);
void ember_thread_drain_accept(struct ember_thread_drain *thread);
void ember_thread_drain_forget(struct ember_thread_drain *thread);

/* Says again that the thread begins, and starts its totals again, as a window opens. */
void ember_thread_drain_reopen(struct ember_thread_drain *thread, int64_t now_ns);

/* Lowers the context's `wake_ns` if more is due. It writes nothing if the ring says that the thread
 * has ended: that is left to ember_thread_drain_end(). */
void ember_thread_drain_visit(struct ember_thread_drain *thread, enum ember_visit visit);

/* Takes the totals that a lone thread left in its ring, as its process exited at `end_ns`. */
void ember_thread_drain_take_sign_off(struct ember_thread_drain *thread, int64_t end_ns);

/* Takes the switch records of a thread whose process died at `end_ns`. */
void ember_thread_drain_catch_up(struct ember_thread_drain *thread, int64_t end_ns);

/* The ways to end: the ring says so; a ringless thread is gone; a ringless thread has taken the
 * ring of `successor`; or the recording ends before the thread does. */
void ember_thread_drain_end(struct ember_thread_drain *thread);
void ember_thread_drain_end_ringless(struct ember_thread_drain *thread);
void ember_thread_drain_hand_over(struct ember_thread_drain *thread,
                                  const struct ember_thread_drain *successor);
void ember_thread_drain_cut_off(struct ember_thread_drain *thread, int64_t end_ns);

bool ember_thread_drain_is_damaged(const struct ember_thread_drain *thread);

#endif
