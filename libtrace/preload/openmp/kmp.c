/* The entry points of libomp that show what OMPT does not: the body of a task, whose return address
 * a tail call can hide; the end of a spawn; a loop's schedule and chunks; and doacross waits. */
#include "preload/openmp/lock.h"
#include "preload/openmp/ompt.h"
#include "preload/openmp/runtime.h"
#include "preload/openmp/task.h"

/* Every call starts with the construct's description, which lies in the caller's module, and the
 * thread's number. */
#define HEAD const void *place, int32_t thread
#define KMP_WRAPPER(type, name, parameters) WRAPPER(type, name, "VERSION", parameters)

KMP_WRAPPER(void *, __kmpc_omp_task_alloc,
            (HEAD, int32_t flags, size_t size, size_t shared_size, const void *body))
{
    FIND_REAL(FAMILY_KMP, __kmpc_omp_task_alloc, body);
    frame_top()->next_body = body;
    meter_enter_spawn();
    return real(place, thread, flags, size, shared_size, body);
}

#define WRAP_OFFER(name, parameters, arguments)                                                    \
    KMP_WRAPPER(int32_t, name, parameters)                                                         \
    {                                                                                              \
        FIND_REAL(FAMILY_KMP, name, place);                                                        \
        ompt_hints.offering = true;                                                                \
        const int32_t result = real arguments;                                                     \
        ompt_hints.offering = false;                                                               \
        offer.task = 0;                                                                            \
        meter_leave_spawn();                                                                       \
        return result;                                                                             \
    }

WRAP_OFFER(__kmpc_omp_task, (HEAD, void *task), (place, thread, task))
WRAP_OFFER(__kmpc_omp_task_with_deps,
           (HEAD, void *task, int32_t count, void *list, int32_t unaliased_count, void *unaliased),
           (place, thread, task, count, list, unaliased_count, unaliased))

static enum schedule schedule_of(int32_t coded)
{
    enum { DYNAMIC = 35, GUIDED = 36, RUNTIME = 37, ORDERED = 32, MODIFIERS = 3 << 29 };
    const int32_t kind = coded & ~MODIFIERS;
    switch (kind > 2 * ORDERED ? kind - ORDERED : kind) {
    case DYNAMIC:
        return SCHEDULE_DYNAMIC;
    case GUIDED:
        return SCHEDULE_GUIDED;
    case RUNTIME:
        return SCHEDULE_RUNTIME;
    default:
        return SCHEDULE_STATIC;
    }
}

/* A chunk's bounds both belong to it. */
#define WRAP_DISPATCH(suffix, type, step_type)                                                     \
    KMP_WRAPPER(void, __kmpc_dispatch_init_##suffix,                                               \
                (HEAD, int32_t coded, type first, type last, step_type step, step_type chunk))     \
    {                                                                                              \
        FIND_REAL(FAMILY_KMP, __kmpc_dispatch_init_##suffix, place);                               \
        const struct loop loop = {                                                                 \
            EMBER_REGION_LOOP, runtime_schedule(runtime, schedule_of(coded)),                      \
            (uint64_t)first,   (uint64_t)step,                                                     \
            step < 0,          true};                                                              \
        loop_begin(&loop, site_of_call(REAL_CALLER));                                              \
        ompt_hints.dispatching = true;                                                             \
        real(place, thread, coded, first, last, step, chunk);                                      \
        ompt_hints.dispatching = false;                                                            \
    }                                                                                              \
    KMP_WRAPPER(int, __kmpc_dispatch_next_##suffix,                                                \
                (HEAD, int32_t * is_last, type * first, type * last, step_type * step))            \
    {                                                                                              \
        FIND_REAL(FAMILY_KMP, __kmpc_dispatch_next_##suffix, place);                               \
        const int taken = real(place, thread, is_last, first, last, step);                         \
        if (taken)                                                                                 \
            loop_chunk((uint64_t)first[0], (uint64_t)last[0] + (*last < *first ? UINT64_MAX : 1)); \
        else                                                                                       \
            loop_end();                                                                            \
        return taken;                                                                              \
    }

WRAP_DISPATCH(4, int32_t, int32_t)
WRAP_DISPATCH(4u, uint32_t, int32_t)
WRAP_DISPATCH(8, int64_t, int64_t)
WRAP_DISPATCH(8u, uint64_t, int64_t)

KMP_WRAPPER(void, __kmpc_doacross_wait, (HEAD, const int64_t *iteration))
{
    FIND_REAL(FAMILY_KMP, __kmpc_doacross_wait, place);
    turn_wanted(REAL_CALLER);
    real(place, thread, iteration);
    turn_taken();
}

/* The same names are wrapped for libgomp, under another version. */
#define WRAP_TRY(name)                                                                             \
    WRAPPER_AS(int, kmp_##name, #name, "VERSION", (void *lock))                                    \
    {                                                                                              \
        FIND_REAL(FAMILY_KMP, kmp_##name, REAL_CALLER);                                            \
        return ompt_try_lock(real, lock);                                                          \
    }

WRAP_TRY(omp_test_lock)
WRAP_TRY(omp_test_lock_)
WRAP_TRY(omp_test_nest_lock)
WRAP_TRY(omp_test_nest_lock_)
