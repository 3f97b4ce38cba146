#include "symbols/symbols.h"

#include <inttypes.h>

#include "symbols/demangle.h"
#include "symbols/module.h"
#include "symbols/source.h"
#include "symbols/system.h"

enum { MODULES_IN_NOTE = 4 };

/* One build of one file. */
struct binary {
    const char *base_name;
    bool is_system, is_packaged;
    struct module *module; /* NULL if it cannot be read */
    struct source *source; /* NULL without debug information */
    uint64_t source_bias;
    GHashTable *calls; /* from a return address to its places, which many backtraces share */
};

struct symbols {
    GStringChunk *strings;
    GHashTable *binaries;
    GPtrArray *without_lines, *unreadable; /* base names, for the note */
    bool has_packaged_without_lines;
};

static const ember_site_info nowhere = {"(generated code)", "", 0};

static void free_binary(void *pointer)
{
    struct binary *binary = pointer;
    g_hash_table_unref(binary->calls);
    source_destroy(binary->source);
    module_close(binary->module);
    g_free(binary);
}

struct symbols *symbols_create(void)
{
    struct symbols *symbols = g_new(struct symbols, 1);
    *symbols = (struct symbols){
        g_string_chunk_new(4096),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_binary),
        g_ptr_array_new(),
        g_ptr_array_new(),
        false,
    };
    return symbols;
}

void symbols_destroy(struct symbols *symbols)
{
    if (symbols == NULL)
        return;
    g_hash_table_unref(symbols->binaries);
    g_ptr_array_unref(symbols->without_lines);
    g_ptr_array_unref(symbols->unreadable);
    g_string_chunk_free(symbols->strings);
    g_free(symbols);
}

static const char *keep(struct symbols *symbols, char *text)
{
    const char *kept = g_string_chunk_insert_const(symbols->strings, text);
    g_free(text);
    return kept;
}

static bool is_in_a_file(const struct code_address *address)
{
    return address->module != NULL && address->module[0] != '\0';
}

static struct binary *find_binary(struct symbols *symbols, const struct code_address *address)
{
    g_autofree char *id = g_base64_encode(address->build_id, address->build_id_bytes);
    g_autofree char *key = g_strconcat(id, " ", address->module, NULL);
    struct binary *binary = g_hash_table_lookup(symbols->binaries, key);
    if (binary != NULL)
        return binary;

    binary = g_new0(struct binary, 1);
    binary->base_name = keep(symbols, g_path_get_basename(address->module));
    binary->is_system = system_owns_module(address->module);
    binary->is_packaged = system_packages_module(address->module);
    binary->module = module_open(address, !binary->is_system);
    Dwarf *dwarf = binary->module != NULL && !binary->is_system
                       ? module_dwarf(binary->module, &binary->source_bias)
                       : NULL;
    binary->source = dwarf != NULL ? source_create(dwarf, symbols->strings) : NULL;
    binary->calls =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, (GDestroyNotify)g_array_unref);
    g_hash_table_insert(symbols->binaries, g_steal_pointer(&key), binary);
    return binary;
}

/* The symbol that covers `inside`, or else the module and the offset as it was given. */
static const char *plain_name(struct symbols *symbols, struct binary *binary, uint64_t inside,
                              uint64_t offset)
{
    const char *symbol = binary->module != NULL ? module_symbol(binary->module, inside) : NULL;
    return keep(symbols, symbol != NULL
                             ? demangle_or_trim(symbol)
                             : g_strdup_printf("%s+0x%" PRIx64, binary->base_name, offset));
}

/* Of ember_site_info, innermost first, and never empty. */
static const GArray *places_of_call(struct symbols *symbols, struct binary *binary, uint64_t offset)
{
    GArray *places = g_hash_table_lookup(binary->calls, &offset);
    if (places != NULL)
        return places;

    /* A return address can already belong to the next line, or the next function. */
    const uint64_t call = offset - 1;
    places = g_array_new(false, false, sizeof(ember_site_info));
    if (binary->source != NULL)
        source_of_instruction(binary->source, call - binary->source_bias, places);
    if (places->len == 0)
        g_array_append_val(places, ((ember_site_info){"", "", 0}));
    for (guint i = 0; i < places->len; i++) {
        ember_site_info *place = &g_array_index(places, ember_site_info, i);
        if (place->name[0] == '\0')
            place->name = plain_name(symbols, binary, call, offset);
    }
    g_hash_table_insert(binary->calls, g_memdup2(&offset, sizeof offset), places);
    return places;
}

/* Hands out a site, and remembers for the note why it has no file. */
static ember_site_info chosen(struct symbols *symbols, const struct binary *binary,
                              ember_site_info site)
{
    if (site.file[0] != '\0' || binary->is_system)
        return site;
    GPtrArray *names = binary->module != NULL ? symbols->without_lines : symbols->unreadable;
    if (binary->is_packaged && binary->module != NULL)
        symbols->has_packaged_without_lines = true;
    else if (!g_ptr_array_find(names, binary->base_name, NULL))
        g_ptr_array_add(names, (void *)binary->base_name);
    return site;
}

static bool is_users(const ember_site_info *place)
{
    return !system_owns_file(place->file) && !system_owns_function(place->name);
}

ember_site_info symbols_name_call(struct symbols *symbols, const struct code_address *returns,
                                  size_t count)
{
    const struct code_address *fallback = NULL;
    for (const struct code_address *frame = returns; frame < returns + count; frame++) {
        if (!is_in_a_file(frame))
            continue;
        if (fallback == NULL)
            fallback = frame;
        if (system_owns_module(frame->module))
            continue;
        struct binary *binary = find_binary(symbols, frame);
        const GArray *places = places_of_call(symbols, binary, frame->offset);
        for (guint i = 0; i < places->len; i++)
            if (is_users(&g_array_index(places, ember_site_info, i)))
                return chosen(symbols, binary, g_array_index(places, ember_site_info, i));
    }
    if (fallback == NULL)
        return nowhere;
    struct binary *binary = find_binary(symbols, fallback);
    const GArray *places = places_of_call(symbols, binary, fallback->offset);
    return chosen(symbols, binary, g_array_index(places, ember_site_info, places->len - 1));
}

ember_site_info symbols_name_entry(struct symbols *symbols, const struct code_address *entry)
{
    if (!is_in_a_file(entry))
        return nowhere;
    struct binary *binary = find_binary(symbols, entry);
    ember_site_info site = {"", "", 0};
    if (binary->source != NULL)
        source_of_entry(binary->source, entry->offset - binary->source_bias, &site);
    if (site.name[0] == '\0')
        site.name = plain_name(symbols, binary, entry->offset, entry->offset);
    return chosen(symbols, binary, site);
}

static int by_name(const void *left, const void *right)
{
    return g_strcmp0(*(const char *const *)left, *(const char *const *)right);
}

/* Appends a sentence about `names`, if there are any, and empties them. They are sorted, so that
 * processes of one program give equal notes. */
static void take_sentence(GString *note, GPtrArray *names, const char *remedy)
{
    if (names->len == 0)
        return;
    g_ptr_array_sort(names, by_name);
    g_string_append(note, note->len > 0 ? " No source lines for " : "No source lines for ");
    for (guint i = 0; i < MIN(names->len, MODULES_IN_NOTE); i++)
        g_string_append_printf(note, "%s%s", i > 0 ? ", " : "", (const char *)names->pdata[i]);
    if (names->len > MODULES_IN_NOTE)
        g_string_append_printf(note, " and %u more", names->len - MODULES_IN_NOTE);
    g_string_append_printf(note, ": %s.", remedy);
    g_ptr_array_set_size(names, 0);
}

const char *symbols_take_note(struct symbols *symbols)
{
    /* The same words for every such program, so that a script's many notes are one. */
    g_autoptr(GString) note = g_string_new(
        symbols->has_packaged_without_lines
            ? "No source lines for the system's own programs: install their debug symbols."
            : "");
    symbols->has_packaged_without_lines = false;
    take_sentence(note, symbols->without_lines, "build with -g, and do not strip");
    take_sentence(note, symbols->unreadable, "deleted, rebuilt or unreadable since the run began");
    return note->len > 0 ? g_string_chunk_insert_const(symbols->strings, note->str) : NULL;
}
