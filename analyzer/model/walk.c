#include "model/walk.h"

#include <pthread.h>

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

/* Decodes chunks in a given order, a few ahead of the one who takes them. */
struct supply {
    ember_trace *trace;
    const uint32_t *order;
    uint32_t count;
    pthread_mutex_t lock; /* not GLib's, which ThreadSanitizer cannot see */
    pthread_cond_t became_ready, became_free;
    uint32_t claimed, taken; /* places in `order`; the one at n is decoded into slot n % SLOTS */
    bool closing;
    struct slot slots[SLOTS];
    GThread *decoders[MAX_DECODERS];
    uint64_t total_events, taken_events;
    const struct progress *progress;
};

/* With the lock held. False if there is nothing to do for now. */
static bool decode_next(struct supply *supply)
{
    if (supply->claimed == supply->count || supply->claimed - supply->taken == SLOTS)
        return false;
    const uint32_t place = supply->claimed++;
    struct slot *slot = &supply->slots[place % SLOTS];
    pthread_mutex_unlock(&supply->lock);
    if (slot->batch == NULL)
        slot->batch = ember_batch_create();
    slot->ok = slot->batch != NULL ? ember_trace_read(supply->trace, supply->order[place],
                                                      slot->batch, &slot->error)
                                   : ember_fail_memory(&slot->error);
    pthread_mutex_lock(&supply->lock);
    slot->ready = true;
    pthread_cond_signal(&supply->became_ready);
    return true;
}

static void *decode_all(void *user)
{
    struct supply *supply = user;
    pthread_mutex_lock(&supply->lock);
    while (!supply->closing && supply->claimed < supply->count)
        if (!decode_next(supply))
            pthread_cond_wait(&supply->became_free, &supply->lock);
    pthread_mutex_unlock(&supply->lock);
    return NULL;
}

static void supply_start(struct supply *supply)
{
    for (uint32_t i = 0; i < supply->count; i++)
        supply->total_events += ember_trace_chunk(supply->trace, supply->order[i])->event_count;
    if (supply->total_events < THREADED_FROM_EVENTS)
        return;
    for (uint32_t i = 0; i < MAX_DECODERS && i + 1 < g_get_num_processors(); i++)
        supply->decoders[i] = g_thread_try_new("decode", decode_all, supply, NULL);
}

static void supply_finish(struct supply *supply)
{
    pthread_mutex_lock(&supply->lock);
    supply->closing = true;
    pthread_cond_broadcast(&supply->became_free);
    pthread_mutex_unlock(&supply->lock);
    for (uint32_t i = 0; i < MAX_DECODERS; i++)
        if (supply->decoders[i] != NULL)
            g_thread_join(supply->decoders[i]);
    for (uint32_t i = 0; i < SLOTS; i++)
        ember_batch_destroy(supply->slots[i].batch);
    pthread_cond_destroy(&supply->became_free);
    pthread_cond_destroy(&supply->became_ready);
    pthread_mutex_destroy(&supply->lock);
}

/* Swaps `*batch`, which is spent or NULL, for the next one. */
static bool supply_take(struct supply *supply, ember_batch **batch, GError **error)
{
    struct slot *slot = &supply->slots[supply->taken % SLOTS];
    pthread_mutex_lock(&supply->lock);
    while (!slot->ready)
        if (!decode_next(supply))
            pthread_cond_wait(&supply->became_ready, &supply->lock);
    ember_batch *spent = *batch;
    *batch = slot->batch;
    const bool ok = slot->ok || error_set(error, ERROR_FAILED, "%s", slot->error.message);
    slot->batch = spent;
    slot->ready = false;
    supply->taken++;
    /* A wake-up costs as much as a small chunk, so each is made to last for several. */
    if (supply->claimed - supply->taken <= SLOTS / 2)
        pthread_cond_signal(&supply->became_free);
    pthread_mutex_unlock(&supply->lock);
    if (!ok)
        return false;

    const double share = (double)supply->taken_events / (double)(supply->total_events + 1);
    supply->taken_events += ember_trace_chunk(supply->trace, (*batch)->chunk)->event_count;
    return progress_report(supply->progress, "Reading", share, error);
}

static bool walk_by_chunk(struct supply *supply, walk_visitor *visit, void *user, GError **error)
{
    ember_batch *batch = NULL;
    bool ok = true;
    while (ok && supply->taken < supply->count && (ok = supply_take(supply, &batch, error))) {
        const ember_chunk_info *chunk = ember_trace_chunk(supply->trace, batch->chunk);
        const struct walk_run run = {batch, chunk->thread, 0, batch->event_count, chunk->begin_ns};
        ok = visit(user, &run, error);
    }
    ember_batch_destroy(batch);
    return ok;
}

/* A thread's place in a merge. The time is its next event's, kept from running backwards. */
struct cursor {
    int64_t time_ns;
    uint32_t thread, next;
    ember_batch *batch;
};

static bool comes_before(const struct cursor *a, const struct cursor *b)
{
    return a->time_ns < b->time_ns || (a->time_ns == b->time_ns && a->thread < b->thread);
}

static void heap_add(GArray *array, struct cursor cursor)
{
    g_array_append_val(array, cursor);
    struct cursor *heap = (struct cursor *)array->data;
    uint32_t at = array->len - 1;
    for (; at > 0 && comes_before(&cursor, &heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = cursor;
}

static void heap_replace_top(struct cursor *heap, uint32_t count, struct cursor cursor)
{
    uint32_t at = 0;
    for (uint32_t child = 1; child < count; at = child, child = 2 * child + 1) {
        child += child + 1 < count && comes_before(&heap[child + 1], &heap[child]);
        if (!comes_before(&heap[child], &cursor))
            break;
        heap[at] = heap[child];
    }
    heap[at] = cursor;
}

/* Where the next chunk that has not been taken starts, or after everything. */
static struct cursor upcoming(const struct supply *supply)
{
    if (supply->taken == supply->count)
        return (struct cursor){.time_ns = INT64_MAX, .thread = UINT32_MAX};
    const ember_chunk_info *chunk = ember_trace_chunk(supply->trace, supply->order[supply->taken]);
    return (struct cursor){.time_ns = chunk->begin_ns, .thread = chunk->thread};
}

/* Moves a cursor past its next event, and past all that follow and come before `rival`, as the
 * cursor itself does. So the event at which it stops is later than any that it passed. */
static void run_until(struct cursor *cursor, const struct cursor *rival)
{
    const ember_event *const events = cursor->batch->events;
    const uint32_t count = cursor->batch->event_count;
    const int64_t last_ns = rival->time_ns - (rival->thread < cursor->thread);
    uint32_t next = MIN(cursor->next + 1, count);
    while (next < count && events[next].time_ns <= last_ns)
        next++;
    cursor->next = next;
    if (next < count)
        cursor->time_ns = events[next].time_ns;
}

static bool walk_by_time(struct supply *supply, walk_visitor *visit, void *user, GError **error)
{
    g_autoptr(GArray) array = g_array_new(FALSE, FALSE, sizeof(struct cursor));
    struct cursor next = upcoming(supply);
    ember_batch *spent = NULL;
    bool ok = true;
    while (ok && (array->len > 0 || supply->taken < supply->count)) {
        struct cursor *heap = (struct cursor *)array->data;
        if (array->len == 0 || comes_before(&next, heap)) {
            if (!(ok = supply_take(supply, &spent, error)))
                break;
            next.batch = g_steal_pointer(&spent);
            if (next.batch->event_count > 0)
                next.time_ns = MAX(next.time_ns, next.batch->events[0].time_ns);
            if (array->len >= UNTRIMMED_BATCHES)
                ember_batch_trim(next.batch);
            heap_add(array, next);
            next = upcoming(supply);
            continue;
        }

        const struct cursor *rival = &next;
        for (uint32_t child = 1; child <= 2 && child < array->len; child++)
            rival = comes_before(&heap[child], rival) ? &heap[child] : rival;
        struct cursor top = heap[0];
        run_until(&top, rival);
        const struct walk_run run = {top.batch, top.thread, heap->next, top.next, heap->time_ns};
        ok = visit(user, &run, error);
        if (top.next == top.batch->event_count) {
            ember_batch_destroy(spent);
            spent = top.batch;
            top = heap[array->len - 1];
            g_array_set_size(array, array->len - 1);
        }
        heap_replace_top(heap, array->len, top);
    }
    for (uint32_t i = 0; i < array->len; i++)
        ember_batch_destroy(g_array_index(array, struct cursor, i).batch);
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
    struct supply supply = {
        .trace = trace,
        .order = (const uint32_t *)sorted->data,
        .count = sorted->len,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .became_ready = PTHREAD_COND_INITIALIZER,
        .became_free = PTHREAD_COND_INITIALIZER,
        .progress = progress,
    };
    supply_start(&supply);
    const bool ok =
        (order == WALK_BY_TIME ? walk_by_time : walk_by_chunk)(&supply, visit, user, error);
    supply_finish(&supply);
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
