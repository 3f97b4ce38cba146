/* A thread's start, end and join. */
#include <pthread.h>
#include <threads.h>

#include "preload/threads/boehm.h"
#include "preload/threads/checkers.h"
#include "preload/threads/objects.h"
#include "preload/threads/runtime.h"
#include "preload/threads/wait.h"

enum role { ROLE_PROGRAM, ROLE_OPENMP_POOL, ROLE_GC_MARKER };

/* The program's start routine, cast from its own type, which differs for POSIX and C11 threads. */
struct entry {
    void (*routine)(void);
    void *argument;
};

/* What a new thread is told. */
struct launch {
    struct entry entry;
    size_t stack_bytes;
    uint64_t number;
    int64_t created_ns;
    ember_site site;
    enum role role;
};

/* Launches never use the heap: a thread's first free() would give it an arena of its own. The first
 * few are static, so that a leak checker finds the argument of a thread that has yet to start. */
enum { STATIC_LAUNCHES = 64 };
static struct launch static_launches[STATIC_LAUNCHES];
static _Atomic uint64_t static_launches_in_use; /* a bit for each */
static struct ember_pool more_launches = {.block_bytes = sizeof(struct launch)};

static struct launch *launch_create(void)
{
    uint64_t in_use = atomic_load(&static_launches_in_use);
    while (in_use != UINT64_MAX) {
        const int index = __builtin_ctzll(~in_use);
        if (atomic_compare_exchange_weak(&static_launches_in_use, &in_use,
                                         in_use | UINT64_C(1) << index))
            return &static_launches[index];
    }
    return ember_pool_take(&more_launches);
}

static void launch_destroy(struct launch *launch)
{
    launch->entry.argument =
        NULL; /* A collector or a leak checker would take it as still in use. */
    const size_t index = ((uintptr_t)launch - (uintptr_t)static_launches) / sizeof *launch;
    if (index < STATIC_LAUNCHES)
        atomic_fetch_and(&static_launches_in_use, ~(UINT64_C(1) << index));
    else
        ember_pool_give(&more_launches, launch);
}

static uint64_t start_key(uint64_t number)
{
    return key_in(KEY_THREAD, 2 * number);
}

static uint64_t end_key(uint64_t number)
{
    return key_in(KEY_THREAD, 2 * number + 1);
}

static size_t stack_size(const pthread_attr_t *attr)
{
    pthread_attr_t defaults;
    size_t size_bytes = 0;
    pthread_attr_init(&defaults);
    pthread_attr_getstacksize(attr != NULL ? attr : &defaults, &size_bytes);
    pthread_attr_destroy(&defaults);
    return size_bytes;
}

/* Prepares a launch and posts its start. NULL if the thread is not to be recorded. */
static struct launch *announce(struct entry entry, const pthread_attr_t *attr, const void *caller)
{
    if (ember_inside || !ember_start())
        return NULL;
    checkers_hide_emberline(); /* Another library's constructor may run before ours. */
    struct launch *launch = launch_create();
    if (launch == NULL)
        return NULL;
    *launch = (struct launch){.entry = entry, .stack_bytes = stack_size(attr)};
    if (runtime_at(caller) == RUNTIME_OPENMP)
        launch->role = ROLE_OPENMP_POOL;
    else if (boehm_is_marker((const void *)entry.routine, entry.argument))
        launch->role = ROLE_GC_MARKER;
    launch->site = self_ensure() ? site_of_call(&self->sites, caller, NULL) : 0;
    if (launch->role == ROLE_PROGRAM) {
        static atomic_flag has_declared = ATOMIC_FLAG_INIT;
        /* Only wake-ups within a process are seen, so there are none until it has two threads. */
        if (!atomic_flag_test_and_set(&has_declared))
            ember_emit_info("capabilities", "wakeups");
        launch->number = objects_fresh_number();
        EMBER_EMIT(POST, start_key(launch->number), 0, EMBER_REACH_PROCESS, launch->site);
    }
    launch->created_ns = monotonic_ns();
    return launch;
}

/* Not inlined, so that its callers have no frame and can end in a tail call. */
__attribute__((noinline)) static struct entry begin_thread(struct launch *launch)
{
    /* glibc keeps a thread's descriptor at the top of its stack. */
    if (self_ensure())
        site_set_stack(&self->sites, (uintptr_t)pthread_self(), launch->stack_bytes);
    objects_put((uintptr_t)pthread_self(), launch->number, 0);
    ember_thread_begin(launch->site, launch->created_ns,
                       launch->role == ROLE_PROGRAM ? end_key(launch->number) : 0);
    switch (launch->role) {
    case ROLE_PROGRAM:
        ember_await(start_key(launch->number));
        break;
    case ROLE_OPENMP_POOL:
        ember_worker_begin();
        ember_idle_begin();
        break;
    case ROLE_GC_MARKER:
        boehm_marker_begins();
        break;
    }
    const struct entry entry = launch->entry;
    launch_destroy(launch);
    return entry;
}

/* The tail calls leave nothing of ours under the program's routine, in its stack or its backtraces.
 */
static void *run_thread(void *launch)
{
    const struct entry entry = begin_thread(launch);
    return ((void *(*)(void *))entry.routine)(entry.argument);
}

static int run_c11_thread(void *launch)
{
    const struct entry entry = begin_thread(launch);
    return ((thrd_start_t)entry.routine)(entry.argument);
}

/* The new thread may free the place that its id is stored in, so the id cannot be read from there
 * afterwards; nor may it be stored later than the real function does. So the thread adds itself to
 * the known objects, and a join looks it up there once the thread has ended. */
REAL_EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attr,
                               void *(*routine)(void *), void *argument)
{
    struct launch *launch =
        announce((struct entry){(void (*)(void))routine, argument}, attr, REAL_CALLER);
    if (launch == NULL)
        return REAL(pthread_create)(thread, attr, routine, argument);
    const int result = REAL(pthread_create)(thread, attr, run_thread, launch);
    if (result != 0)
        launch_destroy(launch);
    return result;
}

REAL_EXPORT int thrd_create(thrd_t *thread, thrd_start_t routine, void *argument)
{
    struct launch *launch =
        announce((struct entry){(void (*)(void))routine, argument}, NULL, REAL_CALLER);
    if (launch == NULL)
        return REAL(thrd_create)(thread, routine, argument);
    const int result = REAL(thrd_create)(thread, run_c11_thread, launch);
    if (result != thrd_success)
        launch_destroy(launch);
    return result;
}

static uint64_t number_of(pthread_t thread)
{
    struct known_object *entry = objects_find((uintptr_t)thread);
    return entry != NULL ? atomic_load(&entry->number) : 0;
}

/* A joined thread's id is free at once. A thread that has taken it over was created after the join
 * began, and so has a later number than `number_at_join`. */
static void await_end(pthread_t thread, uint64_t known_before, uint64_t number_at_join)
{
    const uint64_t known_now = number_of(thread);
    const uint64_t number = known_now != 0 && known_now < number_at_join ? known_now : known_before;
    if (number != 0)
        ember_await(end_key(number));
}

#define WRAP_JOIN(name, parameters, arguments, blocks)                                             \
    REAL_EXPORT int name parameters                                                                \
    {                                                                                              \
        __typeof__(&(name)) const real = REAL(name);                                               \
        if (!wait_recording() || runtime_at(REAL_CALLER) == RUNTIME_OPENMP)                        \
            return real arguments;                                                                 \
        const uint64_t number_at_join = objects_fresh_number();                                    \
        const uint64_t known = number_of(thread);                                                  \
        const bool is_recorded = (blocks) && wait_is_wanted();                                     \
        if (is_recorded)                                                                           \
            wait_begin(EMBER_REASON_JOIN, (uintptr_t)thread, REAL_CALLER);                         \
        const int result = real arguments;                                                         \
        if (is_recorded)                                                                           \
            wait_end();                                                                            \
        if (result == 0)                                                                           \
            await_end(thread, known, number_at_join);                                              \
        return result;                                                                             \
    }

/* clang-format off */
WRAP_JOIN(pthread_join, (pthread_t thread, void **value), (thread, value), true)
WRAP_JOIN(pthread_tryjoin_np, (pthread_t thread, void **value), (thread, value), false)
WRAP_JOIN(pthread_timedjoin_np, (pthread_t thread, void **value, const struct timespec *until),
          (thread, value, until), true)
WRAP_JOIN(pthread_clockjoin_np,
          (pthread_t thread, void **value, clockid_t clock, const struct timespec *until),
          (thread, value, clock, until), true)
WRAP_JOIN(thrd_join, (thrd_t thread, int *value), (thread, value), true)
/* clang-format on */
