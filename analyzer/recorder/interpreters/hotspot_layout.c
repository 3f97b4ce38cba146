#include "recorder/interpreters/hotspot_layout.h"

#include <glib.h>
#include <string.h>

#include "recorder/sampling/memory.h"
#include "recorder/sampling/registers.h"

enum { OLDEST_VERSION = 17, NEWEST_VERSION = 25, MAX_ENTRIES = 10000, NAME_BYTES = 48 };

/* A field has one row for each name that it has had. A row without a name is for the type's size.
 * `since` and `until` are the first and last releases that need the field, or 0 for no limit. */
static const struct row {
    const char *type, *name;
    enum hotspot_field field;
    uint8_t width_bytes; /* of a field that has been narrowed over the releases, the least */
    uint8_t since, until;
} rows[] = {
    {"Abstract_VM_Version", "_vm_major_version", HS_VERSION, 4, 0, 0},
    {"CodeCache", "_heaps", HS_HEAPS, 8, 0, 0},
    {"AbstractInterpreter", "_code", HS_INTERPRETER, 8, 0, 0},
    {"StubRoutines", "_call_stub_return_address", HS_CALL_STUB_RETURN, 8, 0, 0},
    {"GrowableArrayBase", "_len", HS_ARRAY_LENGTH, 4, 0, 0},
    {"GrowableArray<int>", "_data", HS_ARRAY_DATA, 8, 0, 0},
    {"StubQueue", "_stub_buffer", HS_QUEUE_START, 8, 0, 0},
    {"StubQueue", "_buffer_limit", HS_QUEUE_BYTES, 4, 0, 0},
    {"CodeHeap", "_memory", HS_HEAP_MEMORY, 0, 0, 0},
    {"CodeHeap", "_segmap", HS_HEAP_MAP, 0, 0, 0},
    {"CodeHeap", "_log2_segment_size", HS_HEAP_SHIFT, 1, 0, 0},
    {"VirtualSpace", "_low_boundary", HS_SPACE_START, 8, 0, 0},
    {"VirtualSpace", "_high_boundary", HS_SPACE_END, 8, 0, 0},
    {"HeapBlock::Header", "_used", HS_BLOCK_IS_USED, 1, 0, 0},
    {"HeapBlock", NULL, HS_BLOCK_SIZE, 0, 0, 0},
    {"CodeBlob", "_header_size", HS_BLOB_HEADER_BYTES, 2, 0, 0},
    {"CodeBlob", "_frame_size", HS_BLOB_FRAME_WORDS, 4, 0, 0},
    {"CodeBlob", "_frame_complete_offset", HS_BLOB_FRAME_COMPLETE, 2, 0, 0},
    {"CodeBlob", "_code_begin", HS_BLOB_CODE, 8, 0, 22},
    {"CodeBlob", "_code_offset", HS_BLOB_CODE, 4, 23, 0},
    {"CodeBlob", "_data_offset", HS_BLOB_DATA, 4, 23, 24},
    {"CodeBlob", "_mutable_data", HS_BLOB_MUTABLE_DATA, 8, 25, 0},
    {"CodeBlob", "_relocation_size", HS_BLOB_RELOCATION_BYTES, 4, 25, 0},
    {"CompiledMethod", "_method", HS_NMETHOD_METHOD, 8, 0, 22},
    {"CompiledMethod", "_scopes_data_begin", HS_NMETHOD_SCOPES, 8, 0, 22},
    {"nmethod", "_method", HS_NMETHOD_METHOD, 8, 23, 0},
    {"nmethod", "_compile_id", HS_NMETHOD_ID, 4, 0, 0},
    {"nmethod", "_orig_pc_offset", HS_NMETHOD_ORIGINAL_PC, 4, 0, 0},
    {"nmethod", "_immutable_data", HS_NMETHOD_IMMUTABLE_DATA, 8, 23, 0},
    {"nmethod", "_metadata_offset", HS_NMETHOD_METADATA, 4, 0, 22},
    {"nmethod", "_metadata_offset", HS_NMETHOD_METADATA, 2, 23, 24},
    {"nmethod", "_scopes_data_offset", HS_NMETHOD_SCOPES, 4, 23, 0},
    {"nmethod", "_scopes_pcs_offset", HS_NMETHOD_PCS, 4, 0, 0},
    {"nmethod", "_dependencies_offset", HS_NMETHOD_PCS_END, 4, 0, 22},
    {"nmethod", "_scopes_data_offset", HS_NMETHOD_PCS_END, 4, 23, 0},
    {"nmethod", NULL, HS_NMETHOD_SIZE, 0, 0, 0},
    {"PcDesc", "_pc_offset", HS_PC_OFFSET, 4, 0, 0},
    {"PcDesc", "_scope_decode_offset", HS_PC_SCOPE, 4, 0, 0},
    {"PcDesc", NULL, HS_PC_SIZE, 0, 0, 0},
    {"Method", "_constMethod", HS_METHOD_BODY, 8, 0, 0},
    {"ConstMethod", "_constants", HS_BODY_POOL, 8, 0, 0},
    {"ConstMethod", "_constMethod_size", HS_BODY_WORDS, 4, 0, 0},
    {"ConstMethod", "_flags", HS_BODY_FLAGS, 1, 0, 20},
    {"ConstMethod", "_flags._flags", HS_BODY_FLAGS, 1, 21, 0},
    {"ConstMethod", "_code_size", HS_BODY_CODE_BYTES, 2, 0, 0},
    {"ConstMethod", "_name_index", HS_BODY_NAME, 2, 0, 0},
    {"ConstMethod", NULL, HS_BODY_SIZE, 0, 0, 0},
    {"ConstantPool", "_pool_holder", HS_POOL_CLASS, 8, 0, 0},
    {"ConstantPool", "_source_file_name_index", HS_POOL_FILE, 2, 0, 0},
    {"ConstantPool", NULL, HS_POOL_SIZE, 0, 0, 0},
    {"Klass", "_name", HS_CLASS_NAME, 8, 0, 0},
    {"Symbol", "_length", HS_SYMBOL_LENGTH, 2, 0, 0},
    {"Symbol", "_body", HS_SYMBOL_TEXT, 0, 0, 0},
};

#define NOT_FOUND UINT64_MAX

/* An entry of either table starts with its type's name. These are the indexes of its other words.
 */
enum { ENTRY_NAME = 1, ENTRY_OFFSET_OR_SIZE = 4, ENTRY_ADDRESS = 5 };
enum { TYPE_ENTRY_WORDS = 5, STRUCT_ENTRY_WORDS = 6 };

static void match_entry(uint32_t tid, const char *type, const uint64_t *entry, bool is_type,
                        uint64_t *found)
{
    char name[NAME_BYTES] = "";
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        if ((rows[i].name == NULL) != is_type || strcmp(rows[i].type, type) != 0)
            continue;
        if (!is_type && name[0] == '\0' &&
            !memory_read_string(tid, entry[ENTRY_NAME], name, sizeof name))
            return;
        if (is_type || strcmp(rows[i].name, name) == 0)
            found[i] =
                entry[rows[i].field <= HS_CALL_STUB_RETURN ? ENTRY_ADDRESS : ENTRY_OFFSET_OR_SIZE];
    }
}

/* Sets the element of `found` for each row that the table has. */
static void read_table(uint32_t tid, uint64_t variable, bool is_types, uint64_t *found)
{
    const uint32_t word_count = is_types ? TYPE_ENTRY_WORDS : STRUCT_ENTRY_WORDS;
    struct stack_memory table;
    stack_memory_init_live(&table, tid);
    uint64_t address = hotspot_read_word(tid, variable), type_address = 0;
    char type[NAME_BYTES] = "";
    for (uint32_t i = 0; i < MAX_ENTRIES; i++) {
        uint64_t entry[STRUCT_ENTRY_WORDS] = {0};
        for (uint32_t j = 0; j < word_count; j++, address += sizeof entry[0])
            if (!stack_memory_read(&table, address, &entry[j]) || entry[0] == 0)
                return;
        if (entry[0] != type_address && !memory_read_string(tid, entry[0], type, sizeof type))
            type[0] = '\0';
        type_address = entry[0];
        match_entry(tid, type, entry, is_types, found);
    }
}

bool hotspot_layout_find(struct hotspot_layout *layout, uint32_t tid, uint64_t structs_address,
                         uint64_t types_address)
{
    uint64_t found[G_N_ELEMENTS(rows)];
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        found[i] = NOT_FOUND;
    read_table(tid, structs_address, false, found);
    read_table(tid, types_address, true, found);
    *layout = (struct hotspot_layout){0};
    const uint32_t version = layout->version = (uint32_t)hotspot_read_word(tid, found[0]);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        const struct row *const row = &rows[i];
        if (version < row->since || (row->until != 0 && version > row->until))
            continue;
        if (found[i] == NOT_FOUND || (row->name == NULL && found[i] == 0) ||
            (row->field > HS_CALL_STUB_RETURN &&
             found[i] > HOTSPOT_OBJECT_BYTES - sizeof(uint64_t)))
            return false;
        layout->value[row->field] = found[i];
        layout->width_bytes[row->field] = row->width_bytes;
    }
    return NATIVE_MACHINE == EM_X86_64 && version >= OLDEST_VERSION && version <= NEWEST_VERSION;
}

uint64_t hotspot_field(const struct hotspot_layout *layout, const uint8_t *bytes,
                       enum hotspot_field field)
{
    uint64_t value = 0;
    memcpy(&value, bytes + layout->value[field], layout->width_bytes[field]);
    return value;
}

uint64_t hotspot_read(const struct hotspot_layout *layout, uint32_t tid, uint64_t object,
                      enum hotspot_field field)
{
    uint64_t value = 0;
    return memory_read(tid, object + layout->value[field], &value, layout->width_bytes[field])
               ? value
               : 0;
}

uint64_t hotspot_read_word(uint32_t tid, uint64_t address)
{
    uint64_t word = 0;
    return memory_read(tid, address, &word, sizeof word) ? word : 0;
}

bool hotspot_take_number(uint32_t version, const uint8_t **at, const uint8_t *end, uint32_t *number)
{
    enum { MAX_BYTES = 5, BITS_PER_BYTE = 6, FIRST_HIGH_BYTE = 192 };
    const uint32_t lowest_byte = version >= 20;
    *number = 0;
    for (uint32_t i = 0; *at < end && **at >= lowest_byte; i++) {
        const uint32_t byte = *(*at)++;
        *number += (byte - lowest_byte) << (BITS_PER_BYTE * i);
        if (byte < FIRST_HIGH_BYTE || i == MAX_BYTES - 1)
            return true;
    }
    return false;
}
