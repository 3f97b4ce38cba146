/* Reads the name, file and lines of a JVM's methods from another process. Every pointer and length
 * that it finds there is checked or bounded. It copies no other string of the program's. */
#ifndef ANALYZER_RECORDER_INTERPRETERS_HOTSPOT_METHOD_H
#define ANALYZER_RECORDER_INTERPRETERS_HOTSPOT_METHOD_H

#include "recorder/interpreters/hotspot_layout.h"
#include "recorder/sampling/code_file.h"

/* The methods of one process that have been read lately. */
struct hotspot_methods;

/* Both are borrowed. The frames that it gives belong to `file`. */
struct hotspot_methods *hotspot_methods_create(const struct hotspot_layout *layout,
                                               struct code_file *file);
void hotspot_methods_destroy(struct hotspot_methods *methods);

#define HOTSPOT_NO_INDEX UINT32_MAX

/* The frame of the Method at `address`, at the bytecode with this index, or else with no line. NULL
 * if there is no such method or bytecode. */
struct instruction *hotspot_methods_at_index(struct hotspot_methods *methods, uint32_t tid,
                                             uint64_t address, uint32_t index);

/* The same by the bytecode's address, as the interpreter keeps it. That is 0 in a native method. */
struct instruction *hotspot_methods_at_pointer(struct hotspot_methods *methods, uint32_t tid,
                                               uint64_t address, uint64_t pointer);

#endif
