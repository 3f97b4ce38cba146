#include "export/spool.h"

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

enum { BLOCK_COUNT = 4 };

struct block {
    char *bytes;
    size_t size_bytes, capacity_bytes;
};

/* The blocks are a ring. Those from `written` up to `filled` belong to the second thread. */
struct spooler {
    struct spool spool; /* first, so that each converts to the other */
    FILE *stream;
    spool_encoder *encode;
    void *user;
    int write_errno;
    struct block blocks[BLOCK_COUNT];

    bool has_thread; /* if none could be started, the caller's thread writes too */
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    uint64_t filled, written;
    bool closing;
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

static void *write_blocks(void *user)
{
    struct spooler *spooler = user;
    pthread_mutex_lock(&spooler->lock);
    while (spooler->written < spooler->filled || !spooler->closing) {
        if (spooler->written == spooler->filled) {
            pthread_cond_wait(&spooler->changed, &spooler->lock);
            continue;
        }
        pthread_mutex_unlock(&spooler->lock);
        write_block(spooler, &spooler->blocks[spooler->written % BLOCK_COUNT]);
        pthread_mutex_lock(&spooler->lock);
        spooler->written++;
        pthread_cond_signal(&spooler->changed);
    }
    pthread_mutex_unlock(&spooler->lock);
    return NULL;
}

/* Hands the current block on, and waits until the next one is free. */
static void hand_on(struct spooler *spooler, bool is_last)
{
    struct block *block = &spooler->blocks[spooler->filled % BLOCK_COUNT];
    block->size_bytes = (size_t)(spooler->spool.at - block->bytes);
    if (!spooler->has_thread) {
        write_block(spooler, block);
        return;
    }
    pthread_mutex_lock(&spooler->lock);
    spooler->filled++;
    spooler->closing = is_last;
    pthread_cond_signal(&spooler->changed);
    while (spooler->filled - spooler->written == BLOCK_COUNT)
        pthread_cond_wait(&spooler->changed, &spooler->lock);
    pthread_mutex_unlock(&spooler->lock);
}

static void open_block(struct spooler *spooler, size_t least_bytes)
{
    struct block *block = &spooler->blocks[spooler->filled % BLOCK_COUNT];
    const size_t capacity_bytes = MAX(least_bytes, SPOOL_BLOCK_BYTES);
    if (block->capacity_bytes != capacity_bytes)
        block->bytes = g_realloc(block->bytes, capacity_bytes);
    block->capacity_bytes = capacity_bytes;
    spooler->spool = (struct spool){block->bytes, block->bytes + capacity_bytes};
}

struct spool *spool_create(FILE *stream, spool_encoder *encode, void *user)
{
    struct spooler *spooler = g_new(struct spooler, 1);
    *spooler = (struct spooler){
        .stream = stream,
        .encode = encode,
        .user = user,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
    };
    open_block(spooler, 0);
    spooler->has_thread = pthread_create(&spooler->thread, NULL, write_blocks, spooler) == 0;
    return &spooler->spool;
}

void spool_next_block(struct spool *spool, size_t least_bytes)
{
    hand_on((struct spooler *)spool, false);
    open_block((struct spooler *)spool, least_bytes);
}

void spool_destroy(struct spool *spool)
{
    struct spooler *spooler = (struct spooler *)spool;
    hand_on(spooler, true);
    if (spooler->has_thread)
        pthread_join(spooler->thread, NULL);
    if (spooler->write_errno != 0)
        errno = spooler->write_errno;
    for (uint32_t i = 0; i < BLOCK_COUNT; i++)
        g_free(spooler->blocks[i].bytes);
    g_free(spooler);
}
