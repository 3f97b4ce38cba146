#include "runtimes/ghc/executable.h"

#include <fcntl.h>
#include <gelf.h>
#include <glib.h>
#include <string.h>
#include <unistd.h>

/* The text comes in two parts, or emberline itself would be found to hold it. */
static bool holds(const Elf_Data *data, const char *start, const char *rest)
{
    g_autofree char *text = g_strconcat(start, rest, NULL);
    return memmem(data->d_buf, data->d_size, text, strlen(text)) != NULL;
}

/* A runtime that is linked in brings its usage text, which lists the flags that it has. */
static void inspect_constants(struct ghc_executable *executable, const Elf_Data *data)
{
    if (!holds(data, "may also be specified using the GHC", "RTS environment variable"))
        return;
    executable->is_haskell = true;
    executable->can_log = holds(data, "-ol<file>  Send ", "binary eventlog to");
}

/* A shared one is named like libHSrts_thr_l-ghc9.0.2.so. From 9.4, every variant can log. */
static void inspect_libraries(struct ghc_executable *executable, const Elf_Data *data)
{
    static const char prefix[] = "libHSrts";
    const char *found = memmem(data->d_buf, data->d_size, prefix, strlen(prefix));
    if (found == NULL)
        return;
    g_autofree char *name =
        g_strndup(found, MIN(data->d_size - (size_t)(found - (const char *)data->d_buf), 256));
    const char *version = strstr(name, "-ghc");
    if (version == NULL)
        return;
    executable->is_haskell = true;
    executable->can_log = strverscmp(version, "-ghc9.4") >= 0 ||
                          (strverscmp(version, "-ghc8.8") >= 0 &&
                           g_regex_match_simple("_(l|p|debug)[-_]", name, 0, 0));
}

static enum ghc_flag_policy read_policy(const Elf_Data *link_info)
{
    if (holds(link_info, "RtsOpts", "None") || holds(link_info, "RtsOpts", "IgnoreAll"))
        return GHC_FLAGS_REFUSED;
    if (holds(link_info, "RtsOpts", "Ignore"))
        return GHC_FLAGS_FROM_ENVIRONMENT;
    if (holds(link_info, "RtsOpts", "All") || holds(link_info, "RtsOpts", "SafeOnly"))
        return GHC_FLAGS_TAKEN;
    return GHC_FLAGS_UNKNOWN;
}

static void inspect_sections(struct ghc_executable *executable, Elf *elf)
{
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) != NULL;) {
        GElf_Shdr header;
        const char *name =
            gelf_getshdr(section, &header) != NULL ? elf_strptr(elf, names, header.sh_name) : NULL;
        const Elf_Data *data = elf_rawdata(section, NULL);
        if (name == NULL || data == NULL || data->d_buf == NULL)
            continue;
        if (strcmp(name, ".interp") == 0)
            executable->is_dynamic = true;
        else if (strcmp(name, ".rodata") == 0)
            inspect_constants(executable, data);
        else if (strcmp(name, ".dynstr") == 0)
            inspect_libraries(executable, data);
        else if (strcmp(name, ".debug-ghc-link-info") == 0)
            executable->policy = read_policy(data);
    }
}

struct ghc_executable ghc_executable_inspect(const char *path)
{
    struct ghc_executable executable = {0};
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return executable;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    if (elf != NULL)
        inspect_sections(&executable, elf);
    elf_end(elf);
    close(fd);
    return executable;
}
