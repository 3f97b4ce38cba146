#include "analysis/graph/access.h"

#include <emberline/events.h>

/* Tasks that name an address one after another in the same mode, other than `out`, are a group.
 * They have no order among themselves, and each comes after the whole group before. */
struct address {
    uint64_t address, mode;
    GArray *group, *group_before;
};

static void address_destroy(void *data)
{
    struct address *entry = data;
    g_array_unref(entry->group);
    g_array_unref(entry->group_before);
    g_free(entry);
}

GHashTable *access_table_create(void)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, address_destroy);
}

const GArray *access_note(GHashTable *table, uint32_t task, uint64_t address, uint64_t mode)
{
    struct address *entry = g_hash_table_lookup(table, &address);
    if (entry == NULL) {
        entry = g_new(struct address, 1);
        *entry = (struct address){address, mode, g_array_new(FALSE, FALSE, sizeof task),
                                  g_array_new(FALSE, FALSE, sizeof task)};
        g_hash_table_insert(table, &entry->address, entry);
    }
    if (mode != entry->mode || mode == EMBER_ACCESS_OUT) {
        GArray *spent = entry->group_before;
        entry->group_before = entry->group;
        entry->group = g_array_set_size(spent, 0);
        entry->mode = mode;
    }
    g_array_append_val(entry->group, task);
    return entry->group_before;
}
