#include "recorder/obstacle.h"

#include <fcntl.h>
#include <gelf.h>
#include <glib.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "recorder/preload.h"
#include "recorder/procfs.h"
#include "recorder/sampling/go_program.h"

struct executable {
    bool is_elf, has_loader, has_musl, is_go;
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
    found.is_go = found.is_elf && !found.has_loader && go_program_is(elf);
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

/* A process's folder in /proc belongs to the user that it runs as. */
static bool runs_as_another_user(uint32_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%u", pid);
    struct stat status;
    return stat(path, &status) == 0 && status.st_uid != geteuid();
}

static bool has_variable(const char *environment, size_t size_bytes, const char *start)
{
    for (const char *entry = environment; entry < environment + size_bytes;
         entry += strlen(entry) + 1)
        if (g_str_has_prefix(entry, start))
            return true;
    return false;
}

static bool has_lost_environment(uint32_t pid)
{
    g_autofree char *path = procfs_path(pid, "environ");
    g_autofree char *environment = NULL;
    size_t size_bytes = 0;
    return g_file_get_contents(path, &environment, &size_bytes, NULL) &&
           !(has_variable(environment, size_bytes, "LD_PRELOAD=") &&
             has_variable(environment, size_bytes, EMBER_RECORDER_VARIABLE "="));
}

struct obstacle obstacle_known(const char *name, const char *reason, const char *advice)
{
    g_autofree char *what = g_strdup_printf(
        "`%s` %s, so the trace has its threads' CPU time, but not why they waited.", name, reason);
    return (struct obstacle){{g_intern_string(what), g_intern_string(advice), false}, true};
}

static struct obstacle examine(uint32_t pid, const char *name, const char *program)
{
    g_autofree char *link = procfs_path(pid, "exe");
    const bool is_alive = access(link, F_OK) == 0;
    g_autofree char *path = is_alive || program == NULL ? g_strdup(link) : file_that_runs(program);
    const struct executable executable = inspect(path);
    const char *const fault = preload_installation_fault();

    if (gains_privileges(path))
        return obstacle_known(name, "is set-id or has capabilities",
                              "Record a plain copy of it, as the user that it needs to be.");
    if (runs_as_another_user(pid))
        return obstacle_known(name, "ran as another user", "Run `emberline record` as that user.");
    if (executable.is_go)
        return (struct obstacle){{"The waits of a Go program's goroutines are known only from "
                                  "samples, so they cannot be counted.",
                                  "", false},
                                 true};
    if (executable.is_elf && !executable.has_loader)
        return obstacle_known(name, "is statically linked",
                              "To see its locks and other waits, link it dynamically.");
    if (executable.is_elf &&
        (executable.has_musl || executable.machine != inspect("/proc/self/exe").machine))
        return obstacle_known(name, "is for another processor or C library than emberline's",
                              "Build it as emberline was built.");
    if (fault != NULL)
        return obstacle_known(name, "could not load the recorder", fault);
    if (is_alive && has_lost_environment(pid))
        return obstacle_known(name, "was started with a cleared environment",
                              "Put `emberline record` after the command that clears it, or pass on "
                              "LD_PRELOAD and " EMBER_RECORDER_VARIABLE ".");
    struct obstacle unknown = obstacle_known(
        name, "did not load the recorder",
        "It may be static, or have been started without LD_PRELOAD or local sockets. Record it "
        "directly to learn which.");
    unknown.is_certain = false;
    return unknown;
}

/* A process that has ended gives no clue, but an earlier one of the same name may have. */
struct obstacle obstacle_find(uint32_t pid, const char *name, const char *program)
{
    static GData *by_name;
    const struct obstacle found = examine(pid, name, program);
    const struct obstacle *const earlier = g_datalist_get_data(&by_name, name);
    if (found.is_certain && earlier == NULL)
        g_datalist_set_data_full(&by_name, name, g_memdup2(&found, sizeof found), g_free);
    return found.is_certain || earlier == NULL ? found : (struct obstacle){earlier->unseen, false};
}
