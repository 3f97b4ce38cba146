/* One thread waits for dependences, while the thread that ends the awaited tasks is held up by
 * signals at random points. After each wait, the first checks that nothing writes to the stack that
 * the wait has left. The program fails if something does. */
#include <omp.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/time.h>

#define UNCHECKED __attribute__((noinline, no_sanitize("thread")))

enum { WORDS = 256, INTERVAL_US = 100, TASK_TURNS = 500, PATIENCE_TURNS = 20000 };
static const double held_s = 30e-6, run_s = 0.5;

static volatile sig_atomic_t is_held;
static volatile long begun;
static long counter;

UNCHECKED static void hold_up(int signal)
{
    (void)signal;
    is_held = true;
    for (const double end_s = omp_get_wtime() + held_s; omp_get_wtime() < end_s;)
        continue;
    is_held = false;
}

UNCHECKED static bool stack_stays_clear(void)
{
    volatile uint64_t words[WORDS];
    for (int i = 0; i < WORDS; i++)
        words[i] = 0;
    while (is_held)
        continue;
    uint64_t found = 0;
    for (int round = 0; round < 4; round++)
        for (int i = 0; i < WORDS; i++)
            found |= words[i];
    return found == 0;
}

static void mask_alarms(int how)
{
    sigset_t alarms;
    sigemptyset(&alarms);
    sigaddset(&alarms, SIGALRM);
    pthread_sigmask(how, &alarms, NULL);
}

/* The task lasts a little, so that it ends while the other thread waits. */
UNCHECKED static void work(long round)
{
    begun = round;
    for (volatile int turn = 0; turn < TASK_TURNS;)
        turn++;
}

/* Gives the other thread a moment to take the task, which this one would run itself as it waits. */
UNCHECKED static void let_begin(long round)
{
    for (int turn = 0; turn < PATIENCE_TURNS && begun != round;)
        turn++;
}

int main(void)
{
    long rounds = 0;
    bool is_clear = true;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = hold_up, .sa_flags = SA_RESTART}, NULL);
#pragma omp parallel num_threads(2)
#pragma omp master
    {
        mask_alarms(SIG_BLOCK);
        setitimer(ITIMER_REAL, &(struct itimerval){{0, INTERVAL_US}, {0, INTERVAL_US}}, NULL);
        for (const double end_s = omp_get_wtime() + run_s; is_clear && omp_get_wtime() < end_s;) {
#pragma omp task depend(out : counter)
            work(++counter);
            let_begin(++rounds);
            if (rounds % 2 == 0) {
#pragma omp taskwait depend(in : counter)
            } else {
#pragma omp task depend(in : counter) if (0)
                is_clear = counter == rounds;
            }
            is_clear = is_clear && stack_stays_clear() && counter == rounds;
        }
        setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    }
    return !is_clear;
}
