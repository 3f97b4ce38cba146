/* Traces that the first release recorded open whole, and give the figures that follow from the
 * sources in programs/. The traces are frozen, so nothing here depends on timing. */
#include "pool_figures.h"

static void every_event_reads_as_it_did(void **state)
{
    (void)state;
    shell_ok("cp " RELEASED "/*.ember . && for trace in *.ember; do "
             "emberline dump $trace | tail -n +2 > ${trace%%.ember}.txt; done");
    shell_ok("sha256sum --check " RELEASED "/SHA256SUMS");
}

static void a_pool_has_its_tasks_and_their_times(void **state)
{
    (void)state;
    const char *const traces[] = {RELEASED "/pool.ember", RELEASED "/pool-alone.ember"};
    for (size_t i = 0; i < G_N_ELEMENTS(traces); i++) {
        shell_ok("emberline check %s", traces[i]);
        check_pool_counts(traces[i], 8);
        const char *graph = shell_ok("emberline graph --json %s", traces[i]);
        assert_near(json_at(graph, "work_s"), 8 * 0.010, 0.002);
        assert_near(json_at(graph, "span_s"), 0.010, 0.002);
    }
}

static void an_uneven_loop_is_imbalance_at_its_line(void **state)
{
    (void)state;
    const char *json = shell_ok("emberline explain --json " RELEASED "/uneven.ember");
    assert_near(json_at(json, "losses.imbalance"), 1.0 / 3, 0.02);
    assert_string_equal(json_text_at(json, "findings.0.cause"), "imbalance");
    assert_string_equal(json_text_at(json, "findings.0.file"), "/src/uneven.c");
    assert_near(json_at(json, "findings.0.line"), 7, 0);
}

static void a_held_lock_is_contention_at_its_line(void **state)
{
    (void)state;
    const char *json = shell_ok("emberline explain --json " RELEASED "/locked.ember");
    assert_near(json_at(json, "useful"), 0.5, 0.02);
    assert_string_equal(json_text_at(json, "findings.0.cause"), "contention");
    assert_near(json_at(json, "findings.0.line"), 12, 0);
}

static void a_message_joins_two_ranks(void **state)
{
    (void)state;
    const char *json = shell_ok("emberline graph --json " RELEASED "/relay-*.ember");
    assert_true(json_at(json, "complete") == 1);
    assert_near(json_at(json, "span_s"), 2 * 0.050, 0.005);
    assert_near(json_at(json, "bytes"), 1000, 0);
}

static void a_copy_in_todays_format_keeps_the_figures(void **state)
{
    (void)state;
    shell_ok("emberline export " RELEASED "/pool.ember -o copy.ember");
    check_pool_counts("copy.ember", 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(every_event_reads_as_it_did),
        SCENARIO(a_pool_has_its_tasks_and_their_times),
        SCENARIO(an_uneven_loop_is_imbalance_at_its_line),
        SCENARIO(a_held_lock_is_contention_at_its_line),
        SCENARIO(a_message_joins_two_ranks),
        SCENARIO(a_copy_in_todays_format_keeps_the_figures),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
