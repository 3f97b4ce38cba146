/* The calls and the variables, from a real program to the file. */
#include "census.h"

#include <stdlib.h>

/* The program's own events, without times, and with task ids counted from 1. */
static const char *own_events(void)
{
    return shell_ok(
        "emberline dump t.ember | tail -n +2 | awk '"
        "$3 ~ /^(process_|thread_begin|cpu_|cost|info)/ { next }"
        "{ $1 = $2 = \"\"; for (i = 3; i <= NF; i++) if ($i ~ /^(task|before|after)=/) {"
        "  split($i, part, \"=\"); if (!(part[2] in id)) id[part[2]] = ++ids;"
        "  $i = part[1] \"=\" id[part[2]] }"
        "  print substr($0, 3) }'");
}

static const char every_event[] =
    "thread_name name=\"first\"\n"
    "worker_begin\n"
    "task_spawn task=1 name=\"root\" file=\"made.c\" line=7 spark=false\n"
    "task_run task=1\n"
    "task_spawn task=2 name=\"left\" file=\"calls.c\" line=100\n"
    "task_spawn task=3 name=\"right\" file=\"calls.c\" line=101\n"
    "task_spawn task=4 name=\"spare\" file=\"calls.c\" line=102\n"
    "task_depend before=2 after=3 bytes=5000000000\n"
    "task_claim task=2\n"
    "task_done task=2\n"
    "task_run task=3\n"
    "task_suspend task=3 reason=yield\n"
    "task_discard task=4 fate=gcd\n"
    "task_join task=2 bytes=64\n"
    "post key=18446744073709551615 bytes=8\n"
    "await key=18446744073709551615\n"
    "wait_begin reason=lock object=4096 file=\"calls.c\" line=112\n"
    "wait_end\n"
    "wait_begin reason=io\n"
    "wait_end\n"
    "gc_begin generation=2 scope=thread\n"
    "gc_end\n"
    "span_begin name=\"stage\" file=\"calls.c\" line=118\n"
    "counter name=\"depth\" file=\"calls.c\" line=119 value=-3\n"
    "span_end\n"
    "mark text=\"日本語 \\\"quoted\\\"\"\n"
    "task_done task=1\n"
    "idle_begin\n"
    "idle_end\n"
    "worker_end\n";

static void every_call_gives_its_event(void **state)
{
    (void)state;
    const char *const programs[] = {SUBJECT, STATIC_SUBJECT,
                                    "env EMBERLINE_CLOCK=monotonic " SUBJECT};
    EACH_WAY (way) {
        for (size_t i = 0; i < G_N_ELEMENTS(programs); i++) {
            assert_string_equal(shell_ok("%s%s every-call", way, programs[i]), "1 1\n");
            assert_contains(own_events(), every_event);
        }
    }
}

static void a_static_copy_and_the_preloads_are_one_process(void **state)
{
    (void)state;
    shell_ok(BY_RECORD STATIC_SUBJECT " tasks 1000 3");
    const struct census census = whole_census_of("t.ember");
    assert_int_equal(census.processes, 1);
    assert_int_equal(census.threads, 3);
    assert_tasks(&census, 3000);
}

static void nothing_happens_unless_asked(void **state)
{
    (void)state;
    assert_string_equal(shell_ok(SUBJECT " every-call"), "0 0\n");
    assert_contains(shell_ok("EMBERLINE_TRACE= " SUBJECT " footprint"), "threads=1 enabled=0");
    assert_string_equal(shell_ok(BY_VARIABLE SUBJECT "-disabled every-call"), "0 0\n");
    assert_string_equal(shell_ok("ls"), "");
}

static void classes_are_chosen_however_they_are_typed(void **state)
{
    (void)state;
    shell_ok("EMBERLINE_EVENTS=' GC, Marks\r' " BY_VARIABLE SUBJECT " every-call");
    assert_string_equal(own_events(), "thread_name name=\"first\"\n"
                                      "worker_begin\n"
                                      "gc_begin generation=2 scope=thread\n"
                                      "gc_end\n"
                                      "mark text=\"日本語 \\\"quoted\\\"\"\n"
                                      "worker_end\n");
    assert_int_equal(whole_census_of("t.ember").of[EMBER_EV_CPU_TOTALS], 0);
}

static void a_bad_value_gets_one_line_in_a_whole_run(void **state)
{
    (void)state;
    const char *const values[] = {"EVENTS=taks", "BUFFER=-1", "BUFFER=9G", "WHEN_FULL=never",
                                  "KEEP=10",     "KEEP=5m",   "CLOCK=sun", "SCHEDULER=1"};
    EACH_WAY (way) {
        for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
            const struct outcome run = shell("EMBERLINE_%s %s" SUBJECT " children", values[i], way);
            assert_int_equal(run.status, 0);
            assert_one_warning(run.err, values[i]);
            assert_int_equal(whole_census_of("t.ember").of[EMBER_EV_TASK_DONE], 34);
        }
    }
}

static void the_path_is_expanded(void **state)
{
    (void)state;
    shell_ok("mkdir 100%%h && cd 100%%h && PMI_RANK=3 EMBERLINE_TRACE=%%h-%%r-%%p-%%%%.ember "
             "sh -c 'echo $$ >pid && exec \"$0\" tasks 5 1' " SUBJECT " && "
             "mv \"$(uname -n)-3-$(cat pid)-%%.ember\" ../t.ember");
    assert_contains(shell_ok("emberline dump t.ember"), " rank=3 ");
}

static void long_and_missing_texts_are_safe(void **state)
{
    (void)state;
    shell_ok("EMBERLINE_BUFFER=1 " BY_VARIABLE SUBJECT " odd-texts");
    assert_int_equal(whole_census_of("t.ember").of[EMBER_EV_SPAN_END], 2);
    assert_string_equal(
        shell_ok("emberline dump t.ember | sed -n 's/.* mark text=\"\\(.*\\)\"/\\1/p' |"
                 "LC_ALL=C awk '{ n[length]++ } END { print n[65534], n[0] }'"),
        "40 1\n");
}

static void every_site_keeps_its_name(void **state)
{
    (void)state;
    shell_ok(BY_RECORD SUBJECT " many-sites 50000");
    assert_string_equal(
        shell_ok("emberline dump t.ember | grep -c 'name=\"site \\([0-9]*\\)\".* value=\\1$'"),
        "50000\n");
}

static void a_sleep_matches_the_monotonic_clock(void **state)
{
    (void)state;
    const char *const clocks[] = {"auto", "monotonic"};
    for (size_t i = 0; i < G_N_ELEMENTS(clocks); i++) {
        char *rest = NULL;
        const double least_ns =
            strtod(shell_ok("EMBERLINE_CLOCK=%s " BY_VARIABLE SUBJECT " nap", clocks[i]), &rest);
        const double most_ns = strtod(rest, NULL);
        const double span_s =
            json_at(shell_ok("emberline stats --json t.ember"), "sites.0.total_s");
        assert_near(span_s * 1e9, (least_ns + most_ns) / 2, (most_ns - least_ns) / 2 + 20000);
    }
    assert_contains(shell_ok("emberline dump t.ember"), "clock=\"monotonic\"");
}

static void the_process_is_described(void **state)
{
    (void)state;
    shell_ok("taskset -c \"$(taskset -cp $$ | sed 's/.*[ ,-]//')\" " BY_VARIABLE SUBJECT
             " footprint 'two words'");
    const char *const text = shell_ok("emberline dump t.ember");
    assert_contains(text, "0 1 process_begin cpus=1 command=");
    assert_contains(text, "subject footprint 'two words'\"");
    assert_contains(text, " 1 cost of=event ps=");
    assert_contains(text, " 1 cpu_totals cpu_ns=");
    assert_contains(text, " 1 process_end status=0\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(every_call_gives_its_event),
        SCENARIO(a_static_copy_and_the_preloads_are_one_process),
        SCENARIO(nothing_happens_unless_asked),
        SCENARIO(classes_are_chosen_however_they_are_typed),
        SCENARIO(a_bad_value_gets_one_line_in_a_whole_run),
        SCENARIO(the_path_is_expanded),
        SCENARIO(long_and_missing_texts_are_safe),
        SCENARIO(every_site_keeps_its_name),
        SCENARIO(a_sleep_matches_the_monotonic_clock),
        SCENARIO(the_process_is_described),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
