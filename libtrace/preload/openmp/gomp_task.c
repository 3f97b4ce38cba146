/* libgomp's tasks. libgomp copies a task's data to wherever the task will run. So the wrappers put
 * a header with the task's id and real body in front of that data, and give libgomp a body of ours
 * that reads it. No copy function is added where there was none: that would keep the task from
 * being cancelled, and put all of a task loop's data on the stack at once. */
#include "preload/openmp/gomp_task.h"

#include <alloca.h>
#include <limits.h>
#include <string.h>

#include "preload/openmp/task.h"

struct header {
    body_function body;
    uint64_t task; /* of a loop: the first */
    ember_site site;
    uint32_t data_offset;
};

/* libgomp itself uses the first words of the data, so each kind of header starts with room for
 * them. For a detached task it writes the event there, before it copies. */
struct task_header {
    void *event;
    struct header header;
};

/* For a loop's task it reads the reductions, and writes the bounds after it copies. */
struct loop_header {
    union {
        struct {
            long from, to;
            void *reductions;
        } head;
        struct {
            ullong from, to;
            void *reductions;
        } ull_head;
    };
    struct header header;

    /* The iterations are dealt out in order, and the first `longer` tasks get one more. */
    uint64_t start, step, each, longer;
    bool downward, ull;
};

/* The arguments that describe a task's data. */
struct task_data {
    void *data;
    copy_function copy;
    long size, align;
};

/* What the runtime copies from, if the program has a copy function. */
struct source {
    union {
        struct task_header task;
        struct loop_header loop;
    } header;
    size_t header_bytes;
    struct task_data plain;
    bool detached;
};

static inline size_t alignment_of(struct task_data plain)
{
    return (size_t)plain.align > _Alignof(struct source) ? (size_t)plain.align
                                                         : _Alignof(struct source);
}

static inline uint32_t data_offset(size_t header_bytes, struct task_data plain)
{
    return (uint32_t)((header_bytes + alignment_of(plain) - 1) & -alignment_of(plain));
}

static void copy_with_header(void *to, void *from)
{
    const struct source *source = from;
    if (source->detached)
        *(void **)source->plain.data = source->header.task.event;
    memcpy(to, &source->header, source->header_bytes);
    source->plain.copy((char *)to + data_offset(source->header_bytes, source->plain),
                       source->plain.data);
}

/* Data without a copy function is a few scalars and pointers, and fits the stack twice. */
static inline size_t room_for(size_t header_bytes, struct task_data plain)
{
    return plain.copy != NULL
               ? sizeof(struct source)
               : data_offset(header_bytes, plain) + (size_t)plain.size + alignment_of(plain);
}

/* Copies 4 bytes at a time. The program has only just stored these, and a wider load would stall.
 */
static inline void copy_fresh(char *to, const char *from, size_t size_bytes)
{
    size_t at = 0;
    for (uint32_t word; at + sizeof word <= size_bytes; at += sizeof word) {
        memcpy(&word, from + at, sizeof word);
        __asm__("" : "+r"(word)); /* or the compiler would widen the loop */
        memcpy(to + at, &word, sizeof word);
    }
    if (at < size_bytes)
        memcpy(to + at, from + at, size_bytes - at);
}

/* The result's data starts with room for the header. */
static inline struct task_data with_header(void *room, size_t header_bytes, struct task_data plain,
                                           bool detached)
{
    const size_t align = alignment_of(plain), offset = data_offset(header_bytes, plain);
    struct task_data passed = {room, NULL, (long)offset + plain.size, (long)align};
    if (UNLIKELY(plain.copy != NULL)) {
        *(struct source *)room =
            (struct source){.header_bytes = header_bytes, .plain = plain, .detached = detached};
        passed.copy = copy_with_header;
    } else {
        passed.data = (char *)room + (-(uintptr_t)room & (align - 1));
        copy_fresh((char *)passed.data + offset, plain.data, (size_t)plain.size);
    }
    return passed;
}

static void run_task(void *pointer)
{
    const struct header *header = &((const struct task_header *)pointer)->header;
    struct construct *construct = task_begin(construct_top(), header->task, header->site);
    header->body((char *)pointer + header->data_offset);
    task_end(construct);
}

static void run_detached_task(void *pointer)
{
    const struct task_header *task = pointer;
    *(void **)((char *)pointer + task->header.data_offset) = task->event;
    run_task(pointer);
}

void gomp_record_accesses(uint64_t ticks, uint64_t task, void *const *depend)
{
    for (uintptr_t i = 0; i < gomp_dependence_count(depend); i++) {
        const struct gomp_dependence dependence = gomp_dependence_at(depend, i);
        task_access(ticks, task, dependence.address, dependence.mode);
    }
}

static inline uint64_t bits_of(unsigned flags, bool deferrable)
{
    return (flags & FLAG_FINAL ? TASK_FINAL : 0) | (deferrable ? 0 : TASK_UNDEFERRED);
}

static inline __attribute__((always_inline)) void
spawn(TASK_PARAMETERS, void (*real)(TASK_PARAMETERS), void *room, ember_site site)
{
    const struct task_data plain = {data, copy, size, align};
    const bool detached = (flags & FLAG_DETACH) != 0 && data != NULL;
    const size_t header_bytes = sizeof(struct task_header);
    const struct task_data passed = with_header(room, header_bytes, plain, detached);
    struct construct *construct = construct_top();
    const uint64_t ticks = ember_now();
    const uint64_t task = task_spawn(construct, ticks, site, bits_of(flags, deferrable));
    ((struct task_header *)passed.data)->header =
        (struct header){body, task, site, data_offset(header_bytes, plain)};

    /* When it has too many tasks, libgomp runs this one now, and so waits for all that it needs. */
    const bool may_block = (flags & (FLAG_DEPEND | FLAG_DETACH)) != 0;
    cost_timer_enter_spawn();
    if (may_block) {
        cost_timer_leave_spawn(); /* None of this spawn shows as work. */
        construct->children.irregular = true;
        if ((flags & FLAG_DEPEND) != 0 && depend != NULL)
            gomp_record_accesses(ticks, task, depend);
        construct_wait(construct, ticks, EMBER_REASON_JOIN, site);
    } else if (copy == NULL) {
        open_spawn = (struct open_spawn){task, ticks};
    }
    real(detached && copy == NULL ? run_detached_task : run_task, passed.data, passed.copy,
         passed.size, passed.align, deferrable, flags, depend, priority, event);
    open_spawn.task = 0;
    cost_timer_leave_spawn();
    if (may_block)
        construct_resume(construct, ember_now());
}

__attribute__((noinline)) static void spawn_any(TASK_PARAMETERS, void (*real)(TASK_PARAMETERS),
                                                ember_site site)
{
    const struct task_data plain = {data, copy, size, align};
    spawn(TASK_ARGUMENTS, real, alloca(room_for(sizeof(struct task_header), plain)), site);
}

/* Most tasks have a few scalars and no clause. The compiler can then leave out half of spawn(). */
WRAPPER(void, GOMP_task, "GOMP_2.0", (TASK_PARAMETERS))
{
    FIND_GOMP_WITH_BODY(GOMP_task, (TASK_ARGUMENTS));
    enum { WORD = _Alignof(struct source), FEW_BYTES = 96 };
    enum { RARE = FLAG_FINAL | FLAG_DEPEND | FLAG_DETACH };
    _Alignas(WORD) char room[sizeof(struct task_header) + FEW_BYTES];
    const ember_site site = site_of_body((const void *)body);
    if (LIKELY(copy == NULL && size <= FEW_BYTES && align <= WORD && deferrable &&
               (flags & RARE) == 0))
        spawn(body, data, NULL, size, WORD, true, flags & ~(unsigned)RARE, NULL, priority, NULL,
              real, room, site);
    else
        spawn_any(TASK_ARGUMENTS, real, site);
}

static void do_nothing(void *data)
{
    (void)data;
}

/* The runtime's own empty tasks have the highest priority, so that they hold nothing up. */
void gomp_spawn_empty(const struct runtime *runtime, void **depend, const void *caller)
{
    spawn_any(do_nothing, NULL, NULL, 0, 1, true, FLAG_DEPEND | FLAG_PRIORITY, depend, INT_MAX,
              NULL,
              (__typeof__(&wrap_GOMP_task))runtime_function(runtime, &name_of_GOMP_task, caller),
              site_of_call(caller));
}

static void run_loop_task(void *pointer)
{
    const struct loop_header *loop = pointer;
    const struct header *header = &loop->header;
    void *data = (char *)pointer + header->data_offset;
    memcpy(data, loop, loop->ull ? 2 * sizeof(ullong) : 2 * sizeof(long));

    const uint64_t from = loop->ull ? loop->ull_head.from : (uint64_t)loop->head.from;
    const uint64_t before = (loop->downward ? loop->start - from : from - loop->start) / loop->step;
    const uint64_t index = before < loop->longer * (loop->each + 1)
                               ? before / (loop->each + 1)
                               : (before - loop->longer) / loop->each;
    const uint64_t task = header->task + ((header->task & TASK_ID_MASK) != 0 ? index : 0);
    struct construct *construct = task_begin(construct_top(), task, header->site);
    header->body(data);
    task_end(construct);
}

/* Divides the iterations as libgomp will, and returns the number of tasks. `hint` is the grain size
 * or the number of tasks that the program asked for. */
static uint64_t divide(struct loop_header *loop, uint64_t iterations, unsigned flags, uint64_t hint)
{
    if ((flags & FLAG_GRAINSIZE) && (flags & FLAG_STRICT)) {
        loop->each = hint;
        return (iterations - 1) / hint + 1;
    }
    const uint64_t wanted = flags & FLAG_GRAINSIZE ? iterations / hint : hint;
    const uint64_t tasks = wanted < 1 ? 1 : wanted > iterations ? iterations : wanted;
    loop->each = iterations / tasks;
    loop->longer = iterations % tasks;
    return tasks;
}

/* Spawns all of a loop's tasks, since libgomp makes them and waits for them in one call. */
static void begin_loop(struct loop_header *loop, uint64_t end, unsigned flags, uint64_t hint)
{
    const ember_site site = loop->header.site;
    const uint64_t distance = loop->downward ? loop->start - end : end - loop->start;
    const uint64_t tasks = divide(loop, (distance - 1) / loop->step + 1, flags, hint);
    if (!(flags & FLAG_NOGROUP))
        taskgroup_begin(site);
    const uint64_t ticks = ember_now();
    region_begin(ticks, EMBER_REGION_TASKLOOP, site);
    loop->header.task = task_spawn_many(ticks, site, bits_of(flags, flags & FLAG_IF), tasks);
    if (!(flags & FLAG_NOGROUP))
        taskgroup_wait(site);
}

static void end_loop(unsigned flags)
{
    region_end(ember_now());
    if (!(flags & FLAG_NOGROUP))
        taskgroup_end();
}

#define WRAP_TASKLOOP(name, type, head_name, is_ull, is_downward)                                  \
    WRAPPER(void, name, "GOMP_4.5",                                                                \
            (body_function body, void *data, copy_function copy, long size, long align,            \
             unsigned flags, unsigned long hint, int priority, type start, type end, type step))   \
    {                                                                                              \
        FIND_GOMP_WITH_BODY(                                                                       \
            name, (body, data, copy, size, align, flags, hint, priority, start, end, step));       \
        const bool downward = is_downward;                                                         \
        if (step == 0 || (downward ? start <= end : start >= end))                                 \
            return real(body, data, copy, size, align, flags, hint, priority, start, end, step);   \
        const struct task_data plain = {data, copy, size, align};                                  \
        const size_t header_bytes = sizeof(struct loop_header);                                    \
        const struct task_data passed =                                                            \
            with_header(alloca(room_for(header_bytes, plain)), header_bytes, plain, false);        \
        struct loop_header *const loop = passed.data;                                              \
        *loop = (struct loop_header){                                                              \
            .header = {body, 0, site_of_body((const void *)body),                                  \
                       data_offset(header_bytes, plain)},                                          \
            .start = (uint64_t)start,                                                              \
            .step = downward ? -(uint64_t)step : (uint64_t)step,                                   \
            .downward = downward,                                                                  \
            .ull = is_ull,                                                                         \
        };                                                                                         \
        if (flags & FLAG_REDUCTION)                                                                \
            memcpy(&loop->head_name, data, sizeof loop->head_name);                                \
        begin_loop(loop, (uint64_t)end, flags, hint > 0 ? hint : (uint64_t)runtime->team_size());  \
        real(run_loop_task, passed.data, passed.copy, passed.size, passed.align, flags, hint,      \
             priority, start, end, step);                                                          \
        end_loop(flags);                                                                           \
    }

WRAP_TASKLOOP(GOMP_taskloop, long, head, false, step < 0)
WRAP_TASKLOOP(GOMP_taskloop_ull, ullong, ull_head, true, !(flags & FLAG_UP))

WRAPPER(void, GOMP_taskwait, "GOMP_2.0", (void))
{
    FIND_GOMP(GOMP_taskwait, ());
    struct construct *construct = construct_top();
    taskwait_begin(construct, REAL_CALLER);
    real();
    taskwait_end(construct);
}

ember_task gomp_depend_wait_begin(void *const *depend, const void *caller)
{
    const ember_task task = depend_wait_begin(caller);
    gomp_record_accesses(ember_now(), task, depend);
    return task;
}

WRAPPER(void, GOMP_taskwait_depend, "GOMP_5.0", (void **depend))
{
    FIND_GOMP(GOMP_taskwait_depend, (depend));
    const ember_task task = gomp_depend_wait_begin(depend, REAL_CALLER);
    real(depend);
    depend_wait_end(task);
}

/* OpenMP defines this as an empty task. The one that libgomp makes for it would run unseen. */
WRAPPER(void, GOMP_taskwait_depend_nowait, "GOMP_5.1.1", (void **depend))
{
    FIND_GOMP(GOMP_taskwait_depend_nowait, (depend));
    gomp_spawn_empty(runtime, depend, REAL_CALLER);
}

WRAPPER(void, GOMP_taskgroup_start, "GOMP_4.0", (void))
{
    FIND_GOMP(GOMP_taskgroup_start, ());
    taskgroup_begin(site_of_call(REAL_CALLER));
    real();
}

WRAPPER(void, GOMP_taskgroup_end, "GOMP_4.0", (void))
{
    FIND_GOMP(GOMP_taskgroup_end, ());
    taskgroup_wait(site_of_call(REAL_CALLER));
    real();
    taskgroup_end();
}
