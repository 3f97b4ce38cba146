/* The logical order of a run: which accesses must come before which, on every schedule.
 *
 * A strand is work that is done in sequence: a thread, a task, or a loop chunk. It runs on a node,
 * and its time advances whenever it hands its past to another. A node and a time are an epoch. A
 * strand knows an epoch if that epoch must come before what the strand does now.
 *
 * Knowledge is held in two ways. A clock lists epochs, as a sparse vector clock does, and can
 * express any order. But a clock that listed every finished task would grow without end. So a node
 * may also have a successor: an epoch that comes after all of the node. A join is then one link in
 * the child, and no entry in the parent's clock. Tasks that will be joined together have the same
 * successor, the end of their bag. The clock of a fork-join program holds only its ancestors.
 *
 * The collector takes back the nodes that no access refers to. A node's time goes on rising when it
 * is used again, so an entry for its former life is harmless.
 *
 * Call everything here between thread_enter() and thread_leave(). A strand is used by one thread at
 * a time; a sync or a bag, by any. */
#ifndef EMBER_RACES_ORDER_H
#define EMBER_RACES_ORDER_H

#include "races/core/pool.h"

/* Node 0 is none, and no strand knows it. */
struct epoch {
    _Alignas(8) uint32_t node;
    uint32_t time;
};

static inline bool epoch_equal(struct epoch a, struct epoch b)
{
    return a.node == b.node && a.time == b.time;
}

/* Never changes once it is made, and counts its references. NULL is empty. */
struct clock;

/* All zero is a strand that has not begun, and knows nothing. */
struct strand {
    struct epoch now;
    struct clock *clock;
    bool has_learned; /* it knows more than its parent's past and its own descendants */
    bool has_escaped; /* a clock that outlives it may list it */
};

/* Carries order from each strand that releases to each that later acquires. All zero is empty. */
struct sync {
    spin_lock lock;
    struct clock *clock;
};

/* Strands that will be joined all at once. */
struct bag {
    struct epoch end;
    struct sync learned; /* by those strands */
    atomic_bool has_escaped;
};

void order_init(void);

bool strand_knows(const struct strand *strand, struct epoch epoch);

/* Whether `strand` knows an earlier epoch of the same node, as a task does of its parent. */
bool strand_descends(const struct strand *strand, struct epoch epoch);

/* Makes a strand that knows all that `parent` has done so far. It may acquire before it begins. */
struct strand strand_fork(struct strand *parent);

/* Another strand that has not begun, with the same past. */
struct strand strand_copy(const struct strand *strand);

/* `successor` is the end of the strand's bag, or none. */
void strand_begin(struct strand *strand, struct epoch successor);

/* Tells a bag, before one of its strands ends, what that strand has learned. */
void strand_report(const struct strand *strand, struct bag *bag);

/* Ends the strand's work. It can still be joined, until it is freed. */
void strand_end(struct strand *strand);
void strand_free(struct strand *strand);

/* Orders `strand` after `ended`. Say whether it is the strand that forked that one. */
void strand_join(struct strand *strand, const struct strand *ended, bool is_parent);

/* Orders `strand` after an epoch. The caller answers for what came before that epoch. */
void strand_learn(struct strand *strand, struct epoch epoch);

void sync_release(struct sync *sync, struct strand *strand);
void sync_acquire(struct sync *sync, struct strand *strand);

/* Adds all that `strand` has done, where it is about to end or to release. */
void sync_add_last(struct sync *sync, const struct strand *strand);

/* The same for a strand that has ended. It is quicker, and may add more than that strand knew. */
void sync_add_roughly(struct sync *sync, const struct strand *strand);

void sync_add(struct sync *sync, struct sync *other);
void sync_clear(struct sync *sync);

void bag_open(struct bag *bag);

/* Orders `strand` after all of a bag's strands, which have ended, and closes the bag. */
void bag_join(struct bag *bag, struct strand *strand);

/* Closes a bag, whose strands will be joined with those of another. They may still be running. */
void bag_hand_over(struct bag *bag, struct epoch end);

/* The earliest epoch that every strand, from now on, knows exactly if it knows `epoch`. */
struct epoch epoch_resolve(struct epoch epoch);

/* The first epoch after `epoch` that does not belong to an ended node, or none. To know it is to
 * know `epoch`, though not the other way round. */
struct epoch epoch_outlet(struct epoch epoch);

bool epoch_has_ended(struct epoch epoch);
struct epoch epoch_successor(struct epoch epoch);

/* For the collector. */
void order_begin_collection(void);
void order_mark(struct epoch epoch);
void order_end_collection(size_t allowance);

#endif
