#include "report/graph.h"

#include <math.h>

#include "base/units.h"
#include "report/layout.h"
#include "report/place.h"
#include "report/unseen.h"

enum { MOST_ROWS = 10, MOST_DEPTH_ROWS = 40 };

static double parallelism_of(const struct graph *graph)
{
    return graph->span_ns > 0 ? (double)graph->work_ns / (double)graph->span_ns : NAN;
}

static const ember_trace *trace_of(const struct graph *graph)
{
    return graph->model->metadata->trace;
}

/* Negative if the trace does not tell. */
static double overhead_ns(const struct graph *graph, const struct graph_depth *depth)
{
    const double cost_ns = predict_task_cost_ns(graph);
    return cost_ns > 0 ? cost_ns * (double)depth->tasks : -1;
}

static bool has_commands(const struct graph *graph)
{
    for (uint32_t i = 0; i < graph->commands->count; i++)
        if (graph->commands->items[i].launched > 0)
            return true;
    return false;
}

static void print_answer(const struct graph *graph)
{
    if (graph->span_ns == 0) {
        report_answer("No work was done in this part of the trace.");
        return;
    }
    const char *bound = graph->partial ? "at least " : "";
    report_answer(
        "Parallelism is %s%.2f: %s%s of work, of which the longest chain, the span, is %s%s.",
        graph->partial                                 ? "about "
        : graph->bare_joins > 0                        ? "at most "
        : graph->unshown_span_ns > graph->span_ns / 10 ? "at least "
                                                       : "",
        parallelism_of(graph), bound, units_time((double)graph->work_ns).text, bound,
        units_time((double)graph->span_ns).text);
    if (graph->unshown_span_ns > graph->span_ns / 10)
        report_paragraph("", "More threads can share %s of that span, if its loops divide evenly.",
                         units_time((double)graph->unshown_span_ns).text);
    putchar('\n');
    if (has_commands(graph))
        printf("  %-16s%12s\n", "commands", units_count(graph->commands->count).text);
    if (!has_commands(graph) || graph->tasks > 0)
        printf("  %-16s%12s\n", "tasks", units_count(graph->tasks).text);
    if (graph->implicit_tasks > 0)
        printf("  %-16s%12s\n", "implicit tasks", units_count(graph->implicit_tasks).text);
    if (graph->bytes > 0)
        printf("  %-16s%12s\n", "bytes on edges", units_bytes((double)graph->bytes).text);
    printf("  %-16s%12s on %u %s\n", "elapsed",
           units_time((double)(graph->model->range.to_ns - graph->model->range.from_ns)).text,
           graph->model->cores, graph->model->cores == 1 ? "core" : "cores");
}

static void print_more(uint32_t rows, uint32_t most)
{
    if (rows > most)
        printf("  and %s more, which --json lists\n", units_count(rows - most).text);
}

static void time_cell(struct table *table, double ns)
{
    table_cell(table, "%s", ns >= 0 ? units_time(ns).text : "-");
}

static void print_commands(const struct graph *graph)
{
    if (!has_commands(graph) || graph->step_count == 0)
        return;
    g_autoptr(GArray) commands = graph_critical_commands(graph);
    struct table *table =
        report_table((const char *[]){"<commands on the critical path", "time", "share", NULL});
    for (uint32_t i = 0; i < MIN(commands->len, (uint32_t)MOST_ROWS); i++) {
        const struct graph_command *row = &g_array_index(commands, struct graph_command, i);
        g_autofree char *name = commands_name(graph->commands, row->command);
        table_cell(table, "%s", name);
        time_cell(table, (double)row->critical_ns);
        table_cell(table, "%s",
                   units_share((double)row->critical_ns / (double)graph->span_ns).text);
    }
    table_print(table);
    print_more(commands->len, MOST_ROWS);
}

static void print_path(const struct graph *graph)
{
    const GArray *sites = graph->critical_sites;
    if (sites->len == 0 || (has_commands(graph) && sites->len == 1 &&
                            g_array_index(sites, struct graph_site, 0).site == 0))
        return;
    struct table *table = report_table((const char *[]){"<critical path", "time", "share", NULL});
    for (uint32_t i = 0; i < MIN(sites->len, (uint32_t)MOST_ROWS); i++) {
        const struct graph_site *site = &g_array_index(sites, struct graph_site, i);
        place_cell(table, trace_of(graph), site->site);
        time_cell(table, (double)site->critical_ns);
        table_cell(table, "%s",
                   units_share((double)site->critical_ns / (double)graph->span_ns).text);
    }
    table_print(table);
    print_more(sites->len, MOST_ROWS);
}

static void print_flows(const struct graph *graph)
{
    if (graph->flows->len == 0)
        return;
    struct table *table = report_table((const char *[]){"<from", "<to", "edges", "bytes", NULL});
    for (uint32_t i = 0; i < MIN(graph->flows->len, (uint32_t)MOST_ROWS); i++) {
        const struct graph_flow *flow = &g_array_index(graph->flows, struct graph_flow, i);
        place_cell(table, trace_of(graph), flow->from_site);
        place_cell(table, trace_of(graph), flow->to_site);
        table_cell(table, "%s", units_count(flow->edges).text);
        table_cell(table, "%s", units_bytes((double)flow->bytes).text);
    }
    table_print(table);
    print_more(graph->flows->len, MOST_ROWS);
}

static void print_depths(const struct graph *graph)
{
    if (!graph->recursive)
        return;
    struct table *table =
        report_table((const char *[]){"depth", "tasks", "work", "overhead", "waiting", NULL});
    for (uint32_t i = 0; i < MIN(graph->depths->len, (uint32_t)MOST_DEPTH_ROWS); i++) {
        const struct graph_depth *depth = &g_array_index(graph->depths, struct graph_depth, i);
        table_cell(table, "%u", i);
        table_cell(table, "%s", units_count(depth->tasks).text);
        time_cell(table, (double)depth->work_ns);
        time_cell(table, overhead_ns(graph, depth));
        time_cell(table, (double)depth->waiting_ns);
    }
    table_print(table);
    print_more(graph->depths->len, MOST_DEPTH_ROWS);
    const int32_t cutoff = predict_cutoff_depth(graph);
    if (cutoff >= 0)
        report_paragraph("  ",
                         "From depth %d down, spawning a task costs more than it and its "
                         "descendants do. Make plain calls there.",
                         cutoff);
    else if (predict_task_cost_ns(graph) > 0)
        report_paragraph("  ", "At every depth, a task does more than it costs to spawn.");
    else
        report_paragraph("  ", "The trace does not tell what a task costs to spawn.");
}

static void print_forecast(const struct graph *graph, const struct forecast *forecast)
{
    if (forecast->enough_cores == 0)
        return;
    const double one_ns = (double)(graph->work_ns + predict_stopped_ns(graph));
    struct table *table =
        report_table((const char *[]){"cores", "predicted", "speedup", "by Amdahl", NULL});
    for (uint32_t i = 0; i < forecast->count; i++) {
        const struct prediction *row = &forecast->predictions[i];
        table_cell(table, "%s", units_count(row->cores).text);
        time_cell(table, (double)row->elapsed_ns);
        table_cell(table, "%.2f", row->elapsed_ns > 0 ? one_ns / (double)row->elapsed_ns : 1.0);
        time_cell(table, predict_amdahl_ns(graph, row->cores));
    }
    table_print(table);
    for (uint32_t i = 0; i < forecast->count; i++) {
        const struct prediction *row = &forecast->predictions[i];
        if (row->by_order.to_ns > row->by_order.from_ns)
            report_paragraph("  ", "On %s cores the order of the tasks decides: from %s to %s.",
                             units_count(row->cores).text,
                             units_time((double)row->by_order.from_ns).text,
                             units_time((double)row->by_order.to_ns).text);
    }
    if (forecast->enough_cores < PREDICT_MAX_CORES)
        report_paragraph("  ", "Past %s %s, less than 2%% is left to gain.",
                         units_count(forecast->enough_cores).text,
                         forecast->enough_cores == 1 ? "core" : "cores");
}

static void print_notes(const struct graph *graph, const struct forecast *forecast)
{
    const bool predicts = forecast->enough_cores > 0;
    const bool hidden_loops = graph->unshown_loop_ns > graph->work_ns / 100;
    report_heading("Notes");
    if (graph->partial)
        report_paragraph("  - ", "Events are missing, so work, span and bytes are lower bounds.");
    if (graph->cycles > 0)
        report_paragraph("  - ", "Edges left out because they close a cycle: %s.",
                         units_count(graph->cycles).text);
    if (graph->unknown_edges > 0)
        report_paragraph("  - ", "Edges left out because they name an unknown task or key: %s.",
                         units_count(graph->unknown_edges).text);
    if (graph->bare_joins > 0)
        report_paragraph(
            "  - ",
            "Waits to join that do not say for what: %s. So the span and the predictions may be "
            "too short. Follow each with ember_task_join() or ember_await().",
            units_count(graph->bare_joins).text);
    if (hidden_loops)
        report_paragraph("  - ",
                         "%s of the work is in parallel regions whose division the runtime does "
                         "not show. The span takes each thread's share as it was. On another "
                         "number of cores, predictions take it to divide evenly.",
                         units_share((double)graph->unshown_loop_ns / (double)graph->work_ns).text);
    if (graph->infers_order)
        report_paragraph("  - ", "A build does not say which command needed which. The graph goes "
                                 "by the files that they name, and by when slots stood free.");
    else if (has_commands(graph))
        report_paragraph("  - ", "Commands that ran in turn are taken to need each other, and a "
                                 "pipeline's stages to run side by side.");
    else if (graph->tasks + graph->implicit_tasks == 0)
        report_paragraph("  - ", "The graph has threads but no tasks, so it tells only what these "
                                 "same threads could do.");
    if (predicts)
        report_paragraph(
            "  - ",
            "Predictions leave out locks, I/O, sleeps and the sharing of memory and caches.");
    else
        report_paragraph("  - ", "For the time on other numbers of cores, add --predict 2,4,64.");
}

void graph_print(const struct graph *graph, const struct forecast *forecast)
{
    g_autoptr(GArray) unseen = unseen_list(graph->model->metadata);
    if (!graph->exists) {
        report_answer("This trace has no graph: it does not say which task waited for which.");
        putchar('\n');
        report_paragraph(
            "", "It holds %s of work. `emberline explain` tells where the rest of the time went.",
            units_time((double)graph->work_ns).text);
        unseen_print_section(unseen);
        return;
    }
    print_answer(graph);
    print_commands(graph);
    print_path(graph);
    print_flows(graph);
    print_depths(graph);
    print_forecast(graph, forecast);
    print_notes(graph, forecast);
    unseen_print(unseen, "  - ");
}

static void path_json(struct json *json, const struct graph *graph)
{
    json_array_begin(json, "critical_path");
    for (uint32_t i = 0; i < graph->step_count; i++) {
        const struct graph_step step = graph_step(graph, i);
        json_object_begin(json, NULL);
        if (step.kind == VERTEX_TASK)
            json_count(json, "task", step.id);
        else
            json_null(json, "task");
        json_text(json, "kind", vertex_kind_name(step.kind));
        json_count(json, "process", ember_trace_process(trace_of(graph), step.process)->id);
        place_write_json(json, trace_of(graph), step.site);
        json_seconds(json, "time_s", step.work_ns);
        json_object_end(json);
    }
    json_array_end(json);

    json_array_begin(json, "critical_sites");
    for (uint32_t i = 0; i < graph->critical_sites->len; i++) {
        const struct graph_site *site = &g_array_index(graph->critical_sites, struct graph_site, i);
        json_object_begin(json, NULL);
        place_write_json(json, trace_of(graph), site->site);
        json_seconds(json, "time_s", site->critical_ns);
        json_object_end(json);
    }
    json_array_end(json);
}

static void commands_json(struct json *json, const struct graph *graph)
{
    if (!has_commands(graph))
        return;
    g_autoptr(GArray) commands = graph_critical_commands(graph);
    json_count(json, "commands", graph->commands->count);
    json_array_begin(json, "critical_commands");
    for (uint32_t i = 0; i < commands->len; i++) {
        const struct graph_command *row = &g_array_index(commands, struct graph_command, i);
        const struct process_metadata *process =
            &graph->model->metadata->processes[graph->commands->items[row->command].process];
        g_autofree char *name = commands_name(graph->commands, row->command);
        json_object_begin(json, NULL);
        json_text(json, "name", name);
        json_text(json, "command", process->command);
        json_count(json, "process", process->info->id);
        json_seconds(json, "time_s", row->critical_ns);
        json_object_end(json);
    }
    json_array_end(json);
}

static void site_object(struct json *json, const char *key, const struct graph *graph,
                        uint32_t site)
{
    json_object_begin(json, key);
    place_write_json(json, trace_of(graph), site);
    json_object_end(json);
}

static void tables_json(struct json *json, const struct graph *graph)
{
    json_array_begin(json, "flows");
    for (uint32_t i = 0; i < graph->flows->len; i++) {
        const struct graph_flow *flow = &g_array_index(graph->flows, struct graph_flow, i);
        json_object_begin(json, NULL);
        site_object(json, "from", graph, flow->from_site);
        site_object(json, "to", graph, flow->to_site);
        json_count(json, "edges", flow->edges);
        json_count(json, "bytes", flow->bytes);
        json_object_end(json);
    }
    json_array_end(json);

    json_array_begin(json, "depths");
    for (uint32_t i = 0; i < graph->depths->len; i++) {
        const struct graph_depth *depth = &g_array_index(graph->depths, struct graph_depth, i);
        json_object_begin(json, NULL);
        json_count(json, "tasks", depth->tasks);
        json_seconds(json, "work_s", depth->work_ns);
        json_seconds(json, "overhead_s", llround(overhead_ns(graph, depth)));
        json_seconds(json, "waiting_s", depth->waiting_ns);
        json_object_end(json);
    }
    json_array_end(json);
    const int32_t cutoff = graph->recursive ? predict_cutoff_depth(graph) : -1;
    if (cutoff >= 0)
        json_integer(json, "cutoff_depth", cutoff);
}

static void forecast_json(struct json *json, const struct graph *graph,
                          const struct forecast *forecast)
{
    json_array_begin(json, "predicted");
    for (uint32_t i = 0; i < forecast->count; i++) {
        const struct prediction *row = &forecast->predictions[i];
        json_object_begin(json, NULL);
        json_count(json, "cores", row->cores);
        json_seconds(json, "elapsed_s", row->elapsed_ns);
        json_seconds(json, "min_s", row->by_order.from_ns);
        json_seconds(json, "max_s", row->by_order.to_ns);
        json_seconds(json, "amdahl_s", llround(predict_amdahl_ns(graph, row->cores)));
        json_object_end(json);
    }
    json_array_end(json);
    if (forecast->enough_cores > 0 && forecast->enough_cores < PREDICT_MAX_CORES)
        json_count(json, "enough_cores", forecast->enough_cores);
}

void graph_print_json(const struct graph *graph, const struct forecast *forecast)
{
    struct json *json = json_create(stdout, true);
    json_object_begin(json, NULL);
    json_bool(json, "has_graph", graph->exists);
    json_bool(json, "complete", !graph->partial);
    json_seconds(json, "work_s", graph->work_ns);
    json_seconds(json, "span_s", graph->exists ? graph->span_ns : -1);
    json_number(json, "parallelism", parallelism_of(graph));
    if (graph->exists) {
        json_count(json, "tasks", graph->tasks);
        json_count(json, "implicit_tasks", graph->implicit_tasks);
        json_count(json, "bytes", graph->bytes);
        json_count(json, "cycles", graph->cycles);
        json_count(json, "unknown_edges", graph->unknown_edges);
        json_count(json, "bare_joins", graph->bare_joins);
        json_seconds(json, "unshown_loops_s", graph->unshown_loop_ns);
        forecast_json(json, graph, forecast);
        tables_json(json, graph);
        path_json(json, graph);
        commands_json(json, graph);
    }
    g_autoptr(GArray) unseen = unseen_list(graph->model->metadata);
    unseen_write_json(unseen, json);
    json_object_end(json);
    json_destroy(json);
}
