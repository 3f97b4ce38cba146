#include "preload/mpi/library.h"

/* These change only while modules are being loaded. Relaxed: whatever tells a thread that it may
 * call a new module also orders them. */
static const void *_Atomic library; /* an address within it */
static atomic_bool is_open_mpi;

/* How many modules were loaded with the program. All later ones share these. */
static _Atomic size_t initial_module_count;

struct search {
    const char *name;
    size_t index; /* of the module that is being looked at */
    bool is_past_preload;
    void *found;
};

static int find_first(struct dl_phdr_info *module, size_t size, void *user)
{
    (void)size;
    struct search *search = user;
    search->found = module_definition(module, search->name);
    return search->found != NULL;
}

void *library_first_definition(const char *name)
{
    struct search search = {.name = name};
    dl_iterate_phdr(find_first, &search);
    return search.found;
}

/* A plugin's own libraries are passed over, since other modules may not be able to see them. */
static int find_next(struct dl_phdr_info *module, size_t size, void *user)
{
    struct search *search = user;
    const bool is_shared_by_all = search->index++ < initial_module_count;
    const bool is_candidate =
        (search->is_past_preload && is_shared_by_all) || module_holds(module, library);
    search->is_past_preload |= module_holds(module, (const void *)library_function);
    return is_candidate && find_first(module, size, search);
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

bool library_find(void)
{
    if (initial_module_count == 0)
        dl_iterate_phdr(count_module, NULL);
    const void *const open_mpi = library_first_definition("ompi_mpi_init");
    is_open_mpi = open_mpi != NULL;
    library = open_mpi != NULL ? open_mpi : library_first_definition("PMPI_Init");
    return library != NULL;
}

bool library_is_open_mpi(void)
{
    return is_open_mpi;
}

void library_pin(void)
{
    real_beside("PMPI_Init", NULL, library);
}
