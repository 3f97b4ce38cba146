/* What the recorded programs share. A comment of the form @name marks a line for the tests. */
#ifndef TESTS_THREADS_PROGRAM_H
#define TESTS_THREADS_PROGRAM_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition)                                                                           \
    ((condition) ? (void)0                                                                         \
                 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), abort()))

struct scenario {
    const char *name;
    void (*run)(void);
};

#define SCENARIOS(...)                                                                             \
    int main(int argc, char **argv)                                                                \
    {                                                                                              \
        const struct scenario all[] = {__VA_ARGS__};                                               \
        for (size_t i = 0; i < sizeof all / sizeof all[0]; i++)                                    \
            if (argc == 2 && strcmp(argv[1], all[i].name) == 0)                                    \
                return all[i].run(), 0;                                                            \
        return 2;                                                                                  \
    }

static inline long now_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

/* Uses so much CPU time, however long that takes. */
static inline void compute_ms(long ms)
{
    const long end_ns = now_ns(CLOCK_THREAD_CPUTIME_ID) + ms * 1000000;
    while (now_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns)
        for (volatile int i = 0; i < 5000; i++) {
        }
}

/* By a raw call, so that it leaves no event. */
static inline void doze(void)
{
    syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 1000000}, NULL);
}

struct helper {
    const char *name;
    void (*run)(void);
    pthread_t thread;
    atomic_int tid;
};

static inline void *run_helper(void *pointer)
{
    struct helper *helper = pointer;
    pthread_setname_np(pthread_self(), helper->name);
    helper->tid = gettid();
    helper->run();
    return NULL;
}

static inline void start(struct helper *helper)
{
    CHECK(pthread_create(&helper->thread, NULL, run_helper, helper) == 0);
}

static inline void finish(struct helper *helper)
{
    CHECK(pthread_join(helper->thread, NULL) == 0);
}

static inline bool is_asleep(int tid)
{
    char text[256];
    snprintf(text, sizeof text, "/proc/self/task/%d/stat", tid);
    const int fd = open(text, O_RDONLY);
    const long size = syscall(SYS_read, fd, text, sizeof text - 1);
    close(fd);
    text[size > 0 ? size : 0] = '\0';
    return strstr(text, ") S ") != NULL;
}

/* Returns once the helper has blocked, so that a scenario is the same on a loaded machine. */
static inline void await_sleep(struct helper *helper)
{
    for (int seen = 0; seen < 10; doze())
        seen = helper->tid != 0 && is_asleep(helper->tid) ? seen + 1 : 0;
}

static inline void start_until_asleep(struct helper *helper)
{
    start(helper);
    await_sleep(helper);
}

#endif
