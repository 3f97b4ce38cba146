/* Sorts the blocks into streams, finds the blocks that are missing, and reads all but chunks. */
#include <inttypes.h>

#include "read/batch.h"
#include "read/sites.h"

static uint64_t position_of(const struct ember_found_block *block)
{
    return (uint64_t)block->file << 44 | block->offset_bytes;
}

static int compare_streams(const struct ember_found_block *a, const struct ember_found_block *b)
{
    return memcmp(&a->header.stream, &b->header.stream, sizeof a->header.stream);
}

static int by_stream_and_sequence(const void *left, const void *right)
{
    const struct ember_found_block *a = left, *b = right;
    const int order = compare_streams(a, b);
    if (order != 0)
        return order;
    if (a->header.sequence != b->header.sequence)
        return EMBER_ORDER(a->header.sequence, b->header.sequence);
    return EMBER_ORDER(position_of(a), position_of(b));
}

static int chunks_first_by_thread(const void *left, const void *right)
{
    const struct ember_header *a = &((const struct ember_found_block *)left)->header;
    const struct ember_header *b = &((const struct ember_found_block *)right)->header;
    if ((a->kind == EMBER_BLOCK_CHUNK) != (b->kind == EMBER_BLOCK_CHUNK))
        return a->kind == EMBER_BLOCK_CHUNK ? -1 : 1;
    return a->thread != b->thread ? EMBER_ORDER(a->thread, b->thread)
                                  : EMBER_ORDER(a->sequence, b->sequence);
}

static int by_stream_number(const void *a, const void *b)
{
    return EMBER_ORDER(((const struct ember_site_mapping *)a)->stream_number,
                       ((const struct ember_site_mapping *)b)->stream_number);
}

static void sort_site_map(struct ember_site_map *map)
{
    if (map->list.count > 0)
        qsort(map->list.items, map->list.count, sizeof(struct ember_site_mapping),
              by_stream_number);
}

const struct ember_site_mapping *ember_site_map_find(const struct ember_site_map *map,
                                                     uint32_t stream_number)
{
    const struct ember_site_mapping key = {.stream_number = stream_number};
    return map->list.count == 0
               ? NULL
               : bsearch(&key, map->list.items, map->list.count, sizeof key, by_stream_number);
}

/* A file that is named twice, or joined to itself with `cat`, gives each block twice. This keeps
 * the first. */
static void drop_repeats(ember_trace *trace)
{
    struct ember_found_block *blocks = trace->blocks.items;
    size_t kept = 0;
    for (size_t i = 0; i < trace->blocks.count; i++)
        if (kept == 0 || compare_streams(&blocks[kept - 1], &blocks[i]) != 0 ||
            blocks[kept - 1].header.sequence != blocks[i].header.sequence)
            blocks[kept++] = blocks[i];
    trace->blocks.count = kept;
}

static enum ember_read_result get_facts(struct ember_source *body, struct ember_process *process)
{
    uint64_t values[EMBER_FACT_COUNT] = {0};
    const uint32_t count = ember_get_up_to(body, EMBER_MAX_FIELDS);
    for (uint32_t i = 0; i < count && i < EMBER_FACT_COUNT; i++)
        values[i] = ember_get_varint(body);
    if (body->bad || values[EMBER_FACT_PROCESS] > UINT32_MAX)
        return EMBER_DAMAGED;
    process->facts = (struct ember_stream_facts){
        .process = (uint32_t)values[EMBER_FACT_PROCESS],
        .clock_id = values[EMBER_FACT_CLOCK_ID],
        .wall_offset_ns = (int64_t)ember_unzigzag(values[EMBER_FACT_WALL_OFFSET]),
        .source_event_count = values[EMBER_FACT_SOURCE_EVENTS],
        .repaired = values[EMBER_FACT_REPAIRED] != 0,
    };
    return EMBER_SOUND;
}

static enum ember_read_result get_names(ember_trace *trace, struct ember_source *body,
                                        struct ember_process *process, ember_error *error)
{
    while (body->at < body->end) {
        const struct ember_site_name name = ember_get_site(body);
        struct ember_site_mapping mapping = {.stream_number = name.number};
        if (body->bad || process->site_names.list.count > EMBER_READ_SITE_LIMIT)
            return EMBER_DAMAGED;
        if (!ember_sites_add(trace->sites, &name.site, &mapping.value, error) ||
            !(ember_array_add(&process->site_names.list, mapping) || ember_fail_memory(error)))
            return EMBER_FAILED;
    }
    return EMBER_SOUND;
}

static enum ember_read_result get_site_stacks(struct ember_source *body,
                                              struct ember_process *process, ember_error *error)
{
    while (body->at < body->end) {
        struct ember_site_mapping pair;
        pair.stream_number = ember_get_up_to(body, UINT32_MAX);
        pair.value = ember_get_up_to(body, UINT32_MAX);
        if (body->bad || process->site_stacks.list.count > EMBER_READ_SITE_LIMIT)
            return EMBER_DAMAGED;
        if (!(ember_array_add(&process->site_stacks.list, pair) || ember_fail_memory(error)))
            return EMBER_FAILED;
    }
    return EMBER_SOUND;
}

/* A block of a kind that is not known is checked all the same, and then passed over. */
static bool read_description(ember_trace *trace, struct ember_process *process,
                             const struct ember_found_block *block, ember_batch *scratch,
                             ember_error *error)
{
    struct ember_source body;
    enum ember_read_result result = ember_load_block(trace, block, scratch, &body, error);
    const uint8_t kind = block->header.kind;
    if (result == EMBER_SOUND && (kind == EMBER_BLOCK_BEGIN || kind == EMBER_BLOCK_END))
        result = get_facts(&body, process);
    else if (result == EMBER_SOUND && kind == EMBER_BLOCK_NAMES)
        result = get_names(trace, &body, process, error);
    else if (result == EMBER_SOUND && kind == EMBER_BLOCK_SITE_STACKS)
        result = get_site_stacks(&body, process, error);
    if (result == EMBER_DAMAGED)
        return ember_trace_note(trace, EMBER_PROBLEM_DAMAGED, block->file, block->offset_bytes,
                                "a block that describes a process is damaged") ||
               ember_fail_memory(error);
    return result == EMBER_SOUND;
}

static bool note_hole(ember_trace *trace, const struct ember_found_block *after, uint64_t first)
{
    const uint64_t last = after->header.sequence - 1;
    if (first == last)
        return ember_trace_note(trace, EMBER_PROBLEM_MISSING, after->file, after->offset_bytes,
                                "a process's block %" PRIu64 " is missing before this one", first);
    return ember_trace_note(
        trace, EMBER_PROBLEM_MISSING, after->file, after->offset_bytes,
        "a process's blocks %" PRIu64 " to %" PRIu64 " are missing before this one", first, last);
}

static bool read_stream(ember_trace *trace, struct ember_process *process, ember_batch *scratch,
                        ember_error *error)
{
    uint64_t expected = 0;
    bool ended = false;
    for (size_t i = 0; i < process->block_count; i++) {
        const struct ember_found_block *block = &process->blocks[i];
        if (block->header.sequence != expected) {
            process->has_holes = true;
            if (!note_hole(trace, block, expected))
                return ember_fail_memory(error);
        }
        expected = block->header.sequence + 1;
        ended = block->header.kind == EMBER_BLOCK_END;
        if (block->header.kind != EMBER_BLOCK_CHUNK && block->header.kind != EMBER_BLOCK_STACKS &&
            !read_description(trace, process, block, scratch, error))
            return false;
    }
    const struct ember_found_block *last = &process->blocks[process->block_count - 1];
    if (!ended && !ember_trace_note(trace, EMBER_PROBLEM_CUT_OFF, last->file,
                                    last->offset_bytes + last->header.header_bytes +
                                        last->header.payload_bytes,
                                    "a process's events stop here, with no proper end"))
        return ember_fail_memory(error);

    sort_site_map(&process->site_names);
    sort_site_map(&process->site_stacks);
    qsort(process->blocks, process->block_count, sizeof *process->blocks, chunks_first_by_thread);
    return true;
}

static void take_fingerprint(ember_trace *trace)
{
    uint64_t hash = trace->info.size_bytes;
    for (size_t i = 0; i < trace->blocks.count; i++) {
        uint8_t bytes[EMBER_MAX_HEADER_BYTES];
        ember_header_encode(&trace->blocks.items[i].header, bytes);
        /* A converter makes up its stream ids, so they say nothing of the content. The rest, up to
         * the header's own checksum, is mixed in by words, and the blocks in any order. */
        uint64_t mixed = 0;
        for (size_t at = 32; at + sizeof mixed < EMBER_HEADER_BYTES; at += sizeof(uint32_t)) {
            uint32_t word = 0;
            memcpy(&word, bytes + at, sizeof word);
            mixed = (mixed ^ mixed >> 29 ^ word) * UINT64_C(0x9e3779b97f4a7c15);
        }
        hash += mixed;
    }
    trace->info.fingerprint = hash;
}

bool ember_gather_streams(ember_trace *trace, ember_batch *scratch, ember_error *error)
{
    struct ember_found_block *blocks = trace->blocks.items;
    if (trace->blocks.count > 0)
        qsort(blocks, trace->blocks.count, sizeof *blocks, by_stream_and_sequence);
    drop_repeats(trace);
    take_fingerprint(trace);

    for (size_t first = 0, end = 0; first < trace->blocks.count; first = end) {
        while (end < trace->blocks.count && compare_streams(&blocks[first], &blocks[end]) == 0)
            end++;
        const struct ember_process process = {
            .host_clock = (blocks[first].header.flags & EMBER_BLOCK_HOST_CLOCK) != 0,
            .blocks = &blocks[first],
            .block_count = end - first,
            .position = position_of(&blocks[first]),
        };
        if (!ember_array_add(&trace->processes, process))
            return ember_fail_memory(error);
    }
    for (size_t i = 0; i < trace->processes.count; i++)
        if (!read_stream(trace, &trace->processes.items[i], scratch, error))
            return false;
    return true;
}
