/* Makes up runs from steps that each lose a known time to a known cause, and checks that explain
 * chooses that cause, that line and that thread. */
#include <inttypes.h>
#include <math.h>

#include "analysis/explain/explain.h"
#include "support.h"

enum { SEEDS = 200, STEPS = 6, MOST_CORES = 24, UNIT_NS = 10000 };

struct run {
    GRand *random;
    GString *text;
    uint32_t cores, tasks;
    uint32_t line; /* of the present step, which is its cause plus one */
    int64_t now_ns;
    double lost_ns[CAUSE_COUNT], yielded_ns[CAUSE_COUNT];
    GArray *awaited; /* of cause_interval: when cores must be waiting, and for whom */
};

static uint32_t between(struct run *run, uint32_t least, uint32_t most)
{
    return (uint32_t)g_rand_int_range(run->random, (int32_t)least, (int32_t)most + 1);
}

static int64_t some_time(struct run *run)
{
    return (int64_t)between(run, 1, 40) * UNIT_NS;
}

static void emit(struct run *run, int64_t after_ns, uint32_t thread, const char *event)
{
    g_string_append_printf(run->text, "%" PRId64 " %u %s\n", run->now_ns + after_ns, thread + 1,
                           event);
}

/* Returns the first task's id. */
static uint32_t spawn(struct run *run, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        emit(
            run, 0, 0,
            text_of("task_spawn task=%u name=\"t\" file=\"a.c\" line=%u", ++run->tasks, run->line));
    return run->tasks - count + 1;
}

static void start(struct run *run, int64_t after_ns, uint32_t thread, uint32_t task)
{
    emit(run, after_ns, thread, "idle_end");
    emit(run, after_ns, thread, text_of("task_run task=%u", task));
}

static void stop(struct run *run, int64_t after_ns, uint32_t thread, uint32_t task)
{
    emit(run, after_ns, thread, text_of("task_done task=%u", task));
    emit(run, after_ns, thread, "idle_begin");
}

static void work(struct run *run, uint32_t thread, uint32_t task, int64_t from_ns, int64_t to_ns)
{
    start(run, from_ns, thread, task);
    stop(run, to_ns, thread, task);
}

/* The step's last work, which the other cores wait for from `idle_ns` on. */
static void work_last(struct run *run, uint32_t thread, uint32_t task, int64_t from_ns,
                      int64_t idle_ns, int64_t to_ns)
{
    work(run, thread, task, from_ns, to_ns);
    const struct cause_interval expected = {.when = {run->now_ns + idle_ns, run->now_ns + to_ns},
                                            .thread = thread,
                                            .cause = (enum cause)(run->line - 1)};
    g_array_append_vals(run->awaited, &expected, 1);
    run->now_ns += to_ns;
}

/* Each step returns the cores' time that it loses. */
static int64_t serial(struct run *run)
{
    const int64_t length_ns = some_time(run);
    work_last(run, between(run, 0, run->cores - 1), spawn(run, 1), 0, 0, length_ns);
    return (run->cores - 1) * length_ns;
}

static int64_t imbalance(struct run *run)
{
    const int64_t least_ns = some_time(run), longest_ns = 4 * least_ns;
    const uint32_t first = spawn(run, run->cores), slowest = between(run, 0, run->cores - 1);
    int64_t lost_ns = 0;
    for (uint32_t i = 0; i < run->cores; i++) {
        const int64_t length_ns = between(run, 1, 3) * least_ns;
        if (i != slowest)
            work(run, i, first + i, 0, length_ns);
        lost_ns += i != slowest ? longest_ns - length_ns : 0;
    }
    work_last(run, slowest, first + slowest, 0, least_ns, longest_ns);
    return lost_ns;
}

/* Had the long task gone first, the short ones would just have filled the other cores. */
static int64_t braking(struct run *run)
{
    const uint32_t rounds = run->cores - 1, first = spawn(run, rounds * run->cores + 1);
    const int64_t short_ns = some_time(run), long_ns = run->cores * short_ns;
    for (uint32_t i = 0; i < rounds * run->cores; i++)
        work(run, i % run->cores, first + i, i / run->cores * short_ns,
             (i / run->cores + 1) * short_ns);
    const int64_t late_ns = rounds * short_ns;
    work_last(run, between(run, 0, rounds), run->tasks, late_ns, late_ns, late_ns + long_ns);
    return rounds * long_ns;
}

static void work_evenly(struct run *run, uint32_t first)
{
    const int64_t length_ns = some_time(run);
    for (uint32_t i = 0; i < run->cores; i++)
        work(run, i, first + i, 0, length_ns);
    run->now_ns += length_ns;
}

static int64_t dependency(struct run *run)
{
    const uint32_t first = spawn(run, run->cores + 1);
    for (uint32_t i = 1; i <= run->cores; i++)
        emit(run, 0, 0, text_of("task_depend before=%u after=%u", first, first + i));
    const int64_t length_ns = some_time(run);
    work_last(run, between(run, 0, run->cores - 1), first, 0, 0, length_ns);
    work_evenly(run, first + 1);
    return (run->cores - 1) * length_ns;
}

static int64_t overhead(struct run *run)
{
    const uint32_t first = spawn(run, run->cores);
    const int64_t delay_ns = some_time(run);
    run->now_ns += delay_ns;
    work_evenly(run, first);
    return run->cores * delay_ns;
}

/* Every thread has a task of one length, and some of them are held up in the middle. */
static int64_t hold_up(struct run *run, const char *begin, const char *end, bool stops_all)
{
    const uint32_t first = spawn(run, run->cores);
    const uint32_t held = stops_all ? 1 : between(run, 1, run->cores);
    const int64_t length_ns = some_time(run);
    for (uint32_t i = 0; i < run->cores; i++) {
        start(run, 0, i, first + i);
        if (i < held) {
            emit(run, UNIT_NS, i, begin);
            emit(run, UNIT_NS + length_ns, i, end);
        }
        stop(run, 2 * UNIT_NS + length_ns, i, first + i);
    }
    run->now_ns += 2 * UNIT_NS + length_ns;
    return (stops_all ? run->cores : held) * length_ns;
}

static int64_t lose_to(struct run *run, enum cause cause)
{
    run->line = cause + 1;
    const char *gc = text_of("gc_begin generation=0 scope=world file=\"a.c\" line=%u", run->line);
    switch (cause) {
    case CAUSE_SERIAL:
        return serial(run);
    case CAUSE_IMBALANCE:
        return imbalance(run);
    case CAUSE_DEPENDENCY:
        return dependency(run);
    case CAUSE_BRAKING:
        return braking(run);
    case CAUSE_CONTENTION:
        return hold_up(run, "wait_begin reason=lock", "wait_end", false);
    case CAUSE_OVERHEAD:
        return overhead(run);
    case CAUSE_GC:
        return hold_up(run, gc, "gc_end", true);
    case CAUSE_IO:
        return hold_up(run, "wait_begin reason=io", "wait_end", false);
    case CAUSE_PREEMPTED:
        return hold_up(run, "cpu_leave preempted=true", "cpu_enter", false);
    case CAUSE_TRACING:
        return hold_up(run, "stall_begin", "stall_end", false);
    default: /* inflation takes two runs, and what is unknown has no truth */
        return 0;
    }
}

static void on_interval(void *user, const struct cause_interval *interval)
{
    struct run *run = user;
    run->yielded_ns[interval->cause] += interval->lost_ns;
    bool is_expected = false;
    for (uint32_t i = 0; i < run->awaited->len; i++) {
        const struct cause_interval *one = &g_array_index(run->awaited, struct cause_interval, i);
        is_expected |= one->cause == interval->cause && one->thread == interval->thread &&
                       one->when.from_ns <= interval->when.from_ns &&
                       interval->when.to_ns <= one->when.to_ns;
    }
    assert_int_equal(interval->awaited, is_expected);
    assert_int_equal(interval->awaited, interval->cause <= CAUSE_BRAKING);
}

static void check(struct run *run, uint32_t seed)
{
    struct trace_metadata *metadata = metadata_create(trace_from_text(run->text->str), NULL, NULL);
    const struct explain_options options = {
        .range = range_whole(metadata->trace), .on_interval = on_interval, .user = run};
    struct explanation *explanation = explanation_create(metadata, &options, NULL);
    const double capacity_ns = (double)run->cores * (double)run->now_ns;
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        const double found_ns = explanation->losses[cause] * capacity_ns;
        if (fabs(found_ns - run->lost_ns[cause]) > 1 || fabs(found_ns - run->yielded_ns[cause]) > 1)
            fail_msg("seed %u: %s is %.0f, and %.0f in intervals, for %.0f", seed,
                     cause_name(cause), found_ns, run->yielded_ns[cause], run->lost_ns[cause]);
    }
    for (uint32_t i = 0; i < explanation->findings->len; i++) {
        const struct finding *finding = &g_array_index(explanation->findings, struct finding, i);
        const bool has_line = finding->cause != CAUSE_PREEMPTED && finding->cause != CAUSE_TRACING;
        assert_int_equal(ember_trace_site(metadata->trace, finding->site)->line,
                         has_line ? finding->cause + 1 : 0);
    }
    explanation_destroy(explanation);
    metadata_destroy(metadata);
}

static void each_loss_gets_its_own_cause(void **state)
{
    (void)state;
    for (uint32_t seed = 1; seed <= SEEDS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autoptr(GString) text = g_string_new(NULL);
        g_autoptr(GArray) awaited = g_array_new(FALSE, FALSE, sizeof(struct cause_interval));
        struct run run = {.random = random, .text = text, .awaited = awaited};
        run.cores = between(&run, 2, MOST_CORES);
        emit(&run, 0, 0, text_of("process_begin cpus=%u command=\"p\"", run.cores));
        for (uint32_t i = 0; i < run.cores; i++) {
            emit(&run, 0, i, "worker_begin");
            emit(&run, 0, i, "idle_begin");
        }
        for (uint32_t step = 0; step < STEPS; step++) {
            const enum cause cause = between(&run, 0, CAUSE_COUNT - 1);
            run.lost_ns[cause] += (double)lose_to(&run, cause);
        }
        work_evenly(&run, spawn(&run, run.cores));
        emit(&run, 0, 0, "process_end status=0");
        check(&run, seed);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {SCENARIO(each_loss_gets_its_own_cause)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
