#include "symbols/debug_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <glib.h>
#include <string.h>
#include <unistd.h>

bool debug_file_has_build_id(Dwfl_Module *module, const void *id, size_t id_bytes)
{
    const unsigned char *own = NULL;
    GElf_Addr where = 0;
    const int own_bytes = dwfl_module_build_id(module, &own, &where);
    return own_bytes > 0 && (size_t)own_bytes == id_bytes && memcmp(own, id, id_bytes) == 0;
}

/* A descriptor of `path` if that is a debug file of this very build, or else -1. */
static int open_debug_file(Dwfl_Module *module, const char *path)
{
    const int fd =
        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return -1;
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    const void *id = NULL;
    const ssize_t id_bytes = elf != NULL ? dwelf_elf_gnu_build_id(elf, &id) : -1;
    const bool matches = id_bytes > 0 && debug_file_has_build_id(module, id, (size_t)id_bytes);
    elf_end(elf);
    if (matches)
        return fd;
    close(fd);
    return -1;
}

int debug_file_find_locally(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base,
                            const char *file, const char *link, GElf_Word crc, char **found)
{
    int fd = dwfl_build_id_find_debuginfo(module, user, name, base, file, link, crc, found);
    if (fd >= 0 || link == NULL || file == NULL)
        return fd;

    static const struct {
        const char *before, *after;
    } places[] = {{"", ""}, {"", ".debug"}, {"/usr/lib/debug", ""}};
    g_autofree char *folder = g_path_get_dirname(file);
    for (size_t i = 0; i < G_N_ELEMENTS(places) && fd < 0; i++) {
        g_autofree char *path =
            g_build_filename(places[i].before, folder, places[i].after, link, NULL);
        fd = open_debug_file(module, path);
        if (fd >= 0)
            *found = g_steal_pointer(&path);
    }
    return fd;
}

/* libdw's standard search ends by asking the servers. */
int debug_file_find_or_download(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base,
                                const char *file, const char *link, GElf_Word crc, char **found)
{
    const int fd = debug_file_find_locally(module, user, name, base, file, link, crc, found);
    const char *servers = g_getenv("DEBUGINFOD_URLS");
    if (fd >= 0 || servers == NULL || servers[strspn(servers, " ")] == '\0')
        return fd;
    return dwfl_standard_find_debuginfo(module, user, name, base, file, link, crc, found);
}
