/* The encoder's memory, and how a chunk is begun, filled and put together. */
#include "format/encoder.h"

#include <sys/mman.h>

#include "format/body.h"
#include "format/chunk.h"

enum {
    ZSTD_ARENA_BYTES = 4 << 20,

    NUMBER_BYTES = EMBER_MAX_ROWS * EMBER_MAX_VARINT_BYTES + 1,
    TEXT_BYTES = EMBER_STRING_BUDGET_BYTES + EMBER_CONTEXT_NAME_BYTES + EMBER_MAX_TEXT_BYTES +
                 EMBER_MAX_ROWS,
};

enum {
    COLUMN_BYTES = 0
#define EMBER_EVENT(number, name, text, class_, meaning, fields) +NUMBER_BYTES fields
#define EMBER_FIELD(name, text, kind, need, set)                                                   \
    +(EMBER_KIND_##kind == EMBER_KIND_TEXT ? TEXT_BYTES : NUMBER_BYTES)
#include "events.def"
};

struct ember_encoder {
    struct ember_chunk chunk;
    ember_event context[EMBER_MAX_CONTEXT_EVENTS];
    struct ember_body body;
    _Alignas(64) uint8_t zstd_arena[ZSTD_ARENA_BYTES];
    uint8_t planes[COLUMN_BYTES];
};

static void lay_out_columns(struct ember_encoder *encoder)
{
    struct ember_chunk *chunk = &encoder->chunk;
    struct ember_planes *column = chunk->columns;
    uint8_t *plane = encoder->planes;
    for (uint32_t type = 1; type < EMBER_EV_LIMIT; type++) {
        const ember_event_spec *spec = ember_event_describe(type);
        chunk->columns_of[type] = column;
        for (uint32_t i = 0; spec != NULL && i <= spec->field_count; i++) {
            const bool is_text = i > 0 && spec->fields[i - 1].kind == EMBER_KIND_TEXT;
            *column++ = (struct ember_planes){.start = plane,
                                              .next = is_text ? plane : plane + EMBER_MAX_ROWS};
            plane += is_text ? TEXT_BYTES : NUMBER_BYTES;
        }
    }
}

struct ember_encoder *ember_encoder_create(void)
{
    struct ember_encoder *encoder = mmap(NULL, sizeof *encoder, PROT_READ | PROT_WRITE,
                                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (encoder == MAP_FAILED)
        return NULL;
    /* Only scattered pages of the encoder are touched, and a huge page for each touch would cost
     * a millisecond. */
    (void)madvise(encoder, sizeof *encoder, MADV_NOHUGEPAGE);
    encoder->body.zstd = ZSTD_initStaticCCtx(encoder->zstd_arena, sizeof encoder->zstd_arena);
    if (encoder->body.zstd == NULL) {
        ember_encoder_destroy(encoder);
        return NULL;
    }
    lay_out_columns(encoder);
    return encoder;
}

void ember_encoder_destroy(struct ember_encoder *encoder)
{
    if (encoder != NULL)
        munmap(encoder, sizeof *encoder);
}

size_t ember_encoder_bytes(void)
{
    return sizeof(struct ember_encoder);
}

struct ember_body *ember_encoder_body(struct ember_encoder *encoder)
{
    return &encoder->body;
}

struct ember_chunk *ember_encoder_chunk(struct ember_encoder *encoder)
{
    return &encoder->chunk;
}

void ember_thread_cursor_init(struct ember_thread_cursor *cursor, uint32_t thread)
{
    cursor->thread = thread;
    cursor->event_count = 0;
    ember_context_init(&cursor->context);
}

static void count_string_bytes(struct ember_chunk *chunk, size_t string_bytes)
{
    chunk->string_bytes += string_bytes;
    if (chunk->string_bytes >= EMBER_STRING_BUDGET_BYTES)
        chunk->order_limit = chunk->order;
}

/* The slot that holds a site, or the free one where it belongs. Numbers are dense, so their low
 * bits spread well and keep to a few pages. Site 0 finds a free slot, whose index is 0. */
static struct ember_site_slot *find_site(struct ember_chunk *chunk, uint32_t number)
{
    uint32_t at = number % EMBER_SITE_SLOTS;
    while (chunk->site_slots[at].number != number && chunk->site_slots[at].number != 0)
        at = (at + (number >> 14 | 1)) % EMBER_SITE_SLOTS;
    return &chunk->site_slots[at];
}

uint32_t ember_chunk_site_index(struct ember_chunk *chunk, uint32_t number)
{
    struct ember_site_slot *slot = find_site(chunk, number);
    if (slot->number == number)
        return slot->index;
    const ember_site_info site = chunk->stream->site(chunk->stream->user, number);
    chunk->sites[chunk->site_count++] = (struct ember_site_name){.number = number, .site = site};
    *slot = (struct ember_site_slot){number, chunk->site_count};
    count_string_bytes(chunk, strnlen(site.name, EMBER_MAX_NAME_BYTES) +
                                  strnlen(site.file, EMBER_MAX_NAME_BYTES));
    return slot->index;
}

static void forget_sites(struct ember_chunk *chunk)
{
    /* Sites are removed in reverse order, so that the probe sequence of each is still as it was
     * when the site was added. */
    while (chunk->site_count > 0)
        *find_site(chunk, chunk->sites[--chunk->site_count].number) = (struct ember_site_slot){0};
}

void ember_planes_put_long(struct ember_planes *column, uint32_t row, uint64_t code)
{
    column->start[row] = (uint8_t)(code | 0x80);
    column->next = ember_put_varint(column->next, code >> 7);
}

void ember_chunk_put_text(struct ember_chunk *chunk, struct ember_planes *column, const char *text)
{
    uint8_t *const start = column->next;
    column->next = ember_put_string(start, text, EMBER_MAX_TEXT_BYTES);
    count_string_bytes(chunk, (size_t)(column->next - start) - 1);
}

EMBER_CHUNK_INLINE bool end_row(struct ember_chunk *chunk, uint32_t type, int64_t time_ns,
                                const ember_value *field)
{
    if (chunk->is_past_context) {
        chunk->min_ns = time_ns < chunk->min_ns ? time_ns : chunk->min_ns;
        chunk->max_ns = time_ns > chunk->max_ns ? time_ns : chunk->max_ns;
        ember_context_step(&chunk->cursor->context, type, time_ns, field);
    }
    return chunk->tail.order < chunk->order_limit;
}

#define EMBER_EVENT(number, name, text, class_, meaning, fields)                                   \
    static bool add_##name(struct ember_encoder *encoder, int64_t time_ns,                         \
                           const ember_value *field)                                               \
    {                                                                                              \
        ember_chunk_put_##name(&encoder->chunk, &encoder->chunk.tail, time_ns, field);             \
        return end_row(&encoder->chunk, number, time_ns, field);                                   \
    }
#include "events.def"

ember_adder *const ember_chunk_adders[EMBER_EV_LIMIT] = {
#define EMBER_EVENT(number, name, text, class_, meaning, fields) [number] = add_##name,
#include "events.def"
};

void ember_chunk_begin(struct ember_encoder *encoder, struct ember_stream *stream,
                       struct ember_thread_cursor *cursor, int64_t first_ns)
{
    struct ember_chunk *chunk = &encoder->chunk;
    const ember_event *context = encoder->context;
    chunk->stream = stream;
    chunk->cursor = cursor;
    chunk->context_count =
        ember_context_list(&cursor->context, encoder->context, &chunk->is_partial);
    chunk->first_ns = chunk->context_count > 0 ? context->time_ns : first_ns;
    chunk->tail = (struct ember_chunk_tail){chunk->order, chunk->first_ns};
    memset(&chunk->predictor, 0, sizeof chunk->predictor);

    chunk->is_past_context = false;
    for (uint32_t i = 0; i < chunk->context_count; i++)
        ember_chunk_add(encoder, context[i].type, context[i].time_ns, context[i].field);
    chunk->is_past_context = true;

    chunk->order_limit = chunk->tail.order + EMBER_CHUNK_EVENTS;
    chunk->string_bytes = 0;
    chunk->min_ns = INT64_MAX;
    chunk->max_ns = 0;
    chunk->min_spawned = UINT64_MAX;
    chunk->max_spawned = 0;
}

static uint8_t *put_preamble(struct ember_chunk *chunk, uint8_t *out)
{
    out = ember_put_varint(out, chunk->context_count);
    for (uint32_t type = 1; type < EMBER_EV_LIMIT; type++) {
        if (chunk->rows_of[type] == 0)
            continue;
        const ember_event_spec *spec = ember_event_describe(type);
        out = ember_put_varint(out, type);
        out = ember_put_varint(out, chunk->rows_of[type]);
        out = ember_put_varint(out, spec->field_count);
        for (uint32_t i = 0; i < spec->field_count; i++)
            *out++ = (uint8_t)spec->fields[i].kind;
    }
    out = ember_put_varint(out, 0);
    out = ember_put_varint(out, chunk->site_count);
    for (uint32_t i = 0; i < chunk->site_count; i++)
        out = ember_put_site(out, &chunk->sites[i]);
    return out;
}

static uint8_t *put_section(struct ember_body *body, uint8_t *section, uint8_t *out,
                            const uint8_t *bytes, const uint8_t *end,
                            enum ember_compression compression)
{
    memcpy(out, bytes, (size_t)(end - bytes));
    out += end - bytes;
    ember_body_add_section(body, section, out, compression);
    return out;
}

/* Moves a column into the body, and leaves it empty. `first_code` is the value of the first row,
 * if that was left 0 to be filled in now. */
static uint8_t *move_numbers(struct ember_body *body, uint8_t *out, struct ember_planes *column,
                             uint32_t rows, uint64_t first_code, enum ember_compression compression)
{
    if (!column->is_used && first_code == 0) {
        *out = EMBER_COLUMN_ZEROS;
        return out + 1;
    }
    uint8_t *const start = column->start;
    const uint64_t high = first_code >> 7;
    *out = EMBER_COLUMN_PLANES;
    start[0] |= (uint8_t)(first_code | (uint64_t)(high != 0) << 7);
    out = put_section(body, out, out + 1, start, start + rows, compression);
    out = put_section(body, out, high != 0 ? ember_put_varint(out, high) : out,
                      start + EMBER_MAX_ROWS, column->next, EMBER_COMPRESS_REPEATS);
    memset(start, 0, rows);
    *column = (struct ember_planes){.start = start, .next = start + EMBER_MAX_ROWS};
    return out;
}

static uint8_t *move_columns(struct ember_encoder *encoder, uint8_t *out, uint32_t type)
{
    struct ember_body *body = &encoder->body;
    struct ember_chunk *chunk = &encoder->chunk;
    struct ember_planes *column = chunk->columns_of[type];
    const uint32_t rows = chunk->rows_of[type];
    for (uint32_t row = 0; row < rows && !column->is_used; row++)
        column->is_used = column->start[row] != 0;
    /* The chunk's first time counts from its least, which is known only now. */
    const uint64_t first_delta = (uint64_t)chunk->first_ns - (uint64_t)chunk->min_ns;
    out = move_numbers(body, out, column++, rows, type == chunk->order[0] ? first_delta : 0,
                       EMBER_COMPRESS_NOISE);

    const ember_event_spec *spec = ember_event_describe(type);
    for (uint32_t i = 0; i < spec->field_count; i++, column++) {
        if (spec->fields[i].kind == EMBER_KIND_TEXT) {
            out = put_section(body, out, out, column->start, column->next, EMBER_COMPRESS_REPEATS);
            column->next = column->start;
        } else {
            out = move_numbers(body, out, column, rows, 0, EMBER_COMPRESS_REPEATS);
        }
    }
    chunk->rows_of[type] = 0;
    return out;
}

struct ember_block ember_chunk_end(struct ember_encoder *encoder)
{
    struct ember_chunk *chunk = &encoder->chunk;
    struct ember_header header = {
        .kind = EMBER_BLOCK_CHUNK,
        .flags = chunk->is_partial ? EMBER_BLOCK_PARTIAL_CONTEXT : 0,
        .thread = chunk->cursor->thread,
        .first_event = chunk->cursor->event_count,
        .event_count = (uint32_t)(chunk->tail.order - chunk->order) - chunk->context_count,
        .min_ns = chunk->min_ns,
        .max_ns = chunk->max_ns,
        .min_spawned = chunk->min_spawned <= chunk->max_spawned ? chunk->min_spawned : 0,
        .max_spawned = chunk->max_spawned,
    };
    uint8_t *out = put_preamble(chunk, encoder->body.bytes);
    out = put_section(&encoder->body, out, out, chunk->order, chunk->tail.order,
                      EMBER_COMPRESS_ADAPTIVE);

    uint32_t context_rows[EMBER_EV_LIMIT] = {0};
    for (uint32_t i = 0; i < chunk->context_count; i++)
        context_rows[chunk->order[i]]++;
    for (uint32_t type = 1; type < EMBER_EV_LIMIT; type++) {
        if (chunk->rows_of[type] > context_rows[type]) {
            header.types |= EMBER_TYPE_BIT(type);
            ember_type_set_add(&header.type_set, type);
        }
        if (chunk->rows_of[type] != 0)
            out = move_columns(encoder, out, type);
    }
    forget_sites(chunk);
    chunk->cursor->event_count += header.event_count;
    return ember_body_seal(&encoder->body, out, chunk->stream, &header);
}

struct ember_block ember_encode_chunk(struct ember_encoder *encoder, struct ember_stream *stream,
                                      struct ember_thread_cursor *cursor, const ember_event *events,
                                      uint32_t count, uint32_t *taken)
{
    const ember_event *event = events;
    ember_chunk_begin(encoder, stream, cursor, event->time_ns);
    for (bool has_room = true; has_room && event < events + count; event++)
        has_room = ember_chunk_add(encoder, event->type, event->time_ns, event->field);
    *taken = (uint32_t)(event - events);
    return ember_chunk_end(encoder);
}
