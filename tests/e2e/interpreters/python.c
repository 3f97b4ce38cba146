/* Python's own functions and lines are in its stacks, and its locks and pools are told apart.
 *
 * $PYTHONS lists the interpreters to try. The default is the system's. */
#include "scene.h"

#define SCRIPT SCENES "scenes.py "

static GStrv pythons;

/* The tests run as an ordinary user, who may not be able to read the source tree. */
static const char *record_scene(const char *python, const char *scene)
{
    if (shell("%s -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))'", python)
            .status != 0)
        skip_because("this machine has no CPython from 3.11 to 3.14");
    const char *out = shell_ok("cp " SCRIPT ". && %s --samples 499 -- %s scenes.py %s", recorder(),
                               python, scene);
    read_samples();
    return out;
}

static void functions_get_their_shares_and_lines(void **state)
{
    choose_source(state);
    for (char **python = pythons; *python != NULL; python++) {
        assert_string_equal(record_scene(*python, "shares"), "done\n");
        assert_near(SUM("burn < Oven.größer < shares < <module> < ").seconds, 0.3, 0.06);
        assert_near(SUM("burn < by_sort.<locals>.<lambda> < by_sort < shares <").seconds, 0.1,
                    0.05);
        const char *profile = shell_ok("emberline profile --json t.ember");
        assert_near(json_at(profile, "lines.0.line"), line_with("scenes.py", "the hot loop") + 0.5,
                    0.5);
        assert_contains(json_text_at(profile, "lines.0.file"), "/scenes.py");
        assert_near(SUM("shares < <module>", .state = "asleep").seconds, 0.1, 0.05);
        assert_contains(shell_ok("emberline profile --state waiting t.ember"),
                        text_of("scenes.py:%d ", line_with("scenes.py", "the sleep")));
        assert_false(json_has(shell_ok("emberline stats --json t.ember"), "gc_s"));
    }
}

static void a_deep_stack_keeps_its_innermost_calls(void **state)
{
    choose_source(state);
    for (char **python = pythons; *python != NULL; python++) {
        record_scene(*python, "deep");
        assert_near(SUM("burn < dive < dive < .*\\(cut\\)$").seconds, 0.1, 0.05);
    }
}

/* Nearly all its time is in a library and in generated methods, which one line of a worker calls.
 */
static void an_installed_program_has_lines_of_its_own(void **state)
{
    choose_source(state);
    shell_ok("mkdir -p site-packages/my_tool && cp " SCENES "installed.py "
             "site-packages/my_tool/__init__.py && "
             "echo 'import my_tool\nif __name__ == \"__main__\": my_tool.main()' | "
             "tee my-tool >site-packages/my_tool/__main__.py && "
             "echo 'def spin():\n  for _ in range(30): pass' >site-packages/my_tool_helper.py");
    write_file("launcher", "import sys\nfrom my_tool import main\nif __name__ == '__main__':\n"
                           "    sys.argv[0] = 'tool'\n    sys.exit(main())\n");
    const char *const commands[] = {"-W ignore my-tool", "launcher", "-Bum my_tool",
                                    "-X utf8 -mmy_tool"};
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        shell_ok("PYTHONPATH=$PWD/site-packages %s --samples 499 -- %s %s", recorder(), *pythons,
                 commands[i]);
        const char *own_lines = strstr(shell_ok("emberline profile --all t.ember"), "your line");
        assert_non_null(own_lines);
        assert_contains(own_lines,
                        text_of("__init__.py:%d ", line_with("installed.py", "the calls")));
        assert_lacks(own_lines, "my_tool_helper.py");
        assert_lacks(own_lines, "<lambda>");
        assert_lacks(own_lines, "__create_fn");
    }
}

static void threads_that_compute_wait_for_the_global_lock(void **state)
{
    choose_source(state);
    for (char **python = pythons; *python != NULL; python++) {
        record_scene(*python, "gil");
        const char *finding = finding_of_kind("interpreter_lock");
        assert_contains(json_text_at(finding, "reason"), "(GIL)");
        assert_string_equal(json_text_at(finding, "code.0.name"), "burn");
        assert_true(waited_s("lock", 0) > 0.2);
    }
}

static void the_programs_own_lock_is_not_the_global_one(void **state)
{
    choose_source(state);
    for (char **python = pythons; *python != NULL; python++) {
        record_scene(*python, "lock");
        const char *finding = finding_of_kind("lock");
        assert_int_equal(json_at(finding, "line"), line_with("scenes.py", "the lock"));
        assert_lacks(finding, "GIL");
    }
}

static void a_wait_for_a_message_is_no_lock(void **state)
{
    choose_source(state);
    for (char **python = pythons; *python != NULL; python++) {
        record_scene(*python, "signal");
        assert_string_equal(finding_of_kind("lock"), "null\n");
    }
}

static void a_pools_long_job_is_uneven_work(void **state)
{
    choose_source(state);
    for (char **python = pythons; *python != NULL; python++) {
        record_scene(*python, "pool");
        assert_near(SUM("burn < mapstar < worker <").seconds, 0.65, 0.1);
        assert_string_equal(json_text_at(finding_of_kind("uneven_threads"), "code.0.name"), "burn");
    }
}

static void idle_workers_at_the_queue_s_lock_are_no_contention(void **state)
{
    choose_source(state);
    record_scene(*pythons, "in_turn");
    assert_string_equal(finding_of_kind("lock"), "null\n");
    assert_string_equal(json_text_at(finding_of_kind("threads_in_turn"), "code.0.name"), "burn");
}

static void tiny_jobs_are_blamed_where_they_are_submitted(void **state)
{
    choose_source(state);
    for (char **python = pythons; *python != NULL; python++) {
        assert_string_equal(record_scene(*python, "tiny"), "17997000\n");
        assert_int_equal(json_at(finding_of_kind("passing_jobs"), "line"),
                         line_with("scenes.py", "the tiny jobs"));
    }
}

static void a_wild_pointer_gives_native_stacks_and_a_note(void **state)
{
    choose_source(state);
    for (char **python = pythons; *python != NULL; python++) {
        assert_string_equal(record_scene(*python, "smashed"), "done\n");
        assert_true(SUM("burn").seconds == 0);
        assert_contains(shell_ok("emberline stats --json t.ember"), "could not be read");
    }
}

/* The last two claim a known version, and lack its structures. */
static void an_unknown_python_gives_native_stacks(void **state)
{
    choose_source(state);
    const char *const versions[] = {"0x030a00f0", "0x036300f0", "0x030d00f0", "0x030b00f0"};
    for (size_t i = 0; i < G_N_ELEMENTS(versions); i++) {
        shell_ok("gcc -O1 -DVERSION=%s " SCENES "old_python.c -o old", versions[i]);
        record("./old");
        assert_share("PyEval_EvalCode < main < ", 1, 0.2);
        if (i + 1 < G_N_ELEMENTS(versions))
            assert_contains(shell_ok("emberline stats --json t.ember"), "CPython 3.11 to 3.14");
    }
}

static void blas_threads_in_each_process_are_too_many(void **state)
{
    choose_source(state);
    if (shell("/usr/bin/python3 -c 'import numpy; print(open(\"/proc/self/maps\").read())' | "
              "grep -q openblas")
            .status != 0)
        skip_because("it needs NumPy with OpenBLAS");
    if (g_get_num_processors() < 2)
        skip_because("this machine has only one CPU");
    write_file("blas.py", "import multiprocessing, os, numpy\n"
                          "def job(size):\n"
                          "    return numpy.linalg.inv(numpy.random.rand(size, size))[0, 0]\n"
                          "with multiprocessing.get_context('fork').Pool(2) as pool:\n"
                          "    pool.map(job, [300] * 200)\n");
    shell_ok("cpus=$(/usr/bin/python3 -c 'import os; print(*sorted(os.sched_getaffinity(0))[:2], "
             "sep=\",\")') && taskset -c $cpus %s -- /usr/bin/python3 blas.py",
             recorder());
    const char *finding = finding_of_kind("oversubscribed");
    assert_contains(json_text_at(finding, "advice"), "OPENBLAS_NUM_THREADS=1");
    assert_false(json_has(finding, "predicted_elapsed_s"));
}

int main(void)
{
    const char *const given = g_getenv("PYTHONS");
    pythons = g_strsplit(given != NULL ? given : "/usr/bin/python3", " ", -1);
    const struct CMUnitTest tests[] = {
        BY_BOTH(functions_get_their_shares_and_lines),
        BY_PTRACE(a_deep_stack_keeps_its_innermost_calls),
        BY_PTRACE(an_installed_program_has_lines_of_its_own),
        BY_PTRACE(threads_that_compute_wait_for_the_global_lock),
        BY_PTRACE(the_programs_own_lock_is_not_the_global_one),
        BY_PTRACE(a_wait_for_a_message_is_no_lock),
        BY_BOTH(a_pools_long_job_is_uneven_work),
        BY_BOTH(idle_workers_at_the_queue_s_lock_are_no_contention),
        BY_PTRACE(tiny_jobs_are_blamed_where_they_are_submitted),
        BY_PTRACE(a_wild_pointer_gives_native_stacks_and_a_note),
        BY_PTRACE(an_unknown_python_gives_native_stacks),
        BY_PTRACE(blas_threads_in_each_process_are_too_many),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    g_strfreev(pythons);
    return failures;
}
