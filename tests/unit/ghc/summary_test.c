/* The figures that come from a runtime's own counters, and from tasks that suspend. */
#include "support.h"

static const char *stats(const char *options, const char *lines)
{
    write_file("trace", text_of("emberline-text 1\n%s", lines));
    return shell_ok("emberline stats %s trace", options);
}

static const char *totals(int time_ns, int thread, int pooled, int converted, int gcd)
{
    return text_of("%d %d spark_totals pooled=%d dud=2 overflowed=1 converted=%d gcd=%d fizzled=0 "
                   "remaining=0\n",
                   time_ns, thread, pooled, converted, gcd);
}

static void sparks_are_each_threads_last_totals_and_its_steps_since(void **state)
{
    (void)state;
    const char *trace =
        text_of("%s%s%s400 1 spark_step step=created\n"
                "500 1 spark_step step=fizzled\n"
                "600 2 spark_step step=stolen victim=1\n",
                totals(100, 1, 10, 1, 0), totals(200, 2, 0, 3, 0), totals(300, 1, 20, 1, 5));
    const char *json = stats("--json", trace);
    assert_near(json_at(json, "sparks.created"), 21 + 2 * 2 + 2 * 1, 0);
    assert_near(json_at(json, "sparks.converted"), 1 + 3 + 1, 0);
    assert_near(json_at(json, "sparks.dud"), 4, 0);
    assert_near(json_at(json, "sparks.overflowed"), 2, 0);
    assert_near(json_at(json, "sparks.gcd"), 5, 0);
    assert_near(json_at(json, "sparks.fizzled"), 1, 0);
    assert_near(json_at(json, "sparks.remaining"), 21 - 5 - 5 - 1, 0);

    json = stats("--json --from 150ns --to 350ns", trace);
    assert_near(json_at(json, "sparks.inherited"), 10 - 1 - 3, 0);
    assert_near(json_at(json, "sparks.created"), 11, 0);
    assert_near(json_at(json, "sparks.gcd"), 5, 0);
    assert_near(json_at(json, "sparks.converted"), 0, 0);
    assert_near(json_at(json, "sparks.remaining"), 6 + 11 - 5, 0);
}

/* A spark is made at each 10 ns from 10 to 1000, and every fourth fizzles 5 ns later. */
static void a_run_of_steps_is_cut_by_a_range_a_start_and_a_step_back(void **state)
{
    (void)state;
    const char *trace = "0 1 task_spawn task=1 name=\"a\" role=spark_thread\n0 1 task_run task=1\n";
    for (int i = 1; i <= 100; i++) {
        trace = text_of("%s%d 1 spark_step step=created\n", trace, 10 * i);
        if (i % 4 == 0)
            trace = text_of("%s%d 1 spark_step step=fizzled\n", trace, 10 * i + 5);
        if (i == 70)
            trace = text_of("%s702 1 spark_step step=run\n", trace);
    }
    trace = text_of("%s900 1 spark_step step=gcd\n1200 1 task_done task=1\n", trace);

    const char *json = stats("--json", trace);
    assert_near(json_at(json, "sparks.created"), 100, 0);
    assert_near(json_at(json, "sparks.fizzled"), 25, 0);
    assert_near(json_at(json, "sparks.gcd"), 1, 0);
    assert_near(json_at(json, "spark_sizes.max_s"), (1200 - 702) * 1e-9, 1e-15);
    assert_near(json_at(json, "threads.0.running_s"), 1200e-9, 1e-15);

    json = stats("--json --from 208ns --to 598ns", trace);
    assert_near(json_at(json, "sparks.inherited"), 20 - 5, 0);
    assert_near(json_at(json, "sparks.created"), 59 - 20, 0);
    assert_near(json_at(json, "sparks.fizzled"), 14 - 5, 0);
    assert_near(json_at(json, "threads.0.running_s"), 390e-9, 1e-15);
}

static void a_sparks_size_leaves_out_the_time_that_its_task_was_away(void **state)
{
    (void)state;
    const char *json = stats("--json", "0 1 task_spawn task=1 name=\"a\" role=spark_thread\n"
                                       "0 1 task_run task=1\n"
                                       "100 1 spark_step step=run\n"
                                       "600 1 spark_step step=run\n"
                                       "1600 1 task_suspend task=1 reason=yield\n"
                                       "90000 2 task_run task=1\n"
                                       "92000 2 task_done task=1\n");
    assert_near(json_at(json, "spark_sizes.count"), 2, 0);
    assert_near(json_at(json, "spark_sizes.max_s"), 3000e-9, 1e-15);
    assert_near(json_at(json, "spark_sizes.histogram.0.total_s"), 500e-9, 1e-15);
    assert_near(json_at(json, "spark_sizes.histogram.1.from_s"), 1e-6, 1e-15);
    assert_near(json_at(json, "spark_sizes.histogram.1.count"), 1, 0);
}

static const char SUSPENDING[] = "0 1 task_spawn task=1 name=\"first\" role=thread\n"
                                 "10 1 task_run task=1\n"
                                 "100 1 task_suspend task=1 reason=mvar\n"
                                 "200 2 task_wake task=1 thread=2 moved=true\n"
                                 "400 2 task_wake task=1 thread=2\n"
                                 "420 2 task_run task=1\n"
                                 "500 2 task_suspend task=1 reason=heap_overflow\n"
                                 "540 2 task_run task=1\n"
                                 "550 2 task_name task=1 name=\"second\"\n"
                                 "600 2 task_suspend task=1 reason=stm\n";

static void a_task_is_blocked_until_woken_and_then_ready(void **state)
{
    (void)state;
    const char *trace = text_of("%s1000 1 process_end status=0\n", SUSPENDING);
    const char *json = stats("--json", trace);
    assert_near(json_at(json, "blocked.#"), 1, 0);
    assert_string_equal(json_text_at(json, "blocked.0.name"), "second");
    assert_near(json_at(json, "blocked.0.running_s") * 1e9, 90 + 80 + 60, 1e-6);
    assert_near(json_at(json, "blocked.0.ready_s") * 1e9, 10 + 20 + 40, 1e-6);
    assert_near(json_at(json, "blocked.0.by_reason_s.mvar") * 1e9, 300, 1e-6);
    assert_near(json_at(json, "blocked.0.by_reason_s.stm") * 1e9, 400, 1e-6);
    assert_contains(stats("", trace), "second  230ns   70ns    700ns  stm 57%, mvar 43%\n");

    json = stats("--json --from 150ns --to 250ns", trace);
    assert_near(json_at(json, "blocked.0.running_s"), 0, 0);
    assert_near(json_at(json, "blocked.0.blocked_s") * 1e9, 100, 1e-6);
}

static void a_gap_ends_what_is_known_of_a_blocked_task(void **state)
{
    (void)state;
    const char *json =
        stats("--json", text_of("%s650 1 loss_begin\n1000 1 loss_end count=9\n", SUSPENDING));
    assert_near(json_at(json, "blocked.0.by_reason_s.stm") * 1e9, 50, 1e-6);
}

static const char COLLECTING[] =
    "0 - heap_info generations=3\n"
    "0 - phase phase=init\n"
    "100 - phase phase=mut\n"
    "180 1 gc_request parallel=true\n"
    "200 1 gc_begin generation=0 scope=world\n"
    "250 1 gc_end\n"
    "250 1 gc_stats generation=0 copied=1000 slop=900 threads=2 max_copied=800 "
    "parallel_copied=1000 balanced=400\n"
    "250 1 heap_allocated bytes=5000\n"
    "250 2 heap_allocated bytes=70\n"
    "300 - stretch name=\"mark\" duration_ns=200 kind=gc_concurrent\n"
    "500 - stretch name=\"sync\" duration_ns=7 kind=gc_sync\n"
    "800 - phase phase=exit\n"
    "900 1 gc_begin generation=2 scope=world\n"
    "930 1 gc_end\n"
    "930 1 gc_stats generation=2 copied=300 slop=11 threads=1\n"
    "930 1 heap_live bytes=333\n"
    "930 1 heap_allocated bytes=8000\n"
    "1000 - process_end status=0\n";

static void collections_come_out_of_the_phases_that_a_trace_tells(void **state)
{
    (void)state;
    const char *json = stats("--json", COLLECTING);
    assert_near(json_at(json, "init_s") * 1e9, 100, 1e-6);
    assert_near(json_at(json, "mut_s") * 1e9, 700 - 50, 1e-6);
    assert_near(json_at(json, "gc_s") * 1e9, 50 + 30, 1e-6);
    assert_near(json_at(json, "exit_s") * 1e9, 200 - 30, 1e-6);
    assert_near(json_at(json, "gc_stopping.total_s") * 1e9, 20, 1e-6);
    assert_near(json_at(json, "gc_concurrent.total_s") * 1e9, 200, 1e-6);
    assert_near(json_at(json, "gc_syncs.total_s") * 1e9, 7, 1e-6);
}

static void the_heaps_figures_are_those_of_the_range(void **state)
{
    (void)state;
    const char *json = stats("--json", COLLECTING);
    assert_near(json_at(json, "heap.allocated_bytes"), 8070, 0);
    assert_near(json_at(json, "heap.copied_bytes"), 1300, 0);
    assert_near(json_at(json, "heap.max_slop_bytes"), 11, 0);
    assert_near(json_at(json, "work_balance"), 0.4, 1e-12);

    json = stats("--json --from 500ns", COLLECTING);
    assert_near(json_at(json, "heap.allocated_bytes"), 3000, 0);
    assert_near(json_at(json, "heap.copied_bytes"), 300, 0);
    assert_false(json_has(json, "work_balance"));

    json = stats("--json --to 500ns", COLLECTING);
    assert_near(json_at(json, "generations.#"), 3, 0);
    assert_false(json_has(json, "heap.max_residency_bytes"));
    assert_false(json_has(json, "heap.max_slop_bytes"));
}

static void without_balanced_bytes_the_busiest_thread_gives_the_balance(void **state)
{
    (void)state;
    const char *json = stats("--json", "0 1 gc_stats generation=0 copied=900 threads=3 "
                                       "max_copied=450 parallel_copied=900\n");
    assert_near(json_at(json, "work_balance"), (900.0 / 450 - 1) / (3 - 1), 1e-12);
}

static void what_a_trace_does_not_tell_is_null(void **state)
{
    (void)state;
    const char *json = stats("--json", "0 - info key=\"sparks\" value=\"not counted\"\n"
                                       "0 - phase phase=mut\n"
                                       "10 1 gc_begin generation=0 scope=world\n"
                                       "20 1 gc_end\n"
                                       "20 1 heap_size bytes=4096\n");
    assert_near(json_at(json, "heap.max_size_bytes"), 4096, 0);
    static const char *const unknown[] = {"sparks",
                                          "init_s",
                                          "exit_s",
                                          "heap.allocated_bytes",
                                          "heap.copied_bytes",
                                          "work_balance",
                                          "generations.0.parallel"};
    for (size_t i = 0; i < G_N_ELEMENTS(unknown); i++)
        assert_false(json_has(json, unknown[i]));
    assert_false(json_has(stats("--json", "0 1 mark text=\"a\"\n"), "heap"));
}

static void a_thread_without_a_name_goes_by_its_program(void **state)
{
    (void)state;
    const char *text = stats("", "0 1/1 process_begin cpus=2 command=\"/bin/sort -o a/b\"\n"
                                 "0 2/1 process_begin cpus=2 command=\"gzip\"\n"
                                 "0 2/1 thread_name name=\"packer\"\n");
    assert_contains(text, "  1/1 sort  ");
    assert_contains(text, "  2/1 packer  ");
}

static void the_source_of_preempted_time_is_told(void **state)
{
    (void)state;
    const char *first = "0 1/1 info key=\"scheduler\" value=\"sampled totals\"\n";
    assert_contains(stats("", first), "Source of preempted time: sampled totals.");
    const char *both = text_of("%s0 2/1 info key=\"scheduler\" value=\"switch records\"\n", first);
    assert_string_equal(json_text_at(stats("--json", both), "scheduler"), "mixed");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(sparks_are_each_threads_last_totals_and_its_steps_since),
        SCENARIO(a_run_of_steps_is_cut_by_a_range_a_start_and_a_step_back),
        SCENARIO(a_sparks_size_leaves_out_the_time_that_its_task_was_away),
        SCENARIO(a_task_is_blocked_until_woken_and_then_ready),
        SCENARIO(a_gap_ends_what_is_known_of_a_blocked_task),
        SCENARIO(collections_come_out_of_the_phases_that_a_trace_tells),
        SCENARIO(the_heaps_figures_are_those_of_the_range),
        SCENARIO(without_balanced_bytes_the_busiest_thread_gives_the_balance),
        SCENARIO(what_a_trace_does_not_tell_is_null),
        SCENARIO(a_thread_without_a_name_goes_by_its_program),
        SCENARIO(the_source_of_preempted_time_is_told),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
