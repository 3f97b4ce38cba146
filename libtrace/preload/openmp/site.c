#include "preload/openmp/site.h"

#include <dlfcn.h>
#include <link.h>
#include <stdatomic.h>
#include <string.h>

/* The linker defines these. */
extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char __etext[] __attribute__((visibility("hidden")));

/* Relaxed: a runtime sets them as it starts, before it has threads. */
static _Atomic uintptr_t runtime_start, runtime_bytes;

bool site_is_own(const void *code)
{
    return (uintptr_t)code >= (uintptr_t)__ehdr_start && (uintptr_t)code < (uintptr_t)__etext;
}

bool site_is_programs(const void *caller)
{
    return caller != NULL && !site_is_own(caller) &&
           (uintptr_t)caller - atomic_load_explicit(&runtime_start, memory_order_relaxed) >=
               atomic_load_explicit(&runtime_bytes, memory_order_relaxed);
}

ember_site site_of_call(const void *caller)
{
    return site_is_programs(caller) ? ember_site_of_code(EMBER_CODE_RETURN, caller)
                                    : frame_top()->site;
}

void site_exclude_runtime(const void *code)
{
    struct dl_find_object found;
    if (_dl_find_object((void *)code, &found) != 0)
        return;
    const char *name = basename(found.dlfo_link_map->l_name);
    if (strncmp(name, "libomp", 6) != 0 && strncmp(name, "libiomp", 7) != 0 &&
        strncmp(name, "libgomp", 7) != 0)
        return;
    const uintptr_t start = (uintptr_t)found.dlfo_map_start;
    atomic_store_explicit(&runtime_start, start, memory_order_relaxed);
    atomic_store_explicit(&runtime_bytes, (uintptr_t)found.dlfo_map_end - start,
                          memory_order_relaxed);
}
