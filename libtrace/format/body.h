/* A block's body while it is being written, and how it is then compressed and given its header.
 * Private to the encoder. */
#ifndef EMBER_FORMAT_BODY_H
#define EMBER_FORMAT_BODY_H

#define ZSTD_STATIC_LINKING_ONLY /* for a context in our own memory, which never calls malloc */
#include <zstd.h>

#include "format/encoder.h"

enum {
    EMBER_MAX_SECTIONS = 256,
    /* Texts and sites may fill this much of a body, and the last event's may run over. With the
     * context's sites (6.3 MB) and the columns (2 MB) a body stays under EMBER_MAX_BODY_BYTES. */
    EMBER_STRING_BUDGET_BYTES = 1 << 20,
};

/* How to compress a section, by what its bytes are like. */
enum ember_compression {
    EMBER_COMPRESS_REPEATS,
    EMBER_COMPRESS_NOISE,
    EMBER_COMPRESS_TEXT,     /* names: a slower, better search */
    EMBER_COMPRESS_ADAPTIVE, /* as noise, if recent sections compressed badly */
};

/* A part of the body that is compressed as a zstd frame of its own, and so gets its own Huffman
 * table. */
struct ember_section {
    uint32_t end;
    enum ember_compression compression;
};

struct ember_body {
    ZSTD_CCtx *zstd;
    struct ember_section sections[EMBER_MAX_SECTIONS];
    uint32_t section_count;
    uint32_t noise_sections_left; /* adaptive sections still to be compressed as noise */
    uint8_t bytes[EMBER_MAX_BODY_BYTES];
    uint8_t block[EMBER_MAX_HEADER_BYTES + EMBER_MAX_PAYLOAD_BYTES];
};

struct ember_body *ember_encoder_body(struct ember_encoder *encoder);

/* Makes a section of the bytes from `start` to `end`, which must be the last that were written.
 * A short one stays part of its neighbours. */
void ember_body_add_section(struct ember_body *body, const uint8_t *start, const uint8_t *end,
                            enum ember_compression compression);

/* Compresses the body up to `end`, and fills in the rest of `header`. The body is then empty. */
struct ember_block ember_body_seal(struct ember_body *body, const uint8_t *end,
                                   struct ember_stream *stream, struct ember_header *header);

/* A site as both chunks and names blocks hold it. */
uint8_t *ember_put_site(uint8_t *out, const struct ember_site_name *name);

#endif
