/* Time that is no fault of the program's, and differences that may be noise. */
#include "steps.h"

static void a_stopped_run_does_no_input_or_output(void **state)
{
    (void)state;
    const char *json = json_of("explain",
                               "0 1 cpu_enter cpu=0\n"
                               "0 2 wait_begin reason=sleep\n"
                               "1000 1 cpu_leave\n"
                               "9000 1 sample duration_ns=8000 state=asleep call=\"stopped\"\n"
                               "9000 1 cpu_enter cpu=0\n",
                               10000);
    assert_string_equal(json_text_at(json, "findings.0.kind"), "stopped");
    assert_share(json, "findings.0.share", 0.8);
    assert_share(json, "useful", 0.1);
    assert_false(json_has(json, "findings.0.predicted_elapsed_s"));
}

/* One of two threads lacks a CPU for 4000, and `record` used 3000. */
static void the_recorders_cpu_time_is_not_another_programs(void **state)
{
    (void)state;
    const char *json = json_of("explain",
                               "0 1 cost of=recorder ps=3000000\n"
                               "0 1 cpu_enter cpu=0\n"
                               "0 2 cpu_enter cpu=1\n"
                               "1000 2 cpu_leave preempted=true\n"
                               "5000 2 cpu_enter cpu=1\n",
                               10000);
    assert_share(json, "losses.tracing", 0.15);
    assert_share(json, "losses.preempted", 0.05);
}

static void a_stop_for_a_sample_is_tracing(void **state)
{
    (void)state;
    const char *json = json_of("explain",
                               "0 1 cpu_enter cpu=0\n"
                               "0 2 cpu_enter cpu=1\n"
                               "1000 2 cpu_leave\n"
                               "2000 2 sample duration_ns=1000\n"
                               "3000 2 cpu_enter cpu=1\n",
                               10000);
    assert_share(json, "losses.tracing", 0.1);
    assert_share(json, "losses.io", 0);
}

/* Each thread has a sample every 1000 ns: so many in `steady`, and then so many in `sweep`. */
static void write_run(const char *path, int threads, int steady, int sweep)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    for (int thread = 1; thread <= threads; thread++) {
        g_string_append_printf(lines, "0 %d thread_begin\n", thread);
        for (int i = 1; i <= steady + sweep; i++)
            g_string_append_printf(
                lines, "%d %d sample duration_ns=1000 frame=\"%s\" file=\"/%s/a.c\" line=%d\n",
                i * 1000, thread, i <= steady ? "steady" : "sweep", path, i <= steady ? 5 : 9);
    }
    write_trace(path, lines->str, (steady + sweep) * 1000);
}

static void inflation_is_given_by_line(void **state)
{
    (void)state;
    write_run("one", 1, 400, 100);
    write_run("two", 2, 200, 150);
    const char *json = shell_ok("emberline explain --json two --baseline one");
    assert_string_equal(json_text_at(json, "findings.0.cause"), "inflation");
    assert_near(json_at(json, "findings.0.share"), 200.0 / 700, 1e-6);
    assert_string_equal(json_text_at(json, "findings.0.name"), "sweep");
    assert_near(json_at(json, "findings.0.line"), 9, 0);
    assert_near(json_at(json, "findings.0.code.#"), 1, 0);
    assert_ns(json, "findings.0.predicted_elapsed_s", 250000);
    assert_lacks(json, "false sharing");
}

static void a_small_difference_is_noise(void **state)
{
    (void)state;
    write_run("one", 1, 400, 100);
    write_run("two", 2, 216, 54);
    assert_share(shell_ok("emberline explain --json two --baseline one"), "losses.inflation", 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(a_stopped_run_does_no_input_or_output),
        SCENARIO(the_recorders_cpu_time_is_not_another_programs),
        SCENARIO(a_stop_for_a_sample_is_tracing),
        SCENARIO(inflation_is_given_by_line),
        SCENARIO(a_small_difference_is_noise),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
