#include "export/spool.h"

#include <errno.h>
#include <string.h>

#include "base/workers.h"

enum { BLOCK_COUNT = 8 };

struct block {
    char *bytes;
    size_t size_bytes, capacity_bytes;
};

/* The blocks are a ring. Those from `written` up to `filled` are waiting to be written. */
struct spooler {
    struct spool spool; /* first, so that each converts to the other */
    FILE *stream;
    spool_encoder *encode;
    void *user;
    int write_errno;

    /* Records are made in a block that stays in the caller's cache, and are copied to the ring at
     * once. Small stores to memory that another core has read would each wait for that core. */
    struct block own, blocks[BLOCK_COUNT];

    struct workers *workers;
    struct job_source source;
    uint64_t filled, written; /* under the workers' lock */
    bool is_writing;
};

static void write_block(struct spooler *spooler, const struct block *block)
{
    if (block->size_bytes == 0 || spooler->write_errno != 0)
        return;
    if (spooler->encode != NULL)
        spooler->encode(spooler->user, block->bytes, block->size_bytes, spooler->stream);
    else
        fwrite(block->bytes, 1, block->size_bytes, spooler->stream);
    if (ferror(spooler->stream))
        spooler->write_errno = errno;
}

static bool write_next(void *user)
{
    struct spooler *spooler = user;
    if (spooler->is_writing || spooler->written == spooler->filled)
        return false;
    const struct block *block = &spooler->blocks[spooler->written % BLOCK_COUNT];
    spooler->is_writing = true;
    workers_unlock(spooler->workers);
    write_block(spooler, block);
    workers_lock(spooler->workers);
    spooler->is_writing = false;
    spooler->written++;
    return true;
}

static void fit_block(struct block *block, size_t least_bytes)
{
    const size_t capacity_bytes = MAX(least_bytes, SPOOL_BLOCK_BYTES);
    if (block->capacity_bytes != capacity_bytes)
        block->bytes = g_realloc(block->bytes, capacity_bytes);
    block->capacity_bytes = capacity_bytes;
}

/* Hands the current block on, and returns once at most `most_left` are still to be written. */
static void hand_on(struct spooler *spooler, uint64_t most_left)
{
    struct block *block = &spooler->blocks[spooler->filled % BLOCK_COUNT];
    block->size_bytes = (size_t)(spooler->spool.at - spooler->own.bytes);
    fit_block(block, block->size_bytes);
    memcpy(block->bytes, spooler->own.bytes, block->size_bytes);
    workers_lock(spooler->workers);
    spooler->filled++;
    if (most_left > 0 && !spooler->is_writing)
        workers_wake(spooler->workers);
    while (spooler->filled - spooler->written > most_left)
        workers_help(spooler->workers, &spooler->source);
    workers_unlock(spooler->workers);
}

static void open_block(struct spooler *spooler, size_t least_bytes)
{
    struct block *own = &spooler->own;
    fit_block(own, least_bytes);
    spooler->spool = (struct spool){own->bytes, own->bytes + own->capacity_bytes};
}

struct spool *spool_create(FILE *stream, spool_encoder *encode, void *user)
{
    struct spooler *spooler = g_new(struct spooler, 1);
    *spooler = (struct spooler){
        .stream = stream,
        .encode = encode,
        .user = user,
        .workers = workers_create(),
        .source = {.run_job = write_next, .user = spooler},
    };
    open_block(spooler, 0);
    workers_add(spooler->workers, &spooler->source);
    return &spooler->spool;
}

void spool_next_block(struct spool *spool, size_t least_bytes)
{
    hand_on((struct spooler *)spool, BLOCK_COUNT - 1);
    open_block((struct spooler *)spool, least_bytes);
}

void spool_destroy(struct spool *spool)
{
    struct spooler *spooler = (struct spooler *)spool;
    hand_on(spooler, 0);
    workers_remove(spooler->workers, &spooler->source);
    workers_destroy(spooler->workers);
    if (spooler->write_errno != 0)
        errno = spooler->write_errno;
    for (uint32_t i = 0; i < BLOCK_COUNT; i++)
        g_free(spooler->blocks[i].bytes);
    g_free(spooler->own.bytes);
    g_free(spooler);
}
