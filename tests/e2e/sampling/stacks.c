/* Each function gets its share, under its true callers. Programs have -O2 and no frame pointers. */
#include "sampled.h"

#include <string.h>

#define FROM_MAIN "< main < .*_start$"
#define FROM_THREAD ".* < clone3?$"

/* What is left for reading the clock, starting and ending. */
#define SLACK 0.1

static void assert_shares(const char *command)
{
    record(command);
    assert_near(SUM("").seconds, 1.0, 0.15);
    assert_true(SUM("").count >= 20);
    assert_share("half < share_out" FROM_THREAD, 0.5, 0.02);
    assert_share("inlined_third\\* < holder < share_out" FROM_THREAD, 0.3, 0.02);
    assert_share("fifth < share_out" FROM_THREAD, 0.2, 0.02);
    assert_share("^(half|inlined_third|fifth)", 1, 2 * SLACK);
    assert_share("\\(broken\\)", 0, 0.01);
}

static void functions_get_their_shares(void **state)
{
    const char *const source = choose_source(state);
    assert_shares(SHAPES "shares");
    assert_contains(json_text_at(shell_ok("emberline profile --json t.ember"), "source"), source);
}

static void a_static_program_gets_them_too(void **state)
{
    choose_source(state);
    shell_ok("gcc -O2 -g -static -DSTATIC -pthread " PROGRAMS "shapes.c -o shapes");
    assert_shares("./shapes shares");
}

static void a_stripped_function_is_still_one_function(void **state)
{
    choose_source(state);
    const char *const start = shell_ok("strip " SHAPES "-o shapes && nm " SHAPES
                                       "| sed -n 's/^0*\\(.*\\) T work$/\\1/p' | tr -d '\\n'");
    record("./shapes work");
    assert_share(text_of("shapes\\+0x%s < .*libc_start_main < shapes\\+0x\\w+$", start), 1, SLACK);
}

static void cpp_fortran_and_rust_have_their_own_names(void **state)
{
    choose_source(state);
    require_program("g++");
    shell_ok("g++ -O2 -g -pthread " PROGRAMS "languages.cpp -o cpp");
    record("./cpp");
    assert_share("shop::Till<int>::count < " FROM_THREAD, 1, SLACK);
    require_program("gfortran");
    shell_ok("gfortran -O2 -fno-inline " PROGRAMS "languages.f90 -o fortran");
    record("./fortran");
    assert_share("count_coins < MAIN__ " FROM_MAIN, 1, SLACK);
    if (shell("rustc --version").status != 0)
        skip_because("this machine has no Rust compiler");
    shell_ok("rustc -O -g " PROGRAMS "languages.rs -o rust");
    record("./rust");
    assert_share("languages::shop::Till>?::count < " FROM_THREAD, 1, SLACK);
}

static void stacks_pass_through_libc_signals_and_the_vdso(void **state)
{
    choose_source(state);
    record(SHAPES "callback");
    assert_share("slow_compare < .*qsort.* " FROM_MAIN, 1, SLACK);
    record(SHAPES "handler");
    assert_share("work < on_signal < \\(signal\\) < .*raise < handler " FROM_MAIN, 1, SLACK);
    record(SHAPES "clock");
    assert_share("read_clock " FROM_MAIN, 1, SLACK);
}

static void a_frame_of_a_megabyte_hides_no_caller(void **state)
{
    choose_source(state);
    record(SHAPES "big-frame");
    assert_share("work < big_frame " FROM_MAIN, 1, SLACK);
}

static void plugins_that_share_an_address_are_told_apart(void **state)
{
    choose_source(state);
    shell_ok("for name in first other; do gcc -O2 -g -shared -fPIC -DNAME=$name " PROGRAMS
             "plugin.c -o $name.so; done");
    record(SHAPES "plugins ./first.so ./other.so");
    assert_share("first < run < plugins " FROM_MAIN, 0.75, 0.03);
    assert_share("other < run < plugins " FROM_MAIN, 0.25, 0.03);
}

/* Both programs lie at the same fixed address. */
static void a_fork_and_an_exec_are_followed(void **state)
{
    choose_source(state);
    shell_ok("gcc -O2 -g -no-pie -pthread " PROGRAMS "shapes.c -o before && "
             "gcc -O1 -g -no-pie -pthread -Dwork=later_work " PROGRAMS "shapes.c -o after");
    record("./before exec ./after work");
    assert_share("\\bwork < fork_and_exec " FROM_MAIN, 0.5, 0.05);
    assert_share("later_work " FROM_MAIN, 0.5, 0.05);
}

/* Without optimization every frame needs the frame pointer, which /proc does not show. */
static void only_a_sleep_that_no_wrapper_saw_is_sampled(void **state)
{
    choose_source(state);
    shell_ok("gcc -O0 -g -pthread " PROGRAMS "shapes.c -o unoptimized");
    const char *const commands[] = {SHAPES "sleeps", "./unoptimized sleeps"};
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        record(commands[i]);
        assert_near(
            SUM("< nap < sleeps " FROM_MAIN, .state = "asleep", .call = "nanosleep").seconds, 0.3,
            0.08);
        assert_near(SUM("known_nap", .state = "asleep").seconds, 0, 0);
        const char *const wait =
            shell_ok("emberline dump t.ember | grep 'wait_begin reason=sleep'");
        assert_contains(wait, "frame=\"known_nap\"");
        assert_contains(wait, "frame=\"main\"");
    }
}

static void system_time_goes_to_its_call(void **state)
{
    choose_source(state);
    record(SHAPES "kernel");
    assert_share("in_kernel < kernel " FROM_MAIN, 2.0 / 3, 0.05);
    assert_true(SUM("in_kernel", .state = "system", .call = "getrandom").seconds > 0.25);
    const double system_s = last_usage(EMBER_F_THREAD_USAGE_SYSTEM_NS) / 1e9;
    assert_true(system_s > 0.05); /* the kernel's own split rests on few ticks */
    assert_near(system_s + last_usage(EMBER_F_THREAD_USAGE_USER_NS) / 1e9, 0.6, 0.05);
}

/* perf hides that time from an ordinary user. */
static void a_little_time_in_the_kernel_has_stacks_too(void **state)
{
    choose_source(state);
    record(SHAPES "some-kernel");
    assert_share("some_kernel " FROM_MAIN, 1, 0.01);
}

/* The kernel's own count, by its tick, is the reference. */
static void frequent_calls_do_not_draw_the_samples(void **state)
{
    choose_source(state);
    record(SHAPES "many-calls");
    const double system_ns = last_usage(EMBER_F_THREAD_USAGE_SYSTEM_NS);
    assert_near(SUM("", .state = "system").seconds / SUM("").seconds,
                system_ns / (system_ns + last_usage(EMBER_F_THREAD_USAGE_USER_NS)), 0.15);
}

static void page_faults_go_to_their_code(void **state)
{
    choose_source(state);
    record(SHAPES "faults");
    assert_true(SUM("touch_pages < faults").faults > 0.9 * SUM("").faults);
    assert_in_range(SUM("").faults, 50000, 101000);
    assert_near(last_usage(EMBER_F_THREAD_USAGE_MINOR_FAULTS), 100000, 1000);
}

static void a_sample_lies_in_the_span_that_was_open(void **state)
{
    choose_source(state);
    record("$BUILD/tests/e2e/sampling/spans");
    assert_true(SUM("^left").count >= 4 && SUM("^right").count >= 4);
    assert_true(SUM("^left", .span = "left").seconds >= 0.98 * SUM("^left").seconds);
    assert_true(SUM("^right", .span = "right").seconds >= 0.98 * SUM("^right").seconds);
}

static void more_threads_than_cpus_are_sampled(void **state)
{
    choose_source(state);
    record(SHAPES "crowd");
    assert_share("^crowd_member" FROM_THREAD, 1, SLACK);
    const char *const threads = shell_ok("emberline profile --json --by thread t.ember");
    assert_true(json_at(threads, "threads.#") >= 32);
}

static void a_window_has_only_its_own_samples(void **state)
{
    choose_source(state);
    shell_ok("%s --samples 997 --duration 300ms -- " SHAPES "phases", recorder());
    read_samples();
    assert_share("fifth", 1, SLACK);
    shell_ok("%s --samples 997 --delay 700ms -- " SHAPES "phases", recorder());
    read_samples();
    assert_share("half", 1, SLACK);
    assert_true(SUM("").seconds < 0.45);
    shell_ok("EMBERLINE_KEEP=300ms %s --samples 997 -- " SHAPES "phases", recorder());
    read_samples();
    assert_share("half < phases " FROM_MAIN, 1, SLACK);
    assert_true(json_has(shell_ok("emberline profile --json t.ember"), "source"));
}

static void a_running_process_is_sampled(void **state)
{
    choose_source(state);
    shell_ok("%s " SHAPES "busy & sleep 0.2; %s --samples 997 --pid $! --duration 400ms; "
             "touch stop; wait $!",
             confined(), recorder());
    read_samples();
    assert_share("fifth < .*busy_thread" FROM_THREAD, 1, SLACK);
    assert_true(SUM("").seconds < 0.9);
}

static void no_stack_memory_reaches_the_trace(void **state)
{
    choose_source(state);
    record(SHAPES "secret");
    assert_share("work < secret", 1, SLACK);
    assert_lacks(shell_ok("emberline dump t.ember; strings t.ember"), "secretsecret");
}

static void the_rate_is_an_option_and_a_variable(void **state)
{
    choose_source(state);
    const char *const rate = "emberline dump t.ember | grep sample_rate";
    assert_contains(shell_ok("%s -- " SHAPES "work && %s", recorder(), rate), "\"99\"");
    assert_contains(shell_ok("EMBERLINE_SAMPLES=500 %s -- " SHAPES "work && %s", recorder(), rate),
                    "\"500\"");
    shell_ok("EMBERLINE_SAMPLES=500 %s --samples off -- " SHAPES "work", recorder());
    assert_lacks(shell_ok("emberline dump t.ember"), " sample ");
    assert_contains(shell_ok("emberline profile t.ember 2>&1 || true"), "turned off");

    const struct outcome variable = shell("EMBERLINE_SAMPLES=lots %s -- true", recorder());
    assert_int_equal(variable.status, 0);
    assert_contains(variable.err, "ignoring EMBERLINE_SAMPLES=lots");
    const struct outcome option = shell("%s --samples 10001 -- touch ran", recorder());
    assert_int_equal(option.status, 2);
    assert_contains(option.err, "up to 10000");
    shell_ok("test ! -e ran");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BY_BOTH(functions_get_their_shares),
        BY_BOTH(a_static_program_gets_them_too),
        BY_PTRACE(a_stripped_function_is_still_one_function),
        BY_BOTH(cpp_fortran_and_rust_have_their_own_names),
        BY_BOTH(stacks_pass_through_libc_signals_and_the_vdso),
        BY_BOTH(a_frame_of_a_megabyte_hides_no_caller),
        BY_BOTH(plugins_that_share_an_address_are_told_apart),
        BY_BOTH(a_fork_and_an_exec_are_followed),
        BY_PTRACE(only_a_sleep_that_no_wrapper_saw_is_sampled),
        BY_BOTH(system_time_goes_to_its_call),
        BY_BOTH(a_little_time_in_the_kernel_has_stacks_too),
        BY_BOTH(frequent_calls_do_not_draw_the_samples),
        BY_BOTH(page_faults_go_to_their_code),
        BY_BOTH(a_sample_lies_in_the_span_that_was_open),
        BY_BOTH(more_threads_than_cpus_are_sampled),
        BY_BOTH(a_window_has_only_its_own_samples),
        BY_BOTH(a_running_process_is_sampled),
        BY_BOTH(no_stack_memory_reaches_the_trace),
        BY_PTRACE(the_rate_is_an_option_and_a_variable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
