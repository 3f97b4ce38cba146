/* How recorded processes wake their drainer. Under `emberline record` the whole run shares one
 * doorbell, so a few threads can serve any number of processes. Safe in a signal handler. */
#ifndef EMBER_RECORD_DOORBELL_H
#define EMBER_RECORD_DOORBELL_H

#include <pthread.h>

#include "record/common/system.h"

/* Each process has a button. Past this many at once, they share. */
enum { EMBER_BUTTON_COUNT = 16384 };

struct ember_doorbell {
    _Atomic uint32_t ring_count;      /* a futex */
    _Atomic uint32_t listener_sleeps; /* a flag: a ring must wake the futex */

    /* A robust mutex that `record` holds, so that the kernel marks it when `record` dies. */
    pthread_mutex_t owner_lives;

    _Atomic uint64_t pressed[EMBER_BUTTON_COUNT / 64]; /* a bit for each button */
};

void ember_doorbell_ring(struct ember_doorbell *doorbell, uint32_t button);

/* Sleeps until `until_ns` on CLOCK_MONOTONIC, or until the bell has rung since `ring_count` was
 * read. Only one thread may wait at a time. */
void ember_doorbell_wait(struct ember_doorbell *doorbell, uint32_t ring_count, int64_t until_ns);

/* For a doorbell between processes. The first is for a thread that lives as long as `record`. */
void ember_doorbell_own(struct ember_doorbell *doorbell);
bool ember_doorbell_owner_has_died(const struct ember_doorbell *doorbell);

#endif
