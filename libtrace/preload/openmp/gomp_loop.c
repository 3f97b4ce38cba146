/* libgomp's loops and sections. GCC divides a plain static loop itself, and makes no call. */
#include <stdarg.h>

#include "preload/openmp/gomp_abi.h"
#include "preload/openmp/lock.h"
#include "preload/openmp/runtime.h"
#include "preload/openmp/site.h"

static void begin(const struct runtime *runtime, enum schedule schedule, uint64_t start,
                  uint64_t step, bool downward, const void *caller)
{
    const struct loop loop = {
        EMBER_REGION_LOOP, runtime_schedule(runtime, schedule), start, step, downward, false};
    loop_begin(&loop, site_of_call(caller));
}

/* GCC numbers schedules as we do, with a bit for `monotonic`, and 4 for a second `runtime`. */
static enum schedule schedule_of(long coded)
{
    const long kind = coded & INT32_MAX;
    return kind <= SCHEDULE_GUIDED ? (enum schedule)kind : SCHEDULE_RUNTIME;
}

/* `from` is NULL if the program divides the loop itself, and calls only to set up reductions. */
#define TAKE(taken, from, to)                                                                      \
    if (!(taken))                                                                                  \
        loop_end();                                                                                \
    else if ((from) != NULL)                                                                       \
    loop_chunk((uint64_t)(from)[0], (uint64_t)(to)[0])

#define WRAP_NEXT(name, version, type)                                                             \
    WRAPPER(bool, name, version, (type * from, type * to))                                         \
    {                                                                                              \
        FIND_GOMP(name, (from, to));                                                               \
        const bool taken = real(from, to);                                                         \
        TAKE(taken, from, to);                                                                     \
        return taken;                                                                              \
    }

/* OMPT does not report this wait either. */
#define WRAP_ORDERED_NEXT(name, version, type)                                                     \
    WRAPPER(bool, name, version, (type * from, type * to))                                         \
    {                                                                                              \
        FIND_REAL(FAMILY_GOMP, name, REAL_CALLER);                                                 \
        ordered_finish_begin(REAL_CALLER);                                                         \
        const bool taken = real(from, to);                                                         \
        ordered_wait_end();                                                                        \
        if (runtime->has_ompt)                                                                     \
            return taken;                                                                          \
        TAKE(taken, from, to);                                                                     \
        return taken;                                                                              \
    }

/* `shape` is the start, the step and whether it counts down. */
#define WRAP_START(name, version, parameters, arguments, schedule, shape)                          \
    WRAPPER(bool, name, version, parameters)                                                       \
    {                                                                                              \
        FIND_GOMP(name, arguments);                                                                \
        begin(runtime, schedule, SPREAD shape, REAL_CALLER);                                       \
        const bool taken = real arguments;                                                         \
        TAKE(taken, from, to);                                                                     \
        return taken;                                                                              \
    }

/* clang-format off */
/* How a loop's bounds are passed: the type, the parameters, the arguments and the shape. */
#define SIGNED long, (long start, long end, long step), (start, end, step),                        \
               ((uint64_t)start, (uint64_t)step, step < 0)
#define UNSIGNED ullong, (bool up, ullong start, ullong end, ullong step), (up, start, end, step), \
                 (start, step, !up)
#define NEST(type) type, (unsigned depth, type *counts), (depth, counts), (0, note_nest(depth), false)

/* The three ways in which a schedule is passed. Each takes a name, and one of the forms above. */
#define CHUNKED(...) CHUNKED_(__VA_ARGS__)
#define CHUNKED_(name, version, schedule, type, parameters, arguments, shape)                      \
    WRAP_START(name, version, (SPREAD parameters, type chunk, type *from, type *to),               \
               (SPREAD arguments, chunk, from, to), schedule, shape)
#define UNCHUNKED(...) UNCHUNKED_(__VA_ARGS__)
#define UNCHUNKED_(name, version, schedule, type, parameters, arguments, shape)                    \
    WRAP_START(name, version, (SPREAD parameters, type *from, type *to),                           \
               (SPREAD arguments, from, to), schedule, shape)
#define CODED(...) CODED_(__VA_ARGS__)
#define CODED_(name, type, parameters, arguments, shape)                                           \
    WRAP_START(name, "GOMP_5.0", (SPREAD parameters, long coded, type chunk, type *from, type *to, \
                                  uintptr_t *reductions, void **memory),                           \
               (SPREAD arguments, coded, chunk, from, to, reductions, memory),                     \
               schedule_of(coded), shape)

#define LOOP(...) LOOP_WITH(WRAP_NEXT, __VA_ARGS__)
#define ORDERED(...) LOOP_WITH(WRAP_ORDERED_NEXT, __VA_ARGS__)
#define LOOP_WITH(NEXT, FORM, name, version, ull_version, schedule)                                \
    FORM(GOMP_loop_##name##_start, version, schedule, SIGNED)                                      \
    FORM(GOMP_loop_ull_##name##_start, ull_version, schedule, UNSIGNED)                            \
    NEXT(GOMP_loop_##name##_next, version, long)                                                   \
    NEXT(GOMP_loop_ull_##name##_next, ull_version, ullong)
#define DOACROSS(FORM, name, schedule)                                                             \
    FORM(GOMP_loop_doacross_##name##_start, "GOMP_4.5", schedule, NEST(long))                      \
    FORM(GOMP_loop_ull_doacross_##name##_start, "GOMP_4.5", schedule, NEST(ullong))

/* Returns the step of a doacross loop. */
static uint64_t note_nest(unsigned depth)
{
    construct_top()->nest = (uint8_t)(depth < MAX_NEST ? depth : MAX_NEST);
    return 1;
}

LOOP(CHUNKED,   static,                     "GOMP_1.0", "GOMP_2.0", SCHEDULE_STATIC)
LOOP(CHUNKED,   dynamic,                    "GOMP_1.0", "GOMP_2.0", SCHEDULE_DYNAMIC)
LOOP(CHUNKED,   guided,                     "GOMP_1.0", "GOMP_2.0", SCHEDULE_GUIDED)
LOOP(UNCHUNKED, runtime,                    "GOMP_1.0", "GOMP_2.0", SCHEDULE_RUNTIME)
ORDERED(CHUNKED,   ordered_static,          "GOMP_1.0", "GOMP_2.0", SCHEDULE_STATIC)
ORDERED(CHUNKED,   ordered_dynamic,         "GOMP_1.0", "GOMP_2.0", SCHEDULE_DYNAMIC)
ORDERED(CHUNKED,   ordered_guided,          "GOMP_1.0", "GOMP_2.0", SCHEDULE_GUIDED)
ORDERED(UNCHUNKED, ordered_runtime,         "GOMP_1.0", "GOMP_2.0", SCHEDULE_RUNTIME)
LOOP(CHUNKED,   nonmonotonic_dynamic,       "GOMP_4.5", "GOMP_4.5", SCHEDULE_DYNAMIC)
LOOP(CHUNKED,   nonmonotonic_guided,        "GOMP_4.5", "GOMP_4.5", SCHEDULE_GUIDED)
LOOP(UNCHUNKED, nonmonotonic_runtime,       "GOMP_5.0", "GOMP_5.0", SCHEDULE_RUNTIME)
LOOP(UNCHUNKED, maybe_nonmonotonic_runtime, "GOMP_5.0", "GOMP_5.0", SCHEDULE_RUNTIME)

DOACROSS(CHUNKED,   static,  SCHEDULE_STATIC)
DOACROSS(CHUNKED,   dynamic, SCHEDULE_DYNAMIC)
DOACROSS(CHUNKED,   guided,  SCHEDULE_GUIDED)
DOACROSS(UNCHUNKED, runtime, SCHEDULE_RUNTIME)

CODED(GOMP_loop_start,              SIGNED)
CODED(GOMP_loop_ordered_start,      SIGNED)
CODED(GOMP_loop_doacross_start,     NEST(long))
CODED(GOMP_loop_ull_start,          UNSIGNED)
CODED(GOMP_loop_ull_ordered_start,  UNSIGNED)
CODED(GOMP_loop_ull_doacross_start, NEST(ullong))
/* clang-format on */

/* C cannot pass on a variable list. The callee ignores what it has no use for, so it gets all that
 * it could want, and a shallow nest the short way. */
#define WRAP_DOACROSS_WAIT(name, type)                                                             \
    WRAPPER(void, name, "GOMP_4.5", (type first, ...))                                             \
    {                                                                                              \
        FIND_REAL(FAMILY_GOMP, name, REAL_CALLER);                                                 \
        const uint32_t depth = construct_top()->nest != 0 ? construct_top()->nest : MAX_NEST;      \
        type rest[MAX_NEST] = {0};                                                                 \
        va_list list;                                                                              \
        va_start(list, first);                                                                     \
        for (uint32_t i = 0; i + 1 < depth; i++)                                                   \
            rest[i] = va_arg(list, type);                                                          \
        va_end(list);                                                                              \
        ordered_wait_begin(REAL_CALLER);                                                           \
        if (depth <= 8)                                                                            \
            real(first, EIGHT(rest, 0));                                                           \
        else                                                                                       \
            real(first, EIGHT(rest, 0), EIGHT(rest, 8), EIGHT(rest, 16), EIGHT(rest, 24),          \
                 EIGHT(rest, 32), EIGHT(rest, 40), EIGHT(rest, 48), EIGHT(rest, 56));              \
        ordered_wait_end();                                                                        \
    }

WRAP_DOACROSS_WAIT(GOMP_doacross_wait, long)
WRAP_DOACROSS_WAIT(GOMP_doacross_ull_wait, ullong)

WRAPPER(void, GOMP_ordered_start, "GOMP_1.0", (void))
{
    FIND_GOMP(GOMP_ordered_start, ());
    ordered_wait_begin(REAL_CALLER);
    real();
    ordered_wait_end();
}

/* Sections are numbered from 1, and 0 says that none is left. */
static unsigned take_section(unsigned number)
{
    if (number != 0)
        loop_chunk(number, number + UINT64_C(1));
    else
        loop_end();
    return number;
}

WRAPPER(unsigned, GOMP_sections_start, "GOMP_1.0", (unsigned count))
{
    FIND_GOMP(GOMP_sections_start, (count));
    loop_begin(&numbered_sections, site_of_call(REAL_CALLER));
    return take_section(real(count));
}

WRAPPER(unsigned, GOMP_sections2_start, "GOMP_5.0",
        (unsigned count, uintptr_t *reductions, void **memory))
{
    FIND_GOMP(GOMP_sections2_start, (count, reductions, memory));
    loop_begin(&numbered_sections, site_of_call(REAL_CALLER));
    return take_section(real(count, reductions, memory));
}

WRAPPER(unsigned, GOMP_sections_next, "GOMP_1.0", (void))
{
    FIND_GOMP(GOMP_sections_next, ());
    return take_section(real());
}

WRAPPER(void, GOMP_loop_end_nowait, "GOMP_1.0", (void))
{
    FIND_GOMP(GOMP_loop_end_nowait, ());
    loop_end();
    real();
}
