#include "preload/openmp/team.h"

#include "preload/openmp/site.h"

const struct loop numbered_sections = {
    .kind = EMBER_REGION_SECTIONS, .schedule = SCHEDULE_DYNAMIC, .start = 1, .step = 1};

static struct implicit_task *open_implicit_task(void)
{
    struct construct *construct = construct_top();
    return construct->kind == CONSTRUCT_IMPLICIT_TASK ? &construct->implicit : NULL;
}

static void pop_region(struct implicit_task *implicit, uint64_t ticks)
{
    implicit->singles >>= 1;
    implicit->regions--;
    EMBER_EMIT_AT(ticks, REGION_END);
}

void region_begin(uint64_t ticks, uint32_t kind, ember_site site)
{
    struct implicit_task *implicit = open_implicit_task();
    if (implicit != NULL) {
        implicit->singles = implicit->singles << 1 | (kind == EMBER_REGION_SINGLE);
        implicit->regions++;
    }
    EMBER_EMIT_AT(ticks, REGION_BEGIN, kind, 0, site);
}

void region_end(uint64_t ticks)
{
    struct implicit_task *implicit = open_implicit_task();
    if (implicit == NULL)
        EMBER_EMIT_AT(ticks, REGION_END);
    else if (implicit->regions > 0)
        pop_region(implicit, ticks);
}

void single_end(uint64_t ticks)
{
    struct implicit_task *implicit = open_implicit_task();
    if (implicit != NULL && (implicit->singles & 1) != 0)
        pop_region(implicit, ticks);
}

/* A cancelled loop has no end of its own either. */
static void end_worksharing(struct implicit_task *implicit, uint64_t ticks)
{
    single_end(ticks);
    if (implicit->in_loop)
        region_end(ticks);
    implicit->in_loop = implicit->shows_chunks = false;
}

void single_begin(ember_site site)
{
    struct implicit_task *implicit = open_implicit_task();
    if (implicit == NULL)
        return;
    const uint64_t ticks = ember_now();
    end_worksharing(implicit, ticks);
    region_begin(ticks, EMBER_REGION_SINGLE, site);
}

void loop_begin(const struct loop *loop, ember_site site)
{
    struct implicit_task *implicit = open_implicit_task();
    if (implicit == NULL)
        return;
    const uint64_t ticks = ember_now();
    end_worksharing(implicit, ticks);
    region_begin(ticks, loop->kind, site);
    implicit->in_loop = true;
    implicit->had_turn = false;
    implicit->start = loop->start;
    implicit->step = loop->downward ? -loop->step : loop->step;
    implicit->downward = loop->downward;

    /* A chunk is what another thread could have taken instead, and could not have split. */
    const bool whole =
        implicit->threads == 1 && (loop->merges || loop->schedule == SCHEDULE_GUIDED);
    implicit->shows_chunks =
        !whole && implicit->step != 0 &&
        (loop->schedule == SCHEDULE_DYNAMIC || loop->schedule == SCHEDULE_GUIDED);
}

void loop_chunk(uint64_t from, uint64_t to)
{
    const struct implicit_task *implicit = open_implicit_task();
    if (implicit == NULL || !implicit->shows_chunks)
        return;
    uint64_t first = implicit->downward ? implicit->start - from : from - implicit->start;
    uint64_t count = implicit->downward ? from - to : to - from;
    if (implicit->step != 1) {
        first /= implicit->step;
        count = (count - 1) / implicit->step + 1;
    }
    EMBER_EMIT(LOOP_CHUNK, first, count);
}

void loop_end(void)
{
    struct implicit_task *implicit = open_implicit_task();
    if (implicit != NULL && implicit->in_loop)
        end_worksharing(implicit, ember_now());
}

void barrier_begin(const void *caller)
{
    struct implicit_task *implicit = open_implicit_task();
    if (implicit == NULL)
        return;
    const uint64_t ticks = ember_now();
    end_worksharing(implicit, ticks);
    construct_wait(construct_top(), ticks, EMBER_REASON_BARRIER, site_of_call(caller));
}

void barrier_end(bool met)
{
    struct construct *construct = construct_top();
    if (construct->kind != CONSTRUCT_IMPLICIT_TASK || !construct->waiting)
        return;
    const uint64_t ticks = ember_now();
    construct_resume(construct, ticks);
    if (met) {
        EMBER_EMIT_AT(ticks, TASK_SYNC, EMBER_SYNC_TEAM);
        construct->children = (struct children){0};
    }
}

uint64_t fork_begin(ember_site site, const void *code)
{
    struct fork *fork = &construct_push(construct_top(), CONSTRUCT_FORK, 0, site)->fork;
    *fork = (struct fork){.region = ember_fresh_id(), .code = code};

    /* As a worker, the thread's time in starting the team is overhead. */
    fork->made_worker = ember_wants(EMBER_CLASS_TASKS) && !ember_is_worker();
    if (fork->made_worker)
        ember_worker_begin();
    fork->ticks = ember_now();
    return fork->region;
}

void fork_end(void)
{
    if (open_implicit_task() != NULL && !open_implicit_task()->pooled)
        implicit_task_end();
    struct construct *construct = construct_top();
    if (construct->kind != CONSTRUCT_FORK)
        return;
    const uint64_t ticks = ember_now();
    construct_resume(construct, ticks);
    if (construct->fork.begun)
        EMBER_EMIT_AT(ticks, REGION_END);
    if (construct->fork.made_worker)
        ember_worker_end();
    construct_pop(construct);
}

void implicit_task_begin(uint64_t region, ember_site site, uint32_t threads, bool opener)
{
    struct construct *below = construct_top();
    if (!opener) {
        if (!ember_is_worker())
            ember_worker_begin();
        else if (ember_is_waiting())
            ember_idle_end();
    } else if (below->kind == CONSTRUCT_FORK && !below->fork.begun) {
        /* Only now is the size of the team known. */
        below->fork.begun = true;
        EMBER_EMIT_AT(below->fork.ticks, REGION_BEGIN, EMBER_REGION_PARALLEL, region, site,
                      threads);
    }
    const ember_task task = ember_emit_spawn(site, false, EMBER_ROLE_IMPLICIT, region);
    construct_push(below, CONSTRUCT_IMPLICIT_TASK, task, site)->implicit =
        (struct implicit_task){.threads = threads, .pooled = !opener};
    if (task != 0)
        ember_task_run(task);
}

void implicit_task_end(void)
{
    struct construct *construct = construct_top();
    if (construct->kind != CONSTRUCT_IMPLICIT_TASK)
        return;
    const uint64_t ticks = ember_now();
    construct_resume(construct, ticks);
    while (construct->implicit.regions > 0)
        pop_region(&construct->implicit, ticks);
    if (construct->task != 0)
        EMBER_EMIT_AT(ticks, TASK_DONE, construct->task);
    construct_pop(construct);
    if (construct->implicit.pooled)
        EMBER_EMIT_AT(ticks, IDLE_BEGIN);
    else if (construct_top()->kind == CONSTRUCT_FORK)
        construct_wait(construct_top(), ticks, EMBER_REASON_BARRIER, construct->site);
}
