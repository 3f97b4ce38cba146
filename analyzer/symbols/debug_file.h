/* Finds the separate file that holds a module's debug information. Both functions are libdwfl's
 * find_debuginfo callback, and give only a file of the very same build. */
#ifndef ANALYZER_SYMBOLS_DEBUG_FILE_H
#define ANALYZER_SYMBOLS_DEBUG_FILE_H

#include <elfutils/libdwfl.h>
#include <stdbool.h>

/* By build id under /usr/lib/debug, and then by the name in the module's .gnu_debuglink. */
int debug_file_find_locally(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base,
                            const char *file, const char *link, GElf_Word crc, char **found);

/* The same, and then from the debuginfod servers in DEBUGINFOD_URLS, if it names any. */
int debug_file_find_or_download(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base,
                                const char *file, const char *link, GElf_Word crc, char **found);

bool debug_file_has_build_id(Dwfl_Module *module, const void *id, size_t id_bytes);

#endif
