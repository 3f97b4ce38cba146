/* One executable or library on disk: its symbols, and its debug information wherever that lies on
 * this machine. Offsets are the addresses that the file itself uses. */
#ifndef ANALYZER_SYMBOLS_MODULE_H
#define ANALYZER_SYMBOLS_MODULE_H

#include <elfutils/libdw.h>
#include <stdbool.h>

#include "symbols/symbols.h"

struct module;

/* NULL if the file cannot be read, or is not the one that ran. Without `separate_debug` no other
 * file is opened: a runtime library's takes longer to unpack than its lines are worth. */
struct module *module_open(const struct code_address *address, bool separate_debug);
void module_close(struct module *module);

/* The symbol that covers the offset, or NULL. */
const char *module_symbol(struct module *module, uint64_t offset);

/* NULL without debug information. Subtract `bias` from an offset to look it up there. */
Dwarf *module_dwarf(struct module *module, uint64_t *bias);

#endif
