/* Traces that a strict state machine would refuse. */
#include "traces.h"

static const char *check_json(void)
{
    return shell_ok("emberline check --json t.txt");
}

static void assert_oddity(uint32_t index, const char *kind, uint32_t count)
{
    const char *json = check_json();
    assert_string_equal(json_text_at(json, text_of("oddities.%u.kind", index)), kind);
    assert_count(json, text_of("oddities.%u.count", index), count);
}

static void gc_events_may_repeat_or_come_out_of_order(void **state)
{
    (void)state;
    const char *json = stats_of("0 1 gc_end\n"
                                "10 1 gc_begin generation=0 scope=world\n"
                                "20 1 gc_begin generation=0 scope=world\n"
                                "30 1 gc_end\n"
                                "40 1 gc_end\n"
                                "100 1 process_end status=0\n");
    assert_ns(json, "gc_s", 20);
    assert_ns(json, "threads.0.running_s", 80);
    assert_oddity(0, "unmatched_end", 2);
    assert_oddity(1, "repeated_begin", 1);
}

static void tasks_that_were_never_spawned_leave_the_others_alone(void **state)
{
    (void)state;
    const char *json = stats_of("0 1 task_spawn task=1 name=known\n"
                                "0 1 task_run task=1\n"
                                "10 1 task_done task=98\n"
                                "50 1 task_done task=1\n"
                                "50 1 task_run task=99\n"
                                "60 1 task_done task=99\n"
                                "60 1 process_end status=0\n");
    assert_count(json, "sparks.created", 1);
    assert_count(json, "sparks.converted", 1);
    assert_string_equal(json_text_at(json, "sites.0.name"), "known");
    assert_ns(json, "sites.0.total_s", 50);
    assert_oddity(1, "unknown_task", 2);
}

static void an_effect_may_come_before_its_cause(void **state)
{
    (void)state;
    const char *json = stats_of("5 1 task_run task=1\n"
                                "8 1 task_done task=1\n"
                                "9 2 task_spawn task=1 name=late\n"
                                "9 2 process_end status=0\n");
    assert_count(json, "sparks.converted", 1);
    assert_count(json, "threads.0.steals", 1);
    assert_ns(json, "sites.0.total_s", 3);
    assert_count(check_json(), "oddities.#", 0);
}

static void time_may_step_back(void **state)
{
    (void)state;
    const char *json = stats_of("0 1 thread_begin\n"
                                "100000 1 idle_begin\n"
                                "50000 1 idle_end\n"
                                "120000 1 idle_begin\n"
                                "119000 1 idle_end\n"
                                "200000 1 process_end status=0\n");
    assert_ns(json, "threads.0.idle_s", 0);
    assert_ns(json, "threads.0.running_s", 200000);
    assert_oddity(0, "time_step", 2);
    assert_ns(check_json(), "oddities.0.largest_s", 50000);
    assert_contains(shell_ok("emberline dump t.txt"), "100000 1 idle_begin\n50000 1 idle_end\n");
}

static void a_run_with_no_end_is_closed_at_its_last_event(void **state)
{
    (void)state;
    write_trace("0 1 span_begin name=open\n"
                "0 1 task_spawn task=1 name=task\n"
                "10 1 task_run task=1\n"
                "70 2 mark text=last\n");
    const struct outcome stats = shell("emberline stats --json t.txt");
    assert_int_equal(stats.status, 0);
    assert_contains(stats.err, "incomplete");
    assert_count(stats.out, "complete", false);
    assert_ns(stats.out, "sites.0.total_s", 70);
    assert_ns(stats.out, "sites.1.total_s", 60);
    assert_int_equal(shell("emberline check t.txt").status, 1);
}

/* The task_done shows that the thread was in a task since the gap, and the idling that nothing is
 * open any more. Between them it may have been in an outer task. */
static void after_a_loss_only_what_is_shown_is_known(void **state)
{
    (void)state;
    const char *json = stats_of("0 1 worker_begin\n"
                                "1 1 loss_begin\n"
                                "11 1 loss_end count=7\n"
                                "111 1 task_done task=5\n"
                                "1111 1 idle_begin\n"
                                "11111 1 idle_end\n"
                                "11112 1 process_end status=0\n");
    assert_ns(json, "threads.0.running_s", 100);
    assert_ns(json, "threads.0.unknown_s", 1010);
    assert_ns(json, "threads.0.idle_s", 10000);
    assert_ns(json, "threads.0.overhead_s", 2);
    assert_contains(shell("emberline stats t.txt").err, "7 events were lost");
    assert_contains(shell_ok("emberline check t.txt"), "thread 1 lost 7 events");
}

static void a_task_that_ends_closes_the_wait_left_inside_it(void **state)
{
    (void)state;
    const char *json = stats_of("0 1 task_spawn task=1 name=t\n"
                                "0 1 task_run task=1\n"
                                "10 1 wait_begin reason=lock\n"
                                "30 1 task_done task=1\n"
                                "100 1 process_end status=0\n");
    assert_ns(json, "threads.0.waiting_s", 20);
    assert_oddity(0, "left_open", 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(gc_events_may_repeat_or_come_out_of_order),
        SCENARIO(tasks_that_were_never_spawned_leave_the_others_alone),
        SCENARIO(an_effect_may_come_before_its_cause),
        SCENARIO(time_may_step_back),
        SCENARIO(a_run_with_no_end_is_closed_at_its_last_event),
        SCENARIO(after_a_loss_only_what_is_shown_is_known),
        SCENARIO(a_task_that_ends_closes_the_wait_left_inside_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
