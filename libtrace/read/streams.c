/* Sorts the blocks into streams, finds the blocks that are missing, and reads all but chunks. */
#include <inttypes.h>

#include "read/batch.h"
#include "read/hash.h"
#include "read/sites.h"

static uint64_t position_of(const struct ember_found_block *block)
{
    return (uint64_t)block->file << 44 | block->offset_bytes;
}

static int by_sequence(const void *left, const void *right)
{
    const struct ember_found_block *a = *(struct ember_found_block *const *)left;
    const struct ember_found_block *b = *(struct ember_found_block *const *)right;
    return a->header.sequence != b->header.sequence
               ? EMBER_ORDER(a->header.sequence, b->header.sequence)
               : EMBER_ORDER(a, b);
}

static int chunks_first_by_thread(const void *left, const void *right)
{
    const struct ember_header *a = &(*(struct ember_found_block *const *)left)->header;
    const struct ember_header *b = &(*(struct ember_found_block *const *)right)->header;
    if ((a->kind == EMBER_BLOCK_CHUNK) != (b->kind == EMBER_BLOCK_CHUNK))
        return a->kind == EMBER_BLOCK_CHUNK ? -1 : 1;
    return a->thread != b->thread ? EMBER_ORDER(a->thread, b->thread)
                                  : EMBER_ORDER(a->sequence, b->sequence);
}

static int by_run(const void *left, const void *right)
{
    const struct ember_process *a = left, *b = right;
    const int order =
        memcmp(&a->blocks[0]->header.stream, &b->blocks[0]->header.stream, EMBER_RUN_BYTES);
    return order != 0 ? order : EMBER_ORDER(a->position, b->position);
}

static int by_stream_number(const void *a, const void *b)
{
    return EMBER_ORDER(((const struct ember_site_mapping *)a)->stream_number,
                       ((const struct ember_site_mapping *)b)->stream_number);
}

static void sort_site_map(struct ember_site_map *map)
{
    ember_sort(map->list.items, map->list.count, sizeof(struct ember_site_mapping),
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
static void drop_repeats(struct ember_process *process)
{
    struct ember_found_block **blocks = process->blocks;
    size_t kept = 1;
    for (size_t i = 1; i < process->block_count; i++)
        if (blocks[kept - 1]->header.sequence != blocks[i]->header.sequence)
            blocks[kept++] = blocks[i];
    process->block_count = kept;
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
    const struct ember_found_block *last = process->blocks[process->block_count - 1];
    const bool ended = last->header.kind == EMBER_BLOCK_END;
    uint64_t expected = 0;
    for (size_t i = 0; i < process->block_count; i++) {
        const struct ember_found_block *block = process->blocks[i];
        if (block->header.sequence != expected) {
            process->has_holes = true;
            if (!note_hole(trace, block, expected))
                return ember_fail_memory(error);
        }
        expected = block->header.sequence + 1;
        /* The end repeats the facts of the beginning, which is far longer to decompress. */
        if (block->header.kind == EMBER_BLOCK_BEGIN && block->is_checked && ended &&
            last->is_checked)
            continue;
        if (block->header.kind != EMBER_BLOCK_CHUNK && block->header.kind != EMBER_BLOCK_STACKS &&
            !read_description(trace, process, block, scratch, error))
            return false;
    }
    if (!ended && !ember_trace_note(trace, EMBER_PROBLEM_CUT_OFF, last->file,
                                    last->offset_bytes + last->header.header_bytes +
                                        last->header.payload_bytes,
                                    "a process's events stop here, with no proper end"))
        return ember_fail_memory(error);

    sort_site_map(&process->site_names);
    sort_site_map(&process->site_stacks);
    ember_sort((void *)process->blocks, process->block_count, sizeof(struct ember_found_block *),
               chunks_first_by_thread);
    return true;
}

/* A converter makes up its stream ids, so they say nothing of the content, and are left out. */
static uint64_t fingerprint_of(const struct ember_header *header)
{
    const uint64_t parts[] = {
        header->sequence,         header->payload_crc,      header->body_bytes,
        header->thread,           header->event_count,      header->first_event,
        (uint64_t)header->min_ns, (uint64_t)header->max_ns, header->types};
    uint64_t mixed = 0;
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        mixed = (mixed ^ mixed >> 29 ^ parts[i]) * UINT64_C(0x9e3779b97f4a7c15);
    return mixed;
}

/* Gives each block the number of its stream, in the order in which the streams first appear, and
 * makes a process for each with a count of its blocks. */
static bool number_streams(ember_trace *trace, uint32_t *numbers)
{
    const struct ember_found_block *blocks = trace->blocks.items;
    size_t slot_count = 1;
    while (slot_count < trace->blocks.count + trace->blocks.count / 2 + 1)
        slot_count *= 2;
    /* A hash table of each stream's first block, plus one. */
    uint32_t *slots = calloc(slot_count, sizeof *slots);
    bool ok = slots != NULL;
    for (uint32_t i = 0; ok && i < trace->blocks.count; i++) {
        const struct ember_stream_id *id = &blocks[i].header.stream;
        size_t at = ember_hash_bytes(0, id, sizeof *id) & (slot_count - 1);
        while (slots[at] != 0 && memcmp(&blocks[slots[at] - 1].header.stream, id, sizeof *id) != 0)
            at = (at + 1) & (slot_count - 1);
        numbers[i] = slots[at] != 0 ? numbers[slots[at] - 1] : (uint32_t)trace->processes.count;
        if (slots[at] == 0) {
            slots[at] = i + 1;
            ok = ember_array_add(&trace->processes, (struct ember_process){0});
        }
        if (ok)
            trace->processes.items[numbers[i]].block_count++;
    }
    free(slots);
    return ok;
}

/* Gives each process its blocks, as the files have them. */
static bool group_blocks(ember_trace *trace)
{
    uint32_t *numbers = calloc(trace->blocks.count + 1, sizeof *numbers);
    trace->by_process = calloc(trace->blocks.count + 1, sizeof(struct ember_found_block *));
    const bool ok = numbers != NULL && trace->by_process != NULL &&
                    trace->blocks.count < UINT32_MAX && number_streams(trace, numbers);
    for (size_t i = 0, first = 0; ok && i < trace->processes.count; i++) {
        struct ember_process *process = &trace->processes.items[i];
        process->blocks = trace->by_process + first;
        first += process->block_count;
        process->block_count = 0;
    }
    for (size_t i = 0; ok && i < trace->blocks.count; i++) {
        struct ember_process *process = &trace->processes.items[numbers[i]];
        process->blocks[process->block_count++] = &trace->blocks.items[i];
    }
    free(numbers);
    return ok;
}

bool ember_gather_streams(ember_trace *trace, ember_batch *scratch, ember_error *error)
{
    if (!group_blocks(trace))
        return ember_fail_memory(error);
    trace->info.fingerprint = trace->info.size_bytes;
    for (size_t i = 0; i < trace->processes.count; i++) {
        struct ember_process *process = &trace->processes.items[i];
        ember_sort((void *)process->blocks, process->block_count,
                   sizeof(struct ember_found_block *), by_sequence);
        drop_repeats(process);
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a process has a block
        process->host_clock = (process->blocks[0]->header.flags & EMBER_BLOCK_HOST_CLOCK) != 0;
        process->position = position_of(process->blocks[0]);
        for (size_t k = 0; k < process->block_count; k++)
            trace->info.fingerprint += fingerprint_of(&process->blocks[k]->header);
        if (!read_stream(trace, process, scratch, error))
            return false;
    }
    ember_sort(trace->processes.items, trace->processes.count, sizeof(struct ember_process),
               by_run);
    return true;
}
