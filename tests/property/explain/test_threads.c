/* Plants one fault in a made-up run of plain threads, with samples, on 3 to 256 cores, and checks
 * that the first finding has its kind, its share, its line and its hot code. */
#include <inttypes.h>
#include <math.h>

#include "analysis/explain/explain.h"
#include "support.h"

enum { SEEDS = 5, MOST_CORES = 256, MAIN = 0 };
enum { US = 1000, PERIOD_NS = 10000 * US };

/* The lines of the made-up program. */
enum { CREATE = 5, WAIT = 10, PLAIN = 20, HOT = 30, JOIN = 40 };

struct run {
    GRand *random;
    GString *text;
    uint32_t cores;
    int64_t now_ns[2 * MOST_CORES + 1];       /* each thread's own */
    int64_t unsampled_ns[2 * MOST_CORES + 1]; /* its running time since its last sample */
};

struct truth {
    enum loss_kind kind;
    double lost_ns;
    uint32_t line, hot_line; /* 0 for any */
};

static uint32_t between(struct run *run, uint32_t least, uint32_t most)
{
    return (uint32_t)g_rand_int_range(run->random, (int32_t)least, (int32_t)most + 1);
}

static int64_t periods(struct run *run, uint32_t least, uint32_t most)
{
    return (int64_t)between(run, least, most) * PERIOD_NS;
}

G_GNUC_PRINTF(3, 4) static void emit(struct run *run, uint32_t thread, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_string_append_printf(run->text, "%" PRId64 " %u ", run->now_ns[thread], thread + 1);
    g_string_append_vprintf(run->text, format, arguments);
    g_string_append_c(run->text, '\n');
    va_end(arguments);
}

static void run_at(struct run *run, uint32_t thread, int64_t length_ns, uint32_t line,
                   const char *fields)
{
    const int64_t end_ns = run->now_ns[thread] + length_ns;
    while (run->unsampled_ns[thread] + end_ns - run->now_ns[thread] >= PERIOD_NS) {
        run->now_ns[thread] += PERIOD_NS - run->unsampled_ns[thread];
        run->unsampled_ns[thread] = 0;
        emit(run, thread, "sample duration_ns=%d %s frame=%s file=a.c line=%u", PERIOD_NS, fields,
             thread == MAIN ? "main" : "worker", line);
    }
    run->unsampled_ns[thread] += end_ns - run->now_ns[thread];
    run->now_ns[thread] = end_ns;
}

static void work(struct run *run, uint32_t thread, int64_t length_ns, uint32_t line)
{
    run_at(run, thread, length_ns, line, "");
}

static void wait_until(struct run *run, uint32_t thread, const char *reason, int64_t end_ns)
{
    if (end_ns <= run->now_ns[thread])
        return;
    emit(run, thread, "wait_begin reason=%s object=64 name=f file=a.c line=%d", reason,
         thread == MAIN ? JOIN : WAIT);
    run->now_ns[thread] = end_ns;
    emit(run, thread, "wait_end");
}

static void start(struct run *run, uint32_t first, uint32_t last)
{
    emit(run, MAIN, "post key=%u name=main file=a.c line=%d", first, CREATE);
    for (uint32_t i = first; i <= last; i++) {
        run->now_ns[i] = run->now_ns[MAIN];
        emit(run, i, "thread_begin name=main file=a.c line=%d", CREATE);
    }
}

static void join(struct run *run, uint32_t first, uint32_t last)
{
    int64_t end_ns = 0;
    for (uint32_t i = first; i <= last; i++) {
        emit(run, i, "thread_end");
        end_ns = MAX(end_ns, run->now_ns[i]);
    }
    wait_until(run, MAIN, "join", end_ns);
}

static struct truth serial_setup(struct run *run)
{
    const int64_t setup_ns = periods(run, 10, 40), share_ns = periods(run, 2, 10);
    work(run, MAIN, setup_ns, HOT);
    start(run, 1, run->cores);
    for (uint32_t i = 1; i <= run->cores; i++)
        work(run, i, share_ns, PLAIN);
    join(run, 1, run->cores);
    return (struct truth){LOSS_SERIAL_BEFORE, (double)((run->cores - 1) * setup_ns), HOT, HOT};
}

/* However many CPUs there are, the program asks for one at a time, and so has two cores. */
static struct truth joined_in_turn(struct run *run)
{
    for (uint32_t i = 1; i <= run->cores; i++) {
        start(run, i, i);
        work(run, i, periods(run, 2, 4), HOT);
        join(run, i, i);
    }
    run->cores = 2;
    return (struct truth){LOSS_IN_TURN, (double)run->now_ns[MAIN], CREATE, HOT};
}

typedef void idling(struct run *run, uint32_t thread, int64_t end_ns);

static void on_a_condition(struct run *run, uint32_t thread, int64_t end_ns)
{
    wait_until(run, thread, "condition", end_ns);
}

static void by_polling(struct run *run, uint32_t thread, int64_t end_ns)
{
    while (run->now_ns[thread] < end_ns)
        wait_until(run, thread, "sleep", MIN(end_ns, run->now_ns[thread] + PERIOD_NS / 2));
}

static void on_a_bare_futex(struct run *run, uint32_t thread, int64_t end_ns)
{
    const int64_t length_ns = end_ns - run->now_ns[thread];
    emit(run, thread, "cpu_leave");
    run->now_ns[thread] = end_ns;
    emit(run, thread,
         "sample duration_ns=%" PRId64 " state=asleep call=futex frame=worker file=a.c line=%d",
         length_ns, WAIT);
    emit(run, thread, "cpu_enter");
}

static void by_spinning(struct run *run, uint32_t thread, int64_t end_ns)
{
    run_at(run, thread, end_ns - run->now_ns[thread], WAIT, "spin=flag");
}

/* One job of a pool is long. A worker that gets no job at all is a core like the others. */
static struct truth long_job(struct run *run, idling *idle)
{
    const int64_t long_ns = periods(run, 25, 40);
    const uint32_t busy = between(run, 1, run->cores - 1);
    double lost_ns = 0;
    start(run, 1, run->cores);
    work(run, busy, long_ns, HOT);
    for (uint32_t i = 1; i <= run->cores; i++) {
        if (i == busy)
            continue;
        work(run, i, i == run->cores ? 0 : periods(run, 3, 8), PLAIN);
        lost_ns += (double)(long_ns - run->now_ns[i]);
        idle(run, i, long_ns);
    }
    join(run, 1, run->cores);
    return (struct truth){LOSS_UNEVEN_THREADS, lost_ns, 0, HOT};
}

static struct truth long_job_and_conditions(struct run *run)
{
    return long_job(run, on_a_condition);
}

static struct truth long_job_and_polling(struct run *run)
{
    return long_job(run, by_polling);
}

static struct truth long_job_and_futexes(struct run *run)
{
    return long_job(run, on_a_bare_futex);
}

static struct truth long_job_and_spinning(struct run *run)
{
    return long_job(run, by_spinning);
}

/* The main thread makes a job in each period, and a worker needs half a period for it. */
static struct truth slow_feeder(struct run *run)
{
    const uint32_t workers = run->cores - 1, jobs = between(run, 30, 60);
    start(run, 1, workers);
    for (uint32_t job = 0; job < jobs; job++) {
        const uint32_t worker = between(run, 1, workers);
        on_a_condition(run, worker, run->now_ns[MAIN]);
        work(run, worker, PERIOD_NS / 2, PLAIN);
        work(run, MAIN, PERIOD_NS, HOT);
    }
    for (uint32_t i = 1; i <= workers; i++)
        on_a_condition(run, i, run->now_ns[MAIN]);
    join(run, 1, workers);
    return (struct truth){LOSS_SLOW_FEEDER, (run->cores - 1.5) * jobs * PERIOD_NS, HOT, HOT};
}

/* Each thread keeps the lock until all its work is done. The last ones then run with nobody waiting
 * for them, and that is the lock's doing too. */
static struct truth unfair_lock(struct run *run)
{
    const int64_t share_ns = periods(run, 4, 8);
    start(run, 1, run->cores);
    for (uint32_t i = 1; i <= run->cores; i++) {
        wait_until(run, i, "lock", (i - 1) * share_ns);
        work(run, i, share_ns, HOT);
    }
    join(run, 1, run->cores);
    return (struct truth){LOSS_LOCK, (double)((run->cores - 1) * run->now_ns[MAIN]), WAIT, HOT};
}

/* A step has 1us of work for each thread, and the barrier takes far longer to let them go. */
static struct truth tiny_steps(struct run *run)
{
    const int64_t barrier_ns = (int64_t)between(run, 10, 30) * US;
    const uint32_t steps = 120;
    start(run, 1, run->cores);
    for (uint32_t i = 1; i <= run->cores; i++) {
        for (uint32_t step = 0; step < steps; step++) {
            work(run, i, US, PLAIN);
            wait_until(run, i, "barrier", run->now_ns[i] + barrier_ns);
        }
    }
    join(run, 1, run->cores);
    return (struct truth){LOSS_FINE_STEPS, (double)(run->cores * steps * barrier_ns), WAIT, 0};
}

/* There are two threads for each CPU. The first half work and then spin at a barrier, on the CPUs
 * that the second half need in order to reach it. */
static struct truth too_many_spinners(struct run *run)
{
    const int64_t work_ns = periods(run, 2, 4), spin_ns = periods(run, 6, 12);
    start(run, 1, 2 * run->cores);
    for (uint32_t i = 1; i <= run->cores; i++) {
        emit(run, i, "cpu_enter cpu=%u", i - 1);
        work(run, i, work_ns, PLAIN);
        by_spinning(run, i, work_ns + spin_ns);
        const uint32_t late = run->cores + i;
        emit(run, late, "cpu_leave preempted=true");
        run->now_ns[late] = work_ns + spin_ns;
        emit(run, late, "cpu_enter cpu=%u", i - 1);
        work(run, late, work_ns, PLAIN);
    }
    join(run, 1, 2 * run->cores);
    return (struct truth){LOSS_OVERSUBSCRIBED, (double)(run->cores * spin_ns), 0, 0};
}

/* Sleeps with real work in between are no polling. */
static struct truth real_sleeps(struct run *run)
{
    const int64_t sleep_ns = periods(run, 1, 3);
    start(run, 1, run->cores);
    for (uint32_t i = 1; i <= run->cores; i++) {
        for (uint32_t item = 0; item < 4; item++) {
            work(run, i, 2 * PERIOD_NS, PLAIN);
            wait_until(run, i, "sleep", run->now_ns[i] + sleep_ns);
        }
    }
    join(run, 1, run->cores);
    return (struct truth){LOSS_SLEEP, (double)(4 * run->cores * sleep_ns), WAIT, 0};
}

/* Gives one thread's next sample its fields, and the system's frames. NULL makes it plain work. */
typedef const char *sample_maker(struct run *run, uint32_t thread, uint32_t index);

/* All threads run side by side. A share of their samples, at random, is at the hot line. Returns
 * the time of those. */
static double run_with_samples(struct run *run, sample_maker *make)
{
    const uint32_t count = between(run, 40, 60), percent = between(run, 30, 80);
    double hot_ns = 0;
    start(run, 1, run->cores);
    for (uint32_t i = 1; i <= run->cores; i++) {
        for (uint32_t index = 0; index < count; index++) {
            const char *fields = between(run, 1, 100) <= percent ? make(run, i, index) : NULL;
            run_at(run, i, PERIOD_NS, fields != NULL ? HOT : PLAIN, fields != NULL ? fields : "");
            hot_ns += fields != NULL ? PERIOD_NS : 0;
        }
    }
    join(run, 1, run->cores);
    return hot_ns;
}

static const char *access_at(const char *kind, uint32_t byte)
{
    return text_of("access=%s cache_line=%u offset=%u size=8", kind, byte / 64 + 1, byte % 64);
}

#define IN_LIBC(name) " frame=" name " module=/lib/libc.so.6 system=true"

#define SAMPLED_FAULT(name, loss, fields)                                                          \
    static const char *sample_of_##name(struct run *run G_GNUC_UNUSED,                             \
                                        uint32_t thread G_GNUC_UNUSED,                             \
                                        uint32_t index G_GNUC_UNUSED)                              \
    {                                                                                              \
        return fields;                                                                             \
    }                                                                                              \
    static struct truth name(struct run *run)                                                      \
    {                                                                                              \
        const double hot_ns = run_with_samples(run, sample_of_##name);                             \
        return (loss) != LOSS_NONE ? (struct truth){loss, hot_ns, HOT, 0} : (struct truth){0};     \
    }

/* Eight threads' counters fill a line. The first is placed so that the last is not alone on one. */
static const char *own_counter(const struct run *run, uint32_t thread)
{
    return access_at("write", 8 * (thread - 1 + (run->cores % 8 == 1)));
}

SAMPLED_FAULT(false_sharing, LOSS_FALSE_SHARING, own_counter(run, thread))
SAMPLED_FAULT(shared_atomic, LOSS_SHARED_WRITE, access_at("atomic", 0))
SAMPLED_FAULT(shared_histogram, LOSS_SHARED_WRITE, access_at("atomic", 8 * between(run, 0, 31)))
SAMPLED_FAULT(adjacent_seeds, LOSS_FALSE_SHARING,
              text_of("%s" IN_LIBC("rand_r"), own_counter(run, thread)))
SAMPLED_FAULT(spin_lock, LOSS_SPIN_LOCK, "spin=lock")
SAMPLED_FAULT(library_lock, LOSS_LIBRARY_LOCK,
              index % 2 == 0
                  ? "state=system call=futex" IN_LIBC("libc.so.6+0x86100") IN_LIBC("rand")
                  : text_of("%s" IN_LIBC("random") IN_LIBC("rand"), access_at("atomic", 0)))
SAMPLED_FAULT(page_churn, LOSS_PAGING,
              index % 5 == 4 ? "state=system call=munmap" IN_LIBC("munmap") IN_LIBC("free")
                             : "state=fault refault=true")

SAMPLED_FAULT(padded_counters, LOSS_NONE, access_at("write", 128 * thread))
SAMPLED_FAULT(read_only_table, LOSS_NONE, access_at("read", 8 * between(run, 0, 31)))
SAMPLED_FAULT(vast_histogram, LOSS_NONE, access_at("atomic", 8 * between(run, 0, 1 << 24)))
SAMPLED_FAULT(own_arenas, LOSS_NONE,
              text_of("%s" IN_LIBC("malloc"), access_at("atomic", 4096 * thread)))
SAMPLED_FAULT(first_touch, LOSS_NONE, index % 5 == 4 ? "state=system call=munmap" : "state=fault")
SAMPLED_FAULT(copies_after_fork, LOSS_NONE, "state=fault refault=true")
SAMPLED_FAULT(too_few_spins, LOSS_NONE, thread == 1 && index < 5 ? "spin=lock" : NULL)

static struct truth healthy_pool(struct run *run)
{
    start(run, 1, run->cores);
    for (uint32_t i = 1; i <= run->cores; i++) {
        work(run, i, 20 * PERIOD_NS - between(run, 0, PERIOD_NS / 2), PLAIN);
        on_a_condition(run, i, 20 * PERIOD_NS);
    }
    join(run, 1, run->cores);
    return (struct truth){LOSS_NONE, 0, 0, 0};
}

static void check(const struct run *run, struct truth truth, const char *label)
{
    struct trace_metadata *metadata = metadata_create(trace_from_text(run->text->str), NULL, NULL);
    const struct explain_options options = {.range = range_whole(metadata->trace)};
    struct explanation *explanation = explanation_create(metadata, &options, NULL);
    const struct finding first = explanation->findings->len > 0
                                     ? g_array_index(explanation->findings, struct finding, 0)
                                     : (struct finding){0};
    const double share = truth.lost_ns / ((double)run->cores * (double)run->now_ns[MAIN]);
    if (explanation->cores != run->cores || first.kind != truth.kind ||
        fabs(first.share - share) > 0.025 || (truth.line != 0 && first.place.line != truth.line) ||
        (truth.hot_line != 0 && first.code[0].place.line != truth.hot_line))
        fail_msg("%s: found %s, %.3f of %u cores, at line %u with code at %u; planted %.3f of %u",
                 label, first.kind != LOSS_NONE ? loss_kind_name(first.kind) : "nothing",
                 first.share, explanation->cores, first.place.line, first.code[0].place.line, share,
                 run->cores);
    explanation_destroy(explanation);
    metadata_destroy(metadata);
}

static void plant(struct truth (*fault)(struct run *))
{
    for (uint32_t seed = 1; seed <= SEEDS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autoptr(GString) text = g_string_new(NULL);
        struct run run = {.random = random, .text = text};
        run.cores = seed == 1 ? 3 : seed == 2 ? MOST_CORES : between(&run, 4, 64);
        emit(&run, MAIN, "process_begin cpus=%u command=p", run.cores);
        const struct truth truth = fault(&run);
        emit(&run, MAIN, "process_end status=0");
        check(&run, truth, text_of("seed %u", seed));
    }
}

/* clang-format off */
#define FAULTS(X) \
    X(serial_setup) X(joined_in_turn) X(long_job_and_conditions) X(long_job_and_polling) \
    X(long_job_and_futexes) X(long_job_and_spinning) X(slow_feeder) X(unfair_lock) \
    X(tiny_steps) X(too_many_spinners) X(real_sleeps) X(healthy_pool) \
    X(false_sharing) X(shared_atomic) X(shared_histogram) X(adjacent_seeds) \
    X(spin_lock) X(library_lock) X(page_churn) X(padded_counters) \
    X(read_only_table) X(vast_histogram) X(own_arenas) X(first_touch) \
    X(copies_after_fork) X(too_few_spins)
/* clang-format on */

#define DEFINE_TEST(fault)                                                                         \
    static void with_##fault(void **state)                                                         \
    {                                                                                              \
        (void)state;                                                                               \
        plant(fault);                                                                              \
    }
FAULTS(DEFINE_TEST)

int main(void)
{
#define LIST_TEST(fault) SCENARIO(with_##fault),
    const struct CMUnitTest tests[] = {FAULTS(LIST_TEST)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
