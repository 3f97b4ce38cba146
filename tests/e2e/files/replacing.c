/* What commands may replace, and who may read what they make. */
#include "../core/traces.h"

#define TRACE CONFORMANCE "/example.ember"
#define VIEWER "\"$BUILD\"/viewer/emberline-viewer"
#define SUBJECT "\"$BUILD\"/tests/e2e/record/subject"

static const char *const forms[] = {"ember", "json", "pftrace", "sqlite", "csv", "dot"};
static const char *const pictures[] = {"png", "svg", "pdf"};

static const char *snapshot(void)
{
    return shell_ok("ls -lAi --time-style=full-iso . | tail -n +2; cat ./* 2>/dev/null | cksum");
}

static void assert_refused(const char *command, const char *cause)
{
    const char *before = snapshot();
    const struct outcome outcome = shell("%s", command);
    assert_int_equal(outcome.status, 1);
    assert_contains(outcome.err, cause);
    assert_contains(outcome.err, "choose another name");
    assert_string_equal(snapshot(), before);
}

static void assert_mode(const char *path, const char *mode)
{
    assert_string_equal(shell_ok("stat --printf %%a %s", path), mode);
}

static void require_viewer(void)
{
    if (shell("test -x " VIEWER).status != 0)
        skip_because("the viewer is not built");
}

static void record_refuses_what_is_no_trace_and_runs_nothing(void **state)
{
    (void)state;
    shell_ok("echo notes >notes; ln -s notes soft; ln notes hard; cp " EXAMPLE " text");
    assert_refused("emberline record -o notes -- touch ran", "notes is a file of 6 B");
    assert_refused("emberline record -o hard -- touch ran", "hard is a file of 6 B");
    assert_refused("emberline record -o soft -- touch ran", "soft is a link to a file of 6 B");
    assert_refused("emberline record -o text -- touch ran", "not a .ember trace");
}

static void record_keeps_an_old_file_that_is_no_trace(void **state)
{
    (void)state;
    shell_ok("echo precious >t.old; emberline record -q -o t -- true; ln -s t link");
    assert_refused("emberline record -o t -- touch ran", "t.old, which is a file of 9 B");
    assert_refused("emberline record -o link -- touch ran", "t.old, which is a file of 9 B");
    shell_ok("rm t.old; cp t other; ln -s other t.old");
    assert_refused("emberline record -o t -- touch ran", "t.old, which is a link");
}

static void record_replaces_empty_files_and_cut_off_traces(void **state)
{
    (void)state;
    shell_ok("umask 0; : >empty; head -c 5 " TRACE " >short; cp " TRACE " whole; chmod 666 whole");
    const char *const names[] = {"new", "empty", "short", "whole"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        shell_ok("umask 0; emberline record -q -o %s -- true && emberline check %s", names[i],
                 names[i]);
        assert_mode(names[i], "600");
    }
    shell_ok("cmp whole.old " TRACE "; emberline record -q -o new -- true");
    assert_mode("new.old", "600");
}

static void the_variable_leaves_other_files_alone(void **state)
{
    (void)state;
    shell_ok("echo notes >notes; ln -s notes link");
    const char *before = snapshot();
    const struct outcome outcome = shell("EMBERLINE_TRACE=link " SUBJECT " tasks 1 1");
    assert_int_equal(outcome.status, 0);
    assert_contains(outcome.err, "link is not a trace, and is left as it is");
    assert_string_equal(snapshot(), before);

    shell_ok("umask 0; cp " TRACE " old; chmod 666 old; for name in old new; do "
             "EMBERLINE_TRACE=$name " SUBJECT " tasks 1 1 && emberline check $name; done");
    assert_mode("old", "600");
    assert_mode("new", "600");
}

/* `command` takes the trace and then -o FILE. */
static void check_replacing(const char *command, const char *extension)
{
    const char *name = text_of("out.%s", extension);
    const char *line = text_of("emberline %s " TRACE " -o %s", command, name);
    shell_ok("%s && %s && mv %s own && ln -s own %s && %s && test -L %s", line, line, name, name,
             line, name);
    shell_ok("echo 'emberline: my notes' >own");
    assert_refused(line, "a link to a file of 20 B");
    shell_ok("mv own %s", name);
    assert_refused(line, "a file of 20 B");
    shell_ok("ln -sf nowhere %s", name);
    assert_refused(line, "a link to nothing");

    shell_ok("rm %s; cp " TRACE " %s; chmod 644 %s; ln %s hard; ln -s %s soft", name, name, name,
             name, name);
    const char *const inputs[] = {name, "hard", "soft", "- <hard"};
    for (size_t i = 0; i < G_N_ELEMENTS(inputs); i++)
        assert_refused(text_of("emberline %s %s -o %s", command, inputs[i], name), "also an input");
    shell_ok("rm %s hard soft", name);
}

static void an_export_replaces_only_its_like(void **state)
{
    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++)
        check_replacing("export", forms[i]);
    shell_ok("for table in trace sites marks edges; do emberline export " TRACE
             " --table $table -o t.csv || exit; done");

    write_file("nothing.txt", "emberline-text 1\n");
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++)
        shell_ok("for n in 1 2; do emberline export nothing.txt -o n.%s || exit; done", forms[i]);
}

static void files_of_the_same_form_from_elsewhere_are_kept(void **state)
{
    (void)state;
    require_program("sqlite3");
    shell_ok("echo '{\"traceEvents\":[]}' >a.json; echo process,thread,cost >a.csv; "
             "echo 'digraph tasks { a }' >a.dot; sqlite3 a.sqlite 'CREATE TABLE trace (x)'");
    const char *const names[] = {"a.json", "a.csv", "a.dot", "a.sqlite"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        assert_refused(text_of("emberline export " TRACE " -o %s", names[i]), "not an earlier");
}

static void a_picture_replaces_only_its_like(void **state)
{
    (void)state;
    require_viewer();
    for (size_t i = 0; i < G_N_ELEMENTS(pictures); i++)
        check_replacing("render --size 200x120", pictures[i]);
}

static void a_plot_is_refused_before_the_program_runs(void **state)
{
    (void)state;
    const char *line = "emberline scale --threads 1 --runs 1 --plot p.svg -- touch ran";
    shell_ok("echo '<svg/>' >p.svg");
    assert_refused(line, "p.svg is a file of 7 B");
    shell_ok("rm p.svg; umask 0; %s && %s", line, line);
    assert_mode("p.svg", "600");
    assert_int_equal(shell("emberline scale --threads 1 --runs 1 --plot q.svg -- "
                           "sh -c 'echo mine >q.svg'")
                         .status,
                     1);
    assert_string_equal(read_file("q.svg", NULL), "mine\n");
}

static void an_export_is_no_more_open_than_its_traces(void **state)
{
    (void)state;
    shell_ok("for mode in 600 640 666; do cp " TRACE " $mode; chmod $mode $mode; done");
    const char *const cases[][2] = {
        {"emberline export 600", "600"},    {"emberline export 640", "640"},
        {"emberline export 666", "644"},    {"emberline export 666 600", "600"},
        {"emberline export - <640", "640"}, {"cat 666 | emberline export -", "600"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        shell_ok("umask 022; rm -f t.json; %s -o t.json", cases[i][0]);
        assert_mode("t.json", cases[i][1]);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        shell_ok("umask 0; : >u.%s; emberline export 600 -o u.%s", forms[i], forms[i]);
        assert_mode(text_of("u.%s", forms[i]), "600");
    }
    shell_ok("umask 0; emberline export 666 -o t.ember");
    assert_mode("t.ember", "600");
}

static void a_picture_and_its_index_are_no_more_open(void **state)
{
    (void)state;
    require_viewer();
    shell_ok("umask 0; cp " TRACE " t; chmod 640 t; emberline render t -o t.png");
    assert_mode("t.png", "640");
    assert_string_equal(shell_ok("find . -name '*.index' -perm /077"), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(record_refuses_what_is_no_trace_and_runs_nothing),
        SCENARIO(record_keeps_an_old_file_that_is_no_trace),
        SCENARIO(record_replaces_empty_files_and_cut_off_traces),
        SCENARIO(the_variable_leaves_other_files_alone),
        SCENARIO(an_export_replaces_only_its_like),
        SCENARIO(files_of_the_same_form_from_elsewhere_are_kept),
        SCENARIO(a_picture_replaces_only_its_like),
        SCENARIO(a_plot_is_refused_before_the_program_runs),
        SCENARIO(an_export_is_no_more_open_than_its_traces),
        SCENARIO(a_picture_and_its_index_are_no_more_open),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
