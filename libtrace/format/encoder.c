/* The encoder's memory, and the chunk: a thread's events, taken apart into columns.
 *
 * An event goes straight to the ends of its type's columns, by code made for that type from the
 * event table. So its type is branched on once, which in a tree of tasks is the largest cost. */
#include "format/encoder.h"

#include <sys/mman.h>

#include "format/body.h"
#include "format/predictor.h"

#define INLINE __attribute__((always_inline)) static inline

enum {
    MAX_ROWS = EMBER_MAX_CONTEXT_EVENTS + EMBER_CHUNK_EVENTS,
    SITE_SLOTS = 32768, /* a power of two, well above MAX_ROWS: an event has one site at most */
    ZSTD_ARENA_BYTES = 4 << 20,

    NUMBER_BYTES = MAX_ROWS * EMBER_MAX_VARINT_BYTES + 1,
    TEXT_BYTES =
        EMBER_STRING_BUDGET_BYTES + EMBER_CONTEXT_NAME_BYTES + EMBER_MAX_TEXT_BYTES + MAX_ROWS,
};

/* A type's columns are its times, and then its fields. */
enum {
#define EMBER_EVENT(number, name, text, class_, meaning, fields) TIMES_OF_##name, fields
#define EMBER_FIELD(name, text, kind, need, set) COLUMN_OF_##name,
#include "events.def"
    COLUMN_COUNT
};

enum {
    COLUMN_BYTES = 0
#define EMBER_EVENT(number, name, text, class_, meaning, fields) +NUMBER_BYTES fields
#define EMBER_FIELD(name, text, kind, need, set)                                                   \
    +(EMBER_KIND_##kind == EMBER_KIND_TEXT ? TEXT_BYTES : NUMBER_BYTES)
#include "events.def"
};

/* Each varint's first byte goes to one plane, and its others to a second, which starts MAX_ROWS
 * after it. The first is all zeros between chunks, so that a zero, as most values are, costs
 * nothing. Texts have only one plane. */
struct column {
    uint8_t *start, *next; /* `next` is in the last plane */
    uint64_t previous;     /* of a series */
    bool is_used;
};

struct site_slot {
    uint32_t number; /* 0: free */
    uint32_t index;  /* from 1, in the chunk's own list */
};

struct ember_encoder {
    struct ember_stream *stream;
    struct ember_thread_cursor *cursor;
    bool is_past_context, is_partial;
    uint32_t row_count, context_count, row_limit, site_count;
    int64_t first_ns, previous_ns, min_ns, max_ns;
    uint64_t min_spawned, max_spawned;
    size_t string_bytes;

    uint32_t rows_of[EMBER_EV_LIMIT];
    struct column columns[COLUMN_COUNT], *columns_of[EMBER_EV_LIMIT];
    struct ember_predictor predictor;
    uint8_t order[MAX_ROWS];
    ember_event context[EMBER_MAX_CONTEXT_EVENTS];
    struct ember_site_name sites[MAX_ROWS];
    struct site_slot site_slots[SITE_SLOTS];
    struct ember_body body;
    _Alignas(64) uint8_t zstd_arena[ZSTD_ARENA_BYTES];
    uint8_t planes[COLUMN_BYTES];
};

static void lay_out_columns(struct ember_encoder *encoder)
{
    struct column *column = encoder->columns;
    uint8_t *plane = encoder->planes;
    for (uint32_t type = 1; type < EMBER_EV_LIMIT; type++) {
        const ember_event_spec *spec = ember_event_describe(type);
        encoder->columns_of[type] = column;
        for (uint32_t i = 0; i <= spec->field_count; i++) {
            const bool is_text = i > 0 && spec->fields[i - 1].kind == EMBER_KIND_TEXT;
            *column++ = (struct column){.start = plane, .next = is_text ? plane : plane + MAX_ROWS};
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
    /* It is touched here and there, and a huge page for each touch would cost a millisecond. */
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

struct ember_body *ember_encoder_body(struct ember_encoder *encoder)
{
    return &encoder->body;
}

void ember_thread_cursor_init(struct ember_thread_cursor *cursor, uint32_t thread)
{
    cursor->thread = thread;
    cursor->event_count = 0;
    ember_context_init(&cursor->context);
}

static void spend(struct ember_encoder *encoder, size_t string_bytes)
{
    encoder->string_bytes += string_bytes;
    if (encoder->string_bytes >= EMBER_STRING_BUDGET_BYTES)
        encoder->row_limit = 0;
}

/* The slot that holds a site, or the free one where it belongs. Numbers are dense, so their low
 * bits spread well and keep to a few pages. Site 0 finds a free slot, whose index is 0. */
static struct site_slot *find_site(struct ember_encoder *encoder, uint32_t number)
{
    uint32_t at = number % SITE_SLOTS;
    while (encoder->site_slots[at].number != number && encoder->site_slots[at].number != 0)
        at = (at + (number >> 14 | 1)) % SITE_SLOTS;
    return &encoder->site_slots[at];
}

__attribute__((noinline)) static uint32_t site_index(struct ember_encoder *encoder, uint32_t number)
{
    struct site_slot *slot = find_site(encoder, number);
    if (slot->number == number)
        return slot->index;
    const ember_site_info site = encoder->stream->site(encoder->stream->user, number);
    encoder->sites[encoder->site_count++] = (struct ember_site_name){number, site};
    *slot = (struct site_slot){number, encoder->site_count};
    spend(encoder,
          strnlen(site.name, EMBER_MAX_NAME_BYTES) + strnlen(site.file, EMBER_MAX_NAME_BYTES));
    return slot->index;
}

static void forget_sites(struct ember_encoder *encoder)
{
    /* Last first, so that the way to each is still as it was when it was added. */
    while (encoder->site_count > 0)
        *find_site(encoder, encoder->sites[--encoder->site_count].number) = (struct site_slot){0};
}

__attribute__((noinline)) static void put_long(struct column *column, uint64_t high)
{
    column->next = ember_put_varint(column->next, high);
}

INLINE void put_code(struct column *column, uint32_t row, uint64_t code)
{
    if (code == 0)
        return;
    /* Whether a time needs a second byte is a toss-up, so that much is done without a branch. */
    const uint64_t high = code >> 7;
    uint8_t *const next = column->next;
    column->is_used = true;
    column->start[row] = (uint8_t)(code | (uint64_t)(high != 0) << 7);
    if (__builtin_expect(high < 0x80, 1)) {
        column->next = next + (high != 0);
        *next = (uint8_t)high;
    } else {
        put_long(column, high);
    }
}

static void put_text(struct ember_encoder *encoder, struct column *column, const char *text)
{
    uint8_t *const start = column->next;
    column->next = ember_put_string(start, text, EMBER_MAX_TEXT_BYTES);
    spend(encoder, (size_t)(column->next - start) - 1);
}

INLINE void put_field(struct ember_encoder *encoder, struct column *column, uint32_t row,
                      enum ember_kind kind, ember_value value)
{
    if (kind == EMBER_KIND_TEXT) {
        put_text(encoder, column, value.text);
    } else if (kind == EMBER_KIND_SITE) {
        const uint32_t number = (uint32_t)value.u;
        const struct site_slot slot = encoder->site_slots[number % SITE_SLOTS];
        put_code(column, row, slot.number == number ? slot.index : site_index(encoder, number));
    } else if (kind == EMBER_KIND_SERIES || kind == EMBER_KIND_SIGNED) {
        put_code(column, row, ember_zigzag(value.u - column->previous));
        column->previous = value.u;
    } else if (ember_kind_is_task(kind)) {
        put_code(column, row, ember_predict(&encoder->predictor, kind, value.u, false));
    } else {
        put_code(column, row, value.u);
    }
}

/* Returns its row among those of its type. */
INLINE uint32_t begin_row(struct ember_encoder *encoder, struct column *times, uint32_t type,
                          int64_t time_ns)
{
    const uint32_t row = encoder->rows_of[type]++;
    const uint64_t delta = (uint64_t)time_ns - (uint64_t)encoder->previous_ns;
    encoder->previous_ns = time_ns;
    encoder->min_ns = time_ns < encoder->min_ns ? time_ns : encoder->min_ns;
    encoder->max_ns = time_ns > encoder->max_ns ? time_ns : encoder->max_ns;
    encoder->order[encoder->row_count++] = (uint8_t)type;
    put_code(times, row, delta);
    return row;
}

INLINE bool end_row(struct ember_encoder *encoder, uint32_t type, int64_t time_ns,
                    const ember_value *field)
{
    if (type == EMBER_EV_TASK_SPAWN) {
        const uint64_t id = field[EMBER_F_TASK_SPAWN_TASK].u;
        encoder->min_spawned = id < encoder->min_spawned ? id : encoder->min_spawned;
        encoder->max_spawned = id > encoder->max_spawned ? id : encoder->max_spawned;
    }
    if (encoder->is_past_context)
        ember_context_step(&encoder->cursor->context, type, time_ns, field);
    return encoder->row_count < encoder->row_limit;
}

#define EMBER_EVENT(number, name, text, class_, meaning, fields)                                   \
    static bool add_##name(struct ember_encoder *encoder, int64_t time_ns,                         \
                           const ember_value *field)                                               \
    {                                                                                              \
        const uint32_t row =                                                                       \
            begin_row(encoder, &encoder->columns[TIMES_OF_##name], number, time_ns);               \
        (void)row;                                                                                 \
        fields return end_row(encoder, number, time_ns, field);                                    \
    }
#define EMBER_FIELD(name, text, kind, need, set)                                                   \
    put_field(encoder, &encoder->columns[COLUMN_OF_##name], row, EMBER_KIND_##kind,                \
              field[EMBER_F_##name]);
#include "events.def"

ember_adder *const ember_chunk_adders[EMBER_EV_LIMIT] = {
#define EMBER_EVENT(number, name, text, class_, meaning, fields) [number] = add_##name,
#include "events.def"
};

void ember_chunk_begin(struct ember_encoder *encoder, struct ember_stream *stream,
                       struct ember_thread_cursor *cursor, int64_t first_ns)
{
    const uint32_t count =
        ember_context_list(&cursor->context, encoder->context, &encoder->is_partial);
    encoder->stream = stream;
    encoder->cursor = cursor;
    encoder->row_count = 0;
    encoder->context_count = count;
    encoder->first_ns = encoder->previous_ns = count > 0 ? encoder->context[0].time_ns : first_ns;
    memset(&encoder->predictor, 0, sizeof encoder->predictor);

    encoder->is_past_context = false;
    for (const ember_event *event = encoder->context; event < encoder->context + count; event++)
        ember_chunk_add(encoder, event->type, event->time_ns, event->field);
    encoder->is_past_context = true;

    encoder->row_limit = count + EMBER_CHUNK_EVENTS;
    encoder->string_bytes = 0;
    encoder->min_ns = INT64_MAX;
    encoder->max_ns = 0;
    encoder->min_spawned = UINT64_MAX;
    encoder->max_spawned = 0;
}

static uint8_t *put_preamble(struct ember_encoder *encoder, uint8_t *out)
{
    out = ember_put_varint(out, encoder->context_count);
    for (uint32_t type = 1; type < EMBER_EV_LIMIT; type++) {
        if (encoder->rows_of[type] == 0)
            continue;
        const ember_event_spec *spec = ember_event_describe(type);
        out = ember_put_varint(out, type);
        out = ember_put_varint(out, encoder->rows_of[type]);
        out = ember_put_varint(out, spec->field_count);
        for (uint32_t i = 0; i < spec->field_count; i++)
            *out++ = (uint8_t)spec->fields[i].kind;
    }
    out = ember_put_varint(out, 0);
    out = ember_put_varint(out, encoder->site_count);
    for (uint32_t i = 0; i < encoder->site_count; i++)
        out = ember_put_site(out, &encoder->sites[i]);
    return out;
}

static uint8_t *put_piece(struct ember_body *body, uint8_t *piece, uint8_t *out,
                          const uint8_t *bytes, const uint8_t *end, bool noisy)
{
    memcpy(out, bytes, (size_t)(end - bytes));
    out += end - bytes;
    ember_body_set_apart(body, piece, out, noisy);
    return out;
}

/* Moves a column into the body. `first_code` stands in for a first row that was left 0. */
static uint8_t *move_numbers(struct ember_body *body, uint8_t *out, struct column *column,
                             uint32_t rows, uint64_t first_code, bool noisy)
{
    if (!column->is_used && first_code == 0) {
        *out = EMBER_COLUMN_ZEROS;
        return out + 1;
    }
    uint8_t *const start = column->start;
    const uint64_t high = first_code >> 7;
    *out = EMBER_COLUMN_PLANES;
    start[0] |= (uint8_t)(first_code | (uint64_t)(high != 0) << 7);
    out = put_piece(body, out, out + 1, start, start + rows, noisy);
    out = put_piece(body, out, high != 0 ? ember_put_varint(out, high) : out, start + MAX_ROWS,
                    column->next, noisy);
    memset(start, 0, rows);
    *column = (struct column){.start = start, .next = start + MAX_ROWS};
    return out;
}

static uint8_t *move_columns(struct ember_encoder *encoder, uint8_t *out, uint32_t type)
{
    struct ember_body *body = &encoder->body;
    struct column *column = encoder->columns_of[type];
    const uint32_t rows = encoder->rows_of[type];
    /* The chunk's first time counts from its least, which is known only now. */
    const uint64_t first_delta = (uint64_t)encoder->first_ns - (uint64_t)encoder->min_ns;
    out =
        move_numbers(body, out, column++, rows, type == encoder->order[0] ? first_delta : 0, true);

    const ember_event_spec *spec = ember_event_describe(type);
    for (uint32_t i = 0; i < spec->field_count; i++, column++) {
        if (spec->fields[i].kind == EMBER_KIND_TEXT) {
            out = put_piece(body, out, out, column->start, column->next, false);
            column->next = column->start;
        } else {
            out = move_numbers(body, out, column, rows, 0, false);
        }
    }
    encoder->rows_of[type] = 0;
    return out;
}

struct ember_block ember_chunk_end(struct ember_encoder *encoder)
{
    struct ember_header header = {
        .kind = EMBER_BLOCK_CHUNK,
        .flags = encoder->is_partial ? EMBER_BLOCK_PARTIAL_CONTEXT : 0,
        .thread = encoder->cursor->thread,
        .first_event = encoder->cursor->event_count,
        .event_count = encoder->row_count - encoder->context_count,
        .min_ns = encoder->min_ns,
        .max_ns = encoder->max_ns,
        .min_spawned = encoder->min_spawned <= encoder->max_spawned ? encoder->min_spawned : 0,
        .max_spawned = encoder->max_spawned,
    };
    uint8_t *out = put_preamble(encoder, encoder->body.bytes);
    out = put_piece(&encoder->body, out, out, encoder->order, encoder->order + encoder->row_count,
                    false);

    uint32_t context_rows[EMBER_EV_LIMIT] = {0};
    for (uint32_t i = 0; i < encoder->context_count; i++)
        context_rows[encoder->order[i]]++;
    for (uint32_t type = 1; type < EMBER_EV_LIMIT; type++) {
        header.types |= encoder->rows_of[type] > context_rows[type] ? EMBER_TYPE_BIT(type) : 0;
        if (encoder->rows_of[type] != 0)
            out = move_columns(encoder, out, type);
    }
    forget_sites(encoder);
    encoder->cursor->event_count += header.event_count;
    return ember_body_seal(&encoder->body, out, encoder->stream, &header);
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
