#include "preload/threads/runtime.h"

#include <dlfcn.h>
#include <link.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>

/* A range of code is packed into one word, so that no thread or signal handler can see half of it.
 */
enum { PAGE_BITS = 12, LENGTH_BITS = 19 };
#define MOST_PAGES ((UINT64_C(1) << LENGTH_BITS) - 1)

/* Where each runtime, and some module that is none, was last found: its first page, above its
 * length in pages. A collector asks while the world is stopped and the caches are cold, when a
 * look-up by name takes a microsecond. Relaxed: dlclose orders the threads that care. */
static _Atomic uint64_t ranges[RUNTIME_COUNT];

static const struct {
    const char *stem;
    enum runtime runtime;
} libraries[] = {
    {"libgomp", RUNTIME_OPENMP},
    {"libomp", RUNTIME_OPENMP},
    {"libiomp5", RUNTIME_OPENMP},
    {"libgc", RUNTIME_BOEHM},
};

bool runtime_is_emberline(const char *path)
{
    const char *const name = basename(path);
    return strncmp(name, "libemberline.so", strlen("libemberline.so")) == 0 ||
           (strncmp(name, "libemberline-", strlen("libemberline-")) == 0 &&
            strstr(name, "-reader") == NULL);
}

static enum runtime runtime_named(const char *path)
{
    const char *const name = basename(path);

    /* A bundled copy has a name like libgomp-a34b3233.so.1. */
    const size_t length = strcspn(name, ".-");
    for (size_t i = 0; i < sizeof libraries / sizeof libraries[0]; i++)
        if (strncmp(name, libraries[i].stem, length) == 0 && libraries[i].stem[length] == '\0')
            return libraries[i].runtime;
    return RUNTIME_NONE;
}

static bool is_known_as(enum runtime runtime, const void *code)
{
    const uint64_t range = atomic_load_explicit(&ranges[runtime], memory_order_relaxed);
    return ((uintptr_t)code >> PAGE_BITS) - (range >> LENGTH_BITS) < (range & MOST_PAGES);
}

enum runtime runtime_known_at(const void *code)
{
    for (enum runtime runtime = RUNTIME_NONE + 1; runtime < RUNTIME_COUNT; runtime++)
        if (is_known_as(runtime, code))
            return runtime;
    return RUNTIME_NONE;
}

static enum runtime look_up(const void *code)
{
    struct dl_find_object found;
    if (_dl_find_object((void *)code, &found) != 0)
        return RUNTIME_NONE;
    const enum runtime runtime = runtime_named(found.dlfo_link_map->l_name);
    const uint64_t first = (uintptr_t)found.dlfo_map_start >> PAGE_BITS;
    const uint64_t length = ((uintptr_t)found.dlfo_map_end >> PAGE_BITS) - first;
    if (length <= MOST_PAGES)
        atomic_store_explicit(&ranges[runtime], first << LENGTH_BITS | length,
                              memory_order_relaxed);
    return runtime;
}

enum runtime runtime_at(const void *code)
{
    const enum runtime known = runtime_known_at(code);
    return known != RUNTIME_NONE || is_known_as(RUNTIME_NONE, code) ? known : look_up(code);
}

void runtime_forget_all(void)
{
    for (size_t i = 0; i < RUNTIME_COUNT; i++)
        atomic_store_explicit(&ranges[i], 0, memory_order_relaxed);
}
