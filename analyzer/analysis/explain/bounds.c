/* Cuts a thread's work into pieces, and chooses the line that answers for each. */
#include "analysis/explain/sweep.h"

enum cut {
    CUT_NEVER,
    /* What makes parallel work ends a serial stretch, but may also lie within a parallel share. */
    CUT_IF_ALONE,
    CUT_ALWAYS,
};

/* What an event means for the piece before it. */
struct ending {
    enum cut cut;
    enum loss_kind alone; /* if the event's site is the best line for a serial piece */
    uint32_t site;
    bool sends, meets; /* the site is a message's, or a barrier's */
};

static bool is_loop(uint64_t kind)
{
    return kind == EMBER_REGION_LOOP || kind == EMBER_REGION_SECTIONS;
}

static bool has_line(const struct sweep *sweep, uint64_t site)
{
    return ember_trace_site(sweep->ledger->trace, (uint32_t)site)->line != 0;
}

static struct ending forking(enum cut cut, uint64_t site)
{
    return (struct ending){.cut = cut, .alone = LOSS_SERIAL_BEFORE, .site = (uint32_t)site};
}

static struct ending ending_of_region(uint64_t kind, uint64_t site)
{
    if (kind == EMBER_REGION_PARALLEL)
        return forking(CUT_ALWAYS, site);
    if (is_loop(kind))
        return forking(CUT_IF_ALONE, site);
    return (struct ending){.cut = kind == EMBER_REGION_SINGLE ? CUT_ALWAYS : CUT_NEVER};
}

static struct ending ending_of_wait(uint64_t reason, uint32_t site)
{
    if (reason == EMBER_REASON_BARRIER)
        return (struct ending){.alone = LOSS_SERIAL_UNTIL, .site = site, .meets = true};
    return (struct ending){.site = site, .sends = reason == EMBER_REASON_MESSAGE};
}

static struct ending ending_of(const struct sweep *sweep, const struct change *event)
{
    switch (event->kind) {
    case CHANGE_SPAWN:
        /* A language's thread has a label, which is no place where work is made. */
        return forking(CUT_IF_ALONE,
                       event->transition.role == EMBER_ROLE_THREAD ? 0 : event->transition.site);
    case CHANGE_POST:
        if (event->message.scope != JOB_SCOPE)
            return forking(CUT_IF_ALONE, event->message.site);
        return (struct ending){CUT_ALWAYS, LOSS_SERIAL_UNTIL, event->message.site, true, true};
    case CHANGE_REGION_BEGIN:
        return ending_of_region(event->activity->variety, event->activity->site);
    case CHANGE_WAIT_BEGIN:
        return ending_of_wait(event->activity->variety, event->activity->site);
    case CHANGE_SPAN_BEGIN:
        return (struct ending){.cut = has_line(sweep, event->activity->site) ? CUT_IF_ALONE
                                                                             : CUT_NEVER};
    case CHANGE_SPAN_END: {
        const uint64_t site = event->activity ? event->activity->site : 0;
        return has_line(sweep, site)
                   ? (struct ending){CUT_IF_ALONE, LOSS_SERIAL_INSIDE, (uint32_t)site, false, false}
                   : (struct ending){0};
    }
    case CHANGE_REGION_END: {
        /* A thread's shares of loops that follow each other without a barrier are one piece. */
        const bool ends = event->activity != NULL && !is_loop(event->activity->variety);
        return (struct ending){.cut = ends ? CUT_ALWAYS : CUT_NEVER};
    }
    case CHANGE_RUN:
    case CHANGE_SUSPEND:
    case CHANGE_DONE:
    case CHANGE_JOIN:
    case CHANGE_SYNC:
    case CHANGE_AWAIT:
    case CHANGE_LOOP_CHUNK:
        return (struct ending){.cut = CUT_ALWAYS};
    default:
        return (struct ending){0};
    }
}

static uint32_t first_site(uint32_t best, uint32_t next, uint32_t last)
{
    return best != 0 ? best : next != 0 ? next : last;
}

/* Compilers give the loop of a `parallel for` the line of its `for`, just below the pragma. */
static uint32_t site_of_loop(const struct sweep *sweep, const struct seat *seat, uint32_t site)
{
    const ember_site_info *loop = ember_trace_site(sweep->ledger->trace, site);
    const ember_site_info *team = ember_trace_site(sweep->ledger->trace, seat->task_site);
    const bool combined = loop->line == team->line + 1 && strcmp(loop->file, team->file) == 0;
    return site == 0 || combined ? seat->task_site : site;
}

static void blame_uneven(struct blame *blame, const struct seat *seat, const struct ending *ending)
{
    const uint32_t barrier_site = ending->meets ? ending->site : 0;
    if (seat->kind == PIECE_TASK) {
        blame->uneven = LOSS_UNEVEN_TASKS;
        blame->uneven_site = seat->task_site;
    } else if (seat->kind == PIECE_THREAD) {
        blame->uneven = LOSS_UNEVEN_THREADS;
        blame->uneven_site =
            first_site(barrier_site, seat->facts.thread->site,
                       first_site(seat->recent_site, seat->task_site, seat->stance.site));
    } else {
        blame->uneven = seat->kind == PIECE_CHUNK ? LOSS_UNEVEN_CHUNKS : LOSS_UNEVEN_LOOP;
        blame->uneven_site = first_site(first_site(seat->loop_site, seat->single_site, 0),
                                        barrier_site, seat->task_site);
    }
}

static void blame_alone(struct blame *blame, const struct seat *seat, const struct ending *ending)
{
    const uint32_t inside = seat->kind == PIECE_TASK && seat->fresh ? seat->task_site : 0;
    const uint32_t named = first_site(inside, seat->single_site, 0);
    if (ending->site != 0 && ending->alone != LOSS_NONE && (!ending->meets || named == 0)) {
        blame->alone = ending->alone;
        blame->alone_site = ending->site;
    } else if (named == 0 && seat->recent_site != 0) {
        blame->alone = LOSS_SERIAL_AFTER;
        blame->alone_site = seat->recent_site;
    } else {
        blame->alone = LOSS_SERIAL_INSIDE;
        blame->alone_site = first_site(named, seat->task_site, seat->facts.thread->site);
    }
}

static void settle(struct sweep *sweep, const struct seat *seat, struct piece *piece,
                   const struct ending *ending)
{
    struct blame blame = {
        .thread = seat->thread,
        .message_site = ending->sends ? ending->site : seat->stance.site,
        .spawn_site = seat->spawn_site,
    };
    blame_uneven(&blame, seat, ending);
    blame_alone(&blame, seat, ending);
    if (seat->loop_site != 0 && seat->kind != PIECE_TASK) {
        blame.alone = blame.uneven; /* all of a loop's work fell to one thread */
        blame.alone_site = blame.uneven_site;
    }
    pieces_settle(&sweep->pieces, piece, &blame);
}

static void settle_unplaced(struct sweep *sweep, struct seat *seat, const struct ending *ending)
{
    settle(sweep, seat, &seat->unplaced, ending);
    seat->has_unplaced = false;
}

static void end_piece(struct sweep *sweep, struct seat *seat, const struct change *event,
                      const struct ending *ending)
{
    struct piece *piece = &seat->runner.piece;
    pieces_set_activity(&sweep->pieces, &seat->runner, ACTIVITY_NONE);
    piece->end = meter_moment(&sweep->meter);
    if (piece_owes(piece)) {
        if (seat->has_unplaced)
            settle_unplaced(sweep, seat, &(struct ending){0});
        /* A post without a line is often an arrival at a barrier, whose wait has one. A thread
         * that turns worker is often about to open a region. */
        seat->has_unplaced = event != NULL && ending->site == 0 &&
                             (event->kind == CHANGE_POST || event->kind == CHANGE_WORKER_BEGIN);
        if (seat->has_unplaced)
            seat->unplaced = *piece;
        else
            settle(sweep, seat, piece, ending);
    }
    if (piece->own_ns > 0)
        pieces_remember(&sweep->pieces, piece);
}

/* The cores that stood empty since the last thread joined a team were waiting for this one. */
static void book_waking(struct sweep *sweep, const struct seat *seat)
{
    struct seat *other = (struct seat *)sweep->pieces.newest[ACTIVITY_WORKING];
    if (other == NULL || other->kind != PIECE_SHARE || other->process != seat->process ||
        other->runner.piece.begin_ns < seat->process->fork.time_ns ||
        other->runner.since.plain_ns <= 0)
        return;
    const double lost_ns = other->runner.since.plain_ns;
    other->runner.since.plain_ns = 0;
    ledger_book(sweep->ledger,
                &(struct booking){.loss = LOSS_WAKING,
                                  .site = seat->task_site,
                                  .thread = seat->thread,
                                  .times = 1,
                                  .lost_ns = lost_ns,
                                  .gain_ns = lost_ns / sweep->meter.cores,
                                  .when = sweep_since(sweep, other->runner.piece.begin_ns)});
}

static void begin_piece(struct sweep *sweep, struct seat *seat, const struct thread_state *thread,
                        uint32_t type, struct moment ready)
{
    const struct task *task = thread_task_record(thread);
    const struct activity *region = task != NULL && task->spark ? NULL : thread_own_region(thread);
    const uint64_t region_kind = region != NULL ? region->variety : 0;
    const uint32_t region_site = region ? region->site : 0;

    seat->fresh = type == CHANGE_RUN;
    seat->task_site = task != NULL ? task->site : 0;
    seat->single_site =
        region_kind == EMBER_REGION_SINGLE ? first_site(region_site, seat->task_site, 0) : 0;
    seat->loop_site = is_loop(region_kind) ? site_of_loop(sweep, seat, region_site) : 0;
    if (type == CHANGE_LOOP_CHUNK) {
        seat->kind = PIECE_CHUNK;
        ready = seat->loop;
    } else if (task != NULL && task->role == EMBER_ROLE_IMPLICIT) {
        seat->kind = PIECE_SHARE;
        seat->team_site = task->site;
        if (seat->fresh && seat->process->fork.time_ns >= 0) {
            book_waking(sweep, seat);
            ready = seat->process->fork;
        }
    } else {
        const bool offered = task != NULL && (task->spark || task->role == EMBER_ROLE_SPARK_THREAD);
        seat->kind = offered ? PIECE_TASK : PIECE_THREAD;
    }
    /* What others did while it had no CPU would have gone on beside it. */
    if (seat->kept_off.time_ns != 0 && seat->kind != PIECE_TASK &&
        seat->kept_off.time_ns < ready.time_ns)
        ready = seat->kept_off;
    seat->kept_off = (struct moment){0};
    /* Field by field, as gcc clears the whole with a string instruction that is far slower. */
    struct piece *piece = &seat->runner.piece;
    piece->ready = ready;
    piece->begin_ns = sweep->meter.now_ns;
    piece->own_ns = piece->spawning_ns = piece->tracing_ns = 0;
    piece->owed = (struct slack){0};
    piece->resumed = false;
}

/* What the thread should remember of an event, once the piece before it is settled. */
static void note_event(struct sweep *sweep, struct seat *seat, const struct change *event,
                       const struct ending *ending)
{
    if (ending->alone == LOSS_SERIAL_BEFORE && ending->site != 0)
        seat->recent_site = ending->site;
    if (event->kind != CHANGE_REGION_BEGIN)
        return;
    const uint64_t kind = event->activity->variety;
    if (kind == EMBER_REGION_PARALLEL) {
        seat->process->fork = meter_moment(&sweep->meter);
    } else if (is_loop(kind)) {
        seat->loop = meter_moment(&sweep->meter);
        seat->recent_site = seat->loop_site = site_of_loop(sweep, seat, ending->site);
    }
}

void bounds_follow(struct sweep *sweep, struct seat *seat, const struct thread_state *thread,
                   const struct change *event, enum effort activity, struct moment ready)
{
    const struct ending ending =
        event != NULL ? ending_of(sweep, event) : (struct ending){.cut = CUT_ALWAYS};
    if (seat->has_unplaced && (event == NULL || !event_is_schedulers(event))) {
        const bool tells = ending.meets || (event != NULL && event->kind == CHANGE_REGION_BEGIN);
        settle_unplaced(sweep, seat, tells ? &ending : &(struct ending){0});
    }

    if (seat->runner.activity != ACTIVITY_NONE &&
        (activity == ACTIVITY_NONE || ending.cut == CUT_ALWAYS ||
         (ending.cut == CUT_IF_ALONE &&
          piece_is_alone(&seat->runner.piece, meter_moment(&sweep->meter)))))
        end_piece(sweep, seat, event, &ending);
    if (event != NULL)
        note_event(sweep, seat, event, &ending);
    if (activity != ACTIVITY_NONE && seat->runner.activity == ACTIVITY_NONE)
        begin_piece(sweep, seat, thread, event != NULL ? event->kind : 0, ready);
    if (activity != seat->runner.activity)
        pieces_set_activity(&sweep->pieces, &seat->runner, activity);
    seat->facts.in_piece = activity != ACTIVITY_NONE;
}
