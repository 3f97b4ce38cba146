#include "analysis/explain/classify.h"

/* These leave a working thread as it is. */
#define STEADY_CHANGES                                                                             \
    (CHANGE_BIT(SPAWN) | CHANGE_BIT(JOIN) | CHANGE_BIT(SYNC) | CHANGE_BIT(DISCARD) |               \
     CHANGE_BIT(POST) | CHANGE_BIT(AWAIT) | CHANGE_BIT(LOOP_CHUNK) | CHANGE_BIT(COUNTER) |         \
     DEPENDENCE_CHANGES)

#define MOSTLY_ASLEEP 0.6

_Static_assert(sizeof(struct classification) == 32, "a classification is compared as bytes");
_Static_assert(offsetof(struct step, doing) % _Alignof(struct step) == 0 &&
                   sizeof(struct step) <= STAGE_MAX_ITEM_BYTES,
               "steps lie end to end in a stage");

static const struct classification unknown = {.demand = DEMAND_UNKNOWN, .loss = LOSS_MISSING};

static const ember_site_info *site_info(const struct classifier *classifier, uint32_t site)
{
    return ember_trace_site(classifier->metadata->trace, site);
}

static const struct task *running_task(const struct thread_state *thread)
{
    const struct activity *run = thread_task(thread);
    return run != NULL ? run->task : NULL;
}

/* The innermost span, region or task that has a site, or else where the thread was created. */
static inline uint32_t site_of_work(const struct classifier *classifier,
                                    const struct thread_state *thread)
{
    const struct activity *run = thread_task(thread);
    const struct task *task = run != NULL ? run->task : NULL;
    uint32_t site = task != NULL && task->site != 0 ? task->site : classifier->thread_site;
    int64_t since_ns = run != NULL ? run->begin_ns : 0;

    const struct activity *region = thread_innermost(thread, EMBER_NESTING_REGION);
    if (region != NULL && region->begin_ns >= since_ns && region->site != 0 &&
        (task == NULL || !task->spark)) {
        site = region->site;
        since_ns = region->begin_ns;
    }
    const struct activity *span = thread_innermost(thread, EMBER_NESTING_SPAN);
    return span != NULL && span->begin_ns >= since_ns ? span->site : site;
}

/* A wait, or a task's suspension, for that reason. */
static inline struct classification classify_reason(uint64_t reason)
{
    switch (reason) {
    case EMBER_REASON_JOIN:
    case EMBER_REASON_BARRIER:
    case EMBER_REASON_BLACK_HOLE:
    case EMBER_REASON_YIELD:
        return (struct classification){
            .demand = DEMAND_AVAILABLE, .loss = LOSS_SCHEDULING, .awaiting = AWAITING_OTHERS};
    case EMBER_REASON_MESSAGE:
        return (struct classification){
            .demand = DEMAND_BACKGROUND, .loss = LOSS_TRANSFER, .awaiting = AWAITING_MESSAGE};
    case EMBER_REASON_CONDITION:
    case EMBER_REASON_MVAR:
    case EMBER_REASON_STM:
        return (struct classification){.demand = DEMAND_CONDITION, .loss = LOSS_CONDITION};
    case EMBER_REASON_LOCK:
        return (struct classification){
            .demand = DEMAND_CONTENTION, .loss = LOSS_LOCK, .strand = STRAND_HELD_UP};
    default:
        return (struct classification){.demand = DEMAND_IO,
                                       .loss = reason == EMBER_REASON_SLEEP ? LOSS_SLEEP : LOSS_IO,
                                       .strand = STRAND_HELD_UP};
    }
}

/* A message library's calls wait for I/O, on no file, only when the job starts and ends. */
static bool starts_or_ends_job(const struct classifier *classifier,
                               const struct thread_state *thread, const struct activity *wait)
{
    const struct activity *call = thread_innermost(thread, EMBER_NESTING_SPAN);
    return (classifier->capabilities & CAN_MESSAGES) != 0 && wait->id == 0 && call != NULL &&
           site_info(classifier, call->site)->line == 0;
}

/* A sleep polls if it follows another at the same line, with next to nothing done in between. */
static bool is_polling(const struct thread_state *thread, const struct activity *wait)
{
    const struct activity *last = &thread->last_wait;
    return wait->variety == EMBER_REASON_SLEEP && last->variety == EMBER_REASON_SLEEP &&
           last->site == wait->site &&
           (double)(wait->begin_ns - last->end_ns) <=
               POLLING_GAP * (double)(last->end_ns - last->begin_ns);
}

static void await_job(struct classification *doing)
{
    doing->demand = doing->loss == LOSS_SLEEP ? DEMAND_POLLING : DEMAND_JOB;
    doing->strand = STRAND_NONE;
}

/* A thread that waits on a pipe for its own program lacks a job. A command such as make or tee only
 * stands by, and says nothing about the threads of the program that it waits for. */
static struct classification await_peer(const struct classifier *classifier)
{
    const bool lacks_job = !classifier->stands_by && !metadata_lacks_threads(classifier->metadata);
    return (struct classification){.demand = lacks_job ? DEMAND_JOB : DEMAND_AVAILABLE,
                                   .loss = LOSS_WAKING};
}

/* An interpreter makes all its waits of the same few calls, so a sample tells what one is for, and
 * at which of the program's lines. */
static void classify_interpreted_wait(const struct classifier *classifier,
                                      const struct thread_state *thread,
                                      const struct activity *wait, struct classification *doing)
{
    if (wait->variety == EMBER_REASON_LOCK) {
        const struct meaning named = samples_site_meaning(classifier->all_samples, wait->site);
        if (named.loss != LOSS_NONE) {
            doing->loss = named.loss;
            return;
        }
    }
    const struct thread_sample *sample =
        (classifier->capabilities & CAN_SAMPLED_WAITS) != 0
            ? samples_of_wait(classifier->samples, wait, thread->now_ns)
            : NULL;
    if (sample == NULL)
        return;
    if (sample->meaning.loss == LOSS_LOCK) {
        *doing = classify_reason(EMBER_REASON_LOCK);
    } else if (sample->meaning.is_idle) {
        /* A pool's idle workers queue up for the lock on its empty pipe. */
        doing->loss = doing->loss == LOSS_LOCK ? LOSS_WAKING : doing->loss;
        await_job(doing);
    }
    doing->stack = sample->stack;
}

static void classify_wait(const struct classifier *classifier, const struct thread_state *thread,
                          const struct activity *wait, struct classification *doing)
{
    /* It may be waiting for a rank that is not there to be seen. */
    if (wait->variety == EMBER_REASON_MESSAGE && classifier->metadata->missing_ranks > 0) {
        *doing = unknown;
        return;
    }
    *doing = classify_reason(wait->variety);
    /* An event loop always watches for its own threads too, so its peers tell nothing. */
    const bool is_event_loop = doing->loss == LOSS_IO && wait->stack != 0 &&
                               samples_stack_meaning(classifier->all_samples, wait->stack).is_idle;
    if (doing->loss == LOSS_IO && starts_or_ends_job(classifier, thread, wait))
        doing->loss = LOSS_START_AND_EXIT;
    else if (!is_event_loop && peers_wait_is_idle(classifier->all_samples->peers, thread, wait))
        *doing = await_peer(classifier);
    if ((wait->variety == EMBER_REASON_CONDITION && classifier->is_pooled) ||
        (classifier->has_company && is_polling(thread, wait)) ||
        (wait->stack != 0 && doing->demand != DEMAND_AVAILABLE &&
         samples_stack_meaning(classifier->all_samples, wait->stack).is_idle))
        await_job(doing);
    const uint8_t lock = wait->stack != 0
                             ? samples_stack_meaning(classifier->all_samples, wait->stack).loss
                             : LOSS_NONE;
    if ((wait->variety == EMBER_REASON_CONDITION && lock == LOSS_LOCK) ||
        (wait->variety == EMBER_REASON_YIELD && (lock == LOSS_LOCK || lock == LOSS_SPIN_LOCK))) {
        *doing = classify_reason(EMBER_REASON_LOCK);
        doing->loss = lock;
    }
    if (doing->demand != DEMAND_AVAILABLE) {
        doing->stack = wait->stack;
        classify_interpreted_wait(classifier, thread, wait, doing);
        doing->site = wait->site != 0 ? wait->site : site_of_work(classifier, thread);
    } else if (wait->variety == EMBER_REASON_JOIN) {
        const struct task *task = running_task(thread);
        if (task != NULL && task->spark && task->fate_thread == thread->index &&
            classifier->spawn_ns < task->fate_ns)
            doing->awaiting = AWAITING_PREDECESSOR;
    }
}

static inline bool is_in_work(const struct thread_state *thread)
{
    const struct activity *top = thread_top(thread);
    return top != NULL ? top->kind == ACTIVITY_TASK : !thread->worker;
}

static inline struct classification work_at(uint32_t site)
{
    return (struct classification){.demand = DEMAND_WORK, .strand = STRAND_WORKING, .site = site};
}

/* By the innermost activity alone, as if the thread had a CPU. */
static void classify_activity(const struct classifier *classifier,
                              const struct thread_state *thread, struct classification *doing)
{
    const struct activity *top = thread_top(thread);
    if (is_in_work(thread))
        *doing = work_at(site_of_work(classifier, thread));
    else if (top == NULL)
        *doing = (struct classification){.demand = DEMAND_OVERHEAD, .loss = LOSS_SCHEDULING};
    else if (top->kind == ACTIVITY_WAIT)
        classify_wait(classifier, thread, top, doing);
    else if (top->kind == ACTIVITY_GC)
        *doing = (struct classification){
            .demand = DEMAND_GC, .loss = LOSS_GC, .strand = STRAND_HELD_UP, .site = top->site};
    else
        *doing = (struct classification){.demand = DEMAND_AVAILABLE, .loss = LOSS_SCHEDULING};
}

static void override(struct classification *doing, enum demand_kind demand, enum loss_kind loss,
                     uint32_t site)
{
    doing->demand = (uint8_t)demand;
    doing->loss = (uint8_t)loss;
    doing->site = site;
    doing->stack = 0;
}

/* The thread's state can override its activity: it may have no CPU, or be held by the recorder. */
static inline void apply_state(struct classification *doing, const struct thread_state *thread)
{
    switch (thread->state) {
    case STATE_RUNNING:
    case STATE_OVERHEAD:
        doing->preempted_ppm = thread->preempted_ppm;
        doing->asleep_ppm = thread->asleep_ppm;
        break;
    case STATE_UNKNOWN:
        *doing = unknown;
        break;
    case STATE_TRACING:
        override(doing, DEMAND_TRACING, LOSS_STALL, 0);
        break;
    case STATE_GC:
        if (doing->demand != DEMAND_GC)
            override(doing, DEMAND_GC, LOSS_GC, 0);
        break;
    case STATE_PREEMPTED:
        /* One that only spins loses nothing with its CPU, until there is something to do. */
        if (doing->demand == DEMAND_AVAILABLE || doing->demand == DEMAND_BACKGROUND)
            override(doing, DEMAND_AVAILABLE, LOSS_PREEMPTED, 0);
        else if (doing->demand != DEMAND_UNKNOWN && doing->demand != DEMAND_CONTENTION &&
                 doing->loss != LOSS_SLEEP)
            override(doing, DEMAND_PREEMPTED, LOSS_PREEMPTED, 0);
        break;
    default: /* idle, waiting or asleep */
        if (doing->demand == DEMAND_WORK) {
            override(doing, DEMAND_IO, LOSS_ASLEEP, doing->site);
            doing->strand = STRAND_HELD_UP;
        } else if (doing->demand == DEMAND_OVERHEAD) {
            doing->demand = DEMAND_AVAILABLE;
        }
    }
}

/* The running sample that stands for the thread's work from now on, or NULL. */
static inline const struct thread_sample *sample_of_work(struct classifier *classifier,
                                                         int64_t now_ns)
{
    const struct sample_list *list = &classifier->samples->running;
    for (; classifier->next_running < list->count; classifier->next_running++) {
        const struct thread_sample *sample = &list->items[classifier->next_running];
        if (sample->time_ns > now_ns && sample->in_work && sample->duration_ns > 0)
            return sample;
    }
    return NULL;
}

/* The same for its sleep. Short sleeps are seldom sampled, so one may stand for its neighbours. */
static const struct thread_sample *sample_of_sleep(struct classifier *classifier, int64_t now_ns)
{
    const struct sample_list *list = &classifier->samples->asleep;
    while (classifier->next_asleep + 1 < list->count &&
           list->items[classifier->next_asleep].time_ns <= now_ns)
        classifier->next_asleep++;
    return list->count > 0 ? &list->items[classifier->next_asleep]
                           : classifier->samples->about_to_sleep;
}

static void apply_meaning(struct classification *doing, struct meaning meaning, uint32_t stack)
{
    if (meaning.is_idle && meaning.loss != LOSS_NONE) {
        *doing =
            (struct classification){.demand = DEMAND_JOB, .loss = meaning.loss, .stack = stack};
        return;
    }
    if (meaning.is_idle) {
        *doing = classify_reason(EMBER_REASON_BARRIER);
        return;
    }
    doing->loss = meaning.loss;
    doing->stack = stack;
    switch (cause_of(meaning.loss)) {
    case CAUSE_CONTENTION:
        doing->demand = doing->demand == DEMAND_WORK ? DEMAND_SPINNING : DEMAND_CONTENTION;
        doing->strand = STRAND_HELD_UP;
        break;
    case CAUSE_DEPENDENCY:
        doing->demand = DEMAND_CONDITION;
        doing->strand = STRAND_NONE;
        break;
    case CAUSE_GC:
    case CAUSE_OVERHEAD:
        if (meaning.loss == LOSS_COLLECTOR || meaning.loss == LOSS_FINE_TASKS) {
            doing->demand = meaning.loss == LOSS_COLLECTOR ? DEMAND_GC : DEMAND_OVERHEAD;
            doing->strand = STRAND_HELD_UP;
            doing->site = 0;
        }
        break;
    default: /* it keeps its core and its strand, and only the name of the time changes */
        break;
    }
}

/* A futex that no other rule knows of is one on which a thread waits for the others' work. */
static bool sleeps_for_others(const struct classifier *classifier,
                              const struct thread_sample *sleep)
{
    return sleep->meaning.is_idle || (!meaning_is_set(sleep->meaning) && classifier->has_company &&
                                      g_str_has_prefix(sleep->call, "futex"));
}

/* A sample inside a recorded wait does not stand for other sleeps, such as the sampler's stop. Nor
 * does one of those, such as on a lock in the C library, stand for a recorded wait. */
static bool can_stand_for(const struct classifier *classifier, const struct thread_sample *sample,
                          const struct classification *sleep)
{
    if (sleep->loss != LOSS_ASLEEP)
        return !sample->in_work;
    return sample->in_work || (classifier->capabilities & CAN_SAMPLED_WAITS) == 0;
}

static inline void apply_sample(struct classifier *classifier, int64_t now_ns,
                                struct classification *doing)
{
    if (doing->asleep_ppm > 0) {
        const struct thread_sample *sleep = sample_of_sleep(classifier, now_ns);
        doing->asleep_is_idle = sleep != NULL && sleeps_for_others(classifier, sleep);
    }
    const struct thread_sample *sample =
        doing->demand == DEMAND_WORK ? sample_of_work(classifier, now_ns)
        : doing->demand == DEMAND_IO ? sample_of_sleep(classifier, now_ns)
                                     : NULL;
    if (sample == NULL || (doing->demand == DEMAND_IO && !can_stand_for(classifier, sample, doing)))
        return;
    if (sample->awaited != LOSS_NONE)
        classifier->awaited = sample->awaited;
    if (sample->awaits_peer)
        *doing = await_peer(classifier);
    else if (meaning_is_set(sample->meaning))
        apply_meaning(doing, sample->meaning, doing->stack != 0 ? doing->stack : sample->stack);
    else if (doing->loss == LOSS_ASLEEP) {
        doing->stack = sample->stack;
        if (sleeps_for_others(classifier, sample))
            await_job(doing);
    }
}

/* Without switch records, a thread's sleep is only a share of its time. */
static void apply_partial_sleep(struct classifier *classifier, const struct thread_state *thread,
                                struct classification *doing)
{
    const struct thread_sample *sleep = sample_of_sleep(classifier, thread->now_ns);
    if (sleep == NULL || !meaning_is_set(sleep->meaning))
        return;
    if (!sleep->meaning.is_idle && cause_of(sleep->meaning.loss) == CAUSE_CONTENTION) {
        doing->asleep_ppm = thread->asleep_ppm;
        doing->asleep_loss = sleep->meaning.loss;
        doing->asleep_stack = sleep->stack;
    }
    /* Idle cores do not wait for a thread that is mostly idle itself, with a CPU or without. */
    if ((sleep->meaning.is_idle || doing->asleep_loss != LOSS_NONE) &&
        doing->asleep_ppm > MOSTLY_ASLEEP * (WHOLE_CORE - doing->preempted_ppm)) {
        doing->strand = STRAND_NONE;
        doing->asleep_ppm += doing->preempted_ppm;
        doing->preempted_ppm = 0;
    }
}

static inline bool is_yielding(const struct thread_state *thread)
{
    const struct activity *top = thread_top(thread);
    return top != NULL && top->kind == ACTIVITY_WAIT && top->variety == EMBER_REASON_YIELD;
}

/* A loop that yields is a wait by its events, and only a sample can tell that it is for a lock. */
static void apply_yield_sample(struct classifier *classifier, int64_t now_ns,
                               struct classification *doing)
{
    const struct sample_list *list = &classifier->samples->running;
    for (; classifier->next_yield < list->count; classifier->next_yield++) {
        const struct thread_sample *sample = &list->items[classifier->next_yield];
        if (sample->time_ns > now_ns && sample_spins(sample)) {
            classifier->yield_sample = sample;
            break;
        }
    }
    const struct thread_sample *sample = classifier->yield_sample;
    if (sample != NULL && sample->meaning.loss == LOSS_SPIN_LOCK) {
        doing->awaiting = AWAITING_NOTHING;
        apply_meaning(doing, sample->meaning, sample->stack);
    }
}

G_GNUC_NO_INLINE static void apply_all_rules(struct classifier *classifier,
                                             const struct thread_state *thread,
                                             struct classification *doing)
{
    classify_activity(classifier, thread, doing);
    apply_state(doing, thread);
    const bool sleeps_in_part = doing->asleep_ppm > 0;
    apply_sample(classifier, thread->now_ns, doing);
    if (classifier->only_starts && doing->demand == DEMAND_WORK && doing->loss == LOSS_NONE)
        doing->loss = LOSS_TINY_COMMANDS;
    if (sleeps_in_part)
        apply_partial_sleep(classifier, thread, doing);
    if (doing->awaiting == AWAITING_OTHERS && thread->state != STATE_PREEMPTED &&
        is_yielding(thread))
        apply_yield_sample(classifier, thread->now_ns, doing);
    if (classifier->is_helper && thread->state != STATE_UNKNOWN && doing->demand != DEMAND_WORK &&
        doing->demand != DEMAND_GC) {
        doing->demand = doing->demand == DEMAND_AVAILABLE || classifier->is_service
                            ? DEMAND_NONE
                            : DEMAND_BACKGROUND;
        doing->strand = STRAND_NONE;
    }
    if (doing->strand == STRAND_HELD_UP && classifier->strand == STRAND_NONE)
        doing->strand = STRAND_NONE;
}

/* Whether the thread works, and nothing says otherwise. That is so at most events. */
static inline bool plainly_works(struct classifier *classifier, const struct thread_state *thread)
{
    if (thread->state != STATE_RUNNING || !is_in_work(thread) || thread->asleep_ppm != 0 ||
        classifier->only_starts)
        return false;
    const struct thread_sample *sample = sample_of_work(classifier, thread->now_ns);
    return sample == NULL || (sample->awaited == LOSS_NONE && !sample->awaits_peer &&
                              !meaning_is_set(sample->meaning));
}

G_ALWAYS_INLINE static inline void reclassify(struct classifier *classifier,
                                              const struct thread_state *thread,
                                              const struct change *change, struct step *step)
{
    const uint8_t awaited = classifier->awaited;
    classifier->origin_is_stale = true;
    if (G_LIKELY(plainly_works(classifier, thread))) {
        const uint32_t site = site_of_work(classifier, thread);
        const uint64_t plain_work = (uint64_t)site << 32 | thread->preempted_ppm;
        if (plain_work == classifier->plain_work && step->kind != CHANGE_SUSPEND)
            return;
        classifier->plain_work = plain_work;
        step->doing = work_at(site);
        step->doing.preempted_ppm = thread->preempted_ppm;
    } else {
        classifier->plain_work = UINT64_MAX;
        apply_all_rules(classifier, thread, &step->doing);
        if (classifier->awaited != awaited)
            step->boundary.cut = CUT_ALWAYS;
        /* A thread that is found running while it has no CPU was stopped for that sample. */
        if (change->kind == CHANGE_SAMPLE && change->sample.state != EMBER_SAMPLE_ASLEEP &&
            step->doing.loss == LOSS_ASLEEP)
            override(&step->doing, step->doing.demand, LOSS_RECORDER, 0);
    }
    classifier->demand = step->doing.demand;
    classifier->strand = step->doing.strand;
    step->reclassified = true;
}

static bool is_loop(const struct activity *region)
{
    return region->variety == EMBER_REGION_LOOP || region->variety == EMBER_REGION_SECTIONS;
}

/* Compilers give the loop of a `parallel for` the line of its `for`, just below the pragma. */
static uint32_t site_of_loop(const struct classifier *classifier, const struct activity *region,
                             const struct task *task)
{
    const uint32_t team_site = task != NULL ? task->site : 0;
    const ember_site_info *loop = site_info(classifier, region->site);
    const ember_site_info *team = site_info(classifier, team_site);
    const bool combined = loop->line == team->line + 1 && strcmp(loop->file, team->file) == 0;
    return region->site == 0 || combined ? team_site : region->site;
}

G_ALWAYS_INLINE static inline void find_origin(struct classifier *classifier,
                                               const struct thread_state *thread, struct step *step)
{
    const struct activity *run = thread_task(thread);
    const struct task *task = run != NULL ? run->task : NULL;
    struct strand_origin origin = {.task_site = task != NULL ? task->site : 0,
                                   .awaited = classifier->awaited};
    if (task != NULL && task->role == EMBER_ROLE_IMPLICIT)
        origin.kind = STRAND_OF_TEAM;
    else if (task != NULL && (task->spark || task->role == EMBER_ROLE_SPARK_THREAD))
        origin.kind = STRAND_OF_TASK;

    /* A region that was open before the task began is another task's. */
    const struct activity *region = thread_innermost(thread, EMBER_NESTING_REGION);
    if (region != NULL && (task == NULL || !task->spark) &&
        (run == NULL || region->begin_ns >= run->begin_ns)) {
        if (is_loop(region))
            origin.loop_site = site_of_loop(classifier, region, task);
        else if (region->variety == EMBER_REGION_SINGLE)
            origin.single_site = region->site != 0 ? region->site : origin.task_site;
    }
    const struct strand_origin *last = &classifier->origin;
    classifier->origin_is_stale = false;
    if (origin.task_site != last->task_site || origin.loop_site != last->loop_site ||
        origin.single_site != last->single_site || origin.kind != last->kind ||
        origin.awaited != last->awaited) {
        step->origin = classifier->origin = origin;
        step->has_origin = true;
    }
}

static struct boundary fork_at(uint32_t site, enum cut cut, uint8_t flags)
{
    return (struct boundary){site, (uint8_t)cut, LOSS_SERIAL_BEFORE, flags};
}

static struct boundary cut_if(bool condition, enum cut cut)
{
    return (struct boundary){.cut = (uint8_t)(condition ? cut : CUT_NEVER)};
}

static inline void take_spawn(struct classifier *classifier, struct step *step,
                              const struct transition *spawn)
{
    /* A language's thread has a label, which is no place where work is made. */
    step->boundary = fork_at(spawn->role == EMBER_ROLE_THREAD ? 0 : spawn->site, CUT_IF_ALONE, 0);
    step->task = spawn->id;
    step->site = spawn->site;
    step->is_taken = spawn->task->fate != FATE_REMAINING;
    if (spawn->role == EMBER_ROLE_TASK)
        classifier->spawn_ns = step->time_ns;
    if (!spawn->spark)
        step->kind = CHANGE_OTHER;
}

static inline void take_run(struct step *step, const struct transition *run)
{
    step->task = run->id;
    step->site = run->task->site;
    step->is_spark = run->task->spark;
    step->is_first_run = run->task->fate_ns == step->time_ns;
}

/* A blocked task demands a core as a waiting thread would. But a language's own threads wait on
 * each other in place of a join, and its runtime keeps some that sleep for ever, so those say
 * little about an idle core while anything else goes on. */
static void take_suspension(struct step *step, const struct transition *suspend)
{
    const uint64_t reason = suspend->reason;
    const struct classification waiting = classify_reason(reason);
    step->task = suspend->id;
    step->site = suspend->task->site;
    step->stays_ready = task_state(suspend->task) == TASK_READY;
    step->keeps_strand = step->stays_ready || reason == EMBER_REASON_FOREIGN_CALL;
    step->task_loss = waiting.loss;
    step->task_demand = DEMAND_NONE;
    if (step->stays_ready)
        return;
    if (suspend->task->role == EMBER_ROLE_TASK && waiting.demand != DEMAND_AVAILABLE)
        step->task_demand = waiting.demand;
    else if (reason == EMBER_REASON_IO || reason == EMBER_REASON_SLEEP)
        step->task_demand = DEMAND_BACKGROUND;
}

static struct boundary boundary_of_region(const struct activity *region)
{
    if (region->variety == EMBER_REGION_PARALLEL)
        return fork_at(region->site, CUT_ALWAYS, BOUNDARY_OPENS_REGION | BOUNDARY_OPENS_TEAM);
    if (is_loop(region))
        return fork_at(region->site, CUT_IF_ALONE, BOUNDARY_OPENS_REGION | BOUNDARY_OPENS_LOOP);
    return (struct boundary){.cut = region->variety == EMBER_REGION_SINGLE ? CUT_ALWAYS : CUT_NEVER,
                             .flags = BOUNDARY_OPENS_REGION};
}

/* A post without a line is often an arrival at a barrier, whose wait has one. */
static struct boundary boundary_of_post(const struct message *post)
{
    const uint8_t flags = post->site == 0 ? BOUNDARY_LINE_FOLLOWS : 0;
    if (post->scope != JOB_SCOPE)
        return fork_at(post->site, CUT_IF_ALONE, flags);
    return (struct boundary){post->site, CUT_ALWAYS, LOSS_SERIAL_UNTIL,
                             flags | BOUNDARY_SENDS | BOUNDARY_MEETS};
}

static struct boundary boundary_of_wait(const struct activity *wait)
{
    if (wait->variety == EMBER_REASON_BARRIER)
        return (struct boundary){wait->site, CUT_NEVER, LOSS_SERIAL_UNTIL, BOUNDARY_MEETS};
    return (struct boundary){.site = wait->site,
                             .flags = wait->variety == EMBER_REASON_MESSAGE ? BOUNDARY_SENDS : 0};
}

/* Sets the step's boundary, and the fields that belong to its kind. */
G_ALWAYS_INLINE static inline void take_change(struct classifier *classifier,
                                               const struct thread_state *thread,
                                               const struct change *change, enum change_kind kind,
                                               struct step *step)
{
    const struct activity *activity = change->activity;
    step->boundary = (struct boundary){0};
    switch (kind) {
    case CHANGE_SPAWN:
        take_spawn(classifier, step, &change->transition);
        break;
    case CHANGE_RUN:
        take_run(step, &change->transition);
        step->boundary.cut = CUT_ALWAYS;
        break;
    case CHANGE_SUSPEND:
        if (change->transition.suspension != NULL && activity != NULL)
            take_suspension(step, &change->transition);
        else
            step->kind = CHANGE_OTHER;
        step->boundary.cut = CUT_ALWAYS;
        break;
    case CHANGE_WAKE:
    case CHANGE_DISCARD:
        step->task = change->transition.id;
        break;
    case CHANGE_DONE:
    case CHANGE_JOIN:
    case CHANGE_SYNC:
    case CHANGE_AWAIT:
    case CHANGE_LOOP_CHUNK:
        step->boundary.cut = CUT_ALWAYS;
        break;
    case CHANGE_POST:
        step->boundary = boundary_of_post(&change->message);
        break;
    case CHANGE_WAIT_BEGIN:
        step->boundary = boundary_of_wait(activity);
        step->object = activity->id;
        break;
    case CHANGE_REGION_BEGIN:
        step->boundary = boundary_of_region(activity);
        if (is_loop(activity))
            step->site = site_of_loop(classifier, activity, running_task(thread));
        break;
    case CHANGE_REGION_END:
        /* A thread's shares of loops that follow each other without a barrier are one strand. */
        step->boundary = cut_if(activity != NULL && !is_loop(activity), CUT_ALWAYS);
        break;
    case CHANGE_SPAN_BEGIN:
        step->boundary = cut_if(site_info(classifier, activity->site)->line != 0, CUT_IF_ALONE);
        break;
    case CHANGE_SPAN_END:
        if (activity != NULL && site_info(classifier, activity->site)->line != 0)
            step->boundary = (struct boundary){activity->site, CUT_IF_ALONE, LOSS_SERIAL_INSIDE, 0};
        break;
    case CHANGE_WORKER_BEGIN:
        /* A thread that turns worker is often about to open a region. */
        step->boundary.flags = BOUNDARY_LINE_FOLLOWS;
        break;
    case CHANGE_GC_BEGIN:
        if (activity != NULL && activity->variety != EMBER_SCOPE_HELPER)
            step->site = activity->site;
        else
            step->kind = CHANGE_OTHER;
        break;
    case CHANGE_LOCK_HOLDER:
        step->site = change->holder.site;
        break;
    case CHANGE_CPU:
        step->cpu = thread->cpu;
        break;
    case CHANGE_PHASE:
        step->outside_main = change->phase != EMBER_PHASE_MUT;
        break;
    default:
        break;
    }
}

/* `kind` is the change's. Where it is a constant, the compiler leaves out what others need. */
G_ALWAYS_INLINE static inline void make_step(struct classifier *classifier,
                                             const struct thread_state *thread,
                                             const struct change *change, enum change_kind kind,
                                             struct step *step)
{
    const bool was_in_strand = classifier->strand != STRAND_NONE;
    classifier->has_begun = true;
    step->time_ns = thread->now_ns;
    step->thread = thread->index;
    step->kind = (uint8_t)kind;
    step->reclassified = step->has_origin = false;
    step->from_outside = (SCHEDULER_CHANGES >> kind & 1) != 0;
    step->ends_thread = thread->ended;
    take_change(classifier, thread, change, kind, step);
    if ((STEADY_CHANGES >> kind & 1) == 0 || classifier->demand != DEMAND_WORK ||
        thread->state != STATE_RUNNING)
        reclassify(classifier, thread, change, step);
    if (classifier->origin_is_stale && classifier->strand != STRAND_NONE &&
        (step->boundary.cut != CUT_NEVER || !was_in_strand))
        find_origin(classifier, thread, step);
}

G_GNUC_NO_INLINE static void make_any_step(struct classifier *classifier,
                                           const struct thread_state *thread,
                                           const struct change *change, struct step *step)
{
    make_step(classifier, thread, change, change->kind, step);
}

static void on_change(void *user, const struct thread_state *thread, const struct change *change)
{
    struct classifiers *classifiers = user;
    struct classifier *classifier = &classifiers->by_thread[thread->index];
    struct step *step = (void *)classifiers->steps.next;
    if (change->kind == CHANGE_SPAWN)
        make_step(classifier, thread, change, CHANGE_SPAWN, step);
    else if (change->kind == CHANGE_RUN)
        make_step(classifier, thread, change, CHANGE_RUN, step);
    else if (change->kind == CHANGE_DONE)
        make_step(classifier, thread, change, CHANGE_DONE, step);
    else if (change->kind == CHANGE_JOIN)
        make_step(classifier, thread, change, CHANGE_JOIN, step);
    else
        make_any_step(classifier, thread, change, step);
    stage_commit(&classifiers->steps, step_bytes(step));
}

static void on_resume(void *user, const struct thread_state *thread)
{
    struct classifiers *classifiers = user;
    struct classifier *classifier = &classifiers->by_thread[thread->index];
    struct step *step = (void *)classifiers->steps.next;
    if (!classifier->has_begun)
        return;
    make_any_step(classifier, thread, &(struct change){.kind = CHANGE_OTHER}, step);
    step->from_outside = true;
    step->boundary.cut = CUT_ALWAYS;
    find_origin(classifier, thread, step);
    stage_commit(&classifiers->steps, step_bytes(step));
}

struct observer classifiers_observer(struct classifiers *classifiers)
{
    return (struct observer){
        .user = classifiers, .wants = ALL_CHANGES, .change = on_change, .resume = on_resume};
}

/* A thread that hardly runs has work all the same if it starves on a lock. The model knows that
 * from recorded waits, but not from samples. */
static bool sleeps_on_locks(const struct model_thread *thread, const struct sample_list *asleep)
{
    double locked_ns = 0;
    for (size_t i = 0; i < asleep->count; i++) {
        const struct thread_sample *sleep = &asleep->items[i];
        if (!sleep->meaning.is_idle && sleep->meaning.loss == LOSS_LOCK)
            locked_ns += (double)sleep->duration_ns;
    }
    return locked_ns > LEAST_STARVED_SHARE * (double)(thread->life.to_ns - thread->life.from_ns);
}

void classifier_init(struct classifier *classifier, const struct model *model,
                     struct samples *samples, uint32_t thread, enum kinship kinship)
{
    const struct model_thread *own = &model->threads[thread];
    *classifier = (struct classifier){
        .metadata = model->metadata,
        .all_samples = samples,
        .samples = &samples->threads[thread],
        .capabilities = model->metadata->processes[own->info->process].capabilities,
        .thread_site = own->site,
        .plain_work = UINT64_MAX,
        .spawn_ns = -1,
        .is_service = own->is_service,
        .is_helper = own->purpose == PURPOSE_HELP &&
                     (own->is_service || !sleeps_on_locks(own, &samples->threads[thread].asleep)),
        .is_pooled = kinship == KIN_POOL || own->purpose == PURPOSE_JOIN,
        .has_company = model->thread_count > 1,
    };
}
