/* A thread that spins on a lock loses its own core. One that spins on a flag, at a barrier or for a
 * job, has nothing to do, and the loss belongs to the threads that it waits for. */
#include "analysis/explain/hidden.h"

/* Of uint64_t, by cache line: the bytes that threads have spun on as a lock. */
static GHashTable *find_lock_words(const struct process_samples *process)
{
    GHashTable *words = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (size_t i = 0; i < process->count; i++) {
        const struct thread_sample *sample = process->items[i];
        if (sample->spin != EMBER_SPIN_LOCK || sample->cache_line == 0)
            continue;
        void *const key = GUINT_TO_POINTER(sample->cache_line);
        uint64_t *bytes = g_hash_table_lookup(words, key);
        if (bytes == NULL)
            g_hash_table_insert(words, key, bytes = g_new0(uint64_t, 1));
        *bytes |= sample->bytes;
    }
    return words;
}

void spins_mark(const struct process_samples *process)
{
    g_autoptr(GHashTable) lock_words = find_lock_words(process);
    for (size_t i = 0; i < process->count; i++) {
        struct thread_sample *sample = process->items[i];
        if (meaning_is_set(sample->meaning))
            continue;
        /* To take and release a lock that others spin on is slow too, and is part of its cost. */
        const uint64_t *bytes =
            g_hash_table_lookup(lock_words, GUINT_TO_POINTER(sample->cache_line));
        if (sample->spin == EMBER_SPIN_LOCK ||
            (bytes != NULL &&
             ((*bytes & sample->bytes) != 0 || sample->access == EMBER_MEMORY_ATOMIC)))
            sample->meaning.loss = LOSS_SPIN_LOCK;
        else if (sample->spin == EMBER_SPIN_FLAG || strcmp(sample->call, "sched_yield") == 0)
            sample->meaning.is_idle = true;
    }
}
