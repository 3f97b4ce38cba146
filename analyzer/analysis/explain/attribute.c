#include "analysis/explain/attribute.h"

#include "analysis/explain/backlog.h"
#include "analysis/explain/charges.h"
#include "analysis/explain/dormant.h"
#include "base/heap.h"
#include "model/spawn_cost.h"

enum {
    /* Handing work to another thread takes about this long, so no shorter strand can gain by it. */
    LEAST_STRAND_NS = 2000,
    /* A strand that is more than one part in so many of the whole run is judged on its own. */
    FINE_STRANDS_A_RUN = 1000,
    /* Nothing going on for longer than this is no delay in waking. */
    LONGEST_WAKING_NS = 1000000,
    /* While a process has more threads than this, those with no steps become dormant. */
    MOST_STOPPED_THREADS = 32,
    SETUP_MARGIN_NS = 3000000,
};

struct process_context {
    const struct process_metadata *metadata;
    uint32_t index;
    double event_ns, spawn_ns;       /* calibrated costs, or 0 */
    uint32_t alive;                  /* how many of its threads are */
    GQueue threads;                  /* of thread_context: those that are alive, and not dormant */
    struct dormant_threads *dormant; /* NULL until it has one */
    bool stopped;                    /* for a collection */
    uint32_t next_stop;              /* an index in its world stops */
    uint32_t gc_site;                /* what set off its latest collection */
    bool outside_main;               /* its runtime is starting or exiting */
    struct moment team_start;
    struct demand exiting; /* after its end, while the recorder still holds it */
};

struct thread_context {
    struct process_context *process;
    enum { THREAD_UNBORN, THREAD_ALIVE, THREAD_DORMANT, THREAD_ENDED } life;
    int64_t step_ns;             /* its latest */
    struct classification doing; /* by its own steps; a world stop overrides this */
    int64_t setup_ns; /* while this is not 0, the recorder holds it at its process's start */
    struct thread_charges charges;
    struct thread_strand strand;
    GList among_process, among_spinners;
};

/* Something that happens without a step. */
struct timer {
    enum {
        TIMER_THREAD_END,
        TIMER_PROCESS_END,
        TIMER_WORLD,
        TIMER_TASK_READY,
        TIMER_SET_UP,
        TIMER_EXITED,
        TIMER_STOP
    } kind;
    uint32_t index; /* of a thread, a process or a stop */
    uint64_t task;
};

struct attributor {
    const struct trace_metadata *metadata;
    const struct graph *graph;
    struct attribution *table;
    struct division division;
    struct backlog backlog;
    struct thread_context *threads;
    struct process_context *processes;
    struct heap timers;
    GQueue spinners;       /* threads preempted in a wait that is not yet over, from the earliest */
    uint32_t alive;        /* how many threads are */
    uint32_t outside_main; /* how many processes are */
    uint32_t spawn_site;   /* the latest of any thread */
    int64_t exit_margin_ns;   /* until then, a process that the recorder held may still be going */
    int64_t stopped_until_ns; /* the run is stopped by a signal */
    struct strands strands;
};

static inline void count_piece(const struct attributor *attributor, struct pieces *pieces,
                               uint32_t site)
{
    if (range_holds(&attributor->division.range, attributor->division.now.time_ns))
        pieces_add(pieces, site);
}

static void set_timer(struct attributor *attributor, int64_t time_ns, struct timer timer)
{
    heap_push(&attributor->timers, time_ns, g_memdup2(&timer, sizeof timer));
}

static int64_t cost_ns(const struct process_context *process, uint32_t cost)
{
    return (int64_t)(process->metadata->cost_ps[cost] / 1000);
}

/* The recorder's measure of its cost to a process misses a little at both ends. */
static bool is_beside_setup(const struct attributor *attributor, int64_t length_ns,
                            const struct thread_context *next)
{
    const bool begins_process = next->life == THREAD_UNBORN && next->process->alive == 0 &&
                                cost_ns(next->process, EMBER_COST_START) > 0;
    return !metadata_lacks_threads(attributor->metadata) && length_ns <= SETUP_MARGIN_NS &&
           (begins_process || attributor->division.now.time_ns < attributor->exit_margin_ns);
}

/* Why nothing ran, although nothing held any thread up. */
static enum loss_kind kind_of_quiet(const struct attributor *attributor, int64_t length_ns,
                                    const struct thread_context *next)
{
    const struct range *range = &attributor->division.range;
    if (attributor->outside_main > 0)
        return LOSS_START_AND_EXIT;
    if (is_beside_setup(attributor, length_ns, next))
        return LOSS_SETUP;
    if (attributor->alive == 0 || metadata_lacks_threads(attributor->metadata))
        return LOSS_MISSING;
    const int64_t longest_ns = MIN(LONGEST_WAKING_NS, (range->to_ns - range->from_ns) / 100);
    return attributor->division.awaiting_others > 0 || length_ns <= longest_ns ? LOSS_WAKING
                                                                               : LOSS_ASLEEP;
}

/* Attributes the cores that were charged to no thread and to no strand. */
static void attribute_unowned(struct attributor *attributor, int64_t from_ns, uint32_t thread)
{
    struct division *division = &attributor->division;
    const enum loss_kind quiet =
        kind_of_quiet(attributor, division->now.time_ns - from_ns, &attributor->threads[thread]);
    const uint32_t quiet_site =
        quiet == LOSS_WAKING ? attributor->threads[thread].strand.sites.recent : 0;
    struct loss losses[] = {
        {.kind = LOSS_NO_THREAD, .site = attributor->spawn_site, .lost_ns = division->no_thread_ns},
        {.kind = quiet, .site = quiet_site, .lost_ns = division->quiet_ns},
    };
    for (struct loss *loss = losses; loss < losses + G_N_ELEMENTS(losses); loss++) {
        loss->thread = thread;
        loss->count = 1;
        loss->gain_ns = loss->lost_ns / division->cores;
        loss->when = division_since(division, from_ns);
        if (loss->lost_ns > 0)
            attribution_add(attributor->table, loss, NULL);
    }
    division->no_thread_ns = division->quiet_ns = 0;
}

/* Time in which the run is stopped is nobody's demand. It may be that only a part of it is. */
G_GNUC_NO_INLINE static void pass_stop(struct attributor *attributor, int64_t to_ns,
                                       uint32_t thread)
{
    struct division *division = &attributor->division;
    const int64_t from_ns = division->now.time_ns;
    if (to_ns <= from_ns ||
        division->weights[DEMAND_WORK] > (int64_t)division->cores * WHOLE_CORE / 4)
        return;
    division_catch_up(division);
    division->now.time_ns = MIN(to_ns, attributor->stopped_until_ns);
    struct loss loss = {
        .kind = LOSS_STOPPED, .thread = thread, .when = division_since(division, from_ns)};
    loss.lost_ns = (double)(loss.when.to_ns - loss.when.from_ns) * division->cores;
    if (loss.lost_ns > 0)
        attribution_add(attributor->table, &loss, NULL);
}

/* `thread` is the one that does something next. */
G_ALWAYS_INLINE static inline void pass_time(struct attributor *attributor, int64_t to_ns,
                                             uint32_t thread)
{
    if (G_UNLIKELY(attributor->division.now.time_ns < attributor->stopped_until_ns))
        pass_stop(attributor, to_ns, thread);
    const int64_t from_ns = attributor->division.now.time_ns;
    division_advance(&attributor->division, to_ns);
    if (G_UNLIKELY(attributor->division.no_thread_ns + attributor->division.quiet_ns > 0))
        attribute_unowned(attributor, from_ns, thread);
}

static inline struct loss_sites sites_of_losses(const struct attributor *attributor,
                                                const struct thread_context *thread)
{
    const struct classification *past = &thread->charges.doing;
    const struct thread_sites *known = &thread->strand.sites;
    struct loss_sites sites = {past->site, known->team != 0 ? known->team : known->creation,
                               known->spawn};
    if (past->loss == LOSS_SCHEDULING)
        sites.main = past->demand == DEMAND_AVAILABLE && thread->doing.demand != DEMAND_WORK
                         ? attributor->spawn_site
                         : known->recent;
    else if (past->loss == LOSS_PREEMPTED)
        sites.main = sites.preempted;
    else if (past->loss == LOSS_GC && past->site == 0)
        sites.main = thread->process->gc_site;
    return sites;
}

static inline bool is_spinner(const struct classification *doing)
{
    return doing->demand == DEMAND_AVAILABLE && doing->loss == LOSS_PREEMPTED;
}

/* Counts a thread in, with `change` 1, or out, with -1, of those that wait for other threads. */
static inline void count_waiter(struct attributor *attributor, struct thread_context *thread,
                                const struct classification *doing, int32_t change)
{
    if (is_spinner(doing))
        (change > 0 ? g_queue_push_tail_link : g_queue_unlink)(&attributor->spinners,
                                                               &thread->among_spinners);
    division_add_waiters(&attributor->division, doing->awaiting, change);
}

/* Charges the thread for what it is doing from now on. During a world stop that is always the
 * collection, unless its events are missing or the recorder holds it. */
static void update_charges(struct attributor *attributor, struct thread_context *thread)
{
    /* No thread's own classification equals this, so the stop is an interval of its own. */
    static const struct classification stopped = {
        .demand = DEMAND_GC, .loss = LOSS_GC, .strand = STRAND_WORKING};
    static const struct classification set_up = {
        .demand = DEMAND_TRACING, .loss = LOSS_SETUP, .strand = STRAND_WORKING};
    const struct classification *next =
        thread->setup_ns != 0 && thread->life == THREAD_ALIVE ? &set_up : &thread->doing;
    if (thread->process->stopped && thread->life == THREAD_ALIVE &&
        next->demand != DEMAND_UNKNOWN && next->demand != DEMAND_TRACING)
        next = &stopped;
    if (memcmp(next, &thread->charges.doing, sizeof *next) == 0)
        return;
    count_waiter(attributor, thread, &thread->charges.doing, -1);
    count_waiter(attributor, thread, next, 1);
    struct thread_strand *strand = &thread->strand;
    if (next->demand == DEMAND_PREEMPTED && strand->state == STRAND_NONE &&
        strand->preempted_since.time_ns == 0)
        strand->preempted_since = attributor->division.now;
    const struct loss_sites sites = sites_of_losses(attributor, thread);
    charges_switch(&thread->charges, next, &sites);
    strand->sites.current = next->site;
}

/* The recorder's start in a process comes soon after the process's own, and is taken to be first.
 */
static void begin_setup(struct attributor *attributor, struct thread_context *thread,
                        uint32_t index)
{
    const int64_t now_ns = attributor->division.now.time_ns;
    if (index != metadata_main_thread(attributor->metadata, thread->process->index)) {
        thread->charges.event_due_ns += (double)cost_ns(thread->process, EMBER_COST_THREAD);
        return;
    }
    thread->setup_ns = CLAMP(attributor->metadata->threads[index].end_ns - now_ns - 1, 0,
                             cost_ns(thread->process, EMBER_COST_START));
    if (thread->setup_ns > 0)
        set_timer(attributor, now_ns + thread->setup_ns, (struct timer){TIMER_SET_UP, index, 0});
}

static void end_setup(struct attributor *attributor, struct thread_context *thread)
{
    if (thread->life != THREAD_ALIVE)
        return;
    charges_catch_up(&thread->charges, &thread->strand.current);
    struct strand *strand = &thread->strand.current;
    strand->tracing_ns +=
        (double)CLAMP(attributor->division.now.time_ns - strand->begin_ns, 0, thread->setup_ns);
    thread->setup_ns = 0;
    update_charges(attributor, thread);
}

static void end_process(struct attributor *attributor, struct process_context *process)
{
    struct division *division = &attributor->division;
    const int64_t held_ns =
        MIN(cost_ns(process, EMBER_COST_EXIT), division->range.to_ns - division->now.time_ns - 1);
    backlog_forget(&attributor->backlog, process->index);
    if (held_ns <= 0)
        return;
    division_change(division, &process->exiting, DEMAND_TRACING, WHOLE_CORE);
    set_timer(attributor, division->now.time_ns + held_ns,
              (struct timer){TIMER_EXITED, process->index, 0});
}

static void end_exit(struct attributor *attributor, struct process_context *process)
{
    const struct charge charge =
        division_change(&attributor->division, &process->exiting, DEMAND_NONE, 0);
    attributor->exit_margin_ns = attributor->division.now.time_ns + SETUP_MARGIN_NS;
    if (charge.cores_ns > 0)
        attribution_add_cost(attributor->table, LOSS_SETUP, 0,
                             metadata_main_thread(attributor->metadata, process->index), charge);
}

static void begin_thread(struct attributor *attributor, struct thread_context *thread,
                         uint32_t index)
{
    thread->life = THREAD_ALIVE;
    thread->charges.caught_up_ns = attributor->division.now.time_ns;
    thread->strand.loop_start = attributor->division.now;
    attributor->alive++;
    thread->process->alive++;
    count_piece(attributor, &attributor->table->threads, thread->strand.sites.creation);
    g_queue_push_tail_link(&thread->process->threads, &thread->among_process);
    set_timer(attributor, attributor->metadata->threads[index].end_ns,
              (struct timer){TIMER_THREAD_END, index, 0});
    begin_setup(attributor, thread, index);
}

static void resume_dormant(struct attributor *attributor, const struct process_context *process)
{
    struct loss loss = dormant_resume(process->dormant, &attributor->division);
    loss.site = process->gc_site;
    loss.thread = metadata_main_thread(attributor->metadata, process->index);
    if (loss.lost_ns > 0)
        attribution_add(attributor->table, &loss, NULL);
}

static void wake_thread(struct attributor *attributor, struct thread_context *thread)
{
    struct process_context *process = thread->process;
    if (process->stopped)
        resume_dormant(attributor, process);
    dormant_remove(process->dormant, &thread->charges);
    if (process->stopped)
        dormant_stop(process->dormant, &attributor->division);
    thread->life = THREAD_ALIVE;
    g_queue_push_tail_link(&process->threads, &thread->among_process);
    charges_catch_up(&thread->charges, &thread->strand.current);
    update_charges(attributor, thread);
}

static void end_thread(struct attributor *attributor, struct thread_context *thread)
{
    static const struct step end = {.reclassified = true,
                                    .from_outside = true,
                                    .ends_thread = true,
                                    .boundary.cut = CUT_ALWAYS};
    if (thread->life == THREAD_DORMANT)
        wake_thread(attributor, thread);
    if (thread->life != THREAD_ALIVE)
        return;
    charges_catch_up(&thread->charges, &thread->strand.current);
    strands_follow(&attributor->strands, &thread->strand, &end, STRAND_NONE,
                   attributor->division.now);
    thread->life = THREAD_ENDED;
    thread->doing = end.doing;
    update_charges(attributor, thread);
    if (charges_are_unresolved(&thread->charges))
        charges_resolve(&thread->charges, &end);
    attributor->alive--;
    thread->process->alive--;
    g_queue_unlink(&thread->process->threads, &thread->among_process);
}

static void set_world_timer(struct attributor *attributor, const struct process_context *process)
{
    const GArray *stops = process->metadata->world_stops;
    if (process->next_stop == stops->len)
        return;
    const struct interval stop = g_array_index(stops, struct interval, process->next_stop);
    set_timer(attributor, process->stopped ? stop.to_ns : stop.from_ns,
              (struct timer){TIMER_WORLD, process->index, 0});
}

/* At the end of a stop: whether a thread has had no step in it, and only a step can change what it
 * does while the world goes. */
static bool can_be_dormant(const struct thread_context *thread)
{
    const struct process_context *process = thread->process;
    const struct classification *doing = &thread->doing;
    return process->alive > MOST_STOPPED_THREADS &&
           thread->step_ns < g_array_index(process->metadata->world_stops, struct interval,
                                           process->next_stop - 1)
                                 .from_ns &&
           thread->setup_ns == 0 && doing->demand != DEMAND_UNKNOWN &&
           doing->demand != DEMAND_TRACING && !is_spinner(doing);
}

static void stop_or_start_world(struct attributor *attributor, struct process_context *process)
{
    process->next_stop += process->stopped;
    process->stopped = !process->stopped;
    attributor->division.world_stops += process->stopped ? 1 : UINT32_MAX;
    if (process->dormant != NULL && process->stopped)
        dormant_stop(process->dormant, &attributor->division);
    else if (process->dormant != NULL)
        resume_dormant(attributor, process);
    for (GList *link = process->threads.head, *next = NULL; link != NULL; link = next) {
        struct thread_context *thread = link->data;
        next = link->next;
        charges_catch_up(&thread->charges, &thread->strand.current);
        update_charges(attributor, thread);
        if (!process->stopped && can_be_dormant(thread)) {
            if (process->dormant == NULL)
                process->dormant = g_new0(struct dormant_threads, 1);
            dormant_add(process->dormant, &thread->charges);
            thread->life = THREAD_DORMANT;
            g_queue_unlink(&process->threads, link);
        }
    }
    set_world_timer(attributor, process);
}

/* A thread's steps at the instant of its end still count, so a timer waits for a later time. */
static inline bool timer_is_due(const struct attributor *attributor, int64_t time_ns)
{
    return attributor->timers.count > 0 && attributor->timers.items[0].key < time_ns;
}

static void run_timers(struct attributor *attributor, int64_t until_ns, uint32_t thread)
{
    while (timer_is_due(attributor, until_ns)) {
        const struct heap_entry entry = heap_pop(&attributor->timers);
        g_autofree struct timer *timer = entry.item;
        pass_time(attributor, entry.key, thread);
        if (timer->kind == TIMER_THREAD_END)
            end_thread(attributor, &attributor->threads[timer->index]);
        else if (timer->kind == TIMER_PROCESS_END)
            end_process(attributor, &attributor->processes[timer->index]);
        else if (timer->kind == TIMER_SET_UP)
            end_setup(attributor, &attributor->threads[timer->index]);
        else if (timer->kind == TIMER_EXITED)
            end_exit(attributor, &attributor->processes[timer->index]);
        else if (timer->kind == TIMER_STOP)
            attributor->stopped_until_ns =
                MAX(attributor->stopped_until_ns,
                    attributor->table->samples->stops.items[timer->index].to_ns);
        else if (timer->kind == TIMER_WORLD)
            stop_or_start_world(attributor, &attributor->processes[timer->index]);
        else
            backlog_release(&attributor->backlog, timer->index, timer->task);
    }
}

/* A spinner's wait is over once all that was under way when it lost its CPU has ended. From then on
 * it lacks only a CPU. */
static void promote_spinners(struct attributor *attributor)
{
    const int64_t oldest_ns = strands_oldest_ns(&attributor->strands);
    struct thread_context *thread = NULL;
    while ((thread = g_queue_peek_head(&attributor->spinners)) &&
           thread->charges.since_ns < oldest_ns) {
        charges_catch_up(&thread->charges, &thread->strand.current);
        thread->doing.demand = DEMAND_PREEMPTED;
        update_charges(attributor, thread);
    }
}

static void enter_phase(struct attributor *attributor, struct process_context *process,
                        const struct step *step)
{
    pass_time(attributor, step->time_ns, step->thread);
    attributor->outside_main -= process->outside_main;
    /* Where tasks were not recorded, it is not known that nothing ran. */
    process->outside_main = step->outside_main && !(process->metadata->omitted & EMBER_CLASS_TASKS);
    attributor->outside_main += process->outside_main;
}

static inline void spawn_task(struct attributor *attributor, struct thread_context *thread,
                              const struct step *step)
{
    const uint32_t process = thread->process->index;
    attributor->spawn_site = thread->strand.sites.spawn = step->site;
    thread->charges.spawn_due_ns += thread->process->spawn_ns;
    if (step->is_taken)
        return;
    const int64_t ready_ns =
        attributor->graph ? graph_ready_ns(attributor->graph, process, step->task) : 0;
    const bool blocked = ready_ns > attributor->division.now.time_ns;
    backlog_add(&attributor->backlog, process, step->task, blocked);
    if (blocked && ready_ns != INT64_MAX)
        set_timer(attributor, ready_ns, (struct timer){TIMER_TASK_READY, process, step->task});
}

static inline void count_task(const struct attributor *attributor, const struct step *step,
                              uint32_t site)
{
    *attribution_tasks(attributor->table, site) +=
        range_holds(&attributor->division.range, step->time_ns);
}

static void count_collection(const struct attributor *attributor, const struct step *step)
{
    const struct loss loss = {
        .kind = LOSS_GC, .site = step->site, .thread = step->thread, .count = 1};
    if (range_holds(&attributor->division.range, step->time_ns))
        attribution_add(attributor->table, &loss, NULL);
}

/* What a step means beyond its own thread's strand. Returns when the work that it starts was ready.
 */
static inline struct moment apply_kind(struct attributor *attributor, struct thread_context *thread,
                                       const struct step *step, const struct classification *doing)
{
    const uint32_t process = thread->process->index;
    switch (step->kind) {
    case CHANGE_SPAWN:
        spawn_task(attributor, thread, step);
        break;
    case CHANGE_RUN:
        if (step->is_spark)
            thread->strand.sites.recent = step->site;
        if (step->is_spark && step->is_first_run)
            count_task(attributor, step, step->site);
        return backlog_take(&attributor->backlog, process, step->task);
    case CHANGE_DISCARD:
        backlog_take(&attributor->backlog, process, step->task);
        break;
    case CHANGE_SUSPEND:
        backlog_suspend(&attributor->backlog, process, step, &thread->strand.current);
        break;
    case CHANGE_WAKE:
        backlog_wake(&attributor->backlog, process, step->task);
        break;
    case CHANGE_GAP_END:
        backlog_forget(&attributor->backlog, process);
        break;
    case CHANGE_LOOP_CHUNK:
        count_task(attributor, step, doing->site);
        count_piece(attributor, &attributor->table->chunks, thread->strand.next_origin.loop_site);
        break;
    case CHANGE_GC_BEGIN:
        thread->process->gc_site = step->site;
        count_collection(attributor, step);
        break;
    case CHANGE_WAIT_BEGIN:
        thread->charges.object = step->object;
        if (doing->loss == LOSS_CONDITION || doing->loss == LOSS_WAKING)
            count_piece(attributor, &attributor->table->wakeups, doing->site);
        else if (step->boundary.flags & BOUNDARY_MEETS)
            count_piece(attributor, &attributor->table->barriers, step->boundary.site);
        break;
    case CHANGE_REGION_BEGIN:
        if (step->boundary.flags & BOUNDARY_OPENS_TEAM)
            count_piece(attributor, &attributor->table->regions, step->boundary.site);
        break;
    case CHANGE_LOCK_HOLDER:
        thread->charges.holder_site = step->site;
        break;
    case CHANGE_CPU:
        thread->charges.cpus |= step->cpu >= 0 ? UINT64_C(1) << step->cpu % 64 : 0;
        break;
    default:
        break;
    }
    return attributor->division.now;
}

static inline void attribute_step(struct attributor *attributor, const struct step *step)
{
    struct thread_context *thread = &attributor->threads[step->thread];
    if (G_UNLIKELY(timer_is_due(attributor, step->time_ns)))
        run_timers(attributor, step->time_ns, step->thread);
    if (G_UNLIKELY(step->kind == CHANGE_PHASE))
        enter_phase(attributor, thread->process, step);
    if (thread->life == THREAD_ENDED)
        return;
    pass_time(attributor, step->time_ns, step->thread);
    if (G_UNLIKELY(thread->life == THREAD_UNBORN))
        begin_thread(attributor, thread, step->thread);
    else if (G_UNLIKELY(thread->life == THREAD_DORMANT))
        wake_thread(attributor, thread);
    thread->step_ns = step->time_ns;
    charges_catch_up(&thread->charges, &thread->strand.current);
    if (!step->from_outside)
        thread->charges.event_due_ns += thread->process->event_ns;

    const struct classification *doing = step->reclassified ? &step->doing : &thread->doing;
    if (step->has_origin)
        thread->strand.next_origin = step->origin;
    strands_follow(&attributor->strands, &thread->strand, step, doing->strand,
                   apply_kind(attributor, thread, step, doing));
    if (attributor->backlog.suspended.count > 0 && step->kind == CHANGE_RUN)
        backlog_resume(&attributor->backlog, thread->process->index, step->task,
                       &thread->strand.current);
    if (step->reclassified && memcmp(&step->doing, &thread->doing, sizeof step->doing) != 0) {
        const bool was_preempted = thread->doing.demand == DEMAND_PREEMPTED;
        if (step->doing.loss == LOSS_RECORDER && thread->charges.doing.loss == LOSS_ASLEEP)
            thread->charges.doing =
                step->doing; /* the sample shows what the sleep was from its start */
        thread->doing = step->doing;
        if (was_preempted && step->doing.loss == LOSS_PREEMPTED)
            thread->doing.demand = DEMAND_PREEMPTED; /* a promoted spinner stays so */
        update_charges(attributor, thread);
    }
    if (G_UNLIKELY(charges_are_unresolved(&thread->charges)))
        charges_resolve(&thread->charges, step);
    if (G_UNLIKELY(attributor->spinners.length > 0))
        promote_spinners(attributor);
    if (G_UNLIKELY(step->ends_thread))
        end_thread(attributor, thread);
}

void attribute_steps(void *attributor, const void *steps, size_t size_bytes)
{
    enum { PREFETCH_BYTES = 1024 };
    for (const char *at = steps, *const end = at + size_bytes; at < end;) {
        const struct step *step = (const void *)at;
        __builtin_prefetch(at + PREFETCH_BYTES); /* another core made these */
        at += step_bytes(step);
        attribute_step(attributor, step);
    }
}

void attribute_rest(struct attributor *attributor)
{
    run_timers(attributor, attributor->division.range.to_ns, 0);
    pass_time(attributor, attributor->division.range.to_ns, 0);
    for (uint32_t i = 0; i < attributor->metadata->thread_count; i++)
        end_thread(attributor, &attributor->threads[i]);
    backlog_close(&attributor->backlog);
    attribution_complete(attributor->table);
    g_assert(attributor->alive == 0 && attributor->division.awaiting_others == 0 &&
             attributor->division.busy_weight == 0);
    attributor->table->overlap_ns = attributor->division.overlap_ns;
    attributor->table->unknown_ns = attributor->division.unknown_ns;
}

static void init_process(struct attributor *attributor, uint32_t index)
{
    const struct process_metadata *metadata = &attributor->metadata->processes[index];
    attributor->processes[index] = (struct process_context){
        .metadata = metadata,
        .index = index,
        .event_ns = (double)metadata->cost_ps[EMBER_COST_EVENT] / 1000,
        .spawn_ns = spawn_cost_ns(attributor->metadata, index),
        .team_start.time_ns = -1,
    };
    if (metadata->cost_ps[EMBER_COST_SPAWN] == 0 && attributor->table->estimated_spawn_ns == 0)
        attributor->table->estimated_spawn_ns = attributor->processes[index].spawn_ns;
    set_world_timer(attributor, &attributor->processes[index]);
    set_timer(attributor, metadata->info->end_ns, (struct timer){TIMER_PROCESS_END, index, 0});
}

static void init_thread(struct attributor *attributor, uint32_t index, enum kinship kinship)
{
    const ember_thread_info *info = ember_trace_thread(attributor->metadata->trace, index);
    struct process_context *process = &attributor->processes[info->process];
    struct thread_context *thread = &attributor->threads[index];
    *thread = (struct thread_context){
        .process = process,
        .life = info->id == EMBER_NO_THREAD ? THREAD_ENDED : THREAD_UNBORN,
        .charges = {.division = &attributor->division,
                    .table = attributor->table,
                    .thread = index,
                    .knows_wakeups = (process->metadata->capabilities & CAN_WAKEUPS) != 0},
        .strand = {.thread = index,
                   .kinship = kinship,
                   .team_start = &process->team_start,
                   .sites.creation = attributor->metadata->threads[index].site},
        .among_process.data = thread,
        .among_spinners.data = thread,
    };
}

static bool has_one_thread(const struct model *model)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < model->thread_count; i++)
        count += model->threads[i].purpose != PURPOSE_HELP &&
                 model->threads[i].info->id != EMBER_NO_THREAD;
    return count == 1;
}

struct attributor *attributor_create(struct attribution *table, const struct model *model,
                                     const enum kinship *kinships, const struct graph *graph)
{
    const struct trace_metadata *metadata = model->metadata;
    const ember_trace_info *info = ember_trace_describe(metadata->trace);
    struct attributor *attributor = g_new0(struct attributor, 1);
    attributor->metadata = metadata;
    attributor->graph = graph;
    attributor->table = table;
    attributor->division = (struct division){
        .range = table->options->range,
        .cores = model->cores,
        .gc_rendezvous = metadata_can(metadata, CAN_GC_RENDEZVOUS),
        .keeps_periods = table->options->on_interval != NULL || attribution_has_samples(table),
        .now.time_ns = info->begin_ns,
    };
    attributor->strands.division = &attributor->division;
    attributor->strands.table = table;
    attributor->strands.has_one_thread = has_one_thread(model);
    attributor->strands.least_ns =
        MIN(LEAST_STRAND_NS, (info->end_ns - info->begin_ns) / FINE_STRANDS_A_RUN);
    backlog_init(&attributor->backlog, &attributor->division, table, metadata->process_count);
    attributor->processes = g_new(struct process_context, metadata->process_count);
    for (uint32_t i = 0; i < metadata->process_count; i++)
        init_process(attributor, i);
    attributor->threads = g_new(struct thread_context, metadata->thread_count);
    for (uint32_t i = 0; i < metadata->thread_count; i++)
        init_thread(attributor, i, kinships[i]);
    for (uint32_t i = 0; i < table->samples->stops.count; i++)
        set_timer(attributor, table->samples->stops.items[i].from_ns,
                  (struct timer){TIMER_STOP, i, 0});
    return attributor;
}

void attributor_destroy(struct attributor *attributor)
{
    for (size_t i = 0; i < attributor->timers.count; i++)
        g_free(attributor->timers.items[i].item);
    free(attributor->timers.items);
    for (uint32_t i = 0; i < attributor->metadata->thread_count; i++)
        thread_strand_finish(&attributor->threads[i].strand);
    for (uint32_t i = 0; i < attributor->metadata->process_count; i++)
        g_free(attributor->processes[i].dormant);
    backlog_finish(&attributor->backlog);
    g_free(attributor->threads);
    g_free(attributor->processes);
    g_free(attributor);
}
