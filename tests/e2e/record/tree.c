/* Every thread of the process tree is in the trace, whether or not the recorder got into it; and
 * what cannot be there is called missing. */
#include <unistd.h>

#include "census.h"

/* Each line is put before `emberline`: with switch records, and with perf_event_open refused. */
static const char *const kernels[] = {"", SUBJECT " without perf_event_open "};

static double sum_over_threads(const char *stats, const char *key)
{
    double sum = 0;
    for (int i = 0; i < json_at(stats, "threads.#"); i++) {
        const char *const path = text_of("threads.%d.%s", i, key);
        sum += json_has(stats, path) ? json_at(stats, path) : 0;
    }
    return sum;
}

static int count_busy_threads(const char *stats)
{
    int count = 0;
    for (int i = 0; i < json_at(stats, "threads.#"); i++)
        count += json_at(stats, text_of("threads.%d.running_s", i)) > 0.1;
    return count;
}

static const char *stats_of_whole_trace(void)
{
    whole_census_of("t.ember");
    const char *const stats = shell_ok("emberline stats --json t.ember");
    assert_int_equal(json_at(stats, "complete"), 1);
    return stats;
}

/* The program has `busy_count` threads that use 0.6 s in all, and the trace says why it saw no more
 * of them. */
static void assert_seen_from_outside(const char *program, int busy_count, const char *reason)
{
    for (size_t i = 0; i < G_N_ELEMENTS(kernels); i++) {
        shell_ok("%s" BY_RECORD "%s", kernels[i], program);
        const char *const stats = stats_of_whole_trace();
        assert_near(sum_over_threads(stats, "cpu_s"), 0.6, 0.04);
        assert_near(sum_over_threads(stats, "running_s"), 0.6, 0.08);
        assert_int_equal(count_busy_threads(stats), busy_count);
        assert_contains(stats, reason);
    }
}

static void a_static_program_is_recorded(void **state)
{
    (void)state;
    assert_seen_from_outside(STATIC_PLAIN " burn 2 300", 2, "is statically linked");
    assert_true(json_at(stats_of_whole_trace(), "threads.0.waiting_s") > 0.25);
    assert_contains(shell(BY_RECORD_ALOUD STATIC_PLAIN " burn 1 50").err, "is statically linked");
}

static void a_static_child_is_recorded(void **state)
{
    (void)state;
    assert_seen_from_outside("sh -c '\"$0\" burn 1 300; \"$0\" burn 1 300; true' " STATIC_PLAIN, 2,
                             "is statically linked");
}

static void a_static_program_that_ends_at_once_is_recorded(void **state)
{
    (void)state;
    assert_int_equal(shell(BY_RECORD STATIC_PLAIN " no such scene").status, 98);
    stats_of_whole_trace();
    const char *const dump = shell_ok("emberline dump t.ember");
    assert_contains(dump, "plain-static no such scene");
    assert_contains(dump, "process_end status=98");
}

static void a_cleared_environment_hides_nothing(void **state)
{
    (void)state;
    assert_seen_from_outside("env -i " PLAIN " burn 2 300", 2, "cleared environment");
}

static void the_recorder_comes_back_after_a_static_program(void **state)
{
    (void)state;
    shell_ok(BY_RECORD STATIC_PLAIN " time " PLAIN " burn 2 300");
    const char *const stats = stats_of_whole_trace();
    assert_near(sum_over_threads(stats, "cpu_s"), 0.6, 0.04);
    assert_int_equal(census_of("t.ember").of[EMBER_EV_WAIT_BEGIN], 2);
}

static void another_users_children_are_recorded(void **state)
{
    (void)state;
    if (geteuid() != 0)
        skip_because("this machine does not let the test change its user");
    assert_seen_from_outside(PLAIN " as-user 65534 600", 1, "ran as another user");
}

static void threads_that_pass_no_wrapper_are_recorded(void **state)
{
    (void)state;
    const char *const reason = "started without the recorder's wrappers";
    assert_seen_from_outside(PLAIN " deepbind " PLAIN_PLUGIN " 2 300", 2, reason);
    assert_int_equal(census_of("t.ember").processes, 1);
    assert_seen_from_outside(PLAIN " clone 600", 1, reason);
}

static void a_thread_that_meets_a_wrapper_late_is_counted_once(void **state)
{
    (void)state;
    const long halves_ms[] = {30, 300}; /* while it is on probation, and after that */
    for (size_t i = 0; i < G_N_ELEMENTS(halves_ms); i++) {
        shell_ok(BY_RECORD PLAIN " timer %ld", halves_ms[i]);
        assert_near(sum_over_threads(stats_of_whole_trace(), "cpu_s"),
                    2 * (double)halves_ms[i] / 1000 + 0.01, 0.02);
    }
}

static void threads_with_wrappers_are_not_found_twice(void **state)
{
    (void)state;
    shell_ok(BY_RECORD PLAIN " crowd threads 300");
    assert_lacks(stats_of_whole_trace(), "without the recorder's wrappers");
    assert_int_equal(census_of("t.ember").threads, 301);
}

/* The outer program prints the kernel's figure for the inner one. */
static void assert_cpu_time_is_the_kernels(const char *program, double within)
{
    const double kernel_s = (double)number_in(shell_ok(BY_RECORD PLAIN " time %s", program)) / 1e6;
    assert_near(sum_over_threads(stats_of_whole_trace(), "cpu_s"), kernel_s,
                within * kernel_s + 0.01);
}

static void loading_and_exiting_are_counted(void **state)
{
    (void)state;
    assert_cpu_time_is_the_kernels(PLAIN " memory 1000", 0.05);
    assert_cpu_time_is_the_kernels("sh -c 'for i in $(seq 200); do /bin/true; done'", 0.2);
}

/* Most of these end before `record` first looks at them. The last one's exec fails. */
static void the_shortest_processes_are_whole(void **state)
{
    (void)state;
    shell_ok(BY_RECORD "bash -c 'for i in {1..20}; do /bin/false; (exit 3); done; /etc/passwd; :'");
    stats_of_whole_trace();
    shell_ok("emberline dump t.ember >t.txt");
    assert_string_equal(shell_ok("grep -c 'process_begin.*command=\"/bin/false' t.txt"), "20\n");
    assert_string_equal(shell_ok("grep -c 'process_end status=1$' t.txt"), "20\n");
    assert_string_equal(shell_ok("grep -c 'process_end status=3$' t.txt"), "20\n");
    assert_string_equal(shell_ok("grep -c 'process_end status=126$' t.txt"), "1\n");
}

static void time_that_was_not_seen_is_unknown(void **state)
{
    (void)state;
    const struct outcome run = shell(BY_RECORD PLAIN " time " STATIC_PLAIN " brief 400");
    assert_contains(run.err, "of CPU time went to threads or processes that were not seen");
    const double kernel_s = (double)number_in(run.out) / 1e6;
    const char *const stats = shell_ok("emberline stats --json t.ember");
    assert_int_equal(json_at(stats, "complete"), 0);
    assert_near(sum_over_threads(stats, "cpu_s"), kernel_s, 0.05 * kernel_s);
    assert_true(sum_over_threads(stats, "unknown_s") > 0.05);
    assert_contains(shell_ok("emberline explain --json t.ember"), "were not seen");
    assert_contains(shell_ok("emberline check t.ember"), "but incomplete");
    assert_contains(shell_ok("emberline stats t.ember | head -n 1"), " time ");
}

static void a_daemon_is_called_missing(void **state)
{
    (void)state;
    const struct outcome run = shell(BY_RECORD PLAIN " daemon 1; touch go; " AWAIT_READY);
    assert_one_warning(run.err, "lived on after the program");
    const char *const stats = shell_ok("emberline stats --json t.ember");
    assert_int_equal(json_at(stats, "complete"), 0);
    assert_contains(stats, "record --wait");
}

static void a_daemon_can_be_waited_for(void **state)
{
    (void)state;
    const char *const programs[] = {PLAIN, STATIC_PLAIN};
    for (size_t i = 0; i < G_N_ELEMENTS(programs); i++) {
        shell_ok("touch go; emberline record -q -o t.ember --wait -- %s daemon 300 && rm ready",
                 programs[i]);
        assert_near(sum_over_threads(stats_of_whole_trace(), "cpu_s"), 0.3, 0.03);
    }
}

static void a_signal_ends_the_wait_and_not_the_daemon(void **state)
{
    (void)state;
    shell_ok(
        "emberline record -q -o t.ember --wait -- sh -c '\"$0\" daemon 1; echo $$ >pid' " PLAIN
        " & until [ -e began ] && [ -s pid ] && [ ! -e /proc/$(cat pid) ]; do sleep 0.01; done; "
        "kill $!; wait $! && touch go && " AWAIT_READY);
    assert_contains(shell_ok("emberline dump t.ember"), "continues=true");
}

static void a_child_from_before_the_program_is_no_descendant(void **state)
{
    (void)state;
    const struct outcome run =
        shell("sh -c 'until [ -e go ]; do sleep 0.01; done & exec " BY_RECORD "true'; touch go");
    assert_string_equal(run.err, "");
    assert_int_equal(census_of("t.ember").processes, 1);
}

static void a_running_process_is_recorded_and_left_as_it_was(void **state)
{
    (void)state;
    shell_ok(PLAIN
             " burn 1 20000 & sleep 0.3; emberline record -q -o t.ember --pid $! --duration 400ms"
             " && grep -q 'State:.[SR]' /proc/$!/status; status=$?; kill $!; exit $status");
    const char *const stats = stats_of_whole_trace();
    assert_int_equal(json_at(stats, "threads.#"), 2);
    assert_near(json_at(stats, "elapsed_s"), 0.4, 0.15);
    /* One thread was always ready to run, and what it did before does not count. */
    assert_near(json_at(stats, "threads.1.running_s") + json_at(stats, "threads.1.preempted_s"),
                json_at(stats, "elapsed_s"), 0.03);
    assert_near(json_at(stats, "threads.1.cpu_s"), json_at(stats, "threads.1.running_s"), 0.03);
}

static void a_process_that_is_not_there_is_refused(void **state)
{
    (void)state;
    const struct outcome run = shell("true & wait; emberline record --pid $!");
    assert_int_equal(run.status, 1);
    assert_one_warning(run.err, "there is no process");
    assert_string_equal(shell_ok("ls"), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(a_static_program_is_recorded),
        SCENARIO(a_static_child_is_recorded),
        SCENARIO(a_static_program_that_ends_at_once_is_recorded),
        SCENARIO(a_cleared_environment_hides_nothing),
        SCENARIO(the_recorder_comes_back_after_a_static_program),
        SCENARIO(another_users_children_are_recorded),
        SCENARIO(threads_that_pass_no_wrapper_are_recorded),
        SCENARIO(a_thread_that_meets_a_wrapper_late_is_counted_once),
        SCENARIO(threads_with_wrappers_are_not_found_twice),
        SCENARIO(loading_and_exiting_are_counted),
        SCENARIO(the_shortest_processes_are_whole),
        SCENARIO(time_that_was_not_seen_is_unknown),
        SCENARIO(a_daemon_is_called_missing),
        SCENARIO(a_daemon_can_be_waited_for),
        SCENARIO(a_signal_ends_the_wait_and_not_the_daemon),
        SCENARIO(a_child_from_before_the_program_is_no_descendant),
        SCENARIO(a_running_process_is_recorded_and_left_as_it_was),
        SCENARIO(a_process_that_is_not_there_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
