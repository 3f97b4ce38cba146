/* libgomp's parallel regions. The team runs a function of ours, which calls the program's. */
#include <stdlib.h>

#include "preload/openmp/runtime.h"
#include "preload/openmp/site.h"

struct launch {
    void *reductions; /* libgomp reads these from the first word of a body's data */
    body_function body;
    void *data;
    const struct runtime *runtime;
    uint64_t region;
    ember_site site;
    struct loop loop; /* of a combined construct; else its kind is EMBER_REGION_PARALLEL */
    struct launch *outer;
};

static const struct loop no_loop = {.kind = EMBER_REGION_PARALLEL};

static struct launch open_region(const struct runtime *runtime, body_function body, void *data,
                                 struct loop loop)
{
    const ember_site site = site_of_body((const void *)body);
    loop.schedule =
        loop.kind == EMBER_REGION_LOOP ? runtime_schedule(runtime, loop.schedule) : loop.schedule;
    return (struct launch){NULL, body, data, runtime, fork_begin(site, NULL), site, loop, NULL};
}

static void join_team(const struct launch *launch)
{
    const struct runtime *runtime = launch->runtime;
    implicit_task_begin(launch->region, launch->site, (uint32_t)runtime->team_size(),
                        runtime->thread_number() == 0);
    if (launch->loop.kind != EMBER_REGION_PARALLEL)
        loop_begin(&launch->loop, launch->site);
}

static void run_implicit_task(void *pointer)
{
    const struct launch *launch = pointer;
    const struct runtime *outer = runtime_here;
    runtime_here = launch->runtime;
    join_team(launch);
    launch->body(launch->data);
    implicit_task_end();
    runtime_here = outer;
}

#define WRAP_REGION(name, version, parameters, arguments, loop)                                    \
    WRAPPER(void, name, version, (body_function body, void *data, SPREAD parameters))              \
    {                                                                                              \
        FIND_GOMP_WITH_BODY(name, (body, data, SPREAD arguments));                                 \
        struct launch launch = open_region(runtime, body, data, loop);                             \
        real(run_implicit_task, &launch, SPREAD arguments);                                        \
        fork_end();                                                                                \
    }

/* Here the opener calls the body itself, and then GOMP_parallel_end(). */
#define WRAP_START(name, parameters, arguments, loop)                                              \
    WRAPPER(void, name, "GOMP_1.0", (body_function body, void *data, SPREAD parameters))           \
    {                                                                                              \
        FIND_GOMP_WITH_BODY(name, (body, data, SPREAD arguments));                                 \
        struct launch *launch = runtime_allocate(sizeof *launch);                                  \
        *launch = open_region(runtime, body, data, loop);                                          \
        launch->outer = omp_thread()->started;                                                     \
        omp_thread()->started = launch;                                                            \
        real(run_implicit_task, launch, SPREAD arguments);                                         \
        join_team(launch);                                                                         \
    }

WRAPPER(void, GOMP_parallel_end, "GOMP_1.0", (void))
{
    struct launch *launch = omp_thread()->started;
    FIND_REAL(FAMILY_GOMP, GOMP_parallel_end,
              launch != NULL ? (const void *)launch->body : REAL_CALLER);
    if (launch == NULL || runtime->has_ompt)
        return real();
    implicit_task_end();
    real();
    fork_end();
    omp_thread()->started = launch->outer;
    free(launch);
}

WRAPPER(unsigned, GOMP_parallel_reductions, "GOMP_5.0",
        (body_function body, void *data, unsigned threads, unsigned flags))
{
    FIND_GOMP_WITH_BODY(GOMP_parallel_reductions, (body, data, threads, flags));
    struct launch launch = open_region(runtime, body, data, no_loop);
    launch.reductions = *(void **)data;
    const unsigned size = real(run_implicit_task, &launch, threads, flags);
    fork_end();
    return size;
}

static struct loop loop_of(enum schedule schedule, long start, long step)
{
    return (struct loop){EMBER_REGION_LOOP, schedule, (uint64_t)start, (uint64_t)step, step < 0, 0};
}

/* clang-format off */
#define BOUNDS unsigned threads, long start, long end, long step
#define WRAP_CHUNKED(name, version, schedule)                                                      \
    WRAP_REGION(GOMP_parallel_loop_##name, version, (BOUNDS, long chunk, unsigned flags),          \
                (threads, start, end, step, chunk, flags), loop_of(schedule, start, step))
#define WRAP_RUNTIME(name, version)                                                                \
    WRAP_REGION(GOMP_parallel_loop_##name, version, (BOUNDS, unsigned flags),                      \
                (threads, start, end, step, flags), loop_of(SCHEDULE_RUNTIME, start, step))
#define WRAP_CHUNKED_START(name, schedule)                                                         \
    WRAP_START(GOMP_parallel_loop_##name##_start, (BOUNDS, long chunk),                            \
               (threads, start, end, step, chunk), loop_of(schedule, start, step))

WRAP_REGION(GOMP_parallel, "GOMP_4.0", (unsigned threads, unsigned flags), (threads, flags), no_loop)
WRAP_REGION(GOMP_parallel_sections, "GOMP_4.0", (unsigned threads, unsigned count, unsigned flags),
            (threads, count, flags), numbered_sections)
WRAP_CHUNKED(static, "GOMP_4.0", SCHEDULE_STATIC)
WRAP_CHUNKED(dynamic, "GOMP_4.0", SCHEDULE_DYNAMIC)
WRAP_CHUNKED(guided, "GOMP_4.0", SCHEDULE_GUIDED)
WRAP_CHUNKED(nonmonotonic_dynamic, "GOMP_4.5", SCHEDULE_DYNAMIC)
WRAP_CHUNKED(nonmonotonic_guided, "GOMP_4.5", SCHEDULE_GUIDED)
WRAP_RUNTIME(runtime, "GOMP_4.0")
WRAP_RUNTIME(nonmonotonic_runtime, "GOMP_5.0")
WRAP_RUNTIME(maybe_nonmonotonic_runtime, "GOMP_5.0")

WRAP_START(GOMP_parallel_start, (unsigned threads), (threads), no_loop)
WRAP_START(GOMP_parallel_sections_start, (unsigned threads, unsigned count), (threads, count),
           numbered_sections)
WRAP_CHUNKED_START(static, SCHEDULE_STATIC)
WRAP_CHUNKED_START(dynamic, SCHEDULE_DYNAMIC)
WRAP_CHUNKED_START(guided, SCHEDULE_GUIDED)
WRAP_START(GOMP_parallel_loop_runtime_start, (BOUNDS), (threads, start, end, step),
           loop_of(SCHEDULE_RUNTIME, start, step))
/* clang-format on */
