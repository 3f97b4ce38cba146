/* A block's body while it is being written, and how it is then compressed and given its header.
 * Private to the encoder. */
#ifndef EMBER_FORMAT_BODY_H
#define EMBER_FORMAT_BODY_H

#define ZSTD_STATIC_LINKING_ONLY /* for a context in our own memory, which never calls malloc */
#include <zstd.h>

#include "format/encoder.h"

enum {
    EMBER_MAX_PIECES = 256,
    /* Texts and sites may fill this much of a body, and the last event's may run over. With the
     * context's sites (6.3 MB) and the columns (2 MB) a body stays under EMBER_MAX_BODY_BYTES. */
    EMBER_STRING_BUDGET_BYTES = 1 << 20,
};

/* Whether a piece has repeats that are worth finding. */
enum ember_texture {
    EMBER_PATTERNED,
    EMBER_NOISY,
    EMBER_WORDY,    /* names, which are few and are worth a longer search */
    EMBER_DOUBTFUL, /* it is likely to be as the last such piece was */
};

/* A stretch of the body that gets a zstd frame, and so a Huffman table, of its own. */
struct ember_piece {
    uint32_t end;
    enum ember_texture texture;
};

struct ember_body {
    ZSTD_CCtx *zstd;
    struct ember_piece pieces[EMBER_MAX_PIECES];
    uint32_t piece_count;
    uint32_t doubts_left; /* so many more doubtful pieces are taken for noise */
    uint8_t bytes[EMBER_MAX_BODY_BYTES];
    uint8_t block[EMBER_MAX_HEADER_BYTES + EMBER_MAX_PAYLOAD_BYTES];
};

struct ember_body *ember_encoder_body(struct ember_encoder *encoder);

/* Offers the bytes from `start` to `end`, which were written last, as a piece. */
void ember_body_set_apart(struct ember_body *body, const uint8_t *start, const uint8_t *end,
                          enum ember_texture texture);

/* Compresses the body up to `end`, and fills in the rest of `header`. The body is then empty. */
struct ember_block ember_body_seal(struct ember_body *body, const uint8_t *end,
                                   struct ember_stream *stream, struct ember_header *header);

/* A site as both chunks and names blocks hold it. */
uint8_t *ember_put_site(uint8_t *out, const struct ember_site_name *name);

#endif
