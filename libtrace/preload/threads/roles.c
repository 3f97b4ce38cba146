#include "preload/threads/roles.h"

enum { SLOT_BITS = 10, ROLE_MASK = 3 };

/* A subject's hash, with its role in the low bits. Relaxed: these are only hints. */
static _Atomic uint32_t slots[1 << SLOT_BITS];

static _Atomic uint32_t *slot_of(const void *subject)
{
    return &slots[hash_address((uintptr_t)subject) >> (64 - SLOT_BITS)];
}

static uint32_t word_of(const void *subject, enum role role)
{
    const uint32_t hash = (uint32_t)(hash_address((uintptr_t)subject) >> (32 - SLOT_BITS));
    return (hash & ~(uint32_t)ROLE_MASK) | role;
}

enum role role_of(const void *subject)
{
    const uint32_t word = atomic_load_explicit(slot_of(subject), memory_order_relaxed);
    const enum role role = (enum role)(word & ROLE_MASK);
    return word == word_of(subject, role) ? role : ROLE_UNKNOWN;
}

void role_note(const void *subject, enum role seen)
{
    if (role_of(subject) < seen)
        atomic_store_explicit(slot_of(subject), word_of(subject, seen), memory_order_relaxed);
}

void role_forget(const void *subject)
{
    if (role_of(subject) != ROLE_UNKNOWN)
        atomic_store_explicit(slot_of(subject), 0, memory_order_relaxed);
}
