/* The program's own files, output and status are what they would have been. */
#include "census.h"

#include <string.h>
#include <unistd.h>

static void the_program_sees_no_difference(void **state)
{
    (void)state;
    const char *const settings[] = {"", "trap '' INT PIPE CHLD; ulimit -S -n 100; exec "};
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        const char *const plain = shell_ok("%s" SUBJECT " look-around", settings[i]);
        EACH_WAY (way)
            assert_string_equal(shell_ok("%s%s" SUBJECT " look-around", settings[i], way), plain);
    }
}

static void the_program_may_take_every_descriptor(void **state)
{
    (void)state;
    EACH_WAY (way) {
        shell_ok("rm -f own.txt; %s" SUBJECT " take-descriptors", way);
        assert_string_equal(read_file("own.txt", NULL), "own\n");
        const struct census census = whole_census_of("t.ember");
        assert_tasks(&census, 501000);
    }
}

static void the_program_may_change_its_locale_and_signals(void **state)
{
    (void)state;
    if (shell("localedef -i de_DE -f ISO-8859-1 ./de_DE").status != 0)
        skip_because("the locales are not installed");
    EACH_WAY (way) {
        const struct outcome run = shell(
            "LOCPATH=$PWD LC_ALL=de_DE EMBERLINE_BUFFER=1.5M %s" SUBJECT " take-settings", way);
        assert_string_equal(run.out, "1,5\n");
        assert_string_equal(run.err, "");
        const struct census census = whole_census_of("t.ember");
        assert_tasks(&census, 10000);
    }
}

/* The recording then has to stop. Its warning has nowhere to go, as descriptor 2 is taken too. */
static void on_an_old_kernel_its_file_is_still_its_own(void **state)
{
    (void)state;
    shell_ok(SUBJECT " without close_range " BY_VARIABLE SUBJECT " take-descriptors");
    assert_string_equal(read_file("own.txt", NULL), "own\n");
    assert_int_equal(census_of("t.ember").problems, 1);
}

static void the_program_may_lower_its_limits(void **state)
{
    (void)state;
    const char *const limits[] = {"files", "size", "memory"};
    EACH_WAY (way) {
        for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
            const struct outcome run = shell("%s" SUBJECT " limit %s", way, limits[i]);
            assert_int_equal(run.status, 5);
            const struct census census = census_of("t.ember");
            /* Only a flush thread lives under the program's limits. */
            if (strstr(run.err, "recording stopped") != NULL && strcmp(way, BY_VARIABLE) == 0) {
                assert_one_warning(run.err, "recording stopped");
                assert_true(census.problems > 0);
            } else {
                /* The wrappers add a few events of their own, for the thread and its join. */
                assert_in_range(census.of[EMBER_EV_TASK_SPAWN] + census.of[EMBER_EV_TASK_RUN] +
                                    census.of[EMBER_EV_TASK_DONE] + census.lost,
                                3 * 1000000, 3 * 1000000 + 8);
                if (census.lost > 0)
                    assert_one_warning(run.err, "ulimit -v");
            }
        }
    }
}

static void a_file_that_cannot_be_written_gets_one_warning(void **state)
{
    (void)state;
    const char *const paths[] = {"no/such/folder", ".", "/dev/full"};
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        const struct outcome runs[] = {
            shell("EMBERLINE_TRACE=%s " SUBJECT " children", paths[i]),
            shell("emberline record -o %s -- " SUBJECT " children", paths[i]),
        };
        for (size_t k = 0; k < G_N_ELEMENTS(runs); k++) {
            assert_int_equal(runs[k].status, 0);
            assert_one_warning(runs[k].err, "cannot write");
        }
    }
}

static void a_write_that_fails_later_gets_one_warning(void **state)
{
    (void)state;
    EACH_WAY (way) {
        const struct outcome limited =
            shell("rm -f t.*; ulimit -f 100; %s" SUBJECT " count 900000", way);
        assert_int_equal(limited.status, 0);
        assert_string_equal(limited.out, "counted\n");
        assert_one_warning(limited.err, "File too large");
        assert_true(census_of("t.ember").problems > 0);

        const struct outcome piped = shell(
            "rm t.*; mkfifo t.ember; head -c 9000 t.ember >/dev/null & %s" SUBJECT " count 900000",
            way);
        assert_int_equal(piped.status, 0);
        assert_one_warning(piped.err, "Broken pipe");
    }
}

static void a_warning_that_nobody_reads_raises_no_signal(void **state)
{
    (void)state;
    assert_string_equal(shell_ok("mkfifo pipe; exec 3<>pipe 2>pipe 3<&-; "
                                 "EMBERLINE_TRACE=/dev/full " SUBJECT " count 1"),
                        "counted\n");
}

static void a_stray_pointer_into_a_ring_stops_only_the_recording(void **state)
{
    (void)state;
    EACH_WAY (way) {
        const struct outcome run = shell("%s" SUBJECT " scribble", way);
        assert_int_equal(run.status, 5);
        assert_one_warning(run.err, "wrote over");
        assert_true(census_of("t.ember").problems > 0);
    }
}

static void a_set_id_program_ignores_the_variables(void **state)
{
    (void)state;
    if (shell("cp " STATIC_SUBJECT " set-id && chgrp 65534 set-id && chmod g+s set-id").status !=
            0 ||
        strstr(shell_ok("./set-id footprint"), "secure=1") == NULL)
        skip_because("this machine does not let the test make a set-id program");
    assert_contains(shell_ok(BY_VARIABLE "./set-id footprint"), "threads=1 enabled=0");
    assert_int_not_equal(access("t.ember", F_OK), 0);
    assert_contains(shell_ok(BY_RECORD "./set-id footprint"), "threads=1 enabled=0");
    assert_contains(shell_ok("emberline stats t.ember"), "is set-id");
}

static void its_thread_sanitizer_reports_only_its_own_races(void **state)
{
    (void)state;
    if (shell("d=\"$BUILD\"/libtrace/record; cc -fsanitize=thread -o sanitized "
              "-I\"$SOURCE\"/libtrace/include "
              "\"$SOURCE\"/tests/e2e/record/programs/sanitized.c -L\"$d\" -Wl,-rpath,\"$d\" "
              "-lemberline && "
              "TSAN_OPTIONS=atexit_sleep_ms=0 ./sanitized")
            .status != 0)
        skip_because("this machine cannot run a sanitizer");
    EACH_WAY (way) {
        const struct outcome run = shell("TSAN_OPTIONS=atexit_sleep_ms=0 %s./sanitized", way);
        assert_string_equal(run.err, "");
        assert_int_equal(whole_census_of("t.ember").of[EMBER_EV_TASK_DONE], 6 * 3000);
    }
    assert_contains(shell("TSAN_OPTIONS=atexit_sleep_ms=0 " BY_VARIABLE "./sanitized race").err,
                    "'shared'");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(the_program_sees_no_difference),
        SCENARIO(the_program_may_take_every_descriptor),
        SCENARIO(the_program_may_change_its_locale_and_signals),
        SCENARIO(on_an_old_kernel_its_file_is_still_its_own),
        SCENARIO(the_program_may_lower_its_limits),
        SCENARIO(a_file_that_cannot_be_written_gets_one_warning),
        SCENARIO(a_write_that_fails_later_gets_one_warning),
        SCENARIO(a_warning_that_nobody_reads_raises_no_signal),
        SCENARIO(a_stray_pointer_into_a_ring_stops_only_the_recording),
        SCENARIO(a_set_id_program_ignores_the_variables),
        SCENARIO(its_thread_sanitizer_reports_only_its_own_races),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
