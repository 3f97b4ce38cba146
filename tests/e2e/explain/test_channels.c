/* Whom a sleeping thread waits for, in real recordings. */
#include "two_cpus.h"

static const char *explained(const char *command)
{
    shell_ok("emberline record -q -o t.ember -- %s", command);
    return shell_ok("emberline explain --json t.ember");
}

/* Taken as input, each of these waits would be half of the two cores' time. */
static void a_wait_for_a_recorded_thread_is_no_input(void **state)
{
    (void)state;
    require_two_cpus();
    shell_ok("cc -pthread " PROGRAMS "/channel.c -o dynamic && "
             "cc -pthread -static " PROGRAMS "/channel.c -o static");
    const char *const commands[] = {"./dynamic pipe read thread",  "./dynamic unix poll process",
                                    "./dynamic tcp epoll process", "./dynamic pipe select process",
                                    "./static pipe read process",  "./static unix epoll thread"};
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        assert_near(json_at(explained(commands[i]), "losses.io"), 0, 0.2);
        assert_contains(shell_ok("emberline dump --only wait_peer t.ember"), "peer=recorded");
    }
}

static void a_wait_for_the_outside_is_input(void **state)
{
    (void)state;
    shell_ok("(sleep 0.4; echo) | emberline record -q -o t.ember -- sh -c 'cat | wc'");
    const char *json = shell_ok("emberline explain --json t.ember");
    assert_string_equal(json_text_at(json, "findings.0.cause"), "io");
    assert_string_equal(json_text_at(json, "findings.0.command"), "cat");
    assert_contains(shell_ok("emberline dump --only wait_peer t.ember"), "peer=outside");
}

static void a_pipelines_slow_stage_is_named(void **state)
{
    (void)state;
    require_two_cpus();
    assert_contains(explained("sh -c 'seq 1000000 1999999 | gzip -9 | cksum'"),
                    "`gzip -9` is the pipeline's slowest stage");
}

/* Stops some processes for a second while a shell computes. Returns what `explain` finds. */
static const char *explained_with_stop(const char *processes)
{
    shell_ok("rm -f pid go; emberline record -q -o t.ember -- sh -c "
             "'echo $$ >new; mv new pid; until [ -e go ]; do :; done' & "
             "until [ -e pid ]; do sleep 0.05; done; sleep 0.1; kill -STOP %s; "
             "sleep 1; kill -CONT %s; sleep 0.1; touch go; wait",
             processes, processes);
    return shell_ok("emberline explain --json t.ember");
}

/* First the whole job stops, as by Ctrl+Z, and then the program alone. */
static void a_stopped_run_does_no_input_or_output(void **state)
{
    (void)state;
    const char *const targets[] = {"$(cat pid) $!", "$(cat pid)"};
    for (size_t i = 0; i < G_N_ELEMENTS(targets); i++)
        assert_string_equal(json_text_at(explained_with_stop(targets[i]), "findings.0.kind"),
                            "stopped");
}

static void a_stop_of_record_alone_is_none_of_the_programs(void **state)
{
    (void)state;
    assert_lacks(explained_with_stop("$!"), "\"stopped\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(a_wait_for_a_recorded_thread_is_no_input),
        SCENARIO(a_wait_for_the_outside_is_input),
        SCENARIO(a_pipelines_slow_stage_is_named),
        SCENARIO(a_stopped_run_does_no_input_or_output),
        SCENARIO(a_stop_of_record_alone_is_none_of_the_programs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
