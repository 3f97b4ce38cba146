/* The blocks that hold call stacks. See "Stacks" in format-spec/README.md.
 *
 * A run has one table of stacks, which all its streams share. The table's entries are texts,
 * frames, stacks and aliases. They are numbered together, and each refers only to earlier ones. */
#ifndef EMBER_FORMAT_STACK_BLOCK_H
#define EMBER_FORMAT_STACK_BLOCK_H

#include "format/encoder.h"

/* The numbers below this are the empty stacks, one for each enum ember_unwind. As a text, 0 is "".
 */
enum { EMBER_FIRST_ENTRY = EMBER_UNWIND_CUT + 1 };

/* A reference to one of this many entries just before its own is stored as a distance. */
enum { EMBER_NEAR_ENTRIES = 8 };

enum ember_entry_kind { EMBER_ENTRY_TEXT, EMBER_ENTRY_FRAME, EMBER_ENTRY_STACK, EMBER_ENTRY_ALIAS };

enum { EMBER_FRAME_INLINED = 1, EMBER_FRAME_SYSTEM = 2 };

struct ember_stored_frame {
    uint32_t name, file, module; /* numbers of texts */
    uint32_t line, flags;
};

struct ember_stored_stack {
    uint32_t caller; /* the stack without its innermost frame */
    uint32_t frame;
};

/* Another number for a stack. It lets a writer use a number before the stack has its final names.
 */
struct ember_stored_alias {
    uint32_t stack;
    uint32_t replaced; /* an earlier alias that now stands for this stack too, or 0 */
};

struct ember_table_entry {
    enum ember_entry_kind kind;
    union {
        const char *text;
        struct ember_stored_frame frame;
        struct ember_stored_stack stack;
        struct ember_stored_alias alias;
    };
};

/* Encodes the entries from *next up to `end`, or as many as fit in a block, and moves *next past
 * them. */
struct ember_block ember_encode_stacks(struct ember_encoder *encoder, struct ember_stream *stream,
                                       struct ember_table_entry (*entry)(const void *table,
                                                                         uint32_t number),
                                       const void *table, uint32_t *next, uint32_t end);

/* Where a stream's writer gets the blocks of its run's table. After each chunk, and before the end
 * block with `is_ending` set, the writer calls `next_block` and writes what it gives until it
 * returns false. The writers of several streams may do so at once. */
struct ember_stack_source {
    bool (*next_block)(void *table, struct ember_encoder *encoder, struct ember_stream *stream,
                       bool is_ending, struct ember_block *block);
    void *table;
};

#endif
