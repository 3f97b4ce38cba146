#include "timeline/detail.h"

#include "model/model.h"
#include "timeline/bars.h"

enum {
    BUDGET_BYTES = 128 << 20,
    BYTES_PER_EVENT = 24, /* a guess, for a chunk that has not been decoded */
    BYTES_PER_CHUNK = 512,
    TELL_EVERY_US = 50000,
};

struct spawn {
    uint64_t task;
    uint32_t site;
};

struct slot {
    struct detail *detail;
    GList link; /* in `loaded` */
    size_t size_bytes;
    gint redraw; /* the last redraw to ask for it; atomic, as the decoders read it */
    bool queued;
};

struct arrival {
    struct slot *slot;
    struct detail *detail; /* NULL if no longer wanted */
};

struct details {
    const struct trace_metadata *metadata;
    struct slot *slots; /* by chunk */
    GQueue loaded;      /* the most recently used first */
    size_t loaded_bytes, asked_bytes;
    gint redraw; /* atomic */
    uint32_t queued_count;

    GThreadPool *decoders;
    GAsyncQueue *arrivals, *batches;
    gint undecoded_count, told_tick; /* atomic */
    void (*arrived)(void *user);
    void *user;
};

static void add_slice(struct detail *detail, int64_t from_ns, int64_t to_ns, uint8_t channel)
{
    const guint count = detail->ends->len;

    if (count == 0) {
        detail->from_ns = from_ns;
    } else if (detail->channels->data[count - 1] == channel) {
        g_array_index(detail->ends, int64_t, count - 1) = to_ns;
        return;
    }
    g_array_append_val(detail->ends, to_ns);
    g_byte_array_append(detail->channels, &channel, 1);
}

static void on_slice(void *user, const struct thread_state *thread, int64_t from_ns, int64_t to_ns,
                     enum state state)
{
    add_slice(user, from_ns, to_ns, (uint8_t)channel_of(thread, state));
}

static void on_slice_with_stops(void *user, const struct thread_state *thread, int64_t from_ns,
                                int64_t to_ns, enum state state)
{
    add_slice(user, from_ns, to_ns, (uint8_t)(channel_of(thread, state) | DETAIL_HAS_STOPS));
}

static void on_closed(void *user, const struct thread_state *thread, const struct activity *closed)
{
    struct detail *detail = user;
    if (bar_is_shown(closed) && closed->end_ns > closed->begin_ns) {
        const struct bar bar = bar_of(thread->index, closed);
        g_array_append_val(detail->bars, bar);
    }
}

static void on_change(void *user, const struct thread_state *thread, const struct change *change)
{
    struct detail *detail = user;
    const struct detail_tick tick = {thread->now_ns, tick_of(change)};

    if (tick.tick != TICK_COUNT)
        g_array_append_val(detail->ticks, tick);
    if (change->kind == CHANGE_SPAWN) {
        const struct spawn spawn = {change->transition.id, change->transition.site};
        g_array_append_val(detail->spawns, spawn);
    }
}

static int by_task(const void *a, const void *b)
{
    const struct spawn *left = a, *right = b;
    return EMBER_ORDER(left->task, right->task);
}

bool detail_spawn_site(const struct detail *detail, uint64_t task, uint32_t *site)
{
    const struct spawn *spawns = (const struct spawn *)(void *)detail->spawns->data;
    uint32_t at = 0;
    BINARY_SEARCH(at, detail->spawns->len, spawns[at].task < task);
    if (at == detail->spawns->len || spawns[at].task != task)
        return false;
    *site = spawns[at].site;
    return true;
}

/* The bars of each lane are already in order, so a counting sort by lane is enough. */
static void sort_bars(struct detail *detail)
{
    g_autoptr(GArray) bars = detail->bars;
    const struct bar *all = (const struct bar *)(void *)bars->data;
    uint32_t next[EMBER_NESTING_COUNT * INDEX_MAX_DEPTH + 1] = {0};
    struct bar *sorted;

    detail->bars = g_array_sized_new(FALSE, FALSE, sizeof *all, bars->len);
    sorted = (struct bar *)(void *)g_array_set_size(detail->bars, bars->len)->data;
    for (guint i = 0; i < bars->len; i++)
        next[all[i].stack * INDEX_MAX_DEPTH + all[i].depth + 1]++;
    for (size_t i = 1; i < G_N_ELEMENTS(next); i++)
        next[i] += next[i - 1];
    for (guint i = 0; i < bars->len; i++)
        sorted[next[all[i].stack * INDEX_MAX_DEPTH + all[i].depth]++] = all[i];
}

static void sort_spawns(GArray *spawns)
{
    for (guint i = 1; i < spawns->len; i++) {
        const struct spawn *spawn = &g_array_index(spawns, struct spawn, i);
        if (spawn[-1].task > spawn->task) {
            g_array_sort(spawns, by_task);
            return;
        }
    }
}

static struct detail *decode(struct details *details, const struct slot *slot)
{
    struct detail *detail = g_new(struct detail, 1);
    *detail = (struct detail){.ends = g_array_new(FALSE, FALSE, sizeof(int64_t)),
                              .channels = g_byte_array_new(),
                              .bars = g_array_new(FALSE, FALSE, sizeof(struct bar)),
                              .ticks = g_array_new(FALSE, FALSE, sizeof(struct detail_tick)),
                              .spawns = g_array_new(FALSE, FALSE, sizeof(struct spawn))};
    const struct observer observer = {.user = detail,
                                      .wants = TICK_CHANGES,
                                      .change = on_change,
                                      .slice = on_slice,
                                      .slice_with_stops = on_slice_with_stops,
                                      .drawn = true,
                                      .closed = on_closed};

    ember_batch *batch = g_async_queue_try_pop(details->batches);
    if (batch == NULL)
        batch = ember_batch_create();
    /* A failure leaves it without slices, and the pyramid's averages are shown instead. */
    if (batch != NULL) {
        model_replay(details->metadata, (uint32_t)(slot - details->slots), batch, &observer, NULL);
        g_async_queue_push(details->batches, batch);
    }
    sort_bars(detail);
    sort_spawns(detail->spawns);
    return detail;
}

static void detail_destroy(struct detail *detail)
{
    g_array_unref(detail->ends);
    g_byte_array_unref(detail->channels);
    g_array_unref(detail->bars);
    g_array_unref(detail->ticks);
    g_array_unref(detail->spawns);
    g_free(detail);
}

static void decode_for_later(void *data, void *user)
{
    struct details *details = user;
    struct arrival *arrival = g_new0(struct arrival, 1);

    arrival->slot = data;
    if (g_atomic_int_get(&details->redraw) - g_atomic_int_get(&arrival->slot->redraw) <= 1)
        arrival->detail = decode(details, arrival->slot);
    g_async_queue_push(details->arrivals, arrival);

    /* Tell the viewer only now and then: a redraw for each chunk would leave no time to decode. */
    const gint tick = (gint)(g_get_monotonic_time() / TELL_EVERY_US);
    if (g_atomic_int_dec_and_test(&details->undecoded_count) ||
        g_atomic_int_get(&details->told_tick) != tick) {
        g_atomic_int_set(&details->told_tick, tick);
        details->arrived(details->user);
    }
}

struct details *details_create(const struct trace_metadata *metadata, void (*arrived)(void *user),
                               void *user)
{
    struct details *details = g_new0(struct details, 1);

    details->metadata = metadata;
    details->slots = g_new0(struct slot, ember_trace_describe(metadata->trace)->chunk_count);
    details->redraw = 1;
    details->arrivals = g_async_queue_new();
    details->batches = g_async_queue_new_full((GDestroyNotify)ember_batch_destroy);
    details->arrived = arrived;
    details->user = user;
    if (arrived != NULL) /* one core is left for the redraws */
        details->decoders = g_thread_pool_new(
            decode_for_later, details, (gint)CLAMP(g_get_num_processors() - 1, 1, 8), TRUE, NULL);
    return details;
}

/* GLib's arrays grow by doubling, so on average a third of each is unused. */
static void keep(struct details *details, struct slot *slot, struct detail *detail)
{
    slot->detail = detail;
    slot->size_bytes = BYTES_PER_CHUNK + (detail->ends->len * (sizeof(int64_t) + 1) +
                                          detail->bars->len * sizeof(struct bar) +
                                          detail->ticks->len * sizeof(struct detail_tick) +
                                          detail->spawns->len * sizeof(struct spawn)) *
                                             3 / 2;
    slot->link.data = slot;
    g_queue_push_head_link(&details->loaded, &slot->link);
    details->loaded_bytes += slot->size_bytes;
}

static void take_arrivals(struct details *details)
{
    for (struct arrival *arrival; (arrival = g_async_queue_try_pop(details->arrivals)) != NULL;) {
        if (arrival->detail != NULL)
            keep(details, arrival->slot, arrival->detail);
        arrival->slot->queued = false;
        details->queued_count--;
        g_free(arrival);
    }
}

static void drop_oldest(struct details *details)
{
    struct slot *slot = g_queue_pop_tail_link(&details->loaded)->data;
    details->loaded_bytes -= slot->size_bytes;
    g_clear_pointer(&slot->detail, detail_destroy);
}

void details_destroy(struct details *details)
{
    if (details->decoders != NULL)
        g_thread_pool_free(details->decoders, TRUE, TRUE);
    take_arrivals(details);
    while (details->loaded.length > 0)
        drop_oldest(details);
    g_async_queue_unref(details->arrivals);
    g_async_queue_unref(details->batches);
    g_free(details->slots);
    g_free(details);
}

void details_begin_redraw(struct details *details)
{
    take_arrivals(details);
    /* What the last redraw used stays, or it would be asked for again, without end. */
    while (details->loaded_bytes > BUDGET_BYTES &&
           ((const struct slot *)details->loaded.tail->data)->redraw != details->redraw)
        drop_oldest(details);
    details->asked_bytes = 0;
    g_atomic_int_inc(&details->redraw);
}

const struct detail *details_get(struct details *details, uint32_t chunk)
{
    struct slot *slot = &details->slots[chunk];
    if (slot->redraw == details->redraw)
        return slot->detail;
    if (details->asked_bytes > BUDGET_BYTES)
        return NULL;

    g_atomic_int_set(&slot->redraw, details->redraw);
    if (slot->detail != NULL) {
        g_queue_unlink(&details->loaded, &slot->link);
        g_queue_push_head_link(&details->loaded, &slot->link);
    } else if (details->decoders == NULL) {
        keep(details, slot, decode(details, slot));
    } else if (!slot->queued) {
        slot->queued = true;
        details->queued_count++;
        g_atomic_int_inc(&details->undecoded_count);
        g_thread_pool_push(details->decoders, slot, NULL);
    }
    details->asked_bytes +=
        slot->size_bytes > 0
            ? slot->size_bytes
            : BYTES_PER_CHUNK + (size_t)BYTES_PER_EVENT *
                                    ember_trace_chunk(details->metadata->trace, chunk)->event_count;
    return slot->detail;
}

bool details_pending(const struct details *details)
{
    return details->queued_count > 0;
}
