#include "steps.h"

/* The edit moves a line, shortens its work from 6000 to 3000, and ends a wait of 2000. */
static void write_pair(void)
{
    write_trace("before.txt",
                "1000 1 mark text=\"warm\"\n"
                "1000 1 span_begin name=\"solve\" file=\"old/a.c\" line=8\n"
                "7000 1 span_end\n"
                "7000 1 wait_begin reason=io\n"
                "9000 1 wait_end\n",
                10000);
    write_trace("after.txt",
                "2000 1 mark text=\"warm\"\n"
                "2000 1 span_begin name=\"solve\" file=\"new/a.c\" line=11\n"
                "5000 1 span_end\n",
                5000);
}

static void changes_by_state_cause_and_site(void **state)
{
    (void)state;
    write_pair();
    const struct outcome outcome = shell("emberline compare --json before.txt after.txt");
    const char *json = outcome.out;
    assert_string_equal(outcome.err, "");
    assert_share(json, "speedup", 2);
    assert_ns(json, "before.elapsed_s", 10000);
    assert_ns(json, "after.elapsed_s", 5000);
    assert_ns(json, "causes.io.before_s", 4000); /* both cores wait */
    assert_ns(json, "causes.io.after_s", 0);
    assert_ns(json, "states.running.before_s", 8000);
    assert_near(json_at(json, "sites.0.line"), 11, 0);
    assert_ns(json, "sites.0.before_s", 6000);
    assert_ns(json, "sites.0.after_s", 3000);
    assert_contains(shell_ok("emberline compare before.txt after.txt"), "The speedup is 2.00");
}

struct sampled {
    int count; /* of samples of 10 ns */
    const char *frames;
};

static void write_samples(const char *path, const struct sampled *runs)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    int time_ns = 0;
    for (; runs->count > 0; runs++)
        for (int i = 0; i < runs->count; i++)
            g_string_append_printf(lines, "%d 1 sample duration_ns=10 %s frame=main\n",
                                   time_ns += 10, runs->frames);
    write_trace(path, lines->str, time_ns);
}

/* `solve` moves to another folder, line and binary. `hash` is new, and `parse` changes by less than
 * its margin, which is 2 x sqrt(100 + 110) = 29 samples. */
static void functions_that_changed_most_come_first(void **state)
{
    (void)state;
    write_samples("before.txt",
                  (struct sampled[]){{100, "frame=parse file=a.c line=1"},
                                     {300, "frame=solve file=old/a.c line=8 module=slow"},
                                     {0}});
    write_samples("after.txt",
                  (struct sampled[]){{110, "frame=parse file=a.c line=1"},
                                     {100, "frame=solve file=new/a.c line=11 module=fast"},
                                     {50, "frame=hash frame=solve file=new/a.c line=9 module=fast"},
                                     {0}});
    const char *json = shell_ok("emberline compare --json before.txt after.txt");
    assert_near(json_at(json, "functions.#"), 4, 0);
    assert_string_equal(json_text_at(json, "functions.0.name"), "solve");
    assert_ns(json, "functions.0.before_s", 3000);
    assert_ns(json, "functions.0.after_s", 1000);
    assert_ns(json, "functions.0.after_total_s", 1500);
    assert_ns(json, "functions.0.margin_s", 2 * 20 * 10); /* sqrt(300 + 100) = 20 */
    assert_string_equal(json_text_at(json, "functions.1.name"), "hash");
    assert_ns(json, "functions.1.before_s", 0);

    const char *text = shell_ok("emberline compare before.txt after.txt | tr -s ' '");
    assert_contains(text, " solve (a.c) 3.00us 1.00us -2.00us\n hash 0 500ns +500ns\n");
    assert_lacks(text, "parse");
    assert_contains(shell_ok("emberline compare before.txt after.txt --to 1us"),
                    "No function's CPU time changed by more than the sampling error.");
}

static void functions_need_samples_in_both_runs(void **state)
{
    (void)state;
    write_pair();
    write_samples("after.txt", (struct sampled[]){{100, "frame=solve"}, {0}});
    const char *json = shell_ok("emberline compare --json before.txt after.txt");
    assert_false(json_has(json, "functions"));
    assert_contains(json, "BEFORE has no stack samples");
}

static void each_trace_has_its_range(void **state)
{
    (void)state;
    write_pair();
    const char *const command = "emberline compare --json before.txt after.txt";
    assert_share(shell_ok("%s --from warm", command), "speedup", 3);
    assert_share(shell_ok("%s --before-to 4us --after-from 4us", command), "speedup", 4);
    assert_contains(shell("%s --from cold", command).err, "cold");
}

static void a_limit_makes_it_a_check(void **state)
{
    (void)state;
    write_pair();
    shell_ok("emberline compare before.txt after.txt --fail-above 0%%");
    shell_ok("emberline compare after.txt before.txt --fail-above 100%%");
    const struct outcome slower = shell("emberline compare after.txt before.txt --fail-above 99%%");
    assert_int_equal(slower.status, 1);
    assert_contains(slower.err, "above the limit");
    assert_int_equal(shell("emberline compare after.txt before.txt --fail-above 5").status, 2);
}

static void a_run_that_was_cut_off_does_not_pass(void **state)
{
    (void)state;
    write_pair();
    shell_ok("head -n -1 after.txt > cut.txt");
    const struct outcome outcome = shell("emberline compare before.txt cut.txt --fail-above 5%%");
    assert_int_equal(outcome.status, 1);
    assert_contains(outcome.err, "cut off");
}

static void another_program_gets_a_warning(void **state)
{
    (void)state;
    write_pair();
    shell_ok("sed 's/solve/paint/; s/a\\.c/b.c/' after.txt > other.txt");
    const struct outcome outcome = shell("emberline compare before.txt other.txt");
    assert_int_equal(outcome.status, 0);
    assert_contains(outcome.err, "different programs");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(changes_by_state_cause_and_site),
        SCENARIO(functions_that_changed_most_come_first),
        SCENARIO(functions_need_samples_in_both_runs),
        SCENARIO(each_trace_has_its_range),
        SCENARIO(a_limit_makes_it_a_check),
        SCENARIO(a_run_that_was_cut_off_does_not_pass),
        SCENARIO(another_program_gets_a_warning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
