/* Commands on traces that are large enough for them to use several threads. */
#include <sched.h>

#include "support.h"

static void write_shape(const char *shape, uint32_t size)
{
    shell_ok("python3 -B $SOURCE/tests/e2e/growth/shapes.py %s %u | emberline export - -o %s.ember",
             shape, size, shape);
}

/* Sites get their numbers as chunks are decoded, in an order that differs from run to run. */
static void the_answer_is_the_same_on_any_number_of_cores(void **state)
{
    (void)state;
    cpu_set_t cpus;
    assert_int_equal(sched_getaffinity(0, sizeof cpus, &cpus), 0);
    if (CPU_COUNT(&cpus) < 2)
        skip_because("this machine has only one CPU");
    const struct {
        const char *shape, *command;
        uint32_t size;
    } cases[] = {{"sites", "explain", 34000},
                 {"loops", "explain", 36000},
                 {"server", "profile --cause serial", 7000},
                 {"processes", "stats", 4000}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        write_shape(cases[i].shape, cases[i].size);
        const char *command =
            text_of("emberline %s --json %s.ember", cases[i].command, cases[i].shape);
        shell_ok("%s > all && taskset -c %d %s > one && cmp one all", command, sched_getcpu(),
                 command);
    }
}

/* Thread 1 works, and stops the world 100 times for 3 of every 10 us. Of the other threads, a third
 * work, a third wait for a lock and a third for input, without an event. Each has a core. */
static void threads_without_events_lose_every_pause(void **state)
{
    (void)state;
    const uint32_t counts[] = {3, 30, 300};
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++) {
        const uint32_t others = counts[i], cores = others + 1;
        g_autoptr(GString) text =
            g_string_new("emberline-text 1\n0 1 process_begin cpus=512 command=a\n");
        for (uint32_t pause = 0; pause < 100; pause++)
            g_string_append_printf(text, "%u 1 gc_begin generation=0 scope=world\n%u 1 gc_end\n",
                                   pause * 10000 + 5000, pause * 10000 + 8000);
        for (uint32_t thread = 2; thread <= cores; thread++) {
            g_string_append_printf(text, "0 %u worker_begin\n0 %u task_run task=%u\n", thread,
                                   thread, thread);
            if (thread % 3 != 0)
                g_string_append_printf(text, "0 %u wait_begin reason=%s\n", thread,
                                       thread % 3 == 1 ? "lock" : "io");
            /* Some threads have an event in the middle of a pause. */
            if (thread % 2 == 0)
                g_string_append_printf(text, "506000 %u mark text=awake\n", thread);
        }
        write_file("pauses.txt", g_string_append(text, "1000000 1 process_end status=0\n")->str);

        const char *json = shell_ok("emberline explain --json --cores %u pauses.txt", cores);
        const double third = 0.7 * others / 3 / cores;
        assert_near(json_at(json, "losses.gc"), 0.3, 1e-9);
        assert_near(json_at(json, "losses.contention"), third, 1e-9);
        assert_near(json_at(json, "losses.io"), third, 1e-9);
        assert_near(json_at(json, "useful"), third + 0.7 / cores, 1e-9);
        json = shell_ok("emberline stats --json pauses.txt");
        assert_near(json_at(json, "threads.2.running_s"), 700e-6, 1e-12);
        assert_near(json_at(json, "threads.2.gc_s"), 300e-6, 1e-12);
        assert_near(json_at(shell_ok("emberline graph --json pauses.txt"), "work_s"),
                    700e-6 * (1 + others / 3.0), 1e-12);
    }
}

/* The trace comes through a pipe that stalls, so that the command is slow on any machine. */
static void progress_shows_in_a_terminal_and_only_there(void **state)
{
    (void)state;
    require_program("script");
    shell_ok("python3 -B $SOURCE/tests/e2e/growth/shapes.py tree 20000 > tree.txt");
    write_file(
        "slow",
        "(head -n 40000 tree.txt; sleep 0.6; tail -n +40001 tree.txt) | emberline stats - > out");
    const char *shown = shell_ok("TERM=xterm script -qec 'sh slow' /dev/null");
    assert_contains(shown, "%");
    assert_true(g_str_has_suffix(shown, "\r\033[K"));
    assert_lacks(read_file("out", NULL), "\033");
    assert_string_equal(shell("sh slow").err, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(the_answer_is_the_same_on_any_number_of_cores),
        SCENARIO(threads_without_events_lose_every_pause),
        SCENARIO(progress_shows_in_a_terminal_and_only_there),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
