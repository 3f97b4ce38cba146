#include "preload/real.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>

/* The linker's bounds of the section in which each REAL() lists itself. */
extern struct real *__start_ember_real[] __attribute__((weak, visibility("hidden")));
extern struct real *__stop_ember_real[] __attribute__((weak, visibility("hidden")));

static bool in_one_module(const void *first, const void *second)
{
    Dl_info a;
    Dl_info b;
    return dladdr(first, &a) != 0 && dladdr(second, &b) != 0 && a.dli_fbase == b.dli_fbase;
}

static void *look_up(void *scope, const char *name, const char *version)
{
    void *plain = dlsym(scope, name);
    void *versioned = version != NULL ? dlvsym(scope, name, version) : NULL;
    /* The program must not find our failure there. Only a second call frees its text. */
    while (dlerror() != NULL)
        continue;

    /* dlvsym() passes by another preload, or a sanitizer, that wraps the name without a version. */
    if (plain == NULL ||
        (versioned != NULL && versioned != plain && in_one_module(plain, versioned)))
        return versioned;
    return plain;
}

/* A new reference to the loaded module that holds `address`, or NULL. */
static void *module_of(const void *address, int flags)
{
    Dl_info info;
    if (dladdr(address, &info) == 0)
        return NULL;
    void *module = dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD | flags);
    if (module == NULL)
        while (dlerror() != NULL)
            continue;
    return module;
}

void *real_next(const char *name, const char *version)
{
    const int saved_errno = errno;
    void *address = look_up(RTLD_NEXT, name, version);
    errno = saved_errno;
    return address;
}

void *real_beside(const char *name, const char *version, const void *caller)
{
    const int saved_errno = errno;
    void *address = NULL;
    void *module = module_of(caller, 0);
    if (module != NULL) {
        address = look_up(module, name, version);
        if (address != NULL)
            module_of(address, RTLD_NODELETE);
        dlclose(module);
    }
    errno = saved_errno;
    return address;
}

void *real_find(struct real *real)
{
    void *address = real_next(real->name, real->version);
    atomic_store_explicit(&real->address, address, memory_order_relaxed);
    return address;
}

void real_find_all(void)
{
    for (struct real **real = __start_ember_real; real != __stop_ember_real; real++)
        real_find(*real);
}
