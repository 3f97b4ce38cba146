/* The text form, as people really save and type it. */
#include "traces.h"

static void the_way_it_is_saved_makes_no_difference(void **state)
{
    (void)state;
    const char *const filters[] = {
        "sed 's/$/\\r/'",
        "tr '\\n' '\\r'",
        "sed '1s/^/\\xef\\xbb\\xbf/'",
        "tr ' ' '\\t'",
        "sed 's/ /   /g; s/^/  /; s/$/ \\t/'",
        "sed 's/=/ = /g'",
        "sed 's/^/\\n/; s/$/\\n/'",
        "sed 's/^/# a comment\\n/; s/$/ # another/'",
        "sed -E 's/^[^\"]*/\\U&/'",
        "tr -d '\"'",
        "sed 's/bytes=64/bytes=0x40/'",
        "head -c -1",
    };
    const char *clean = shell_ok("cat " EXAMPLE);
    for (size_t i = 0; i < G_N_ELEMENTS(filters); i++) {
        assert_string_not_equal(shell_ok("%s < " EXAMPLE " | tee saved.txt", filters[i]), clean);
        const struct outcome outcome = shell("emberline dump saved.txt");
        assert_string_equal(outcome.err, "");
        assert_string_equal(outcome.out, clean);
    }
}

static void threads_may_come_in_any_order(void **state)
{
    (void)state;
    assert_string_equal(shell_ok("(head -1 " EXAMPLE "; tail -n +2 " EXAMPLE
                                 " | sort -s -k2,2r) | emberline dump -"),
                        shell_ok("cat " EXAMPLE));
}

static void a_bad_line_is_named_with_its_cause(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {"5 1", "expected NANOSECONDS THREAD EVENT"},
        {"-5 1 idle_begin", "the time must be"},
        {"1.5 1 idle_begin", "the time must be"},
        {"9223372036854775808 1 idle_begin", "the time must be"},
        {"5 main idle_begin", "the thread must be"},
        {"5 1 idle_start", "no event 'idle_start'"},
        {"5 1 task_run", "needs the field task"},
        {"5 1 task_run task=1 task=2", "given twice"},
        {"5 1 task_run id=1", "no field 'id'; it has task"},
        {"5 1 task_run task=", "no value"},
        {"5 1 task_run 7", "expected field=value"},
        {"5 1 task_discard task=1 fate=lost", "one of fizzled, dud, overflowed, gcd"},
        {"5 1 mark text=\"open", "quote"},
        {"5 1 mark text='single'", "double quotes"},
        {"5 1 mark text=\"\\q\"", "escape"},
        {"emberline-text 2", "this release reads"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        write_trace(text_of("\r\n# a comment\n%s\n6 1 idle_end\n", cases[i][0]));
        const struct outcome outcome = shell("emberline stats t.txt");
        assert_int_equal(outcome.status, 1);
        assert_string_equal(outcome.out, "");
        assert_int_equal(count_lines(outcome.err), 1);
        assert_contains(outcome.err, "t.txt: line 4: ");
        assert_contains(outcome.err, cases[i][1]);
    }
}

static void utf_16_is_named(void **state)
{
    (void)state;
    const struct outcome outcome = shell("iconv -t UTF-16 " EXAMPLE " | emberline stats -");
    assert_int_equal(outcome.status, 1);
    assert_contains(outcome.err, "UTF-16");
}

static void a_cut_off_line_costs_only_itself(void **state)
{
    (void)state;
    shell_ok("head -c -8 " EXAMPLE " > cut.txt");
    const struct outcome outcome = shell("emberline stats --json cut.txt");
    assert_int_equal(outcome.status, 0);
    assert_contains(outcome.err, "the last line, 19, is cut off");
    assert_count(outcome.out, "events", 17);
    assert_count(outcome.out, "complete", false);
    assert_int_equal(shell("emberline check cut.txt").status, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(the_way_it_is_saved_makes_no_difference), SCENARIO(threads_may_come_in_any_order),
        SCENARIO(a_bad_line_is_named_with_its_cause),      SCENARIO(utf_16_is_named),
        SCENARIO(a_cut_off_line_costs_only_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
