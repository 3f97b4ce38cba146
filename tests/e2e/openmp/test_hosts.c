/* The ways in which a process can come by its runtime, and the ways to record it. */
#include "trial.h"

#include <stdlib.h>

#define PRELOAD "$BUILD/libtrace/preload/openmp/libemberline-openmp.so"

/* fib(15) is 610, and spawns this many. */
enum { FIB_TASKS = 2 * 986 };

/* As Python's packages do: one plugin has a renamed copy of libgomp, one the system's, one libomp.
 * Each thread of each team of three adds the team's size. */
static void each_plugin_keeps_its_own_runtime(void **state)
{
    (void)state;
    require_program("clang");
    shell_ok("LC_ALL=C sed 's/libgomp\\.so\\.1/libgomp-a.so/g' "
             "\"$(gcc -print-file-name=libgomp.so)\" > libgomp-a.so && "
             "gcc -O2 -g -fopenmp -fPIC -c \"" PROGRAMS "plugin.c\" && "
             "gcc -shared plugin.o ./libgomp-a.so -Wl,-rpath,\"$PWD\" -o bundled.so && "
             "gcc -shared plugin.o -fopenmp -o system.so && "
             "clang -O2 -g -fopenmp -fPIC -shared \"" PROGRAMS "plugin.c\" -o llvm.so && "
             "gcc \"" PROGRAMS "host.c\" -ldl -o host");
    assert_string_equal(record("", "./host ./bundled.so ./system.so ./llvm.so"), "9 9 9 ");
    assert_int_equal(count("region_begin kind=parallel .*threads=3"), 2 + 2 + 1);
    assert_int_equal(json_at(report("stats"), "sparks.converted"), 5 * 3);
}

static void gcc_code_on_libomp_is_recorded_once(void **state)
{
    (void)state;
    require_program("clang");
    const char *command = text_of("%s recursive", built("tasks.c"));
    assert_string_equal(record("OMP_NUM_THREADS=2 LD_PRELOAD=libomp.so.5", command), "610\n");
    assert_int_equal(count("info key=\"runtime\" value=\"libomp\""), 1);
    assert_int_equal(count("region_begin kind=parallel"), 1);
    assert_int_equal(count("task_spawn .*%s", at("left")), FIB_TASKS / 2);
    assert_int_equal(json_at(report("stats"), "sparks.created"), FIB_TASKS);
}

static void the_api_and_pthreads_share_the_trace(void **state)
{
    (void)state;
    shell_ok("%s -I\"$SOURCE/libtrace/include\" \"" PROGRAMS "mixed.c\" -o mixed "
             "-L\"$BUILD/libtrace/record\" -Wl,-rpath,\"$BUILD/libtrace/record\" -lemberline",
             compiler_for("mixed.c"));
    assert_string_equal(record("", "./mixed"), "20\n");
    assert_int_equal(count("task_spawn .*name=\"own\""), 20);
    assert_int_equal(count("task_spawn .*name=\"count_in_team\" file=\\S+ line=\\d+$"), 20);
    assert_int_equal(count("region_begin kind=parallel"), 2);
    assert_int_equal(count("process_begin"), 1);
}

static void variables_alone_record(void **state)
{
    (void)state;
    const char *run =
        text_of("OMP_NUM_THREADS=2 LD_PRELOAD=\"" PRELOAD "\" %s recursive", built("tasks.c"));
    assert_string_equal(shell_ok("%s && ls -A . | grep -c ember || true", run), "610\n0\n");
    assert_string_equal(shell_ok("EMBERLINE_TRACE=trace.ember %s", run), "610\n");
    shell_ok("emberline check trace.ember");
    assert_int_equal(json_at(report("stats"), "sparks.converted"), FIB_TASKS);
}

static void any_class_of_events_can_be_left_out(void **state)
{
    (void)state;
    const char *command = text_of("%s loops", built("tasks.c"));
    assert_string_equal(record("OMP_NUM_THREADS=2 EMBERLINE_EVENTS=waits", command), "5228\n");
    assert_int_equal(count("task_\\w+"), 0);
    assert_true(count("wait_begin") > 0);
    assert_string_equal(record("OMP_NUM_THREADS=2 EMBERLINE_EVENTS=tasks", command), "5228\n");
    assert_int_equal(count("(wait|idle)_\\w+"), 0);
    assert_int_equal(json_at(report("stats"), "sparks.converted"), 24);
}

static void a_forbidden_tool_is_explained(void **state)
{
    (void)state;
    shell_ok("OMP_TOOL=disabled emberline record --quiet -- %s recursive", built("tasks.c"));
    assert_contains(shell_ok("emberline stats trace.ember 2>&1"), "OMP_TOOL");
}

/* It is stripped, and its output depends on every thread's share. */
static void a_packaged_program_writes_the_same(void **state)
{
    (void)state;
    require_program("par2");
    const char *command = "par2 create -q -t2 -b50 -r20 numbers";
    shell_ok("seq 50000 > numbers && %s && cat *.par2 > plain && rm *.par2", command);
    record("OMP_WAIT_POLICY=passive", command);
    shell_ok("cat *.par2 | cmp - plain");
    assert_true(count("region_begin kind=parallel .*name=\"par2\\+0x\\w+\" threads=2") >= 50);
}

/* A row of the table has a file, its kind, and later the line at fault and its number of tasks. */
static void outside_programs_print_the_same_and_have_their_tasks(void **state)
{
    (void)state;
    const char *folder = outside_material("planted");
    g_auto(GStrv) rows = g_strsplit(read_file(text_of("%s/cases.tsv", folder), NULL), "\n", -1);
    for (char **row = rows; *row != NULL; row++) {
        g_auto(GStrv) cell = g_strsplit(*row, "\t", -1);
        if (g_strv_length(cell) < 7 || !g_str_equal(cell[1], "openmp"))
            continue;
        const char *settings = "OMP_NUM_THREADS=2 OMP_WAIT_POLICY=passive";
        shell_ok("%s '%s/%s' -o program", compiler_for(cell[0]), folder, cell[0]);
        shell_ok("export %s; ./program > plain & emberline record --quiet -- ./program > recorded "
                 "&& wait $! && cmp plain recorded",
                 settings);
        const char *stats = report("stats");
        assert_int_equal(json_at(stats, "sparks.converted"), atoi(cell[6]));
        assert_int_equal(json_at(stats, "sparks.created"), atoi(cell[6]));
        if (!g_str_equal(cell[5], "-"))
            shell_ok("emberline stats --json trace.ember | jq -e 'any(.sites[]; .line == %s)'",
                     cell[5]);
    }
}

/* libgomp binds the first thread as it is loaded, which is before the recorder starts. */
static void bound_threads_keep_all_their_cpus(void **state)
{
    (void)state;
    require_program("taskset");
    if (g_get_num_processors() < 2)
        skip_because("this machine has one CPU");
    const char *const program = text_of("%s uneven", built("timed.c"));
    record("OMP_PROC_BIND=true", program);
    assert_int_equal(count("process_begin cpus=1"), 0);

    /* Here `record` has one CPU, and only the program's threads have more. */
    const char *const all = g_strchomp((char *)shell_ok("taskset -pc $$ | sed 's/.* //'"));
    record(text_of("taskset -c %d", atoi(all)),
           text_of("taskset -c %s env OMP_PROC_BIND=true %s", all, program));
    assert_true(count("info key=\"cpus\"") >= 1);
    assert_near(json_at(report("explain"), "cores"), 2, 0);
}

static void assert_later_runtime_is_seen(const char *command, const char *caller)
{
    assert_string_equal(record("", command), "22");
    assert_int_equal(count("task_sync with=team"), 2);
    assert_int_equal(count("unseen what=\"%s uses GOMP_novelty, which", caller), 1);
    assert_int_equal(count("unseen .*GOMP_\\w+,"), 1);
}

static void a_later_runtime_has_its_barriers_and_names_what_is_unknown(void **state)
{
    (void)state;
    const char *const compile = text_of("%s \"" PROGRAMS "future.c\"", compiler_for("future.c"));
    write_file("opener.c", "#include <dlfcn.h>\nint main(void) { return ((int (*)(void))"
                           "dlsym(dlopen(\"./plugin.so\", RTLD_LAZY), \"main\"))(); }");
    shell_ok("%s -DRUNTIME -shared -fPIC -o later.so && %s ./later.so -o program && "
             "%s -shared -fPIC ./later.so -o plugin.so && gcc opener.c -o opener",
             compile, compile, compile);
    assert_later_runtime_is_seen("./program", "The program");
    assert_later_runtime_is_seen("./opener", "plugin.so");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH(a_later_runtime_has_its_barriers_and_names_what_is_unknown, gcc),
        WITH(bound_threads_keep_all_their_cpus, gcc),
        WITH(each_plugin_keeps_its_own_runtime, gcc),
        WITH(gcc_code_on_libomp_is_recorded_once, gcc),
        WITH_BOTH(the_api_and_pthreads_share_the_trace),
        WITH_BOTH(variables_alone_record),
        WITH_BOTH(any_class_of_events_can_be_left_out),
        WITH(a_forbidden_tool_is_explained, clang),
        WITH(a_packaged_program_writes_the_same, gcc),
        WITH_BOTH(outside_programs_print_the_same_and_have_their_tasks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
