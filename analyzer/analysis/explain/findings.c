#include "analysis/explain/findings.h"

#include <math.h>

/* Runs of one program differ by a few percent, so a smaller gain could not be told from chance. */
#define LEAST_CAUSE_SHARE 0.05

/* The costliest place is always a finding, and any other is if it costs this much. */
#define LEAST_PLACE_SHARE 0.03

/* A rank is named if it is to blame for this much of a loss. */
#define RANK_MAJORITY 0.6

/* With something unknown for more than this share of the elapsed time, no gain is predicted. */
#define MOST_UNKNOWN_SHARE 0.01

enum {
    /* Below this, the runtime's cost for a task is a large part of it. */
    SMALL_TASK_NS = 20000,
    /* Asking a runtime for the next chunk takes tens of nanoseconds, and more under contention. */
    SMALL_CHUNK_NS = 1000,
};

/* The entries of one cause at one line, whatever their kinds and their sites' names. */
struct group {
    const struct attribution_entry *largest;
    enum cause cause;
    double lost_ns, gain_ns, delayed_ns;
    uint64_t count, cpus;
    struct stack_weights seen, code;
};

static void clear_group(void *item)
{
    struct group *group = item;
    stack_weights_clear(&group->seen);
    stack_weights_clear(&group->code);
}

static int by_falling_loss(const void *left, const void *right)
{
    const struct group *a = left, *b = right;
    return a->lost_ns != b->lost_ns ? EMBER_ORDER(b->lost_ns, a->lost_ns)
                                    : EMBER_ORDER(a->largest, b->largest);
}

/* Whatever takes the CPUs away does so from threads at every line alike. */
static char *group_key(const ember_trace *trace, const struct loss *loss)
{
    /* Samples find these at many lines, such as each one that touches the memory in question. */
    if (loss_is_hidden(loss->kind))
        return g_strdup(loss_kind_name(loss->kind));
    const ember_site_info *site =
        ember_trace_site(trace, loss->kind == LOSS_PREEMPTED ? 0 : loss->site);
    const bool has_line = site->line != 0 && site->file[0] != '\0';
    return g_strdup_printf("%u:%u:%s", cause_of(loss->kind), has_line ? site->line : 0,
                           has_line ? site->file : site->name);
}

static GArray *group_entries(const struct attribution *table)
{
    GArray *groups = g_array_new(FALSE, FALSE, sizeof(struct group));
    g_array_set_clear_func(groups, clear_group);
    g_autoptr(GHashTable) numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (uint32_t i = 0; i < table->entries->len; i++) {
        const struct attribution_entry *entry =
            &g_array_index(table->entries, struct attribution_entry, i);
        const struct group first = {.largest = entry, .cause = cause_of(entry->worst.kind)};
        char *key = group_key(table->trace, &entry->worst);
        uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, key));
        if (number == 0)
            number = g_array_append_vals(groups, &first, 1)->len;
        g_hash_table_insert(numbers, key, GUINT_TO_POINTER(number));

        struct group *group = &g_array_index(groups, struct group, number - 1);
        group->lost_ns += entry->lost_ns;
        group->gain_ns += entry->gain_ns;
        group->delayed_ns += entry->delayed_ns;
        group->count += entry->count;
        group->cpus |= entry->cpus;
        stack_weights_merge(&group->seen, &entry->seen);
        stack_weights_merge(&group->code, &entry->code);
        if (entry->lost_ns > group->largest->lost_ns)
            group->largest = entry;
    }
    g_array_sort(groups, by_falling_loss);
    return groups;
}

/* If one process is to blame for most of a loss that holds others up, the finding is about it. */
static void find_late_process(struct finding *finding, const struct trace_metadata *metadata,
                              const struct attribution_entry *entry)
{
    if (finding->cause > CAUSE_IMBALANCE && finding->kind != LOSS_LATE_SENDER)
        return;
    for (uint32_t i = 0; entry->by_process != NULL && i < metadata->process_count; i++) {
        if (entry->by_process[i] >= RANK_MAJORITY * entry->lost_ns) {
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
static bool supports_prediction(const struct explanation *explanation,
                                const struct attribution *table, const struct finding *finding)
{
    const struct trace_metadata *metadata = explanation->metadata;
    const bool knows_waits = metadata->processes[finding->process].capabilities & CAN_WAITS;
    return finding->cause != CAUSE_UNKNOWN && !metadata_lacks_threads(metadata) &&
           (finding->kind != LOSS_ASLEEP || knows_waits) &&
           table->unknown_ns <= MOST_UNKNOWN_SHARE * (double)explanation->elapsed_ns;
}

/* The events' line stays if it is the one that split the work or that waited. */
static void find_place(struct finding *finding, const struct attribution *table,
                       const struct group *group)
{
    finding->code_count =
        stack_weights_hot_lines(&group->code, table->samples, finding->code, MOST_CODE_LINES);
    finding->place = *ember_trace_site(table->trace, finding->site);
    struct hot_line line = finding->code[0];
    const bool was_seen = stack_weights_hot_lines(&group->seen, table->samples, &line, 1) > 0;
    if (line.user_stack != 0 &&
        (was_seen || finding->place.line == 0 || finding->cause == CAUSE_SERIAL)) {
        finding->place = line.place;
        finding->stack = line.stack;
        finding->user_stack = line.user_stack;
    }
}

/* The cure for paging lies where the memory is allocated or freed, and not where it is used. What
 * a fight over a cache line adds to an access cannot be told from one run. */
static void add_hidden_evidence(struct finding *finding, const struct explanation *explanation)
{
    finding->hidden = hidden_gather(explanation->samples, finding->process, finding->kind);
    const struct hidden_evidence *hidden = &finding->hidden;
    const struct hot_line *line =
        hidden->allocation.stack != 0 ? &hidden->allocation : &hidden->release;
    if (line->stack != 0) {
        finding->place = line->place;
        finding->stack = line->stack;
        finding->user_stack = line->user_stack;
    }
    if (finding->cause == CAUSE_INFLATION)
        finding->predicted_ns = -1;
    else if (finding->cause == CAUSE_PAGING)
        finding->predicted_ns =
            explanation->elapsed_ns - llround(finding->lost_ns / explanation->cores);
}

static void add_finding(struct explanation *explanation, struct attribution *table,
                        const struct group *group)
{
    const struct loss *worst = &group->largest->worst;
    struct finding finding = {
        .cause = group->cause,
        .kind = worst->kind,
        .site = worst->site,
        .process = ember_trace_thread(table->trace, worst->thread)->process,
        .rank = -1,
        .lost_ns = group->lost_ns,
        .share = group->lost_ns / explanation_capacity_ns(explanation),
        .predicted_ns = explanation->elapsed_ns - llround(group->gain_ns),
        .count = group->count,
        .worst = worst->when,
        .worst_thread = worst->thread,
        .holder_site = worst->holder_site,
        .own_ns = worst->own_ns,
        .beside_ns = worst->beside_ns,
        .delayed_ns = group->delayed_ns,
        .delayed = group->delayed_ns > group->lost_ns / 2,
        .task_count = *attribution_tasks(table, worst->site),
        .confined_cpus =
            worst->kind == LOSS_PREEMPTED ? confined_cpus(explanation, group->cpus) : 0,
    };
    if (finding.task_count > 0) {
        finding.task_mean_ns = *attribution_work(table, worst->site) / (double)finding.task_count;
        finding.too_fine = finding.kind == LOSS_SCHEDULING && finding.task_mean_ns < SMALL_TASK_NS;
    }
    find_place(&finding, table, group);
    if (loss_is_hidden(finding.kind))
        add_hidden_evidence(&finding, explanation);
    find_late_process(&finding, explanation->metadata, group->largest);
    if (finding.predicted_ns <= 0 || !supports_prediction(explanation, table, &finding))
        finding.predicted_ns = -1;
    g_array_append_val(explanation->findings, finding);
}

void findings_choose(struct explanation *explanation, struct attribution *table)
{
    const double capacity_ns = explanation_capacity_ns(explanation);
    g_assert(capacity_ns > 0);
    const bool has_chunks = metadata_holds(explanation->metadata, HOLDS_LOOP_CHUNKS);
    for (uint32_t site = 0; site < table->work->len; site++) {
        const double work_ns = *attribution_work(table, site);
        explanation->useful += work_ns / capacity_ns;
        if (has_chunks && work_ns > capacity_ns / 4 &&
            work_ns < SMALL_CHUNK_NS * (double)*attribution_tasks(table, site))
            explanation->fine_chunks = true;
    }

    g_autoptr(GArray) groups = group_entries(table);
    const struct group *all = (const struct group *)groups->data;
    for (uint32_t i = 0; i < groups->len; i++)
        explanation->losses[all[i].cause] += all[i].lost_ns / capacity_ns;
    for (uint32_t i = 0; i < groups->len; i++)
        if (explanation->losses[all[i].cause] >= LEAST_CAUSE_SHARE &&
            (explanation->findings->len == 0 || all[i].lost_ns >= LEAST_PLACE_SHARE * capacity_ns))
            add_finding(explanation, table, &all[i]);
}
