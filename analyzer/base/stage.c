#include "base/stage.h"

#include <string.h>

/* Together the batches last for longer than the kernel takes to wake a thread. */
enum { BATCH_BYTES = 64 << 10, BATCHES = 32 };

struct batch {
    size_t size_bytes;
    char items[BATCH_BYTES];
};

struct stage_queue {
    struct workers *workers;
    struct job_source source;
    stage_consumer *consume;
    void *user;
    uint64_t sent, consumed; /* counts of batches, under the workers' lock */
    bool is_consuming;

    /* Items are made in a batch that stays in the maker's cache, and are copied to the ring at
     * once. Small stores to memory that another core has read would each wait for that core. */
    struct batch own, ring[BATCHES];
};

static bool consume_next(void *user)
{
    struct stage_queue *queue = user;
    if (queue->is_consuming || queue->consumed == queue->sent)
        return false;
    const struct batch *batch = &queue->ring[queue->consumed % BATCHES];
    queue->is_consuming = true;
    workers_unlock(queue->workers);
    queue->consume(queue->user, batch->items, batch->size_bytes);
    workers_lock(queue->workers);
    queue->is_consuming = false;
    queue->consumed++;
    return true;
}

void stage_init(struct stage *stage, struct workers *workers, stage_consumer *consume, void *user)
{
    struct stage_queue *queue = g_new0(struct stage_queue, 1);
    queue->workers = workers;
    queue->source = (struct job_source){.run_job = consume_next, .user = queue};
    queue->consume = consume;
    queue->user = user;
    workers_add(workers, &queue->source);
    *stage = (struct stage){queue->own.items, queue->own.items + BATCH_BYTES - STAGE_MAX_ITEM_BYTES,
                            queue};
}

/* Sends the batch, and returns once at most `most_left` are still to be consumed. */
static void send_batch(struct stage *stage, uint64_t most_left)
{
    struct stage_queue *queue = stage->queue;
    struct batch *batch = &queue->ring[queue->sent % BATCHES];
    batch->size_bytes = (size_t)(stage->next - queue->own.items);
    memcpy(batch->items, queue->own.items, batch->size_bytes);
    stage->next = queue->own.items;
    workers_lock(queue->workers);
    if (++queue->sent - queue->consumed >= BATCHES / 4 && !queue->is_consuming)
        workers_wake(queue->workers);
    while (queue->sent - queue->consumed > most_left)
        workers_help(queue->workers, &queue->source);
    workers_unlock(queue->workers);
}

void stage_send(struct stage *stage)
{
    send_batch(stage, BATCHES - 1);
}

void stage_finish(struct stage *stage)
{
    send_batch(stage, 0);
    workers_remove(stage->queue->workers, &stage->queue->source);
    g_free(stage->queue);
}
