#include "format/block.h"

#include <endian.h>
#include <string.h>

#include "format/crc32c.h"

/* A header starts as a skippable zstd frame: one of the magic numbers that zstd passes over, and
 * the frame's size. The sync word then marks it as emberline's. */
static const uint8_t skippable_magic[4] = {0x5e, 0x2a, 0x4d, 0x18};
static const uint8_t sync_word[4] = {'E', 'M', 'B', 'R'};

enum { FRAME_PREFIX_BYTES = 8, CRC_BYTES = 4 };

static inline uint64_t get(const uint8_t **at, uint32_t size_bytes)
{
    uint64_t value = 0;
    memcpy(&value, *at, size_bytes);
    *at += size_bytes;
    return le64toh(value);
}

static void put(uint8_t **at, uint64_t value, uint32_t size_bytes)
{
    for (uint32_t i = 0; i < size_bytes; i++)
        *(*at)++ = (uint8_t)(value >> (8 * i));
}

bool ember_header_may_start(const uint8_t *bytes)
{
    return memcmp(bytes, skippable_magic, sizeof skippable_magic) == 0 &&
           memcmp(bytes + FRAME_PREFIX_BYTES, sync_word, sizeof sync_word) == 0;
}

static uint32_t listed_count(const struct ember_header *header)
{
    uint32_t count = (uint32_t)(header->type_set.words[0] >> EMBER_SHARED_TYPE_BIT);
    for (uint32_t i = 1; i < EMBER_TYPE_WORDS; i++)
        if (header->type_set.words[i] != 0)
            count += (uint32_t)__builtin_popcountll(header->type_set.words[i]);
    return count;
}

uint32_t ember_header_size(const struct ember_header *header)
{
    const uint32_t count = listed_count(header);
    return EMBER_HEADER_BYTES + (count > 0 ? 1 + count : 0);
}

/* `at` is just past the fixed fields. Returns false if the list runs past the header. */
static bool get_type_set(const uint8_t *at, struct ember_header *header)
{
    header->type_set = (ember_type_set){{header->types & ~EMBER_TYPE_BIT(EMBER_SHARED_TYPE_BIT)}};
    if ((header->flags & EMBER_BLOCK_LISTS_TYPES) == 0)
        return true;
    const uint32_t count = *at++;
    if (count >= header->header_bytes - EMBER_HEADER_BYTES)
        return false;
    for (uint32_t i = 0; i < count; i++)
        if (at[i] >= EMBER_SHARED_TYPE_BIT)
            ember_type_set_add(&header->type_set, at[i]);
    return true;
}

bool ember_header_decode(const uint8_t *bytes, size_t size, struct ember_header *header)
{
    if (size < EMBER_HEADER_BYTES || !ember_header_may_start(bytes))
        return false;
    const uint8_t *at = bytes + sizeof skippable_magic;
    const uint64_t header_bytes = get(&at, 4) + FRAME_PREFIX_BYTES;
    if (header_bytes < EMBER_HEADER_BYTES || header_bytes > EMBER_MAX_HEADER_BYTES ||
        header_bytes > size)
        return false;
    at = bytes + header_bytes - CRC_BYTES;
    if (get(&at, CRC_BYTES) != ember_crc32c(bytes, header_bytes - CRC_BYTES))
        return false;

    at = bytes + EMBER_SYNC_BYTES;
    header->header_bytes = (uint32_t)header_bytes;
    header->version = (uint8_t)get(&at, 1);
    header->kind = (uint8_t)get(&at, 1);
    header->flags = (uint16_t)get(&at, 2);
    memcpy(header->stream.bytes, at, sizeof header->stream.bytes);
    at += sizeof header->stream.bytes;
    header->sequence = get(&at, 8);
    header->payload_bytes = (uint32_t)get(&at, 4);
    header->body_bytes = (uint32_t)get(&at, 4);
    header->payload_crc = (uint32_t)get(&at, 4);
    header->thread = (uint32_t)get(&at, 4);
    header->event_count = (uint32_t)get(&at, 4);
    header->first_event = get(&at, 8);
    header->min_ns = (int64_t)get(&at, 8);
    header->max_ns = (int64_t)get(&at, 8);
    header->types = get(&at, 8);
    header->min_spawned = get(&at, 8);
    header->max_spawned = get(&at, 8);
    return get_type_set(at, header);
}

void ember_header_encode(const struct ember_header *header, uint8_t *bytes)
{
    const uint32_t header_bytes = ember_header_size(header), count = listed_count(header);
    const uint32_t flags = header->flags & ~(uint32_t)EMBER_BLOCK_LISTS_TYPES;
    uint8_t *at = mempcpy(bytes, skippable_magic, sizeof skippable_magic);
    put(&at, header_bytes - FRAME_PREFIX_BYTES, 4);
    at = mempcpy(at, sync_word, sizeof sync_word);
    put(&at, header->version, 1);
    put(&at, header->kind, 1);
    put(&at, count > 0 ? flags | EMBER_BLOCK_LISTS_TYPES : flags, 2);
    at = mempcpy(at, header->stream.bytes, sizeof header->stream.bytes);
    put(&at, header->sequence, 8);
    put(&at, header->payload_bytes, 4);
    put(&at, header->body_bytes, 4);
    put(&at, header->payload_crc, 4);
    put(&at, header->thread, 4);
    put(&at, header->event_count, 4);
    put(&at, header->first_event, 8);
    put(&at, (uint64_t)header->min_ns, 8);
    put(&at, (uint64_t)header->max_ns, 8);
    put(&at, header->types, 8);
    put(&at, header->min_spawned, 8);
    put(&at, header->max_spawned, 8);
    if (count > 0) {
        put(&at, count, 1);
        for (uint32_t type = EMBER_SHARED_TYPE_BIT; type < EMBER_TYPE_LIMIT; type++)
            if (ember_type_set_has(&header->type_set, type))
                put(&at, type, 1);
    }
    put(&at, ember_crc32c(bytes, header_bytes - CRC_BYTES), CRC_BYTES);
}
