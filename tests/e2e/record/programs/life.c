/* Scenes from the life of a process and its threads. */
#include "subject.h"

#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>

static atomic_bool must_stop;
static atomic_long task_count;

static void *busy_thread(void *pause)
{
    while (!must_stop) {
        do_tasks(100);
        task_count += 100;
        if (pause != NULL)
            sleep_ms(1);
    }
    return NULL;
}

static char *const ten_tasks[] = {subject_path, "tasks", "10", "1", NULL};

/* die HOW PAUSE_MS: after 100,000 tasks. */
static int die(char **arguments)
{
    const char *const how = arguments[0];
    do_tasks(100000);
    sleep_ms(number(arguments[1]));
    if (strcmp(how, "_exit") == 0)
        _exit(7);
    if (strcmp(how, "quick_exit") == 0)
        quick_exit(7);
    if (strcmp(how, "exec") == 0)
        execv(subject_path, ten_tasks);
    if (strcmp(how, "failed-exec") == 0) {
        execv("/no/such/program", ten_tasks);
        do_tasks(10);
        return 7;
    }
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal((int)number(how), SIG_DFL);
    return raise((int)number(how));
}

static void await_success(pid_t child)
{
    int status = -1;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

/* Of 100 children, a half do ten tasks, a quarter exec what does, and a quarter do nothing. Prints
 * how many tasks the parent did. */
static int forks(char **arguments)
{
    (void)arguments;
    const pthread_t threads[] = {start_thread(busy_thread, 1), start_thread(busy_thread, 1)};
    for (int i = 0; i < 100; i++) {
        do_tasks(1);
        const pid_t child = fork();
        if (child == 0) {
            if (i % 4 == 0 && freopen("/dev/null", "w", stdout) != NULL)
                execv(subject_path, ten_tasks);
            if (i % 4 == 2)
                do_tasks(10);
            /* The child's first event is then on another thread than the one that forked. */
            if (i % 4 == 3) {
                pthread_join(start_thread(tasks_thread, 5), NULL);
                do_tasks(5);
            }
            exit(0);
        }
        await_success(child);
    }
    must_stop = true;
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
    printf("%ld\n", task_count + 100);
    return 0;
}

/* Three children of ten tasks, and four tasks here. */
static int children(char **arguments)
{
    (void)arguments;
    do_tasks(1);
    REQUIRE(chdir("/") == 0);
    pid_t child = vfork();
    if (child == 0) {
        execv(subject_path, ten_tasks);
        _exit(1);
    }
    await_success(child);
    do_tasks(1);
    REQUIRE(posix_spawn(&child, subject_path, NULL, NULL, ten_tasks, environ) == 0);
    await_success(child);
    do_tasks(1);
    setenv("CHILD", subject_path, 1);
    REQUIRE(system("exec \"$CHILD\" tasks 10 1") == 0); /* NOLINT(cert-env33-c) */
    do_tasks(1);
    return 0;
}

static void *late_thread(void *remaining)
{
    sleep_ms(30);
    do_tasks(1000);
    if ((long)remaining > 1)
        pthread_detach(start_thread(late_thread, (long)remaining - 1));
    else
        printf("the last thread is done\n");
    return NULL;
}

/* Each of three threads starts to record only when the one before it has ended. */
static int main_leaves(char **arguments)
{
    (void)arguments;
    pthread_detach(start_thread(late_thread, 3));
    pthread_exit(NULL);
}

static int exit_while_busy(char **arguments)
{
    (void)arguments;
    for (int i = 0; i < 3; i++)
        pthread_detach(start_thread(busy_thread, i));
    while (task_count == 0)
        sched_yield();
    return 0;
}

static bool marks_the_end;

__attribute__((constructor)) static void before_main(void)
{
    if (getenv("MARK_CONSTRUCTOR") != NULL)
        ember_mark("constructor");
}

__attribute__((destructor)) static void after_main(void)
{
    if (marks_the_end)
        ember_mark("destructor");
}

static void mark_exit(void)
{
    ember_mark("exit handler");
}

static void mark_value(void *text)
{
    ember_mark(text);
}

static void *keyed_thread(void *key)
{
    do_tasks(1);
    pthread_setspecific((pthread_key_t)(long)key, "thread destructor");
    return NULL;
}

static int edges(char **arguments)
{
    (void)arguments;
    pthread_key_t key;
    pthread_key_create(&key, mark_value);
    pthread_join(start_thread(keyed_thread, key), NULL);
    marks_the_end = true;
    return atexit(mark_exit);
}

static void on_signal(int signal)
{
    (void)signal;
    do_tasks(1);
    task_count++;
}

static void *signalling_thread(void *target)
{
    while (!must_stop) {
        pthread_kill(*(pthread_t *)target, SIGUSR1);
        nanosleep(&(struct timespec){0, 20000}, NULL);
    }
    return NULL;
}

/* Prints how many tasks were done, in and out of the handler. */
static int signals(char **arguments)
{
    pthread_t self = pthread_self();
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    const pthread_t signaller = start_thread(signalling_thread, (long)&self);
    long own_count = 0;
    for (; task_count < number(arguments[0]); own_count += 10)
        do_tasks(10);
    must_stop = true;
    pthread_join(signaller, NULL);
    signal(SIGUSR1, SIG_IGN);
    printf("%ld\n", own_count + task_count);
    return 0;
}

/* It has been cancelled before its first event, and no event may be where it stops. */
static void *cancelled_thread(void *unused)
{
    pthread_cancel(pthread_self());
    do_tasks(50000);
    ember_flush();
    ember_mark("still here");
    pthread_testcancel();
    return unused;
}

static int cancel(char **arguments)
{
    (void)arguments;
    void *result = NULL;
    pthread_join(start_thread(cancelled_thread, 0), &result);
    return result != PTHREAD_CANCELED;
}

/* churn COUNT: threads of two tasks each, eight alive at a time. Prints how many mappings it has.
 */
static int churn(char **arguments)
{
    pthread_t threads[8];
    const long count = number(arguments[0]);
    for (long i = 0; i < count + 8; i++) {
        if (i >= 8)
            pthread_join(threads[i % 8], NULL);
        if (i < count)
            threads[i % 8] = start_thread(tasks_thread, 2);
    }
    long lines = 0;
    FILE *const maps = fopen("/proc/self/maps", "r");
    for (int c = getc(maps); c != EOF; c = getc(maps))
        lines += c == '\n';
    printf("%ld\n", lines);
    return fclose(maps);
}

const struct scene life_scenes[] = {
    {"die", die},
    {"forks", forks},
    {"children", children},
    {"main-leaves", main_leaves},
    {"exit-while-busy", exit_while_busy},
    {"edges", edges},
    {"signals", signals},
    {"cancel", cancel},
    {"churn", churn},
    {0},
};
