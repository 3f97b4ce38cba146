#include "recorder/child.h"

#include <errno.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "recorder/death.h"

static const int taken_signals[] = {SIGCHLD, SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                    SIGUSR1, SIGUSR2, SIGALRM, SIGPIPE, SIGXFSZ};

/* The terminal signals the whole group, but tells only a session's leader of a hang-up. */
static bool is_for_us_alone(const struct child *child, const struct signalfd_siginfo *info)
{
    if (info->ssi_code == SI_KERNEL)
        return info->ssi_signo == SIGALRM || (info->ssi_signo == SIGHUP && getsid(0) == getpid());
    return info->ssi_pid != (uint32_t)child->pid && info->ssi_pid != (uint32_t)getpid();
}

static gboolean on_signal(int fd, GIOCondition condition, void *user)
{
    (void)condition;
    struct child *const child = user;
    struct signalfd_siginfo info;
    while (read(fd, &info, sizeof info) == sizeof info && !child->has_ended) {
        child->was_interrupted |= info.ssi_signo == SIGINT && info.ssi_code == SI_KERNEL;
        if (info.ssi_signo == SIGCHLD)
            child->has_ended = waitpid(child->pid, &child->wait_status, WNOHANG) > 0;
        else if (is_for_us_alone(child, &info))
            kill(child->pid, (int)info.ssi_signo);
    }
    return G_SOURCE_CONTINUE;
}

/* posix_spawn() could not leave SIGCHLD ignored, nor run a script that has no #! line. */
static pid_t launch(char **argv, char **envp, const struct sigaction *on_child,
                    const sigset_t *mask, int report)
{
    const pid_t pid = vfork();
    if (pid == 0) {
        /* NOLINTBEGIN(clang-analyzer-unix.Vfork): no handler is set, and none of these allocates */
        sigaction(SIGCHLD, on_child, NULL);
        sigprocmask(SIG_SETMASK, mask, NULL);
        execvpe(argv[0], argv, envp);
        _exit(write(report, &errno, sizeof errno) < 0);
        /* NOLINTEND(clang-analyzer-unix.Vfork) */
    }
    return pid;
}

int child_start(struct child *child, char **argv, char **envp)
{
    sigset_t taken, given_mask;
    sigemptyset(&taken);
    for (size_t i = 0; i < G_N_ELEMENTS(taken_signals); i++)
        sigaddset(&taken, taken_signals[i]);
    sigprocmask(SIG_BLOCK, &taken, &given_mask);
    /* While SIGCHLD is ignored, a child leaves no status. */
    struct sigaction given_action;
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL, .sa_flags = SA_NOCLDSTOP},
              &given_action);

    int report[2];
    *child = (struct child){.signal_fd = signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK)};
    if (child->signal_fd < 0 || pipe2(report, O_CLOEXEC) != 0)
        return errno;
    child->pid = launch(argv, envp, &given_action, &given_mask, report[1]);
    int error = errno;
    close(report[1]);
    if (child->pid > 0 && read(report[0], &error, sizeof error) != sizeof error)
        error = 0;
    close(report[0]);
    if (error == 0)
        child->source = g_unix_fd_add(child->signal_fd, G_IO_IN, on_signal, child);
    else if (child->pid > 0)
        waitpid(child->pid, NULL, 0);
    return error;
}

int child_finish(struct child *child)
{
    g_clear_handle_id(&child->source, g_source_remove);
    close(child->signal_fd);
    const int status = child->wait_status;
    if (child->was_interrupted && WIFSIGNALED(status) && WTERMSIG(status) == SIGINT) {
        sigset_t interrupt;
        sigemptyset(&interrupt);
        sigaddset(&interrupt, SIGINT);
        sigprocmask(SIG_UNBLOCK, &interrupt, NULL);
        raise(SIGINT);
    }
    return death_shell_status(status);
}
