/* What `profile` adds up, and how it says so. */
#include "analysis/profile/profile.h"
#include "profiles.h"

#define MAIN "frame=main file=/src/a.c line=30 module=/bin/a\n"
#define SOLVE(line) "frame=solve file=/src/a.c line=" #line " module=/bin/a "
#define LIBC(name) "frame=" #name " module=/lib/libc.so.6 system=true "

/* 10,000 ns: solve has 5,000 by itself and is on the stack for 9,000, twice over for 1,000. */
/* clang-format off */
static const char lines[] =
    "0 1/1 process_begin cpus=2 command=\"/bin/a big\" pid=70\n"
    "0 1/1 info key=sampler value=perf\n"
    "0 1/1 info key=sample_rate value=97\n"
    "0 2/1 process_begin cpus=2 command=b\n"
    "0 2/1 info key=sampler value=ptrace\n"
    "0 1/2 thread_name name=helper\n"
    "10 1/1 sample duration_ns=3000 " SOLVE(10) MAIN
    "20 1/1 sample duration_ns=1000 " SOLVE(11) SOLVE(12) MAIN
    "30 1/2 sample duration_ns=1000 " SOLVE(10) "unwind=broken\n"
    "40 1/2 sample duration_ns=2500 state=system call=write " LIBC(write) SOLVE(13) MAIN
    "45 1/2 sample duration_ns=0 state=fault faults=64 " SOLVE(11) MAIN
    "50 1/1 sample duration_ns=1500 frame=dot file=/src/v.h line=3 inlined=true " SOLVE(10) MAIN
    "60 2/1 sample duration_ns=1000\n"
    "70 1/1 sample duration_ns=9 state=asleep call=read " LIBC(read) MAIN
    "80 1/1 process_end status=0\n"
    "80 2/1 process_end status=0\n";
/* clang-format on */

static void functions_have_self_total_and_charged_time(void **state)
{
    (void)state;
    write_trace(lines);
    const char *json = profile_of("");
    assert_string_equal(self_times(json, "functions"),
                        "solve=5000 write=2500 dot=1500 (no stack)=1000");
    assert_count(json, "samples", 6);
    assert_count(json, "rate", 97);
    assert_string_equal(json_text_at(json, "source"), "perf+ptrace");
    assert_ns(json, "total_s", 10000);
    assert_ns(json, "broken_s", 2000);
    assert_count(json, "broken_samples", 2);

    assert_ns(json, "functions.0.total_s", 9000);
    assert_ns(json, "functions.0.charged_s", 7500);
    assert_count(json, "functions.0.line", 10);
    assert_count(json, "functions.0.page_faults", 64);
    assert_string_equal(json_text_at(json, "functions.0.file"), "/src/a.c");
    assert_string_equal(json_text_at(json, "functions.0.module"), "/bin/a");
    assert_ns(json, "functions.1.system_s", 2500);
    assert_false(json_has(json, "functions.1.file") || json_has(json, "functions.1.line"));
    assert_count(json, "functions.#", 5);
    assert_string_equal(json_text_at(json, "functions.4.name"), "main");
    assert_ns(json, "functions.4.total_s", 8000);
}

static void lines_threads_processes_and_calls_divide_the_same_time(void **state)
{
    (void)state;
    write_trace(lines);
    const char *json = profile_of("");
    assert_string_equal(self_times(json, "lines"),
                        "solve=4000 write=2500 dot=1500 (no stack)=1000 solve=1000");
    assert_ns(json, "lines.0.total_s", 5500);
    assert_ns(json, "threads.0.self_s", 5500);
    assert_ns(json, "threads.1.self_s", 3500);
    assert_string_equal(json_text_at(json, "threads.1.name"), "helper");
    assert_string_equal(json_text_at(json, "threads.1.function"), "solve");
    assert_ns(json, "processes.0.self_s", 9000);
    assert_count(json, "processes.0.pid", 70);
    assert_ns(json, "processes.1.self_s", 1000);
    assert_string_equal(self_times(json, "calls"), "write=2500");
}

static void functions_of_one_name_in_two_files_stay_apart(void **state)
{
    (void)state;
    write_trace("1 1 sample duration_ns=2 frame=init file=a.c\n"
                "2 1 sample duration_ns=1 frame=init file=b.c\n");
    assert_functions("", "init=2 init=1");
}

static const char *tree_below(const struct callgraph *graph, uint32_t parent)
{
    const char *text = "";
    for (uint32_t at = graph->nodes.items[parent].first_child; at != 0;
         at = graph->nodes.items[at].next_sibling) {
        const struct callgraph_node *node = &graph->nodes.items[at];
        assert_int_equal(node->parent, parent);
        assert_int_equal(node->depth, graph->nodes.items[parent].depth + 1);
        text = text_of("%s[%s %d%s]", text, graph->functions.items[node->function].name,
                       (int)node->total_ns, tree_below(graph, at));
    }
    return text;
}

static void the_tree_has_each_chain_of_calls_once(void **state)
{
    (void)state;
    ember_trace *trace = trace_from_text(lines);
    struct trace_metadata *metadata = metadata_create(trace, NULL, NULL);
    struct profile *profile =
        profile_create(metadata, &(struct profile_options){.range = range_whole(trace)}, NULL);
    assert_int_equal(profile->graph->nodes.items[0].total_ns, 10000);
    assert_string_equal(tree_below(profile->graph, 0),
                        "[(broken stack) 1000[solve 1000]][(no stack) 1000]"
                        "[main 8000[solve 8000[dot 1500][solve 1000][write 2500]]]");
    profile_destroy(profile);
    metadata_destroy(metadata);
}

static void the_terminal_leads_with_the_answer(void **state)
{
    (void)state;
    write_trace(lines);
    const char *text = shell_ok("emberline profile t.txt | tr -s ' \\n' ' '");
    assert_true(g_str_has_prefix(text, "75.0% of the running time is in solve (a.c:10) and the "
                                       "system code that it calls. 10.0us of CPU time, from 6"));
    assert_contains(text, "solve 5.00us 50.0% 0 64 90.0% a.c:10");
    assert_contains(text, "a.c:13 2.50us 25.0% solve");
    assert_contains(text, "20.0% of the time has a stack that is broken");
    assert_contains(shell_ok("emberline profile t.txt --by Line | tr -s ' '"),
                    "a.c:10 4.00us 40.0%");
    assert_contains(shell_ok("emberline profile t.txt --by thread | tr -s ' '"),
                    "1/2 helper 3.50us");
    assert_contains(shell_ok("emberline profile t.txt --by process | tr -s ' '"),
                    "1 /bin/a big 9.00us");
}

static void system_code_with_no_time_of_its_own_needs_all(void **state)
{
    (void)state;
    write_trace("1 1 sample duration_ns=1 frame=main frame=_start system=true\n");
    const char *text = shell_ok("emberline profile t.txt");
    assert_lacks(text, "_start");
    assert_contains(text, "and 1 more");
    assert_contains(shell_ok("emberline profile t.txt --all"), "_start");
}

static void hostile_names_stay_text_within_80_columns(void **state)
{
    (void)state;
    g_autofree char *name = g_strnfill(300, 'x');
    write_trace(text_of("0 1 info key=sampler value=\"\\u001b[2J\"\n"
                        "0 1 span_begin name=\"\\u001b%s\"\n"
                        "1 1 sample duration_ns=9223372036854775807 faults=1 state=system "
                        "call=\"\\u001b\" frame=\"\\u001b%s\" file=\"\\u001b.c\" line=1\n"
                        "2 1 sample duration_ns=18446744073709551615 frame=\"\\udcff\"\n",
                        name, name));
    const char *const ways[] = {"function", "line", "thread", "process", "site"};
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        const char *text = shell_ok("emberline profile t.txt --by %s", ways[i]);
        assert_lacks(text, "\033");
        assert_false(g_regex_match_simple("^.{81}", text, G_REGEX_MULTILINE, 0));
    }
    assert_true(json_at(profile_of(""), "total_s") > 9e9);
}

static void without_samples_it_says_why_and_how_to_get_them(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {"0 1 process_begin cpus=1 command=a omitted=256\n", "turned off"},
        {"0 1 info key=sampler value=perf\n", "ended before one was due"},
        {"0 1 mark text=a\n", "emberline record -- PROGRAM"},
        {"0 1 unseen what=\"Ptrace was refused.\" advice=\"Allow it.\"\n", "refused. Allow it."},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        write_trace(cases[i][0]);
        const char *text = shell_ok("emberline profile t.txt | tr -s ' \\n' ' '");
        assert_true(g_str_has_prefix(text, "The trace has no stack samples"));
        assert_contains(text, cases[i][1]);
        const char *json = profile_of("");
        assert_count(json, "samples", 0);
        assert_count(json, "functions.#", 0);
        assert_false(json_has(json, "total_s"));
        assert_contains(json, "The trace has no stack samples");
    }
}

static void samples_that_miss_much_of_the_run_say_so(void **state)
{
    (void)state;
    const char *const trace = "0 1 cpu_enter\n%s 1 sample duration_ns=%s frame=f\n"
                              "1000 1 process_end status=0\n";
    write_trace(text_of(trace, "100", "100"));
    assert_contains(profile_of(""), "only 100ns of the 1.00us that threads ran");
    write_trace(text_of(trace, "900", "900"));
    assert_lacks(profile_of(""), "that threads ran");
}

static void a_wrong_choice_lists_the_right_ones(void **state)
{
    (void)state;
    const char *const cases[][2] = {{"--by file", "function, line, thread, process, site"},
                                    {"--state idle", "running, waiting"},
                                    {"--cause luck", "serial, imbalance"},
                                    {"--in ''", "FILE:LINE"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const struct outcome outcome = shell("emberline profile missing.ember %s", cases[i][0]);
        assert_int_equal(outcome.status, 2);
        assert_contains(outcome.err, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(functions_have_self_total_and_charged_time),
        SCENARIO(lines_threads_processes_and_calls_divide_the_same_time),
        SCENARIO(functions_of_one_name_in_two_files_stay_apart),
        SCENARIO(the_tree_has_each_chain_of_calls_once),
        SCENARIO(the_terminal_leads_with_the_answer),
        SCENARIO(system_code_with_no_time_of_its_own_needs_all),
        SCENARIO(hostile_names_stay_text_within_80_columns),
        SCENARIO(without_samples_it_says_why_and_how_to_get_them),
        SCENARIO(samples_that_miss_much_of_the_run_say_so),
        SCENARIO(a_wrong_choice_lists_the_right_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
