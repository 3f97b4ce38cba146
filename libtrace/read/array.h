/* Growing arrays, for a library that has only libc. */
#ifndef EMBER_READ_ARRAY_H
#define EMBER_READ_ARRAY_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* All zero is empty; free `items` to finish. */
#define EMBER_ARRAY(type)                                                                          \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

/* Makes room for `wanted` items, and keeps the array as it was if it cannot. */
#define ember_array_reserve(array, wanted)                                                         \
    ember_array_grow(&(array)->items, &(array)->capacity, wanted, sizeof *(array)->items)

#define ember_array_add(array, item)                                                               \
    (ember_array_reserve(array, (array)->count + 1) &&                                             \
     ((array)->items[(array)->count++] = (item), true))

static inline bool ember_array_grow(void *items_pointer, size_t *capacity, size_t wanted,
                                    size_t item_bytes)
{
    if (wanted <= *capacity && *capacity > 0)
        return true;
    void *items = NULL;
    memcpy(&items, items_pointer, sizeof items);
    const size_t roomy = wanted + *capacity / 2 + 1;
    items = reallocarray(items, roomy, item_bytes);
    if (items == NULL)
        return false;
    memcpy(items_pointer, &items, sizeof items);
    *capacity = roomy;
    return true;
}

/* As qsort(), but it costs only one look at items that are in order already, as they often are. */
static inline void ember_sort(void *items, size_t count, size_t item_bytes,
                              int (*compare)(const void *, const void *))
{
    for (const char *item = items; count > 1 && item < (char *)items + (count - 1) * item_bytes;
         item += item_bytes) {
        if (compare(item, item + item_bytes) > 0) {
            qsort(items, count, item_bytes, compare);
            return;
        }
    }
}

/* For qsort: the order of two numbers. */
#define EMBER_ORDER(a, b) (((a) > (b)) - ((a) < (b)))

#endif
