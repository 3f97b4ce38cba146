/* A recorded program behaves as it does unrecorded, and nothing in it is counted twice. */
#include "recording.h"

enum { MS = 1000000 };

static void behaves_the_same(const char *scenario)
{
    const char *command = text_of(BUILT "manners %s", scenario);
    assert_string_equal(record(command), shell_ok("%s", command));
}

static void results_and_errno_are_kept(void **state)
{
    (void)state;
    behaves_the_same("errors");
    behaves_the_same("mutex_kinds");
}

static void a_cancelled_thread_leaves_its_wait(void **state)
{
    (void)state;
    behaves_the_same("cancellation");
    const struct happening *const *waits = happenings(EMBER_EV_WAIT_BEGIN, NULL, NULL);
    assert_int_equal(count_of(waits), 4); /* each thread's own, and its join */
    for (; *waits != NULL; waits++)
        assert_true((*waits)->duration_ns >= 0);
    /* A signal is recorded only if a thread is counted as waiting for it. */
    assert_int_equal(count_of(happenings(EMBER_EV_POST, "manners.c", "for_nobody")), 0);
}

static void a_jump_out_of_a_handler_ends_the_wait(void **state)
{
    (void)state;
    behaves_the_same("jump");
    const struct happening *wait = the_one(EMBER_EV_WAIT_BEGIN, NULL, NULL);
    const int64_t end_ns = the_one(EMBER_EV_PROCESS_END, NULL, NULL)->time_ns;
    assert_true(wait->duration_ns >= 0 && wait->time_ns + wait->duration_ns <= end_ns - 49 * MS);
}

static void the_program_ends_with_its_last_thread(void **state)
{
    (void)state;
    behaves_the_same("main_leaves");
}

static void small_stacks_and_coroutines_are_safe(void **state)
{
    (void)state;
    behaves_the_same("small_stacks");
}

static void signals_and_forks_may_come_at_any_time(void **state)
{
    (void)state;
    behaves_the_same("signals");
    behaves_the_same("forks");
}

static void a_sandbox_kills_nothing_of_ours(void **state)
{
    (void)state;
    assert_string_equal(shell_ok("emberline record --quiet -- " BUILT "manners sandbox"),
                        "in\nout\n");
}

/* Its threads compute for 300 ms before they enter it, and for 300 ms inside. */
static void a_strict_sandbox_is_watched_from_outside(void **state)
{
    (void)state;
    assert_string_equal(shell_ok("emberline record --quiet -- " BUILT "manners strict_sandbox"),
                        "out\n");
    const char *const stats = shell_ok("emberline stats --json trace.ember");
    assert_contains(stats, "seccomp sandbox");
    double cpu_s = 0;
    for (int thread = 0; thread < json_at(stats, "threads.#"); thread++) {
        /* A thread that only sleeps once it is inside may have no reading. */
        const char *const path = text_of("threads.%d.cpu_s", thread);
        cpu_s += json_has(stats, path) ? json_at(stats, path) : 0;
    }
    assert_near(cpu_s, 0.6, 0.1);
    assert_string_equal(shell_ok("emberline record --quiet -- " BUILT "manners strictest_sandbox"),
                        "out\n");
}

static void no_wrapper_needs_the_loaders_lock(void **state)
{
    (void)state;
    behaves_the_same("loaders_lock");
}

static void no_library_seems_present_that_is_not(void **state)
{
    (void)state;
    behaves_the_same("absent_libraries");
}

static void build_together(const char *compiler)
{
    shell_ok("%s -O2 -g -fopenmp -pthread -I$SOURCE/libtrace/include " PROGRAMS "together.c "
             "-L$BUILD/libtrace/record -Wl,-rpath,$BUILD/libtrace/record -lemberline -o together",
             compiler);
}

static void a_wait_that_the_program_announces_counts_once(void **state)
{
    (void)state;
    build_together("gcc");
    record("./together api");
    const uint32_t worker = the_wait("together.c", "announced", EMBER_REASON_LOCK)->thread;
    the_wait("together.c", "in_task", EMBER_REASON_SLEEP);
    size_t count = 0;
    for (const struct happening *const *wait = happenings(EMBER_EV_WAIT_BEGIN, NULL, NULL);
         *wait != NULL; wait++)
        count += (*wait)->thread == worker;
    assert_int_equal(count, 2);
    assert_int_equal(count_of(happenings(EMBER_EV_THREAD_BEGIN, NULL, NULL)), 2);
}

static void an_openmp_runtimes_own_parking_is_no_wait(void **state)
{
    (void)state;
    const char *const compilers[] = {"gcc", "clang"};
    g_setenv("OMP_WAIT_POLICY", "passive", true);
    for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++) {
        build_together(compilers[i]);
        record("./together openmp");
        assert_int_equal(count_of(happenings(EMBER_EV_WAIT_BEGIN, "together.c", "in_region")), 3);
        assert_int_equal(count_of(happenings(EMBER_EV_THREAD_BEGIN, NULL, NULL)), 2);
        for (const struct happening *const *wait = happenings(EMBER_EV_WAIT_BEGIN, NULL, NULL);
             *wait != NULL; wait++) {
            assert_int_not_equal((*wait)->field[0].u, EMBER_REASON_CONDITION);
            assert_int_not_equal((*wait)->field[0].u, EMBER_REASON_LOCK);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(results_and_errno_are_kept),
        SCENARIO(a_cancelled_thread_leaves_its_wait),
        SCENARIO(a_jump_out_of_a_handler_ends_the_wait),
        SCENARIO(the_program_ends_with_its_last_thread),
        SCENARIO(small_stacks_and_coroutines_are_safe),
        SCENARIO(signals_and_forks_may_come_at_any_time),
        SCENARIO(a_sandbox_kills_nothing_of_ours),
        SCENARIO(a_strict_sandbox_is_watched_from_outside),
        SCENARIO(no_wrapper_needs_the_loaders_lock),
        SCENARIO(no_library_seems_present_that_is_not),
        SCENARIO(a_wait_that_the_program_announces_counts_once),
        SCENARIO(an_openmp_runtimes_own_parking_is_no_wait),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
