/* Gets the program's MPI calls to the wrappers, none of which is exported.
 *
 * MPI libraries have no symbol versions, so an exported MPI_Finalize would be found by any program
 * that tests for one. Instead, each module's imports are redirected as the module is loaded, and
 * only if they would have reached an MPI library. */
#include <stdio.h>
#include <string.h>

#include "preload/loading.h"
#include "preload/mpi/bindings.h"
#include "preload/mpi/foreign.h"
#include "preload/mpi/library.h"

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static const struct wrappers *library_wrappers(void)
{
    const enum library_family family = library_family();
    const struct wrappers *const wrappers = family == LIBRARY_OPEN_MPI ? &open_mpi_wrappers
                                            : family == LIBRARY_MPICH  ? &mpich_wrappers
                                                                       : NULL;
    return wrappers != NULL ? wrappers : &foreign_wrappers;
}

static void *choose_wrapper(const struct import *import, void *user)
{
    const struct dl_phdr_info *module = user;
    const char *const name = import->name;
    if (import->is_also_defined ||
        (!starts_with(name, "MPI") && !starts_with(name, "PMI") && !starts_with(name, "PMPI")))
        return NULL;
    if (starts_with(name, "PMPI"))
        return bindings_are_in(module) && library_function(name + 1) != NULL
                   ? library_wrappers()->find(name + 1)
                   : NULL;
    void *const wrapper = library_wrappers()->find(name);
    if (wrapper == NULL)
        return NULL;

    /* The wrapper must pass the call on to where it would have gone. So a tool in the executable
     * or in the user's LD_PRELOAD keeps its calls, as does a plugin with an MPI of its own. */
    const void *const first = library_first_definition(name);
    if (first == NULL || (starts_with(name, "MPI") && first != library_function(name)))
        return NULL;
    const bool is_unbound = module_holds(module, import->target);
    return is_unbound || import->target == first ? wrapper : NULL;
}

bool loading_finds_runtime(void)
{
    return library_find();
}

void loading_redirect(const struct dl_phdr_info *module)
{
    if (bindings_are_in(module))
        bindings_note(module);
    imports_redirect_in(module, choose_wrapper, (void *)module);
}

/* The bindings import every function, so it is a Fortran program's own imports that count. A name
 * that has no PMPI_ twin is a constant, a callback, or something of the program's. */
bool loading_is_unknown(const struct dl_phdr_info *module, const char *name)
{
    char twin[80] = "P";
    char *const function = twin + 1;
    if (starts_with(name, "MPI"))
        snprintf(function, sizeof twin - 1, "%s", name);
    else if (!bindings_name_in_c(name, function, sizeof twin - 1))
        return false;
    const struct wrappers *const wrappers = library_wrappers();
    return !bindings_are_in(module) && wrappers->find(function) == NULL &&
           !wrappers->is_local(function) && library_function(twin) != NULL;
}
