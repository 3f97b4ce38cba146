/* The entry points that Clang's code calls. libomp calls some of them itself, and those calls are
 * only passed on. */
#include <emberline/events.h>
#include <stdarg.h>
#include <string.h>

#include "races/hooks/openmp.h"

/* Describes a construct. Every call starts with one, and with the thread's number. */
struct place {
    int32_t reserved, flags;
};
enum { PLACE_SECTIONS = 0x400 };

#define HEAD const struct place *place, int32_t id
#define IS_RUNTIMES_CALL (module_kind_at(CALLER) == MODULE_RUNTIME)

/* Runs `before`, the real function, and `after`. */
#define WRAP(name, parameters, arguments, before, after)                                           \
    HOOK(void, name, parameters)                                                                   \
    {                                                                                              \
        if (IS_RUNTIMES_CALL)                                                                      \
            return RUNTIME(name) arguments;                                                        \
        before;                                                                                    \
        RUNTIME(name) arguments;                                                                   \
        after;                                                                                     \
    }
#define WRAP_PLAIN(name, before, after) WRAP(name, (HEAD), (place, id), before, after)

#define WRAP_WITH_RESULT(name, before, after)                                                      \
    HOOK(int32_t, name, (HEAD))                                                                    \
    {                                                                                              \
        if (IS_RUNTIMES_CALL)                                                                      \
            return RUNTIME(name)(place, id);                                                       \
        before;                                                                                    \
        const int32_t result = RUNTIME(name)(place, id);                                           \
        after;                                                                                     \
        return result;                                                                             \
    }

typedef void (*region_body)(int32_t *id, int32_t *index, ...);
int __kmp_invoke_microtask(region_body body, int id, int index, int count, void **arguments,
                           void **exit_frame);

struct launch {
    region_body body;
    int32_t count;
    void **arguments;
    struct team team;
};

static void run_member(const int32_t *id, const int32_t *index, struct launch *launch)
{
    struct member member;
    void *exit_frame = NULL;
    member_begin(&member, &launch->team, (uintptr_t)&member);
    RUNTIME(__kmp_invoke_microtask)
    (launch->body, *id, *index, launch->count, launch->arguments, &exit_frame);
    member_end(&member);
}

#define WRAP_FORK(name)                                                                            \
    HOOK(void, name, (const struct place *place, int32_t count, region_body body, ...))            \
    {                                                                                              \
        void *arguments[count + 1];                                                                \
        va_list list;                                                                              \
        va_start(list, body);                                                                      \
        for (int32_t i = 0; i < count; i++)                                                        \
            arguments[i] = va_arg(list, void *);                                                   \
        va_end(list);                                                                              \
        struct launch launch = {.body = body, .count = count, .arguments = arguments};             \
        team_open(&launch.team, CALLER);                                                           \
        RUNTIME(name)(place, 1, (region_body)(void (*)(void))run_member, &launch);                 \
        team_close(&launch.team);                                                                  \
    }

WRAP_FORK(__kmpc_fork_call)
WRAP_FORK(__kmpc_fork_teams)

/* Where an `if` clause is false, the program calls the region's body itself. */
struct serial_region {
    struct member member;
    struct team team;
};

static void begin_serial_region(uintptr_t code, uintptr_t stack_top)
{
    struct serial_region *const region = own_allocate(sizeof *region);
    team_open(&region->team, code);
    member_begin(&region->member, &region->team, stack_top);
    region->member.is_serial = true;
}

static void end_serial_region(void)
{
    struct serial_region *const region = (struct serial_region *)member_here();
    member_end(&region->member);
    team_close(&region->team);
    own_free(region);
}

WRAP_PLAIN(__kmpc_serialized_parallel, , begin_serial_region(CALLER, CALLERS_STACK))

HOOK(void, __kmpc_end_serialized_parallel, (HEAD))
{
    RUNTIME(__kmpc_end_serialized_parallel)(place, id);
    if (member_here() != NULL && member_here()->is_serial && !IS_RUNTIMES_CALL)
        end_serial_region();
}

WRAP_PLAIN(__kmpc_barrier, barrier_arrive(), barrier_leave())
WRAP_WITH_RESULT(__kmpc_cancel_barrier, barrier_arrive(), barrier_leave())
WRAP(__kmpc_copyprivate, (HEAD, size_t size, void *data, void *copy, int32_t is_source),
     (place, id, size, data, copy, is_source), barrier_arrive(), barrier_leave())
WRAP_PLAIN(__kmpc_ordered, , ordered_begin())
WRAP_PLAIN(__kmpc_end_ordered, ordered_end(), )
WRAP(__kmpc_critical, (HEAD, void *name), (place, id, name), , omp_lock_taken((uintptr_t)name))
WRAP(__kmpc_critical_with_hint, (HEAD, void *name, uint32_t hint), (place, id, name, hint), ,
     omp_lock_taken((uintptr_t)name))
WRAP(__kmpc_end_critical, (HEAD, void *name), (place, id, name),
     omp_lock_releasing((uintptr_t)name), )

void __tsan_atomic_thread_fence(int order);
WRAP(__kmpc_flush, (const struct place *place), (place), ,
     __tsan_atomic_thread_fence(__ATOMIC_SEQ_CST))

HOOK(int32_t, __kmpc_single, (HEAD))
{
    return member_here() != NULL ? single_is_mine(member_here())
                                 : RUNTIME(__kmpc_single)(place, id);
}

HOOK(void, __kmpc_end_single, (HEAD))
{
    if (member_here() == NULL)
        RUNTIME(__kmpc_end_single)(place, id);
}

/* libomp may combine the threads' copies inside a barrier of its own. Here each thread is told to
 * add its copy to the variable itself, under a lock, as with GCC. */
#define WRAP_REDUCTION(name, end_name, after)                                                      \
    HOOK(int32_t, name, (HEAD, int32_t count, size_t size, void *data, void *combine, void *lock)) \
    {                                                                                              \
        (void)count, (void)size, (void)data, (void)combine;                                        \
        RUNTIME(__kmpc_critical)(place, id, lock);                                                 \
        omp_lock_taken(REDUCTION_LOCK);                                                            \
        return 1;                                                                                  \
    }                                                                                              \
    HOOK(void, end_name, (HEAD, void *lock))                                                       \
    {                                                                                              \
        omp_lock_releasing(REDUCTION_LOCK);                                                        \
        RUNTIME(__kmpc_end_critical)(place, id, lock);                                             \
        after;                                                                                     \
    }

#define REDUCTION_LOCK (3 | LOCK_PLAIN)
WRAP_REDUCTION(__kmpc_reduce_nowait, __kmpc_end_reduce_nowait, )
WRAP_REDUCTION(__kmpc_reduce, __kmpc_end_reduce,
               (barrier_arrive(), RUNTIME(__kmpc_barrier)(place, id), barrier_leave()))

/* Clang runs a thread's sections in a loop with no call in it. But each turn reads the loop's upper
 * bound, unless that has been optimized away. So the bound's cell is watched. */
static void begin_section(struct thread *thread)
{
    struct member *const member = member_here();
    if (member == NULL)
        return;
    chunk_begin_inside(thread, STRAND_SECTION, member->loop.end);
    member->unseen_sections--;
    shadow_touch(thread->watch.address, true);
    *shadow_cell(shadow_leaf(thread->watch.address), thread->watch.address) = CELL_WATCHED;
}

static void begin_sections(int32_t first, const int32_t *last, uintptr_t code)
{
    /* Beside the turns, the bound is read once to limit it and once to leave the loop. */
    enum { OTHER_READS = 2 };
    if (member_here() == NULL || *last < first)
        return;
    INSIDE (thread) {
        member_here()->loop.end = code;
        thread->watch = (struct watch){(uintptr_t)last, begin_section};
        begin_section(thread);
        member_here()->unseen_sections = *last > first ? *last - first + 1 + OTHER_READS : 0;
    }
}

HOOK(void, __kmpc_for_static_init_4,
     (HEAD, int32_t schedule, int32_t *is_last, int32_t *first, int32_t *last, int32_t *stride,
      int32_t step, int32_t chunk))
{
    RUNTIME(__kmpc_for_static_init_4)
    (place, id, schedule, is_last, first, last, stride, step, chunk);
    if (place != NULL && (place->flags & PLACE_SECTIONS))
        begin_sections(*first, last, CALLER);
}

HOOK(void, __kmpc_for_static_fini, (HEAD))
{
    struct member *const member = member_here();
    if (member != NULL && member->task.own.kind == STRAND_SECTION) {
        if (member->unseen_sections > 0)
            note(RACE_NOTE_SECTIONS);
        thread_here->watch.address = 0;
        loop_end();
    } else if (place == NULL || !(place->flags & PLACE_SECTIONS)) {
        static_loop_seen();
    }
    RUNTIME(__kmpc_for_static_fini)(place, id);
}

static struct loop loop_of(int32_t coded, uint64_t step, uint64_t chunk, uint32_t depth)
{
    enum { STATIC_CHUNKED = 33, STATIC = 34, DYNAMIC = 35, ORDERED = 32, MODIFIERS = 3 << 29 };
    int32_t kind = coded & ~MODIFIERS;
    kind -= kind > 2 * ORDERED ? ORDERED : 0;
    return (struct loop){.step = step,
                         .piece = kind == DYNAMIC ? chunk : 0,
                         .least = chunk,
                         .is_static = kind == STATIC || kind == STATIC_CHUNKED,
                         .depth = depth};
}

/* A chunk's bounds both belong to it. Clang's loops always count up. */
#define WRAP_DISPATCH(suffix, type, step_type)                                                     \
    HOOK(void, __kmpc_dispatch_init_##suffix,                                                      \
         (HEAD, int32_t coded, type first, type last, step_type step, step_type chunk))            \
    {                                                                                              \
        struct member *const member = member_here();                                               \
        if (member != NULL)                                                                        \
            member->loop = loop_of(coded, (uint64_t)step, (uint64_t)chunk, member->loop.depth);    \
        RUNTIME(__kmpc_dispatch_init_##suffix)(place, id, coded, first, last, step, chunk);        \
    }                                                                                              \
    HOOK(int, __kmpc_dispatch_next_##suffix,                                                       \
         (HEAD, int32_t * is_last, type * first, type * last, step_type * step))                   \
    {                                                                                              \
        struct member *const member = member_here();                                               \
        if (member == NULL || member->loop.is_static || IS_RUNTIMES_CALL)                          \
            return RUNTIME(__kmpc_dispatch_next_##suffix)(place, id, is_last, first, last, step);  \
        struct loop *const loop = &member->loop;                                                   \
        if (loop->left == 0) {                                                                     \
            if (!RUNTIME(__kmpc_dispatch_next_##suffix)(place, id, is_last, first, last, step))    \
                return loop_end(), 0;                                                              \
            loop->is_last = *is_last != 0;                                                         \
            loop_offer(member, (uint64_t)*first,                                                   \
                       ((uint64_t)*last - (uint64_t)*first) / loop->step + 1);                     \
        }                                                                                          \
        uint64_t from;                                                                             \
        const uint64_t count = loop_take(member, &from);                                           \
        *first = (type)from;                                                                       \
        *last = (type)(from + (count - 1) * loop->step);                                           \
        *is_last = loop->is_last && loop->left == 0;                                               \
        chunk_begin(STRAND_CHUNK, CALLER);                                                         \
        return 1;                                                                                  \
    }

WRAP_DISPATCH(4, int32_t, int32_t)
WRAP_DISPATCH(4u, uint32_t, int32_t)
WRAP_DISPATCH(8, int64_t, int64_t)
WRAP_DISPATCH(8u, uint64_t, int64_t)

static void set_depth(int32_t depth)
{
    if (member_here() != NULL)
        member_here()->loop.depth = (uint32_t)depth;
}

WRAP(__kmpc_doacross_init, (HEAD, int32_t depth, const void *bounds), (place, id, depth, bounds),
     set_depth(depth), )
WRAP(__kmpc_doacross_post, (HEAD, const int64_t *at), (place, id, at), doacross_post(at), )
WRAP(__kmpc_doacross_wait, (HEAD, const int64_t *at), (place, id, at), , doacross_waited(at))

/* How each of libomp's tasks starts. Its private variables follow, and then its shared ones. The
 * detector asks for one more word between those two, which points at its own task. */
struct kmp_task;
typedef int32_t (*task_body)(int32_t id, struct kmp_task *task);
struct kmp_task {
    struct omp_task **shared;
    task_body body;
    int32_t part;
    task_body destroy;
    int64_t priority;
};

enum { TASK_TIED = 1, TASK_FINAL = 2, TASK_HAS_DESTRUCTORS = 8 };

static int32_t do_nothing(int32_t id, struct kmp_task *task)
{
    (void)id, (void)task;
    return 0;
}

/* An untied task is compiled in parts, and spawns itself to go on with the next. Here it goes on at
 * once, and so stays on its thread. */
static void run_parts(int32_t id, struct kmp_task *theirs, struct omp_task *task)
{
    task->is_in_body = true;
    do {
        task->has_another_part = false;
        ((task_body)task->body)(id, theirs);
    } while (task->has_another_part);
}

/* The destructors of its private variables are a part of the task. */
static void finish(int32_t id, struct kmp_task *theirs, struct omp_task *task)
{
    if (task->flags & TASK_HAS_DESTRUCTORS) {
        theirs->destroy(id, theirs);
        theirs->destroy = do_nothing;
    }
    omp_task_end(task);
}

static int32_t run_task(int32_t id, struct kmp_task *theirs)
{
    struct omp_task *const task = theirs->shared[-1];
    omp_task_begin(task, CALLERS_STACK);
    run_parts(id, theirs, task);
    finish(id, theirs, task);
    return 0;
}

static struct omp_task *task_of(const struct kmp_task *theirs)
{
    return theirs->body == run_task ? theirs->shared[-1] : NULL;
}

REAL_EXPORT struct kmp_task *__kmpc_omp_task_alloc(HEAD, int32_t flags, size_t task_bytes,
                                                   size_t shared_bytes, task_body body);

static struct kmp_task *create(HEAD, int32_t flags, size_t task_bytes, size_t shared_bytes,
                               task_body body)
{
    const size_t word = sizeof(void *), padded_bytes = (task_bytes + word - 1) / word * word + word;
    struct kmp_task *const theirs = RUNTIME(__kmpc_omp_task_alloc)(
        place, id, flags | TASK_TIED, padded_bytes, shared_bytes + word, run_task);
    struct omp_task *const task = theirs->shared[-1] = omp_task_create(0);
    task->body = (void (*)(void))body;
    task->flags = flags;
    task->task_bytes = task_bytes;
    task->shared_bytes = shared_bytes;
    shadow_clear((uintptr_t)theirs, padded_bytes + shared_bytes);
    return theirs;
}

struct kmp_task *__kmpc_omp_task_alloc(HEAD, int32_t flags, size_t task_bytes, size_t shared_bytes,
                                       task_body body)
{
    return (IS_RUNTIMES_CALL ? RUNTIME(__kmpc_omp_task_alloc)
                             : create)(place, id, flags, task_bytes, shared_bytes, body);
}

static void spawn(struct omp_task *task, uintptr_t code, bool is_deferrable)
{
    omp_task_spawn(task, code, is_deferrable, task->flags & TASK_FINAL);
}

HOOK(int32_t, __kmpc_omp_task, (HEAD, struct kmp_task *theirs))
{
    struct omp_task *const task = task_of(theirs);
    if (task != NULL && task->has_begun) {
        if (task->is_in_body)
            task->has_another_part = true;
        else
            run_parts(id, theirs, task);
        return 0;
    }
    if (task != NULL)
        spawn(task, CALLER, true);
    return RUNTIME(__kmpc_omp_task)(place, id, theirs);
}

HOOK(void, __kmpc_omp_task_begin_if0, (HEAD, struct kmp_task *theirs))
{
    RUNTIME(__kmpc_omp_task_begin_if0)(place, id, theirs);
    if (task_of(theirs) != NULL) {
        spawn(task_of(theirs), CALLER, false);
        omp_task_begin(task_of(theirs), 0);
    }
}

HOOK(void, __kmpc_omp_task_complete_if0, (HEAD, struct kmp_task *theirs))
{
    if (task_of(theirs) != NULL)
        finish(id, theirs, task_of(theirs));
    RUNTIME(__kmpc_omp_task_complete_if0)(place, id, theirs);
}

WRAP_WITH_RESULT(__kmpc_omp_taskwait, , taskwait_end())
WRAP_PLAIN(__kmpc_taskgroup, taskgroup_begin(), )
WRAP_PLAIN(__kmpc_end_taskgroup, runtime_work(true), (runtime_work(false), taskgroup_end()))

struct kmp_dependence {
    uintptr_t address;
    size_t size_bytes;
    uint8_t flags;
};

enum { DEPEND_IN = 1, DEPEND_OUT = 2, DEPEND_MUTEX = 4, DEPEND_SET = 8 };

static void add_dependences(struct omp_task *task, int32_t count, const struct kmp_dependence *list)
{
    for (int32_t i = 0; i < count; i++)
        omp_task_depend(task, list[i].address,
                        list[i].flags & DEPEND_OUT     ? EMBER_ACCESS_OUT
                        : list[i].flags & DEPEND_MUTEX ? EMBER_ACCESS_MUTEX
                        : list[i].flags & DEPEND_SET   ? EMBER_ACCESS_SET
                                                       : EMBER_ACCESS_IN);
}

#define DEPENDENCES                                                                                \
    int32_t count, struct kmp_dependence *list, int32_t more_count, struct kmp_dependence *more

HOOK(int32_t, __kmpc_omp_task_with_deps, (HEAD, struct kmp_task *theirs, DEPENDENCES))
{
    struct omp_task *const task = task_of(theirs);
    if (task != NULL) {
        spawn(task, CALLER, true);
        add_dependences(task, count, list);
        add_dependences(task, more_count, more);
    }
    return RUNTIME(__kmpc_omp_task_with_deps)(place, id, theirs, count, list, more_count, more);
}

/* A wait does not hold a `mutexinoutset` lock. It comes after all who may, as a writer does. */
static void make_mutexes_writers(int32_t count, struct kmp_dependence *list)
{
    for (int32_t i = 0; i < count; i++)
        if (list[i].flags & DEPEND_MUTEX)
            list[i].flags = DEPEND_IN | DEPEND_OUT;
}

/* To the detector, a wait for dependences is an empty task that is not deferred.
 *
 * libomp's own wait is never called. It keeps a node on the waiter's stack, and may return before
 * the thread that ended the last task has dropped its reference. That thread then takes 1 from
 * whatever lies there by now, such as a saved register. So the runtime gets an empty task, whose
 * node is on the heap, in a taskgroup of its own. */
static void wait_for_dependences(HEAD, DEPENDENCES)
{
    struct omp_task *const wait = omp_task_create(0);
    omp_task_spawn(wait, 0, false, false);
    add_dependences(wait, count, list);
    add_dependences(wait, more_count, more);

    make_mutexes_writers(count, list);
    make_mutexes_writers(more_count, more);
    RUNTIME(__kmpc_taskgroup)(place, id);
    struct kmp_task *const empty =
        RUNTIME(__kmpc_omp_task_alloc)(place, id, TASK_TIED, sizeof *empty, 0, do_nothing);
    RUNTIME(__kmpc_omp_task_with_deps)(place, id, empty, count, list, more_count, more);
    RUNTIME(__kmpc_end_taskgroup)(place, id);

    omp_task_begin(wait, 0);
    omp_task_end(wait);
}

#define WRAP_WAIT(name, parameters, arguments)                                                     \
    HOOK(void, name, parameters)                                                                   \
    {                                                                                              \
        if (IS_RUNTIMES_CALL)                                                                      \
            return RUNTIME(name) arguments;                                                        \
        wait_for_dependences(place, id, count, list, more_count, more);                            \
    }

WRAP_WAIT(__kmpc_omp_wait_deps, (HEAD, DEPENDENCES), (place, id, count, list, more_count, more))
WRAP_WAIT(__kmpc_omp_taskwait_deps_51, (HEAD, DEPENDENCES, int32_t nowait),
          (place, id, count, list, more_count, more, nowait))

/* A task reduction gives each thread a copy of the variable, and may set it up at its first use. */
HOOK(void *, __kmpc_task_reduction_get_th_data, (int32_t id, void *group, void *variable))
{
    thread_is_known();
    runtime_work(true);
    void *const copy = RUNTIME(__kmpc_task_reduction_get_th_data)(id, group, variable);
    runtime_work(false);
    return copy;
}

HOOK(void *, __kmpc_threadprivate_cached, (HEAD, void *variable, size_t size, void *cache))
{
    thread_is_known();
    return RUNTIME(__kmpc_threadprivate_cached)(place, id, variable, size, cache);
}

/* With a `task` modifier, the runtime opens and closes a taskgroup of its own. */
HOOK(void *, __kmpc_taskred_modifier_init, (HEAD, int32_t is_workshare, int32_t count, void *data))
{
    taskgroup_begin();
    runtime_work(true);
    void *const group = RUNTIME(__kmpc_taskred_modifier_init)(place, id, is_workshare, count, data);
    runtime_work(false);
    return group;
}

WRAP(__kmpc_task_reduction_modifier_fini, (HEAD, int32_t is_workshare), (place, id, is_workshare),
     runtime_work(true), (runtime_work(false), taskgroup_end()))

typedef void (*task_copier)(struct kmp_task *to, struct kmp_task *from, int32_t is_last);

#define TASKLOOP_PARAMETERS                                                                        \
    HEAD, struct kmp_task *pattern, int32_t is_deferrable, uint64_t *first, uint64_t *last,        \
        int64_t step, int32_t has_no_group, int32_t schedule, uint64_t hint

/* A task loop is spawned here as plain tasks, each a copy of the pattern with its own bounds. */
static void spawn_loop(TASKLOOP_PARAMETERS, bool is_strict, task_copier copy, uintptr_t code)
{
    enum { BY_GRAIN = 1, BY_TASKS = 2 };
    const struct omp_task model = *task_of(pattern);
    const uint64_t stride = (uint64_t)step;
    const uint64_t count = (step < 0 ? (*first - *last) / -stride : (*last - *first) / stride) + 1;
    struct taskloop loop = taskloop_divide(count, schedule == BY_GRAIN ? hint : 0,
                                           schedule == BY_TASKS ? hint : 0, is_strict);
    if (!has_no_group) {
        taskgroup_begin();
        RUNTIME(__kmpc_taskgroup)(place, id);
    }
    for (uint64_t at = *first, taken; (taken = taskloop_take(&loop)) != 0; at += taken * stride) {
        struct kmp_task *const theirs = create(place, id, model.flags, model.task_bytes,
                                               model.shared_bytes, (task_body)model.body);
        memcpy(&theirs->part, &pattern->part, model.task_bytes - offsetof(struct kmp_task, part));
        memcpy(theirs->shared, pattern->shared, model.shared_bytes);
        *(uint64_t *)((char *)theirs + ((char *)first - (char *)pattern)) = at;
        *(uint64_t *)((char *)theirs + ((char *)last - (char *)pattern)) =
            at + (taken - 1) * stride;
        if (copy != NULL)
            copy(theirs, pattern, loop.left == 0);
        if (is_deferrable) {
            spawn(task_of(theirs), code, true);
            RUNTIME(__kmpc_omp_task)(place, id, theirs);
        } else {
            __kmpc_omp_task_begin_if0(place, id, theirs);
            run_parts(id, theirs, task_of(theirs));
            __kmpc_omp_task_complete_if0(place, id, theirs);
        }
    }
    __kmpc_omp_task_begin_if0(place, id, pattern);
    __kmpc_omp_task_complete_if0(place, id, pattern);
    if (!has_no_group) {
        RUNTIME(__kmpc_end_taskgroup)(place, id);
        taskgroup_end();
    }
}

#define TASKLOOP_ARGUMENTS                                                                         \
    place, id, pattern, is_deferrable, first, last, step, has_no_group, schedule, hint

HOOK(void, __kmpc_taskloop, (TASKLOOP_PARAMETERS, task_copier copy))
{
    if (task_of(pattern) == NULL)
        return RUNTIME(__kmpc_taskloop)(TASKLOOP_ARGUMENTS, copy);
    spawn_loop(TASKLOOP_ARGUMENTS, false, copy, CALLER);
}

HOOK(void, __kmpc_taskloop_5, (TASKLOOP_PARAMETERS, int32_t is_strict, task_copier copy))
{
    if (task_of(pattern) == NULL)
        return RUNTIME(__kmpc_taskloop_5)(TASKLOOP_ARGUMENTS, is_strict, copy);
    spawn_loop(TASKLOOP_ARGUMENTS, is_strict != 0, copy, CALLER);
}
