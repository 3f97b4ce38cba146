#include "analysis/graph/graph.h"
#include "import/import.h"
#include "steps.h"

/* 1000 before the spawns, 4000 in the stolen child beside 2000 in the parent, and 1000 after. */
static const char fork_join[] = "0 1 worker_begin\n"
                                "0 2 worker_begin\n"
                                "0 2 idle_begin\n"
                                "0 1 task_spawn task=1 name=\"main\"\n"
                                "0 1 task_run task=1\n"
                                "1000 1 task_spawn task=2 name=\"left\" file=\"a.c\" line=7\n"
                                "1000 2 idle_end\n"
                                "1000 2 task_run task=2\n"
                                "3000 1 wait_begin reason=join\n"
                                "5000 2 task_done task=2\n"
                                "5000 2 idle_begin\n"
                                "5000 1 wait_end\n"
                                "5000 1 task_join task=2 bytes=64\n"
                                "6000 1 task_done task=1\n";

static void a_fork_and_its_join(void **state)
{
    (void)state;
    const char *json = json_of("graph --predict 1,2,8", fork_join, 6000);
    assert_near(json_at(json, "tasks"), 2, 0);
    assert_ns(json, "work_s", 8000);
    assert_ns(json, "span_s", 6000);
    assert_near(json_at(json, "critical_path.#"), 3, 0);
    assert_string_equal(json_text_at(json, "critical_path.1.name"), "left");
    assert_ns(json, "critical_path.1.time_s", 4000);
    assert_near(json_at(json, "critical_sites.0.line"), 7, 0);
    assert_string_equal(json_text_at(json, "flows.0.from.name"), "left");
    assert_string_equal(json_text_at(json, "flows.0.to.name"), "main");
    assert_near(json_at(json, "flows.0.bytes"), 64, 0);
    assert_ns(json, "predicted.0.elapsed_s", 8000);
    assert_ns(json, "predicted.1.elapsed_s", 6000);
    assert_ns(json, "predicted.1.amdahl_s", 7000);
    assert_near(json_at(json, "enough_cores"), 2, 0);
    assert_contains(words_of("graph --predict 2"), "Past 2 cores");
}

static void a_range_clips_work_and_span(void **state)
{
    (void)state;
    const char *json = json_of("graph --from 2us --to 4us", fork_join, 6000);
    assert_ns(json, "work_s", 3000);
    assert_ns(json, "span_s", 2000);
    assert_near(json_at(json, "bytes"), 0, 0);
}

/* 1000 in the first child, which is joined again; then 500 in the task that joins it. */
static void a_task_may_be_joined_after_its_parent_has_ended(void **state)
{
    (void)state;
    const char *json = json_of("graph",
                               "0 1 worker_begin\n"
                               "0 1 task_spawn task=1 name=\"parent\"\n"
                               "0 1 task_spawn task=4 name=\"late\"\n"
                               "0 1 task_run task=1\n"
                               "0 1 task_spawn task=2 name=\"short\"\n"
                               "0 1 task_spawn task=3 name=\"long\"\n"
                               "0 1 task_run task=2\n"
                               "1000 1 task_done task=2\n"
                               "1000 1 task_run task=3\n"
                               "2200 1 task_done task=3\n"
                               "2200 1 task_join task=2\n"
                               "2200 1 task_join task=3\n"
                               "2200 1 task_done task=1\n"
                               "2200 1 task_run task=4\n"
                               "2200 1 task_join task=2\n"
                               "2700 1 task_done task=4\n",
                               2700);
    assert_ns(json, "span_s", 1500);
    assert_string_equal(json_text_at(json, "critical_path.0.name"), "short");
}

static void the_slice_in_which_a_task_ends_is_its_last(void **state)
{
    (void)state;
    const char *json = json_of("graph",
                               "0 1 task_spawn task=1 name=\"parent\"\n"
                               "10 2 task_run task=1\n"
                               "10 2 task_spawn task=2 name=\"child\"\n"
                               "10 2 task_suspend task=1 reason=join\n"
                               "10 2 task_run task=2\n"
                               "10 2 task_done task=2\n"
                               "10 1 task_run task=1\n"
                               "10 1 task_join task=2\n"
                               "10 1 task_done task=1\n",
                               20);
    assert_near(json_at(json, "cycles"), 0, 0);
}

static void a_claimed_task_is_not_ordered_with_its_host(void **state)
{
    (void)state;
    const char *json = json_of("graph --predict 2",
                               "0 1 task_spawn task=1 name=\"child\"\n"
                               "2000 1 task_claim task=1\n"
                               "5000 1 task_done task=1\n"
                               "5000 1 task_join task=1\n",
                               6000);
    assert_ns(json, "work_s", 6000);
    assert_ns(json, "span_s", 4000);
    assert_ns(json, "predicted.0.elapsed_s", 4000);
}

/* A writer of 1000, readers of 2000 and 3000, and a writer of 500. */
static void addresses_order_siblings(void **state)
{
    (void)state;
    const char *json = json_of("graph",
                               "0 1 task_spawn task=1 name=\"t\"\n"
                               "0 1 task_access task=1 address=8 mode=out\n"
                               "0 1 task_spawn task=2 name=\"t\"\n"
                               "0 1 task_access task=2 address=8 mode=in\n"
                               "0 1 task_spawn task=3 name=\"t\"\n"
                               "0 1 task_access task=3 address=8 mode=in\n"
                               "0 1 task_spawn task=4 name=\"t\"\n"
                               "0 1 task_access task=4 address=8 mode=out\n"
                               "0 1 task_run task=1\n"
                               "1000 1 task_done task=1\n"
                               "1000 1 task_run task=2\n"
                               "3000 1 task_done task=2\n"
                               "3000 1 task_run task=3\n"
                               "6000 1 task_done task=3\n"
                               "6000 1 task_run task=4\n"
                               "6500 1 task_done task=4\n"
                               "6500 1 task_sync with=children\n",
                               6600);
    assert_ns(json, "span_s", 1000 + 3000 + 500 + 100);
}

/* 40 readers of 10 but for one of 500, and then 50 updaters of 20 but for the last, of 700. */
static void large_groups_meet_at_one_node(void **state)
{
    (void)state;
    enum { READERS = 40, UPDATERS = 50, TASKS = READERS + UPDATERS, DIRECT = 16 };
    g_autoptr(GString) lines = g_string_new(NULL);
    for (uint32_t task = 1; task <= TASKS; task++)
        g_string_append_printf(lines,
                               "0 1 task_spawn task=%u name=t\n"
                               "0 1 task_access task=%u address=8 mode=%s\n",
                               task, task, task <= READERS ? "in" : "mutex");
    uint32_t now_ns = 0;
    for (uint32_t task = 1; task <= TASKS; task++) {
        g_string_append_printf(lines, "%u 1 task_run task=%u\n", now_ns, task);
        now_ns += task == 7 ? 500 : task == TASKS ? 700 : task <= READERS ? 10 : 20;
        g_string_append_printf(lines, "%u 1 task_done task=%u\n", now_ns, task);
    }
    const char *json = json_of("graph --predict 64", lines->str, (int)now_ns);
    assert_ns(json, "span_s", 500 + 700);
    assert_ns(json, "predicted.0.elapsed_s", 500 + 700);
    assert_near(json_at(json, "critical_path.0.task"), 7, 0);
    assert_near(json_at(json, "critical_path.1.task"), TASKS, 0);
    assert_near(json_at(json, "cycles") + json_at(json, "unknown_edges"), 0, 0);

    g_autoptr(ember_trace) trace = import_open((const char *[]){"t.txt", NULL}, NULL, NULL);
    struct trace_metadata *metadata = metadata_create(trace, NULL, NULL);
    struct graph *graph = graph_create(metadata, range_whole(trace), NULL, NULL);
    assert_int_equal(graph_ready_ns(graph, 0, TASKS), 500 + (READERS - 1) * 10);
    g_autoptr(GArray) of_reader = graph_edges_of(graph, graph_find_task(graph, 0, 1), 1000);
    g_autoptr(GArray) of_updater = graph_edges_of(graph, graph_find_task(graph, 0, TASKS), 1000);
    assert_int_equal(of_reader->len, 1 + UPDATERS); /* with its spawn */
    assert_int_equal(of_updater->len, 1 + READERS);
    graph_destroy(graph);
    metadata_destroy(metadata);

    assert_string_equal(
        shell_ok("emberline export t.txt --table edges -o t.csv && grep -c ^depend t.csv"),
        text_of("%d\n", DIRECT * READERS + READERS + UPDATERS - DIRECT));
}

/* Tasks of 1000 and 2000 on two addresses, one of 400 on all memory, and one of 500 on a third. */
static void all_memory_is_every_address(void **state)
{
    (void)state;
    const char *json = json_of("graph",
                               "0 1 task_spawn task=1 name=\"t\"\n"
                               "0 1 task_access task=1 address=8 mode=out\n"
                               "0 1 task_spawn task=2 name=\"t\"\n"
                               "0 1 task_access task=2 address=16 mode=in\n"
                               "0 1 task_spawn task=3 name=\"t\"\n"
                               "0 1 task_access task=3 address=0 mode=out\n"
                               "0 1 task_spawn task=4 name=\"t\"\n"
                               "0 1 task_access task=4 address=24 mode=in\n"
                               "0 1 task_run task=1\n"
                               "1000 1 task_done task=1\n"
                               "1000 1 task_run task=2\n"
                               "3000 1 task_done task=2\n"
                               "3000 1 task_run task=3\n"
                               "3400 1 task_done task=3\n"
                               "3400 1 task_run task=4\n"
                               "3900 1 task_done task=4\n"
                               "3900 1 task_sync with=children\n",
                               4000);
    assert_ns(json, "span_s", 2000 + 400 + 500 + 100);
}

/* Each chunk in turn goes to the core that is free first. */
static int64_t list_schedule_ns(const int32_t *chunk_ns, uint32_t count, uint32_t cores)
{
    g_autofree int64_t *free_ns = g_new0(int64_t, cores);
    int64_t end_ns = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t first = 0;
        for (uint32_t core = 1; core < cores; core++)
            first = free_ns[core] < free_ns[first] ? core : first;
        free_ns[first] += chunk_ns[i];
        end_ns = MAX(end_ns, free_ns[first]);
    }
    return end_ns;
}

static void a_long_loop_is_handed_out_in_order(void **state)
{
    (void)state;
    enum { CHUNKS = 3000 };
    static const uint32_t cores[] = {1, 3, 50, 700, 1 << 20};
    int32_t chunk_ns[CHUNKS], now_ns = 0;
    g_autoptr(GRand) noise = g_rand_new_with_seed(2);
    g_autoptr(GString) lines = g_string_new("0 1 task_spawn task=1 name=t\n0 1 task_run task=1\n"
                                            "0 1 region_begin kind=loop\n");
    for (uint32_t i = 0; i < CHUNKS; i++) {
        g_string_append_printf(lines, "%d 1 loop_chunk first=%u count=1\n", now_ns, i);
        chunk_ns[i] = g_rand_int_range(noise, 1, i % 100 == 99 ? 20000 : 500);
        now_ns += chunk_ns[i];
    }
    g_string_append_printf(lines, "%d 1 region_end\n%d 1 task_done task=1\n", now_ns, now_ns);
    const char *json = json_of("graph --predict 1,3,50,700,1048576", lines->str, now_ns);
    for (uint32_t i = 0; i < G_N_ELEMENTS(cores); i++)
        assert_ns(json, text_of("predicted.%u.elapsed_s", i),
                  (double)list_schedule_ns(chunk_ns, CHUNKS, MIN(cores[i], CHUNKS)));
}

static void a_loop_that_is_not_shown_divides_evenly(void **state)
{
    (void)state;
    const char *json =
        json_of("graph --predict 4",
                "10000 1 region_begin kind=parallel region=1 name=\"r\" threads=1\n"
                "10000 1 task_spawn task=1 name=\"r\" spark=false role=implicit region=1\n"
                "10000 1 task_run task=1\n"
                "90000 1 task_done task=1\n"
                "90000 1 region_end\n",
                90000);
    assert_ns(json, "predicted.0.elapsed_s", 10000 + 80000 / 4.0);
    assert_ns(json, "predicted.0.amdahl_s", 10000 + 80000 / 4.0);
    assert_contains(words_of("graph"), "Parallelism is at least 1.00");
    assert_contains(words_of("graph"), "divide evenly");
}

/* A spawn costs 300. The task at depth 2 does 100, and the others 1000 or more. */
static void recursion_has_a_table_and_a_cut_off(void **state)
{
    (void)state;
    const char *json = json_of("graph",
                               "0 1 cost of=spawn ps=300000\n"
                               "0 1 task_spawn task=1 name=\"f\"\n"
                               "0 1 task_run task=1\n"
                               "2000 1 task_spawn task=2 name=\"f\"\n"
                               "2000 1 task_run task=2\n"
                               "3000 1 task_spawn task=3 name=\"f\"\n"
                               "3000 1 task_run task=3\n"
                               "3100 1 task_done task=3\n"
                               "3100 1 task_done task=2\n"
                               "3100 1 wait_begin reason=join\n"
                               "3150 1 wait_end\n"
                               "3150 1 task_done task=1\n",
                               3150);
    assert_near(json_at(json, "depths.#"), 3, 0);
    assert_ns(json, "depths.0.waiting_s", 50);
    assert_ns(json, "depths.1.work_s", 700); /* the cost of a spawn lies in the time after it */
    assert_ns(json, "depths.2.overhead_s", 300);
    assert_near(json_at(json, "cutoff_depth"), 2, 0);
    assert_contains(words_of("graph"), "From depth 2 down");
}

static void bad_edges_are_counted_and_left_out(void **state)
{
    (void)state;
    const char *json = json_of("graph",
                               "0 1 task_spawn task=1 name=\"t\"\n"
                               "0 1 task_spawn task=2 name=\"t\"\n"
                               "0 1 task_depend before=1 after=2\n"
                               "0 1 task_depend before=2 after=1\n"
                               "0 1 task_depend before=99 after=2\n"
                               "0 1 task_run task=1\n"
                               "1000 1 task_done task=1\n"
                               "1000 1 task_run task=2\n"
                               "3000 1 task_done task=2\n",
                               3000);
    assert_near(json_at(json, "cycles"), 1, 0);
    assert_near(json_at(json, "unknown_edges"), 1, 0);
    assert_ns(json, "span_s", 3000);
    assert_contains(words_of("graph"), "close a cycle: 1");
    assert_contains(words_of("explain"), "2 edges close a cycle or name an unknown task");
}

static void a_join_without_an_edge_is_reported(void **state)
{
    (void)state;
    assert_near(json_at(json_of("graph", fork_join, 6000), "bare_joins"), 0, 0);
    shell_ok("sed -i /task_join/d t.txt");
    assert_contains(words_of("graph"), "Parallelism is at most 1.60");
    assert_contains(words_of("graph"), "do not say for what: 1.");
}

static void missing_events_make_bounds(void **state)
{
    (void)state;
    const char *json = json_of("graph",
                               "0 1 task_spawn task=1 name=\"t\"\n"
                               "1000 1 loss_begin\n"
                               "2000 1 loss_end count=5\n",
                               3000);
    assert_near(json_at(json, "complete"), 0, 0);
    assert_contains(words_of("graph"), "at least");
}

static void a_trace_without_ids_has_no_graph(void **state)
{
    (void)state;
    const char *json = json_of("graph --predict 2", "5 1 mark text=\"m\"\n", 1000);
    assert_false(json_has(json, "span_s"));
    assert_false(json_has(json, "parallelism"));
    assert_contains(words_of("graph"), "has no graph");
}

/* Task 2 waits 300 for task 1, and then takes 400. */
static void a_stray_wake_changes_nothing(void **state)
{
    (void)state;
    const char *chain = "0 1 worker_begin\n"
                        "0 2 worker_begin\n"
                        "0 2 idle_begin\n"
                        "0 1 task_spawn task=1 name=\"first\"\n"
                        "0 1 task_spawn task=2 name=\"second\"\n"
                        "0 1 task_depend before=1 after=2\n"
                        "0 1 task_run task=1\n"
                        "300 1 task_done task=1\n"
                        "300 1 task_run task=2\n"
                        "700 1 task_done task=2\n";
    const char *woken = text_of("%s700 1 task_wake task=2 thread=1\n", chain);
    assert_ns(json_of("graph", woken, 700), "span_s", 700);
    assert_string_equal(json_of("graph", woken, 700), json_of("graph", chain, 700));
    assert_near(json_at(json_of("explain", woken, 700), "losses.dependency"),
                json_at(json_of("explain", chain, 700), "losses.dependency"), 0);
    assert_near(json_at(json_of("explain", woken, 700), "losses.dependency"), 300.0 / 1400, 1e-9);
    assert_lacks(shell("emberline explain t.txt").err, "CRITICAL");
}

/* Three tasks of 100, 200 and 300 share an id. Whichever thread is read first, each is a task. */
static void a_reused_id_names_a_new_task(void **state)
{
    (void)state;
    const uint32_t spawners[] = {1, 1, 2}, runners[] = {1, 2, 1};
    for (size_t i = 0; i < G_N_ELEMENTS(spawners); i++) {
        const char *lines = "0 1 worker_begin\n0 2 worker_begin\n";
        for (uint32_t k = 1, at_ns = 0; k <= 3; at_ns += 100 * k++ + 1)
            lines = text_of("%s%u %u task_spawn task=7 name=\"job %u\"\n"
                            "%u %u task_run task=7\n%u %u task_done task=7\n",
                            lines, at_ns, spawners[i], k, at_ns, runners[i], at_ns + 100 * k,
                            runners[i]);
        const char *graph = json_of("graph", lines, 700), *stats = json_of("stats", lines, 700);
        assert_near(json_at(graph, "tasks"), 3, 0);
        assert_near(json_at(graph, "parallelism"), 600.0 / 300, 1e-9);
        assert_string_equal(json_text_at(graph, "critical_path.0.name"), "job 3");
        assert_near(json_at(stats, "sparks.converted"), 3, 0);
        assert_string_equal(json_text_at(stats, "sites.0.name"), "job 3");
        assert_ns(stats, "sites.0.total_s", 300);
    }
}

static void bad_core_counts_are_refused(void **state)
{
    (void)state;
    write_trace("t.txt", fork_join, 6000);
    const char *const lists[] = {"0", "two", "2,,4", "-1", "", "99999999999"};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        const struct outcome outcome = shell("emberline graph t.txt --predict='%s'", lists[i]);
        assert_int_equal(outcome.status, 2);
        assert_contains(outcome.err, "as in 1,2,4");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(a_fork_and_its_join),
        SCENARIO(a_range_clips_work_and_span),
        SCENARIO(a_task_may_be_joined_after_its_parent_has_ended),
        SCENARIO(the_slice_in_which_a_task_ends_is_its_last),
        SCENARIO(a_claimed_task_is_not_ordered_with_its_host),
        SCENARIO(addresses_order_siblings),
        SCENARIO(a_long_loop_is_handed_out_in_order),
        SCENARIO(large_groups_meet_at_one_node),
        SCENARIO(all_memory_is_every_address),
        SCENARIO(a_loop_that_is_not_shown_divides_evenly),
        SCENARIO(recursion_has_a_table_and_a_cut_off),
        SCENARIO(bad_edges_are_counted_and_left_out),
        SCENARIO(a_join_without_an_edge_is_reported),
        SCENARIO(missing_events_make_bounds),
        SCENARIO(a_trace_without_ids_has_no_graph),
        SCENARIO(a_stray_wake_changes_nothing),
        SCENARIO(a_reused_id_names_a_new_task),
        SCENARIO(bad_core_counts_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
