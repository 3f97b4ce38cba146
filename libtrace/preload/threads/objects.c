#include "preload/threads/objects.h"

enum { SET_BITS = 7, WAYS = 8 };

static struct known_object sets[1 << SET_BITS][WAYS];
static _Atomic uint8_t next_way[1 << SET_BITS];

static size_t set_of(uintptr_t object)
{
    return hash_address(object) >> (64 - SET_BITS);
}

uint64_t objects_fresh_number(void)
{
    /* Not the recorder's ids: a barrier can be made before it starts, or before a fork. */
    static _Atomic uint64_t last;
    return atomic_fetch_add_explicit(&last, 1, memory_order_relaxed) + 1;
}

struct known_object *objects_find(uintptr_t object)
{
    struct known_object *set = sets[set_of(object)];
    for (size_t way = 0; way < WAYS && object != 0; way++)
        if (atomic_load(&set[way].address_hash) == hash_address(object))
            return &set[way];
    return NULL;
}

void objects_put(uintptr_t object, uint64_t number, uint32_t parties)
{
    struct known_object *entry = objects_find(object);
    if (entry == NULL)
        entry = &sets[set_of(object)][atomic_fetch_add(&next_way[set_of(object)], 1) % WAYS];
    atomic_store(&entry->address_hash, hash_address(object));
    atomic_store(&entry->number, number);
    atomic_store(&entry->arrivals, 0);
    atomic_store(&entry->parties, parties);
}
