/* Encodes one stream's events, and writes, keeps or forgets the blocks. */
#ifndef EMBER_RECORD_OUTPUT_H
#define EMBER_RECORD_OUTPUT_H

#include "format/encoder.h"
#include "format/stack_block.h"

enum ember_output_mode {
    EMBER_OUTPUT_WRITE,
    EMBER_OUTPUT_KEEP,   /* a flight recorder, between flushes */
    EMBER_OUTPUT_FORGET, /* before a window opens: events count only for their context */
};

/* A thread's place in the stream. Its times never step back. */
struct ember_track {
    int64_t last_ns;
    struct ember_thread_cursor cursor;
};

struct ember_output {
    /* The owner fills in these. `write` returns 0 or an errno. */
    struct ember_stream stream;
    enum ember_output_mode mode;
    int (*write)(void *user, const uint8_t *bytes, size_t size_bytes);
    void *user;
    struct ember_stack_source stacks; /* all zero if the run has none */
    struct ember_encoder *encoder;    /* borrowed; it may change whenever no chunk is open */
    uint64_t keep_bytes;              /* a flight recorder's limits, as in ember_settings */
    int64_t keep_ns;

    int error; /* the first; nothing is written after it */
    uint64_t written_blocks;
    int64_t latest_ns; /* of the events in any chunk that has ended */

    struct ember_track *track; /* whose chunk is open, or NULL */
    bool is_full;              /* its next event starts another */

    /* Whole blocks, oldest first, from `kept_first` to `kept_end`. */
    uint8_t *kept;
    size_t kept_capacity, kept_first, kept_end;
};

/* Gives the stream a new id within the run, and CLOCK_MONOTONIC as its clock. */
void ember_output_init(struct ember_output *output, uint64_t run, uint64_t clock_id);
void ember_output_finish(struct ember_output *output);

/* Adds an event, which is copied, to the track's chunk. End that before changing the mode. */
void ember_output_add(struct ember_output *output, struct ember_track *track, uint32_t type,
                      int64_t time_ns, const ember_value *field);
void ember_output_end_chunk(struct ember_output *output);

/* Whether ember_chunk_add() may be called for the track directly. The caller then keeps `last_ns`
 * and `is_full` up to date. */
static inline bool ember_output_is_open(const struct ember_output *output,
                                        const struct ember_track *track)
{
    return output->track == track && !output->is_full;
}

/* These three are written in any mode. */
void ember_output_begin(struct ember_output *output);
void ember_output_names(struct ember_output *output, const struct ember_site_name *names,
                        uint32_t count);
void ember_output_end(struct ember_output *output);

/* The time of the earliest event that is kept, or INT64_MAX. */
int64_t ember_output_kept_from_ns(const struct ember_output *output);

/* Writes the blocks that are kept, and lets go of them. */
void ember_output_write_kept(struct ember_output *output);

#endif
