#include "recorder/code_names.h"

#include "symbols/system.h"

enum { MAX_BUILD_ID_BYTES = 64 };

struct site_addresses {
    struct code_address addresses[EMBER_MAX_FRAMES];
    uint8_t build_ids[EMBER_MAX_FRAMES][MAX_BUILD_ID_BYTES];
};

static size_t read_build_id(const char *hex, uint8_t *bytes)
{
    size_t count = 0;
    for (; count < MAX_BUILD_ID_BYTES && g_ascii_isxdigit(hex[0]) && g_ascii_isxdigit(hex[1]);
         hex += 2)
        bytes[count++] =
            (uint8_t)(g_ascii_xdigit_value(hex[0]) << 4 | g_ascii_xdigit_value(hex[1]));
    return count;
}

static void read_addresses(struct ember_shared *shared, const struct ember_site_view *site,
                           struct site_addresses *found)
{
    for (uint32_t i = 0; i < site->frame_count; i++) {
        const struct ember_site_view module = ember_area_site(shared, site->frames[i].module);
        found->addresses[i] = (struct code_address){
            .module = module.text[0],
            .offset = site->frames[i].offset,
            .build_id = found->build_ids[i],
            .build_id_bytes = read_build_id(module.text[1], found->build_ids[i]),
        };
    }
}

ember_site_info code_names_find(struct symbols *symbols, struct ember_shared *shared,
                                const struct ember_site_view *site)
{
    struct site_addresses found;
    read_addresses(shared, site, &found);
    return site->kind == EMBER_SITE_ENTRY
               ? symbols_name_entry(symbols, found.addresses)
               : symbols_name_call(symbols, found.addresses, site->frame_count);
}

/* A process records only a site's innermost calls, and does not say whether they were all. */
static bool starts_a_thread(const char *function)
{
    static const char *const starts[] = {"_start", "clone", "clone3", "thread_start", NULL};
    return g_strv_contains(starts, function);
}

uint32_t code_names_add_stack(struct symbols *symbols, struct ember_stacks *stacks,
                              struct ember_shared *shared, const struct ember_site_view *site)
{
    if (site->kind == EMBER_SITE_ENTRY || site->frame_count == 0)
        return 0;
    struct site_addresses found;
    read_addresses(shared, site, &found);
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(ember_frame_info));
    for (uint32_t i = 0; i < site->frame_count; i++) {
        if (i > 0 && system_is_preload(found.addresses[i].module))
            continue;
        found.addresses[i].offset--; /* from the return address into the call */
        symbols_name_frames(symbols, &found.addresses[i], frames);
    }
    const ember_frame_info *const first = &g_array_index(frames, ember_frame_info, 0);
    return ember_stacks_add(stacks, first, frames->len,
                            starts_a_thread(first[frames->len - 1].name) ? EMBER_UNWIND_WHOLE
                                                                         : EMBER_UNWIND_CUT);
}
