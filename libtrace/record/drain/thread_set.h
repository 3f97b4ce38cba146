/* The threads of one process image. Most announce themselves by taking a ring. `record` finds the
 * others through the kernel, and they are *ringless*: the trace has their states and CPU time only.
 *
 * A thread that has only just been made looks ringless too. So a found thread is on probation at
 * first: nothing is written for it, and it is forgotten if it takes a ring. */
#ifndef EMBER_RECORD_THREAD_SET_H
#define EMBER_RECORD_THREAD_SET_H

#include "record/drain/thread_drain.h"

/* The shortest time between two collections of switch records, and how long a short reading is. */
#define EMBER_BUSY_POLL_NS (8 * EMBER_MS)

enum { EMBER_ENDED_TIDS = 256 };

/* The owner sets `context`, and the rest starts as 0. */
struct ember_thread_set {
    struct ember_drain_context *context;
    struct ember_thread_drain *first, *last; /* a list, in the order in which they turned up */

    const struct ember_ring *last_ring;
    uint32_t ring_count;
    uint32_t live_ringless_count;
    uint32_t ringless_count; /* that have passed probation, in all */

    /* The latest threads to give up their rings, which the kernel may still show for a moment. */
    uint32_t ended_tids[EMBER_ENDED_TIDS];
    uint32_t ended_count;

    bool has_new_threads; /* with rings, since the last visit */
    bool has_switch_records;
    double switch_fill; /* the most of its buffer that a thread has filled; the owner resets it */
};

void ember_thread_set_finish(struct ember_thread_set *set);

/* Takes in the image's first threads, once it is off probation itself. Each call below first takes
 * in those that have turned up since, and writes the end of those that have ended. */
void ember_thread_set_begin(struct ember_thread_set *set);

/* Visits each live thread, and lowers the context's `wake_ns` to when the next visit is due. */
void ember_thread_set_visit(struct ember_thread_set *set, enum ember_visit visit, int64_t now_ns);

/* Says again that each live thread begins, as a window opens. */
void ember_thread_set_reopen(struct ember_thread_set *set, int64_t now_ns);

/* The last visit to a process that announced its exit. If it was killed as it waited for this, as a
 * pool's workers often are, its threads' totals are gone, and their last CPU time is estimated. */
void ember_thread_set_take_last(struct ember_thread_set *set, int64_t exit_ns, bool is_alive);

/* For a process that announced its exit at `exit_ns`: thread `tid` then ran on in the kernel. */
void ember_thread_set_add_teardown(struct ember_thread_set *set, uint32_t tid, int64_t exit_ns,
                                   int64_t teardown_ns);

/* For a process that died unannounced: accounts for each thread's time since its last reading. */
void ember_thread_set_estimate_tails(struct ember_thread_set *set,
                                     const struct ember_ending *ending);

/* Writes all that is left of the threads that still live. */
void ember_thread_set_cut_off(struct ember_thread_set *set, int64_t end_ns);

#endif
