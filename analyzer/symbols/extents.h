/* Finds the symbol that covers an address. libdw's own search reads the whole table each time. */
#ifndef ANALYZER_SYMBOLS_EXTENTS_H
#define ANALYZER_SYMBOLS_EXTENTS_H

#include <elfutils/libdwfl.h>
#include <stdint.h>

struct extents;

/* The module must outlive it. */
struct extents *extents_create(Dwfl_Module *module);
void extents_destroy(struct extents *extents);

/* The innermost symbol, or NULL. Of aliases a global one comes first, then a weak one. */
const char *extents_find(const struct extents *extents, uint64_t address);

#endif
