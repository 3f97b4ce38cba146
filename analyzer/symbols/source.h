/* Finds the source of an address in a module's DWARF. libdw's own look-ups miss what clang writes
 * (no .debug_aranges) and functions that lie inside namespaces or other functions, so this keeps
 * sorted ranges of its own, made for each compilation unit when it is first needed. */
#ifndef ANALYZER_SYMBOLS_SOURCE_H
#define ANALYZER_SYMBOLS_SOURCE_H

#include <elfutils/libdw.h>
#include <emberline/events.h>
#include <glib.h>

struct source;

/* `dwarf` must outlive the result. `path` is the module's, and a .dwp file may lie beside it. The
 * strings of every site go into `strings`. */
struct source *source_create(Dwarf *dwarf, const char *path, GStringChunk *strings);
void source_destroy(struct source *source);

/* Appends to `sites`, of ember_site_info, the place of an instruction and then the place of each
 * call that was inlined to bring it there. Appends nothing if the address has no line. A name is
 * empty if only the line is known. */
void source_of_instruction(struct source *source, uint64_t address, GArray *sites);

/* The function that holds an address, and into which any others there were inlined. */
bool source_function_at(struct source *source, uint64_t address, Dwarf_Die *function);

/* The line that a function starts on. False if it has none. */
bool source_of_entry(struct source *source, uint64_t address, ember_site_info *site);

#endif
