#include "preload/backtrace.h"

#include <unwind.h>

/* Callers may give the top of the stack a little too low, and so the bottom too. */
enum { BOTTOM_MARGIN_BYTES = 4096 };

/* A call whose site is wanted. */
struct request {
    struct site_cache *cache;
    const uintptr_t *base; /* the frame of site_of_call() */
    const void *caller, *preferred;
    uint64_t call_hash;
    ember_site site; /* the answer */
};

struct unwinding {
    const struct request *request;
    const void *frames[EMBER_MAX_FRAMES];
    uint32_t count;
    struct call_path path;
    bool repeatable;
};

/* Both relaxed: dlclose and a world stop order the threads that care. */
static _Atomic uint32_t generation;
static atomic_bool is_frozen;

/* Every thread's paths, by the hash of their words and places. A thread remembers few paths, but a
 * recursion has many that differ only in their return addresses. A word is the high bits of a key,
 * above its site. Relaxed: a site is only a number. */
enum { SHARED_PATH_BITS = 12 };
#define SITE_MASK ((UINT64_C(1) << EMBER_SITE_BITS) - 1)
static _Atomic uint64_t shared_paths[1 << SHARED_PATH_BITS];

void site_set_stack(struct site_cache *cache, uintptr_t top, size_t size_bytes)
{
    cache->bottom = top - size_bytes + BOTTOM_MARGIN_BYTES;
    cache->top = top;
}

void site_freeze(bool frozen)
{
    atomic_store_explicit(&is_frozen, frozen, memory_order_relaxed);
}

void site_forget_all(void)
{
    ember_forget_code();
    atomic_fetch_add_explicit(&generation, 1, memory_order_relaxed);
}

static uint64_t mix(uint64_t hash, uintptr_t word)
{
    return (hash << 23 | hash >> 41) ^ hash_address(word);
}

static uint64_t mix_frame(uint64_t hash, uintptr_t address, uint16_t words_above_base)
{
    return mix(hash + words_above_base, address);
}

/* The paths of an earlier generation are never found again. */
static uint64_t shared_key(const struct site_cache *cache, uint64_t frames_hash,
                           const void *preferred)
{
    return hash_address(mix(frames_hash + cache->generation, (uintptr_t)preferred));
}

static _Atomic uint64_t *shared_slot(uint64_t key)
{
    return &shared_paths[key >> (64 - SHARED_PATH_BITS)];
}

static _Unwind_Reason_Code take_frame(struct _Unwind_Context *context, void *pointer)
{
    struct unwinding *unwinding = pointer;
    const struct request *request = unwinding->request;
    struct call_path *path = &unwinding->path;
    const uintptr_t address = _Unwind_GetIP(context);
    const uintptr_t *word = (const uintptr_t *)_Unwind_GetCFA(context) - 1;
    if (path->count == 0 && address != (uintptr_t)request->caller)
        return _URC_NO_REASON; /* still among the preload's own frames */
    if (address == 0 || word < request->base || (uintptr_t)word >= request->cache->top)
        return _URC_END_OF_STACK;

    /* That word is where x86 keeps a return address. Elsewhere no path is ever repeatable. */
    unwinding->repeatable &= *word == address && word - request->base <= UINT16_MAX;
    path->frames_hash = mix_frame(path->frames_hash, address, (uint16_t)(word - request->base));
    path->words_above_base[path->count++] = (uint16_t)(word - request->base);
    unwinding->frames[unwinding->count++] = (const void *)address;
    return unwinding->count < EMBER_MAX_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

/* On another path the words are parts of other frames, which a sanitizer may have fenced off. */
__attribute__((no_sanitize("address", "thread"))) static uint64_t
hash_words_at(const struct call_path *path, const uintptr_t *base)
{
    uint64_t hash = 0;
    for (uint32_t i = 0; i < path->count; i++)
        hash = mix_frame(hash, base[path->words_above_base[i]], path->words_above_base[i]);
    return hash;
}

/* The site of a known path that is on the stack, or 0. */
static ember_site find_path(struct site_cache *cache, const uintptr_t *base, const void *preferred,
                            uint64_t call_hash)
{
    const uint32_t now = atomic_load_explicit(&generation, memory_order_relaxed);
    for (struct call_path *path = cache->paths; path < cache->paths + REMEMBERED_PATHS; path++) {
        if (cache->generation != now)
            path->count = 0;
        if (path->call_hash != call_hash || path->count == 0)
            continue;
        const uint64_t hash = hash_words_at(path, base);
        if (hash == path->frames_hash)
            return path->site;
        const uint64_t key = shared_key(cache, hash, preferred);
        const uint64_t word = atomic_load_explicit(shared_slot(key), memory_order_relaxed);
        if ((word ^ key) <= SITE_MASK)
            return (ember_site)(word & SITE_MASK);
    }
    cache->generation = now;
    return 0;
}

static void unwind(void *pointer)
{
    struct request *const request = pointer;
    struct unwinding unwinding = {
        .request = request,
        .frames = {request->preferred},
        .count = request->preferred != NULL,
        .path = {.call_hash = request->call_hash},
        .repeatable = true,
    };
    _Unwind_Backtrace(take_frame, &unwinding);
    if (unwinding.path.count == 0) {
        request->site = ember_site_of_code(EMBER_CODE_RETURN, request->caller);
        return;
    }
    request->site = unwinding.path.site =
        ember_site_of_frames(EMBER_CODE_RETURN, unwinding.frames, unwinding.count);
    if (!unwinding.repeatable || request->site == 0)
        return;
    request->cache->paths[request->cache->next++ % REMEMBERED_PATHS] = unwinding.path;
    const uint64_t key = shared_key(request->cache, unwinding.path.frames_hash, request->preferred);
    atomic_store_explicit(shared_slot(key), (key & ~SITE_MASK) | request->site,
                          memory_order_relaxed);
}

__attribute__((noinline)) static ember_site
site_of_new_path(struct site_cache *cache, const uintptr_t *base, const void *caller,
                 const void *preferred, uint64_t call_hash)
{
    struct request request = {cache, base, caller, preferred, call_hash, 0};
    ember_on_side_stack(unwind, &request);
    return request.site;
}

ember_site site_of_call(struct site_cache *cache, const void *caller, const void *preferred)
{
    const uintptr_t *base = __builtin_frame_address(0);
    const bool frozen = atomic_load_explicit(&is_frozen, memory_order_relaxed);
    if (cache->busy || (uintptr_t)base < cache->bottom || (uintptr_t)base >= cache->top)
        return frozen ? 0 : ember_site_of_code(EMBER_CODE_RETURN, preferred ? preferred : caller);

    cache->busy = true;
    atomic_signal_fence(memory_order_seq_cst);
    const uint64_t call_hash =
        mix(mix(mix(0, (uintptr_t)base), (uintptr_t)caller), (uintptr_t)preferred);
    ember_site site = find_path(cache, base, preferred, call_hash);
    if (site == 0 && !frozen)
        site = site_of_new_path(cache, base, caller, preferred, call_hash);
    atomic_signal_fence(memory_order_seq_cst);
    cache->busy = false;
    return site;
}
