/* Regions, barriers and loops, and the functions of omp.h that both runtimes have. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "races/hooks/openmp.h"

REAL_EXPORT int omp_get_num_threads(void);
REAL_EXPORT int omp_get_thread_num(void);

void *runtime_look_up(const char *name)
{
    static const char *const libraries[] = {"libgomp.so.1", "libomp.so.5", "libomp.so"};
    static void *_Atomic loaded;
    void *function = real_next(name, NULL);
    if (function == NULL && loaded != NULL)
        function = dlsym(loaded, name);
    for (size_t i = strncmp(name, "__kmp", 5) == 0; function == NULL && i < 3; i++) {
        void *const library = dlopen(libraries[i], RTLD_NOW | RTLD_GLOBAL);
        function = library != NULL ? dlsym(library, name) : NULL;
        if (function != NULL)
            loaded = library;
        INSIDE (thread)
            modules_refresh();
    }
    if (function == NULL) {
        dprintf(STDERR_FILENO, "emberline: no OpenMP runtime has %s. Link with -fopenmp.\n", name);
        _exit(1);
    }
    return function;
}

struct member *member_here(void)
{
    return thread_here->omp != NULL ? thread_here->omp->member : NULL;
}

void team_open(struct team *team, uintptr_t code)
{
    detector_start();
    INSIDE (thread) {
        *team = (struct team){.origin = origin_create(STRAND_REGION, 0, chain_push(0, code))};
        locks_order_holders(thread);
        team->start = strand_fork(task_past(thread));
        bag_open(&team->phases[0]);
        team->phases[1].end = team->phases[0].end;
        thread_count_strand(thread, STRAND_REGION);
    }
}

void team_close(struct team *team)
{
    INSIDE (thread) {
        const bool is_odd = team->phases[1].end.time > team->phases[0].end.time;
        struct bag *const last = &team->phases[is_odd], *const other = &team->phases[!is_odd];
        last->has_escaped |= other->has_escaped;
        bag_join(last, &thread->task->strand);
        sync_acquire(&other->learned, &thread->task->strand);
        follow_fulfilled_events(&thread->task->strand);
        sync_clear(&last->learned);
        sync_clear(&other->learned);
        sync_clear(&team->ordered);
        strand_free(&team->start);
    }
}

void member_begin(struct member *member, struct team *team, uintptr_t stack_top)
{
    *member = (struct member){
        .task = {.own.kind = STRAND_REGION, .team = team, .phase = &team->phases[0]},
        .index = (uint32_t)RUNTIME(omp_get_thread_num)(),
        .team_size = (uint32_t)RUNTIME(omp_get_num_threads)(),
    };
    member->task.member = member;
    atomic_store_explicit(&team->size, member->team_size, memory_order_relaxed);
    INSIDE (thread) {
        struct task *const task = &member->task.own;
        task->strand = strand_copy(&team->start);
        strand_begin(&task->strand, team->phases[0].end);
        task_push(thread, task, team->origin, stack_top);
        if (member->team_size == 1 && (thread->omp == NULL || thread->omp->team == NULL))
            note(RACE_NOTE_TEAM_OF_ONE);
        member->task.outer = thread->omp;
        member->outer_watch = thread->watch;
        thread->omp = &member->task;
    }
}

/* The chunks of one thread share its private variables. So that they do not seem to race on those,
 * the thread's part of the stack is forgotten as each begins. */
static void forget_private_variables(struct thread *thread, struct member *member)
{
    if ((uintptr_t)__builtin_frame_address(0) < thread->stack_reach)
        thread->stack_reach = (uintptr_t)__builtin_frame_address(0);
    thread_clear_stack(thread, member->task.own.stack_top);
}

static bool is_in_loop(const struct member *member)
{
    return member->task.own.kind != STRAND_REGION;
}

/* Returns whether the chunk had learned anything. */
static bool end_chunk(struct thread *thread, struct member *member)
{
    struct strand *const strand = task_past(thread);
    const bool has_learned = strand->has_learned;
    strand->has_escaped |= member->task.children != NULL || member->task.group != NULL;
    strand_report(strand, &member->chunks);
    strand_end(strand);
    strand_free(strand);
    return has_learned;
}

static void return_from_chunk(struct thread *thread, struct member *member, bool joins)
{
    struct task *const task = &member->task.own;
    task->strand = member->waiting;
    task->strand.has_escaped |= member->task.children != NULL || member->task.group != NULL;
    task->kind = STRAND_REGION;
    strand_free(&member->chunk_start);
    if (joins)
        task_past(thread);
}

void chunk_begin_inside(struct thread *thread, enum strand_kind kind, uintptr_t code)
{
    struct member *const member = member_here();
    if (member == NULL || thread->task != &member->task.own)
        return;
    struct task *const task = thread->task;
    /* A thread may remember, in a private variable, what one of its chunks has waited for. */
    if (is_in_loop(member) && end_chunk(thread, member))
        return_from_chunk(thread, member, true);
    if (!is_in_loop(member)) {
        handoffs_settle(thread);
        if (task->chunks == NULL)
            bag_open(task->chunks = &member->chunks);
        member->chunk_start = strand_fork(&task->strand);
        member->waiting = task->strand;
    }
    if (member->chunk_depth == 0)
        member->chunk_depth =
            stack_mark(&thread->calls, origin_create(kind, 0, chain_push(0, code)));
    task->kind = kind;
    task->strand = strand_copy(&member->chunk_start);
    strand_begin(&task->strand, member->chunks.end);
    forget_private_variables(thread, member);
    thread_count_strand(thread, kind);
}

void chunk_begin(enum strand_kind kind, uintptr_t code)
{
    INSIDE (thread)
        chunk_begin_inside(thread, kind, code);
}

static void end_loop(struct thread *thread, struct member *member)
{
    if (member == NULL || !is_in_loop(member))
        return;
    return_from_chunk(thread, member, end_chunk(thread, member));
    stack_unmark(&thread->calls, member->chunk_depth, 0);
    member->chunk_depth = 0;
    member->loop.left = 0;
}

void loop_end(void)
{
    struct member *const member = member_here();
    if (member == NULL || !is_in_loop(member))
        return;
    INSIDE (thread) {
        end_loop(thread, member);
        forget_private_variables(thread, member);
    }
}

static void end_phase(struct thread *thread, struct member *member)
{
    end_loop(thread, member);
    struct strand *const strand = task_past(thread);
    omp_task_leave_children(&member->task, strand);
    strand_report(strand, member->task.phase);
    strand_end(strand);
}

void member_end(struct member *member)
{
    INSIDE (thread) {
        end_phase(thread, member);
        strand_free(&member->task.own.strand);
        task_pop(thread);
        thread->omp = member->task.outer;
        thread->watch = member->outer_watch;
    }
}

void barrier_arrive(void)
{
    struct member *const member = member_here();
    if (member == NULL)
        return;
    INSIDE (thread) {
        end_phase(thread, member);
        member->task.own.unchecked++;
    }
}

void barrier_leave(void)
{
    struct member *const member = member_here();
    if (member == NULL)
        return;
    INSIDE (thread) {
        struct team *const team = member->task.team;
        struct bag *const ended = member->task.phase;
        struct bag *const next = &team->phases[ended == &team->phases[0]];
        struct strand *const strand = &member->task.own.strand;
        strand->now = (struct epoch){0};
        strand->has_escaped = false;
        strand_learn(strand, ended->end);
        sync_acquire(&ended->learned, strand);
        follow_fulfilled_events(strand);
        /* Every member stores the same time. */
        __atomic_store_n(&next->end.time, ended->end.time + 1, __ATOMIC_RELAXED);
        member->task.phase = next;
        strand_begin(strand, next->end);
        member->task.own.unchecked--;
    }
}

bool single_is_mine(struct member *member)
{
    return member->singles++ % member->team_size == member->team_size - 1 - member->index;
}

/* A team of one has a note of its own, and a large team has followed this one's advice. */
void static_loop_seen(void)
{
    enum { LARGE_TEAM = 256 };
    const struct member *const member = member_here();
    if (member != NULL && member->team_size > 1 && member->team_size < LARGE_TEAM)
        note(RACE_NOTE_STATIC_LOOP);
}

/* GCC's code divides a static loop by itself, and this call is the only sign of it. */
int omp_get_num_threads(void)
{
    static_loop_seen();
    return RUNTIME(omp_get_num_threads)();
}

void loop_offer(struct member *member, uint64_t first, uint64_t count)
{
    enum { MOST_PIECES = 4096 };
    struct loop *const loop = &member->loop;
    loop->next = first;
    loop->left = count;
    if (loop->piece == 0)
        loop->piece = count / MOST_PIECES < loop->least ? loop->least : count / MOST_PIECES + 1;
}

uint64_t loop_take(struct member *member, uint64_t *first)
{
    struct loop *const loop = &member->loop;
    const uint64_t count =
        member->team_size == 1 && loop->piece < loop->left ? loop->piece : loop->left;
    if (count > 1)
        note(RACE_NOTE_LONG_CHUNK);
    *first = loop->next;
    loop->next += count * loop->step;
    loop->left -= count;
    return count;
}

static struct sync *sync_of_ordered(const struct thread *thread)
{
    return thread->omp != NULL && thread->omp->team != NULL ? &thread->omp->team->ordered : NULL;
}

void ordered_begin(void)
{
    INSIDE (thread)
        if (sync_of_ordered(thread) != NULL)
            sync_acquire(sync_of_ordered(thread), &thread->task->strand);
}

void ordered_end(void)
{
    INSIDE (thread)
        if (sync_of_ordered(thread) != NULL)
            sync_release(sync_of_ordered(thread), task_past(thread));
}

/* Iterations share a fixed number of syncs. Those that share one lie far apart, as a rule. */
static struct sync *sync_of_iteration(const struct member *member, const int64_t *iteration)
{
    enum { SYNCS = 1 << 16 };
    static struct sync syncs[SYNCS];
    uint64_t hash = (uintptr_t)member->task.team;
    for (uint32_t i = 0; i < member->loop.depth; i++)
        hash = mix(hash) + (uint64_t)iteration[i];
    return &syncs[hash % SYNCS];
}

void doacross_post(const int64_t *iteration)
{
    if (member_here() != NULL)
        INSIDE (thread)
            sync_release(sync_of_iteration(member_here(), iteration), task_past(thread));
}

void doacross_waited(const int64_t *iteration)
{
    if (member_here() != NULL)
        INSIDE (thread)
            sync_acquire(sync_of_iteration(member_here(), iteration), &thread->task->strand);
}

void thread_is_known(void)
{
    if (thread_here != &no_thread && !thread_here->task->knows_thread)
        INSIDE (thread)
            thread->task->knows_thread = true;
}

void omp_lock_taken(uint64_t lock)
{
    IF_CHECKED (thread)
        lock_taken(thread, lock);
}

void omp_lock_releasing(uint64_t lock)
{
    IF_CHECKED (thread)
        lock_releasing(thread, lock);
}

void runtime_work(bool begins)
{
    INSIDE (thread)
        thread->task->unchecked += begins ? 1 : UINT32_MAX;
}

#define WRAP_LOCK(suffix)                                                                          \
    HOOK(void, omp_set_##suffix, (void *lock))                                                     \
    {                                                                                              \
        RUNTIME(omp_set_##suffix)(lock);                                                           \
        omp_lock_taken((uintptr_t)lock);                                                           \
    }                                                                                              \
    HOOK(int, omp_test_##suffix, (void *lock))                                                     \
    {                                                                                              \
        const int is_taken = RUNTIME(omp_test_##suffix)(lock);                                     \
        if (is_taken)                                                                              \
            omp_lock_taken((uintptr_t)lock);                                                       \
        return is_taken;                                                                           \
    }                                                                                              \
    HOOK(void, omp_unset_##suffix, (void *lock))                                                   \
    {                                                                                              \
        omp_lock_releasing((uintptr_t)lock);                                                       \
        RUNTIME(omp_unset_##suffix)(lock);                                                         \
    }                                                                                              \
    HOOK(void, omp_destroy_##suffix, (void *lock))                                                 \
    {                                                                                              \
        IF_CHECKED (thread)                                                                        \
            lock_reset((uintptr_t)lock);                                                           \
        RUNTIME(omp_destroy_##suffix)(lock);                                                       \
    }

/* Fortran's names end in an underscore. */
WRAP_LOCK(lock)
WRAP_LOCK(lock_)
WRAP_LOCK(nest_lock)
WRAP_LOCK(nest_lock_)

#define WRAP_THREAD_NUMBER(name)                                                                   \
    HOOK(int, name, (void))                                                                        \
    {                                                                                              \
        thread_is_known();                                                                         \
        return RUNTIME(name)();                                                                    \
    }

WRAP_THREAD_NUMBER(omp_get_thread_num)
WRAP_THREAD_NUMBER(omp_get_thread_num_)

/* OpenMP's allocators keep pools of their own. */
#define WRAP_ALLOCATOR(name, parameters, arguments)                                                \
    HOOK(void *, name, parameters)                                                                 \
    {                                                                                              \
        void *const block = RUNTIME(name) arguments;                                               \
        if (block != NULL)                                                                         \
            shadow_clear((uintptr_t)block, size);                                                  \
        return block;                                                                              \
    }

WRAP_ALLOCATOR(omp_alloc, (size_t size, uintptr_t allocator), (size, allocator))
WRAP_ALLOCATOR(__kmpc_alloc, (int id, size_t size, uintptr_t allocator), (id, size, allocator))
