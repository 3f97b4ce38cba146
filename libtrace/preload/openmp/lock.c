#include "preload/openmp/lock.h"

#include <stdatomic.h>

#include "preload/openmp/site.h"

enum { BUCKET_BITS = 10 };

/* When two locks share a bucket, a free one can seem taken, which records a very short wait. A real
 * wait is never missed. All accesses are relaxed, since the lock itself orders what one holder
 * stores here before what the next one reads. */
static struct bucket {
    _Alignas(64) _Atomic uint32_t users;

    /* The thread that last took a lock. Its line is that of `caller`, or else `site`. */
    _Atomic uint32_t thread, site;
    _Atomic uint64_t lock_hash;
    const void *_Atomic caller;
} buckets[1 << BUCKET_BITS];

#define LOAD(place) atomic_load_explicit(&(place), memory_order_relaxed)
#define STORE(place, value) atomic_store_explicit(&(place), value, memory_order_relaxed)

static struct bucket *bucket_of(uintptr_t lock)
{
    return &buckets[hash_address(lock) >> (64 - BUCKET_BITS)];
}

void lock_wanted(enum lock_kind kind, uintptr_t lock, const void *caller)
{
    struct thread_locks *const own = &omp_thread()->locks;
    struct bucket *bucket = bucket_of(lock);
    if (atomic_fetch_add_explicit(&bucket->users, 1, memory_order_relaxed) == 0 || own->waiting)
        return;
    if (kind == LOCK_NESTED && own->nested > 0 && LOAD(bucket->lock_hash) == hash_address(lock) &&
        LOAD(bucket->thread) == ember_thread_number())
        return;
    own->waiting = true;
    own->site = site_of_call(caller);
    EMBER_EMIT(WAIT_BEGIN, EMBER_REASON_LOCK, lock, own->site);
}

static void end_wait(const struct bucket *bucket, enum lock_kind kind, uintptr_t lock)
{
    struct thread_locks *const own = &omp_thread()->locks;
    const uint64_t ticks = ember_now();
    const uint32_t holder = LOAD(bucket->thread);
    const void *caller = LOAD(bucket->caller);
    if (LOAD(bucket->lock_hash) == hash_address(lock) && holder != ember_thread_number())
        EMBER_EMIT_AT(ticks, LOCK_HOLDER, holder,
                      caller != NULL ? site_of_call(caller) : LOAD(bucket->site));
    EMBER_EMIT_AT(ticks, WAIT_END);
    if (kind == LOCK_CRITICAL)
        EMBER_EMIT_AT(ticks, REGION_BEGIN, EMBER_REGION_CRITICAL, 0, own->site);
    own->waiting = false;
}

void lock_taken(enum lock_kind kind, uintptr_t lock, const void *caller)
{
    struct thread_locks *const own = &omp_thread()->locks;
    struct bucket *bucket = bucket_of(lock);
    own->nested += kind == LOCK_NESTED;
    if (kind == LOCK_CRITICAL)
        own->shown = own->shown << 1 | own->waiting;
    if (own->waiting)
        end_wait(bucket, kind, lock);
    STORE(bucket->lock_hash, hash_address(lock));
    STORE(bucket->thread, ember_thread_number());
    STORE(bucket->site, construct_top()->site);
    STORE(bucket->caller, site_is_programs(caller) ? caller : NULL);
}

void lock_taken_by_try(enum lock_kind kind, uintptr_t lock, const void *caller)
{
    atomic_fetch_add_explicit(&bucket_of(lock)->users, 1, memory_order_relaxed);
    lock_taken(kind, lock, caller);
}

void lock_released(enum lock_kind kind, uintptr_t lock)
{
    struct thread_locks *const own = &omp_thread()->locks;
    atomic_fetch_sub_explicit(&bucket_of(lock)->users, 1, memory_order_relaxed);
    own->nested -= kind == LOCK_NESTED && own->nested > 0;
    if (kind == LOCK_CRITICAL) {
        if (own->shown & 1)
            EMBER_EMIT(REGION_END);
        own->shown >>= 1;
    }
}

/* Waits unless `is_last` and the thread has had its turn. */
static void await_turn(const void *caller, bool is_last)
{
    struct construct *construct = construct_top();
    if (construct->kind != CONSTRUCT_IMPLICIT_TASK)
        return;
    if (construct->implicit.threads > 1 && !(is_last && construct->implicit.had_turn))
        construct_wait(construct, ember_now(), EMBER_REASON_LOCK, site_of_call(caller));
    construct->implicit.had_turn = !is_last;
}

void ordered_wait_begin(const void *caller)
{
    await_turn(caller, false);
}

void ordered_finish_begin(const void *caller)
{
    await_turn(caller, true);
}

void ordered_wait_end(void)
{
    struct construct *construct = construct_top();
    if (construct->waiting)
        construct_resume(construct, ember_now());
}
