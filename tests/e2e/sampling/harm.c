/* A program cannot tell from its calls, signals, children or debuggers that it is being stopped.
 * The rate is 50 times the usual one, so that a second meets the rare moments too. */
#include <sched.h>

#include "sampled.h"

#define OFTEN "--samples 5000 -- "

/* Records a busy program in the background, and sets $recorder and $program. `until_all PATTERN`
 * waits until the distinct states of the program's threads match. */
#define BUSY_JOB                                                                                   \
    "states() { cut -d' ' -f3 /proc/$program/task/*/stat | sort -u | tr -d '\\n'; }; "             \
    "until_all() { for i in $(seq 500); do states | grep -qx \"$1\" && return; sleep 0.01; done; " \
    "states; kill -9 $program; exit 1; }; rm -f pid stop; "                                        \
    "%s " OFTEN "sh -c 'echo $$ >pid; exec " SHAPES "busy' & recorder=$!; "                        \
    "until [ -s pid ]; do sleep 0.01; done; program=$(cat pid); until_all RS; "

/* The case must hold, and must have been sampled inside `stack` while it did. */
static void assert_unharmed(const char *command, const char *stack)
{
    shell_ok("%s " OFTEN "%s", recorder(), command);
    read_samples();
    assert_true(SUM(stack).count >= 1);
}

static void no_wait_fails_with_eintr(void **state)
{
    choose_source(state);
    assert_unharmed(FRAGILE "timed-waits", "timed_waits");
    shell_ok("%s " OFTEN FRAGILE "ignored", recorder());
    shell_ok("FRAGILE_MS=2000 %s --samples 10000 -- " FRAGILE "first-forks", recorder());
}

static void a_sandbox_sees_no_new_call(void **state)
{
    choose_source(state);
    assert_unharmed(FRAGILE "sandboxed", "timed_waits");
}

static void a_server_that_the_sampler_might_wait_for_is_not_stopped(void **state)
{
    choose_source(state);
    if (shell("%s -- " FRAGILE "page-server", recorder()).status == 77)
        skip_because("this machine has no userfaultfd");
    assert_contains(shell_ok("emberline stats --json t.ember"), "userfaultfd server");
}

static void no_transfer_comes_back_short(void **state)
{
    choose_source(state);
    assert_unharmed(FRAGILE "generators", "generators");
    assert_unharmed("env -u LD_PRELOAD " FRAGILE "pipes", "send_blocks");
    assert_unharmed(FRAGILE "pipes", "send_blocks");
    assert_unharmed(FRAGILE "sockets", "send_blocks");
    assert_share("\\(broken\\)", 0, 0.05);
}

static void a_thread_that_is_cancelled_in_a_transfer_runs_its_destructors(void **state)
{
    choose_source(state);
    require_program("g++");
    shell_ok("g++ -O2 -g -pthread " PROGRAMS "cancelled.cpp -o cancelled");
    assert_unharmed("./cancelled", "write_too_much");
}

static void what_is_short_or_interrupted_by_right_stays_so(void **state)
{
    choose_source(state);
    assert_unharmed(FRAGILE "short", "rightly_short");
    assert_unharmed(FRAGILE "interrupted", "interrupted");
}

static void signals_arrive_once_and_in_order(void **state)
{
    choose_source(state);
    assert_unharmed(FRAGILE "signals", "signals");
    record(FRAGILE "profiler");
    assert_share("own_profiler", 1, 0.1);
}

static void a_parent_hears_only_of_real_stops_and_ends(void **state)
{
    choose_source(state);
    assert_unharmed(FRAGILE "job-control", "spin");
    assert_unharmed(FRAGILE "execs /bin/true", "work_and_exec");
}

/* On one CPU a thread stays traced for long, and its tracer could then take the parent's news. */
static void a_parent_hears_of_each_continuation(void **state)
{
    choose_source(state);
    shell_ok("FRAGILE_MS=3000 taskset -c %d %s " OFTEN FRAGILE "job-control", sched_getcpu(),
             recorder());
}

/* `record`'s own child, whose stops the kernel also reports to its main thread. */
static void the_programs_status_is_its_own(void **state)
{
    choose_source(state);
    for (int status = 3; status < 13; status++)
        assert_int_equal(shell("%s " OFTEN
                               "sh -c 'i=0; while [ $i -lt 15000 ]; do i=$((i+1)); done; exit %d'",
                               recorder(), status)
                             .status,
                         status);
}

/* The sampler's timer uses this signal, SIGSTKFLT, inside `record`. */
static void signal_16_is_still_passed_on(void **state)
{
    choose_source(state);
    assert_int_equal(
        shell(BUSY_JOB "sleep 0.1; kill -16 $recorder; wait $recorder", recorder()).status,
        128 + 16);
}

static void a_set_id_program_gets_its_privileges(void **state)
{
    choose_source(state);
    shell_ok("cp " FRAGILE "set-id && chmod 4755 set-id");
    if (shell("%s ./set-id is-root", confined()).status != 0)
        skip_because("this machine cannot run a set-id program as another user");
    assert_unharmed(FRAGILE "execs ./set-id is-root", "work_and_exec");
}

static void a_stopped_job_goes_on(void **state)
{
    choose_source(state);
    shell_ok(BUSY_JOB "for round in $(seq 20); do kill -STOP $recorder $program; "
                      "until_all '[tT]*'; kill -CONT $program $recorder; until_all RS; done; "
                      "touch stop; wait $recorder",
             recorder());
    read_samples();
    assert_share("busy_thread", 1, 0.2);
}

static void killing_record_leaves_no_thread_stopped(void **state)
{
    choose_source(state);
    for (int round = 0; round < 10; round++)
        shell_ok(BUSY_JOB "sleep 0.0%d; kill -9 $recorder; wait $recorder; until_all RS; "
                          "! grep -q 'TracerPid:.[1-9]' /proc/$program/task/*/status; "
                          "failed=$?; kill -9 $program; exit $failed",
                 recorder(), round);
}

/* A thread that is finishing a short write needs no tracer. `cat` waits for the program's end. */
static void killing_record_spoils_no_transfer(void **state)
{
    choose_source(state);
    for (int round = 0; round < 3; round++)
        assert_contains(
            shell_ok("(%s " OFTEN "sh -c 'touch began; " FRAGILE "careful && echo whole' & "
                     "until [ -e began ]; do sleep 0.01; done; sleep 0.2; kill -9 $!) | "
                     "cat; rm began",
                     recorder()),
            "whole");
}

static void strace_and_gdb_run_their_programs(void **state)
{
    choose_source(state);
    require_program("strace");
    shell_ok("%s " OFTEN "strace -f -o calls -e trace=exit_group " SHAPES "work", recorder());
    assert_contains(read_file("calls", NULL), "exit_group(0)");
    assert_contains(shell_ok("emberline stats --json t.ember"), "a debugger or tracer");
    require_program("gdb");
    assert_contains(shell_ok("%s " OFTEN "gdb -nx -batch -iex 'set debuginfod enabled off' "
                             "-ex 'break holder' -ex run -ex bt --args " SHAPES "shares",
                             recorder()),
                    "in share_out");
}

/* An attach that meets a stop is refused, so a second try is allowed, and then a third. */
static void a_tracer_can_attach_and_leave(void **state)
{
    choose_source(state);
    require_program("strace");
    shell_ok("%s -- sh -c 'echo $$ >pid; exec " SHAPES "busy' & recorder=$!; "
             "until [ -s pid ]; do sleep 0.01; done; sleep 0.1; for try in 1 2 3; do "
             "timeout 0.5 strace -f -e trace=access -o calls -p $(cat pid); "
             "grep -q stop calls && break; done; touch stop; wait $recorder",
             recorder());
    assert_contains(read_file("calls", NULL), "\"stop\"");
}

static void leak_sanitizer_is_left_its_ptrace(void **state)
{
    const char *const source = choose_source(state);
    shell_ok("gcc -O2 -g -fsanitize=address -pthread " PROGRAMS "shapes.c -o checked");
    if (shell("%s ./checked work", confined()).status != 0)
        skip_because("this machine cannot run a sanitizer");
    for (int round = 0; round < 3; round++)
        assert_string_equal(shell_ok("%s " OFTEN "./checked work 2>&1", recorder()), "");
    read_samples();
    if (g_str_equal(source, "perf"))
        assert_true(SUM("^work").seconds > 0.1);
    else
        assert_contains(shell_ok("emberline stats --json t.ember"), "LeakSanitizer");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BY_BOTH(no_wait_fails_with_eintr),
        BY_PTRACE(a_sandbox_sees_no_new_call),
        BY_PTRACE(a_server_that_the_sampler_might_wait_for_is_not_stopped),
        BY_BOTH(no_transfer_comes_back_short),
        BY_PTRACE(a_thread_that_is_cancelled_in_a_transfer_runs_its_destructors),
        BY_PTRACE(what_is_short_or_interrupted_by_right_stays_so),
        BY_BOTH(signals_arrive_once_and_in_order),
        BY_BOTH(a_parent_hears_only_of_real_stops_and_ends),
        BY_PTRACE(a_parent_hears_of_each_continuation),
        BY_PTRACE(the_programs_status_is_its_own),
        BY_BOTH(a_set_id_program_gets_its_privileges),
        BY_PTRACE(signal_16_is_still_passed_on),
        BY_PTRACE(a_stopped_job_goes_on),
        BY_PTRACE(killing_record_leaves_no_thread_stopped),
        BY_PTRACE(killing_record_spoils_no_transfer),
        BY_PTRACE(strace_and_gdb_run_their_programs),
        BY_PTRACE(a_tracer_can_attach_and_leave),
        BY_BOTH(leak_sanitizer_is_left_its_ptrace),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
