/* A signal reaches the program once, whether it was sent to `record` or to the whole group. */
#include <signal.h>

#include "census.h"

/* `record` leads a group of its own, and is $! to the `senders`. Returns how many signals came. */
static long count_arrivals(int signal, const char *mode, const char *senders)
{
    return number_in(
        shell_ok("rm -f go; send() { kill -%d $1; sleep 0.15; }; setsid " BY_RECORD PLAIN
                 " signals %d %s & " AWAIT_READY "%s; touch go; wait $!",
                 signal, signal, mode, senders));
}

static void a_signal_to_the_group_arrives_once(void **state)
{
    (void)state;
    const int signals[] = {SIGTERM, SIGUSR1, SIGPWR, SIGRTMIN + 3};
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
        assert_int_equal(count_arrivals(signals[i], "", "send -$!"), 1);
}

static void signals_to_record_and_to_the_group_are_told_apart(void **state)
{
    (void)state;
    assert_int_equal(count_arrivals(SIGUSR2, "", "send -$!; send $!; send -$!; send $!; send $!"),
                     5);
}

/* These signals queue, so none is merged with another. */
static void a_burst_to_the_group_arrives_once(void **state)
{
    (void)state;
    const int signal = SIGRTMIN + 3;
    assert_int_equal(
        count_arrivals(signal, "",
                       text_of("for i in $(seq 49); do kill -%d -$!; done; send -$!", signal)),
        50);
}

/* Unrecorded it would lead the group, and its setpgid() would change nothing. */
static void a_program_that_makes_its_own_group_still_gets_the_jobs_signals(void **state)
{
    (void)state;
    assert_int_equal(count_arrivals(SIGTERM, "own-group", "send -$!"), 1);
}

static void nothing_of_record_outlives_it(void **state)
{
    (void)state;
    shell_ok("setsid " BY_RECORD PLAIN " signals 10 & " AWAIT_READY
             "group=$!; kill -9 $group; touch go; wait; for i in $(seq 500); do "
             "cat /proc/[0-9]*/stat 2>/dev/null | grep -q \") [^Z] [0-9]* $group \" || exit 0; "
             "sleep 0.01; done; exit 1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(a_signal_to_the_group_arrives_once),
        SCENARIO(signals_to_record_and_to_the_group_are_told_apart),
        SCENARIO(a_burst_to_the_group_arrives_once),
        SCENARIO(a_program_that_makes_its_own_group_still_gets_the_jobs_signals),
        SCENARIO(nothing_of_record_outlives_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
