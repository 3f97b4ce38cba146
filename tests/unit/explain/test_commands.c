/* Builds, scripts and pipelines, as text traces. Process 1 is the launcher. */
#include <inttypes.h>

#include "steps.h"

#define MS INT64_C(1000000)

static GString *lines;
static uint32_t cpus, processes;

/* Returns the process's number, which is also its pid. `rest` is its lines after the first. */
static uint32_t run(uint32_t parent, int64_t from_ms, int64_t to_ms, const char *command,
                    const char *rest)
{
    const uint32_t id = ++processes;
    g_string_append_printf(
        lines, "%" PRId64 " %u/1 process_begin cpus=%u command=\"%s\" pid=%u parent=%u\n",
        from_ms * MS, id, cpus, command, id, parent);
    g_auto(GStrv) events = g_strsplit(rest, ";", -1);
    for (char **event = events; *event != NULL; event++)
        g_string_append_printf(lines, "%" PRId64 " %u/1 %s\n", from_ms * MS, id, *event);
    g_string_append_printf(lines, "%" PRId64 " %u/1 process_end status=0\n", to_ms * MS, id);
    return id;
}

#define WAITS "wait_begin reason=join"
#define POLLS "wait_begin reason=io;wait_peer peer=recorded"

static void begin(uint32_t count, int64_t to_ms, const char *launcher, const char *rest)
{
    lines = g_string_new("emberline-text 1\n");
    cpus = count;
    processes = 0;
    run(0, 0, to_ms, launcher, rest);
}

static const char *report(const char *command)
{
    if (lines != NULL) {
        write_file("t.txt", lines->str);
        g_string_free(g_steal_pointer(&lines), TRUE);
    }
    return shell_ok("emberline %s --json t.txt", command);
}

static void assert_first(const char *json, const char *kind, double share, const char *reason)
{
    assert_string_equal(json_text_at(json, "findings.0.kind"), kind);
    assert_near(json_at(json, "findings.0.share"), share, 1e-6);
    assert_contains(json_text_at(json, "findings.0.reason"), reason);
}

/* The driver waits while its two passes run. */
static void compile(int64_t from_ms, int64_t to_ms, const char *stem)
{
    const uint32_t driver =
        run(1, from_ms, to_ms, text_of("g++ -DMPI=0 -c -g -O3 -I. -Wall -o %s.o %s.cc", stem, stem),
            WAITS);
    run(driver, from_ms, to_ms - 10, text_of("/usr/lib/gcc/cc1plus -quiet %s.cc", stem), "");
    run(driver, to_ms - 10, to_ms, "as --64 /tmp/a.s", "");
}

/* Four files of 200 ms, then one of 800 ms and a link of 50. With the long one first, 850 in all.
 */
static void a_long_file_that_starts_last(void **state)
{
    (void)state;
    begin(2, 1250, "make -j2", POLLS);
    for (int i = 0; i < 4; i++)
        compile(i / 2 * 200, i / 2 * 200 + 200, text_of("part%d", i));
    compile(400, 1200, "solver");
    run(1, 1200, 1250, "g++ part0.o part1.o part2.o part3.o solver.o -lm -o solver", "");
    const char *json = report("explain");
    assert_first(json, "late_command", 800.0 / 2500,
                 "`g++ -c solver.cc` started last and ran alone for 800ms");
    assert_string_equal(json_text_at(json, "findings.0.cause"), "braking");
    assert_contains(json_text_at(json, "findings.0.command"), "-o solver.o solver.cc");
    assert_near(json_at(json, "findings.0.predicted_elapsed_s"), 0.85, 1e-6);
    assert_near(json_at(json, "losses.io"), 0, 0);

    json = report("graph --predict 2,8");
    assert_near(json_at(json, "work_s"), 1.65, 1e-9);
    assert_near(json_at(json, "span_s"), 0.85, 1e-9);
    assert_string_equal(json_text_at(json, "critical_commands.0.name"), "g++ -c solver.cc");
    assert_string_equal(json_text_at(json, "critical_commands.1.name"), "g++ -o solver");
    assert_near(json_at(json, "bare_joins"), 0, 0);
    assert_near(json_at(json, "predicted.0.min_s"), 0.85, 0.021);
    assert_near(json_at(json, "predicted.0.max_s"), 1.25, 0.021);
    assert_near(json_at(json, "predicted.1.min_s"), json_at(json, "predicted.1.max_s"), 0);
}

static void a_link_is_not_late(void **state)
{
    (void)state;
    begin(2, 1000, "ninja", POLLS);
    for (int i = 0; i < 4; i++)
        compile(i / 2 * 200, i / 2 * 200 + 200, text_of("part%d", i));
    run(1, 400, 1000, "g++ part0.o part1.o part2.o part3.o -flto -o solver", "");
    assert_first(report("explain"), "lone_command", 0.3, "`g++ -o solver` ran alone");
}

static void a_long_command_that_started_first_is_not_late(void **state)
{
    (void)state;
    begin(2, 1000, "xargs -P2 -n1 xz", WAITS);
    run(1, 0, 1000, "xz big.tar", "");
    run(1, 0, 200, "xz a.tar", "");
    run(1, 200, 400, "xz b.tar", "");
    assert_first(report("explain"), "long_command", 0.3, "`xz big.tar` outlasted");
}

/* A slot was free from 100 ms on, so the long one was not ready before 300. */
static void a_command_that_left_a_slot_free_was_not_ready(void **state)
{
    (void)state;
    begin(2, 1000, "make -j2", POLLS);
    run(1, 0, 100, "step 1", "");
    run(1, 0, 300, "step 2", "");
    run(1, 300, 1000, "step 3", "");
    assert_near(json_at(report("explain"), "losses.braking"), 0, 0);
    assert_near(json_at(report("graph"), "span_s"), 1, 1e-9);
}

static void commands_in_turn_promise_nothing(void **state)
{
    (void)state;
    begin(2, 1000, "make", WAITS);
    for (int i = 0; i < 10; i++)
        compile(i * 100, i * 100 + 100, text_of("part%d", i));
    const char *json = report("explain");
    assert_first(json, "commands_in_turn", 0.5, "`make` runs its commands one at a time");
    assert_contains(json_text_at(json, "findings.0.evidence"), "10 commands");
    assert_contains(json_text_at(json, "findings.0.advice"), "-j");
    assert_false(json_has(json, "findings.0.predicted_elapsed_s"));
    assert_near(json_at(report("graph"), "span_s"), 1, 1e-9);
}

static void uneven_batches_are_one_finding(void **state)
{
    (void)state;
    begin(2, 1000, "bash all.sh", WAITS);
    for (int i = 0; i < 10; i++) {
        run(1, i * 100, i * 100 + 20, text_of("convert small%d", i), "");
        run(1, i * 100, i * 100 + 100, text_of("convert large%d", i), "");
    }
    assert_first(report("explain"), "uneven_commands", 0.4, "`bash all.sh` waits");
}

static void a_process_for_each_item_is_overhead(void **state)
{
    (void)state;
    begin(2, 200, "xargs -P2 -n1 wc", WAITS);
    for (int i = 0; i < 400; i++)
        run(1, i / 2, i / 2 + 1, text_of("wc f%d", i), "");
    assert_first(report("explain"), "tiny_commands", 1, "starts a process for each item");
}

/* The recipe prints the file's name before it compiles that. */
static void an_echo_makes_no_file(void **state)
{
    (void)state;
    begin(2, 1000, "make -j2", POLLS);
    run(1, 0, 300, "cc -c a.c", "");
    run(1, 0, 299, "cc -c b.c", "");
    run(1, 299, 300, "echo CC c.c", "");
    run(1, 300, 1000, "cc -c c.c", "");
    assert_first(report("explain"), "late_command", 0.35, "`cc -c c.c`");
}

#define READS(pipe) "info key=\"stdin_pipe\" value=\"" #pipe "\""
#define WRITES(pipe) "info key=\"stdout_pipe\" value=\"" #pipe "\""

/* The pipes alone say whom a wait on descriptor 0 or 1 is for. */
static void a_pipelines_slow_stage_is_named(void **state)
{
    (void)state;
    begin(2, 1000, "sh p.sh", WAITS);
    run(1, 0, 1000, "cat log", WRITES(7) ";wait_begin reason=io object=2");
    run(1, 0, 1000, "xz -9", READS(7) ";" WRITES(8));
    run(1, 0, 1000, "cksum", READS(8) ";wait_begin reason=io object=1");
    const char *json = report("explain");
    assert_first(json, "slow_stage", 0.5, "`xz -9` is the pipeline's slowest stage");
    assert_near(json_at(json, "losses.io"), 0, 0);
}

static void a_recipe_with_a_loop_runs_its_commands_in_turn(void **state)
{
    (void)state;
    begin(2, 1000, "make -j2", WAITS);
    run(1, 0, 200, "awk -f a", "");
    run(1, 0, 200, "awk -f b", "");
    const uint32_t shell = run(1, 200, 1000, "sh -c loop", WAITS);
    for (int from_ms = 200; from_ms < 1000; from_ms += 200)
        run(shell, from_ms, from_ms + 200, "xz table", "");
    const char *json = report("explain");
    assert_first(json, "commands_in_turn", 0.4, "one at a time");
    assert_contains(json_text_at(json, "findings.0.evidence"), "xz");
}

static void one_compiler_for_all_files_is_named(void **state)
{
    (void)state;
    begin(2, 1000, "make -j2", WAITS);
    run(1, 0, 1000, "cc -c a.c b.c", "");
    const char *json = report("explain");
    assert_first(json, "lone_command", 0.5, "ran alone");
    assert_contains(json_text_at(json, "findings.0.advice"), "several files");
}

static void a_build_behind_tee_is_no_stage(void **state)
{
    (void)state;
    begin(2, 1000, "sh b.sh", WAITS);
    const uint32_t make = run(1, 0, 1000, "make -j2", WRITES(7) ";" POLLS);
    run(1, 0, 1000, "tee log", READS(7) ";wait_begin reason=io object=1");
    run(make, 0, 300, "pack a", WRITES(7));
    run(make, 0, 300, "pack b", WRITES(7));
    run(make, 300, 1000, "pack c", WRITES(7));
    assert_first(report("explain"), "late_command", 0.35, "`pack c`");
}

static void a_pipe_from_outside_is_input(void **state)
{
    (void)state;
    begin(2, 1000, "sh p.sh", READS(6) ";" WAITS);
    run(1, 0, 1000, "cat", READS(6) ";" WRITES(7) ";wait_begin reason=io object=1");
    run(1, 0, 1000, "wc", READS(7) ";wait_begin reason=io object=1");
    const char *json = report("explain");
    assert_first(json, "input_output", 1, "`cat`");
}

static void a_parent_whose_child_is_missing_does_no_input(void **state)
{
    (void)state;
    begin(2, 1000, "python3 run.py", "unseen what=\"A child.\" missing=true;" POLLS);
    const char *json = report("explain");
    assert_near(json_at(json, "losses.unknown"), 1, 1e-9);
    assert_false(json_has(json, "findings.0.predicted_elapsed_s"));
}

/* Each of ten commands is held for 20 ms of its 80, and for 20 more after its end. */
static void the_recorders_cost_to_a_process_is_tracing(void **state)
{
    (void)state;
    begin(2, 1000, "sh loop.sh", WAITS);
    for (int i = 0; i < 10; i++)
        run(1, i * 100, i * 100 + 80, "expr 1",
            "cost of=start ps=20000000000;cost of=exit ps=20000000000");
    const char *json = report("explain");
    assert_near(json_at(json, "losses.tracing"), 0.4, 1e-6);
    assert_near(json_at(json, "useful"), 0.3, 1e-6);
    assert_near(json_at(json, "losses.overhead"), 0, 1e-6);
}

/* A greedy launcher runs short commands of random length, and then one as long as all those took.
 * The expected share follows from the schedule that is made here. */
static void a_late_command_on_any_number_of_cores(void **state)
{
    (void)state;
    static const uint32_t counts[] = {3, 8, 64, 256};
    g_autoptr(GRand) random = g_rand_new_with_seed(19);
    for (size_t c = 0; c < G_N_ELEMENTS(counts); c++) {
        enum { SHORT_MS = 1000, LONG_MS = 1200 };
        const uint32_t cores = counts[c];
        begin(cores, SHORT_MS + LONG_MS, "make -j", POLLS);
        double work_ms = LONG_MS;
        for (uint32_t slot = 0; slot < cores; slot++) {
            for (int64_t at = 0, to = 0; at < SHORT_MS; at = to) {
                to = at + g_rand_int_range(random, 60, 140);
                to = slot == 0 && to > SHORT_MS ? SHORT_MS : to;
                run(1, at, to, text_of("cc -c f%u.c", processes), "");
                work_ms += (double)(to - at);
            }
        }
        run(1, SHORT_MS, SHORT_MS + LONG_MS, "cc -c huge.c", "");
        const char *json = report("explain");
        assert_near(json_at(json, "cores"), cores, 0);
        assert_first(json, "late_command", 1 - work_ms / (cores * (SHORT_MS + LONG_MS)),
                     "`cc -c huge.c`");
        assert_true(json_at(json, "findings.0.predicted_elapsed_s") >=
                    MAX(LONG_MS, work_ms / cores) / 1000 - 1e-6);
    }
}

static void a_full_build_is_not_blamed(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(20);
    begin(16, 4000, "ninja", POLLS);
    for (uint32_t slot = 0; slot < cpus; slot++)
        for (int64_t at = 0, to = 0; at < 3900; at = to)
            run(1, at, to = at + g_rand_int_range(random, 20, 100),
                text_of("cc -c f%u.c", processes), "");
    assert_near(json_at(report("explain"), "findings.#"), 0, 0);
}

static void names_stay_text(void **state)
{
    (void)state;
    begin(2, 1000, "sh s", WAITS);
    run(1, 0, 800, "evil \\u001b[2J 'open", "");
    run(1, 800, 1000, "", "");
    report("explain");
    assert_contains(words_of("explain"), "evil");
    assert_lacks(words_of("explain"), "\033");
    assert_lacks(words_of("graph"), "\033");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(a_long_file_that_starts_last),
        SCENARIO(a_link_is_not_late),
        SCENARIO(a_long_command_that_started_first_is_not_late),
        SCENARIO(a_command_that_left_a_slot_free_was_not_ready),
        SCENARIO(commands_in_turn_promise_nothing),
        SCENARIO(uneven_batches_are_one_finding),
        SCENARIO(a_process_for_each_item_is_overhead),
        SCENARIO(an_echo_makes_no_file),
        SCENARIO(a_pipelines_slow_stage_is_named),
        SCENARIO(a_recipe_with_a_loop_runs_its_commands_in_turn),
        SCENARIO(one_compiler_for_all_files_is_named),
        SCENARIO(a_build_behind_tee_is_no_stage),
        SCENARIO(a_pipe_from_outside_is_input),
        SCENARIO(a_parent_whose_child_is_missing_does_no_input),
        SCENARIO(the_recorders_cost_to_a_process_is_tracing),
        SCENARIO(a_late_command_on_any_number_of_cores),
        SCENARIO(a_full_build_is_not_blamed),
        SCENARIO(names_stay_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
