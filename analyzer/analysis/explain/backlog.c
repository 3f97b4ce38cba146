#include "analysis/explain/backlog.h"

struct pending_task {
    struct moment ready;
    bool blocked;
    uint32_t era; /* it is counted only while this is its process's */
};

struct suspended_task {
    struct demand demand;
    struct loss loss;
    bool keeps_strand;
    struct strand strand;
};

struct backlog_process {
    int64_t ready, blocked;
    uint32_t era; /* how often its tasks have been forgotten */
};

void backlog_init(struct backlog *backlog, struct division *division, struct attribution *table,
                  uint32_t process_count)
{
    *backlog = (struct backlog){.division = division,
                                .table = table,
                                .processes = g_new0(struct backlog_process, process_count)};
    task_map_init(&backlog->pending, sizeof(struct pending_task));
    task_map_init(&backlog->suspended, sizeof(struct suspended_task));
}

void backlog_finish(struct backlog *backlog)
{
    task_map_finish(&backlog->pending);
    task_map_finish(&backlog->suspended);
    g_free(backlog->processes);
}

static inline void count(const struct backlog *backlog, uint32_t process,
                         const struct pending_task *task, int64_t change)
{
    struct backlog_process *counts = &backlog->processes[process];
    if (task->era != counts->era)
        return;
    *(task->blocked ? &counts->blocked : &counts->ready) += change;
    *(task->blocked ? &backlog->division->blocked_tasks : &backlog->division->ready_tasks) +=
        change;
}

void backlog_add(struct backlog *backlog, uint32_t process, uint64_t id, bool blocked)
{
    if (task_map_find(&backlog->pending, process, id) != NULL)
        return;
    struct pending_task *task = task_map_add(&backlog->pending, process, id);
    *task = (struct pending_task){backlog->division->now, blocked, backlog->processes[process].era};
    count(backlog, process, task, 1);
}

void backlog_release(struct backlog *backlog, uint32_t process, uint64_t id)
{
    struct pending_task *task = task_map_find(&backlog->pending, process, id);
    if (task == NULL || !task->blocked)
        return;
    count(backlog, process, task, -1);
    task->blocked = false;
    task->ready = backlog->division->now;
    count(backlog, process, task, 1);
}

struct moment backlog_take(struct backlog *backlog, uint32_t process, uint64_t id)
{
    struct pending_task *task = task_map_find(&backlog->pending, process, id);
    if (task == NULL)
        return backlog->division->now;
    const struct moment ready = task->blocked ? backlog->division->now : task->ready;
    count(backlog, process, task, -1);
    task_map_remove(&backlog->pending, task);
    return ready;
}

void backlog_forget(struct backlog *backlog, uint32_t process)
{
    struct backlog_process *counts = &backlog->processes[process];
    backlog->division->ready_tasks -= counts->ready;
    backlog->division->blocked_tasks -= counts->blocked;
    g_assert(backlog->division->ready_tasks >= 0 && backlog->division->blocked_tasks >= 0);
    *counts = (struct backlog_process){.era = counts->era + 1};
}

static void end_demand(const struct backlog *backlog, struct suspended_task *task)
{
    const struct charge charge = division_change(backlog->division, &task->demand, DEMAND_NONE, 0);
    if (charge.cores_ns <= 0)
        return;
    task->loss.lost_ns = charge.cores_ns;
    task->loss.gain_ns = charge.gain_ns;
    task->loss.when = division_since(backlog->division, task->loss.when.from_ns);
    attribution_add(backlog->table, &task->loss, NULL);
}

void backlog_suspend(struct backlog *backlog, uint32_t process, const struct step *step,
                     const struct strand *strand)
{
    struct suspended_task *task = task_map_get(&backlog->suspended, process, step->task);
    end_demand(backlog, task);
    task->loss = (struct loss){.kind = step->task_loss,
                               .site = step->site,
                               .thread = step->thread,
                               .count = 1,
                               .when.from_ns = backlog->division->now.time_ns};
    task->keeps_strand = step->keeps_strand;
    task->strand = *strand;
    division_change(backlog->division, &task->demand, step->task_demand, WHOLE_CORE);
    if (step->stays_ready)
        backlog_add(backlog, process, step->task, false);
}

void backlog_wake(struct backlog *backlog, uint32_t process, uint64_t id)
{
    struct suspended_task *task = task_map_find(&backlog->suspended, process, id);
    if (task == NULL)
        return;
    end_demand(backlog, task);
    backlog_add(backlog, process, id, false);
}

void backlog_resume(struct backlog *backlog, uint32_t process, uint64_t id, struct strand *strand)
{
    struct suspended_task *task = task_map_find(&backlog->suspended, process, id);
    if (task == NULL)
        return;
    end_demand(backlog, task);
    if (task->keeps_strand) {
        task->strand.owed = strand->owed;
        task->strand.resumed = true;
        *strand = task->strand;
    }
    task_map_remove(&backlog->suspended, task);
}

void backlog_close(struct backlog *backlog)
{
    TASK_MAP_FOR_EACH (struct suspended_task, task, &backlog->suspended)
        end_demand(backlog, task);
}
