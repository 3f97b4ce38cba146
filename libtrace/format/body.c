#include "format/body.h"

#include "format/bytes.h"
#include "format/crc32c.h"

/* A frame and its table cost some 50 bytes and 5 us, which a shorter piece does not earn back. */
enum { MIN_PIECE_BYTES = 400 };

static void add_piece(struct ember_body *body, const uint8_t *end, enum ember_texture texture)
{
    const uint32_t offset = (uint32_t)(end - body->bytes);
    if (offset > (body->piece_count > 0 ? body->pieces[body->piece_count - 1].end : 0))
        body->pieces[body->piece_count++] = (struct ember_piece){offset, texture};
}

void ember_body_set_apart(struct ember_body *body, const uint8_t *start, const uint8_t *end,
                          enum ember_texture texture)
{
    if (end - start < MIN_PIECE_BYTES || body->piece_count + 3 > EMBER_MAX_PIECES)
        return;
    add_piece(body, start, EMBER_PATTERNED);
    add_piece(body, end, texture);
}

static size_t compress(ZSTD_CCtx *zstd, uint8_t *out, size_t room, const uint8_t *in, size_t size,
                       bool noisy)
{
    /* In noise, chance matches cost more than the literals that they replace. So the search takes
     * strides that find next to none, and the entropy coder, which zstd would then leave out, is
     * turned on again. Its value is 1 under each name that it has had. */
    (void)ZSTD_CCtx_reset(zstd, ZSTD_reset_session_only);
    (void)ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, 1);
    (void)ZSTD_CCtx_setParameter(zstd, ZSTD_c_minMatch, 7);
    (void)ZSTD_CCtx_setParameter(zstd, ZSTD_c_hashLog, noisy ? 6 : 11);
    (void)ZSTD_CCtx_setParameter(zstd, ZSTD_c_targetLength, noisy ? 4096 : 0);
    (void)ZSTD_CCtx_setParameter(zstd, ZSTD_c_literalCompressionMode, 1);
    return ZSTD_compress2(zstd, out, room, in, size);
}

static size_t compress_words(ZSTD_CCtx *zstd, uint8_t *out, size_t room, const uint8_t *in,
                             size_t size)
{
    (void)ZSTD_CCtx_reset(zstd, ZSTD_reset_session_and_parameters);
    (void)ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, 6);
    (void)ZSTD_CCtx_setParameter(zstd, ZSTD_c_hashLog, 15);
    (void)ZSTD_CCtx_setParameter(zstd, ZSTD_c_chainLog, 15);
    const size_t packed = ZSTD_compress2(zstd, out, room, in, size);
    (void)ZSTD_CCtx_reset(zstd, ZSTD_reset_session_and_parameters);
    return packed;
}

/* The order of an irregular tree's events is full of short matches, which take a fifth of the time
 * for a whole chunk and save a tenth of its size. So a long piece that shrinks little is taken as a
 * sign for the next few. */
static size_t compress_piece(struct ember_body *body, uint8_t *out, size_t room, const uint8_t *in,
                             size_t size, enum ember_texture texture)
{
    enum { LONG_BYTES = 8192, GOOD_RATIO = 10, DOUBTS = 15 };
    if (texture == EMBER_WORDY)
        return compress_words(body->zstd, out, room, in, size);
    if (texture != EMBER_DOUBTFUL || size < LONG_BYTES)
        return compress(body->zstd, out, room, in, size, texture == EMBER_NOISY);
    const bool noisy = body->doubts_left > 0;
    const size_t packed = compress(body->zstd, out, room, in, size, noisy);
    body->doubts_left = noisy ? body->doubts_left - 1 : packed > size / GOOD_RATIO ? DOUBTS : 0;
    return packed;
}

struct ember_block ember_body_seal(struct ember_body *body, const uint8_t *end,
                                   struct ember_stream *stream, struct ember_header *header)
{
    add_piece(body, end, EMBER_PATTERNED);
    const uint32_t piece_count = body->piece_count;
    body->piece_count = 0;

    const uint32_t header_bytes = ember_header_size(header);
    uint8_t *payload = body->block + header_bytes;
    size_t payload_bytes = 0;
    uint32_t start = 0;
    for (const struct ember_piece *piece = body->pieces; piece < body->pieces + piece_count;
         start = piece++->end) {
        const size_t size =
            compress_piece(body, payload + payload_bytes, EMBER_MAX_PAYLOAD_BYTES - payload_bytes,
                           body->bytes + start, piece->end - start, piece->texture);
        if (ZSTD_isError(size))
            return (struct ember_block){NULL, 0};
        payload_bytes += size;
    }

    header->version = EMBER_FORMAT_VERSION;
    header->flags |= stream->host_clock ? EMBER_BLOCK_HOST_CLOCK : 0;
    header->stream = stream->id;
    header->sequence = stream->sequence++;
    header->payload_bytes = (uint32_t)payload_bytes;
    header->body_bytes = start;
    header->payload_crc = ember_crc32c(payload, payload_bytes);
    ember_header_encode(header, body->block);
    return (struct ember_block){body->block, header_bytes + payload_bytes};
}

uint8_t *ember_put_site(uint8_t *out, const struct ember_site_name *name)
{
    out = ember_put_varint(out, name->number);
    out = ember_put_string(out, name->site.name, EMBER_MAX_NAME_BYTES);
    out = ember_put_string(out, name->site.file, EMBER_MAX_NAME_BYTES);
    return ember_put_varint(out, name->site.line);
}
