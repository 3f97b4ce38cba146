/* A table of call stacks, in which equal ones share a number. The reader keeps a trace's stacks in
 * one. So does a writer, which then takes its blocks from ember_stacks_source().
 *
 * Any number of threads may add to a table and take blocks from it at once. ember_stacks_get()
 * takes no lock, so call it only while nothing is being added. */
#ifndef EMBER_READ_STACKS_H
#define EMBER_READ_STACKS_H

#include <emberline/reader.h>

#include "format/stack_block.h"

/* The most entries in a table: texts, frames and stacks together. A recording's limit is the lower,
 * so that every recording can be read, and several can be merged. */
enum { EMBER_RECORDED_STACK_LIMIT = 4000000, EMBER_READ_STACK_LIMIT = 32000000 };

/* A table's texts may take this many bytes for each entry of its limit. */
enum { EMBER_TEXT_BYTES_PER_ENTRY = 32 };

/* The most that the names, files and modules of one stack's frames may take together. */
enum { EMBER_MAX_STACK_TEXT_BYTES = 192 << 10 };

struct ember_stacks;

struct ember_stacks *ember_stacks_create(uint32_t limit); /* NULL without memory */
void ember_stacks_destroy(struct ember_stacks *stacks);

/* Returns the number of a stack, for a field of an event. `frames` are innermost first, and their
 * strings are copied. A stack that is too deep or too long loses its outer frames, and is marked as
 * cut. When the table is nearly full, a new stack keeps its innermost frame alone. When it is quite
 * full, or memory runs out, a new stack is empty and cut. */
uint32_t ember_stacks_add(struct ember_stacks *stacks, const ember_frame_info *frames,
                          uint32_t count, enum ember_unwind unwind);

/* The same in two steps, for a caller that remembers the numbers of its frames. A frame that finds
 * no room gets 0, and a stack is cut there. */
uint32_t ember_stacks_add_frame(struct ember_stacks *stacks, const ember_frame_info *frame);
uint32_t ember_stacks_add_numbered(struct ember_stacks *stacks, const uint32_t *frames,
                                   uint32_t count, enum ember_unwind unwind);

/* Adds a text, frame or stack, whose references must be to entries of the right kinds in this
 * table. Returns 0 if it finds no room. */
uint32_t ember_stacks_add_entry(struct ember_stacks *stacks, const struct ember_table_entry *entry);

/* For writers. Returns a new number that events may use as a stack's, or 0 if there is no room. */
uint32_t ember_stacks_add_alias(struct ember_stacks *stacks, struct ember_stored_alias alias);

/* Whether a stack has lost frames for want of room. */
bool ember_stacks_overflowed(struct ember_stacks *stacks);

/* One more than the highest number in use. */
uint32_t ember_stacks_end(const struct ember_stacks *stacks);

/* A number that is no stack's gives the empty, broken stack. */
const ember_stack_info *ember_stacks_get(const struct ember_stacks *stacks, uint32_t number);

/* Gives each entry twice: soon after it is added, and again among many. So damage to one block
 * costs no stack. The ids of the streams that take from it must start with the same run. */
struct ember_stack_source ember_stacks_source(struct ember_stacks *stacks);

#endif
