/* Follows the model by time, and keeps the clock: events, and what happens without one. */
#include "analysis/explain/sweep.h"

enum {
    /* Handing work to another thread takes about this long, so no shorter piece can gain by it. */
    LEAST_PIECE_NS = 2000,
    /* Nothing going on for longer than this is no delay in waking. */
    LONGEST_WAKING_NS = 1000000,
};

/* These leave a working thread as it is. */
#define STEADY_CHANGES                                                                             \
    (CHANGE_BIT(SPAWN) | CHANGE_BIT(JOIN) | CHANGE_BIT(SYNC) | CHANGE_BIT(DISCARD) |               \
     CHANGE_BIT(POST) | CHANGE_BIT(AWAIT) | CHANGE_BIT(LOOP_CHUNK) | CHANGE_BIT(COUNTER) |         \
     DEPENDENCE_CHANGES)

struct timer {
    enum { TIMER_THREAD_END, TIMER_PROCESS_END, TIMER_WORLD, TIMER_READY } kind;
    uint32_t index; /* of a thread or a process */
    uint64_t task;
};

static void set_timer(struct sweep *sweep, int64_t time_ns, struct timer timer)
{
    heap_push(&sweep->timers, time_ns, g_memdup2(&timer, sizeof timer));
}

static void book_totals(struct sweep *sweep, int64_t from_ns, uint32_t thread)
{
    struct meter *meter = &sweep->meter;
    struct booking booking = {.thread = thread, .times = 1, .when = sweep_since(sweep, from_ns)};
    if (meter->no_thread_ns > 0) {
        booking.loss = LOSS_NO_THREAD;
        booking.site = sweep->spawn_site;
        booking.lost_ns = meter->no_thread_ns;
        booking.gain_ns = booking.lost_ns / meter->cores;
        ledger_book(sweep->ledger, &booking);
    }
    if (meter->quiet_ns > 0) {
        const int64_t longest_ns =
            MIN(LONGEST_WAKING_NS, (meter->range.to_ns - meter->range.from_ns) / 100);
        const bool waking = sweep->expecting_company > 0 || meter->now_ns - from_ns <= longest_ns;
        booking.loss = sweep->outside_main > 0 ? LOSS_START_AND_EXIT
                       : sweep->alive == 0 || sweep->model->metadata->unseen.any_missing
                           ? LOSS_MISSING
                       : waking ? LOSS_WAKING
                                : LOSS_ASLEEP;
        booking.site = booking.loss == LOSS_WAKING ? sweep->seats[thread].recent_site : 0;
        booking.lost_ns = meter->quiet_ns;
        booking.gain_ns = booking.lost_ns / meter->cores;
        ledger_book(sweep->ledger, &booking);
    }
    meter->no_thread_ns = meter->quiet_ns = 0;
}

/* `thread` is the one that does something next. */
static inline void pass_time(struct sweep *sweep, int64_t to_ns, uint32_t thread)
{
    const int64_t from_ns = sweep->meter.now_ns;
    if (G_UNLIKELY(sweep->meter.demand[CLAIM_UNKNOWN] > 0))
        sweep->ledger->unknown_ns += (double)range_overlap_ns(&sweep->meter.range, from_ns, to_ns);
    meter_advance(&sweep->meter, to_ns);
    if (G_UNLIKELY(sweep->meter.no_thread_ns + sweep->meter.quiet_ns > 0))
        book_totals(sweep, from_ns, thread);
}

static void open_seat(struct sweep *sweep, struct seat *seat)
{
    const struct model_thread *thread = seat->facts.thread;
    seat->alive = true;
    seat->caught_up_ns = sweep->meter.now_ns;
    seat->loop = meter_moment(&sweep->meter);
    sweep->alive++;
    g_queue_push_tail_link(&seat->process->seats, &seat->among_process);
    if (!sweep->model->metadata->threads[seat->thread].ended)
        set_timer(sweep, thread->life.to_ns, (struct timer){TIMER_THREAD_END, seat->thread, 0});
}

static void close_seat(struct sweep *sweep, struct seat *seat)
{
    if (!seat->alive)
        return;
    seat_catch_up(sweep, seat);
    bounds_follow(sweep, seat, NULL, NULL, ACTIVITY_NONE, meter_moment(&sweep->meter));
    seat->alive = false;
    seat->over = true;
    seat->wanted = (struct stance){.activity = ACTIVITY_NONE};
    seat_take_stance(sweep, seat);
    if (seat->condition.lost_ns > 0)
        seat_resolve_condition(sweep, seat, NULL, NULL);
    sweep->alive--;
    g_queue_unlink(&seat->process->seats, &seat->among_process);
}

static void set_world_timer(struct sweep *sweep, uint32_t index)
{
    const struct sweep_process *process = &sweep->processes[index];
    const GArray *stops = process->metadata->world_stops;
    if (process->next_stop == stops->len)
        return;
    const struct interval stop = g_array_index(stops, struct interval, process->next_stop);
    set_timer(sweep, process->stopped ? stop.to_ns : stop.from_ns,
              (struct timer){TIMER_WORLD, index, 0});
}

static void stop_or_start_world(struct sweep *sweep, uint32_t index)
{
    struct sweep_process *process = &sweep->processes[index];
    process->next_stop += process->stopped;
    process->stopped = !process->stopped;
    sweep->meter.world_stops += process->stopped ? 1 : UINT32_MAX;
    for (GList *link = process->seats.head; link != NULL; link = link->next) {
        seat_catch_up(sweep, link->data);
        seat_take_stance(sweep, link->data);
    }
    set_world_timer(sweep, index);
}

/* A thread's events at the instant of its end still count, so a timer waits for a later time. */
static void run_timers(struct sweep *sweep, int64_t until_ns, uint32_t thread)
{
    while (sweep->timers.count > 0 && sweep->timers.items[0].key < until_ns) {
        const struct heap_entry entry = heap_pop(&sweep->timers);
        g_autofree struct timer *timer = entry.item;
        pass_time(sweep, entry.key, thread);
        if (timer->kind == TIMER_THREAD_END)
            close_seat(sweep, &sweep->seats[timer->index]);
        else if (timer->kind == TIMER_PROCESS_END)
            pool_forget(&sweep->pool, timer->index);
        else if (timer->kind == TIMER_WORLD)
            stop_or_start_world(sweep, timer->index);
        else
            pool_release(&sweep->pool, timer->index, timer->task);
    }
}

/* A spinner's wait is over once all that was under way when it lost its CPU has ended. */
static void promote_spinners(struct sweep *sweep)
{
    const struct runner *oldest = sweep->pieces.oldest[ACTIVITY_WORKING];
    if (oldest == NULL)
        oldest = sweep->pieces.oldest[ACTIVITY_HELD_UP];
    for (struct seat *seat; (seat = g_queue_peek_head(&sweep->spinners)) != NULL;) {
        if (oldest != NULL && oldest->piece.begin_ns <= seat->stance_ns)
            break;
        seat_catch_up(sweep, seat);
        seat->wanted.claim = CLAIM_PREEMPTED;
        seat_take_stance(sweep, seat);
    }
}

static void spawn(struct sweep *sweep, struct seat *seat, const struct thread_state *thread,
                  const struct change *event)
{
    if (event->transition.role != EMBER_ROLE_TASK)
        return;
    seat->facts.spawn_ns = thread->now_ns;
    if (!event->transition.spark)
        return;
    sweep->spawn_site = seat->spawn_site = event->transition.site;
    seat->spawn_debt_ns += seat->process->spawn_ns;

    const uint64_t id = event->transition.id;
    const int64_t ready_ns = sweep->graph ? graph_ready_ns(sweep->graph, thread->process, id) : 0;
    const bool blocked = ready_ns > sweep->meter.now_ns;
    pool_add(&sweep->pool, thread->process, id, blocked);
    if (blocked && ready_ns != INT64_MAX)
        set_timer(sweep, ready_ns, (struct timer){TIMER_READY, thread->process, id});
}

static void count_piece(struct sweep *sweep, const struct thread_state *thread, uint32_t site)
{
    *ledger_pieces(sweep->ledger, site) += range_holds(&sweep->meter.range, thread->now_ns);
}

static struct moment start_task(struct sweep *sweep, struct seat *seat,
                                const struct thread_state *thread, uint64_t id)
{
    const struct task *task = thread_task_record(thread);
    if (task != NULL && task->spark) {
        seat->recent_site = task->site;
        if (task->fate_ns == thread->now_ns)
            count_piece(sweep, thread, task->site);
    }
    return pool_take(&sweep->pool, thread->process, id, task != NULL && !task->spawned);
}

static void start_collection(struct sweep *sweep, struct seat *seat,
                             const struct thread_state *thread, const struct change *event)
{
    if (event->activity == NULL || event->activity->variety == EMBER_SCOPE_HELPER)
        return;
    seat->process->gc_site = event->activity->site;
    if (range_holds(&sweep->meter.range, thread->now_ns))
        ledger_book(sweep->ledger, &(struct booking){.loss = LOSS_GC,
                                                     .site = seat->process->gc_site,
                                                     .thread = seat->thread,
                                                     .times = 1});
}

/* What an event means for the tasks and the sites. Returns when a task that it starts was ready. */
static struct moment note_event(struct sweep *sweep, struct seat *seat,
                                const struct thread_state *thread, const struct change *event)
{
    switch (event->kind) {
    case CHANGE_SPAWN:
        spawn(sweep, seat, thread, event);
        break;
    case CHANGE_RUN:
        return start_task(sweep, seat, thread, event->transition.id);
    case CHANGE_DISCARD:
        pool_take(&sweep->pool, thread->process, event->transition.id, true);
        break;
    case CHANGE_WAKE:
        parked_wake(sweep, thread->process, event->transition.id);
        break;
    case CHANGE_GC_BEGIN:
        start_collection(sweep, seat, thread, event);
        break;
    case CHANGE_LOCK_HOLDER:
        seat->holder_site = event->holder.site;
        break;
    case CHANGE_CPU:
        seat->cpus |= thread->cpu >= 0 ? UINT64_C(1) << thread->cpu % 64 : 0;
        break;
    case CHANGE_GAP_END:
        pool_forget(&sweep->pool, thread->process);
        break;
    default:
        break;
    }
    return meter_moment(&sweep->meter);
}

static void follow_suspensions(struct sweep *sweep, struct seat *seat,
                               const struct thread_state *thread, const struct change *event,
                               const struct piece *ended)
{
    if (event->kind == CHANGE_RUN) {
        parked_remove(sweep, seat, thread->process, event->transition.id);
    } else if (event->kind == CHANGE_SUSPEND && event->activity != NULL) {
        /* By a tie or a skew, it may be running elsewhere already. */
        const struct task *task = event->activity->task;
        if (task != NULL && !task->done && task->open_runs == 0)
            parked_add(sweep, seat, task, event->transition.reason, ended);
    }
}

/* Brings the clock and the seat up to the thread's time. NULL if the thread has no seat. */
static inline struct seat *arrive(struct sweep *sweep, const struct thread_state *thread)
{
    struct seat *seat = &sweep->seats[thread->index];
    if (G_UNLIKELY(sweep->timers.count > 0 && sweep->timers.items[0].key < thread->now_ns))
        run_timers(sweep, thread->now_ns, thread->index);
    if (seat->over)
        return NULL;
    pass_time(sweep, thread->now_ns, thread->index);
    if (G_UNLIKELY(!seat->alive))
        open_seat(sweep, seat);
    seat_catch_up(sweep, seat);
    return seat;
}

static void enter_phase(struct sweep *sweep, const struct thread_state *thread, uint64_t phase)
{
    struct sweep_process *process = &sweep->processes[thread->process];
    run_timers(sweep, thread->now_ns, thread->index);
    pass_time(sweep, thread->now_ns, thread->index);
    sweep->outside_main -= process->outside_main;
    process->outside_main = phase != EMBER_PHASE_MUT &&
                            change_among(&process->metadata->info->type_set, CHANGE_BIT(RUN));
    sweep->outside_main += process->outside_main;
}

static void on_event(void *user, const struct thread_state *thread, const struct change *event)
{
    struct sweep *sweep = user;
    if (G_UNLIKELY(event->kind == CHANGE_PHASE))
        enter_phase(sweep, thread, event->phase);
    struct seat *seat = arrive(sweep, thread);
    if (seat == NULL)
        return;
    if (!event_is_schedulers(event))
        seat->event_debt_ns += seat->process->event_ns;

    const struct moment ready = note_event(sweep, seat, thread, event);
    const bool steady = change_is(event, STEADY_CHANGES) && seat->wanted.claim == CLAIM_WORK &&
                        thread->state == STATE_RUNNING;
    if (!steady) {
        const bool promoted = seat->wanted.claim == CLAIM_PREEMPTED;
        stance_find(&seat->wanted, thread, &seat->facts);
        if (promoted && thread->state == STATE_PREEMPTED)
            seat->wanted.claim = CLAIM_PREEMPTED;
    }

    if (G_UNLIKELY(sweep->parked != NULL)) {
        const struct piece ended = seat->runner.piece;
        bounds_follow(sweep, seat, thread, event, seat->wanted.activity, ready);
        follow_suspensions(sweep, seat, thread, event, &ended);
    } else {
        bounds_follow(sweep, seat, thread, event, seat->wanted.activity, ready);
    }
    if (event->kind == CHANGE_LOOP_CHUNK)
        count_piece(sweep, thread, seat->wanted.site);
    if (!steady)
        seat_take_stance(sweep, seat);
    if (G_UNLIKELY(seat->condition.lost_ns > 0))
        seat_resolve_condition(sweep, seat, thread, event);
    if (G_UNLIKELY(sweep->spinners.length > 0))
        promote_spinners(sweep);
    if (G_UNLIKELY(thread->ended))
        close_seat(sweep, seat);
}

static void on_resume(void *user, const struct thread_state *thread)
{
    struct sweep *sweep = user;
    if (!sweep->seats[thread->index].alive)
        return;
    struct seat *seat = arrive(sweep, thread);
    if (seat == NULL)
        return;
    stance_find(&seat->wanted, thread, &seat->facts);
    bounds_follow(sweep, seat, thread, NULL, seat->wanted.activity, meter_moment(&sweep->meter));
    seat_take_stance(sweep, seat);
}

static struct sweep *sweep_create(struct ledger *ledger, const struct model *model,
                                  struct range range, const struct graph *graph)
{
    const struct trace_metadata *metadata = model->metadata;
    const ember_trace_info *info = ember_trace_describe(metadata->trace);
    struct sweep *sweep = g_new0(struct sweep, 1);
    sweep->model = model;
    sweep->graph = graph;
    sweep->ledger = ledger;
    sweep->meter.range = range;
    sweep->meter.cores = model->cores;
    sweep->meter.gathers = change_among(&info->type_set, CHANGE_BIT(GC_REQUEST));
    sweep->meter.now_ns = info->begin_ns;
    sweep->pieces.meter = &sweep->meter;
    sweep->pieces.ledger = ledger;
    sweep->parked =
        change_among(&info->type_set, CHANGE_BIT(SUSPEND)) ? parked_table_create() : NULL;
    pool_init(&sweep->pool, &sweep->meter, metadata->process_count);

    sweep->processes = g_new0(struct sweep_process, metadata->process_count);
    for (uint32_t i = 0; i < metadata->process_count; i++) {
        const struct process_metadata *process = &metadata->processes[i];
        sweep->processes[i] = (struct sweep_process){
            .metadata = process,
            .event_ns = (double)process->cost_ps[EMBER_COST_EVENT] / 1000,
            .spawn_ns = spawn_cost_ns(metadata, i),
            .fork.time_ns = -1,
        };
        if (process->cost_ps[EMBER_COST_EVENT] != 0) /* so its times are a real machine's */
            sweep->pieces.least_ns = LEAST_PIECE_NS;
        set_world_timer(sweep, i);
        set_timer(sweep, process->info->end_ns, (struct timer){TIMER_PROCESS_END, i, 0});
    }

    sweep->seats = g_new0(struct seat, model->thread_count);
    for (uint32_t i = 0; i < model->thread_count; i++) {
        struct seat *seat = &sweep->seats[i];
        const struct model_thread *thread = &model->threads[i];
        seat->thread = i;
        seat->process = &sweep->processes[thread->info->process];
        seat->over = thread->info->id == EMBER_NO_THREAD;
        seat->among_process.data = seat->among_spinners.data = seat;
        seat->facts = (struct stance_facts){.metadata = metadata, .thread = thread, .spawn_ns = -1};
        seat->runner.activity = seat->wanted.activity = seat->stance.activity = ACTIVITY_NONE;
    }
    return sweep;
}

static void sweep_destroy(struct sweep *sweep)
{
    for (size_t i = 0; i < sweep->timers.count; i++)
        g_free(sweep->timers.items[i].item);
    free(sweep->timers.items);
    g_clear_pointer(&sweep->parked, g_hash_table_unref);
    pool_finish(&sweep->pool);
    g_free(sweep->seats);
    g_free(sweep->processes);
    g_free(sweep);
}

static bool find_helpers(struct sweep *sweep, GError **error)
{
    ember_batch *batch = ember_batch_create();
    bool done = batch != NULL || error_set(error, ERROR_FAILED, "out of memory");
    for (uint32_t i = 0; done && i < sweep->model->thread_count; i++)
        done = stance_find_helper(&sweep->seats[i].facts, batch, error);
    ember_batch_destroy(batch);
    return done;
}

static void end_sweep(struct sweep *sweep)
{
    run_timers(sweep, sweep->meter.range.to_ns, 0);
    pass_time(sweep, sweep->meter.range.to_ns, 0);
    for (uint32_t i = 0; i < sweep->model->thread_count; i++)
        close_seat(sweep, &sweep->seats[i]);
    if (sweep->parked != NULL)
        parked_remove_all(sweep);
}

struct summary *sweep_trace(struct ledger *ledger, const struct trace_metadata *metadata,
                            const struct explain_options *options, const struct graph *graph,
                            GError **error)
{
    /* The cores, and which threads are dormant, must be known first. They are the same for every
     * range, and an empty one reads only as much as they need. */
    struct model_options fold = {.range = range_of(metadata->trace, 0, 0), .cores = options->cores};
    struct model *census = model_create(metadata, &fold, error);
    if (census == NULL)
        return NULL;
    struct sweep *sweep = sweep_create(ledger, census, options->range, graph);
    const bool empty = options->range.to_ns == options->range.from_ns;
    fold = (struct model_options){
        .range = options->range,
        .cores = census->cores,
        .order = WALK_BY_TIME,
        .from_the_start = true,
        .observers =
            &(struct observer){
                .user = sweep, .wants = ALL_CHANGES, .change = on_event, .resume = on_resume},
        .observer_count = !empty,
        .progress = options->progress,
    };
    struct summary *summary =
        find_helpers(sweep, error) ? summary_create(metadata, &fold, error) : NULL;
    if (summary != NULL && !empty)
        end_sweep(sweep);
    sweep_destroy(sweep);
    model_destroy(census);
    return summary;
}
