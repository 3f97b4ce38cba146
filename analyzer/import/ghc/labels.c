#include "import/ghc/labels.h"

#include <string.h>

void labels_init(struct labels *labels, struct builder *builder)
{
    *labels = (struct labels){
        .builder = builder, .sites = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
}

void labels_finish(struct labels *labels)
{
    g_hash_table_unref(labels->sites);
}

uint32_t labels_site(struct labels *labels, const char *label)
{
    uint32_t site = GPOINTER_TO_UINT(g_hash_table_lookup(labels->sites, label));
    if (site != 0 || label[0] == '\0')
        return site;
    const size_t size_bytes = labels->size_bytes + strlen(label);
    if (g_hash_table_size(labels->sites) == LABELS_MAX || size_bytes > LABELS_MAX_BYTES) {
        labels->overflowed = true;
        return 0;
    }
    labels->size_bytes = size_bytes;
    site = builder_site(labels->builder, label, "", 0);
    g_hash_table_insert(labels->sites, g_strdup(label), GUINT_TO_POINTER(site));
    return site;
}

bool ghc_is_manager(const char *label)
{
    return g_str_has_prefix(label, "IOManager") || strcmp(label, "TimerManager") == 0;
}
