/* --from and --to, and finding events with `dump`. */
#include "traces.h"

static const char marked[] = "1000 1 mark text=setup\n"
                             "1100 1 mark text=frame\n"
                             "1150 1 idle_begin\n"
                             "1170 1 idle_end\n"
                             "1300 1 mark text=frame\n"
                             "2000 1 process_end status=0\n";

static void times_are_clipped_and_counts_go_by_each_event(void **state)
{
    (void)state;
    const char *json = shell_ok("emberline stats --json --from 2us --to 4000ns " EXAMPLE);
    assert_ns(json, "elapsed_s", 2000);
    assert_count(json, "events", 2);
    assert_ns(json, "threads.0.running_s", 1000);
    assert_ns(json, "threads.0.waiting_s", 1000);
    assert_ns(json, "threads.1.running_s", 2000);
    assert_count(json, "threads.1.tasks", 0);
    assert_count(json, "sparks.fizzled", 1);
    assert_count(json, "sparks.converted", 0);
}

static void neighbouring_ranges_share_no_event(void **state)
{
    (void)state;
    assert_count(shell_ok("emberline stats --json --to 1us " EXAMPLE), "events", 6);
    assert_count(shell_ok("emberline stats --json --from 1us " EXAMPLE), "events", 12);
    assert_int_equal(count_lines(shell_ok("emberline dump --from 1us --to 5us " EXAMPLE)), 1 + 6);
}

static void a_range_counts_from_the_first_event_or_from_a_mark(void **state)
{
    (void)state;
    write_trace(marked);
    assert_ns(shell_ok("emberline stats --json --from 160ns t.txt"), "threads.0.idle_s", 10);
    const char *json = shell_ok("emberline stats --json --from frame --to frame t.txt");
    assert_ns(json, "elapsed_s", 200);
    assert_ns(json, "threads.0.idle_s", 20);
}

static void a_range_that_makes_no_sense_is_wrong_usage(void **state)
{
    (void)state;
    write_trace(marked);
    const char *const cases[][2] = {
        {"--from 2us", "past the end"},
        {"--from 500ns --to 100ns", "is before"},
        {"--from nowhere", "mark"},
        {"--to 15", "--to"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const struct outcome outcome = shell("emberline stats %s t.txt", cases[i][0]);
        assert_int_equal(outcome.status, 2);
        assert_contains(outcome.err, cases[i][1]);
    }
}

static void dump_finds_events_by_type_and_by_text(void **state)
{
    (void)state;
    write_trace(marked);
    assert_string_equal(shell_ok("emberline dump --only idle_begin,idle_end t.txt"),
                        "emberline-text 1\n1150 1 idle_begin\n1170 1 idle_end\n");
    assert_string_equal(shell_ok("emberline dump --find setup t.txt"),
                        "emberline-text 1\n1000 1 mark text=\"setup\"\n");
    assert_count(shell_ok("emberline dump --json --only mark t.txt"), "events.#", 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(times_are_clipped_and_counts_go_by_each_event),
        SCENARIO(neighbouring_ranges_share_no_event),
        SCENARIO(a_range_counts_from_the_first_event_or_from_a_mark),
        SCENARIO(a_range_that_makes_no_sense_is_wrong_usage),
        SCENARIO(dump_finds_events_by_type_and_by_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
