/* `emberline tune` on real processes. */
#include "support.h"

/* glibc maps a block this large afresh each time, unless it may map nothing. The recorded run is
 * long enough for its samples to show that, and the timed ones are short. */
static void build_churn(void)
{
    write_file("churn.c",
               "#include <stdlib.h>\n#include <time.h>\n"
               "int main(void) {\n"
               "    clock_t end = getenv(\"EMBERLINE_RECORDER\") ? 2 * CLOCKS_PER_SEC : 0;\n"
               "    for (int i = 0; i < 2 || clock() < end; i++) {\n"
               "        volatile char *block = malloc(40 << 20);\n"
               "        for (int at = 0; at < 40 << 20; at += 4096) block[at] = 1;\n"
               "        free((void *)block);\n"
               "    }\n"
               "}\n");
    shell_ok("cc -O1 -g churn.c -o churn");
}

static const char *trial_that_maps_nothing(const char *report)
{
    for (int i = 0; i < json_at(report, "trials.#"); i++)
        if (json_has(report, text_of("trials.%d.settings.MALLOC_MMAP_MAX_", i)))
            return text_of("trials.%d", i);
    fail_msg("malloc's settings were not tried:\n%s", report);
    return NULL;
}

static void a_setting_under_which_the_program_fails_is_discarded(void **state)
{
    (void)state;
    build_churn();
    const char *const report = shell_ok(
        "emberline tune --json --runs 3 -- sh -c '[ -z \"$MALLOC_MMAP_MAX_\" ] && exec ./churn'");
    const char *const trial = trial_that_maps_nothing(report);
    assert_int_equal(json_at(report, text_of("%s.failed", trial)), 1);
    assert_false(json_has(report, text_of("%s.speedup", trial)));
    assert_lacks(shell_ok("ls"), "ember");
}

static void the_setting_reaches_the_program_and_is_timed(void **state)
{
    (void)state;
    build_churn();
    const char *const report = shell_ok("emberline tune --json --runs 3 -- sh -c 'echo "
                                        "\"[$MALLOC_MMAP_MAX_]\" >>log; exec ./churn'");
    const char *const runs = shell_ok("grep -c -F '[0]' log");
    assert_true(g_ascii_strtod(runs, NULL) >= 2);
    assert_near(json_at(report, text_of("%s.runs", trial_that_maps_nothing(report))),
                g_ascii_strtod(runs, NULL), 0);
    assert_true(json_at(report, "baseline_s") > 0);
}

static void a_failing_baseline_stops_it(void **state)
{
    (void)state;
    const struct outcome run = shell("emberline tune -- sh -c 'echo >>log; exit 3'");
    assert_int_equal(run.status, 1);
    assert_contains(run.err, "ended with status 3");
    assert_string_equal(read_file("log", NULL), "\n");
    assert_int_equal(shell("emberline tune --runs 1 -- true").status, 2);
}

static void nothing_is_advised_without_a_finding_that_a_setting_cures(void **state)
{
    (void)state;
    const char *const report = shell_ok("emberline tune --json -- sleep 0.05");
    assert_int_equal(json_at(report, "trials.#"), 0);
    assert_false(json_has(report, "best"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(a_setting_under_which_the_program_fails_is_discarded),
        SCENARIO(the_setting_reaches_the_program_and_is_timed),
        SCENARIO(a_failing_baseline_stops_it),
        SCENARIO(nothing_is_advised_without_a_finding_that_a_setting_cures),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
