#include "import/ghc/cursor.h"

G_STATIC_ASSERT((size_t)CURSOR_BUFFER_BYTES >= GHC_MAX_EVENT_BYTES);

struct cursor cursor_start(struct eventlog *log, const GArray *blocks, uint8_t *buffer)
{
    return (struct cursor){
        .at = buffer, .end = buffer, .log = log, .blocks = blocks, .buffer = buffer};
}

struct cursor cursor_look_ahead(const struct cursor *cursor, uint8_t *buffer)
{
    struct cursor ahead = *cursor;
    ahead.buffer = buffer;
    ahead.quiet = true;
    return ahead;
}

static uint64_t offset_of(const struct cursor *cursor)
{
    return cursor->rest.from_bytes - (uint64_t)(cursor->end - cursor->at);
}

/* Whether the block has `size` more bytes, which are then at cursor->at. */
static bool gather(struct cursor *cursor, size_t size)
{
    const size_t kept = (size_t)(cursor->end - cursor->at);
    if (kept >= size)
        return true;
    const uint64_t unread = cursor->rest.to_bytes - cursor->rest.from_bytes;
    if (kept + unread < size)
        return false;
    memmove(cursor->buffer, cursor->at, kept);
    const size_t got = eventlog_read(cursor->log, cursor->rest.from_bytes, cursor->buffer + kept,
                                     MIN(unread, CURSOR_BUFFER_BYTES - kept));
    cursor->rest.from_bytes += got;
    cursor->at = cursor->buffer;
    cursor->end = cursor->buffer + kept + got;
    return kept + got >= size;
}

static enum cursor_step abandon_block(struct cursor *cursor)
{
    cursor->at = cursor->end;
    cursor->rest.from_bytes = cursor->rest.to_bytes;
    return CURSOR_GAP;
}

static enum cursor_step reject(struct cursor *cursor, const char *field, uint64_t value)
{
    if (!cursor->quiet)
        eventlog_damage(cursor->log, offset_of(cursor),
                        "an event has the impossible %s %" G_GUINT64_FORMAT, field, value);
    return abandon_block(cursor);
}

/* An event that does not fit in its block is damaged, unless the file ends there. */
static enum cursor_step overrun(struct cursor *cursor, size_t size)
{
    if (!cursor->rest.cut)
        return reject(cursor, "length", size);
    cursor->log->torn_bytes = cursor->rest.to_bytes - offset_of(cursor);
    return abandon_block(cursor);
}

enum cursor_step cursor_next_slowly(struct cursor *cursor, struct ghc_event *event)
{
    struct eventlog *log = cursor->log;
    if (offset_of(cursor) == cursor->rest.to_bytes) {
        const bool more = cursor->blocks != NULL && cursor->next_block < cursor->blocks->len;
        if (more) {
            cursor->rest = g_array_index(cursor->blocks, struct eventlog_block, cursor->next_block);
            cursor->next_block++;
            cursor->latest_ns = cursor->rest.latest_ns;
        }
        /* Nothing says whose events were in a part of the file that was skipped. */
        const uint32_t gaps = more ? cursor->rest.gaps_before : log->gap_count;
        if (gaps != cursor->gaps_passed) {
            cursor->gaps_passed = gaps;
            return CURSOR_GAP;
        }
        if (!more)
            return CURSOR_END;
    }

    /* From 9.2, the end marker lies inside the last block. */
    if (offset_of(cursor) + 2 == log->size_bytes && gather(cursor, 2) &&
        ghc_u16(cursor->at) == GHC_TYPE_END) {
        log->ended = true;
        cursor->at += 2;
        return cursor_next_slowly(cursor, event);
    }

    size_t head = GHC_EVENT_HEAD_BYTES;
    if (!gather(cursor, head))
        return overrun(cursor, (size_t)(cursor->rest.to_bytes - offset_of(cursor)));
    const uint32_t type = ghc_u16(cursor->at);
    const uint64_t time_ns = ghc_u64(cursor->at + 2);
    uint32_t size = log->sizes[type];
    if (size == GHC_SIZE_UNDECLARED || type == GHC_BLOCK)
        return reject(cursor, "type", type);
    if (time_ns > (uint64_t)cursor->latest_ns)
        return reject(cursor, "time", time_ns);
    if (size == GHC_SIZE_VARIABLE) {
        head += 2;
        if (!gather(cursor, head))
            return overrun(cursor, head);
        size = ghc_u16(cursor->at + GHC_EVENT_HEAD_BYTES);
    }
    if (!gather(cursor, head + size))
        return overrun(cursor, size);

    *event = (struct ghc_event){(int64_t)time_ns + log->origin_ns, cursor->at + head, size, type};
    cursor->at += head + size;
    return CURSOR_EVENT;
}

const char *ghc_field_text(const struct ghc_event *event, uint32_t offset, GString *text)
{
    g_string_truncate(text, 0);
    while (offset < event->size) {
        const char *part = (const char *)event->payload + offset;
        const size_t length = strnlen(part, event->size - offset);
        g_string_append_len(text, part, (gssize)length);
        offset += (uint32_t)length + 1;
        if (offset <= event->size)
            g_string_append(text, "\\x00");
    }
    return text->str;
}
