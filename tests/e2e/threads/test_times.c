/* Running and CPU times against what is known from outside, with switch records and without. */
#include "recording.h"

#include <stdlib.h>
#include <string.h>

static const char *const launchers[] = {"", BUILT "without_perf"};

static double of_thread(const char *stats, int thread, const char *key)
{
    return json_at(stats, text_of("threads.%d.%s", thread, key));
}

static double worst_error_s(const char *launcher, const char *scenario)
{
    shell_ok("%s emberline record --quiet -- " BUILT "known %s", launcher, scenario);
    const char *stats = shell_ok("emberline stats --json trace.ember");
    double worst_s = 0;
    int found = 0;
    for (int thread = 0; thread < json_at(stats, "threads.#"); thread++) {
        const char *name = text_of("threads.%d.name", thread);
        if (json_has(stats, name) && strcmp(json_text_at(stats, name), "computes") == 0) {
            const double error_s = of_thread(stats, thread, "running_s") - 0.1;
            worst_s = MAX(worst_s, ABS(error_s));
            found++;
        }
    }
    assert_int_equal(found, 2);
    return worst_s;
}

/* A hypervisor can take the CPU without a switch, which spoils that run. */
static void runs_for_100_ms(const char *scenario)
{
    for (size_t i = 0; i < G_N_ELEMENTS(launchers); i++) {
        double error_s = 1;
        for (int attempt = 0; attempt < 4 && error_s > 0.005; attempt++)
            error_s = worst_error_s(launchers[i], scenario);
        assert_near(error_s, 0, 0.005);
    }
}

static void sleeping_is_not_running(void **state)
{
    (void)state;
    runs_for_100_ms("sleeping");
}

static void spinning_is_not_running(void **state)
{
    (void)state;
    runs_for_100_ms("spinning");
    runs_for_100_ms("yielding");
}

static void a_neighbours_time_is_not_running(void **state)
{
    (void)state;
    runs_for_100_ms("with_neighbour");
    runs_for_100_ms("spinning_with_neighbour");
}

static void a_threads_first_milliseconds_are_running(void **state)
{
    (void)state;
    double error = 1;
    for (int attempt = 0; attempt < 4 && error > 0.05; attempt++) {
        shell_ok("emberline record --quiet -- " BUILT "known brief");
        const char *stats = shell_ok("emberline stats --json trace.ember");
        double running_s = 0, cpu_s = 0;
        for (int thread = 1; thread < json_at(stats, "threads.#"); thread++) {
            running_s += of_thread(stats, thread, "running_s");
            cpu_s += of_thread(stats, thread, "cpu_s");
        }
        error = ABS(running_s / cpu_s - 1);
    }
    assert_near(error, 0, 0.05);
}

static void a_thread_that_ends_during_a_look_has_not_run_all_its_life(void **state)
{
    (void)state;
    shell_ok(BUILT "without_perf emberline record --quiet --samples off -- " BUILT "known crowd");
    const char *const most_s =
        shell_ok("emberline export trace.ember -o t.sqlite && sqlite3 t.sqlite "
                 "'SELECT max(running_ns) / 1e9 FROM threads WHERE thread > 1'");
    assert_near(atof(most_s), 0, 0.015);
}

static void a_killed_threads_cpu_time_is_whole(void **state)
{
    (void)state;
    double error_s = 1;
    for (int attempt = 0; attempt < 4 && error_s > 0.005; attempt++) {
        assert_int_equal(shell("emberline record --quiet -- " BUILT "known killed").status, 137);
        if (strstr(shell_ok("emberline dump trace.ember"), "switch records") == NULL)
            skip_because("this machine refuses perf_event_open");
        const char *stats = shell_ok("emberline stats --json trace.ember");
        error_s = 0;
        for (int thread = 1; thread <= 2; thread++) {
            error_s = MAX(error_s, ABS(of_thread(stats, thread, "cpu_s") - 0.1));
            assert_near(of_thread(stats, thread, "voluntary_switches"), 31, 3);
        }
    }
    assert_near(error_s, 0, 0.005);
}

/* As a pool's workers often are. */
static void a_process_killed_as_it_exits_keeps_its_cpu_time(void **state)
{
    (void)state;
    const char *const scenarios[] = {"reaped_in_exit", "zombie_in_exit"};
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(launchers); i++) {
        double error_s = 1;
        for (int attempt = 0; attempt < 4 && error_s > 0.1; attempt++) {
            shell_ok("rm -f ready killed; %s emberline record -q --samples off -- " BUILT
                     "known %s & await() { until [ -e $1 ]; do sleep 0.01; done; }; "
                     "await ready; kill -STOP $!; await killed; kill -CONT $!; wait $!",
                     launchers[i / 2], scenarios[i % 2]);
            const char *stats = shell_ok("emberline stats --json trace.ember");
            assert_string_equal(json_text_at(stats, "threads.2.name"), "computes");
            error_s = ABS(of_thread(stats, 2, "cpu_s") - 0.5);
        }
        assert_near(error_s, 0, 0.1);
    }
}

static void an_image_that_execs_has_its_own_time_and_name(void **state)
{
    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(launchers); i++) {
        double error_s = 1;
        for (int attempt = 0; attempt < 4 && error_s > 0.005; attempt++) {
            shell_ok("%s emberline record --quiet -- " BUILT "known execs", launchers[i]);
            const char *stats = shell_ok("emberline stats --json trace.ember");
            assert_string_equal(json_text_at(stats, "threads.0.name"), "leaves");
            error_s = MAX(ABS(of_thread(stats, 0, "cpu_s") - 0.1),
                          ABS(of_thread(stats, 0, "running_s") - 0.1));
        }
        assert_near(error_s, 0, 0.005);
    }
}

static void the_trace_names_its_source(void **state)
{
    (void)state;
    shell_ok(BUILT "without_perf emberline record --quiet -- sleep 0.1");
    const char *dump = shell_ok("emberline dump trace.ember");
    assert_contains(dump, "sampled totals");
    assert_lacks(dump, "cpu_enter");
}

static void a_pipeline_has_one_note_on_source_lines(void **state)
{
    (void)state;
    shell_ok("emberline record --quiet -- /bin/sh -c '/bin/sleep 0.05 | /bin/cat'");
    assert_string_equal(shell_ok("emberline stats trace.ember | grep -c 'No source lines'"), "1\n");
    assert_contains(shell_ok("emberline stats trace.ember"), "the system's own programs");
}

/* The build may lie where only its owner can read, so the other user gets a copy. */
static void no_privilege_is_needed(void **state)
{
    (void)state;
    const char *as_other = "setpriv --reuid=65534 --regid=65534 --clear-groups";
    if (shell("%s true", as_other).status != 0)
        skip_because("this machine does not let the test change its user");
    shell_ok("here=$PWD && cd $BUILD && cp -a --parents analyzer/cli/emberline "
             "libtrace/record/libemberline.so* libtrace/preload/libemberline-threads.so $here && "
             "cp " BUILT "waits $here && chmod -R a+rwX $here");
    shell_ok("%s analyzer/cli/emberline record --quiet -- ./waits contended", as_other);
    const char *dump = shell_ok("emberline dump trace.ember");
    assert_contains(dump, "name=\"want_mutex\"");
    assert_contains(dump, "cpu_totals");
}

/* The kernel's figure is what a shell, itself recorded, says that it and its children used. */
static void is_unchanged_and_adds_up(const char *program, const char *command)
{
    require_program(program);
    shell_ok("seq 400000 | rev > input");
    const char *expected = shell_ok("{ %s; } | cksum", command);
    write_file("script", text_of("%s > output\ntimes > times\n", command));
    for (size_t i = 0; i < G_N_ELEMENTS(launchers); i++) {
        shell_ok("%s emberline record --quiet -- bash script", launchers[i]);
        assert_string_equal(shell_ok("cksum < output"), expected);
        shell_ok("emberline check trace.ember");

        const double kernel_s = atof(shell_ok("tr ms '  ' < times | awk '{ s += $2 + $4 } "
                                              "END { print s }'"));
        const char *stats = shell_ok("emberline stats --json trace.ember");
        double cpu_s = 0;
        for (int thread = 0; thread < json_at(stats, "threads.#"); thread++)
            cpu_s += of_thread(stats, thread, "cpu_s");
        /* Each process is loaded before its first event, and torn down after its last. */
        assert_near(cpu_s, kernel_s, 0.03 * kernel_s + 0.015);
    }
}

#define REAL_PROGRAM(name, program, command)                                                       \
    static void name##_is_unchanged_and_adds_up(void **state)                                      \
    {                                                                                              \
        (void)state;                                                                               \
        is_unchanged_and_adds_up(program, command);                                                \
    }

REAL_PROGRAM(pigz, "pigz", "pigz -p2 -n < input")
REAL_PROGRAM(xz, "xz", "xz -T2 -1 --block-size=300K < input")
REAL_PROGRAM(zstd, "zstd", "zstd -T2 -12 -B1M < input")
REAL_PROGRAM(sort, "sort", "sort --parallel=2 input")
REAL_PROGRAM(convert, "convert-im6", "convert-im6 rose: -resize 60x9000! -blur 0x4 ppm:-")
REAL_PROGRAM(guile, "guile", "guile --no-auto-compile " PROGRAMS "sums.scm 100000")
REAL_PROGRAM(python, "/usr/bin/python3", "/usr/bin/python3 " PROGRAMS "digests.py input")
REAL_PROGRAM(a_pipeline, "gzip", "gzip < input | gzip -d | tr 0-4 a-e | sort | uniq -c")

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(sleeping_is_not_running),
        SCENARIO(spinning_is_not_running),
        SCENARIO(a_neighbours_time_is_not_running),
        SCENARIO(a_threads_first_milliseconds_are_running),
        SCENARIO(a_thread_that_ends_during_a_look_has_not_run_all_its_life),
        SCENARIO(a_killed_threads_cpu_time_is_whole),
        SCENARIO(a_process_killed_as_it_exits_keeps_its_cpu_time),
        SCENARIO(an_image_that_execs_has_its_own_time_and_name),
        SCENARIO(the_trace_names_its_source),
        SCENARIO(a_pipeline_has_one_note_on_source_lines),
        SCENARIO(no_privilege_is_needed),
        SCENARIO(pigz_is_unchanged_and_adds_up),
        SCENARIO(xz_is_unchanged_and_adds_up),
        SCENARIO(zstd_is_unchanged_and_adds_up),
        SCENARIO(sort_is_unchanged_and_adds_up),
        SCENARIO(convert_is_unchanged_and_adds_up),
        SCENARIO(guile_is_unchanged_and_adds_up),
        SCENARIO(python_is_unchanged_and_adds_up),
        SCENARIO(a_pipeline_is_unchanged_and_adds_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
