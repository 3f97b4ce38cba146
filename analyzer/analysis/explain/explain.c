/* Runs a trace through the model and the three steps. */
#include "analysis/explain/explain.h"

#include "analysis/explain/attribute.h"
#include "analysis/explain/findings.h"
#include "analysis/explain/inflation.h"
#include "analysis/explain/recorder_cpu.h"

/* Fills in the table, and returns the range's summary from the same pass. */
static struct summary *run_steps(struct attribution *table, const struct trace_metadata *metadata,
                                 const struct graph *graph, GError **error)
{
    /* The cores, and what each thread is for, must be known before the first step. They are the
     * same for every range, and a model of an empty range reads only as much as they need. */
    const struct explain_options *options = table->options;
    const struct model_options empty = {.range = range_of(metadata->trace, 0, 0),
                                        .cores = options->cores};
    struct model *model = model_create(metadata, &empty, error);
    if (model == NULL)
        return NULL;
    const uint32_t cores = model->cores;
    g_autofree enum kinship *kinships = pools_find(model, table->samples);
    g_autofree struct classifier *classifiers = g_new(struct classifier, metadata->thread_count);
    for (uint32_t i = 0; i < metadata->thread_count; i++) {
        classifier_init(&classifiers[i], model, table->samples, i, kinships[i]);
        classifiers[i].stands_by = culprits_stands_by(table->culprits, i);
        classifiers[i].only_starts = culprits_only_starts(table->culprits, i);
    }
    struct attributor *attributor = attributor_create(table, model, kinships, graph);
    struct classifiers all = {.by_thread = classifiers};
    struct workers *workers = workers_create();
    stage_init(&all.steps, workers, attribute_steps, attributor);
    model_destroy(model);

    const struct observer observer = classifiers_observer(&all);
    const bool time_passes = options->range.to_ns > options->range.from_ns;
    const struct model_options pass = {
        .range = options->range,
        .cores = cores,
        .order = WALK_BY_TIME,
        .from_the_start = true,
        .observers = &observer,
        .observer_count = time_passes,
        .progress = options->progress,
        .workers = workers,
    };
    struct summary *summary = summary_create(metadata, &pass, error);
    stage_finish(&all.steps);
    workers_destroy(workers);
    if (summary != NULL && time_passes)
        attribute_rest(attributor);
    attributor_destroy(attributor);
    return summary;
}

static struct explanation *conclude(struct summary *summary, struct attribution *table,
                                    const struct graph *graph)
{
    const struct explain_options *options = table->options;
    const struct trace_metadata *metadata = summary->model->metadata;
    struct explanation *explanation = g_new(struct explanation, 1);
    *explanation = (struct explanation){
        .metadata = metadata,
        .summary = summary,
        .samples = table->samples,
        .culprits = table->culprits,
        .cores = summary->model->cores,
        .elapsed_ns = options->range.to_ns - options->range.from_ns,
        .findings = g_array_new(FALSE, FALSE, sizeof(struct finding)),
        .site_work = g_array_ref(table->work),
        .partial = !metadata_is_complete(metadata),
        .estimated_spawn_ns = table->estimated_spawn_ns,
        .has_baseline = options->baseline != NULL,
    };
    if (graph != NULL) {
        explanation->graph_work_ns = graph->work_ns;
        explanation->graph_span_ns = graph->exists ? graph->span_ns : 0;
        explanation->ignored_edges = graph->cycles + graph->unknown_edges;
    }
    attribution_move_to_paging(table);
    attribute_recorder_cpu(table, metadata);
    if (options->baseline != NULL)
        attribute_inflation(table, options->baseline, explanation);
    if (explanation->elapsed_ns > 0)
        findings_choose(explanation, table);
    return explanation;
}

struct explanation *explanation_create(const struct trace_metadata *metadata,
                                       const struct explain_options *options, GError **error)
{
    struct graph *graph = NULL;
    if (metadata_holds(metadata, HOLDS_DEPENDENCES) &&
        (graph = graph_create(metadata, options->range, options->progress, error)) == NULL)
        return NULL;
    struct attribution table;
    attribution_init(&table, metadata->trace, options);
    table.samples = samples_create(metadata, options->frame_rules, options->judge_samples,
                                   options->progress, error);
    if (table.samples != NULL)
        table.culprits = culprits_create(metadata, options->progress, error);
    struct summary *summary =
        table.culprits != NULL ? run_steps(&table, metadata, graph, error) : NULL;
    if (summary == NULL) {
        samples_destroy(table.samples);
        culprits_destroy(table.culprits);
    }
    struct explanation *explanation = summary != NULL ? conclude(summary, &table, graph) : NULL;
    attribution_finish(&table);
    graph_destroy(graph);
    return explanation;
}

void explanation_destroy(struct explanation *explanation)
{
    if (explanation == NULL)
        return;
    g_array_unref(explanation->findings);
    g_array_unref(explanation->site_work);
    samples_destroy(explanation->samples);
    culprits_destroy(explanation->culprits);
    summary_destroy(explanation->summary);
    g_free(explanation);
}

void explanation_rank_causes(const struct explanation *explanation, enum cause order[CAUSE_COUNT])
{
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        size_t at = cause;
        for (; at > 0 && explanation->losses[order[at - 1]] < explanation->losses[cause]; at--)
            order[at] = order[at - 1];
        order[at] = cause;
    }
}
