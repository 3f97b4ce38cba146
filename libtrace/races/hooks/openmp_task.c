/* OpenMP's tasks, taskgroups and dependences.
 *
 * A task's children go into a bag, which its next taskwait joins. If it ends first, it hands that
 * bag over to the enclosing taskgroup, or else to the team's next barrier. */
#include <emberline/events.h>

#include "races/hooks/openmp.h"

struct counted_bag {
    struct bag bag;
    _Atomic uint32_t references;
};

struct taskgroup {
    struct taskgroup *outer;
    struct counted_bag *earlier_children; /* the owner's, from before the group */
    struct counted_bag *rest;             /* descendants that their own parents did not wait for */
};

/* Sibling tasks that name a variable one after another in the same mode, or one that writes it.
 * Each comes after all of the generation before. */
struct generation {
    struct sync finished;
    _Atomic uint32_t references;
    uint32_t mode;
};

struct variable {
    struct entry entry;
    struct generation *previous, *current;
};

struct dependence {
    struct dependence *next;
    struct generation *awaited, *own; /* either may be NULL */
    uint64_t lock;                    /* for `mutexinoutset`, or 0 */
};

/* The past of all who have called omp_fulfill_event(). */
static struct sync fulfilled;

void follow_fulfilled_events(struct strand *strand)
{
    sync_acquire(&fulfilled, strand);
}

#define WRAP_FULFILL(name)                                                                         \
    HOOK(void, name, (uintptr_t event))                                                            \
    {                                                                                              \
        IF_CHECKED (thread)                                                                        \
            sync_release(&fulfilled, task_past(thread));                                           \
        RUNTIME(name)(event);                                                                      \
    }

WRAP_FULFILL(omp_fulfill_event)
WRAP_FULFILL(omp_fulfill_event_)

static struct counted_bag *bag_share(struct counted_bag **slot)
{
    if (*slot == NULL) {
        *slot = OWN_NEW(struct counted_bag, .references = 1);
        bag_open(&(*slot)->bag);
    }
    (*slot)->references++;
    return *slot;
}

static void bag_drop(struct counted_bag **slot)
{
    if (*slot != NULL && --(*slot)->references == 0) {
        sync_clear(&(*slot)->bag.learned);
        own_free(*slot);
    }
    *slot = NULL;
}

static void join(struct counted_bag **slot, struct strand *strand)
{
    if (*slot != NULL)
        bag_join(&(*slot)->bag, strand);
    bag_drop(slot);
}

static void hand_over(struct counted_bag **slot, struct epoch end, struct strand *strand)
{
    if (*slot != NULL) {
        bag_hand_over(&(*slot)->bag, end);
        strand->has_escaped = true;
    }
    bag_drop(slot);
}

static struct generation *generation_share(struct generation *generation)
{
    if (generation != NULL)
        generation->references++;
    return generation;
}

static void generation_drop(struct generation *generation)
{
    if (generation != NULL && --generation->references == 0) {
        sync_clear(&generation->finished);
        own_free(generation);
    }
}

static void variable_destroy(void *entry)
{
    struct variable *const variable = entry;
    generation_drop(variable->previous);
    generation_drop(variable->current);
    own_free(variable);
}

void omp_task_leave_children(struct omp_task *task, struct strand *strand)
{
    if (task->team == NULL)
        return;
    const struct epoch end = task->rest != NULL ? task->rest->bag.end : task->phase->end;
    hand_over(&task->children, end, strand);
    for (struct taskgroup *group = task->group; group != NULL; group = group->outer) {
        hand_over(&group->earlier_children, end, strand);
        hand_over(&group->rest, end, strand);
    }
    table_clear(&task->variables, variable_destroy);
}

struct omp_task *omp_task_create(size_t extra_bytes)
{
    struct omp_task *const task = own_allocate(sizeof *task + extra_bytes);
    *task = (struct omp_task){.own.kind = STRAND_OPENMP_TASK};
    shadow_clear((uintptr_t)(task + 1), extra_bytes);
    return task;
}

void omp_task_spawn(struct omp_task *task, uintptr_t code, bool is_deferrable, bool is_final)
{
    struct omp_task *const parent = thread_here->omp;
    if (parent == NULL || parent->team == NULL)
        return;
    INSIDE (thread) {
        task->team = parent->team;
        task->phase = parent->phase;
        task->is_final = is_final || parent->is_final;
        task->is_deferred = is_deferrable && !parent->is_final;
        if (parent->group != NULL || parent->rest != NULL)
            task->rest = bag_share(parent->group != NULL ? &parent->group->rest : &parent->rest);
        if (task->is_deferred) {
            task->siblings = bag_share(&parent->children);
            task->origin = origin_create(STRAND_OPENMP_TASK, 0, chain_push(0, code));
            task->own.strand = strand_fork(task_past(thread));
        }
    }
}

/* An undeferred task is over before its later siblings are spawned, so it starts no generation. */
void omp_task_depend(struct omp_task *task, uintptr_t address, uint32_t mode)
{
    if (task->team == NULL)
        return;
    struct omp_task *const parent = thread_here->omp;
    INSIDE (thread) {
        struct variable *const variable = table_get(&parent->variables, address, sizeof *variable);
        const bool is_mutex = mode == EMBER_ACCESS_MUTEX;
        const bool joins_current = variable->current != NULL && variable->current->mode == mode &&
                                   mode != EMBER_ACCESS_OUT && (task->is_deferred || !is_mutex);
        struct dependence *const dependence = OWN_NEW(
            struct dependence, .next = task->dependences,
            .awaited = generation_share(joins_current ? variable->previous : variable->current));
        task->dependences = dependence;
        if (task->is_deferred && !joins_current) {
            generation_drop(variable->previous);
            variable->previous = variable->current;
            variable->current = OWN_NEW(struct generation, .references = 1, .mode = mode);
        }
        if (task->is_deferred)
            dependence->own = generation_share(variable->current);
        if (task->is_deferred && is_mutex)
            dependence->lock = (uintptr_t)variable->current | LOCK_PLAIN;
    }
}

bool omp_task_may_run_now(void)
{
    enum { DEEPEST = 128 };
    const struct omp_task *const parent = thread_here->omp;
    return parent != NULL && parent->team != NULL && parent->team->size == 1 &&
           parent->nesting < DEEPEST && thread_here->task->locks == 0;
}

void omp_task_begin(struct omp_task *task, uintptr_t stack_top)
{
    INSIDE (thread) {
        struct strand *const strand = task->is_deferred ? &task->own.strand : &thread->task->strand;
        for (struct dependence *on = task->dependences; on != NULL; on = on->next) {
            if (on->awaited != NULL) {
                sync_acquire(&on->awaited->finished, strand);
                follow_fulfilled_events(strand);
            }
            if (on->lock != 0)
                task->own.locks = chain_push(task->own.locks, on->lock);
        }
        if (task->is_deferred) {
            strand_begin(strand, task->siblings->bag.end);
            task_push(thread, &task->own, task->origin, stack_top);
            thread_count_strand(thread, STRAND_OPENMP_TASK);
        }
        task->has_begun = true;
        task->outer = thread->omp;
        task->nesting = task->outer != NULL ? task->outer->nesting + 1 : 0;
        thread->omp = task;
    }
}

void omp_task_end(struct omp_task *task)
{
    INSIDE (thread) {
        struct strand *const strand = task->is_deferred ? task_past(thread) : &thread->task->strand;
        omp_task_leave_children(task, strand);
        for (struct dependence *on = task->dependences, *next; on != NULL; on = next) {
            next = on->next;
            if (on->own != NULL) {
                sync_add_last(&on->own->finished, strand);
                strand->has_escaped = true;
            }
            generation_drop(on->awaited);
            generation_drop(on->own);
            own_free(on);
        }
        if (task->is_deferred) {
            strand_report(strand, &task->siblings->bag);
            if (task->rest != NULL)
                strand_report(strand, &task->rest->bag);
            strand_report(strand, task->phase);
            strand_end(strand);
            strand_free(strand);
            task_pop(thread);
        }
        bag_drop(&task->siblings);
        bag_drop(&task->rest);
        thread->omp = task->outer;
        own_free(task);
    }
}

/* Left to itself, a runtime makes a task or a few for each thread. */
struct taskloop taskloop_divide(uint64_t iterations, uint64_t grain, uint64_t tasks, bool is_strict)
{
    enum { DEFAULT_TASKS = 256 };
    if (grain != 0)
        tasks = iterations > grain ? iterations / grain : 1;
    return (struct taskloop){iterations, tasks != 0 ? tasks : DEFAULT_TASKS, is_strict ? grain : 0};
}

uint64_t taskloop_take(struct taskloop *loop)
{
    if (loop->left == 0)
        return 0;
    const uint64_t wanted =
        loop->strict_grain != 0 ? loop->strict_grain : (loop->left - 1) / loop->tasks-- + 1;
    const uint64_t count = wanted < loop->left ? wanted : loop->left;
    loop->left -= count;
    return count;
}

void taskwait_end(void)
{
    struct omp_task *const task = thread_here->omp;
    if (task == NULL)
        return;
    INSIDE (thread) {
        struct strand *const strand = &thread->task->strand;
        join(&task->children, strand);
        for (struct taskgroup *group = task->group; group != NULL; group = group->outer)
            join(&group->earlier_children, strand);
        follow_fulfilled_events(strand);
        table_clear(&task->variables, variable_destroy);
    }
}

void taskgroup_begin(void)
{
    struct omp_task *const task = thread_here->omp;
    if (task == NULL)
        return;
    task->group = OWN_NEW(struct taskgroup, task->group, task->children, NULL);
    task->children = NULL;
}

void taskgroup_end(void)
{
    struct omp_task *const task = thread_here->omp;
    if (task == NULL || task->group == NULL)
        return;
    INSIDE (thread) {
        struct taskgroup *const group = task->group;
        join(&task->children, &thread->task->strand);
        join(&group->rest, &thread->task->strand);
        follow_fulfilled_events(&thread->task->strand);
        task->children = group->earlier_children;
        task->group = group->outer;
        own_free(group);
    }
}
