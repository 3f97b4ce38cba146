#include "preload/threads/site.h"

#include <errno.h>
#include <unwind.h>

enum {
    REMEMBERED_PATHS = 24,            /* they take room from every thread's stack */
    UNWINDER_STACK_BYTES = 16 * 1024, /* several times what it needs */
};

/* Unwinding takes microseconds. But a call comes by a path that was unwound before if it has the
 * same stack pointer, and the same return addresses lie in the same words of the stack. */
struct path {
    uint64_t call_hash, frames_hash;
    ember_site site;
    uint32_t count; /* 0 if there is no path here */
    uint16_t words_above_base[EMBER_MAX_FRAMES];
};

struct unwinding {
    const uintptr_t *base;
    const void *caller;
    const void *frames[EMBER_MAX_FRAMES];
    uint32_t count;
    struct path path;
    bool repeatable;
};

static THREAD_LOCAL struct {
    uintptr_t bottom, top;
    volatile bool busy; /* against a signal handler */
    uint32_t era, next;
    struct path paths[REMEMBERED_PATHS];
} own;

/* Both relaxed: dlclose and a world stop order the threads that care. */
static _Atomic uint32_t era;
static atomic_bool is_frozen;

void site_set_stack(uintptr_t top, size_t size_bytes)
{
    own.bottom = top - size_bytes + UNWINDER_STACK_BYTES;
    own.top = top;
}

void site_freeze(bool frozen)
{
    atomic_store_explicit(&is_frozen, frozen, memory_order_relaxed);
}

void site_forget_all(void)
{
    ember_forget_code();
    atomic_fetch_add_explicit(&era, 1, memory_order_relaxed);
}

static uint64_t mix(uint64_t hash, uintptr_t word)
{
    return (hash << 23 | hash >> 41) ^ hash_address(word);
}

static _Unwind_Reason_Code take_frame(struct _Unwind_Context *context, void *pointer)
{
    struct unwinding *unwinding = pointer;
    struct path *path = &unwinding->path;
    const uintptr_t address = _Unwind_GetIP(context);
    const uintptr_t *word = (const uintptr_t *)_Unwind_GetCFA(context) - 1;
    if (path->count == 0 && address != (uintptr_t)unwinding->caller)
        return _URC_NO_REASON; /* still among the preload's own frames */
    if (address == 0 || word < unwinding->base || (uintptr_t)word >= own.top)
        return _URC_END_OF_STACK;

    /* That word is where x86 keeps a return address. Elsewhere no path is ever repeatable. */
    unwinding->repeatable &= *word == address && word - unwinding->base <= UINT16_MAX;
    path->frames_hash = mix(path->frames_hash, address);
    path->words_above_base[path->count++] = (uint16_t)(word - unwinding->base);
    unwinding->frames[unwinding->count++] = (const void *)address;
    return unwinding->count < EMBER_MAX_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

/* On another path the words are parts of other frames, which a sanitizer may have fenced off. */
__attribute__((no_sanitize("address", "thread"))) static bool is_on_stack(const struct path *path,
                                                                          const uintptr_t *base)
{
    uint64_t hash = 0;
    for (uint32_t i = 0; i < path->count; i++)
        hash = mix(hash, base[path->words_above_base[i]]);
    return path->count > 0 && hash == path->frames_hash;
}

static const struct path *find_path(const uintptr_t *base, uint64_t call_hash)
{
    const uint32_t now = atomic_load_explicit(&era, memory_order_relaxed);
    for (struct path *path = own.paths; path < own.paths + REMEMBERED_PATHS; path++) {
        if (own.era != now)
            path->count = 0;
        else if (path->call_hash == call_hash && is_on_stack(path, base))
            return path;
    }
    own.era = now;
    return NULL;
}

__attribute__((noinline)) static ember_site unwind(const uintptr_t *base, const void *caller,
                                                   const void *preferred, uint64_t call_hash)
{
    struct unwinding unwinding = {
        .base = base,
        .caller = caller,
        .frames = {preferred},
        .count = preferred != NULL,
        .path = {.call_hash = call_hash},
        .repeatable = true,
    };
    const int saved_errno = errno;
    _Unwind_Backtrace(take_frame, &unwinding);
    errno = saved_errno;
    if (unwinding.path.count == 0)
        return ember_site_of_code(EMBER_CODE_RETURN, caller);

    unwinding.path.site =
        ember_site_of_frames(EMBER_CODE_RETURN, unwinding.frames, unwinding.count);
    if (unwinding.repeatable && unwinding.path.site != 0)
        own.paths[own.next++ % REMEMBERED_PATHS] = unwinding.path;
    return unwinding.path.site;
}

ember_site site_of_call(const void *caller, const void *preferred)
{
    const uintptr_t *base = __builtin_frame_address(0);
    const bool frozen = atomic_load_explicit(&is_frozen, memory_order_relaxed);
    if (own.busy || (uintptr_t)base < own.bottom || (uintptr_t)base >= own.top)
        return frozen ? 0 : ember_site_of_code(EMBER_CODE_RETURN, preferred ? preferred : caller);

    own.busy = true;
    atomic_signal_fence(memory_order_seq_cst);
    const uint64_t call_hash =
        mix(mix(mix(0, (uintptr_t)base), (uintptr_t)caller), (uintptr_t)preferred);
    const struct path *path = find_path(base, call_hash);
    const ember_site site = path != NULL ? path->site
                            : frozen     ? 0
                                         : unwind(base, caller, preferred, call_hash);
    atomic_signal_fence(memory_order_seq_cst);
    own.busy = false;
    return site;
}
