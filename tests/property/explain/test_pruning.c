/* A pruned graph against the whole one, which test_random.c holds against a simulation. */
#include <inttypes.h>

#include "analysis/graph/dag.h"
#include "support.h"

enum { MOST_CHILDREN = 400, MOST_DEPTH = 12 };

struct program {
    GRand *random;
    GString *text;
    int64_t now_ns;
    uint32_t tasks, most_tasks, threads;
    bool joins, syncs;
    uint32_t odd_percent; /* of the steps that are no plain fork or join */
};

static uint32_t below(const struct program *program, uint32_t limit)
{
    return (uint32_t)g_rand_int_range(program->random, 0, (int32_t)limit);
}

/* Lengths are so varied that no two chains tie. */
G_GNUC_PRINTF(3, 4)
static void emit(struct program *program, uint32_t thread, const char *format, ...)
{
    program->now_ns += 1 + below(program, 1000000);
    g_string_append_printf(program->text, "%" PRId64 " %u ", program->now_ns, thread);
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(program->text, format, arguments);
    va_end(arguments);
    g_string_append_c(program->text, '\n');
}

static void emit_oddity(struct program *program, uint32_t thread)
{
    static const char *const oddities[] = {
        "post key=1 bytes=5",     "await key=1",        "region_begin kind=taskgroup",
        "region_begin kind=loop", "region_end",         "region_end",
        "loop_chunk first=1",     "loop_chunk first=2", "task_sync with=group",
    };
    const uint32_t any = 1 + below(program, program->tasks + 1);
    if (below(program, 8) == 0)
        emit(program, thread, "task_discard task=%u fate=gcd", any);
    else if (program->joins && program->odd_percent > 10 && below(program, 40) == 0)
        emit(program, thread, "task_join task=%u", any);
    else
        emit(program, thread, "%s", oddities[below(program, G_N_ELEMENTS(oddities))]);
}

static void emit_body(struct program *program, uint32_t thread, uint32_t depth);

static void emit_run(struct program *program, uint32_t host,
                     uint32_t task, // NOLINT(misc-no-recursion)
                     uint32_t depth)
{
    const uint32_t thread = below(program, 4) == 0 ? 1 + below(program, program->threads) : host;
    if (thread != host)
        emit(program, host, "wait_begin reason=join");
    emit(program, thread, "task_run task=%u", task);
    emit_body(program, thread, depth);
    emit(program, thread, "task_done task=%u", task);
    if (thread != host)
        emit(program, host, "wait_end");
}

static void emit_body(struct program *program, uint32_t thread, // NOLINT(misc-no-recursion)
                      uint32_t depth)
{
    while (program->tasks < program->most_tasks &&
           (depth == 0 || below(program, MOST_DEPTH) > depth + 3)) {
        uint32_t children[MOST_CHILDREN];
        const uint32_t count = 1 + below(program, below(program, 100) == 0 ? MOST_CHILDREN : 4);
        for (uint32_t i = 0; i < count; i++) {
            children[i] = ++program->tasks;
            emit(program, thread, "task_spawn task=%u name=\"t\" file=\"a.c\" line=%u", children[i],
                 1 + below(program, 30));
            if (below(program, 100) < program->odd_percent)
                emit_oddity(program, thread);
        }
        for (uint32_t i = 0; i < count; i++)
            emit_run(program, thread, children[i], depth + 1);
        for (uint32_t left = count; program->joins && left > 0; left--) {
            const uint32_t which = below(program, left);
            if (below(program, 100) >= program->odd_percent)
                emit(program, thread, "task_join task=%u bytes=%u", children[which],
                     below(program, 2) * below(program, 100));
            children[which] = children[left - 1];
            if (program->syncs && below(program, 10) == 0)
                emit(program, thread, "task_sync with=children");
        }
        if (program->syncs && below(program, 100) >= program->odd_percent)
            emit(program, thread, "task_sync with=children");
    }
}

static void assert_same_array(const GArray *got, const GArray *expected, size_t item_bytes)
{
    assert_int_equal(got->len, expected->len);
    if (got->len > 0)
        assert_memory_equal(got->data, expected->data, got->len * item_bytes);
}

static void assert_same_figures(const struct graph *pruned, const struct graph *whole)
{
    assert_int_equal(pruned->tasks, whole->tasks);
    assert_int_equal(pruned->work_ns, whole->work_ns);
    assert_int_equal(pruned->span_ns, whole->span_ns);
    assert_int_equal(pruned->unshown_span_ns, whole->unshown_span_ns);
    assert_int_equal(pruned->bytes, whole->bytes);
    assert_int_equal(pruned->cycles, whole->cycles);
    assert_int_equal(pruned->unknown_edges, whole->unknown_edges);
    assert_int_equal(pruned->recursive, whole->recursive);
    assert_same_array(pruned->flows, whole->flows, sizeof(struct graph_flow));
    assert_same_array(pruned->depths, whole->depths, sizeof(struct graph_depth));
    assert_int_equal(pruned->step_count, whole->step_count);
    for (uint32_t i = 0; i < whole->step_count; i++) {
        assert_int_equal(graph_step(pruned, i).id, graph_step(whole, i).id);
        assert_int_equal(graph_step(pruned, i).work_ns, graph_step(whole, i).work_ns);
    }
}

/* Returns the share of the tasks that the pruned graph has kept. */
static double compare(uint32_t seed, struct program program)
{
    g_autoptr(GRand) random = program.random = g_rand_new_with_seed(seed);
    g_autoptr(GString) text = program.text = g_string_new(NULL);
    program.joins = seed % 3 != 0;
    program.syncs = seed % 3 != 1;
    for (uint32_t thread = 1; thread <= program.threads; thread++)
        emit(&program, thread, "worker_begin");
    emit(&program, 1, "worker_end");
    if (seed % 2 == 0) {
        emit(&program, 1, "task_spawn task=9999999 spark=false role=implicit region=1 name=\"r\"");
        emit(&program, 1, "task_run task=9999999");
    }
    emit_body(&program, 1, 0);

    struct trace_metadata *metadata = metadata_create(trace_from_text(text->str), NULL, NULL);
    const struct range range = seed % 5 == 0
                                   ? range_of(metadata->trace, program.now_ns / 4, program.now_ns)
                                   : range_whole(metadata->trace);
    struct graph *whole = graph_create(metadata, range, NULL, NULL);
    struct graph *pruned = graph_create_pruned(metadata, range, NULL, NULL);
    if (seed % 5 == 0) /* the chains before a range all tie */
        pruned->step_count = whole->step_count = 0;
    assert_same_figures(pruned, whole);
    const double kept = (double)pruned->dag->startable / whole->dag->startable;
    graph_destroy(whole);
    graph_destroy(pruned);
    metadata_destroy(metadata);
    return kept;
}

static void plain_forks_and_joins_are_mostly_dropped(void **state)
{
    (void)state;
    for (uint32_t seed = 1; seed <= 12; seed++)
        assert_true(compare(seed, (struct program){.most_tasks = 3000, .threads = 1}) < 0.1);
}

static void children_in_chunks_yet_to_be_read_are_waited_for(void **state)
{
    (void)state;
    for (uint32_t seed = 2; seed <= 3; seed++)
        assert_true(compare(seed, (struct program){.most_tasks = 100000, .threads = 2}) < 0.1);
}

static void other_edges_change_no_figure(void **state)
{
    (void)state;
    double kept = 0;
    for (uint32_t seed = 1; seed <= 300; seed++)
        kept += compare(seed, (struct program){.most_tasks = seed % 29 == 1 ? 8000 : 5 + seed,
                                               .threads = 1 + seed % 4 / 2 * (seed % 7 % 3),
                                               .odd_percent = seed % 31});
    assert_true(kept / 300 < 0.9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(plain_forks_and_joins_are_mostly_dropped),
        SCENARIO(children_in_chunks_yet_to_be_read_are_waited_for),
        SCENARIO(other_edges_change_no_figure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
