/* Looks over what each module imports from libgomp: see loading.h. */
#include <string.h>

#include "preload/loading.h"
#include "preload/openmp/runtime.h"

/* Every runtime has this function, and no preload wraps it. */
static const char signature[] = "omp_get_thread_num";

/* These neither wait for a thread nor run the program's code on another. */
static const loading_pattern need_no_wrapper[] = {
    "GOMP_*alloc",
    "GOMP_*_static_worksharing*",
    "GOMP_PLUGIN_*",
    "GOMP_cancel*",
    "GOMP_doacross_*post",
    "GOMP_error",
    "GOMP_free",
    "GOMP_has_masked_thread_num",
    "GOMP_offload_*",
    "GOMP_ordered_end",
    "GOMP_scope_start",
    "GOMP_sections_end_nowait",
    "GOMP_target",
    "GOMP_target_*data",
    "GOMP_target_data_ext",
    "GOMP_target_map_indirect_ptr",
    "GOMP_target_update",
    "GOMP_task*_reduction_*",
    "GOMP_taskyield",
    "GOMP_teams",
    "GOMP_teams4",
    "GOMP_teams_reg",
    "GOMP_warning",
};

/* GCC 17's barrier, which is also told what kind it is. This wrapper has no symbol version, and is
 * reached by redirecting the import, so that it serves whichever version the function is given. */
WRAPPER_NAME(GOMP_barrier_ext, "GOMP_barrier_ext");
static void wrap_GOMP_barrier_ext(uintptr_t kind)
{
    FIND_GOMP(GOMP_barrier_ext, (kind));
    barrier_begin(REAL_CALLER);
    real(kind);
    barrier_end(true);
}

/* A tool that defines the function ahead of the runtime keeps its calls. */
static void *choose_wrapper(const struct import *import, void *unused)
{
    (void)unused;
    struct dl_phdr_info first;
    if (import->is_also_defined || import->target == NULL ||
        strcmp(import->name, name_of_GOMP_barrier_ext) != 0)
        return NULL;
    return module_defining(import->name, &first) && module_definition(&first, signature) != NULL
               ? (void *)wrap_GOMP_barrier_ext
               : NULL;
}

bool loading_finds_runtime(void)
{
    struct dl_phdr_info runtime;
    return module_defining(signature, &runtime);
}

void loading_redirect(const struct dl_phdr_info *module)
{
    imports_redirect_in(module, choose_wrapper, NULL);
}

bool loading_is_unknown(const struct dl_phdr_info *module, const char *name)
{
    (void)module;
    if (strncmp(name, "GOMP_", strlen("GOMP_")) != 0)
        return false;
    for (const char *const *wrapped = __start_ember_openmp; wrapped != __stop_ember_openmp;
         wrapped++)
        if (strcmp(name, *wrapped) == 0)
            return false;
    return !loading_matches(name, need_no_wrapper,
                            sizeof need_no_wrapper / sizeof need_no_wrapper[0]);
}
