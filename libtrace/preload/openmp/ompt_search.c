#include "preload/openmp/ompt_search.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "preload/imports.h"
#include "preload/openmp/site.h"

static struct ompt_tool *ask(void *starter, const struct ompt_request *request)
{
    while (dlerror() != NULL)
        continue;
    if (starter == NULL)
        return NULL;
    return ((ompt_starter *)starter)(request->openmp_version, request->runtime_version);
}

static int has_tool(struct dl_phdr_info *module, size_t size, void *runtime)
{
    (void)size;
    const void *const starter = module_definition(module, "ompt_start_tool");
    return starter != NULL && !site_is_own(starter) && !module_holds(module, runtime);
}

/* A runtime that came with a plugin finds a tool among that plugin's libraries. The plugin is the
 * earliest module that has the runtime among its own. */
static void *starter_in_plugin(const void *runtime)
{
    struct dl_phdr_info libomp, module;
    if (dl_iterate_phdr(has_tool, (void *)runtime) == 0 || !module_at(runtime, &libomp))
        return NULL;
    for (size_t i = 0; module_numbered(i, &module); i++)
        if (module_holds(&libomp, real_beside("__kmpc_fork_call", NULL, module.dlpi_phdr)))
            return real_beside("ompt_start_tool", NULL, module.dlpi_phdr);
    return NULL;
}

struct ompt_tool *ompt_search_process(const struct ompt_request *request)
{
    void *const shared = dlsym(RTLD_DEFAULT, "ompt_start_tool"); /* which passes ours by */
    return ask(shared != NULL ? shared : starter_in_plugin(request->runtime), request);
}

/* The folders in which the loader searches for a module's libraries, or NULL. Free it. */
static Dl_serinfo *search_path_of(const void *address)
{
    struct dl_find_object found;
    Dl_serinfo size;
    if (_dl_find_object((void *)address, &found) != 0 ||
        dlinfo(found.dlfo_link_map, RTLD_DI_SERINFOSIZE, &size) != 0)
        return NULL;
    Dl_serinfo *const path = malloc(size.dls_size);
    if (path != NULL) {
        *path = size;
        dlinfo(found.dlfo_link_map, RTLD_DI_SERINFO, path);
    }
    return path;
}

/* Opens a library as the runtime would have, which looks in its own run path too. */
static void *open_library(const char *name, const void *runtime)
{
    Dl_serinfo *const folders = strchr(name, '/') == NULL ? search_path_of(runtime) : NULL;
    void *library = NULL;
    for (size_t i = 0; folders != NULL && i < folders->dls_cnt && library == NULL; i++) {
        char *path = NULL;
        if (asprintf(&path, "%s/%s", folders->dls_serpath[i].dls_name, name) < 0)
            break;
        library = dlopen(path, RTLD_LAZY);
        free(path);
    }
    free(folders);
    return library != NULL ? library : dlopen(name, RTLD_LAZY);
}

static struct ompt_tool *ask_library(const char *name, const struct ompt_request *request)
{
    void *const library = open_library(name, request->runtime);
    struct ompt_tool *const tool =
        ask(library != NULL ? dlsym(library, "ompt_start_tool") : NULL, request);
    if (tool == NULL && library != NULL)
        dlclose(library);
    return tool;
}

struct ompt_tool *ompt_search_libraries(const struct ompt_request *request, bool after_ours)
{
    const char *const given = getenv("OMP_TOOL_LIBRARIES");
    char *const list = strdup(given != NULL ? given : "");
    struct ompt_tool *tool = NULL;
    bool skips = after_ours;
    for (char *rest = list; rest != NULL && tool == NULL;) {
        const char *const name = strsep(&rest, ":");
        if (strstr(name, "libemberline-") != NULL)
            skips = false;
        else if (!skips && name[0] != '\0')
            tool = ask_library(name, request);
    }
    free(list);
    return tool != NULL ? tool : ask_library("libarcher.so", request);
}
