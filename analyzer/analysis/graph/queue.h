/* A binary heap: the item with the least key comes out first. All zero is empty; free `entries`. */
#ifndef ANALYZER_ANALYSIS_GRAPH_QUEUE_H
#define ANALYZER_ANALYSIS_GRAPH_QUEUE_H

#include <glib.h>
#include <stdint.h>

struct queue_entry {
    int64_t key;
    void *item;
};

struct queue {
    struct queue_entry *entries;
    size_t count, capacity;
};

static inline void queue_push(struct queue *queue, int64_t key, void *item)
{
    if (queue->count == queue->capacity) {
        queue->capacity = queue->capacity * 2 + 16;
        queue->entries = g_renew(struct queue_entry, queue->entries, queue->capacity);
    }
    size_t at = queue->count++;
    for (; at > 0 && queue->entries[(at - 1) / 2].key > key; at = (at - 1) / 2)
        queue->entries[at] = queue->entries[(at - 1) / 2];
    queue->entries[at] = (struct queue_entry){key, item};
}

static inline struct queue_entry queue_pop(struct queue *queue)
{
    struct queue_entry *entries = queue->entries;
    const struct queue_entry least = entries[0], last = entries[--queue->count];
    size_t at = 0;
    for (size_t child = 1; child < queue->count; at = child, child = 2 * at + 1) {
        child += child + 1 < queue->count && entries[child + 1].key < entries[child].key;
        if (entries[child].key >= last.key)
            break;
        entries[at] = entries[child];
    }
    entries[at] = last;
    return least;
}

#endif
