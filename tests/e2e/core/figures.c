/* What `stats` makes of a few lines of trace, against figures worked out by hand. */
#include "traces.h"

static void the_worked_example(void **state)
{
    (void)state;
    const char *json = shell_ok("emberline stats --json " EXAMPLE);
    assert_count(json, "complete", true);
    assert_count(json, "events", 18);
    assert_count(json, "cores", 2);
    assert_ns(json, "elapsed_s", 6000);
    assert_count(json, "sparks.created", 3);
    assert_count(json, "sparks.converted", 2);
    assert_count(json, "sparks.fizzled", 1);
    assert_ns(json, "threads.0.running_s", 4000);
    assert_ns(json, "threads.0.waiting_s", 2000);
    assert_count(json, "threads.0.steals", 0);
    assert_ns(json, "threads.1.running_s", 4000);
    assert_ns(json, "threads.1.idle_s", 2000);
    assert_count(json, "threads.1.steals", 1);
    assert_false(json_has(json, "cpu_s"));
    assert_contains(shell_ok("emberline stats " EXAMPLE),
                    "SPARKS: 3 (2 converted, 0 overflowed, 0 dud, 0 GC'd, 1 fizzled");
}

static void each_spark_has_one_fate(void **state)
{
    (void)state;
    GString *lines = g_string_new(NULL);
    for (uint32_t task = 1; task <= 7; task++)
        g_string_append_printf(lines, "0 1 task_spawn task=%u name=s\n", task);
    const char *json = stats_of(text_of("%s"
                                        "0 1 task_spawn task=8 name=root spark=false\n"
                                        "1 1 task_run task=8\n"
                                        "2 1 task_discard task=1 fate=dud\n"
                                        "2 1 task_discard task=2 fate=overflowed\n"
                                        "2 2 task_discard task=3 fate=gcd\n"
                                        "3 1 task_claim task=4\n"
                                        "4 2 task_discard task=4 fate=fizzled\n"
                                        "5 1 task_done task=4\n"
                                        "5 2 task_run task=5\n"
                                        "6 2 task_suspend task=5 reason=yield\n"
                                        "7 1 task_run task=5\n"
                                        "8 1 task_done task=5\n",
                                        lines->str));
    g_string_free(lines, TRUE);
    assert_count(json, "sparks.created", 7);
    const char *const ones[] = {"dud", "overflowed", "gcd", "fizzled", "converted"};
    for (size_t i = 0; i < G_N_ELEMENTS(ones); i++)
        assert_count(json, text_of("sparks.%s", ones[i]), 1);
    assert_count(json, "sparks.remaining", 2);
    assert_count(json, "threads.0.tasks", 2);
    assert_count(json, "threads.1.tasks", 1);
    assert_count(json, "threads.1.steals", 1);
}

static void the_innermost_event_gives_the_state(void **state)
{
    (void)state;
    const char *json = stats_of("0 1 worker_begin\n"
                                "0 1 task_spawn task=1 name=outer\n"
                                "1 1 task_run task=1\n"
                                "1 1 task_spawn task=2 name=inner\n"
                                "11 1 wait_begin reason=join\n"
                                "111 1 task_run task=2\n"
                                "1111 1 task_done task=2\n"
                                "1211 1 wait_end\n"
                                "1221 1 task_done task=1\n"
                                "1222 1 worker_end\n"
                                "11222 1 process_end status=0\n");
    assert_ns(json, "threads.0.overhead_s", 2);
    assert_ns(json, "threads.0.waiting_s", 200);
    assert_ns(json, "threads.0.running_s", 20 + 1000 + 10000);
    assert_string_equal(json_text_at(json, "sites.1.name"), "outer");
    assert_ns(json, "sites.1.total_s", 20);
}

static void a_loss_then_a_stall_then_gc_then_preemption_come_first(void **state)
{
    (void)state;
    const char *json = stats_of("0 1 thread_begin\n"
                                "0 2 thread_begin\n"
                                "1 1 cpu_leave preempted=true\n"
                                "11 2 gc_begin generation=0 scope=world\n"
                                "111 1 stall_begin\n"
                                "1111 1 loss_begin\n"
                                "11111 1 loss_end count=5\n"
                                "11111 2 gc_end\n"
                                "11111 1 process_end status=0\n");
    assert_ns(json, "threads.0.running_s", 1);
    assert_ns(json, "threads.0.preempted_s", 10);
    assert_ns(json, "threads.0.gc_s", 100);
    assert_ns(json, "threads.0.tracing_s", 1000);
    assert_ns(json, "threads.0.unknown_s", 10000);
    assert_count(json, "threads.0.lost_events", 5);
    assert_count(json, "lost_events", 5);
}

static void shares_come_out_of_running_time_alone(void **state)
{
    (void)state;
    const char *json = stats_of("0 1 cpu_share preempted_ppm=100000 asleep_ppm=300000\n"
                                "0 1 task_spawn task=1 name=t\n"
                                "0 1 task_run task=1\n"
                                "3 1 task_spawn task=2 name=u\n"
                                "7 1 mark text=m\n"
                                "1000 1 task_done task=1\n"
                                "1000 1 idle_begin\n"
                                "2000 1 idle_end\n"
                                "10000002000 1 process_end status=0\n");
    assert_ns(json, "threads.0.preempted_s", 1000000100);
    assert_ns(json, "threads.0.waiting_s", 3000000300);
    assert_ns(json, "threads.0.running_s", 6000000600);
    assert_ns(json, "threads.0.idle_s", 1000);
    assert_ns(json, "sites.0.total_s", 600);
}

static void a_world_stop_reaches_only_its_own_process(void **state)
{
    (void)state;
    const char *json = stats_of("0 1/1 thread_begin\n"
                                "0 1/2 thread_begin\n"
                                "0 2/1 thread_begin\n"
                                "10 1/1 gc_begin generation=0 scope=thread\n"
                                "15 1/1 gc_end\n"
                                "20 1/1 gc_begin generation=1 scope=world\n"
                                "50 1/1 gc_end\n"
                                "100 1/1 process_end status=0\n"
                                "100 2/1 process_end status=0\n");
    assert_ns(json, "threads.0.gc_s", 35);
    assert_ns(json, "threads.1.gc_s", 30);
    assert_ns(json, "threads.2.gc_s", 0);
    assert_ns(json, "gc_s", 30);
}

static void phases_run_to_the_first_task_and_from_the_last(void **state)
{
    (void)state;
    const char *json = stats_of("0 1 process_begin cpus=1 command=p\n"
                                "100 1 task_spawn task=1 name=t\n"
                                "100 1 task_run task=1\n"
                                "200 1 gc_begin generation=0 scope=world\n"
                                "230 1 gc_end\n"
                                "900 1 task_done task=1\n"
                                "950 1 process_end status=0\n");
    assert_ns(json, "init_s", 100);
    assert_ns(json, "mut_s", 770);
    assert_ns(json, "gc_s", 30);
    assert_ns(json, "exit_s", 50);
}

static void percentiles_are_by_nearest_rank(void **state)
{
    (void)state;
    GString *lines = g_string_new(NULL);
    for (uint32_t us = 1, now = 0; us <= 1000; now += 1000 * us++)
        g_string_append_printf(lines,
                               "%u 1 task_spawn task=%u name=t\n%u 1 task_run task=%u\n"
                               "%u 1 task_done task=%u\n",
                               now, us, now, us, now + 1000 * us, us);
    const char *json = stats_of(lines->str);
    g_string_free(lines, TRUE);
    assert_count(json, "sites.0.count", 1000);
    assert_ns(json, "sites.0.total_s", 500500e3);
    assert_near(json_at(json, "sites.0.p50_s"), 500e-6, 5e-6);
    assert_near(json_at(json, "sites.0.p90_s"), 900e-6, 9e-6);
    assert_near(json_at(json, "sites.0.p99_s"), 990e-6, 9.9e-6);
    assert_ns(json, "sites.0.max_s", 1e6);
}

static void a_span_counts_its_whole_time(void **state)
{
    (void)state;
    const char *json = stats_of("0 1 span_begin name=step file=a.c line=3\n"
                                "10 1 wait_begin reason=io\n"
                                "30 1 wait_end\n"
                                "50 1 span_end\n"
                                "0 2 span_begin name=step file=a.c line=3\n"
                                "20 2 span_end\n");
    assert_count(json, "sites.#", 1);
    assert_count(json, "sites.0.count", 2);
    assert_ns(json, "sites.0.total_s", 70);
}

static void a_reused_thread_number_is_a_new_thread(void **state)
{
    (void)state;
    GString *lines = g_string_new(NULL);
    for (uint32_t life = 0, now = 0; life < 200; life++, now += 1000)
        g_string_append_printf(lines,
                               "%u 1 thread_name name=life%u\n"
                               "%u 1 gc_begin generation=0 scope=world\n%u 1 gc_end\n"
                               "%u 1 thread_end\n",
                               now, life, now + 400, now + 500, now + 1000);
    const char *json = stats_of(lines->str);
    g_string_free(lines, TRUE);
    assert_count(json, "threads.#", 200);
    assert_count(json, "cores", 1);
    assert_string_equal(json_text_at(json, "threads.199.name"), "life199");
    assert_ns(json, "threads.199.gc_s", 100);
    assert_near(json_at(json, "gc_s") / json_at(json, "elapsed_s"), 0.1, 1e-12);
}

static double cores_of(const char *first, const char *second)
{
    GString *lines = g_string_new(NULL);
    for (uint32_t process = 1; process <= 2; process++) {
        g_string_append_printf(lines, "0 %u/1 process_begin command=p %s\n", process,
                               process == 1 ? first : second);
        for (uint32_t thread = 1; thread <= 4; thread++)
            g_string_append_printf(lines, "0 %u/%u worker_begin\n", process, thread);
        g_string_append_printf(lines, "100 %u/1 process_end status=0\n", process);
    }
    const char *json = stats_of(lines->str);
    g_string_free(lines, TRUE);
    return json_at(json, "cores");
}

static void processes_share_a_host_and_hosts_add_up(void **state)
{
    (void)state;
    assert_near(cores_of("cpus=2 cpu_list=0-1", "cpus=2 cpu_list=0-1"), 2, 0);
    assert_near(cores_of("cpus=2 cpu_list=0-1", "cpus=2 cpu_list=1,5"), 3, 0);
    assert_near(cores_of("cpus=2 cpu_list=0-1 host=a", "cpus=2 cpu_list=0-1 host=b"), 4, 0);
    assert_near(cores_of("cpus=1 cpu_list=0-63", "cpus=1 cpu_list=0-63"), 1, 0);
    assert_near(cores_of("cpus=64", "cpus=64"), 8, 0);
    assert_count(shell_ok("emberline stats --json --cores 5 t.txt"), "cores", 5);
}

/* Threads 1 to 3 work throughout, and thread 4 does as `lines` say. */
static double cores_with(const char *lines)
{
    return json_at(stats_of(text_of("0 1 process_begin cpus=8 command=p\n"
                                    "0 2 thread_begin name=pool file=a.c line=5\n0 3 thread_begin\n"
                                    "%s1000 1 process_end status=0\n",
                                    lines)),
                   "cores");
}

static void a_thread_counts_by_what_it_is_for(void **state)
{
    (void)state;
    assert_near(cores_with("0 4 wait_begin reason=lock\n"), 4, 0);
    assert_near(cores_with("0 4 wait_begin reason=barrier\n"), 4, 0);
    assert_near(
        cores_with("0 4 thread_begin name=pool file=a.c line=5\n0 4 wait_begin reason=condition\n"),
        4, 0);
    assert_near(
        cores_with(
            "0 4 thread_begin name=timer file=a.c line=9\n0 4 wait_begin reason=condition\n"),
        3, 0);
    assert_near(cores_with("0 4 wait_begin reason=join\n"), 3, 0);
    /* The main thread works alone and then joins; or it works beside the others first. */
    assert_near(
        cores_with(
            "0 4 thread_begin\n500 1 post key=1\n501 1 wait_begin reason=join\n999 1 wait_end\n"),
        3, 0);
    assert_near(
        cores_with(
            "0 4 thread_begin\n1 1 post key=1\n501 1 wait_begin reason=join\n999 1 wait_end\n"),
        4, 0);
}

static void one_thread_on_several_cpus_has_two_cores(void **state)
{
    (void)state;
    const char *const format =
        "0 1 process_begin cpus=%d command=p\n%s1000 1 process_end status=0\n";
    assert_count(stats_of(text_of(format, 8, "")), "cores", 2);
    assert_count(stats_of(text_of(format, 1, "")), "cores", 1);
    assert_count(stats_of(text_of(format, 8, "0 1 worker_begin\n")), "cores", 1);
}

static void times_are_exact_over_63_bits(void **state)
{
    (void)state;
    const char *json = stats_of("9223372036854775800 1 idle_begin\n"
                                "9223372036854775803 1 idle_end\n"
                                "9223372036854775807 1 process_end status=0\n");
    assert_ns(json, "threads.0.idle_s", 3);
    assert_ns(json, "elapsed_s", 7);
    assert_contains(stats_of("0 1 idle_begin\n9223372036854775807 1 idle_end\n"),
                    "9223372036.854775807");
}

static void any_number_of_events_may_share_a_time(void **state)
{
    (void)state;
    shell_ok("awk 'BEGIN { print \"emberline-text 1\"; for (i = 1; i <= 70000; i++)"
             " print 5, i %% 2, \"task_spawn name=t task=\" i }' > t.txt");
    const char *json = shell_ok("emberline stats --json t.txt");
    assert_count(json, "sparks.remaining", 70000);
    assert_ns(json, "elapsed_s", 0);
    assert_lacks(shell_ok("emberline stats t.txt"), "nan");
}

#define BLOCKED_TASK                                                                               \
    "0 1/1 task_spawn task=1 name=\"t\"\n0 1/2 task_run task=1\n"                                  \
    "100 1/2 task_suspend task=1 reason=mvar\n"

/* The task is blocked from 100, and runs again at 900. */
static void a_suspended_task_is_blocked_and_then_ready(void **state)
{
    (void)state;
    const struct {
        const char *between;
        int64_t blocked_ns, ready_ns;
    } cases[] = {
        {"", 800, 0},
        {"400 1/1 task_wake task=1 thread=2\n600 1/1 task_wake task=1 thread=2\n", 300, 500},
        {"400 1/1 task_wake task=1 thread=2 moved=true\n", 800, 0},
        {"300 1/1 loss_begin\n500 1/1 loss_end count=1\n", 200, 0}, /* it may have run in the gap */
        {"50 1/1 loss_begin\n500 1/1 loss_end count=1\n", 0, 0},
        {"300 2/1 loss_begin\n500 2/1 loss_end count=1\n", 800, 0}, /* but not in another process */
        {"100 1/1 task_run task=1\n900 1/1 task_suspend task=1 reason=mvar\n", 0, 0}, /* a tie */
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char *json =
            stats_of(text_of(BLOCKED_TASK "%s900 1/2 task_run task=1\n950 1/2 task_done task=1\n",
                             cases[i].between));
        assert_ns(json, "blocked.0.blocked_s", cases[i].blocked_ns);
        assert_ns(json, "blocked.0.ready_s", cases[i].ready_ns);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(a_suspended_task_is_blocked_and_then_ready),
        SCENARIO(the_worked_example),
        SCENARIO(each_spark_has_one_fate),
        SCENARIO(the_innermost_event_gives_the_state),
        SCENARIO(a_loss_then_a_stall_then_gc_then_preemption_come_first),
        SCENARIO(shares_come_out_of_running_time_alone),
        SCENARIO(a_world_stop_reaches_only_its_own_process),
        SCENARIO(phases_run_to_the_first_task_and_from_the_last),
        SCENARIO(percentiles_are_by_nearest_rank),
        SCENARIO(a_span_counts_its_whole_time),
        SCENARIO(a_reused_thread_number_is_a_new_thread),
        SCENARIO(processes_share_a_host_and_hosts_add_up),
        SCENARIO(a_thread_counts_by_what_it_is_for),
        SCENARIO(one_thread_on_several_cpus_has_two_cores),
        SCENARIO(times_are_exact_over_63_bits),
        SCENARIO(any_number_of_events_may_share_a_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
