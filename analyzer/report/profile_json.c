/* A profile as JSON. It has every list, whichever table the terminal would show. */
#include "report/profile.h"

#include "report/place.h"
#include "report/unseen.h"

static const char *text_or_null(const char *text)
{
    return text != NULL && text[0] != '\0' ? text : NULL;
}

/* A trace in which no sample has a fault may not have counted them. */
static void write_weight(struct json *json, const struct profile *profile,
                         const struct weight *weight)
{
    json_count(json, "samples", weight->samples);
    json_seconds(json, "self_s", weight->time_ns);
    if (profile->graph->total.system_ns > 0)
        json_seconds(json, "system_s", weight->system_ns);
    if (profile->graph->total.faults > 0)
        json_count(json, "page_faults", weight->faults);
}

static void write_symbols(struct json *json, const char *key, const struct profile *profile,
                          const struct callgraph_symbol *symbols, size_t count)
{
    json_array_begin(json, key);
    for (const struct callgraph_symbol *symbol = symbols; count-- > 0; symbol++) {
        if (!callgraph_symbol_is_listed(symbol))
            continue;
        json_object_begin(json, NULL);
        place_write_info(json, &(ember_site_info){symbol->name, symbol->file, symbol->line});
        json_text(json, "module", text_or_null(symbol->module));
        json_bool(json, "system", symbol->system);
        write_weight(json, profile, &symbol->self);
        json_seconds(json, "total_s", symbol->total_ns);
        json_seconds(json, "charged_s", symbol->charged_ns);
        json_object_end(json);
    }
    json_array_end(json);
}

static void write_group_name(struct json *json, const struct trace_metadata *metadata,
                             enum profile_grouping grouping, const struct profile_group *group)
{
    if (grouping == GROUP_BY_THREAD) {
        const ember_thread_info *thread = ember_trace_thread(metadata->trace, group->number);
        json_count(json, "process", metadata->processes[thread->process].info->id);
        if (thread->id != EMBER_NO_THREAD)
            json_count(json, "thread", thread->id);
        json_text(json, "name", metadata->threads[group->number].name);
    } else if (grouping == GROUP_BY_PROCESS) {
        const struct process_metadata *process = &metadata->processes[group->number];
        json_count(json, "process", process->info->id);
        if (process->pid != 0)
            json_count(json, "pid", process->pid);
        json_text(json, "command", text_or_null(process->command));
    } else if (grouping == GROUP_BY_OWNER) {
        json_text(json, "kind", owner_kind_name(group->owner_kind));
        place_write_json(json, metadata->trace, group->number);
    } else {
        json_text(json, "name", group->call);
    }
}

static void write_groups(struct json *json, const char *key, const struct profile *profile,
                         enum profile_grouping grouping)
{
    g_autoptr(GArray) groups = profile_groups(profile, grouping);
    json_array_begin(json, key);
    for (guint i = 0; i < groups->len; i++) {
        const struct profile_group *group = &g_array_index(groups, struct profile_group, i);
        json_object_begin(json, NULL);
        write_group_name(json, profile->metadata, grouping, group);
        write_weight(json, profile, &group->weight);
        json_text(json, "function", group->top_ns > 0 ? group->top.name : NULL);
        json_object_end(json);
    }
    json_array_end(json);
}

void profile_print_json(const struct profile *profile)
{
    const struct profile_options *options = &profile->options;
    const struct callgraph *graph = profile->graph;
    const bool is_known = profile_is_possible(profile->metadata, options->state);
    g_autoptr(GArray) unseen = profile_unseen(profile);
    struct json *json = json_create(stdout, true);
    json_object_begin(json, NULL);
    json_bool(json, "complete", metadata_is_complete(profile->metadata));
    json_text(json, "state", options->state == PROFILE_RUNNING ? "running" : "waiting");
    json_text(json, "cause", options->by_cause ? cause_name(options->cause) : NULL);
    json_count(json, "samples", graph->total.samples);
    json_text(json, "source", profile->sampling.sources);
    if (profile->sampling.rate != 0)
        json_count(json, "rate", profile->sampling.rate);
    json_seconds(json, "total_s", is_known ? graph->total.time_ns : UNKNOWN);
    json_count(json, "broken_samples", graph->broken.samples);
    json_seconds(json, "broken_s", is_known ? graph->broken.time_ns : UNKNOWN);
    json_seconds(json, "cut_s", is_known ? graph->cut.time_ns : UNKNOWN);
    write_symbols(json, "functions", profile, graph->functions.items, graph->functions.count);
    write_symbols(json, "lines", profile, graph->lines.items, graph->lines.count);
    write_groups(json, "threads", profile, GROUP_BY_THREAD);
    write_groups(json, "processes", profile, GROUP_BY_PROCESS);
    write_groups(json, "sites", profile, GROUP_BY_OWNER);
    write_groups(json, "calls", profile, GROUP_BY_CALL);
    unseen_write_json(unseen, json);
    json_object_end(json);
    json_destroy(json);
}
