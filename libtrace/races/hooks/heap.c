/* The allocator. A new block has no history, and to free a block is to write to it. */
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "races/hooks/hook.h"

static void *allocated(void *block, size_t size_bytes, uintptr_t code)
{
    if (block == NULL)
        return NULL;
    shadow_clear((uintptr_t)block, size_bytes);
    IF_OUTSIDE (thread) {
        const enum strand_kind kind = thread->task->kind;
        const bool is_own = kind >= STRAND_REGION && kind <= STRAND_SECTION;
        shadow_add_block((uintptr_t)block, size_bytes, stack_chain(&thread->calls, code),
                         is_own ? thread->number : 0);
    }
    return block;
}

/* The write stays in a small block's cells, to be found by a parallel access that runs later. In a
 * large block only the pages that have histories are checked. Its memory may go back to the kernel
 * and return by any route, so it is cleared. */
static void freeing(void *block, uintptr_t code)
{
    enum { LARGE_BYTES = 1 << 16 };
    struct block known;
    const uintptr_t start = (uintptr_t)block;
    if (block == NULL || !shadow_block_starts_at(start, &known))
        return;
    const uintptr_t end = start + known.size_bytes;
    const bool is_large = known.size_bytes >= LARGE_BYTES;
    if (thread_here->handoffs.count > 0)
        IF_CHECKED (thread)
            handoffs_settle(thread);
    if (thread_here->salt != 0 && module_kind_at(code) == MODULE_CHECKED) {
        for (uintptr_t at = start; at < end; at += shadow_step(at, end))
            if (!is_large || *shadow_page(shadow_leaf(at), at) != PAGE_UNTOUCHED)
                access_range(code, at, shadow_step(at, end), ACCESS_WRITE);
        thread_here->handoffs.count = 0; /* they would read the block */
    }
    shadow_remove_block(start);
    if (is_large)
        shadow_clear(start, known.size_bytes);
}

/* Looking up the allocator may itself allocate and free. The loader copes if that fails. */
static THREAD_LOCAL bool is_looking_up;

#define REAL_ALLOCATOR(name)                                                                       \
    __extension__({                                                                                \
        REAL_DEFINE(real_, name, NULL);                                                            \
        if (UNLIKELY(real_known(&real_) == NULL) && !is_looking_up) {                              \
            is_looking_up = true;                                                                  \
            real_find(&real_);                                                                     \
            is_looking_up = false;                                                                 \
        }                                                                                          \
        (__typeof__(&(name)))real_known(&real_);                                                   \
    })

static void *allocate(size_t size_bytes, uintptr_t code)
{
    void *(*const real)(size_t) = REAL_ALLOCATOR(malloc);
    return real != NULL ? allocated(real(size_bytes), size_bytes, code) : NULL;
}

HOOK(void *, malloc, (size_t size_bytes))
{
    return allocate(size_bytes, CALLER);
}

HOOK(void *, calloc, (size_t count, size_t size_bytes))
{
    void *(*const real)(size_t, size_t) = REAL_ALLOCATOR(calloc);
    return real != NULL ? allocated(real(count, size_bytes), count * size_bytes, CALLER) : NULL;
}

HOOK(void, free, (void *block))
{
    void (*const real)(void *) = REAL_ALLOCATOR(free);
    freeing(block, CALLER);
    if (real != NULL)
        real(block);
}

HOOK(void *, realloc, (void *block, size_t size_bytes))
{
    freeing(block, CALLER);
    return allocated(REAL(realloc)(block, size_bytes), size_bytes, CALLER);
}

#define WRAP_ALIGNED(name)                                                                         \
    HOOK(void *, name, (size_t alignment, size_t size_bytes))                                      \
    {                                                                                              \
        return allocated(REAL(name)(alignment, size_bytes), size_bytes, CALLER);                   \
    }

WRAP_ALIGNED(aligned_alloc)
WRAP_ALIGNED(memalign)

HOOK(void *, valloc, (size_t size_bytes))
{
    return allocated(REAL(valloc)(size_bytes), size_bytes, CALLER);
}

HOOK(int, posix_memalign, (void **block, size_t alignment, size_t size_bytes))
{
    const int error = REAL(posix_memalign)(block, alignment, size_bytes);
    if (error == 0)
        allocated(*block, size_bytes, CALLER);
    return error;
}

/* C++'s `new`, so that a block is named by the user's line. `new[]` jumps here. The real one is
 * left to call the handler and to throw. */
HOOK(void *, _Znwm, (size_t size_bytes))
{
    void *const block = allocate(size_bytes != 0 ? size_bytes : 1, CALLER);
    if (block != NULL)
        return block;
    void *(*const real)(size_t) = REAL(_Znwm);
    if (real == NULL)
        abort();
    return real(size_bytes);
}

static void *mapped(void *start, size_t size_bytes)
{
    if (start != MAP_FAILED)
        shadow_clear((uintptr_t)start, size_bytes);
    return start;
}

#define WRAP_MAP(name)                                                                             \
    HOOK(void *, name, (void *at, size_t size_bytes, int rights, int flags, int fd, off_t offset)) \
    {                                                                                              \
        return mapped(REAL(name)(at, size_bytes, rights, flags, fd, offset), size_bytes);          \
    }

WRAP_MAP(mmap)
WRAP_MAP(mmap64)

HOOK(int, munmap, (void *start, size_t size_bytes))
{
    IF_CHECKED (thread)
        handoffs_settle(thread);
    if (size_bytes >> ADDRESS_BITS == 0)
        mapped(start, size_bytes);
    return REAL(munmap)(start, size_bytes);
}
