/* Encodes one stream's events, and writes, keeps or forgets the blocks. */
#ifndef EMBER_RECORD_OUTPUT_H
#define EMBER_RECORD_OUTPUT_H

#include "format/encoder.h"
#include "record/common/settings.h"

enum ember_output_mode {
    EMBER_OUTPUT_WRITE,
    EMBER_OUTPUT_KEEP,   /* a flight recorder, between flushes */
    EMBER_OUTPUT_FORGET, /* before a window opens: events are only followed, for their context */
};

struct ember_output {
    /* The owner fills in these. `write` returns 0 or an errno. */
    struct ember_stream stream;
    enum ember_output_mode mode;
    int (*write)(void *user, const uint8_t *bytes, size_t size_bytes);
    void *user;

    int error; /* the first; nothing is written after it */
    struct ember_encoder *encoder;
    uint64_t written_blocks;

    /* Whole blocks, oldest first, from `kept_first` to `kept_end`. */
    uint8_t *kept;
    size_t kept_capacity, kept_first, kept_end;
    uint64_t keep_bytes;
    int64_t keep_ns;
};

void ember_output_init(struct ember_output *output, const struct ember_settings *settings);
void ember_output_finish(struct ember_output *output);

void ember_output_events(struct ember_output *output, struct ember_thread_cursor *cursor,
                         const ember_event *events, uint32_t count);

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
