/* Call stacks in the exports, each read back by the program that it is for. */
#include "../core/traces.h"

#define INFLATE "python3 $SOURCE/tests/e2e/export/read_back.py t.pftrace inflated"

#define MAIN "frame=main file=/home/ann/a.c line=20 module=/home/ann/prog"
#define SOLVE "frame=solve file=/home/ann/a.c line=10 module=/home/ann/prog " MAIN
#define STEP "frame=step file=/home/ann/a.c line=3 module=/home/ann/prog inlined=true " SOLVE
#define READ "frame=read module=/lib/libc.so.6 system=true " MAIN

/* On a CPU: step 3 ms, solve 1 ms, read 2 ms, and 1 ms each with a broken stack and with none.
 * Waiting: 3 ms asleep in read, and 2 ms for a lock. */
static const char lines[] =
    "0 1 process_begin cpus=2 command=\"/home/ann/prog\"\n"
    "0 1 task_spawn task=7 name=\"job\"\n"
    "0 1 task_run task=7\n"
    "1000000 1 sample duration_ns=1000000 " STEP "\n"
    "3000000 1 sample duration_ns=2000000 " STEP "\n"
    "4000000 1 sample duration_ns=1000000 " SOLVE "\n"
    "4000000 1 task_done task=7\n"
    "6000000 1 sample duration_ns=2000000 state=system call=read faults=5 " READ "\n"
    "9000000 1 sample duration_ns=3000000 state=asleep call=read " READ "\n"
    "0 2 thread_name name=\"helper\"\n"
    "1000000 2 sample duration_ns=1000000 frame=\"odd;name\\n\\u001b[1m\" unwind=broken\n"
    "2000000 2 sample duration_ns=1000000\n"
    "2000000 2 wait_begin reason=lock name=\"take\" " SOLVE "\n"
    "4000000 2 wait_end\n"
    "9000000 1 process_end status=0\n";

static const char *folded(const char *options)
{
    return shell_ok("emberline export t.txt %s -o t.folded && grep -v ' 0$' t.folded", options);
}

static void folded_stacks_have_each_chain_once(void **state)
{
    (void)state;
    write_trace(lines);
    assert_string_equal(folded(""), "(broken stack);odd:name\\n\\x1b[1m 1000000\n"
                                    "(no stack) 1000000\n"
                                    "main;read 2000000\n"
                                    "main;solve 1000000\n"
                                    "main;solve;step 3000000\n");
    assert_string_equal(folded("--state waiting"), "main;read 3000000\nmain;solve 2000000\n");
    assert_string_equal(folded("--in job"), "main;solve 1000000\nmain;solve;step 3000000\n");
    assert_string_equal(folded("--from 5ms"), "main;read 2000000\n");
}

static const char *pprof(const char *options)
{
    return shell_ok("go tool pprof -unit=ms %s t.pb.gz 2>&1 | tr -s ' '", options);
}

static void pprof_reads_the_profile(void **state)
{
    (void)state;
    require_program("go");
    write_trace(lines);
    shell_ok("emberline export t.txt -o t.pb.gz && gzip -t t.pb.gz");
    const char *top = pprof("-top");
    assert_true(g_str_has_prefix(top, "File: prog\n"));
    assert_contains(top, "Type: cpu\nDuration: 9ms, Total samples = 8ms");
    assert_contains(top, " 3ms 37.50% 37.50% 3ms 37.50% step\n");
    assert_contains(top, " 4ms 50.00% solve\n");
    assert_contains(top, " 6ms 75.00% main\n");
    assert_contains(top, " 1ms 12.50% (broken stack)\n");
    assert_lacks(top, "\033");
    assert_contains(pprof("-top -lines"), "step /home/ann/a.c:3\n");
    assert_contains(pprof("-top -tagfocus=task=job"), "accounting for 4ms");
    assert_contains(pprof("-top -tagfocus=thread_name=helper"), "accounting for 2ms");
    assert_contains(pprof("-top -sample_index=system"), " 2ms 100% 100% 2ms 100% read\n");
    assert_contains(shell_ok("go tool pprof -top -sample_index=page_faults t.pb.gz"), "of 5 total");

    shell_ok("emberline export t.txt --state waiting -o t.pb.gz");
    assert_contains(pprof("-top -tagfocus=call=lock"), "accounting for 2ms, 40.00% of 5ms total");
}

static void perfetto_has_the_samples_of_running_threads(void **state)
{
    (void)state;
    write_trace(lines);
    assert_string_equal(shell_ok("emberline export t.txt -o t.pftrace && "
                                 "python3 $SOURCE/tests/e2e/export/read_back.py t.pftrace samples"),
                        "1000000 helper MODE_USER (broken stack) > odd;name\n\033[1m\n"
                        "1000000 thread 1 MODE_USER main:20 > solve:10 > step:3\n"
                        "2000000 helper MODE_USER (no stack)\n"
                        "3000000 thread 1 MODE_USER main:20 > solve:10 > step:3\n"
                        "4000000 thread 1 MODE_USER main:20 > solve:10\n"
                        "6000000 thread 1 MODE_KERNEL main:20 > read\n");

    /* The numbers are those of perfetto_trace.proto, as Perfetto publishes it. */
    const char *raw = shell_ok(INFLATE " | protoc --decode_raw | tr -s ' \\n' ' '");
    assert_contains(raw, "12 { 5 { 1: 1 2: \"step\" } }");
    assert_contains(raw, "12 { 17 { 1: 1 2: \"home/ann/prog\" } 19 { 1: 1 7: 1 } }");
    assert_contains(raw, "12 { 18 { 1: 1 2: \"/home/ann/a.c\" } }");
    assert_contains(raw, "12 { 6 { 1: 1 2: 1 3: 1 4: 1 5: 1 6: 3 } }");
    assert_contains(raw, "12 { 7 { 1: 1 2: 3 2: 2 2: 1 } }");
    assert_contains(raw, "8: 3000000 10: 1 13: 2 66 { 1: 0 2: 1 3: 2 4: 1 5: 2 }");
}

static const char *query(const char *sql)
{
    return shell_ok("sqlite3 t.sqlite \"%s\"", sql);
}

static void sqlite_has_every_sample_and_its_frames(void **state)
{
    (void)state;
    write_trace(lines);
    shell_ok("emberline export t.txt -o t.sqlite");
    assert_string_equal(query("SELECT time_ns, duration_ns, state, call, faults, task, name, line "
                              "FROM samples WHERE thread = 1 ORDER BY time_ns"),
                        "1000000|1000000|running||0|7|step|3\n"
                        "3000000|2000000|running||0|7|step|3\n"
                        "4000000|1000000|running||0|7|solve|10\n"
                        "6000000|2000000|system|read|5||main|20\n"
                        "9000000|3000000|asleep|read|0||main|20\n");
    assert_string_equal(query("SELECT depth, frames.name, module, inlined, system FROM samples "
                              "JOIN frames USING (stack) WHERE time_ns IN (3000000, 6000000) "
                              "ORDER BY time_ns, depth"),
                        "0|step|/home/ann/prog|1|0\n1|solve|/home/ann/prog|0|0\n"
                        "2|main|/home/ann/prog|0|0\n0|read|/lib/libc.so.6|0|1\n"
                        "1|main|/home/ann/prog|0|0\n");
    assert_string_equal(
        query("SELECT count(*) FROM frames WHERE name IN ('(no stack)', '(broken stack)')"), "2\n");

    shell_ok("emberline export t.txt --from 8ms -o t.sqlite");
    assert_string_equal(query("SELECT duration_ns FROM samples"), "1000000\n");
}

static void redaction_leaves_out_the_folders(void **state)
{
    (void)state;
    write_trace(lines);
    const char *const forms[] = {"pb.gz", "pftrace", "sqlite"};
    const char *const readers[] = {"gzip -dc t.pb.gz", INFLATE, "cat t.sqlite"};
    const char *const count = "emberline export t.txt %s -o t.%s && %s | grep -ac %s; :";
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        assert_string_not_equal(shell_ok(count, "", forms[i], readers[i], "home/ann"), "0\n");
        assert_string_equal(shell_ok(count, "--redact", forms[i], readers[i], "home/ann"), "0\n");
        assert_string_not_equal(shell_ok(count, "--redact", forms[i], readers[i], "solve"), "0\n");
    }
    write_trace("5 1 sample duration_ns=5 frame=\"(lambda at /home/ann/a.cpp:3:4)\"\n");
    assert_string_equal(folded("--redact"), "(lambda at a.cpp:3:4) 5\n");
}

static void a_failure_says_why_and_keeps_the_old_file(void **state)
{
    (void)state;
    write_trace(lines);
    write_file("none.txt", "emberline-text 1\n0 1 mark text=\"a\"\n9 1 mark text=\"b\"\n");
    const char *const forms[] = {"folded", "pb.gz"};
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        shell_ok("emberline export t.txt -o t.%s && cp t.%s before", forms[i], forms[i]);
        const struct outcome empty = shell("emberline export none.txt -o t.%s", forms[i]);
        assert_int_equal(empty.status, 1);
        assert_contains(empty.err, "no stack samples");
        shell_ok("cmp before t.%s", forms[i]);
    }
    shell_ok("echo 'main;mine 12' >mine.folded; gzip <mine.folded >mine.pb.gz");
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++)
        assert_contains(shell("emberline export t.txt -o mine.%s", forms[i]).err, "not an earlier");
    const struct outcome misused = shell("emberline export t.txt --state waiting -o t.json");
    assert_int_equal(misused.status, 2);
    assert_contains(misused.err, ".folded or .pb.gz");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(folded_stacks_have_each_chain_once),
        SCENARIO(pprof_reads_the_profile),
        SCENARIO(perfetto_has_the_samples_of_running_threads),
        SCENARIO(sqlite_has_every_sample_and_its_frames),
        SCENARIO(redaction_leaves_out_the_folders),
        SCENARIO(a_failure_says_why_and_keeps_the_old_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
