/* OpenMP's constructs, each used rightly and wrongly. The detector steers the runtime, so the right
 * uses also check their results. */
#include <assert.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

enum { N = 64, SUM = N * (N - 1) / 2, MOST_THREADS = 16 };

#define APART __attribute__((noinline))

#ifndef SECTION_THREADS
#define SECTION_THREADS
#endif

int a[N], b[N], grid[8][8];
volatile int x, y, z; /* so that the optimizer leaves each access on its line */
char text[N];
volatile size_t few = 6;

APART void put(int *to, int value)
{
    *to = value;
}

APART void use(int value)
{
    __asm__ volatile("" : : "r"(value) : "memory");
}

static void loops(void)
{
    int sum = 0, last = -1, counts[2] = {0};
    double product = 1;
#pragma omp parallel
    {
        int scratch[4], *const own = malloc(sizeof *own);
#pragma omp for schedule(monotonic : dynamic, 3) reduction(+ : sum) lastprivate(last)
        for (int i = 0; i < N; i++) {
            put(scratch + i % 4, i);
            put(own, scratch[i % 4]);
            sum += a[i] = last = *own;
        }
#pragma omp for schedule(guided) reduction(+ : sum) reduction(* : product) nowait
        for (long i = N - 1; i >= 0; i -= 1) {
            sum += a[N - 1 - i];
            product *= i < 3 ? 2 : 1;
        }
#pragma omp for schedule(runtime) reduction(+ : counts[:2])
        for (size_t i = 1; i < N + few; i += 5)
            counts[0]++;
        free(own);
    }
    assert(sum == 2 * SUM && last == N - 1 && product == 8 && counts[0] == 14);

#pragma omp parallel for schedule(dynamic)
    for (int i = 0; i < N; i++)
        x += i; /* races alone */
#pragma omp parallel for schedule(guided)
    for (int i = 1; i < N; i++)
        a[i] = a[i - 1] + 1; /* races alone */
}

static void static_loops(void)
{
#pragma omp parallel num_threads(4)
    {
#pragma omp for schedule(static) nowait
        for (int i = 0; i < N; i++)
            a[i] = i;
#pragma omp for schedule(static)
        for (int i = 0; i < N; i++)
            b[i] = a[i];
#pragma omp for nowait
        for (int i = 0; i < N; i++)
            a[i] = b[N - 1 - i]; /* races: nowait */
#pragma omp single
        use(a[1]); /* races: nowait */
#pragma omp master
        y = 1;  /* races: master */
        use(y); /* races: master */
    }
}

static void per_thread_data(void)
{
    static int own;
#pragma omp threadprivate(own)
    int parts[MOST_THREADS] = {0}, total = 0;
#pragma omp parallel
    {
        int copied;
#pragma omp single copyprivate(copied)
        copied = 7;
        assert(copied == 7);
#pragma omp for schedule(dynamic)
        for (int i = 0; i < N; i++)
            put(&parts[omp_get_thread_num()], parts[omp_get_thread_num()] + i);
#pragma omp single
        for (int i = 0; i < N; i++) {
#pragma omp task
            put(&own, own + i);
        }
#pragma omp atomic
        total += own + parts[omp_get_thread_num()];
    }
    assert(total == 2 * SUM);
}

static void sections(void)
{
#pragma omp parallel sections SECTION_THREADS
    {
#pragma omp section
        x = 1; /* races: sections */
#pragma omp section
        y = 1;
#pragma omp section
        use(x); /* races: sections */
    }
}

static void ordered(void)
{
    int next = 0;
#pragma omp parallel
    {
#pragma omp for ordered schedule(dynamic)
        for (int i = 0; i < N; i++) {
#pragma omp ordered
            assert(next++ == i);
        }
#pragma omp for ordered(2) schedule(dynamic)
        for (int i = 1; i < 8; i++)
            for (int k = 1; k < 8; k++) {
#pragma omp ordered depend(sink : i - 1, k) depend(sink : i, k - 1)
                grid[i][k] = grid[i - 1][k] + grid[i][k - 1] + 1;
#pragma omp ordered depend(source)
            }
    }
    assert(grid[7][7] == 3431); /* 14 choose 7, less one */
}

APART int fibonacci(int n)
{
    int first, second;
    if (n < 2)
        return n;
#pragma omp task shared(first) untied final(n < 5)
    first = fibonacci(n - 1);
#pragma omp task shared(second) untied if (n > 3)
    second = fibonacci(n - 2);
#pragma omp taskwait
    return first + second;
}

static void tasks(void)
{
    int sum = 0, last = 0, grouped = 0;
#pragma omp parallel
#pragma omp single
    {
        assert(fibonacci(12) == 144);
#pragma omp taskloop grainsize(5) reduction(+ : sum) lastprivate(last)
        for (int i = N - 1; i >= 0; i--)
            sum += a[i] = last = i;
#pragma omp taskgroup task_reduction(+ : grouped)
        for (int i = 0; i < N; i++) {
#pragma omp task in_reduction(+ : grouped)
            {
                int *const block = malloc(sizeof *block);
                put(block, a[i]);
                grouped += *block;
                free(block);
            }
        }
        assert(sum == SUM && last == 0 && grouped == SUM);

#pragma omp task
        {
#pragma omp task
            x = 2; /* races: grandchild */
        }
#pragma omp taskwait
        use(x); /* races: grandchild */
#pragma omp taskloop
        for (int i = 0; i < N; i++)
            y++; /* races alone */
    }
}

static void dependences(void)
{
    omp_event_handle_t event;
#pragma omp parallel num_threads(2)
#pragma omp single
    {
#pragma omp task depend(out : x)
        x = 1;
        for (int i = 0; i < 4; i++) {
#pragma omp task depend(mutexinoutset : x)
            x++;
        }
#pragma omp task depend(in : x)
        y = x; /* races: readers */
#pragma omp task depend(in : x)
        use(y); /* races: readers */
#pragma omp taskwait depend(inout : x)
        assert(x++ == 5);
#pragma omp task detach(event) depend(out : z)
        use(0);
#pragma omp task
        {
            z = 3;
            omp_fulfill_event(event);
        }
#pragma omp task depend(in : z)
        assert(z == 3);
    }
}

static void locks(void)
{
    omp_nest_lock_t lock;
    int count = 0;
    omp_init_nest_lock(&lock);
#pragma omp parallel
#pragma omp single
    for (int i = 0; i < 2; i++) {
#pragma omp task
        {
            if (i == 0)
                x = 1; /* races: beside_a_lock */
#pragma omp critical
            count += 2;
            if (i == 1)
                use(x); /* races: beside_a_lock */
            omp_set_nest_lock(&lock);
            omp_set_nest_lock(&lock);
            omp_unset_nest_lock(&lock);
            a[0] |= 1;
            omp_unset_nest_lock(&lock);
        }
#pragma omp task
        if (i == 0) {
#pragma omp critical(first)
            y = 1;                                       /* races: two_locks */
            __atomic_fetch_add(&z, 1, __ATOMIC_RELAXED); /* races: half_atomic */
        } else {
#pragma omp critical(second)
            y = 2;  /* races: two_locks */
            use(z); /* races: half_atomic */
        }
    }
    omp_destroy_nest_lock(&lock);
    assert(count == 4);
}

static void bytes(void)
{
#pragma omp parallel
#pragma omp single
    {
#pragma omp task
        memset(text + 1, 'x', few); /* races: copy */
#pragma omp task
        text[0] = text[7] = 'y';
#pragma omp task
        memcpy(text + 32, text + 6, 1); /* races: copy */
    }
}

static void nested_regions(void)
{
    int count = 0;
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
    {
#pragma omp critical
#pragma omp parallel num_threads(2) if (few > 0)
#pragma omp single
        count++;
#pragma omp parallel if (few == 0)
        z = 1; /* races alone */
    }
    assert(count == 2);
}

int main(void)
{
    loops();
    static_loops();
    per_thread_data();
    sections();
    ordered();
    tasks();
    dependences();
    locks();
    bytes();
    nested_regions();
    return 0;
}
