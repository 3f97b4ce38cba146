#include "simulation.h"

#include <inttypes.h>

enum { MOST_TASKS = 120, MOST_WORKERS = 8, MOST_CHILDREN = 6 };
enum stage { POOLED, ON_A_WORKER, DONE };

struct job {
    enum stage stage;
    int32_t steps, work_left_ns;
    int64_t span_ns;
    uint32_t needs[MOST_CHILDREN], need_count; /* tasks that must be done before it goes on */
    uint32_t children[MOST_CHILDREN], child_count;
    uint32_t joining;
    bool waiting;
};

struct worker {
    uint32_t number, stack[MOST_TASKS], depth;
    int32_t skew_ns;
    bool idle;
};

struct world {
    struct simulation *simulation;
    GRand *random;
    GString *text;
    struct job jobs[MOST_TASKS + 1];
    struct worker workers[MOST_WORKERS];
    uint32_t done;
};

static uint32_t below(struct world *world, uint32_t limit)
{
    return (uint32_t)g_rand_int_range(world->random, 0, (int32_t)limit);
}

G_GNUC_PRINTF(3, 4)
static void emit(struct world *world, const struct worker *worker, const char *format, ...)
{
    g_string_append_printf(world->text, "%" PRId64 " %u ",
                           world->simulation->elapsed_ns + worker->skew_ns, worker->number);
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(world->text, format, arguments);
    va_end(arguments);
    g_string_append_c(world->text, '\n');
}

static uint32_t send_bytes(struct world *world)
{
    const uint32_t bytes = below(world, 3) * below(world, 1000);
    world->simulation->bytes += bytes;
    return bytes;
}

static void spawn(struct world *world, const struct worker *worker, struct job *parent)
{
    const uint32_t id = ++world->simulation->tasks;
    struct job *child = &world->jobs[id];
    *child = (struct job){.steps = 1 + (int32_t)below(world, 9),
                          .work_left_ns = (int32_t)below(world, 20),
                          .span_ns = parent->span_ns};
    emit(world, worker, "task_spawn task=%u name=\"t\" file=\"a.c\" line=%u", id, 1 + id % 5);
    for (uint32_t i = 0; i < parent->child_count; i++) {
        if (below(world, 3) == 0) {
            child->needs[child->need_count++] = parent->children[i];
            emit(world, worker, "task_depend before=%u after=%u bytes=%u", parent->children[i], id,
                 send_bytes(world));
        }
    }
    parent->children[parent->child_count++] = id;
}

/* If all that the job needs is done, its span takes theirs into account. */
static bool may_go(struct world *world, struct job *job)
{
    for (; job->need_count > 0; job->need_count--) {
        const struct job *needed = &world->jobs[job->needs[job->need_count - 1]];
        if (needed->stage != DONE)
            return false;
        job->span_ns = MAX(job->span_ns, needed->span_ns);
    }
    return true;
}

static bool take_job(struct world *world, struct worker *worker)
{
    const uint32_t count = world->simulation->tasks, first = below(world, count);
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t id = 1 + (first + i) % count;
        if (world->jobs[id].stage == POOLED && may_go(world, &world->jobs[id])) {
            if (worker->idle)
                emit(world, worker, "idle_end");
            worker->idle = false;
            emit(world, worker, "task_run task=%u", id);
            world->jobs[id].stage = ON_A_WORKER;
            worker->stack[worker->depth++] = id;
            return true;
        }
    }
    if (worker->depth == 0 && !worker->idle)
        emit(world, worker, "idle_begin");
    worker->idle = worker->depth == 0;
    return false;
}

static void begin_join(struct world *world, struct worker *worker, struct job *job)
{
    job->joining = job->children[below(world, job->child_count)];
    job->needs[job->need_count++] = job->joining;
    if (may_go(world, job))
        return;
    if (world->simulation->suspends) {
        emit(world, worker, "task_suspend task=%u reason=join", worker->stack[--worker->depth]);
        job->stage = POOLED;
    } else {
        emit(world, worker, "wait_begin reason=join");
        job->waiting = true;
    }
}

/* Does one thing that takes no time. False if there is none. */
static bool act(struct world *world, struct worker *worker)
{
    if (worker->depth == 0)
        return take_job(world, worker);
    struct job *job = &world->jobs[worker->stack[worker->depth - 1]];
    if (!may_go(world, job))
        return take_job(world, worker);
    if (job->joining != 0) {
        if (job->waiting)
            emit(world, worker, "wait_end");
        emit(world, worker, "task_join task=%u bytes=%u", job->joining, send_bytes(world));
        job->joining = 0;
        job->waiting = false;
    }
    if (job->work_left_ns > 0)
        return false;
    if (job->steps-- == 0) {
        emit(world, worker, "task_done task=%u", worker->stack[--worker->depth]);
        job->stage = DONE;
        world->done++;
        world->simulation->span_ns = MAX(world->simulation->span_ns, job->span_ns);
        return true;
    }
    job->work_left_ns = (int32_t)below(world, 20);
    if (job->child_count > 0 && below(world, 3) == 0)
        begin_join(world, worker, job);
    else if (job->child_count < MOST_CHILDREN && world->simulation->tasks < MOST_TASKS)
        spawn(world, worker, job);
    return true;
}

static void tick(struct world *world)
{
    for (uint32_t i = 0; i < world->simulation->workers; i++) {
        const struct worker *worker = &world->workers[i];
        struct job *job = worker->depth > 0 ? &world->jobs[worker->stack[worker->depth - 1]] : NULL;
        if (job != NULL && !job->waiting) {
            job->work_left_ns--;
            job->span_ns++;
            world->simulation->work_ns++;
        }
    }
    world->simulation->elapsed_ns++;
}

GString *simulate(struct simulation *simulation, GRand *random)
{
    struct world world = {.simulation = simulation, .random = random, .text = g_string_new(NULL)};
    for (uint32_t i = 0; i < simulation->workers; i++) {
        world.workers[i].number = i + 1;
        world.workers[i].skew_ns = g_rand_int_range(random, 0, simulation->skew_ns + 1);
        if (i == 0)
            emit(&world, world.workers, "process_begin cpus=%u command=\"p\"", simulation->workers);
        emit(&world, &world.workers[i], "worker_begin");
    }
    spawn(&world, world.workers, &(struct job){0});
    for (;; tick(&world)) {
        for (bool acted = true; acted;) {
            acted = false;
            for (uint32_t i = 0; i < simulation->workers; i++)
                acted |= act(&world, &world.workers[i]);
        }
        if (world.done == simulation->tasks)
            break;
    }
    world.workers->skew_ns = simulation->skew_ns;
    emit(&world, world.workers, "process_end status=0");
    return world.text;
}
