#include "timeline/task_life.h"

#include <inttypes.h>

struct follower {
    struct task_life *life;
    uint32_t process;
    uint64_t id;
    bool over;
    const struct progress *progress;
};

static void add_step(struct task_life *life, struct life_step step)
{
    if (life->step_count++ < LIFE_MAX_STEPS)
        g_array_append_val(life->steps, step);
}

static void on_spawn(struct follower *follower, const struct thread_state *thread,
                     const struct transition *spawn)
{
    const struct activity *running = thread_task(thread);
    struct task_life *life = follower->life;
    const struct life_child child = {thread->now_ns, spawn->id, spawn->site};

    if (running == NULL)
        return;
    if (child.id == follower->id)
        life->parent = running->id;
    else if (running->id == follower->id && life->child_count++ < LIFE_MAX_CHILDREN)
        g_array_append_val(life->children, child);
}

static void on_change(void *user, const struct thread_state *thread, const struct change *change)
{
    struct follower *follower = user;
    const uint64_t reason = change->kind == CHANGE_SUSPEND ? change->transition.reason : 0;

    if (thread->process != follower->process)
        return;
    if (change->kind == CHANGE_SPAWN)
        on_spawn(follower, thread, &change->transition);
    else if (change->transition.id == follower->id)
        add_step(follower->life, (struct life_step){thread->now_ns, thread->now_ns, reason,
                                                    thread->index, change->kind});
}

static void on_closed(void *user, const struct thread_state *thread, const struct activity *closed)
{
    struct follower *follower = user;

    if (closed->kind == ACTIVITY_TASK && closed->id == follower->id &&
        thread->process == follower->process) {
        follower->life->run_count++;
        add_step(follower->life, (struct life_step){closed->begin_ns, closed->end_ns, 0,
                                                    thread->index, CHANGE_RUN});
    }
}

static void on_task(void *user, const struct task *task)
{
    struct follower *follower = user;

    if (task->id == follower->id && task->process == follower->process && !follower->over) {
        follower->life->task = *task;
        follower->life->task.suspension = NULL; /* it is the model's */
        follower->over = true;
    }
}

/* Stops the model as soon as no more will be heard of the task. */
static bool on_progress(void *user, const char *stage, double share)
{
    const struct follower *follower = user;
    return !follower->over && progress_report(follower->progress, stage, share, NULL);
}

struct task_life *task_life_create(const struct trace_metadata *metadata, uint32_t process,
                                   uint64_t id, const struct progress *progress, GError **error)
{
    struct task_life *life = g_new0(struct task_life, 1);
    life->spawn = spawn_find(metadata->trace, process, id, &life->task.site);
    life->steps = g_array_new(FALSE, FALSE, sizeof(struct life_step));
    life->children = g_array_new(FALSE, FALSE, sizeof(struct life_child));

    struct follower follower = {life, process, id, false, progress};
    const struct observer observer = {
        .user = &follower,
        .wants = CHANGE_BIT(SPAWN) | CHANGE_BIT(SUSPEND) | CHANGE_BIT(WAKE) | CHANGE_BIT(MOVE),
        .change = on_change,
        .closed = on_closed,
        .retired = on_task,
    };
    const struct model_options options = {
        .range = range_of(metadata->trace, life->spawn.time_ns - SKEW_NS, INT64_MAX),
        .observers = &observer,
        .observer_count = 1,
        .progress = &(struct progress){on_progress, &follower},
    };
    g_autoptr(GError) failure = NULL;
    struct model *model = model_create(metadata, &options, &failure);
    g_clear_pointer(&model, model_destroy);

    if (!follower.over) {
        if (failure != NULL)
            g_propagate_error(error, g_steal_pointer(&failure));
        else
            error_set(error, ERROR_FAILED, "the trace has no task %" PRIu64, id);
        task_life_destroy(life);
        return NULL;
    }
    if (life->parent != 0)
        spawn_find(metadata->trace, process, life->parent, &life->parent_site);
    g_array_sort(life->steps, by_leading_int64);
    g_array_sort(life->children, by_leading_int64);
    return life;
}

void task_life_destroy(struct task_life *life)
{
    if (life == NULL)
        return;
    g_array_unref(life->steps);
    g_array_unref(life->children);
    g_free(life);
}
