#include "races/core/thread.h"

#include <errno.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <string.h>

#include "races/core/collect.h"
#include "races/core/report.h"
#include "races/core/shadow.h"

struct thread no_thread;
THREAD_LOCAL struct thread *thread_here = &no_thread;

static struct thread *_Atomic threads;
static _Atomic uint16_t last_number;
static atomic_bool is_exclusive, has_concurrency;
static pthread_key_t exit_key;

struct thread *threads_first(void)
{
    return threads;
}

void thread_refresh(struct thread *thread)
{
    const struct task *const task = thread->task;
    const struct epoch now = task->strand.now;
    if (task->unchecked > 0 || (task->kind == STRAND_MAIN &&
                                !atomic_load_explicit(&has_concurrency, memory_order_relaxed)))
        thread->salt = 0;
    else
        thread->salt = mix(((uint64_t)now.node << 32 | now.time) + links[task->locks].key +
                           ((uint64_t)task->knows_thread << 63)) |
                       1;
}

void threads_expect_concurrency(void)
{
    if (!atomic_load_explicit(&has_concurrency, memory_order_relaxed))
        has_concurrency = true;
}

/* The store and the load pair with those of threads_exclude(), so one side sees the other. */
static struct thread *enter(struct thread *thread)
{
    for (;;) {
        atomic_exchange(&thread->entered, 1);
        if (LIKELY(!is_exclusive))
            return thread;
        thread->entered = 0;
        for (uint32_t turn = 0; is_exclusive; turn++)
            spin_pause(turn);
    }
}

void threads_exclude(void)
{
    spin_acquire(&is_exclusive);
    atomic_thread_fence(memory_order_seq_cst);
    for (const struct thread *thread = threads; thread != NULL; thread = thread->next)
        for (uint32_t turn = 0; thread->entered != 0; turn++)
            spin_pause(turn);
    /* A signal handler on this thread must not wait for it. */
    if (thread_here != &no_thread)
        thread_here->entered = 1;
}

void threads_admit(void)
{
    is_exclusive = false;
    thread_here->entered = 0;
}

static void retire(struct thread *thread)
{
    thread_flush_counts(thread);
    thread->stack_end = 0;
    __atomic_store_n(&thread->is_free, true, __ATOMIC_RELEASE);
}

void thread_block_signals(sigset_t *before)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, before);
}

/* Waits for the last round of destructors, as the program's own may still make accesses. */
static void on_thread_exit(void *round)
{
    if ((uintptr_t)round < PTHREAD_DESTRUCTOR_ITERATIONS) {
        pthread_setspecific(exit_key, (char *)round + 1);
        return;
    }
    thread_block_signals(NULL);
    struct thread *const thread = thread_enter();
    thread->task = &thread->root;
    strand_end(task_past(thread));
    if (thread->on_exit != NULL)
        thread->on_exit(thread);
    strand_free(&thread->root.strand);
    sync_clear(&thread->fence);
    thread_here = &no_thread;
    thread->entered = 0;
    retire(thread);
}

static struct thread *take_free_thread(void)
{
    for (struct thread *thread = threads; thread != NULL; thread = thread->next)
        if (thread->is_free && __atomic_exchange_n(&thread->is_free, false, __ATOMIC_ACQUIRE))
            return thread;
    struct thread *const thread = own_map(sizeof *thread);
    thread->next = threads;
    while (!atomic_compare_exchange_weak(&threads, &thread->next, thread))
        continue;
    return thread;
}

/* The stack, and the thread-local variables at its end, may have been another thread's. */
static void find_stack(struct thread *thread)
{
    pthread_attr_t attributes;
    void *start = NULL;
    size_t size_bytes = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &start, &size_bytes);
        pthread_attr_destroy(&attributes);
    }
    thread->stack_start = (uintptr_t)start;
    thread->stack_reach = thread->stack_end = thread->stack_start + size_bytes;
    if (thread->number != 1)
        shadow_clear(thread->stack_start, size_bytes);
}

static struct thread *adopt(enum strand_kind kind)
{
    const int saved_errno = errno;
    struct thread *const thread = take_free_thread();
    do
        thread->number = ++last_number;
    while (thread->number == 0);
    find_stack(thread);
    pthread_setspecific(exit_key, (void *)1);

    thread->root = (struct task){.kind = kind};
    thread->task = &thread->root;
    thread->salt = thread->relaxed_load_count = thread->handoffs.count = thread->calls.top = 0;
    thread->omp = thread->user = NULL;
    thread->on_exit = NULL;
    thread_here = enter(thread);
    strand_begin(&thread->root.strand, (struct epoch){0});
    stack_mark(&thread->calls, origin_create(kind, 0, 0));
    errno = saved_errno;
    return thread;
}

void threads_init(void)
{
    pthread_key_create(&exit_key, on_thread_exit);
    thread_leave(adopt(STRAND_MAIN));
}

void threads_forget_others(void)
{
    for (struct thread *thread = threads; thread != NULL; thread = thread->next) {
        memset(thread->strands, 0, sizeof thread->strands);
        if (thread != thread_here) {
            thread->entered = 0;
            retire(thread);
        }
    }
}

struct thread *thread_enter(void)
{
    struct thread *const thread = thread_here;
    if (UNLIKELY(thread == &no_thread))
        return adopt(STRAND_THREAD);
    const uint32_t entered = atomic_load_explicit(&thread->entered, memory_order_relaxed);
    if (LIKELY(entered == 0))
        return enter(thread);
    atomic_store_explicit(&thread->entered, entered + 1, memory_order_relaxed);
    return thread;
}

struct thread *thread_try_enter(void)
{
    struct thread *const thread = thread_here;
    if (thread == &no_thread || atomic_load_explicit(&thread->entered, memory_order_relaxed) != 0)
        return NULL;
    return enter(thread);
}

struct thread *thread_try_enter_checked(void)
{
    return thread_here != &no_thread && thread_here->task->unchecked == 0 ? thread_try_enter()
                                                                          : NULL;
}

void thread_leave(struct thread *thread)
{
    thread_refresh(thread);
    const uint32_t entered = atomic_load_explicit(&thread->entered, memory_order_relaxed) - 1;
    atomic_store_explicit(&thread->entered, entered, memory_order_release);
    if (UNLIKELY(atomic_load_explicit(&collection_is_due, memory_order_relaxed)) && entered == 0)
        collect();
}

void thread_flush_counts(struct thread *thread)
{
    for (uint32_t kind = 0; kind < STRAND_KIND_COUNT; kind++)
        if (thread->strands[kind] != 0)
            report_strands(kind, __atomic_exchange_n(&thread->strands[kind], 0, __ATOMIC_RELAXED));
}

void thread_count_strand(struct thread *thread, enum strand_kind kind)
{
    enum { BATCH = 1024 };
    thread->strands[kind]++;
    if (++thread->strand_count < BATCH || thread->strand_count % BATCH == 0)
        thread_flush_counts(thread);
}

void thread_clear_stack(struct thread *thread, uintptr_t top)
{
    if (top <= thread->stack_start || top > thread->stack_end || thread->stack_reach >= top)
        return;
    const uintptr_t from =
        thread->stack_reach > thread->stack_start ? thread->stack_reach : thread->stack_start;
    shadow_clear(from, top - from);
    thread->stack_reach = top;
}

struct search {
    uintptr_t address, block;
    size_t block_bytes;
};

static int search_module(struct dl_phdr_info *module, size_t size, void *user)
{
    (void)size;
    const struct search *const search = user;
    const uintptr_t *const words = module->dlpi_tls_data;
    for (uint32_t i = 0; words != NULL && i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *const segment = &module->dlpi_phdr[i];
        if (segment->p_type != PT_TLS)
            continue;
        if (search->address - (uintptr_t)words < segment->p_memsz)
            return 1;
        for (size_t k = 0; search->block != 0 && k < segment->p_memsz / sizeof *words; k++)
            if (words[k] - search->block < search->block_bytes)
                return 1;
    }
    return 0;
}

bool thread_owns_locally(uintptr_t address, uintptr_t block, size_t block_bytes)
{
    return dl_iterate_phdr(search_module, &(struct search){address, block, block_bytes}) != 0;
}

void task_push(struct thread *thread, struct task *task, uint32_t origin, uintptr_t stack_top)
{
    handoffs_settle(thread);
    task->outer = thread->task;
    task->depth = stack_mark(&thread->calls, origin);
    task->returns = 0;
    task->stack_top = stack_top;
    thread->task = task;
    thread_clear_stack(thread, stack_top);
}

void task_pop(struct thread *thread)
{
    handoffs_settle(thread);
    struct task *const task = thread->task;
    thread_clear_stack(thread, task->stack_top);
    stack_unmark(&thread->calls, task->depth, task->returns);
    thread->task = task->outer;
}

void task_outlives_caller(struct thread *thread)
{
    const uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    struct task *const task = thread->task;
    if (thread == &no_thread || task->kind != STRAND_API_TASK || here < thread->stack_start ||
        here > task->stack_top || task->stack_top > thread->stack_end)
        return;
    const uint32_t caller = task->depth - 1 - task->returns;
    if (stack_frame(&thread->calls, caller)->code == 0)
        return;
    task->returns++;
    if (stack_frame(&thread->calls, caller - 1)->code != 0)
        task->stack_top = stack_frame(&thread->calls, caller - 1)->stack_pointer;
    thread_clear_stack(thread, task->stack_top);
}

struct strand *task_past(struct thread *thread)
{
    struct task *const task = thread->task;
    handoffs_settle(thread);
    if (task->chunks != NULL && task->kind == STRAND_REGION) {
        bag_join(task->chunks, &task->strand);
        sync_clear(&task->chunks->learned);
        task->chunks = NULL;
    }
    /* Another thread may now be given the address of a variable that this one never touched. */
    if ((uintptr_t)__builtin_frame_address(0) < thread->stack_reach)
        thread->stack_reach = (uintptr_t)__builtin_frame_address(0);
    return &task->strand;
}
