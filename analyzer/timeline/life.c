#include "timeline/life.h"

#include <inttypes.h>

#include "model/model.h"

/* Clocks that disagree can put a task's run a little before its spawn. */
enum { SKEW_NS = 1000000 };

struct follower {
    struct life *life;
    uint32_t process;
    uint64_t id;
    bool over;
    const struct progress *progress;
};

static bool find_in_batch(const ember_batch *batch, uint64_t id, struct place *spawn,
                          uint32_t *site)
{
    for (uint32_t i = 0; i < batch->event_count; i++) {
        const ember_event *event = &batch->events[i];
        if (event->type == EMBER_EV_TASK_SPAWN && event->field[EMBER_F_TASK_SPAWN_TASK].u == id) {
            *spawn = (struct place){event->time_ns, batch->chunk, i};
            *site = (uint32_t)event->field[EMBER_F_TASK_SPAWN_SITE].u;
            return true;
        }
    }
    return false;
}

/* The trace's start, for want of a spawn. */
static struct place find_spawn(ember_trace *trace, uint32_t process, uint64_t id, uint32_t *site)
{
    ember_batch *batch = ember_batch_create();
    struct place spawn = {0};
    ember_error ignored; /* the model will meet the same, and report it */

    for (uint32_t i = 0; batch != NULL && i < ember_trace_describe(trace)->chunk_count; i++) {
        const ember_chunk_info *chunk = ember_trace_chunk(trace, i);
        if ((chunk->types & EMBER_BIT(TASK_SPAWN)) != 0 && id >= chunk->min_spawned &&
            id <= chunk->max_spawned &&
            ember_trace_thread(trace, chunk->thread)->process == process &&
            ember_trace_read(trace, i, batch, &ignored) && find_in_batch(batch, id, &spawn, site))
            break;
    }
    ember_batch_destroy(batch);
    return spawn;
}

static void add_step(struct life *life, struct life_step step)
{
    if (life->step_count++ < LIFE_MAX_STEPS)
        g_array_append_val(life->steps, step);
}

static void on_spawn(struct follower *follower, const struct thread_state *thread,
                     const ember_value *field)
{
    const struct ember_frame *running = thread_task(thread);
    struct life *life = follower->life;
    const struct life_child child = {thread->now_ns, field[EMBER_F_TASK_SPAWN_TASK].u,
                                     (uint32_t)field[EMBER_F_TASK_SPAWN_SITE].u};

    if (running == NULL)
        return;
    if (child.id == follower->id)
        life->parent = running->field[0].u;
    else if (running->field[0].u == follower->id && life->child_count++ < LIFE_MAX_CHILDREN)
        g_array_append_val(life->children, child);
}

static void on_event(void *user, const struct thread_state *thread, const ember_event *event)
{
    struct follower *follower = user;

    if (thread->process != follower->process)
        return;
    if (event->type == EMBER_EV_TASK_SPAWN) {
        on_spawn(follower, thread, event->field);
    } else if (event->field[0].u == follower->id) {
        const uint64_t detail = event->type == EMBER_EV_TASK_WAKE
                                    ? event->field[EMBER_F_TASK_WAKE_MOVED].u
                                    : event->field[EMBER_F_TASK_SUSPEND_REASON].u;
        add_step(follower->life, (struct life_step){thread->now_ns, thread->now_ns, detail,
                                                    thread->index, event->type});
    }
}

static void on_frame(void *user, const struct thread_state *thread, const struct ember_frame *frame,
                     uint32_t depth G_GNUC_UNUSED)
{
    struct follower *follower = user;

    if (ember_frame_is_task(frame) && frame->field[0].u == follower->id &&
        thread->process == follower->process) {
        follower->life->run_count++;
        add_step(follower->life,
                 (struct life_step){frame->time_ns, thread->now_ns, 0, thread->index, frame->type});
    }
}

static void on_task(void *user, const struct task *task)
{
    struct follower *follower = user;

    if (task->id == follower->id && task->process == follower->process && !follower->over) {
        follower->life->task = *task;
        follower->over = true;
    }
}

/* Ends the fold as soon as no more will be heard of the task. */
static bool on_progress(void *user, const char *stage, double share)
{
    const struct follower *follower = user;
    return !follower->over && progress_report(follower->progress, stage, share, NULL);
}

/* Steps and children both start with their time. */
static int by_time(const void *a, const void *b)
{
    const int64_t *left = a, *right = b;
    return (*left > *right) - (*left < *right);
}

struct life *life_create(const struct trace_metadata *metadata, uint32_t process, uint64_t id,
                         const struct progress *progress, GError **error)
{
    struct life *life = g_new0(struct life, 1);
    life->spawn = find_spawn(metadata->trace, process, id, &life->task.site);
    life->steps = g_array_new(FALSE, FALSE, sizeof(struct life_step));
    life->children = g_array_new(FALSE, FALSE, sizeof(struct life_child));

    struct follower follower = {life, process, id, false, progress};
    const struct observer observer = {
        .user = &follower,
        .types = EMBER_BIT(TASK_SPAWN) | EMBER_BIT(TASK_SUSPEND) | EMBER_BIT(TASK_WAKE),
        .event = on_event,
        .frame = on_frame,
        .task = on_task,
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
        life_destroy(life);
        return NULL;
    }
    if (life->parent != 0)
        find_spawn(metadata->trace, process, life->parent, &life->parent_site);
    g_array_sort(life->steps, by_time);
    g_array_sort(life->children, by_time);
    return life;
}

void life_destroy(struct life *life)
{
    if (life == NULL)
        return;
    g_array_unref(life->steps);
    g_array_unref(life->children);
    g_free(life);
}
