/* Starts and stops the workers. Everything between is in spark.h. */
#ifndef SAMPLES_SCHEDULER_H
#define SAMPLES_SCHEDULER_H

#include <stdint.h>

/* What became of the sparks, by the runtime's own count. */
struct fates {
    uint64_t created, converted, overflowed, dud, gcd, fizzled, remaining;
};

/* The calling thread becomes the first worker, until it calls scheduler_stop(). */
void scheduler_start(uint32_t threads, uint32_t pool_capacity);
struct fates scheduler_stop(void);

#endif
