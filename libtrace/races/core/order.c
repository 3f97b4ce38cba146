#include "races/core/order.h"

#include <string.h>

#include "races/core/thread.h"

/* A longer clock is cut down by taking all the nodes that have ended as known. That can hide a
 * race, and never makes one up. Syncs are cut sooner, as each release to one copies it. */
enum { LONGEST_STRAND_CLOCK = 2048, LONGEST_SYNC_CLOCK = 128, LONGEST_BAG_CLOCK = 1024 };

enum node_state {
    NODE_CLOSED,    /* ended for good, or never used */
    NODE_SEALED,    /* the same, and it can be known only through its successor */
    NODE_RESUMABLE, /* ended, and a strand that knows all of it may go on with it */
    NODE_RUNNING,
};

struct progress {
    _Alignas(8) uint32_t end_time; /* of the last strand that ended on it */
    uint32_t state;
};

struct node {
    _Atomic struct epoch successor;
    _Atomic struct progress progress;
    _Atomic uint32_t first_time; /* earlier times belong to its former lives */
    _Atomic uint32_t era;        /* in which it first ended, or 0 */
};

struct clock {
    _Atomic uint32_t references;
    uint32_t count;
    uint32_t era;           /* it also knows the nodes that ended in this era or before */
    uint32_t pruned_count;  /* how many entries it had when it was last pruned */
    struct epoch entries[]; /* in the order of their nodes */
};

#define LOAD(field) atomic_load_explicit(&(field), memory_order_acquire)
#define STORE(field, ...) atomic_store_explicit(&(field), (__VA_ARGS__), memory_order_release)

static struct pool pool;
static struct node *nodes;
static _Atomic uint32_t era = 1;
static const struct epoch none;
static const struct clock empty;

void order_init(void)
{
    nodes = pool_init(&pool, sizeof *nodes);
}

static struct epoch node_create(struct epoch successor)
{
    for (;;) {
        const uint32_t number = pool_take(&pool, &thread_here->node_cursor);
        struct node *const node = &nodes[number];
        const uint32_t end_time = LOAD(node->progress).end_time;
        if (end_time > UINT32_MAX / 2)
            continue;
        STORE(node->era, 0);
        STORE(node->successor, successor);
        STORE(node->first_time, end_time + 1);
        STORE(node->progress, (struct progress){end_time, NODE_RUNNING});
        return (struct epoch){number, end_time + 1};
    }
}

static void node_end(struct epoch last, enum node_state state)
{
    struct node *const node = &nodes[last.node];
    if (LOAD(node->era) == 0)
        STORE(node->era, LOAD(era));
    STORE(node->progress, (struct progress){last.time, state});
}

/* Takes a resumable node whose last epoch is `last`. Only one caller can succeed. */
static bool node_take(struct epoch last, enum node_state state)
{
    struct progress expected = {last.time, NODE_RESUMABLE};
    return atomic_compare_exchange_strong(&nodes[last.node].progress, &expected,
                                          ((struct progress){last.time, state}));
}

static bool is_stale(struct epoch epoch)
{
    return epoch.time < LOAD(nodes[epoch.node].first_time);
}

bool epoch_has_ended(struct epoch epoch)
{
    return epoch.time <= LOAD(nodes[epoch.node].progress).end_time;
}

struct epoch epoch_successor(struct epoch epoch)
{
    return LOAD(nodes[epoch.node].successor);
}

struct epoch epoch_resolve(struct epoch epoch)
{
    struct epoch last = epoch;
    uint32_t steps = 0;
    for (; LOAD(nodes[last.node].progress).state == NODE_SEALED; steps++)
        last = epoch_successor(last);
    if (steps > 1)
        STORE(nodes[epoch.node].successor, last);
    return last;
}

struct epoch epoch_outlet(struct epoch epoch)
{
    while (epoch.node != 0 && epoch_has_ended(epoch))
        epoch = epoch_successor(epoch);
    return epoch;
}

static const struct clock *or_empty(const struct clock *clock)
{
    return clock != NULL ? clock : &empty;
}

static bool clock_lists(const struct clock *clock, struct epoch epoch)
{
    const struct epoch *entry = clock->entries;
    uint32_t count = clock->count;
    for (; count > 1; count -= count / 2)
        entry += entry[count / 2].node <= epoch.node ? count / 2 : 0;
    if (count == 1 && entry->node == epoch.node && entry->time >= epoch.time)
        return true;
    if (LIKELY(clock->era == 0))
        return false;
    const uint32_t ended_in = LOAD(nodes[epoch.node].era);
    return ended_in != 0 && ended_in <= clock->era && epoch_has_ended(epoch);
}

/* `own` is an epoch that the clock's owner knows besides. */
static bool clock_knows(const struct clock *clock, struct epoch own, struct epoch epoch)
{
    for (; epoch.node != 0; epoch = epoch_successor(epoch))
        if (epoch.node == own.node ? epoch.time <= own.time : clock_lists(clock, epoch))
            return true;
    return false;
}

bool strand_knows(const struct strand *strand, struct epoch epoch)
{
    return clock_knows(or_empty(strand->clock), strand->now, epoch) ||
           (epoch.node != 0 && is_stale(epoch));
}

bool strand_descends(const struct strand *strand, struct epoch epoch)
{
    return clock_lists(or_empty(strand->clock),
                       (struct epoch){epoch.node, LOAD(nodes[epoch.node].first_time)});
}

static struct clock *clock_share(struct clock *clock)
{
    if (clock != NULL)
        atomic_fetch_add_explicit(&clock->references, 1, memory_order_relaxed);
    return clock;
}

static void clock_drop(struct clock *clock)
{
    if (clock != NULL && (LOAD(clock->references) == 1 || --clock->references == 0))
        own_free(clock);
}

/* Leaves out the entries that the others, or `own`, imply. */
static void clock_prune(struct clock *clock, struct epoch own)
{
    /* An entry is first struck out by its time, which keeps the clock in order for the search. */
    for (struct epoch *entry = clock->entries; entry < clock->entries + clock->count; entry++)
        if (is_stale(*entry) || (entry->node == own.node && entry->time <= own.time) ||
            clock_knows(clock, own, epoch_successor(*entry)))
            entry->time = 0;
    uint32_t count = 0;
    for (uint32_t i = 0; i < clock->count; i++)
        if (clock->entries[i].time != 0)
            clock->entries[count++] = clock->entries[i];
    clock->count = clock->pruned_count = count;
}

static void clock_coarsen(struct clock *clock)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < clock->count; i++)
        if (!epoch_has_ended(clock->entries[i]))
            clock->entries[count++] = clock->entries[i];
    if (count < clock->count)
        clock->era = era++;
    clock->count = clock->pruned_count = count;
}

static void clock_insert(struct clock *clock, struct epoch epoch)
{
    uint32_t at = clock->count;
    while (at > 0 && clock->entries[at - 1].node > epoch.node)
        at--;
    if (at > 0 && clock->entries[at - 1].node == epoch.node) {
        if (clock->entries[at - 1].time < epoch.time)
            clock->entries[at - 1].time = epoch.time;
        return;
    }
    memmove(&clock->entries[at + 1], &clock->entries[at], (clock->count++ - at) * sizeof epoch);
    clock->entries[at] = epoch;
}

static uint32_t larger(uint32_t a, uint32_t b)
{
    return a > b ? a : b;
}

/* A new clock that knows both clocks and `extra`, for an owner that knows `own` besides. */
static struct clock *clock_merge(const struct clock *a, const struct clock *b, struct epoch extra,
                                 struct epoch own, uint32_t longest)
{
    a = or_empty(a);
    b = or_empty(b);
    struct clock *const clock =
        own_allocate(sizeof *clock + (a->count + b->count + 1) * sizeof(struct epoch));
    const struct epoch *x = a->entries, *const x_end = x + a->count;
    const struct epoch *y = b->entries, *const y_end = y + b->count;
    struct epoch *out = clock->entries;
    while (x < x_end && y < y_end) {
        if (x->node == y->node)
            *out++ = (struct epoch){x->node, larger(x->time, y->time)}, x++, y++;
        else
            *out++ = x->node < y->node ? *x++ : *y++;
    }
    while (x < x_end)
        *out++ = *x++;
    while (y < y_end)
        *out++ = *y++;

    atomic_init(&clock->references, 1);
    clock->count = (uint32_t)(out - clock->entries);
    clock->era = larger(a->era, b->era);
    clock->pruned_count = larger(a->pruned_count, b->pruned_count);
    if (extra.node != 0)
        clock_insert(clock, extra);
    if (clock->count > 2 * clock->pruned_count + 8) {
        clock_prune(clock, own);
        if (clock->count > longest)
            clock_coarsen(clock);
    }
    return clock;
}

static void learn(struct strand *strand, const struct clock *clock, struct epoch extra)
{
    struct clock *const old = strand->clock;
    strand->clock = clock_merge(old, clock, extra, strand->now, LONGEST_STRAND_CLOCK);
    clock_drop(old);
    if (UNLIKELY(strand->clock->era != 0))
        note(RACE_NOTE_APPROXIMATED);
}

/* Returns whether the clock held any news. */
static bool learn_clock(struct strand *strand, const struct clock *clock)
{
    if (clock == NULL)
        return false;
    bool has_news = clock->era > or_empty(strand->clock)->era;
    for (uint32_t i = 0; i < clock->count && !has_news; i++)
        has_news = !strand_knows(strand, clock->entries[i]);
    if (has_news)
        learn(strand, clock, none);
    return has_news;
}

void strand_learn(struct strand *strand, struct epoch epoch)
{
    learn(strand, NULL, epoch);
}

/* The strand's past has been handed on, so what it does next needs a later epoch. */
static void tick(struct strand *strand)
{
    if (LIKELY(++strand->now.time < UINT32_MAX))
        return;
    const struct epoch last = strand->now;
    strand->now = node_create(epoch_successor(last));
    STORE(nodes[last.node].successor, strand->now);
    node_end(last, NODE_CLOSED);
}

struct strand strand_fork(struct strand *parent)
{
    const struct strand child = {
        .clock = clock_merge(parent->clock, NULL, parent->now, none, LONGEST_STRAND_CLOCK)};
    if (UNLIKELY(child.clock->era != 0))
        note(RACE_NOTE_APPROXIMATED);
    tick(parent);
    return child;
}

struct strand strand_copy(const struct strand *strand)
{
    return (struct strand){.clock = clock_share(strand->clock)};
}

/* A chain of dependent tasks shares one node, so that it takes one entry in a clock. */
void strand_begin(struct strand *strand, struct epoch successor)
{
    const struct clock *const clock = or_empty(strand->clock);
    for (uint32_t i = 0; strand->has_learned && i < clock->count; i++) {
        const struct epoch last = clock->entries[i];
        const struct progress progress = LOAD(nodes[last.node].progress);
        if (progress.state == NODE_RESUMABLE && progress.end_time == last.time &&
            last.time < UINT32_MAX / 2 && epoch_equal(epoch_successor(last), successor) &&
            node_take(last, NODE_RUNNING)) {
            strand->now = (struct epoch){last.node, last.time + 1};
            strand->has_escaped = true;
            return;
        }
    }
    strand->now = node_create(successor);
}

static void sync_merge(struct sync *sync, const struct clock *clock, struct epoch extra,
                       struct epoch own, uint32_t longest)
{
    spin_acquire(&sync->lock);
    struct clock *const old = sync->clock;
    sync->clock = clock_merge(old, clock, extra, own, longest);
    spin_release(&sync->lock);
    clock_drop(old);
}

void strand_report(const struct strand *strand, struct bag *bag)
{
    if (strand->has_learned)
        sync_merge(&bag->learned, strand->clock, none, bag->end, LONGEST_BAG_CLOCK);
    if (strand->has_escaped && !LOAD(bag->has_escaped))
        STORE(bag->has_escaped, true);
}

void strand_end(struct strand *strand)
{
    const bool is_sealed = !strand->has_escaped && epoch_successor(strand->now).node != 0;
    node_end(strand->now, is_sealed ? NODE_SEALED : NODE_RESUMABLE);
}

void strand_free(struct strand *strand)
{
    clock_drop(strand->clock);
    strand->clock = NULL;
}

/* Only a parent becomes a successor. A pipeline in which each task joins the one before would
 * otherwise make a chain of successors that is as long as the run. */
void strand_join(struct strand *strand, const struct strand *ended, bool is_parent)
{
    if (is_parent && epoch_successor(ended->now).node == 0 && node_take(ended->now, NODE_CLOSED)) {
        STORE(nodes[ended->now.node].successor, strand->now);
        strand->has_learned |= ended->has_learned && learn_clock(strand, ended->clock);
    } else if (!strand_knows(strand, ended->now) || is_stale(ended->now)) {
        learn(strand, ended->clock, ended->now);
        strand->has_learned = true;
    }
    strand->has_escaped = true;
}

void sync_release(struct sync *sync, struct strand *strand)
{
    sync_merge(sync, strand->clock, strand->now, none, LONGEST_SYNC_CLOCK);
    strand->has_escaped = true;
    tick(strand);
}

void sync_add_last(struct sync *sync, const struct strand *strand)
{
    sync_merge(sync, strand->clock, strand->now, none, LONGEST_BAG_CLOCK);
}

void sync_add_roughly(struct sync *sync, const struct strand *strand)
{
    sync_merge(sync, strand->clock, strand->now, none, 0);
}

static struct clock *sync_share(struct sync *sync)
{
    spin_acquire(&sync->lock);
    struct clock *const clock = clock_share(sync->clock);
    spin_release(&sync->lock);
    return clock;
}

void sync_acquire(struct sync *sync, struct strand *strand)
{
    if (__atomic_load_n(&sync->clock, __ATOMIC_RELAXED) == NULL)
        return;
    struct clock *const clock = sync_share(sync);
    strand->has_learned |= learn_clock(strand, clock);
    clock_drop(clock);
}

void sync_add(struct sync *sync, struct sync *other)
{
    struct clock *const clock = sync_share(other);
    if (clock != NULL)
        sync_merge(sync, clock, none, none, LONGEST_SYNC_CLOCK);
    clock_drop(clock);
}

void sync_clear(struct sync *sync)
{
    if (__atomic_load_n(&sync->clock, __ATOMIC_RELAXED) == NULL)
        return;
    spin_acquire(&sync->lock);
    struct clock *const old = sync->clock;
    sync->clock = NULL;
    spin_release(&sync->lock);
    clock_drop(old);
}

void bag_open(struct bag *bag)
{
    *bag = (struct bag){.end = node_create(none)};
}

void bag_hand_over(struct bag *bag, struct epoch end)
{
    STORE(nodes[bag->end.node].successor, end);
    node_end(bag->end, LOAD(bag->has_escaped) ? NODE_CLOSED : NODE_SEALED);
}

void bag_join(struct bag *bag, struct strand *strand)
{
    bag_hand_over(bag, strand->now);
    strand->has_escaped |= LOAD(bag->has_escaped);
    sync_acquire(&bag->learned, strand);
}

void order_begin_collection(void)
{
    pool_unmark(&pool);
}

void order_mark(struct epoch epoch)
{
    while (pool_mark(&pool, epoch.node))
        epoch = epoch_successor(epoch);
}

void order_end_collection(size_t allowance)
{
    for (uint32_t i = 1; i < pool.used; i++)
        if (LOAD(nodes[i].progress).state == NODE_RUNNING)
            order_mark((struct epoch){i, 0});
    for (uint32_t i = 1; i < pool.used; i++) {
        if (!pool.marks[i]) {
            const uint32_t end_time = LOAD(nodes[i].progress).end_time;
            STORE(nodes[i].successor, none);
            STORE(nodes[i].first_time, end_time + (end_time < UINT32_MAX));
            STORE(nodes[i].progress, (struct progress){end_time, NODE_CLOSED});
        }
    }
    pool_restart(&pool, allowance);
}
