/* How GCC's code passes tasks and dependences to libgomp. The recorder's wrappers and those of the
 * race detector both read them through this. */
#ifndef EMBER_PRELOAD_OPENMP_GOMP_ABI_H
#define EMBER_PRELOAD_OPENMP_GOMP_ABI_H

#include <emberline/events.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef unsigned long long ullong;
typedef void (*body_function)(void *data);
typedef void (*copy_function)(void *to, void *from);

enum {
    FLAG_FINAL = 1 << 1,
    FLAG_DEPEND = 1 << 3,
    FLAG_PRIORITY = 1 << 4,
    FLAG_UP = 1 << 8,
    FLAG_GRAINSIZE = 1 << 9,
    FLAG_IF = 1 << 10,
    FLAG_NOGROUP = 1 << 11,
    FLAG_REDUCTION = 1 << 12,
    FLAG_DETACH = 1 << 13,
    FLAG_STRICT = 1 << 14,
};

/* Older compilers pass fewer arguments. Their flags then keep the rest from being used. */
#define TASK_PARAMETERS                                                                            \
    body_function body, void *data, copy_function copy, long size, long align, bool deferrable,    \
        unsigned flags, void **depend, int priority, void *event
#define TASK_ARGUMENTS body, data, copy, size, align, deferrable, flags, depend, priority, event

/* A doacross wait has an argument for each loop of its nest. A nest deeper than this, with two
 * iterations at each level, would have more than any program could run. */
enum { MAX_NEST = 64 };

/* clang-format off */
#define EIGHT(list, at) list[at], list[at + 1], list[at + 2], list[at + 3],                        \
                        list[at + 4], list[at + 5], list[at + 6], list[at + 7]
/* clang-format on */

struct gomp_dependence {
    const void *address;
    uint32_t mode; /* EMBER_ACCESS_* */
};

/* The list is {all, out, addresses...} or else {0, all, out, mutex, in, addresses..., objects...},
 * with the addresses in the order of their counts. An object is an address and a kind.
 * omp_all_memory is an `out` on the address NULL. */
static inline uintptr_t gomp_dependence_count(void *const *list)
{
    return (uintptr_t)list[list[0] == NULL];
}

static inline struct gomp_dependence gomp_dependence_at(void *const *list, uintptr_t index)
{
    const bool is_long = list[0] == NULL;
    const uintptr_t out_end = (uintptr_t)list[1 + is_long];
    const uintptr_t mutex_end = out_end + (is_long ? (uintptr_t)list[3] : 0);
    void *const *const entry = list[(is_long ? 5 : 2) + index];
    if (!is_long || index < mutex_end + (uintptr_t)list[4])
        return (struct gomp_dependence){entry, index < out_end     ? EMBER_ACCESS_OUT
                                               : index < mutex_end ? EMBER_ACCESS_MUTEX
                                                                   : EMBER_ACCESS_IN};
    const uintptr_t kind = (uintptr_t)entry[1];
    return (struct gomp_dependence){entry[0], kind == 1   ? EMBER_ACCESS_IN
                                              : kind == 4 ? EMBER_ACCESS_MUTEX
                                              : kind == 5 ? EMBER_ACCESS_SET
                                                          : EMBER_ACCESS_OUT};
}

#endif
