#include "races/core/chain.h"

#include "races/core/thread.h"

enum { CAPACITY = 1 << 28, CROWDED = 1 << 22, FIRST_BUCKETS = 1 << 12 };

struct link *links;

static spin_lock lock;
static uint32_t *buckets;
static uint32_t bucket_count;
static _Atomic uint32_t count = 1;

void chain_init(void)
{
    links = own_map(CAPACITY * sizeof *links);
    buckets = own_map(CAPACITY * sizeof *buckets);
    bucket_count = FIRST_BUCKETS;
}

bool chain_is_crowded(void)
{
    return atomic_load_explicit(&count, memory_order_relaxed) > CROWDED;
}

static void put_in_bucket(uint32_t number)
{
    uint32_t *const bucket = &buckets[links[number].key & (bucket_count - 1)];
    links[number].next_in_bucket = *bucket;
    *bucket = number;
}

static uint32_t append(struct link link)
{
    if (count == CAPACITY)
        out_of_room();
    if (count == bucket_count) {
        for (uint32_t i = 0; i < bucket_count; i++)
            buckets[i] = 0;
        bucket_count *= 2;
        for (uint32_t i = 1; i < count; i++)
            put_in_bucket(i);
    }
    links[count] = link;
    put_in_bucket(count);
    return count++;
}

static uint32_t look_up(struct link link, bool adds)
{
    uint32_t *const cached = &thread_here->chains.numbers[link.key % CHAIN_CACHE_SIZE];
    if (links[*cached].key == link.key)
        return *cached;
    spin_acquire(&lock);
    uint32_t number = buckets[link.key & (bucket_count - 1)];
    while (number != 0 && links[number].key != link.key)
        number = links[number].next_in_bucket;
    if (number == 0 && adds)
        number = append(link);
    spin_release(&lock);
    return *cached = number;
}

uint32_t chain_find(uint64_t key)
{
    return look_up((struct link){.key = key}, false);
}

uint32_t chain_add(uint64_t key, uint32_t outer, uint64_t value)
{
    return look_up((struct link){.key = key, .value = value, .outer = outer}, true);
}
