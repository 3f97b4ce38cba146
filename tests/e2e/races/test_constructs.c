/* Each construct of each language, with each compiler: the races are those that the source marks.
 */
#include <stdlib.h>

#include "trial.h"

static void check(const char *compiler, const char *source, bool uses_openmp)
{
    g_auto(GStrv) words = g_strsplit(compiler, " ", 2);
    require_program(words[0]);
    build(compiler, source);
    assert_string_equal(races_of("./program", 1), marked_races(source));
    if (uses_openmp)
        assert_string_equal(races_of("./program", 4), marked_races(source));
}

static void openmp_on_one_thread_and_on_four(void **state)
{
    (void)state;
    check("gcc -O0", PROGRAMS "openmp.c", true);
    check("gcc -O2", PROGRAMS "openmp.c", true);
    check("clang -O0", PROGRAMS "openmp.c", true);
    check("clang -O2 '-DSECTION_THREADS=num_threads(3)'", PROGRAMS "openmp.c", true);
}

static void threads_and_atomics(void **state)
{
    (void)state;
    check("gcc -O0", PROGRAMS "threads.c", false);
    check("gcc -O2", PROGRAMS "threads.c", false);
    check("clang -O2", PROGRAMS "threads.c", false);
}

static void cpp(void **state)
{
    (void)state;
    check("g++ -O0", PROGRAMS "objects.cpp", true);
    check("clang++ -O1", PROGRAMS "objects.cpp", true);
}

static void fortran(void **state)
{
    (void)state;
    check("gfortran -O1", PROGRAMS "sums.f90", true);
    assert_string_equal(json_text_at(read_file("report.json", NULL), "races.0.variable"),
                        "forgotten");
}

static void a_scheduler_leaves_out_its_own_work(void **state)
{
    (void)state;
    check("cc", PROGRAMS "scheduler.c", false);
    const char *report = read_file("report.json", NULL);
    assert_string_equal(json_text_at(report, "races.0.first.spawn.name"), "produce");
    assert_string_equal(json_text_at(report, "races.0.second.spawn.name"), "consume");
}

/* With its own wait, libomp 14 mostly fails this within the run, if both threads have a CPU. */
static void a_wait_for_dependences_leaves_nothing_on_the_stack(void **state)
{
    (void)state;
    build("clang -O1", PROGRAMS "interrupted.c");
    assert_string_equal(races_of("env OMP_WAIT_POLICY=active ./program", 2), "");
}

static void a_signal_may_meet_a_thread_that_begins_or_ends(void **state)
{
    (void)state;
    build("cc -O1", PROGRAMS "signalled.c");
    assert_string_equal(races_of("./program", 1), "");
}

static void memory_does_not_grow_with_finished_tasks(void **state)
{
    (void)state;
    build("cc -O1", PROGRAMS "many_tasks.c");
    assert_string_equal(races_of("./program 100000", 1), "");
    const double few_kb = atof(read_file("peak", NULL));
    assert_string_equal(races_of("./program 400000", 1), "");
    /* Were 8 bytes kept for each of the 900,000 more, that would be 7,200 kB. */
    assert_near(atof(read_file("peak", NULL)), few_kb, 3000);
}

static void the_samples_are_clean(void **state)
{
    (void)state;
    static const char *const runs[][3] = {
        {"fibonacci.c", "20 5"},
        {"primes.c", "4"},
        {"false-sharing.c", "packed"},
        {"kmeans.c", ""},
        {"sudoku/sudoku.c $SOURCE/samples/sudoku/board.c", "each puzzles"},
    };
    if (shell("pkg-config --exists bdw-gc").status != 0)
        skip_because("the Boehm collector is not installed");
    shell_ok(
        WITH_FLAGS
        "cc -O1 -D_GNU_SOURCE $(pkg-config --cflags emberline-races) -c "
        "$SOURCE/samples/spark/*.c && head -n 20 $SOURCE/samples/sudoku/puzzles.txt > puzzles");
    for (size_t i = 0; i < G_N_ELEMENTS(runs); i++) {
        build("cc -O1 -D_GNU_SOURCE", text_of("$SOURCE/samples/%s *.o -lgc -lm", runs[i][0]));
        assert_string_equal(races_of(text_of("./program -j 2 %s", runs[i][1]), 1), "");
    }
}

static void a_pool_of_threads_needs_no_annotation(void **state)
{
    (void)state;
    build("c++", "$SOURCE/samples/languages/pool.cpp");
    assert_string_equal(races_of("./program", 1), "");
}

static void the_racy_sample_is_found_on_one_thread(void **state)
{
    (void)state;
    build("cc -O2", "$SOURCE/samples/queens.c");
    const char *lines =
        shell_ok("grep -n 'solutions++' $SOURCE/samples/queens.c | awk -F: '{print $1, $1}'");
    assert_string_equal(races_of("./program 6", 1), lines);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(openmp_on_one_thread_and_on_four),
        SCENARIO(threads_and_atomics),
        SCENARIO(cpp),
        SCENARIO(fortran),
        SCENARIO(a_scheduler_leaves_out_its_own_work),
        SCENARIO(a_wait_for_dependences_leaves_nothing_on_the_stack),
        SCENARIO(a_signal_may_meet_a_thread_that_begins_or_ends),
        SCENARIO(memory_does_not_grow_with_finished_tasks),
        SCENARIO(the_samples_are_clean),
        SCENARIO(a_pool_of_threads_needs_no_annotation),
        SCENARIO(the_racy_sample_is_found_on_one_thread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
