/* The frozen files of format 1, and the specification that describes them. */
#include "traces.h"

static const char *const names[] = {"example",    "every-event",   "extremes", "task-ids",
                                    "host-clock", "later-release", "stacks",   "missing-chunk"};

static const char *text_form(const char *name)
{
    return shell_ok("cat " CONFORMANCE "/%s.txt", name);
}

static void the_files_have_not_changed(void **state)
{
    (void)state;
    const char *checked = shell_ok("cd " CONFORMANCE " && sha256sum -c SHA256SUMS");
    assert_int_equal(count_lines(checked), 2 * G_N_ELEMENTS(names));
}

static void each_file_reads_as_its_text(void **state)
{
    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        assert_string_equal(shell_ok("emberline dump " CONFORMANCE "/%s.ember", names[i]),
                            text_form(names[i]));
        shell_ok("zstd -tq " CONFORMANCE "/%s.ember", names[i]);
    }
}

/* The plain reader follows the specification, shares no code, and does not mend damage. */
static void a_reader_made_from_the_specification_agrees(void **state)
{
    (void)state;
    const char *reader = "python3 \"$SOURCE\"/tests/e2e/core/plain_reader.py";
    for (size_t i = 0; i + 1 < G_N_ELEMENTS(names); i++)
        assert_string_equal(shell_ok("%s " CONFORMANCE "/%s.ember", reader, names[i]),
                            text_form(names[i]));
    shell_ok("emberline export " CONFORMANCE "/every-event.txt -o today.ember");
    assert_string_equal(shell_ok("%s today.ember", reader), text_form("every-event"));
    shell_ok("emberline export " CONFORMANCE "/stacks.txt -o today.ember");
    assert_string_equal(shell_ok("%s today.ember", reader), text_form("stacks"));
}

static void every_event_of_format_1_is_in_a_file(void **state)
{
    (void)state;
    const char *text = text_form("every-event");
    for (uint32_t type = 1; type <= EMBER_EV_CLOCK_SYNC; type++)
        assert_true(
            g_regex_match_simple(text_of("^\\d+ \\S+ %s( |$)", ember_event_describe(type)->name),
                                 text, G_REGEX_MULTILINE, 0));
}

static void the_specification_lists_the_event_table(void **state)
{
    (void)state;
    shell_ok("\"$BUILD\"/format-spec/tabulate | diff - \"$SOURCE\"/format-spec/events.md");
}

static void unknown_and_longer_events_leave_the_totals_alone(void **state)
{
    (void)state;
    assert_string_equal(shell_ok("emberline stats --json " CONFORMANCE "/later-release.ember"),
                        shell_ok("emberline stats --json " EXAMPLE));
    const char *check = shell_ok("emberline check --json " CONFORMANCE "/later-release.ember");
    assert_count(check, "skipped_events", 2);
}

static void a_missing_chunk_is_reported_and_can_be_repaired(void **state)
{
    (void)state;
    const struct outcome stats =
        shell("emberline stats --json " CONFORMANCE "/missing-chunk.ember");
    assert_int_equal(stats.status, 0);
    assert_contains(stats.err, "at byte 484");
    assert_count(stats.out, "complete", false);
    assert_count(stats.out, "lost_events", 3);
    assert_ns(stats.out, "threads.0.unknown_s", 4000);

    const struct outcome check =
        shell("emberline check --json " CONFORMANCE "/missing-chunk.ember");
    assert_int_equal(check.status, 1);
    assert_count(check.out, "problems.0.offset_bytes", 484);

    shell_ok("emberline export " CONFORMANCE "/missing-chunk.ember -o repaired.ember");
    assert_count(shell_ok("emberline check --json repaired.ember"), "complete", false);
    assert_string_equal(shell_ok("emberline dump repaired.ember"), text_form("missing-chunk"));
}

static void joined_files_are_one_trace(void **state)
{
    (void)state;
    shell_ok("cd " CONFORMANCE " && cat example.ember later-release.ember > \"$OLDPWD\"/two.ember");
    const char *json = shell_ok("emberline stats --json two.ember");
    assert_count(json, "sparks.created", 6);
    assert_count(json, "threads.#", 4);
    assert_count(json, "sites.0.count", 2);
}

static void a_pipe_that_comes_in_pieces_gives_the_same(void **state)
{
    (void)state;
    assert_string_equal(shell_ok("dd status=none bs=7 if=" CONFORMANCE
                                 "/host-clock.ember | emberline stats --json -"),
                        shell_ok("emberline stats --json " EXAMPLE));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(the_files_have_not_changed),
        SCENARIO(each_file_reads_as_its_text),
        SCENARIO(a_reader_made_from_the_specification_agrees),
        SCENARIO(every_event_of_format_1_is_in_a_file),
        SCENARIO(the_specification_lists_the_event_table),
        SCENARIO(unknown_and_longer_events_leave_the_totals_alone),
        SCENARIO(a_missing_chunk_is_reported_and_can_be_repaired),
        SCENARIO(joined_files_are_one_trace),
        SCENARIO(a_pipe_that_comes_in_pieces_gives_the_same),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
