/* Samples running threads by stopping each for a moment with ptrace, which needs no privilege.
 *
 * A thread is traced only from the request until it has stopped and been read. The rest of the time
 * its signals do not pass through `record`, and a debugger can attach. If `record` dies, the kernel
 * lets the thread go on.
 *
 * ptrace ties a tracee to one thread, so one thread makes all these calls. It takes SIGSTKFLT. */
#ifndef ANALYZER_RECORDER_SAMPLING_STOP_SOURCE_H
#define ANALYZER_RECORDER_SAMPLING_STOP_SOURCE_H

#include "recorder/sampling/repair.h"

struct stop_source;

/* Called while the thread stands still. The snapshot is NULL if the thread has ended, has called
 * exec, or has been stopped by a signal instead. */
typedef void stop_handler(void *user, const struct snapshot *snapshot);

/* NULL if threads cannot be stopped safely here. */
struct stop_source *stop_source_create(stop_handler *handler);

/* A thread that has not stopped within a second stays traced until the calling thread ends. */
void stop_source_destroy(struct stop_source *source);

struct stop_request {
    uint32_t pid, tid;
    struct repair_means means;
    void *user;
};

enum stop_answer { STOP_REQUESTED, STOP_LATER, STOP_REFUSED };

/* A thread stops when it next leaves the kernel, so one that has no CPU can take long. */
enum stop_answer stop_source_request(struct stop_source *source, struct stop_request request);

/* These two alone may be called from any thread, under a lock that also covers requests and polls.
 * After the first, the handler is no longer called for `user`. */
void stop_source_disown(struct stop_source *source, const void *user);
bool stop_source_is_tracing(const struct stop_source *source, uint32_t pid);

/* Reads and releases the threads that have stopped. Returns how many are yet to. */
uint32_t stop_source_poll(struct stop_source *source);

/* Sleeps until a poll may find something, and at most until about the deadline. */
void stop_source_wait(struct stop_source *source, int64_t deadline_ns);

#endif
