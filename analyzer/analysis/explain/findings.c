#include "analysis/explain/findings.h"

#include <math.h>

#include "analysis/explain/schedulers.h"

#include "analysis/explain/groups.h"

/* Runs of one program differ by a few percent, so a smaller gain could not be told from chance. */
#define LEAST_CAUSE_SHARE 0.05

/* Every interpreted program warms up, and its user can do little about that. */
#define LEAST_WARM_UP_SHARE 0.3

/* A rank is named if it is to blame for this much of a loss. */
#define RANK_MAJORITY 0.6

/* With something unknown for more than this share of the elapsed time, no gain is predicted. */
#define MOST_UNKNOWN_SHARE 0.01

/* CPUs are full if the program's threads had this much of their time. */
#define FILLED_SHARE 0.75

/* A loop of sleeps does not poll, if others wait for its lock during this share of them. */
#define HOLDING_SHARE 0.25

#define NEARLY_ALL_SHARE 0.9

/* Threads overlap for a moment whenever one starts or wakes another. */
#define LEAST_OVERLAP_SHARE 0.02

enum {
    /* Below this, the runtime's cost for a task is a large part of it. */
    SMALL_TASK_NS = 20000,
    /* Asking a runtime for the next chunk takes tens of nanoseconds, and more under contention. */
    SMALL_CHUNK_NS = 1000,
};

/* If one process is to blame for most of a loss that holds others up, the finding is about it. */
static void find_late_process(struct finding *finding, const struct attribution *table,
                              const struct attribution_entry *entry)
{
    const struct trace_metadata *metadata = table->samples->metadata;
    if (finding->cause > CAUSE_IMBALANCE && finding->kind != LOSS_LATE_SENDER)
        return;
    for (uint32_t i = 0; i < metadata->process_count; i++) {
        const double *lost_ns =
            task_map_find(&table->by_process, i, attribution_index(table, entry));
        if (lost_ns != NULL && *lost_ns >= RANK_MAJORITY * entry->lost_ns) {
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
    const bool filled = (double)explanation->summary->cpu_ns >=
                        FILLED_SHARE * count * (double)explanation->elapsed_ns;
    return filled && count < MIN(explanation->cores, 64) ? count : 0;
}

/* Whatever is missing may be what sets the pace. A sleep with no known reason may be a wait for the
 * program's own work. */
static bool supports_prediction(const struct explanation *explanation,
                                const struct attribution *table, const struct finding *finding)
{
    const struct trace_metadata *metadata = explanation->metadata;
    const uint32_t can = metadata->processes[finding->process].capabilities;
    /* A runtime's log alone does not show what its threads do in calls that leave the runtime. */
    const bool is_log_alone = (can & (CAN_GC_RENDEZVOUS | CAN_SCHEDULING)) == CAN_GC_RENDEZVOUS;
    const bool knows_waits = (can & CAN_WAITS) != 0 && !is_log_alone;
    /* Fewer collections mean more cache misses, and the trace cannot weigh the two. */
    const bool is_tunable = finding->cause == CAUSE_GC && (can & CAN_GC_RENDEZVOUS) != 0;
    return finding->cause != CAUSE_UNKNOWN && finding->kind != LOSS_STOPPED && !is_tunable &&
           !metadata_lacks_threads(metadata) && (finding->kind != LOSS_ASLEEP || knows_waits) &&
           (finding->kind != LOSS_WAKING || !is_log_alone) &&
           table->unknown_ns <= MOST_UNKNOWN_SHARE * (double)explanation->elapsed_ns;
}

/* The program's CPU time, or else its running time. */
static double cpu_time_ns(const struct summary *summary)
{
    double running_ns = 0;
    for (uint32_t i = 0; i < summary->model->thread_count; i++)
        running_ns += (double)summary->model->threads[i].state_ns[STATE_RUNNING];
    return summary->cpu_ns != UNKNOWN ? (double)summary->cpu_ns : running_ns;
}

/* A thread that no longer waits for a lock must still sleep and wait for replies. So the run is at
 * best as short as if the waiter and those that were started like it shared all that evenly. The
 * time in which the first thread is the only one stays too. */
static int64_t shortest_without_lock_ns(const struct explanation *explanation,
                                        const struct attribution *table, uint32_t waiter)
{
    const struct model *model = explanation->summary->model;
    const uint32_t family = model->threads[waiter].family;
    const uint32_t first = metadata_main_thread(model->metadata, 0);
    struct interval lives = model->threads[waiter].life;
    double outside_ns = 0, polling_ns = 0, holding_ns = 0;
    uint32_t count = 0;
    for (uint32_t i = 0; i < model->thread_count; i++) {
        const struct model_thread *thread = &model->threads[i];
        if (i != first && model_thread_is_shown(model, i)) {
            lives.from_ns = MIN(lives.from_ns, thread->life.from_ns);
            lives.to_ns = MAX(lives.to_ns, thread->life.to_ns);
        }
        if (i == waiter || (family != 0 && thread->family == family)) {
            outside_ns += (double)table->sleeps[i].outside_ns;
            polling_ns += (double)table->sleeps[i].polling_ns;
            holding_ns += (double)table->sleeps[i].holding_ns;
            count++;
        }
    }
    const double needed_ns =
        outside_ns + (holding_ns > HOLDING_SHARE * polling_ns ? polling_ns : 0);
    return explanation->elapsed_ns - range_overlap_ns(&model->range, lives.from_ns, lives.to_ns) +
           llround(needed_ns / count);
}

/* Threads that lack a CPU while the program's own fill them all are too many. */
static void find_crowding(struct finding *finding, const struct explanation *explanation)
{
    const struct model *model = explanation->summary->model;
    const double elapsed_ns = (double)explanation->elapsed_ns;
    if (finding->kind != LOSS_OVERSUBSCRIBED &&
        (finding->kind != LOSS_PREEMPTED || finding->confined_cpus > 0 || model->cpus == 0 ||
         model->most_threads <= model->cpus ||
         cpu_time_ns(explanation->summary) < FILLED_SHARE * model->cpus * elapsed_ns))
        return;
    finding->kind = LOSS_OVERSUBSCRIBED;
    finding->runnable = cpu_time_ns(explanation->summary) / elapsed_ns;
    for (uint32_t i = 0; i < model->thread_count; i++)
        finding->runnable += (double)model->threads[i].state_ns[STATE_PREEMPTED] / elapsed_ns;
}

static void place_at_line(struct finding *finding, const struct hot_line *line)
{
    finding->place = line->place;
    finding->stack = line->stack;
    finding->user_stack = line->user_stack;
}

/* When nearly all samples are of a loss, the few that are not decide the prediction. Their count
 * may be too low by chance, so two standard deviations of it are taken from the loss. */
static double surely_lost_ns(const struct finding *finding, const struct explanation *explanation)
{
    const double count = (double)MAX(finding->hidden.sample_count, 1);
    const double others = MAX((double)explanation->samples->running_count - count, 1);
    return finding->lost_ns * MAX(1 - 2 * sqrt(others) / count, 0);
}

/* The cure for paging lies where the memory is allocated or freed, and not where it is used. What
 * a fight over a cache line adds to an access cannot be told from one run. */
static void add_hidden_evidence(struct finding *finding, const struct explanation *explanation)
{
    finding->hidden = hidden_gather(explanation->samples, finding->process, finding->kind);
    const struct hidden_evidence *hidden = &finding->hidden;
    const struct hot_line *line =
        hidden->allocation.stack != 0 ? &hidden->allocation : &hidden->release;
    if (line->stack != 0)
        place_at_line(finding, line);
    const double inflated_ns = MIN(explanation->inflated_ns, finding->lost_ns);
    if (finding->cause == CAUSE_INFLATION)
        finding->predicted_ns =
            inflated_ns > 0 ? explanation->elapsed_ns - llround(inflated_ns / explanation->cores)
                            : -1;
    else if (finding->cause != CAUSE_CONTENTION)
        finding->predicted_ns = explanation->elapsed_ns -
                                llround(surely_lost_ns(finding, explanation) / explanation->cores);
}

/* No line of a command is to blame for the way in which it was run. */
static void add_command_evidence(struct finding *finding, const struct explanation *explanation,
                                 uint32_t command)
{
    finding->process = explanation->culprits->commands->items[command].process;
    finding->too_fine = finding->kind == LOSS_TINY_COMMANDS;
    finding->command =
        culprits_evidence(explanation->culprits, (struct culprit){finding->kind, command});
    finding->predicted_ns =
        finding->command.most_gain_ns > 0
            ? MAX(finding->predicted_ns, explanation->elapsed_ns - finding->command.most_gain_ns)
            : -1;
    if (finding->place.line == 0 ||
        (finding->kind != LOSS_SLOW_STAGE && finding->kind != LOSS_LONE_COMMAND)) {
        finding->place = *ember_trace_site(explanation->metadata->trace, 0);
        finding->stack = finding->user_stack = 0;
    }
}

/* A thread that spins for others takes the CPU that they need. If it alone does so, the cure is to
 * make it sleep. */
static void add_busy_waiting(struct finding *finding, const struct explanation *explanation,
                             struct range range)
{
    const struct busy_waiting waiting =
        spins_find_busy_waiting(explanation->samples, finding->process, range);
    if (waiting.time_ns < finding->lost_ns / 2)
        return;
    finding->busy_waiting = waiting;
    finding->code[0] = waiting.line;
    finding->code_count = 1;
    if (waiting.is_one_thread)
        place_at_line(finding, &waiting.line);
}

/* With several threads to a CPU, barriers are slow because of the line that starts so many. */
static void blame_thread_count(struct finding *finding, const struct attribution *table)
{
    const ember_site_info *creation = ember_trace_site(table->trace, table->threads.site);
    if (creation->line == 0)
        return;
    finding->code[0] = (struct hot_line){.place = finding->place, .share = 1};
    finding->code_count = 1;
    place_at_line(finding, &(struct hot_line){.place = *creation});
}

/* A virtual machine starts threads and waits in its own code, which its user cannot change. */
static bool is_in_virtual_machine(const struct finding *finding,
                                  const struct explanation *explanation)
{
    const struct process_metadata *process = &explanation->metadata->processes[finding->process];
    return finding->place.line == 0 && finding->user_stack == 0 &&
           (process->capabilities & CAN_GC_RENDEZVOUS) == 0 &&
           metadata_fact(process, "runtime") != NULL && metadata_fact(process, "collector") != NULL;
}

/* The workers of a pool do not take turns if all its work falls to one of them. */
static bool does_nearly_all(const struct model *model, uint32_t thread)
{
    double all_ns = 0;
    for (uint32_t i = 0; i < model->thread_count; i++)
        all_ns += (double)model->threads[i].state_ns[STATE_RUNNING];
    return (double)model->threads[thread].state_ns[STATE_RUNNING] >= NEARLY_ALL_SHARE * all_ns;
}

static bool is_warming_up(enum loss_kind kind)
{
    return kind == LOSS_COMPILING || kind == LOSS_IMPORTING;
}

/* What a runtime's settings or larger messages would gain can only be measured. So can the gain of
 * splitting the steps between a numerical library's calls, which takes CPUs from that library. */
static bool needs_trial(const struct finding *finding, const struct explanation *explanation)
{
    const struct process_metadata *process = &explanation->metadata->processes[finding->process];
    return is_warming_up(finding->kind) || finding->kind == LOSS_COLLECTOR ||
           finding->kind == LOSS_PASSING_JOBS ||
           explanation->samples->threads[finding->worst_thread].awaited_loss == finding->kind ||
           ((finding->kind == LOSS_GC || finding->kind == LOSS_OVERSUBSCRIBED) &&
            metadata_fact(process, "collector") != NULL);
}

/* Most of a collector's samples have no frame of the user's, whose part is to allocate. */
static void add_allocations(struct finding *finding, const struct explanation *explanation)
{
    struct hot_line lines[MOST_CODE_LINES];
    const uint32_t count = schedulers_hot_calls(explanation->samples, finding->process,
                                                FRAME_ALLOCATES, false, lines, MOST_CODE_LINES);
    if (count == 0)
        return;
    memcpy(finding->code, lines, count * sizeof *lines);
    finding->code_count = count;
    place_at_line(finding, &lines[0]);
}

static void add_finding(struct explanation *explanation, struct attribution *table,
                        const struct group *group)
{
    const struct loss *worst = &group->largest->worst;
    struct finding finding = {
        .cause = cause_of(group->kind),
        .kind = group->kind,
        .place = group->place,
        .stack = group->stack,
        .user_stack = group->user_stack,
        .is_at_hot_line = group->is_at_hot_line,
        .places = group->places,
        .entry = (uint32_t)attribution_index(table, group->largest),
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
    finding.code_count =
        stack_weights_hot_lines(&group->code, table->samples, finding.code, MOST_CODE_LINES);
    if (group->code.count < LEAST_CODE_SAMPLES)
        finding.code_count = 0;
    if (group->piece_count > 0) {
        finding.too_fine = true;
        finding.task_count = group->piece_count;
        finding.task_mean_ns =
            explanation->useful * explanation_capacity_ns(explanation) / (double)group->piece_count;
    }
    if (finding.kind == LOSS_IN_TURN &&
        does_nearly_all(explanation->summary->model, finding.worst_thread))
        finding.kind = LOSS_ONE_THREAD;
    find_crowding(&finding, explanation);
    if (finding.kind == LOSS_COMPILING || is_in_virtual_machine(&finding, explanation))
        finding.place = *ember_trace_site(table->trace, 0);
    if (finding.kind == LOSS_COLLECTOR)
        add_allocations(&finding, explanation);
    if (finding.kind == LOSS_FINE_STEPS && explanation_has_too_many_threads(explanation))
        blame_thread_count(&finding, table);
    if (finding.kind == LOSS_LONG_TASK)
        finding.delayed = false;
    if (loss_is_hidden(finding.kind))
        add_hidden_evidence(&finding, explanation);
    else if (finding.kind == LOSS_OVERSUBSCRIBED)
        add_busy_waiting(&finding, explanation, table->options->range);
    if (loss_blames_command(finding.kind))
        add_command_evidence(&finding, explanation, worst->command);
    else
        find_late_process(&finding, table, group->largest);
    if (loss_is_programs_lock(finding.kind))
        finding.predicted_ns =
            MAX(finding.predicted_ns, shortest_without_lock_ns(explanation, table, worst->thread));
    /* The best that the same work can do without an interpreter's lock is to fill the cores. */
    if (finding.kind == LOSS_INTERPRETER_LOCK)
        finding.predicted_ns =
            MAX(finding.predicted_ns,
                explanation->elapsed_ns - llround(explanation->useful * (explanation->cores - 1) *
                                                  (double)explanation->elapsed_ns));
    if (finding.predicted_ns <= 0 || finding.predicted_ns >= explanation->elapsed_ns ||
        needs_trial(&finding, explanation) || !supports_prediction(explanation, table, &finding))
        finding.predicted_ns = -1;
    g_array_append_val(explanation->findings, finding);
}

static void yield_group(const struct explanation *explanation, const struct attribution *table,
                        const struct group *group)
{
    struct loss_group told = {cause_of(group->kind), NO_FINDING, group->lost_ns, group->entries,
                              group->code.count >= LEAST_CODE_SAMPLES ? &group->code : NULL};
    for (uint32_t i = 0; i < explanation->findings->len; i++)
        if (g_array_index(explanation->findings, struct finding, i).entry ==
            attribution_index(table, group->largest))
            told.finding = i;
    table->options->on_group(table->options->user, &told);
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

    explanation->never_parallel =
        explanation->cores > 1 && !explanation->partial &&
        explanation->useful * explanation->cores > 0.5 &&
        table->overlap_ns < LEAST_OVERLAP_SHARE * (double)explanation->elapsed_ns;

    g_autoptr(GArray) groups = groups_create(table, explanation);
    const struct group *all = (const struct group *)groups->data;
    for (uint32_t i = 0; i < groups->len; i++) {
        explanation->losses[cause_of(all[i].kind)] += all[i].lost_ns / capacity_ns;
        explanation->recorder_ns += loss_is_fixed_cost(all[i].kind) ? all[i].lost_ns : 0;
    }
    /* Tiny pieces make many events. So they are the cause of the recorder's cost too, and go first.
     */
    const double traced_ns = explanation->losses[CAUSE_TRACING] * capacity_ns;
    for (uint32_t i = 0; i < groups->len; i++) {
        const double whole_ns = all[i].piece_count > 0 ? capacity_ns - traced_ns : capacity_ns;
        if (loss_is_fixed_cost(all[i].kind))
            continue;
        const enum cause cause = cause_of(all[i].kind);
        const double cause_ns = explanation->losses[cause] * capacity_ns -
                                (cause == CAUSE_TRACING ? explanation->recorder_ns : 0);
        if (cause_ns >= LEAST_CAUSE_SHARE * whole_ns &&
            all[i].lost_ns >=
                (is_warming_up(all[i].kind) ? LEAST_WARM_UP_SHARE : LEAST_PLACE_SHARE) * whole_ns)
            add_finding(explanation, table, &all[i]);
    }
    struct finding *findings = (struct finding *)explanation->findings->data;
    for (uint32_t i = 1; i < explanation->findings->len && findings[0].cause == CAUSE_TRACING;
         i++) {
        const struct finding fine = findings[i];
        if (fine.too_fine) {
            memmove(findings + 1, findings, i * sizeof *findings);
            findings[0] = fine;
        }
    }
    for (uint32_t i = 0; i < groups->len && table->options->on_group != NULL; i++)
        yield_group(explanation, table, &all[i]);
}
