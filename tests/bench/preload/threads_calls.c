/* threads_calls NAME: makes one kind of call in a tight loop, and prints the nanoseconds of each.
 */
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static sem_t ping, pong;
static int zeros;

static void lock(void)
{
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
}

static void serve(void)
{
    sem_post(&ping);
    sem_wait(&pong);
}

static void answer(void)
{
    sem_wait(&ping);
    sem_post(&pong);
}

static void read_byte(void)
{
    char byte;
    if (read(zeros, &byte, 1) != 1)
        _exit(1);
}

static void *end_at_once(void *unused)
{
    return unused;
}

static void start_and_join(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, end_at_once, NULL);
    pthread_join(thread, NULL);
}

struct loop {
    void (*step)(void);
    uint32_t count;
};

/* The first loop is timed, while another thread runs the second. */
static const struct {
    const char *name;
    struct loop timed, beside;
} cases[] = {
    {"uncontended", {lock, 5000000}, {NULL, 0}},   {"contended", {lock, 1000000}, {lock, 1000000}},
    {"hand-over", {serve, 5000}, {answer, 5000}},  {"read", {read_byte, 500000}, {NULL, 0}},
    {"thread", {start_and_join, 2000}, {NULL, 0}},
};

static void *run(void *pointer)
{
    const struct loop *loop = pointer;
    for (uint32_t i = 0; i < loop->count; i++)
        loop->step();
    return NULL;
}

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int main(int argc, char **argv)
{
    zeros = open("/dev/zero", O_RDONLY);
    sem_init(&ping, 0, 0);
    sem_init(&pong, 0, 0);
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        if (argc != 2 || strcmp(argv[1], cases[i].name) != 0)
            continue;
        pthread_t other;
        pthread_create(&other, NULL, run, (void *)&cases[i].beside);
        const double begin_ns = now_ns();
        run((void *)&cases[i].timed);
        pthread_join(other, NULL);
        printf("%f\n", (now_ns() - begin_ns) / cases[i].timed.count);
        return 0;
    }
    return 2;
}
