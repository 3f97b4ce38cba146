/* The kernel's records of one thread leaving and getting a CPU, from perf_event_open(2). */
#ifndef EMBER_RECORD_SWITCHES_H
#define EMBER_RECORD_SWITCHES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* All zero is closed. It holds no descriptor. */
struct ember_switches {
    struct perf_event_mmap_page *page;
    void *leader; /* a page that keeps the event's group, or NULL */
    size_t page_bytes, data_bytes;
};

struct ember_switch {
    int64_t time_ns;
    uint32_t cpu;
    bool leaves, preempted;
};

/* The first on a machine can take 10 ms, and later ones are quick while any is open. */
bool ember_switches_open(struct ember_switches *switches, uint32_t tid);
void ember_switches_close(struct ember_switches *switches);

/* The share of the buffer that so many records take; 0 if it is closed. */
double ember_switches_share(const struct ember_switches *switches, uint64_t count);

/* If so, records may be missing after those that are there. */
bool ember_switches_are_full(const struct ember_switches *switches);

/* Takes the next record, unless there is none up to `until_ns`. */
bool ember_switches_take(struct ember_switches *switches, int64_t until_ns,
                         struct ember_switch *record);

#endif
