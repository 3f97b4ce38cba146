#include "report/scale.h"

#include <math.h>

#include "base/units.h"
#include "report/explain.h"
#include "report/layout.h"
#include "report/unseen.h"

enum { BAR_COLUMNS = 48, CAUSE_COLUMNS = 29 };

/* The least share of the cores' time that the table names as a cause. */
#define LEAST_CAUSE_SHARE 0.02

static double speedup_of(const struct scaling *scaling, const struct scale_point *point)
{
    return scaling_speedup(scaling, point->median_ns);
}

const char *scale_noun(const struct scaling *scaling, uint32_t count)
{
    if (scaling->limits_cpus)
        return count == 1 ? "CPU" : "CPUs";
    return count == 1 ? "thread" : "threads";
}

static GArray *unseen_of(const struct scaling *scaling)
{
    GArray *unseen = unseen_array_create();
    for (uint32_t i = 0; i < scaling->count; i++)
        unseen_list_merge(unseen, scaling->points[i].explanation->metadata);
    return unseen;
}

/* The largest causes, as many as fit. */
static void add_causes(struct table *table, const struct explanation *explanation)
{
    g_autoptr(GString) text = g_string_new(NULL);
    enum cause order[CAUSE_COUNT];
    explanation_rank_causes(explanation, order);
    for (size_t i = 0; i < CAUSE_COUNT && explanation->losses[order[i]] >= LEAST_CAUSE_SHARE; i++) {
        g_autofree char *part =
            g_strdup_printf("%s%s %.0f%%", text->len > 0 ? ", " : "", cause_name(order[i]),
                            explanation->losses[order[i]] * 100);
        if (text->len + strlen(part) > CAUSE_COLUMNS)
            break;
        g_string_append(text, part);
    }
    table_cell(table, "%s", text->len > 0 ? text->str : "-");
}

static void print_table(const struct scaling *scaling)
{
    struct table *table =
        report_table((const char *[]){scale_noun(scaling, 0), "time", "spread", "predicted",
                                      "speedup", "effic.", "<lost to", NULL});
    for (uint32_t i = 0; i < scaling->count; i++) {
        const struct scale_point *point = &scaling->points[i];
        table_cell(table, "%u", point->threads);
        table_cell(table, "%s", units_time((double)point->median_ns).text);
        table_cell(table, "%s", scaling->runs > 1 ? units_share(scaling_spread(point)).text : "-");
        table_cell(table, "%s",
                   point->predicted_ns >= 0 ? units_time((double)point->predicted_ns).text : "-");
        table_cell(table, "%.2f", speedup_of(scaling, point));
        table_cell(table, "%.0f%%", scaling_efficiency(scaling, point) * 100);
        add_causes(table, point->explanation);
    }
    table_print(table);
}

static void print_bars(const struct scaling *scaling)
{
    double most = 1;
    for (uint32_t i = 0; i < scaling->count; i++)
        most = MAX(most, MAX(speedup_of(scaling, &scaling->points[i]),
                             scaling_ideal(scaling, &scaling->points[i])));
    report_heading("%7s  %s", scale_noun(scaling, 0), "speedup: # measured, . short of ideal");
    for (uint32_t i = 0; i < scaling->count; i++) {
        const struct scale_point *point = &scaling->points[i];
        const int64_t measured = llround(speedup_of(scaling, point) / most * BAR_COLUMNS);
        const int64_t ideal = llround(scaling_ideal(scaling, point) / most * BAR_COLUMNS);
        printf("%7u  ", point->threads);
        for (int64_t column = 0; column < MAX(measured, ideal); column++)
            putchar(column < measured ? '#' : '.');
        putchar('\n');
    }
}

void scale_print(const struct scaling *scaling)
{
    const struct scale_point *first = &scaling->points[0], *best = first;
    for (uint32_t i = 1; i < scaling->count; i++)
        best = scaling->points[i].median_ns < best->median_ns ? &scaling->points[i] : best;
    if (best == first)
        report_answer("It is fastest on %u %s, at %s.", best->threads,
                      scale_noun(scaling, best->threads), units_time((double)best->median_ns).text);
    else
        report_answer("It is fastest on %u %s: %.2f times as fast as on %u.", best->threads,
                      scale_noun(scaling, best->threads), speedup_of(scaling, best),
                      first->threads);
    print_table(scaling);
    print_bars(scaling);

    /* Past the CPUs, the machine is the limit and not the program. */
    const struct scale_point *last = &scaling->points[scaling->count - 1], *told = last;
    while (told > first && told->threads > told->cpus)
        told--;
    report_heading("On %u %s", told->threads, scale_noun(scaling, told->threads));
    g_autofree char *verdict = explain_verdict(told->explanation);
    report_paragraph("  ", "%s", verdict);
    if (told->explanation->findings->len > 0) {
        g_autofree char *advice = finding_advice(
            told->explanation, &g_array_index(told->explanation->findings, struct finding, 0));
        report_paragraph("  ", "%s", advice);
    }
    if (last->threads > last->cpus)
        report_paragraph("  ", "The runs had %u %s, so more threads than that only take turns.",
                         last->cpus, last->cpus == 1 ? "CPU" : "CPUs");
    g_autoptr(GArray) unseen = unseen_of(scaling);
    unseen_print_section(unseen);
}

void scale_print_json(const struct scaling *scaling)
{
    struct json *json = json_create(stdout, true);
    json_object_begin(json, NULL);
    json_count(json, "runs", scaling->runs);
    json_bool(json, "limits_cpus", scaling->limits_cpus);
    json_array_begin(json, "points");
    for (uint32_t i = 0; i < scaling->count; i++) {
        const struct scale_point *point = &scaling->points[i];
        json_object_begin(json, NULL);
        json_count(json, "threads", point->threads);
        json_count(json, "cores", point->explanation->cores);
        json_seconds(json, "elapsed_s", point->median_ns);
        json_seconds(json, "min_s", point->least_ns);
        json_seconds(json, "max_s", point->most_ns);
        json_seconds(json, "predicted_elapsed_s", point->predicted_ns);
        json_number(json, "speedup", speedup_of(scaling, point));
        json_number(json, "efficiency", scaling_efficiency(scaling, point));
        explain_write_figures(point->explanation, json);
        json_object_end(json);
    }
    json_array_end(json);
    g_autoptr(GArray) unseen = unseen_of(scaling);
    unseen_write_json(unseen, json);
    json_object_end(json);
    json_destroy(json);
}
