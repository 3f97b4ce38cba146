#include "preload/mpi/library.h"

#include <dlfcn.h>

/* Relaxed: any caller of MPI will do. */
static const void *_Atomic first_caller;

void library_note_caller(const void *caller)
{
    if (atomic_load_explicit(&first_caller, memory_order_relaxed) == NULL)
        atomic_store_explicit(&first_caller, caller, memory_order_relaxed);
}

static void *beside_caller(const char *name)
{
    return real_beside(name, NULL, atomic_load_explicit(&first_caller, memory_order_relaxed));
}

void *library_function(const char *name)
{
    void *address = real_next(name, NULL);
    return address != NULL ? address : beside_caller(name);
}

void *library_variable(const char *name)
{
    /* Not the next definition: the executable may hold the copy that everybody uses. */
    void *address = dlsym(RTLD_DEFAULT, name);
    if (address != NULL)
        return address;
    while (dlerror() != NULL)
        continue;
    return beside_caller(name);
}
