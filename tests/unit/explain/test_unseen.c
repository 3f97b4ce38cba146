/* A part of a run must never pass for the whole. */
#include "steps.h"

#define CHILD_IS_MISSING                                                                           \
    "5 1 unseen what=\"A child was not recorded.\" advice=\"Run it directly.\" missing=true\n"

static const char *const reports[] = {"stats", "explain", "graph", "check", "compare t.txt"};

static void every_report_names_what_is_missing(void **state)
{
    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(reports); i++) {
        const char *json = json_of(reports[i], CHILD_IS_MISSING, 10000);
        assert_string_equal(json_text_at(json, "unseen.0.what"), "A child was not recorded.");
        assert_string_equal(json_text_at(json, "unseen.0.advice"), "Run it directly.");
        assert_near(json_at(json, json_has(json, "after") ? "after.complete" : "complete"), 0, 0);
        assert_contains(words_of(reports[i]), "A child was not recorded. Run it directly.");
    }
    assert_lacks(words_of("check"), "sound");
}

static void exports_name_it_too(void **state)
{
    (void)state;
    write_trace("t.txt", CHILD_IS_MISSING, 10000);
    shell_ok(
        "emberline export t.txt -o t.json && emberline export t.txt --table unseen -o t.csv && "
        "emberline export t.txt --from 1us --to 2us -o cut.ember");
    assert_string_equal(json_text_at(read_file("t.json", NULL), "otherData.unseen.0.what"),
                        "A child was not recorded.");
    assert_contains(read_file("t.csv", NULL), "A child was not recorded.,Run it directly.,1");
    assert_near(json_at(shell_ok("emberline stats --json cut.ember"), "complete"), 0, 0);
}

static void only_what_ran_makes_a_trace_incomplete(void **state)
{
    (void)state;
    const struct {
        const char *lines, *what;
        bool complete;
    } cases[] = {
        {"5 1 unseen what=\"No waits.\"\n", "No waits.", true},
        {"5 1 info key=\"note\" value=\"No lines.\"\n", "No lines.", true},
        {"5 1 loss_begin\n9 1 loss_end count=3\n", "3 events were lost", false},
        {"5 1 loss_begin\n9 1 loss_end count=0\n", "does not say what a thread did", false},
        {"5 1 clock_sync offset_ns=0 error_ns=0 ranks=2\n", "lacks 1 of its job's ranks", false},
        {"5 2/1 process_begin cpus=2 command=\"q\"\n", "cut off", false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char *json = json_of("stats", cases[i].lines, 10000);
        assert_contains(json_text_at(json, "unseen.0.what"), cases[i].what);
        assert_near(json_at(json, "complete"), cases[i].complete, 0);
    }
    assert_near(json_at(json_of("stats", "5 1 cpu_enter\n", 10000), "unseen.#"), 0, 0);
}

/* 30 remarks, each made twice, come before the one that matters. */
static void repeats_are_one_and_the_list_is_bounded(void **state)
{
    (void)state;
    g_autoptr(GString) lines = g_string_new("0 1 cpu_enter\n");
    for (int i = 0; i < 60; i++)
        g_string_append_printf(lines, "1 1 unseen what=\"\\u001b[2J%d\"\n", i % 30);
    const char *json = json_of("stats", g_string_append(lines, CHILD_IS_MISSING)->str, 10000);
    assert_near(json_at(json, "unseen.#"), 1 + 12 + 1, 0);
    assert_string_equal(json_text_at(json, "unseen.0.what"), "A child was not recorded.");
    assert_contains(json_text_at(json, "unseen.13.what"), "18 more");
    assert_lacks(words_of("stats"), "\033");
}

static void a_wait_for_what_is_missing_is_unknown(void **state)
{
    (void)state;
    const char *const waits[] = {
        CHILD_IS_MISSING "1000 1 wait_begin reason=join\n9000 1 wait_end\n",
        "5 1 info key=\"ranks\" value=\"2\"\n1000 1 wait_begin reason=barrier\n9000 1 wait_end\n",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(waits); i++) {
        const char *json = json_of("explain", waits[i], 10000);
        assert_string_equal(json_text_at(json, "findings.0.cause"), "unknown");
        assert_share(json, "losses.unknown", 0.8);
        assert_false(json_has(json, "findings.0.predicted_elapsed_s"));
        assert_lacks(words_of("explain"), "wake");
    }
}

static void no_gain_is_promised_without_support(void **state)
{
    (void)state;
#define READS "1000 1 wait_begin reason=io\n9000 1 wait_end\n"
    assert_ns(json_of("explain", READS, 10000), "findings.0.predicted_elapsed_s", 2000);
    const char *const doubtful[] = {
        CHILD_IS_MISSING READS,
        "100 1 loss_begin\n600 1 loss_end count=0\n" READS,
        "0 1 info key=\"capabilities\" value=\"scheduling\"\n1000 1 cpu_leave\n9000 1 cpu_enter\n",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(doubtful); i++) {
        const char *json = json_of("explain", doubtful[i], 10000);
        assert_string_equal(json_text_at(json, "findings.0.cause"), "io");
        assert_false(json_has(json, "findings.0.predicted_elapsed_s"));
        assert_lacks(words_of("explain --cores 1"), "Gain:");
    }
}

/* A shell starts a child, and then becomes the program by exec. */
static const char *explain_endings(const char *child, const char *program)
{
    write_file("t.txt", text_of("emberline-text 1\n"
                                "0 1/1 process_begin cpus=2 command=\"sh\" pid=7\n"
                                "1 2/1 process_begin cpus=2 command=\"helper -x\" pid=8\n"
                                "2 2/1 process_end %s\n"
                                "3 1/1 process_end status=0 exec=true\n"
                                "3 3/1 process_begin cpus=2 command=\"p\" pid=7\n"
                                "9 3/1 process_end %s\n",
                                child, program));
    return words_of("explain");
}

static void a_bad_end_is_told_first(void **state)
{
    (void)state;
    assert_true(g_str_has_prefix(explain_endings("status=0", "status=139 signal=11"),
                                 "The program crashed with signal 11"));
    assert_true(g_str_has_prefix(explain_endings("status=0", "status=130 signal=2"),
                                 "The program was ended by signal 2"));
    assert_true(g_str_has_prefix(explain_endings("status=0", "status=3"),
                                 "The program failed with exit status 3"));
    const char *text = explain_endings("status=134 signal=6", "status=0");
    assert_contains(text, "The process `helper -x` crashed with signal 6");
    assert_lacks(text, "The program");
    assert_lacks(explain_endings("status=141 signal=13", "status=-1"), "The pro");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(every_report_names_what_is_missing),
        SCENARIO(exports_name_it_too),
        SCENARIO(only_what_ran_makes_a_trace_incomplete),
        SCENARIO(repeats_are_one_and_the_list_is_bounded),
        SCENARIO(a_wait_for_what_is_missing_is_unknown),
        SCENARIO(no_gain_is_promised_without_support),
        SCENARIO(a_bad_end_is_told_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
