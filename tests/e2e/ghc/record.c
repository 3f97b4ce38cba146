/* `record` on Haskell programs, linked in each way. These tests need ghc. */
#include "report.h"
#include "support.h"

/* Makes ./program. The objects and each way of linking them are kept in the build tree. */
static void link_with(const char *flags)
{
    require_program("ghc");
    shell_ok("objects=\"$BUILD/tests/e2e/ghc/objects\"; program=\"$objects/program%u\"; "
             "mkdir -p \"$objects\" && "
             "ghc -v0 -outputdir \"$objects\" %s \"$SOURCE/tests/e2e/ghc/Workloads.hs\" "
             "-o \"$program\" && cp \"$program\" program",
             g_str_hash(flags), flags);
}

static const char *recorded(void)
{
    return shell_ok("emberline stats --json trace.ember");
}

static void the_trace_has_ghcs_figures_and_the_program_is_undisturbed(void **state)
{
    (void)state;
    link_with("-threaded -eventlog -rtsopts");
    assert_string_equal(shell_ok("emberline record -- ./program sparks 3000 +RTS -N2 -sreport"),
                        shell_ok("./program sparks 3000"));
    assert_same_counts(recorded(), read_file("report", NULL));
    assert_string_equal(shell_ok("ls"), "program\nreport\ntrace.ember\n");

    assert_int_equal(shell("emberline record -- ./program exit 3").status, 3);
    assert_string_equal(
        shell_ok("GHCRTS=-A2m emberline record -- ./program show a | grep -e RTS -e '^a'"),
        shell_ok("GHCRTS=-A2m ./program show a | grep -e RTS -e '^a'"));
}

static void children_get_no_flags_and_leave_the_log_alone(void **state)
{
    (void)state;
    link_with("-eventlog -rtsopts");
    assert_lacks(shell_ok("emberline record -- ./program spawn ./program show"), "GHCRTS");
    assert_int_equal(json_at(shell("emberline check --json trace.ember").out, "problems.#"), 0);
    assert_contains(shell_ok("emberline dump trace.ember"), "mark text=\"parent\"");
    assert_lacks(shell_ok("ls"), "eventlog");

    shell_ok("emberline record -- ./program heap 1000 +RTS -olmine.eventlog");
    const double own_bytes =
        json_at(shell_ok("emberline stats --json mine.eventlog"), "heap.allocated_bytes");
    assert_near(json_at(recorded(), "heap.allocated_bytes"), own_bytes, 0);

    shell_ok("emberline record -- ./program heap 1000 +RTS -l && test -s program.eventlog");
    assert_true(json_at(recorded(), "heap.allocated_bytes") > 0);
}

static void a_program_linked_without_rtsopts_is_recorded_too(void **state)
{
    (void)state;
    link_with("-eventlog");
    shell_ok("emberline record -- ./program heap 1000");
    assert_true(json_at(recorded(), "heap.allocated_bytes") > 0);
}

static void a_program_killed_before_it_wrote_is_seen_from_outside(void **state)
{
    (void)state;
    link_with("-eventlog -rtsopts");
    const struct outcome outcome = shell("emberline record -- ./program killed");
    assert_int_equal(outcome.status, 128 + 9);
    assert_contains(outcome.err, "did not finish its eventlog");
    assert_near(json_at(recorded(), "processes.0.status"), 128 + 9, 0);
}

/* A copy of the program stands in for cabal, which is written in Haskell too. */
static void the_log_is_of_the_program_behind_a_build_tool_and_a_script(void **state)
{
    (void)state;
    link_with("-threaded -eventlog -rtsopts");
    shell_ok("cp program cabal && emberline record -- env A=1 ./cabal spawn /bin/sh -c "
             "'exec ./program sparks 3000 +RTS -N2 -sreport' --RTS");
    assert_string_equal(shell_ok("emberline dump trace.ember | grep -c 'key=\"runtime\"'"), "1\n");
    assert_same_counts(recorded(), read_file("report", NULL));
}

static void a_compressed_log_is_called_that(void **state)
{
    (void)state;
    shell_ok("gzip -c \"$SOURCE/tests/e2e/ghc/logs/sparks.eventlog\" >log.gz");
    assert_contains(shell("emberline stats log.gz").err, "is compressed with gzip");
    shell_ok("gzip -dc log.gz | emberline stats -");
}

static void a_pipe_gets_the_log_too(void **state)
{
    (void)state;
    link_with("-eventlog -rtsopts");
    shell_ok(
        "emberline record -o /dev/fd/3 -- ./program heap 1000 3>&1 >/dev/null | cat >trace.ember");
    assert_true(json_at(recorded(), "heap.allocated_bytes") > 0);
}

static void samples_have_haskells_names_and_cpu_time_is_known(void **state)
{
    (void)state;
    link_with("-threaded -eventlog -rtsopts");
    shell_ok("emberline record --samples 999 -- ./program compute 150 +RTS -N2");
    assert_near(json_at(recorded(), "cpu_s"), 0.15, 0.03);
    const char *profile = shell_ok("emberline profile --all trace.ember");
    assert_contains(profile, "GHC.");
    assert_lacks(profile, "GHCzi");
}

static void safe_foreign_calls_are_work_unless_they_sleep(void **state)
{
    (void)state;
    link_with("-threaded -eventlog -rtsopts");
    shell_ok("emberline record -- ./program foreign 200 +RTS -N1 -l");
    const char *alone = shell_ok("emberline explain --json program.eventlog");
    assert_contains(json_text_at(alone, "findings.0.reason"), "may be work");
    assert_false(json_has(alone, "findings.0.predicted_elapsed_s"));
    assert_near(json_at(recorded(), "work_s"), 0.2, 0.06);
    assert_near(json_at(recorded(), "cpu_s"), 0.2, 0.04);
}

static const char *explained(const char *arguments)
{
    shell_ok("emberline record -- ./program %s", arguments);
    return shell_ok("emberline explain --json trace.ember");
}

static void explain_names_thunks_a_heap_profile_and_a_capability_that_is_off(void **state)
{
    (void)state;
    link_with("-threaded -eventlog -rtsopts");
    assert_contains(explained("lazy +RTS -N2 -qg -A16m"), "hand back thunks");
    assert_lacks(explained("strict +RTS -N2 -qg -A16m"), "hand back thunks");
    assert_contains(explained("switched-off +RTS -N2 -qg -A16m"), "a capability was switched off");
    assert_contains(explained("heap 100000 +RTS -A16m -hT -i0.01"), "a heap profile forces");
    assert_lacks(explained("heap 100000"), "heap profile");
}

static void a_program_that_takes_no_flags_runs_unchanged_with_advice(void **state)
{
    (void)state;
    link_with("-eventlog -rtsopts=none");
    const struct outcome outcome = shell("emberline record -- ./program heap 1000");
    assert_int_equal(outcome.status, 0);
    assert_string_equal(outcome.out, "1000\n");
    assert_contains(outcome.err, "Rebuild it with `ghc -rtsopts`");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(the_trace_has_ghcs_figures_and_the_program_is_undisturbed),
        SCENARIO(children_get_no_flags_and_leave_the_log_alone),
        SCENARIO(a_program_linked_without_rtsopts_is_recorded_too),
        SCENARIO(a_program_killed_before_it_wrote_is_seen_from_outside),
        SCENARIO(the_log_is_of_the_program_behind_a_build_tool_and_a_script),
        SCENARIO(a_compressed_log_is_called_that),
        SCENARIO(a_pipe_gets_the_log_too),
        SCENARIO(samples_have_haskells_names_and_cpu_time_is_known),
        SCENARIO(safe_foreign_calls_are_work_unless_they_sleep),
        SCENARIO(explain_names_thunks_a_heap_profile_and_a_capability_that_is_off),
        SCENARIO(a_program_that_takes_no_flags_runs_unchanged_with_advice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
