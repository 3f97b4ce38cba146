/* A thread that spins on a lock loses its own core. One that spins on a flag, at a barrier or for a
 * job, has nothing to do, and the loss belongs to the threads that it waits for. */
#include "analysis/explain/hidden.h"

/* A busy worker gives no run of this many samples that are all in its loop for taking jobs. */
enum { LEAST_POLLING_SAMPLES = 5 };

static bool may_poll_queue(const struct samples *samples, const struct thread_sample *sample)
{
    return sample->spin == EMBER_SPIN_QUEUE &&
           (library_entry(samples, sample) == NULL || library_call_locks(samples, sample));
}

/* If all threads are at the queue, it is its lock that holds them up, and no lack of jobs. */
static bool does_another_work(const struct process_samples *process, struct interval when)
{
    uint32_t i = 0;
    BINARY_SEARCH(i, (uint32_t)process->count, process->items[i]->time_ns < when.from_ns);
    double work_ns = 0;
    const double enough_ns = 0.6 * (double)(when.to_ns - when.from_ns);
    for (; i < process->count && process->items[i]->time_ns <= when.to_ns && work_ns < enough_ns;
         i++) {
        const struct thread_sample *sample = process->items[i];
        if (sample->state == EMBER_SAMPLE_RUNNING && sample->in_work &&
            sample->spin == EMBER_SPIN_NONE && !sample->is_fought_over)
            work_ns += (double)sample->duration_ns;
    }
    return work_ns >= enough_ns;
}

static void mark_queue_polls(const struct process_samples *process, const struct sample_list *list)
{
    for (size_t first = 0, end = 0; first < list->count; first = ++end) {
        while (end < list->count && may_poll_queue(process->all, &list->items[end]))
            end++;
        if (end - first < LEAST_POLLING_SAMPLES ||
            !does_another_work(process, (struct interval){list->items[first].time_ns,
                                                          list->items[end - 1].time_ns}))
            continue;
        for (size_t i = first; i < end; i++)
            if (!meaning_is_set(list->items[i].meaning))
                list->items[i].meaning.is_idle = true;
    }
}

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
    for (uint32_t i = 0; i < process->info->thread_count; i++)
        mark_queue_polls(process, &process->all->threads[process->info->first_thread + i].running);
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

struct busy_waiting spins_find_busy_waiting(struct samples *samples, uint32_t process,
                                            struct range range)
{
    const ember_process_info *info = ember_trace_process(samples->metadata->trace, process);
    struct stack_weights weights = {0};
    uint32_t thread_count = 0;
    for (uint32_t thread = info->first_thread; thread < info->first_thread + info->thread_count;
         thread++) {
        const struct sample_list *list = &samples->threads[thread].running;
        const uint64_t count_before = weights.count;
        for (size_t i = 0; i < list->count; i++) {
            const struct thread_sample *sample = &list->items[i];
            if (sample->meaning.is_idle && sample->spin != EMBER_SPIN_NONE &&
                range_holds(&range, sample->time_ns) && library_entry(samples, sample) == NULL)
                stack_weights_add(&weights, sample->stack, (double)sample->duration_ns);
        }
        thread_count += weights.count > count_before;
    }
    struct busy_waiting waiting = {.is_one_thread = thread_count == 1};
    if (weights.count >= LEAST_HIDDEN_SAMPLES &&
        stack_weights_hot_lines(&weights, samples, &waiting.line, 1) > 0)
        waiting.time_ns = weights.total_ns;
    stack_weights_clear(&weights);
    return waiting;
}
