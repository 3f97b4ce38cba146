/* Prints how many bytes of a small stack each of several calls uses, on a thread and on a fiber.
 * The stack is filled with a pattern first, and the deepest byte that changed gives the answer. */
#include "program.h"

#include <poll.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/wait.h>
#include <ucontext.h>

enum { STACK_BYTES = 65536, PATTERN = 0xa5 };

static _Alignas(4096) unsigned char stack[STACK_BYTES];
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER, held = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static const struct timespec long_ago = {.tv_sec = 1};
static void (*call)(void);
static size_t used_bytes;

static void nothing(void)
{
}

static void nap(void)
{
    CHECK(usleep(100) == 0); /* @nap */
}

static void wait_for_lock(void)
{
    pthread_mutex_timedlock(&held, &long_ago);
}

static void wait_for_condition(void)
{
    pthread_mutex_lock(&mutex);
    pthread_cond_timedwait(&condition, &mutex, &long_ago);
    pthread_mutex_unlock(&mutex);
}

static void use_descriptors(void)
{
    CHECK(write(STDOUT_FILENO, "", 0) == 0);
    poll(NULL, 0, 1);
}

static void fail_to_exec(void)
{
    execv("", (char *[]){"", NULL});
}

/* Enough events to fill several segments of a ring. */
static void wait_often(void)
{
    for (int i = 0; i < 20000; i++)
        wait_for_lock();
}

static void measure(void)
{
    /* What ran before the thread's routine does not count, as the program's data comes later. */
    volatile unsigned char *const here = __builtin_frame_address(0);
    for (volatile unsigned char *at = stack; at < here - 256; at++)
        *at = PATTERN;
    call();
    size_t untouched = 0;
    while (stack[untouched] == PATTERN)
        untouched++;
    used_bytes = STACK_BYTES - untouched;
}

static void *measure_in_thread(void *unused)
{
    measure();
    return unused;
}

static void on_thread(void)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    CHECK(pthread_attr_setstack(&attributes, stack, sizeof stack) == 0);
    CHECK(pthread_create(&thread, &attributes, measure_in_thread, NULL) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
}

static void on_fiber(void)
{
    ucontext_t here, fiber;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    fiber.uc_link = &here;
    makecontext(&fiber, measure, 0);
    CHECK(swapcontext(&here, &fiber) == 0);
}

/* The recorder begins anew in the child, before fork() returns. */
static void fork_and_measure_the_child(void)
{
    const pid_t child = fork();
    if (child != 0) {
        waitpid(child, NULL, 0);
        _exit(0);
    }
}

int main(void)
{
    const struct scenario calls[] = {{"nothing", nothing},
                                     {"sleep", nap},
                                     {"lock", wait_for_lock},
                                     {"condition", wait_for_condition},
                                     {"descriptors", use_descriptors},
                                     {"exec", fail_to_exec},
                                     {"often", wait_often}};
    pthread_mutex_lock(&held);
    for (size_t i = 0; i < sizeof calls / sizeof calls[0]; i++) {
        call = calls[i].run;
        on_thread();
        printf("thread/%s %zu\n", calls[i].name, used_bytes);
        on_fiber();
        printf("fiber/%s %zu\n", calls[i].name, used_bytes);
    }
    fflush(stdout);
    call = fork_and_measure_the_child;
    on_fiber();
    printf("fiber/fork %zu\n", used_bytes);
}
