/* Converting, merging, repairing and cutting traces, and the ways in which `export` can fail. */
#include <stdio.h>

#include "support.h"

#define EXAMPLE "$SOURCE/tests/e2e/export/example.txt"
#define LOGS "$SOURCE/tests/e2e/ghc/logs/"
#define FIBONACCI "EMBERLINE_TRACE=run.ember $BUILD/samples/fibonacci -j 2 "

static const char *const extensions[] = {"ember", "json", "pftrace", "sqlite", "csv", "dot"};

static const char *stats_of(const char *arguments, const char *filter)
{
    return shell_ok("emberline stats --json %s > stats.json && jq -S '%s' stats.json", arguments,
                    filter);
}

static void conversion_keeps_every_event(void **state)
{
    (void)state;
    shell_ok(FIBONACCI "24 8");
    const char *const sources[] = {EXAMPLE, "run.ember", LOGS "sparks.eventlog",
                                   LOGS "spans.eventlog"};
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++) {
        shell_ok("emberline export %s -o new.ember && zstd -qt new.ember", sources[i]);
        shell_ok("emberline dump %s > old.txt && emberline dump new.ember | cmp - old.txt",
                 sources[i]);
        assert_string_equal(stats_of("new.ember", "."), stats_of(sources[i], "."));
    }
    shell_ok("emberline export - -o piped.EMBER < " EXAMPLE " && emberline check piped.EMBER");
}

static void merging_keeps_one_clock(void **state)
{
    (void)state;
    shell_ok(FIBONACCI "20 8 && mv run.ember first.ember && " FIBONACCI "21 8");
    shell_ok("emberline export first.ember run.ember -o both.ember");
    assert_string_equal(shell_ok("emberline dump both.ember"),
                        shell_ok("cat first.ember run.ember | emberline dump -"));
    assert_string_equal(stats_of("both.ember", "[.threads[].process] | unique | length"), "2\n");
}

static void flip_the_middle_byte(const char *path)
{
    size_t size = 0;
    const int byte = (uint8_t)read_file(path, &size)[size / 2];
    FILE *file = fopen(path, "r+e");
    assert_int_equal(fseek(file, (long)(size / 2), SEEK_SET), 0);
    fputc(~byte, file);
    fclose(file);
}

static void repair_keeps_what_is_left_and_says_so(void **state)
{
    (void)state;
    shell_ok(FIBONACCI "27 4 && head -c $(($(wc -c < run.ember) / 2)) run.ember > short.ember");
    flip_the_middle_byte("run.ember");
    const char *const damaged[] = {"run.ember", "short.ember"};
    for (size_t i = 0; i < G_N_ELEMENTS(damaged); i++) {
        const struct outcome export = shell("emberline export %s -o new.ember", damaged[i]);
        assert_int_equal(export.status, 0);
        assert_contains(export.err, damaged[i]);
        assert_int_equal(shell("emberline check %s", damaged[i]).status, 1);

        shell_ok("zstd -qt new.ember && emberline check new.ember");
        assert_string_equal(stats_of("new.ember", ".complete"), "false\n");
        assert_string_equal(stats_of("new.ember", "del(.events, .unseen)"),
                            stats_of(damaged[i], "del(.events, .unseen)"));
    }
}

static void a_cut_opens_with_what_was_open(void **state)
{
    (void)state;
    shell_ok("emberline export " EXAMPLE " --from 2000ns --to 4100ns -o cut.ember");
    assert_string_equal(
        shell_ok("emberline dump cut.ember | tr -s ' ' | grep ' 2 '"),
        "2000 2 thread_begin\n"
        "2000 2 worker_begin\n"
        "2000 2 task_spawn task=2 name=\"left\" file=\"example.c\" line=7 spark=false\n"
        "2000 2 task_run task=2\n"
        "2500 2 mark text=\"half way\"\n"
        "4000 2 gc_begin generation=1 scope=thread\n");
    assert_contains(shell_ok("emberline dump cut.ember"), "counter name=\"queue\" value=-5");
    const char *stats =
        shell_ok("emberline check cut.ember > /dev/null && emberline stats --json cut.ember");
    assert_near(json_at(stats, "complete"), 1, 0);
    assert_near(json_at(stats, "elapsed_s"), 2100e-9, 1e-12);
    assert_near(json_at(stats, "sparks.created"), 1, 0);
    assert_near(json_at(stats, "sparks.fizzled"), 1, 0);
    assert_string_equal(json_text_at(stats, "threads.0.name"), "first");
    assert_near(json_at(stats, "threads.0.running_s"), 1000e-9, 1e-12);
    assert_near(json_at(stats, "threads.0.waiting_s"), 1100e-9, 1e-12);
    assert_near(json_at(stats, "threads.1.running_s"), 2000e-9, 1e-12);
    assert_near(json_at(stats, "threads.1.gc_s"), 100e-9, 1e-12);
}

/* In all but `more`, and what docs/exports.md lists as different. */
static void compare_cut_with_range(const char *source, double from, double to, const char *more)
{
    const char *filter = text_of(
        ".sparks.created += .sparks.inherited | .init_s //= 0 | .exit_s //= 0 | "
        ".blocked |= (. // [] | map(select(.running_s > 0))) | del(.events, .threads[].tasks, "
        ".sparks.inherited, .spark_sizes, .generations[]?[\"collections\", \"parallel\"]%s)",
        more);
    const double ns = json_at(shell_ok("emberline stats --json %s", source), "elapsed_s") * 1e9;
    const char *range = text_of("%s --from %.0fns --to %.0fns", source, ns * from, ns * to);
    shell_ok("emberline export %s -o cut.ember && emberline check cut.ember", range);
    assert_string_equal(stats_of("cut.ember", filter), stats_of(range, filter));
}

static void a_cut_has_the_figures_of_its_range(void **state)
{
    (void)state;
    shell_ok(FIBONACCI "24 8");
    compare_cut_with_range("run.ember", 0.4, 0.7, ", .cores, .init_s, .mut_s, .exit_s");
    compare_cut_with_range(LOGS "blocking.eventlog", 0.1, 0.9, "");
    compare_cut_with_range(LOGS "spans.eventlog", 0.4, 0.7, "");
    compare_cut_with_range(LOGS "sparks.eventlog", 0.2, 0.35, "");
    compare_cut_with_range(LOGS "sparks.eventlog", 0.4, 0.7, "");
    for (size_t i = 0; i < G_N_ELEMENTS(extensions); i++)
        shell_ok("emberline export cut.ember -o again.%s", extensions[i]);
}

static void wrong_usage_is_explained(void **state)
{
    (void)state;
    const struct outcome unknown = shell("emberline export " EXAMPLE " -o out.xlsx");
    assert_int_equal(unknown.status, 2);
    for (size_t i = 0; i < G_N_ELEMENTS(extensions); i++)
        assert_contains(unknown.err, text_of(" .%s", extensions[i]));
    assert_contains(shell("emberline export " EXAMPLE " --table jobs -o out.csv").err, "edges");
    assert_int_equal(shell("emberline export " EXAMPLE " --table tasks -o out.json").status, 2);
    assert_int_equal(shell("emberline export " EXAMPLE).status, 2);
    assert_int_equal(shell("emberline export -o out.json").status, 2);
    assert_string_equal(shell_ok("ls -A | grep -c out || true"), "0\n");
}

static void an_input_is_never_the_output(void **state)
{
    (void)state;
    shell_ok("emberline export " EXAMPLE " -o a.ember && cp a.ember kept");
    shell_ok("ln a.ember hard.ember && ln -s a.ember soft.json");
    const char *const lines[] = {"a.ember -o ./a.ember", "a.ember -o hard.ember",
                                 "kept a.ember -o soft.json", "- -o a.ember < a.ember"};
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
        const struct outcome outcome = shell("emberline export %s", lines[i]);
        assert_int_equal(outcome.status, 1);
        assert_contains(outcome.err, "also an input");
        shell_ok("cmp a.ember kept");
    }
}

static void a_failure_leaves_the_old_file(void **state)
{
    (void)state;
    shell_ok(FIBONACCI "20 4 && mkdir out");
    for (size_t i = 0; i < G_N_ELEMENTS(extensions); i++) {
        const char *path = text_of("out/old.%s", extensions[i]);
        const char *export = text_of("emberline export run.ember -o %s", path);
        const char *old = shell_ok("emberline export " EXAMPLE " -o %s; cksum %s", path, path);
        assert_int_equal(shell("emberline export missing.ember -o %s", path).status, 1);

        /* With the signal ignored, writes fail as on a full disk. Otherwise it kills. */
        const struct outcome full = shell("trap '' XFSZ; ulimit -f 1; %s", export);
        assert_int_equal(full.status, 1);
        assert_contains(full.err, "too large");
        assert_int_not_equal(shell("ulimit -c 0; ulimit -f 1; %s", export).status, 0);

        assert_string_equal(shell_ok("ls -A out"), text_of("old.%s\n", extensions[i]));
        assert_string_equal(shell_ok("cksum %s", path), old);
        shell_ok("rm %s", path);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(conversion_keeps_every_event),          SCENARIO(merging_keeps_one_clock),
        SCENARIO(repair_keeps_what_is_left_and_says_so), SCENARIO(a_cut_opens_with_what_was_open),
        SCENARIO(a_cut_has_the_figures_of_its_range),    SCENARIO(wrong_usage_is_explained),
        SCENARIO(an_input_is_never_the_output),          SCENARIO(a_failure_leaves_the_old_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
