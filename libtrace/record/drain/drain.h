/* Writes one process image into a trace: the events in its threads' rings, and what the kernel says
 * of every thread, with a ring or without. The same code runs on the process's flush thread, or in
 * `emberline record`, where it outlives the process. It calls no malloc and takes no lock.
 *
 * The owner calls ember_drain_step() whenever the doorbell rings or the time that the last step
 * gave has come, and ember_drain_finish() at the end. One thread at a time does that. */
#ifndef EMBER_RECORD_DRAIN_H
#define EMBER_RECORD_DRAIN_H

#include "format/encoder.h"
#include "format/stack_block.h"
#include "record/common/usage.h"
#include "record/drain/sample_source.h"

/* A thread that `record` has found through the kernel. It may have a ring, or may never get one. */
struct ember_found_thread {
    uint32_t tid;
    int64_t begin_ns;
    struct ember_usage base; /* its totals at that time */
    int64_t reading_ns;
    struct ember_thread_reading reading;
};

/* The fields of an `unseen` event. */
struct ember_unseen {
    const char *what, *advice;
    bool is_missing;
};

/* Times are on CLOCK_MONOTONIC. */
struct ember_drain_options {
    struct ember_shared *shared;
    uint64_t run;    /* the first half of the stream's id */
    uint32_t pid;    /* the process, as the drainer's /proc knows it */
    int64_t open_ns; /* nothing before this is written */

    /* Switch records are asked for once this is set. NULL is never. */
    const atomic_bool *may_watch;

    void *user;
    int (*write)(void *user, const uint8_t *bytes, size_t size_bytes); /* 0 or an errno */

    /* Only `record` sets the rest. */

    /* The exec and the loader take time before the recorder starts in a process. It is counted from
     * `base`, the first thread's totals when the image began. `begin_ns` is 0 if it is not known
     * when that was; the image then begins as late as that time allows, and not before `exec_ns`.
     */
    struct ember_usage base;
    int64_t begin_ns, exec_ns;

    /* For an image with no recorder inside: why that is, in texts that last as long as the drain.
     * The recorder may only be slow to load, so nothing is written before `probation_end_ns`. Any
     * image for which that is not 0 can be withdrawn until it is first written. */
    struct ember_unseen obstacle;
    int64_t probation_end_ns;

    /* Gives the next thread that has been found, or returns false. */
    bool (*take_thread)(void *user, struct ember_found_thread *thread);

    /* The first names a site that is code, and the second gives a remark on those named since its
     * last call, or NULL. The strings must last as long as the drain. */
    ember_site_info (*name_code)(void *user, const struct ember_site_view *site);
    const char *(*take_note)(void *user);

    /* The run's call stacks, and the number among them of the calls
     * that led to a site that is code. */
    struct ember_stack_source stacks;
    uint32_t (*stack_of_code)(void *user, const struct ember_site_view *site);

    /* All zero if no samples are taken. The trace says so if that is by the user's choice. */
    struct ember_sample_source samples;
    bool omits_samples;
};

/* How an image ended. */
struct ember_ending {
    /* The fields of process_end. */
    int64_t time_ns;
    int32_t status;
    uint32_t signal;
    bool exec, continues;

    /* The last reading of the process's CPU clock, or 0, and whether it was dead by then. */
    int64_t cpu_ns;
    bool is_cpu_final;

    int64_t recorder_cpu_ns; /* what `record` itself had used by then, since the program began */

    const struct ember_unseen *unseen; /* or NULL; it must last as long as the drain */
};

/* The error of a drain whose rings the program has written over. Any other is an errno. */
enum { EMBER_DRAIN_OVERWRITTEN = -1 };

/* What a step returns when only ember_drain_finish() is left to do. */
enum { EMBER_DRAIN_DONE = -1 };

struct ember_drain;

struct ember_drain *ember_drain_create(const struct ember_drain_options *options); /* or NULL */
void ember_drain_destroy(struct ember_drain *drain);

/* Does the work that is due, and returns when to call again. The first step after the area is ready
 * writes the stream's first block. The encoder is only borrowed for the call; NULL is an error.
 * A flight recorder answers `emberline flush` if it `may_listen`, which takes a descriptor. */
int64_t ember_drain_step(struct ember_drain *drain, struct ember_encoder *encoder, bool may_listen);

/* Closes that descriptor until the next step. */
void ember_drain_stop_listening(struct ember_drain *drain);

/* Names the sites, which can take seconds, and ends the stream. */
void ember_drain_finish(struct ember_drain *drain, struct ember_encoder *encoder);

/* Stops the recording with an error of the caller's own, between steps. */
void ember_drain_fail(struct ember_drain *drain, int error);

/* Why it stopped early, or 0. Valid once the area's `stopped` is seen, or after the finish. */
int ember_drain_error(const struct ember_drain *drain);
const char *ember_drain_error_text(int error);

/* Any one thread may ask for the end, and only the first request counts. An exit that the process
 * itself has announced outranks `ending`. Under `record` the drain always waits for this call. */
void ember_drain_end(struct ember_drain *drain, struct ember_ending ending);

/* Ends an image that is still on probation as if it had never been, and says whether it could. */
bool ember_drain_withdraw(struct ember_drain *drain);

/* The CPU time that the image's threads are known to have used so far, written or not. It is -1 if
 * the drain cannot ask the kernel about them. Any thread may call this. */
int64_t ember_drain_cpu_ns(const struct ember_drain *drain);

#endif
