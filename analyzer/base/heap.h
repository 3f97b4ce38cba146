/* A binary heap, from which the entry with the least key comes out first. All zero is an empty
 * heap; free `items` to finish. */
#ifndef ANALYZER_BASE_HEAP_H
#define ANALYZER_BASE_HEAP_H

#include "base/array.h"

struct heap_entry {
    int64_t key;
    void *item;
    uint32_t rank; /* among equal keys, the least comes out first */
};

struct heap {
    struct heap_entry *items; /* the least is at 0, and the next is at 1 or 2 */
    size_t count, capacity;
};

static inline bool heap_precedes(const struct heap_entry *a, const struct heap_entry *b)
{
    return a->key < b->key || (a->key == b->key && a->rank < b->rank);
}

static inline void heap_add(struct heap *heap, struct heap_entry entry)
{
    array_reserve(heap, heap->count + 1);
    size_t at = heap->count++;
    for (; at > 0 && heap_precedes(&entry, &heap->items[(at - 1) / 2]); at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = entry;
}

static inline void heap_push(struct heap *heap, int64_t key, void *item)
{
    heap_add(heap, (struct heap_entry){key, item, 0});
}

/* As a pop and then an add, in half the time. */
static inline void heap_replace_least(struct heap *heap, struct heap_entry entry)
{
    struct heap_entry *items = heap->items;
    size_t at = 0;
    for (size_t child = 1; child < heap->count; at = child, child = 2 * at + 1) {
        child += child + 1 < heap->count && heap_precedes(&items[child + 1], &items[child]);
        if (!heap_precedes(&items[child], &entry))
            break;
        items[at] = items[child];
    }
    items[at] = entry;
}

static inline struct heap_entry heap_pop(struct heap *heap)
{
    g_assert(heap->count > 0);
    const struct heap_entry least = heap->items[0];
    heap->count--;
    heap_replace_least(heap, heap->items[heap->count]);
    return least;
}

#endif
