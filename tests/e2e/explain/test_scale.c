#include "two_cpus.h"

static void times_speedups_and_causes(void **state)
{
    (void)state;
    require_two_cpus();
    shell_ok(PROGRAMS "/build gcc openmp " PROGRAMS "/braking.c program");
    const char *json = shell_ok("emberline scale --json --runs 1 --plot plot.svg -- ./program");
    assert_near(json_at(json, "points.#"), 2, 0);
    assert_near(json_at(json, "points.0.cores"), 1, 0);
    assert_near(json_at(json, "points.1.cores"), 2, 0);
    const double speedup =
        json_at(json, "points.0.elapsed_s") / json_at(json, "points.1.elapsed_s");
    assert_near(json_at(json, "points.1.speedup"), speedup, 1e-9);
    assert_near(json_at(json, "points.1.efficiency"), speedup / 2, 1e-9);
    assert_true(json_at(json, "points.1.losses.braking") > 0);
    assert_true(json_at(json, "points.1.predicted_elapsed_s") <
                json_at(json, "points.0.predicted_elapsed_s"));
    shell_ok("python3 -c 'import xml.dom.minidom as x; x.parse(\"plot.svg\")'");
}

static void the_count_reaches_the_program_in_rounds(void **state)
{
    (void)state;
    const struct outcome outcome =
        shell("emberline scale --threads 3,1 --runs 2 --plot plot.svg -- "
              "sh -c 'echo j{} $OMP_NUM_THREADS >> log # <&>'");
    assert_int_equal(outcome.status, 0);
    assert_string_equal(read_file("log", NULL), "j1 1\nj3 3\nj1 1\nj3 3\n");
    assert_contains(outcome.out, "speedup");
    assert_contains(outcome.err, "as many threads at every count");
    shell_ok("python3 -c 'import xml.dom.minidom as x; x.parse(\"plot.svg\")'");
}

static void a_program_without_a_count_gets_so_many_cpus(void **state)
{
    (void)state;
    require_two_cpus();
    const char *json = shell_ok("emberline scale --json --threads 1,2 --runs 1 -- "
                                "sh -c 'env -u OMP_NUM_THREADS nproc >> log'");
    assert_true(json_at(json, "limits_cpus"));
    assert_string_equal(shell_ok("tail -n 2 log"), "1\n2\n");
    assert_near(json_at(json, "points.0.cores"), 1, 0);
}

static void a_failed_run_leaves_nothing_behind(void **state)
{
    (void)state;
    shell_ok("emberline scale --threads 1 --runs 1 --plot plot.svg -- true");
    const char *earlier = read_file("plot.svg", NULL);
    const struct outcome outcome = shell("mkdir tmp; TMPDIR=$PWD/tmp emberline scale --threads 1,2 "
                                         "--plot plot.svg -- sh -c 'exit $(({} * 3 - 3))'");
    assert_int_equal(outcome.status, 1);
    assert_contains(outcome.err, "status 3 on 2 threads");
    assert_string_equal(read_file("plot.svg", NULL), earlier);
    assert_string_equal(shell_ok("ls tmp"), "");
}

static void wrong_usage_runs_nothing(void **state)
{
    (void)state;
    const char *const options[] = {"--threads 0", "--runs 0", "--plot plot.png"};
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++)
        assert_int_equal(shell("emberline scale %s -- touch ran", options[i]).status, 2);
    assert_false(g_file_test("ran", G_FILE_TEST_EXISTS));
}

/* The second program gets no preload, so its waits are not seen. */
static void what_the_runs_cannot_show_is_named(void **state)
{
    (void)state;
    assert_lacks(shell_ok("emberline scale --threads 1 --runs 1 --json -- true"),
                 "why they waited");
    const char *json =
        shell_ok("emberline scale --threads 1,2 --runs 1 --json -- env -i sleep 0.1");
    assert_contains(strstr(json, "\"unseen\""), "why they waited");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(what_the_runs_cannot_show_is_named),
        SCENARIO(times_speedups_and_causes),
        SCENARIO(the_count_reaches_the_program_in_rounds),
        SCENARIO(a_program_without_a_count_gets_so_many_cpus),
        SCENARIO(a_failed_run_leaves_nothing_behind),
        SCENARIO(wrong_usage_runs_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
