/* Whatever a long run adds up to, its trace opens. */
#include "../core/traces.h"
#include "read/sites.h"

static void write_lines(uint32_t count, const char *awk_line)
{
    shell_ok("awk 'BEGIN { print \"emberline-text 1\"; for (n = 1; n <= %u; n++) print %s }' | "
             "emberline export - -o t.ember",
             count, awk_line);
}

/* A server with a thread for each request. */
static void more_than_half_a_million_threads_open(void **state)
{
    (void)state;
    write_lines(510000, "n, n, \"thread_end\"");
    assert_string_equal(shell_ok("emberline dump t.ember --from 509998ns"),
                        "emberline-text 1\n509999 509999 thread_end\n510000 510000 thread_end\n");
}

/* Each process may have 524,287. */
static void more_than_a_million_sites_open(void **state)
{
    (void)state;
    write_lines(1010000, "n, n % 2 + 1 \"/1 counter value=1 name=\" n");
    assert_string_equal(shell_ok("emberline dump t.ember --find 1009999"),
                        "emberline-text 1\n1009999 2/1 counter name=\"1009999\" value=1\n");
}

/* `rounds` times, the program begins `depth` spans and ends `ended` of them. */
static const char *record_spans(uint32_t rounds, uint32_t depth, uint32_t ended)
{
    shell_ok("EMBERLINE_TRACE=t.ember \"$BUILD\"/tests/e2e/files/spans %u %u %u", rounds, depth,
             ended);
    return shell_ok("emberline stats --json t.ember");
}

static void spans_that_never_end_are_closed_before_the_readers_limit(void **state)
{
    (void)state;
    const char *json = record_spans(1, 2200000, 0);
    assert_count(json, "complete", false);
    assert_count(json, "lost_events", 0);
    assert_contains(json, "over a million spans");

    json = record_spans(600, 3000, 3000);
    assert_count(json, "complete", true);
    assert_count(json, "sites.0.count", 600 * 3000);
}

static void sites_past_the_limit_share_a_name_that_says_so(void **state)
{
    (void)state;
    struct ember_sites *sites = ember_sites_create(3);
    const uint32_t lines[] = {1, 2, 3, 4, 5, 2}, expected[] = {1, 2, 3, 4, 4, 2};
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
        uint32_t number = 0;
        ember_error error;
        assert_true(ember_sites_add(sites, &(ember_site_info){"", "f", lines[i]}, &number, &error));
        assert_int_equal(number, expected[i]);
        assert_int_equal(ember_sites_is_overflow(sites, number), number == 4);
    }
    assert_contains(ember_sites_get(sites, 4)->name, "limit of sites");
    ember_sites_destroy(sites);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(more_than_half_a_million_threads_open),
        SCENARIO(more_than_a_million_sites_open),
        SCENARIO(spans_that_never_end_are_closed_before_the_readers_limit),
        SCENARIO(sites_past_the_limit_share_a_name_that_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
