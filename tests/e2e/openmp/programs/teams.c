#include "scenario.h"

static volatile unsigned long long beyond_long = 1ULL << 63;
static volatile long hundred = 100;

static long regions(void)
{
    long sum = 0;
    for (int round = 0; round < 5; round++) {
#pragma omp parallel num_threads(3) reduction(+ : sum) /* at:region */
        {
            sum++;
#pragma omp barrier
            sum++;
        }
    }
    return sum;
}

static long members;

/* A compiler makes the call to the runtime a jump, which leaves no return address in here. */
__attribute__((noinline)) static void count_members(void)
{
#pragma omp parallel num_threads(2) /* at:last */
    __atomic_fetch_add(&members, 1, __ATOMIC_RELAXED);
}

/* The second region has more variables than a call has registers. */
static long tail_call(void)
{
    long a = 1, b = 2, c = 3, d = 4, e = 5, f = 6, g = 7;
    count_members();
#pragma omp parallel
#pragma omp single
    a += b++ + c++ + d++ + e++ + f++ + g++;
    return members + a;
}

static long nested(void)
{
    long sum = 0;
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2) reduction(+ : sum) /* at:outer */
    {
#pragma omp parallel num_threads(3) reduction(+ : sum) /* at:inner */
        {
#pragma omp parallel num_threads(4) reduction(+ : sum) /* at:inactive */
            sum++;
        }
    }
    return sum;
}

static long combined(void)
{
    long sum = 0;
#pragma omp parallel for schedule(dynamic, 7) /* at:combined */
    for (long i = 300; i > 0; i -= 3)
        __atomic_fetch_add(&sum, 1, __ATOMIC_RELAXED);
    return sum;
}

/* Each loop has 100 iterations. */
static long schedules(void)
{
    long sum = 0;
    const long count = hundred;
    const unsigned long long far = beyond_long;
#pragma omp parallel reduction(+ : sum)
    {
#pragma omp for schedule(dynamic, 10) nowait
        for (long i = 0; i < count; i++)
            sum++;
#pragma omp for schedule(guided)
        for (long i = 0; i < 2 * count; i += 2)
            sum++;
#pragma omp for schedule(monotonic : dynamic, 9)
        for (unsigned long long i = far + 100; i > far; i--)
            sum++;
#pragma omp for schedule(runtime)
        for (long i = 0; i < count; i++)
            sum++;
#pragma omp for schedule(static, 3)
        for (long i = 0; i < count; i++)
            sum++;
    }
    return sum;
}

static long ordered(void)
{
    long digits = 0;
    static long paths[6][6];
#pragma omp parallel
    {
#pragma omp for ordered schedule(dynamic)
        for (int i = 1; i <= 6; i++) {
#pragma omp ordered
            digits = digits * 10 + i;
        }
#pragma omp for ordered(2) schedule(static, 1)
        for (int i = 0; i < 6; i++)
            for (int j = 0; j < 6; j++) {
#pragma omp ordered depend(sink : i - 1, j) depend(sink : i, j - 1)
                paths[i][j] = i == 0 || j == 0 ? 1 : paths[i - 1][j] + paths[i][j - 1];
#pragma omp ordered depend(source)
            }
    }
    return digits * 1000 + paths[5][5];
}

static long singles(void)
{
    long sum = 0;
#pragma omp parallel reduction(+ : sum)
    {
        long copied = 0;
#pragma omp single copyprivate(copied)
        copied = 100;
        sum += copied;
#pragma omp taskgroup
        {
#pragma omp single nowait
            sum += 1;
        }
#pragma omp single nowait
        sum += 1;
#pragma omp sections
        {
#pragma omp section
            sum += 10;
#pragma omp section
            sum += 10;
#pragma omp section
            sum += 10;
        }
    }
    return sum;
}

/* libomp 14 itself can hang in a dynamic loop that follows a cancelled one. */
static long cancelled(void)
{
    long sum = 0;
#pragma omp parallel
    {
#pragma omp for schedule(monotonic : dynamic)
        for (int i = 0; i < 100; i++) {
#pragma omp cancel for if (i == 3)
        }
    }
    for (int round = 0; round < 20; round++) {
#pragma omp parallel
        {
#pragma omp cancel parallel if (omp_get_thread_num() == 0)
#pragma omp barrier
        }
        sum++;
    }
    return sum;
}

static long league(void)
{
    long sum = 0;
#pragma omp teams num_teams(2)
#pragma omp distribute parallel for
    for (int i = 1; i <= 100; i++)
        __atomic_fetch_add(&sum, i, __ATOMIC_RELAXED);
    return sum;
}

static long uncontended(void)
{
    long sum = 0;
    omp_lock_t lock;
    omp_nest_lock_t nest;
    omp_init_lock(&lock);
    omp_init_nest_lock(&nest);
#pragma omp parallel num_threads(1)
    for (int i = 0; i < 100; i++) {
#pragma omp critical
        sum++;
        omp_set_lock(&lock);
        sum += omp_test_lock(&lock) ? 1000 : 0;
        omp_unset_lock(&lock);
        omp_set_nest_lock(&nest);
        omp_set_nest_lock(&nest);
        sum += omp_test_nest_lock(&nest);
        for (int held = 0; held < 3; held++)
            omp_unset_nest_lock(&nest);
    }
    return sum;
}

static long automatic(void)
{
    long total = 0;
#pragma omp parallel for schedule(auto) reduction(+ : total)
    for (int i = 0; i < 100; i++)
        total += i;
    return total;
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"automatic", automatic}, {"regions", regions},         {"tail_call", tail_call},
        {"nested", nested},       {"combined", combined},       {"schedules", schedules},
        {"ordered", ordered},     {"singles", singles},         {"cancelled", cancelled},
        {"league", league},       {"uncontended", uncontended}, {0},
    };
    return play(scenarios, argc, argv);
}
