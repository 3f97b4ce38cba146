#include "symbols/symbols.h"

#include <sys/resource.h>

#include "base/lock.h"
#include "symbols/binary.h"
#include "symbols/local.h"
#include "symbols/note.h"
#include "symbols/system.h"

/* An open binary holds a descriptor or two, and a test suite can run thousands. */
enum { LEAST_OPEN_BINARIES = 4, MOST_OPEN_BINARIES = 128, DESCRIPTORS_PER_BINARY = 16 };

struct symbols {
    pthread_mutex_t lock;
    GStringChunk *strings;
    GHashTable *binaries; /* by build id and path */
    uint64_t use_count;
    struct note *note;
};

static const ember_site_info generated_code = {"(generated code)", "", 0};

struct symbols *symbols_create(void)
{
    struct symbols *symbols = g_new0(struct symbols, 1);
    pthread_mutex_init(&symbols->lock, NULL);
    symbols->strings = g_string_chunk_new(4096);
    symbols->binaries =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)binary_close);
    symbols->note = note_create();
    return symbols;
}

void symbols_destroy(struct symbols *symbols)
{
    if (symbols == NULL)
        return;
    g_hash_table_unref(symbols->binaries);
    note_destroy(symbols->note);
    g_string_chunk_free(symbols->strings);
    pthread_mutex_destroy(&symbols->lock);
    g_free(symbols);
}

static bool is_in_a_file(const struct code_address *address)
{
    return address->module != NULL && address->module[0] != '\0';
}

/* Closes the binary that has gone unused for longest, if too many are open. */
static void make_room(struct symbols *symbols)
{
    struct rlimit descriptors = {0, 0};
    getrlimit(RLIMIT_NOFILE, &descriptors);
    if (g_hash_table_size(symbols->binaries) < CLAMP(descriptors.rlim_cur / DESCRIPTORS_PER_BINARY,
                                                     LEAST_OPEN_BINARIES, MOST_OPEN_BINARIES))
        return;
    const void *oldest = NULL;
    uint64_t oldest_use = UINT64_MAX;
    GHashTableIter each;
    g_hash_table_iter_init(&each, symbols->binaries);
    for (void *key, *value; g_hash_table_iter_next(&each, &key, &value);) {
        const struct binary *binary = value;
        if (binary->used_at < oldest_use) {
            oldest = key;
            oldest_use = binary->used_at;
        }
    }
    g_hash_table_remove(symbols->binaries, oldest);
}

/* The result lasts until the next call. */
static struct binary *find_binary(struct symbols *symbols, const struct code_address *address)
{
    g_autofree char *id = g_base64_encode(address->build_id, address->build_id_bytes);
    g_autofree char *key = g_strconcat(id, " ", address->module, NULL);
    struct binary *binary = g_hash_table_lookup(symbols->binaries, key);
    const bool is_outdated =
        binary != NULL &&
        (binary->module == NULL
             ? address->stand_in != NULL
             : address->build_id_bytes == 0 && module_was_replaced(binary->module, address));
    if (binary == NULL || is_outdated) {
        make_room(symbols);
        binary = binary_open(address, symbols->strings);
        g_hash_table_insert(symbols->binaries, g_steal_pointer(&key), binary);
    }
    binary->used_at = ++symbols->use_count;
    return binary;
}

static void note_missing_lines(struct symbols *symbols, const struct binary *binary)
{
    if (!binary->is_system)
        note_add(symbols->note,
                 binary->module == NULL ? LINES_UNREADABLE
                 : binary->is_packaged  ? LINES_IN_DEBUG_PACKAGE
                                        : LINES_NOT_BUILT,
                 binary->base_name);
}

/* Gives a site a name if it has none, and remembers for the note why it has no file. */
static ember_site_info finish_site(struct symbols *symbols, struct binary *binary,
                                   ember_site_info site, uint64_t offset)
{
    if (site.name[0] == '\0')
        site.name = binary_offset_name(binary, binary->base_name, offset);
    if (site.file[0] == '\0')
        note_missing_lines(symbols, binary);
    return site;
}

static bool is_users(const ember_site_info *place)
{
    return !system_owns_file(place->file) && !system_owns_function(place->name);
}

/* A return address can already belong to the next line, or the next function. */
static const GArray *places_of_call(struct binary *binary,
                                    const struct code_address *return_address)
{
    return binary_places(binary, return_address->offset - 1);
}

ember_site_info symbols_name_call(struct symbols *symbols, const struct code_address *returns,
                                  size_t count)
{
    HOLD_TO_END_OF_BLOCK(&symbols->lock);
    const struct code_address *fallback = NULL;
    for (const struct code_address *frame = returns; frame < returns + count; frame++) {
        if (!is_in_a_file(frame))
            continue;
        if (fallback == NULL)
            fallback = frame;
        if (system_owns_module(frame->module))
            continue;
        struct binary *binary = find_binary(symbols, frame);
        const GArray *places = places_of_call(binary, frame);
        for (guint i = 0; i < places->len; i++)
            if (is_users(&g_array_index(places, ember_site_info, i)))
                return finish_site(symbols, binary, g_array_index(places, ember_site_info, i),
                                   frame->offset);
    }
    if (fallback == NULL)
        return generated_code;
    struct binary *binary = find_binary(symbols, fallback);
    const GArray *places = places_of_call(binary, fallback);
    return finish_site(symbols, binary, g_array_index(places, ember_site_info, places->len - 1),
                       fallback->offset);
}

const char *symbols_name_local(struct symbols *symbols, const struct code_address *code,
                               struct frame_offset byte)
{
    if (!is_in_a_file(code))
        return NULL;
    HOLD_TO_END_OF_BLOCK(&symbols->lock);
    struct binary *binary = find_binary(symbols, code);
    const char *name = binary_source(binary) != NULL
                           ? local_name(binary->module, binary->source, code->offset, byte)
                           : NULL;
    return name != NULL ? g_string_chunk_insert_const(symbols->strings, name) : NULL;
}

ember_site_info symbols_name_entry(struct symbols *symbols, const struct code_address *entry)
{
    if (!is_in_a_file(entry))
        return generated_code;
    HOLD_TO_END_OF_BLOCK(&symbols->lock);
    struct binary *binary = find_binary(symbols, entry);
    return finish_site(symbols, binary, binary_entry(binary, entry->offset), entry->offset);
}

static ember_frame_info generated_frame(void)
{
    return (ember_frame_info){.name = generated_code.name, .file = "", .module = ""};
}

static ember_frame_info frame_at(struct binary *binary, const ember_site_info *place,
                                 uint64_t offset)
{
    return (ember_frame_info){
        .name = place->name[0] != '\0' ? place->name
                                       : binary_offset_name(binary, binary->path,
                                                            binary_function_start(binary, offset)),
        .file = place->file,
        .module = binary->path,
        .line = place->line,
        .system = binary->is_system || system_packages_library(binary->path) || !is_users(place),
    };
}

void symbols_name_frames(struct symbols *symbols, const struct code_address *instruction,
                         GArray *frames)
{
    if (!is_in_a_file(instruction)) {
        const ember_frame_info frame = generated_frame();
        g_array_append_val(frames, frame);
        return;
    }
    HOLD_TO_END_OF_BLOCK(&symbols->lock);
    struct binary *binary = find_binary(symbols, instruction);
    const GArray *places = binary_places(binary, instruction->offset);
    for (guint i = 0; i < places->len; i++) {
        ember_frame_info frame =
            frame_at(binary, &g_array_index(places, ember_site_info, i), instruction->offset);
        frame.inlined = i + 1 < places->len;
        g_array_append_val(frames, frame);
    }
}

ember_frame_info symbols_name_function(struct symbols *symbols,
                                       const struct code_address *instruction)
{
    if (!is_in_a_file(instruction))
        return generated_frame();
    HOLD_TO_END_OF_BLOCK(&symbols->lock);
    struct binary *binary = find_binary(symbols, instruction);
    const ember_site_info place = {binary_symbol(binary, instruction->offset), "", 0};
    return frame_at(binary, &place, instruction->offset);
}

const char *symbols_name_variable(struct symbols *symbols, const struct code_address *data)
{
    HOLD_TO_END_OF_BLOCK(&symbols->lock);
    return is_in_a_file(data) ? binary_symbol(find_binary(symbols, data), data->offset) : "";
}

const char *symbols_take_note(struct symbols *symbols)
{
    HOLD_TO_END_OF_BLOCK(&symbols->lock);
    g_autofree char *text = note_take(symbols->note);
    return text != NULL ? g_string_chunk_insert_const(symbols->strings, text) : NULL;
}
