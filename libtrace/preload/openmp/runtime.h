/* Wraps a runtime's entry points, and finds the runtime that a call was meant for.
 *
 * Most programs have one, which all modules share. But each plugin opened with RTLD_LOCAL may bring
 * its own, as Python's packages do, and must go on using it. A runtime's functions are all looked
 * up together, by the first thread to call one: that may be in a constructor, with the loader's
 * lock held, and its team could then look up nothing. */
#ifndef EMBER_PRELOAD_OPENMP_RUNTIME_H
#define EMBER_PRELOAD_OPENMP_RUNTIME_H

#include "preload/openmp/gomp_abi.h"
#include "preload/openmp/team.h"
#include "preload/real.h"

/* The entry points that GCC's code calls, and those that Clang's does. libomp has both. */
enum family { FAMILY_GOMP, FAMILY_KMP, FAMILY_COUNT };

struct runtime {
    const void *address; /* of the function by which its family is recognised */
    const struct runtime *next;
    bool has_ompt; /* it reports through OMPT, so the wrappers of GCC's entry points only pass on */
    int (*thread_number)(void);
    int (*team_size)(void);
    int (*device_count)(void);
    void (*get_schedule)(uint32_t *kind, int *chunk);
    void *functions[]; /* in the order of their names */
};

/* The release that stores one pairs with the acquire below. */
extern const struct runtime *_Atomic runtime_shared[FAMILY_COUNT];

/* The runtime whose region this thread is in, or NULL. It serves a body's tail calls. */
extern THREAD_LOCAL const struct runtime *runtime_here;

const struct runtime *runtime_find(enum family family, const void *code);
__attribute__((cold)) void *runtime_find_missing(const char *name, const void *code);

/* `code` is an address in the calling module. */
static inline const struct runtime *runtime_of(enum family family, const void *code)
{
    const struct runtime *runtime =
        atomic_load_explicit(&runtime_shared[family], memory_order_acquire);
    return UNLIKELY(runtime == NULL) ? runtime_find(family, code) : runtime;
}

/* Whether the program has called a wrapper for a runtime that reports through OMPT. */
bool runtime_with_ompt_was_called(void);

/* Ends the program if there is no memory, as the runtime would in the same call. */
void *runtime_allocate(size_t size_bytes);

/* Replaces SCHEDULE_RUNTIME by what it stands for now. */
enum schedule runtime_schedule(const struct runtime *runtime, enum schedule schedule);

/* The linker gathers the names of all wrappers between these. */
extern const char *const __start_ember_openmp[] __attribute__((visibility("hidden")));
extern const char *const __stop_ember_openmp[] __attribute__((visibility("hidden")));

static inline void *runtime_function(const struct runtime *runtime, const char *const *name,
                                     const void *code)
{
    const size_t index = ((uintptr_t)name - (uintptr_t)__start_ember_openmp) / sizeof *name;
    void *function = runtime->functions[index];
    return UNLIKELY(function == NULL) ? runtime_find_missing(*name, code) : function;
}

#define WRAPPER_NAME(name, symbol)                                                                 \
    static const char *const name_of_##name __attribute__((used, section("ember_openmp"))) = symbol

/* Starts the definition of a wrapper, which only callers linked against that version can see. */
#define WRAPPER(type, name, version, parameters) WRAPPER_AS(type, name, #name, version, parameters)
#define WRAPPER_AS(type, name, symbol, version, parameters)                                        \
    WRAPPER_NAME(name, symbol);                                                                    \
    REAL_EXPORT type wrap_##name parameters;                                                       \
    REAL_EXPORT_AS(wrap_##name, symbol "@" version);                                               \
    REAL_EXPORT type wrap_##name parameters

/* In a wrapper: declares `runtime`, and `real`, the function that it wraps. */
#define FIND_REAL(family, name, code)                                                              \
    const struct runtime *const runtime = runtime_of(family, code);                                \
    __typeof__(&wrap_##name) const real =                                                          \
        (__typeof__(&wrap_##name))runtime_function(runtime, &name_of_##name, code)

/* The same for GCC's entry points, where it also passes on a call that OMPT will report. */
#define FIND_GOMP(name, arguments)                                                                 \
    FIND_REAL(FAMILY_GOMP, name, REAL_CALLER);                                                     \
    if (UNLIKELY(runtime->has_ompt))                                                               \
    return real arguments

/* And for those that take a construct's `body`, which names it better than the caller does. */
#define FIND_GOMP_WITH_BODY(name, arguments)                                                       \
    FIND_REAL(FAMILY_GOMP, name, (const void *)body);                                              \
    if (UNLIKELY(runtime->has_ompt))                                                               \
    return construct_top()->next_body = (const void *)body, real arguments

#endif
