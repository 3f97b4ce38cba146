/* Where one build of HotSpot keeps the fields that a stack is read from. The JVM publishes them for
 * debuggers, in the tables gHotSpotVMStructs and gHotSpotVMTypes. How frames and compressed numbers
 * are laid out is in no table, so only the releases for which that is known are accepted. */
#ifndef ANALYZER_RECORDER_INTERPRETERS_HOTSPOT_LAYOUT_H
#define ANALYZER_RECORDER_INTERPRETERS_HOTSPOT_LAYOUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum hotspot_field {
    /* The addresses of static variables. */
    HS_VERSION,
    HS_HEAPS,
    HS_INTERPRETER,
    HS_CALL_STUB_RETURN,

    /* Offsets in an object, and the sizes of types. */
    HS_ARRAY_LENGTH,
    HS_ARRAY_DATA,
    HS_QUEUE_START,
    HS_QUEUE_BYTES,
    HS_HEAP_MEMORY,
    HS_HEAP_MAP,
    HS_HEAP_SHIFT,
    HS_SPACE_START,
    HS_SPACE_END,
    HS_BLOCK_IS_USED,
    HS_BLOCK_SIZE,
    HS_BLOB_HEADER_BYTES,
    HS_BLOB_FRAME_WORDS,
    HS_BLOB_FRAME_COMPLETE,
    HS_BLOB_CODE,
    HS_BLOB_DATA,
    HS_BLOB_MUTABLE_DATA,
    HS_BLOB_RELOCATION_BYTES,
    HS_NMETHOD_METHOD,
    HS_NMETHOD_ID,
    HS_NMETHOD_ORIGINAL_PC,
    HS_NMETHOD_IMMUTABLE_DATA,
    HS_NMETHOD_METADATA,
    HS_NMETHOD_SCOPES,
    HS_NMETHOD_PCS,
    HS_NMETHOD_PCS_END,
    HS_NMETHOD_SIZE,
    HS_PC_OFFSET,
    HS_PC_SCOPE,
    HS_PC_SIZE,
    HS_METHOD_BODY,
    HS_BODY_POOL,
    HS_BODY_WORDS,
    HS_BODY_FLAGS,
    HS_BODY_CODE_BYTES,
    HS_BODY_NAME,
    HS_BODY_SIZE,
    HS_POOL_CLASS,
    HS_POOL_FILE,
    HS_POOL_SIZE,
    HS_CLASS_NAME,
    HS_SYMBOL_LENGTH,
    HS_SYMBOL_TEXT,
    HS_FIELD_COUNT,
};

/* No size is larger, and a word at any offset lies within this many bytes. */
enum { HOTSPOT_OBJECT_BYTES = 512 };

struct hotspot_layout {
    uint32_t version; /* as in JDK 21 */
    uint64_t value[HS_FIELD_COUNT];
    uint8_t width_bytes[HS_FIELD_COUNT];
};

/* The addresses are those of the two exported variables, in the process of thread `tid`. Returns
 * false for a release or machine that is not known, or tables that make no sense. */
bool hotspot_layout_find(struct hotspot_layout *layout, uint32_t tid, uint64_t structs_address,
                         uint64_t types_address);

/* An unsigned field of an object that has been copied to `bytes`. */
uint64_t hotspot_field(const struct hotspot_layout *layout, const uint8_t *bytes,
                       enum hotspot_field field);

/* The same for an object in the process, or for a static variable with an `object` of 0. Gives 0 if
 * it cannot be read. */
uint64_t hotspot_read(const struct hotspot_layout *layout, uint32_t tid, uint64_t object,
                      enum hotspot_field field);

/* The word at an address in the process, or 0. */
uint64_t hotspot_read_word(uint32_t tid, uint64_t address);

/* Takes a number in HotSpot's compressed form, UNSIGNED5, from `*at`. False if it passes `end`. */
bool hotspot_take_number(uint32_t version, const uint8_t **at, const uint8_t *end,
                         uint32_t *number);

#endif
