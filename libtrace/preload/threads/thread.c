/* A thread's start, end and join. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <threads.h>

#include "preload/threads/boehm.h"
#include "preload/threads/ledger.h"
#include "preload/threads/runtime.h"
#include "preload/threads/site.h"
#include "preload/threads/wait.h"

enum role { ROLE_PROGRAM, ROLE_OPENMP_POOL, ROLE_GC_MARKER };

/* What a new thread is told. */
struct launch {
    void *(*routine)(void *);
    thrd_start_t c11_routine;
    void *argument;
    size_t stack_bytes;
    uint64_t number;
    ember_site site;
    enum role role;
};

/* A thread's first free() would give it an arena of its own, so launches seldom use the heap. */
enum { POOLED_LAUNCHES = 64 };
static struct launch pool[POOLED_LAUNCHES];
static _Atomic uint64_t pool_in_use; /* a bit for each; clearing one hands the launch back */

static struct launch *launch_create(void)
{
    uint64_t in_use = atomic_load(&pool_in_use);
    while (in_use != UINT64_MAX) {
        const int index = __builtin_ctzll(~in_use);
        if (atomic_compare_exchange_weak(&pool_in_use, &in_use, in_use | UINT64_C(1) << index))
            return &pool[index];
    }
    const int saved_errno = errno;
    struct launch *launch = malloc(sizeof *launch);
    errno = saved_errno;
    return launch;
}

static void launch_destroy(struct launch *launch)
{
    const size_t index = ((uintptr_t)launch - (uintptr_t)pool) / sizeof *launch;
    if (index < POOLED_LAUNCHES) {
        launch->argument = NULL; /* A conservative collector would keep it alive. */
        atomic_fetch_and(&pool_in_use, ~(UINT64_C(1) << index));
    } else {
        free(launch);
    }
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

/* Completes a launch and posts its start. NULL if the thread is not to be followed. */
static struct launch *announce(struct launch plan, const pthread_attr_t *attr, const void *caller)
{
    struct launch *launch = !ember_inside && ember_start() ? launch_create() : NULL;
    if (launch == NULL)
        return NULL;
    if (runtime_at(caller) == RUNTIME_OPENMP)
        plan.role = ROLE_OPENMP_POOL;
    else if (boehm_is_marker((const void *)plan.routine, plan.argument))
        plan.role = ROLE_GC_MARKER;
    plan.stack_bytes = stack_size(attr);
    plan.site = site_of_call(caller, NULL);
    if (plan.role == ROLE_PROGRAM) {
        plan.number = ledger_fresh_number();
        EMBER_EMIT(POST, start_key(plan.number), 0, EMBER_REACH_PROCESS, plan.site);
    }
    *launch = plan;
    return launch;
}

static void begin_thread(const struct launch *launch)
{
    /* glibc keeps a thread's descriptor at the top of its stack. */
    site_set_stack((uintptr_t)pthread_self(), launch->stack_bytes);
    ledger_put((uintptr_t)pthread_self(), launch->number, 0);
    ember_thread_begin(launch->site, launch->role == ROLE_PROGRAM ? end_key(launch->number) : 0);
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
}

static void end_cancelled_wait(void *unused)
{
    (void)unused;
    wait_end();
}

static void *run_thread(void *pointer)
{
    const struct launch launch = *(struct launch *)pointer;
    launch_destroy(pointer);
    begin_thread(&launch);

    void *volatile result = NULL;
    pthread_cleanup_push(end_cancelled_wait, NULL);
    result = launch.routine != NULL ? launch.routine(launch.argument)
                                    : (void *)(intptr_t)launch.c11_routine(launch.argument);
    pthread_cleanup_pop(0);
    return result;
}

static int run_c11_thread(void *pointer)
{
    return (int)(intptr_t)run_thread(pointer);
}

/* The new thread may free the place that its id is stored in, so the id cannot be read from there
 * afterwards; nor may it be stored later than the real function does. So the thread itself enters
 * the ledger, and a join looks it up when it is over. */
REAL_EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attr,
                               void *(*routine)(void *), void *argument)
{
    struct launch *launch =
        announce((struct launch){.routine = routine, .argument = argument}, attr, REAL_CALLER);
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
        announce((struct launch){.c11_routine = routine, .argument = argument}, NULL, REAL_CALLER);
    if (launch == NULL)
        return REAL(thrd_create)(thread, routine, argument);
    const int result = REAL(thrd_create)(thread, run_c11_thread, launch);
    if (result != thrd_success)
        launch_destroy(launch);
    return result;
}

static uint64_t number_of(pthread_t thread)
{
    struct ledger_entry *entry = ledger_find((uintptr_t)thread);
    return entry != NULL ? atomic_load(&entry->number) : 0;
}

/* A joined thread's id is free at once. A thread that has taken it over was created after the join
 * began, and so has a later number than `horizon`. */
static void await_end(pthread_t thread, uint64_t known_before, uint64_t horizon)
{
    const uint64_t known_now = number_of(thread);
    const uint64_t number = known_now != 0 && known_now < horizon ? known_now : known_before;
    if (number != 0)
        ember_await(end_key(number));
}

#define WRAP_JOIN(name, parameters, arguments, blocks)                                             \
    REAL_EXPORT int name parameters                                                                \
    {                                                                                              \
        __typeof__(&(name)) const real = REAL(name);                                               \
        if (!wait_recording() || runtime_at(REAL_CALLER) == RUNTIME_OPENMP)                        \
            return real arguments;                                                                 \
        const uint64_t horizon = ledger_fresh_number();                                            \
        const uint64_t known = number_of(thread);                                                  \
        const bool is_news = (blocks) && wait_is_news();                                           \
        if (is_news)                                                                               \
            wait_begin(EMBER_REASON_JOIN, (uintptr_t)thread, REAL_CALLER);                         \
        const int result = real arguments;                                                         \
        if (is_news)                                                                               \
            wait_end();                                                                            \
        if (result == 0)                                                                           \
            await_end(thread, known, horizon);                                                     \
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
