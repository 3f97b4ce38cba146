/* Node's workers share work, and an event loop with nothing to do is idle. */
#include "scene.h"

static const char *record_scene(void **state, const char *scene)
{
    require_program("node");
    choose_source(state);
    return shell_ok("cp " SCENES "scenes.js . && %s -- node scenes.js %s", recorder(), scene);
}

static void the_loop_that_waits_for_a_long_worker_is_not_blamed(void **state)
{
    record_scene(state, "uneven");
    assert_contains(json_text_at(finding_of_kind("uneven_threads"), "advice"), "workers");
    assert_string_equal(finding_of_kind("input_output"), "null\n");
    assert_false(json_has(shell_ok("emberline stats --json t.ember"), "gc_s"));
}

static void a_loop_that_waits_for_a_timer_is_said_to_be_idle(void **state)
{
    assert_string_equal(record_scene(state, "timer"), "done\n");
    assert_contains(json_text_at(finding_of_kind("input_output"), "advice"), "event loop is idle");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BY_BOTH(the_loop_that_waits_for_a_long_worker_is_not_blamed),
        BY_PTRACE(a_loop_that_waits_for_a_timer_is_said_to_be_idle),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
