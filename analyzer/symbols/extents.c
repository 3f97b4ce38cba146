#include "symbols/extents.h"

#include <glib.h>
#include <stdlib.h>

struct extent {
    uint64_t start, end;
    uint64_t reach; /* the furthest end of this and all before it */
    const char *name;
    int32_t rank, index;
};

/* By start, and with the one to prefer last. */
struct extents {
    size_t count;
    struct extent all[];
};

static int by_start(const void *left, const void *right)
{
    const struct extent *const a = left, *const b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    if (a->end != b->end)
        return a->end > b->end ? -1 : 1;
    return a->rank != b->rank ? a->rank - b->rank : b->index - a->index;
}

struct extents *extents_create(Dwfl_Module *module)
{
    const int32_t found = dwfl_module_getsymtab(module), count = MAX(found, 0);
    struct extents *const extents =
        g_malloc(sizeof *extents + (size_t)count * sizeof extents->all[0]);
    extents->count = 0;
    for (int32_t i = 0; i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr start = 0;
        const char *const name =
            dwfl_module_getsym_info(module, i, &symbol, &start, NULL, NULL, NULL);
        if (name == NULL || name[0] == 0 || symbol.st_size == 0 || symbol.st_shndx == SHN_UNDEF ||
            GELF_ST_TYPE(symbol.st_info) == STT_TLS)
            continue;
        const int32_t binding = GELF_ST_BIND(symbol.st_info);
        extents->all[extents->count++] = (struct extent){
            .start = start,
            .end = start + symbol.st_size,
            .name = name,
            .rank = (binding != STB_LOCAL) + (binding == STB_GLOBAL),
            .index = i,
        };
    }
    qsort(extents->all, extents->count, sizeof extents->all[0], by_start);
    uint64_t reach = 0;
    for (size_t i = 0; i < extents->count; i++)
        extents->all[i].reach = reach = MAX(reach, extents->all[i].end);
    return extents;
}

void extents_destroy(struct extents *extents)
{
    g_free(extents);
}

const char *extents_find(const struct extents *extents, uint64_t address)
{
    size_t low = 0;
    for (size_t high = extents->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (extents->all[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low > 0 && extents->all[low - 1].reach > address; low--)
        if (extents->all[low - 1].end > address)
            return extents->all[low - 1].name;
    return NULL;
}
