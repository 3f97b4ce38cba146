/* What lies behind the checksums. The input is a trace whose bodies are not compressed. Each is
 * compressed here and given good checksums, so that a change reaches the decoder and the model. */
#include "fuzz.h"

#include <glib.h>
#include <string.h>
#include <zstd.h>

#include "format/block.h"
#include "format/crc32c.h"

static struct ember_header take_header(const uint8_t *bytes)
{
    uint8_t sealed[EMBER_HEADER_BYTES];
    const size_t checked = EMBER_HEADER_BYTES - sizeof(uint32_t);
    ember_header_encode(&(struct ember_header){0}, sealed);
    memcpy(sealed + EMBER_SYNC_BYTES, bytes + EMBER_SYNC_BYTES, checked - EMBER_SYNC_BYTES);
    const uint32_t crc = GUINT32_TO_LE(ember_crc32c(sealed, checked));
    memcpy(sealed + checked, &crc, sizeof crc);
    struct ember_header header;
    g_assert_true(ember_header_decode(sealed, sizeof sealed, &header));
    return header;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    g_autoptr(GByteArray) file = g_byte_array_new();
    for (size_t at = 0; at + EMBER_HEADER_BYTES <= size;) {
        struct ember_header header = take_header(bytes + at);
        at += EMBER_HEADER_BYTES;
        header.body_bytes = (uint32_t)MIN(header.body_bytes, size - at);
        const size_t room = ZSTD_compressBound(header.body_bytes);
        g_autofree uint8_t *block = g_malloc(EMBER_HEADER_BYTES + room);
        uint8_t *payload = block + EMBER_HEADER_BYTES;
        header.payload_bytes =
            (uint32_t)ZSTD_compress(payload, room, bytes + at, header.body_bytes, -5);
        header.payload_crc = ember_crc32c(payload, header.payload_bytes);
        ember_header_encode(&header, block);
        g_byte_array_append(file, block, EMBER_HEADER_BYTES + header.payload_bytes);
        at += header.body_bytes;
    }
    fuzz_analyze(file->data, file->len);
    return 0;
}
