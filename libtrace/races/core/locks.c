#include "races/core/locks.h"

#include <string.h>

#include "races/core/code.h"
#include "races/core/shadow.h"
#include "races/core/table.h"
#include "races/core/thread.h"

/* The program's own lock guards the fields that are not syncs. */
struct lock {
    struct entry entry;
    struct sync holders;      /* all of them */
    struct epoch taken;       /* by the present holder */
    struct epoch known_taken; /* by the last holder that handed on its past while it held it */
    struct sync known_holder; /* that holder's release */
    bool orders_holders;
};

struct named_sync {
    struct entry entry;
    struct sync sync;
};

static struct shared_table locks, syncs;

struct sync *sync_at(uint64_t address)
{
    return &((struct named_sync *)shared_table_get(&syncs, address, sizeof(struct named_sync)))
                ->sync;
}

void release_at(struct thread *thread, uint64_t address)
{
    sync_release(sync_at(address), task_past(thread));
}

void acquire_at(struct thread *thread, uint64_t address)
{
    struct stripe *const stripe = shared_table_lock(&syncs, address);
    struct named_sync *const named = table_find(&stripe->table, address);
    spin_release(&stripe->lock);
    if (named != NULL)
        sync_acquire(&named->sync, &thread->task->strand);
}

static struct lock *lock_named(uint64_t name)
{
    return shared_table_get(&locks, name & ~LOCK_SHARED, sizeof(struct lock));
}

static bool is_same_lock(uint64_t a, uint64_t b)
{
    return (a | LOCK_SHARED) == (b | LOCK_SHARED);
}

uint64_t lockset_common(uint32_t a, uint32_t b)
{
    for (; a != 0; a = links[a].outer)
        for (uint32_t at = b; at != 0; at = links[at].outer)
            if (is_same_lock(links[a].value, links[at].value) &&
                !(links[a].value & links[at].value & LOCK_SHARED))
                return links[a].value;
    return 0;
}

bool lockset_is_within(uint32_t part, uint32_t whole)
{
    for (; part != 0 && part != whole; part = links[part].outer) {
        uint32_t at = whole;
        while (at != 0 && links[at].value != links[part].value)
            at = links[at].outer;
        if (at == 0)
            return false;
    }
    return true;
}

/* The set without its latest hold of a lock, which is put in `held`. */
static uint32_t lockset_without(uint32_t set, uint64_t name, uint64_t *held)
{
    if (set == 0)
        return 0;
    if (is_same_lock(links[set].value, name)) {
        *held = links[set].value;
        return links[set].outer;
    }
    return chain_push(lockset_without(links[set].outer, name, held), links[set].value);
}

void lock_follow(struct thread *thread, uint64_t name)
{
    sync_acquire(&lock_named(name)->holders, &thread->task->strand);
}

void lock_taken(struct thread *thread, uint64_t name)
{
    struct task *const task = thread->task;
    const bool is_again = lockset_common(task->locks, chain_push(0, name)) != 0;
    task->locks = chain_push(task->locks, name);
    if ((name & LOCK_PLAIN) || is_again)
        return;
    struct lock *const lock = lock_named(name);
    if (lock->orders_holders)
        sync_acquire(&lock->holders, &task->strand);
    else if (strand_knows(&task->strand, lock->known_taken))
        sync_acquire(&lock->known_holder, &task->strand);
    if (!(name & LOCK_SHARED))
        lock->taken = task->strand.now;
}

void lock_releasing(struct thread *thread, uint64_t name)
{
    struct task *const task = thread->task;
    uint64_t held = 0;
    task->locks = lockset_without(task->locks, name, &held);
    if (name & LOCK_PLAIN)
        return;
    struct lock *const lock = lock_named(name);
    struct strand *const strand = task_past(thread);
    if (held == 0) {
        lock->orders_holders = true; /* another task took it, so it serves as a semaphore */
    } else if (!(held & LOCK_SHARED) && !epoch_equal(lock->taken, strand->now)) {
        lock->known_taken = lock->taken;
        sync_clear(&lock->known_holder);
        sync_add_last(&lock->known_holder, strand);
    }
    sync_release(&lock->holders, strand);
}

void locks_order_holders(struct thread *thread)
{
    for (uint32_t at = thread->task->locks; at != 0; at = links[at].outer) {
        lock_named(links[at].value)->orders_holders = true;
        lock_follow(thread, links[at].value);
    }
}

void lock_reset(uint64_t name)
{
    struct stripe *const stripe = shared_table_lock(&locks, name);
    struct lock *const lock = table_remove(&stripe->table, name);
    spin_release(&stripe->lock);
    if (lock != NULL) {
        sync_clear(&lock->holders);
        sync_clear(&lock->known_holder);
        own_free(lock);
    }
}

static uint64_t value_of(const struct touch *touch)
{
    uint64_t value = 0;
    memcpy(&value, (const void *)touch->address,
           touch->size_bytes < sizeof value ? touch->size_bytes : sizeof value);
    return value;
}

static bool is_pointer(uint64_t value)
{
    return value >= LEAF_BYTES / 4 && value >> ADDRESS_BITS == 0 && shadow_leaf(value) != NULL;
}

/* Clang announces only the write of an update, so a write stands for the read of its old value. */
void handoffs_add(struct thread *thread, uint64_t lock, const struct touch *touch)
{
    if (lock & LOCK_PLAIN)
        return;
    struct handoffs *const handoffs = &thread->handoffs;
    struct handoff *same = handoffs->pending;
    while (same < handoffs->pending + handoffs->count && same->touch.address != touch->address)
        same++;
    const bool is_new = same == handoffs->pending + handoffs->count;
    const bool is_write = touch->flags & ACCESS_WRITE;
    if (!is_new && same->touch.code == touch->code)
        return;
    if (!is_write && handoffs->count < MOST_HANDOFFS) {
        handoffs->count += is_new;
        *same = (struct handoff){lock, *touch};
        return;
    }
    const bool decides = !is_new && !(same->touch.flags & ACCESS_WRITE) &&
                         !code_runs_straight(same->touch.code, touch->code);
    const uint64_t old = value_of(touch);
    if (!is_write || decides || is_pointer(old)) {
        lock_follow(thread, lock);
    } else if (old == 0 && !is_new) {
        *same = handoffs->pending[--handoffs->count];
    } else if (old != 0 && same < handoffs->pending + MOST_HANDOFFS) {
        handoffs->count += is_new;
        *same = (struct handoff){lock, *touch};
    }
}

void handoffs_settle(struct thread *thread)
{
    struct handoffs *const handoffs = &thread->handoffs;
    while (handoffs->count > 0) {
        const struct handoff *const handoff = &handoffs->pending[--handoffs->count];
        if (!(handoff->touch.flags & ACCESS_WRITE) || value_of(&handoff->touch) == 0)
            lock_follow(thread, handoff->lock);
    }
}
