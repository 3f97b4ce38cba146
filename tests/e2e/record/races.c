/* Many threads at once. Small enough for ThreadSanitizer, which ends a racing program with 66. */
#include "census.h"

#include <stdlib.h>

static void small_rings_lose_nothing(void **state)
{
    (void)state;
    EACH_WAY (way) {
        shell_ok("EMBERLINE_BUFFER=1 %s" SUBJECT " tasks 30000 8", way);
        const struct census census = whole_census_of("t.ember");
        assert_tasks(&census, 8 * 30000);
        assert_int_equal(census.of[EMBER_EV_STALL_BEGIN], census.of[EMBER_EV_STALL_END]);
    }
}

static void written_and_dropped_add_up(void **state)
{
    (void)state;
    shell_ok("EMBERLINE_WHEN_FULL=drop EMBERLINE_BUFFER=1 " BY_VARIABLE SUBJECT " tasks 100000 8");
    const struct census census = census_of("t.ember");
    assert_int_equal(census.of[EMBER_EV_TASK_SPAWN] + census.of[EMBER_EV_TASK_RUN] +
                         census.of[EMBER_EV_TASK_DONE] + census.lost,
                     3 * 8 * 100000);
    assert_int_equal(census.of[EMBER_EV_STALL_BEGIN], 0);
}

static void rings_go_from_thread_to_thread(void **state)
{
    (void)state;
    shell_ok(BY_VARIABLE SUBJECT " churn 300");
    const struct census census = whole_census_of("t.ember");
    assert_tasks(&census, 600);
    assert_int_equal(census.threads, 301);
}

static void the_process_exits_while_threads_record(void **state)
{
    (void)state;
    EACH_WAY (way) {
        for (int i = 0; i < 10; i++) {
            shell_ok("%s" SUBJECT " exit-while-busy", way);
            assert_true(whole_census_of("t.ember").of[EMBER_EV_TASK_DONE] >= 100);
        }
    }
}

int main(void)
{
    setenv("TSAN_OPTIONS", "atexit_sleep_ms=0", 0);
    setenv("G_SLICE", "always-malloc", 0); /* or the sanitizer cannot see memory change hands */
    const struct CMUnitTest tests[] = {
        SCENARIO(small_rings_lose_nothing),
        SCENARIO(written_and_dropped_add_up),
        SCENARIO(rings_go_from_thread_to_thread),
        SCENARIO(the_process_exits_while_threads_record),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
