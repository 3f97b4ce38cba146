/* Sudden death, of the program and of `record`. */
#include "census.h"

static void record_loses_nothing_and_passes_the_status_on(void **state)
{
    (void)state;
    const struct {
        const char *how;
        int status;
        uint64_t tasks;
        const char *end;
    } deaths[] = {
        {"9", 137, 100000, "process_end status=137 signal=9\n"},
        {"11", 139, 100000, "process_end status=139 signal=11\n"},
        {"6", 134, 100000, "process_end status=134 signal=6\n"},
        {"_exit", 7, 100000, "process_end status=7\n"},
        {"quick_exit", 7, 100000, "process_end status="},
        {"exec", 0, 100010, "process_end status=-1 exec=true\n"},
        {"failed-exec", 7, 100010, "process_end status=7\n"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(deaths); i++) {
        const struct outcome run = shell(BY_RECORD SUBJECT " die %s 0", deaths[i].how);
        assert_int_equal(run.status, deaths[i].status);
        if (deaths[i].status > 128)
            assert_one_warning(run.err, text_of("killed by signal %s", deaths[i].how));
        else
            assert_string_equal(run.err, "");
        const struct census census = whole_census_of("t.ember");
        assert_tasks(&census, deaths[i].tasks);
        assert_contains(shell_ok("emberline dump t.ember | grep process_end"), deaths[i].end);
    }
}

static void a_killed_grandchild_is_whole_too(void **state)
{
    (void)state;
    const char *const kernels[] = {"", SUBJECT " without pidfd_open "};
    for (size_t i = 0; i < G_N_ELEMENTS(kernels); i++) {
        shell_ok("%s" BY_RECORD "sh -c '\"$0\" die 9 0; true' " SUBJECT, kernels[i]);
        const struct census census = whole_census_of("t.ember");
        assert_tasks(&census, 100000);
        assert_lacks(shell_ok("emberline dump t.ember | grep process_end"), "continues");
    }
}

static void the_variable_alone_has_written_what_is_not_recent(void **state)
{
    (void)state;
    const char *const deaths[] = {"9", "_exit"};
    for (size_t i = 0; i < G_N_ELEMENTS(deaths); i++) {
        shell(BY_VARIABLE SUBJECT " die %s 600", deaths[i]);
        const struct census census = census_of("t.ember");
        assert_tasks(&census, 100000);
        assert_int_equal(json_at(shell_ok("emberline stats --json t.ember"), "complete"), 0);
        assert_int_equal(shell("emberline check t.ember").status, 1);
    }
}

static void a_flush_puts_all_before_it_in_the_file(void **state)
{
    (void)state;
    assert_int_equal(shell(BY_VARIABLE SUBJECT " count 1000 flush kill").status, 137);
    assert_int_equal(census_of("t.ember").of[EMBER_EV_COUNTER], 1000);
}

static void ctrl_c_leaves_a_whole_trace(void **state)
{
    (void)state;
    assert_string_equal(shell_ok(SUBJECT " ctrl-c " BY_RECORD SUBJECT " count 1000 ready never"),
                        "signal 2\n");
    assert_int_equal(whole_census_of("t.ember").of[EMBER_EV_COUNTER], 1000);
}

static void a_signal_to_record_goes_to_the_program(void **state)
{
    (void)state;
    assert_int_equal(
        shell(BY_RECORD SUBJECT " count 1000 ready never & " AWAIT_READY "kill $!; wait $!").status,
        143);
    assert_int_equal(whole_census_of("t.ember").of[EMBER_EV_COUNTER], 1000);
}

static void the_program_outlives_record(void **state)
{
    (void)state;
    const char *const choices[] = {"wait", "drop"};
    for (size_t i = 0; i < G_N_ELEMENTS(choices); i++) {
        const struct outcome run = shell("rm -f go; EMBERLINE_WHEN_FULL=%s " BY_RECORD SUBJECT
                                         " count 300000 flush ready go more more & " AWAIT_READY
                                         "kill -9 $!; wait $! 2>/dev/null; touch go",
                                         choices[i]);
        assert_string_equal(run.out, "counted\n");
        assert_one_warning(run.err, "`emberline record` has died");
        assert_int_equal(census_of("t.ember").problems, 1);
    }
}

static void what_outlives_the_program_runs_on(void **state)
{
    (void)state;
    const struct outcome run =
        shell(BY_RECORD "sh -c '\"$0\" count 300000 ready go more more & " AWAIT_READY "' " SUBJECT
                        "; touch go");
    assert_string_equal(run.out, "counted\n");
    assert_one_warning(run.err, "lived on after the program");
    assert_int_equal(whole_census_of("t.ember").of[EMBER_EV_COUNTER], 300000);
    assert_contains(shell_ok("emberline dump t.ember | grep process_end"), "continues=true");
}

/* A signal takes hold some time after `kill` returns, so the program goes on only once it has. */
static void a_wait_for_the_recorder_at_exit_is_not_in_the_trace(void **state)
{
    (void)state;
    shell_ok(BY_RECORD SUBJECT
             " count 1 ready go more & " AWAIT_READY
             "kill -STOP $!; until grep -q '^State:.T' /proc/$!/status; do sleep 0.01; done; "
             "touch go; sleep 1; kill -CONT $!; wait");
    const long after_ns = number_in(shell_ok("emberline dump t.ember | awk '$3 == \"counter\" { "
                                             "last = $1 } END { printf \"%%.0f\", $1 - last }'"));
    assert_in_range(after_ns, 0, 500000000);
}

static void a_lone_thread_execs_while_the_recorder_is_stopped(void **state)
{
    (void)state;
    shell_ok("mkfifo go done; " BY_RECORD "sh -c 'unset LD_PRELOAD; : >ready; read line <go; "
             "exec sh -c \"echo >done\"' & " AWAIT_READY
             "kill -STOP $!; echo >go; timeout 20 cat done; status=$?; kill -CONT $!; "
             "[ $status = 0 ] || cat done; wait; exit $status");
    shell_ok("emberline check t.ember");
    assert_contains(shell_ok("emberline dump t.ember | grep process_end"), "exec=true");
}

static void nothing_is_left_behind(void **state)
{
    (void)state;
    EACH_WAY (way) {
        shell_ok("rm -rf *; mkdir tmp; TMPDIR=$PWD/tmp %s" SUBJECT " die 9 0; true", way);
        assert_string_equal(shell_ok("find . -mindepth 1 | sort"), "./t.ember\n./tmp\n");
        /* Whatever it maps from /dev/shm or /tmp would show here. */
        assert_string_equal(
            shell_ok("%s" SUBJECT " count 1 ready go >/dev/null & " AWAIT_READY
                     "cat /proc/$!/maps | grep -F -v \"$BUILD\" | grep -c -E ' /(dev/shm|tmp)/';"
                     "touch go; wait",
                     way),
            "0\n");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(record_loses_nothing_and_passes_the_status_on),
        SCENARIO(a_killed_grandchild_is_whole_too),
        SCENARIO(the_variable_alone_has_written_what_is_not_recent),
        SCENARIO(a_flush_puts_all_before_it_in_the_file),
        SCENARIO(ctrl_c_leaves_a_whole_trace),
        SCENARIO(a_signal_to_record_goes_to_the_program),
        SCENARIO(the_program_outlives_record),
        SCENARIO(what_outlives_the_program_runs_on),
        SCENARIO(a_wait_for_the_recorder_at_exit_is_not_in_the_trace),
        SCENARIO(a_lone_thread_execs_while_the_recorder_is_stopped),
        SCENARIO(nothing_is_left_behind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
