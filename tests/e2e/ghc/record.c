/* `record` on Haskell programs, linked in each way. These tests need ghc. */
#include "report.h"
#include "support.h"

/* Links ./program. The objects are kept in the build tree, from one test to the next. */
static void link_with(const char *flags)
{
    require_program("ghc");
    shell_ok("ghc -v0 -outputdir \"$BUILD/tests/e2e/ghc/objects\" %s "
             "\"$SOURCE/tests/e2e/ghc/Workloads.hs\" -o program",
             flags);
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
    assert_string_equal(shell_ok("GHCRTS=-A2m emberline record -- ./program show a | sort"),
                        shell_ok("GHCRTS=-A2m ./program show a | sort"));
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
    assert_string_equal(shell_ok("emberline stats --json mine.eventlog"), recorded());
}

static void a_program_linked_without_rtsopts_is_recorded_too(void **state)
{
    (void)state;
    link_with("-eventlog");
    shell_ok("emberline record -- ./program heap 1000");
    assert_true(json_at(recorded(), "heap.allocated_bytes") > 0);
}

static void a_program_killed_before_it_wrote_leaves_the_old_trace(void **state)
{
    (void)state;
    link_with("-eventlog -rtsopts");
    const char *before = shell_ok("emberline record -q -o old.ember -- true; cksum old.ember");
    const struct outcome outcome = shell("emberline record -o old.ember -- ./program killed");
    assert_int_equal(outcome.status, 128 + 9);
    assert_contains(outcome.err, "died before its runtime wrote any events");
    assert_string_equal(shell_ok("cksum old.ember"), before);
}

static void a_program_that_takes_no_flags_runs_unchanged_with_advice(void **state)
{
    (void)state;
    link_with("-eventlog -rtsopts=none");
    const struct outcome outcome = shell("emberline record -- ./program heap 1000");
    assert_int_equal(outcome.status, 0);
    assert_string_equal(outcome.out, "1000\n");
    assert_contains(outcome.err, "rebuild it with `ghc -rtsopts`");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(the_trace_has_ghcs_figures_and_the_program_is_undisturbed),
        SCENARIO(children_get_no_flags_and_leave_the_log_alone),
        SCENARIO(a_program_linked_without_rtsopts_is_recorded_too),
        SCENARIO(a_program_killed_before_it_wrote_leaves_the_old_trace),
        SCENARIO(a_program_that_takes_no_flags_runs_unchanged_with_advice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
