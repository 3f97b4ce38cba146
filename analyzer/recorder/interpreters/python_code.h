/* Reads the name, file and lines of CPython's code objects from another process. Every pointer and
 * length that it finds there is checked or bounded. It copies no other string of the program's. */
#ifndef ANALYZER_RECORDER_INTERPRETERS_PYTHON_CODE_H
#define ANALYZER_RECORDER_INTERPRETERS_PYTHON_CODE_H

#include <emberline/events.h>
#include <glib.h>

#include "recorder/interpreters/python_layout.h"

/* The code objects of one process that have been read lately. */
struct python_codes;

/* `code_type` is the address of PyCode_Type in the process of `tid`. The layout is borrowed. */
struct python_codes *python_codes_create(const struct python_layout *layout, uint64_t code_type,
                                         uint32_t tid);
void python_codes_destroy(struct python_codes *codes);

/* Sets the name, file, line and `system` of a frame that is at `instruction` of the code object at
 * `address`. The texts last until the next call. False if no code object is there. */
bool python_codes_describe(struct python_codes *codes, uint32_t tid, uint64_t address,
                           uint64_t instruction, ember_frame_info *frame);

/* The line of the instruction with this index, by a table in the form of co_linetable. An
 * instruction that has none gets that of the one before. 0 if the table does not reach so far. */
uint32_t python_line_of(const uint8_t *table, size_t size_bytes, uint32_t first_line,
                        uint64_t index);

#endif
