/* export --redact. Every word that must not come out has "SECRET" in it. */
#include <string.h>

#include "../core/traces.h"

static const char lines[] =
    "0 1/1 process_begin cpus=2 host=\"SECRETa.lab.example\" "
    "command=\"'/home/SECRET user/solve' --key=SECRET1 -pSECRET2 /data/SECRET3.txt waits -j 8\"\n"
    "0 2/1 process_begin cpus=2 host=SECRETb command=\"./SECRET/helper\"\n"
    "0 1/1 info key=capabilities value=\"waits edges\"\n"
    "0 1/1 info key=note value=\"/home/SECRET/lib/libm.so has no lines.\"\n"
    "0 1/1 unseen what=\"/opt/SECRET/helper --key=SECRET1 ran on SECRETa.\"\n"
    "0 1/1 thread_name name=\"reads SECRET3.txt\"\n"
    "0 1/1 task_spawn task=1 name=\"I/O\" file=\"/home/SECRET/src/solve.c\" line=3\n"
    "0 1/1 task_run task=1\n"
    "1 1/1 span_begin name=SECRET2 file=\"SECRET/solve.c\" line=4\n"
    "2 1/1 mark text=\"8 jobs in /home/SECRET, for ann@SECRETb!\"\n"
    "3 1/1 sample duration_ns=1 frame=\"(lambda at /SECRET/a.cpp:3:4)\" file=\"/SECRET/a.cpp\" "
    "module=\"/SECRET/solve\" frame=waits\n"
    "4 1/1 span_end\n"
    "5 1/1 task_done task=1\n"
    "6 1/1 process_end status=0\n"
    "6 2/1 process_end status=0\n";

static void a_trace_keeps_all_but_the_secrets(void **state)
{
    (void)state;
    write_trace(lines);
    assert_string_equal(
        shell_ok("emberline export t.txt --redact -o t.ember && emberline dump t.ember"),
        "emberline-text 1\n"
        "0 1/1 process_begin cpus=2 command=\"solve\" host=\"host1\"\n"
        "0 1/1 info key=\"capabilities\" value=\"waits edges\"\n"
        "0 1/1 info key=\"note\" value=\"libm.so has no lines.\"\n"
        "0 1/1 unseen what=\"helper [redacted]=[redacted] ran on [redacted].\"\n"
        "0 1/1 thread_name name=\"reads [redacted]\"\n"
        "0 1/1 task_spawn task=1 name=\"I/O\" file=\"solve.c\" line=3\n"
        "0 1/1 task_run task=1\n"
        "0 2/1 process_begin cpus=2 command=\"helper\" host=\"host2\"\n"
        "1 1/1 span_begin name=\"[redacted]\" file=\"solve.c\" line=4\n"
        "2 1/1 mark text=\"8 jobs in [redacted], for ann@host2!\"\n"
        "3 1/1 sample duration_ns=1 frame=\"(lambda at a.cpp:3:4)\" file=\"a.cpp\" "
        "module=\"solve\" frame=\"waits\"\n"
        "4 1/1 span_end\n"
        "5 1/1 task_done task=1\n"
        "6 1/1 process_end status=0\n"
        "6 2/1 process_end status=0\n");
}

static void no_form_and_no_range_lets_one_out(void **state)
{
    (void)state;
    write_trace(lines);
    const char *const outputs[] = {
        "t.ember", "t.json", "t.pftrace", "t.sqlite", "t.csv", "t.csv --table processes", "t.dot"};
    const char *const ranges[] = {"", "--from 2ns --to 4ns"};
    const char *const count =
        "emberline export t.txt %s %s -o %s && "
        "{ cat %.*s; zstd -qdc t.ember; test ! -e t.pftrace || "
        "python3 $SOURCE/tests/e2e/export/read_back.py t.pftrace inflated; } | "
        "grep -ac SECRET; rm -f t.ember t.pftrace";
    for (size_t i = 0; i < G_N_ELEMENTS(outputs); i++) {
        const int name_bytes = (int)strcspn(outputs[i], " ");
        assert_string_not_equal(shell_ok(count, "", "", outputs[i], name_bytes, outputs[i]), "0\n");
        for (size_t k = 0; k < G_N_ELEMENTS(ranges); k++)
            assert_string_equal(
                shell_ok(count, "--redact", ranges[k], outputs[i], name_bytes, outputs[i]), "0\n");
    }
}

static void figures_and_gaps_stay_as_they_were(void **state)
{
    (void)state;
    const char *const tables[] = {"trace", "threads", "states", "tasks", "edges"};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        shell_ok("for redact in '' --redact; do emberline export " CONFORMANCE
                 "/missing-chunk.ember --from 500ns --table %s $redact -o t$redact.csv; done; "
                 "cmp t.csv t--redact.csv",
                 tables[i]);
}

static void a_recording_loses_its_arguments_host_and_folders(void **state)
{
    (void)state;
    const char *text = shell_ok("mkdir 'SECRET dir'; cp /bin/true 'SECRET dir'/prog; emberline "
                                "record -q -- './SECRET dir/prog' \"it's SECRET\" && emberline "
                                "export trace.ember --redact -o t.ember && emberline dump t.ember");
    assert_contains(text, "command=\"prog\"");
    assert_contains(text, "host=\"host1\"");
    assert_lacks(text, "SECRET");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(a_trace_keeps_all_but_the_secrets),
        SCENARIO(no_form_and_no_range_lets_one_out),
        SCENARIO(figures_and_gaps_stay_as_they_were),
        SCENARIO(a_recording_loses_its_arguments_host_and_folders),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
