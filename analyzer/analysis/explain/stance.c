#include "analysis/explain/stance.h"

static const struct stance missing = {
    .claim = CLAIM_UNKNOWN, .loss = LOSS_MISSING, .activity = ACTIVITY_NONE};

const struct activity *thread_own_region(const struct thread_state *thread)
{
    const struct activity *region = thread_innermost(thread, EMBER_STACK_REGION);
    if (region == NULL)
        return NULL;
    const struct activity *task = thread_open_task(thread);
    return task == NULL || region->begin_ns >= task->begin_ns ? region : NULL;
}

/* The innermost span, region or task that has a site, or else where the thread was created. */
static uint32_t site_of_work(const struct thread_state *thread, const struct model_thread *totals)
{
    const struct activity *frame = thread_open_task(thread);
    const struct task *task = frame != NULL ? frame->task : NULL;
    uint32_t site = task != NULL && task->site != 0 ? task->site : totals->site;
    int64_t since_ns = frame != NULL ? frame->begin_ns : 0;

    const struct activity *region = thread_innermost(thread, EMBER_STACK_REGION);
    if (region != NULL && region->begin_ns >= since_ns && region->site != 0 &&
        (task == NULL || !task->spark)) {
        site = region->site;
        since_ns = region->begin_ns;
    }
    const struct activity *span = thread_innermost(thread, EMBER_STACK_SPAN);
    if (span != NULL && span->begin_ns >= since_ns)
        site = span->site;
    return site;
}

struct stance stance_of_reason(uint64_t reason)
{
    switch (reason) {
    case EMBER_REASON_JOIN:
    case EMBER_REASON_BARRIER:
    case EMBER_REASON_BLACK_HOLE:
    case EMBER_REASON_YIELD:
        return (struct stance){.claim = CLAIM_LOOKING,
                               .loss = LOSS_SCHEDULING,
                               .activity = ACTIVITY_NONE,
                               .expecting = EXPECTING_COMPANY};
    case EMBER_REASON_MESSAGE:
        return (struct stance){.claim = CLAIM_BACKGROUND,
                               .loss = LOSS_TRANSFER,
                               .activity = ACTIVITY_NONE,
                               .expecting = EXPECTING_MESSAGE};
    case EMBER_REASON_CONDITION:
    case EMBER_REASON_MVAR:
    case EMBER_REASON_STM:
        return (struct stance){
            .claim = CLAIM_CONDITION, .loss = LOSS_CONDITION, .activity = ACTIVITY_NONE};
    case EMBER_REASON_LOCK:
        return (struct stance){
            .claim = CLAIM_CONTENTION, .loss = LOSS_LOCK, .activity = ACTIVITY_HELD_UP};
    default:
        return (struct stance){.claim = CLAIM_IO,
                               .loss = reason == EMBER_REASON_SLEEP ? LOSS_SLEEP : LOSS_IO,
                               .activity = ACTIVITY_HELD_UP};
    }
}

static bool starts_or_ends_mpi(const struct thread_state *thread, const struct stance_facts *facts)
{
    const struct activity *span = thread_innermost(thread, EMBER_STACK_SPAN);
    if (span == NULL)
        return false;
    const char *name = ember_trace_site(facts->metadata->trace, span->site)->name;
    return g_str_has_prefix(name, "MPI_Init") || strcmp(name, "MPI_Finalize") == 0;
}

static struct stance stance_of_wait(const struct thread_state *thread, const struct activity *wait,
                                    const struct stance_facts *facts)
{
    const uint64_t reason = wait->variety;
    /* It may be waiting for a rank that is not there to be seen. */
    if (reason == EMBER_REASON_MESSAGE && facts->metadata->missing_ranks > 0)
        return missing;
    struct stance stance = stance_of_reason(reason);
    if (stance.loss == LOSS_IO && starts_or_ends_mpi(thread, facts))
        stance.loss = LOSS_START_AND_EXIT;
    if (stance.claim != CLAIM_LOOKING) {
        stance.site = wait->site;
        if (stance.site == 0)
            stance.site = site_of_work(thread, facts->thread);
    } else if (reason == EMBER_REASON_JOIN) {
        const struct task *task = thread_task_record(thread);
        if (task != NULL && task->spark && task->fate_thread == thread->index &&
            facts->spawn_ns < task->fate_ns)
            stance.expecting = EXPECTING_PREDECESSOR;
    }
    return stance;
}

/* By what is open on a thread that is not working. */
static struct stance stance_at_rest(const struct thread_state *thread,
                                    const struct stance_facts *facts)
{
    const struct activity *top = thread_top(thread);
    if (top == NULL)
        return (struct stance){
            .claim = CLAIM_OVERHEAD, .loss = LOSS_SCHEDULING, .activity = ACTIVITY_NONE};
    if (top->kind == ACTIVITY_WAIT)
        return stance_of_wait(thread, top, facts);
    if (top->kind == ACTIVITY_GC)
        return (struct stance){
            .claim = CLAIM_GC, .loss = LOSS_GC, .site = top->site, .activity = ACTIVITY_HELD_UP};
    return (struct stance){
        .claim = CLAIM_LOOKING, .loss = LOSS_SCHEDULING, .activity = ACTIVITY_NONE};
}

static void recast(struct stance *stance, enum claim_kind claim, enum loss_kind loss, uint32_t site)
{
    stance->claim = claim;
    stance->loss = loss;
    stance->site = site;
}

static void add_slice(void *state_ns, const struct thread_state *thread, int64_t from_ns,
                      int64_t to_ns, enum state state)
{
    (void)thread;
    ((int64_t *)state_ns)[state] += to_ns - from_ns;
}

/* On a busy machine, a thread that would be dormant can wait for a CPU for longer than it runs. */
bool stance_find_helper(struct stance_facts *facts, ember_batch *batch, GError **error)
{
    const struct model_thread *own = facts->thread;
    const int64_t life_ns = own->life.to_ns - own->life.from_ns;
    int64_t state_ns[STATE_COUNT] = {0};
    const struct observer observer = {.user = state_ns, .slice = add_slice};
    facts->helper =
        own->dormant || (!own->was_worker && change_among(&own->info->type_set, SCHEDULER_CHANGES));
    for (uint32_t i = 0; i < own->info->chunk_count && facts->helper && !own->dormant; i++) {
        if (!model_replay(facts->metadata, own->info->first_chunk + i, batch, &observer, error))
            return false;
        facts->helper =
            state_ns[STATE_RUNNING] + state_ns[STATE_UNKNOWN] + state_ns[STATE_TRACING] <
                life_ns / 100 &&
            state_ns[STATE_PREEMPTED] < life_ns / 10;
    }
    return true;
}

void stance_find(struct stance *stance, const struct thread_state *thread,
                 const struct stance_facts *facts)
{
    const struct activity *top = thread_top(thread);
    if (top != NULL ? top->kind == ACTIVITY_TASK : !thread->worker)
        *stance = (struct stance){.claim = CLAIM_WORK,
                                  .site = site_of_work(thread, facts->thread),
                                  .activity = ACTIVITY_WORKING};
    else
        *stance = stance_at_rest(thread, facts);
    switch (thread->state) {
    case STATE_RUNNING:
    case STATE_OVERHEAD:
        stance->preempted_ppm = MIN(thread->preempted_ppm, (uint32_t)WHOLE_CORE);
        stance->asleep_ppm = MIN(thread->asleep_ppm, WHOLE_CORE - stance->preempted_ppm);
        break;
    case STATE_UNKNOWN:
        *stance = missing;
        return;
    case STATE_TRACING:
        recast(stance, CLAIM_TRACING, LOSS_STALL, 0);
        break;
    case STATE_GC:
        if (stance->claim != CLAIM_GC)
            recast(stance, CLAIM_GC, LOSS_GC, 0);
        break;
    case STATE_PREEMPTED:
        if (stance->claim == CLAIM_UNKNOWN)
            break;
        /* One that only spins loses nothing with its CPU, until there is something to do. */
        recast(stance,
               stance->claim == CLAIM_LOOKING || stance->claim == CLAIM_BACKGROUND
                   ? CLAIM_LOOKING
                   : CLAIM_PREEMPTED,
               LOSS_PREEMPTED, 0);
        break;
    default:
        if (stance->claim == CLAIM_WORK) {
            recast(stance, CLAIM_IO, LOSS_ASLEEP, stance->site);
            stance->activity = ACTIVITY_HELD_UP;
        } else if (stance->claim == CLAIM_OVERHEAD) {
            stance->claim = CLAIM_LOOKING;
        }
    }

    if (facts->helper && stance->claim != CLAIM_WORK && stance->claim != CLAIM_GC) {
        stance->claim = stance->claim == CLAIM_LOOKING ? CLAIM_NONE : CLAIM_BACKGROUND;
        stance->activity = ACTIVITY_NONE;
    }
    if (stance->activity == ACTIVITY_HELD_UP && !facts->in_piece)
        stance->activity = ACTIVITY_NONE;
}
