#include "runtimes/ghc/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/install.h"
#include "base/output.h"
#include "import/ghc/conversion.h"
#include "import/importer.h"
#include "preload/ghc/flags.h"
#include "runtimes/ghc/executable.h"

struct ghc_launch {
    struct launch base; /* first, so that it leads to the whole */
    char *log_path;
    int scratch_fd, preload_fd;
};

/* A path to an open file of this process. It has no space or colon, at which GHCRTS and LD_PRELOAD
 * are split, and the file needs no name that could be left behind. */
static char *path_of(int fd)
{
    return g_strdup_printf("/proc/%d/fd/%d", (int)getpid(), fd);
}

/* The file in the last -ol among the user's own flags, or NULL. */
static char *chosen_log(char *const *argv, enum ghc_flag_policy policy)
{
    const char *chosen = NULL;
    const char *variable = g_getenv("GHCRTS");
    g_auto(GStrv) words = g_strsplit_set(variable != NULL ? variable : "", " \t\n", -1);
    for (char **word = words; *word != NULL; word++) {
        if (g_str_has_prefix(*word, "-ol"))
            chosen = *word;
    }
    bool for_runtime = false;
    for (char *const *word = argv + 1; *word != NULL && policy != GHC_FLAGS_FROM_ENVIRONMENT;
         word++) {
        if (strcmp(*word, "--RTS") == 0 || strcmp(*word, "--") == 0)
            break;
        if (strcmp(*word, "+RTS") == 0 || strcmp(*word, "-RTS") == 0)
            for_runtime = **word == '+';
        else if (for_runtime && g_str_has_prefix(*word, "-ol"))
            chosen = *word;
    }
    return chosen != NULL ? g_strdup(chosen + strlen("-ol")) : NULL;
}

static void set_variable(struct ghc_launch *launch, const char *name, const char *value)
{
    launch->base.environment = g_environ_setenv(launch->base.environment, name, value, true);
}

/* The user's own flags come later, and so prevail. */
static bool flag_by_preload(struct ghc_launch *launch, const char *log_flag, GError **error)
{
    g_autofree char *library = install_find("libtrace/preload/ghc/libemberline-ghc.so");
    if (library == NULL || (launch->preload_fd = open(library, O_RDONLY | O_CLOEXEC)) < 0)
        return error_set(error, ERROR_FAILED, "libemberline-ghc.so is not installed");
    g_autofree char *library_path = path_of(launch->preload_fd);
    g_autofree char *preloads = g_strjoin(":", library_path, g_getenv("LD_PRELOAD"), NULL);
    g_autofree char *flags = g_strjoin(" ", "-l", log_flag, g_getenv("GHCRTS"), NULL);
    set_variable(launch, "LD_PRELOAD", preloads);
    set_variable(launch, GHC_FLAGS_VARIABLE, flags);
    set_variable(launch, GHC_LOG_VARIABLE, launch->log_path);
    return true;
}

/* A static program loads no preload. It is known to take these out of its arguments. */
static void flag_by_arguments(struct ghc_launch *launch, const char *log_flag)
{
    g_autoptr(GStrvBuilder) argv = g_strv_builder_new();
    g_strv_builder_add(argv, launch->base.argv[0]);
    const char *const flags[] = {"+RTS", "-l", log_flag, "-RTS"};
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++)
        g_strv_builder_add(argv, flags[i]);
    for (char **word = launch->base.argv + 1; *word != NULL; word++)
        g_strv_builder_add(argv, *word);
    g_strfreev(launch->base.argv);
    launch->base.argv = g_strv_builder_end(argv);
}

static bool prepare(struct ghc_launch *launch, const struct ghc_executable *executable,
                    GError **error)
{
    if (!executable->can_log)
        return error_set(error, ERROR_FAILED,
                         "rebuild it with `ghc -threaded -eventlog`, in GHC 8.8 or later");
    if (executable->policy == GHC_FLAGS_REFUSED ||
        (!executable->is_dynamic && executable->policy != GHC_FLAGS_TAKEN))
        return error_set(error, ERROR_FAILED, "rebuild it with `ghc -rtsopts`%s",
                         executable->is_dynamic ? "" : ", and do not strip it");

    g_autofree char *chosen = chosen_log(launch->base.argv, executable->policy);
    if (chosen == NULL && (launch->scratch_fd = output_scratch_fd(error)) < 0)
        return false;
    launch->log_path = chosen != NULL ? g_strdup(chosen) : path_of(launch->scratch_fd);
    g_autofree char *log_flag =
        chosen != NULL ? g_strdup("-l") : g_strconcat("-ol", launch->log_path, NULL);
    if (executable->is_dynamic)
        return flag_by_preload(launch, log_flag, error);
    flag_by_arguments(launch, log_flag);
    return true;
}

static void destroy(struct launch *base)
{
    struct ghc_launch *launch = (struct ghc_launch *)base;
    if (launch->scratch_fd >= 0)
        close(launch->scratch_fd);
    if (launch->preload_fd >= 0)
        close(launch->preload_fd);
    g_strfreev(launch->base.argv);
    g_strfreev(launch->base.environment);
    g_free(launch->log_path);
    g_free(launch);
}

static bool convert_file(const struct ghc_launch *launch, int fd, int out_fd, GError **error)
{
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return error_set(error, ERROR_FAILED, "cannot read the eventlog %s: %s", launch->log_path,
                         g_strerror(errno));
    if (status.st_size == 0)
        return error_set(error, ERROR_FAILED,
                         "%s wrote no eventlog: it died before its runtime wrote any events, or "
                         "must be rebuilt with `ghc -rtsopts`",
                         launch->base.argv[0]);
    struct builder *builder = builder_create(out_fd);
    bool converted = ghc_importer.convert(fd, (uint64_t)status.st_size, builder, NULL, error);
    if (converted && builder_facts(builder, GHC_PROCESS)->source_event_count == 0)
        converted = error_set(error, ERROR_FAILED,
                              "%s died before its runtime wrote any events; to stop a Haskell "
                              "program and keep them, use Ctrl-C or SIGINT",
                              launch->base.argv[0]);
    /* The problems stay behind with the log. The trace says only that it is not whole. */
    builder_facts(builder, GHC_PROCESS)->repaired = builder_problems(builder)->len > 0;
    const bool done = converted && builder_finish(builder, error);
    builder_destroy(builder);
    return done;
}

static bool convert(const struct launch *base, int out_fd, GError **error)
{
    const struct ghc_launch *launch = (const struct ghc_launch *)base;
    const int fd = open(launch->log_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    const bool done = convert_file(launch, fd, out_fd, error);
    if (fd >= 0)
        close(fd);
    return done;
}

struct launch *ghc_launch_create(char *const *argv, char **warning)
{
    g_autofree char *path = g_find_program_in_path(argv[0]);
    if (path == NULL)
        return NULL;
    const struct ghc_executable executable = ghc_executable_inspect(path);
    if (!executable.is_haskell)
        return NULL;

    struct ghc_launch *launch = g_new(struct ghc_launch, 1);
    *launch = (struct ghc_launch){
        .base = {"a Haskell program", g_strdupv((char **)argv), g_get_environ(), convert, destroy},
        .scratch_fd = -1,
        .preload_fd = -1};
    g_autoptr(GError) error = NULL;
    if (prepare(launch, &executable, &error))
        return &launch->base;
    *warning =
        g_strdup_printf("%s is a Haskell program, but cannot be made to write an eventlog: %s",
                        argv[0], error->message);
    destroy(&launch->base);
    return NULL;
}
