/* Event types above 63, the ninth class, and call stacks in the commands that copy events. */
#include "traces.h"

#define STACKS CONFORMANCE "/stacks.ember"

static void sets_tell_apart_what_masks_cannot(void **state)
{
    (void)state;
    ember_trace *trace = trace_from_text("0 1 mark text=a\n1 1 sample duration_ns=1\n"
                                         "0 2 thread_usage user_ns=1 system_ns=2\n"
                                         "0 3 mark text=b\n");
    const uint64_t shared = UINT64_C(1) << 63;
    const uint64_t masks[] = {EMBER_BIT(MARK) | shared, shared, EMBER_BIT(MARK)};
    const ember_type_set sets[] = {{{EMBER_BIT(MARK), 1}}, {{0, 2}}, {{EMBER_BIT(MARK)}}};
    for (uint32_t i = 0; i < 3; i++) {
        const ember_thread_info *thread = ember_trace_thread(trace, i);
        assert_int_equal(thread->types, masks[i]);
        assert_int_equal(ember_type_set_mask(&thread->type_set), masks[i]);
        assert_memory_equal(&thread->type_set, &sets[i], sizeof sets[i]);
        assert_memory_equal(&ember_trace_chunk(trace, thread->first_chunk)->type_set, &sets[i],
                            sizeof sets[i]);
    }
    const ember_type_set all = EMBER_TYPES(EMBER_EV_MARK, EMBER_EV_SAMPLE, EMBER_EV_THREAD_USAGE);
    assert_memory_equal(&ember_trace_describe(trace)->type_set, &all, sizeof all);
    assert_memory_equal(&ember_trace_process(trace, 0)->type_set, &all, sizeof all);
}

static void dump_chooses_among_high_types_and_finds_frames(void **state)
{
    (void)state;
    assert_int_equal(count_lines(shell_ok("emberline dump --only sample " STACKS)), 1 + 6);
    assert_int_equal(count_lines(shell_ok("emberline dump --only thread_usage " STACKS)), 1 + 1);
    assert_int_equal(count_lines(shell_ok("emberline dump --find libc " STACKS)), 1 + 2);
    const char *json = shell_ok("emberline dump --json --only sample " STACKS);
    assert_count(json, "events.0.fields.stack.#", 3);
    assert_count(json, "events.0.fields.stack.0.inlined", true);
    assert_string_equal(json_text_at(json, "events.0.fields.stack.2.name"), "main");
    assert_string_equal(json_text_at(json, "events.2.fields.unwind"), "cut");
}

static uint32_t omitted_with(const char *classes)
{
    const char *json = shell_ok("EMBERLINE_EVENTS=%s emberline record -q -- true && "
                                "emberline dump --json --only process_begin trace.ember",
                                classes);
    const char *const path = "events.0.fields.omitted";
    return json_has(json, path) ? (uint32_t)json_at(json, path) : 0;
}

static void the_ninth_class_can_be_chosen_and_left_out(void **state)
{
    (void)state;
    assert_int_equal(omitted_with("samples") & (256 | EMBER_CLASS_TASKS), EMBER_CLASS_TASKS);
    assert_int_equal(omitted_with("tasks,waits,idle,gc,spans,counters,marks,sched") & 256, 256);
    assert_int_equal(omitted_with("all") & 256, 0);
}

static void samples_change_no_figure(void **state)
{
    (void)state;
    shell_ok("awk '{ print } $3 ~ /^(wait|idle)_begin$/ { print $1, $2, \"sample duration_ns=9 "
             "frame=f\"; print $1, $2, \"thread_usage user_ns=1 system_ns=1\" }' " EXAMPLE
             " >t.txt");
    const char *const paths[] = {"threads.0.running_s", "threads.0.waiting_s", "threads.1.idle_s"};
    const char *with = shell_ok("emberline stats --json t.txt");
    const char *without = shell_ok("emberline stats --json " EXAMPLE);
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
        assert_near(json_at(with, paths[i]), json_at(without, paths[i]), 0);
    assert_string_equal(shell_ok("emberline graph --json t.txt"),
                        shell_ok("emberline graph --json " EXAMPLE));
    shell_ok("emberline check t.txt");
}

static void a_cut_keeps_stacks_and_shortens_a_sleep(void **state)
{
    (void)state;
    shell_ok("emberline export " STACKS " --from 3200ns --to 4200ns -o cut.ember");
    const char *text = shell_ok("emberline dump --only sample,wait_begin cut.ember");
    assert_string_equal(
        text, "emberline-text 1\n"
              "3200 2/1 wait_begin reason=lock object=64 name=\"solve\" file=\"solver.c\" line=20 "
              "frame=\"solve\" file=\"solver.c\" line=20 module=\"/bin/solver\" "
              "frame=\"main\" file=\"solver.c\" line=40 module=\"/bin/solver\"\n"
              "4000 1/1 sample duration_ns=800 state=asleep call=\"read\" object=3 "
              "frame=\"write\" module=\"/lib/libc.so.6\" system=true unwind=broken\n");
}

/* Both files have a stack with the same number. */
static void merged_runs_keep_their_own_stacks(void **state)
{
    (void)state;
    shell_ok(
        "for n in 1 2; do printf 'emberline-text 1\\n%%s %%s/1 sample duration_ns=1 frame=f%%s "
        "frame=main\\n' $n $n $n | emberline export - -o $n.ember; done; "
        "cat 1.ember 2.ember >joined.ember; emberline export 1.ember 2.ember -o merged.ember");
    const char *const expected = "emberline-text 1\n"
                                 "1 1/1 sample duration_ns=1 frame=\"f1\" frame=\"main\"\n"
                                 "2 2/1 sample duration_ns=1 frame=\"f2\" frame=\"main\"\n";
    assert_string_equal(shell_ok("emberline dump joined.ember"), expected);
    assert_string_equal(shell_ok("emberline dump merged.ember"), expected);
}

static void a_bad_stack_in_text_names_its_fault(void **state)
{
    (void)state;
    g_autoptr(GString) deep = g_string_new(NULL);
    for (uint32_t i = 0; i <= EMBER_MAX_STACK_DEPTH; i++)
        g_string_append(deep, " frame=f");
    const char *const cases[][2] = {
        {"module=m", "sample has no field 'module'"},
        {"frame=f line=1 line=2", "line is given twice"},
        {"frame=f inlined=maybe", "one of false, true"},
        {"unwind=half", "one of whole, broken, cut"},
        {"stack=3", "sample has no field 'stack'"},
        {deep->str, "limit of 1024 frames"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        write_trace(text_of("0 1 sample duration_ns=1 %s\n", cases[i][0]));
        const struct outcome outcome = shell("emberline dump t.txt");
        assert_int_equal(outcome.status, 1);
        assert_contains(outcome.err, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(sets_tell_apart_what_masks_cannot),
        SCENARIO(dump_chooses_among_high_types_and_finds_frames),
        SCENARIO(the_ninth_class_can_be_chosen_and_left_out),
        SCENARIO(samples_change_no_figure),
        SCENARIO(a_cut_keeps_stacks_and_shortens_a_sleep),
        SCENARIO(merged_runs_keep_their_own_stacks),
        SCENARIO(a_bad_stack_in_text_names_its_fault),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
