#include "recorder/checked_run.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <glib/gstdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "races/log.h"
#include "recorder/child.h"

/* Clang links its runtime into the program, and GCC makes the program need its own. */
static bool shows_sanitizer(Elf *elf, Elf_Scn *section)
{
    GElf_Shdr header;
    Elf_Data *const data =
        gelf_getshdr(section, &header) != NULL ? elf_getdata(section, NULL) : NULL;
    GElf_Sym symbol;
    GElf_Dyn need;
    if (data == NULL)
        return false;
    for (int i = 0; header.sh_type == SHT_DYNSYM && gelf_getsym(data, i, &symbol) != NULL; i++)
        if (symbol.st_shndx != SHN_UNDEF &&
            g_strcmp0(elf_strptr(elf, header.sh_link, symbol.st_name), "__tsan_init") == 0)
            return true;
    for (int i = 0; header.sh_type == SHT_DYNAMIC && gelf_getdyn(data, i, &need) != NULL; i++) {
        const char *const name =
            need.d_tag == DT_NEEDED ? elf_strptr(elf, header.sh_link, need.d_un.d_val) : NULL;
        if (name != NULL &&
            (g_str_has_prefix(name, "libtsan.") || strstr(name, "_rt.tsan") != NULL))
            return true;
    }
    return false;
}

bool checked_run_has_sanitizer(const char *program)
{
    g_autofree char *path = g_find_program_in_path(program);
    const int fd = path != NULL ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (fd < 0)
        return false;
    elf_version(EV_CURRENT);
    Elf *const elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    bool has_sanitizer = false;
    for (Elf_Scn *section = NULL; !has_sanitizer && (section = elf_nextscn(elf, section)) != NULL;)
        has_sanitizer = shows_sanitizer(elf, section);
    elf_end(elf);
    close(fd);
    return has_sanitizer;
}

static void on_child(void *user)
{
    struct checked_run *const run = user;
    if (!run->has_ended)
        run->has_ended = waitpid(run->signals.program, &run->wait_status, WNOHANG) > 0;
}

static pid_t launch(struct checked_run *run, char *const *argv, bool diverts_output)
{
    g_auto(GStrv) environment =
        g_environ_setenv(g_get_environ(), RACE_LOG_FOLDER, run->folder, true);
    const int output = diverts_output ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3) : -1;
    if (output >= 0)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    const pid_t pid = child_launch(argv, environment, &run->signals.given);
    run->launch_error = pid < 0 ? errno : 0;
    if (output >= 0) {
        dup2(output, STDOUT_FILENO);
        close(output);
    }
    return pid;
}

bool checked_run(struct checked_run *run, char *const *argv, bool diverts_output, GError **error)
{
    run->signals = (struct signals){.on_child = on_child, .user = run};
    if (!signals_init(&run->signals))
        return error_set(error, ERROR_FAILED, "cannot watch for signals: %s", g_strerror(errno));
    g_autofree char *folder = g_dir_make_tmp("emberline-races-XXXXXX", error);
    if (folder == NULL)
        return false;
    run->folder = g_canonicalize_filename(folder, NULL);
    const pid_t pid = launch(run, argv, diverts_output);
    if (pid < 0)
        return false;
    signals_pass_to(&run->signals, pid);
    while (!run->has_ended)
        g_main_context_iteration(NULL, true);
    return true;
}

void checked_run_finish(struct checked_run *run)
{
    if (run->folder != NULL) {
        g_autoptr(GDir) logs = g_dir_open(run->folder, 0, NULL);
        for (const char *name; logs != NULL && (name = g_dir_read_name(logs)) != NULL;) {
            g_autofree char *path = g_build_filename(run->folder, name, NULL);
            g_unlink(path);
        }
        g_rmdir(run->folder);
    }
    g_clear_pointer(&run->folder, g_free);
    if (run->signals.on_child != NULL)
        signals_finish(&run->signals);
    if (run->has_ended)
        signals_die_as_program(&run->signals, run->wait_status);
}
