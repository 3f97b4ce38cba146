/* Corners of the C library that a wrapper could disturb. Each scenario checks itself. */
#include "program.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static sem_t semaphore;

static void take_mutex(void)
{
    errno = EDOM;
    CHECK(pthread_mutex_lock(&mutex) == 0 && errno == EDOM);
}

static void take_and_release_mutex(void)
{
    take_mutex();
    CHECK(pthread_mutex_unlock(&mutex) == 0 && errno == EDOM);
}

static void errors(void)
{
    struct helper waiter = {.name = "waiter", .run = take_and_release_mutex};
    take_mutex();
    start_until_asleep(&waiter);
    pthread_mutex_unlock(&mutex);
    finish(&waiter);

    char byte;
    errno = EDOM;
    CHECK(usleep(100) == 0 && errno == EDOM);
    CHECK(read(-1, &byte, 1) == -1 && errno == EBADF);
    int ends[2];
    CHECK(pipe2(ends, O_NONBLOCK) == 0);
    CHECK(read(ends[0], &byte, 1) == -1 && errno == EAGAIN);
    CHECK(pthread_join(pthread_self(), NULL) == EDEADLK);
    CHECK(execl("/nonexistent", "nonexistent", NULL) == -1 && errno == ENOENT);
    CHECK(dlerror() == NULL);
}

static void renew_mutex(int (*set)(pthread_mutexattr_t *, int), int value)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    CHECK(set(&attributes, value) == 0 && pthread_mutex_init(&mutex, &attributes) == 0);
}

static void mutex_kinds(void)
{
    struct helper dies = {.name = "dies", .run = take_mutex};
    renew_mutex(pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST);
    start(&dies);
    finish(&dies);
    CHECK(pthread_mutex_lock(&mutex) == EOWNERDEAD && pthread_mutex_consistent(&mutex) == 0);
    CHECK(pthread_mutex_unlock(&mutex) == 0);

    renew_mutex(pthread_mutexattr_settype, PTHREAD_MUTEX_ERRORCHECK);
    CHECK(pthread_mutex_lock(&mutex) == 0);
    CHECK(pthread_mutex_lock(&mutex) == EDEADLK);
    CHECK(pthread_mutex_unlock(&mutex) == 0);
    CHECK(pthread_mutex_unlock(&mutex) == EPERM);

    renew_mutex(pthread_mutexattr_settype, PTHREAD_MUTEX_RECURSIVE);
    for (int i = 0; i < 6; i++)
        CHECK((i < 3 ? pthread_mutex_lock(&mutex) : pthread_mutex_unlock(&mutex)) == 0);
    CHECK(pthread_mutex_unlock(&mutex) == EPERM);
}

static void release_mutex(void *unused)
{
    CHECK(pthread_mutex_unlock(&mutex) == 0 && unused == NULL);
}

static void wait_for_ever(void)
{
    pthread_mutex_lock(&mutex);
    pthread_cleanup_push(release_mutex, NULL);
    pthread_cond_wait(&condition, &mutex);
    pthread_cleanup_pop(1);
}

static void sleep_for_ever(void)
{
    pause();
}

static void cancellation(void)
{
    struct helper two[] = {{.name = "waits", .run = wait_for_ever},
                           {.name = "sleeps", .run = sleep_for_ever}};
    for (int i = 0; i < 2; i++) {
        void *result = NULL;
        start_until_asleep(&two[i]);
        pthread_cancel(two[i].thread);
        CHECK(pthread_join(two[i].thread, &result) == 0 && result == PTHREAD_CANCELED);
    }
    pthread_cond_signal(&condition); /* @for_nobody */
    take_and_release_mutex();
}

static void speak_last(void)
{
    usleep(20000);
    puts("the last thread");
}

static void main_leaves(void)
{
    static struct helper last = {.name = "last", .run = speak_last};
    start(&last);
    pthread_exit(NULL);
}

static sigjmp_buf way_out;

static void jump_out(int number)
{
    siglongjmp(way_out, number);
}

static void jump(void)
{
    signal(SIGALRM, jump_out);
    if (sigsetjmp(way_out, true) == 0) {
        ualarm(10000, 0);
        sleep(100);
    }
    compute_ms(50);
}

static void *nap(void *unused)
{
    usleep(100);
    take_and_release_mutex();
    return unused;
}

static void nap_in_coroutine(void)
{
    nap(NULL);
}

static void small_stacks(void)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    CHECK(pthread_attr_setstacksize(&attributes, (size_t)PTHREAD_STACK_MIN) == 0);
    CHECK(pthread_create(&thread, &attributes, nap, NULL) == 0);
    CHECK(pthread_join(thread, NULL) == 0);

    static char stack[16384];
    ucontext_t here;
    ucontext_t coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    coroutine.uc_link = &here;
    makecontext(&coroutine, nap_in_coroutine, 0);
    CHECK(swapcontext(&here, &coroutine) == 0);
}

static atomic_bool over;

static void quarrel(void)
{
    while (!over) {
        take_and_release_mutex();
        usleep(1);
    }
}

/* Runs `disturb` while two threads are in and out of the wrappers. */
static void amid_waits(void (*disturb)(void))
{
    struct helper two[] = {{.name = "a", .run = quarrel}, {.name = "b", .run = quarrel}};
    start(&two[0]);
    start(&two[1]);
    disturb();
    over = true;
    finish(&two[0]);
    finish(&two[1]);
}

static void post_from_handler(int number)
{
    const int saved_errno = errno;
    sem_post(&semaphore);
    CHECK(write(-number, "", 0) == -1);
    errno = saved_errno;
}

static void take_signals(void)
{
    sem_init(&semaphore, 0, 0);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = post_from_handler}, NULL);
    ualarm(100, 100);
    for (int taken = 0; taken < 1000;)
        taken += sem_wait(&semaphore) == 0;
    ualarm(0, 0);
}

static void signals(void)
{
    amid_waits(take_signals);
}

static void fork_often(void)
{
    for (int i = 0; i < 20; i++) {
        const pid_t child = fork();
        if (child == 0) {
            usleep(10);
            if (i % 2 == 0)
                execlp("sh", "sh", "-c", "exit $0", "5", NULL);
            _exit(6);
        }
        int status = 0;
        CHECK(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 5 + i % 2);
    }
}

static void forks(void)
{
    amid_waits(fork_often);
}

static int lock_for_module(struct dl_phdr_info *module, size_t size, void *unused)
{
    take_and_release_mutex();
    return module != NULL && size > 0 && unused == NULL;
}

static void lock_under_loaders_lock(void)
{
    dl_iterate_phdr(lock_for_module, NULL);
}

/* As when a thread allocates while it lists modules, with an allocator that uses a mutex. */
static void loaders_lock(void)
{
    struct helper lister = {.name = "lister", .run = lock_under_loaders_lock};
    alarm(30);
    take_mutex();
    start_until_asleep(&lister);
    const pid_t child = fork();
    if (child == 0) {
        alarm(30);
        _exit(usleep(1));
    }
    pthread_mutex_unlock(&mutex);
    finish(&lister);
    int status = 1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void absent_libraries(void)
{
    CHECK(dlsym(RTLD_DEFAULT, "GC_set_on_collection_event") == NULL);
    CHECK(dlsym(RTLD_DEFAULT, "GOMP_parallel") == NULL);
    CHECK(dlsym(RTLD_DEFAULT, "_Unwind_Backtrace") == NULL);
}

static void *say_in(void *unused)
{
    CHECK(write(1, "in\n", 3) == 3);
    return unused;
}

/* A launcher whose filter kills it for the calls with which a thread asks about itself. */
static void sandbox(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getrusage, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_prctl, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    const struct sock_fprog filter = {sizeof steps / sizeof steps[0], steps};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
    pthread_t inside;
    CHECK(pthread_create(&inside, NULL, say_in, NULL) == 0 && pthread_join(inside, NULL) == 0);
    execle("/bin/echo", "echo", "out", NULL, (char *[]){NULL});
}

static sem_t may_end;

static void *compute_and_end(void *unused)
{
    compute_ms(100);
    sem_wait(&may_end);
    return unused;
}

/* It allows what libc needs for its own calls below, and kills for any other. */
static void strict_sandbox(void)
{
#define ALLOW(call)                                                                                \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        ALLOW(SYS_futex),
        ALLOW(SYS_rt_sigprocmask),
        ALLOW(SYS_madvise),
        ALLOW(SYS_exit),
        ALLOW(SYS_clock_gettime),
        ALLOW(SYS_clock_nanosleep),
        ALLOW(SYS_write),
        ALLOW(SYS_exit_group),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    const struct sock_fprog filter = {sizeof steps / sizeof steps[0], steps};
    pthread_t other;
    sem_init(&may_end, 0, 0);
    CHECK(pthread_create(&other, NULL, compute_and_end, NULL) == 0);
    compute_ms(200);
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter) == 0);
    compute_ms(300);
    usleep(100000);
    sem_post(&may_end);
    CHECK(pthread_join(other, NULL) == 0 && write(STDOUT_FILENO, "out\n", 4) == 4);
    exit(0);
}

/* The kernel's strict mode allows four calls, and forbids even a look at the clock. */
static void strictest_sandbox(void)
{
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT, 0, 0, 0) != 0)
        CHECK(errno == EINVAL); /* it is under a filter already, as in a container */
    syscall(SYS_exit, write(STDOUT_FILENO, "out\n", 4) != 4);
}

SCENARIOS({"sandbox", sandbox}, {"strict_sandbox", strict_sandbox},
          {"strictest_sandbox", strictest_sandbox}, {"errors", errors},
          {"mutex_kinds", mutex_kinds}, {"cancellation", cancellation},
          {"main_leaves", main_leaves}, {"jump", jump}, {"small_stacks", small_stacks},
          {"signals", signals}, {"forks", forks}, {"loaders_lock", loaders_lock},
          {"absent_libraries", absent_libraries})
