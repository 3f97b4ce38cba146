/* Takes in every process of a run as it starts, and ends each one's stream when it goes. It works
 * on the default main loop. */
#ifndef ANALYZER_RECORDER_COLLECTOR_H
#define ANALYZER_RECORDER_COLLECTOR_H

#include "recorder/image.h"

struct collector;

/* It starts no thread, so the program can still be forked. */
struct collector *collector_create(struct destination *destination, uint64_t run, GError **error);
void collector_destroy(struct collector *collector);

/* The value of EMBERLINE_RECORDER. */
const char *collector_address(const struct collector *collector);

/* `program` is the caller's child. The times are as in ember_drain_options. */
void collector_start(struct collector *collector, pid_t program, int64_t open_ns, int64_t close_ns);

/* The program has ended, with this status from waitpid(). Returns once the trace is whole. The
 * program's descendants run on unrecorded. */
void collector_finish(struct collector *collector, int wait_status);

struct collector_tally {
    uint32_t started, running; /* images */
    uint32_t lost_execs;       /* into a program that did not record */
    bool has_failed;           /* and a warning has said why */
};

struct collector_tally collector_tally(const struct collector *collector);

#endif
