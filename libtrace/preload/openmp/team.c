#include "preload/openmp/team.h"

#include "preload/openmp/site.h"

const struct loop numbered_sections = {
    .kind = EMBER_REGION_SECTIONS, .schedule = SCHEDULE_DYNAMIC, .start = 1, .step = 1};

static struct share *open_share(void)
{
    struct frame *frame = frame_top();
    return frame->kind == FRAME_SHARE ? &frame->share : NULL;
}

static void pop_region(struct share *share, uint64_t ticks)
{
    share->singles >>= 1;
    share->regions--;
    EMBER_EMIT_AT(ticks, REGION_END);
}

void region_begin(uint64_t ticks, uint32_t kind, ember_site site)
{
    struct share *share = open_share();
    if (share != NULL) {
        share->singles = share->singles << 1 | (kind == EMBER_REGION_SINGLE);
        share->regions++;
    }
    EMBER_EMIT_AT(ticks, REGION_BEGIN, kind, 0, site);
}

void region_end(uint64_t ticks)
{
    struct share *share = open_share();
    if (share == NULL)
        EMBER_EMIT_AT(ticks, REGION_END);
    else if (share->regions > 0)
        pop_region(share, ticks);
}

void single_end(uint64_t ticks)
{
    struct share *share = open_share();
    if (share != NULL && (share->singles & 1) != 0)
        pop_region(share, ticks);
}

/* A cancelled loop has no end of its own either. */
static void end_division(struct share *share, uint64_t ticks)
{
    single_end(ticks);
    if (share->in_loop)
        region_end(ticks);
    share->in_loop = share->shows_chunks = false;
}

void single_begin(ember_site site)
{
    struct share *share = open_share();
    if (share == NULL)
        return;
    const uint64_t ticks = ember_now();
    end_division(share, ticks);
    region_begin(ticks, EMBER_REGION_SINGLE, site);
}

void loop_begin(const struct loop *loop, ember_site site)
{
    struct share *share = open_share();
    if (share == NULL)
        return;
    const uint64_t ticks = ember_now();
    end_division(share, ticks);
    region_begin(ticks, loop->kind, site);
    share->in_loop = true;
    share->start = loop->start;
    share->step = loop->downward ? -loop->step : loop->step;
    share->downward = loop->downward;

    /* A chunk is what another thread could have taken instead, and could not have split. */
    const bool whole = share->threads == 1 && (loop->merges || loop->schedule == SCHEDULE_GUIDED);
    share->shows_chunks = !whole && share->step != 0 &&
                          (loop->schedule == SCHEDULE_DYNAMIC || loop->schedule == SCHEDULE_GUIDED);
}

void loop_chunk(uint64_t from, uint64_t to)
{
    const struct share *share = open_share();
    if (share == NULL || !share->shows_chunks)
        return;
    uint64_t first = share->downward ? share->start - from : from - share->start;
    uint64_t count = share->downward ? from - to : to - from;
    if (share->step != 1) {
        first /= share->step;
        count = (count - 1) / share->step + 1;
    }
    EMBER_EMIT(LOOP_CHUNK, first, count);
}

void loop_end(void)
{
    struct share *share = open_share();
    if (share != NULL && share->in_loop)
        end_division(share, ember_now());
}

void barrier_begin(const void *caller)
{
    struct share *share = open_share();
    if (share == NULL)
        return;
    const uint64_t ticks = ember_now();
    end_division(share, ticks);
    frame_wait(frame_top(), ticks, EMBER_REASON_BARRIER, site_of_call(caller));
}

void barrier_end(bool met)
{
    struct frame *frame = frame_top();
    if (frame->kind != FRAME_SHARE || !frame->waiting)
        return;
    const uint64_t ticks = ember_now();
    frame_resume(frame, ticks);
    if (met) {
        EMBER_EMIT_AT(ticks, TASK_SYNC, EMBER_SYNC_TEAM);
        frame->brood = (struct brood){0};
    }
}

uint64_t fork_begin(ember_site site, const void *code)
{
    struct fork *fork = &frame_push(frame_top(), FRAME_FORK, 0, site)->fork;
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
    if (open_share() != NULL && !open_share()->pooled)
        share_end();
    struct frame *frame = frame_top();
    if (frame->kind != FRAME_FORK)
        return;
    const uint64_t ticks = ember_now();
    frame_resume(frame, ticks);
    if (frame->fork.begun)
        EMBER_EMIT_AT(ticks, REGION_END);
    if (frame->fork.made_worker)
        ember_worker_end();
    frame_pop(frame);
}

void share_begin(uint64_t region, ember_site site, uint32_t threads, bool opener)
{
    struct frame *below = frame_top();
    if (!opener) {
        if (!ember_is_worker())
            ember_worker_begin();
        else if (ember_is_waiting())
            ember_idle_end();
    } else if (below->kind == FRAME_FORK && !below->fork.begun) {
        /* Only now is the size of the team known. */
        below->fork.begun = true;
        EMBER_EMIT_AT(below->fork.ticks, REGION_BEGIN, EMBER_REGION_PARALLEL, region, site,
                      threads);
    }
    const ember_task task = ember_emit_spawn(site, false, EMBER_ROLE_IMPLICIT, region);
    frame_push(below, FRAME_SHARE, task, site)->share =
        (struct share){.threads = threads, .pooled = !opener};
    if (task != 0)
        ember_task_run(task);
}

void share_end(void)
{
    struct frame *frame = frame_top();
    if (frame->kind != FRAME_SHARE)
        return;
    const uint64_t ticks = ember_now();
    frame_resume(frame, ticks);
    while (frame->share.regions > 0)
        pop_region(&frame->share, ticks);
    if (frame->task != 0)
        EMBER_EMIT_AT(ticks, TASK_DONE, frame->task);
    frame_pop(frame);
    if (frame->share.pooled)
        EMBER_EMIT_AT(ticks, IDLE_BEGIN);
    else if (frame_top()->kind == FRAME_FORK)
        frame_wait(frame_top(), ticks, EMBER_REASON_BARRIER, frame->site);
}
