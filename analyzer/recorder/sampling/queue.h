/* The events that wait for one thread's drain, in time order: samples, and notices about them. All
 * but the last three calls need the sampler's lock. */
#ifndef ANALYZER_RECORDER_SAMPLING_QUEUE_H
#define ANALYZER_RECORDER_SAMPLING_QUEUE_H

#include <emberline/events.h>

#include "recorder/sampling/unwind.h"

struct ember_sampled_thread;

/* Each is given once for a process: which source sampled it, or why none could. */
enum notice {
    NOTICE_PERF,
    NOTICE_PTRACE,
    NOTICE_REFUSED,
    NOTICE_TRACED,
    NOTICE_TRACER,
    NOTICE_LEAK_CHECKER,
    NOTICE_FRAGILE,
    NOTICE_SERVER,
    NOTICE_UNREADABLE,
    NOTICE_FOREIGN,
    NOTICE_NO_STOPS,
    NOTICE_NOT_INSPECTED,
    NOTICE_INTERPRETER, /* this and the next are for queue_runtime() */
    NOTICE_NUMERICAL_LIBRARY,
    NOTICE_COLLECTOR,
    NOTICE_SAMPLED_WAITS,
    NOTICE_UNKNOWN_PYTHON,
    NOTICE_UNSTOPPED_PYTHON,
    NOTICE_UNKNOWN_JVM,
    NOTICE_GO,
    NOTICE_STRIPPED_GO,
    NOTICE_NONE,
};

void queue_notice(struct ember_sampled_thread *thread, enum notice notice, int64_t time_ns);

/* Names a runtime of the process's, once for each notice. The name must last for ever. */
void queue_runtime(struct ember_sampled_thread *thread, enum notice notice, const char *name,
                   int64_t time_ns);

/* Queues a sample of a running thread, and pays off what the thread is owed. It takes over the
 * backtrace, which was unwound from `stack`. Both may be NULL. */
void queue_running(struct ember_sampled_thread *thread, const struct snapshot *snapshot,
                   struct backtrace *backtrace, struct stack_memory *stack, int64_t duration_ns);

/* Queues a sample of the thread's current sleep, or lengthens the last one. */
void queue_sleep(struct ember_sampled_thread *thread, int64_t time_ns, int64_t duration_ns);

/* Queues a sample which says that the run was stopped by a signal. It has no stack. */
void queue_stop(struct ember_sampled_thread *thread, int64_t time_ns, int64_t duration_ns);

/* Queues whom the thread's current sleep waits for. */
void queue_peer(struct ember_sampled_thread *thread, int64_t time_ns, bool is_recorded);

/* Moves the events from `since_ns` on, which must not have been collected, to an empty queue. */
void queue_hand_on(struct ember_sampled_thread *from, struct ember_sampled_thread *to,
                   int64_t since_ns);

/* These three are as in ember_sample_source. */
int64_t queue_collect(struct ember_sampled_thread *thread);
int64_t queue_next_ns(const struct ember_sampled_thread *thread);
uint32_t queue_take(struct ember_sampled_thread *thread, bool is_in_known_wait,
                    ember_value fields[EMBER_FIELDS_SAMPLE]);

void queue_finish(struct ember_sampled_thread *thread);

#endif
