/* `emberline record` as a user meets it, on programs that know nothing of it. */
#include "census.h"

static void input_output_and_status_pass_through(void **state)
{
    (void)state;
    const struct outcome run =
        shell("echo hello | emberline record sh -c 'tr a-z A-Z | cat; echo -o >&2; exit 3' 2>err");
    assert_int_equal(run.status, 3);
    assert_string_equal(run.out, "HELLO\n");
    assert_contains(read_file("err", NULL),
                    "-o\nemberline: the program failed with status 3\nemberline: recorded ");
    assert_contains(read_file("err", NULL), "B. Next: emberline explain trace.ember\n");
    whole_census_of("trace.ember");
    assert_contains(shell_ok("emberline dump trace.ember"), "command=\"tr a-z A-Z\"");
}

static void record_ends_with_the_verdict(void **state)
{
    (void)state;
    assert_contains(shell_ok("emberline record sleep 0.2 2>&1 | tail -n 1"),
                    " time is lost because ");
    assert_string_equal(shell_ok("emberline record --quiet sleep 0.01 2>&1"), "");
}

static void the_trace_before_is_kept(void **state)
{
    (void)state;
    shell_ok("for n in 1 2 3; do emberline record -q -- " SUBJECT " tasks $n 1; done");
    assert_int_equal(whole_census_of("trace.ember").of[EMBER_EV_TASK_DONE], 3);
    assert_int_equal(whole_census_of("trace.ember.old").of[EMBER_EV_TASK_DONE], 2);
}

static void one_rank_names_the_files_of_all(void **state)
{
    (void)state;
    const struct outcome run =
        shell("for n in 0 1 2; do PMI_RANK=$n emberline record -o 'my run-%%r.ember' true; done");
    assert_one_warning(run.err, "on rank 0. Next: emberline explain my' 'run-*.ember\n");
    assert_string_equal(shell_ok("ls my' 'run-*.ember | wc -l"), "3\n");
}

static void a_program_that_cannot_run_changes_no_file(void **state)
{
    (void)state;
    const struct {
        const char *program, *cause;
        int status;
    } cases[] = {
        {"./missing", "No such file", 127},
        {"my-own-script", "Did you mean ./my-own-script?", 127},
        {"./t.ember", "Permission denied", 126},
        {"/", "Permission denied", 126},
    };
    const char *before = shell_ok(BY_RECORD "true; echo true >my-own-script; "
                                            "chmod +x my-own-script; ls; cksum t.ember");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const struct outcome run = shell(BY_RECORD "%s", cases[i].program);
        assert_int_equal(run.status, cases[i].status);
        assert_one_warning(run.err, cases[i].cause);
        shell("emberline record -- %s", cases[i].program);
        assert_string_equal(shell_ok("ls; cksum t.ember"), before);
    }
}

static void wrong_usage_runs_nothing(void **state)
{
    (void)state;
    const char *const lines[] = {"",
                                 "--delay soon touch x",
                                 "--duration 0 touch x",
                                 "-o - touch x",
                                 "--pid 1 touch x",
                                 "--pid soon"};
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++)
        assert_int_equal(shell("emberline record %s", lines[i]).status, 2);
    assert_string_equal(shell_ok("ls"), "");
}

static void the_users_own_preload_is_kept(void **state)
{
    (void)state;
    assert_contains(shell_ok("LD_PRELOAD=libm.so.6 " BY_RECORD "printenv LD_PRELOAD"),
                    "libm.so.6:/");
    assert_contains(shell_ok("LD_PRELOAD=libm.so.6 " BY_RECORD "cat /proc/self/maps"),
                    "/libm.so.6");
}

static void a_tree_with_a_space_in_its_name_works(void **state)
{
    (void)state;
    const struct outcome run = shell(
        "mkdir -p 'my tree/analyzer/cli' && ln -s \"$BUILD\"/libtrace 'my tree' && cp "
        "\"$BUILD\"/analyzer/"
        "cli/emberline 'my tree/analyzer/cli' && 'my tree'/analyzer/cli/" BY_RECORD "sleep 0.01");
    assert_string_equal(run.err, "");
    assert_int_equal(whole_census_of("t.ember").of[EMBER_EV_WAIT_BEGIN], 1);
}

static void record_is_not_recorded_by_the_variable(void **state)
{
    (void)state;
    shell_ok("EMBERLINE_TRACE=other.ember " BY_RECORD SUBJECT " tasks 3 1");
    assert_string_equal(shell_ok("ls"), "t.ember\n");
}

static void assert_turns_on_a_cpu(const char *line, const char *source)
{
    shell_ok("%s" SUBJECT " share-a-cpu", line);
    const char *const stats = shell_ok("emberline stats --json t.ember");
    for (int i = 1; i <= 2; i++) {
#define FIGURE(key) json_at(stats, text_of("threads.%d." key, i))
        assert_string_equal(json_text_at(stats, text_of("threads.%d.name", i)), "computer");
        assert_near(FIGURE("cpu_s"), 0.3, 0.009);
        assert_near(FIGURE("running_s"), 0.3, 0.015);
        assert_true(FIGURE("preempted_s") > 0.15);
        assert_true(FIGURE("waiting_s") > 0.08);
        assert_true(FIGURE("voluntary_switches") >= 1 && FIGURE("involuntary_switches") >= 2);
    }
    assert_contains(shell_ok("emberline dump t.ember | grep scheduler"), source);
}

static void switch_records_tell_running_from_preempted(void **state)
{
    (void)state;
    shell_ok(BY_RECORD "sleep 0.1");
    if (census_of("t.ember").of[EMBER_EV_CPU_ENTER] == 0)
        skip_because("this machine refuses perf_event_open");
    assert_turns_on_a_cpu(BY_RECORD, "switch records");
}

static void sampled_totals_do_where_those_are_refused(void **state)
{
    (void)state;
    assert_turns_on_a_cpu(SUBJECT " without perf_event_open " BY_RECORD, "sampled totals");
    assert_turns_on_a_cpu(BY_VARIABLE, "sampled totals");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(input_output_and_status_pass_through),
        SCENARIO(record_ends_with_the_verdict),
        SCENARIO(the_trace_before_is_kept),
        SCENARIO(one_rank_names_the_files_of_all),
        SCENARIO(a_program_that_cannot_run_changes_no_file),
        SCENARIO(wrong_usage_runs_nothing),
        SCENARIO(the_users_own_preload_is_kept),
        SCENARIO(a_tree_with_a_space_in_its_name_works),
        SCENARIO(record_is_not_recorded_by_the_variable),
        SCENARIO(switch_records_tell_running_from_preempted),
        SCENARIO(sampled_totals_do_where_those_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
