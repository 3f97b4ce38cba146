/* OMPT's callbacks for explicit tasks.
 *
 * The runtime keeps a word for the tool in each task (ompt_data), where we store the task's id and
 * flags. Only an explicit task's word is ever written: libomp 14 copies an implicit task's word to
 * where it keeps that of a wait for dependences, and aborts if it later finds anything there. */
#include <stdlib.h>

#include "preload/openmp/ompt.h"
#include "preload/openmp/task.h"

/* libomp splits a long task loop by tasks that spawn the rest, and names no place for any of them.
 * So the word of a loop's task points to one of these, and has this bit. */
struct loop_task {
    uint64_t task;
    ember_site site;
};

#define LOOP_TASK (UINT64_C(1) << 63)

static struct loop_task *loop_task_of(const ompt_data *data)
{
    return (struct loop_task *)(uintptr_t)(data->value << 1);
}

static inline uint64_t task_of(const ompt_data *data)
{
    if (data == NULL)
        return 0;
    return UNLIKELY(data->value & LOOP_TASK) ? loop_task_of(data)->task : data->value;
}

static void give_site(ompt_data *data, ember_site site)
{
    struct loop_task *task = malloc(sizeof *task);
    if (task != NULL) {
        *task = (struct loop_task){data->value, site};
        data->value = LOOP_TASK | (uintptr_t)task >> 1;
    }
}

void ompt_taskloop(bool begins, const void *code)
{
    cost_timer_leave_spawn();
    struct construct *construct = construct_top();
    construct->loop_site = begins ? site_of_next(construct, code) : 0;
    if (begins)
        region_begin(ember_now(), EMBER_REGION_TASKLOOP, construct->loop_site);
    else
        region_end(ember_now());
}

static inline __attribute__((always_inline)) void create(struct construct *construct,
                                                         ompt_data *data, int flags,
                                                         int has_dependences, const void *code)
{
    if (UNLIKELY(flags & OMPT_TASK_TASKWAIT)) {
        cost_timer_leave_spawn();
        omp_thread()->unlisted_wait = construct->awaited = depend_wait_begin(code);
        return;
    }
    const bool deferrable = ompt_hints.spawning;
    const bool timed = cost_timer_runs() && deferrable;
    ompt_hints.spawning = false;
    if (UNLIKELY(timed))
        cost_timer_pause();
    else
        cost_timer_leave_spawn();

    /* libomp marks every task of a team of one as undeferred. A task that the program itself made
     * undeferred is allocated like any other, but never passes through __kmpc_omp_task(). */
    const bool allocated = construct->next_body != NULL;
    const bool undeferred = flags & OMPT_TASK_UNDEFERRED;
    const uint64_t bits = (flags & OMPT_TASK_FINAL ? TASK_FINAL : 0) |
                          (flags & OMPT_TASK_UNTIED ? TASK_UNTIED : 0) |
                          (undeferred && allocated && !deferrable ? TASK_UNDEFERRED : 0);
    const bool of_loop = !allocated && (construct->loop_site != 0 || !site_is_programs(code));
    const ember_site site = !of_loop                    ? site_of_next(construct, code)
                            : construct->loop_site != 0 ? construct->loop_site
                                                        : construct->site;
    const uint64_t ticks = ember_now();
    data->value = task_spawn(construct, ticks, site, bits);
    if (!has_dependences && (deferrable || undeferred))
        open_spawn = (struct open_spawn){data->value, ticks};
    if (UNLIKELY(has_dependences || of_loop || (bits & TASK_UNTIED)))
        construct->children.irregular = true;
    if (UNLIKELY(of_loop))
        give_site(data, site);
    if (UNLIKELY(timed))
        cost_timer_resume();
}

__attribute__((noinline)) static void create_any(ompt_data *data, int flags, int has_dependences,
                                                 const void *code)
{
    create(construct_top(), data, flags, has_dependences, code);
}

/* Most tasks have no clause, and the wrappers saw them. The compiler can then leave out half. */
__attribute__((hot)) static void on_task_create(ompt_data *parent, const void *parent_frame,
                                                ompt_data *data, int flags, int has_dependences,
                                                const void *code)
{
    (void)parent, (void)parent_frame;
    struct construct *top = constructs.top;
    if (LIKELY((flags & (OMPT_TASK_TASKWAIT | OMPT_TASK_FINAL | OMPT_TASK_UNTIED)) == 0 &&
               !has_dependences && ompt_hints.spawning && !cost_timer_runs() && top != NULL &&
               top->next_body != NULL))
        create(top, data, 0, false, code);
    else
        create_any(data, flags, has_dependences, code);
}

static void on_dependences(ompt_data *data, const struct ompt_dependence *list, int count)
{
    struct omp_thread *const thread = omp_thread();
    const uint64_t task = thread->unlisted_wait != 0 ? thread->unlisted_wait : task_of(data);
    const uint64_t ticks = ember_now();
    thread->unlisted_wait = 0;
    for (int i = 0; i < count; i++) {
        const int type = list[i].type;
        const bool has_address = list[i].variable.pointer != NULL;
        /* For omp_all_memory, versions before 18 give no address and leave the type unset. libomp
         * ignores any other dependence that has no address. */
        if (type > OMPT_DEPEND_INOUTSET || type < OMPT_DEPEND_IN)
            task_access(ticks, task,
                        type == OMPT_DEPEND_OUT_ALL || type == OMPT_DEPEND_INOUT_ALL
                            ? NULL
                            : list[i].variable.pointer,
                        EMBER_ACCESS_OUT);
        else if (has_address && type != OMPT_DEPEND_SOURCE && type != OMPT_DEPEND_SINK)
            task_access(ticks, task, list[i].variable.pointer,
                        type == OMPT_DEPEND_IN              ? EMBER_ACCESS_IN
                        : type == OMPT_DEPEND_MUTEXINOUTSET ? EMBER_ACCESS_MUTEX
                        : type == OMPT_DEPEND_INOUTSET      ? EMBER_ACCESS_SET
                                                            : EMBER_ACCESS_OUT);
    }
}

static inline bool is_on_top(uint64_t task)
{
    return construct_top()->kind == CONSTRUCT_TASK && construct_top()->task == task;
}

static void suspend_top(void)
{
    struct construct *construct = construct_top();
    if ((construct->task & TASK_ID_MASK) != 0)
        ember_task_suspend(construct->task & TASK_ID_MASK, EMBER_YIELD);
    construct_pop(construct)->children.irregular = true;
    if (construct->timed)
        cost_timer_resume();
}

/* The last part of an untied task can end before the call that queued it has returned on another
 * thread. libomp then reports the end there, and nothing here. */
void ompt_suspend_untied(const ompt_data *current)
{
    while ((construct_top()->task & TASK_UNTIED) && construct_top()->task != task_of(current))
        suspend_top();
}

static void begin(const ompt_data *data)
{
    const uint64_t task = task_of(data);
    struct construct *construct =
        task_begin(construct_top(), task, data->value & LOOP_TASK ? loop_task_of(data)->site : 0);
    if (task & TASK_UNTIED) {
        construct->is_child = false;
        construct->children.irregular = true; /* An earlier part may have spawned. */
    }
}

/* An untied task queues its own next part, by switching back to what it ran in. If it cannot be
 * queued, the part runs inside the one before, and so switches from and to the task itself. */
static void switch_untied(const ompt_data *prior, const ompt_data *next)
{
    const uint64_t from = task_of(prior), to = task_of(next);
    if (from != to || !is_on_top(from))
        ompt_suspend_departed(from == to ? NULL : prior);
    if (is_on_top(from) && (to == 0 || to == from || to == construct_top()->below->task))
        suspend_top();
    else if (to != 0)
        begin(next);
}

static void end_elsewhere(const ompt_data *data, const ompt_data *next, int status)
{
    const uint64_t task = task_of(data);
    const ember_task id = task & TASK_ID_MASK;
    for (const struct construct *construct = construct_top(); construct != NULL;
         construct = construct->below) {
        if (construct->kind == CONSTRUCT_TASK && construct->task == task) {
            ompt_suspend_departed(data);
            if (is_on_top(task))
                task_end(construct_top());
            return;
        }
        if (!(construct->task & TASK_UNTIED))
            break;
    }
    ompt_suspend_departed(next);
    if (id != 0 && status == OMPT_STATUS_CANCEL) {
        ember_task_discard(id, EMBER_GCD);
    } else if (id != 0) {
        ember_task_run(id);
        ember_task_done(id);
    }
}

__attribute__((noinline)) static void schedule_any(ompt_data *prior, int status, ompt_data *next)
{
    switch (status) {
    case OMPT_STATUS_SWITCH:
    case OMPT_STATUS_YIELD:
        if (UNLIKELY((task_of(prior) | construct_top()->task) & TASK_UNTIED))
            switch_untied(prior, next);
        else if (next != NULL)
            begin(next);
        break;
    case OMPT_STATUS_DETACH:
    case OMPT_STATUS_COMPLETE:
    case OMPT_STATUS_CANCEL:
        if (UNLIKELY(status == OMPT_STATUS_DETACH))
            construct_top()->children.irregular = true; /* Its parent may yet wait for the event. */
        if (is_on_top(task_of(prior)))
            task_end(construct_top());
        else
            end_elsewhere(prior, next, status);
        if (UNLIKELY(prior != NULL && (prior->value & LOOP_TASK))) {
            struct loop_task *task = loop_task_of(prior);
            prior->value = task->task;
            free(task);
        }
        break;
    case OMPT_STATUS_TASKWAIT_COMPLETE:
        while (!construct_top()->waiting && (construct_top()->task & TASK_UNTIED))
            suspend_top();
        depend_wait_end(construct_top()->awaited);
        break;
    default:
        break;
    }
}

/* Most reports start or end a task that is tied, and no loop's. */
static void on_task_schedule(ompt_data *prior, int status, ompt_data *next)
{
    struct construct *top = constructs.top;
    const bool plain = top != NULL && prior != NULL && next != NULL &&
                       ((top->task | prior->value | next->value) & (TASK_UNTIED | LOOP_TASK)) == 0;
    if (LIKELY(plain) && status == OMPT_STATUS_SWITCH)
        task_begin(top, next->value, 0);
    else if (LIKELY(plain && status == OMPT_STATUS_COMPLETE && top->kind == CONSTRUCT_TASK &&
                    top->task == prior->value))
        task_end(top);
    else
        schedule_any(prior, status, next);
}

void ompt_watch_tasks(ompt_set_callback set)
{
    set(OMPT_ON_TASK_CREATE, (ompt_function)on_task_create);
    set(OMPT_ON_TASK_SCHEDULE, (ompt_function)on_task_schedule);
    set(OMPT_ON_DEPENDENCES, (ompt_function)on_dependences);
}
