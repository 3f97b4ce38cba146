#include "recorder/preload.h"

#include <dlfcn.h>
#include <glib.h>
#include <string.h>

#include "base/install.h"

#define API_LIBRARY "libemberline.so.0"
#define THREADS_LIBRARY "libtrace/preload/libemberline-threads.so"

/* The recorder is named, so that it comes ahead of a libemberline.so that the program links. The
 * library for threads comes last, as the others call what it wraps. */
static const char *const libraries[] = {
    "libtrace/record/libemberline-recorder.so",
    "libtrace/preload/openmp/libemberline-openmp.so",
    "libtrace/preload/mpi/libemberline-mpi.so",
    THREADS_LIBRARY,
};

static char **append(char **envp, const char *name, const char *item)
{
    const char *const given = g_environ_getenv(envp, name);
    g_autofree char *list =
        given != NULL && given[0] != 0 ? g_strconcat(given, ":", item, NULL) : g_strdup(item);
    return g_environ_setenv(envp, name, list, TRUE);
}

/* A binding for another language opens libemberline.so.0 by its name, and under `record` that works
 * wherever emberline is installed. The folder that is added holds no library but emberline's. */
static char **make_library_findable(char **envp)
{
    /* With RTLD_NOLOAD, it is an error only if the search finds no file. */
    dlerror();
    if (dlopen(API_LIBRARY, RTLD_LAZY | RTLD_NOLOAD) != NULL || dlerror() == NULL)
        return envp;
    g_autofree char *path = install_find("libtrace/record/" API_LIBRARY);
    g_autofree char *folder = path != NULL ? g_path_get_dirname(path) : NULL;
    return folder != NULL && strpbrk(folder, ":;") == NULL ? append(envp, "LD_LIBRARY_PATH", folder)
                                                           : envp;
}

char **preload_add(char **envp)
{
    for (size_t i = 0; i < G_N_ELEMENTS(libraries); i++) {
        g_autofree char *path = install_find(libraries[i]);
        if (path == NULL || strchr(path, ':') != NULL)
            continue;
        const char *name = path;
        /* A space would split the path in LD_PRELOAD, but does not in the list of folders. */
        if (strchr(path, ' ') != NULL) {
            g_autofree char *folder = g_path_get_dirname(path);
            envp = append(envp, "LD_LIBRARY_PATH", folder);
            name = strrchr(path, '/') + 1;
        }
        envp = append(envp, "LD_PRELOAD", name);
    }
    envp = make_library_findable(envp);
    /* For a libomp that is linked statically. */
    g_autofree char *tool = install_find("libtrace/preload/openmp/libemberline-ompt.so");
    if (tool != NULL && strchr(tool, ':') == NULL)
        envp = append(envp, "OMP_TOOL_LIBRARIES", tool);
    /* Or else a program built with AddressSanitizer refuses to start after another library. */
    return append(envp, "ASAN_OPTIONS", "verify_asan_link_order=0");
}

const char *preload_installation_fault(void)
{
    g_autofree char *library = install_find(THREADS_LIBRARY);
    if (library == NULL)
        return "libemberline-threads.so is missing: install emberline again.";
    if (strchr(library, ':') != NULL)
        return "Install emberline in a folder with no colon in its name.";
    return NULL;
}
