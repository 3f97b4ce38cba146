/* Explicit tasks: how many, at which line, and that the program gets the data that it would. */
#include "trial.h"

/* fib(15) is 610, and makes fib(16) - 1 = 986 calls that spawn. */
enum { FIB = 610, CALLS = 986 };

static void assert_sparks(int created, int converted)
{
    const char *stats = report("stats");
    assert_int_equal(json_at(stats, "sparks.created"), created);
    assert_int_equal(json_at(stats, "sparks.converted"), converted);
}

static void each_task_is_a_spark_at_its_pragma(void **state)
{
    (void)state;
    for (int threads = 1; threads <= 4; threads += 3) {
        trial("tasks.c", "recursive", threads, FIB);
        assert_sparks(2 * CALLS, 2 * CALLS);
        assert_int_equal(count("task_spawn .*name=\"fib\" %s", at("left")), CALLS);
        assert_int_equal(count("task_spawn .*name=\"fib\" %s", at("right")), CALLS);
        assert_int_equal(count("task_sync with=children"), CALLS);
        assert_int_equal(count("task_done"), 2 * CALLS + threads);
        assert_int_equal(count("task_join"), 0);
        assert_true(count("cost of=spawn ps=\\d+") > 0);
        assert_int_equal(
            count("info key=\"runtime\" value=\"%s\"", is_gcc() ? "libgomp" : "libomp"), 1);
    }
}

static void tasks_need_no_region(void **state)
{
    (void)state;
    trial("tasks.c", "teamless", 2, FIB);
    assert_sparks(2 * CALLS, 2 * CALLS);
}

static void untied_tasks_end_once(void **state)
{
    (void)state;
    for (int threads = 1; threads <= 2; threads++) {
        trial("tasks.c", "untied", threads, FIB);
        assert_sparks(3 * CALLS, 3 * CALLS);
        assert_int_equal(count("task_done"), 3 * CALLS + threads);
        assert_int_equal(count("task_run"), count("task_(done|suspend)"));
    }
}

static void a_tail_call_keeps_its_line(void **state)
{
    (void)state;
    trial("tasks.c", "tail_call", 2, 55);
    assert_int_equal(count("task_spawn .*%s", at("last")), 10);
}

/* Three by their `if`, and the four children of a final task. */
static void only_what_the_program_made_undeferred_is_joined(void **state)
{
    (void)state;
    for (int threads = 1; threads <= 2; threads++) {
        trial("tasks.c", "undeferred", threads, 10 + 4 * 100);
        assert_sparks(15, 15);
        assert_int_equal(count("task_join"), 3 + 4);
    }
}

static void data_arrives_whole(void **state)
{
    (void)state;
    trial("tasks.c", "data", 2, 2 * (3 + 1000 + 4 + 10));
    assert_sparks(6, 6);
}

static void detached_tasks_get_their_events(void **state)
{
    (void)state;
    trial("tasks.c", "detached", 2, 1 + 4 + 10);
    assert_sparks(3, 3);
}

static void task_loops_spawn_what_they_are_told(void **state)
{
    (void)state;
    for (int threads = 1; threads <= 2; threads++) {
        trial("tasks.c", "loops", threads, 5050 + 100 + 23 + 55);
        assert_int_equal(count("task_spawn .*%s", at("counted")), 7);
        assert_int_equal(count("task_spawn .*%s", at("grained")), 100 / 11);
        assert_int_equal(count("task_spawn .*%s", at("ungrouped")), 5);
        assert_int_equal(count("task_spawn .*%s", at("reduced")), 3);
        assert_sparks(24, 24);
    }
}

/* libomp adds tasks of its own, which halve the loop until at most 20 tasks are left in each part.
 */
static void a_long_task_loop_keeps_its_line(void **state)
{
    (void)state;
    trial("tasks.c", "long_loop", 2, 1000);
    const int tasks = is_gcc() ? 1000 : 1000 + 63;
    assert_int_equal(count("task_spawn .*%s", at("long")), tasks);
    assert_sparks(tasks, tasks);
}

static void task_reductions_add_up(void **state)
{
    (void)state;
    trial("tasks.c", "reductions", 2, 55);
    assert_sparks(10, 10);
}

static void every_kind_of_dependence_is_listed(void **state)
{
    (void)state;
    for (int threads = 1; threads <= 2; threads++) {
        const int shares = 2 * threads;
        trial("tasks.c", "dependences", threads, 3 * shares);
        assert_sparks(3 * shares, 3 * shares);
        assert_int_equal(count("task_access .*mode=out"), 2 * shares);
        assert_int_equal(count("task_access .*mode=in"), 3 * shares);
        assert_int_equal(count("task_access .*mode=mutex"), shares);
        assert_int_equal(count("task_join"), shares);
    }
}

static void undeferred_tasks_may_exclude_each_other(void **state)
{
    (void)state;
    trial("tasks.c", "exclusive", 2, 600);
    assert_sparks(600, 600);
    assert_int_equal(count("task_access .*mode=(mutex|set|out)"), 600 * 5);
}

static void cancelled_tasks_still_do_not_run(void **state)
{
    (void)state;
    trial("tasks.c", "cancelled", 2, 1);
    assert_sparks(20, 1);
}

static void objects_are_copied_and_destroyed_once(void **state)
{
    (void)state;
    assert_string_equal(record("OMP_NUM_THREADS=2", built("objects.cpp")), "2000 0 0\n");
    assert_int_equal(count("task_spawn .*%s", at("task")), 300);
    assert_sparks(304, 304);
}

static void fortran_is_recorded(void **state)
{
    (void)state;
    assert_string_equal(record("OMP_NUM_THREADS=2", built("sums.f90")), "5105\n");
    assert_int_equal(count("loop_chunk .*count=10"), 10);
    assert_int_equal(count("task_spawn task=\\d+ .*sums.f90\" line=18"), 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_BOTH(each_task_is_a_spark_at_its_pragma),
        WITH_BOTH(tasks_need_no_region),
        WITH_BOTH(untied_tasks_end_once),
        WITH_BOTH(a_tail_call_keeps_its_line),
        WITH_BOTH(only_what_the_program_made_undeferred_is_joined),
        WITH_BOTH(data_arrives_whole),
        WITH_BOTH(detached_tasks_get_their_events),
        WITH_BOTH(task_loops_spawn_what_they_are_told),
        WITH_BOTH(a_long_task_loop_keeps_its_line),
        WITH_BOTH(task_reductions_add_up),
        WITH_BOTH(every_kind_of_dependence_is_listed),
        WITH_BOTH(undeferred_tasks_may_exclude_each_other),
        WITH_BOTH(cancelled_tasks_still_do_not_run),
        WITH_BOTH(objects_are_copied_and_destroyed_once),
        WITH(fortran_is_recorded, gcc),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
