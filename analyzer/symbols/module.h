/* One executable or library on disk: its symbols, and its debug information wherever that lies.
 * Offsets are the addresses that the file itself uses. */
#ifndef ANALYZER_SYMBOLS_MODULE_H
#define ANALYZER_SYMBOLS_MODULE_H

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <sys/stat.h>

#include "symbols/symbols.h"

struct module;

/* NULL if the file cannot be read, or is not the one that ran. */
struct module *module_open(const struct code_address *address, bool may_download);
void module_close(struct module *module);

/* Whether the open file has been written to, and whether an address with its path and no build id
 * is in another file. */
bool module_was_overwritten(const struct module *module);
bool module_was_replaced(const struct module *module, const struct code_address *address);

/* Whether the file at the address is another than the one that had this status. */
bool module_differs(const struct code_address *address, const struct stat *status);

/* The demangled name of the symbol that covers the offset, for the caller to free; or NULL. */
char *module_name_at(struct module *module, uint64_t offset);

/* Where the function that holds the offset starts, by the index of the unwind tables, which even a
 * stripped file has. Without that it is the offset itself. */
uint64_t module_function_start(struct module *module, uint64_t offset);

/* The rules for unwinding at an offset, to free(), or NULL. */
Dwarf_Frame *module_call_frame(struct module *module, uint64_t offset);

/* NULL without debug information. Subtract `bias` from an offset to look it up there. */
Dwarf *module_dwarf(struct module *module, uint64_t *bias);

#endif
