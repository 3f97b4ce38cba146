#include <math.h>

#include "analysis/explain/explain.h"
#include "analysis/graph/predict.h"
#include "simulation.h"
#include "support.h"

enum { SEEDS = 150 };

static uint32_t seed;

#define expect(condition)                                                                          \
    do {                                                                                           \
        if (!(condition))                                                                          \
            fail_msg("seed %u: %s", seed, #condition);                                             \
    } while (0)

/* What holds of any graph. Without costs or world stops, a replay is a plain greedy schedule. */
static void check_graph(const struct graph *graph)
{
    int64_t path_ns = 0;
    for (uint32_t i = 0; i < graph->step_count; i++)
        path_ns += graph_step(graph, i).work_ns;
    expect(path_ns == graph->span_ns);
    expect(graph->span_ns <= graph->work_ns);

    const bool plain = graph->costs.spawn_ns + graph->costs.start_ns + graph->costs.steal_ns +
                               graph->costs.join_ns ==
                           0 &&
                       graph->cycles == 0 && graph->unshown_loop_ns == 0;
    for (int64_t cores = 1; cores < 200; cores = cores * 2 + (cores > 1)) {
        const int64_t elapsed_ns =
            predict_elapsed_ns(graph, (uint32_t)cores, NULL, NULL) - predict_stopped_ns(graph);
        expect(elapsed_ns * cores >= graph->work_ns);
        expect(elapsed_ns >= graph->span_ns);
        expect(!plain || (elapsed_ns - graph->span_ns) * cores <= graph->work_ns - graph->span_ns);
    }
}

struct yielded {
    struct range range;
    double lost_ns[CAUSE_COUNT];
};

static void add_interval(void *user, const struct cause_interval *interval)
{
    struct yielded *yielded = user;
    expect(yielded->range.from_ns <= interval->when.from_ns &&
           interval->when.from_ns < interval->when.to_ns &&
           interval->when.to_ns <= yielded->range.to_ns);
    yielded->lost_ns[interval->cause] += interval->lost_ns;
}

static struct explanation *explain_soundly(const struct trace_metadata *metadata,
                                           struct range range)
{
    struct yielded yielded = {.range = range};
    const struct explain_options options = {
        .range = range, .on_interval = add_interval, .user = &yielded};
    struct explanation *explanation = explanation_create(metadata, &options, NULL);
    expect(explanation != NULL);
    double sum = explanation->useful;
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        expect(explanation->losses[cause] >= 0);
        sum += explanation->losses[cause];
        /* The costs of events and spawns have no intervals. */
        const double unplaced_ns =
            explanation->losses[cause] * explanation_capacity_ns(explanation) -
            yielded.lost_ns[cause];
        expect(unplaced_ns > -1e-6);
        expect(unplaced_ns < 1e-6 || cause == CAUSE_TRACING || cause == CAUSE_OVERHEAD);
    }
    expect(explanation->elapsed_ns == 0 || fabs(sum - 1) < 1e-9);
    return explanation;
}

static void explain_a_part(const struct trace_metadata *metadata, GRand *random)
{
    const struct range all = range_whole(metadata->trace);
    const int32_t from_ns = g_rand_int_range(random, (int32_t)all.from_ns, (int32_t)all.to_ns + 1);
    const int32_t to_ns = g_rand_int_range(random, from_ns, (int32_t)all.to_ns + 1);
    explanation_destroy(explain_soundly(metadata, range_of(metadata->trace, from_ns, to_ns)));
}

static void check_simulations(bool suspends, int32_t skew_ns)
{
    for (seed = 1; seed <= SEEDS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        struct simulation truth = {
            .workers = 1 + seed % 8, .suspends = suspends, .skew_ns = skew_ns};
        g_autoptr(GString) text = simulate(&truth, random);
        struct trace_metadata *metadata = metadata_create(trace_from_text(text->str), NULL, NULL);

        struct graph *graph = graph_create(metadata, range_whole(metadata->trace), NULL, NULL);
        expect(graph->tasks == truth.tasks);
        expect(graph->work_ns == truth.work_ns);
        expect(graph->span_ns == truth.span_ns);
        expect(graph->bytes == truth.bytes);
        expect(graph->cycles + graph->unknown_edges == 0);
        check_graph(graph);

        g_autoptr(GArray) stretches = graph_critical_intervals(graph, 0, NULL, NULL);
        int64_t lit_ns = 0;
        for (uint32_t i = 0; i < stretches->len; i++) {
            const struct graph_interval *stretch =
                &g_array_index(stretches, struct graph_interval, i);
            lit_ns += stretch->to_ns - stretch->from_ns;
        }
        expect(lit_ns == truth.span_ns);

        /* The scheduler leaves no task untaken, so the graph alone answers for the empty cores. */
        struct explanation *explanation = explain_soundly(metadata, range_whole(metadata->trace));
        const double *losses = explanation->losses;
        const double useful = (double)truth.work_ns / (double)(truth.workers * truth.elapsed_ns);
        expect(skew_ns > 0 || fabs(explanation->useful - useful) < 1e-9);
        expect(skew_ns > 0 ||
               fabs(losses[CAUSE_SERIAL] + losses[CAUSE_IMBALANCE] + losses[CAUSE_DEPENDENCY] +
                    losses[CAUSE_BRAKING] + losses[CAUSE_OVERHEAD] + useful - 1) < 1e-9);
        /* Only a strand under a thousandth of the run is overhead, and none is under 1 ns. */
        expect(skew_ns > 0 || truth.elapsed_ns >= 2000 || losses[CAUSE_OVERHEAD] == 0);
        explain_a_part(metadata, random);

        explanation_destroy(explanation);
        graph_destroy(graph);
        metadata_destroy(metadata);
    }
}

static void tasks_that_nest(void **state)
{
    (void)state;
    check_simulations(false, 0);
}

static void tasks_that_suspend(void **state)
{
    (void)state;
    check_simulations(true, 0);
}

static void clocks_that_disagree(void **state)
{
    (void)state;
    check_simulations(false, 40);
}

/* Each # stands for a small number. */
static const char *const any_event[] = {
    "task_spawn task=# name=\"t\" file=\"a.c\" line=#",
    "task_spawn task=# name=\"r\" spark=false role=implicit region=#",
    "task_run task=#",
    "task_run task=#",
    "task_claim task=#",
    "task_done task=#",
    "task_done task=#",
    "task_suspend task=# reason=yield",
    "task_suspend task=# reason=io",
    "task_discard task=# fate=gcd",
    "task_depend before=# after=# bytes=#",
    "task_access task=# address=1 mode=out",
    "task_join task=#",
    "task_sync with=children",
    "task_sync with=group",
    "task_sync with=team",
    "post key=#",
    "post key=# reach=job",
    "await key=#",
    "await key=# reach=job",
    "wait_begin reason=join",
    "wait_begin reason=barrier",
    "wait_begin reason=lock",
    "wait_begin reason=condition",
    "wait_begin reason=message",
    "wait_begin reason=sleep",
    "wait_end",
    "wait_end",
    "wait_end",
    "wait_end",
    "wait_end",
    "idle_begin",
    "idle_end",
    "idle_end",
    "worker_begin",
    "worker_end",
    "gc_begin generation=0 scope=world",
    "gc_begin generation=0 scope=thread",
    "gc_end",
    "gc_end",
    "gc_end",
    "span_begin name=\"s\" file=\"a.c\" line=#",
    "span_end",
    "region_begin kind=parallel region=#",
    "region_begin kind=loop",
    "region_begin kind=single",
    "region_begin kind=taskgroup",
    "region_end",
    "region_end",
    "loop_chunk first=#",
    "cpu_leave",
    "cpu_leave preempted=true",
    "cpu_enter cpu=#",
    "cpu_enter",
    "cpu_enter",
    "cpu_share preempted_ppm=#00000 asleep_ppm=#0000",
    "stall_begin",
    "stall_end",
    "stall_end",
    "loss_begin",
    "loss_end count=#",
    "loss_end count=#",
    "thread_end",
    "cost of=event ps=#000",
    "cost of=spawn ps=#000",
    "task_name task=# name=\"n\" role=thread",
    "task_wake task=# thread=#",
    "task_wake task=# thread=# moved=true",
    "lock_holder thread=# file=\"a.c\" line=#",
    "process_begin cpus=3 command=\"q\"",
    "process_end status=0",
    "thread_begin file=\"a.c\" line=#",
    "thread_name name=\"w\"",
    "counter name=\"c\" value=#",
    "mark text=\"m\"",
    "cpu_totals cpu_ns=#",
    "thread_usage user_ns=# system_ns=#",
    "sample duration_ns=# frame=f",
    "spark_totals pooled=# dud=0 overflowed=0 converted=# gcd=0 fizzled=0 remaining=0",
    "spark_step step=run",
    "wait_peer peer=recorded",
    "gc_request",
    "gc_phase phase=waiting",
    "gc_stats generation=0 copied=#",
    "heap_info generations=2",
    "heap_allocated bytes=#",
    "heap_size bytes=#",
    "heap_live bytes=#",
    "phase phase=init",
    "phase phase=mut",
    "stretch name=\"s\" duration_ns=#",
    "info key=\"capabilities\" value=\"edges lines wakeups\"",
    "clock_sync offset_ns=0 error_ns=0",
    "unseen what=\"w\" missing=true",
};

static void every_type_of_event_is_tried(void **state)
{
    (void)state;
    for (uint32_t type = 0; type < EMBER_EV_LIMIT; type++) {
        const ember_event_spec *spec = ember_event_describe(type);
        bool is_tried = spec == NULL;
        for (size_t i = 0; i < G_N_ELEMENTS(any_event) && !is_tried; i++)
            is_tried = g_str_has_prefix(text_of("%s ", any_event[i]), text_of("%s ", spec->name));
        if (!is_tried)
            fail_msg("any_event lacks %s", spec->name);
    }
}

/* Half the traces do without these, which rule out pruning, or a graph. */
static const char *choose_event(GRand *random)
{
    for (;;) {
        const char *event = any_event[g_rand_int_range(random, 0, G_N_ELEMENTS(any_event))];
        if (seed % 8 < 4 ||
            !(g_str_has_prefix(event, "task_suspend") || g_str_has_prefix(event, "task_depend") ||
              g_str_has_prefix(event, "task_access") || g_str_has_prefix(event, "task_name") ||
              g_str_has_prefix(event, "task_wake") || g_str_has_prefix(event, "spark_")))
            return event;
    }
}

static void events_in_any_order(void **state)
{
    (void)state;
    for (seed = 1; seed <= 4 * SEEDS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autoptr(GString) text = g_string_new("0 1/1 process_begin cpus=3 command=\"p\"\n");
        for (int32_t time_ns = 0; time_ns < 2000; time_ns += g_rand_int_range(random, 0, 20)) {
            g_string_append_printf(text, "%d %d/%d ", time_ns,
                                   g_rand_int_range(random, 1, 2 + (seed % 4 == 0)),
                                   g_rand_int_range(random, 1, 5));
            for (const char *at = choose_event(random); *at; at++)
                g_string_append_c(text,
                                  *at == '#' ? (char)g_rand_int_range(random, '1', '9') : *at);
            g_string_append_c(text, '\n');
        }
        struct trace_metadata *metadata = metadata_create(trace_from_text(text->str), NULL, NULL);
        struct graph *graph = graph_create(metadata, range_whole(metadata->trace), NULL, NULL);
        expect(graph != NULL);
        if (graph->exists)
            check_graph(graph);
        struct graph *pruned =
            graph_create_pruned(metadata, range_whole(metadata->trace), NULL, NULL);
        expect(pruned->span_ns == graph->span_ns && pruned->cycles == graph->cycles);
        graph_destroy(pruned);
        explanation_destroy(explain_soundly(metadata, range_whole(metadata->trace)));
        explain_a_part(metadata, random);
        graph_destroy(graph);
        metadata_destroy(metadata);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(tasks_that_nest),      SCENARIO(tasks_that_suspend),
        SCENARIO(clocks_that_disagree), SCENARIO(every_type_of_event_is_tried),
        SCENARIO(events_in_any_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
