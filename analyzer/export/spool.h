/* Writes a long output from a second thread, if there is a CPU for one. The
 * caller puts each record straight into the current block:
 *
 *   char *at = spool_reserve(spool, most_bytes);
 *   ...
 *   spool_advance(spool, at);
 *
 * A block holds whole records, and blocks are written in order. Memory is a few blocks. */
#ifndef ANALYZER_EXPORT_SPOOL_H
#define ANALYZER_EXPORT_SPOOL_H

#include <glib.h>
#include <stdio.h>

/* A block is larger only if one record is. */
enum { SPOOL_BLOCK_BYTES = 256 << 10 };

/* Writes one block to the stream in a form of its own. It is called on any one thread at a time. */
typedef void spool_encoder(void *user, const char *bytes, size_t size_bytes, FILE *stream);

struct spool {
    char *at, *end; /* the room in the current block */
};

/* Without an encoder, blocks are written as they are. The stream is the spool's until
 * spool_destroy(), which writes what is left. A failed write stays in the stream's error flag, and
 * spool_destroy() then sets errno to its cause. */
struct spool *spool_create(FILE *stream, spool_encoder *encode, void *user);
void spool_destroy(struct spool *spool);

void spool_next_block(struct spool *spool, size_t least_bytes);

static inline char *spool_reserve(struct spool *spool, size_t most_bytes)
{
    if (G_UNLIKELY((size_t)(spool->end - spool->at) < most_bytes))
        spool_next_block(spool, most_bytes);
    return spool->at;
}

static inline void spool_advance(struct spool *spool, char *record_end)
{
    g_assert(record_end <= spool->end);
    spool->at = record_end;
}

#endif
