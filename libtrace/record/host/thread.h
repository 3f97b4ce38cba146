/* A recorded thread: its ring, from its first event to its end. */
#ifndef EMBER_RECORD_THREAD_H
#define EMBER_RECORD_THREAD_H

#include "record/host/queue.h"

/* Each belongs to one ring, and to the thread that has it. All zero in a forked child. */
struct ember_thread {
    _Alignas(2 * EMBER_LINE_BYTES) struct ember_queue_writer queues[EMBER_QUEUE_COUNT];
    struct ember_ring *ring;
    uint64_t end_key;
    uint32_t destructor_calls;
    bool is_worker;
};

/* Once, when the recorder starts. */
bool ember_threads_init(void);

/* With the host's lock held: begins the calling thread as thread 1 of a new image. */
bool ember_thread_begin_first(void);

/* The calling thread, which is begun if need be. NULL if it is not being recorded. */
struct ember_thread *ember_thread_self(void);

/* The same, but it begins nothing. */
struct ember_thread *ember_thread_if_begun(void);

/* Counts an event of a thread for which ember_thread_self() gave NULL. */
void ember_thread_count_unrecorded(void);

/* The calling thread's totals, or all 0 if they are not wanted or a filter might forbid asking. */
struct ember_usage ember_thread_usage(void);

/* If the caller is the only recorded thread and has no filter, leaves its name and totals in its
 * ring, copies the totals to `usage`, and returns the time of that. Otherwise returns 0. The thread
 * may go on. */
uint64_t ember_thread_sign_off(struct ember_usage *usage);

/* Whether the caller is the only thread that the image has had, and has recorded no event. */
bool ember_threads_have_recorded_nothing(void);

/* Returns once all events recorded before it are in the file. */
void ember_flush_rings(void);

#endif
