/* A hash table from numbers to numbers, and the one lock that guards all of the preload's tables.
 */
#ifndef EMBER_PRELOAD_MPI_TABLE_H
#define EMBER_PRELOAD_MPI_TABLE_H

#include <stddef.h>
#include <stdint.h>

struct table_entry {
    uint64_t key, value;
};

/* All zero is empty. A value of 0 means that the key is absent. */
struct table {
    struct table_entry *entries;
    size_t count, capacity;
};

uint64_t table_get(const struct table *table, uint64_t key);

/* Without memory, a new key is left out. */
void table_set(struct table *table, uint64_t key, uint64_t value);

/* Adds 1 to a count, and returns the sum. */
uint64_t table_advance(struct table *table, uint64_t key);

/* Folds a number into a hash. Every rank gets the same result. */
uint64_t table_mix(uint64_t hash, uint64_t number);
uint64_t table_mix_text(uint64_t hash, const char *text);

/* These do nothing until tables_share() says that threads may call MPI at once. */
void tables_share(void);
void tables_lock(void);
void tables_unlock(void);

#endif
