#include "model/walk.h"

#include "base/heap.h"
#include "read/batch.h"

enum {
    GROUPS = 8,
    /* Handing a job to another thread costs as much as decoding a few small chunks. */
    GROUP_CHUNKS = 32,
    SMALL_CHUNK_EVENTS = 512,
    /* Any chunk costs about as much as this many events. */
    CHUNK_COST_EVENTS = 100,
    THREADED_FROM_EVENTS = 100000,
};

struct chunk_start {
    int64_t begin_ns;
    uint32_t chunk, event_count;
};

/* One job of decoding: a chunk, and the small chunks that follow it. Only the first batch ever
 * grows large. */
struct group {
    ember_batch *batches[GROUP_CHUNKS];
    ember_batch *tools; /* holds the decompressor, which is larger than a small chunk */
    uint32_t count;
    uint32_t decoded; /* fewer than `count` after an error */
    ember_error error;
    bool is_ready;
};

/* Decodes chunks in a given order on the workers, a few groups ahead of the thread that takes them.
 */
struct prefetcher {
    ember_trace *trace;
    const struct chunk_start *order;
    uint32_t count;
    struct workers *workers;
    struct job_source source;
    uint64_t total_cost, taken_cost;
    const struct progress *progress;
    uint32_t taken;          /* a place in `order` */
    uint32_t taken_in_group; /* the same in the group that is being taken */

    /* Under the workers' lock. */
    uint32_t assigned; /* a place in `order` */
    uint32_t assigned_groups, spent_groups;
    struct group groups[GROUPS]; /* a ring */
};

static bool decode_chunk(ember_trace *trace, uint32_t chunk, struct group *group)
{
    ember_batch **batch = &group->batches[group->decoded];
    if ((group->tools == NULL && (group->tools = ember_batch_create()) == NULL) ||
        (*batch == NULL && (*batch = ember_batch_create()) == NULL))
        return ember_fail_memory(&group->error);
    ember_batch_swap_tools(*batch, group->tools);
    const bool ok = ember_trace_read(trace, chunk, *batch, &group->error);
    ember_batch_swap_tools(*batch, group->tools);
    return ok;
}

static bool decode_next(void *user)
{
    struct prefetcher *prefetcher = user;
    if (prefetcher->assigned == prefetcher->count ||
        prefetcher->assigned_groups - prefetcher->spent_groups == GROUPS)
        return false;
    struct group *group = &prefetcher->groups[prefetcher->assigned_groups++ % GROUPS];
    const uint32_t first = prefetcher->assigned++;
    while (prefetcher->assigned < prefetcher->count &&
           prefetcher->assigned - first < GROUP_CHUNKS &&
           prefetcher->order[prefetcher->assigned].event_count <= SMALL_CHUNK_EVENTS)
        prefetcher->assigned++;
    group->count = prefetcher->assigned - first;
    group->decoded = 0;
    workers_unlock(prefetcher->workers);
    while (group->decoded < group->count &&
           decode_chunk(prefetcher->trace, prefetcher->order[first + group->decoded].chunk, group))
        group->decoded++;
    workers_lock(prefetcher->workers);
    group->is_ready = true;
    return true;
}

/* Gives back the group that has been taken, if any, and waits for the next. */
static void await_group(struct prefetcher *prefetcher)
{
    workers_lock(prefetcher->workers);
    if (prefetcher->taken > 0)
        prefetcher->groups[prefetcher->spent_groups++ % GROUPS].is_ready = false;
    /* A wake-up costs as much as a small job, so each is made to last for several. */
    if (prefetcher->assigned_groups - prefetcher->spent_groups <= GROUPS / 2 &&
        prefetcher->total_cost >= THREADED_FROM_EVENTS)
        workers_wake(prefetcher->workers);
    while (!prefetcher->groups[prefetcher->spent_groups % GROUPS].is_ready)
        workers_help(prefetcher->workers, &prefetcher->source);
    workers_unlock(prefetcher->workers);
}

/* Returns where the next batch is, or NULL after an error. The caller may take the batch, and leave
 * a spent one or NULL in its place. */
static ember_batch **prefetcher_next(struct prefetcher *prefetcher, GError **error)
{
    if (prefetcher->taken_in_group == 0) {
        const double share = (double)prefetcher->taken_cost / (double)prefetcher->total_cost;
        if (!progress_report(prefetcher->progress, "Reading", share, error))
            return NULL;
        await_group(prefetcher);
    }
    struct group *group = &prefetcher->groups[prefetcher->spent_groups % GROUPS];
    const uint32_t index = prefetcher->taken_in_group;
    if (index == group->decoded) {
        error_set(error, ERROR_FAILED, "%s", group->error.message);
        return NULL;
    }
    prefetcher->taken_in_group = (index + 1) % group->count;
    prefetcher->taken_cost +=
        CHUNK_COST_EVENTS + prefetcher->order[prefetcher->taken++].event_count;
    return &group->batches[index];
}

static bool walk_by_chunk(struct prefetcher *prefetcher, walk_visitor *visit, void *user,
                          GError **error)
{
    while (prefetcher->taken < prefetcher->count) {
        ember_batch *const *batch = prefetcher_next(prefetcher, error);
        if (batch == NULL)
            return false;
        const ember_chunk_info *chunk = ember_trace_chunk(prefetcher->trace, (*batch)->chunk);
        const struct walk_run run = {*batch, chunk->thread, 0, (*batch)->event_count,
                                     chunk->begin_ns};
        if (!visit(user, &run, error))
            return false;
    }
    return true;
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
        ember_trace_chunk(prefetcher->trace, prefetcher->order[prefetcher->taken].chunk);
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

/* Batches that a merge is done with, for later chunks to be decoded into: a small one, and a large
 * one. Either may be NULL. */
struct spent_batches {
    ember_batch *by_size[2];
};

static ember_batch **spent_like(struct spent_batches *spent, const ember_batch *batch)
{
    return &spent->by_size[ember_batch_capacity(batch) > 2 * SMALL_CHUNK_EVENTS];
}

static void drop_cursor(struct cursor *cursor, struct spent_batches *spent)
{
    ember_batch **place = spent_like(spent, cursor->batch);
    ember_batch_destroy(*place);
    *place = cursor->batch;
    g_free(cursor);
}

static bool walk_by_time(struct prefetcher *prefetcher, walk_visitor *visit, void *user,
                         GError **error)
{
    struct heap heap = {0};
    struct heap_entry next = upcoming(prefetcher);
    struct spent_batches spent = {0};
    bool ok = true;
    while (ok && (heap.count > 0 || prefetcher->taken < prefetcher->count)) {
        if (heap.count == 0 || heap_precedes(&next, heap.items)) {
            ember_batch **batch = prefetcher_next(prefetcher, error);
            if (!(ok = batch != NULL))
                break;
            const struct cursor cursor = {*batch, 0};
            *batch = g_steal_pointer(spent_like(&spent, cursor.batch));
            if (cursor.batch->event_count > 0)
                next.key = MAX(next.key, cursor.batch->events[0].time_ns);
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
    ember_batch_destroy(spent.by_size[0]);
    ember_batch_destroy(spent.by_size[1]);
    return ok;
}

/* Chunks are numbered by thread and then time, which settles ties. */
static int by_start(const void *left, const void *right)
{
    const struct chunk_start *a = left, *b = right;
    return a->begin_ns != b->begin_ns ? EMBER_ORDER(a->begin_ns, b->begin_ns)
                                      : EMBER_ORDER(a->chunk, b->chunk);
}

bool walk_with(struct workers *workers, ember_trace *trace, const GArray *chunks,
               enum walk_order order, walk_visitor *visit, void *user,
               const struct progress *progress, GError **error)
{
    struct prefetcher prefetcher = {
        .trace = trace,
        .count = chunks->len,
        .workers = workers != NULL ? workers : workers_create(),
        .source = {.run_job = decode_next, .user = &prefetcher},
        .progress = progress,
    };
    g_autofree struct chunk_start *starts = g_new(struct chunk_start, chunks->len);
    for (uint32_t i = 0; i < chunks->len; i++) {
        const uint32_t index = g_array_index(chunks, uint32_t, i);
        const ember_chunk_info *chunk = ember_trace_chunk(trace, index);
        starts[i] = (struct chunk_start){chunk->begin_ns, index, chunk->event_count};
        prefetcher.total_cost += CHUNK_COST_EVENTS + chunk->event_count;
    }
    ember_sort(starts, chunks->len, sizeof *starts, by_start);
    prefetcher.order = starts;

    workers_add(prefetcher.workers, &prefetcher.source);
    const bool ok =
        (order == WALK_BY_TIME ? walk_by_time : walk_by_chunk)(&prefetcher, visit, user, error);
    workers_remove(prefetcher.workers, &prefetcher.source);
    if (workers == NULL)
        workers_destroy(prefetcher.workers);
    for (struct group *group = prefetcher.groups; group < prefetcher.groups + GROUPS; group++) {
        for (uint32_t i = 0; i < GROUP_CHUNKS; i++)
            ember_batch_destroy(group->batches[i]);
        ember_batch_destroy(group->tools);
    }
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
