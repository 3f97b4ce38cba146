#include "preload/mpi/library.h"

#include <string.h>

/* These change only while modules are being loaded. Relaxed: whatever tells a thread that it may
 * call a new module also orders them. */
static const void *_Atomic library; /* an address within it */
static _Atomic enum library_family family;

/* How many modules were loaded with the program. All later ones share these. */
static _Atomic size_t initial_module_count;

struct search {
    const char *name;
    size_t index; /* of the module that is being looked at */
    bool is_past_preload;
    void *found;
};

void *library_first_definition(const char *name)
{
    struct dl_phdr_info module;
    return module_defining(name, &module) ? module_definition(&module, name) : NULL;
}

/* A plugin's own libraries are passed over, since other modules may not be able to see them. */
static int find_next(struct dl_phdr_info *module, size_t size, void *user)
{
    (void)size;
    struct search *search = user;
    const bool is_shared_by_all = search->index++ < initial_module_count;
    const bool is_candidate =
        (search->is_past_preload && is_shared_by_all) || module_holds(module, library);
    search->is_past_preload |= module_holds(module, (const void *)library_function);
    if (is_candidate)
        search->found = module_definition(module, search->name);
    return search->found != NULL;
}

void *library_function(const char *name)
{
    struct search search = {.name = name};
    dl_iterate_phdr(find_next, &search);
    return search.found;
}

static int count_module(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)module, (void)size, (void)unused;
    initial_module_count++;
    return 0;
}

/* From version 6, Open MPI's functions and its workings are in two modules. The library with the
 * standard's own ABI has other handles than either family's usual one. */
static enum library_family family_of(const struct dl_phdr_info *module)
{
    if (strstr(module->dlpi_name, "mpi_abi") != NULL ||
        module_definition(module, "PMPI_Type_size_x") == NULL)
        return LIBRARY_OTHER;
    if (module_definition(module, "MPIR_Dup_fn") != NULL)
        return LIBRARY_MPICH;
    if (module_definition(module, "ompi_mpi_init") != NULL ||
        module_imports(module, "ompi_mpi_init"))
        return LIBRARY_OPEN_MPI;
    return LIBRARY_OTHER;
}

struct candidate {
    const void *address;
    enum library_family family;
};

/* Takes the first library of a known family, or else the first of all. */
static int consider(struct dl_phdr_info *module, size_t size, void *user)
{
    (void)size;
    struct candidate *const best = user;
    const void *const address = module_definition(module, "PMPI_Init");
    if (address == NULL)
        return 0;
    best->family = family_of(module);
    if (best->address == NULL || best->family != LIBRARY_OTHER)
        best->address = address;
    return best->family != LIBRARY_OTHER;
}

bool library_find(void)
{
    if (initial_module_count == 0)
        dl_iterate_phdr(count_module, NULL);
    struct candidate best = {NULL, LIBRARY_OTHER};
    dl_iterate_phdr(consider, &best);
    family = best.family;
    library = best.address;
    return best.address != NULL;
}

enum library_family library_family(void)
{
    return family;
}

void *library_fill(void *_Atomic *cache, void *(*find)(const char *), const char *name)
{
    void *const address = find(name);
    atomic_store_explicit(cache, address, memory_order_relaxed);
    return address;
}

void library_pin(void)
{
    real_beside("PMPI_Init", NULL, library);
}
