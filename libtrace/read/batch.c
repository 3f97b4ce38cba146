#include "read/batch.h"

#include "format/crc32c.h"

ember_batch *ember_batch_create(void)
{
    struct ember_batch_memory *memory = calloc(1, sizeof *memory);
    return memory != NULL ? &memory->batch : NULL;
}

void ember_batch_destroy(ember_batch *batch)
{
    struct ember_batch_memory *memory = (struct ember_batch_memory *)batch;
    if (memory == NULL)
        return;
    free(memory->tools.payload.items);
    free(memory->body.items);
    free(memory->sites.items);
    free(memory->values.items);
    free(memory->events.items);
    ZSTD_freeDCtx(memory->tools.zstd);
    free(memory->tools.types);
    free(memory);
}

void ember_batch_swap_tools(ember_batch *batch, ember_batch *other)
{
    struct ember_batch_tools *const a = &((struct ember_batch_memory *)batch)->tools;
    struct ember_batch_tools *const b = &((struct ember_batch_memory *)other)->tools;
    const struct ember_batch_tools held = *a;
    *a = *b;
    *b = held;
}

enum ember_read_result ember_load_block(ember_trace *trace, const struct ember_found_block *block,
                                        ember_batch *batch, struct ember_source *body,
                                        ember_error *error)
{
    struct ember_batch_memory *memory = (struct ember_batch_memory *)batch;
    const struct ember_header *header = &block->header;
    error->file = block->file;
    if (memory->tools.zstd == NULL)
        memory->tools.zstd = ZSTD_createDCtx();
    if (memory->tools.types == NULL)
        memory->tools.types = calloc(EMBER_TYPE_LIMIT, sizeof *memory->tools.types);
    /* The body gets one spare byte, as the decoder of a column may read one past the column's
     * end. */
    if (memory->tools.zstd == NULL || memory->tools.types == NULL ||
        !ember_array_reserve(&memory->tools.payload, header->payload_bytes) ||
        !ember_array_reserve(&memory->body, (size_t)header->body_bytes + 1)) {
        (void)ember_fail_memory(error);
        return EMBER_FAILED;
    }

    /* A bad sector, or a file that has since been cut, is damage like any other. */
    const size_t size = header->payload_bytes;
    uint8_t *const payload =
        block->is_kept ? trace->kept.items + block->kept_at : memory->tools.payload.items;
    if ((!block->is_kept &&
         (ember_read_at(trace->fds.items[block->file], payload, size,
                        block->offset_bytes + header->header_bytes) != (ssize_t)size ||
          ember_crc32c(payload, size) != header->payload_crc)) ||
        ZSTD_decompressDCtx(memory->tools.zstd, memory->body.items, header->body_bytes, payload,
                            size) != header->body_bytes)
        return EMBER_DAMAGED;
    memory->body.items[header->body_bytes] = 0;
    *body =
        (struct ember_source){memory->body.items, memory->body.items + header->body_bytes, false};
    return EMBER_SOUND;
}

static bool read_as_gap(const struct ember_chunk_entry *chunk, ember_batch *batch,
                        ember_error *error)
{
    struct ember_batch_memory *memory = (struct ember_batch_memory *)batch;
    if (!ember_array_reserve(&memory->values, 1) || !ember_array_reserve(&memory->events, 2))
        return ember_fail_memory(error);
    ember_value *count = memory->values.items;
    count->u = chunk->lost_count + chunk->info.event_count;
    memory->events.items[0] = (ember_event){chunk->info.begin_ns, count, EMBER_EV_LOSS_BEGIN};
    memory->events.items[1] = (ember_event){chunk->info.end_ns, count, EMBER_EV_LOSS_END};
    *batch = (ember_batch){
        .events = memory->events.items,
        .context = memory->events.items,
        .event_count = 2,
        .is_gap = true,
    };
    return true;
}

static bool report_damage(ember_trace *trace, const struct ember_chunk_entry *chunk,
                          ember_error *error)
{
    pthread_mutex_lock(&trace->problem_lock);
    const bool reported = chunk->block->reported;
    chunk->block->reported = true;
    pthread_mutex_unlock(&trace->problem_lock);
    return reported ||
           ember_trace_note(trace, EMBER_PROBLEM_DAMAGED, chunk->block->file,
                            chunk->block->offset_bytes,
                            "a chunk of thread %u is damaged, and its %u events are lost",
                            chunk->block->header.thread, chunk->info.event_count) ||
           ember_fail_memory(error);
}

bool ember_trace_read(ember_trace *trace, uint32_t chunk, ember_batch *batch, ember_error *error)
{
    error->file = 0;
    if (chunk >= trace->chunks.count)
        return ember_fail(error, "there is no chunk %u", chunk);
    const struct ember_chunk_entry *entry = &trace->chunks.items[chunk];
    const struct ember_process *process =
        &trace->processes.items[trace->threads.items[entry->info.thread].process];

    bool ok = false;
    if (entry->block == NULL) {
        ok = read_as_gap(entry, batch, error);
    } else {
        const enum ember_read_result result =
            ember_decode_chunk(trace, process, entry->block, batch, error);
        ok = result == EMBER_SOUND ||
             (result == EMBER_DAMAGED && report_damage(trace, entry, error) &&
              read_as_gap(entry, batch, error));
    }
    batch->chunk = chunk;
    return ok;
}
