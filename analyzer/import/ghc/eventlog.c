#include "import/ghc/eventlog.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

enum {
    MARKER_PAYLOAD_BYTES = 14,
    WINDOW_BYTES = 4096,
    MAX_DAMAGE_REPORTS = 100,
};

/* A block's end time is read after its last event's, so only damage passes it by this much. */
static const int64_t END_TIME_SLACK_NS = INT64_C(60000000000);

/* The header and the markers are read a few bytes at a time. */
struct window {
    struct eventlog *log;
    uint64_t offset_bytes;
    size_t size;
    uint8_t bytes[WINDOW_BYTES];
};

struct marker {
    uint64_t size_bytes, begin_ns, end_ns;
    uint32_t capability;
};

bool eventlog_recognizes(const uint8_t *head, size_t size)
{
    return size >= 4 && memcmp(head, "hdrbhetb", MIN(size, 8)) == 0;
}

size_t eventlog_read(struct eventlog *log, uint64_t offset_bytes, uint8_t *into, size_t size)
{
    size_t done = 0;
    while (done < size) {
        const ssize_t got = pread(log->fd, into + done, size - done, (off_t)(offset_bytes + done));
        if (got > 0) {
            done += (size_t)got;
        } else if (got == 0 || errno != EINTR) {
            if (log->read_errno == 0)
                log->read_errno = got == 0 ? ENODATA : errno;
            break;
        }
    }
    return done;
}

void eventlog_damage(struct eventlog *log, uint64_t offset_bytes, const char *format, ...)
{
    if (++log->damage_count > MAX_DAMAGE_REPORTS)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *what = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    builder_problem(log->builder, EMBER_PROBLEM_DAMAGED, offset_bytes, "%s%s", what,
                    log->damage_count == MAX_DAMAGE_REPORTS ? " (no more are listed)" : "");
}

/* The bytes at an offset, until the next call; NULL if the file has too few. */
static const uint8_t *peek(struct window *window, uint64_t offset_bytes, size_t size)
{
    if (offset_bytes + size > window->log->size_bytes)
        return NULL;
    if (offset_bytes < window->offset_bytes ||
        offset_bytes + size > window->offset_bytes + window->size) {
        window->offset_bytes = offset_bytes;
        window->size = eventlog_read(window->log, offset_bytes, window->bytes,
                                     MIN(WINDOW_BYTES, window->log->size_bytes - offset_bytes));
        if (window->size < size)
            return NULL;
    }
    return window->bytes + (offset_bytes - window->offset_bytes);
}

/* Steps over a u32 length and that many bytes. */
static bool skip_counted(struct window *window, uint64_t *offset_bytes)
{
    const uint8_t *length = peek(window, *offset_bytes, 4);
    if (length != NULL)
        *offset_bytes += 4 + (uint64_t)ghc_u32(length);
    return length != NULL;
}

/* Sets `offset_bytes` to where the events start. A header that is only cut off is no failure. */
static bool read_header(struct window *window, uint64_t *offset_bytes, GError **error)
{
    struct eventlog *log = window->log;
    uint64_t at = 8;
    const uint8_t *bytes;
    while ((bytes = peek(window, at, 8)) != NULL && memcmp(bytes, "etb", 4) == 0) {
        log->sizes[ghc_u16(bytes + 4)] = ghc_u16(bytes + 6);
        uint64_t end = at + 8;
        for (uint32_t text = 0; text < 2; text++) { /* a description, and extra bytes */
            if (!skip_counted(window, &end))
                return true;
        }
        if ((bytes = peek(window, end, 4)) == NULL)
            return true;
        if (memcmp(bytes, "ete", 4) != 0)
            return error_set(error, ERROR_FAILED,
                             "the eventlog's header is damaged: the event type at offset %" PRIu64
                             " has an impossible length",
                             at);
        at = end + 4;
    }
    if ((bytes = peek(window, at, 12)) == NULL)
        return true;
    if (memcmp(bytes, "hetehdredatb", 12) != 0)
        return error_set(error, ERROR_FAILED, "the eventlog's header is damaged at offset %" PRIu64,
                         at);
    if (log->sizes[GHC_BLOCK] < MARKER_PAYLOAD_BYTES || log->sizes[GHC_BLOCK] == GHC_SIZE_VARIABLE)
        return error_set(error, ERROR_FAILED,
                         "the eventlog's header is damaged: block markers have an impossible size");
    log->sizes[GHC_TYPE_END] = GHC_SIZE_UNDECLARED;
    log->whole_header = true;
    *offset_bytes = at + 12;
    return true;
}

static bool read_marker(struct window *window, uint64_t offset_bytes, struct marker *marker)
{
    const uint8_t *bytes = peek(window, offset_bytes, GHC_EVENT_HEAD_BYTES + MARKER_PAYLOAD_BYTES);
    if (bytes == NULL || ghc_u16(bytes) != GHC_BLOCK)
        return false;
    *marker = (struct marker){.begin_ns = ghc_u64(bytes + 2),
                              .size_bytes = ghc_u32(bytes + 10),
                              .end_ns = ghc_u64(bytes + 14),
                              .capability = ghc_u16(bytes + 22)};
    return true;
}

static bool has_possible_capability(const struct marker *marker)
{
    return marker->capability < GHC_MAX_CAPABILITIES || marker->capability == GHC_NO_CAPABILITY;
}

/* Other bytes seldom look like a marker and also lead to the next one. */
static bool starts_block(struct window *window, uint64_t offset_bytes)
{
    struct marker marker;
    if (!read_marker(window, offset_bytes, &marker) || !has_possible_capability(&marker) ||
        marker.size_bytes < GHC_EVENT_HEAD_BYTES + window->log->sizes[GHC_BLOCK] ||
        marker.begin_ns > marker.end_ns || marker.end_ns > GHC_MAX_TIME_NS)
        return false;
    const uint64_t next = offset_bytes + marker.size_bytes;
    uint8_t type[2];
    if (next + sizeof type > window->log->size_bytes)
        return next == window->log->size_bytes;
    return eventlog_read(window->log, next, type, sizeof type) == sizeof type &&
           (ghc_u16(type) == GHC_BLOCK || ghc_u16(type) == GHC_TYPE_END);
}

/* After damage between blocks. Returns the next block's offset, or else the end marker's or the
 * file's size. */
static uint64_t skip_damage(struct window *window, uint64_t offset_bytes)
{
    struct eventlog *log = window->log;
    log->gap_count++;
    while (++offset_bytes < log->size_bytes && log->read_errno == 0) {
        if (starts_block(window, offset_bytes))
            return offset_bytes;
    }
    const uint8_t *last = peek(window, log->size_bytes - 2, 2);
    log->ended = last != NULL && ghc_u16(last) == GHC_TYPE_END;
    return log->size_bytes;
}

static void add_block(struct eventlog *log, uint32_t capability, uint64_t from_bytes,
                      uint64_t to_bytes, int64_t latest_ns)
{
    GArray **blocks = capability == GHC_NO_CAPABILITY ? &log->process_blocks
                                                      : &log->capability_blocks[capability];
    if (*blocks == NULL)
        *blocks = g_array_new(false, false, sizeof(struct eventlog_block));
    const struct eventlog_block block = {.from_bytes = from_bytes,
                                         .to_bytes = MIN(to_bytes, log->size_bytes),
                                         .latest_ns = latest_ns,
                                         .cut = to_bytes > log->size_bytes,
                                         .gaps_before = log->gap_count};
    if (block.from_bytes >= block.to_bytes)
        return;
    if ((*blocks)->len > 0) {
        /* Events outside any block come one at a time, and join up. */
        struct eventlog_block *last =
            &g_array_index(*blocks, struct eventlog_block, (*blocks)->len - 1);
        if (last->to_bytes == from_bytes && last->latest_ns == latest_ns) {
            last->to_bytes = block.to_bytes;
            last->cut = block.cut;
            return;
        }
    }
    g_array_append_val(*blocks, block);
}

/* Notes where the block at an offset lies. This function and the next return the offset of what
 * follows. */
static uint64_t index_block(struct window *window, uint64_t offset_bytes)
{
    struct eventlog *log = window->log;
    const uint64_t marker_bytes = GHC_EVENT_HEAD_BYTES + log->sizes[GHC_BLOCK];
    struct marker marker;
    if (!read_marker(window, offset_bytes, &marker)) {
        log->torn_bytes = log->size_bytes - offset_bytes;
        return log->size_bytes;
    }
    if (marker.size_bytes < marker_bytes) {
        eventlog_damage(log, offset_bytes, "a block has the impossible length %" PRIu64,
                        marker.size_bytes);
        return skip_damage(window, offset_bytes);
    }
    if (!has_possible_capability(&marker)) {
        eventlog_damage(log, offset_bytes, "a block is of capability %u, and the limit is %d",
                        marker.capability, GHC_MAX_CAPABILITIES - 1);
        return skip_damage(window, offset_bytes);
    }

    uint64_t end = offset_bytes + marker.size_bytes;
    if (end > log->size_bytes) {
        /* Either the file is cut off or the length is wrong. Only then does another block follow.
         */
        uint64_t next = offset_bytes + marker_bytes;
        while (next < log->size_bytes && !starts_block(window, next))
            next++;
        if (next < log->size_bytes) {
            eventlog_damage(log, offset_bytes, "a block has the impossible length %" PRIu64,
                            marker.size_bytes);
            end = next;
        }
    }
    const bool tells_end = marker.end_ns > marker.begin_ns && marker.end_ns < GHC_MAX_TIME_NS;
    add_block(log, marker.capability, offset_bytes + marker_bytes, end,
              tells_end ? (int64_t)marker.end_ns + END_TIME_SLACK_NS : GHC_MAX_TIME_NS);
    return end;
}

static uint64_t index_lone_event(struct window *window, uint64_t offset_bytes, uint32_t type)
{
    struct eventlog *log = window->log;
    uint64_t end = offset_bytes + GHC_EVENT_HEAD_BYTES;
    if (log->sizes[type] != GHC_SIZE_VARIABLE) {
        end += log->sizes[type];
    } else {
        const uint8_t *length = peek(window, end, 2);
        end += 2 + (length != NULL ? (uint64_t)ghc_u16(length) : 0);
    }
    add_block(log, GHC_NO_CAPABILITY, offset_bytes, end, GHC_MAX_TIME_NS);
    return end;
}

static void index_blocks(struct window *window, uint64_t at)
{
    struct eventlog *log = window->log;
    const uint8_t *bytes;
    while (!log->ended && (bytes = peek(window, at, 2)) != NULL) {
        const uint32_t type = ghc_u16(bytes);
        if (type == GHC_TYPE_END) {
            if (at + 2 < log->size_bytes)
                eventlog_damage(log, at, "the log ends, but %" PRIu64 " more bytes follow",
                                log->size_bytes - at - 2);
            log->ended = true;
        } else if (log->sizes[type] == GHC_SIZE_UNDECLARED) {
            eventlog_damage(log, at, "an event has the impossible type %u", type);
            at = skip_damage(window, at);
        } else {
            at = type == GHC_BLOCK ? index_block(window, at) : index_lone_event(window, at, type);
        }
    }
}

struct eventlog *eventlog_open(int fd, uint64_t size_bytes, struct builder *builder, GError **error)
{
    struct eventlog *log = g_new0(struct eventlog, 1);
    log->fd = fd;
    log->size_bytes = size_bytes;
    log->builder = builder;
    log->process_blocks = g_array_new(false, false, sizeof(struct eventlog_block));
    for (size_t type = 0; type < G_N_ELEMENTS(log->sizes); type++)
        log->sizes[type] = GHC_SIZE_UNDECLARED;

    struct window window = {.log = log};
    uint64_t first_event = 0;
    if (!read_header(&window, &first_event, error)) {
        eventlog_close(log);
        return NULL;
    }
    if (log->whole_header)
        index_blocks(&window, first_event);
    return log;
}

void eventlog_close(struct eventlog *log)
{
    for (uint32_t i = 0; i < GHC_MAX_CAPABILITIES; i++) {
        if (log->capability_blocks[i] != NULL)
            g_array_unref(log->capability_blocks[i]);
    }
    g_array_unref(log->process_blocks);
    g_free(log);
}
