/* Locks. Two accesses that hold a common lock do not race. But the order in which two strands
 * happened to take a lock says nothing about other schedules, so as a rule it orders nothing.
 *
 * There are two exceptions, in which the program relies on that order:
 * - A handoff. Under the lock, a strand reads what a parallel one wrote under it: a flag, or the
 *   head of a queue. It then comes after the lock's earlier holders. To update a counter or a sum
 *   is no handoff, as nothing is decided by the value.
 * - The lock was taken before this strand could ask for it, as when it is held across a barrier.
 *   Its release then comes first on every schedule.
 *
 * Call everything here inside the detector. A lock is named by its address. */
#ifndef EMBER_RACES_LOCKS_H
#define EMBER_RACES_LOCKS_H

#include "races/core/history.h"

/* Add this to a lock's name where it is held for reading. */
#define LOCK_SHARED (UINT64_C(1) << 62)

/* Add this for a lock that only protects, and that the program cannot use for a handoff. */
#define LOCK_PLAIN (UINT64_C(1) << 61)

/* Accesses that may prove to be handoffs. A read is not one if an update of the same variable
 * follows at once. A write is one if it clears the variable. */
enum { MOST_HANDOFFS = 8 };
struct handoffs {
    uint32_t count;
    struct handoff {
        uint64_t lock;
        struct touch touch;
    } pending[MOST_HANDOFFS];
};

/* Call the first after the lock is taken, and the second before it is released. */
void lock_taken(struct thread *thread, uint64_t lock);
void lock_releasing(struct thread *thread, uint64_t lock);

/* Orders the running task after all earlier holders of the lock. */
void lock_follow(struct thread *thread, uint64_t lock);

/* From now on, the locks that the task holds order their holders. Call it when the task opens a
 * parallel region: the team works under those locks, though none of its threads holds them. */
void locks_order_holders(struct thread *thread);

/* Forgets a lock that is destroyed, or made anew. */
void lock_reset(uint64_t lock);

/* A lock that keeps the holders of two sets apart, or 0. */
uint64_t lockset_common(uint32_t a, uint32_t b);
bool lockset_is_within(uint32_t part, uint32_t whole);

/* The access found what a parallel strand had written under `lock`. */
void handoffs_add(struct thread *thread, uint64_t lock, const struct touch *touch);

/* Decides on all that are pending. */
void handoffs_settle(struct thread *thread);

/* The sync that the program names by an address: an atomic, a semaphore or the like. */
struct sync *sync_at(uint64_t address);

/* The running task releases to that sync, or acquires from it. */
void release_at(struct thread *thread, uint64_t address);
void acquire_at(struct thread *thread, uint64_t address);

#endif
