#include "preload/threads/wakes.h"

#include "preload/threads/python.h"
#include "preload/threads/wait.h"

enum { FOR_ALL = 1, TAKEN = 2, WRITTEN = 4, FLAG_BITS = 3 };

#define COUNT_MASK ((UINT64_C(1) << WAKE_COUNT_BITS) - 1)

struct wake_bucket wake_buckets[1 << WAKE_BUCKET_BITS];

/* A copy of a note that no writer changed while it was read. */
struct note_copy {
    uint64_t stamp;
    uint32_t thread;
    ember_site site;
};

static uint64_t key_of(const struct wake_bucket *bucket, uint64_t ticket)
{
    return key_in(KEY_WAKE, ticket << WAKE_BUCKET_BITS | (uint64_t)(bucket - wake_buckets));
}

static uint64_t oldest_kept(uint64_t first_ticket, uint64_t end_ticket)
{
    return first_ticket + WAKE_NOTES < end_ticket ? end_ticket - WAKE_NOTES : first_ticket;
}

/* A sequence lock: the acquires pair with the releases in leave_note(). */
static bool read_note(struct wake_bucket *bucket, uint64_t ticket, const void *object,
                      struct note_copy *reading)
{
    struct wake_note *note = &bucket->notes[ticket % WAKE_NOTES];
    const uint64_t stamp = atomic_load_explicit(&note->stamp, memory_order_acquire);
    if (stamp == 0 || stamp >> FLAG_BITS != ticket ||
        atomic_load_explicit(&note->object_hash, memory_order_acquire) !=
            hash_address((uintptr_t)object))
        return false;
    const struct note_copy copy = {stamp, atomic_load_explicit(&note->thread, memory_order_acquire),
                                   atomic_load_explicit(&note->site, memory_order_acquire)};
    if ((atomic_load_explicit(&note->stamp, memory_order_relaxed) | TAKEN) != (stamp | TAKEN))
        return false;
    *reading = copy;
    return true;
}

static uint64_t leave_note(struct wake_bucket *bucket, const void *object, bool all,
                           ember_site site)
{
    const uint32_t thread = ember_thread_number();
    const uint64_t ticket = atomic_fetch_add(&bucket->next_ticket, 1);
    struct wake_note *note = &bucket->notes[ticket % WAKE_NOTES];
    atomic_store_explicit(&note->stamp, 0, memory_order_relaxed);
    atomic_store_explicit(&note->object_hash, hash_address((uintptr_t)object),
                          memory_order_release);
    atomic_store_explicit(&note->thread, thread, memory_order_release);
    atomic_store_explicit(&note->site, site, memory_order_release);
    atomic_store_explicit(&note->stamp, ticket << FLAG_BITS | WRITTEN | (all ? FOR_ALL : 0),
                          memory_order_release);
    return ticket;
}

/* Whether some waiter has no note yet. A woken thread is still counted until it runs, and calls
 * made meanwhile wake nobody. */
static bool needs_note(struct wake_bucket *bucket, const void *object)
{
    if (!wait_recording())
        return false;
    uint64_t unserved = atomic_load(&bucket->waiters) & COUNT_MASK;
    const uint64_t end = atomic_load(&bucket->next_ticket);
    uint64_t ticket = oldest_kept(atomic_load(&bucket->ticket_at_last_wait), end);
    for (struct note_copy note; ticket < end && unserved > 0; ticket++)
        if (read_note(bucket, ticket, object, &note) && !(note.stamp & TAKEN))
            unserved = note.stamp & FOR_ALL ? 0 : unserved - 1;
    return unserved > 0;
}

void wake_post(const void *object, bool all, const void *caller)
{
    struct wake_bucket *bucket = wake_bucket_of(object);
    if (!needs_note(bucket, object))
        return;
    const ember_site site = site_of_call(&self->sites, caller, NULL);
    const uint64_t ticket = leave_note(bucket, object, all, site);
    EMBER_EMIT(POST, key_of(bucket, ticket), 0, EMBER_REACH_PROCESS, site);
}

void wake_release(const void *lock, const void *caller, const void *taken_at)
{
    struct wake_bucket *bucket = wake_bucket_of(lock);
    if (needs_note(bucket, lock))
        leave_note(bucket, lock, true, site_of_call(&self->sites, caller, taken_at));
}

struct waiter waiter_begin(uint32_t reason, const void *object, const void *caller)
{
    struct wake_bucket *bucket = wake_bucket_of(object);
    const uint64_t ticket = atomic_load(&bucket->next_ticket);
    uint64_t latest = atomic_load(&bucket->ticket_at_last_wait);
    while (latest < ticket &&
           !atomic_compare_exchange_weak(&bucket->ticket_at_last_wait, &latest, ticket)) {
    }
    uint64_t waiters = atomic_load(&bucket->waiters);
    while (!atomic_compare_exchange_weak(&bucket->waiters, &waiters,
                                         (waiters + 1) | wake_bit_of(object))) {
    }
    const struct wait_label label = self->label.reason != 0 && reason == EMBER_REASON_CONDITION
                                        ? self->label
                                        : python_label_of(object);
    if (label.reason != 0)
        wait_begin_labelled(label);
    else
        wait_begin(reason, (uintptr_t)object, caller);
    self->waiter_bucket = bucket;
    return (struct waiter){object, ticket, label.reason != 0 ? label.reason : reason,
                           label.reason != 0};
}

void waiter_leave_bucket(void)
{
    struct wake_bucket *const bucket = self->waiter_bucket;
    if (bucket == NULL)
        return;
    self->waiter_bucket = NULL;
    atomic_signal_fence(memory_order_seq_cst);
    uint64_t waiters = atomic_load(&bucket->waiters);
    while (!atomic_compare_exchange_weak(&bucket->waiters, &waiters,
                                         (waiters & COUNT_MASK) <= 1 ? 0 : waiters - 1)) {
    }
}

/* Takes the oldest note that is not taken. If all are, gives the latest: one signal may wake
 * several. */
static bool take_note(struct wake_bucket *bucket, const struct waiter *waiter,
                      struct note_copy *note)
{
    bool found = false;
    const uint64_t end = atomic_load(&bucket->next_ticket);
    for (uint64_t ticket = oldest_kept(waiter->first_ticket, end); ticket < end; ticket++) {
        if (!read_note(bucket, ticket, waiter->object, note))
            continue;
        found = true;
        uint64_t free_stamp = note->stamp & ~(uint64_t)TAKEN;
        if (note->stamp & FOR_ALL ||
            atomic_compare_exchange_strong(&bucket->notes[ticket % WAKE_NOTES].stamp, &free_stamp,
                                           note->stamp | TAKEN))
            break;
    }
    return found;
}

enum waking waiter_end(const struct waiter *waiter, bool woken)
{
    struct wake_bucket *bucket = wake_bucket_of(waiter->object);
    const bool is_lock = waiter->reason == EMBER_REASON_LOCK;
    struct note_copy note = {0};
    const bool found = (woken || is_lock) && take_note(bucket, waiter, &note);
    waiter_leave_bucket();

    if (found && is_lock)
        EMBER_EMIT(LOCK_HOLDER, note.thread, waiter->is_labelled ? 0 : note.site);
    wait_end();
    if (found && !is_lock)
        ember_await(key_of(bucket, note.stamp >> FLAG_BITS));
    return !found ? WAKING_UNKNOWN : note.stamp & FOR_ALL ? WAKING_ALL : WAKING_ONE;
}
