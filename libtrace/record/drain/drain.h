/* Empties one process's rings into a trace. The same code runs on the process's flush thread, or in
 * `emberline record`, where it outlives the process. It calls no malloc and takes no lock.
 *
 * One thread at a time starts and runs a drain. Any thread may ask it to flush, pause or end. */
#ifndef EMBER_RECORD_DRAIN_H
#define EMBER_RECORD_DRAIN_H

#include "format/stack_block.h"
#include "record/common/area.h"
#include "record/drain/spares.h"

struct ember_drain_options {
    struct ember_area *area;
    uint64_t run; /* the first half of the stream's id */
    uint32_t pid; /* the process, as the drainer's /proc knows it */

    /* On CLOCK_MONOTONIC, the stretch to record. 0 leaves an end open. */
    int64_t open_ns, close_ns;

    /* Switch records are asked for once this is set. NULL is never. */
    const atomic_bool *may_watch;

    struct ember_spares *spares; /* shared with other drains, or NULL */

    void *user;
    struct ember_ring *(*ring)(void *user, uint32_t index, size_t ring_bytes); /* or NULL */
    int (*write)(void *user, const uint8_t *bytes, size_t size_bytes);         /* 0 or an errno */

    /* Only `record` has these. The first names a site that is code, and the second gives a remark
     * on those named since its last call, or NULL. The strings must last as long as the drain. */
    ember_site_info (*name_code)(void *user, const struct ember_site_view *site);
    const char *(*take_note)(void *user);

    /* Only `record` has these too: the run's call stacks, and the number among them of the calls
     * that led to a site that is code. */
    struct ember_stack_source stacks;
    uint32_t (*stack_of_code)(void *user, const struct ember_site_view *site);
};

/* The fields of process_end. */
struct ember_ending {
    int64_t time_ns;
    int32_t status;
    uint32_t signal;
    bool exec, continues;
};

/* The error of a drain whose rings the program has written over. Any other is an errno. */
enum { EMBER_DRAIN_OVERWRITTEN = -1 };

struct ember_drain;

struct ember_drain *ember_drain_create(const struct ember_drain_options *options); /* or NULL */
void ember_drain_destroy(struct ember_drain *drain);

/* Waits until the area is ready, and writes the stream's first block. If it fails or is ended
 * first, ember_drain_run() returns at once. */
void ember_drain_start(struct ember_drain *drain);

/* Returns when it is paused, and can then be called again, or when the area's `stopped` is set.
 * A flight recorder answers `emberline flush` if it `may_listen`, which takes a descriptor. */
void ember_drain_run(struct ember_drain *drain, bool may_listen);

/* Stops the recording with an error of the caller's own, while the drain is not running. */
void ember_drain_fail(struct ember_drain *drain, int error);

/* Why it stopped early, or 0. Valid once `stopped` is seen. */
int ember_drain_error(const struct ember_drain *drain);
const char *ember_drain_error_text(int error);

/* These return at once. An exit that the process itself has announced outranks `ending`, and only
 * the first ending counts. Ask for one from a single thread. */
void ember_drain_pause(struct ember_drain *drain);
void ember_drain_end(struct ember_drain *drain, struct ember_ending ending);

#endif
