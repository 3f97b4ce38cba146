/* Threads that compute for a known time. Two that are named "computes" each take 100 ms of one CPU.
 */
#include "program.h"

#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum { STEPS = 5, STEP_MS = 20 };

static pthread_spinlock_t spin_lock;
static atomic_bool taken;

static void stay_on_one_cpu(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
}

static void run_two(void (*run)(void))
{
    struct helper two[] = {{.name = "computes", .run = run}, {.name = "computes", .run = run}};
    stay_on_one_cpu();
    start(&two[0]);
    start(&two[1]);
    finish(&two[0]);
    finish(&two[1]);
}

static void compute_and_sleep(void)
{
    for (int step = 0; step < STEPS; step++) {
        compute_ms(STEP_MS);
        usleep(10000);
    }
}

static void compute_under_spin_lock(void)
{
    for (int step = 0; step < STEPS; step++) {
        pthread_spin_lock(&spin_lock);
        compute_ms(STEP_MS);
        pthread_spin_unlock(&spin_lock);
    }
}

static void compute_in_turns(void)
{
    for (int step = 0; step < STEPS; step++) {
        while (atomic_exchange(&taken, true))
            sched_yield();
        compute_ms(STEP_MS);
        taken = false;
    }
}

static void sleeping(void)
{
    run_two(compute_and_sleep);
}

static void spinning(void)
{
    pthread_spin_init(&spin_lock, PTHREAD_PROCESS_PRIVATE);
    run_two(compute_under_spin_lock);
}

static void yielding(void)
{
    run_two(compute_in_turns);
}

static void beside_neighbour(void (*run)(void))
{
    stay_on_one_cpu();
    const pid_t neighbour = fork();
    if (neighbour == 0) {
        compute_ms(10000);
        _exit(0);
    }
    run();
    kill(neighbour, SIGKILL);
    waitpid(neighbour, NULL, 0);
}

static void with_neighbour(void)
{
    beside_neighbour(sleeping);
}

static void spinning_with_neighbour(void)
{
    beside_neighbour(spinning);
}

/* Each of the two dies 40 ms of CPU time after its last sleep. */
static void compute_until_killed(void)
{
    static atomic_int finished;
    for (int step = 0; step < 30; step++) {
        compute_ms(2);
        usleep(15000);
    }
    compute_ms(40);
    if (++finished == 2)
        raise(SIGKILL);
    pause();
}

static void killed(void)
{
    run_two(compute_until_killed);
}

static int exit_pipe[2];

static void compute_and_exit(void)
{
    compute_ms(200);
    fclose(fopen("ready", "w"));
    compute_ms(300);
    CHECK(write(exit_pipe[1], "", 1) == 1);
    exit(0);
}

/* The test stops the recorder at "ready" and lets it go on at "killed". So the child, after 500 ms
 * of CPU time, is killed as it waits for the recorder. */
static void kill_child_in_exit(bool reaps)
{
    CHECK(pipe(exit_pipe) == 0);
    const pid_t child = fork();
    if (child == 0) {
        struct helper one = {.name = "computes", .run = compute_and_exit};
        start(&one);
        finish(&one);
    }
    CHECK(read(exit_pipe[0], &(char){0}, 1) == 1);
    usleep(20000);
    kill(child, SIGKILL);
    CHECK(waitid(P_PID, (id_t)child, &(siginfo_t){0}, WEXITED | (reaps ? 0 : WNOWAIT)) == 0);
    fclose(fopen("killed", "w"));
    usleep(100000);
    wait(NULL);
}

static void reaped_in_exit(void)
{
    kill_child_in_exit(true);
}

static void zombie_in_exit(void)
{
    kill_child_in_exit(false);
}

/* Not by its CPU clock, as reading that brings the kernel's total up to date. */
static void compute_briefly(void)
{
    const long end_ns = now_ns(CLOCK_MONOTONIC) + 4000000;
    while (now_ns(CLOCK_MONOTONIC) < end_ns) {
    }
}

static void brief(void)
{
    usleep(50000); /* until switch records can be had */
    for (int i = 0; i < 25; i++) {
        struct helper one = {.name = "brief", .run = compute_briefly};
        start(&one);
        finish(&one);
    }
}

static void *doze_unseen(void *unused)
{
    syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 30000000}, NULL);
    return unused;
}

/* So many threads end that some do so just as the recorder comes by. Each sleeps for 30 ms. */
static void crowd(void)
{
    enum { ALIVE = 500, THREADS = 6000 };
    static pthread_t threads[ALIVE];
    for (int i = 0; i < THREADS + ALIVE; i++) {
        CHECK(i < ALIVE || pthread_join(threads[i % ALIVE], NULL) == 0);
        CHECK(i >= THREADS || pthread_create(&threads[i % ALIVE], NULL, doze_unseen, NULL) == 0);
    }
}

/* 100 ms in all, of which the last are too few for the recorder to come by. */
static void execs(void)
{
    compute_ms(90);
    execl("/no/such/program", "missing", NULL);
    compute_ms(10);
    prctl(PR_SET_NAME, "leaves");
    execl("/bin/sh", "sh", "-c", "i=0; while [ $i -lt 30000 ]; do i=$((i + 1)); done", NULL);
}

SCENARIOS({"brief", brief}, {"crowd", crowd}, {"execs", execs}, {"killed", killed},
          {"reaped_in_exit", reaped_in_exit}, {"zombie_in_exit", zombie_in_exit},
          {"sleeping", sleeping}, {"spinning", spinning}, {"yielding", yielding},
          {"with_neighbour", with_neighbour}, {"spinning_with_neighbour", spinning_with_neighbour})
