#include "preload/mpi/redirect.h"

#include <dlfcn.h>
#include <string.h>

#include "preload/mpi/fortran.h"
#include "preload/mpi/library.h"

/* The linker's bounds of the section in which each WRAPPER() lists itself. */
extern const struct wrapper __start_ember_mpi[] __attribute__((visibility("hidden")));
extern const struct wrapper __stop_ember_mpi[] __attribute__((visibility("hidden")));

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Under another MPI library only the start is wrapped, to say that the rest is not recorded. */
static void *wrapper_named(const char *name)
{
    if (!library_is_open_mpi() && !starts_with(name, "MPI_Init"))
        return NULL;
    for (const struct wrapper *wrapper = __start_ember_mpi; wrapper != __stop_ember_mpi; wrapper++)
        if (strcmp(name, wrapper->name) == 0)
            return wrapper->function;
    return NULL;
}

static void *choose_wrapper(const struct import *import, void *user)
{
    const struct dl_phdr_info *module = user;
    const char *const name = import->name;
    if (import->is_also_defined || (name[0] != 'M' && name[0] != 'P'))
        return NULL;
    if (starts_with(name, "PMPI_"))
        return fortran_is_library(module) ? wrapper_named(name + 1) : NULL;
    void *const wrapper = wrapper_named(name);
    if (wrapper == NULL)
        return NULL;

    /* The wrapper must pass the call on to where it would have gone. So a tool in the executable
     * or in the user's LD_PRELOAD keeps its calls, as does a plugin with an MPI of its own. */
    const void *const first = library_first_definition(name);
    if (first == NULL || (starts_with(name, "MPI_") && first != library_function(name)))
        return NULL;
    const bool is_unbound = module_holds(module, import->target);
    return is_unbound || import->target == first ? wrapper : NULL;
}

struct walk {
    unsigned long long load_count; /* the loader's, since the process began */
    size_t module_count;
    size_t skip_count; /* of modules that have been redirected before */
    bool is_loading;   /* another thread has mapped a module, and not yet relocated it */
};

static int read_load_count(struct dl_phdr_info *module, size_t size, void *user)
{
    (void)size;
    ((struct walk *)user)->load_count = module->dlpi_adds;
    return 1;
}

static int count_module(struct dl_phdr_info *module, size_t size, void *user)
{
    (void)module, (void)size;
    ((struct walk *)user)->module_count++;
    return 0;
}

static int redirect_module(struct dl_phdr_info *module, size_t size, void *user)
{
    (void)size;
    struct walk *walk = user;
    struct dl_find_object found;
    if (walk->skip_count > 0) {
        walk->skip_count--;
    } else if (module_holds(module, module->dlpi_phdr) &&
               _dl_find_object((void *)module->dlpi_phdr, &found) != 0) {
        walk->is_loading = true;
    } else {
        if (fortran_is_library(module))
            fortran_note_library(module);
        imports_redirect_in(module, choose_wrapper, module);
    }
    return 0;
}

/* Redirects the modules that were loaded since the last call, which are the last in the loader's
 * list. When the MPI library is among them, the earlier ones are redirected too. */
static void redirect_new_modules(void)
{
    static _Atomic unsigned long long known_load_count;
    static atomic_bool had_library;

    struct walk walk = {0};
    dl_iterate_phdr(read_load_count, &walk);
    const unsigned long long new_count = walk.load_count - known_load_count;
    if (new_count == 0)
        return;
    const bool has_library = library_find();
    if (has_library) {
        dl_iterate_phdr(count_module, &walk);
        if (had_library && new_count < walk.module_count)
            walk.skip_count = walk.module_count - (size_t)new_count;
        dl_iterate_phdr(redirect_module, &walk);
    }
    if (!walk.is_loading) {
        known_load_count = walk.load_count;
        had_library = has_library;
    }
}

/* Every module's start-up code calls __gmon_start__ if there is one, after the loader has relocated
 * the module and before its constructors run. That is the one notice of a dlopen() that we can get:
 * wrapping dlopen() itself would change which folders it searches. The symbol has the first version
 * of versions.map, but not as its default, so these calls bind to it and dlsym() does not. */
REAL_EXPORT void wrap___gmon_start__(void);
REAL_EXPORT_AS(wrap___gmon_start__, "__gmon_start__@EMBERLINE_LOADING");
REAL_EXPORT void wrap___gmon_start__(void)
{
    redirect_new_modules();
}

/* A program that was built for gprof has a __gmon_start__ of its own. */
__attribute__((constructor)) static void redirect_at_start(void)
{
    redirect_new_modules();
}
