#include "symbols/module.h"

#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <glib.h>
#include <string.h>
#include <unistd.h>

#include "symbols/extents.h"

struct module {
    Dwfl *session;
    Dwfl_Module *handle;
    struct extents *extents; /* made when first needed */
};

static bool has_build_id(Dwfl_Module *handle, const void *id, size_t id_bytes)
{
    const unsigned char *own = NULL;
    GElf_Addr where = 0;
    const int own_bytes = dwfl_module_build_id(handle, &own, &where);
    return own_bytes > 0 && (size_t)own_bytes == id_bytes && memcmp(own, id, id_bytes) == 0;
}

/* A descriptor of `path` if that is a debug file of this very build, or else -1. */
static int open_debug_file(Dwfl_Module *handle, const char *path)
{
    const int fd =
        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return -1;
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    const void *id = NULL;
    const ssize_t id_bytes = elf != NULL ? dwelf_elf_gnu_build_id(elf, &id) : -1;
    const bool matches = id_bytes > 0 && has_build_id(handle, id, (size_t)id_bytes);
    elf_end(elf);
    if (matches)
        return fd;
    close(fd);
    return -1;
}

/* libdw's standard search is not used, since it ends by asking a debuginfod server. */
static int find_local_debug_file(Dwfl_Module *handle, void **user, const char *name,
                                 Dwarf_Addr base, const char *file, const char *link, GElf_Word crc,
                                 char **found)
{
    int fd = dwfl_build_id_find_debuginfo(handle, user, name, base, file, link, crc, found);
    if (fd >= 0 || link == NULL || file == NULL)
        return fd;

    static const struct {
        const char *before, *after;
    } places[] = {{"", ""}, {"", ".debug"}, {"/usr/lib/debug", ""}};
    g_autofree char *folder = g_path_get_dirname(file);
    for (size_t i = 0; i < G_N_ELEMENTS(places) && fd < 0; i++) {
        g_autofree char *path =
            g_build_filename(places[i].before, folder, places[i].after, link, NULL);
        fd = open_debug_file(handle, path);
        if (fd >= 0)
            *found = g_steal_pointer(&path);
    }
    return fd;
}

static int find_no_debug_file(G_GNUC_UNUSED Dwfl_Module *handle, G_GNUC_UNUSED void **user,
                              G_GNUC_UNUSED const char *name, G_GNUC_UNUSED Dwarf_Addr base,
                              G_GNUC_UNUSED const char *file, G_GNUC_UNUSED const char *link,
                              G_GNUC_UNUSED GElf_Word crc, G_GNUC_UNUSED char **found)
{
    return -1;
}

struct module *module_open(const struct code_address *address, bool separate_debug)
{
    static const Dwfl_Callbacks searching = {.find_debuginfo = find_local_debug_file};
    static const Dwfl_Callbacks alone = {.find_debuginfo = find_no_debug_file};

    if (!g_file_test(address->module, G_FILE_TEST_IS_REGULAR))
        return NULL;
    Dwfl *session = dwfl_begin(separate_debug ? &searching : &alone);
    Dwfl_Module *handle = dwfl_report_elf(session, address->module, address->module, -1, 0, true);
    if (handle == NULL || dwfl_report_end(session, NULL, NULL) != 0 ||
        (address->build_id_bytes > 0 &&
         !has_build_id(handle, address->build_id, address->build_id_bytes))) {
        dwfl_end(session);
        return NULL;
    }
    struct module *module = g_new(struct module, 1);
    *module = (struct module){session, handle, NULL};
    return module;
}

void module_close(struct module *module)
{
    if (module == NULL)
        return;
    extents_destroy(module->extents);
    dwfl_end(module->session);
    g_free(module);
}

const char *module_symbol(struct module *module, uint64_t offset)
{
    if (module->extents == NULL)
        module->extents = extents_create(module->handle);
    return extents_find(module->extents, offset);
}

Dwarf *module_dwarf(struct module *module, uint64_t *bias)
{
    return dwfl_module_getdwarf(module->handle, bias);
}
