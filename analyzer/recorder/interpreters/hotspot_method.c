#include "recorder/interpreters/hotspot_method.h"

#include "preload/threads/jvm/place.h"
#include "record/common/system.h"
#include "recorder/sampling/memory.h"

/* A class can be unloaded, and its memory given to another. So what was read is soon read again. */
#define METHOD_LIFE_NS (250 * EMBER_MS)

enum { MAX_METHODS = 1 << 13, MAX_TABLE_BYTES = 1 << 18, SYMBOL_BYTES = 256, HAS_LINES = 1 };

struct method {
    int64_t read_ns;
    uint64_t code_address, code_bytes;
    struct java_place place;
    struct instruction *last_frame; /* or NULL */
    uint32_t last_index;
    size_t table_bytes;
    uint8_t table[]; /* of lines, and whatever follows it */
};

struct hotspot_methods {
    const struct hotspot_layout *layout;
    struct code_file *file;
    GHashTable *by_address;
};

struct hotspot_methods *hotspot_methods_create(const struct hotspot_layout *layout,
                                               struct code_file *file)
{
    struct hotspot_methods *const methods = g_new(struct hotspot_methods, 1);
    *methods =
        (struct hotspot_methods){layout, file, g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return methods;
}

void hotspot_methods_destroy(struct hotspot_methods *methods)
{
    g_hash_table_unref(methods->by_address);
    g_free(methods);
}

/* A longer text is cut. No name is empty or has a control character. */
static bool read_symbol(const struct hotspot_layout *layout, uint32_t tid, uint64_t address,
                        char text[SYMBOL_BYTES])
{
    const uint64_t whole_length = hotspot_read(layout, tid, address, HS_SYMBOL_LENGTH);
    const size_t length = MIN(whole_length, SYMBOL_BYTES - 1);
    if (length == 0 || !memory_read(tid, address + layout->value[HS_SYMBOL_TEXT], text, length))
        return false;
    text[length] = '\0';
    for (size_t i = 0; i < length; i++)
        if (g_ascii_iscntrl(text[i]))
            return false;
    return true;
}

/* The entries of a constant pool follow its header. */
static bool read_constant(const struct hotspot_layout *layout, uint32_t tid, uint64_t pool,
                          uint64_t index, char text[SYMBOL_BYTES])
{
    const uint64_t entry = pool + layout->value[HS_POOL_SIZE] + index * sizeof entry;
    return index != 0 && read_symbol(layout, tid, hotspot_read_word(tid, entry), text);
}

static bool read_place(const struct hotspot_layout *layout, uint32_t tid, const uint8_t *body,
                       struct java_place *place)
{
    const uint64_t pool = hotspot_field(layout, body, HS_BODY_POOL);
    uint8_t header[HOTSPOT_OBJECT_BYTES];
    char class[SYMBOL_BYTES], name[SYMBOL_BYTES], file[SYMBOL_BYTES];
    if (!memory_read(tid, pool, header, layout->value[HS_POOL_SIZE]))
        return false;
    const uint64_t holder = hotspot_field(layout, header, HS_POOL_CLASS);
    if (!read_symbol(layout, tid, hotspot_read(layout, tid, holder, HS_CLASS_NAME), class) ||
        !read_constant(layout, tid, pool, hotspot_field(layout, body, HS_BODY_NAME), name))
        return false;
    const bool has_file =
        read_constant(layout, tid, pool, hotspot_field(layout, header, HS_POOL_FILE), file);
    java_place_name(place, class, name, has_file ? file : NULL);
    return true;
}

/* A ConstMethod is a header, the bytecodes, the table of lines, and other tables. */
static struct method *read_method(const struct hotspot_layout *layout, uint32_t tid,
                                  uint64_t address)
{
    const uint64_t body_address = hotspot_read(layout, tid, address, HS_METHOD_BODY);
    uint8_t body[HOTSPOT_OBJECT_BYTES];
    struct method header = {.code_address = body_address + layout->value[HS_BODY_SIZE]};
    if (!memory_read(tid, body_address, body, layout->value[HS_BODY_SIZE]) ||
        !read_place(layout, tid, body, &header.place))
        return NULL;
    header.code_bytes = hotspot_field(layout, body, HS_BODY_CODE_BYTES);
    const uint64_t table = header.code_address + header.code_bytes;
    const uint64_t end = body_address + hotspot_field(layout, body, HS_BODY_WORDS) * sizeof end;
    if ((hotspot_field(layout, body, HS_BODY_FLAGS) & HAS_LINES) != 0)
        header.table_bytes = MIN(end - table, MAX_TABLE_BYTES);
    g_autofree struct method *method = g_malloc(sizeof header + header.table_bytes);
    *method = header;
    return end >= table && memory_read(tid, table, method->table, method->table_bytes)
               ? g_steal_pointer(&method)
               : NULL;
}

static struct method *find_method(struct hotspot_methods *methods, uint32_t tid, uint64_t address)
{
    const int64_t now_ns = ember_monotonic_ns();
    struct method *method = g_hash_table_lookup(methods->by_address, (void *)address);
    if (method != NULL && now_ns - method->read_ns < METHOD_LIFE_NS)
        return method;
    method = read_method(methods->layout, tid, address);
    if (method == NULL)
        return NULL;
    method->read_ns = now_ns;
    if (g_hash_table_size(methods->by_address) == MAX_METHODS)
        g_hash_table_remove_all(methods->by_address);
    g_hash_table_insert(methods->by_address, (void *)address, method);
    return method;
}

static uint32_t unfold_sign(uint32_t number)
{
    return number >> 1 ^ (0U - (number & 1));
}

/* The line of the bytecode with this index, or 0. Each entry of the table is a step from the one
 * before, and they are in no particular order. */
static uint32_t line_of(uint32_t version, const uint8_t *table, size_t size_bytes, uint32_t index)
{
    enum { LONG_ENTRY = 0xff, LINE_BITS = 3 };
    const uint8_t *const end = table + size_bytes;
    uint32_t start = 0, line = 0, best_start = 0, best_line = 0;
    while (table < end && *table != 0) {
        const uint32_t byte = *table++;
        uint32_t start_step = byte >> LINE_BITS, line_step = byte % (1U << LINE_BITS);
        if (byte == LONG_ENTRY) {
            if (!hotspot_take_number(version, &table, end, &start_step) ||
                !hotspot_take_number(version, &table, end, &line_step))
                return 0;
            start_step = unfold_sign(start_step);
            line_step = unfold_sign(line_step);
        }
        start += start_step;
        line += line_step;
        if (start == index)
            return line;
        if (start < index && start >= best_start) {
            best_start = start;
            best_line = line;
        }
    }
    return best_line;
}

static struct instruction *frame_of(const struct hotspot_methods *methods, struct method *method,
                                    uint32_t index)
{
    if (method->last_frame != NULL && method->last_index == index)
        return method->last_frame;
    const ember_frame_info frame = {
        .name = method->place.name,
        .file = method->place.file,
        .line = index == HOTSPOT_NO_INDEX
                    ? 0
                    : line_of(methods->layout->version, method->table, method->table_bytes, index),
        .system = method->place.is_library,
    };
    method->last_index = index;
    return method->last_frame = code_file_named_frame(methods->file, &frame);
}

struct instruction *hotspot_methods_at_index(struct hotspot_methods *methods, uint32_t tid,
                                             uint64_t address, uint32_t index)
{
    struct method *const method = find_method(methods, tid, address);
    return method != NULL && (index == HOTSPOT_NO_INDEX || index <= method->code_bytes)
               ? frame_of(methods, method, index)
               : NULL;
}

struct instruction *hotspot_methods_at_pointer(struct hotspot_methods *methods, uint32_t tid,
                                               uint64_t address, uint64_t pointer)
{
    struct method *const method = find_method(methods, tid, address);
    if (method == NULL)
        return NULL;
    const uint64_t index =
        pointer == 0 && method->code_bytes == 0 ? 0 : pointer - method->code_address;
    return index <= method->code_bytes ? frame_of(methods, method, (uint32_t)index) : NULL;
}
