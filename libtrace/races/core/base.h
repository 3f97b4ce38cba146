/* What every file of the detector uses: memory, spin locks, hashing and notes for the report. */
#ifndef EMBER_RACES_BASE_H
#define EMBER_RACES_BASE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "races/log.h"

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define HIDDEN __attribute__((visibility("hidden")))
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

/* In a function that the program calls: where it returns to, and how far the stack then reaches. */
#define CALLER ((uintptr_t)__builtin_extract_return_addr(__builtin_return_address(0)))
#define CALLERS_STACK ((uintptr_t)__builtin_dwarf_cfa())

/* The detector's own memory, which its wrappers of the allocator never see. These end the process
 * with a message if there is none, because a run that went on would be taken for a checked one. */
void *own_allocate(size_t size_bytes); /* not cleared */
void own_free(void *memory);
void *own_map(size_t size_bytes); /* zeros, which cost nothing until they are written */
_Noreturn void out_of_room(void);

#define OWN_NEW(type, ...)                                                                         \
    __extension__({                                                                                \
        type *const new_ = own_allocate(sizeof(type));                                             \
        *new_ = (type){__VA_ARGS__};                                                               \
        new_;                                                                                      \
    })

void note(enum race_note what);

/* All zero is unlocked. Take one only between thread_enter() and thread_leave(), so that neither a
 * signal handler nor a forked child can find it held for ever. */
typedef atomic_bool spin_lock;

/* One turn of a loop that waits for another thread. It spins at first, and later sleeps. */
void spin_pause(uint32_t turn);

static inline void spin_acquire(spin_lock *lock)
{
    while (atomic_exchange_explicit(lock, true, memory_order_acquire))
        for (uint32_t turn = 0; atomic_load_explicit(lock, memory_order_relaxed); turn++)
            spin_pause(turn);
}

static inline void spin_release(spin_lock *lock)
{
    atomic_store_explicit(lock, false, memory_order_release);
}

static inline uint64_t mix(uint64_t value)
{
    value *= UINT64_C(0x9e3779b97f4a7c15);
    value ^= value >> 32;
    value *= UINT64_C(0xd6e8feb86659fd93);
    return value ^ value >> 32;
}

#endif
