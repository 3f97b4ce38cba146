#include "export/timeline/packets.h"

#include <libdeflate.h>
#include <string.h>

enum { STATE_CLEARED = 1, NEEDS_STATE = 2 }; /* of a packet's sequence_flags */
enum { SEQUENCE = 1, FASTEST_LEVEL = 1 };

/* A field's tag is its number in perfetto.proto, and how its value is written. */
enum { VARINT = 0, FIXED64 = 1, SIZED = 2 };
enum tag {
    TRACE_PACKET = 1 << 3 | SIZED,
    PACKET_TIMESTAMP = 8 << 3 | VARINT,
    PACKET_SEQUENCE = 10 << 3 | VARINT,
    PACKET_EVENT = 11 << 3 | SIZED,
    PACKET_FLAGS = 13 << 3 | VARINT,
    EVENT_ANNOTATION = 4 << 3 | SIZED,
    EVENT_TYPE = 9 << 3 | VARINT,
    EVENT_TRACK = 11 << 3 | VARINT,
    EVENT_COUNTER = 30 << 3 | VARINT,
    EVENT_FLOW = 47 << 3 | FIXED64,
    ANNOTATION_KEY = 1 << 3 | VARINT,
    ANNOTATION_NUMBER = 3 << 3 | VARINT,
};

/* More than all the fields that packets_put_event() adds, with their tags and sizes. */
enum { MOST_OWN_BYTES = 128, MOST_VARINT_BYTES = 10 };

static size_t packed_size(Pf__Packet *packet)
{
    Pf__Trace trace = PF__TRACE__INIT;
    trace.n_packet = 1;
    trace.packet = &packet;
    return pf__trace__get_packed_size(&trace);
}

/* Packs a trace of one packet, and returns its size. */
static size_t pack(Pf__Packet *packet, uint8_t *bytes)
{
    Pf__Trace trace = PF__TRACE__INIT;
    trace.n_packet = 1;
    trace.packet = &packet;
    return pf__trace__pack(&trace, bytes);
}

static void write_plain(Pf__Packet *packet, FILE *stream)
{
    g_autofree uint8_t *bytes = g_malloc(packed_size(packet));
    fwrite(bytes, 1, pack(packet, bytes), stream);
}

/* Perfetto asks that an outer packet be under 512 KB. Packets that do not shrink to a block's size
 * are written as they are. */
static void write_compressed(void *user, const char *bytes, size_t size_bytes, FILE *stream)
{
    const struct packets *packets = user;
    const size_t compressed_bytes = libdeflate_zlib_compress(
        packets->compressor, bytes, size_bytes, packets->compressed, SPOOL_BLOCK_BYTES);
    Pf__Packet outer = PF__PACKET__INIT;
    SET(outer, compressed_packets, ((ProtobufCBinaryData){compressed_bytes, packets->compressed}));
    if (compressed_bytes > 0)
        write_plain(&outer, stream);
    else
        fwrite(bytes, 1, size_bytes, stream);
}

void packets_init(struct packets *packets, FILE *stream)
{
    /* This packet is not compressed, as recognize_perfetto() knows a file by it. */
    Pf__Packet first = PF__PACKET__INIT;
    SET(first, trusted_packet_sequence_id, SEQUENCE);
    SET(first, sequence_flags, STATE_CLEARED);
    write_plain(&first, stream);

    packets->compressor = libdeflate_alloc_compressor(FASTEST_LEVEL);
    if (packets->compressor == NULL)
        g_error("out of memory");
    packets->compressed = g_malloc(SPOOL_BLOCK_BYTES);
    packets->spool = spool_create(stream, write_compressed, packets);
}

void packets_finish(struct packets *packets)
{
    spool_destroy(packets->spool);
    libdeflate_free_compressor(packets->compressor);
    g_free(packets->compressed);
}

void packets_put(struct packets *packets, Pf__Packet *packet)
{
    SET(*packet, trusted_packet_sequence_id, SEQUENCE);
    SET(*packet, sequence_flags, NEEDS_STATE);
    char *at = spool_reserve(packets->spool, packed_size(packet));
    spool_advance(packets->spool, at + pack(packet, (uint8_t *)at));
}

GByteArray *packets_pack_event(const Pf__Event *event)
{
    GByteArray *bytes = g_byte_array_new();
    g_byte_array_set_size(bytes, (guint)pf__event__get_packed_size(event));
    pf__event__pack(event, bytes->data);
    return bytes;
}

static inline uint8_t *put_varint(uint8_t *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    return at;
}

static inline uint8_t *put_number(uint8_t *at, enum tag tag, uint64_t value)
{
    return put_varint(put_varint(at, tag), value);
}

/* Returns where the message's fields go. One byte is left before them for their size. */
static inline uint8_t *begin_message(uint8_t *at, enum tag tag)
{
    return put_varint(at, tag) + 1;
}

/* Returns the message's end, which moves if its size takes more than a byte. */
static inline uint8_t *end_message(uint8_t *fields, uint8_t *end)
{
    const size_t size_bytes = (size_t)(end - fields);
    uint8_t size[MOST_VARINT_BYTES];
    const size_t more_bytes = (size_t)(put_varint(size, size_bytes) - size) - 1;
    if (G_UNLIKELY(more_bytes > 0))
        memmove(fields + more_bytes, fields, size_bytes);
    put_varint(fields - 1, size_bytes);
    return end + more_bytes;
}

void packets_put_event(struct packets *packets, const struct track_event *event)
{
    const size_t shared_bytes = event->shared != NULL ? event->shared->len : 0;
    uint8_t *at = (uint8_t *)spool_reserve(packets->spool, MOST_OWN_BYTES + shared_bytes);
    uint8_t *packet = begin_message(at, TRACE_PACKET);
    at = put_number(packet, PACKET_SEQUENCE, SEQUENCE);
    at = put_number(at, PACKET_FLAGS, NEEDS_STATE);

    uint8_t *fields = begin_message(at, PACKET_EVENT);
    at = put_number(fields, EVENT_TYPE, event->type);
    at = put_number(at, EVENT_TRACK, event->track_uuid);
    if (shared_bytes > 0)
        at = mempcpy(at, event->shared->data, shared_bytes);
    if (event->type == PF__EVENT__TYPE__COUNTER)
        at = put_number(at, EVENT_COUNTER, event->value);
    if (event->value_key != 0) {
        uint8_t *annotation = begin_message(at, EVENT_ANNOTATION);
        at = put_number(annotation, ANNOTATION_KEY, event->value_key);
        at = end_message(annotation, put_number(at, ANNOTATION_NUMBER, event->value));
    }
    if (event->has_flow) {
        const uint64_t id = GUINT64_TO_LE(event->flow_id);
        at = mempcpy(put_varint(at, EVENT_FLOW), &id, sizeof id);
    }
    at = end_message(fields, at);

    at = put_number(at, PACKET_TIMESTAMP, (uint64_t)event->time_ns);
    spool_advance(packets->spool, (char *)end_message(packet, at));
}
