/* The recorder's state inside the traced process, and its life: start, fork, stop and exit. */
#ifndef EMBER_RECORD_HOST_H
#define EMBER_RECORD_HOST_H

#include "record/common/area.h"

enum { EMBER_THREADS_PER_PAGE = 128 };

/* All of it is zero in a forked child, the lock included. The lock guards every change. */
struct ember_host {
    _Atomic uint32_t lock;
    atomic_bool is_ready; /* this image has begun: releases the fields below */
    atomic_bool has_stopped;
    bool has_ended;
    uint32_t pid;

    /* A struct ember_thread for each ring, in pages that are mapped as they are needed. */
    struct ember_thread *thread_pages[EMBER_MAX_RINGS / EMBER_THREADS_PER_PAGE];
    uint32_t ring_count, next_ring, live_count;
};

/* What was settled when the recorder started. A forked child keeps it. */
struct ember_setup {
    struct ember_host *host;    /* NULL when nothing is recorded */
    struct ember_shared shared; /* a forked child's is its parent's until its own image begins */
    uint64_t
        ring_budget_bytes; /* once the rings' heap is this large, no ring grows past its least */
    struct ember_settings settings;
    enum ember_clock_kind clock;
    uint32_t image_count; /* 1, and one more in each forked child */
    bool kernel_tells_ready_time;
    bool is_remote; /* `emberline record` drains the rings, and there is no flush thread */
};

extern struct ember_setup ember_setup;

/* What entering the recorder changes of a thread, and leaving puts back. */
struct ember_entry {
    sigset_t signals;
    int error;
    bool was_inside;
};

/* Takes the lock, with all signals blocked and the wrappers quiet. It does not nest. */
void ember_host_enter(struct ember_entry *entry);
void ember_host_leave(const struct ember_entry *entry);

/* Zeroed memory that a forked child finds zeroed again, or NULL. */
void *ember_host_map(size_t size_bytes);

/* Whether events can be recorded. In a forked child, the first call begins the process. */
bool ember_host_is_recording(void);

/* Turns every call off, once the area says that it has stopped, and warns if that is a failure. */
void ember_host_stop(void);

#endif
