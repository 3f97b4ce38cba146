#include "preload/openmp/ompt_words.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "preload/common.h"

enum { BUCKET_BITS = 13 };

struct entry {
    struct entry *next;
    uintptr_t key;
    uint64_t word;
};

static struct bucket {
    atomic_bool is_locked;
    struct entry *first;
} buckets[1 << BUCKET_BITS];

static struct ember_pool entries = {.block_bytes = sizeof(struct entry)};

static struct bucket *lock_bucket(uintptr_t key)
{
    struct bucket *const bucket = &buckets[hash_address(key) >> (64 - BUCKET_BITS)];
    while (atomic_exchange_explicit(&bucket->is_locked, true, memory_order_acquire))
        syscall(SYS_sched_yield); /* not sched_yield(), which would be recorded as the program's */
    return bucket;
}

static void unlock_bucket(struct bucket *bucket)
{
    atomic_store_explicit(&bucket->is_locked, false, memory_order_release);
}

/* The link that points at the key's entry, or the NULL link at the end of the bucket. */
static struct entry **link_to(struct bucket *bucket, uintptr_t key)
{
    struct entry **link = &bucket->first;
    while (*link != NULL && (*link)->key != key)
        link = &(*link)->next;
    return link;
}

uint64_t ompt_words_get(uintptr_t key)
{
    struct bucket *const bucket = lock_bucket(key);
    const struct entry *const entry = *link_to(bucket, key);
    const uint64_t word = entry != NULL ? entry->word : 0;
    unlock_bucket(bucket);
    return word;
}

void ompt_words_set(uintptr_t key, uint64_t word)
{
    struct bucket *const bucket = lock_bucket(key);
    struct entry **const link = link_to(bucket, key);
    struct entry *const entry = *link;
    if (entry != NULL && word != 0) {
        entry->word = word;
    } else if (entry != NULL) {
        *link = entry->next;
        ember_pool_give(&entries, entry);
    } else if (word != 0) {
        *link = ember_pool_take(&entries);
        if (*link != NULL)
            **link = (struct entry){NULL, key, word};
    }
    unlock_bucket(bucket);
}
