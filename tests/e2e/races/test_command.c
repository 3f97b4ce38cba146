/* The report of `emberline races`, its status, and what it says of a program that it cannot check.
 */
#include <stdlib.h>

#include "trial.h"

#define CURES PROGRAMS "cures.c"
#define RACES "OMP_NUM_THREADS=1 emberline races "

static double line_of(const char *text)
{
    return atof(shell_ok("grep -n -F '%s' " CURES, text));
}

static void each_race_has_its_lines_its_variable_and_its_cure(void **state)
{
    (void)state;
    static const char *const compilers[] = {"gcc", "clang"};
    for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++) {
        build(compilers[i], CURES);
        const struct outcome run = shell(RACES "--json -- ./program");
        assert_int_equal(run.status, 66);
        assert_contains(run.err, "the program's own output");
        write_file("report.json", run.out);
        assert_string_equal(
            shell_ok("jq -r '.races[] | \"\\(.variable) \\(.memory) \\(.cure)\"' report.json"),
            text_of("a block of 40 bytes allocated at cures.c:%g heap depend\n"
                    "result stack taskwait\ntotal global reduction\n"
                    "scratch stack private\nscratch stack private\n",
                    line_of("/* allocation */")));
        assert_near(json_at(run.out, "races.0.allocation.offset_bytes"), 3 * sizeof(int), 0);
        assert_true(json_at(run.out, "races.0.first.write") &&
                    !json_at(run.out, "races.0.second.write"));
        assert_string_equal(json_text_at(run.out, "races.0.first.name"), "count");
        assert_near(json_at(run.out, "races.0.first.line"), line_of("/* heap */"), 0);
        assert_near(json_at(run.out, "races.0.first.stack.1.line"), line_of("/* caller */"), 0);
        assert_near(json_at(run.out, "races.0.count"), 1, 0);
        assert_near(json_at(run.out, "races.1.first.spawn.line"), line_of("/* spawn */"), 0);
        assert_true(json_at(run.out, "races.2.count") >= 7);
    }
    const char *text = shell(RACES "./program").out;
    assert_true(g_str_has_prefix(text, "the program's own output\n5 races found.\n"));
    assert_contains(text, "| total += i;\n");
    assert_contains(text, "reduction(+:total)");
    assert_contains(text, text_of("called from cures.c:%g, in main", line_of("/* caller */")));
}

static void a_reduction_is_suggested_with_its_operator(void **state)
{
    (void)state;
    static const char *const compilers[] = {"gcc -O0", "clang -O1"};
    for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++) {
        build(compilers[i], PROGRAMS "updates.c -lm");
        races_of("./program", 1);
        assert_string_equal(
            shell_ok("jq -r '.races[] | \"\\(.first.line) \\(.advice | "
                     "capture(\"reduction[(](?<sign>.+):|^Both sides\").sign // \"none\")\"' "
                     "report.json"),
            shell_ok("awk '/cure:/ { print NR, $(NF - 1) }' " PROGRAMS "updates.c"));
    }
}

static void a_crash_and_a_forked_child_keep_their_races(void **state)
{
    (void)state;
    build("gcc", CURES);
    const struct outcome crash = shell(RACES "./program crash");
    assert_int_equal(crash.status, 66);
    assert_contains(crash.out, "5 races found before the program was killed.");
    assert_contains(shell(RACES "sh -c './program fork; ./program'").out, "6 races found.");
    assert_string_equal(shell_ok("mkdir tmp; TMPDIR=tmp " RACES "./program > out; ls tmp"), "");
    assert_contains(shell("./program").err, "emberline races -- PROGRAM");
}

static void suppressions_leave_races_out(void **state)
{
    (void)state;
    build("gcc", CURES);
    write_file("known", text_of("\xef\xbb\xbf# Known.\r\n\r\n Variable : scr*\r\nfunction:count\r\n"
                                "line:programs/cures.c:%g\r\nfile:ures.c",
                                line_of("total += i")));
    const char *report = shell(RACES "--json --suppressions known ./program").out;
    assert_near(json_at(report, "races.#"), 1, 0);
    assert_near(json_at(report, "suppressed"), 4, 0);
    assert_string_equal(json_text_at(report, "races.0.variable"), "result");

    write_file("known", "race:ures.c$\n");
    const struct outcome clean = shell(RACES "--suppressions known ./program");
    assert_int_equal(clean.status, 3);
    assert_contains(clean.out, "No races found.\n\nSuppressed: 5.");
    assert_int_equal(shell(RACES "--suppressions known ./program crash").status, 128 + 9);

    static const char *const bad_lines[] = {
        "total", "name:total", "file:", "line:a.c", "line:a.c:0", "\xff:a"};
    for (size_t i = 0; i < G_N_ELEMENTS(bad_lines); i++) {
        write_file("known", text_of("# Known.\nfile:a.c\n%s\n", bad_lines[i]));
        const struct outcome refused = shell(RACES "--suppressions known ./program");
        assert_int_equal(refused.status, 2);
        assert_contains(refused.err, "known, line 3: ");
        assert_string_equal(refused.out, "");
    }
}

static void expect_refusal(const char *build_line, const char *reason)
{
    shell_ok(WITH_FLAGS "%s -o program", build_line);
    const struct outcome run = shell(RACES "--json ./program");
    assert_int_equal(run.status, 1);
    assert_string_equal(run.out, "");
    assert_contains(run.err, reason);
    assert_contains(run.err, "$(pkg-config --cflags emberline-races)");
}

static void a_program_without_the_flags_is_never_called_clean(void **state)
{
    (void)state;
    write_file("main.c", "int main(void) { return 0; }\n");
    expect_refusal("cc main.c", "ran no code that is linked with the flags");
    expect_refusal("cc main.c $(pkg-config --libs emberline-races)", "not compiled with them");
    expect_refusal("gcc -fsanitize=thread main.c", "the compiler's own ThreadSanitizer");
    expect_refusal("clang -fsanitize=thread main.c", "the compiler's own ThreadSanitizer");
    expect_refusal(
        "cc -c $(pkg-config --cflags emberline-races) main.c && cc main.o "
        "-Wl,--no-as-needed -lgomp $(pkg-config --libs-only-L --libs-only-l emberline-races) "
        "-Wl,-rpath,$BUILD/libtrace/races",
        "before libemberline-races");
    assert_int_equal(shell(RACES "./missing").status, 127);
    assert_int_equal(shell(RACES).status, 2);
}

static void too_little_address_space_is_named(void **state)
{
    (void)state;
    build("cc", CURES);
    const struct outcome run = shell(RACES "sh -c 'ulimit -v 1000000; ./program'");
    assert_int_equal(run.status, 1);
    assert_contains(run.err, "raise `ulimit -v`");
}

static void a_library_is_checked_once_the_detector_is_preloaded(void **state)
{
    (void)state;
    build("cc -shared -fPIC -Dmain=run", CURES);
    write_file("main.c", "int run(int, char **);\nint main(void) { return run(0, 0); }\n");
    shell_ok("cc main.c ./program -o host");
    const struct outcome refused = shell(RACES "./host");
    assert_int_equal(refused.status, 1);
    const char *const advice = strstr(refused.err, "folder=");
    assert_non_null(advice);
    write_file("advice", advice);
    assert_contains(shell(WITH_FLAGS "sed s,PROGRAM,./host, advice | OMP_NUM_THREADS=1 sh").out,
                    "5 races found.");
}

static void a_checked_program_survives_being_recorded(void **state)
{
    (void)state;
    build("cc", CURES);
    const struct outcome run = shell("OMP_NUM_THREADS=2 emberline record -- ./program");
    assert_int_equal(run.status, 3);
    assert_contains(run.out, "the program's own output");
}

static void a_clean_report_names_what_it_did_not_check(void **state)
{
    (void)state;
    write_file("library.c", "int counter; void count(void) { counter++; }\n");
    write_file("main.c",
               "void count(void);\nint main(void) {\n#pragma omp parallel\ncount();\n}\n");
    shell_ok("cc -shared -fPIC library.c -o libcount.so");
    build("cc", "main.c $PWD/libcount.so");
    const char *text = shell_ok(RACES "./program");
    assert_true(g_str_has_prefix(text,
                                 "No races found.\n\nChecked the code of program on this input, "
                                 "with 1 parallel region."));
    assert_contains(text, "Not checked, as built without the flags: libcount.so.");
    assert_contains(text, "A parallel region had one thread.");
}

/* Only iterations 0 and 1 race. `advice` is what the report must suggest, or NULL if it finds them.
 */
static void check_loop(const char *schedule, uint32_t threads, const char *advice)
{
    static const char *const compilers[] = {"gcc", "clang"};
    write_file("main.c", text_of("int items[100];\nint main(void) {\n"
                                 "#pragma omp parallel for schedule(%s)\n"
                                 "for (int i = 0; i < 100; i++)\nitems[i == 1 ? 0 : i] = i;\n}\n",
                                 schedule));
    for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++) {
        build(compilers[i], "main.c");
        assert_string_equal(races_of("./program", threads), advice != NULL ? "" : "5 5\n");
        assert_contains(shell_ok("jq -c .unseen report.json"), advice != NULL ? advice : "[]");
    }
}

static void the_advice_on_loops_finds_a_race_within_a_chunk(void **state)
{
    (void)state;
    check_loop("static", 2, "OMP_NUM_THREADS=256");
    check_loop("static", 256, NULL);
    check_loop("dynamic, 8", 2, "schedule(dynamic, 1)");
    check_loop("dynamic, 1", 2, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(each_race_has_its_lines_its_variable_and_its_cure),
        SCENARIO(a_reduction_is_suggested_with_its_operator),
        SCENARIO(a_crash_and_a_forked_child_keep_their_races),
        SCENARIO(suppressions_leave_races_out),
        SCENARIO(a_program_without_the_flags_is_never_called_clean),
        SCENARIO(too_little_address_space_is_named),
        SCENARIO(a_library_is_checked_once_the_detector_is_preloaded),
        SCENARIO(a_checked_program_survives_being_recorded),
        SCENARIO(a_clean_report_names_what_it_did_not_check),
        SCENARIO(the_advice_on_loops_finds_a_race_within_a_chunk),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
