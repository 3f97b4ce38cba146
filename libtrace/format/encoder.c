/* The encoder's memory, and the chunk: a thread's events, taken apart into columns. */
#include "format/encoder.h"

#include <sys/mman.h>

#include "format/body.h"
#include "format/predictor.h"

enum {
    MAX_ROWS = EMBER_MAX_CONTEXT_EVENTS + EMBER_CHUNK_EVENTS,
    SITE_SLOTS = 32768, /* a power of two, well above MAX_ROWS: an event has one site at most */
    ZSTD_ARENA_BYTES = 4 << 20,
};

/* What the row-by-row pass needs to know of a type, and where its rows go. */
struct type_plan {
    uint32_t rows, next_row;
    uint8_t task_kind; /* of its first field, or 0 */
    bool has_strings;  /* a text or a site */
};

/* Rows are grouped by type, so that each column is one tight loop. */
struct row {
    uint64_t time_delta, task_code;
    const ember_value *field;
};

struct site_slot {
    uint32_t number; /* 0: free */
    uint32_t index;  /* from 1, in the chunk's own list */
};

struct ember_encoder {
    struct type_plan plans[EMBER_EV_LIMIT];
    struct ember_predictor predictor;
    uint32_t site_count;
    size_t string_bytes;
    ember_event context[EMBER_MAX_CONTEXT_EVENTS];
    struct row rows[MAX_ROWS];
    struct ember_site_name sites[MAX_ROWS];
    struct site_slot site_slots[SITE_SLOTS];
    struct ember_body body;
    _Alignas(64) uint8_t zstd_arena[ZSTD_ARENA_BYTES];
};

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
    for (uint32_t type = 1; type < EMBER_EV_LIMIT; type++) {
        const ember_event_spec *spec = ember_event_describe(type);
        for (uint32_t i = 0; i < spec->field_count; i++) {
            const enum ember_kind kind = spec->fields[i].kind;
            encoder->plans[type].has_strings |= kind == EMBER_KIND_TEXT || kind == EMBER_KIND_SITE;
            if (ember_kind_is_task(kind))
                encoder->plans[type].task_kind = (uint8_t)kind;
        }
    }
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

/* The slot that holds a site, or the free one where it belongs. Numbers are dense, so their low
 * bits spread well and keep to a few pages. Site 0 finds a free slot, whose index is 0. */
static inline struct site_slot *find_site(struct ember_encoder *encoder, uint32_t number)
{
    uint32_t at = number % SITE_SLOTS;
    while (encoder->site_slots[at].number != number && encoder->site_slots[at].number != 0)
        at = (at + (number >> 14 | 1)) % SITE_SLOTS;
    return &encoder->site_slots[at];
}

static void add_site(struct ember_encoder *encoder, const struct ember_stream *stream,
                     struct site_slot *slot, uint32_t number)
{
    const ember_site_info site = stream->site(stream->user, number);
    encoder->sites[encoder->site_count++] = (struct ember_site_name){number, site};
    *slot = (struct site_slot){number, encoder->site_count};
    encoder->string_bytes +=
        strnlen(site.name, EMBER_MAX_NAME_BYTES) + strnlen(site.file, EMBER_MAX_NAME_BYTES);
}

static void forget_sites(struct ember_encoder *encoder)
{
    /* Last first, so that the way to each is still as it was when it was added. */
    while (encoder->site_count > 0)
        *find_site(encoder, encoder->sites[--encoder->site_count].number) = (struct site_slot){0};
}

static inline void note_site(struct ember_encoder *encoder, const struct ember_stream *stream,
                             uint32_t number)
{
    struct site_slot *slot = find_site(encoder, number);
    if (slot->number != number)
        add_site(encoder, stream, slot, number);
}

static void note_strings(struct ember_encoder *encoder, const struct ember_stream *stream,
                         const ember_event *event)
{
    const ember_event_spec *spec = ember_event_describe(event->type);
    for (uint32_t i = 0; i < spec->field_count; i++) {
        if (spec->fields[i].kind == EMBER_KIND_SITE)
            note_site(encoder, stream, (uint32_t)event->field[i].u);
        else if (spec->fields[i].kind == EMBER_KIND_TEXT)
            encoder->string_bytes += strnlen(event->field[i].text, EMBER_MAX_TEXT_BYTES);
    }
}

/* Counts rows by type, and gathers sites and the header's bounds. Returns how many events fit. */
static uint32_t admit(struct ember_encoder *encoder, const struct ember_stream *stream,
                      const ember_event *events, uint32_t count, struct ember_header *header)
{
    int64_t min_ns = INT64_MAX, max_ns = 0;
    uint64_t types = 0, min_spawned = UINT64_MAX, max_spawned = 0;
    uint32_t taken = 0;
    encoder->string_bytes = 0;
    while (taken < count && encoder->string_bytes < EMBER_STRING_BUDGET_BYTES) {
        const ember_event *event = &events[taken++];
        encoder->plans[event->type].rows++;
        types |= EMBER_TYPE_BIT(event->type);
        min_ns = event->time_ns < min_ns ? event->time_ns : min_ns;
        max_ns = event->time_ns > max_ns ? event->time_ns : max_ns;
        if (event->type == EMBER_EV_TASK_SPAWN) {
            const uint64_t id = event->field[EMBER_F_TASK_SPAWN_TASK].u;
            min_spawned = id < min_spawned ? id : min_spawned;
            max_spawned = id > max_spawned ? id : max_spawned;
            note_site(encoder, stream, (uint32_t)event->field[EMBER_F_TASK_SPAWN_SITE].u);
        } else if (encoder->plans[event->type].has_strings) {
            note_strings(encoder, stream, event);
        }
    }
    header->event_count = taken;
    header->min_ns = min_ns;
    header->max_ns = max_ns;
    header->types = types;
    header->min_spawned = min_spawned <= max_spawned ? min_spawned : 0;
    header->max_spawned = max_spawned;
    return taken;
}

static uint8_t *put_preamble(struct ember_encoder *encoder, uint8_t *out, uint32_t context_count)
{
    out = ember_put_varint(out, context_count);
    uint32_t next_row = 0;
    for (uint32_t type = 1; type < EMBER_EV_LIMIT; type++) {
        struct type_plan *plan = &encoder->plans[type];
        if (plan->rows == 0)
            continue;
        plan->next_row = next_row;
        next_row += plan->rows;
        const ember_event_spec *spec = ember_event_describe(type);
        out = ember_put_varint(out, type);
        out = ember_put_varint(out, plan->rows);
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

/* Writes the order of the types, and sorts the events into rows. */
static uint8_t *put_order(struct ember_encoder *encoder, uint8_t *restrict out,
                          const ember_event *events, uint32_t count, int64_t *previous_ns)
{
    uint64_t time = (uint64_t)*previous_ns;
    for (uint32_t i = 0; i < count; i++) {
        const ember_event *event = &events[i];
        struct type_plan *plan = &encoder->plans[event->type];
        struct row *row = &encoder->rows[plan->next_row++];
        out[i] = (uint8_t)event->type;
        row->time_delta = (uint64_t)event->time_ns - time;
        time = (uint64_t)event->time_ns;
        row->field = event->field;
        if (plan->task_kind != 0)
            row->task_code =
                ember_predict(&encoder->predictor, plan->task_kind, event->field[0].u, false);
    }
    *previous_ns = (int64_t)time;
    return out + count;
}

/* A column being written: each varint's first byte goes to one plane, and its others to a second.
 */
struct column {
    uint8_t *start, *first, *rest;
    uint64_t any_bits;
};

static inline struct column column_begin(uint8_t *out, uint32_t rows)
{
    return (struct column){out, out + 1, out + 1 + rows, 0};
}

static inline void column_put(struct column *column, uint64_t code)
{
    /* Whether a time needs a second byte is a toss-up, so that much is done without a branch. */
    const uint64_t high = code >> 7;
    column->any_bits |= code;
    *column->first++ = (uint8_t)((code & 0x7f) | (high != 0 ? 0x80 : 0));
    if (high < 0x80) {
        *column->rest = (uint8_t)high;
        column->rest += high != 0;
    } else {
        column->rest = ember_put_varint(column->rest, high);
    }
}

static uint8_t *column_end(struct ember_body *body, struct column column, bool noisy)
{
    *column.start = column.any_bits == 0 ? EMBER_COLUMN_ZEROS : EMBER_COLUMN_PLANES;
    if (column.any_bits == 0)
        return column.start + 1;
    ember_body_set_apart(body, column.start, column.first, noisy);
    ember_body_set_apart(body, column.first, column.rest, noisy);
    return column.rest;
}

static uint8_t *put_texts(struct ember_body *body, uint8_t *start, const struct row *rows,
                          uint32_t count, uint32_t field)
{
    uint8_t *out = start;
    for (uint32_t i = 0; i < count; i++)
        out = ember_put_string(out, rows[i].field[field].text, EMBER_MAX_TEXT_BYTES);
    ember_body_set_apart(body, start, out, false);
    return out;
}

static uint8_t *put_field(struct ember_encoder *encoder, uint8_t *out, const struct row *rows,
                          uint32_t count, uint32_t field, enum ember_kind kind)
{
    if (kind == EMBER_KIND_TEXT)
        return put_texts(&encoder->body, out, rows, count, field);

    /* Most columns are all zeros, and finding that out is much quicker than writing them. */
    const bool is_task = ember_kind_is_task(kind);
    uint32_t zeros = 0;
    while (zeros < count && (is_task ? rows[zeros].task_code : rows[zeros].field[field].u) == 0)
        zeros++;

    struct column column = column_begin(out, count);
    if (zeros == count)
        return column_end(&encoder->body, column, false);
    if (is_task) {
        for (uint32_t i = 0; i < count; i++)
            column_put(&column, rows[i].task_code);
    } else if (kind == EMBER_KIND_SITE) {
        for (uint32_t i = 0; i < count; i++)
            column_put(&column, find_site(encoder, (uint32_t)rows[i].field[field].u)->index);
    } else if (kind == EMBER_KIND_SERIES || kind == EMBER_KIND_SIGNED) {
        uint64_t previous = 0;
        for (uint32_t i = 0; i < count; previous = rows[i++].field[field].u)
            column_put(&column, ember_zigzag(rows[i].field[field].u - previous));
    } else {
        for (uint32_t i = 0; i < count; i++)
            column_put(&column, rows[i].field[field].u);
    }
    return column_end(&encoder->body, column, false);
}

static uint8_t *put_columns(struct ember_encoder *encoder, uint8_t *out)
{
    const struct row *rows = encoder->rows;
    for (uint32_t type = 1; type < EMBER_EV_LIMIT; type++) {
        const uint32_t count = encoder->plans[type].rows;
        if (count == 0)
            continue;
        struct column times = column_begin(out, count);
        for (uint32_t i = 0; i < count; i++)
            column_put(&times, rows[i].time_delta);
        out = column_end(&encoder->body, times, true);

        const ember_event_spec *spec = ember_event_describe(type);
        for (uint32_t field = 0; field < spec->field_count; field++)
            out = put_field(encoder, out, rows, count, field, spec->fields[field].kind);
        rows += count;
        encoder->plans[type].rows = 0;
    }
    return out;
}

struct ember_block ember_encode_chunk(struct ember_encoder *encoder, struct ember_stream *stream,
                                      struct ember_thread_cursor *cursor, const ember_event *events,
                                      uint32_t count, uint32_t *taken)
{
    bool partial = false;
    const uint32_t context_count = ember_context_list(&cursor->context, encoder->context, &partial);
    for (uint32_t i = 0; i < context_count; i++) {
        encoder->plans[encoder->context[i].type].rows++;
        note_strings(encoder, stream, &encoder->context[i]);
    }
    struct ember_header header = {
        .kind = EMBER_BLOCK_CHUNK,
        .flags = partial ? EMBER_BLOCK_PARTIAL_CONTEXT : 0,
        .thread = cursor->thread,
        .first_event = cursor->event_count,
    };
    *taken = admit(encoder, stream, events, count < EMBER_CHUNK_EVENTS ? count : EMBER_CHUNK_EVENTS,
                   &header);

    uint8_t *order = put_preamble(encoder, encoder->body.bytes, context_count);
    memset(&encoder->predictor, 0, sizeof encoder->predictor);
    int64_t previous_ns = header.min_ns;
    uint8_t *out = put_order(encoder, order, encoder->context, context_count, &previous_ns);
    out = put_order(encoder, out, events, *taken, &previous_ns);
    ember_body_set_apart(&encoder->body, order, out, false);
    out = put_columns(encoder, out);
    forget_sites(encoder);

    ember_context_follow(&cursor->context, events, *taken);
    cursor->event_count += *taken;
    return ember_body_seal(&encoder->body, out, stream, &header);
}
