/* The exports for other programs, each read back by such a program. */
#include "support.h"

#define EXAMPLE "$SOURCE/tests/e2e/export/example.txt"
#define LOGS "$SOURCE/tests/e2e/ghc/logs/"
#define READ_BACK "python3 $SOURCE/tests/e2e/export/read_back.py "

static const char *const forms[] = {"json", "pftrace", "sqlite", "csv"};

static void agree_with_stats(const char *arguments)
{
    const char *expected =
        shell_ok("emberline stats --json %s > t.stats && " READ_BACK "t.stats", arguments);
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++)
        assert_string_equal(shell_ok("emberline export %s -o t.%s && " READ_BACK "t.%s", arguments,
                                     forms[i], forms[i]),
                            expected);
}

static void every_form_agrees_with_stats(void **state)
{
    (void)state;
    shell_ok("EMBERLINE_TRACE=a.ember $BUILD/samples/fibonacci -j 2 18 8");
    shell_ok("EMBERLINE_TRACE=b.ember $BUILD/samples/fibonacci -j 2 16 8");
    agree_with_stats("a.ember b.ember");
    agree_with_stats(LOGS "spans.eventlog");
    agree_with_stats(EXAMPLE " --from 500ns --to 4100ns");
}

static void timelines_have_names_flows_counters_and_marks(void **state)
{
    (void)state;
    for (size_t i = 0; i < 2; i++) {
        const char *line = text_of("-o t.%s && " READ_BACK "t.%s details", forms[i], forms[i]);
        assert_string_equal(shell_ok("emberline export " EXAMPLE " %s", line),
                            "{\"counters\": [[300, \"queue\", -5]], "
                            "\"flows\": [[0, 0], [1000, 1200]], \"marks\": [[2500, \"half way\"]], "
                            "\"names\": [\"example\", \"first\", \"thread 2\"]}\n");
        assert_contains(shell_ok("emberline export " EXAMPLE " --from 1100ns %s", line),
                        "{\"counters\": [[1100, \"queue\", -5]], \"flows\": [], ");
    }
}

/* The numbers are those of perfetto_trace.proto, as Perfetto publishes it. */
static void perfetto_has_the_published_field_numbers(void **state)
{
    (void)state;
    shell_ok("emberline export " EXAMPLE " -o t.pftrace");
    assert_contains(shell_ok("protoc --decode_raw < t.pftrace | tr -s ' \\n' ' '"),
                    "1 { 10: 1 13: 1 } 1 { 50: \"x");
    const char *raw =
        shell_ok(READ_BACK "t.pftrace inflated | protoc --decode_raw | tr -s ' \\n' ' '");
    assert_contains(raw, "1 { 10: 1 13: 2 60 { 1: 1 3 { 1: 1 6: \"example\" } } }");
    assert_contains(raw, "60 { 1: 2 4 { 1: 1 2: 2 5: \"first\" } }");
    assert_contains(raw, " 2: \"queue\" 5: 1 8: \"\" }");
    assert_contains(raw, "12 { 1 { 1: 1 2: \"task\" } }");
    assert_contains(raw, "12 { 2 { 1: 1 2: \"spawn\" } }");
    assert_contains(raw, "12 { 3 { 1: 1 2: \"label\" } }");
    assert_contains(raw, " 2: \"example.c\" 3: \"left\" 4: 7 }");
    assert_true(g_regex_match_simple("10: 1 13: 2 11 { 9: 1 11: 3 3: 1 10: \\d+ 34: \\d+ "
                                     "4 { 1: 2 3: 2 } 47: 0x0*2 } 8: 1200 }",
                                     raw, 0, 0));
    assert_contains(raw, "11 { 9: 2 11: 3 } 8: 5000 }");
    assert_true(g_regex_match_simple("11 { 9: 3 11: 3 3: \\d+ 23: \"half way\" }", raw, 0, 0));
    assert_contains(raw, " 30: 18446744073709551611 }");
}

/* The lengths lie around those at which a size in a protocol buffer takes another byte. Together
 * the marks fill several blocks. */
static void marks_of_any_length_stay_whole(void **state)
{
    (void)state;
    static const uint32_t lengths[] = {1, 100, 110, 115, 120, 127, 128, 16360, 16384, 65535};
    g_autoptr(GRand) noise = g_rand_new_with_seed(1);
    g_autoptr(GString) trace = g_string_new("emberline-text 1\n");
    g_autoptr(GString) expected = g_string_new("\"marks\": [");
    for (uint32_t i = 0; i < 4 * G_N_ELEMENTS(lengths); i++) {
        g_autoptr(GString) text = g_string_new(NULL);
        while (text->len < lengths[i / 4])
            g_string_append_c(text, (char)g_rand_int_range(noise, 'a', 'z' + 1));
        g_string_append_printf(trace, "%u 1 mark text=%s\n", i, text->str);
        g_string_append_printf(expected, "%s[%u, \"%s\"]", i > 0 ? ", " : "", i, text->str);
    }
    write_file("t.txt", trace->str);
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        shell_ok("emberline export t.txt -o t.%s", forms[i]);
        assert_non_null(strstr(shell_ok(READ_BACK "t.%s details", forms[i]), expected->str));
    }
}

/* These forms are written by a second thread, whose errno is its own. */
static void a_failed_write_names_its_cause(void **state)
{
    (void)state;
    shell_ok("EMBERLINE_TRACE=a.ember $BUILD/samples/fibonacci -j 2 20 4");
    const char *said = shell_ok("for form in json pftrace csv; do ln -s /dev/full full.$form; "
                                "! emberline export a.ember -o full.$form 2>&1 || exit; done");
    assert_contains(said, "full.json: No space left on device");
    assert_contains(said, "full.pftrace: No space left on device");
    assert_contains(said, "full.csv: No space left on device");
}

/* The list of tables then lies far from the start of the file. */
static void a_large_database_can_be_replaced(void **state)
{
    (void)state;
    shell_ok("EMBERLINE_TRACE=a.ember $BUILD/samples/fibonacci -j 2 23 4 && "
             "emberline export a.ember -o t.sqlite && emberline export " EXAMPLE " -o t.sqlite");
    assert_string_equal(shell_ok("sqlite3 t.sqlite 'SELECT count(*) FROM tasks'"), "3\n");
}

static void slices_that_overlap_are_split_to_nest(void **state)
{
    (void)state;
    write_file("t.txt", "emberline-text 1\n"
                        "0 1 task_spawn task=1 name=\"outer\"\n"
                        "0 1 task_run task=1\n"
                        "1000 1 task_run task=2\n"
                        "1000 2 task_spawn task=2 name=\"inner\"\n"
                        "2000 1 task_done task=1\n"
                        "5000 1 task_done task=2\n");
    agree_with_stats("t.txt");
    assert_string_equal(
        shell_ok("jq -c '.traceEvents[] | select(.ph == \"X\" and .cat == \"task\") "
                 "| [.name, .ts, .dur, .args.continued]' t.json"),
        "[\"inner\",1,1,null]\n[\"outer\",0,2,null]\n[\"inner\",2,3,true]\n");
    assert_string_equal(shell_ok("sqlite3 t.sqlite 'SELECT name, duration_ns FROM runs'"),
                        "outer|2000\ninner|4000\n");
}

static const char *query(const char *sql)
{
    return shell_ok("sqlite3 t.sqlite \"%s\"", sql);
}

static void tables_hold_the_example(void **state)
{
    (void)state;
    shell_ok("emberline export " EXAMPLE " -o t.sqlite");
    assert_string_equal(query("SELECT * FROM trace"), "0|6000|6000|2|0|1|0\n");
    assert_string_equal(query("SELECT * FROM processes"), "1|example||||2|0\n");
    assert_string_equal(query("SELECT * FROM threads"),
                        "1|1|first||1|0|6000|6000|4000|0|0|2000|0|0|0|0|1|0|0\n"
                        "1|2|||1|0|6000|6000|3500|0|2200|0|300|0|0|0|1|1|0\n");
    assert_string_equal(query("SELECT * FROM tasks ORDER BY task"),
                        "1|1|1|main|||spark|converted|1|0|0|6000|4000|0\n"
                        "1|2|2|left|example.c|7|spark|converted|1|1000|1200|5000|3500|1\n"
                        "1||3|right|example.c|8|spark|fizzled|1|1000||||0\n");
    assert_string_equal(query("SELECT * FROM sites WHERE kind = 'span'"),
                        "span|set-up|example.c|3|1|600|600|600|600|600\n");
    assert_string_equal(query("SELECT * FROM waits"), "1|1|3000|5000|2000||example.c|9|join|\n");
    assert_string_equal(query("SELECT * FROM collections"), "1|2|4000|4300|300||||thread|1\n");
    assert_string_equal(query("SELECT kind, from_task, to_task, bytes, critical FROM edges "
                              "WHERE 2 IN (from_task, to_task) ORDER BY kind"),
                        "join|2|1|64|1\nspawn|1|2|0|1\n");
    assert_string_equal(query("SELECT sum(work_ns), sum(critical_ns) FROM nodes"), "7500|5500\n");
    assert_contains(query("EXPLAIN QUERY PLAN SELECT * FROM runs WHERE task = 2"), "INDEX");

    shell_ok("emberline export " EXAMPLE " --table Marks -o t.csv");
    assert_string_equal(read_file("t.csv", NULL),
                        "process,thread,time_ns,text\n1,2,2500,half way\n");
}

static void the_documented_queries_run(void **state)
{
    (void)state;
    const char *answers = shell_ok("emberline export " EXAMPLE " -o t.sqlite && "
                                   "sed -n '/^```sql/,/^```$/{/^```/!p}' $SOURCE/docs/queries.md | "
                                   "sqlite3 -bail t.sqlite");
    assert_contains(answers, "left|example.c|7|3500\n");
    assert_contains(answers, "join|example.c|9|1|2000\n");
}

static const char *graph_sums(const char *options)
{
    return shell_ok("emberline export run.ember %s -o t.dot && dot -Tdot_json t.dot | jq -c '"
                    "def sum(f): map(f | tonumber) | add; "
                    "{nodes: (.objects | length), "
                    "tasks: (.objects | map(select(.kind == \"task\")) | sum(.count)), "
                    "work: (.objects | sum(.work_ns)), span: (.objects | sum(.critical_ns)), "
                    "bytes: (.edges | sum(.bytes))}'",
                    options);
}

static void dot_agrees_with_graph(void **state)
{
    (void)state;
    shell_ok("EMBERLINE_TRACE=run.ember $BUILD/samples/fibonacci -j 2 16 8");
    const char *graph = shell_ok("emberline graph --json run.ember");
    const char *const sums[] = {graph_sums(""), graph_sums("--fold-above 10")};
    assert_true(json_at(sums[0], "nodes") >= json_at(graph, "tasks"));
    assert_true(json_at(sums[1], "nodes") <= 10);
    for (size_t i = 0; i < G_N_ELEMENTS(sums); i++) {
        assert_near(json_at(sums[i], "tasks"), json_at(graph, "tasks"), 0);
        assert_near(json_at(sums[i], "bytes"), json_at(graph, "bytes"), 0);
        assert_near(json_at(sums[i], "work"), json_at(graph, "work_s") * 1e9, 0.5);
        assert_near(json_at(sums[i], "span"), json_at(graph, "span_s") * 1e9, 0.5);
    }
    assert_string_equal(
        shell_ok("emberline export " EXAMPLE " -o t.dot && dot -Tdot_json t.dot | "
                 "jq -c '[.edges[] | select(.critical and .color == \"#d62728\" and "
                 "(.bytes == \"64\" or .kind == \"spawn\")).kind] | unique'"),
        "[\"join\",\"spawn\"]\n");
    assert_contains(
        shell_ok("emberline export " LOGS "sparks.eventlog -o t.dot && dot -Tsvg t.dot"),
        "thread 0");
}

static void names_stay_text(void **state)
{
    (void)state;
    /* The same in the text form and in JSON. */
    const char *name = "\"a,b;\\\"c\\\" \\\\N\\n<b>&amp;'); DROP TABLE marks;-- 日本語 🔥\"";
    g_autofree char *long_name = g_strnfill(4000, '&');
    write_file("t.txt", text_of("emberline-text 1\n"
                                "0 1 task_spawn task=18446744073709551615 name=%s file=\"%s\"\n"
                                "0 1 task_run task=18446744073709551615\n"
                                "1 1 mark text=%s\n"
                                "2 1 mark text=\"bad \xff byte\"\n"
                                "3 1 mark text=\"=1+1\"\n"
                                "4 1 mark text=\" @SUM(A1)\"\n"
                                "9 1 task_done task=18446744073709551615\n",
                                name, long_name, name));
    agree_with_stats("t.txt");
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        const char *guard = g_str_equal(forms[i], "csv") ? "'" : "";
        assert_contains(shell_ok(READ_BACK "t.%s details", forms[i]),
                        text_of("[[1, %s], [2, \"bad \\\\xff byte\"], [3, \"%s=1+1\"], "
                                "[4, \"%s @SUM(A1)\"]]",
                                name, guard, guard));
    }
    const char *drawn = shell_ok("emberline export t.txt -o t.dot && dot -Tjson t.dot | "
                                 "jq -r '.objects[]._ldraw_[].text // empty'");
    assert_contains(drawn, "a,b;\"c\" \\N\n<b>&amp;'); DROP TABLE marks;-- 日本語 🔥\n");
    assert_contains(drawn, long_name);
}

static void the_locale_changes_nothing(void **state)
{
    (void)state;
    require_program("localedef");
    write_file("comma", "LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \".\"\ngrouping 3\n"
                        "END LC_NUMERIC\n");
    shell("localedef -c -i ./comma ./xx_XX");
    const char *locale = "LOCPATH=$PWD LC_ALL= LC_NUMERIC=xx_XX";
    if (!g_str_equal(shell("%s /usr/bin/printf %%.1f 1", locale).out, "1,0"))
        skip_because("localedef made no locale with a decimal comma");
    const char *const texts[] = {"json", "csv", "dot"};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        shell_ok("%s emberline export " EXAMPLE " -o a.%s && LC_ALL=C emberline export " EXAMPLE
                 " -o b.%s && cmp a.%s b.%s",
                 locale, texts[i], texts[i], texts[i], texts[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(every_form_agrees_with_stats),
        SCENARIO(timelines_have_names_flows_counters_and_marks),
        SCENARIO(perfetto_has_the_published_field_numbers),
        SCENARIO(marks_of_any_length_stay_whole),
        SCENARIO(a_failed_write_names_its_cause),
        SCENARIO(a_large_database_can_be_replaced),
        SCENARIO(slices_that_overlap_are_split_to_nest),
        SCENARIO(tables_hold_the_example),
        SCENARIO(the_documented_queries_run),
        SCENARIO(dot_agrees_with_graph),
        SCENARIO(names_stay_text),
        SCENARIO(the_locale_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
