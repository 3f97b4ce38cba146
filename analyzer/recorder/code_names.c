#include "recorder/code_names.h"

#include <glib.h>

#include "symbols/symbols.h"

enum { MAX_BUILD_ID_BYTES = 64 };

struct code_names {
    pthread_mutex_t lock;
    struct symbols *symbols;
};

struct code_names *code_names_create(void)
{
    struct code_names *const names = g_new(struct code_names, 1);
    *names = (struct code_names){PTHREAD_MUTEX_INITIALIZER, symbols_create()};
    return names;
}

void code_names_destroy(struct code_names *names)
{
    symbols_destroy(names->symbols);
    g_free(names);
}

static size_t read_build_id(const char *hex, uint8_t *bytes)
{
    size_t count = 0;
    for (; count < MAX_BUILD_ID_BYTES && g_ascii_isxdigit(hex[0]) && g_ascii_isxdigit(hex[1]);
         hex += 2)
        bytes[count++] =
            (uint8_t)(g_ascii_xdigit_value(hex[0]) << 4 | g_ascii_xdigit_value(hex[1]));
    return count;
}

ember_site_info code_names_find(struct code_names *names, struct ember_shared *shared,
                                const struct ember_site_view *site)
{
    struct code_address addresses[EMBER_MAX_FRAMES];
    uint8_t build_ids[EMBER_MAX_FRAMES][MAX_BUILD_ID_BYTES];
    for (uint32_t i = 0; i < site->frame_count; i++) {
        const struct ember_site_view module = ember_area_site(shared, site->frames[i].module);
        const size_t id_bytes = read_build_id(module.text[1], build_ids[i]);
        addresses[i] = (struct code_address){module.text[0], site->frames[i].offset,
                                             id_bytes > 0 ? build_ids[i] : NULL, id_bytes};
    }
    pthread_mutex_lock(&names->lock);
    const ember_site_info named =
        site->kind == EMBER_SITE_ENTRY
            ? symbols_name_entry(names->symbols, addresses)
            : symbols_name_call(names->symbols, addresses, site->frame_count);
    pthread_mutex_unlock(&names->lock);
    return named;
}

const char *code_names_take_note(struct code_names *names)
{
    pthread_mutex_lock(&names->lock);
    const char *const note = g_intern_string(symbols_take_note(names->symbols));
    pthread_mutex_unlock(&names->lock);
    return note;
}
