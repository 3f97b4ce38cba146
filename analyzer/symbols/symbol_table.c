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
    int32_t binding, index;
};

/* A short run asks for so few names that to read the whole table for each is quicker than a sort.
 */
enum { UNSORTED_LOOKUPS = 64 };

/* It is sorted by start. Of symbols that start together, the one to prefer comes last. */
struct symbol_table {
    uint32_t count, lookup_count;
    bool is_sorted, is_haskell, is_go;
    struct symbol symbols[];
};

static int32_t preference_of(const struct symbol *symbol)
{
    /* A sanitizer's wrapper has libc's name too, by which it would pass for the program's own code.
     */
    const int32_t underscores = strstr(symbol->name, "__interceptor_") != NULL
                                    ? -1
                                    : (int32_t)MIN(strspn(symbol->name, "_"), 4);
    return (symbol->binding != STB_LOCAL) + (symbol->binding == STB_GLOBAL) - 3 * underscores;
}

static int by_start(const void *left, const void *right)
{
    const struct symbol *const a = left, *const b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    if (a->end != b->end)
        return a->end > b->end ? -1 : 1;
    const int32_t difference = preference_of(a) - preference_of(b);
    return difference != 0 ? difference : b->index - a->index;
}

struct symbol_table *symbol_table_create(Dwfl_Module *module)
{
    const int32_t found = dwfl_module_getsymtab(module), count = MAX(found, 0);
    struct symbol_table *const table =
        g_malloc(sizeof *table + (size_t)count * sizeof table->symbols[0]);
    table->count = table->lookup_count = 0;
    table->is_sorted = table->is_haskell = table->is_go = false;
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
            .binding = GELF_ST_BIND(symbol.st_info),
            .index = i,
        };
    }
    return table;
}

void symbol_table_destroy(struct symbol_table *table)
{
    g_free(table);
}

static void sort(struct symbol_table *table)
{
    qsort(table->symbols, table->count, sizeof table->symbols[0], by_start);
    uint64_t furthest_end = 0;
    for (uint32_t i = 0; i < table->count; i++)
        table->symbols[i].furthest_end = furthest_end = MAX(furthest_end, table->symbols[i].end);
    table->is_sorted = true;
}

static const struct symbol *scan(const struct symbol_table *table, uint64_t address)
{
    const struct symbol *best = NULL;
    for (const struct symbol *symbol = table->symbols; symbol < table->symbols + table->count;
         symbol++)
        if (symbol->start <= address && address < symbol->end &&
            (best == NULL || by_start(best, symbol) < 0))
            best = symbol;
    return best;
}

static char *name_of(const struct symbol_table *table, const struct symbol *symbol)
{
    /* A dot is part of a name in Go, where elsewhere it starts a compiler's suffix. */
    if (table->is_go && strchr(symbol->name, '.') != NULL)
        return g_strndup(symbol->name,
                         strlen(symbol->name) -
                             (g_str_has_suffix(symbol->name, ".abi0") ? strlen(".abi0") : 0));
    char *const name = table->is_haskell ? haskell_name(symbol->name) : NULL;
    return name != NULL ? name : demangle_or_trim(symbol->name);
}

char *symbol_table_name(struct symbol_table *table, uint64_t address)
{
    if (!table->is_sorted && (table->is_haskell || ++table->lookup_count > UNSORTED_LOOKUPS))
        sort(table);
    if (!table->is_sorted) {
        const struct symbol *const symbol = scan(table, address);
        return symbol != NULL ? name_of(table, symbol) : NULL;
    }
    uint32_t next = 0;
    BINARY_SEARCH(next, table->count, table->symbols[next].start <= address);
    for (uint32_t after = next; after > 0 && table->symbols[after - 1].furthest_end > address;
         after--)
        if (address < table->symbols[after - 1].end)
            return name_of(table, &table->symbols[after - 1]);
    return table->is_haskell && next > 0 && next < table->count
               ? haskell_local_name(table->symbols[next].name)
               : NULL;
}
