#include "preload/openmp/site.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

_Atomic uintptr_t site_runtime_start, site_runtime_bytes;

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
    atomic_store_explicit(&site_runtime_start, start, memory_order_relaxed);
    atomic_store_explicit(&site_runtime_bytes, (uintptr_t)found.dlfo_map_end - start,
                          memory_order_relaxed);
}
