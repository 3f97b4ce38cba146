/* The flight recorder, and a window of a long run. */
#include "census.h"

#define KEEP_SIZE "EMBERLINE_KEEP=1M "

/* A counter takes some 5 bytes, so 1M holds about 200,000. */
static void assert_latest_kept(const struct census *census, int64_t count)
{
    assert_int_equal(census->last_count, count - 1);
    assert_int_equal(census->jumps, 0);
    assert_in_range(census->size_bytes, 1 << 20, 5 << 18);
}

static void the_latest_stretch_is_written_at_exit(void **state)
{
    (void)state;
    EACH_WAY (way) {
        shell_ok(KEEP_SIZE "%s" SUBJECT " count 1000000", way);
        const struct census census = whole_census_of("t.ember");
        assert_latest_kept(&census, 1000000);
        shell_ok("emberline check t.ember");
        assert_contains(shell_ok("emberline dump t.ember | head"), "counter name=\"count\"");
    }
}

static void memory_is_fixed_however_often_it_wraps(void **state)
{
    (void)state;
    const char *const peaks =
        shell_ok("EMBERLINE_KEEP=100K EMBERLINE_BUFFER=256K " BY_VARIABLE SUBJECT
                 " count 1000000 memory more more more memory");
    const long growth_kib = number_in(g_strstr_len(peaks, -1, "\n")) - number_in(peaks);
    /* The later 3,000,000 events alone would take 15 MB. */
    assert_true(growth_kib < 1024);
    assert_int_equal(whole_census_of("t.ember").last_count, 3999999);
}

static void record_writes_it_after_a_crash(void **state)
{
    (void)state;
    assert_int_equal(shell(KEEP_SIZE BY_RECORD SUBJECT " count 1000000 kill").status, 137);
    const struct census census = whole_census_of("t.ember");
    assert_latest_kept(&census, 1000000);
}

static void the_program_can_ask_for_it(void **state)
{
    (void)state;
    shell(KEEP_SIZE BY_VARIABLE SUBJECT " count 1000000 flush more kill");
    const struct census census = census_of("t.ember");
    assert_latest_kept(&census, 1000000);
}

static void the_flush_command_asks_for_it(void **state)
{
    (void)state;
    EACH_WAY (way) {
        shell_ok("rm -f go; " KEEP_SIZE "%s" SUBJECT " count 1000000 ready go more & " AWAIT_READY
                 "emberline flush $! && cp t.ember flushed.ember; touch go; wait $!",
                 way);
        const struct census flushed = census_of("flushed.ember");
        assert_latest_kept(&flushed, 1000000);

        /* What fell between the two stretches is a gap of known size. */
        const struct census both = census_of("t.ember");
        assert_int_equal(both.problems, 0);
        assert_int_equal(both.jumps, 1);
        assert_int_equal(both.last_count, 1999999);
        assert_true(json_at(shell_ok("emberline stats --json t.ember"), "threads.0.unknown_s") > 0);
    }
}

static void flush_says_what_is_wrong(void **state)
{
    (void)state;
    const struct outcome plain = shell("emberline flush $$");
    assert_int_equal(plain.status, 1);
    assert_one_warning(plain.err, "not a flight recorder");
    assert_one_warning(shell("true & wait; emberline flush $!").err, "there is no process");
    assert_int_equal(shell("emberline flush one").status, 2);
    assert_int_equal(shell("emberline flush").status, 2);
}

static void a_stretch_of_time_keeps_names_and_what_is_open(void **state)
{
    (void)state;
    assert_int_equal(shell("EMBERLINE_KEEP=200ms " BY_VARIABLE SUBJECT " tick 900").status, 4);
    const struct census census = whole_census_of("t.ember");
    assert_true(census.last_count >= 900);
    assert_in_range(census.last_count - census.first_count, 100, 500);
    const char *const stats = shell_ok("emberline stats --json t.ember");
    assert_string_equal(json_text_at(stats, "threads.0.name"), "ticker");
    assert_near(json_at(stats, "elapsed_s"), 0.3, 0.2);
    assert_true(json_at(stats, "threads.0.cpu_s") <= json_at(stats, "elapsed_s"));
}

static void a_window_is_taken_from_a_longer_run(void **state)
{
    (void)state;
    const struct outcome run = shell(
        "emberline record -o t.ember --delay 400ms --duration 300ms -- " SUBJECT " tick 1100");
    assert_int_equal(run.status, 4);
    assert_true(g_str_has_prefix(run.err, "emberline: recorded"));
    assert_contains(run.err, "explain t.ember\n");
    assert_true(g_str_has_suffix(run.err, "\nemberline: the program failed with status 4\n"));
    const struct census census = whole_census_of("t.ember");
    assert_in_range(census.first_count, 100, 600);
    assert_in_range(census.last_count, 400, 900);
    assert_int_equal(census.of[EMBER_EV_TASK_SPAWN] + census.of[EMBER_EV_TASK_DONE], 0);
    const char *const stats = shell_ok("emberline stats --json t.ember");
    assert_string_equal(json_text_at(stats, "threads.0.name"), "ticker");
    assert_near(json_at(stats, "elapsed_s"), 0.3, 0.2);
    shell_ok("emberline check t.ember");
}

static void a_run_that_ends_before_its_window_says_so(void **state)
{
    (void)state;
    const struct outcome run = shell("emberline record --delay 1min -- " SUBJECT " tasks 9 1");
    assert_int_equal(run.status, 0);
    assert_one_warning(run.err, "within the --delay");
    assert_string_equal(shell_ok("ls"), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(the_latest_stretch_is_written_at_exit),
        SCENARIO(memory_is_fixed_however_often_it_wraps),
        SCENARIO(record_writes_it_after_a_crash),
        SCENARIO(the_program_can_ask_for_it),
        SCENARIO(the_flush_command_asks_for_it),
        SCENARIO(flush_says_what_is_wrong),
        SCENARIO(a_stretch_of_time_keeps_names_and_what_is_open),
        SCENARIO(a_window_is_taken_from_a_longer_run),
        SCENARIO(a_run_that_ends_before_its_window_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
