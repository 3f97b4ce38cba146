#include "recorder/preload.h"

#include <glib.h>
#include <string.h>

#include "base/install.h"

#define THREADS_LIBRARY "libtrace/preload/libemberline-threads.so"

/* The one for threads comes last, as the others call what it wraps. */
static const char *const libraries[] = {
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
