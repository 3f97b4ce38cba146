/* fragile NAME: does for a while what a careless sampler would break, and fails if it was broken.
 * Each case holds without a sampler because the program has no handler that could interrupt it. */
#define _GNU_SOURCE 1
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../../support/filter.h"
#include "burn.h"

#define CHECK(condition)                                                                           \
    ((condition) ? (void)0                                                                         \
                 : (fprintf(stderr, "line %d: %s (%s)\n", __LINE__, #condition, strerror(errno)),  \
                    _exit(1)))

enum { BLOCK_BYTES = 1 << 20, BLOCK_WORDS = BLOCK_BYTES / sizeof(uint32_t) };

static char **arguments;
static int64_t end_ns;
static uint32_t block[BLOCK_WORDS];
static int ends[2];

static bool has_time(void)
{
    return clock_ns(CLOCK_MONOTONIC) < end_ns;
}

static void expect_exit(pid_t child, int code)
{
    int status = 0;
    CHECK(waitpid(child, &status, WUNTRACED) == child);
    CHECK(WIFEXITED(status) && WEXITSTATUS(status) == code);
}

static pthread_t start(void *(*body)(void *))
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, body, NULL) == 0);
    return thread;
}

static void spin_briefly(void)
{
    for (const int64_t end = clock_ns(CLOCK_MONOTONIC) + 30000; clock_ns(CLOCK_MONOTONIC) < end;)
        continue;
}

/* The calls that fail with EINTR after any stop. The thread is often seen running just before. */
static void timed_waits(void)
{
    const int epoll = epoll_create1(0);
    const struct timespec moment = {0, 20000};
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, 1}, sizeof(struct timeval));
    for (uint32_t i = 1; has_time(); i++) {
        struct epoll_event event;
        spin_briefly();
        CHECK(epoll_pwait2(epoll, &event, 1, &moment, NULL) == 0 || errno == ENOSYS);
        spin_briefly();
        CHECK(sigtimedwait(&signals, NULL, &moment) < 0 && errno == EAGAIN);
        spin_briefly();
        CHECK(nanosleep(&moment, NULL) == 0);
        CHECK(i % 50 != 0 || (read(ends[0], block, 1) < 0 && errno == EAGAIN));
    }
}

static void generators(void)
{
    const int zero = open("/dev/zero", O_RDONLY), random = open("/dev/urandom", O_RDONLY);
    const struct iovec parts[] = {{block, 1000}, {(char *)block + 1000, BLOCK_BYTES - 1000}};
    while (has_time()) {
        CHECK(read(random, block, BLOCK_BYTES) == BLOCK_BYTES);
        CHECK(readv(zero, parts, 2) == BLOCK_BYTES);
        for (size_t i = 0; i < BLOCK_WORDS; i += 256)
            CHECK(block[i] == 0);
        CHECK(getrandom(block, BLOCK_BYTES, 0) == BLOCK_BYTES);
        CHECK((block[BLOCK_WORDS - 2] | block[BLOCK_WORDS - 1]) != 0);
    }
}

/* Checks that every block arrives whole and in order, by each way to receive in turn. */
static void receive_blocks(bool is_socket)
{
    static uint32_t got[BLOCK_WORDS];
    struct iovec parts[] = {{got, 70000}, {(char *)got + 70000, BLOCK_BYTES - 70000}};
    FILE *const stream = fdopen(ends[0], "r");
    for (uint32_t i = 0;; i++) {
        const ssize_t count =
            !is_socket   ? (ssize_t)fread(got, 1, BLOCK_BYTES, stream)
            : i % 2 == 0 ? recv(ends[0], got, BLOCK_BYTES, MSG_WAITALL)
                         : recvmsg(ends[0], &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2},
                                   MSG_WAITALL);
        if (count == 0)
            _exit(0);
        CHECK(count == BLOCK_BYTES && memcmp(got, block, BLOCK_BYTES) == 0);
    }
}

static pid_t start_reader(bool is_socket)
{
    for (uint32_t i = 0; i < BLOCK_WORDS; i++)
        block[i] = i;
    const pid_t reader = fork();
    close(ends[reader == 0]);
    if (reader == 0)
        receive_blocks(is_socket);
    return reader;
}

static void send_blocks(bool is_socket)
{
    const pid_t reader = start_reader(is_socket);
    const int file = fileno(tmpfile());
    CHECK(write(file, block, BLOCK_BYTES) == BLOCK_BYTES);
    char *const bytes = (char *)block;
    struct iovec parts[] = {
        {bytes, 9}, {bytes + 9, 499991}, {bytes + 500000, BLOCK_BYTES - 500000}};
    const struct msghdr message = {.msg_iov = parts, .msg_iovlen = 3};
    while (has_time()) {
        CHECK(write(ends[1], block, BLOCK_BYTES) == BLOCK_BYTES);
        CHECK(writev(ends[1], parts, 3) == BLOCK_BYTES);
        if (!is_socket)
            continue;
        CHECK(send(ends[1], block, BLOCK_BYTES, MSG_NOSIGNAL) == BLOCK_BYTES);
        CHECK(sendmsg(ends[1], &message, 0) == BLOCK_BYTES);
        CHECK(sendfile(ends[1], file, &(off_t){0}, BLOCK_BYTES) == BLOCK_BYTES);
    }
    close(ends[1]);
    expect_exit(reader, 0);
}

static void pipes(void)
{
    CHECK(pipe(ends) == 0);
    send_blocks(false);
}

static void sockets(void)
{
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    send_blocks(true);
}

/* A stop whose tracer is killed leaves a short count, which must be the true one. */
static void careful_writer(void)
{
    CHECK(pipe(ends) == 0);
    const pid_t reader = start_reader(false);
    while (has_time())
        for (ssize_t done = 0, count = 0; done < BLOCK_BYTES; done += count)
            CHECK((count = write(ends[1], (char *)block + done, (size_t)(BLOCK_BYTES - done))) > 0);
    close(ends[1]);
    expect_exit(reader, 0);
}

/* Its sandbox allows all but a call that it never makes. */
static void sandboxed(void)
{
    CHECK(filter_one_call(SYS_restart_syscall, SECCOMP_RET_KILL_PROCESS));
    timed_waits();
}

/* Exits with 77 if the kernel has no such thing for this user. */
static void page_server(void)
{
    enum { USER_MODE_ONLY = 1 };
    if (syscall(SYS_userfaultfd, USER_MODE_ONLY) < 0)
        _exit(77);
    BURN_MS(400);
}

/* What is short by right must stay so: two datagrams are not joined, and a full pipe is not waited
 * for. */
static void rightly_short(void)
{
    int pipe_ends[2];
    CHECK(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) == 0 && pipe2(pipe_ends, O_NONBLOCK) == 0);
    while (has_time()) {
        CHECK(send(ends[1], block, 50000, 0) == 50000 && send(ends[1], block, 7, 0) == 7);
        CHECK(recv(ends[0], block, BLOCK_BYTES, MSG_WAITALL) == 50000);
        CHECK(recv(ends[0], block, BLOCK_BYTES, MSG_WAITALL) == 7);
        const ssize_t count = write(pipe_ends[1], block, BLOCK_BYTES);
        CHECK(count < BLOCK_BYTES && read(pipe_ends[0], block, BLOCK_BYTES) == count);
    }
}

static _Atomic int32_t received;

static void count_signal(int number)
{
    (void)number;
    received++;
}

/* A real signal must still end a write to a pipe that nobody reads, and a wait with no end. */
static void interrupted(void)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = count_signal}, NULL);
    const int epoll = epoll_create1(0);
    CHECK(pipe(ends) == 0);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    while (has_time()) {
        const ssize_t count = write(ends[1], block, BLOCK_BYTES);
        CHECK(count > 0 && count < BLOCK_BYTES && read(ends[0], block, BLOCK_BYTES) == count);
        CHECK(epoll_wait(epoll, &(struct epoll_event){0}, 1, -1) < 0 && errno == EINTR);
    }
}

static void take_in_order(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    CHECK(info->si_code == SI_QUEUE && info->si_value.sival_int == received);
    received++;
}

/* Queued signals all arrive, in order and with their values. */
static void signals(void)
{
    sigaction(SIGRTMIN + 2,
              &(struct sigaction){.sa_sigaction = take_in_order, .sa_flags = SA_SIGINFO}, NULL);
    for (int32_t sent = 0; has_time(); CHECK(received == sent))
        for (int i = 0; i < 100; i++)
            CHECK(sigqueue(getpid(), SIGRTMIN + 2, (union sigval){.sival_int = sent++}) == 0);
}

/* The kernel checks the timer only at its tick, so the count is rough: 20 are due. */
static void own_profiler(void)
{
    signal(SIGPROF, count_signal);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 20000}, {0, 20000}}, NULL);
    BURN_MS(400);
    CHECK(received >= 5 && received <= 40);
}

static void *spin(void *unused)
{
    for (;;)
        STAY_ON_STACK();
    return unused;
}

/* A parent hears of each stop, continuation and end of a busy child, once and truly. */
static void job_control(void)
{
    while (has_time()) {
        const pid_t child = fork();
        if (child == 0) {
            setpgid(0, 0);
            start(spin);
            spin(NULL);
        }
        setpgid(child, child);
        int status = 0;
        for (int i = 0; i < 20; i++) {
            const int stop = i % 2 == 0 ? SIGSTOP : SIGTSTP;
            usleep(2000);
            kill(child, stop);
            CHECK(waitpid(child, &status, WUNTRACED | WCONTINUED) == child);
            CHECK(WIFSTOPPED(status) && WSTOPSIG(status) == stop);
            /* Slow rounds let the sampler see the stop, and ask for the next news first. */
            const useconds_t pause_us = i % 4 == 0 ? 0 : 2000;
            usleep(pause_us);
            kill(child, SIGCONT);
            usleep(pause_us);
            CHECK(waitpid(child, &status, WUNTRACED | WCONTINUED | WNOHANG) == child);
            CHECK(WIFCONTINUED(status));
        }
        kill(child, SIGTERM);
        CHECK(waitpid(child, &status, WUNTRACED) == child);
        CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM);
    }
}

static void *work_and_exec(void *unused)
{
    /* A long environment makes the exec slow, and so likely to meet a stop. */
    static char padding[100000];
    memset(padding, '=', sizeof padding - 1);
    char *const environment[] = {padding, padding, padding, padding, padding, padding, NULL};
    BURN_MS(10);
    execve(arguments[2], arguments + 2, environment);
    return unused;
}

/* Busy children exec the remaining arguments, which must exit with 0. Every other one does so from
 * a second thread, which kills the rest. */
static void execs(void)
{
    for (uint32_t i = 0; has_time(); i++) {
        const pid_t child = fork();
        if (child == 0 && i % 2 == 0) {
            start(spin);
            start(work_and_exec);
            spin(NULL);
        }
        if (child == 0)
            _exit(work_and_exec(NULL) == NULL);
        expect_exit(child, 0);
    }
}

static void is_root(void)
{
    CHECK(geteuid() == 0 && getuid() != 0);
}

static void *wait_for_events(void *unused)
{
    const int epoll = epoll_create1(0);
    for (;;)
        CHECK(epoll_wait(epoll, &(struct epoll_event){0}, 1, -1) >= 0);
    return unused;
}

/* SIGCHLD is ignored by default, so a child's end disturbs no thread. */
static void ignored_signals(void)
{
    start(wait_for_events);
    BURN_MS(150);
    while (has_time()) {
        const pid_t child = fork();
        if (child == 0)
            _exit(7);
        while (waitpid(child, NULL, WNOHANG) == 0)
            continue;
    }
}

/* A process's first fork comes with no warning. */
static void first_forks(void)
{
    while (has_time()) {
        const pid_t parent = fork();
        if (parent == 0) {
            start(wait_for_events);
            BURN_MS(15);
            const pid_t child = fork();
            if (child == 0)
                _exit(7);
            while (waitpid(child, NULL, WNOHANG) == 0)
                continue;
            usleep(1000);
            _exit(0);
        }
        expect_exit(parent, 0);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {
        {"timed-waits", timed_waits},
        {"generators", generators},
        {"pipes", pipes},
        {"careful", careful_writer},
        {"sandboxed", sandboxed},
        {"page-server", page_server},
        {"sockets", sockets},
        {"short", rightly_short},
        {"interrupted", interrupted},
        {"signals", signals},
        {"profiler", own_profiler},
        {"job-control", job_control},
        {"execs", execs},
        {"is-root", is_root},
        {"ignored", ignored_signals},
        {"first-forks", first_forks},
    };
    arguments = argv;
    const char *const ms = getenv("FRAGILE_MS");
    end_ns = clock_ns(CLOCK_MONOTONIC) + (ms != NULL ? strtol(ms, NULL, 10) : 700) * 1000000;
    for (size_t i = 0; argc > 1 && i < sizeof cases / sizeof *cases; i++) {
        if (strcmp(argv[1], cases[i].name) == 0) {
            cases[i].run();
            return 0;
        }
    }
    return 2;
}
