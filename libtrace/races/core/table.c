#include "races/core/table.h"

#include <string.h>

static struct entry **bucket_of(const struct table *table, uint64_t key)
{
    return &table->buckets[mix(key) & (table->bucket_count - 1)];
}

static struct entry **link_to(const struct table *table, uint64_t key)
{
    struct entry **link = bucket_of(table, key);
    while (*link != NULL && (*link)->key != key)
        link = &(*link)->next;
    return link;
}

void *table_find(const struct table *table, uint64_t key)
{
    return table->count == 0 ? NULL : *link_to(table, key);
}

static void push(struct table *table, struct entry *entry)
{
    struct entry **const bucket = bucket_of(table, entry->key);
    entry->next = *bucket;
    *bucket = entry;
}

static void grow(struct table *table)
{
    const struct table old = *table;
    table->bucket_count = old.bucket_count == 0 ? 8 : 2 * old.bucket_count;
    const size_t size_bytes = table->bucket_count * sizeof(struct entry *);
    table->buckets = memset(own_allocate(size_bytes), 0, size_bytes);
    for (size_t i = 0; i < old.bucket_count; i++) {
        for (struct entry *entry = old.buckets[i], *next; entry != NULL; entry = next) {
            next = entry->next;
            push(table, entry);
        }
    }
    own_free(old.buckets);
}

void table_add(struct table *table, struct entry *entry)
{
    if (table->count++ == table->bucket_count)
        grow(table);
    push(table, entry);
}

void *table_remove(struct table *table, uint64_t key)
{
    if (table->count == 0)
        return NULL;
    struct entry **const link = link_to(table, key), *const entry = *link;
    if (entry != NULL) {
        *link = entry->next;
        table->count--;
    }
    return entry;
}

void *table_get(struct table *table, uint64_t key, size_t size_bytes)
{
    struct entry *entry = table_find(table, key);
    if (entry == NULL) {
        entry = memset(own_allocate(size_bytes), 0, size_bytes);
        entry->key = key;
        table_add(table, entry);
    }
    return entry;
}

void table_clear(struct table *table, void (*destroy)(void *entry))
{
    if (table->buckets == NULL)
        return;
    for (size_t i = 0; i < table->bucket_count; i++) {
        for (struct entry *entry = table->buckets[i], *next; entry != NULL; entry = next) {
            next = entry->next;
            destroy(entry);
        }
    }
    own_free(table->buckets);
    *table = (struct table){0};
}

struct stripe *shared_table_lock(struct shared_table *table, uint64_t key)
{
    struct stripe *const stripe = &table->stripes[mix(key) >> (64 - STRIPE_BITS)];
    spin_acquire(&stripe->lock);
    return stripe;
}

void *shared_table_get(struct shared_table *table, uint64_t key, size_t size_bytes)
{
    struct stripe *const stripe = shared_table_lock(table, key);
    void *const entry = table_get(&stripe->table, key, size_bytes);
    spin_release(&stripe->lock);
    return entry;
}
