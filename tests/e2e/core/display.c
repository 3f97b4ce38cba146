/* Text from a trace stays text, and reports fit a terminal. */
#include "traces.h"

#include "base/escape.h"

/* Puts a label, as it is written between quotes, in every place that has one. */
static void write_labelled(const char *label)
{
    GString *lines = g_string_new("0 1 process_begin cpus=1 command=@ host=@\n"
                                  "0 1 info key=note value=@\n"
                                  "0 1 thread_name name=@\n"
                                  "0 1 task_spawn task=1 name=@ file=@ line=1\n"
                                  "0 1 task_run task=1\n"
                                  "1 1 span_begin name=@\n"
                                  "2 1 mark text=@\n"
                                  "3 1 counter name=@ value=1\n"
                                  "4 1 span_end\n"
                                  "5 1 task_done task=1\n"
                                  "9 1 process_end status=0\n");
    g_string_replace(lines, "@", text_of("\"%s\"", label), 0);
    write_trace(lines->str);
    g_string_free(lines, TRUE);
}

static void assert_harmless(const char *text)
{
    assert_true(g_utf8_validate(text, -1, NULL));
    for (; *text != '\0'; text = g_utf8_next_char(text)) {
        const gunichar character = g_utf8_get_char(text);
        assert_true(character == '\n' || (!g_unichar_iscntrl(character) && character != 0x202e));
    }
}

static void control_characters_never_reach_a_terminal(void **state)
{
    (void)state;
    write_labelled("\\u001b[2J\\u0007\\r\\u009b\\u202e\\udcff\\b");
    const char *const commands[] = {"stats", "stats --json", "dump",           "dump --json",
                                    "check", "explain",      "explain --json", "graph"};
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        assert_harmless(shell_ok("emberline %s t.txt 2>&1", commands[i]));
    write_trace("0 1 \033[2J\n");
    assert_harmless(shell("emberline stats t.txt").err);
    assert_harmless(shell("emberline stats \"$(printf 'a\\033[2Jb')\"").err);
}

static void valid_text_passes_and_bad_bytes_are_escaped(void **state)
{
    (void)state;
    write_labelled("日本😀\\udcff");
    assert_contains(shell_ok("LC_ALL=C emberline stats t.txt"), "日本😀\\xff");
    assert_contains(shell_ok("emberline dump t.txt"), "\"日本😀\\udcff\"");
}

static void a_json_parser_gets_the_label_back(void **state)
{
    (void)state;
    write_labelled("a,\\\"b\\\" \\\\ <c>\\n日");
    assert_string_equal(shell_ok("emberline stats --json t.txt | jq -j '.sites[0].name'"),
                        "a,\"b\" \\ <c>\n日");
}

static void reports_fit_80_columns(void **state)
{
    (void)state;
    g_autofree char *word = g_strnfill(60, 'w');
    write_labelled(text_of("日本語%s %s %s", word, word, word));
    const char *const commands[] = {"stats t.txt",  "--help",
                                    "stats --help", "dump --help",
                                    "check --help", ("stats " CONFORMANCE "/every-event.txt")};
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        g_auto(GStrv) lines = g_strsplit(shell_ok("emberline %s", commands[i]), "\n", -1);
        for (char **line = lines; *line != NULL; line++)
            if (escape_width(*line) > 80)
                fail_msg("too wide: %s", *line);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(control_characters_never_reach_a_terminal),
        SCENARIO(valid_text_passes_and_bad_bytes_are_escaped),
        SCENARIO(a_json_parser_gets_the_label_back),
        SCENARIO(reports_fit_80_columns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
