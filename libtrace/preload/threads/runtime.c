#include "preload/threads/runtime.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

static const struct {
    const char *stem;
    enum runtime runtime;
} libraries[] = {
    {"libgomp", RUNTIME_OPENMP},
    {"libomp", RUNTIME_OPENMP},
    {"libiomp5", RUNTIME_OPENMP},
    {"libgc", RUNTIME_BOEHM},
};

enum runtime runtime_at(const void *code)
{
    struct dl_find_object found;
    if (_dl_find_object((void *)code, &found) != 0)
        return RUNTIME_NONE;
    const char *path = found.dlfo_link_map->l_name;
    const char *slash = strrchr(path, '/');
    const char *name = slash != NULL ? slash + 1 : path;

    /* A bundled copy has a name like libgomp-a34b3233.so.1. */
    const size_t length = strcspn(name, ".-");
    for (size_t i = 0; i < sizeof libraries / sizeof libraries[0]; i++)
        if (strncmp(name, libraries[i].stem, length) == 0 && libraries[i].stem[length] == '\0')
            return libraries[i].runtime;
    return RUNTIME_NONE;
}
