#include "format/stack_block.h"

#include "format/body.h"
#include "format/bytes.h"

static uint8_t *put_reference(uint8_t *out, uint32_t from, uint32_t to)
{
    const uint32_t between = from - to - 1;
    return ember_put_varint(out, between < EMBER_NEAR_ENTRIES ? between : to + EMBER_NEAR_ENTRIES);
}

static uint8_t *put_entry(uint8_t *out, uint32_t number, const struct ember_table_entry *entry)
{
    *out++ = (uint8_t)entry->kind;
    if (entry->kind == EMBER_ENTRY_TEXT)
        return ember_put_string(out, entry->text, EMBER_MAX_NAME_BYTES);
    if (entry->kind == EMBER_ENTRY_STACK)
        return put_reference(put_reference(out, number, entry->stack.caller), number,
                             entry->stack.frame);
    if (entry->kind == EMBER_ENTRY_ALIAS)
        return put_reference(put_reference(out, number, entry->alias.stack), number,
                             entry->alias.replaced);
    out = put_reference(out, number, entry->frame.name);
    out = put_reference(out, number, entry->frame.file);
    out = put_reference(out, number, entry->frame.module);
    return ember_put_varint(ember_put_varint(out, entry->frame.flags), entry->frame.line);
}

struct ember_block ember_encode_stacks(struct ember_encoder *encoder, struct ember_stream *stream,
                                       struct ember_table_entry (*entry)(const void *table,
                                                                         uint32_t number),
                                       const void *table, uint32_t *next, uint32_t end)
{
    struct ember_body *const body = ember_encoder_body(encoder);
    struct ember_header header = {.kind = EMBER_BLOCK_STACKS, .first_event = *next};
    uint8_t *out = body->bytes;
    for (; *next < end && out - body->bytes < EMBER_STRING_BUDGET_BYTES; ++*next) {
        const struct ember_table_entry one = entry(table, *next);
        out = put_entry(out, *next, &one);
    }
    ember_body_add_section(body, body->bytes, out, EMBER_COMPRESS_TEXT);
    return ember_body_seal(body, out, stream, &header);
}
