#include "preload/threads/checkers.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <gnu/libc-version.h>
#include <string.h>

#include "preload/imports.h"
#include "preload/threads/common.h"
#include "preload/threads/runtime.h"

/* Both sides must agree on the heap, on which threads and libraries exist, and on what is run at
 * exit. So these stay the sanitizer's. A name stands for all that start with it. */
static const char *const shared_with_sanitizer[] = {
    "malloc",
    "calloc",
    "realloc",
    "free",
    "pthread_create",
    "pthread_join",
    "dl",
    "__cxa_",
    "on_exit",
    "setenv",
    "unsetenv",
    "strdup",
    "strndup",
    "__register_atfork",
    "pthread_getattr_np",
    "pthread_attr_",
};

bool is_in_libc(const void *function)
{
    struct dl_find_object found, libc;
    return _dl_find_object((void *)function, &found) == 0 &&
           _dl_find_object((void *)gnu_get_libc_version(), &libc) == 0 &&
           found.dlfo_link_map == libc.dlfo_link_map;
}

static void *choose_libcs_own(const struct import *import, void *libc)
{
    if (!import->is_function || import->is_also_defined || is_in_libc(import->target))
        return NULL;
    for (size_t i = 0; i < sizeof shared_with_sanitizer / sizeof *shared_with_sanitizer; i++)
        if (strncmp(import->name, shared_with_sanitizer[i], strlen(shared_with_sanitizer[i])) == 0)
            return NULL;
    /* Asked only for what libc has, so that no failure is left for dlerror(). */
    struct dl_phdr_info module;
    return module_at(gnu_get_libc_version(), &module) &&
                   module_definition(&module, import->name) != NULL
               ? dlsym(libc, import->name)
               : NULL;
}

__attribute__((noinline)) static void bypass_sanitizer(void)
{
    void *const libc = dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD);
    struct dl_phdr_info module;
    for (size_t i = 0; libc != NULL && module_numbered(i, &module); i++)
        if (runtime_is_emberline(module.dlpi_name))
            imports_redirect_in(&module, choose_libcs_own, libc);
    if (libc != NULL)
        ember_bypass_sanitizer();
}

void checkers_hide_emberline(void)
{
    static atomic_bool is_done;
    if (atomic_load_explicit(&is_done, memory_order_relaxed) || atomic_exchange(&is_done, true))
        return;
    ember_hide_from_valgrind(&is_done);
    /* Each sanitizer that looks at memory replaces this function, and hardly anything else does. */
    if (!is_in_libc((const void *)strncasecmp))
        bypass_sanitizer();
}
