/* The entry points that GCC's code calls. GCC divides a plain static loop itself, with no call. */
#include <stdarg.h>
#include <string.h>

#include "preload/openmp/gomp_abi.h"
#include "races/hooks/openmp.h"

struct launch {
    void *reductions; /* libgomp reads these from the first word of a body's data */
    body_function body;
    void *data;
    struct loop loop; /* of a combined construct */
    struct team team;
};

static void run_member(void *pointer)
{
    struct launch *const launch = pointer;
    struct member member;
    member_begin(&member, &launch->team, (uintptr_t)&member);
    member.loop = launch->loop;
    launch->body(launch->data);
    member_end(&member);
}

#define WRAP_REGION(name, parameters, arguments, ...)                                              \
    HOOK(void, name, (body_function body, void *data, unsigned threads, SPREAD parameters))        \
    {                                                                                              \
        struct launch launch = {.body = body, .data = data, .loop = {__VA_ARGS__}};                \
        team_open(&launch.team, CALLER);                                                           \
        RUNTIME(name)(run_member, &launch, threads, SPREAD arguments);                             \
        team_close(&launch.team);                                                                  \
    }

WRAP_REGION(GOMP_parallel, (unsigned flags), (flags), 0)
WRAP_REGION(GOMP_parallel_sections, (unsigned count, unsigned flags), (count, flags), 0)

HOOK(unsigned, GOMP_parallel_reductions,
     (body_function body, void *data, unsigned threads, unsigned flags))
{
    struct launch launch = {.reductions = *(void **)data, .body = body, .data = data};
    team_open(&launch.team, CALLER);
    const unsigned size = RUNTIME(GOMP_parallel_reductions)(run_member, &launch, threads, flags);
    team_close(&launch.team);
    return size;
}

static void set_loop(struct loop loop)
{
    if (member_here() != NULL)
        member_here()->loop = loop;
}

/* Gives the program the next piece of what the runtime gave this thread. */
static bool take_piece(uint64_t *from, uint64_t *to, uintptr_t code)
{
    struct member *const member = member_here();
    if (member == NULL || member->loop.left == 0)
        return false;
    const uint64_t count = loop_take(member, from);
    *to = member->loop.left == 0 ? member->loop.end : *from + count * member->loop.step;
    chunk_begin(STRAND_CHUNK, code);
    return true;
}

/* Signed and unsigned bounds both have 64 bits, and wrap around alike. */
static bool take_chunk(bool is_taken, void *first, void *end, uintptr_t code)
{
    struct member *const member = member_here();
    if (!is_taken)
        loop_end();
    if (!is_taken || member == NULL || first == NULL || member->loop.is_static)
        return is_taken;
    uint64_t *const from = first, *const to = end;
    const bool is_downward = (int64_t)member->loop.step < 0;
    const uint64_t distance = is_downward ? *from - *to : *to - *from;
    member->loop.end = *to;
    loop_offer(member, *from,
               (distance - 1) / (is_downward ? -member->loop.step : member->loop.step) + 1);
    return take_piece(from, to, code);
}

#define WRAP_NEXT(name, type)                                                                      \
    HOOK(bool, name, (type * from, type * to))                                                     \
    {                                                                                              \
        return take_piece((uint64_t *)from, (uint64_t *)to, CALLER) ||                             \
               take_chunk(RUNTIME(name)(from, to), from, to, CALLER);                              \
    }

#define WRAP_START(name, parameters, arguments, ...)                                               \
    HOOK(bool, name, parameters)                                                                   \
    {                                                                                              \
        set_loop((struct loop){__VA_ARGS__});                                                      \
        return take_chunk(RUNTIME(name) arguments, from, to, CALLER);                              \
    }

/* clang-format off */
/* How a loop's bounds are passed: the type, the parameters, the arguments and what they mean. */
#define SIGNED long, (long start, long end, long step), (start, end, step), (.step = (uint64_t)step)
#define UNSIGNED ullong, (bool up, ullong start, ullong end, ullong step), (up, start, end, step), \
                 (.step = step)
#define NEST(type) type, (unsigned depth, type *counts), (depth, counts),                          \
                   (.step = 1, .depth = depth < MAX_NEST ? depth : MAX_NEST)

/* The ways in which a schedule is passed. Each takes a name, and one of the forms above. */
#define FORM(...) FORM_(__VA_ARGS__)
#define FORM_(name, more_parameters, more_arguments, schedule, type, parameters, arguments, shape) \
    WRAP_START(name, (SPREAD parameters, SPREAD more_parameters),                                  \
               (SPREAD arguments, SPREAD more_arguments), SPREAD shape, schedule)
#define CHUNKED(name, type, schedule, ...)                                                         \
    FORM(name, (type chunk, type *from, type *to), (chunk, from, to), schedule, __VA_ARGS__)
#define STATIC(name, type, ...) CHUNKED(name, type, .is_static = true, __VA_ARGS__)
#define DYNAMIC(name, type, ...) CHUNKED(name, type, .piece = (uint64_t)chunk, __VA_ARGS__)
#define GUIDED(name, type, ...) CHUNKED(name, type, .least = (uint64_t)chunk, __VA_ARGS__)
#define AT_RUN_TIME(name, type, ...)                                                               \
    FORM(name, (type *from, type *to), (from, to), .piece = 0, __VA_ARGS__)
#define CODED(name, type, ...)                                                                     \
    FORM(name, (long coded, type chunk, type *from, type *to, uintptr_t *reductions, void **memory), \
         (coded, chunk, from, to, reductions, memory), .is_static = (coded & INT32_MAX) == 1,      \
         __VA_ARGS__)

#define LOOP(SCHEDULE, name)                                                                       \
    SCHEDULE(GOMP_loop_##name##_start, long, SIGNED)                                               \
    SCHEDULE(GOMP_loop_ull_##name##_start, ullong, UNSIGNED)                                       \
    WRAP_NEXT(GOMP_loop_##name##_next, long)                                                       \
    WRAP_NEXT(GOMP_loop_ull_##name##_next, ullong)
#define DOACROSS(SCHEDULE, name)                                                                   \
    SCHEDULE(GOMP_loop_doacross_##name##_start, long, NEST(long))                                  \
    SCHEDULE(GOMP_loop_ull_doacross_##name##_start, ullong, NEST(ullong))
#define COMBINED(SCHEDULE, name, field)                                                            \
    LOOP(SCHEDULE, name)                                                                           \
    WRAP_REGION(GOMP_parallel_loop_##name,                                                         \
                (long start, long end, long step, long chunk, unsigned flags),                     \
                (start, end, step, chunk, flags), .step = (uint64_t)step, .field = (uint64_t)chunk)
#define COMBINED_AT_RUN_TIME(name)                                                                 \
    LOOP(AT_RUN_TIME, name)                                                                        \
    WRAP_REGION(GOMP_parallel_loop_##name, (long start, long end, long step, unsigned flags),      \
                (start, end, step, flags), .step = (uint64_t)step)

COMBINED(DYNAMIC, dynamic, piece)
COMBINED(DYNAMIC, nonmonotonic_dynamic, piece)
COMBINED(GUIDED, guided, least)
COMBINED(GUIDED, nonmonotonic_guided, least)
COMBINED_AT_RUN_TIME(runtime)
COMBINED_AT_RUN_TIME(nonmonotonic_runtime)
COMBINED_AT_RUN_TIME(maybe_nonmonotonic_runtime)
WRAP_REGION(GOMP_parallel_loop_static, (long start, long end, long step, long chunk, unsigned flags),
            (start, end, step, chunk, flags), .is_static = true)
LOOP(DYNAMIC, ordered_dynamic)
LOOP(GUIDED, ordered_guided)
LOOP(AT_RUN_TIME, ordered_runtime)
DOACROSS(STATIC, static)
DOACROSS(DYNAMIC, dynamic)
DOACROSS(GUIDED, guided)
DOACROSS(AT_RUN_TIME, runtime)
CODED(GOMP_loop_start, long, SIGNED)
CODED(GOMP_loop_ordered_start, long, SIGNED)
CODED(GOMP_loop_doacross_start, long, NEST(long))
CODED(GOMP_loop_ull_start, ullong, UNSIGNED)
CODED(GOMP_loop_ull_ordered_start, ullong, UNSIGNED)
CODED(GOMP_loop_ull_doacross_start, ullong, NEST(ullong))
/* clang-format on */

/* C cannot pass on a variable list. The callee ignores what it has no use for. */
#define WRAP_DOACROSS(prefix, type)                                                                \
    HOOK(void, prefix##_post, (type * iteration))                                                  \
    {                                                                                              \
        doacross_post((const int64_t *)iteration);                                                 \
        RUNTIME(prefix##_post)(iteration);                                                         \
    }                                                                                              \
    HOOK(void, prefix##_wait, (type first, ...))                                                   \
    {                                                                                              \
        type all[1 + MAX_NEST] = {first};                                                          \
        va_list list;                                                                              \
        va_start(list, first);                                                                     \
        for (uint32_t i = 1; member_here() != NULL && i < member_here()->loop.depth; i++)          \
            all[i] = va_arg(list, type);                                                           \
        va_end(list);                                                                              \
        RUNTIME(prefix##_wait)                                                                     \
        (first, EIGHT(all, 1), EIGHT(all, 9), EIGHT(all, 17), EIGHT(all, 25), EIGHT(all, 33),      \
         EIGHT(all, 41), EIGHT(all, 49), EIGHT(all, 57));                                          \
        doacross_waited((const int64_t *)all);                                                     \
    }

WRAP_DOACROSS(GOMP_doacross, long)
WRAP_DOACROSS(GOMP_doacross_ull, ullong)

/* Sections are numbered from 1, and 0 says that none is left. */
#define WRAP_SECTIONS(name, parameters, arguments)                                                 \
    HOOK(unsigned, name, parameters)                                                               \
    {                                                                                              \
        const unsigned number = RUNTIME(name) arguments;                                           \
        if (number != 0)                                                                           \
            chunk_begin(STRAND_SECTION, CALLER);                                                   \
        else                                                                                       \
            loop_end();                                                                            \
        return number;                                                                             \
    }

WRAP_SECTIONS(GOMP_sections_start, (unsigned count), (count))
WRAP_SECTIONS(GOMP_sections2_start, (unsigned count, uintptr_t *reductions, void **memory),
              (count, reductions, memory))
WRAP_SECTIONS(GOMP_sections_next, (void), ())

/* Runs `before`, the real function, and `after`. */
#define WRAP(name, parameters, arguments, before, after)                                           \
    HOOK(void, name, parameters)                                                                   \
    {                                                                                              \
        before;                                                                                    \
        RUNTIME(name) arguments;                                                                   \
        after;                                                                                     \
    }

#define WRAP_BARRIER(name)                                                                         \
    WRAP(name, (void), (), barrier_arrive(), barrier_leave())                                      \
    HOOK(bool, name##_cancel, (void))                                                              \
    {                                                                                              \
        barrier_arrive();                                                                          \
        const bool is_cancelled = RUNTIME(name##_cancel)();                                        \
        barrier_leave();                                                                           \
        return is_cancelled;                                                                       \
    }

WRAP_BARRIER(GOMP_barrier)
WRAP_BARRIER(GOMP_loop_end)
WRAP_BARRIER(GOMP_sections_end)
WRAP(GOMP_workshare_task_reduction_unregister, (bool is_cancelled), (is_cancelled),
     barrier_arrive(), barrier_leave())
WRAP(GOMP_loop_end_nowait, (void), (), loop_end(), )
WRAP(GOMP_sections_end_nowait, (void), (), loop_end(), )
WRAP(GOMP_ordered_start, (void), (), , ordered_begin())
WRAP(GOMP_ordered_end, (void), (), ordered_end(), )
WRAP(GOMP_taskwait, (void), (), , taskwait_end())
WRAP(GOMP_taskgroup_start, (void), (), taskgroup_begin(), )
WRAP(GOMP_taskgroup_end, (void), (), , taskgroup_end())
WRAP(GOMP_task_reduction_remap, (size_t count, size_t originals, void **pointers),
     (count, originals, pointers), thread_is_known(), )

/* These two locks are inside the runtime, so small numbers stand for them. */
#define CRITICAL_LOCK 1
#define ATOMIC_LOCK (2 | LOCK_PLAIN)
WRAP(GOMP_critical_start, (void), (), , omp_lock_taken(CRITICAL_LOCK))
WRAP(GOMP_critical_end, (void), (), omp_lock_releasing(CRITICAL_LOCK), )
WRAP(GOMP_atomic_start, (void), (), , omp_lock_taken(ATOMIC_LOCK))
WRAP(GOMP_atomic_end, (void), (), omp_lock_releasing(ATOMIC_LOCK), )
WRAP(GOMP_critical_name_start, (void **name), (name), , omp_lock_taken((uintptr_t)name))
WRAP(GOMP_critical_name_end, (void **name), (name), omp_lock_releasing((uintptr_t)name), )

HOOK(bool, GOMP_single_start, (void))
{
    return member_here() != NULL ? single_is_mine(member_here()) : RUNTIME(GOMP_single_start)();
}

/* All but the chosen thread wait here for what it copies out. */
HOOK(void *, GOMP_single_copy_start, (void))
{
    struct member *const member = member_here();
    if (member == NULL)
        return RUNTIME(GOMP_single_copy_start)();
    if (single_is_mine(member))
        return NULL;
    GOMP_barrier();
    return member->task.team->copied;
}

HOOK(void, GOMP_single_copy_end, (void *data))
{
    if (member_here() == NULL)
        return RUNTIME(GOMP_single_copy_end)(data);
    member_here()->task.team->copied = data;
    GOMP_barrier();
}

/* The task's data stays with the detector, and libgomp gets this in its place. */
struct ticket {
    void *event; /* libgomp writes that of a detached task into the first word */
    struct omp_task *task;
};

static void run_task(void *pointer)
{
    const struct ticket ticket = *(struct ticket *)pointer;
    struct omp_task *const task = ticket.task;
    if (task->flags & FLAG_DETACH)
        *(void **)task->data = ticket.event;
    omp_task_begin(task, CALLERS_STACK);
    ((body_function)task->body)(task->data);
    omp_task_end(task);
}

/* A task that the program asks for. It starts with its ticket, as that is what libgomp copies. */
struct request {
    struct ticket ticket;
    struct closure {
        body_function body;
        void *data;
        copy_function copy; /* NULL for plain bytes */
        long size, align;
    } closure;
    uintptr_t code;
    bool deferrable;
    unsigned flags;
    void **depend;
    const uint64_t *bounds; /* the two that the data starts with, in a task loop */
};

static void add_dependences(struct omp_task *task, void *const *list)
{
    for (uintptr_t i = 0; i < gomp_dependence_count(list); i++) {
        const struct gomp_dependence dependence = gomp_dependence_at(list, i);
        omp_task_depend(task, (uintptr_t)dependence.address, dependence.mode);
    }
}

static struct omp_task *create(const struct request *request)
{
    const struct closure *const closure = &request->closure;
    const size_t size = (size_t)closure->size;
    const size_t alignment = closure->align > 0 ? (size_t)closure->align : 1;
    struct omp_task *const task = omp_task_create(size + alignment + sizeof(void *));
    task->body = (void (*)(void))closure->body;
    task->data = (char *)(task + 1) + (-(uintptr_t)(task + 1) & (alignment - 1));
    task->flags = (int32_t)request->flags;
    if (closure->copy != NULL)
        closure->copy(task->data, closure->data);
    else if (size > 0)
        memcpy(task->data, closure->data, size);
    if (request->bounds != NULL)
        memcpy(task->data, request->bounds, 2 * sizeof *request->bounds);
    omp_task_spawn(task, request->code, request->deferrable, request->flags & FLAG_FINAL);
    if ((request->flags & FLAG_DEPEND) && request->depend != NULL)
        add_dependences(task, request->depend);
    return task;
}

static void create_on_copy(void *ticket, void *pointer)
{
    const struct request *const request = pointer;
    *(struct ticket *)ticket = (struct ticket){request->ticket.event, create(request)};
}

REAL_EXPORT void GOMP_task(TASK_PARAMETERS);

/* After a cancellation, libgomp drops a task unless it has called the task's copy function. Only
 * the task's body destroys what that function constructs, so libgomp must be the one to call it. */
static void spawn(struct request *request, int priority, void *event)
{
    const bool is_plain = request->closure.copy == NULL;
    if (is_plain)
        request->ticket.task = create(request);
    /* A task with dependences could be waiting for a detached one, whose event comes later. */
    const bool runs_now = !(request->flags & (FLAG_DEPEND | FLAG_DETACH)) && omp_task_may_run_now();
    RUNTIME(GOMP_task)
    (run_task, request, is_plain ? NULL : create_on_copy, sizeof(struct ticket),
     _Alignof(struct ticket), request->deferrable && !runs_now, request->flags, request->depend,
     priority, event);
}

void GOMP_task(TASK_PARAMETERS)
{
    struct request request = {
        {0}, {body, data, copy, size, align}, CALLER, deferrable, flags, depend, NULL};
    spawn(&request, priority, event);
}

HOOK(void, GOMP_taskwait_depend, (void **depend))
{
    struct omp_task *const wait = omp_task_create(0);
    omp_task_spawn(wait, CALLER, false, false);
    add_dependences(wait, depend);
    RUNTIME(GOMP_taskwait_depend)(depend);
    omp_task_begin(wait, 0);
    omp_task_end(wait);
}

void GOMP_taskgroup_reduction_register(void *reductions);

/* A task loop is spawned here as plain tasks. Their data starts with their bounds, and then with
 * the loop's reductions if it has any. */
#define WRAP_TASKLOOP(name, type, is_downward)                                                     \
    HOOK(void, name,                                                                               \
         (body_function body, void *data, copy_function copy, long size, long align,               \
          unsigned flags, unsigned long hint, int priority, type start, type end, type step))      \
    {                                                                                              \
        if (step == 0 || ((is_downward) ? start <= end : start >= end))                            \
            return RUNTIME(name)(body, data, copy, size, align, flags, hint, priority, start, end, \
                                 step);                                                            \
        const uint64_t from = (uint64_t)start, to = (uint64_t)end, stride = (uint64_t)step;        \
        const uint64_t count =                                                                     \
            ((is_downward) ? (from - to - 1) / -stride : (to - from - 1) / stride) + 1;            \
        const bool is_grain = flags & FLAG_GRAINSIZE;                                              \
        struct taskloop loop =                                                                     \
            taskloop_divide(count, is_grain ? hint : 0, is_grain ? 0 : hint, flags & FLAG_STRICT); \
        if (!(flags & FLAG_NOGROUP))                                                               \
            GOMP_taskgroup_start();                                                                \
        if (flags & FLAG_REDUCTION)                                                                \
            RUNTIME(GOMP_taskgroup_reduction_register)(((void **)data)[2]);                        \
        struct request request = {{0}, {body, data, copy, size, align}, .code = CALLER};           \
        request.deferrable = flags & FLAG_IF;                                                      \
        request.flags = flags & FLAG_FINAL;                                                        \
        for (uint64_t at = from, taken; (taken = taskloop_take(&loop)) != 0;                       \
             at += taken * stride) {                                                               \
            request.bounds = (const uint64_t[]){at, at + taken * stride};                          \
            spawn(&request, priority, NULL);                                                       \
        }                                                                                          \
        if (!(flags & FLAG_NOGROUP))                                                               \
            GOMP_taskgroup_end();                                                                  \
    }

WRAP_TASKLOOP(GOMP_taskloop, long, step < 0)
WRAP_TASKLOOP(GOMP_taskloop_ull, ullong, !(flags & FLAG_UP))
