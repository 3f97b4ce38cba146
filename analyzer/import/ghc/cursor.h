/* Reads the events of one capability, or of none, in the order in which they were written. It
 * checks each type, length and time before use, and goes on at the next block after damage. */
#ifndef ANALYZER_IMPORT_GHC_CURSOR_H
#define ANALYZER_IMPORT_GHC_CURSOR_H

#include "import/ghc/eventlog.h"

/* Holds any event. */
enum { CURSOR_BUFFER_BYTES = 72 * 1024 };

/* Valid until the cursor's next step. */
struct ghc_event {
    int64_t time_ns;
    const uint8_t *payload;
    uint32_t size;
    uint32_t type; /* enum ghc_type, or one that means nothing here */
};

enum cursor_step {
    CURSOR_EVENT,
    CURSOR_GAP, /* events are missing here */
    CURSOR_END,
};

struct cursor {
    const uint8_t *at, *end; /* the part of the block that has been read and not yet used */
    int64_t latest_ns;
    struct eventlog *log;
    const GArray *blocks;
    uint32_t next_block, gaps_passed;
    struct eventlog_block rest; /* the part of the block that has not been read */
    uint8_t *buffer;
    bool quiet; /* another cursor reports the damage that this one meets */
};

/* `buffer`, of CURSOR_BUFFER_BYTES, stays the caller's. `blocks` may be NULL. */
struct cursor cursor_start(struct eventlog *log, const GArray *blocks, uint8_t *buffer);

/* A copy of a cursor, for looking ahead. It reports no damage, and is valid until the original
 * moves. */
struct cursor cursor_look_ahead(const struct cursor *cursor, uint8_t *buffer);

/* For cursor_next() alone. */
enum cursor_step cursor_next_slowly(struct cursor *cursor, struct ghc_event *event);

static inline enum cursor_step cursor_next(struct cursor *cursor, struct ghc_event *event)
{
    const uint8_t *at = cursor->at;
    const size_t available = (size_t)(cursor->end - at);
    if (available >= GHC_EVENT_HEAD_BYTES) {
        const uint32_t type = ghc_u16(at);
        const uint32_t size = cursor->log->sizes[type];
        const uint64_t time_ns = ghc_u64(at + 2);
        if (size < GHC_SIZE_VARIABLE && GHC_EVENT_HEAD_BYTES + size <= available &&
            time_ns <= (uint64_t)cursor->latest_ns && type != GHC_BLOCK) {
            *event = (struct ghc_event){(int64_t)time_ns + cursor->log->origin_ns,
                                        at + GHC_EVENT_HEAD_BYTES, size, type};
            cursor->at = at + GHC_EVENT_HEAD_BYTES + size;
            return CURSOR_EVENT;
        }
    }
    return cursor_next_slowly(cursor, event);
}

/* A faster cursor_next() for long runs of events that have no payload. It succeeds only if the
 * next event is sound, is already in the buffer, and has a type from `first` to `last`. As the size
 * is fixed, the processor can read many such events at once. */
static inline bool cursor_next_bare(struct cursor *cursor, uint32_t first, uint32_t last,
                                    struct ghc_event *event)
{
    const uint8_t *at = cursor->at;
    if (cursor->end - at < GHC_EVENT_HEAD_BYTES)
        return false;
    const uint32_t type = ghc_u16(at);
    const uint64_t time_ns = ghc_u64(at + 2);
    if (type < first || type > last || cursor->log->sizes[type] != 0 ||
        time_ns > (uint64_t)cursor->latest_ns)
        return false;
    cursor->at = at + GHC_EVENT_HEAD_BYTES;
    *event = (struct ghc_event){(int64_t)time_ns + cursor->log->origin_ns, cursor->at, 0, type};
    return true;
}

/* A field by its offset in the payload. One that this version of GHC does not write is 0. */
static inline uint32_t ghc_field16(const struct ghc_event *event, uint32_t offset)
{
    return offset + 2 <= event->size ? ghc_u16(event->payload + offset) : 0;
}

static inline uint32_t ghc_field32(const struct ghc_event *event, uint32_t offset)
{
    return offset + 4 <= event->size ? ghc_u32(event->payload + offset) : 0;
}

static inline uint64_t ghc_field64(const struct ghc_event *event, uint32_t offset)
{
    return offset + 8 <= event->size ? ghc_u64(event->payload + offset) : 0;
}

/* Puts the rest of the payload in `text`, with each zero byte as \x00, and returns text->str. */
const char *ghc_field_text(const struct ghc_event *event, uint32_t offset, GString *text);

#endif
