#include "recorder/child.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

/* posix_spawn() could not leave SIGCHLD ignored, nor run a script that has no #! line. */
static pid_t start(char *const *argv, char *const *envp, const struct given_signals *given,
                   int report)
{
    const pid_t pid = vfork();
    if (pid == 0) {
        /* NOLINTBEGIN(clang-analyzer-unix.Vfork): no handler is set, and none of these allocates */
        sigaction(SIGCHLD, &given->on_child, NULL);
        sigprocmask(SIG_SETMASK, &given->mask, NULL);
        execvpe(argv[0], argv, envp);
        _exit(write(report, &errno, sizeof errno) < 0);
        /* NOLINTEND(clang-analyzer-unix.Vfork) */
    }
    return pid;
}

pid_t child_launch(char *const *argv, char *const *envp, const struct given_signals *given)
{
    int report[2];
    if (pipe2(report, O_CLOEXEC) != 0)
        return -1;
    pid_t pid = start(argv, envp, given, report[1]);
    int error = errno;
    close(report[1]);
    if (pid > 0 && read(report[0], &error, sizeof error) == sizeof error) {
        waitpid(pid, NULL, 0);
        pid = -1;
    }
    close(report[0]);
    errno = error;
    return pid;
}
