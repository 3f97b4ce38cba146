/* The starts and joins of POSIX and C11 threads. */
#include <errno.h>
#include <pthread.h>
#include <threads.h>

#include "races/core/table.h"
#include "races/hooks/hook.h"

/* A thread that has been started and not joined. If it is detached, this stays until another thread
 * gets the same pthread_t. */
struct started {
    struct entry entry;
    void *(*body)(void *argument);
    int (*c11_body)(void *argument);
    void *argument;
    struct strand strand; /* what it starts from, and later what it ended with */
    uint32_t origin, parent_node;
    bool is_runtimes; /* a worker of OpenMP's, whose own work is not the program's */
    atomic_bool is_listed;
    sigset_t mask; /* the one that it takes, once it is known to the detector */
};

static struct shared_table started_threads;

static void destroy(struct started *started)
{
    if (started != NULL)
        strand_free(&started->strand);
    own_free(started);
}

static void put_in_table(struct started *started)
{
    struct stripe *const stripe = shared_table_lock(&started_threads, started->entry.key);
    destroy(table_remove(&stripe->table, started->entry.key));
    table_add(&stripe->table, &started->entry);
    spin_release(&stripe->lock);
}

static void keep_last_strand(struct thread *thread)
{
    struct started *const started = thread->user;
    started->strand = thread->root.strand;
    thread->root.strand.clock = NULL;
}

static void *run(void *pointer)
{
    struct started *const started = pointer;
    for (uint32_t turn = 0; !started->is_listed; turn++)
        spin_pause(turn);
    INSIDE (thread) {
        thread->root.strand.clock = started->strand.clock;
        started->strand.clock = NULL;
        thread->root.unchecked = started->is_runtimes;
        thread->calls.top = 0;
        stack_mark(&thread->calls, started->origin);
        thread->user = started;
        thread->on_exit = keep_last_strand;
        if (!started->is_runtimes)
            thread_count_strand(thread, STRAND_THREAD);
    }
    pthread_sigmask(SIG_SETMASK, &started->mask, NULL);
    return started->body != NULL ? started->body(started->argument)
                                 : (void *)(intptr_t)started->c11_body(started->argument);
}

static int start(pthread_t *id, const pthread_attr_t *attributes, struct started model,
                 uintptr_t code)
{
    detector_start();
    struct started *const started = OWN_NEW(struct started, .argument = model.argument,
                                            .body = model.body, .c11_body = model.c11_body);
    started->is_runtimes = module_kind_at(code) == MODULE_RUNTIME;
    if (!started->is_runtimes) {
        INSIDE (thread) {
            threads_expect_concurrency();
            struct strand *const parent = task_past(thread);
            parent->has_escaped = true;
            started->parent_node = parent->now.node;
            started->strand = strand_fork(parent);
            started->origin =
                origin_create(STRAND_THREAD, 0, stack_short_chain(&thread->calls, code));
        }
    }
    sigset_t own_mask;
    thread_block_signals(&own_mask);
    if (attributes == NULL || pthread_attr_getsigmask_np(attributes, &started->mask) != 0)
        started->mask = own_mask;
    const int error = REAL(pthread_create)(id, attributes, run, started);
    pthread_sigmask(SIG_SETMASK, &own_mask, NULL);
    INSIDE (thread) {
        if (error != 0) {
            destroy(started);
        } else {
            started->entry.key = *id;
            put_in_table(started);
            started->is_listed = true;
        }
    }
    return error;
}

HOOK(int, pthread_create,
     (pthread_t * id, const pthread_attr_t *attributes, void *(*body)(void *), void *argument))
{
    return start(id, attributes, (struct started){.body = body, .argument = argument}, CALLER);
}

HOOK(int, thrd_create, (thrd_t * id, thrd_start_t body, void *argument))
{
    const int error =
        start(id, NULL, (struct started){.c11_body = body, .argument = argument}, CALLER);
    return error == 0 ? thrd_success : error == ENOMEM ? thrd_nomem : thrd_error;
}

/* The entry is taken out first, as the pthread_t may be another thread's once the join returns. */
static struct started *before_join(pthread_t id)
{
    struct started *started = NULL;
    IF_OUTSIDE (thread) {
        struct stripe *const stripe = shared_table_lock(&started_threads, id);
        started = table_remove(&stripe->table, id);
        spin_release(&stripe->lock);
    }
    return started;
}

static int after_join(struct started *started, int result)
{
    if (started == NULL)
        return result;
    INSIDE (thread) {
        struct strand *const strand = &thread->task->strand;
        if (result != 0) {
            put_in_table(started);
        } else {
            if (!started->is_runtimes)
                strand_join(strand, &started->strand, strand->now.node == started->parent_node);
            destroy(started);
        }
    }
    return result;
}

#define WRAP_JOIN(name, parameters, arguments)                                                     \
    HOOK(int, name, (pthread_t id, SPREAD parameters))                                             \
    {                                                                                              \
        struct started *const started = before_join(id);                                           \
        return after_join(started, REAL(name)(id, SPREAD arguments));                              \
    }

WRAP_JOIN(pthread_join, (void **result), (result))
WRAP_JOIN(pthread_tryjoin_np, (void **result), (result))
WRAP_JOIN(pthread_timedjoin_np, (void **result, const struct timespec *limit), (result, limit))
WRAP_JOIN(pthread_clockjoin_np, (void **result, clockid_t clock, const struct timespec *limit),
          (result, clock, limit))
WRAP_JOIN(thrd_join, (int *result), (result))

/* What a key holds is the thread's own, as a thread-local variable is. */
HOOK(void *, pthread_getspecific, (pthread_key_t key))
{
    if (thread_here->salt != 0 && !thread_here->task->knows_thread &&
        module_kind_at(CALLER) == MODULE_CHECKED)
        IF_CHECKED (thread)
            thread->task->knows_thread = true;
    return REAL(pthread_getspecific)(key);
}
