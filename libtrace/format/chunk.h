/* The chunk that an encoder is filling: a thread's events, taken apart into columns.
 *
 * An event goes straight to the ends of its type's columns, by code made for that type from the
 * event table. That code is inline here, for the recorder's inner loop. Everyone else wants
 * encoder.h. */
#ifndef EMBER_FORMAT_CHUNK_H
#define EMBER_FORMAT_CHUNK_H

#include "format/encoder.h"
#include "format/predictor.h"

#define EMBER_CHUNK_INLINE __attribute__((always_inline)) static inline

enum {
    EMBER_MAX_ROWS = EMBER_MAX_CONTEXT_EVENTS + EMBER_CHUNK_EVENTS,
    EMBER_SITE_SLOTS = 32768, /* a power of two, above the most sites in a chunk */
};

/* A type's columns are its times, and then its fields. */
enum {
#define EMBER_EVENT(number, name, text, class_, meaning, fields) EMBER_TIMES_OF_##name, fields
#define EMBER_FIELD(name, text, kind, need, set) EMBER_COLUMN_OF_##name,
#include "events.def"
    EMBER_COLUMN_COUNT
};

/* One column. The first byte of each varint goes to one array, called a plane, and its other
 * bytes go to a second plane that starts EMBER_MAX_ROWS later. The first plane is cleared between
 * chunks, so a value of 0, as most are, need not be written. A column of text has only one
 * plane. */
struct ember_planes {
    uint8_t *start, *next; /* `next` is in the last plane */
    uint64_t previous;     /* of a series */
    bool is_used;          /* of a field: it is not all zeros */
};

struct ember_site_slot {
    uint32_t number; /* 0: free */
    uint32_t index;  /* from 1, in the chunk's own list */
};

/* The part of a chunk that every event changes. A hot loop works on a copy, which stays in
 * registers. */
struct ember_chunk_tail {
    uint8_t *order; /* the next row's place in the list of types */
    int64_t time_ns;
};

struct ember_chunk {
    struct ember_chunk_tail tail;
    const uint8_t *order_limit; /* it is full once the tail is here or beyond */
    struct ember_stream *stream;
    struct ember_thread_cursor *cursor;
    bool is_past_context, is_partial;
    uint32_t context_count, site_count;
    int64_t first_ns, min_ns, max_ns;
    uint64_t min_spawned, max_spawned;
    size_t string_bytes;

    uint32_t rows_of[EMBER_EV_LIMIT];
    struct ember_planes columns[EMBER_COLUMN_COUNT], *columns_of[EMBER_EV_LIMIT];
    struct ember_predictor predictor;
    uint8_t order[EMBER_MAX_ROWS];
    struct ember_site_name sites[EMBER_MAX_ROWS];
    struct ember_site_slot site_slots[EMBER_SITE_SLOTS];
};

struct ember_chunk *ember_encoder_chunk(struct ember_encoder *encoder);

/* The slow paths of the inline functions below: a site that is new to the chunk, a text, and a
 * varint of over two bytes. */
uint32_t ember_chunk_site_index(struct ember_chunk *chunk, uint32_t number);
void ember_chunk_put_text(struct ember_chunk *chunk, struct ember_planes *column, const char *text);
void ember_planes_put_long(struct ember_planes *column, uint32_t row, uint64_t code);

/* Whether a time needs a second byte is unpredictable, so that choice is made without a
 * branch. */
EMBER_CHUNK_INLINE void ember_planes_put(struct ember_planes *column, uint32_t row, uint64_t code)
{
    if (__builtin_expect(code >= 0x80 * 0x80, 0)) {
        ember_planes_put_long(column, row, code);
        return;
    }
    uint8_t *const start = column->start, *const next = column->next;
    const uint64_t high = code >> 7, more = (high + 0x7f) & 0x80;
    column->next = next + (more >> 7);
    start[row] = (uint8_t)(code | more);
    *next = (uint8_t)high;
}

EMBER_CHUNK_INLINE void ember_chunk_put_field(struct ember_chunk *chunk,
                                              struct ember_planes *column, uint32_t row,
                                              enum ember_kind kind, ember_value value)
{
    uint64_t code = value.u;
    if (kind == EMBER_KIND_TEXT) {
        ember_chunk_put_text(chunk, column, value.text);
        return;
    }
    if (kind == EMBER_KIND_SITE) {
        const uint32_t number = (uint32_t)value.u;
        const struct ember_site_slot slot = chunk->site_slots[number % EMBER_SITE_SLOTS];
        code = slot.number == number ? slot.index : ember_chunk_site_index(chunk, number);
    } else if (kind == EMBER_KIND_SERIES || kind == EMBER_KIND_SIGNED) {
        code = ember_zigzag(value.u - column->previous);
        column->previous = value.u;
    } else if (ember_kind_is_task(kind)) {
        code = ember_predict(&chunk->predictor, kind, value.u, false);
    }
    if (kind == EMBER_KIND_NEW_TASK) {
        chunk->min_spawned = value.u < chunk->min_spawned ? value.u : chunk->min_spawned;
        chunk->max_spawned = value.u > chunk->max_spawned ? value.u : chunk->max_spawned;
    }
    if (code != 0) {
        column->is_used = true;
        ember_planes_put(column, row, code);
    }
}

EMBER_CHUNK_INLINE uint32_t ember_chunk_put_time(struct ember_chunk *chunk,
                                                 struct ember_chunk_tail *tail, uint32_t type,
                                                 uint32_t column, int64_t time_ns)
{
    const uint32_t row = chunk->rows_of[type]++;
    ember_planes_put(&chunk->columns[column], row, (uint64_t)time_ns - (uint64_t)tail->time_ns);
    tail->time_ns = time_ns;
    *tail->order++ = (uint8_t)type;
    return row;
}

/* ember_chunk_put_TASK_RUN() and its like each add one row. The caller must check that there is
 * room, and must update the chunk's least and greatest times and the thread's context. */
#define EMBER_EVENT(number, name, text, class_, meaning, fields)                                   \
    EMBER_CHUNK_INLINE void ember_chunk_put_##name(struct ember_chunk *chunk,                      \
                                                   struct ember_chunk_tail *tail, int64_t time_ns, \
                                                   const ember_value *field)                       \
    {                                                                                              \
        const uint32_t row =                                                                       \
            ember_chunk_put_time(chunk, tail, number, EMBER_TIMES_OF_##name, time_ns);             \
        fields(void) row, (void)field;                                                             \
    }
#define EMBER_FIELD(name, text, kind, need, set)                                                   \
    ember_chunk_put_field(chunk, &chunk->columns[EMBER_COLUMN_OF_##name], row, EMBER_KIND_##kind,  \
                          field[EMBER_F_##name]);
#include "events.def"

/* Stores a hot loop's copy of the tail back in the chunk. The times that the loop added must
 * never have stepped back. */
static inline void ember_chunk_resume(struct ember_chunk *chunk, struct ember_chunk_tail tail)
{
    chunk->tail = tail;
    chunk->max_ns = tail.time_ns > chunk->max_ns ? tail.time_ns : chunk->max_ns;
}

#endif
