/* The environment variables that say what to record, and how. */
#ifndef EMBER_RECORD_SETTINGS_H
#define EMBER_RECORD_SETTINGS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EMBER_TRACE_VARIABLE "EMBERLINE_TRACE"
/* The recorder sets these two for a run's other processes. */
#define EMBER_RUN_VARIABLE "EMBERLINE_RUN"
#define EMBER_RECORDER_VARIABLE "EMBERLINE_RECORDER"

enum { EMBER_ALL_CLASSES = 511, EMBER_MAX_BUFFER_BYTES = 1 << 30 };

enum ember_scheduler_source {
    EMBER_SCHEDULER_DEFAULT, /* switches under `record`, and totals otherwise */
    EMBER_SCHEDULER_SWITCHES,
    EMBER_SCHEDULER_TOTALS,
};

struct ember_settings {
    uint64_t buffer_bytes;
    uint64_t keep_bytes; /* not 0 for a flight recorder */
    int64_t keep_ns;     /* or 0, when only the size counts */
    uint32_t classes;
    uint32_t drop;            /* a flag */
    uint32_t monotonic_clock; /* a flag */
    enum ember_scheduler_source scheduler;
};

/* A bad value leaves the default, and gets one call of `warn`. It is then taken out of the
 * environment, so that the run's other processes do not warn again. */
void ember_settings_read(struct ember_settings *settings, void (*warn)(const char *format, ...));

/* The process's MPI rank, as its launcher tells it, or -1. */
int64_t ember_launcher_rank(void);

/* Expands %p, %h, %r and %%. False if the path does not fit. */
bool ember_expand_path(const char *pattern, uint32_t pid, char *path, size_t size);

#endif
