#include "record/host/forward.h"

#include <dlfcn.h>
#include <stddef.h>

#include "record/emit.h"

struct ember_forward ember_forward;

/* The program must not find our failure in dlerror(). Only a second call frees the text. */
static void clear_loader_error(void)
{
    while (dlerror() != NULL)
        continue;
}

#ifdef EMBER_STATIC_

/* A plugin that holds this copy must outlive the flush thread and the threads' destructors. The
 * linker warns of any mention of dlopen in a static program, so it is looked up. */
static void pin(void)
{
    __typeof__(dlopen) *const open = (__typeof__(dlopen) *)dlsym(RTLD_DEFAULT, "dlopen");
    Dl_info module;
    if (open != NULL && dladdr(&ember_forward, &module) != 0)
        open(module.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

/* Returns whether another copy records, and if so, sets the scope in which dlsym() finds it. */
static bool find_other_copy(void **scope)
{
    const uint32_t *const classes = dlsym(RTLD_DEFAULT, "ember_classes_v1");
    *scope = RTLD_DEFAULT;
    if (classes != NULL && classes != &ember_classes_v1)
        return true;
    pin();
    return false;
}

#else

static bool find_other_copy(void **scope)
{
    /* Not RTLD_DEFAULT, which under RTLD_DEEPBIND would search this copy first. */
    *scope = dlopen(NULL, RTLD_LAZY);
    bool (*const start)(void) = (bool (*)(void))dlvsym(*scope, "ember_start", "EMBERLINE_PRIVATE");
    Dl_info first, own;
    if (start == NULL || dladdr((void *)start, &first) == 0 || dladdr(&ember_forward, &own) == 0 ||
        first.dli_fbase == own.dli_fbase)
        return false;

    /* The other copy's constructor may not have run yet, and the two may share this flag. */
    ember_inside = false;
    start();
    ember_inside = true;
    return true;
}

#endif

bool ember_forward_start(void)
{
    void *scope = NULL;
    const bool forwards = find_other_copy(&scope);
    clear_loader_error();
    if (!forwards)
        return false;
#define FIND(name) .name = (__typeof__(ember_forward.name))dlsym(scope, "ember_" #name "_v1")
    ember_forward = (struct ember_forward){FIND(put),  FIND(spawn), FIND(text),
                                           FIND(site), FIND(gc),    FIND(flush)};
    const uint32_t *const classes = dlsym(scope, "ember_classes_v1");
    /* Pairs with the loads in the inline path, after which a thread calls through the table. */
    __atomic_store_n(&ember_classes_v1, __atomic_load_n(classes, __ATOMIC_RELAXED),
                     __ATOMIC_RELEASE);
    return true;
}
