#include "export/idset.h"

enum { PAGE_IDS = 64 };

struct page {
    struct scoped_id key; /* its id is a member's, over PAGE_IDS */
    uint64_t bits;
};

struct idset {
    GHashTable *pages;
};

static guint scoped_id_hash(gconstpointer key)
{
    const struct scoped_id *scoped = key;
    const uint64_t golden = UINT64_C(0x9e3779b97f4a7c15);
    return (guint)((((scoped->process * golden) ^ scoped->id) * golden) >> 32);
}

static gboolean scoped_id_equal(gconstpointer a, gconstpointer b)
{
    const struct scoped_id *left = a;
    const struct scoped_id *right = b;
    return left->id == right->id && left->process == right->process;
}

GHashTable *scoped_id_table_create(GDestroyNotify free_entry)
{
    return g_hash_table_new_full(scoped_id_hash, scoped_id_equal, free_entry, NULL);
}

struct idset *idset_create(void)
{
    struct idset *set = g_new(struct idset, 1);
    set->pages = scoped_id_table_create(g_free);
    return set;
}

void idset_destroy(struct idset *set)
{
    g_hash_table_unref(set->pages);
    g_free(set);
}

void idset_add(struct idset *set, uint32_t process, uint64_t id)
{
    const struct scoped_id key = {id / PAGE_IDS, process};
    struct page *page = g_hash_table_lookup(set->pages, &key);
    if (page == NULL) {
        page = g_new(struct page, 1);
        *page = (struct page){key, 0};
        g_hash_table_add(set->pages, page);
    }
    page->bits |= UINT64_C(1) << (id % PAGE_IDS);
}

bool idset_has(const struct idset *set, uint32_t process, uint64_t id)
{
    const struct scoped_id key = {id / PAGE_IDS, process};
    const struct page *page = g_hash_table_lookup(set->pages, &key);
    return page != NULL && (page->bits >> (id % PAGE_IDS) & 1) != 0;
}
