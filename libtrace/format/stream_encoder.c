/* The blocks that describe a stream: begin, names and end. */
#include "format/body.h"
#include "format/bytes.h"

static uint8_t *put_facts(uint8_t *out, const struct ember_stream_facts *facts)
{
    const uint64_t values[] = {
        [EMBER_FACT_PROCESS] = facts->process,
        [EMBER_FACT_CLOCK_ID] = facts->clock_id,
        [EMBER_FACT_WALL_OFFSET] = ember_zigzag((uint64_t)facts->wall_offset_ns),
        [EMBER_FACT_SOURCE_EVENTS] = facts->source_event_count,
        [EMBER_FACT_REPAIRED] = facts->repaired,
    };
    out = ember_put_varint(out, EMBER_FACT_COUNT);
    for (uint32_t i = 0; i < EMBER_FACT_COUNT; i++)
        out = ember_put_varint(out, values[i]);
    return out;
}

/* The event table is for other readers, and for later ones. This reader needs only what each
 * chunk says of itself. */
static uint8_t *put_event_table(uint8_t *out)
{
    for (uint32_t type = 1; type < EMBER_EV_LIMIT; type++) {
        const ember_event_spec *spec = ember_event_describe(type);
        if (spec == NULL)
            continue;
        out = ember_put_varint(out, type);
        out = ember_put_string(out, spec->name, EMBER_MAX_NAME_BYTES);
        out = ember_put_varint(out, spec->field_count);
        for (uint32_t i = 0; i < spec->field_count; i++) {
            out = ember_put_string(out, spec->fields[i].name, EMBER_MAX_NAME_BYTES);
            out = ember_put_varint(out, spec->fields[i].kind);
        }
    }
    return ember_put_varint(out, 0);
}

static struct ember_block describe(struct ember_encoder *encoder, struct ember_stream *stream,
                                   enum ember_block_kind kind)
{
    struct ember_body *body = ember_encoder_body(encoder);
    struct ember_header header = {.kind = (uint8_t)kind};
    uint8_t *out = put_facts(body->bytes, &stream->facts);
    /* The table takes a kilobyte, which is much of a short process's stream, so it comes once. */
    out = kind == EMBER_BLOCK_BEGIN ? put_event_table(out) : ember_put_varint(out, 0);
    return ember_body_seal(body, out, stream, &header);
}

struct ember_block ember_encode_begin(struct ember_encoder *encoder, struct ember_stream *stream)
{
    return describe(encoder, stream, EMBER_BLOCK_BEGIN);
}

struct ember_block ember_encode_end(struct ember_encoder *encoder, struct ember_stream *stream)
{
    return describe(encoder, stream, EMBER_BLOCK_END);
}

struct ember_block ember_encode_names(struct ember_encoder *encoder, struct ember_stream *stream,
                                      const struct ember_site_name *names, uint32_t count,
                                      uint32_t *taken)
{
    struct ember_body *body = ember_encoder_body(encoder);
    uint8_t *out = body->bytes;
    for (*taken = 0; *taken < count && out - body->bytes < EMBER_STRING_BUDGET_BYTES; ++*taken)
        out = ember_put_site(out, &names[*taken]);
    struct ember_header header = {.kind = EMBER_BLOCK_NAMES};
    return ember_body_seal(body, out, stream, &header);
}

struct ember_block ember_encode_site_stacks(struct ember_encoder *encoder,
                                            struct ember_stream *stream,
                                            const struct ember_site_name *names, uint32_t count)
{
    struct ember_body *body = ember_encoder_body(encoder);
    uint8_t *out = body->bytes;
    for (uint32_t i = 0; i < count; i++)
        if (names[i].stack != 0)
            out = ember_put_varint(ember_put_varint(out, names[i].number), names[i].stack);
    struct ember_header header = {.kind = EMBER_BLOCK_SITE_STACKS};
    return ember_body_seal(body, out, stream, &header);
}
