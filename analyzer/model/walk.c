#include "model/walk.h"

#include <pthread.h>

#include "base/heap.h"
#include "read/batch.h"

enum {
    MAX_DECODERS = 3, /* decoding is about as fast as any visitor, so more would only wait */
    SLOTS = 8,
    THREADED_FROM_EVENTS = 100000,
    UNTRIMMED_BATCHES = 16,
};

struct slot {
    ember_batch *batch;
    ember_error error;
    bool ready, ok;
};

/* Decodes chunks in a given order on other threads, a few ahead of the thread that takes them. */
struct prefetcher {
    ember_trace *trace;
    const uint32_t *order;
    uint32_t count;
    pthread_mutex_t lock; /* not GLib's, which ThreadSanitizer cannot see */
    pthread_cond_t became_ready, became_free;
    uint32_t assigned, taken; /* places in `order`; the one at n is decoded into slot n % SLOTS */
    bool closing;
    struct slot slots[SLOTS];
    GThread *decoders[MAX_DECODERS];
    uint64_t total_events, taken_events;
    const struct progress *progress;
};

/* Decodes the next chunk, if a slot is free. Call it with the lock held. False if it did nothing.
 */
static bool decode_next(struct prefetcher *prefetcher)
{
    if (prefetcher->assigned == prefetcher->count ||
        prefetcher->assigned - prefetcher->taken == SLOTS)
        return false;
    const uint32_t place = prefetcher->assigned++;
    struct slot *slot = &prefetcher->slots[place % SLOTS];
    pthread_mutex_unlock(&prefetcher->lock);
    if (slot->batch == NULL)
        slot->batch = ember_batch_create();
    slot->ok = slot->batch != NULL ? ember_trace_read(prefetcher->trace, prefetcher->order[place],
                                                      slot->batch, &slot->error)
                                   : ember_fail_memory(&slot->error);
    pthread_mutex_lock(&prefetcher->lock);
    slot->ready = true;
    pthread_cond_signal(&prefetcher->became_ready);
    return true;
}

static void *decode_all(void *user)
{
    struct prefetcher *prefetcher = user;
    pthread_mutex_lock(&prefetcher->lock);
    while (!prefetcher->closing && prefetcher->assigned < prefetcher->count)
        if (!decode_next(prefetcher))
            pthread_cond_wait(&prefetcher->became_free, &prefetcher->lock);
    pthread_mutex_unlock(&prefetcher->lock);
    return NULL;
}

static void prefetcher_start(struct prefetcher *prefetcher)
{
    for (uint32_t i = 0; i < prefetcher->count; i++)
        prefetcher->total_events +=
            ember_trace_chunk(prefetcher->trace, prefetcher->order[i])->event_count;
    if (prefetcher->total_events < THREADED_FROM_EVENTS)
        return;
    for (uint32_t i = 0; i < MAX_DECODERS && i + 1 < g_get_num_processors(); i++)
        prefetcher->decoders[i] = g_thread_try_new("decode", decode_all, prefetcher, NULL);
}

static void prefetcher_finish(struct prefetcher *prefetcher)
{
    pthread_mutex_lock(&prefetcher->lock);
    prefetcher->closing = true;
    pthread_cond_broadcast(&prefetcher->became_free);
    pthread_mutex_unlock(&prefetcher->lock);
    for (uint32_t i = 0; i < MAX_DECODERS; i++)
        if (prefetcher->decoders[i] != NULL)
            g_thread_join(prefetcher->decoders[i]);
    for (uint32_t i = 0; i < SLOTS; i++)
        ember_batch_destroy(prefetcher->slots[i].batch);
    pthread_cond_destroy(&prefetcher->became_free);
    pthread_cond_destroy(&prefetcher->became_ready);
    pthread_mutex_destroy(&prefetcher->lock);
}

/* Swaps `*batch`, which is spent or NULL, for the next one. */
static bool prefetcher_take(struct prefetcher *prefetcher, ember_batch **batch, GError **error)
{
    struct slot *slot = &prefetcher->slots[prefetcher->taken % SLOTS];
    pthread_mutex_lock(&prefetcher->lock);
    while (!slot->ready)
        if (!decode_next(prefetcher))
            pthread_cond_wait(&prefetcher->became_ready, &prefetcher->lock);
    ember_batch *spent = *batch;
    *batch = slot->batch;
    const bool ok = slot->ok || error_set(error, ERROR_FAILED, "%s", slot->error.message);
    slot->batch = spent;
    slot->ready = false;
    prefetcher->taken++;
    /* A wake-up costs as much as a small chunk, so each is made to last for several. */
    if (prefetcher->assigned - prefetcher->taken <= SLOTS / 2)
        pthread_cond_signal(&prefetcher->became_free);
    pthread_mutex_unlock(&prefetcher->lock);
    if (!ok)
        return false;

    const double share = (double)prefetcher->taken_events / (double)(prefetcher->total_events + 1);
    prefetcher->taken_events += ember_trace_chunk(prefetcher->trace, (*batch)->chunk)->event_count;
    return progress_report(prefetcher->progress, "Reading", share, error);
}

static bool walk_by_chunk(struct prefetcher *prefetcher, walk_visitor *visit, void *user,
                          GError **error)
{
    ember_batch *batch = NULL;
    bool ok = true;
    while (ok && prefetcher->taken < prefetcher->count &&
           (ok = prefetcher_take(prefetcher, &batch, error))) {
        const ember_chunk_info *chunk = ember_trace_chunk(prefetcher->trace, batch->chunk);
        const struct walk_run run = {batch, chunk->thread, 0, batch->event_count, chunk->begin_ns};
        ok = visit(user, &run, error);
    }
    ember_batch_destroy(batch);
    return ok;
}

/* A chunk's place in a merge. The heap's key for it is the time of its next event, kept from
 * running backwards, and its rank is its thread. */
struct cursor {
    ember_batch *batch;
    uint32_t next;
};

/* Where the next chunk that has not been taken starts, or after everything. */
static struct heap_entry upcoming(const struct prefetcher *prefetcher)
{
    if (prefetcher->taken == prefetcher->count)
        return (struct heap_entry){INT64_MAX, NULL, UINT32_MAX};
    const ember_chunk_info *chunk =
        ember_trace_chunk(prefetcher->trace, prefetcher->order[prefetcher->taken]);
    return (struct heap_entry){chunk->begin_ns, NULL, chunk->thread};
}

/* Moves a cursor past its next event, and past all that follow and come before `rival`, as the
 * cursor itself does. So the event at which it stops is later than any that it passed. */
static void run_until(struct heap_entry *entry, const struct heap_entry *rival)
{
    struct cursor *cursor = entry->item;
    const ember_event *const events = cursor->batch->events;
    const uint32_t count = cursor->batch->event_count;
    const int64_t last_ns = rival->key - (rival->rank < entry->rank);
    uint32_t next = MIN(cursor->next + 1, count);
    while (next < count && events[next].time_ns <= last_ns)
        next++;
    cursor->next = next;
    if (next < count)
        entry->key = events[next].time_ns;
}

/* Frees a cursor, and keeps its batch in `*spent` for the next chunk to be decoded into. */
static void drop_cursor(struct cursor *cursor, ember_batch **spent)
{
    ember_batch_destroy(*spent);
    *spent = cursor->batch;
    g_free(cursor);
}

static bool walk_by_time(struct prefetcher *prefetcher, walk_visitor *visit, void *user,
                         GError **error)
{
    struct heap heap = {0};
    struct heap_entry next = upcoming(prefetcher);
    ember_batch *spent = NULL;
    bool ok = true;
    while (ok && (heap.count > 0 || prefetcher->taken < prefetcher->count)) {
        if (heap.count == 0 || heap_precedes(&next, heap.items)) {
            if (!(ok = prefetcher_take(prefetcher, &spent, error)))
                break;
            if (spent->event_count > 0)
                next.key = MAX(next.key, spent->events[0].time_ns);
            if (heap.count >= UNTRIMMED_BATCHES)
                ember_batch_trim(spent);
            const struct cursor cursor = {g_steal_pointer(&spent), 0};
            next.item = g_memdup2(&cursor, sizeof cursor);
            heap_add(&heap, next);
            next = upcoming(prefetcher);
            continue;
        }

        const struct heap_entry *rival = &next;
        for (size_t child = 1; child <= 2 && child < heap.count; child++)
            rival = heap_precedes(&heap.items[child], rival) ? &heap.items[child] : rival;
        struct heap_entry least = heap.items[0];
        const struct cursor *cursor = least.item;
        struct walk_run run = {cursor->batch, least.rank, cursor->next, 0, least.key};
        run_until(&least, rival);
        run.end = cursor->next;
        ok = visit(user, &run, error);
        if (cursor->next == cursor->batch->event_count)
            drop_cursor(heap_pop(&heap).item, &spent);
        else
            heap_replace_least(&heap, least);
    }
    for (size_t i = 0; i < heap.count; i++)
        drop_cursor(heap.items[i].item, &spent);
    free(heap.items);
    ember_batch_destroy(spent);
    return ok;
}

/* Chunks are numbered by thread and then time, which settles ties. */
static int by_start(const void *left, const void *right, void *trace)
{
    const uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const int order =
        EMBER_ORDER(ember_trace_chunk(trace, a)->begin_ns, ember_trace_chunk(trace, b)->begin_ns);
    return order != 0 ? order : EMBER_ORDER(a, b);
}

bool walk(ember_trace *trace, const GArray *chunks, enum walk_order order, walk_visitor *visit,
          void *user, const struct progress *progress, GError **error)
{
    g_autoptr(GArray) sorted = g_array_copy((GArray *)chunks);
    g_array_sort_with_data(sorted, by_start, trace);
    struct prefetcher prefetcher = {
        .trace = trace,
        .order = (const uint32_t *)sorted->data,
        .count = sorted->len,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .became_ready = PTHREAD_COND_INITIALIZER,
        .became_free = PTHREAD_COND_INITIALIZER,
        .progress = progress,
    };
    prefetcher_start(&prefetcher);
    const bool ok =
        (order == WALK_BY_TIME ? walk_by_time : walk_by_chunk)(&prefetcher, visit, user, error);
    prefetcher_finish(&prefetcher);
    return ok && progress_report(progress, "Reading", 1, error);
}

GArray *walk_select(const ember_trace *trace, uint64_t types, int64_t from_ns, int64_t to_ns)
{
    GArray *chunks = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t index = 0; index < ember_trace_describe(trace)->chunk_count; index++) {
        const ember_chunk_info *chunk = ember_trace_chunk(trace, index);
        if ((chunk->types & types) != 0 && chunk->end_ns >= from_ns && chunk->begin_ns <= to_ns)
            g_array_append_val(chunks, index);
    }
    return chunks;
}

uint32_t chunk_at(const ember_trace *trace, uint32_t thread, int64_t time_ns)
{
    const ember_thread_info *info = ember_trace_thread(trace, thread);
    uint32_t after = 0;
    BINARY_SEARCH(after, info->chunk_count,
                  ember_trace_chunk(trace, info->first_chunk + after)->begin_ns <= time_ns);
    return info->first_chunk + MAX(after, 1) - 1;
}
