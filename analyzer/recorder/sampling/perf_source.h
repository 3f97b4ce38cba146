/* Samples one thread through perf_event_open(). At each period of the thread's CPU time, the kernel
 * copies its registers and the top of its stack into a ring. The ring holds no descriptor. */
#ifndef ANALYZER_RECORDER_SAMPLING_PERF_SOURCE_H
#define ANALYZER_RECORDER_SAMPLING_PERF_SOURCE_H

#include "recorder/sampling/memory.h"
#include "recorder/sampling/registers.h"

enum { PERF_STACK_BYTES = 16384 - 512 };

enum perf_access {
    PERF_REFUSED,
    PERF_USER_ONLY, /* a period that ends in the kernel gives no sample */
    PERF_WITH_KERNEL,
};

/* What this user may do. It can take 10 ms. */
enum perf_access perf_probe(void);

struct perf_ring;

/* `ring_bytes` is a power of two, of 32 KiB or more, and counts as locked memory. Or NULL. */
struct perf_ring *perf_ring_open(uint32_t tid, enum perf_access access, int64_t period_ns,
                                 size_t ring_bytes);
void perf_ring_close(struct perf_ring *ring);

struct perf_sample {
    struct snapshot snapshot;
    int64_t cpu_ns;    /* since the ring's last sample */
    bool follows_loss; /* the ring was full for some of that time */
    struct stack_memory stack;
    uint64_t record[16384 / sizeof(uint64_t)]; /* what `stack` points into */
};

/* False if the ring is empty. */
bool perf_ring_read(struct perf_ring *ring, struct perf_sample *sample);

#endif
