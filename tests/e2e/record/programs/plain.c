/* `plain SCENE ARGUMENT...` knows nothing of emberline. The tests build it in several ways:
 * dynamic, static, and as a plugin. Each scene's CPU time is known, as its threads watch their own
 * clocks. */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static long number(const char *text)
{
    return strtol(text, NULL, 10);
}

static void *burn(void *ms)
{
    for (struct timespec used = {0}; used.tv_sec * 1000 + used.tv_nsec / 1000000 < (long)ms;
         clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used))
        for (volatile int i = 0; i < 20000; i++)
            continue;
    return NULL;
}

static void say_ready(void)
{
    close(creat("ready", 0666));
}

/* burn COUNT MS: so many threads each use so much CPU time, while the first waits for them. */
int burn_in_threads(char **arguments)
{
    pthread_t threads[8] = {0};
    for (long i = 0; i < number(arguments[0]); i++)
        pthread_create(&threads[i], NULL, burn, (void *)number(arguments[1]));
    for (long i = 0; i < number(arguments[0]); i++)
        pthread_join(threads[i], NULL);
    return 0;
}

/* deepbind PLUGIN COUNT MS: the plugin binds to the C library itself, past any wrapper. */
static int burn_in_plugin(char **arguments)
{
#ifdef STATIC
    return arguments == NULL;
#else
    void *const plugin = dlopen(arguments[0], RTLD_NOW | RTLD_DEEPBIND);
    return ((int (*)(char **))dlsym(plugin, "burn_in_threads"))(arguments + 1);
#endif
}

static atomic_bool has_burned;

static int burn_and_tell(void *ms)
{
    burn(ms);
    has_burned = true;
    return 0;
}

/* clone MS */
static int burn_in_clone(char **arguments)
{
    _Alignas(16) static char stack[1 << 16];
    clone(burn_and_tell, stack + sizeof stack, CLONE_VM | CLONE_SIGHAND | CLONE_THREAD,
          (void *)number(arguments[0]));
    while (!has_burned)
        usleep(10000);
    return 0;
}

static void burn_then_sleep(union sigval ms)
{
    burn(ms.sival_ptr);
    usleep(1000);
    burn((void *)(2 * (long)ms.sival_ptr));
    has_burned = true;
}

/* timer MS: the C library starts a thread, which works for MS on each side of its first wrapper. */
static int burn_in_timer(char **arguments)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD,
                             .sigev_notify_function = burn_then_sleep,
                             .sigev_value.sival_ptr = (void *)number(arguments[0])};
    timer_t timer;
    timer_create(CLOCK_MONOTONIC, &event, &timer);
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL);
    while (!has_burned)
        usleep(10000);
    return 0;
}

/* as-user UID MS */
static int burn_as_user(char **arguments)
{
    if (setuid((uid_t)number(arguments[0])) != 0)
        return 77;
    if (fork() == 0)
        _exit(burn((void *)number(arguments[1])) != NULL);
    return wait(NULL) < 0;
}

/* daemon MS: the work is done by a grandchild in a session of its own, once the file "go" is there.
 * It first makes the file "began". */
static int burn_in_daemon(char **arguments)
{
    if (daemon(1, 0) != 0 || close(creat("began", 0666)) != 0)
        return 1;
    for (int i = 0; i < 3000 && access("go", F_OK) != 0; i++)
        usleep(10000);
    burn((void *)number(arguments[0]));
    say_ready();
    return 0;
}

/* brief COUNT: so many children in turn, each too short to be seen. */
static int burn_in_brief_children(char **arguments)
{
    for (long i = 0; i < number(arguments[0]); i++) {
        if (fork() == 0)
            _exit(burn((void *)1) != NULL);
        wait(NULL);
    }
    return 0;
}

/* memory MIB: leaves the kernel so much to free. */
static int fill_memory(char **arguments)
{
    const size_t size = (size_t)number(arguments[0]) << 20;
    void *const memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, size, MADV_NOHUGEPAGE);
    memset(memory, 1, size);
    return 0;
}

/* time PROGRAM...: prints the CPU time of the program and all that it waited for, in microseconds.
 */
static int time_program(char **arguments)
{
    if (fork() == 0)
        _exit(execvp(arguments[0], arguments));
    struct rusage usage;
    wait3(NULL, 0, &usage);
    return printf("%ld\n", (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000 +
                               usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) < 0;
}

static int lock_memory(char **arguments)
{
    (void)arguments;
    return mlockall(MCL_CURRENT | MCL_FUTURE) != 0;
}

static int gate[2];

static void *pass_gate(void *unused)
{
    char byte;
    return read(gate[0], &byte, 1) == 0 ? unused : gate;
}

/* crowd threads|processes COUNT: has so many alive at once, and prints how many it could start. */
static int make_crowd(char **arguments)
{
    static pthread_t threads[1000];
    const bool forks = strcmp(arguments[0], "processes") == 0;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256 << 10);
    long count = 0;
    for (pid_t pid = pipe(gate); count < number(arguments[1]) && pid >= 0; count += pid > 0) {
        pid = forks ? fork() : pthread_create(&threads[count], &small, pass_gate, NULL) ? -1 : 1;
        if (pid == 0)
            _exit(close(gate[1]) != 0 || pass_gate(NULL) != NULL);
    }
    usleep(200000);
    close(gate[1]);
    for (long i = 0; i < count; i++)
        forks ? wait(NULL) : pthread_join(threads[i], NULL);
    return printf("%ld\n", count) < 0;
}

static volatile sig_atomic_t signal_count;

static void count_signal(int signal)
{
    (void)signal;
    signal_count++;
}

/* signals NUMBER [own-group]: prints how often the signal came before the file "go" did. */
static int count_signals(char **arguments)
{
    signal((int)number(arguments[0]), count_signal);
    if (arguments[1] != NULL)
        setpgid(0, 0);
    say_ready();
    for (int i = 0; i < 30000 && access("go", F_OK) != 0; i++)
        usleep(1000);
    return printf("%d\n", signal_count) < 0;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int (*play)(char **arguments);
    } scenes[] = {
        {"burn", burn_in_threads},         {"deepbind", burn_in_plugin}, {"clone", burn_in_clone},
        {"timer", burn_in_timer},          {"as-user", burn_as_user},    {"daemon", burn_in_daemon},
        {"brief", burn_in_brief_children}, {"memory", fill_memory},      {"time", time_program},
        {"lock-memory", lock_memory},      {"crowd", make_crowd},        {"signals", count_signals},
    };
    for (size_t i = 0; argc > 1 && i < sizeof scenes / sizeof scenes[0]; i++)
        if (strcmp(scenes[i].name, argv[1]) == 0)
            return scenes[i].play(argv + 2);
    return 98;
}
