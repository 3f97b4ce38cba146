#include "preload/mpi/call.h"

#include <stdlib.h>

#include "preload/mpi/bindings.h"
#include "preload/mpi/thread.h"

/* Relaxed: a program orders its other calls after MPI_Init, and before MPI_Finalize. */
static atomic_bool following;

void calls_follow(bool follow)
{
    atomic_store_explicit(&following, follow, memory_order_relaxed);
}

static ember_site name_of(const char *function, _Atomic ember_site *cache)
{
    /* Relaxed: equal sites have one number. */
    ember_site name = atomic_load_explicit(cache, memory_order_relaxed);
    if (name == 0) {
        name = ember_site_new(function, "", 0);
        atomic_store_explicit(cache, name, memory_order_relaxed);
    }
    return name;
}

/* Returns whether the call is followed. */
static bool enter(void)
{
    if (!atomic_load_explicit(&following, memory_order_relaxed) ||
        (this_thread != NULL ? this_thread->in_call : !this_thread_create()))
        return false;
    this_thread->in_call = true;
    return true;
}

struct call call_begin(const char *function, _Atomic ember_site *name, const void *caller)
{
    if (!enter())
        return (struct call){0};
    spin_end();
    const ember_site site = bindings_site_behind(caller);
    EMBER_EMIT(SPAN_BEGIN, name_of(function, name));
    return (struct call){.followed = true, .site = site};
}

struct call call_begin_poll(const void *caller)
{
    if (!enter())
        return (struct call){0};
    spin_enter(caller);
    return (struct call){.followed = true, .polling = true};
}

void call_follow_nested(const struct call *call, bool follow)
{
    if (call->followed)
        this_thread->in_call = !follow;
}

/* Without memory, it adds none of the numbers. */
static void append(struct keys *keys, const uint64_t *numbers, size_t count)
{
    if (keys->count + count > keys->capacity) {
        const size_t capacity = keys->capacity * 2 + 2;
        uint64_t *larger = realloc(keys->at, capacity * sizeof *larger);
        if (larger == NULL)
            return;
        keys->at = larger;
        keys->capacity = capacity;
    }
    for (size_t i = 0; i < count; i++)
        keys->at[keys->count++] = numbers[i];
}

void call_post(struct call *call, uint64_t key, uint64_t bytes)
{
    if (call->is_planning)
        append(&call->planned_posts, (const uint64_t[]){key, bytes}, 2);
    else
        EMBER_EMIT(POST, key, bytes, EMBER_REACH_JOB, call->site);
}

void call_wait_on(struct call *call, uint32_t reason, uint64_t object)
{
    call->waiting = call->followed;
    if (call->waiting)
        EMBER_EMIT(WAIT_BEGIN, reason, object, call->site);
}

void call_wait(struct call *call, uint32_t reason)
{
    call_wait_on(call, call->is_barrier ? EMBER_REASON_BARRIER : reason, 0);
}

void call_await(struct call *call, uint64_t key)
{
    append(&call->awaits, &key, 1);
}

void call_post_and_await(struct call *call, uint64_t key, uint64_t bytes)
{
    call->is_barrier = !call->is_planning;
    call_post(call, key, bytes);
    call_await(call, key);
}

void call_end_wait(struct call *call, int result)
{
    if (call->waiting)
        EMBER_EMIT(WAIT_END);
    for (size_t i = 0; result == MPI_SUCCESS && i < call->awaits.count; i++)
        EMBER_EMIT(AWAIT, call->awaits.at[i], EMBER_REACH_JOB);
    call->waiting = call->is_barrier = false;
    call->awaits.count = 0;
}

int call_end(struct call *call, int result)
{
    if (!call->followed)
        return result;
    if (call->polling)
        spin_leave(call->found);
    call_end_wait(call, result);
    if (!call->polling)
        EMBER_EMIT(SPAN_END);
    free(call->awaits.at);
    free(call->planned_posts.at);
    this_thread->in_call = false;
    return result;
}

uint64_t buffer_bytes(MPI_Count count, MPI_Datatype type)
{
    MPI_Count size = 0;
    if (count > 0 && type != 0 && type != MPI_DATATYPE_NULL)
        NEXT(PMPI_Type_size_x)(type, &size);
    return size > 0 ? (uint64_t)count * (uint64_t)size : 0;
}
