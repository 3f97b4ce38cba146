/* The few threads that run the drains of all a run's processes. `record` shares the program's
 * limits, so a thread for each process would halve what `ulimit -u` allows.
 *
 * Workers take the drains' steps, as the doorbell or a drain's own time asks. One more thread
 * finishes the drains, so that naming one process's code holds up no other process. */
#ifndef ANALYZER_RECORDER_DRAIN_POOL_H
#define ANALYZER_RECORDER_DRAIN_POOL_H

#include "base/error.h"
#include "record/drain/drain.h"

struct drain_pool;

/* Only the main thread calls these. Creating starts no thread. */
struct drain_pool *drain_pool_create(GError **error);
bool drain_pool_start(struct drain_pool *pool, GError **error);
void drain_pool_destroy(struct drain_pool *pool); /* once every drain is done */

/* The file that holds the run's doorbell. */
int drain_pool_doorbell_fd(const struct drain_pool *pool);

/* Runs a drain to its end, and then calls `done` on the default main loop. It gives `shared` the
 * doorbell and a button, and takes the first step when that is pressed, or at `first_step_ns`. */
void drain_pool_add(struct drain_pool *pool, struct ember_drain *drain, struct ember_shared *shared,
                    int64_t first_step_ns, void (*done)(void *user), void *user);

#endif
