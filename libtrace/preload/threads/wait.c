#include "preload/threads/wait.h"

#include <setjmp.h>

#include "preload/threads/runtime.h"
#include "preload/threads/wakes.h"

/* A signal handler runs below the wrapper that it interrupted by at least the kernel's frame. */
enum { SIGNAL_FRAME_BYTES = 512 };

bool wait_is_wanted(void)
{
    if (!wait_recording())
        return false;
    /* A cancellation or an exception may have unwound the wrapper whose wait is open. */
    if (self->open_at != 0 &&
        (uintptr_t)__builtin_frame_address(0) + SIGNAL_FRAME_BYTES > self->open_at)
        wait_end();
    return self->open_at == 0 && !ember_is_waiting();
}

bool wait_is_programs(const void *caller)
{
    return runtime_known_at(caller) == RUNTIME_NONE && wait_is_wanted() &&
           runtime_at(caller) == RUNTIME_NONE;
}

static inline void note_open_wait(void)
{
    self->open_at = (uintptr_t)__builtin_frame_address(0);
    self->wait_count++;
}

void wait_begin(uint32_t reason, uintptr_t object, const void *caller)
{
    EMBER_EMIT(WAIT_BEGIN, reason, object, site_of_call(&self->sites, caller, NULL));
    note_open_wait();
}

void wait_begin_labelled(struct wait_label label)
{
    EMBER_EMIT(WAIT_BEGIN, label.reason, label.object, label.site);
    note_open_wait();
}

void wait_since(uint64_t ticks, uint32_t reason, uintptr_t object, const void *caller)
{
    EMBER_EMIT_AT(ticks, WAIT_BEGIN, reason, object, site_of_call(&self->sites, caller, NULL));
    ember_wait_end();
}

void wait_end(void)
{
    if (self_exists() && self->open_at != 0) {
        waiter_leave_bucket();
        self->open_at = 0;
        ember_wait_end();
    }
}

/* A signal handler can jump out of a wait, as shells and timeouts do. */
void __longjmp_chk(jmp_buf to, int value) __attribute__((noreturn));

#define WRAP_JUMP(name)                                                                            \
    REAL_EXPORT void name(jmp_buf to, int value)                                                   \
    {                                                                                              \
        wait_end();                                                                                \
        REAL(name)(to, value);                                                                     \
        __builtin_unreachable();                                                                   \
    }

WRAP_JUMP(longjmp)
WRAP_JUMP(_longjmp)
WRAP_JUMP(siglongjmp)
WRAP_JUMP(__longjmp_chk)
