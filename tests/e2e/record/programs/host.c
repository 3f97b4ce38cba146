/* Scenes in which a program looks at, or changes, what it shares with the recorder. */
#include "subject.h"

#include <dirent.h>
#include <fcntl.h>
#include <locale.h>
#include <stddef.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "../../../support/filter.h"

static int entries_in(const char *path)
{
    int count = 0;
    DIR *const folder = opendir(path);
    for (struct dirent *entry = readdir(folder); entry != NULL; entry = readdir(folder))
        count += entry->d_name[0] != '.';
    closedir(folder);
    return count;
}

static void *errno_thread(void *unused)
{
    errno = EDOM;
    do_tasks(100000);
    ember_mark("text");
    ember_flush();
    REQUIRE(errno == EDOM);
    return unused;
}

/* Prints what recording must not change. */
static int look_around(char **arguments)
{
    (void)arguments;
    pthread_join(start_thread(errno_thread, 0), NULL);
    sigset_t blocked, pending;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    sigpending(&pending);
    for (int signal = 1; signal < SIGSYS; signal++) {
        struct sigaction action;
        sigaction(signal, NULL, &action);
        printf("%d%d%d%d ", action.sa_handler == SIG_DFL, action.sa_handler == SIG_IGN,
               sigismember(&blocked, signal), sigismember(&pending, signal));
    }
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    printf("\n%d descriptors of %ld, and children: %d\n", entries_in("/proc/self/fd"),
           (long)files.rlim_cur, waitpid(-1, NULL, WNOHANG));
    return 0;
}

static int footprint(char **arguments)
{
    (void)arguments;
    do_tasks(1000);
    printf("threads=%d enabled=%d secure=%lu\n", entries_in("/proc/self/task"), ember_enabled(),
           getauxval(AT_SECURE));
    return 0;
}

/* As a daemon might: every descriptor is closed, and then becomes the program's own file. */
static int take_descriptors(char **arguments)
{
    (void)arguments;
    do_tasks(1000);
    for (int fd = 0; fd < 1024; fd++)
        close(fd);
    REQUIRE(open("own.txt", O_WRONLY | O_CREAT | O_APPEND, 0666) == 0);
    for (int fd = 1; fd < 200; fd++)
        dup2(0, fd);
    do_tasks(500000);
    ember_flush();
    return write(0, "own\n", 4) != 4;
}

/* Takes the environment's locale, and every signal that is sent to the process by sigwait(). A
 * thread of the recorder's that had one unblocked would get it instead, and die of it. */
static int take_settings(char **arguments)
{
    (void)arguments;
    REQUIRE(setlocale(LC_ALL, "") != NULL);
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    const int sent[] = {SIGHUP, SIGINT, SIGTERM, SIGPIPE, SIGALRM, SIGPROF, SIGXFSZ, SIGRTMIN};
    for (size_t i = 0; i < sizeof sent / sizeof sent[0]; i++) {
        int got = 0;
        kill(getpid(), sent[i]);
        do_tasks(1000);
        ember_flush();
        REQUIRE(sigwait(&all, &got) == 0 && got == sent[i]);
    }
    const pid_t child = fork();
    do_tasks(1000);
    if (child > 0 && waitpid(child, NULL, 0) == child)
        printf("%.1f\n", 1.5);
    return 0;
}

/* limit files|size|memory: lowers it, and then does 500,000 tasks here and as many on a thread. */
static int limit(char **arguments)
{
    pthread_join(start_thread(tasks_thread, 0), NULL); /* leaves a stack to use again */
    if (strcmp(arguments[0], "files") == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0});
    if (strcmp(arguments[0], "size") == 0)
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){20000, 20000});
    if (strcmp(arguments[0], "memory") == 0)
        setrlimit(RLIMIT_AS, &(struct rlimit){0, 0});
    do_tasks(500000);
    pthread_join(start_thread(tasks_thread, 500000), NULL);
    return 5;
}

/* A stray pointer, into the ring. */
static int scribble(char **arguments)
{
    (void)arguments;
#ifndef EMBER_DISABLE
    do_tasks(1);
    ember_flush();
    for (int round = 0; round < 1000 && ember_enabled(); round++) {
        uint64_t *const first = ember_writer_v1->next;
        do_tasks(1);
        memset(first, 0xc5, 16);
        do_tasks(1000);
    }
#endif
    return 5;
}

/* without CALL PROGRAM...: runs it as a container or an old kernel would, with a call refused. */
static int without(char **arguments)
{
    const char *const name = arguments[0];
    const unsigned call = strcmp(name, "perf_event_open") == 0 ? SYS_perf_event_open
                          : strcmp(name, "pidfd_open") == 0    ? SYS_pidfd_open
                                                               : SYS_close_range;
    REQUIRE(filter_one_call(call, SECCOMP_RET_ERRNO | EPERM));
    return execvp(arguments[1], arguments + 1);
}

/* ctrl-c PROGRAM...: runs it on a new terminal, and types Ctrl+C once the file "ready" is there. */
static int ctrl_c(char **arguments)
{
    const int terminal = posix_openpt(O_RDWR | O_NOCTTY);
    REQUIRE(terminal >= 0 && grantpt(terminal) == 0 && unlockpt(terminal) == 0);
    const pid_t child = fork();
    if (child == 0) {
        signal(SIGINT, SIG_DFL);
        REQUIRE(setsid() > 0 && open(ptsname(terminal), O_RDWR) >= 0);
        _exit(execvp(arguments[0], arguments));
    }
    await_file("ready");
    int status = 0;
    REQUIRE(write(terminal, "\3", 1) == 1 && waitpid(child, &status, 0) == child);
    printf("signal %d\n", WIFSIGNALED(status) ? WTERMSIG(status) : 0);
    return 0;
}

const struct scene host_scenes[] = {
    {"look-around", look_around},
    {"footprint", footprint},
    {"take-descriptors", take_descriptors},
    {"take-settings", take_settings},
    {"limit", limit},
    {"scribble", scribble},
    {"without", without},
    {"ctrl-c", ctrl_c},
    {0},
};
