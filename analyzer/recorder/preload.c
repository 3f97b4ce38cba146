#include "recorder/preload.h"

#include <fcntl.h>
#include <gelf.h>
#include <glib.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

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

struct executable {
    bool is_elf, has_loader, has_musl;
    GElf_Half machine;
};

static struct executable inspect(const char *path)
{
    struct executable found = {0};
    elf_version(EV_CURRENT);
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    Elf *const elf = fd >= 0 ? elf_begin(fd, ELF_C_READ, NULL) : NULL;
    GElf_Ehdr header;
    GElf_Phdr segment;
    found.is_elf = gelf_getehdr(elf, &header) != NULL;
    for (int i = 0; found.is_elf && gelf_getphdr(elf, i, &segment) != NULL; i++) {
        char loader[256] = "";
        found.machine = header.e_machine;
        if (segment.p_type == PT_INTERP &&
            pread(fd, loader, MIN(segment.p_filesz, sizeof loader - 1), (off_t)segment.p_offset) >
                0) {
            found.has_loader = true;
            found.has_musl = strstr(loader, "ld-musl") != NULL;
        }
    }
    elf_end(elf);
    if (fd >= 0)
        close(fd);
    return found;
}

/* A script's interpreter, or else the program's own file. */
static char *file_that_runs(const char *program)
{
    char *path = g_find_program_in_path(program);
    path = path != NULL ? path : g_strdup(program);
    char line[256] = "";
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0 && read(fd, line, sizeof line - 1) > 2 && g_str_has_prefix(line, "#!")) {
        const char *const start = line + 2 + strspn(line + 2, " \t");
        g_free(path);
        path = g_strndup(start, strcspn(start, " \t\n"));
    }
    if (fd >= 0)
        close(fd);
    return path;
}

static bool gains_privileges(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 &&
           (((status.st_mode & S_ISUID) != 0 && status.st_uid != getuid()) ||
            ((status.st_mode & S_ISGID) != 0 && status.st_gid != getgid()) ||
            (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0));
}

char *preload_explain(const char *program)
{
    g_autofree char *path = file_that_runs(program);
    g_autofree char *library = install_find(THREADS_LIBRARY);
    const struct executable executable = inspect(path);
    const char *reason =
        "did not load the recorder. Something may have cleared LD_PRELOAD, or "
        "kept it from local sockets: try EMBERLINE_TRACE with a program that links "
        "libemberline";
    if (gains_privileges(path))
        reason =
            "is set-id or has capabilities, so it ignores the recorder. Record a plain copy of "
            "it, as the user that it needs to be";
    else if (executable.is_elf && !executable.has_loader)
        reason = "is statically linked, so no library can be loaded into it. Link it dynamically, "
                 "or with libemberline.a";
    else if (executable.is_elf &&
             (executable.has_musl || executable.machine != inspect("/proc/self/exe").machine))
        reason =
            "is for another processor or C library than emberline's. Build it as emberline was "
            "built";
    else if (library == NULL)
        reason = "does not link libemberline, and libemberline-threads.so is missing. Install "
                 "emberline again";
    else if (strchr(library, ':') != NULL)
        reason = "cannot load libraries from a folder with a colon in its name. Install emberline "
                 "in another";
    return g_strdup_printf("%s %s", path, reason);
}
