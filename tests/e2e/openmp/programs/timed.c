/* Work is measured on the thread's own CPU clock, so it is the same on a busy machine. */
#include <time.h>

#include "scenario.h"

static double cpu_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void compute(double ms)
{
    for (const double until_ms = cpu_ms() + ms; cpu_ms() < until_ms;)
        for (volatile int i = 0; i < 20000; i++) {
        }
}

/* The opener computes for 60 + 20 + 60 ms, and the other for 20 + 80. */
static long uneven(void)
{
#pragma omp parallel num_threads(2)
    {
        compute(omp_get_thread_num() == 0 ? 60 : 20);
#pragma omp barrier
        compute(omp_get_thread_num() == 0 ? 20 : 80);
    }
    compute(60);
    return 0;
}

/* 200 ms, all of it inside a taskwait or the last barrier. */
static long within_waits(void)
{
#pragma omp parallel num_threads(2)
#pragma omp single nowait
    for (int i = 0; i < 20; i++) {
#pragma omp task
        compute(10);
        if (i == 9) {
#pragma omp taskwait
        }
    }
    return 0;
}

/* A diamond of 40, 2 x 30 and 20 ms, a wait for it, and 30 ms: work 150, span 120. */
static long diamond(void)
{
    long top = 0, left = 0, right = 0;
#pragma omp parallel
#pragma omp single
    {
#pragma omp task depend(out : top)
        compute(40);
#pragma omp task depend(in : top) depend(out : left)
        compute(30);
#pragma omp task depend(in : top) depend(out : right)
        compute(30);
#pragma omp task depend(in : left, right) depend(out : top)
        compute(20);
#pragma omp taskwait depend(in : top)
        compute(30);
    }
    return top + left + right;
}

/* A grandchild of 60 ms beside a loop of 4 x 20, their group's end, an undeferred task of 30, and
 * 30 more: work 200, span 120. */
static long grouped(void)
{
#pragma omp parallel
#pragma omp single
    {
#pragma omp taskgroup
        {
#pragma omp task
#pragma omp task
            compute(60);
#pragma omp taskloop num_tasks(4)
            for (int i = 0; i < 4; i++)
                compute(20);
        }
#pragma omp task if (0)
        compute(30);
        compute(30);
    }
    return 0;
}

/* A chain of 400 x 0.5 ms: more tasks than libgomp queues, so that spawning one has to wait. */
static long throttled(void)
{
    long link = 0;
#pragma omp parallel num_threads(2)
#pragma omp single
    for (int i = 0; i < 400; i++) {
#pragma omp task depend(inout : link)
        compute(0.5);
    }
    return link;
}

/* No iteration enters its `ordered`. The odd thread has no work, and waits to hand each turn on. */
static long passed_by(void)
{
    static volatile int never = -1;
    long entered = 0;
#pragma omp parallel for ordered schedule(static, 1) num_threads(2)
    for (int i = 0; i < 6; i++) {
        compute(i % 2 == 0 ? 30 : 0);
        if (i == never) {
#pragma omp ordered
            entered++;
        }
    }
    return entered;
}

/* With no device: a region of 40 ms, an update, a region of 30 ms, and another of 20 ms that its
 * parent waits for. Beside them is one of 30 ms. So the work is 120, and the span 90. */
static long targets(void)
{
    long first = 0, second = 0, given[] = {5, 7};
#pragma omp parallel
#pragma omp single
    {
#pragma omp target nowait depend(out : first) map(from : first) firstprivate(given)
        compute(40), first = given[0] * given[1];
#pragma omp target nowait
        compute(30);
#pragma omp target update to(first) nowait depend(in : first) depend(out : second)
#pragma omp target nowait depend(inout : second) map(first, second)
        compute(30), second = first + 1;
#pragma omp target depend(in : second) map(second)
        compute(20), second *= 2;
    }
    return second;
}

static int holding, asking;

static void await_flag(const int *flag)
{
    const struct timespec nap = {0, 100000};
    while (!__atomic_load_n(flag, __ATOMIC_ACQUIRE))
        nanosleep(&nap, NULL);
}

static void hold(void)
{
    __atomic_store_n(&holding, 1, __ATOMIC_RELEASE);
    await_flag(&asking);
    compute(100);
}

static void ask(void)
{
    await_flag(&holding);
    __atomic_store_n(&asking, 1, __ATOMIC_RELEASE);
}

/* In each of these the opener holds for 100 ms, while the other thread waits. */
static long lock(void)
{
    omp_lock_t mutex;
    omp_init_lock(&mutex);
#pragma omp parallel num_threads(2)
    {
        if (omp_get_thread_num() == 0) {
            omp_set_lock(&mutex); /* at:holder */
            hold();
        } else {
            ask();
            omp_set_lock(&mutex); /* at:waiter */
            asking = 0;
        }
        omp_unset_lock(&mutex);
    }
    return 0;
}

static long critical(void)
{
#pragma omp parallel num_threads(2)
    {
        if (omp_get_thread_num() != 0)
            ask();
#pragma omp critical(named)
        if (omp_get_thread_num() == 0)
            hold();
    }
    return 0;
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"uneven", uneven},       {"within_waits", within_waits},
        {"diamond", diamond},     {"grouped", grouped},
        {"throttled", throttled}, {"lock", lock},
        {"critical", critical},   {"passed_by", passed_by},
        {"targets", targets},     {0},
    };
    return play(scenarios, argc, argv);
}
