/* The kernel tells only each thread's total CPU time. It is shared among the phases by the time
 * that the thread was busy in each; what is left over was spent spinning, and goes by the time that
 * the thread waited or was idle in each. */
#include "analysis/summary/parts.h"

struct weights {
    double busy_ns[PHASE_COUNT], resting_ns[PHASE_COUNT];
};

static void on_totals(void *summary, const struct thread_state *thread, const struct change *change)
{
    struct summary_thread *totals = &((struct summary *)summary)->threads[thread->index];
    if (change->kind == CHANGE_USAGE) {
        totals->usage = change->usage;
        return;
    }
    totals->cpu_ns = change->cpu_totals.cpu_ns;
    totals->voluntary_switches = change->cpu_totals.voluntary_switches;
    totals->involuntary_switches = change->cpu_totals.involuntary_switches;
}

struct observer summary_start_cpu(struct gathering *gathering)
{
    return (struct observer){gathering->summary, CHANGE_BIT(CPU_TOTALS) | CHANGE_BIT(USAGE),
                             .change = on_totals};
}

static void weigh(struct weights *weights, enum phase phase, const struct model_thread *thread,
                  double sign)
{
    const int64_t *state_ns = thread->state_ns;
    weights->busy_ns[phase] += sign * (double)(state_ns[STATE_RUNNING] + state_ns[STATE_OVERHEAD] +
                                               state_ns[STATE_UNKNOWN]);
    weights->resting_ns[phase] +=
        sign * (double)(state_ns[STATE_IDLE] + state_ns[STATE_WAITING] + state_ns[STATE_TRACING]);
}

/* Moves each thread's time between two times from MUT to `phase`. */
static bool weigh_edge(const struct model *whole, struct weights *weights, enum phase phase,
                       int64_t from_ns, int64_t to_ns, GError **error)
{
    if (from_ns == to_ns)
        return true;
    const struct model_options options = {.range = range_of(whole->metadata->trace, from_ns, to_ns),
                                          .states_only = true};
    struct model *edge = model_create(whole->metadata, &options, error);
    for (uint32_t i = 0; edge != NULL && i < edge->thread_count; i++) {
        weigh(&weights[i], phase, &edge->threads[i], 1);
        weigh(&weights[i], PHASE_MUT, &edge->threads[i], -1);
    }
    model_destroy(edge);
    return edge != NULL;
}

/* A thread's totals describe a range only if its whole life lies in it. */
static void forget_cut_threads(struct summary *summary)
{
    const struct model *model = summary->model;
    for (uint32_t i = 0; i < model->thread_count; i++) {
        const struct interval life = model->threads[i].life;
        const int64_t collecting_ns = summary->threads[i].collecting_ns;
        if (!range_holds(&model->range, life.from_ns) || !range_holds(&model->range, life.to_ns))
            summary->threads[i] = SUMMARY_UNKNOWN_THREAD;
        summary->threads[i].collecting_ns = collecting_ns;
    }
}

static void share_thread(const struct weights *weights, double cpu_ns, double *phase_ns)
{
    double busy_ns = 0, resting_ns = 0;
    for (uint32_t phase = 0; phase < PHASE_COUNT; phase++) {
        busy_ns += weights->busy_ns[phase];
        resting_ns += weights->resting_ns[phase];
    }
    const double spun_ns = resting_ns > 0 ? MAX(cpu_ns - busy_ns, 0) : 0;
    for (uint32_t phase = 0; phase < PHASE_COUNT; phase++)
        phase_ns[phase] += (cpu_ns - spun_ns) * weights->busy_ns[phase] / MAX(busy_ns, 1) +
                           spun_ns * weights->resting_ns[phase] / MAX(resting_ns, 1);
}

bool summary_share_out_cpu(struct summary *summary, struct interval middle, GError **error)
{
    const struct model *model = summary->model;
    summary->cpu_ns = UNKNOWN;
    for (uint32_t phase = 0; phase < PHASE_COUNT; phase++)
        summary->phase_cpu_ns[phase] = UNKNOWN;
    forget_cut_threads(summary);
    const int64_t total_ns = summary_usage_of(summary, 0, model->thread_count).cpu_ns;
    if (total_ns == UNKNOWN || total_ns > INT64_MAX / 2)
        return true;

    g_autofree struct weights *weights = g_new0(struct weights, model->thread_count);
    if (!weigh_edge(model, weights, PHASE_INIT, model->range.from_ns, middle.from_ns, error) ||
        !weigh_edge(model, weights, PHASE_EXIT, middle.to_ns, model->range.to_ns, error))
        return false;

    double phase_ns[PHASE_COUNT] = {0};
    for (uint32_t i = 0; i < model->thread_count; i++) {
        const struct summary_thread *thread = &summary->threads[i];
        if (thread->cpu_ns == UNKNOWN)
            continue;
        weigh(&weights[i], PHASE_MUT, &model->threads[i], 1);
        weights[i].busy_ns[PHASE_GC] = (double)thread->collecting_ns;
        share_thread(&weights[i], (double)thread->cpu_ns, phase_ns);
    }
    summary->cpu_ns = summary->phase_cpu_ns[PHASE_MUT] = total_ns;
    for (uint32_t phase = 0; phase < PHASE_COUNT; phase++) {
        if (phase == PHASE_MUT || summary->phase_ns[phase] == UNKNOWN)
            continue;
        summary->phase_cpu_ns[phase] = (int64_t)MAX(phase_ns[phase], 0);
        summary->phase_cpu_ns[PHASE_MUT] -= summary->phase_cpu_ns[phase];
    }
    return true;
}
