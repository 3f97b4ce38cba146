/* Finds the definition that a call would have reached, had a preload not wrapped it.
 *
 * Nothing here needs a constructor to have run. Any thread may call it, and errno is kept. A
 * look-up takes the loader's lock and discards a pending dlerror(), so do each once, and early if
 * you can.
 *
 * A preload must not make a program believe that it has a library that it lacks. Export a wrapper
 * for anything outside libc with REAL_EXPORT_AS(), which only a caller that was linked against the
 * real library can see. For a library without symbol versions, see imports.h. */
#ifndef EMBER_PRELOAD_REAL_H
#define EMBER_PRELOAD_REAL_H

#include <stdatomic.h>
#include <stddef.h>

/* Preloads are built with hidden symbols. This marks a wrapper that any caller may bind to. */
#define REAL_EXPORT __attribute__((visibility("default")))

/* Exports `wrapper`, itself marked REAL_EXPORT, as "name@VERSION". With one @ the version is not
 * the default, so weak references and dlsym() pass it by. The version script must have a node for
 * it, after an empty first node, because the loader binds plain references to the first. */
#define REAL_EXPORT_AS(wrapper, versioned_name) __asm__(".symver " #wrapper ", " versioned_name)

/* In a wrapper's own body: the address that it will return to. */
#define REAL_CALLER __builtin_extract_return_addr(__builtin_return_address(0))

/* The next definition among the libraries that all modules share, or NULL. It is the same for every
 * caller. A `version` that is NULL, or that no library has, means the default one. */
void *real_next(const char *name, const char *version);

/* The definition among the libraries of the module that holds `caller`, or NULL. This finds one
 * that came with a plugin opened with RTLD_LOCAL, and pins it so that the address stays valid. Two
 * plugins may each bring their own, so the answer holds for that module only. After a tail call the
 * return address is in another module: prefer an address that is surely the caller's, such as a
 * callback. */
void *real_beside(const char *name, const char *version, const void *caller);

/* Does the look-up of every REAL() in this preload. Call it from the constructor. */
void real_find_all(void);

struct real {
    void *_Atomic address; /* relaxed: racing threads store the same, and it points at code */
    const char *name, *version;
};

void *real_find(struct real *real);

/* Defines a variable that keeps the look-up of a function. */
#define REAL_DEFINE(variable, name, version)                                                       \
    static struct real variable = {NULL, #name, version};                                          \
    static struct real *listed_##variable __attribute__((used, section("ember_real"))) = &variable

/* NULL if the look-up has not been done. */
static inline void *real_known(struct real *real)
{
    return atomic_load_explicit(&real->address, memory_order_relaxed);
}

static inline void *real_get(struct real *real)
{
    void *const found = real_known(real);
    return __builtin_expect(found != NULL, 1) ? found : real_find(real);
}

/* real_next() with the function's own type, looked up once for each place that it is written. */
#define REAL_VERSION(name, version)                                                                \
    __extension__({                                                                                \
        REAL_DEFINE(real_, name, version);                                                         \
        (__typeof__(&(name)))real_get(&real_);                                                     \
    })
#define REAL(name) REAL_VERSION(name, NULL)

#endif
