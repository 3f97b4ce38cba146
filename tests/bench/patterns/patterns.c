/* patterns NAME COUNT: does nothing but one thing that is costly to record, COUNT times, and prints
 * the seconds that took. */
#include <dlfcn.h>
#include <pthread.h>
#include <spawn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { QUEUE_ITEMS = 64, CALL_DEPTH = 8, STEPS = 100 };

static int64_t count;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_item = PTHREAD_COND_INITIALIZER, has_room = PTHREAD_COND_INITIALIZER;
static uint32_t item_count;

static void work(uint32_t steps)
{
    for (volatile uint32_t left = steps; left > 0;)
        left--;
}

static void await_child(pid_t child)
{
    int status = -1;
    if (child < 0 || waitpid(child, &status, 0) != child || status != 0)
        exit(EXIT_FAILURE);
}

static void *spawn_children(void *unused)
{
    for (int64_t i = 0; i < count; i++) {
        pid_t child = -1;
        posix_spawn(&child, "/bin/true", NULL, NULL, (char *[]){"true", NULL}, environ);
        await_child(child);
    }
    return unused;
}

static void *fork_children(void *unused)
{
    for (int64_t i = 0; i < count; i++) {
        const pid_t child = fork();
        if (child == 0)
            _exit(0);
        await_child(child);
    }
    return unused;
}

static void *return_at_once(void *unused)
{
    return unused;
}

static void *start_threads(void *unused)
{
    for (int64_t i = 0; i < count; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, return_at_once, NULL) != 0)
            exit(EXIT_FAILURE);
        pthread_join(thread, NULL);
    }
    return unused;
}

/* Each bit of `route` chooses one of two calls, so that the lock is reached by 256 stacks. */
// NOLINTNEXTLINE(misc-no-recursion): bounded by CALL_DEPTH
__attribute__((noinline)) static void lock_by_route(uint32_t route, uint32_t depth)
{
    if (depth == 0) {
        pthread_mutex_lock(&mutex);
        work(STEPS);
        pthread_mutex_unlock(&mutex);
    } else if (route % 2 == 0) {
        lock_by_route(route / 2, depth - 1);
        work(1);
    } else {
        work(2);
        lock_by_route(route / 2, depth - 1);
        work(2);
    }
}

static void *contend(void *unused)
{
    for (int64_t i = 0; i < count; i++) {
        lock_by_route((uint32_t)i * 2654435761U >> 16, CALL_DEPTH);
        work(STEPS);
    }
    return unused;
}

static void move_items(uint32_t stop_at, int32_t change, pthread_cond_t *awaited,
                       pthread_cond_t *caused)
{
    for (int64_t i = 0; i < count; i++) {
        pthread_mutex_lock(&mutex);
        while (item_count == stop_at)
            pthread_cond_wait(awaited, &mutex);
        item_count += (uint32_t)change;
        pthread_cond_signal(caused);
        pthread_mutex_unlock(&mutex);
    }
}

static void *produce(void *unused)
{
    move_items(QUEUE_ITEMS, 1, &has_room, &has_item);
    return unused;
}

static void *consume(void *unused)
{
    move_items(0, -1, &has_item, &has_room);
    return unused;
}

static void *reopen_library(void *unused)
{
    void *const kept = dlopen("libm.so.6", RTLD_NOW);
    if (kept == NULL)
        exit(EXIT_FAILURE);
    for (int64_t i = 0; i < count; i++)
        dlclose(dlopen("libm.so.6", RTLD_NOW));
    dlclose(kept);
    return unused;
}

static const struct pattern {
    const char *name;
    void *(*first)(void *), *(*second)(void *); /* on the main thread, and on another or NULL */
} patterns[] = {
    {"spawn", spawn_children, NULL},
    {"fork", fork_children, NULL},
    {"threads", start_threads, start_threads},
    {"mutex", contend, contend},
    {"queue", produce, consume},
    {"dlclose", reopen_library, reopen_library},
};

static double now_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static int run(const struct pattern *pattern)
{
    const double start_s = now_s();
    pthread_t other = pthread_self();
    if (pattern->second != NULL && pthread_create(&other, NULL, pattern->second, NULL) != 0)
        return EXIT_FAILURE;
    pattern->first(NULL);
    if (pattern->second != NULL)
        pthread_join(other, NULL);
    printf("%f\n", now_s() - start_s);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    for (size_t i = 0; argc == 3 && i < sizeof patterns / sizeof patterns[0]; i++) {
        if (strcmp(argv[1], patterns[i].name) == 0) {
            count = strtoll(argv[2], NULL, 10);
            return run(&patterns[i]);
        }
    }
    fputs("usage: patterns spawn|fork|threads|mutex|queue|dlclose COUNT\n", stderr);
    return EXIT_FAILURE;
}
