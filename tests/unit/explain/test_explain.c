#include "steps.h"

/* Two workers, of which the second starts idle. */
#define WORKERS "0 1 worker_begin\n0 2 worker_begin\n0 2 idle_begin\n"

static void assert_first(const char *json, const char *cause, double share, int line)
{
    assert_string_equal(json_text_at(json, "findings.0.cause"), cause);
    assert_share(json, "findings.0.share", share);
    assert_share(json, text_of("losses.%s", cause), share);
    assert_share(json, "useful", 1 - share);
    if (line != 0)
        assert_near(json_at(json, "findings.0.line"), line, 0);
}

static void serial_work_is_named_by_what_follows(void **state)
{
    (void)state;
    const char *json =
        json_of("explain",
                WORKERS "0 1 task_spawn task=1 name=\"main\" spark=false\n"
                        "0 1 task_run task=1\n"
                        "6000 1 task_spawn task=2 name=\"half\" file=\"a.c\" line=7\n"
                        "6000 2 idle_end\n"
                        "6000 2 task_run task=2\n"
                        "10000 2 task_done task=2\n"
                        "10000 1 task_done task=1\n",
                10000);
    assert_first(json, "serial", 0.3, 7);
    assert_ns(json, "findings.0.predicted_elapsed_s", 7000);
    assert_contains(words_of("explain"), "30.0% of the 2 cores' time is lost because one thread "
                                         "works alone before the parallel work at a.c:7.");
}

static const char uneven[] = WORKERS "0 1 task_spawn task=1 name=\"part\" file=\"a.c\" line=3\n"
                                     "0 1 task_spawn task=2 name=\"part\" file=\"a.c\" line=3\n"
                                     "0 1 task_run task=1\n"
                                     "0 2 idle_end\n"
                                     "0 2 task_run task=2\n"
                                     "2000 1 task_done task=1\n"
                                     "2000 1 wait_begin reason=join file=\"a.c\" line=9\n"
                                     "10000 2 task_done task=2\n"
                                     "10000 1 wait_end\n";

static void a_join_is_a_symptom_of_imbalance(void **state)
{
    (void)state;
    const char *json = json_of("explain", uneven, 10000);
    assert_first(json, "imbalance", 0.4, 3);
    assert_ns(json, "findings.0.predicted_elapsed_s", 6000);
    assert_first(json_of("explain --from 1us --to 5us", uneven, 10000), "imbalance", 3.0 / 8, 3);
    assert_share(json_of("explain --cores 4", uneven, 10000), "useful", 0.3);
}

static void a_task_that_yields_ends_one_step(void **state)
{
    (void)state;
    const char *json = json_of("explain",
                               WORKERS "0 1 task_spawn task=1 name=\"part\" file=\"a.c\" line=3\n"
                                       "0 1 task_spawn task=2 name=\"part\" file=\"a.c\" line=3\n"
                                       "0 1 task_run task=1\n"
                                       "0 2 idle_end\n"
                                       "0 2 task_run task=2\n"
                                       "2000 2 task_done task=2\n"
                                       "2000 2 idle_begin\n"
                                       "5000 1 task_suspend task=1 reason=yield\n"
                                       "5000 1 task_run task=1\n"
                                       "9000 1 task_suspend task=1 reason=yield\n"
                                       "9000 1 task_run task=1\n"
                                       "10000 1 task_done task=1\n",
                               10000);
    assert_first(json, "imbalance", 0.4, 3);
    assert_ns(json, "findings.0.worst_from_s", 2000);
    assert_ns(json, "findings.0.worst_to_s", 10000);
    assert_contains(words_of("explain"), "The last piece took 10.0us");
}

/* After the barrier, the thread with more to do has no CPU until the other is done. */
static void a_share_that_was_kept_waiting_is_not_serial(void **state)
{
    (void)state;
    const char *json = json_of("explain",
                               "0 2 thread_begin\n"
                               "1000 2 wait_begin reason=barrier\n"
                               "1000 1 wait_begin reason=barrier\n"
                               "1000 1 cpu_leave preempted=true\n"
                               "1001 2 wait_end\n"
                               "3000 2 wait_begin reason=barrier\n"
                               "3000 1 cpu_enter\n"
                               "3000 1 wait_end\n",
                               10000);
    assert_share(json, "losses.imbalance", 0.35);
    assert_share(json, "losses.serial", 0);
}

/* Both threads work for 6000, but one has no CPU for 4000 first. */
static void even_shares_are_not_told_to_even_out(void **state)
{
    (void)state;
    json_of("explain",
            "0 2 cpu_leave preempted=true\n4000 2 cpu_enter\n6000 1 wait_begin reason=barrier "
            "file=\"a.c\" line=4\n",
            10000);
    assert_contains(words_of("explain"), "Uneven shares explain only 0 of that");
    assert_lacks(words_of("explain"), "Even out");
}

static void a_long_task_that_starts_last_is_braking(void **state)
{
    (void)state;
    assert_first(json_of("explain",
                         WORKERS "0 1 task_spawn task=1 name=\"job\" file=\"a.c\" line=3\n"
                                 "0 1 task_spawn task=2 name=\"job\" file=\"a.c\" line=3\n"
                                 "0 1 task_spawn task=3 name=\"job\" file=\"a.c\" line=3\n"
                                 "0 1 task_run task=1\n"
                                 "0 2 idle_end\n"
                                 "0 2 task_run task=2\n"
                                 "1000 2 task_done task=2\n"
                                 "1000 2 idle_begin\n"
                                 "1000 1 task_done task=1\n"
                                 "1000 1 task_run task=3\n"
                                 "3000 1 task_done task=3\n",
                         3000),
                 "braking", 1.0 / 3, 3);
}

static void a_chain_is_a_dependency(void **state)
{
    (void)state;
    const char *json = json_of("explain",
                               WORKERS "0 1 task_spawn task=1 name=\"first\" file=\"a.c\" line=3\n"
                                       "0 1 task_spawn task=2 name=\"then\" file=\"a.c\" line=4\n"
                                       "0 1 task_spawn task=3 name=\"then\" file=\"a.c\" line=4\n"
                                       "0 1 task_depend before=1 after=2\n"
                                       "0 1 task_depend before=1 after=3\n"
                                       "0 1 task_run task=1\n"
                                       "3000 1 task_done task=1\n"
                                       "3000 1 task_run task=2\n"
                                       "3000 2 idle_end\n"
                                       "3000 2 task_run task=3\n"
                                       "4000 2 task_done task=3\n"
                                       "4000 1 task_done task=2\n",
                               4000);
    assert_first(json, "dependency", 3.0 / 8, 3);
    assert_contains(json_text_at(json, "findings.0.evidence"), "parallelism of 1.25");
}

/* The second of two threads spends 4000 of its 10000 between two events. */
static const char *interrupted(const char *begin, const char *end)
{
    return json_of("explain", text_of("0 2 thread_begin\n1000 2 %s\n5000 2 %s\n", begin, end),
                   10000);
}

static void states_are_charged_to_their_causes(void **state)
{
    (void)state;
    assert_first(interrupted("wait_begin reason=lock file=\"a.c\" line=5", "wait_end"),
                 "contention", 0.2, 5);
    assert_first(interrupted("wait_begin reason=io file=\"a.c\" line=5", "wait_end"), "io", 0.2, 5);
    assert_first(interrupted("wait_begin reason=condition file=\"a.c\" line=5", "wait_end"),
                 "dependency", 0.2, 5);
    assert_first(interrupted("gc_begin generation=0 scope=thread", "gc_end"), "gc", 0.2, 0);
    assert_first(interrupted("gc_begin generation=0 scope=world file=\"a.c\" line=5", "gc_end"),
                 "gc", 0.4, 5);
    assert_first(interrupted("cpu_leave preempted=true", "cpu_enter"), "preempted", 0.2, 0);
    assert_first(interrupted("cpu_leave", "cpu_enter"), "io", 0.2, 0);
    assert_first(interrupted("worker_begin", "worker_end"), "overhead", 0.2, 0);
    assert_first(interrupted("stall_begin", "stall_end"), "tracing", 0.2, 0);
    assert_first(interrupted("cpu_share preempted_ppm=500000", "cpu_share"), "preempted", 0.1, 0);
}

static void lost_events_are_unknown_and_make_bounds(void **state)
{
    (void)state;
    const char *json = interrupted("loss_begin", "loss_end count=7");
    assert_true(json_at(json, "losses.unknown") >= 0.2);
    assert_near(json_at(json, "complete"), 0, 0);
    assert_contains(words_of("explain"), "7 events were lost, so the figures are lower bounds");
}

static void a_wait_beside_busy_cores_costs_nothing(void **state)
{
    (void)state;
    const char *json = json_of("explain",
                               "0 2 thread_begin\n"
                               "0 3 worker_begin\n"
                               "0 3 wait_begin reason=lock\n",
                               10000);
    assert_share(json, "useful", 1);
    assert_near(json_at(json, "findings.#"), 0, 0);
    assert_contains(words_of("explain"), "Nothing is worth fixing");
}

/* The third thread runs for 0.1% of its life, and waits for a CPU for 3%. */
static void a_helper_that_sleeps_claims_no_core(void **state)
{
    (void)state;
    const char *json = json_of("explain",
                               "0 2 worker_begin\n"
                               "0 2 idle_begin\n"
                               "0 3 cpu_leave preempted=true\n"
                               "300 3 cpu_enter\n"
                               "310 3 wait_begin reason=io\n",
                               10000);
    assert_share(json, "losses.io", 0);
    assert_string_equal(json_text_at(json, "findings.0.cause"), "serial");
}

static void one_free_core_goes_to_the_earlier_cause(void **state)
{
    (void)state;
    assert_first(json_of("explain",
                         "0 2 worker_begin\n"
                         "0 2 wait_begin reason=io\n"
                         "0 3 worker_begin\n"
                         "0 3 wait_begin reason=lock\n",
                         10000),
                 "contention", 0.5, 0);
}

static void ready_tasks_that_lie_untaken_are_overhead(void **state)
{
    (void)state;
    assert_first(json_of("explain",
                         WORKERS "0 1 task_spawn task=1 name=\"job\" file=\"a.c\" line=3\n"
                                 "0 1 task_spawn task=2 name=\"job\" file=\"a.c\" line=3\n"
                                 "0 1 task_run task=1\n"
                                 "3000 2 idle_end\n"
                                 "3000 2 task_run task=2\n"
                                 "5000 2 task_done task=2\n"
                                 "5000 1 task_done task=1\n",
                         5000),
                 "overhead", 0.3, 3);
}

static void calibrated_costs_move_out_of_work(void **state)
{
    (void)state;
    const char *json = json_of("explain",
                               "0 1 cost of=spawn ps=2000000\n"
                               "0 1 task_spawn task=1 name=\"job\" file=\"a.c\" line=3\n"
                               "5000 1 task_run task=1\n"
                               "10000 1 task_done task=1\n",
                               10000);
    assert_first(json, "overhead", 0.2, 3);
}

/* Each of 500 rounds is a spawn, a gap, and a task as long as the gap. An event takes 10. */
static const char *rounds_of(int gap_ns)
{
    g_autoptr(GString) lines = g_string_new("0 1 cost of=event ps=10000\n");
    for (int i = 0; i < 500; i++)
        g_string_append_printf(lines,
                               "%d 1 task_spawn task=%d name=\"t\" file=\"a.c\" line=3\n%d 1 "
                               "task_claim task=%d\n%d 1 task_done task=%d\n",
                               2 * i * gap_ns, i + 1, (2 * i + 1) * gap_ns, i + 1,
                               (2 * i + 2) * gap_ns, i + 1);
    return json_of("explain", lines->str, 1000 * gap_ns);
}

static void a_spawn_costs_the_short_gaps_after_it(void **state)
{
    (void)state;
    assert_near(json_at(rounds_of(200), "losses.overhead"), 190.0 / 400, 0.005);
    assert_contains(words_of("explain"), "cut too fine at a.c:3");
    assert_share(rounds_of(5000), "losses.overhead", 0);
}

static void work_that_grows_is_inflation(void **state)
{
    (void)state;
    write_trace("one.txt",
                "0 1 span_begin name=\"count\" file=\"a.c\" line=8\n"
                "6000 1 span_end\n",
                6000);
    assert_first(json_of("explain --baseline one.txt",
                         "0 1 span_begin name=\"count\" file=\"a.c\" line=8\n"
                         "0 2 span_begin name=\"count\" file=\"a.c\" line=8\n"
                         "5000 2 span_end\n"
                         "5000 1 span_end\n",
                         5000),
                 "inflation", 0.4, 8);
    assert_contains(words_of("explain"), "--baseline");
    assert_int_equal(shell("emberline explain t.txt --baseline one.txt --to 1us").status, 2);
}

/* Rank 1 works for 9000 before it sends, and rank 0 waits for 8000 of them. */
static void the_late_sender_is_named(void **state)
{
    (void)state;
    write_file("t.txt", "emberline-text 1\n"
                        "0 1/1 process_begin cpus=1 command=\"p\" host=\"a\" rank=0\n"
                        "0 2/1 process_begin cpus=1 command=\"p\" host=\"b\" rank=1\n"
                        "1000 1/1 wait_begin reason=message file=\"a.c\" line=20\n"
                        "9000 2/1 post key=5 bytes=8 reach=job file=\"a.c\" line=12\n"
                        "9000 1/1 wait_end\n"
                        "9000 1/1 await key=5 reach=job\n"
                        "10000 1/1 process_end status=0\n"
                        "10000 2/1 process_end status=0\n");
    const char *json = shell_ok("emberline explain --json t.txt");
    assert_first(json, "dependency", 0.4, 12);
    assert_near(json_at(json, "findings.0.rank"), 1, 0);
    assert_contains(words_of("explain"), "rank 1");

    shell_ok("echo '10000 1/1 clock_sync offset_ns=0 error_ns=0 ranks=3' | sed -i '/ await /r "
             "/dev/stdin' t.txt");
    assert_first(shell_ok("emberline explain --json t.txt"), "unknown", 0.4, 0);
}

static void an_eventlog_gets_advice_in_haskell_terms(void **state)
{
    (void)state;
    const char *text =
        shell_ok("emberline explain $SOURCE/tests/e2e/ghc/logs/parallel-gc.eventlog");
    assert_contains(text, "+RTS -A");
    assert_contains(text, "-qn");
}

static void the_commonest_bad_fate_is_told(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {"pooled=100 dud=0 overflowed=0 converted=10 gcd=0 fizzled=90", "90 of 100 sparks fizzled"},
        {"pooled=100 dud=0 overflowed=0 converted=10 gcd=90 fizzled=0",
         "90 of 100 sparks were collected"},
        {"pooled=10 dud=90 overflowed=0 converted=10 gcd=0 fizzled=0",
         "90 of 100 sparks were duds"},
        {"pooled=10 dud=0 overflowed=90 converted=10 gcd=0 fizzled=0",
         "90 of 100 sparks overflowed"},
        {"pooled=100 dud=0 overflowed=0 converted=100 gcd=0 fizzled=0", "The sparks are small"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        write_trace("t.txt",
                    text_of("0 1 info key=\"runtime\" value=\"GHC\"\n0 2 thread_begin\n9 1 "
                            "spark_totals %s remaining=0\n",
                            cases[i][0]),
                    10);
        assert_contains(words_of("explain"), cases[i][1]);
    }
}

static void an_instant_has_no_shares(void **state)
{
    (void)state;
    const char *json = json_of("explain", "", 0);
    assert_false(json_has(json, "useful"));
    assert_near(json_at(json, "findings.#"), 0, 0);
}

static void names_stay_text_and_lines_fit(void **state)
{
    (void)state;
    write_trace("t.txt",
                "0 2 thread_begin\n"
                "1000 2 wait_begin reason=lock name=\"\\u001b[2J\" file=\"\\u001b[2J.c\" line=5\n",
                9000);
    assert_lacks(words_of("explain"), "\033");
    write_trace("t.txt", uneven, 10000);
    assert_string_equal(shell_ok("for c in explain 'graph --predict 2' 'compare t.txt'; do "
                                 "emberline $c t.txt; done | awk 'length > 80'"),
                        "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(serial_work_is_named_by_what_follows),
        SCENARIO(a_join_is_a_symptom_of_imbalance),
        SCENARIO(a_task_that_yields_ends_one_step),
        SCENARIO(a_share_that_was_kept_waiting_is_not_serial),
        SCENARIO(even_shares_are_not_told_to_even_out),
        SCENARIO(a_long_task_that_starts_last_is_braking),
        SCENARIO(a_chain_is_a_dependency),
        SCENARIO(states_are_charged_to_their_causes),
        SCENARIO(lost_events_are_unknown_and_make_bounds),
        SCENARIO(a_wait_beside_busy_cores_costs_nothing),
        SCENARIO(a_helper_that_sleeps_claims_no_core),
        SCENARIO(one_free_core_goes_to_the_earlier_cause),
        SCENARIO(ready_tasks_that_lie_untaken_are_overhead),
        SCENARIO(calibrated_costs_move_out_of_work),
        SCENARIO(a_spawn_costs_the_short_gaps_after_it),
        SCENARIO(work_that_grows_is_inflation),
        SCENARIO(the_late_sender_is_named),
        SCENARIO(an_eventlog_gets_advice_in_haskell_terms),
        SCENARIO(the_commonest_bad_fate_is_told),
        SCENARIO(an_instant_has_no_shares),
        SCENARIO(names_stay_text_and_lines_fit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
