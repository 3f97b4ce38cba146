/* Running time, work and span of programs that compute for a known time, while their waits spin. */
#include "trial.h"

#include <stdlib.h>
#include <unistd.h>

#define SPINNING "OMP_WAIT_POLICY=active"

/* What a hypervisor took during the latest play. No switch shows it, so it may count as running. */
static double stolen_ms;

static double all_stolen_ms(void)
{
    return strtod(shell_ok("awk '/^cpu / { print $9 }' /proc/stat"), NULL) * 1000 /
           (double)sysconf(_SC_CLK_TCK);
}

static void play(const char *settings, const char *scenario)
{
    const char *command = text_of("%s %s", built("timed.c"), scenario);
    const double before_ms = all_stolen_ms();
    record(settings, command);
    stolen_ms = all_stolen_ms() - before_ms;
}

/* A report from the first region on, since loading the program takes no known time. */
static const char *timed(const char *command)
{
    const char *start = shell_ok("emberline dump trace.ember | "
                                 "awk '$3 == \"region_begin\" && !n++ { printf \"%%s\", $1 }'");
    return report(text_of("%s --from %sns", command, start));
}

/* Within 5%, and a little for starting the team and ending the program. */
#define assert_ms(seconds, ms)                                                                     \
    assert_near((seconds)*1000 - stolen_ms / 2, ms, 0.05 * (ms) + 4 + stolen_ms / 2)

static double total_s(const char *stats, const char *state)
{
    return json_at(stats, text_of("threads.0.%s", state)) +
           json_at(stats, text_of("threads.1.%s", state));
}

static void spinning_at_a_barrier_is_not_running(void **state)
{
    (void)state;
    play(SPINNING, "uneven");
    const char *stats = timed("stats");
    assert_int_equal(json_at(stats, "threads.#"), 2);
    assert_ms(json_at(stats, "threads.0.running_s"), 140);
    assert_ms(json_at(stats, "threads.1.running_s"), 100);
}

/* Both threads and a third process that never rests, all on one CPU. */
static void a_busy_neighbour_adds_no_running_time(void **state)
{
    (void)state;
    require_program("taskset");
    const char *pin = "taskset -c $(taskset -pc $$ | sed 's/.*[ ,-]//')";
    play(text_of("%s timeout 60 sh -c 'while :; do :; done' >/dev/null 2>&1 & "
                 "trap \"kill $!\" EXIT; OMP_WAIT_POLICY=passive %s",
                 pin, pin),
         "uneven");
    assert_ms(total_s(timed("stats"), "running_s"), 240);
    assert_true(total_s(timed("stats"), "preempted_s") > 0.050);
}

static void tasks_run_inside_waits_are_running(void **state)
{
    (void)state;
    play(SPINNING, "within_waits");
    assert_ms(total_s(timed("stats"), "running_s"), 200);
}

static void a_spawn_that_waits_is_not_running(void **state)
{
    (void)state;
    play(SPINNING, "throttled");
    const char *graph = timed("graph");
    /* Each task overshoots by up to one round of its loop. */
    assert_near(json_at(graph, "work_s") * 1000 - stolen_ms / 2, 220, 25 + stolen_ms / 2);
    assert_near(json_at(graph, "parallelism"), 1, 0.05);
}

static void assert_graph(const char *scenario, int tasks, double work_ms, double span_ms)
{
    for (int threads = 1; threads <= 2; threads++) {
        play(text_of(SPINNING " OMP_NUM_THREADS=%d", threads), scenario);
        const char *graph = timed("graph");
        assert_int_equal(json_at(graph, "tasks"), tasks);
        assert_ms(json_at(graph, "work_s"), work_ms);
        assert_ms(json_at(graph, "span_s"), span_ms);
    }
}

static void dependences_give_one_span_on_any_number_of_threads(void **state)
{
    (void)state;
    assert_graph("diamond", 4, 150, 120);
}

static void groups_give_one_span_on_any_number_of_threads(void **state)
{
    (void)state;
    assert_graph("grouped", 7, 200, 120);
}

static void target_regions_on_the_host_are_tasks(void **state)
{
    (void)state;
    assert_string_equal(record("OMP_NUM_THREADS=2", text_of("%s targets", built("timed.c"))),
                        "72\n");
    assert_graph("targets", 5, 120, 90);
}

static void a_turn_that_is_passed_by_is_still_a_wait(void **state)
{
    (void)state;
    play(SPINNING, "passed_by");
    assert_ms(total_s(timed("stats"), "running_s"), 90);
    assert_true(count("wait_begin reason=lock") >= 3);
}

static void assert_one_waiter(void)
{
    const char *stats = timed("stats");
    assert_int_equal(count("lock_holder thread=%d", (int)json_at(stats, "threads.0.id")), 1);
    assert_ms(total_s(stats, "running_s"), 100);
}

static void a_wait_for_a_lock_names_its_holder(void **state)
{
    (void)state;
    play(SPINNING, "lock");
    assert_one_waiter();
    assert_int_equal(count("wait_begin reason=lock .*%s", at("waiter")), 1);
    assert_int_equal(count("lock_holder .*%s", at("holder")), 1);
}

static void a_wait_for_a_critical_section_names_its_holder(void **state)
{
    (void)state;
    play(SPINNING, "critical");
    assert_one_waiter();
    assert_int_equal(count("region_begin kind=critical"), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_BOTH(spinning_at_a_barrier_is_not_running),
        WITH(a_busy_neighbour_adds_no_running_time, gcc),
        WITH_BOTH(tasks_run_inside_waits_are_running),
        WITH(a_spawn_that_waits_is_not_running, gcc),
        WITH_BOTH(dependences_give_one_span_on_any_number_of_threads),
        WITH_BOTH(groups_give_one_span_on_any_number_of_threads),
        WITH(target_regions_on_the_host_are_tasks, gcc),
        WITH_BOTH(a_turn_that_is_passed_by_is_still_a_wait),
        WITH_BOTH(a_wait_for_a_lock_names_its_holder),
        WITH_BOTH(a_wait_for_a_critical_section_names_its_holder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
