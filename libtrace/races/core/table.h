/* Hash tables of entries that their owners allocate. Each entry starts with a `struct entry`. */
#ifndef EMBER_RACES_TABLE_H
#define EMBER_RACES_TABLE_H

#include "races/core/base.h"

struct entry {
    struct entry *next;
    uint64_t key;
};

/* For one thread at a time. All zero is empty. */
struct table {
    struct entry **buckets;
    size_t bucket_count, count;
};

void *table_find(const struct table *table, uint64_t key);
void table_add(struct table *table, struct entry *entry);

/* Returns the entry, or NULL. */
void *table_remove(struct table *table, uint64_t key);

/* Finds an entry, or adds one of `size_bytes` that is all zero but for its key. */
void *table_get(struct table *table, uint64_t key, size_t size_bytes);

/* Hands each entry to `destroy`, and leaves the table empty. */
void table_clear(struct table *table, void (*destroy)(void *entry));

/* For any thread: many tables, each with its own lock. */
enum { STRIPE_BITS = 7 };
struct shared_table {
    struct stripe {
        _Alignas(64) spin_lock lock;
        struct table table;
    } stripes[1 << STRIPE_BITS];
};

/* Locks the stripe that holds `key`. The caller releases its lock. */
struct stripe *shared_table_lock(struct shared_table *table, uint64_t key);

/* table_get(), for a table from which nothing is ever removed. */
void *shared_table_get(struct shared_table *table, uint64_t key, size_t size_bytes);

#endif
