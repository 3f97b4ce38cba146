/* The packets of a Perfetto trace, as bytes in a file. Runs of them are compressed into the
 * `compressed_packets` field of an outer packet, as Perfetto's own recorder does. */
#ifndef ANALYZER_EXPORT_TIMELINE_PACKETS_H
#define ANALYZER_EXPORT_TIMELINE_PACKETS_H

#include <stdbool.h>

#include "export/perfetto.pb-c.h"
#include "export/spool.h"

/* protobuf-c keeps a flag beside each optional number. */
#define SET(message, field, number) ((message).has_##field = true, (message).field = (number))

struct packets {
    struct spool *spool;

    /* For packets.c alone. */
    struct libdeflate_compressor *compressor;
    uint8_t *compressed;
};

/* The stream is at the start of an empty file. The struct must not move until it is finished. */
void packets_init(struct packets *packets, FILE *stream);
void packets_finish(struct packets *packets);

/* Sets the packet's sequence, and writes it. */
void packets_put(struct packets *packets, Pf__Packet *packet);

/* Nearly every packet is a track event, and protobuf-c would take most of an export's time for
 * them. So the fields that many events share are packed once, and packets_put_event() adds those
 * that differ. In a protocol buffer, fields that are written one after another are one message. */
struct track_event {
    Pf__Event__Type type;
    int64_t time_ns;
    uint64_t track_uuid;
    const GByteArray *shared; /* from packets_pack_event(), or NULL */
    uint64_t value_key;       /* the name_iid of an annotation that holds `value`, or 0 */
    uint64_t value;           /* or a counter's value */
    bool has_flow;
    uint64_t flow_id;
};

GByteArray *packets_pack_event(const Pf__Event *event); /* the caller unrefs it */
void packets_put_event(struct packets *packets, const struct track_event *event);

#endif
