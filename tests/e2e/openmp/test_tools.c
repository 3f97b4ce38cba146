/* A tool that libomp would have started, such as Archer, runs beside ours and sees the same. */
#include "trial.h"

/* fib(15) is 610, and spawns this many. */
enum { FIB_TASKS = 2 * 986 };

#define TOOL "\"" PROGRAMS "tool.c\""
#define TASKS "\"" PROGRAMS "tasks.c\""

static void both_see_everything(const char *settings, const char *command)
{
    const char *const expected = text_of("610\n1 regions, %d tasks, 2 threads\n", FIB_TASKS);
    settings = text_of("OMP_NUM_THREADS=2 %s", settings);
    assert_string_equal(shell_ok("%s %s recursive", settings, command), expected);
    assert_string_equal(record(settings, text_of("%s recursive", command)), expected);
    assert_int_equal(count("task_spawn .*role=implicit"), 2);
    assert_int_equal(json_at(report("stats"), "sparks.converted"), FIB_TASKS);
    assert_int_equal(count("unseen"), 0);
}

static void a_tool_runs_however_it_is_given(void **state)
{
    (void)state;
    const char *const program = built("tasks.c");
    const char *const compiler = compiler_for("tool.c");
    shell_ok("clang -shared -fPIC " TOOL " -o tool.so");
    both_see_everything("OMP_TOOL_LIBRARIES=missing.so:./tool.so", program);
    both_see_everything("LD_PRELOAD=./tool.so", program);

    shell_ok("%s -fPIC -c " TASKS " && %s tasks.o " TOOL " -o inside && "
             "%s tasks.o ./tool.so -o linked && %s -shared tasks.o ./tool.so -o plugin.so",
             compiler, compiler, compiler, compiler);
    both_see_everything("", "./inside");
    both_see_everything("", "./linked");
    shell_ok("clang \"$SOURCE/tests/e2e/threads/programs/host.c\" -o host");
    both_see_everything("", "./host ./plugin.so");
}

static void a_tool_may_decline(void **state)
{
    (void)state;
    const char *const command = text_of("%s recursive", built("tasks.c"));
    shell_ok("clang -shared -fPIC " TOOL " -o tool.so");
    assert_string_equal(record("TOOL_DECLINES=1 OMP_TOOL_LIBRARIES=./tool.so", command), "610\n");
    assert_int_equal(json_at(report("stats"), "sparks.converted"), FIB_TASKS);
}

/* The executable's ompt_start_tool() is asked in place of ours, as when libomp is linked into it.
 */
static void a_runtime_that_passes_the_preload_by_finds_it_in_the_list(void **state)
{
    (void)state;
    const char *const command = text_of("%s recursive", built("tasks.c"));
    write_file("declines.c", "void *ompt_start_tool(void) { return 0; }");
    shell_ok("%s -fPIC -shared " TASKS " -o plugin.so && clang -rdynamic declines.c "
             "\"$SOURCE/tests/e2e/threads/programs/host.c\" -o host",
             compiler_for("tasks.c"));
    assert_string_equal(record("", "./host ./plugin.so recursive"), shell_ok("%s", command));
    assert_int_equal(json_at(report("stats"), "sparks.converted"), FIB_TASKS);
}

static void a_tool_that_displaces_ours_is_reported(void **state)
{
    (void)state;
    shell_ok("%s -fPIC -shared " TASKS " -o plugin.so && clang -rdynamic " TOOL
             " \"$SOURCE/tests/e2e/threads/programs/host.c\" -o host",
             compiler_for("tasks.c"));
    assert_contains(record("", "./host ./plugin.so recursive"), "1 regions");
    assert_int_equal(count("unseen what=\"libomp did not start"), 1);
}

static void archer_finds_the_real_race_and_no_other(void **state)
{
    (void)state;
    const char *const settings = "TSAN_OPTIONS=ignore_noninstrumented_modules=1";
    shell_ok("%s -fsanitize=thread \"" PROGRAMS "ordering.c\" -o ordering",
             compiler_for("ordering.c"));
    if (shell("%s ./ordering", settings).status != 0)
        skip_because("this machine cannot run Archer");
    assert_string_equal(record(settings, "./ordering"), "10\n");
    assert_int_equal(json_at(report("stats"), "sparks.converted"), 10);

    assert_int_equal(shell("%s emberline record -- ./ordering racy 2> report", settings).status,
                     66);
    assert_contains(read_file("report", NULL), "data race");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH(a_tool_runs_however_it_is_given, clang),
        WITH(a_tool_may_decline, clang),
        WITH(a_runtime_that_passes_the_preload_by_finds_it_in_the_list, clang),
        WITH(a_tool_that_displaces_ours_is_reported, clang),
        WITH(archer_finds_the_real_race_and_no_other, clang),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
