/* What lies behind the checksums. The input is a trace whose bodies are not compressed. Each is
 * compressed here and given good checksums, so that a change reaches the decoder and the model. */
#include "fuzz.h"

#include <glib.h>
#include <string.h>
#include <zstd.h>

#include "format/block.h"
#include "format/crc32c.h"

/* Every header of the input has EMBER_HEADER_BYTES. Its last four, in place of a checksum, are the
 * types from 63 up that it lists. */
static struct ember_header take_header(const uint8_t *bytes)
{
    uint8_t sealed[EMBER_HEADER_BYTES];
    const size_t checked = EMBER_HEADER_BYTES - sizeof(uint32_t), flags_at = 14;
    ember_header_encode(&(struct ember_header){0}, sealed);
    memcpy(sealed + EMBER_SYNC_BYTES, bytes + EMBER_SYNC_BYTES, checked - EMBER_SYNC_BYTES);
    sealed[flags_at] &= (uint8_t)~EMBER_BLOCK_LISTS_TYPES;
    const uint32_t crc = GUINT32_TO_LE(ember_crc32c(sealed, checked));
    memcpy(sealed + checked, &crc, sizeof crc);
    struct ember_header header;
    g_assert_true(ember_header_decode(sealed, sizeof sealed, &header));
    for (size_t i = checked; i < EMBER_HEADER_BYTES; i++)
        if ((bytes[flags_at] & EMBER_BLOCK_LISTS_TYPES) != 0)
            ember_type_set_add(&header.type_set, bytes[i]);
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
        const uint32_t header_bytes = ember_header_size(&header);
        g_autofree uint8_t *block = g_malloc(header_bytes + room);
        uint8_t *payload = block + header_bytes;
        header.payload_bytes =
            (uint32_t)ZSTD_compress(payload, room, bytes + at, header.body_bytes, -5);
        header.payload_crc = ember_crc32c(payload, header.payload_bytes);
        ember_header_encode(&header, block);
        g_byte_array_append(file, block, header_bytes + header.payload_bytes);
        at += header.body_bytes;
    }
    fuzz_analyze(file->data, file->len);
    return 0;
}
