#include "read/sites.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "read/error.h"
#include "read/hash.h"

enum { PAGE_SITES = 1024, FIRST_BUCKET_COUNT = 1024 };

struct entry {
    ember_site_info site; /* `name` owns both strings */
    uint32_t next;        /* in its bucket */
};

struct ember_sites {
    pthread_mutex_t lock; /* for adding */
    _Atomic uint32_t last_number;
    uint32_t limit;
    uint32_t overflow_number; /* 0 until a limit is reached */
    size_t string_bytes;
    struct entry *pages[(EMBER_READ_SITE_LIMIT + 1) / PAGE_SITES + 1];
    uint32_t *buckets;
    uint32_t bucket_count; /* a power of two */
};

static struct entry *entry_at(const struct ember_sites *sites, uint32_t number)
{
    return &sites->pages[number / PAGE_SITES][number % PAGE_SITES];
}

struct ember_sites *ember_sites_create(uint32_t limit)
{
    struct ember_sites *sites = calloc(1, sizeof *sites);
    uint32_t *buckets = sites != NULL ? calloc(FIRST_BUCKET_COUNT, sizeof *buckets) : NULL;
    if (buckets == NULL) {
        free(sites);
        return NULL;
    }
    sites->buckets = buckets;
    sites->bucket_count = FIRST_BUCKET_COUNT;
    pthread_mutex_init(&sites->lock, NULL);
    sites->limit = limit < EMBER_READ_SITE_LIMIT ? limit : EMBER_READ_SITE_LIMIT;
    return sites;
}

void ember_sites_destroy(struct ember_sites *sites)
{
    if (sites == NULL)
        return;
    for (uint32_t number = sites->last_number; number > 0; number--)
        free((void *)entry_at(sites, number)->site.name);
    for (size_t page = 0; page <= (sites->last_number + 1) / PAGE_SITES; page++)
        free(sites->pages[page]);
    free(sites->buckets);
    pthread_mutex_destroy(&sites->lock);
    free(sites);
}

static uint32_t hash_of(const ember_site_info *site)
{
    const uint32_t hash = ember_hash_bytes(site->line, site->name, strlen(site->name));
    return ember_hash_bytes(hash, site->file, strlen(site->file));
}

static void link_site(struct ember_sites *sites, uint32_t number)
{
    struct entry *entry = entry_at(sites, number);
    uint32_t *bucket = &sites->buckets[hash_of(&entry->site) & (sites->bucket_count - 1)];
    entry->next = *bucket;
    *bucket = number;
}

static bool append(struct ember_sites *sites, const ember_site_info *site, uint32_t *bucket,
                   ember_error *error)
{
    const uint32_t number = sites->last_number + 1;
    const size_t name_bytes = strlen(site->name) + 1, file_bytes = strlen(site->file) + 1;
    struct entry **page = &sites->pages[number / PAGE_SITES];
    if (*page == NULL)
        *page = calloc(PAGE_SITES, sizeof **page);
    char *name = *page != NULL ? malloc(name_bytes + file_bytes) : NULL;
    if (name == NULL)
        return ember_fail_memory(error);
    memcpy(mempcpy(name, site->name, name_bytes), site->file, file_bytes);
    *entry_at(sites, number) = (struct entry){{name, name + name_bytes, site->line}, *bucket};
    *bucket = number;
    sites->string_bytes += name_bytes + file_bytes;
    /* Pairs with the load in ember_sites_get(). */
    atomic_store_explicit(&sites->last_number, number, memory_order_release);
    return true;
}

static bool has_room_for(const struct ember_sites *sites, const ember_site_info *site)
{
    return sites->overflow_number == 0 && sites->last_number < sites->limit &&
           sites->string_bytes + strlen(site->name) + strlen(site->file) + 2 <=
               (size_t)sites->limit * EMBER_BYTES_PER_SITE;
}

/* With the lock held. Returns 0 without memory. */
static uint32_t add_new(struct ember_sites *sites, const ember_site_info *site, uint32_t *bucket,
                        ember_error *error)
{
    static const ember_site_info overflow = {"(past the reader's limit of sites)", "", 0};
    if (has_room_for(sites, site))
        return append(sites, site, bucket, error) ? *bucket : 0;
    if (sites->overflow_number == 0)
        (void)append(sites, &overflow, &sites->overflow_number, error);
    return sites->overflow_number;
}

bool ember_sites_is_overflow(struct ember_sites *sites, uint32_t number)
{
    pthread_mutex_lock(&sites->lock);
    const bool is_overflow = number != 0 && number == sites->overflow_number;
    pthread_mutex_unlock(&sites->lock);
    return is_overflow;
}

static bool are_equal(const ember_site_info *a, const ember_site_info *b)
{
    return a->line == b->line && strcmp(a->name, b->name) == 0 && strcmp(a->file, b->file) == 0;
}

bool ember_sites_add(struct ember_sites *sites, const ember_site_info *site, uint32_t *number,
                     ember_error *error)
{
    *number = 0;
    if (site->name[0] == '\0' && site->file[0] == '\0' && site->line == 0)
        return true;
    const uint32_t hash = hash_of(site);

    pthread_mutex_lock(&sites->lock);
    if (sites->last_number >= sites->bucket_count &&
        ember_double_buckets(&sites->buckets, &sites->bucket_count))
        for (uint32_t known = 1; known <= sites->last_number; known++)
            link_site(sites, known);
    uint32_t *bucket = &sites->buckets[hash & (sites->bucket_count - 1)];
    for (*number = *bucket; *number != 0; *number = entry_at(sites, *number)->next)
        if (are_equal(&entry_at(sites, *number)->site, site))
            break;
    if (*number == 0)
        *number = add_new(sites, site, bucket, error);
    pthread_mutex_unlock(&sites->lock);
    return *number != 0;
}

bool ember_sites_add_likely(struct ember_sites *sites, const ember_site_info *site,
                            uint32_t *number, ember_error *error)
{
    return (site->name[0] != '\0' && are_equal(ember_sites_get(sites, *number), site)) ||
           ember_sites_add(sites, site, number, error);
}

const ember_site_info *ember_sites_get(const struct ember_sites *sites, uint32_t number)
{
    static const ember_site_info empty = {"", "", 0};
    /* Pairs with the store in append(). */
    if (number == 0 || number > atomic_load_explicit(&sites->last_number, memory_order_acquire))
        return &empty;
    return &entry_at(sites, number)->site;
}
