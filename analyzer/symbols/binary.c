#include "symbols/binary.h"

#include <inttypes.h>
#include <stdlib.h>

#include "symbols/system.h"

static const char *keep(struct binary *binary, char *text)
{
    const char *kept = g_string_chunk_insert_const(binary->strings, text);
    g_free(text);
    return kept;
}

struct binary *binary_open(const struct code_address *address, GStringChunk *strings)
{
    struct binary *binary = g_new0(struct binary, 1);
    binary->strings = strings;
    g_autofree char *real_path = address->module[0] == '/' ? realpath(address->module, NULL) : NULL;
    binary->path =
        g_string_chunk_insert_const(strings, real_path != NULL ? real_path : address->module);
    binary->given_path = g_string_chunk_insert_const(strings, address->module);
    binary->base_name = keep(binary, g_path_get_basename(address->module));
    binary->is_system = system_owns_module(address->module);
    binary->is_packaged = system_packages_module(address->module);
    binary->module = module_open(address, !binary->is_system);
    binary->places =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, (GDestroyNotify)g_array_unref);
    return binary;
}

static void close_files(struct binary *binary)
{
    g_clear_pointer(&binary->source, source_destroy);
    g_clear_pointer(&binary->module, module_close);
}

void binary_close(struct binary *binary)
{
    g_hash_table_unref(binary->places);
    close_files(binary);
    g_free(binary);
}

/* The file is mapped, so to read it after it has been overwritten could raise SIGBUS. */
static bool is_readable(struct binary *binary)
{
    if (binary->module != NULL && module_was_overwritten(binary->module))
        close_files(binary);
    return binary->module != NULL;
}

/* A runtime library's lines take longer to unpack than they are worth. */
struct source *binary_source(struct binary *binary)
{
    if (!is_readable(binary) || binary->is_system || binary->has_sought_source)
        return binary->source;
    binary->has_sought_source = true;
    Dwarf *const dwarf = module_dwarf(binary->module, &binary->source_bias);
    binary->source =
        dwarf != NULL ? source_create(dwarf, binary->given_path, binary->strings) : NULL;
    return binary->source;
}

static const char *symbol_name(struct binary *binary, uint64_t offset)
{
    char *name = binary->module != NULL ? module_name_at(binary->module, offset) : NULL;
    return name != NULL ? keep(binary, name) : "";
}

const GArray *binary_places(struct binary *binary, uint64_t offset)
{
    GArray *places = g_hash_table_lookup(binary->places, &offset);
    if (places != NULL)
        return places;
    places = g_array_new(false, false, sizeof(ember_site_info));
    if (binary_source(binary) != NULL)
        source_of_instruction(binary->source, offset - binary->source_bias, places);
    if (places->len == 0)
        g_array_append_val(places, ((ember_site_info){"", "", 0}));
    for (guint i = 0; i < places->len; i++) {
        ember_site_info *place = &g_array_index(places, ember_site_info, i);
        if (place->name[0] == '\0')
            place->name = symbol_name(binary, offset);
    }
    g_hash_table_insert(binary->places, g_memdup2(&offset, sizeof offset), places);
    return places;
}

ember_site_info binary_entry(struct binary *binary, uint64_t offset)
{
    ember_site_info site = {"", "", 0};
    if (binary_source(binary) != NULL)
        source_of_entry(binary->source, offset - binary->source_bias, &site);
    if (site.name[0] == '\0')
        site.name = symbol_name(binary, offset);
    return site;
}

const char *binary_symbol(struct binary *binary, uint64_t offset)
{
    return is_readable(binary) ? symbol_name(binary, offset) : "";
}

const char *binary_offset_name(struct binary *binary, const char *path, uint64_t offset)
{
    g_autofree char *name = g_path_get_basename(path);
    return keep(binary, g_strdup_printf("%s+0x%" PRIx64, name, offset));
}

uint64_t binary_function_start(struct binary *binary, uint64_t offset)
{
    return is_readable(binary) ? module_function_start(binary->module, offset) : offset;
}
