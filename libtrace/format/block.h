/* The header that every block of a trace starts with. See format-spec/README.md. */
#ifndef EMBER_FORMAT_BLOCK_H
#define EMBER_FORMAT_BLOCK_H

#include <emberline/events.h>

enum {
    EMBER_FORMAT_VERSION = 1,
    EMBER_HEADER_BYTES = 112,      /* without a list of types */
    EMBER_MAX_HEADER_BYTES = 1024, /* a later release may write up to this */
    EMBER_SYNC_BYTES = 12,         /* enough to tell whether a header may start here */
    EMBER_MAX_BODY_BYTES = 16 << 20,
    EMBER_MAX_PAYLOAD_BYTES = 17 << 20, /* a body that did not compress, and its frames */
    EMBER_MAX_CHUNK_EVENTS = 65536,     /* context included */
    EMBER_MAX_CHUNK_VALUES = 1 << 20,
    EMBER_RUN_BYTES = 8, /* the start of a stream's id, which the streams of one run share */
};

enum ember_block_kind {
    EMBER_BLOCK_BEGIN = 1,
    EMBER_BLOCK_CHUNK = 2,
    EMBER_BLOCK_NAMES = 3,
    EMBER_BLOCK_END = 4,
    EMBER_BLOCK_STACKS = 5,
    EMBER_BLOCK_SITE_STACKS = 6,
};

enum ember_block_flag {
    EMBER_BLOCK_HOST_CLOCK = 1,      /* times are the host's CLOCK_MONOTONIC */
    EMBER_BLOCK_PARTIAL_CONTEXT = 2, /* see ember_chunk_info */
    EMBER_BLOCK_LISTS_TYPES = 4,     /* the header lists the types from 63 up */
    EMBER_BLOCK_INCOMPATIBLE = 0xff00,
};

/* The numbers that open a begin or end block's body, in order. */
enum ember_fact {
    EMBER_FACT_PROCESS,
    EMBER_FACT_CLOCK_ID,
    EMBER_FACT_WALL_OFFSET,
    EMBER_FACT_SOURCE_EVENTS,
    EMBER_FACT_REPAIRED,
    EMBER_FACT_COUNT,
};

/* The byte that opens a column of numbers. */
enum ember_column { EMBER_COLUMN_ZEROS, EMBER_COLUMN_PLANES };

struct ember_stream_id {
    uint8_t bytes[16];
};

struct ember_header {
    struct ember_stream_id stream;
    uint64_t sequence; /* among the stream's blocks, from 0 */
    uint32_t header_bytes, payload_bytes, body_bytes;
    uint32_t payload_crc;
    uint16_t flags;
    uint8_t version, kind;

    /* Of a chunk; else 0. */
    uint32_t thread, event_count;
    uint64_t first_event; /* how many of the thread's events came before; or a first entry */
    int64_t min_ns, max_ns;
    uint64_t types;
    uint64_t min_spawned, max_spawned;
    ember_type_set type_set; /* encoding takes only the types from 63 up from here */
};

/* Whether EMBER_SYNC_BYTES bytes look like the start of a header. */
bool ember_header_may_start(const uint8_t *bytes);

/* False unless `size` bytes start with a whole header that has a good checksum. */
bool ember_header_decode(const uint8_t *bytes, size_t size, struct ember_header *header);

/* How many bytes ember_header_encode() writes: more than EMBER_HEADER_BYTES only for a chunk with
 * types from 63 up. */
uint32_t ember_header_size(const struct ember_header *header);

/* Writes ember_header_size() bytes, with a new checksum. To change a field of a finished block,
 * decode its header and encode it again. */
void ember_header_encode(const struct ember_header *header, uint8_t *bytes);

#endif
