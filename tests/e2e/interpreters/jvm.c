/* A JVM's methods are sampled from outside, its pauses and locks are recorded through its tool
 * interface, and it prints what it would. Put another JDK first in PATH to test that one. */
#include <math.h>

#include "scene.h"

static void compile(void)
{
    require_program("javac");
    shell_ok("javac -J-XX:TieredStopAtLevel=1 -d . " SCENES "Scenes.java");
}

static void locks_have_their_java_lines_and_the_output_is_unchanged(void **state)
{
    (void)state;
    compile();
    const struct outcome plain = shell("java -Xcheck:jni Scenes waits");
    const struct outcome recorded =
        shell("emberline record -q -o t.ember -- java -Xcheck:jni Scenes waits");
    assert_int_equal(recorded.status, 0);
    assert_string_equal(recorded.out, plain.out);
    assert_string_equal(recorded.err, plain.err);

    /* Each waiter is held up for the 200 ms of the holder's sleep, and for a little more. */
    assert_near(waited_s("lock", line_with("Scenes.java", "the monitor")), 0.35, 0.17);
    assert_near(waited_s("lock", line_with("Scenes.java", "the lock")), 0.35, 0.17);
    assert_contains(shell_ok("emberline stats --json t.ember"), "\"Scenes.acquire\"");
}

static void pauses_agree_with_the_jvms_own_log(void **state)
{
    (void)state;
    compile();
    const char *const collectors[] = {"Serial", "G1"};
    for (size_t i = 0; i < G_N_ELEMENTS(collectors); i++) {
        shell_ok("emberline record -q -o t.ember -- java -XX:+Use%sGC -Xmn16m -Xlog:gc:gc.log "
                 "Scenes collect",
                 collectors[i]);
        const double logged_s = g_ascii_strtod(
            shell_ok("LC_ALL=C awk '/Pause/ {ms += $NF} END {print ms / 1000}' gc.log"), NULL);
        assert_true(logged_s > 0.01);
        assert_near(json_at(shell_ok("emberline stats --json t.ember"), "gc_s"), logged_s,
                    0.1 * logged_s);
    }
    const char *finding = finding_of_kind("collections");
    assert_contains(json_text_at(finding, "advice"), "emberline tune");
    assert_false(json_has(finding, "predicted_elapsed_s"));
}

/* The seconds that `profile` gives to a line of Scenes.java, with all that it calls. */
static double seconds_at(const char *comment)
{
    return g_ascii_strtod(
        shell_ok("emberline profile --by line --all --json t.ember | jq '[.lines[] | "
                 "select(.file == \"Scenes.java\" and .line == %d) | .total_s] | add // 0'",
                 line_with("Scenes.java", comment)),
        NULL);
}

#define TO_THE_START " < Scenes.compute < Scenes.main < JavaCalls::call_helper < .*[^)]$"

static void require_java_samples(void **state)
{
    choose_source(state);
#ifndef __x86_64__
    skip_because("Java frames are read only on x86-64");
#endif
    compile();
}

static void methods_get_their_shares_and_lines(void **state)
{
    require_java_samples(state);
    const char *const commands[] = {
        "java -Xint Scenes compute",
        "java -Xbatch -XX:TieredStopAtLevel=1 Scenes compute",
        "java -Xbatch -XX:-TieredCompilation -XX:+UseSerialGC Scenes compute",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        record(commands[i]);
        const struct sum all = SUM("Scenes.compute");
        const double heavy_s = SUM("^Scenes.mix < Scenes.heavy" TO_THE_START).seconds;
        const double light_s = SUM("^Scenes.mix < Scenes.light" TO_THE_START).seconds;
        assert_true(all.count > 10);
        const double error = 2 / sqrt(all.count); /* over four standard errors */
        assert_near(heavy_s / all.seconds, 0.75, error);
        assert_near((heavy_s + light_s) / all.seconds, 1, 0.15);
        assert_near(seconds_at("the loop") / all.seconds, 1, 0.15);
        assert_near(seconds_at("three quarters") / all.seconds, 0.75, error);
    }
}

static void a_deep_stack_keeps_its_innermost_calls(void **state)
{
    require_java_samples(state);
    record("java Scenes descend");
    const double all_s = SUM("Scenes.mix").seconds;
    assert_true(all_s > 0);
    assert_near(SUM("^Scenes.mix < Scenes.(heavy|light) < Scenes.compute( < Scenes.descend){500}.*"
                    "[(]cut[)]")
                        .seconds /
                    all_s,
                1, 0.15);
}

/* The addition is one instruction, inlined from the JDK, with no call or safepoint near it. */
static void an_inlined_atomic_has_the_line_that_calls_it(void **state)
{
    require_java_samples(state);
    record("java -Xbatch Scenes count");
    const double all_s = SUM("Scenes.add").seconds;
    assert_true(SUM("AtomicLong.addAndGet < Scenes.add < ").seconds > all_s / 2);
    assert_true(seconds_at("the shared counter") > all_s / 2);
}

static void entering_a_monitor_is_on_the_line_of_synchronized(void **state)
{
    require_java_samples(state);
    record("java -Xint Scenes contend");
    const double entering_s = SUM("InterpreterRuntime::monitorenter < Scenes.takeTurns").seconds;
    if (entering_s == 0)
        skip_because("the threads never met at the monitor");
    assert_true(seconds_at("the busy monitor") > 0.99 * entering_s);
}

static void an_unknown_jvm_gives_native_stacks_and_a_note(void **state)
{
    choose_source(state);
#ifndef __x86_64__
    skip_because("its generated code is for x86-64");
#endif
    const char *const tables[] = {"", "-DTABLES='(void *)8'", "-DTABLES=strings"};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        shell_ok("gcc -O1 %s " SCENES "odd_jvm.c -o odd", tables[i]);
        record("./odd");
        assert_true(SUM("^[(]generated code[)]").seconds > 0);
        assert_true(SUM("^JNI_CreateJavaVM < main < ").seconds > 0);
        assert_contains(shell_ok("emberline stats --json t.ember"), "OpenJDK 17 to 25");
    }
}

/* Here a compiler and a collector are busy beside two threads of the program's, on 64 CPUs. */
static void service_threads_are_no_cores(void **state)
{
    (void)state;
    const char *const names[] = {"java", "pool-1-thread-1", "C2 CompilerThre", "G1 Conc#0"};
    g_autoptr(GString) text =
        g_string_new("emberline-text 1\n0 1 process_begin cpus=64 command=\"java\"\n");
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        g_string_append_printf(text, "0 %zu thread_begin\n0 %zu thread_name name=\"%s\"\n", i + 1,
                               i + 1, names[i]);
    g_string_append(text, "1000000 1 process_end status=0\n");
    write_file("t.txt", text->str);
    assert_int_equal(json_at(shell_ok("emberline stats --json t.txt"), "cores"), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(locks_have_their_java_lines_and_the_output_is_unchanged),
        SCENARIO(pauses_agree_with_the_jvms_own_log),
        BY_BOTH(methods_get_their_shares_and_lines),
        BY_PTRACE(a_deep_stack_keeps_its_innermost_calls),
        BY_BOTH(an_inlined_atomic_has_the_line_that_calls_it),
        BY_PTRACE(entering_a_monitor_is_on_the_line_of_synchronized),
        BY_PTRACE(an_unknown_jvm_gives_native_stacks_and_a_note),
        SCENARIO(service_threads_are_no_cores),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
