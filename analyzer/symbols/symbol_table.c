#include "symbols/symbol_table.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "symbols/demangle.h"
#include "symbols/haskell.h"

struct symbol {
    uint64_t start, end;
    uint64_t furthest_end; /* of this symbol and all before it */
    const char *name;
    int32_t preference, index;
};

/* Sorted by start. Of symbols that start together, the one to prefer comes last. */
struct symbol_table {
    uint32_t count;
    bool is_haskell, is_go;
    struct symbol symbols[];
};

static int by_start(const void *left, const void *right)
{
    const struct symbol *const a = left, *const b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    if (a->end != b->end)
        return a->end > b->end ? -1 : 1;
    return a->preference != b->preference ? a->preference - b->preference : b->index - a->index;
}

static int32_t preference_of(const char *name, const GElf_Sym *symbol)
{
    const int32_t binding = GELF_ST_BIND(symbol->st_info);
    /* A sanitizer's wrapper has libc's name too, by which it would pass for the program's own code.
     */
    const int32_t underscores =
        strstr(name, "__interceptor_") != NULL ? -1 : (int32_t)MIN(strspn(name, "_"), 4);
    return (binding != STB_LOCAL) + (binding == STB_GLOBAL) - 3 * underscores;
}

struct symbol_table *symbol_table_create(Dwfl_Module *module)
{
    const int32_t found = dwfl_module_getsymtab(module), count = MAX(found, 0);
    struct symbol_table *const table =
        g_malloc(sizeof *table + (size_t)count * sizeof table->symbols[0]);
    table->count = 0;
    table->is_haskell = table->is_go = false;
    for (int32_t i = 0; i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr start = 0;
        const char *const name =
            dwfl_module_getsym_info(module, i, &symbol, &start, NULL, NULL, NULL);
        table->is_haskell |= name != NULL && g_str_has_prefix(name, "stg_upd_frame");
        table->is_go |= g_strcmp0(name, "runtime.main") == 0;
        if (name == NULL || name[0] == 0 || symbol.st_size == 0 || symbol.st_shndx == SHN_UNDEF ||
            GELF_ST_TYPE(symbol.st_info) == STT_TLS)
            continue;
        table->symbols[table->count++] = (struct symbol){
            .start = start,
            .end = start + symbol.st_size,
            .name = name,
            .preference = preference_of(name, &symbol),
            .index = i,
        };
    }
    qsort(table->symbols, table->count, sizeof table->symbols[0], by_start);
    uint64_t furthest_end = 0;
    for (uint32_t i = 0; i < table->count; i++)
        table->symbols[i].furthest_end = furthest_end = MAX(furthest_end, table->symbols[i].end);
    return table;
}

void symbol_table_destroy(struct symbol_table *table)
{
    g_free(table);
}

char *symbol_table_name(const struct symbol_table *table, uint64_t address)
{
    uint32_t next = 0;
    BINARY_SEARCH(next, table->count, table->symbols[next].start <= address);
    for (uint32_t after = next; after > 0 && table->symbols[after - 1].furthest_end > address;
         after--) {
        const struct symbol *const symbol = &table->symbols[after - 1];
        if (symbol->end <= address)
            continue;
        /* A dot is part of a name in Go, where elsewhere it starts a compiler's suffix. */
        if (table->is_go && strchr(symbol->name, '.') != NULL)
            return g_strndup(symbol->name,
                             strlen(symbol->name) -
                                 (g_str_has_suffix(symbol->name, ".abi0") ? strlen(".abi0") : 0));
        char *const name = table->is_haskell ? haskell_name(symbol->name) : NULL;
        return name != NULL ? name : demangle_or_trim(symbol->name);
    }
    return table->is_haskell && next > 0 && next < table->count
               ? haskell_local_name(table->symbols[next].name)
               : NULL;
}
