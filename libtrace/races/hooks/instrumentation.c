/* The calls that -fsanitize=thread puts around each function and before each plain access. */
#include "races/hooks/hook.h"

/* Each instrumented file calls this when its module is loaded. */
HOOK(void, __tsan_init, (void))
{
    detector_start();
    if (detector_has_started)
        INSIDE (thread)
            modules_refresh();
}

/* A thread that libc started for itself, as it does for a timer. */
__attribute__((cold, noinline)) static void meet_thread(void)
{
    if (detector_has_started)
        INSIDE (thread)
            threads_expect_concurrency();
}

HOOK(void, __tsan_func_entry, (void *caller))
{
    if (UNLIKELY(thread_here == &no_thread))
        return meet_thread();
    const uintptr_t *const saved_frame_pointer = __builtin_frame_address(0);
    stack_push(&thread_here->calls, (struct frame){.stack_pointer = CALLERS_STACK,
                                                   .frame_pointer = *saved_frame_pointer,
                                                   .code = CALLER,
                                                   .caller = (uintptr_t)caller});
}

HOOK(void, __tsan_func_exit, (void))
{
    if (!stack_pop(&thread_here->calls))
        task_outlives_caller(thread_here);
}

#define ACCESS(name, size, flags)                                                                  \
    HOOK(void, __tsan_##name##size, (void *address))                                               \
    {                                                                                              \
        access_sized(CALLER, (uintptr_t)address, size, flags);                                     \
    }
#define ALIAS(name, other)                                                                         \
    REAL_EXPORT void __tsan_##name(void *address) __attribute__((alias("__tsan_" #other)));
#define ACCESSES(size)                                                                             \
    ACCESS(read, size, ACCESS_READ)                                                                \
    ACCESS(write, size, ACCESS_WRITE)                                                              \
    ALIAS(unaligned_read##size, read##size)                                                        \
    ALIAS(volatile_read##size, read##size)                                                         \
    ALIAS(unaligned_volatile_read##size, read##size)                                               \
    ALIAS(unaligned_write##size, write##size)                                                      \
    ALIAS(volatile_write##size, write##size)                                                       \
    ALIAS(unaligned_volatile_write##size, write##size)                                             \
    ALIAS(read_write##size, write##size)                                                           \
    ALIAS(unaligned_read_write##size, write##size)

ACCESSES(1)
ACCESSES(2)
ACCESSES(4)
ACCESSES(8)
ACCESSES(16)

HOOK(void, __tsan_read_range, (void *address, size_t size_bytes))
{
    access_range(CALLER, (uintptr_t)address, size_bytes, ACCESS_READ);
}

HOOK(void, __tsan_write_range, (void *address, size_t size_bytes))
{
    access_range(CALLER, (uintptr_t)address, size_bytes, ACCESS_WRITE);
}

HOOK(void, __tsan_vptr_read, (void **address))
{
    access_sized(CALLER, (uintptr_t)address, sizeof *address, ACCESS_READ);
}

/* A destructor stores the object's own table again, which changes nothing. */
HOOK(void, __tsan_vptr_update, (void **address, void *table))
{
    if (*address != table)
        access_sized(CALLER, (uintptr_t)address, sizeof *address, ACCESS_WRITE);
}

/* Libraries that see -fsanitize=thread may call these, from <sanitizer/tsan_interface.h>. */
HOOK(void, __tsan_acquire, (void *address))
{
    IF_CHECKED (thread)
        acquire_at(thread, (uintptr_t)address);
}

HOOK(void, __tsan_release, (void *address))
{
    IF_CHECKED (thread)
        release_at(thread, (uintptr_t)address);
}

HOOK(void, __tsan_ignore_thread_begin, (void))
{
    INSIDE (thread)
        thread->task->unchecked++;
}

HOOK(void, __tsan_ignore_thread_end, (void))
{
    INSIDE (thread)
        thread->task->unchecked -= thread->task->unchecked > 0;
}
