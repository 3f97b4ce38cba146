/* Finds the symbol that covers an address. libdw's own search reads the whole table each time. */
#ifndef ANALYZER_SYMBOLS_SYMBOL_TABLE_H
#define ANALYZER_SYMBOLS_SYMBOL_TABLE_H

#include <elfutils/libdwfl.h>
#include <stdint.h>

struct symbol_table;

/* The module must outlive the table. */
struct symbol_table *symbol_table_create(Dwfl_Module *module);
void symbol_table_destroy(struct symbol_table *table);

/* The innermost symbol, demangled, for the caller to free; or NULL. Of aliases it prefers the one
 * with the fewest leading underscores, which is what programs call, and then a global one to a weak
 * one to a local one. */
char *symbol_table_name(struct symbol_table *table, uint64_t address);

#endif
