#include "record/host/forward.h"

#include <dlfcn.h>
#include <stddef.h>

struct ember_forward ember_forward;

/* A plugin that holds this copy must outlive the flush thread and the threads' destructors. The
 * linker warns of any mention of dlopen in a static program, so it is looked up. */
static void pin(void)
{
    __typeof__(dlopen) *const open = (__typeof__(dlopen) *)dlsym(RTLD_DEFAULT, "dlopen");
    Dl_info module;
    if (open != NULL && dladdr(&ember_forward, &module) != 0)
        open(module.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
    while (dlerror() != NULL) /* the second call frees the text */
        continue;
}

bool ember_forward_start(void)
{
    const uint32_t *const classes = dlsym(RTLD_DEFAULT, "ember_classes_v1");
    if (classes == NULL || classes == &ember_classes_v1) {
        pin();
        return false;
    }
#define FIND(name) .name = (__typeof__(ember_forward.name))dlsym(RTLD_DEFAULT, "ember_" #name "_v1")
    ember_forward = (struct ember_forward){FIND(put),  FIND(spawn), FIND(text),
                                           FIND(site), FIND(gc),    FIND(flush)};
    /* Pairs with the loads in the inline path, after which a thread calls through the table. */
    __atomic_store_n(&ember_classes_v1, __atomic_load_n(classes, __ATOMIC_RELAXED),
                     __ATOMIC_RELEASE);
    return true;
}
