#include "recorder/eventlogs.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/output.h"
#include "record/common/socket.h"
#include "record/drain/drain.h"
#include "recorder/log_merge.h"
#include "recorder/procfs.h"
#include "runtimes/ghc/launch.h"

/* Each log keeps a descriptor until the run ends. */
enum { MOST_LOGS = 256 };

struct eventlogs {
    void (*warn)(const char *format, ...);
    GArray *processes; /* of haskell_process */
    uint32_t log_count;
    uint32_t launched_pid;
    bool is_launch_listed; /* the launched program will not ask, and is the first of `processes` */
    const char *refusal;
};

static void clear_process(void *pointer)
{
    const struct haskell_process *const process = pointer;
    if (process->log_fd >= 0)
        close(process->log_fd);
    g_free(process->log_path);
}

struct eventlogs *eventlogs_create(void (*warn)(const char *format, ...))
{
    struct eventlogs *const logs = g_new(struct eventlogs, 1);
    *logs = (struct eventlogs){
        .warn = warn, .processes = g_array_new(FALSE, FALSE, sizeof(struct haskell_process))};
    g_array_set_clear_func(logs->processes, clear_process);
    return logs;
}

void eventlogs_destroy(struct eventlogs *logs)
{
    g_array_unref(logs->processes);
    g_free(logs);
}

void eventlogs_refuse(struct eventlogs *logs, const char *advice)
{
    logs->refusal = advice;
}

/* Lists a Haskell process, with a file for its log or else with a remedy. A relative path of the
 * user's is from `folder`. */
static const struct haskell_process *add_process(struct eventlogs *logs, uint32_t pid,
                                                 const struct ghc_plan *plan, const char *folder)
{
    struct haskell_process process = {
        .pid = pid, .wall_ns = (uint64_t)g_get_real_time() * 1000, .log_fd = -1};
    if (!plan->wants_log || logs->refusal != NULL)
        process.remedy = plan->wants_log ? logs->refusal : plan->remedy;
    else if (logs->log_count++ >= MOST_LOGS)
        process.remedy = "Record at most 256 Haskell processes at a time.";
    else if (plan->own_log != NULL)
        process.log_path = g_canonicalize_filename(plan->own_log, folder);
    else if ((process.log_fd = output_scratch_fd(NULL)) < 0)
        process.remedy = "Set TMPDIR to a folder that can be written.";
    g_array_append_val(logs->processes, process);
    return &g_array_index(logs->processes, struct haskell_process, logs->processes->len - 1);
}

char **eventlogs_prepare(struct eventlogs *logs, char *const *argv)
{
    g_autofree char *path = g_find_program_in_path(argv[0]);
    if (path == NULL)
        return NULL;
    const struct ghc_plan plan =
        ghc_plan_log(&(struct ghc_command){path, path, argv, g_getenv("GHCRTS"), true});
    g_autofree char *own_log = plan.own_log;
    (void)own_log;
    if (plan.remedy == NULL && !plan.by_arguments)
        return plan.wants_log ? g_strdupv((char **)argv) : NULL;

    logs->is_launch_listed = true;
    const struct haskell_process *const process = add_process(logs, 0, &plan, NULL);
    if (process->remedy != NULL)
        return NULL;
    /* The scratch file has no name of its own. */
    g_autofree char *scratch = g_strdup_printf("/proc/%d/fd/%d", (int)getpid(), process->log_fd);
    return ghc_add_log_flags(argv, process->log_fd >= 0 ? scratch : NULL);
}

void eventlogs_note_launch(struct eventlogs *logs, uint32_t pid)
{
    logs->launched_pid = pid;
    if (logs->is_launch_listed)
        g_array_index(logs->processes, struct haskell_process, 0).pid = pid;
}

/* The process is waiting for the answer, so its pid is still its own. */
void eventlogs_answer(struct eventlogs *logs, uint32_t pid, int connection)
{
    g_autofree char *executable = procfs_path(pid, "exe");
    g_autofree char *name = g_file_read_link(executable, NULL);
    g_autofree char *folder_link = procfs_path(pid, "cwd");
    g_autofree char *folder = g_file_read_link(folder_link, NULL);
    if (name == NULL || folder == NULL || folder[0] != '/')
        return;
    g_auto(GStrv) argv = procfs_read_words(pid, "cmdline");
    g_auto(GStrv) envp = procfs_read_words(pid, "environ");
    const bool is_launched = pid == logs->launched_pid;
    const struct ghc_plan plan = ghc_plan_log(&(struct ghc_command){
        executable, name, argv, g_environ_getenv(envp, "GHCRTS"), is_launched});
    if (plan.wants_log || (plan.remedy != NULL && !(is_launched && logs->is_launch_listed))) {
        const struct haskell_process *const process = add_process(logs, pid, &plan, folder);
        if (process->remedy == NULL)
            ember_socket_send(connection, process->log_fd >= 0, process->log_fd);
    }
    g_free(plan.own_log);
}

static bool rewrite(struct eventlogs *logs, struct destination *destination, GArray *unseen,
                    GError **error)
{
    const int fd = output_scratch_fd(error);
    if (fd < 0)
        return false;
    g_autoptr(GMappedFile) merged =
        log_merge(destination_reopen(destination), logs->processes, fd, unseen, error)
            ? g_mapped_file_new_from_fd(fd, FALSE, error)
            : NULL;
    close(fd);
    if (merged == NULL)
        return false;
    const int code =
        destination_replace(destination, (const uint8_t *)g_mapped_file_get_contents(merged),
                            g_mapped_file_get_length(merged));
    return code == 0 || error_set(error, ERROR_FAILED, "cannot write %s: %s",
                                  destination_path(destination), g_strerror(code));
}

void eventlogs_merge(struct eventlogs *logs, struct destination *destination, GArray *unseen)
{
    if (logs->processes->len == 0 || !destination_is_file(destination) ||
        destination_size_bytes(destination) == 0)
        return;
    for (guint i = 0; i < logs->processes->len; i++) {
        struct haskell_process *const process =
            &g_array_index(logs->processes, struct haskell_process, i);
        if (process->log_path != NULL)
            process->log_fd = open(process->log_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    }
    g_autoptr(GError) error = NULL;
    if (!rewrite(logs, destination, unseen, &error))
        logs->warn("the trace is without GHC's eventlog: %s", error->message);
}
