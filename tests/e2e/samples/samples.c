/* The samples give right answers, and their traces say what their runtime saw. */
#include "support.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PUZZLES "\"$SOURCE/samples/sudoku/puzzles.txt\""

static const char *const fates[] = {"converted", "overflowed", "dud", "gcd", "fizzled"};
static const char *const recorders[] = {"EMBERLINE_TRACE=run.ember",
                                        "emberline record --quiet -o run.ember --"};

struct recording {
    const char *out, *counters, *stats;
};

static struct recording record(const char *recorder, const char *sample)
{
    const struct outcome run = shell("%s \"$BUILD\"/samples/%s -s", recorder, sample);
    assert_int_equal(run.status, 0);
    shell_ok("emberline check run.ember");
    return (struct recording){run.out, run.err, shell_ok("emberline stats --json run.ember")};
}

static long counter(struct recording run, const char *name)
{
    const char *word = text_of("%s=", name);
    assert_contains(run.counters, word);
    return strtol(strstr(run.counters, word) + strlen(word), NULL, 10);
}

static long sparks(struct recording run, const char *fate)
{
    return lround(json_at(run.stats, text_of("sparks.%s", fate)));
}

static void the_runtimes_counters_equal_the_traces_for_every_fate(void **state)
{
    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(recorders); i++) {
        const struct recording run = record(recorders[i], "primes -j 3 300");
        for (size_t k = 0; k < G_N_ELEMENTS(fates); k++) {
            assert_true(counter(run, fates[k]) > 0);
            assert_int_equal(sparks(run, fates[k]), counter(run, fates[k]));
        }
        assert_int_equal(sparks(run, "remaining"), counter(run, "remaining"));
        assert_int_equal(sparks(run, "created"), 300 * 512);
        assert_int_equal(counter(run, "created"), 300 * 512);
        assert_int_equal(sparks(run, "dud"), 300 * 256);
        assert_true(g_str_has_prefix(run.out, "1000000007\n2000000011\n3000000019\n"));
    }
}

static void each_collection_is_recorded_once(void **state)
{
    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(recorders); i++) {
        const struct recording run = record(recorders[i], "fibonacci -j 2 29 4");
        assert_true(counter(run, "collections") > 0);
        const char *after_the_start = shell_ok(
            "emberline dump run.ember | sed -n '/ worker_begin/,$p' | grep -c ' gc_begin '");
        assert_int_equal(atol(after_the_start), counter(run, "collections"));
    }
}

/* The runtime asks for 4 MiB after the collector's first collection, which sees a tiny heap. */
static void the_heaps_size_follows_the_runtimes_own_collections(void **state)
{
    (void)state;
    record(recorders[1], "fibonacci -j 2 29 4");
    const char *last = shell_ok("emberline dump run.ember | sed -n 's/.* heap_size bytes=//p' | "
                                "tail -n 1");
    assert_true(atol(last) >= 4 << 20);
}

static void on_one_core_both_halves_fizzle(void **state)
{
    (void)state;
    const struct recording run = record(recorders[0], "sudoku -j 1 halves " PUZZLES);
    assert_string_equal(run.out, "solved 1000 of 1000 puzzles\n");
    assert_int_equal(sparks(run, "created"), 2);
    assert_int_equal(sparks(run, "converted"), 0);
    assert_int_equal(sparks(run, "fizzled"), 2);
}

static void on_two_cores_one_half_converts(void **state)
{
    (void)state;
    const struct recording run = record(recorders[0], "sudoku -j 2 halves " PUZZLES);
    assert_string_equal(run.out, "solved 1000 of 1000 puzzles\n");
    assert_int_equal(sparks(run, "converted"), 1);
    assert_int_equal(sparks(run, "fizzled"), 1);
}

static void sparks_are_named_by_the_programs_line_and_not_the_runtimes(void **state)
{
    (void)state;
    const struct recording run = record(recorders[1], "sudoku -j 2 each " PUZZLES);
    assert_string_equal(run.out, "solved 1000 of 1000 puzzles\n");
    assert_string_equal(json_text_at(run.stats, "sites.0.name"), "solve puzzle");
    assert_true(g_str_has_suffix(json_text_at(run.stats, "sites.0.file"), "/sudoku.c"));
    assert_near(json_at(run.stats, "sites.0.count"), 1000, 0);
    assert_near(json_at(run.stats, "sites.0.line"),
                atol(shell_ok("grep -n 'solve puzzle' \"$SOURCE/samples/sudoku/sudoku.c\"")), 0);
}

static void sudoku_counts_only_puzzles_with_one_solution_and_names_a_bad_line(void **state)
{
    (void)state;
    const char *good = g_strchomp((char *)text_of("%s", shell_ok("head -n 1 " PUZZLES)));
    write_file("saved.txt", text_of("\xef\xbb\xbf%s\r\n\r\n%081d\r\n11%079d", good, 0, 0));
    assert_string_equal(shell_ok("\"$BUILD/samples/sudoku\" each saved.txt"),
                        "solved 1 of 3 puzzles\n");

    write_file("short.txt", text_of("%s\n123\n", good));
    const struct outcome refused = shell("\"$BUILD/samples/sudoku\" each short.txt");
    assert_int_equal(refused.status, 1);
    assert_contains(refused.err, "short.txt:2:");
    assert_int_equal(shell("\"$BUILD/samples/sudoku\" -j 0 each saved.txt").status, 2);
}

static void the_puzzles_are_the_generators(void **state)
{
    (void)state;
    assert_string_equal(shell_ok("\"$BUILD/samples/sudoku-generate\" | head -n 40"),
                        shell_ok("head -n 40 " PUZZLES));
}

/* Calls above the cut-off number F(n - cutoff + 2) - 1, and each makes one spark. */
static void a_small_pool_overflows_and_changes_no_answer(void **state)
{
    (void)state;
    const struct recording run = record(recorders[0], "fibonacci -j 4 -p 2 30 12");
    assert_string_equal(run.out, "fibonacci(30) = 832040\n");
    assert_int_equal(sparks(run, "created"), 6765 - 1);
    assert_true(sparks(run, "overflowed") > 0);
    assert_int_equal(sparks(run, "overflowed"), counter(run, "overflowed"));
}

static void kmeans_finds_each_of_the_eight_clouds(void **state)
{
    (void)state;
    const char *line = shell_ok("\"$BUILD/samples/kmeans\" -j 2");
    uint32_t found = 0;
    double x = 0, y = 0;
    while ((line = strchr(line + 1, '\n')) != NULL && sscanf(line, "%lf %lf", &x, &y) == 2) {
        const long cloud = lround(atan2(y, x) / (M_PI / 4));
        assert_near(x, 10 * cos((double)cloud * M_PI / 4), 0.2);
        assert_near(y, 10 * sin((double)cloud * M_PI / 4), 0.2);
        found |= 1U << (cloud & 7);
    }
    assert_int_equal(found, 0xff);
}

static void the_darts_estimate_pi(void **state)
{
    (void)state;
    const char *out = shell_ok("\"$BUILD/samples/false-sharing\" -j 2 padded");
    assert_near(g_ascii_strtod(strrchr(out, ' '), NULL), M_PI, 0.002);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(the_runtimes_counters_equal_the_traces_for_every_fate),
        SCENARIO(each_collection_is_recorded_once),
        SCENARIO(the_heaps_size_follows_the_runtimes_own_collections),
        SCENARIO(on_one_core_both_halves_fizzle),
        SCENARIO(on_two_cores_one_half_converts),
        SCENARIO(sparks_are_named_by_the_programs_line_and_not_the_runtimes),
        SCENARIO(sudoku_counts_only_puzzles_with_one_solution_and_names_a_bad_line),
        SCENARIO(the_puzzles_are_the_generators),
        SCENARIO(a_small_pool_overflows_and_changes_no_answer),
        SCENARIO(kmeans_finds_each_of_the_eight_clouds),
        SCENARIO(the_darts_estimate_pi),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
