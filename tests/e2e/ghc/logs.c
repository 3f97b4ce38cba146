/* The commands on logs that GHC wrote. */
#include <string.h>

#include "report.h"
#include "support.h"

static const char *const WHOLE_LOGS[] = {
    "sparks", "parallel-gc", "three-generations", "nonmoving", "blocking", "spans", "exit"};

static const char *own(const char *name, const char *extension)
{
    return text_of("%s/tests/e2e/ghc/logs/%s.%s", g_getenv("SOURCE"), name, extension);
}

static const char *stats_of(const char *path)
{
    return shell_ok("emberline stats --json '%s'", path);
}

/* The path of the element of an array that has a name. */
static const char *named(const char *json, const char *array, const char *name)
{
    for (int i = 0;; i++) {
        const char *element = text_of("%s.%d", array, i);
        if (strcmp(json_text_at(json, text_of("%s.name", element)), name) == 0)
            return element;
    }
}

static void stats_gives_ghcs_own_figures(void **state)
{
    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(WHOLE_LOGS); i++) {
        const char *json = stats_of(own(WHOLE_LOGS[i], "eventlog"));
        assert_same_counts(json, read_file(own(WHOLE_LOGS[i], "txt"), NULL));
        assert_same_phases(json, read_file(own(WHOLE_LOGS[i], "txt"), NULL));
    }
}

static void a_pipe_and_a_conversion_give_the_same_stats(void **state)
{
    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(WHOLE_LOGS); i++) {
        const char *log = own(WHOLE_LOGS[i], "eventlog");
        assert_string_equal(shell_ok("cat '%s' | emberline stats --json -", log), stats_of(log));
        shell_ok("emberline export '%s' -o log.ember && emberline check log.ember", log);
        assert_string_equal(stats_of("log.ember"), stats_of(log));
    }
}

static void a_log_without_the_scheduler_tells_only_of_the_collector(void **state)
{
    (void)state;
    const char *json = stats_of(own("gc-only", "eventlog"));
    g_autoptr(GRegex) sparks = g_regex_new("SPARKS.*", 0, 0, NULL);
    g_autofree char *report =
        g_regex_replace(sparks, read_file(own("gc-only", "txt"), NULL), -1, 0, "", 0, NULL);
    assert_same_counts(json, report);
    assert_false(json_has(json, "work_s") || json_has(json, "init_s"));
    const char *text = shell_ok("emberline stats '%s'", own("gc-only", "eventlog"));
    assert_contains(text, "SPARKS: not recorded");
    assert_contains(text, "no scheduler events");
    assert_lacks(text, "Work filled");
}

static void each_thread_is_blocked_for_its_own_reason(void **state)
{
    (void)state;
    static const char *const reasons[][2] = {{"takes", "mvar"},
                                             {"retries", "stm"},
                                             {"calls", "foreign_call"},
                                             {"shares", "black_hole"},
                                             {"throws", "throw_to"}};
    const char *json = stats_of(own("blocking", "eventlog"));
    for (size_t i = 0; i < G_N_ELEMENTS(reasons); i++) {
        const char *row = named(json, "blocked", reasons[i][0]);
        assert_near(json_at(json, text_of("%s.by_reason_s.%s", row, reasons[i][1])), 0.04, 0.003);
    }
}

static void messages_make_spans_and_marks(void **state)
{
    (void)state;
    const char *json = stats_of(own("spans", "eventlog"));
    const char *request = named(json, "sites", "request");
    assert_near(json_at(json, text_of("%s.count", request)), 5, 0);
    assert_near(json_at(json, text_of("%s.p50_s", request)), 0.007, 0.001);
    assert_near(json_at(json, text_of("%s.max_s", request)), 0.011, 0.001);
    const char *text = shell_ok("emberline dump '%s'", own("spans", "eventlog"));
    assert_contains(text, "mark text=\"warm\"\n");
    assert_contains(text, "mark text=\"naïve ✓\" message=true\n");
}

static void a_cut_log_is_read_with_a_warning(void **state)
{
    (void)state;
    const struct outcome cut =
        shell("head -c 9000 '%s' | emberline stats --json -", own("sparks", "eventlog"));
    assert_int_equal(cut.status, 0);
    assert_contains(cut.err, "cut off");
    assert_false(json_at(cut.out, "complete") != 0);
    assert_true(json_at(cut.out, "sparks.created") > 0);

    const struct outcome header =
        shell("head -c 1000 '%s' | emberline stats -", own("sparks", "eventlog"));
    assert_int_equal(header.status, 0);
    assert_contains(header.err, "no events");
    assert_string_equal(header.out, "The trace has no events.\n");
}

static void outside_logs_match_their_reports(void **state)
{
    (void)state;
    const char *root = outside_material("ghc");
    g_auto(GStrv) names = g_strsplit_set(
        shell_ok("basename -s .rts-s.txt '%s'/corpus/*.rts-s.txt | xargs printf '%%s '", root), " ",
        -1);
    for (char **name = names; **name != '\0'; name++) {
        const char *json = stats_of(text_of("%s/corpus/%s.eventlog", root, *name));
        const char *report = read_file(text_of("%s/corpus/%s.rts-s.txt", root, *name), NULL);
        assert_same_counts(json, report);
        assert_same_phases(json, report);
        const char *expected = read_file(text_of("%s/expected/%s.json", root, *name), NULL);
        assert_near(json_at(json, "events"), json_at(expected, "events"), 0);
    }
}

static void every_report_gives_one_count_of_events(void **state)
{
    (void)state;
    const char *log = "$SOURCE/tests/e2e/ghc/logs/blocking.eventlog";
    const double events = json_at(shell_ok("emberline stats --json %s", log), "events");
    const char *const others[] = {"check", "stats --from 0 --to 1000s"};
    shell_ok("emberline export %s -o converted.ember", log);
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
        assert_near(json_at(shell_ok("emberline %s --json %s", others[i], log), "events"), events,
                    0);
        assert_near(json_at(shell_ok("emberline %s --json converted.ember", others[i]), "events"),
                    events, 0);
    }
}

static void logs_of_other_versions_give_their_counts(void **state)
{
    (void)state;
    const char *root = outside_material("ghc/public");
    g_auto(GStrv) rows = g_strsplit(read_file(text_of("%s/cases.tsv", root), NULL), "\n", -1);
    for (char **row = rows + 1; **row != '\0'; row++) {
        g_auto(GStrv) cell = g_strsplit(*row, "\t", -1);
        const char *json = stats_of(text_of("%s/%s", root, cell[0]));
        assert_near(json_at(json, "events"), g_ascii_strtod(cell[1], NULL), 0);
        assert_near(json_at(json, "complete"), strcmp(cell[2], "true") == 0, 0);
        if (strcmp(cell[3], "-") != 0)
            assert_near(json_at(json, "generations.0.collections") +
                            json_at(json, "generations.1.collections"),
                        g_ascii_strtod(cell[3], NULL), 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(stats_gives_ghcs_own_figures),
        SCENARIO(a_pipe_and_a_conversion_give_the_same_stats),
        SCENARIO(a_log_without_the_scheduler_tells_only_of_the_collector),
        SCENARIO(each_thread_is_blocked_for_its_own_reason),
        SCENARIO(messages_make_spans_and_marks),
        SCENARIO(a_cut_log_is_read_with_a_warning),
        SCENARIO(outside_logs_match_their_reports),
        SCENARIO(every_report_gives_one_count_of_events),
        SCENARIO(logs_of_other_versions_give_their_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
