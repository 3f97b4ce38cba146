#include "analysis/explain/strands.h"

#include "base/heap.h"

/* Less work than this beside a strand of a team is only the way to the barrier. */
#define LEAST_TEAM_SHARE 0.01

/* A job of a pool that runs alone for this share of the run is too long, not merely ill timed. */
#define LONG_JOB_SHARE 0.25

/* A strand is put down to imports only if they are nearly all of it. */
#define IMPORTING_SHARE 0.8

/* A smaller part of cores x elapsed is not worth sorting the latest strands for. */
#define LEAST_TAIL_SHARE 1e-6

/* For so long after tasks are made, the threads that will take them may still be waking. */
enum { WAKING_NS = 100000 };

struct blame {
    enum loss_kind kind;
    uint32_t site;
};

static int by_falling_length(const void *left, const void *right)
{
    return EMBER_ORDER(*(const double *)right, *(const double *)left);
}

/* How long the strands since this one was ready would have taken, had the longest gone first. Those
 * that were under way by then stay first. */
static double best_order_ns(const struct strands *strands, const struct strand *strand)
{
    const int64_t ready_ns = strand->ready.time_ns;
    const uint32_t cores = strands->division->cores;
    double lengths[STRANDS_REMEMBERED + 1];
    lengths[0] = strand->own_ns;
    size_t count = 1;
    struct heap loads = {0};
    for (uint64_t back = 1; back <= MIN(strands->ended_count, (uint64_t)STRANDS_REMEMBERED);
         back++) {
        const struct ended_strand *other =
            &strands->ended[(strands->ended_count - back) % STRANDS_REMEMBERED];
        if (other->end_ns <= ready_ns)
            break;
        if (other->begin_ns < ready_ns && loads.count < cores)
            heap_push(&loads, MIN((int64_t)other->own_ns, other->end_ns - ready_ns), NULL);
        else
            lengths[count++] = other->own_ns;
    }
    qsort(lengths, count, sizeof *lengths, by_falling_length);

    for (size_t i = 0; i < count; i++) {
        const bool full = loads.count > 0 && loads.count >= cores;
        const int64_t from_ns = full ? heap_pop(&loads).key : 0;
        heap_push(&loads, from_ns + (int64_t)lengths[i], NULL);
    }
    int64_t longest_ns = 0;
    for (size_t i = 0; i < loads.count; i++)
        longest_ns = MAX(longest_ns, loads.items[i].key);
    free(loads.items);
    return (double)longest_ns;
}

/* The part of what a strand owes that a better order would have saved. */
static double braking_ns(const struct strands *strands, const struct strand *strand, double owed_ns)
{
    const struct range *range = &strands->division->range;
    const double cores = strands->division->cores;
    const double work_ns = strand->end.worked_ns - strand->ready.worked_ns;
    const double late_ns = (double)(strand->begin_ns - strand->ready.time_ns);
    const double capacity_ns = cores * (double)(range->to_ns - range->from_ns);
    if (late_ns <= 0 || owed_ns < LEAST_TAIL_SHARE * capacity_ns ||
        cores * strand->own_ns - work_ns >= owed_ns)
        return 0;
    const double unavoidable_ns = MAX(cores * best_order_ns(strands, strand) - work_ns, 0);
    return CLAMP(owed_ns - unavoidable_ns, 0, MIN(owed_ns, cores * late_ns));
}

static uint32_t either(uint32_t site, uint32_t fallback)
{
    return site != 0 ? site : fallback;
}

/* If other work went on beside the strand: the line that split the work. */
static struct blame blame_uneven(const struct thread_strand *own, struct boundary boundary)
{
    const struct strand_origin *origin = &own->origin;
    const uint32_t barrier_site = boundary.flags & BOUNDARY_MEETS ? boundary.site : 0;
    if (origin->kind == STRAND_OF_TASK)
        return (struct blame){LOSS_UNEVEN_TASKS, origin->task_site};
    if (origin->kind == STRAND_OF_THREAD)
        return (struct blame){
            LOSS_UNEVEN_THREADS,
            either(either(barrier_site, own->sites.creation),
                   either(own->sites.recent, either(origin->task_site, own->sites.current)))};
    return (struct blame){origin->kind == STRAND_OF_CHUNK ? LOSS_UNEVEN_CHUNKS : LOSS_UNEVEN_LOOP,
                          either(either(origin->loop_site, origin->single_site),
                                 either(barrier_site, origin->task_site))};
}

/* If nothing went on beside the strand: the line nearest to its code. */
static struct blame blame_serial(const struct thread_strand *own, struct boundary boundary)
{
    const struct strand_origin *origin = &own->origin;
    if (origin->loop_site != 0 && origin->kind != STRAND_OF_TASK)
        return blame_uneven(own, boundary); /* all of a loop's work fell to one thread */
    const bool is_whole_task = origin->kind == STRAND_OF_TASK && own->began_with_task;
    const uint32_t inside = either(is_whole_task ? origin->task_site : 0, origin->single_site);
    if (boundary.site != 0 && boundary.serial != LOSS_NONE &&
        (!(boundary.flags & BOUNDARY_MEETS) || inside == 0))
        return (struct blame){boundary.serial, boundary.site};
    if (inside == 0 && own->sites.recent != 0)
        return (struct blame){LOSS_SERIAL_AFTER, own->sites.recent};
    return (struct blame){LOSS_SERIAL_INSIDE,
                          either(inside, either(origin->task_site, own->sites.creation))};
}

/* Plain threads leave no sign of how their work was split, but their kinship tells something. */
static struct blame blame_plain(const struct strands *strands, const struct thread_strand *own,
                                const struct strand *strand, struct blame usual, bool alone)
{
    const struct range *range = &strands->division->range;
    const bool fed_pool = strand->owed.jobless_ns > idle_total_ns(&strand->owed) / 2;
    if (own->origin.kind != STRAND_OF_THREAD || own->origin.loop_site != 0)
        return usual;
    if (own->origin.awaited != LOSS_NONE)
        return (struct blame){own->awaited != LOSS_NONE ? own->awaited : own->origin.awaited, 0};
    const struct thread_samples *known = &strands->table->samples->threads[own->thread];
    const bool is_long_job =
        own->kinship == KIN_POOL &&
        strand->own_ns > LONG_JOB_SHARE * (double)(range->to_ns - range->from_ns);
    if ((double)(known->imported_ns - strand->begin_ns) >
        IMPORTING_SHARE * (double)(strand->end.time_ns - strand->begin_ns))
        return (struct blame){LOSS_IMPORTING, 0};
    if (known->awaited_loss != LOSS_NONE && !(alone && is_long_job))
        return (struct blame){known->awaited_loss, 0};
    if (own->kinship == KIN_NONE)
        return strands->has_one_thread && alone ? (struct blame){LOSS_ONE_THREAD, usual.site}
               : fed_pool && !alone             ? (struct blame){LOSS_SLOW_FEEDER, 0}
                                                : usual;
    if (alone &&
        (usual.kind == LOSS_SERIAL_UNTIL || (own->sites.creation == 0 && known->pool == NULL)))
        return usual; /* a step for one thread between barriers, or the main thread's own work */
    if (alone && !is_long_job && (fed_pool || own->kinship == KIN_IN_TURN))
        return (struct blame){LOSS_IN_TURN, own->kinship == KIN_IN_TURN ? own->sites.creation : 0};
    if (alone && !is_long_job)
        return usual;
    /* The line that starts a pool is not the one that splits its work. */
    return (struct blame){LOSS_UNEVEN_THREADS, fed_pool && attribution_has_samples(strands->table)
                                                   ? 0
                                               : alone ? own->sites.creation
                                                       : usual.site};
}

static void add_loss(const struct strands *strands, struct loss *loss, const struct idle_time *idle,
                     struct blame blame, double lost_ns)
{
    if (lost_ns <= 0)
        return;
    loss->kind = blame.kind;
    loss->site = blame.site;
    loss->lost_ns = lost_ns;
    loss->gain_ns = lost_ns / strands->division->cores;
    attribution_add(strands->table, loss, idle);
}

/* In a parallel region, the others reach the barrier at once if the code is one thread's alone. If
 * they first do even a little, they had shares of it. */
static bool had_small_shares_beside(const struct thread_strand *own, const struct strand *strand)
{
    return own->origin.kind == STRAND_OF_TEAM && own->origin.single_site == 0 &&
           strand_work_beside_ns(strand, strand->end) >
               MAX(LEAST_TEAM_SHARE * strand->own_ns, WAKING_NS);
}

/* Splits the idle time that an ended strand owes among its causes. */
static void split_by_cause(const struct strands *strands, const struct thread_strand *own,
                           const struct strand *strand, struct boundary boundary)
{
    const struct range *range = &strands->division->range;
    const int64_t end_ns = CLAMP(strand->end.time_ns, range->from_ns, range->to_ns);
    const double length_ns = (double)(strand->end.time_ns - strand->begin_ns);
    const struct idle_time *owed = &strand->owed;
    const double all_ns = idle_total_ns(owed);
    const struct blame uneven = blame_uneven(own, boundary);
    struct loss loss = {
        .thread = own->thread,
        .when = {CLAMP(MAX(strand->begin_ns, end_ns - (int64_t)all_ns), range->from_ns, end_ns),
                 end_ns},
        .own_ns = strand->own_ns,
        .beside_ns = strand_work_beside_ns(strand, strand->end),
        .strand_begin_ns = strand->begin_ns,
        .resumed = strand->resumed,
    };

    /* While the strand was itself in the runtime or the recorder, the others waited for those. */
    const double tracing = strand->tracing_ns / MAX(length_ns, strand->own_ns + 1);
    const double spawning = strand->spawning_ns / MAX(length_ns, strand->own_ns + 1);
    double real = 1 - tracing - spawning;
    add_loss(strands, &loss, owed, (struct blame){LOSS_EVENTS, 0}, all_ns * tracing);
    add_loss(strands, &loss, owed, (struct blame){LOSS_SCHEDULING, own->sites.spawn},
             all_ns * spawning);
    if (length_ns < (double)strands->least_ns && owed->message_ns == 0 &&
        !strands->has_one_thread) {
        add_loss(strands, &loss, owed, (struct blame){LOSS_SCHEDULING, uneven.site}, all_ns * real);
        return;
    }

    /* But for its waits for a lock, the strand would have ended that much sooner. */
    const double locked_ns = MIN(all_ns * real, (strands->division->cores - 1) * strand->locked_ns);
    if (locked_ns > 0) {
        struct loss late = {.thread = own->thread, .stack = strand->lock.stack, .when = loss.when};
        add_loss(strands, &late, owed, (struct blame){strand->lock.loss, strand->lock.site},
                 locked_ns);
        real = locked_ns < all_ns * real ? real - locked_ns / all_ns : 0;
    }

    loss.count = 1;
    const uint32_t send_site = boundary.flags & BOUNDARY_SENDS ? boundary.site : own->sites.current;
    add_loss(strands, &loss, owed, (struct blame){LOSS_LATE_SENDER, send_site},
             owed->message_ns * real);
    const double rest_ns = (owed->plain_ns + owed->predecessor_ns) * real;
    if (rest_ns <= 0)
        return;
    const bool alone =
        strand_is_alone(strand, strand->end) && !had_small_shares_beside(own, strand);
    const bool movable = uneven.kind == LOSS_UNEVEN_TASKS || uneven.kind == LOSS_UNEVEN_CHUNKS;
    const double late_ns = alone || !movable ? 0 : braking_ns(strands, strand, rest_ns);
    const double kept = real * (1 - late_ns / rest_ns);
    add_loss(strands, &loss, owed, (struct blame){LOSS_LATE_TAIL, uneven.site}, late_ns);
    add_loss(strands, &loss, owed, (struct blame){LOSS_PREDECESSOR, uneven.site},
             owed->predecessor_ns * kept);
    const double excess_ns = (strands->division->cores - 1) * strand->own_ns - loss.beside_ns;
    if (!alone && !movable && owed->jobless_ns == 0)
        loss.delayed_ns = MAX(owed->plain_ns * kept - MAX(excess_ns, 0), 0);
    add_loss(strands, &loss, owed,
             blame_plain(strands, own, strand, alone ? blame_serial(own, boundary) : uneven, alone),
             owed->plain_ns * kept);
}

static void settle_unplaced(const struct strands *strands, struct thread_strand *own,
                            struct boundary boundary)
{
    split_by_cause(strands, own, &own->unplaced, boundary);
    idle_clear(&own->unplaced.owed);
    own->has_unplaced = false;
}

static inline void leave_list(struct strands *strands, struct thread_strand *own)
{
    if (idle_total_ns(&own->idle) > 0)
        idle_move(own->older != NULL ? &own->older->idle : &own->current.owed, &own->idle);
    *(own->older != NULL ? &own->older->newer : &strands->oldest[own->state]) = own->newer;
    *(own->newer != NULL ? &own->newer->older : &strands->newest[own->state]) = own->older;
    own->state = STRAND_NONE;
}

static inline void join_list(struct strands *strands, struct thread_strand *own,
                             enum strand_state state)
{
    own->older = strands->newest[state];
    own->newer = NULL;
    *(own->older != NULL ? &own->older->newer : &strands->oldest[state]) = own;
    strands->newest[state] = own;
    own->state = state;
}

/* Serial and parallel steps may alternate faster than samples come. Only a sample that was taken
 * while cores stood empty shows which of the two they waited for. */
static void note_awaited(const struct strands *strands, struct thread_strand *own)
{
    const struct sample_list *list = &strands->table->samples->threads[own->thread].running;
    for (uint32_t i = 0; i < own->current.owed.period_count; i++) {
        const struct interval when = idle_period(&own->current.owed, i)->when;
        for (uint32_t k = sample_list_after(list, when.from_ns);
             k < list->count && list->items[k].time_ns <= when.to_ns; k++)
            if (list->items[k].awaited != LOSS_NONE &&
                (list->items[k].awaited != LOSS_LONG_TASK ||
                 list->items[k].time_ns < when.to_ns - WAKING_NS))
                own->awaited = list->items[k].awaited;
    }
}

static inline void end_strand(struct strands *strands, struct thread_strand *own,
                              struct boundary boundary)
{
    struct strand *strand = &own->current;
    leave_list(strands, own);
    if (idle_total_ns(&strand->owed) > 0) {
        g_assert(!own->has_unplaced);
        strand->end = strands->division->now;
        if (own->origin.awaited != LOSS_NONE)
            note_awaited(strands, own);
        own->has_unplaced = (boundary.flags & BOUNDARY_LINE_FOLLOWS) != 0;
        if (own->has_unplaced) {
            own->unplaced = *strand;
            strand->owed.earlier = NULL;
        } else {
            split_by_cause(strands, own, strand, boundary);
        }
        idle_clear(&strand->owed);
    }
    strands_remember(strands, strand);
}

/* The cores that stood idle since the previous thread joined the team were waiting for this one. */
static void blame_waking(const struct strands *strands, const struct thread_strand *own)
{
    struct thread_strand *other = strands->newest[STRAND_WORKING];
    if (other == NULL || other->origin.kind != STRAND_OF_TEAM ||
        other->team_start != own->team_start || other->current.begin_ns < own->team_start->time_ns)
        return;
    struct loss loss = {.thread = own->thread,
                        .count = 1,
                        .when = division_since(strands->division, other->current.begin_ns)};
    add_loss(strands, &loss, NULL, (struct blame){LOSS_WAKING, own->origin.task_site},
             other->idle.plain_ns);
    other->idle.plain_ns = 0;
    if (idle_total_ns(&other->idle) == 0)
        idle_clear(&other->idle);
}

static inline void begin_strand(const struct strands *strands, struct thread_strand *own,
                                const struct step *step, struct moment ready)
{
    own->origin = own->next_origin;
    own->began_with_task = step->kind == CHANGE_RUN;
    if (step->kind == CHANGE_LOOP_CHUNK) {
        own->origin.kind = STRAND_OF_CHUNK;
        ready = own->loop_start;
    } else if (own->origin.kind == STRAND_OF_TEAM) {
        own->sites.team = own->origin.task_site;
        if (own->began_with_task && own->team_start->time_ns >= 0) {
            blame_waking(strands, own);
            ready = *own->team_start;
        }
    }
    /* What others did while it had no CPU would have gone on beside it. */
    if (own->preempted_since.time_ns != 0) {
        if (own->origin.kind != STRAND_OF_TASK && own->preempted_since.time_ns < ready.time_ns)
            ready = own->preempted_since;
        own->preempted_since = (struct moment){0};
    }
    strand_start(&own->current, ready, strands->division->now.time_ns);
}

/* Remembers the parallel work that a step makes, once the strand before it has been blamed. */
static inline void note_fork(const struct strands *strands, struct thread_strand *own,
                             const struct step *step)
{
    own->sites.recent = either(step->boundary.site, own->sites.recent);
    if (step->boundary.flags & BOUNDARY_OPENS_TEAM) {
        *own->team_start = strands->division->now;
    } else if (step->boundary.flags & BOUNDARY_OPENS_LOOP) {
        own->loop_start = strands->division->now;
        own->sites.recent = own->origin.loop_site = step->site;
    }
}

void strands_follow_any(struct strands *strands, struct thread_strand *own, const struct step *step,
                        enum strand_state state, struct moment ready)
{
    const enum cut cut = step->boundary.cut;
    if (G_UNLIKELY(own->has_unplaced) && (!step->from_outside || cut != CUT_NEVER ||
                                          (state == STRAND_NONE && own->state != state))) {
        const bool gives_line = step->boundary.flags & (BOUNDARY_MEETS | BOUNDARY_OPENS_REGION);
        settle_unplaced(strands, own, gives_line ? step->boundary : (struct boundary){0});
    }
    if (own->state != STRAND_NONE &&
        (state == STRAND_NONE || cut == CUT_ALWAYS ||
         (cut == CUT_IF_ALONE && strand_is_alone(&own->current, strands->division->now))))
        end_strand(strands, own, step->boundary);
    if (step->boundary.serial == LOSS_SERIAL_BEFORE)
        note_fork(strands, own, step);

    if (state != own->state) {
        if (own->state == STRAND_NONE)
            begin_strand(strands, own, step, ready);
        else
            leave_list(strands, own);
        join_list(strands, own, state);
    }
    /* While no strand works, the free cores wait for whatever holds the strands up. */
    struct thread_strand *newest = strands->newest[STRAND_WORKING];
    strands->division->idle = newest != NULL ? &newest->idle : NULL;
}

void thread_strand_finish(struct thread_strand *own)
{
    idle_clear(&own->idle);
    idle_clear(&own->current.owed);
    idle_clear(&own->unplaced.owed);
}

int64_t strands_oldest_ns(const struct strands *strands)
{
    const struct thread_strand *oldest = strands->oldest[STRAND_WORKING] != NULL
                                             ? strands->oldest[STRAND_WORKING]
                                             : strands->oldest[STRAND_HELD_UP];
    return oldest != NULL ? oldest->current.begin_ns : INT64_MAX;
}
