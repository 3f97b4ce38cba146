/* What `stats` says of processes, of time in the kernel, and of waits. */
#include "traces.h"

/* A build: make runs two compilers, of which the second fails, and then a linker is left running.
 */
static const char build[] =
    "0 1/1 process_begin cpus=2 command=\"make -j2\" pid=100\n"
    "100 2/1 process_begin cpus=2 command=\"/usr/bin/cc -c a.c\" pid=101\n"
    "100 2/2 thread_begin\n"
    "200 3/1 process_begin cpus=2 command=\"'/opt/my tools/cc' -c b.c\" pid=102\n"
    "500 2/2 cpu_totals cpu_ns=100\n"
    "500 2/2 thread_usage user_ns=90 system_ns=10 minor_faults=1\n"
    "500 2/2 thread_end\n"
    "700 2/1 cpu_totals cpu_ns=500\n"
    "700 2/1 thread_usage user_ns=400 system_ns=100 minor_faults=20 major_faults=2\n"
    "700 2/1 process_end status=0\n"
    "600 3/1 thread_usage user_ns=200 system_ns=50 minor_faults=4\n"
    "900 3/1 cpu_totals cpu_ns=300\n"
    "900 3/1 thread_usage user_ns=210 system_ns=90 minor_faults=7\n"
    "900 3/1 process_end status=2\n"
    "900 4/1 process_begin cpus=2 command=\"ld\"\n"
    "1000 4/1 cpu_totals cpu_ns=60\n"
    "1000 4/1 thread_usage user_ns=20 system_ns=40\n"
    "1000 4/1 process_end status=-1 continues=true\n"
    "1000 1/1 cpu_totals cpu_ns=40\n"
    "1000 1/1 thread_usage user_ns=30 system_ns=10 minor_faults=5\n"
    "1000 1/1 process_end status=2\n";

static const char *words_of(const char *options)
{
    return shell_ok("emberline stats t.txt %s | tr -s ' '", options);
}

static void threads_and_processes_have_the_kernels_counts(void **state)
{
    (void)state;
    const char *json = stats_of(build);
    assert_ns(json, "threads.1.user_s", 400);
    assert_ns(json, "threads.1.system_s", 100);
    assert_count(json, "threads.1.page_faults", 20 + 2);
    assert_ns(json, "threads.3.system_s", 90);

    assert_count(json, "processes.#", 4);
    assert_count(json, "processes.1.process", 2);
    assert_count(json, "processes.1.pid", 101);
    assert_string_equal(json_text_at(json, "processes.1.command"), "/usr/bin/cc -c a.c");
    assert_ns(json, "processes.1.elapsed_s", 700 - 100);
    assert_ns(json, "processes.1.cpu_s", 500 + 100);
    assert_count(json, "processes.1.status", 0);
    assert_count(json, "processes.2.status", 2);
    assert_false(json_has(json, "processes.3.status"));
    assert_false(json_has(json, "processes.3.pid"));
}

static void the_table_has_a_row_for_each_program(void **state)
{
    (void)state;
    write_trace(build);
    const char *words = words_of("");
    assert_contains(words, "System time was 250ns (25.0% of the CPU time), with 35 page faults.");
    assert_contains(words, " command processes elapsed longest CPU system faults failed\n"
                           " cc 2 1.30us 700ns 900ns 200ns 30 1\n"
                           " ld 1 100ns 100ns 60ns 40ns 0 0\n"
                           " make 1 1.00us 1.00us 40ns 10ns 5 1\n");
}

static void what_the_trace_or_the_range_cannot_tell_is_null(void **state)
{
    (void)state;
    write_trace(build);
    const char *json = shell_ok("emberline stats --json t.txt --from 50ns --to 800ns");
    assert_count(json, "processes.#", 3);
    assert_ns(json, "processes.0.elapsed_s", 750);
    assert_ns(json, "processes.1.cpu_s", 600);
    assert_false(json_has(json, "processes.2.cpu_s"));
    assert_false(json_has(json, "processes.2.status"));
    assert_false(json_has(json, "threads.3.system_s"));

    json = stats_of("0 1 process_begin cpus=1 command=\"\" omitted=2\n9 1 mark text=\"b\"\n");
    const char *const keys[] = {"threads.0.user_s",  "threads.0.system_s",  "threads.0.page_faults",
                                "processes.0.cpu_s", "processes.0.command", "waits"};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        assert_false(json_has(json, keys[i]));
    assert_lacks(words_of(""), "System time");
    assert_lacks(words_of(""), "command");
}

/* The join lasts 1000, but runs a task for 700 of that, which itself waits 100 for the lock. */
static const char waits[] = "0 1 wait_begin reason=join name=\"main\" file=\"/src/a.c\" line=9\n"
                            "100 1 task_run task=1\n"
                            "200 1 wait_begin reason=lock name=\"add\" file=\"/src/a.c\" line=4\n"
                            "300 1 wait_end\n"
                            "800 1 task_done task=1\n"
                            "1000 1 wait_end\n"
                            "0 2 wait_begin reason=lock name=\"add\" file=\"/src/a.c\" line=4\n"
                            "400 2 wait_end\n"
                            "400 2 wait_begin reason=io name=\"add\" file=\"/src/a.c\" line=4\n"
                            "450 2 wait_end\n"
                            "980 2 wait_begin reason=black_hole\n";

static void waits_add_up_by_reason_and_site(void **state)
{
    (void)state;
    const char *json = stats_of(waits);
    assert_count(json, "waits.#", 4);
    assert_string_equal(json_text_at(json, "waits.0.reason"), "lock");
    assert_string_equal(json_text_at(json, "waits.0.name"), "add");
    assert_string_equal(json_text_at(json, "waits.0.file"), "/src/a.c");
    assert_count(json, "waits.0.line", 4);
    assert_count(json, "waits.0.count", 2);
    assert_ns(json, "waits.0.total_s", 100 + 400);
    assert_ns(json, "waits.1.total_s", 1000 - 700);
    assert_false(json_has(json, "waits.3.name"));
    assert_contains(words_of(""), " wait count total max where\n"
                                  " lock 2 500ns 400ns a.c:4 add\n"
                                  " join 1 300ns 300ns a.c:9 main\n"
                                  " io 1 50ns 50ns a.c:4 add\n"
                                  " black hole 1 20ns 20ns -\n");

    json = shell_ok("emberline stats --json t.txt --from 350ns --to 900ns");
    assert_count(json, "waits.#", 3);
    assert_ns(json, "waits.0.total_s", 900 - 800);
    assert_count(json, "waits.1.count", 1);
    assert_ns(json, "waits.1.total_s", 400 - 350);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(threads_and_processes_have_the_kernels_counts),
        SCENARIO(the_table_has_a_row_for_each_program),
        SCENARIO(what_the_trace_or_the_range_cannot_tell_is_null),
        SCENARIO(waits_add_up_by_reason_and_site),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
