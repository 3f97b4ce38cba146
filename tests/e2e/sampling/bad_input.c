/* What cannot be unwound or sampled costs a sample at most, and is said. */
#include "sampled.h"

static void deep_recursion_keeps_its_inner_frames(void **state)
{
    choose_source(state);
    record(SHAPES "recursion");
    assert_share("work( < descend){500,} < \\(cut\\)$", 1, 0.15);
}

static void a_smashed_stack_is_shown_as_broken(void **state)
{
    choose_source(state);
    record(SHAPES "smash");
    assert_share("work < smash < \\(broken\\)$", 1, 0.1);
    assert_true(json_at(shell_ok("emberline profile --json t.ember"), "broken_s") > 0.1);
}

static void generated_code_has_no_guessed_caller(void **state)
{
    choose_source(state);
    record(SHAPES "generated");
    assert_share("^\\(generated code\\) < \\(broken\\)$", 1, 0.2);
}

static void a_deleted_executable_keeps_its_names(void **state)
{
    choose_source(state);
    shell_ok("cp " SHAPES "doomed");
    record("./doomed deleted");
    shell_ok("test ! -e doomed");
    assert_share("work < deleted < main < .*_start$", 1, 0.1);
}

/* Each is written over the one before, and none has a build id. */
static void programs_that_share_a_path_keep_their_own_names(void **state)
{
    choose_source(state);
    shell_ok("gcc -O2 -g -pthread -Wl,--build-id=none -Dwork=early " PROGRAMS "shapes.c -o a && "
             "gcc -O1 -g -pthread -Wl,--build-id=none -Dwork=late " PROGRAMS "shapes.c -o b");
    record("sh -c 'cp a p && ./p work && sleep 0.3 && cp b p && ./p work'");
    assert_share("early < main", 0.5, 0.05);
    assert_share("late < main", 0.5, 0.05);
}

/* Lines are looked up later than functions. */
static void a_record_that_is_killed_early_leaves_the_functions(void **state)
{
    choose_source(state);
    shell_ok("%s --samples 997 -- sh -c '" SHAPES "work; sleep 0.3; kill -9 $PPID'; true",
             recorder());
    assert_contains(shell_ok("emberline export t.ember -o t.folded && cat t.folded"), ";main;work");
}

static void with_no_source_the_rest_is_recorded(void **state)
{
    choose_source(state);
    shell_ok("%s emberline record -q -o t.ember -- " SHAPES "work", wholly_confined());
    const char *const stats = shell_ok("emberline stats --json t.ember");
    assert_int_equal(json_at(stats, "complete"), 1);
    assert_near(json_at(stats, "threads.0.cpu_s"), 0.2, 0.03);
    assert_contains(stats, "kernel.perf_event_paranoid");
    assert_contains(stats, "kernel.yama.ptrace_scope");
}

/* `record` shares its limits with the program. */
static void tight_limits_still_give_samples(void **state)
{
    choose_source(state);
    const char *const limits[] = {"-s 192", "-n 40", "-l 0", "-v 200000"};
    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
        shell_ok("ulimit %s && %s --samples 997 -- " SHAPES "work", limits[i], recorder());
        read_samples();
        assert_share("work < main < .*_start$", 1, 0.1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BY_BOTH(deep_recursion_keeps_its_inner_frames),
        BY_BOTH(a_smashed_stack_is_shown_as_broken),
        BY_BOTH(generated_code_has_no_guessed_caller),
        BY_BOTH(a_deleted_executable_keeps_its_names),
        BY_PTRACE(programs_that_share_a_path_keep_their_own_names),
        BY_PTRACE(a_record_that_is_killed_early_leaves_the_functions),
        BY_PTRACE(with_no_source_the_rest_is_recorded),
        BY_BOTH(tight_limits_still_give_samples),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
