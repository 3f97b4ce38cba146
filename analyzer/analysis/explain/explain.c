/* Sweeps a trace, and chooses the findings from what was booked. */
#include "analysis/explain/explain.h"

#include <math.h>

#include "analysis/explain/place.h"
#include "analysis/explain/sweep.h"

/* Runs of one program differ by a few percent, so a smaller gain could not be told from chance. */
#define LEAST_CAUSE_SHARE 0.05

/* Of the causes worth fixing, the costliest place is a finding, and so is any with this much. */
#define LEAST_PLACE_SHARE 0.03

/* A rank is named if so much of a loss was owed by it. */
#define RANK_MAJORITY 0.6

/* With something unknown for more than this share of the elapsed time, no gain is predicted. */
#define MOST_UNKNOWN_SHARE 0.01

enum {
    /* Below this, the runtime's cost for a task is a large part of it. */
    SMALL_TASK_NS = 20000,
    /* Asking a runtime for the next chunk takes tens of nanoseconds, and more under contention. */
    SMALL_CHUNK_NS = 1000,
};

/* The accounts of one cause at one place. The largest lends its words. */
struct group {
    const struct account *largest;
    struct account sum; /* with the largest's worst booking */
};

static int compare_groups(const void *left, const void *right)
{
    const struct group *a = left, *b = right;
    if (a->sum.lost_ns != b->sum.lost_ns)
        return a->sum.lost_ns < b->sum.lost_ns ? 1 : -1;
    return (a->largest > b->largest) - (a->largest < b->largest);
}

static GArray *group_accounts(const struct ledger *ledger)
{
    GArray *groups = g_array_new(FALSE, FALSE, sizeof(struct group));
    g_autoptr(GHashTable) numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (uint32_t i = 0; i < ledger->accounts->len; i++) {
        const struct account *account = &g_array_index(ledger->accounts, struct account, i);
        /* Whatever takes the CPUs away does so from threads at every place alike. */
        const bool anywhere = account->worst.loss == LOSS_PREEMPTED;
        g_autofree char *place = place_key(ledger->trace, anywhere ? 0 : account->worst.site);
        char *key = g_strconcat(cause_name(cause_of(account->worst.loss)), place, NULL);
        uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, key));
        if (number == 0)
            number = g_array_append_vals(groups, &(struct group){.largest = account}, 1)->len;
        g_hash_table_insert(numbers, key, GUINT_TO_POINTER(number));

        struct group *group = &g_array_index(groups, struct group, number - 1);
        group->sum.lost_ns += account->lost_ns;
        group->sum.gain_ns += account->gain_ns;
        group->sum.delayed_ns += account->delayed_ns;
        group->sum.times += account->times;
        group->sum.cpus |= account->cpus;
        if (account->lost_ns > group->largest->lost_ns)
            group->largest = account;
        group->sum.worst = group->largest->worst;
    }
    g_array_sort(groups, compare_groups);
    return groups;
}

/* If one numbered process owes most of a loss that holds others up, the finding is about it. */
static void find_late_process(struct finding *finding, const struct trace_metadata *metadata,
                              const struct account *account)
{
    if (finding->cause > CAUSE_IMBALANCE && finding->kind != LOSS_LATE_SENDER)
        return;
    for (uint32_t i = 0; account->by_process != NULL && i < metadata->process_count; i++) {
        if (account->by_process[i] >= RANK_MAJORITY * account->lost_ns) {
            finding->process = i;
            finding->rank = metadata->processes[i].rank;
        }
    }
}

/* How many CPUs the preempted threads were kept to, if that is fewer than the cores; else 0. Unless
 * they filled those CPUs, it was other programs that kept them there. */
static uint32_t confined_cpus(const struct explanation *explanation, uint64_t cpus)
{
    const uint32_t count = (uint32_t)__builtin_popcountll(cpus);
    const bool filled =
        (double)explanation->summary->cpu_ns >= 0.8 * count * (double)explanation->elapsed_ns;
    return filled && count < MIN(explanation->cores, 64) ? count : 0;
}

/* Whatever is missing may be what sets the pace. A sleep with no known reason may be a wait for the
 * program's own work. */
static bool supports_prediction(const struct explanation *explanation, const struct ledger *ledger,
                                const struct finding *finding)
{
    const struct trace_metadata *metadata = explanation->metadata;
    const bool knows_waits = metadata->processes[finding->process].capabilities & CAN_WAITS;
    return finding->cause != CAUSE_UNKNOWN && !metadata->unseen.any_missing &&
           metadata->missing_ranks == 0 && (finding->kind != LOSS_ASLEEP || knows_waits) &&
           ledger->unknown_ns <= MOST_UNKNOWN_SHARE * (double)explanation->elapsed_ns;
}

static void add_finding(struct explanation *explanation, struct ledger *ledger,
                        const struct group *group)
{
    const struct account *sum = &group->sum;
    const struct booking *worst = &sum->worst;
    struct finding finding = {
        .cause = cause_of(worst->loss),
        .kind = worst->loss,
        .site = worst->site,
        .process = ember_trace_thread(ledger->trace, worst->thread)->process,
        .rank = -1,
        .lost_ns = sum->lost_ns,
        .share = sum->lost_ns / explanation_capacity_ns(explanation),
        .predicted_ns = explanation->elapsed_ns - llround(sum->gain_ns),
        .count = sum->times,
        .worst = worst->when,
        .worst_thread = worst->thread,
        .holder_site = worst->other_site,
        .own_ns = worst->own_ns,
        .beside_ns = worst->beside_ns,
        .delayed_ns = sum->delayed_ns,
        .delayed = sum->delayed_ns > sum->lost_ns / 2,
        .task_count = *ledger_pieces(ledger, worst->site),
        .confined_cpus = worst->loss == LOSS_PREEMPTED ? confined_cpus(explanation, sum->cpus) : 0,
    };
    if (finding.task_count > 0) {
        finding.task_mean_ns = *ledger_work(ledger, worst->site) / (double)finding.task_count;
        finding.too_fine = finding.kind == LOSS_SCHEDULING && finding.task_mean_ns < SMALL_TASK_NS;
    }
    find_late_process(&finding, explanation->metadata, group->largest);
    if (finding.predicted_ns <= 0 || !supports_prediction(explanation, ledger, &finding))
        finding.predicted_ns = -1;
    g_array_append_val(explanation->findings, finding);
}

static void add_up(struct explanation *explanation, struct ledger *ledger)
{
    const double capacity_ns = explanation_capacity_ns(explanation);
    const bool has_chunks = metadata_holds(explanation->metadata, HOLDS_LOOP_CHUNKS);
    for (uint32_t site = 0; site < ledger->work->len; site++) {
        const double work_ns = *ledger_work(ledger, site);
        explanation->useful += work_ns / capacity_ns;
        explanation->fine_chunks |= has_chunks && work_ns > capacity_ns / 4 &&
                                    work_ns < SMALL_CHUNK_NS * (double)*ledger_pieces(ledger, site);
    }

    g_autoptr(GArray) groups = group_accounts(ledger);
    for (uint32_t i = 0; i < groups->len; i++) {
        const struct group *group = &g_array_index(groups, struct group, i);
        explanation->losses[cause_of(group->largest->worst.loss)] +=
            group->sum.lost_ns / capacity_ns;
    }

    for (uint32_t i = 0; i < groups->len; i++) {
        const struct group *group = &g_array_index(groups, struct group, i);
        if (explanation->losses[cause_of(group->largest->worst.loss)] >= LEAST_CAUSE_SHARE &&
            (explanation->findings->len == 0 ||
             group->sum.lost_ns >= LEAST_PLACE_SHARE * capacity_ns))
            add_finding(explanation, ledger, group);
    }
}

static void conclude(struct explanation *explanation, struct ledger *ledger,
                     const struct graph *graph, const struct explanation *baseline)
{
    const struct trace_metadata *metadata = explanation->metadata;
    const struct model *model = explanation->summary->model;
    explanation->cores = model->cores;
    explanation->elapsed_ns = model->range.to_ns - model->range.from_ns;
    explanation->partial = !metadata_is_complete(metadata);
    explanation->has_baseline = baseline != NULL;
    if (graph != NULL) {
        explanation->graph_work_ns = graph->work_ns;
        explanation->graph_span_ns = graph->exists ? graph->span_ns : 0;
        explanation->ignored_edges = graph->cycles + graph->unknown_edges;
    }
    if (baseline != NULL)
        inflation_book(ledger, model->cores, baseline);
    if (explanation->elapsed_ns > 0)
        add_up(explanation, ledger);
    if (explanation->losses[CAUSE_OVERHEAD] > 0 &&
        metadata->processes[0].cost_ps[EMBER_COST_SPAWN] == 0)
        explanation->estimated_spawn_ns = spawn_cost_ns(metadata, 0);
    explanation->site_work = g_array_ref(ledger->work);
}

struct explanation *explanation_create(const struct trace_metadata *metadata,
                                       const struct explain_options *options, GError **error)
{

    struct explanation *explanation = g_new(struct explanation, 1);
    *explanation = (struct explanation){
        .findings = g_array_new(FALSE, FALSE, sizeof(struct finding)),
        .metadata = metadata,

    };
    struct ledger ledger;
    ledger_init(&ledger, metadata->trace);

    struct graph *graph = NULL;
    if (!metadata_holds(metadata, HOLDS_DEPENDENCES) ||
        (graph = graph_create(metadata, options->range, options->progress, error)) != NULL)
        explanation->summary = sweep_trace(&ledger, metadata, options, graph, error);
    if (explanation->summary != NULL)
        conclude(explanation, &ledger, graph, options->baseline);
    else
        g_clear_pointer(&explanation, explanation_destroy);
    graph_destroy(graph);
    ledger_finish(&ledger);
    return explanation;
}

void explanation_destroy(struct explanation *explanation)
{
    if (explanation == NULL)
        return;
    g_array_unref(explanation->findings);
    g_clear_pointer(&explanation->site_work, g_array_unref);
    g_clear_pointer(&explanation->summary, summary_destroy);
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
