#include "recorder/signals.h"

#include <glib-unix.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

/* `record` stops and goes on with its job, and its own faults are its own. */
static const int untouched_signals[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT, SIGSEGV, SIGBUS};

bool signals_take_pending(int signal)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signal);
    return sigtimedwait(&set, NULL, &(struct timespec){0}) > 0;
}

static bool was_sent_to_group(struct signals *signals, const struct signalfd_siginfo *info)
{
    const int signal = (int)info->ssi_signo;
    if (!witness_has_seen(&signals->witness, signal, info->ssi_code == SI_USER))
        return false;
    /* The kernel merges a burst of one standard signal, for each process in its own way. So the
     * rest of the burst is dropped on both sides, to keep the two in step. */
    if (signal < SIGRTMIN)
        do
            signals_take_pending(signal);
        while (witness_has_seen(&signals->witness, signal, false));
    return true;
}

/* Unrecorded, the program would have led the group in `record`'s place, and so could not have left
 * it. If it has, the group's signals are still meant for it. */
static bool has_left_our_group(const struct signals *signals)
{
    return getpgrp() == getpid() && getpgid(signals->program) != getpid();
}

static void pass_on(struct signals *signals, const struct signalfd_siginfo *info)
{
    const int signal = (int)info->ssi_signo;
    /* A failed write raises SIGPIPE or SIGXFSZ in the writer's own name. */
    if (info->ssi_code <= 0 && info->ssi_pid == (uint32_t)getpid())
        return;
    if (signals->program == 0) {
        signals->was_told_to_end |=
            signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT;
        return;
    }
    const bool has_had_it = was_sent_to_group(signals, info) && !has_left_our_group(signals);
    /* The program's signal to its parent, and a limit that `record` has met, are not for it. */
    if (has_had_it || info->ssi_pid == (uint32_t)signals->program ||
        (signal == SIGXCPU && info->ssi_code == SI_KERNEL))
        return;
    if (info->ssi_code == SI_QUEUE)
        sigqueue(signals->program, signal, (union sigval){.sival_ptr = (void *)info->ssi_ptr});
    else
        kill(signals->program, signal);
}

static gboolean on_signal(int fd, GIOCondition condition, void *user)
{
    (void)condition;
    struct signals *const signals = user;
    for (struct signalfd_siginfo info; read(fd, &info, sizeof info) == sizeof info;) {
        signals->was_interrupted |= info.ssi_signo == SIGINT && info.ssi_code == SI_KERNEL;
        if (info.ssi_signo == SIGCHLD)
            signals->on_child(signals->user);
        else
            pass_on(signals, &info);
    }
    return G_SOURCE_CONTINUE;
}

bool signals_init(struct signals *signals)
{
    sigset_t taken;
    sigfillset(&taken);
    for (size_t i = 0; i < G_N_ELEMENTS(untouched_signals); i++)
        sigdelset(&taken, untouched_signals[i]);
    /* SIGCONT is left pending, for the sampler to learn that the job was stopped. */
    sigset_t blocked = taken;
    sigaddset(&blocked, SIGCONT);
    sigprocmask(SIG_BLOCK, &blocked, &signals->given.mask);
    /* While SIGCHLD is ignored, a child leaves no status. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL, .sa_flags = SA_NOCLDSTOP},
              &signals->given.on_child);
    signals->fd = signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK);
    if (signals->fd >= 0)
        signals->source = g_unix_fd_add(signals->fd, G_IO_IN, on_signal, signals);
    return signals->fd >= 0;
}

void signals_finish(struct signals *signals)
{
    witness_finish(&signals->witness);
    if (signals->source != 0)
        close(signals->fd);
    g_clear_handle_id(&signals->source, g_source_remove);
}

void signals_pass_to(struct signals *signals, pid_t program)
{
    signals->program = program;
    witness_start(&signals->witness);
}

void signals_die_as_program(const struct signals *signals, int wait_status)
{
    if (!signals->was_interrupted || !WIFSIGNALED(wait_status) || WTERMSIG(wait_status) != SIGINT)
        return;
    sigset_t interrupt;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    sigprocmask(SIG_UNBLOCK, &interrupt, NULL);
    raise(SIGINT);
}
