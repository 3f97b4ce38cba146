#include "preload/mpi/fortran.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <string.h>

#include "preload/threads/imports.h"
#include "preload/threads/site.h"

/* Set before MPI_Init returns, and so before any other call is followed. */
static uintptr_t library_begin, library_bytes;

static int find_library(struct dl_phdr_info *module, size_t size, void *found)
{
    (void)size;
    if (strstr(module->dlpi_name, "_mpifh.so") == NULL)
        return 0;
    *(struct dl_phdr_info *)found = *module;
    return 1;
}

static void *wrapper_for(const char *name, void *preload)
{
    return strncmp(name, "PMPI_", strlen("PMPI_")) == 0 ? dlsym(preload, name + 1) : NULL;
}

__attribute__((constructor)) void fortran_redirect(void)
{
    struct dl_phdr_info library;
    Dl_info self;
    if (library_bytes != 0 || dl_iterate_phdr(find_library, &library) == 0 ||
        dladdr(&library_begin, &self) == 0)
        return;
    void *preload = dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    if (preload != NULL)
        imports_redirect_in(&library, wrapper_for, preload);
    dlerror();

    library_begin = library.dlpi_addr;
    for (size_t i = 0; i < library.dlpi_phnum; i++)
        if (library.dlpi_phdr[i].p_type == PT_LOAD) /* They come in the order of their addresses. */
            library_bytes = library.dlpi_phdr[i].p_vaddr + library.dlpi_phdr[i].p_memsz;
}

static void learn_stack(void)
{
    pthread_attr_t attributes;
    void *bottom = NULL;
    size_t size_bytes = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0)
        return;
    if (pthread_attr_getstack(&attributes, &bottom, &size_bytes) == 0)
        site_set_stack((uintptr_t)bottom + size_bytes, size_bytes);
    pthread_attr_destroy(&attributes);
}

ember_site fortran_site_behind(const void *caller)
{
    static __thread bool knows_stack;
    if ((uintptr_t)caller - library_begin >= library_bytes)
        return ember_site_of_code(EMBER_CODE_RETURN, caller);
    if (!knows_stack)
        learn_stack();
    knows_stack = true;
    return site_of_call(caller, NULL);
}
