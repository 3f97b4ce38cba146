#include "preload/mpi/fortran.h"

#include <pthread.h>
#include <string.h>

#include "preload/mpi/thread.h"

/* Set as the library is loaded, and so before any call comes through it. */
static uintptr_t library_begin, library_bytes;

bool fortran_is_library(const struct dl_phdr_info *module)
{
    return strstr(module->dlpi_name, "_mpifh.so") != NULL;
}

void fortran_note_library(const struct dl_phdr_info *module)
{
    library_begin = module->dlpi_addr;
    for (size_t i = 0; i < module->dlpi_phnum; i++)
        if (module->dlpi_phdr[i].p_type == PT_LOAD) /* They come in the order of their addresses. */
            library_bytes = module->dlpi_phdr[i].p_vaddr + module->dlpi_phdr[i].p_memsz;
}

static void learn_stack(struct site_cache *sites)
{
    pthread_attr_t attributes;
    void *bottom = NULL;
    size_t size_bytes = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0)
        return;
    if (pthread_attr_getstack(&attributes, &bottom, &size_bytes) == 0)
        site_set_stack(sites, (uintptr_t)bottom + size_bytes, size_bytes);
    pthread_attr_destroy(&attributes);
}

ember_site fortran_site_behind(const void *caller)
{
    if ((uintptr_t)caller - library_begin >= library_bytes)
        return ember_site_of_code(EMBER_CODE_RETURN, caller);
    if (!this_thread->knows_stack)
        learn_stack(&this_thread->sites);
    this_thread->knows_stack = true;
    return site_of_call(&this_thread->sites, caller, NULL);
}
