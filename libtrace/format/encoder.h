/* Turns events into the blocks of a trace.
 *
 * A stream, which is one process image, is a begin block, chunks, optional names and an end block.
 * Blocks of different streams may be interleaved in any way, and each is written whole.
 *
 * Nothing here calls malloc, takes a lock or does I/O. One thread uses an encoder at a time, for
 * any number of streams. */
#ifndef EMBER_FORMAT_ENCODER_H
#define EMBER_FORMAT_ENCODER_H

#include "format/block.h"
#include "format/context.h"

/* The most events that go into one chunk: decoded, it stays about the size of a level 2 cache. */
enum { EMBER_CHUNK_EVENTS = 16384 };

/* Stands for process 0 in a stream's facts, where 0 itself means that the reader chooses. */
#define EMBER_PROCESS_ZERO UINT32_MAX

/* What the begin block says of a stream, and the end block says again. */
struct ember_stream_facts {
    uint32_t process;            /* the P of the text form; 0 lets the reader choose */
    uint64_t clock_id;           /* equal for streams that share a clock, such as one boot's */
    int64_t wall_offset_ns;      /* CLOCK_REALTIME less that clock */
    uint64_t source_event_count; /* see ember_trace_info */
    bool repaired;               /* see ember_process_info */
};

/* The owner fills in all but `sequence`, which starts at 0. */
struct ember_stream {
    struct ember_stream_id id; /* random */
    struct ember_stream_facts facts;
    bool host_clock; /* times are CLOCK_MONOTONIC, which the reader moves to start at 0 */
    uint64_t sequence;

    /* Describes a site number other than 0. The strings must last until the encoding call returns,
     * and are cut at EMBER_MAX_NAME_BYTES. */
    ember_site_info (*site)(void *user, uint32_t number);
    void *user;
};

/* One thread's place in its stream. */
struct ember_thread_cursor {
    uint32_t thread;
    uint64_t event_count;
    struct ember_context context;
};

/* A header and its payload, valid until the encoder's next call. `bytes` is NULL if zstd failed. */
struct ember_block {
    uint8_t *bytes;
    size_t size_bytes;
};

/* What a site turned out to be, when that is learned after its chunks were written. */
struct ember_site_name {
    uint32_t number;
    ember_site_info site;
    uint32_t stack; /* the calls that led there, in the run's table of stacks, or 0 */
};

struct ember_encoder;

/* Maps some 80 MB, and touches what the events need: usually under 1 MB. NULL on failure. */
struct ember_encoder *ember_encoder_create(void);
void ember_encoder_destroy(struct ember_encoder *encoder);

/* The address space that each encoder takes. */
size_t ember_encoder_bytes(void);

void ember_thread_cursor_init(struct ember_thread_cursor *cursor, uint32_t thread);

struct ember_block ember_encode_begin(struct ember_encoder *encoder, struct ember_stream *stream);
struct ember_block ember_encode_end(struct ember_encoder *encoder, struct ember_stream *stream);

/* ember_encode_chunk() and ember_encode_names() encode as many items as fit in one block, at
 * least one, and say how many in `taken`. Events must be of the table's types. Texts are cut at
 * EMBER_MAX_TEXT_BYTES. Encode names twice, before the end block, so that damage to one copy costs
 * nothing. */
struct ember_block ember_encode_chunk(struct ember_encoder *encoder, struct ember_stream *stream,
                                      struct ember_thread_cursor *cursor, const ember_event *events,
                                      uint32_t count, uint32_t *taken);
struct ember_block ember_encode_names(struct ember_encoder *encoder, struct ember_stream *stream,
                                      const struct ember_site_name *names, uint32_t count,
                                      uint32_t *taken);

/* The stacks of up to 65,536 sites, which their names blocks leave out. Encode these twice too. */
struct ember_block ember_encode_site_stacks(struct ember_encoder *encoder,
                                            struct ember_stream *stream,
                                            const struct ember_site_name *names, uint32_t count);

/* To encode a chunk one event at a time, call ember_chunk_begin(), ember_chunk_add() at least
 * once, and ember_chunk_end(). `first_ns` is the time of the first event. A site's strings must
 * last until the chunk ends. */
void ember_chunk_begin(struct ember_encoder *encoder, struct ember_stream *stream,
                       struct ember_thread_cursor *cursor, int64_t first_ns);
struct ember_block ember_chunk_end(struct ember_encoder *encoder);

typedef bool ember_adder(struct ember_encoder *encoder, int64_t time_ns, const ember_value *field);
extern ember_adder *const ember_chunk_adders[EMBER_EV_LIMIT];

/* Copies the event, and returns whether there is room for another. */
static inline bool ember_chunk_add(struct ember_encoder *encoder, uint32_t type, int64_t time_ns,
                                   const ember_value *field)
{
    return ember_chunk_adders[type](encoder, time_ns, field);
}

#endif
