/* Sweeps a trace, and chooses the findings from what was booked. */
#include "analysis/explain/explain.h"

#include <math.h>

#include "analysis/explain/place.h"
#include "analysis/explain/sweep.h"
#include "analysis/explain/wording.h"
#include "base/units.h"

/* Runs of one program differ by a few percent, so a smaller gain could not be told from chance. */
#define LEAST_CAUSE_SHARE 0.05

/* Of the causes worth fixing, the costliest place is a finding, and so is any with this much. */
#define LEAST_PLACE_SHARE 0.03

/* A rank is named if so much of a loss was owed by it. */
#define RANK_MAJORITY 0.6

static const struct {
    const char *name, *meaning;
} causes[CAUSE_COUNT] = {
    {"serial", "one thread works outside any parallel work"},
    {"imbalance", "the shares of a parallel step are uneven"},
    {"dependency", "work waits for other work to end"},
    {"braking", "a late tail that a better order would hide"},
    {"contention", "a thread waits for a lock that another holds"},
    {"overhead", "spawning and scheduling take time"},
    {"gc", "a garbage collection runs"},
    {"io", "a thread sleeps or waits for the outside world"},
    {"preempted", "a thread could run, but has no CPU"},
    {"inflation", "the same work takes longer than in the baseline"},
    {"tracing", "the recorder takes the time"},
    {"unknown", "the trace does not say"},
};

const char *cause_name(enum cause cause)
{
    return causes[cause].name;
}

const char *cause_meaning(enum cause cause)
{
    return causes[cause].meaning;
}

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
        char *key = g_strconcat(cause_name(loss_cause(account->worst.loss)), place, NULL);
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

static int64_t late_rank(const struct trace_metadata *metadata, const struct account *account)
{
    const enum loss loss = account->worst.loss;
    const bool holds_others_up = loss_cause(loss) <= CAUSE_IMBALANCE || loss == LOSS_LATE_SENDER;
    for (uint32_t i = 0; holds_others_up && account->by_process && i < metadata->process_count;
         i++) {
        if (account->by_process[i] >= RANK_MAJORITY * account->lost_ns)
            return metadata->processes[i].rank;
    }
    return -1;
}

static double capacity_ns(const struct explanation *explanation)
{
    return (double)explanation->cores * (double)explanation->elapsed_ns;
}

static void add_finding(struct explanation *explanation, const struct setting *setting,
                        const struct group *group)
{
    const int64_t rank = late_rank(explanation->metadata, group->largest);
    const struct account *account = &group->sum;
    const struct finding finding = {
        .cause = loss_cause(account->worst.loss),
        .share = account->lost_ns / capacity_ns(explanation),
        .site = account->worst.site,
        .rank = rank,
        .predicted_ns = MAX(explanation->elapsed_ns - llround(account->gain_ns), 0),
        .reason = wording_reason(setting, account, rank),
        .evidence = wording_evidence(setting, account),
        .advice = wording_advice(setting, account, rank),
        .worst = account->worst.when,
        .worst_thread = account->worst.thread,
    };
    g_array_append_vals(explanation->findings, &finding, 1);
}

static void add_up(struct explanation *explanation, const struct setting *setting)
{
    const struct ledger *ledger = setting->ledger;
    for (uint32_t site = 0; site < ledger->work->len; site++)
        explanation->useful += g_array_index(ledger->work, double, site) / capacity_ns(explanation);

    g_autoptr(GArray) groups = group_accounts(ledger);
    for (uint32_t i = 0; i < groups->len; i++) {
        const struct group *group = &g_array_index(groups, struct group, i);
        explanation->losses[loss_cause(group->largest->worst.loss)] +=
            group->sum.lost_ns / capacity_ns(explanation);
    }

    for (uint32_t i = 0; i < groups->len; i++) {
        const struct group *group = &g_array_index(groups, struct group, i);
        const enum cause cause = loss_cause(group->largest->worst.loss);
        if (explanation->losses[cause] >= LEAST_CAUSE_SHARE &&
            (explanation->findings->len == 0 ||
             group->sum.lost_ns >= LEAST_PLACE_SHARE * capacity_ns(explanation)))
            add_finding(explanation, setting, group);
    }
}

static char *verdict_of(const struct explanation *explanation)
{
    if (explanation->elapsed_ns == 0)
        return g_strdup("No time passes in this trace, so there is nothing to explain.");
    g_autofree char *cores = explanation->cores == 1
                                 ? g_strdup("one core's")
                                 : g_strdup_printf("%u cores'", explanation->cores);
    if (explanation->findings->len == 0)
        return g_strdup_printf("Nothing is worth fixing%s: %s of the %s time is useful work.",
                               explanation->cores == 1 ? " on one core" : "",
                               units_share(explanation->useful).text, cores);
    const struct finding *first = &g_array_index(explanation->findings, struct finding, 0);
    return g_strdup_printf("%s of the %s time is %s because %s.", units_share(first->share).text,
                           cores, first->cause == CAUSE_UNKNOWN ? "unexplained" : "lost",
                           first->reason);
}

static void clear_finding(void *data)
{
    const struct finding *finding = data;
    g_free(finding->reason);
    g_free(finding->evidence);
    g_free(finding->advice);
}

static void conclude(struct explanation *explanation, struct ledger *ledger,
                     const struct graph *graph, const struct explanation *baseline)
{
    const struct model *model = explanation->summary->model;
    const struct setting setting = {
        .summary = explanation->summary,
        .graph = graph,
        .ledger = ledger,
        .dialect = dialect_of(model->metadata),
        .losses = explanation->losses,
        .cores = model->cores,
        .elapsed_ns = model->range.to_ns - model->range.from_ns,
    };
    explanation->cores = setting.cores;
    explanation->elapsed_ns = setting.elapsed_ns;
    explanation->partial = !metadata_is_complete(model->metadata);
    explanation->has_baseline = baseline != NULL;
    if (baseline != NULL)
        inflation_book(&setting, baseline);
    if (setting.elapsed_ns > 0)
        add_up(explanation, &setting);
    explanation->site_work = g_array_ref(ledger->work);
    explanation->verdict = verdict_of(explanation);
    notes_add(explanation->notes, &setting, explanation);
}

struct explanation *explanation_create(const struct trace_metadata *metadata,
                                       const struct explain_options *options, GError **error)
{

    struct explanation *explanation = g_new(struct explanation, 1);
    *explanation = (struct explanation){
        .findings = g_array_new(FALSE, FALSE, sizeof(struct finding)),
        .notes = g_ptr_array_new_with_free_func(g_free),
        .metadata = metadata,

    };
    g_array_set_clear_func(explanation->findings, clear_finding);
    struct ledger ledger;
    ledger_init(&ledger, metadata->trace);

    struct graph *graph = NULL;
    if (!(ember_trace_describe(metadata->trace)->types & GRAPH_DEPENDENCE_TYPES) ||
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
    g_free(explanation->verdict);
    g_array_unref(explanation->findings);
    g_ptr_array_unref(explanation->notes);
    g_clear_pointer(&explanation->site_work, g_array_unref);
    g_clear_pointer(&explanation->summary, summary_destroy);
    g_free(explanation);
}
