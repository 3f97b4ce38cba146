#include "pool_figures.h"

void check_pool_counts(const char *trace, uint32_t job_count)
{
    const char *stats = shell_ok("emberline stats --json %s", trace);
    assert_true(json_at(stats, "complete") == 1);
    assert_near(json_at(stats, "threads.#"), 3, 0);
    assert_near(json_at(stats, "generations.0.collections"), 1, 0);
    assert_near(json_at(stats, "sparks.created"), job_count + 4, 0);
    assert_near(json_at(stats, "sparks.converted"), job_count, 0);
    const char *const fates[] = {"fizzled", "dud", "overflowed", "gcd"};
    for (size_t i = 0; i < G_N_ELEMENTS(fates); i++)
        assert_near(json_at(stats, text_of("sparks.%s", fates[i])), 1, 0);
    for (int worker = 1; worker <= 2; worker++) {
        assert_string_equal(json_text_at(stats, text_of("threads.%d.name", worker)), "worker");
        assert_near(json_at(stats, text_of("threads.%d.steals", worker)), job_count / 2.0, 0);
    }

    /* The tasks are the jobs, the four other sparks and the root. Two edges carry bytes. */
    const char *graph = shell_ok("emberline graph --json %s", trace);
    assert_near(json_at(graph, "tasks"), job_count + 5, 0);
    assert_near(json_at(graph, "bytes"), 64 + 8, 0);

    const char *events =
        shell_ok("emberline dump --only mark,counter,span_begin,task_suspend,post,await %s", trace);
    const char *const expected[] = {"text=\"spawned\"", "value=-42",  "name=\"spawning\"",
                                    "reason=yield",     "post key=7", "await key=7"};
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++)
        assert_contains(events, expected[i]);
}
