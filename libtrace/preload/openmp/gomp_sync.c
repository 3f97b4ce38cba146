/* libgomp's barriers, `single`, critical sections and locks. */
#include "preload/openmp/lock.h"
#include "preload/openmp/ompt.h"
#include "preload/openmp/runtime.h"
#include "preload/openmp/site.h"

#define WRAP_BARRIER(name, version, parameters, arguments, met)                                    \
    WRAPPER(void, name, version, parameters)                                                       \
    {                                                                                              \
        FIND_GOMP(name, arguments);                                                                \
        barrier_begin(REAL_CALLER);                                                                \
        real arguments;                                                                            \
        barrier_end(met);                                                                          \
    }

#define WRAP_CANCELLABLE_BARRIER(name)                                                             \
    WRAPPER(bool, name, "GOMP_4.0", (void))                                                        \
    {                                                                                              \
        FIND_GOMP(name, ());                                                                       \
        barrier_begin(REAL_CALLER);                                                                \
        const bool cancelled = real();                                                             \
        barrier_end(!cancelled);                                                                   \
        return cancelled;                                                                          \
    }

WRAP_BARRIER(GOMP_barrier, "GOMP_1.0", (void), (), true)
WRAP_BARRIER(GOMP_loop_end, "GOMP_1.0", (void), (), true)
WRAP_BARRIER(GOMP_sections_end, "GOMP_1.0", (void), (), true)
WRAP_BARRIER(GOMP_single_copy_end, "GOMP_1.0", (void *data), (data), true)
WRAP_BARRIER(GOMP_workshare_task_reduction_unregister, "GOMP_5.0", (bool cancelled), (cancelled),
             !cancelled)
WRAP_CANCELLABLE_BARRIER(GOMP_barrier_cancel)
WRAP_CANCELLABLE_BARRIER(GOMP_loop_end_cancel)
WRAP_CANCELLABLE_BARRIER(GOMP_sections_end_cancel)

WRAPPER(bool, GOMP_single_start, "GOMP_1.0", (void))
{
    FIND_GOMP(GOMP_single_start, ());
    const bool chosen = real();
    if (chosen)
        single_begin(site_of_call(REAL_CALLER));
    else
        single_end(ember_now());
    return chosen;
}

/* All but the chosen thread wait in here for what it copies out. */
WRAPPER(void *, GOMP_single_copy_start, "GOMP_1.0", (void))
{
    FIND_GOMP(GOMP_single_copy_start, ());
    barrier_begin(REAL_CALLER);
    void *copied = real();
    barrier_end(copied != NULL);
    if (copied == NULL)
        single_begin(site_of_call(REAL_CALLER));
    return copied;
}

#define WRAP_LOCK(take, release, version, parameters, arguments, kind, lock)                       \
    WRAPPER(void, take, version, parameters)                                                       \
    {                                                                                              \
        FIND_GOMP(take, arguments);                                                                \
        lock_wanted(kind, (uintptr_t)(lock), REAL_CALLER);                                         \
        real arguments;                                                                            \
        lock_taken(kind, (uintptr_t)(lock), REAL_CALLER);                                          \
    }                                                                                              \
    WRAPPER(void, release, version, parameters)                                                    \
    {                                                                                              \
        FIND_GOMP(release, arguments);                                                             \
        real arguments;                                                                            \
        lock_released(kind, (uintptr_t)(lock));                                                    \
    }

/* These two locks are inside the runtime, so addresses of its own stand for them. */
WRAP_LOCK(GOMP_critical_start, GOMP_critical_end, "GOMP_1.0", (void), (), LOCK_CRITICAL,
          runtime->address)
WRAP_LOCK(GOMP_atomic_start, GOMP_atomic_end, "GOMP_1.0", (void), (), LOCK_PLAIN,
          (uintptr_t)runtime->address + 1)
WRAP_LOCK(GOMP_critical_name_start, GOMP_critical_name_end, "GOMP_1.0", (void **name), (name),
          LOCK_CRITICAL, name)

/* Fortran's names end in an underscore. */
#define WRAP_USERS_LOCK(suffix, kind)                                                              \
    WRAP_LOCK(omp_set_##suffix, omp_unset_##suffix, "OMP_3.0", (void *lock), (lock), kind, lock)   \
    WRAPPER(int, omp_test_##suffix, "OMP_3.0", (void *lock))                                       \
    {                                                                                              \
        FIND_REAL(FAMILY_GOMP, omp_test_##suffix, REAL_CALLER);                                    \
        if (runtime->has_ompt)                                                                     \
            return ompt_try_lock(real, lock);                                                      \
        const int taken = real(lock);                                                              \
        if (taken)                                                                                 \
            lock_taken_by_try(kind, (uintptr_t)lock, REAL_CALLER);                                 \
        return taken;                                                                              \
    }

WRAP_USERS_LOCK(lock, LOCK_PLAIN)
WRAP_USERS_LOCK(lock_, LOCK_PLAIN)
WRAP_USERS_LOCK(nest_lock, LOCK_NESTED)
WRAP_USERS_LOCK(nest_lock_, LOCK_NESTED)
