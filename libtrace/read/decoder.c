/* A chunk's body, from columns back to events. Even a body with a good checksum is not trusted. */
#include "format/predictor.h"
#include "read/batch.h"
#include "read/sites.h"

struct decoder {
    struct ember_source body;
    struct ember_batch_memory *memory;
    const struct ember_process *process;
    uint32_t context_count, row_count, type_count;
    size_t value_count;
    bool has_unknown;
    const uint8_t *order; /* each row's type */
    uint8_t type_list[EMBER_TYPE_LIMIT];
    struct ember_type_rows *types; /* the batch's */
};

/* Numbers may be stored in any way, but what is followed as a text, a site or a stack must be one.
 */
static bool kinds_agree(uint32_t stored, uint32_t expected)
{
    return (stored == EMBER_KIND_TEXT) == (expected == EMBER_KIND_TEXT) &&
           (stored == EMBER_KIND_SITE) == (expected == EMBER_KIND_SITE) &&
           (stored == EMBER_KIND_STACK) == (expected == EMBER_KIND_STACK);
}

static bool get_type(struct decoder *decoder, uint32_t type)
{
    struct ember_type_rows *rows = &decoder->types[type];
    decoder->type_list[decoder->type_count++] = (uint8_t)type;
    rows->rows = ember_get_up_to(&decoder->body, EMBER_MAX_CHUNK_EVENTS);
    rows->field_count = ember_get_up_to(&decoder->body, EMBER_MAX_FIELDS);
    rows->kinds = ember_get_bytes(&decoder->body, rows->field_count);
    if (decoder->body.bad || rows->rows == 0)
        return false;

    const ember_event_spec *spec = ember_event_describe(type);
    const uint32_t expected_count = spec != NULL ? spec->field_count : 0;
    for (uint32_t i = 0; i < rows->field_count; i++)
        if ((i > 0 && ember_kind_is_task(rows->kinds[i])) ||
            (i < expected_count && !kinds_agree(rows->kinds[i], spec->fields[i].kind)))
            return false;
    if (rows->field_count > 0 && ember_kind_is_task(rows->kinds[0]))
        rows->task_kind = rows->kinds[0];
    rows->known = spec != NULL;
    rows->stride = 1 + (rows->field_count > expected_count ? rows->field_count : expected_count);

    decoder->has_unknown |= !rows->known;
    decoder->row_count += rows->rows;
    decoder->value_count += (size_t)rows->rows * rows->stride;
    return true;
}

static bool get_types(struct decoder *decoder, const struct ember_header *header)
{
    decoder->context_count = ember_get_up_to(&decoder->body, EMBER_MAX_CHUNK_EVENTS);
    uint32_t previous = 0;
    for (uint32_t type = 0; (type = ember_get_up_to(&decoder->body, EMBER_TYPE_LIMIT - 1)) != 0;) {
        if (type <= previous || !get_type(decoder, type))
            return false;
        previous = type;
    }
    return !decoder->body.bad && decoder->row_count <= EMBER_MAX_CHUNK_EVENTS &&
           decoder->row_count == decoder->context_count + header->event_count &&
           decoder->value_count <= EMBER_MAX_CHUNK_VALUES;
}

static enum ember_read_result get_sites(struct decoder *decoder, ember_trace *trace,
                                        ember_error *error)
{
    const struct ember_process *process = decoder->process;
    struct ember_batch_memory *memory = decoder->memory;
    const uint32_t count = ember_get_up_to(&decoder->body, EMBER_MAX_CHUNK_EVENTS);
    if (!ember_array_reserve(&memory->sites, (size_t)count + 1) ||
        !ember_array_reserve(&memory->values, decoder->value_count) ||
        !ember_array_reserve(&memory->events, decoder->row_count)) {
        (void)ember_fail_memory(error);
        return EMBER_FAILED;
    }
    memory->sites.count = (size_t)count + 1;
    memory->sites.items[0] = (struct ember_chunk_site){0};
    for (uint32_t i = 1; i <= count && !decoder->body.bad; i++) {
        const struct ember_site_name name = ember_get_site(&decoder->body);
        const struct ember_site_mapping *renamed =
            ember_site_map_find(&process->site_names, name.number);
        const struct ember_site_mapping *stack =
            ember_site_map_find(&process->site_stacks, name.number);
        struct ember_chunk_site *site = &memory->sites.items[i];
        site->stack = stack != NULL ? ember_find_stack(process->stack_numbers, stack->value) : 0;
        uint32_t *likely = &memory->tools.likely_sites[i % EMBER_LIKELY_SITES];
        if (renamed == NULL && !ember_sites_add_likely(trace->sites, &name.site, likely, error))
            return EMBER_FAILED;
        site->site = renamed != NULL ? renamed->value : *likely;
    }
    return decoder->body.bad ? EMBER_DAMAGED : EMBER_SOUND;
}

/* Decodes eight entries at once, if each is one byte long. Returns whether it did. */
static inline bool get_eight(const uint8_t *first, ember_value *value, size_t stride)
{
    uint64_t word = 0;
    memcpy(&word, first, sizeof word);
    if ((word & UINT64_C(0x8080808080808080)) != 0)
        return false;
#pragma GCC unroll 8
    for (size_t i = 0; i < sizeof word; i++)
        value[i * stride].u = first[i];
    return true;
}

/* Decodes a column of numbers. Returns false for a column of zeros, and leaves the values alone,
 * as they start at 0. */
static bool get_numbers(struct ember_source *body, const struct ember_type_rows *rows,
                        uint32_t column)
{
    const uint32_t form = ember_get_up_to(body, EMBER_COLUMN_PLANES);
    const uint8_t *first = form == EMBER_COLUMN_PLANES ? ember_get_bytes(body, rows->rows) : NULL;
    if (first == NULL)
        return false;

    const size_t stride = rows->stride;
    const uint8_t *rest = body->at, *const body_end = body->end, *const end = first + rows->rows;
    ember_value *value = rows->next + column;
    while (first < end) {
        for (; end - first >= 8 && get_eight(first, value, stride); first += 8)
            value += 8 * stride;
        /* A second byte is taken without a branch. The body has a spare one after its end. */
        for (const uint8_t *const stop = end - first > 16 ? first + 16 : end; first < stop;
             value += stride) {
            const uint64_t low = *first++, more = low >> 7;
            uint64_t high = *rest & (0 - more);
            if (high < 0x80 && rest + more <= body_end) {
                rest += more;
            } else {
                body->at = rest;
                high = ember_get_varint(body);
                rest = body->at;
            }
            value->u = (low & 0x7f) | high << 7;
        }
    }
    body->at = rest;
    return true;
}

static void get_field(struct decoder *decoder, const struct ember_type_rows *rows, uint32_t field)
{
    const uint32_t kind = rows->kinds[field], column = 1 + field, stride = rows->stride;
    ember_value *const end = rows->end;
    if (kind == EMBER_KIND_TEXT) {
        for (ember_value *row = rows->next; row < end && !decoder->body.bad; row += stride)
            row[column].text = ember_get_string(&decoder->body, EMBER_MAX_TEXT_BYTES);
        return;
    }

    if (!get_numbers(&decoder->body, rows, column))
        return;
    if (kind == EMBER_KIND_SERIES || kind == EMBER_KIND_SIGNED) {
        uint64_t value = 0;
        for (ember_value *row = rows->next; row < end; row += stride)
            row[column].u = value += ember_unzigzag(row[column].u);
    } else if (kind == EMBER_KIND_STACK) {
        for (ember_value *row = rows->next; row < end; row += stride)
            row[column].u = ember_find_stack(decoder->process->stack_numbers, row[column].u);
    }
}

/* The column of a type's first field of a kind, or 0 if it has none. */
static uint32_t column_of_kind(const ember_event_spec *spec, enum ember_kind kind)
{
    for (uint32_t i = 0; i < spec->field_count; i++)
        if (spec->fields[i].kind == kind)
            return 1 + i;
    return 0;
}

/* Turns places in the chunk's list of sites into the trace's numbers. An event that has no stack of
 * its own takes its site's. */
static void resolve_sites(struct decoder *decoder, const struct ember_type_rows *rows,
                          const ember_event_spec *spec)
{
    const struct ember_chunk_site *sites = decoder->memory->sites.items;
    const size_t site_count = decoder->memory->sites.count;
    const uint32_t site_column = column_of_kind(spec, EMBER_KIND_SITE);
    const uint32_t stack_column = column_of_kind(spec, EMBER_KIND_STACK);
    if (site_column == 0)
        return;
    for (ember_value *row = rows->next, *const end = rows->end; row < end; row += rows->stride) {
        if (row[site_column].u >= site_count) {
            decoder->body.bad = true;
            return;
        }
        const struct ember_chunk_site site = sites[row[site_column].u];
        row[site_column].u = site.site;
        if (stack_column != 0 && row[stack_column].u == 0)
            row[stack_column].u = site.stack;
    }
}

static bool get_columns(struct decoder *decoder)
{
    ember_value *values = decoder->memory->values.items;
    memset(values, 0, decoder->value_count * sizeof *values);
    for (uint32_t i = 0; i < decoder->type_count && !decoder->body.bad; i++) {
        struct ember_type_rows *rows = &decoder->types[decoder->type_list[i]];
        rows->next = values;
        rows->end = values += (size_t)rows->rows * rows->stride;
        (void)get_numbers(&decoder->body, rows, 0);
        for (uint32_t field = 0; field < rows->field_count; field++)
            get_field(decoder, rows, field);

        const ember_event_spec *spec = ember_event_describe(decoder->type_list[i]);
        if (spec == NULL)
            continue;
        resolve_sites(decoder, rows, spec);
        /* Fields that were added after the trace was written. */
        for (uint32_t field = rows->field_count; field + 1 < rows->stride; field++)
            if (spec->fields[field].kind == EMBER_KIND_TEXT)
                for (ember_value *row = rows->next; row < rows->end; row += rows->stride)
                    row[1 + field].text = "";
    }
    return !decoder->body.bad;
}

struct row_state {
    struct ember_predictor predictor;
    uint64_t time_ns;
};

/* Makes events of the rows from `first` to `end`, in their recorded order. Each time must be at
 * most `extent_ns` after `min_ns`. */
static bool order_rows(struct decoder *decoder, struct row_state *state, uint32_t first,
                       uint32_t end, uint64_t min_ns, uint64_t extent_ns)
{
    ember_event *event = decoder->memory->events.items + first;
    uint64_t time_ns = state->time_ns;
    for (const uint8_t *type = decoder->order + first, *const stop = decoder->order + end;
         type < stop; type++) {
        struct ember_type_rows *rows = &decoder->types[*type];
        ember_value *row = rows->next;
        if (row == rows->end || (time_ns += row[0].u) - min_ns > extent_ns)
            return false;
        rows->next = row + rows->stride;
        *event++ = (ember_event){(int64_t)time_ns, row + 1, *type};
        if (rows->task_kind != 0)
            row[1].u = ember_predict(&state->predictor, rows->task_kind, row[1].u, true);
    }
    state->time_ns = time_ns;
    return true;
}

static void convert_times(ember_event *events, uint32_t count, const struct ember_clock *clock)
{
    for (uint32_t i = 0; i < count; i++)
        events[i].time_ns = ember_clock_convert(clock, events[i].time_ns);
}

/* Makes the chunk's events. Returns false if their times or types disagree with the header. */
static bool make_events(struct decoder *decoder, const struct ember_header *header,
                        const struct ember_clock *clock)
{
    ember_event *events = decoder->memory->events.items;
    struct row_state state = {.time_ns = (uint64_t)header->min_ns};
    if (!order_rows(decoder, &state, 0, decoder->context_count, 0, INT64_MAX))
        return false;
    convert_times(events, decoder->context_count, clock);
    uint64_t types = 0;
    for (uint32_t i = 0; i < decoder->type_count; i++) {
        const uint32_t type = decoder->type_list[i];
        if (decoder->types[type].next == decoder->types[type].end)
            continue;
        if (decoder->types[type].known && !ember_type_set_has(&header->type_set, type))
            return false;
        types |= EMBER_TYPE_BIT(type);
    }

    /* If the clock shifts every event by the same amount, shifting the first time converts them
     * all. */
    const int64_t extent_ns = header->max_ns - header->min_ns;
    const int64_t begin_ns = ember_clock_convert(clock, header->min_ns);
    const bool alike =
        clock->drift == 0 && ember_clock_convert(clock, header->max_ns) - begin_ns == extent_ns;
    const int64_t min_ns = alike ? begin_ns : header->min_ns;
    state.time_ns += (uint64_t)(min_ns - header->min_ns);
    if (!order_rows(decoder, &state, decoder->context_count, decoder->row_count, (uint64_t)min_ns,
                    (uint64_t)extent_ns))
        return false;
    if (!alike)
        convert_times(events + decoder->context_count, header->event_count, clock);
    return types == header->types;
}

/* Copies the events of known types to `to`, and returns how many there are. */
static uint32_t keep_known(const struct decoder *decoder, ember_event *to, const ember_event *from,
                           uint32_t count)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++)
        if (decoder->types[from[i].type].known)
            to[kept++] = from[i];
    return kept;
}

static void publish(const struct decoder *decoder)
{
    ember_event *events = decoder->memory->events.items;
    const uint32_t stored_count = decoder->row_count - decoder->context_count;
    uint32_t context_count = decoder->context_count, event_count = stored_count;
    if (decoder->has_unknown) {
        context_count = keep_known(decoder, events, events, context_count);
        event_count = keep_known(decoder, events + context_count, events + decoder->context_count,
                                 event_count);
    }
    decoder->memory->batch = (ember_batch){
        .events = events + context_count,
        .context = events,
        .event_count = event_count,
        .context_count = context_count,
        .skipped_count = stored_count - event_count,
    };
}

static enum ember_read_result decode_body(struct decoder *decoder, ember_trace *trace,
                                          const struct ember_header *header, ember_error *error)
{
    if (!get_types(decoder, header))
        return EMBER_DAMAGED;
    const enum ember_read_result result = get_sites(decoder, trace, error);
    if (result != EMBER_SOUND)
        return result;
    decoder->order = ember_get_bytes(&decoder->body, decoder->row_count);
    if (decoder->order == NULL || !get_columns(decoder) ||
        !make_events(decoder, header, &decoder->process->clock))
        return EMBER_DAMAGED;
    publish(decoder);
    return EMBER_SOUND;
}

enum ember_read_result ember_decode_chunk(ember_trace *trace, const struct ember_process *process,
                                          const struct ember_found_block *block, ember_batch *batch,
                                          ember_error *error)
{
    struct decoder decoder = {.memory = (struct ember_batch_memory *)batch, .process = process};
    enum ember_read_result result = ember_load_block(trace, block, batch, &decoder.body, error);
    if (result != EMBER_SOUND)
        return result;
    decoder.types = decoder.memory->tools.types;
    result = decode_body(&decoder, trace, &block->header, error);
    for (uint32_t i = 0; i < decoder.type_count; i++)
        decoder.types[decoder.type_list[i]] = (struct ember_type_rows){0};
    return result;
}
