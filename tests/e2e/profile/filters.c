/* Which time `profile` keeps: by range, state, owner and cause. */
#include "profiles.h"

static void neighbouring_ranges_share_no_sample(void **state)
{
    (void)state;
    write_trace("0 1 mark text=start\n10 1 sample duration_ns=10 frame=a\n"
                "20 1 sample duration_ns=10 frame=b\n20 1 mark text=half\n"
                "30 1 sample duration_ns=9 frame=c\n");
    assert_functions("--to half", "a=10");
    assert_functions("--from half", "b=10 c=9");
    assert_contains(shell_ok("emberline profile t.txt --to 5ns"),
                    "This range has no running time.");
}

/* The join is on top for 100 + 300 ns, as a task runs inside it. */
static const char waits[] =
    "0 1 wait_begin reason=lock name=update file=a.c line=5 frame=lock system=true frame=update "
    "file=a.c line=5 frame=main\n"
    "600 1 sample duration_ns=600 state=asleep call=futex frame=futex\n"
    "1000 1 wait_end\n"
    "1000 1 wait_begin reason=join name=gather file=a.c line=9\n"
    "1100 1 task_run task=1\n"
    "1500 1 sample duration_ns=400 frame=work\n"
    "1700 1 task_done task=1\n"
    "2000 1 wait_end\n"
    "2700 1 sample duration_ns=800 state=asleep call=read frame=read frame=main\n"
    "2700 1 idle_begin\n"
    "3000 1 sample duration_ns=300 state=asleep call=futex frame=futex\n"
    "3000 1 process_end status=0\n";

static void waits_count_with_their_stacks_and_no_sleep_counts_twice(void **state)
{
    (void)state;
    write_trace(waits);
    const char *json = profile_of("--state waiting");
    assert_string_equal(self_times(json, "functions"), "lock=1000 read=700 gather=400");
    assert_string_equal(self_times(json, "calls"), "lock=1000 read=700 join=400");
    assert_count(json, "samples", 3);
    assert_string_equal(json_text_at(json, "functions.3.name"), "main");
    assert_ns(json, "functions.3.total_s", 1700);
    assert_ns(json, "functions.4.charged_s", 1000);
    assert_functions("--state running", "work=400");
}

static void a_range_clips_waits_and_sleeps_at_both_ends(void **state)
{
    (void)state;
    write_trace(waits);
    assert_functions("--state waiting --from 750ns --to 2200ns", "gather=400 lock=250 read=200");
    assert_functions("--state waiting --from 2300ns --to 2400ns", "read=100");
}

static void a_trace_of_the_first_release_has_a_profile_of_its_waits(void **state)
{
    (void)state;
    const char *json =
        shell_ok("emberline profile --json --state waiting " CONFORMANCE "/example.ember");
    assert_ns(json, "total_s", 2000);
    assert_string_equal(self_times(json, "calls"), "join=2000");
}

/* Thread 1 comes first in the file, and runs a task that thread 2 spawns. */
static const char owners[] = "0 1 sample duration_ns=1 frame=outside\n"
                             "0 2 task_spawn task=1 name=parse file=/src/a.c line=7\n"
                             "0 2 task_spawn task=2 name=index\n"
                             "10 1 span_begin name=load\n"
                             "10 1 task_run task=1\n"
                             "20 1 sample duration_ns=10 frame=scan\n"
                             "30 1 region_begin kind=loop name=rows\n"
                             "30 1 span_begin name=step\n"
                             "40 1 sample duration_ns=100 frame=row\n"
                             "45 1 span_end\n"
                             "45 1 region_end\n"
                             "50 1 task_run task=2\n"
                             "60 1 sample duration_ns=1000 frame=sort\n"
                             "70 1 task_done task=2\n"
                             "70 1 task_done task=1\n"
                             "70 1 span_end\n";

static void a_sample_belongs_to_the_innermost_task_region_and_span(void **state)
{
    (void)state;
    write_trace(owners);
    const char *json = profile_of("");
    assert_count(json, "sites.#", 5);
    assert_true(g_str_has_prefix(self_times(json, "sites"), "load=1010 index=1000 parse=110 "));
    assert_contains(self_times(json, "sites"), "rows=100");
    assert_contains(self_times(json, "sites"), "step=100");
    assert_string_equal(json_text_at(json, "sites.0.kind"), "span");
    assert_string_equal(json_text_at(json, "sites.2.function"), "row");

    assert_functions("--in parse", "row=100 scan=10");
    assert_functions("--in a.c:7", "row=100 scan=10");
    assert_functions("--in /src/a.c:7 --from 35ns", "row=100");
    assert_functions("--in .c:7", "");
    assert_functions("--in load", "sort=1000 row=100 scan=10");
    assert_functions("--in rows", "row=100");
}

/* The range's chunks hold neither the task's spawn nor its start. */
static void a_late_range_still_knows_the_task(void **state)
{
    (void)state;
    shell_ok("awk 'BEGIN { print \"emberline-text 1\\n0 2 task_spawn task=1 name=long\\n"
             "0 1 task_run task=1\"; for (n = 1; n <= 40000; n++) "
             "print n, \"1 sample duration_ns=1 frame=f\" }' >t.txt");
    assert_string_equal(self_times(profile_of("--from 39001ns"), "sites"), "long=1000");
}

/* One core is empty for 4 ms of serial code, and for the last 2 ms of the longer task. */
static void a_cause_keeps_the_code_that_the_empty_cores_waited_for(void **state)
{
    (void)state;
    write_trace("0 1 process_begin cpus=2 command=a\n"
                "0 2 worker_begin\n0 2 idle_begin\n"
                "2000000 1 sample duration_ns=2000000 frame=read_input\n"
                "3900000 1 sample duration_ns=1900000 frame=read_input\n"
                "4000000 1 task_spawn task=1 name=part\n4000000 1 task_spawn task=2 name=part\n"
                "4000000 1 task_run task=1\n"
                "4000000 2 idle_end\n4000000 2 task_run task=2\n"
                "6000000 1 sample duration_ns=2000000 frame=both\n"
                "6000000 2 sample duration_ns=2000000 frame=both\n"
                "8000000 1 task_done task=1\n"
                "8000000 1 wait_begin reason=join frame=gather\n"
                "9000000 2 sample duration_ns=1000000 frame=tail\n"
                "10000000 2 task_done task=2\n10000000 2 idle_begin\n"
                "10000000 1 wait_end\n10000000 1 task_join task=2\n"
                "10000000 1 process_end status=0\n");
    assert_functions("--cause serial", "read_input=3900000");
    assert_functions("--cause serial --from 3ms", "read_input=1900000");
    assert_functions("--cause imbalance", "tail=1000000");
    assert_functions("--cause imbalance --state waiting", "gather=2000000");
    assert_functions("--cause serial --state waiting", "");
    assert_contains(shell_ok("emberline profile t.txt --cause gc"), "`emberline explain` lists");
}

static void contention_keeps_the_holders_code_and_the_waiters_stack(void **state)
{
    (void)state;
    write_trace("0 1 process_begin cpus=2 command=a\n0 2 thread_begin\n"
                "1000000 1 sample duration_ns=1000000 frame=free\n"
                "1000000 2 sample duration_ns=1000000 frame=free\n"
                "2000000 2 wait_begin reason=lock object=1 frame=blocked\n"
                "4000000 1 sample duration_ns=3000000 frame=under_lock\n"
                "6000000 2 wait_end\n"
                "7000000 1 sample duration_ns=1000000 frame=free\n"
                "8000000 1 process_end status=0\n");
    assert_functions("--cause contention", "under_lock=3000000");
    assert_functions("--cause contention --state waiting", "blocked=4000000");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(neighbouring_ranges_share_no_sample),
        SCENARIO(waits_count_with_their_stacks_and_no_sleep_counts_twice),
        SCENARIO(a_range_clips_waits_and_sleeps_at_both_ends),
        SCENARIO(a_trace_of_the_first_release_has_a_profile_of_its_waits),
        SCENARIO(a_sample_belongs_to_the_innermost_task_region_and_span),
        SCENARIO(a_late_range_still_knows_the_task),
        SCENARIO(a_cause_keeps_the_code_that_the_empty_cores_waited_for),
        SCENARIO(contention_keeps_the_holders_code_and_the_waiters_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
