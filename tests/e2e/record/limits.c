/* A program that stays within its limits alone stays within them when it is recorded. */
#include <unistd.h>

#include "census.h"

/* The limits on locked memory and on processes do not hold for root. That user gets a copy of the
 * programs, as it may not be able to reach the build. Returns what to put before a command. */
static const char *as_ordinary_user(void)
{
    shell_ok(
        "mkdir -p analyzer/cli && cp \"$BUILD\"/analyzer/cli/emberline analyzer/cli && cp " PLAIN
        " . && (cd \"$BUILD\" && find libtrace -name '*.so*' ! -path '*.p/*' ! -name '*.p' | "
        "tar cT -) | tar x && chmod -R a+rwX .");
    if (geteuid() != 0)
        return "";
    require_program("setpriv");
    /* Nothing else runs under this id, so the count of its processes is the test's own. */
    return text_of("setpriv --reuid=%d --regid=65534 --clear-groups ", 2000000 + getpid());
}

static void assert_every_thread_is_connected(uint32_t thread_count)
{
    assert_int_equal(whole_census_of("t.ember").threads, thread_count);
    assert_int_equal(census_of("t.ember").of[EMBER_EV_UNSEEN], 0);
}

static void all_memory_can_be_locked(void **state)
{
    (void)state;
    const char *const user = as_ordinary_user();
    if (shell("prlimit --memlock=8388608 %s ./plain lock-memory", user).status != 0)
        skip_because("this machine does not let a program lock its memory");
    shell_ok("prlimit --memlock=8388608 %s analyzer/cli/" BY_RECORD "./plain lock-memory", user);
    assert_every_thread_is_connected(1);
}

static void the_program_keeps_its_allowance_of_processes(void **state)
{
    (void)state;
    if (geteuid() != 0)
        skip_because("this machine does not let the test change its user");
    assert_string_equal(shell_ok("%s prlimit --nproc=200 analyzer/cli/" BY_RECORD
                                 "./plain crowd processes 190",
                                 as_ordinary_user()),
                        "190\n");
    assert_every_thread_is_connected(191);
}

static void the_program_keeps_its_address_space(void **state)
{
    (void)state;
    assert_string_equal(shell_ok("ulimit -v 600000; " BY_RECORD PLAIN " crowd threads 400"),
                        "400\n");
    assert_every_thread_is_connected(401);
}

/* Eight rings of 64 MiB would take more than all there is. */
static void rings_stop_growing_under_a_limit_on_address_space(void **state)
{
    (void)state;
    shell_ok("EMBERLINE_BUFFER=64M " BY_RECORD "sh -c 'ulimit -v 100000; ulimit -s 256; "
             "exec \"$0\" tasks 1000000 8' " SUBJECT);
    const struct census census = whole_census_of("t.ember");
    assert_tasks(&census, 8 * 1000000);
}

static void more_processes_than_descriptors_are_recorded(void **state)
{
    (void)state;
    assert_string_equal(shell_ok("ulimit -n 160; " BY_RECORD PLAIN " crowd processes 300"),
                        "300\n");
    assert_every_thread_is_connected(301);
}

static void a_small_limit_on_the_stack_does_not_hold_for_record(void **state)
{
    (void)state;
    shell_ok("ulimit -s 128; " BY_RECORD PLAIN " burn 2 1");
    assert_contains(shell_ok("emberline dump t.ember | grep wait_begin"), "plain.c");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(all_memory_can_be_locked),
        SCENARIO(the_program_keeps_its_allowance_of_processes),
        SCENARIO(the_program_keeps_its_address_space),
        SCENARIO(rings_stop_growing_under_a_limit_on_address_space),
        SCENARIO(more_processes_than_descriptors_are_recorded),
        SCENARIO(a_small_limit_on_the_stack_does_not_hold_for_record),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
