/* Turns the addresses in `depend` clauses into dependences between siblings, by OpenMP's rules. */
#ifndef ANALYZER_ANALYSIS_GRAPH_ACCESS_H
#define ANALYZER_ANALYSIS_GRAPH_ACCESS_H

#include <glib.h>
#include <stdint.h>

/* What the children of one parent have named so far. Free it with g_hash_table_unref(). */
GHashTable *access_table_create(void);

/* Notes that `task` names an address in a mode (EMBER_ACCESS_IN and the like). Returns the tasks
 * (uint32_t) that must be done before it, perhaps itself among them, valid until the next call. */
const GArray *access_note(GHashTable *table, uint32_t task, uint64_t address, uint64_t mode);

#endif
