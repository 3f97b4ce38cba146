#include "preload/mpi/bindings.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "preload/mpi/thread.h"

/* From version 6, Open MPI's library for mpi_f08 calls C itself, and not through that for mpif.h.
 */
static const char endings[][20] = {"_mpifh.so",    "_usempif08.so", "mpi_cxx.so", "mpifort.so",
                                   "mpichfort.so", "mpicxx.so",     "mpichcxx.so"};
enum { KINDS = sizeof endings / sizeof endings[0] };

/* Each is set as its library is loaded, and so before any call comes through that. */
static struct {
    uintptr_t begin, size_bytes;
} libraries[KINDS];

static size_t kind_of(const struct dl_phdr_info *module)
{
    size_t kind = 0;
    while (kind < KINDS && strstr(module->dlpi_name, endings[kind]) == NULL)
        kind++;
    return kind;
}

bool bindings_are_in(const struct dl_phdr_info *module)
{
    return kind_of(module) < KINDS;
}

void bindings_note(const struct dl_phdr_info *module)
{
    const size_t kind = kind_of(module);
    libraries[kind].begin = module->dlpi_addr;
    for (size_t i = 0; i < module->dlpi_phnum; i++)
        if (module->dlpi_phdr[i].p_type == PT_LOAD) /* They come in the order of their addresses. */
            libraries[kind].size_bytes =
                module->dlpi_phdr[i].p_vaddr + module->dlpi_phdr[i].p_memsz;
}

static bool is_in_bindings(const void *code)
{
    for (size_t kind = 0; kind < KINDS; kind++)
        if ((uintptr_t)code - libraries[kind].begin < libraries[kind].size_bytes)
            return true;
    return false;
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

ember_site bindings_site_behind(const void *caller)
{
    if (!is_in_bindings(caller))
        return ember_site_of_code(EMBER_CODE_RETURN, caller);
    if (!this_thread->knows_stack)
        learn_stack(&this_thread->sites);
    this_thread->knows_stack = true;
    return site_of_call(&this_thread->sites, caller, NULL);
}

bool bindings_name_in_c(const char *symbol, char *name, size_t size)
{
    static const char suffixes[][8] = {"_", "_", "_large", "_f08ts", "_f08", "_cptr"};
    if (strncmp(symbol, "mpi_", 4) != 0 || symbol[4] < 'a' || symbol[4] > 'z')
        return false;
    snprintf(name, size, "MPI_%c%s", symbol[4] - 'a' + 'A', symbol + 5);
    for (size_t i = 0; i < sizeof suffixes / sizeof suffixes[0]; i++) {
        const size_t length = strlen(name), suffix_length = strlen(suffixes[i]);
        if (length > suffix_length && strcmp(name + length - suffix_length, suffixes[i]) == 0)
            name[length - suffix_length] = '\0';
    }
    return true;
}
