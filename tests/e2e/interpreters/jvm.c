/* A JVM's pauses and locks are recorded through its tool interface, and it prints what it would. */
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
        SCENARIO(service_threads_are_no_cores),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
