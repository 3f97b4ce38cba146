/* `explain` on real programs for Go, oneTBB and rayon, each with one fault. */
#include <string.h>

#include "support.h"

#define HERE "\"$SOURCE\"/tests/e2e/schedulers/"

static int marked_line(const char *file, const char *mark)
{
    return (int)g_ascii_strtoll(shell_ok("grep -n '// %s$' " HERE "%s", mark, file), NULL, 10);
}

static void require_two_cpus(void)
{
    if (g_get_num_processors() < 2)
        skip_because("this machine has only one CPU");
}

/* Runs ./program on two threads. Returns the path in `json` of its first finding, but for the time
 * that a busy machine took from it. */
static const char *explain(const char *fault, const char **json)
{
    const char *two = "GOMAXPROCS=2 RAYON_NUM_THREADS=2";
    assert_string_equal(shell_ok("%s emberline record -- ./program %s", two, fault),
                        shell_ok("%s ./program %s", two, fault));
    *json = shell_ok("emberline explain --json trace.ember");
    int index = 0;
    while (strcmp(json_text_at(*json, text_of("findings.%d.cause", index)), "preempted") == 0)
        index++;
    return text_of("findings.%d", index);
}

static void assert_found(const char *fault, const char *kind, int line, const char *advice)
{
    const char *json = NULL;
    const char *finding = explain(fault, &json);
    assert_string_equal(json_text_at(json, text_of("%s.kind", finding)), kind);
    if (line != 0)
        assert_near(json_at(json, text_of("%s.line", finding)), line, 0);
    assert_contains(json_text_at(json, text_of("%s.advice", finding)), advice);
}

static void build_go(const char *flags)
{
    require_program("go");
    shell_ok("GOCACHE=\"$BUILD/tests/e2e/schedulers/go\" go build %s -o program " HERE "faults.go",
             flags);
}

static void go_mutexes_channels_and_garbage_are_found_at_their_lines(void **state)
{
    (void)state;
    require_two_cpus();
    build_go("");
    assert_found("mutex", "lock", marked_line("faults.go", "mutex"), "mutex");
    assert_lacks(shell_ok("emberline profile trace.ember"), "broken");
    assert_found(
        "channel", "serial_code", 0,
        text_of("send on the channel at faults.go:%d", marked_line("faults.go", "channel")));

    const char *json = NULL;
    explain("garbage", &json);
    assert_true(json_at(json, "losses.gc") > 0.05);
    assert_contains(json, "GOGC");
}

static void a_stripped_go_program_gets_a_note(void **state)
{
    (void)state;
    build_go("-ldflags=-w");
    shell_ok("emberline record -- ./program mutex");
    assert_contains(shell_ok("emberline explain --json trace.ember"), "no debug information");
    assert_contains(shell_ok("emberline profile trace.ember"), "main.work");
}

static void tbb_work_that_is_serial_uneven_or_too_fine_is_told_apart(void **state)
{
    (void)state;
    require_two_cpus();
    require_program("g++");
    if (shell("pkg-config tbb").status != 0)
        skip_because("oneTBB is not installed");
    shell_ok("g++ -O1 -g -std=c++17 " HERE "faults.cpp -o program -ltbb");
    assert_found("serial", "serial_code", marked_line("faults.cpp", "serial"), "parallel_for");
    assert_found("uneven", "long_task", marked_line("faults.cpp", "uneven"), "grain size");
    assert_found("tiny", "tiny_tasks", marked_line("faults.cpp", "tiny"), "parallel_for");
}

static void rayon_work_that_is_serial_uneven_or_too_fine_is_told_apart(void **state)
{
    (void)state;
    require_two_cpus();
    require_program("cargo");
    if (shell("ls -d /usr/share/cargo/registry/rayon-1*").status != 0)
        skip_because("rayon is not installed");
    write_file("Cargo.toml", "[package]\nname = 'program'\nversion = '0.1.0'\nedition = '2021'\n"
                             "[[bin]]\nname = 'program'\npath = 'faults.rs'\n"
                             "[dependencies]\nrayon = '1'\n[profile.release]\ndebug = true\n");
    shell_ok("mkdir .cargo && cp " HERE "faults.rs .");
    write_file(".cargo/config.toml", "[source.crates-io]\nreplace-with = 'debian'\n"
                                     "[source.debian]\ndirectory = '/usr/share/cargo/registry'\n");
    shell_ok("target=\"$BUILD/tests/e2e/schedulers/rust\"; cargo build --release "
             "--offline --target-dir \"$target\" && cp \"$target/release/program\" .");
    assert_found("serial", "serial_code", marked_line("faults.rs", "work"), "par_iter");
    assert_found("uneven", "long_task", marked_line("faults.rs", "work"), "cannot split");
    assert_found("tiny", "tiny_tasks", marked_line("faults.rs", "tiny"), "with_min_len");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(go_mutexes_channels_and_garbage_are_found_at_their_lines),
        SCENARIO(a_stripped_go_program_gets_a_note),
        SCENARIO(tbb_work_that_is_serial_uneven_or_too_fine_is_told_apart),
        SCENARIO(rayon_work_that_is_serial_uneven_or_too_fine_is_told_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
