/* What a process declares, and which runtime it uses, decide the rules. Names and looks do not. */
#include "steps.h"

static const char *first_cause(const char *lines, int end_ns)
{
    return json_text_at(json_of("explain", lines, end_ns), "findings.0.cause");
}

static void a_span_s_name_changes_no_cause(void **state)
{
    (void)state;
#define READS_IN(span) "0 1 span_begin " span "\n0 1 wait_begin reason=io\n900 1 wait_end\n"
#define IN_A_JOB "0 1 info key=\"capabilities\" value=\"messages\"\n"
    assert_string_equal(first_cause(READS_IN("name=\"MPI_Init\""), 1000), "io");
    assert_string_equal(
        first_cause(IN_A_JOB READS_IN("name=\"MPI_Init\" file=\"a.c\" line=4"), 1000), "io");
    assert_string_equal(first_cause(IN_A_JOB READS_IN("name=\"join the job\""), 1000), "overhead");
}

/* One of two workers runs tasks of 1.5 us, each spawned when the one before is done. */
static const char *fine_tasks(const char *first_line, int count)
{
    g_autoptr(GString) lines = g_string_new(first_line);
    g_string_append(lines, "0 1 worker_begin\n0 2 worker_begin\n0 2 idle_begin\n");
    for (int i = 0; i < count; i++)
        g_string_append_printf(lines,
                               "%d 1 task_spawn task=%d name=\"t\"\n%d 1 task_run task=%d\n"
                               "%d 1 task_done task=%d\n",
                               i * 1500, i + 1, i * 1500, i + 1, (i + 1) * 1500, i + 1);
    return first_cause(lines->str, count * 1500);
}

static void a_measured_cost_changes_no_cause(void **state)
{
    (void)state;
    const char *const first_lines[] = {"", "0 1 cost of=event ps=1\n"};
    for (size_t i = 0; i < G_N_ELEMENTS(first_lines); i++) {
        assert_string_equal(fine_tasks(first_lines[i], 4), "serial");
        assert_string_equal(fine_tasks(first_lines[i], 4000), "overhead");
    }
}

/* Process 1 collects for 3000 and process 2 for 2000, each at a line of its own. */
static void advice_is_for_the_process_that_lost_the_time(void **state)
{
    (void)state;
    const char *json = json_of("explain",
                               "0 2/1 process_begin cpus=2 command=\"h\"\n"
                               "0 2/1 info key=\"runtime\" value=\"GHC-9.6\"\n"
                               "0 2/1 gc_begin generation=0 scope=thread\n"
                               "2000 2/1 gc_end\n"
                               "5000 1 gc_begin generation=0 scope=thread file=\"a.c\" line=5\n"
                               "8000 1 gc_end\n"
                               "9000 2/1 process_end status=0\n",
                               9000);
    assert_contains(json_text_at(json, "findings.0.reason"), "at a.c:5");
    assert_lacks(json_text_at(json, "findings.0.advice"), "+RTS");
    assert_contains(json_text_at(json, "findings.1.advice"), "+RTS");
}

static void a_wait_timed_out_only_if_wakeups_are_recorded(void **state)
{
    (void)state;
#define WAITS                                                                                      \
    "0 2 thread_begin\n100 2 wait_begin reason=condition\n800 2 wait_end\n900 2 thread_end\n"
    assert_string_equal(first_cause(WAITS, 900), "dependency");
    assert_string_equal(first_cause("0 1 info key=\"capabilities\" value=\"lines later wakeups\"\n"
                                    "0 1 info key=\"capabilities\" value=\"waits\"\n" WAITS,
                                    900),
                        "io");
}

/* Thread 1 holds a mutex all along. Go's thread 2 never runs, and has the stack of a goroutine that
 * waits for that mutex. So one of two cores is lost, whichever way its sleep is told. */
static void a_thread_that_only_samples_show_starving_is_no_helper(void **state)
{
    (void)state;
    const char *const sleeps[] = {"cpu_leave", "cpu_share asleep_ppm=1000000"};
    for (size_t i = 0; i < G_N_ELEMENTS(sleeps); i++) {
        g_autoptr(GString) lines = g_string_new("0 1 info key=\"runtime\" value=\"Go\"\n");
        g_string_append_printf(lines, "0 2 thread_begin\n0 2 %s\n", sleeps[i]);
        for (int at_ns = 10000000; at_ns <= 500000000; at_ns += 10000000)
            g_string_append_printf(
                lines,
                "%d 1 sample duration_ns=10000000 frame=\"main.work\" file=\"a.go\" line=3\n"
                "%d 2 sample duration_ns=10000000 state=asleep call=\"futex\" "
                "frame=\"sync.(*Mutex).lockSlow\" system=true "
                "frame=\"main.add\" file=\"a.go\" line=9\n",
                at_ns, at_ns);
        const char *json = json_of("explain", lines->str, 500000000);
        assert_string_equal(json_text_at(json, "findings.0.kind"), "lock");
        assert_near(json_at(json, "findings.0.line"), 9, 0);
        assert_near(json_at(json, "findings.0.share"), 0.5, 0.001);
    }
}

#define GOROUTINE_SAMPLE                                                                           \
    "%d %d sample duration_ns=10000000 frame=\"main.work\" file=\"a.go\" line=3 "                  \
    "frame=\"runtime.goexit\" system=true\n"
#define IDLE_SAMPLE                                                                                \
    "%d %d sample duration_ns=9500000 state=asleep call=\"futex\" frame=\"runtime.stopm\" "        \
    "system=true\n"

/* One goroutine runs on thread 1 for half the time, and then on thread 2. By chance its 100 samples
 * come 5% too often, which is half a standard deviation. `twin_count` more are of a second
 * goroutine with the same function, which runs at the start. */
static const char *cause_with_goroutines(int twin_count)
{
    enum { STEP_NS = 9500000, COUNT = 100 };
    g_autoptr(GString) lines = g_string_new("0 1 info key=\"runtime\" value=\"Go\"\n");
    g_string_append(lines, "0 2 thread_begin\n");
    for (int i = 0; i <= COUNT; i++) {
        const int at_ns = i * STEP_NS;
        if (i > 0)
            g_string_append_printf(lines, GOROUTINE_SAMPLE, at_ns, i <= COUNT / 2 ? 1 : 2);
        if (i > 0)
            g_string_append_printf(lines, i <= twin_count ? GOROUTINE_SAMPLE : IDLE_SAMPLE, at_ns,
                                   i <= COUNT / 2 ? 2 : 1);
        if (i == twin_count)
            g_string_append_printf(lines, "%d 2 cpu_leave\n", at_ns);
        if (i == COUNT / 2)
            g_string_append_printf(lines, "%d 1 cpu_leave\n%d 2 cpu_enter\n", at_ns, at_ns);
    }
    return json_text_at(json_of("explain", lines->str, COUNT * STEP_NS), "findings.0.cause");
}

static void a_goroutine_that_moves_is_not_two(void **state)
{
    (void)state;
    assert_string_equal(cause_with_goroutines(0), "serial");
    assert_string_equal(cause_with_goroutines(20), "imbalance");
}

/* A big task is as fast as in the baseline, and a small one is slower. */
static void write_two_tasks(const char *path, const char *folder, int line, int small_ns)
{
    write_trace(path,
                text_of("0 1 task_spawn task=1 name=\"big\" file=\"%s/a.c\" line=%d\n"
                        "0 1 task_spawn task=2 name=\"small\" file=\"%s/a.c\" line=%d\n"
                        "0 1 task_run task=1\n7000 1 task_done task=1\n"
                        "7000 1 task_run task=2\n%d 1 task_done task=2\n",
                        folder, line, folder, line + 1, 7000 + small_ns),
                7000 + small_ns);
}

static void a_baseline_may_be_from_another_checkout(void **state)
{
    (void)state;
    write_two_tasks("t.txt", "/new", 10, 3000);
    for (int line = 10; line <= 11; line++) {
        write_two_tasks("one.txt", "/old", line, 1000);
        const char *json = shell_ok("emberline explain --json --baseline one.txt t.txt");
        assert_near(json_at(json, "findings.#"), 1, 0);
        assert_share(json, "losses.inflation", 0.2);
        assert_near(json_at(json, "findings.0.line"), 11, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(a_span_s_name_changes_no_cause),
        SCENARIO(a_measured_cost_changes_no_cause),
        SCENARIO(advice_is_for_the_process_that_lost_the_time),
        SCENARIO(a_wait_timed_out_only_if_wakeups_are_recorded),
        SCENARIO(a_thread_that_only_samples_show_starving_is_no_helper),
        SCENARIO(a_goroutine_that_moves_is_not_two),
        SCENARIO(a_baseline_may_be_from_another_checkout),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
