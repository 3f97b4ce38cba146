#include "preload/real.h"

#include <dlfcn.h>
#include <errno.h>

static void *look_up(void *scope, const char *name, const char *version)
{
    void *address = version != NULL ? dlvsym(scope, name, version) : NULL;
    if (address == NULL)
        address = dlsym(scope, name);
    if (address == NULL)
        dlerror(); /* The program must not find our failure there. */
    return address;
}

/* A new reference to the loaded module that holds `address`, or NULL. */
static void *module_of(const void *address, int flags)
{
    Dl_info info;
    if (dladdr(address, &info) == 0)
        return NULL;
    void *module = dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD | flags);
    if (module == NULL)
        dlerror();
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
