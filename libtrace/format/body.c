#include "format/body.h"

#include "format/bytes.h"
#include "format/crc32c.h"

/* A frame and its table cost some 50 bytes and 5 us, which a shorter section does not earn back.
 * A whole body that is shorter gets no table, which would be most of the time to read it. */
enum { MIN_SECTION_BYTES = 400 };

static void end_section(struct ember_body *body, const uint8_t *end,
                        enum ember_compression compression)
{
    const uint32_t offset = (uint32_t)(end - body->bytes);
    if (offset > (body->section_count > 0 ? body->sections[body->section_count - 1].end : 0))
        body->sections[body->section_count++] = (struct ember_section){offset, compression};
}

void ember_body_add_section(struct ember_body *body, const uint8_t *start, const uint8_t *end,
                            enum ember_compression compression)
{
    if (end - start < MIN_SECTION_BYTES || body->section_count + 3 > EMBER_MAX_SECTIONS)
        return;
    end_section(body, start, EMBER_COMPRESS_REPEATS);
    end_section(body, end, compression);
}

static size_t compress(ZSTD_CCtx *zstd, uint8_t *out, size_t room, const uint8_t *in, size_t size,
                       bool noisy)
{
    /* In noise, matches that occur by chance cost more than the literals that they replace. So
     * zstd is told to search with long strides, which find next to none. zstd would then turn off
     * Huffman coding, so that is forced on. The constant for "on" has been renamed between zstd's
     * releases, but has always been 1, and that for "off" 2. */
    (void)ZSTD_CCtx_reset(zstd, ZSTD_reset_session_only);
    (void)ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, 1);
    (void)ZSTD_CCtx_setParameter(zstd, ZSTD_c_minMatch, 7);
    (void)ZSTD_CCtx_setParameter(zstd, ZSTD_c_hashLog, noisy ? 6 : 11);
    (void)ZSTD_CCtx_setParameter(zstd, ZSTD_c_targetLength, noisy ? 4096 : 0);
    (void)ZSTD_CCtx_setParameter(zstd, ZSTD_c_literalCompressionMode,
                                 size < MIN_SECTION_BYTES ? 2 : 1);
    return ZSTD_compress2(zstd, out, room, in, size);
}

static size_t compress_text(ZSTD_CCtx *zstd, uint8_t *out, size_t room, const uint8_t *in,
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

/* In an irregular tree of tasks, the list of event types is full of short matches. Finding them
 * takes a fifth of the time to encode a chunk, and saves only a tenth of its size. So when a long
 * adaptive section compresses badly, the next few skip the search. */
static size_t compress_section(struct ember_body *body, uint8_t *out, size_t room,
                               const uint8_t *in, size_t size, enum ember_compression compression)
{
    enum { LONG_BYTES = 8192, GOOD_RATIO = 10, NOISE_SECTIONS = 15 };
    if (compression == EMBER_COMPRESS_TEXT)
        return compress_text(body->zstd, out, room, in, size);
    if (compression != EMBER_COMPRESS_ADAPTIVE || size < LONG_BYTES)
        return compress(body->zstd, out, room, in, size, compression == EMBER_COMPRESS_NOISE);
    const bool noisy = body->noise_sections_left > 0;
    const size_t packed = compress(body->zstd, out, room, in, size, noisy);
    body->noise_sections_left = noisy                        ? body->noise_sections_left - 1
                                : packed > size / GOOD_RATIO ? NOISE_SECTIONS
                                                             : 0;
    return packed;
}

struct ember_block ember_body_seal(struct ember_body *body, const uint8_t *end,
                                   struct ember_stream *stream, struct ember_header *header)
{
    end_section(body, end, EMBER_COMPRESS_REPEATS);
    const uint32_t section_count = body->section_count;
    body->section_count = 0;

    const uint32_t header_bytes = ember_header_size(header);
    uint8_t *payload = body->block + header_bytes;
    size_t payload_bytes = 0;
    uint32_t start = 0;
    for (const struct ember_section *section = body->sections;
         section < body->sections + section_count; start = section++->end) {
        const size_t size =
            compress_section(body, payload + payload_bytes, EMBER_MAX_PAYLOAD_BYTES - payload_bytes,
                             body->bytes + start, section->end - start, section->compression);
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
