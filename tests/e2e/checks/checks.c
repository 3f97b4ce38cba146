/* CI's own checks, on made-up trees and logs: each passes what is right and fails what is wrong. */
#include "support.h"

static void add_file(const char *path, const char *text)
{
    shell_ok("mkdir -p \"$(dirname %s)\"", path);
    write_file(path, text);
}

static struct outcome check_tree(const char *script)
{
    return shell("find * -type f | xargs python3 \"$SOURCE\"/.ci/%s", script);
}

static void includes_may_only_point_down(void **state)
{
    (void)state;
    const struct {
        const char *source, *name, *header;
        bool allowed;
    } cases[] = {
        {"analyzer/cli/a.c", "model/b.h", "analyzer/model/b.h", true},
        {"analyzer/analysis/graph/a.c", "analysis/b.h", "analyzer/analysis/b.h", true},
        {"viewer/draw/a.c", "state/b.h", "viewer/state/b.h", true},
        {"tests/a.c", "cli/b.h", "analyzer/cli/b.h", true},
        {"analyzer/model/a.c", "analysis/b.h", "analyzer/analysis/b.h", false},
        {"analyzer/model/a.c", "../cli/b.h", "analyzer/cli/b.h", false},
        {"analyzer/export/a.c", "recorder/b.h", "analyzer/recorder/b.h", false},
        {"libtrace/read/a.c", "base/b.h", "analyzer/base/b.h", false},
        {"viewer/state/a.c", "draw/b.h", "viewer/draw/b.h", false},
        {"analyzer/cli/a.c", "b.h", "tests/support/b.h", false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        add_file(cases[i].source, text_of("\n#include \"%s\"\n", cases[i].name));
        add_file(cases[i].header, "");
        const struct outcome outcome = check_tree("includes.py");
        assert_int_equal(outcome.status == 0, cases[i].allowed);
        if (!cases[i].allowed)
            assert_contains(outcome.out,
                            text_of("%s:2: includes %s", cases[i].source, cases[i].header));
        shell_ok("rm %s %s", cases[i].source, cases[i].header);
    }
}

static void a_new_folder_must_be_given_its_place(void **state)
{
    (void)state;
    add_file("analyzer/novel/a.c", "");
    const struct outcome outcome = check_tree("includes.py");
    assert_int_not_equal(outcome.status, 0);
    assert_contains(outcome.out, "analyzer/novel/a.c: its folder needs a row");
}

static void only_the_model_and_writers_name_event_types(void **state)
{
    (void)state;
    add_file("analyzer/model/a.c", "case EMBER_EV_MARK:\n");
    add_file("analyzer/import/ghc/a.c", "put(EMBER_EV_MARK);\n");
    add_file("analyzer/report/a.c", "int counts[EMBER_EV_LIMIT], reason = EMBER_REASON_LOCK;\n");
    assert_int_equal(check_tree("event_types.py").status, 0);

    const char *const files[] = {"analyzer/analysis/a.c", "viewer/state/a.h"};
    const char *const uses[] = {"EMBER_EV_MARK", "field[EMBER_F_MARK_TEXT]", "EMBER_BIT(MARK)",
                                "EMBER_EV_##name"};
    for (size_t i = 0; i < G_N_ELEMENTS(uses); i++) {
        add_file(files[i % 2], uses[i]);
        const struct outcome outcome = check_tree("event_types.py");
        assert_int_not_equal(outcome.status, 0);
        assert_contains(outcome.out, text_of("%s:1: names EMBER_", files[i % 2]));
        shell_ok("rm %s", files[i % 2]);
    }
}

/* Tallies a log of two programs: one that passes, and this one. */
static struct outcome tally(const char *result, const char *output, const char *may_skip)
{
    write_file("log", text_of("{\"name\": \"good\", \"result\": \"OK\", \"stdout\": \"\"}\n"
                              "{\"name\": \"e2e / mpi\", \"result\": \"%s\", \"stdout\": \"%s\"}\n",
                              result, output));
    return shell("python3 \"$SOURCE\"/tests/tally.py log %s", may_skip);
}

#define IN_CI "\"$SOURCE\"/.ci/may-skip"
#define SKIPPED_CASE(reason) "[ RUN      ] a\\n[ BECAUSE  ] " reason "\\n[  SKIPPED ] a\\n"

static void ci_fails_on_a_skip_that_it_does_not_expect(void **state)
{
    (void)state;
    struct outcome outcome = tally("OK", SKIPPED_CASE("ghc is not installed"), "");
    assert_int_equal(outcome.status, 0);
    assert_string_equal(outcome.out, "skipped e2e / mpi: a: ghc is not installed\n"
                                     "1 passed, 0 failed, 1 skipped\n");

    outcome = tally("OK", SKIPPED_CASE("ghc is not installed"), IN_CI);
    assert_int_equal(outcome.status, 1);
    assert_contains(outcome.out, "1 passed, 1 failed\n");

    assert_int_equal(tally("OK", SKIPPED_CASE("this machine has only one CPU"), IN_CI).status, 0);
}

static void a_suite_that_cannot_be_built_counts_as_skipped(void **state)
{
    (void)state;
    const struct outcome stand_in = shell("\"$SOURCE\"/tests/support/unbuilt 'Open MPI'");
    assert_int_equal(stand_in.status, 77); /* what meson takes for a skip */
    g_autofree char *output = g_strescape(stand_in.out, NULL);

    assert_contains(tally("SKIP", output, "").out,
                    "it needs Open MPI\n1 passed, 0 failed, 1 skipped\n");
    assert_int_equal(tally("SKIP", output, IN_CI).status, 1);
}

static void a_program_that_dies_after_its_cases_has_failed(void **state)
{
    (void)state;
    const struct outcome outcome = tally("FAIL", "[ RUN      ] a\\n[       OK ] a\\n", "");
    assert_int_equal(outcome.status, 1);
    assert_contains(outcome.out, "2 passed, 1 failed\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(includes_may_only_point_down),
        SCENARIO(a_new_folder_must_be_given_its_place),
        SCENARIO(only_the_model_and_writers_name_event_types),
        SCENARIO(ci_fails_on_a_skip_that_it_does_not_expect),
        SCENARIO(a_suite_that_cannot_be_built_counts_as_skipped),
        SCENARIO(a_program_that_dies_after_its_cases_has_failed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
