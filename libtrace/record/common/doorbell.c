#include "record/common/doorbell.h"

#include <linux/futex.h>

/* The count changes before the look for a sleeper, and a sleeper sets its flag before the kernel
 * compares the count. So one of the two sees the other. */
void ember_doorbell_ring(struct ember_doorbell *doorbell, uint32_t button)
{
    button %= EMBER_BUTTON_COUNT;
    atomic_fetch_or(&doorbell->pressed[button / 64], UINT64_C(1) << button % 64);
    atomic_fetch_add(&doorbell->ring_count, 1);
    if (atomic_exchange(&doorbell->listener_sleeps, 0) != 0)
        ember_futex_wake(&doorbell->ring_count);
}

void ember_doorbell_wait(struct ember_doorbell *doorbell, uint32_t ring_count, int64_t until_ns)
{
    const int64_t left_ns = until_ns - ember_monotonic_ns();
    if (left_ns <= 0)
        return;
    atomic_store(&doorbell->listener_sleeps, 1);
    ember_futex_wait(&doorbell->ring_count, ring_count, ember_min(left_ns, EMBER_SECOND));
    atomic_store(&doorbell->listener_sleeps, 0);
}

void ember_doorbell_own(struct ember_doorbell *doorbell)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&doorbell->owner_lives, &attributes);
    pthread_mutex_lock(&doorbell->owner_lives);
}

/* The mutex is read and not tried: the first process to take it would hide the death from all the
 * others. The kernel's ABI for robust futexes keeps the owner's thread id in this word. */
bool ember_doorbell_owner_has_died(const struct ember_doorbell *doorbell)
{
    const int word = __atomic_load_n(&doorbell->owner_lives.__data.__lock, __ATOMIC_RELAXED);
    return (word & FUTEX_TID_MASK) == 0;
}
