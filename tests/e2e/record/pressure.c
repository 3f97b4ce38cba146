/* More events, or more threads, than the drainer can keep up with. */
#include "census.h"

static void eight_threads_lose_none_of_fifty_million_events(void **state)
{
    (void)state;
    const long peak_kib = number_in(shell_ok(BY_VARIABLE SUBJECT " tasks 2083334 8"));
    const struct census census = whole_census_of("t.ember");
    assert_tasks(&census, 8 * 2083334);
    /* Eight rings of 4 MiB, where the events would take 800 MB. */
    assert_in_range(peak_kib, 1, 48 * 1024);
}

/* Nobody reads the pipe until `when`. Its reader is there, so the trace can be opened. */
static void count_into_a_stuck_pipe(const char *choice, const char *when)
{
    shell_ok("mkfifo pipe; (%s cat) <pipe >t.ember & EMBERLINE_WHEN_FULL=%s EMBERLINE_TRACE=pipe "
             "EMBERLINE_BUFFER=256K " SUBJECT " count 400000 ready 300 more; wait",
             when, choice);
}

static void waiting_records_the_stall(void **state)
{
    (void)state;
    count_into_a_stuck_pipe("wait", "sleep 0.5;");
    const struct census census = whole_census_of("t.ember");
    assert_int_equal(census.of[EMBER_EV_COUNTER], 800000);
    assert_int_equal(census.jumps, 0);
    assert_true(json_at(shell_ok("emberline stats --json t.ember"), "threads.0.tracing_s") > 0.1);
}

static void dropping_never_stalls_and_counts_the_gap(void **state)
{
    (void)state;
    count_into_a_stuck_pipe("drop", AWAIT_READY);
    const struct census census = census_of("t.ember");
    assert_true(census.lost > 300000);
    assert_int_equal(census.of[EMBER_EV_COUNTER] + census.lost, 800000);
    assert_int_equal(census.of[EMBER_EV_LOSS_BEGIN], census.of[EMBER_EV_LOSS_END]);
    const char *const stats = shell_ok("emberline stats --json t.ember");
    assert_int_equal(json_at(stats, "lost_events"), census.lost);
    assert_true(json_at(stats, "threads.0.unknown_s") > 0);
    assert_true(json_at(stats, "threads.0.tracing_s") == 0);
}

static void memory_levels_off_while_dropping(void **state)
{
    (void)state;
    const long peak_kib = number_in(shell_ok(
        "EMBERLINE_WHEN_FULL=drop EMBERLINE_BUFFER=1M " BY_VARIABLE SUBJECT " tasks 500000 8"));
    const struct census census = census_of("t.ember");
    assert_int_equal(census.of[EMBER_EV_TASK_SPAWN] + census.of[EMBER_EV_TASK_RUN] +
                         census.of[EMBER_EV_TASK_DONE] + census.lost,
                     3 * 8 * 500000);
    /* Eight rings of 1 MiB, where the events would take 192 MB. */
    assert_in_range(peak_kib, 1, 20 * 1024);
}

static void short_threads_are_all_kept_in_few_rings(void **state)
{
    (void)state;
    EACH_WAY (way) {
        const uint64_t count = way[1] == 'n' ? 50000 : 5000;
        const long mappings = number_in(shell_ok("%s" SUBJECT " churn %lu", way, count));
        const struct census census = whole_census_of("t.ember");
        assert_tasks(&census, 2 * count);
        assert_int_equal(census.of[EMBER_EV_THREAD_END], count);
        assert_in_range(mappings, 1, 500);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(eight_threads_lose_none_of_fifty_million_events),
        SCENARIO(waiting_records_the_stall),
        SCENARIO(dropping_never_stalls_and_counts_the_gap),
        SCENARIO(memory_levels_off_while_dropping),
        SCENARIO(short_threads_are_all_kept_in_few_rings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
