/* A few threads that help one owner with whatever jobs it has. There are never more threads than
 * CPUs, the owner included, as they would only preempt each other. The owner does jobs itself
 * instead of waiting, so all is done on one CPU too.
 *
 * One lock guards the pool, and whatever its sources share between threads. */
#ifndef ANALYZER_BASE_WORKERS_H
#define ANALYZER_BASE_WORKERS_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct workers;

struct job_source {
    /* Does one job, or returns false if it has none to give. It is called with the lock held, and
     * releases it for the work itself. */
    bool (*run_job)(void *user);
    void *user;

    /* Private. */
    struct job_source *next;
    uint32_t running;
};

struct workers *workers_create(void);
void workers_destroy(struct workers *workers);

/* Sources are asked in the order in which they were added. Removing one waits for the jobs that are
 * under way. Call these without the lock. */
void workers_add(struct workers *workers, struct job_source *source);
void workers_remove(struct workers *workers, struct job_source *source);

void workers_lock(struct workers *workers);
void workers_unlock(struct workers *workers);

/* With the lock: there are jobs enough to be worth a wake-up. The first call starts the threads. */
void workers_wake(struct workers *workers);

/* With the lock, for an owner that needs a job of `source` to be done: does one of those, or else
 * any other, or else waits until one ends. */
void workers_help(struct workers *workers, struct job_source *source);

#endif
