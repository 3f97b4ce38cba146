/* The atomic operations of C11, C++ and OpenMP, which -fsanitize=thread turns into calls.
 *
 * Atomic accesses never race with each other. An acquire comes after the releases that the run made
 * to the same variable before it, since a program that waits for a flag relies on that. A release
 * is noted before the operation and an acquire after it, so no acquire can miss one. */
#include "races/core/code.h"
#include "races/hooks/hook.h"

static bool acquires(int order)
{
    return (order & 7) != __ATOMIC_RELAXED && (order & 7) != __ATOMIC_RELEASE;
}

static bool releases(int order)
{
    return (order & 7) >= __ATOMIC_RELEASE;
}

ALWAYS_INLINE void before_write(uintptr_t code, const volatile void *at, size_t size, int order)
{
    if (thread_here->salt == 0)
        return;
    access_sized(code, (uintptr_t)at, size, ACCESS_WRITE | ACCESS_ATOMIC);
    if (releases(order)) {
        IF_CHECKED (thread)
            release_at(thread, (uintptr_t)at);
    } else if (thread_here->fence.clock != NULL) {
        IF_CHECKED (thread)
            sync_add(sync_at((uintptr_t)at), &thread->fence);
    }
}

static void after_read(const volatile void *at, bool is_acquire)
{
    struct thread *const self = thread_here;
    if (self->salt == 0)
        return;
    if (is_acquire) {
        IF_CHECKED (thread)
            acquire_at(thread, (uintptr_t)at);
        return;
    }
    for (uint32_t i = 0; i < self->relaxed_load_count && i < REMEMBERED_LOADS; i++)
        if (self->relaxed_loads[i] == (uintptr_t)at)
            return;
    self->relaxed_loads[self->relaxed_load_count++ % REMEMBERED_LOADS] = (uintptr_t)at;
}

ALWAYS_INLINE void after_load(uintptr_t code, const volatile void *at, size_t size, int order)
{
    after_read(at, acquires(order));
    access_sized(code, (uintptr_t)at, size, ACCESS_READ | ACCESS_ATOMIC);
}

/* Nothing can depend on an update whose result is not used, such as that of a counter. */
static void after_update(uintptr_t code, const volatile void *at, int order)
{
    after_read(at, acquires(order) && thread_here->salt != 0 && !code_ignores_result(code));
}

HOOK(void, __tsan_atomic_thread_fence, (int order))
{
    atomic_thread_fence(memory_order_seq_cst);
    IF_CHECKED (thread) {
        if (acquires(order)) {
            for (uint32_t i = 0; i < thread->relaxed_load_count && i < REMEMBERED_LOADS; i++)
                acquire_at(thread, thread->relaxed_loads[i]);
            thread->relaxed_load_count = 0;
        }
        if (releases(order)) {
            sync_clear(&thread->fence);
            sync_release(&thread->fence, task_past(thread));
        }
    }
}

HOOK(void, __tsan_atomic_signal_fence, (int order))
{
    (void)order;
}

/* Each size has swap_N(), a compare-and-swap that returns the old value, and load_N(). */
#define PRIMITIVES(bits)                                                                           \
    static uint##bits##_t load_##bits(const volatile uint##bits##_t *at)                           \
    {                                                                                              \
        return __atomic_load_n(at, __ATOMIC_SEQ_CST);                                              \
    }                                                                                              \
    static uint##bits##_t swap_##bits(volatile uint##bits##_t *at, uint##bits##_t expected,        \
                                      uint##bits##_t value)                                        \
    {                                                                                              \
        return __sync_val_compare_and_swap(at, expected, value);                                   \
    }

#define CHANGE(bits, result)                                                                       \
    before_write(CALLER, at, sizeof *at, order);                                                   \
    uint##bits##_t old = load_##bits(at);                                                          \
    for (uint##bits##_t seen; (seen = swap_##bits(at, old, (uint##bits##_t)(result))) != old;)     \
    old = seen

#define UPDATE(bits, name, result)                                                                 \
    HOOK(uint##bits##_t, __tsan_atomic##bits##_##name,                                             \
         (volatile uint##bits##_t * at, uint##bits##_t value, int order))                          \
    {                                                                                              \
        CHANGE(bits, result);                                                                      \
        after_update(CALLER, at, order);                                                           \
        return old;                                                                                \
    }

#define COMPARE_EXCHANGE(bits, name)                                                               \
    HOOK(int, __tsan_atomic##bits##_compare_exchange_##name,                                       \
         (volatile uint##bits##_t * at, uint##bits##_t * expected, uint##bits##_t value,           \
          int order, int failure_order))                                                           \
    {                                                                                              \
        const uint##bits##_t wanted = *expected;                                                   \
        const uint##bits##_t old =                                                                 \
            compare_##bits(CALLER, at, wanted, value, order, failure_order);                       \
        if (old != wanted)                                                                         \
            *expected = old;                                                                       \
        return old == wanted;                                                                      \
    }

#define ATOMICS(bits)                                                                              \
    HOOK(uint##bits##_t, __tsan_atomic##bits##_load,                                               \
         (const volatile uint##bits##_t *at, int order))                                           \
    {                                                                                              \
        const uint##bits##_t value = load_##bits(at);                                              \
        after_load(CALLER, at, sizeof *at, order);                                                 \
        return value;                                                                              \
    }                                                                                              \
    HOOK(void, __tsan_atomic##bits##_store,                                                        \
         (volatile uint##bits##_t * at, uint##bits##_t value, int order))                          \
    {                                                                                              \
        /* EMBER_SITE() publishes its number, which is no order of the program's. */               \
        if (value != 0 && value == thread_here->stored_site)                                       \
            order = __ATOMIC_RELAXED;                                                              \
        CHANGE(bits, value);                                                                       \
    }                                                                                              \
    UPDATE(bits, exchange, value)                                                                  \
    UPDATE(bits, fetch_add, old + value)                                                           \
    UPDATE(bits, fetch_sub, old - value)                                                           \
    UPDATE(bits, fetch_and, (old & value))                                                         \
    UPDATE(bits, fetch_or, old | value)                                                            \
    UPDATE(bits, fetch_xor, old ^ value)                                                           \
    UPDATE(bits, fetch_nand, ~(old & value))                                                       \
    static uint##bits##_t compare_##bits(uintptr_t code, volatile uint##bits##_t *at,              \
                                         uint##bits##_t expected, uint##bits##_t value, int order, \
                                         int failure_order)                                        \
    {                                                                                              \
        uint##bits##_t old = load_##bits(at);                                                      \
        if (old != expected) {                                                                     \
            after_load(code, at, sizeof *at, failure_order);                                       \
            return old;                                                                            \
        }                                                                                          \
        before_write(code, at, sizeof *at, order);                                                 \
        old = swap_##bits(at, expected, value);                                                    \
        after_read(at, acquires(old == expected ? order : failure_order));                         \
        return old;                                                                                \
    }                                                                                              \
    COMPARE_EXCHANGE(bits, strong)                                                                 \
    COMPARE_EXCHANGE(bits, weak)                                                                   \
    HOOK(uint##bits##_t, __tsan_atomic##bits##_compare_exchange_val,                               \
         (volatile uint##bits##_t * at, uint##bits##_t expected, uint##bits##_t value, int order,  \
          int failure_order))                                                                      \
    {                                                                                              \
        return compare_##bits(CALLER, at, expected, value, order, failure_order);                  \
    }

PRIMITIVES(8)
PRIMITIVES(16)
PRIMITIVES(32)
PRIMITIVES(64)

/* Not every processor can change 16 bytes at once, so a lock guards all such variables. */
typedef unsigned __int128 uint128_t;

static uint128_t swap_128(volatile uint128_t *at, uint128_t expected, uint128_t value)
{
    static spin_lock lock;
    spin_acquire(&lock);
    const uint128_t old = *at;
    if (old == expected && old != value)
        *at = value;
    spin_release(&lock);
    return old;
}

static uint128_t load_128(const volatile uint128_t *at)
{
    return swap_128((volatile uint128_t *)at, 0, 0);
}

ATOMICS(8)
ATOMICS(16)
ATOMICS(32)
ATOMICS(64)
ATOMICS(128)

/* C++ guards the initializer of a local static. The program itself reads the guard's first byte,
 * which says that it has run. These wrap nothing, as libstdc++ may be linked statically. */
struct guard {
    atomic_bool is_done;
    spin_lock lock;
};

HOOK(int, __cxa_guard_acquire, (struct guard * guard))
{
    spin_acquire(&guard->lock);
    if (!guard->is_done)
        return 1;
    spin_release(&guard->lock);
    after_read(guard, module_kind_at(CALLER) == MODULE_CHECKED);
    return 0;
}

HOOK(void, __cxa_guard_release, (struct guard * guard))
{
    IF_CHECKED (thread)
        release_at(thread, (uintptr_t)guard);
    guard->is_done = true;
    spin_release(&guard->lock);
}

HOOK(void, __cxa_guard_abort, (struct guard * guard))
{
    spin_release(&guard->lock);
}
