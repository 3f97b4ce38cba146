/* The analyzer's growing array and binary search. GArray serves where speed does not matter; this
 * array is libtrace's EMBER_ARRAY(type), which is typed and inline. As in GLib, running out of
 * memory ends the program. Free `items` to finish. */
#ifndef ANALYZER_BASE_ARRAY_H
#define ANALYZER_BASE_ARRAY_H

#include <glib.h>
#include <stdint.h>

#include "read/array.h"

#define array_reserve(array, wanted)                                                               \
    (G_LIKELY((wanted) <= (array)->capacity) || ember_array_reserve(array, wanted) ? (void)0       \
                                                                                   : g_abort())

/* Adds an item at the end, and gives its address for the caller to fill in. */
#define array_push(array)                                                                          \
    (array_reserve(array, (array)->count + 1), &(array)->items[(array)->count++])

/* Sets `index` to the first of 0 to `count` - 1 at which `is_before`, an expression in `index`, is
 * false; or to `count`. Those at which it is true must all come first. */
#define BINARY_SEARCH(index, count, is_before)                                                     \
    do {                                                                                           \
        uint32_t low_ = 0, high_ = (count);                                                        \
        while ((index) = low_ + (high_ - low_) / 2, low_ < high_) {                                \
            if (is_before)                                                                         \
                low_ = (index) + 1;                                                                \
            else                                                                                   \
                high_ = (index);                                                                   \
        }                                                                                          \
    } while (0)

/* For sorting items that start with an int64_t, such as a time. */
static inline int by_leading_int64(const void *a, const void *b)
{
    return EMBER_ORDER(*(const int64_t *)a, *(const int64_t *)b);
}

#endif
