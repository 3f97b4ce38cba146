#include "scenario.h"

static long total;

static void add(long amount)
{
    __atomic_fetch_add(&total, amount, __ATOMIC_RELAXED);
}

static long fib(int n)
{
    long left = n, right = 0;
    if (n >= 2) {
#pragma omp task shared(left) /* at:left */
        left = fib(n - 1);
#pragma omp task shared(right) /* at:right */
        right = fib(n - 2);
#pragma omp taskwait
    }
    return left + right;
}

static long untied_fib(int n)
{
    long parts[2] = {n, 0};
    if (n >= 2) {
        long *const part = parts;
#pragma omp task untied
        {
#pragma omp taskgroup
            {
#pragma omp task untied
                part[0] = untied_fib(n - 1);
            }
        }
#pragma omp task untied
        part[1] = untied_fib(n - 2);
#pragma omp taskwait
    }
    return parts[0] + parts[1];
}

#define IN_TEAM(name, statements)                                                                  \
    static long name(void)                                                                         \
    {                                                                                              \
        _Pragma("omp parallel") _Pragma("omp single")                                              \
        {                                                                                          \
            statements;                                                                            \
        }                                                                                          \
        return total;                                                                              \
    }

IN_TEAM(recursive, total = fib(15))
IN_TEAM(untied, total = untied_fib(15))

static long teamless(void)
{
    return fib(15);
}

/* A compiler makes the call to the runtime a jump, which leaves no return address in here. */
__attribute__((noinline)) static void spawn_last(long amount)
{
#pragma omp task /* at:last */
    add(amount);
}

IN_TEAM(tail_call, for (long i = 1; i <= 10; i++) spawn_last(i))

static void spawn_undeferred(void)
{
    for (int i = 0; i < 10; i++) {
#pragma omp task if (i >= 3)
        add(1);
    }
#pragma omp task final(1)
    for (int i = 0; i < 4; i++) {
#pragma omp task
        add(omp_in_final() ? 100 : 0);
    }
}

IN_TEAM(undeferred, spawn_undeferred())

static void spawn_with_data(void)
{
    _Alignas(256) long aligned[3] = {1, 2, 3};
    _Alignas(64) long scalar = 4;
    long large[1001] = {[1000] = 1000};
    for (int defer = 0; defer < 2; defer++) {
#pragma omp task firstprivate(aligned, large) if (defer)
        add(aligned[2] + large[1000]);
#pragma omp task firstprivate(scalar) if (defer)
        add(scalar);
#pragma omp task if (defer)
        add(10);
    }
}

IN_TEAM(data, spawn_with_data())

static void spawn_detached(void)
{
    long copied[4] = {1, 2, 3, 4};
    omp_event_handle_t first = 0, second = 0, third = 0;
#pragma omp task detach(first)
    {
        add(1);
        omp_fulfill_event(first);
    }
#pragma omp task detach(second) firstprivate(copied)
    {
        add(copied[3]);
        omp_fulfill_event(second);
    }
#pragma omp task detach(third)
    add(10);
    omp_fulfill_event(third);
#pragma omp taskwait
}

IN_TEAM(detached, spawn_detached())

static void spawn_loops(unsigned long long far)
{
    long sum = 0, copied[2] = {0, 1};
#pragma omp taskloop num_tasks(7) /* at:counted */
    for (long i = 1; i <= 100; i++)
        add(i);
#pragma omp taskloop grainsize(11) firstprivate(copied) /* at:grained */
    for (long i = 298; i > 0; i -= 3)
        add(copied[1]);
#pragma omp taskloop num_tasks(5) nogroup /* at:ungrouped */
    for (unsigned long long i = far; i < far + 23; i++)
        add(1);
#pragma omp taskloop num_tasks(3) reduction(+ : sum) /* at:reduced */
    for (long i = 1; i <= 10; i++)
        sum += i;
#pragma omp taskloop
    for (unsigned long long i = far; i < far; i++)
        add(1000000);
    add(sum);
}

static volatile unsigned long long beyond_long = 1ULL << 63;
IN_TEAM(loops, spawn_loops(beyond_long))

static void spawn_long_loop(void)
{
#pragma omp taskloop grainsize(1) /* at:long */
    for (int i = 0; i < 1000; i++)
        add(1);
}

IN_TEAM(long_loop, spawn_long_loop())

static long reductions(void)
{
    long sum = 0;
#pragma omp parallel reduction(task, + : sum)
#pragma omp for reduction(task, + : total) schedule(dynamic)
    for (int i = 1; i <= 10; i++) {
#pragma omp task in_reduction(+ : total)
        total += i;
    }
    return total + sum;
}

/* Every thread waits for dependences, in a second region as well as a first. */
static long dependences(void)
{
    for (int round = 0; round < 2; round++) {
#pragma omp parallel
        {
            long a = 0, b = 0;
            omp_depend_t object;
#pragma omp depobj(object) depend(in : b)
#pragma omp task depend(out : a) shared(a)
            a = 1;
#pragma omp task depend(in : a) depend(mutexinoutset : b) shared(a, b)
            b = a + 1;
#pragma omp task depend(depobj : object) depend(inout : a) shared(a, b)
            a += b;
#pragma omp taskwait depend(in : a)
            add(a);
#pragma omp depobj(object) destroy
#pragma omp taskwait
        }
    }
    return total;
}

/* An undeferred task waits for its dependences as it is spawned. */
static void spawn_exclusive(void)
{
    long a = 0, b = 0, c = 0, d = 0, e = 0;
    for (int i = 0; i < 300; i++) {
#pragma omp task depend(mutexinoutset : a, b, c, d, e) shared(a) if (i % 2)
        a++;
    }
    for (int i = 0; i < 300; i++) {
#if __clang_major__ >= 15
#pragma omp task depend(inoutset : a, b, c, d, e) if (i % 2)
#else
#pragma omp task depend(inout : a, b, c, d, e) if (i % 2)
#endif
        add(1);
    }
#pragma omp taskwait
    add(a + b + c + d + e);
}

/* Only the opener runs tasks: libomp can crash, unrecorded too, if another ends one so awaited. */
static long exclusive(void)
{
    int over = 0;
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0) {
        spawn_exclusive();
        __atomic_store_n(&over, 1, __ATOMIC_RELEASE);
    } else {
        while (!__atomic_load_n(&over, __ATOMIC_ACQUIRE)) {
        }
    }
    return total;
}

/* Only the opener runs tasks, so the first that it runs cancels all the others. */
static long cancelled(void)
{
    int over = 0;
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0) {
#pragma omp taskgroup
        for (int i = 0; i < 20; i++) {
#pragma omp task
            {
                add(1);
#pragma omp cancel taskgroup
            }
        }
        __atomic_store_n(&over, 1, __ATOMIC_RELEASE);
    } else {
        while (!__atomic_load_n(&over, __ATOMIC_ACQUIRE)) {
        }
    }
    return total;
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"recursive", recursive},     {"untied", untied},
        {"teamless", teamless},       {"tail_call", tail_call},
        {"undeferred", undeferred},   {"data", data},
        {"detached", detached},       {"loops", loops},
        {"long_loop", long_loop},     {"reductions", reductions},
        {"dependences", dependences}, {"exclusive", exclusive},
        {"cancelled", cancelled},     {0},
    };
    return play(scenarios, argc, argv);
}
