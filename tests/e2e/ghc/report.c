#include "report.h"

#include <math.h>
#include <string.h>

#include "support.h"

/* The number that a pattern's group finds in the report, or NAN. */
static double figure(const char *report, const char *pattern)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(regex, report, 0, &match))
        return NAN;
    g_autofree char *grouped = g_match_info_fetch(match, 1);
    g_autoptr(GString) digits = g_string_new(grouped);
    g_string_replace(digits, ",", "", 0);
    return g_ascii_strtod(digits->str, NULL);
}

/* What GHC does not print, stats must not give. */
static void compare(const char *json, const char *key, double expected, double within)
{
    if (isnan(expected) ? json_has(json, key) : !(fabs(json_at(json, key) - expected) <= within))
        fail_msg("%s is %.10g, and GHC has %.10g", key, json_at(json, key), expected);
}

static void compare_generations(const char *json, const char *report)
{
    static const struct {
        const char *key, *pattern;
        double within;
    } columns[] = {
        {"collections", "(\\d+) colls", 0},
        {"parallel", "\\d+ colls, +(\\d+) par", 0},
        {"elapsed_s", ".* par +\\S+ +(\\S+)s", 0.00051},
        {"max_pause_s", ".* par .* (\\S+)s", 0.000051},
    };
    int count = 0;
    for (; strstr(report, text_of("Gen  %d ", count)) != NULL; count++)
        for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
            compare(json, text_of("generations.%d.%s", count, columns[i].key),
                    figure(report, text_of("Gen  %d +%s", count, columns[i].pattern)),
                    columns[i].within);
    assert_true(count > 0);
    compare(json, "generations.#", count, 0);
}

void assert_same_counts(const char *json, const char *report)
{
    static const char *const counts[][2] = {
        {"heap.allocated_bytes", "([\\d,]+) bytes allocated"},
        {"heap.copied_bytes", "([\\d,]+) bytes copied"},
        {"heap.max_residency_bytes", "([\\d,]+) bytes maximum residency"},
        {"heap.max_slop_bytes", "([\\d,]+) bytes maximum slop"},
        {"sparks.created", "SPARKS: (\\d+)"},
        {"sparks.converted", "(\\d+) converted"},
        {"sparks.overflowed", "(\\d+) overflowed"},
        {"sparks.dud", "(\\d+) dud"},
        {"sparks.gcd", "(\\d+) GC'd"},
        {"sparks.fizzled", "(\\d+) fizzled"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
        compare(json, counts[i][0], figure(report, counts[i][1]), 0);
    compare_generations(json, report);
    compare(json, "work_balance", figure(report, "balance: (\\S+)%") / 100, 0.0001);
    compare(json, "complete", true, 0);
}

void assert_same_phases(const char *json, const char *report)
{
    static const struct {
        const char *key, *row;
        double within_s;
    } phases[] = {
        {"init_s", "INIT", 0.005}, {"mut_s", "MUT", 0.005},       {"gc_s", "GC", 0.001},
        {"exit_s", "EXIT", 0.005}, {"elapsed_s", "Total", 0.001},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(phases); i++)
        compare(json, phases[i].key,
                figure(report, text_of("\n  %s +time .*\\( *(\\S+)s elapsed", phases[i].row)),
                phases[i].within_s);
    assert_false(json_has(json, "cpu_s"));
}
