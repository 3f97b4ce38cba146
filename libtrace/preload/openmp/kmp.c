/* The entry points of libomp that show what OMPT does not: the body of a task, whose return address
 * a tail call can hide; the end of a spawn; a loop's schedule and chunks; and some waits of
 * ordered loops. */
#include "preload/openmp/lock.h"
#include "preload/openmp/ompt.h"
#include "preload/openmp/runtime.h"
#include "preload/openmp/task.h"

/* Every call starts with the construct's description, which lies in the caller's module, and the
 * thread's number. */
#define HEAD const void *place, int32_t thread
#define KMP_WRAPPER(type, name, parameters) WRAPPER(type, name, "VERSION", parameters)

KMP_WRAPPER(void *, __kmpc_omp_task_alloc,
            (HEAD, int32_t flags, size_t size, size_t shared_size, const void *body))
{
    FIND_REAL(FAMILY_KMP, __kmpc_omp_task_alloc, body);
    construct_top()->next_body = body;
    cost_timer_enter_spawn();
    return real(place, thread, flags, size, shared_size, body);
}

#define WRAP_SPAWN(name, parameters, arguments)                                                    \
    KMP_WRAPPER(int32_t, name, parameters)                                                         \
    {                                                                                              \
        FIND_REAL(FAMILY_KMP, name, place);                                                        \
        ompt_hints.spawning = true;                                                                \
        const int32_t result = real arguments;                                                     \
        ompt_hints.spawning = false;                                                               \
        open_spawn.task = 0;                                                                       \
        cost_timer_leave_spawn();                                                                  \
        return result;                                                                             \
    }

WRAP_SPAWN(__kmpc_omp_task, (HEAD, void *task), (place, thread, task))
WRAP_SPAWN(__kmpc_omp_task_with_deps,
           (HEAD, void *task, int32_t count, void *list, int32_t unaliased_count, void *unaliased),
           (place, thread, task, count, list, unaliased_count, unaliased))

static enum schedule schedule_of(int32_t coded)
{
    enum { DYNAMIC = 35, GUIDED = 36, RUNTIME = 37, AUTO = 38, ORDERED = 32, MODIFIERS = 3 << 29 };
    enum { GUIDED_SIMD = 46, RUNTIME_SIMD = 47 };
    const int32_t kind = coded & ~MODIFIERS;
    switch (kind > 2 * ORDERED ? kind - ORDERED : kind) {
    case DYNAMIC:
        return SCHEDULE_DYNAMIC;
    case GUIDED:
    case GUIDED_SIMD:
    case AUTO:
        return SCHEDULE_GUIDED;
    case RUNTIME:
    case RUNTIME_SIMD:
        return SCHEDULE_RUNTIME;
    default:
        return SCHEDULE_STATIC;
    }
}

/* A chunk's bounds both belong to it. Each iteration of an ordered loop ends with a `fini`. */
#define WRAP_DISPATCH(suffix, type, step_type)                                                     \
    KMP_WRAPPER(void, __kmpc_dispatch_init_##suffix,                                               \
                (HEAD, int32_t coded, type first, type last, step_type step, step_type chunk))     \
    {                                                                                              \
        FIND_REAL(FAMILY_KMP, __kmpc_dispatch_init_##suffix, place);                               \
        const struct loop loop = {                                                                 \
            EMBER_REGION_LOOP, runtime_schedule(runtime, schedule_of(coded)),                      \
            (uint64_t)first,   (uint64_t)step,                                                     \
            step < 0,          true};                                                              \
        loop_begin(&loop, site_of_call(REAL_CALLER));                                              \
        ompt_hints.dispatching = true;                                                             \
        real(place, thread, coded, first, last, step, chunk);                                      \
        ompt_hints.dispatching = false;                                                            \
    }                                                                                              \
    KMP_WRAPPER(int, __kmpc_dispatch_next_##suffix,                                                \
                (HEAD, int32_t * is_last, type * first, type * last, step_type * step))            \
    {                                                                                              \
        FIND_REAL(FAMILY_KMP, __kmpc_dispatch_next_##suffix, place);                               \
        const int taken = real(place, thread, is_last, first, last, step);                         \
        if (taken)                                                                                 \
            loop_chunk((uint64_t)first[0], (uint64_t)last[0] + (*last < *first ? UINT64_MAX : 1)); \
        else                                                                                       \
            loop_end();                                                                            \
        return taken;                                                                              \
    }                                                                                              \
    KMP_WRAPPER(void, __kmpc_dispatch_fini_##suffix, (HEAD))                                       \
    {                                                                                              \
        FIND_REAL(FAMILY_KMP, __kmpc_dispatch_fini_##suffix, place);                               \
        ordered_finish_begin(REAL_CALLER);                                                         \
        real(place, thread);                                                                       \
        ordered_wait_end();                                                                        \
    }

WRAP_DISPATCH(4, int32_t, int32_t)
WRAP_DISPATCH(4u, uint32_t, int32_t)
WRAP_DISPATCH(8, int64_t, int64_t)
WRAP_DISPATCH(8u, uint64_t, int64_t)

KMP_WRAPPER(void, __kmpc_doacross_wait, (HEAD, const int64_t *iteration))
{
    FIND_REAL(FAMILY_KMP, __kmpc_doacross_wait, place);
    ordered_wait_begin(REAL_CALLER);
    real(place, thread, iteration);
    ordered_wait_end();
}

/* The same names are wrapped for libgomp, under another version. */
#define WRAP_TRY(name)                                                                             \
    WRAPPER_AS(int, kmp_##name, #name, "VERSION", (void *lock))                                    \
    {                                                                                              \
        FIND_REAL(FAMILY_KMP, kmp_##name, REAL_CALLER);                                            \
        return ompt_try_lock(real, lock);                                                          \
    }

WRAP_TRY(omp_test_lock)
WRAP_TRY(omp_test_lock_)
WRAP_TRY(omp_test_nest_lock)
WRAP_TRY(omp_test_nest_lock_)

struct kmp_dependence {
    intptr_t address;
    size_t size_bytes;
    uint8_t flags;
};

/* libomp writes past the end of its list when it tells a tool that a wait has one of these kinds.
 * It would go on to take the first as `inout`. For the second that only adds to what is awaited. */
static void avoid_overrun(struct kmp_dependence *list, int32_t count)
{
    enum { INOUT = 3, MUTEXINOUTSET = 4, INOUTSET = 8 };
    for (int32_t i = 0; i < count; i++)
        if (list[i].flags == MUTEXINOUTSET || list[i].flags == INOUTSET)
            list[i].flags = INOUT;
}

#define DEPENDENCES                                                                                \
    int32_t count, struct kmp_dependence *list, int32_t unaliased_count, void *unaliased

KMP_WRAPPER(void, __kmpc_omp_wait_deps, (HEAD, DEPENDENCES))
{
    FIND_REAL(FAMILY_KMP, __kmpc_omp_wait_deps, place);
    avoid_overrun(list, count);
    real(place, thread, count, list, unaliased_count, unaliased);
}

KMP_WRAPPER(void, __kmpc_omp_taskwait_deps_51, (HEAD, DEPENDENCES, int32_t nowait))
{
    FIND_REAL(FAMILY_KMP, __kmpc_omp_taskwait_deps_51, place);
    avoid_overrun(list, count);
    real(place, thread, count, list, unaliased_count, unaliased, nowait);
}

#ifdef __x86_64__
/* A region that ends its function is opened by a tail call too. That call has an argument for each
 * shared variable, which C cannot pass on. Elsewhere such a region is named by its function's call.
 */
WRAPPER_NAME(__kmpc_fork_call, "__kmpc_fork_call");

void *kmp_note_fork(const void *place, int32_t count, const void *body);
__attribute__((used)) void *kmp_note_fork(const void *place, int32_t count, const void *body)
{
    (void)count;
    construct_top()->next_body = body;
    return runtime_function(runtime_of(FAMILY_KMP, body), &name_of___kmpc_fork_call, place);
}

__asm__(".pushsection .text\n"
        ".globl wrap___kmpc_fork_call\n"
        ".type wrap___kmpc_fork_call, @function\n"
        "wrap___kmpc_fork_call:\n"
        ".cfi_startproc\n"
        "endbr64\n"
        ".irp register, rdi, rsi, rdx, rcx, r8, r9, rax\n"
        "push %\\register\n"
        ".cfi_adjust_cfa_offset 8\n"
        ".endr\n"
        "call kmp_note_fork\n"
        "mov %rax, %r11\n"
        ".irp register, rax, r9, r8, rcx, rdx, rsi, rdi\n"
        "pop %\\register\n"
        ".cfi_adjust_cfa_offset -8\n"
        ".endr\n"
        "jmp *%r11\n"
        ".cfi_endproc\n"
        ".size wrap___kmpc_fork_call, . - wrap___kmpc_fork_call\n"
        ".popsection\n");
REAL_EXPORT_AS(wrap___kmpc_fork_call, "__kmpc_fork_call@VERSION");
#endif
