/* The life of a process: children, plugins, and what runs before and after main. */
#include "census.h"

static void children_never_disturb_the_parents_counts(void **state)
{
    (void)state;
    EACH_WAY (way) {
        const long parents = number_in(shell_ok("%s" SUBJECT " forks", way));
        const struct census census = whole_census_of("t.ember");
        assert_tasks(&census, (uint64_t)parents + 75 * 10);
        assert_int_equal(number_in(shell_ok("emberline dump t.ember | grep -c '^[0-9]* 1/[0-9]* "
                                            "task_spawn.* name=\"task\"'")),
                         parents);
        assert_int_equal(
            number_in(shell_ok("emberline dump t.ember | grep -c 'task_spawn.* name=\"task\"'")),
            parents + 75 * 10);
    }
}

static void children_join_from_another_directory(void **state)
{
    (void)state;
    EACH_WAY (way) {
        shell_ok("%s" SUBJECT " children", way);
        const struct census census = whole_census_of("t.ember");
        assert_tasks(&census, 34);
        assert_true(census.processes >= 4);
    }
}

static void a_second_run_replaces_the_first(void **state)
{
    (void)state;
    shell_ok(BY_VARIABLE SUBJECT " tasks 1000 1 && " BY_VARIABLE SUBJECT " tasks 7 1");
    const struct census census = whole_census_of("t.ember");
    assert_tasks(&census, 7);
}

static void a_run_that_finds_the_file_in_use_takes_another(void **state)
{
    (void)state;
    EACH_WAY (first) {
        EACH_WAY (second) {
            const struct outcome run =
                shell("rm -f go t.ember*; %s" SUBJECT " count 50 ready go & " AWAIT_READY
                      "%s" SUBJECT " children; touch go; wait; mv t.ember.[0-9]* other.ember",
                      first, second);
            assert_int_equal(run.status, 0);
            assert_one_warning(run.err, "t.ember is in use");
            assert_int_equal(whole_census_of("t.ember").of[EMBER_EV_COUNTER], 50);
            const struct census other = whole_census_of("other.ember");
            assert_tasks(&other, 34);
        }
    }
}

static void a_plugin_can_be_unloaded(void **state)
{
    (void)state;
    const char *const plugins[] = {"libplugin.so", "libplugin-static.so"};
    EACH_WAY (way) {
        for (size_t i = 0; i < G_N_ELEMENTS(plugins); i++) {
            shell_ok("d=\"$BUILD\"/tests/e2e/record; %s\"$d\"/loader \"$d\"/%s", way, plugins[i]);
            assert_int_equal(whole_census_of("t.ember").processes, 1);
            assert_string_equal(shell_ok("emberline dump t.ember | grep -c 'in the plugin'"),
                                "101\n");
        }
    }
}

static void the_process_ends_after_main_has_left(void **state)
{
    (void)state;
    EACH_WAY (way) {
        assert_string_equal(shell_ok("%s" SUBJECT " main-leaves", way),
                            "the last thread is done\n");
        const struct census census = whole_census_of("t.ember");
        assert_tasks(&census, 3000);
        assert_int_equal(census.of[EMBER_EV_THREAD_END], 4);
    }
    shell_ok("mkfifo pipe; cat pipe >t.ember & EMBERLINE_TRACE=pipe " SUBJECT " main-leaves; wait");
    assert_int_equal(whole_census_of("t.ember").of[EMBER_EV_TASK_DONE], 3000);
}

static void events_around_main_are_kept(void **state)
{
    (void)state;
    const char *const programs[] = {SUBJECT, STATIC_SUBJECT};
    EACH_WAY (way) {
        for (size_t i = 0; i < G_N_ELEMENTS(programs); i++) {
            shell_ok("MARK_CONSTRUCTOR=1 %s%s edges", way, programs[i]);
            assert_string_equal(shell_ok("emberline dump t.ember | sed -n 's/.* mark text=//p'"),
                                "\"constructor\"\n\"thread destructor\"\n\"exit handler\"\n"
                                "\"destructor\"\n");
            whole_census_of("t.ember");
        }
    }
}

static void signal_handlers_record_too(void **state)
{
    (void)state;
    EACH_WAY (way) {
        const long count =
            number_in(shell_ok("EMBERLINE_BUFFER=256K %s" SUBJECT " signals 500", way));
        const struct census census = whole_census_of("t.ember");
        assert_tasks(&census, (uint64_t)count);
    }
}

static void no_call_is_a_cancellation_point(void **state)
{
    (void)state;
    EACH_WAY (way) {
        shell_ok("EMBERLINE_BUFFER=1 %s" SUBJECT " cancel", way);
        const struct census census = whole_census_of("t.ember");
        assert_tasks(&census, 50000);
        assert_int_equal(census.of[EMBER_EV_MARK], 1);
        assert_int_equal(census.of[EMBER_EV_THREAD_END], 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(children_never_disturb_the_parents_counts),
        SCENARIO(children_join_from_another_directory),
        SCENARIO(a_second_run_replaces_the_first),
        SCENARIO(a_run_that_finds_the_file_in_use_takes_another),
        SCENARIO(a_plugin_can_be_unloaded),
        SCENARIO(the_process_ends_after_main_has_left),
        SCENARIO(events_around_main_are_kept),
        SCENARIO(signal_handlers_record_too),
        SCENARIO(no_call_is_a_cancellation_point),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
