/* A batch's working memory, and the two steps from a block in a file to events. */
#ifndef EMBER_READ_BATCH_H
#define EMBER_READ_BATCH_H

#include <zstd.h>

#include "format/bytes.h"
#include "read/trace.h"

enum ember_read_result {
    EMBER_SOUND,
    EMBER_DAMAGED, /* the block is damaged; that is no error */
    EMBER_FAILED,  /* with the error filled in */
};

/* The trace's numbers for one of a chunk's sites, and for the stack that goes with it. */
struct ember_chunk_site {
    uint32_t site, stack;
};

/* A type's rows lie together among the values. Each is a time delta and then the fields. */
struct ember_type_rows {
    ember_value *next, *end;
    const uint8_t *kinds;
    uint32_t rows, field_count;
    uint32_t stride;
    uint8_t task_kind; /* of its first field, or 0 */
    bool known;
};

enum { EMBER_LIKELY_SITES = 8 };

/* What only decoding needs. */
struct ember_batch_tools {
    EMBER_ARRAY(uint8_t) payload;
    ZSTD_DCtx *zstd;
    struct ember_type_rows *types; /* by type; all zero between chunks */
    /* The sites that the latest chunks listed first. Small chunks often list the same, and to look
     * one up takes a lock. These are only guesses, as the tools may come from another trace. */
    uint32_t likely_sites[EMBER_LIKELY_SITES];
};

struct ember_batch_memory {
    ember_batch batch; /* first, as callers hold a pointer to it */
    struct ember_batch_tools tools;
    EMBER_ARRAY(uint8_t) body; /* texts point into it */
    EMBER_ARRAY(struct ember_chunk_site) sites;
    EMBER_ARRAY(ember_value) values;
    EMBER_ARRAY(ember_event) events;
};

/* Reads a block, checks it and decompresses it into `body`. */
enum ember_read_result ember_load_block(ember_trace *trace, const struct ember_found_block *block,
                                        ember_batch *batch, struct ember_source *body,
                                        ember_error *error);

/* Loads a chunk and decodes it into the batch, with its times on the process's clock. */
enum ember_read_result ember_decode_chunk(ember_trace *trace, const struct ember_process *process,
                                          const struct ember_found_block *block, ember_batch *batch,
                                          ember_error *error);

/* A site as both chunks and names blocks hold it. */
static inline struct ember_site_name ember_get_site(struct ember_source *source)
{
    struct ember_site_name name = {.number = ember_get_up_to(source, UINT32_MAX)};
    name.site.name = ember_get_string(source, EMBER_MAX_NAME_BYTES);
    name.site.file = ember_get_string(source, EMBER_MAX_NAME_BYTES);
    name.site.line = ember_get_up_to(source, UINT32_MAX);
    return name;
}

/* Lets many batches that are held at once be decoded with one set of tools. */
void ember_batch_swap_tools(ember_batch *batch, ember_batch *other);

/* How many events a batch has room for. */
static inline size_t ember_batch_capacity(const ember_batch *batch)
{
    return ((const struct ember_batch_memory *)batch)->events.capacity;
}

#endif
