/* OpenMP, by libgomp or libomp. Its constructs are recorded by libtrace/preload/openmp. */
#include "runtimes/runtime.h"

/* NOLINTBEGIN(bugprone-suspicious-missing-comma): a long sentence takes several literals. */
static const char *const advice[LOSS_KIND_COUNT] = {
    [LOSS_UNEVEN_LOOP] = "Hand the iterations out as threads become free, with schedule(dynamic) "
                         "or schedule(guided).",
    [LOSS_LATE_TAIL] = "Start the longest pieces first (sort them, or give tasks a priority "
                       "clause), or split them.",
    [LOSS_LOCK] = "Do less while holding the lock: compute outside it and only store the result "
                  "inside, or use a reduction or an atomic.",
    [LOSS_SCHEDULING] = "Use fewer and larger regions, tasks or chunks. If they are large already, "
                        "try OMP_WAIT_POLICY=active, "
                        "and avoid a taskwait that keeps a thread from other tasks.",
    [LOSS_NO_THREAD] =
        "Spawn the tasks inside a parallel region with as many threads as there are cores.",
    [LOSS_OVERSUBSCRIBED] = "Run fewer threads: set OMP_NUM_THREADS so that there are no more in "
                            "all than CPUs, and do not nest parallel regions.",
    [LOSS_WAKING] = "Use fewer and longer parallel regions (move `parallel` out of the enclosing "
                    "loop), or set OMP_WAIT_POLICY=active.",
};
/* NOLINTEND(bugprone-suspicious-missing-comma) */

static bool detect(const struct process_metadata *process)
{
    return (process->capabilities & CAN_REGIONS) != 0;
}

static bool has_tasks_but_no_team(const struct explanation *explanation, uint32_t index)
{
    const struct process_metadata *process = &explanation->metadata->processes[index];
    for (uint32_t i = 0; i < process->info->thread_count; i++)
        if (explanation->summary->model->threads[process->info->first_thread + i].was_worker)
            return false;
    return (process->contents & HOLDS_TASKS) != 0;
}

static char *advise(const struct explanation *explanation, const struct finding *finding)
{
    if (finding->cause == CAUSE_SERIAL && has_tasks_but_no_team(explanation, finding->process))
        return g_strdup("The tasks were spawned outside any parallel region, so one thread ran "
                        "each at once. Put `omp parallel` and `omp single` round the first call.");
    if (finding->too_fine && finding->kind == LOSS_SCHEDULING)
        return g_strdup("Make each piece larger, 100us or more: put many items in one task "
                        "(taskloop with a grainsize), or make plain calls below some depth.");
    if (finding->cause == CAUSE_SERIAL && finding->kind != LOSS_IN_TURN)
        return g_strdup("Put that work in a parallel loop or in tasks, make it shorter, or overlap "
                        "it with the parallel work.");
    return finding->delayed ? NULL : g_strdup(advice[finding->kind]);
}

static const struct setting settings[] = {
    {FOR_CAUSE(OVERHEAD), "OMP_WAIT_POLICY=active"},
    {FOR_CAUSE(PREEMPTED), "OMP_WAIT_POLICY=passive"},
    {FOR_CAUSE(OVERHEAD) | FOR_CAUSE(PREEMPTED), "OMP_PROC_BIND=true"},
    {FOR_CAUSE(OVERHEAD) | FOR_CAUSE(PREEMPTED) | FOR_CAUSE(CONTENTION), "OMP_NUM_THREADS={half}"},
    {FOR_CAUSE(IMBALANCE), "OMP_SCHEDULE=dynamic"},
    {FOR_CAUSE(IMBALANCE) | FOR_CAUSE(OVERHEAD), "OMP_SCHEDULE=guided"},
    {0},
};

const struct runtime openmp_runtime = {
    .name = "OpenMP",
    .detect = detect,
    .advise = advise,
    .settings = settings,
};
