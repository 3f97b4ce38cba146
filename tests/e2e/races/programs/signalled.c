/* Threads begin and end under a hail of signals. The handler reads what was written before any of
 * them began, so there is no race. Fails if a thread has lost its creator's signal mask. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>

static int setting;

static void on_alarm(int number)
{
    if (setting != number)
        abort();
}

static void *check_mask(void *unused)
{
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    if (sigismember(&mask, SIGALRM) || !sigismember(&mask, SIGUSR1))
        abort();
    void *volatile block = malloc(100);
    free(block);
    return unused;
}

int main(void)
{
    sigset_t alarms, others;
    sigemptyset(&alarms);
    sigaddset(&alarms, SIGALRM);
    sigemptyset(&others);
    sigaddset(&others, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &others, NULL);
    setting = SIGALRM;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 50}, {0, 50}}, NULL);
    for (int i = 0; i < 2000; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, check_mask, NULL);
        pthread_sigmask(SIG_BLOCK, &alarms, NULL);
        pthread_join(thread, NULL);
        pthread_sigmask(SIG_UNBLOCK, &alarms, NULL);
    }
    return 0;
}
