/* The second stage of a pipeline. One thread makes items, and a consumer takes them in the same
 * order, a batch at a time, on any one of the maker's workers. So its result is the same on any
 * number of cores, provided that it shares no changing data with the maker until stage_finish(). */
#ifndef ANALYZER_BASE_STAGE_H
#define ANALYZER_BASE_STAGE_H

#include "base/workers.h"

enum { STAGE_MAX_ITEM_BYTES = 256 };

/* Items lie end to end, and each must tell its own size. */
typedef void stage_consumer(void *user, const void *items, size_t size_bytes);

struct stage {
    char *next; /* where to make the next item */

    /* Private. */
    char *end; /* no item may start after this */
    struct stage_queue *queue;
};

void stage_init(struct stage *stage, struct workers *workers, stage_consumer *consume, void *user);

/* Returns once the consumer has taken every item, and frees what the stage holds. */
void stage_finish(struct stage *stage);

/* For stage_commit(): hands the batch on, and helps if the consumer is far behind. */
void stage_send(struct stage *stage);

/* Adds the item that has been made at stage->next. Its size must keep the next one aligned. */
static inline void stage_commit(struct stage *stage, size_t size_bytes)
{
    stage->next += size_bytes;
    if (G_UNLIKELY(stage->next > stage->end))
        stage_send(stage);
}

#endif
