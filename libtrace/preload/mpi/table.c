#include "preload/mpi/table.h"

#include <pthread.h>
#include <stdlib.h>

#include "record/emit.h"

enum { FIRST_CAPACITY = 64 };

static bool shared;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

uint64_t table_mix(uint64_t hash, uint64_t number)
{
    /* The constants are those of SplitMix64. */
    uint64_t mixed = (hash + 1) * UINT64_C(0x9e3779b97f4a7c15) + number;
    mixed = (mixed ^ (mixed >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    mixed = (mixed ^ (mixed >> 27)) * UINT64_C(0x94d049bb133111eb);
    return mixed ^ (mixed >> 31);
}

uint64_t table_mix_text(uint64_t hash, const char *text)
{
    for (; *text != '\0'; text++)
        hash = table_mix(hash, (unsigned char)*text);
    return hash;
}

static size_t home_of(const struct table *table, uint64_t key)
{
    return (size_t)table_mix(0, key) & (table->capacity - 1);
}

/* The key's entry, or the empty one where it would go. */
static struct table_entry *find(const struct table *table, uint64_t key)
{
    size_t at = home_of(table, key);
    while (table->entries[at].value != 0 && table->entries[at].key != key)
        at = (at + 1) & (table->capacity - 1);
    return &table->entries[at];
}

uint64_t table_get(const struct table *table, uint64_t key)
{
    return table->count > 0 ? find(table, key)->value : 0;
}

static bool grow(struct table *table)
{
    struct table larger = {.count = table->count};
    larger.capacity = table->capacity > 0 ? table->capacity * 2 : FIRST_CAPACITY;
    larger.entries = calloc(larger.capacity, sizeof *larger.entries);
    if (larger.entries == NULL)
        return false;
    for (size_t i = 0; i < table->capacity; i++)
        if (table->entries[i].value != 0)
            *find(&larger, table->entries[i].key) = table->entries[i];
    free(table->entries);
    *table = larger;
    return true;
}

/* Moves up each later entry that a search could no longer reach across the hole. */
static void erase(struct table *table, size_t hole)
{
    const size_t mask = table->capacity - 1;
    for (size_t at = (hole + 1) & mask; table->entries[at].value != 0; at = (at + 1) & mask) {
        const size_t home = home_of(table, table->entries[at].key);
        if (((at - home) & mask) >= ((at - hole) & mask)) {
            table->entries[hole] = table->entries[at];
            hole = at;
        }
    }
    table->entries[hole].value = 0;
    table->count--;
}

void table_set(struct table *table, uint64_t key, uint64_t value)
{
    struct table_entry *entry = table->count > 0 ? find(table, key) : NULL;
    if (entry != NULL && entry->value != 0) {
        if (value != 0)
            entry->value = value;
        else
            erase(table, (size_t)(entry - table->entries));
    } else if (value != 0 && (table->count < table->capacity / 2 || grow(table))) {
        *find(table, key) = (struct table_entry){key, value};
        table->count++;
    }
}

uint64_t table_advance(struct table *table, uint64_t key)
{
    const uint64_t count = table_get(table, key) + 1;
    table_set(table, key, count);
    return count;
}

void tables_share(void)
{
    shared = true;
}

void tables_lock(void)
{
    if (!shared)
        return;
    ember_inside = true; /* This lock is none of the program's. */
    pthread_mutex_lock(&mutex);
}

void tables_unlock(void)
{
    if (!shared)
        return;
    pthread_mutex_unlock(&mutex);
    ember_inside = false;
}
