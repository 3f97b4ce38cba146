/* Hops from header to header, and after damage looks for the next one with a good checksum. */
#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "format/crc32c.h"
#include "read/trace.h"

enum {
    /* Reads start small, and double for as long as the blocks are too small to hop over. */
    LEAST_READ_BYTES = 2 * EMBER_MAX_HEADER_BYTES,
    MOST_READ_BYTES = 128 << 10,
    HOP_BYTES = 2048,
    /* A payload that is no larger than this costs about as much memory as its entries do. */
    KEPT_BYTES = 400,
    /* A file with no header this near its start is no trace, however long it is. */
    FIRST_HEADER_WITHIN_BYTES = 2 * EMBER_MAX_PAYLOAD_BYTES,
};

struct scan {
    ember_trace *trace;
    uint32_t file;
    int fd;
    uint64_t size_bytes;
    ember_error *error;

    /* The part of the file that was last read. */
    uint8_t *window;
    uint64_t window_from, window_to;
};

/* The file's bytes from `from` to `to`, or NULL if they are not all in the window. */
static const uint8_t *in_window(const struct scan *scan, uint64_t from, uint64_t to)
{
    return from >= scan->window_from && to <= scan->window_to
               ? scan->window + (from - scan->window_from)
               : NULL;
}

static bool header_at(struct scan *scan, uint64_t offset, struct ember_header *header)
{
    const uint64_t end = offset + EMBER_MAX_HEADER_BYTES;
    if (in_window(scan, offset, end < scan->size_bytes ? end : scan->size_bytes) == NULL) {
        const bool is_near = offset >= scan->window_from && offset < scan->window_to + HOP_BYTES;
        const uint64_t size =
            LEAST_READ_BYTES + is_near * (2 * (scan->window_to - scan->window_from));
        const ssize_t got = ember_read_at(scan->fd, scan->window,
                                          size < MOST_READ_BYTES ? size : MOST_READ_BYTES, offset);
        scan->window_from = offset;
        scan->window_to = offset + (got > 0 ? (uint64_t)got : 0);
    }
    return ember_header_decode(in_window(scan, offset, offset), scan->window_to - offset, header);
}

/* The offset of the first sound header at or after `from`, or the file's size if there is none
 * before `limit`. */
static uint64_t find_header(const struct scan *scan, uint64_t from, uint64_t limit)
{
    enum { STEP_BYTES = 16384 };
    uint8_t bytes[STEP_BYTES + EMBER_MAX_HEADER_BYTES];
    for (; from < scan->size_bytes && from < limit; from += STEP_BYTES) {
        const ssize_t got = ember_read_at(scan->fd, bytes, sizeof bytes, from);
        struct ember_header header;
        for (ssize_t i = 0; i < STEP_BYTES && i + EMBER_HEADER_BYTES <= got; i++)
            if (ember_header_may_start(bytes + i) &&
                ember_header_decode(bytes + i, (size_t)(got - i), &header))
                return from + (uint64_t)i < scan->size_bytes ? from + (uint64_t)i
                                                             : scan->size_bytes;
    }
    return scan->size_bytes;
}

/* Whether the bytes from `offset` to the file's end are the start of a header that was cut
 * off. */
static bool ends_in_header(const struct scan *scan, uint64_t offset)
{
    uint8_t bytes[EMBER_HEADER_BYTES];
    if (scan->size_bytes - offset >= EMBER_HEADER_BYTES)
        return false;
    ember_header_encode(&(struct ember_header){0}, bytes);
    return ember_read_at(scan->fd, bytes, (size_t)(scan->size_bytes - offset), offset) > 0 &&
           ember_header_may_start(bytes);
}

/* Makes what use it can of a payload that is in the window. Any other is read when it is needed. */
static void take_payload(const struct scan *scan, struct ember_found_block *block)
{
    ember_trace *trace = scan->trace;
    const uint64_t from = block->offset_bytes + block->header.header_bytes;
    const size_t size = block->header.payload_bytes;
    const uint8_t *payload = in_window(scan, from, from + size);
    block->is_checked = payload != NULL &&
                        (size <= KEPT_BYTES || block->header.kind == EMBER_BLOCK_BEGIN ||
                         block->header.kind == EMBER_BLOCK_END) &&
                        ember_crc32c(payload, size) == block->header.payload_crc;
    if (block->is_checked && size <= KEPT_BYTES &&
        ember_array_reserve(&trace->kept, trace->kept.count + size)) {
        block->is_kept = true;
        block->kept_at = trace->kept.count;
        memcpy(trace->kept.items + block->kept_at, payload, size);
        trace->kept.count += size;
    }
}

static bool admit(const struct scan *scan, const struct ember_header *header, uint64_t offset)
{
    if ((header->flags & EMBER_BLOCK_INCOMPATIBLE) != 0)
        return ember_fail(scan->error,
                          "uses a feature of format %u that this release lacks; upgrade emberline",
                          header->version);
    if (header->payload_bytes > EMBER_MAX_PAYLOAD_BYTES ||
        header->body_bytes > EMBER_MAX_BODY_BYTES)
        return ember_fail(scan->error, "the block at byte %" PRIu64 " is over the limit of %d MiB",
                          offset, EMBER_MAX_BODY_BYTES >> 20);
    if (header->event_count > EMBER_MAX_CHUNK_EVENTS)
        return ember_fail(scan->error,
                          "the chunk at byte %" PRIu64 " is over the limit of %d events", offset,
                          EMBER_MAX_CHUNK_EVENTS);

    if (header->kind == EMBER_BLOCK_CHUNK &&
        (header->event_count == 0 || header->min_ns < 0 || header->min_ns > header->max_ns))
        return ember_trace_note(scan->trace, EMBER_PROBLEM_DAMAGED, scan->file, offset,
                                "a chunk's header has impossible times or no events") ||
               ember_fail_memory(scan->error);
    struct ember_found_block block = {
        .header = *header, .offset_bytes = offset, .file = scan->file};
    take_payload(scan, &block);
    return ember_array_add(&scan->trace->blocks, block) || ember_fail_memory(scan->error);
}

static bool note_unreadable(const struct scan *scan, uint64_t from, uint64_t to, bool cut)
{
    return ember_trace_note(scan->trace, cut ? EMBER_PROBLEM_CUT_OFF : EMBER_PROBLEM_DAMAGED,
                            scan->file, from,
                            cut ? "a block is cut off after %" PRIu64 " bytes"
                                : "%" PRIu64 " bytes are damaged, or are no part of a trace",
                            to - from) ||
           ember_fail_memory(scan->error);
}

static bool scan_from(struct scan *scan, uint64_t offset)
{
    struct ember_header header = {0}, next = {0};
    if (offset < scan->size_bytes && !header_at(scan, offset, &header))
        return ember_fail(scan->error, "changed while it was being read");
    while (offset < scan->size_bytes) {
        const uint64_t payload = offset + header.header_bytes, end = payload + header.payload_bytes;
        uint64_t resume = end;
        if (end > scan->size_bytes || (end < scan->size_bytes && !header_at(scan, end, &next))) {
            /* This block's payload may have been cut short, with a later block appended after
             * the cut. So the search starts inside the payload. */
            resume = find_header(scan, payload, UINT64_MAX);
            if (resume < scan->size_bytes && !header_at(scan, resume, &next))
                return ember_fail(scan->error, "changed while it was being read");
        }
        const bool ok = resume < end
                            ? note_unreadable(scan, offset, resume, true)
                            : admit(scan, &header, offset) &&
                                  (resume == end ||
                                   note_unreadable(scan, end, resume, ends_in_header(scan, end)));
        if (!ok)
            return false;
        offset = resume;
        header = next;
    }
    return true;
}

bool ember_scan_file(ember_trace *trace, uint32_t file, ember_error *error)
{
    struct scan scan = {.trace = trace, .file = file, .fd = trace->fds.items[file], .error = error};
    struct stat status;
    uint8_t first_byte = 0;
    error->file = file;
    if (fstat(scan.fd, &status) != 0 || ember_read_at(scan.fd, &first_byte, 1, 0) < 0)
        return ember_fail(error, "%s", strerror(errno));
    if (status.st_size == 0)
        return ember_fail(error, "the file is empty");
    scan.size_bytes = (uint64_t)status.st_size;
    trace->info.size_bytes += scan.size_bytes;

    const uint64_t first = find_header(&scan, 0, FIRST_HEADER_WITHIN_BYTES);
    const bool cut = scan.size_bytes >= 4 && ends_in_header(&scan, 0);
    if (first == scan.size_bytes && !cut)
        return ember_fail(error, EMBER_NOT_A_TRACE);
    scan.window = malloc(MOST_READ_BYTES);
    const bool ok = (scan.window != NULL || ember_fail_memory(error)) &&
                    (first == 0 || note_unreadable(&scan, 0, first, cut)) &&
                    scan_from(&scan, first);
    free(scan.window);
    return ok;
}
