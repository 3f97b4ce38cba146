/* Random schedules go through the writer, the reader and `stats`, and must come out as they were
 * tallied. */
#include <inttypes.h>
#include <math.h>

#include "simulation.h"

enum { SEEDS = 60 };

static uint32_t seed;

static void expect(const char *json, const char *path, double scale, uint64_t expected)
{
    const uint64_t actual = (uint64_t)llround(json_at(json, path) * scale);
    if (actual != expected)
        fail_msg("seed %u: %s is %" PRIu64 ", not %" PRIu64, seed, path, actual, expected);
}

static void expect_threads(const char *json, const struct tally *tally, uint32_t count)
{
    static const char *const states[STATES] = {"running", "overhead",  "idle",   "waiting",
                                               "gc",      "preempted", "tracing"};
    expect(json, "threads.#", 1, count);
    for (uint32_t i = 0; i < count; i++) {
        for (uint32_t state = 0; state < STATES; state++)
            expect(json, text_of("threads.%u.%s_s", i, states[state]), 1e9,
                   (uint64_t)tally->threads[i].state_ns[state]);
        expect(json, text_of("threads.%u.unknown_s", i), 1e9, 0);
        expect(json, text_of("threads.%u.tasks", i), 1, tally->threads[i].tasks);
        expect(json, text_of("threads.%u.steals", i), 1, tally->threads[i].steals);
    }
}

static void expect_sites(const char *json, const struct tally *tally)
{
    uint32_t count = 0;
    for (uint32_t site = 1; site <= SITES; site++)
        count += tally->sites[site].count > 0;
    expect(json, "sites.#", 1, count);
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t site = (uint32_t)json_at(json, text_of("sites.%u.line", i));
        expect(json, text_of("sites.%u.count", i), 1, tally->sites[site].count);
        expect(json, text_of("sites.%u.total_s", i), 1e9, (uint64_t)tally->sites[site].total_ns);
        expect(json, text_of("sites.%u.max_s", i), 1e9, (uint64_t)tally->sites[site].max_ns);
    }
}

static void expect_tally(const char *json, const struct tally *tally, uint32_t thread_count)
{
    static const char *const fates[FATES] = {"converted", "overflowed", "dud",
                                             "gcd",       "fizzled",    "remaining"};
    expect(json, "complete", 1, true);
    expect(json, "events", 1, tally->events);
    expect(json, "gc_s", 1e9, (uint64_t)tally->stopped_ns);
    expect(json, "sparks.created", 1, tally->created);
    for (uint32_t fate = 0; fate < FATES; fate++)
        expect(json, text_of("sparks.%s", fates[fate]), 1, tally->fates[fate]);
    if (tally->collections > 0)
        expect(json, "generations.0.collections", 1, tally->collections);
    expect_threads(json, tally, thread_count);
    expect_sites(json, tally);
}

static void stats_equal_the_tallies(void **state)
{
    (void)state;
    for (seed = 1; seed <= SEEDS; seed++) {
        struct tally tallies[TALLIES];
        const uint32_t threads = simulate("t.ember", seed, tallies);
        expect_tally(shell_ok("emberline stats --json t.ember"), &tallies[WHOLE], threads);
        expect_tally(shell_ok("emberline stats --json --from %" PRId64 "ns --to %" PRId64
                              "ns t.ember",
                              tallies[PART].from_ns, tallies[PART].to_ns),
                     &tallies[PART], threads);
        if (seed % 10 != 0)
            continue;
        expect_tally(shell_ok("emberline dump t.ember | emberline stats --json -"), &tallies[WHOLE],
                     threads);
        expect(shell_ok("emberline check --json t.ember"), "oddities.#", 1, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {SCENARIO(stats_equal_the_tallies)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
