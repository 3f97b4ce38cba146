/* Parallel regions, and the constructs that divide their work. */
#include "trial.h"

static void assert_all_closed(void)
{
    assert_int_equal(count("region_begin"), count("region_end"));
    assert_int_equal(count("wait_begin"), count("wait_end"));
    assert_int_equal(count("task_run"), count("task_done"));
}

static void each_thread_has_a_share_of_each_region(void **state)
{
    (void)state;
    trial("teams.c", "regions", 2, 5 * 3 * 2);
    assert_int_equal(count("region_begin kind=parallel .*%s threads=3", at("region")), 5);
    assert_int_equal(count("task_spawn .*%s spark=false role=implicit", at("region")), 5 * 3);
    assert_int_equal(count("task_sync with=team"), 5 * 3);
    assert_int_equal(json_at(report("stats"), "sparks.created"), 0);
    assert_all_closed();

    /* How the runtime parks and wakes its threads is no wait of the program's. */
    assert_int_equal(count("wait_begin"), count("wait_begin reason=(barrier|lock|io)"));
    assert_int_equal(count("wait_begin reason=barrier"), 5 * (3 + 1));
    assert_int_equal(count("post"), 0);
}

static void a_region_that_ends_its_function_keeps_its_line(void **state)
{
    (void)state;
    trial("teams.c", "tail_call", 2, 2 + 28);
#ifndef __x86_64__
    if (!is_gcc())
        skip_because("this machine is not x86-64, so a tail call by Clang loses its line");
#endif
    assert_int_equal(count("region_begin kind=parallel .*%s", at("last")), 1);
}

static void nested_regions_have_the_threads_that_they_got(void **state)
{
    (void)state;
    trial("teams.c", "nested", 2, 2 * 3);
    assert_int_equal(count("region_begin kind=parallel .*%s threads=2", at("outer")), 1);
    assert_int_equal(count("region_begin kind=parallel .*%s threads=3", at("inner")), 2);
    assert_int_equal(count("region_begin kind=parallel .*%s threads=1", at("inactive")), 6);
    assert_int_equal(count("task_spawn .*role=implicit"), 2 + 6 + 6);
    assert_all_closed();
}

static void chunks_are_numbered_by_iteration(void **state)
{
    (void)state;
    trial("teams.c", "combined", 2, 100);
    assert_int_equal(count("region_begin kind=parallel .*%s", at("combined")), 1);
    assert_int_equal(count("region_begin kind=loop name=\"combined\""), 2);
    assert_int_equal(count("loop_chunk .*count=7"), 14);
    assert_int_equal(count("loop_chunk first=98 count=2"), 1);
    assert_int_equal(sum("loop_chunk first=(\\d+)"), 7 * (14 * 15 / 2));
    assert_all_closed();
}

/* Three of the five loops are handed out, and one more if OMP_SCHEDULE says so. */
static void only_loops_that_are_handed_out_have_chunks(void **state)
{
    (void)state;
    const char *command = text_of("%s schedules", built("teams.c"));
    assert_string_equal(record("OMP_NUM_THREADS=2 OMP_SCHEDULE=static", command), "500\n");
    assert_int_equal(sum("loop_chunk .*count=(\\d+)"), 300);
    assert_int_equal(count("task_sync with=team") >= 2 * 3, true);
    assert_all_closed();
    assert_string_equal(record("OMP_NUM_THREADS=3 OMP_SCHEDULE=dynamic,3", command), "500\n");
    assert_int_equal(sum("loop_chunk .*count=(\\d+)"), 400);
}

/* It would tell the graph that the loop cannot be shared. */
static void a_lone_thread_shows_no_chunk_that_is_the_whole_loop(void **state)
{
    (void)state;
    trial("teams.c", "schedules", 1, 500);
    assert_int_equal(count("loop_chunk .*count=100"), 0);
    assert_all_closed();
}

/* GCC divides such a loop evenly, and libomp hands it out as a guided one. */
static void an_automatic_schedule_is_what_the_runtime_makes_of_it(void **state)
{
    (void)state;
    trial("teams.c", "automatic", 2, 4950);
    assert_int_equal(sum("loop_chunk .*count=(\\d+)"), is_gcc() ? 0 : 100);
}

/* The last three digits are the paths across a grid of 6 by 6. Thirty cells have one above. */
static void ordered_iterations_wait_their_turn(void **state)
{
    (void)state;
    trial("teams.c", "ordered", 2, 123456252);
    assert_true(count("wait_begin reason=lock") >= 6 + 30);
    assert_all_closed();
}

static void one_thread_does_each_single_and_section(void **state)
{
    (void)state;
    trial("teams.c", "singles", 3, 3 * 100 + 2 + 30);
    assert_int_equal(count("region_begin kind=single"), 3);
    assert_int_equal(count("region_begin kind=sections"), 3);
    assert_int_equal(count("loop_chunk"), is_gcc() ? 3 : 0);
    assert_int_equal(count("task_sync with=group"), 3);
    assert_all_closed();
}

static void cancelling_leaves_nothing_open(void **state)
{
    (void)state;
    trial("teams.c", "cancelled", 2, 20);
    assert_int_equal(count("region_begin kind=parallel"), 1 + 20);
    assert_all_closed();
}

static void a_league_of_teams_is_recorded(void **state)
{
    (void)state;
    trial("teams.c", "league", 2, 5050);
    assert_true(count("region_begin kind=parallel") >= 2);
    assert_all_closed();
}

/* Each round counts a critical section, and a nestable lock that is held three times. */
static void free_locks_and_failed_tries_are_no_waits(void **state)
{
    (void)state;
    trial("teams.c", "uncontended", 2, 100 * (1 + 3));
    assert_int_equal(count("wait_begin reason=lock"), 0);
    assert_all_closed();
}

static void calls_of_old_compilers_are_recorded(void **state)
{
    (void)state;
    assert_string_equal(record("", built("old_calls.c")), "100\n");
    assert_int_equal(count("region_begin kind=parallel .*threads=3"), 1);
    assert_int_equal(count("loop_chunk .*count=10"), 10);
    assert_all_closed();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_BOTH(each_thread_has_a_share_of_each_region),
        WITH_BOTH(a_region_that_ends_its_function_keeps_its_line),
        WITH_BOTH(nested_regions_have_the_threads_that_they_got),
        WITH_BOTH(chunks_are_numbered_by_iteration),
        WITH_BOTH(only_loops_that_are_handed_out_have_chunks),
        WITH_BOTH(a_lone_thread_shows_no_chunk_that_is_the_whole_loop),
        WITH_BOTH(an_automatic_schedule_is_what_the_runtime_makes_of_it),
        WITH_BOTH(ordered_iterations_wait_their_turn),
        WITH_BOTH(one_thread_does_each_single_and_section),
        WITH_BOTH(cancelling_leaves_nothing_open),
        WITH_BOTH(a_league_of_teams_is_recorded),
        WITH_BOTH(free_locks_and_failed_tries_are_no_waits),
        WITH(calls_of_old_compilers_are_recorded, gcc),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
