#include "recorder/interpreters/python_code.h"

#include "record/common/system.h"
#include "recorder/interpreters/python_program.h"
#include "recorder/sampling/memory.h"

enum { MAX_CHARACTERS = 4096, MAX_TABLE_BYTES = 1 << 20, MAX_KEPT_BYTES = 4 << 20 };

/* Another code object can come to the same address, and even have its strings at the same ones. */
#define CODE_LIFE_NS (500 * EMBER_MS)

/* The fields that never change while a code object lives. */
struct code_identity {
    uint64_t name, file, lines, first_line, instruction_count;
};

struct code {
    uint64_t address;
    struct code_identity identity;
    char *name, *file;
    uint8_t *table;
    size_t table_bytes;
    bool is_library;
};

struct python_codes {
    const struct python_layout *layout;
    uint64_t code_type;
    char *program; /* its name as a package, or NULL */
    GHashTable *by_address;
    size_t kept_bytes;
    int64_t emptied_ns;
};

static void destroy_code(void *pointer)
{
    struct code *const code = pointer;
    g_free(code->name);
    g_free(code->file);
    g_free(code->table);
    g_free(code);
}

struct python_codes *python_codes_create(const struct python_layout *layout, uint64_t code_type,
                                         uint32_t tid)
{
    struct python_codes *const codes = g_new0(struct python_codes, 1);
    codes->layout = layout;
    codes->code_type = code_type;
    codes->program = python_program_name(tid);
    codes->by_address = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, destroy_code);
    return codes;
}

void python_codes_destroy(struct python_codes *codes)
{
    g_hash_table_unref(codes->by_address);
    g_free(codes->program);
    g_free(codes);
}

/* Python keeps a byte of a file name that is not UTF-8 as a lone surrogate. */
static void append_character(GString *text, uint32_t character)
{
    enum { ESCAPED_BYTES = 0xdc80, REPLACEMENT = 0xfffd };
    if (character - ESCAPED_BYTES < 0x80)
        g_string_append_c(text, (char)(character & 0xff));
    else
        g_string_append_unichar(text, g_unichar_validate(character) ? character : REPLACEMENT);
}

/* A str as UTF-8, or NULL. Names are compact strings, whose characters follow their header. */
static char *read_string(const struct python_layout *layout, uint32_t tid, uint64_t address)
{
    enum { WIDTH_MASK = 7, COMPACT = 8, ASCII = 16 };
    uint8_t head[PYTHON_OBJECT_BYTES];
    if (!python_read_object(layout, tid, address, PY_STRING_STATE, PY_STRING_LENGTH, head))
        return NULL;
    const uint32_t interned_bits = layout->is_free_threaded && layout->minor >= 14 ? 8 : 2;
    const uint64_t state = python_field(layout, head, PY_STRING_STATE) >> interned_bits;
    const uint64_t length = python_field(layout, head, PY_STRING_LENGTH);
    const size_t width = state & WIDTH_MASK;
    if ((state & COMPACT) == 0 || length > MAX_CHARACTERS ||
        (width != 1 && width != 2 && width != 4))
        return NULL;

    const uint64_t longer_head = (state & ASCII) != 0 ? 0 : layout->minor == 11 ? 24 : 16;
    g_autofree uint8_t *data = g_malloc(length * width + 1);
    if (!memory_read(tid, address + layout->offset[PY_STRING_ASCII_DATA] + longer_head, data,
                     length * width))
        return NULL;
    GString *const text = g_string_sized_new(length);
    for (size_t i = 0; i < length; i++) {
        uint32_t character = 0;
        memcpy(&character, data + i * width, width);
        append_character(text, character);
    }
    return g_string_free(text, false);
}

/* Leaves the table empty if it cannot be read, so that the code has a name and no lines. */
static void read_table(const struct python_layout *layout, uint32_t tid, struct code *code)
{
    const uint64_t address = code->identity.lines;
    uint64_t size_bytes = 0;
    if (!memory_read(tid, address + layout->offset[PY_OBJECT_SIZE], &size_bytes,
                     sizeof size_bytes) ||
        size_bytes > MAX_TABLE_BYTES)
        return;
    code->table = g_malloc(size_bytes);
    if (memory_read(tid, address + layout->offset[PY_BYTES_DATA], code->table, size_bytes))
        code->table_bytes = size_bytes;
}

static const struct code *find_code(struct python_codes *codes, uint32_t tid, uint64_t address,
                                    const struct code_identity *identity)
{
    const int64_t now_ns = ember_monotonic_ns();
    if (codes->kept_bytes > MAX_KEPT_BYTES || now_ns - codes->emptied_ns > CODE_LIFE_NS) {
        g_hash_table_remove_all(codes->by_address);
        codes->kept_bytes = 0;
        codes->emptied_ns = now_ns;
    }
    struct code *code = g_hash_table_lookup(codes->by_address, &address);
    if (code != NULL && memcmp(&code->identity, identity, sizeof *identity) == 0)
        return code;

    code = g_new(struct code, 1);
    *code = (struct code){.address = address,
                          .identity = *identity,
                          .name = read_string(codes->layout, tid, identity->name),
                          .file = read_string(codes->layout, tid, identity->file)};
    if (code->name == NULL || code->file == NULL) {
        destroy_code(code);
        return NULL;
    }
    code->is_library = python_is_library(codes->program, code->file, code->name);
    read_table(codes->layout, tid, code);
    codes->kept_bytes += sizeof *code + code->table_bytes + strlen(code->name) + strlen(code->file);
    g_hash_table_replace(codes->by_address, &code->address, code);
    return code;
}

/* Six bits a byte, lowest first, with the sign in the lowest bit of all. */
static int64_t read_signed(const uint8_t *at, const uint8_t *end)
{
    enum { MORE = 64, MAX_SHIFT = 30 };
    uint64_t value = 0;
    for (uint32_t shift = 0; at < end && shift <= MAX_SHIFT; shift += 6) {
        value |= (uint64_t)(*at % MORE) << shift;
        if ((*at++ & MORE) == 0)
            break;
    }
    return (value & 1) != 0 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

/* Only the first byte of an entry has its top bit set. That byte holds the entry's form, and how
 * many instructions it covers. */
uint32_t python_line_of(const uint8_t *table, size_t size_bytes, uint32_t first_line,
                        uint64_t index)
{
    enum { STARTS_ENTRY = 128, ONE_LINE = 10, NO_COLUMNS = 13, LONG = 14 };
    int64_t line = first_line;
    uint64_t covered = 0;
    for (size_t i = 0; i < size_bytes; i++) {
        if ((table[i] & STARTS_ENTRY) == 0)
            continue;
        const int32_t form = table[i] >> 3 & 15;
        if (form == NO_COLUMNS || form == LONG)
            line += read_signed(table + i + 1, table + size_bytes);
        else if (form >= ONE_LINE && form < NO_COLUMNS)
            line += form - ONE_LINE;
        covered += (table[i] & 7U) + 1;
        if (covered > index)
            return line > 0 && line <= INT32_MAX ? (uint32_t)line : 0;
    }
    return 0;
}

bool python_codes_describe(struct python_codes *codes, uint32_t tid, uint64_t address,
                           uint64_t instruction, ember_frame_info *frame)
{
    enum { INSTRUCTION_BYTES = 2 };
    const struct python_layout *const layout = codes->layout;
    uint8_t bytes[PYTHON_OBJECT_BYTES];
    if (!python_read_object(layout, tid, address, PY_CODE_FILE, PY_OBJECT_SIZE, bytes) ||
        python_field(layout, bytes, PY_OBJECT_TYPE) != codes->code_type)
        return false;
    const struct code_identity identity = {
        .name = python_field(layout, bytes, PY_CODE_NAME),
        .file = python_field(layout, bytes, PY_CODE_FILE),
        .lines = python_field(layout, bytes, PY_CODE_LINES),
        .first_line = (uint32_t)python_field(layout, bytes, PY_CODE_FIRST_LINE),
        .instruction_count = python_field(layout, bytes, PY_OBJECT_SIZE),
    };
    const struct code *const code = find_code(codes, tid, address, &identity);
    if (code == NULL)
        return false;

    /* Before 3.13, a frame that has yet to start points just before its first instruction. */
    const uint64_t first = address + layout->offset[PY_CODE_INSTRUCTIONS];
    const uint64_t index =
        instruction + INSTRUCTION_BYTES == first ? 0 : (instruction - first) / INSTRUCTION_BYTES;
    frame->name = code->name;
    frame->file = code->file;
    frame->line =
        python_line_of(code->table, code->table_bytes, (uint32_t)identity.first_line, index);
    frame->system = code->is_library;
    return true;
}
