#include "record/drain/thread_set.h"

#include <errno.h>
#include <sys/mman.h>

/* A thread that ends sooner than this is not worth the 200 us that switch records take to set up.
 */
#define WATCH_AGE_NS EMBER_MS
#define PROBATION_NS (100 * EMBER_MS)

#define EACH_THREAD(thread, set)                                                                   \
    for (struct ember_thread_drain * (thread) = (set)->first; (thread) != NULL;                    \
         (thread) = (thread)->next)

static struct ember_thread_drain *append(struct ember_thread_set *set)
{
    struct ember_thread_drain *const thread = ember_map(sizeof *thread);
    if (thread == NULL) {
        ember_drain_note_error(set->context, ENOMEM);
        return NULL;
    }
    thread->context = set->context;
    *(set->last != NULL ? &set->last->next : &set->first) = thread;
    return set->last = thread;
}

static void destroy(struct ember_thread_drain *thread)
{
    ember_schedule_finish(&thread->schedule);
    ember_held_finish(&thread->held);
    ember_samples_finish(&thread->samples);
    munmap(thread, sizeof *thread);
}

void ember_thread_set_finish(struct ember_thread_set *set)
{
    while (set->first != NULL) {
        struct ember_thread_drain *const thread = set->first;
        set->first = thread->next;
        destroy(thread);
    }
}

/* A ring's drain is kept for the ring's next thread, but nothing comes after a ringless one. */
static void remove_ended_ringless(struct ember_thread_set *set)
{
    for (struct ember_thread_drain *kept = set->first; kept != NULL;) {
        struct ember_thread_drain *const next = kept->next;
        if (next != NULL && next->ring == NULL && !next->is_live) {
            kept->next = next->next;
            destroy(next);
        } else {
            set->last = kept;
            kept = next;
        }
    }
}

static struct ember_thread_drain *find_live(const struct ember_thread_set *set, uint32_t tid)
{
    EACH_THREAD (thread, set)
        if (thread->is_live && thread->schedule.tid == tid)
            return thread;
    return NULL;
}

static bool has_recorder(const struct ember_thread_set *set)
{
    return set->ring_count > 0;
}

static bool is_image_on_probation(const struct ember_thread_set *set)
{
    return atomic_load(&set->context->probation) != EMBER_PROBATION_NONE;
}

static void pass_probation(struct ember_thread_set *set, struct ember_thread_drain *thread)
{
    ember_thread_drain_accept(thread);
    set->ringless_count++;
}

/* A thread that the wrappers started takes its ring before it works or sleeps for long. */
static bool has_run_without_ring(const struct ember_thread_drain *thread)
{
    const struct ember_schedule *const schedule = &thread->schedule;
    return schedule->reading.usage.cpu_ns >= EMBER_MS ||
           (!schedule->reading.runnable &&
            schedule->reading_ns - thread->begin_ns >= 20 * EMBER_MS);
}

/* Returns whether the thread is in the trace, or else forgets it. */
static bool end_probation(struct ember_thread_set *set, struct ember_thread_drain *thread)
{
    if (thread->is_on_probation && has_run_without_ring(thread))
        pass_probation(set, thread);
    else if (thread->is_on_probation)
        ember_thread_drain_forget(thread);
    return thread->is_live;
}

/* A ringless thread can still take a ring, by calling a wrapper. Its events then go under the
 * number that the process gave it, so it goes on as another thread of the trace. */
static void begin_with_ring(struct ember_thread_set *set, struct ember_thread_drain *thread)
{
    struct ember_thread_drain *const found =
        set->live_ringless_count > 0 ? find_live(set, thread->ring->tid) : NULL;
    const bool was_ringless = found != NULL && found->ring == NULL;
    const bool was_written = was_ringless && !found->is_on_probation;
    ember_thread_drain_begin(thread, thread == set->first, was_written);
    set->has_new_threads |= thread != set->first;
    set->live_ringless_count -= was_ringless;
    if (was_written)
        ember_thread_drain_hand_over(found, thread);
    else if (was_ringless)
        ember_thread_drain_forget(found);
}

/* Why a ring or a segment could not be read. */
static int unreadable_error(const struct ember_thread_set *set)
{
    const struct ember_heap *const heap = &set->context->options.shared->rings;
    return heap->follows && heap->lacks_memory ? ENOMEM : EMBER_DRAIN_OVERWRITTEN;
}

static void add_rings(struct ember_thread_set *set)
{
    struct ember_drain_context *const context = set->context;
    /* Pairs with the release that counts a ring, which is live and linked by then. */
    const uint32_t count = atomic_load(&context->area->ring_count);
    while (set->ring_count < count && set->ring_count < EMBER_MAX_RINGS) {
        const ember_position position =
            set->last_ring != NULL ? set->last_ring->next : context->area->first_ring;
        struct ember_ring *const ring =
            ember_heap_at(&context->options.shared->rings, position, EMBER_RING_BYTES);
        struct ember_thread_drain *const thread = ring != NULL ? append(set) : NULL;
        if (thread == NULL) {
            ember_drain_note_error(context, unreadable_error(set));
            return;
        }
        set->last_ring = thread->ring = ring;
        set->ring_count++;
        begin_with_ring(set, thread);
    }
}

/* The first ring is never used again, so that its track can take the process's own events. */
static void end_with_ring(struct ember_thread_set *set, struct ember_thread_drain *thread)
{
    struct ember_area *const area = set->context->area;
    if (!thread->is_live || thread->ring == NULL ||
        atomic_load(&thread->ring->state) != EMBER_RING_ENDED)
        return;
    set->ended_tids[set->ended_count++ % EMBER_ENDED_TIDS] = thread->schedule.tid;
    ember_thread_drain_end(thread);
    if (thread == set->first)
        return;
    atomic_store(&thread->ring->state, EMBER_RING_FREE);
    atomic_fetch_add(&area->free_count, 1);
    atomic_fetch_sub(&area->ended_count, 1);
    ember_area_wake_hosts(area, EMBER_NOT_STALLED);
}

static void follow_ring(struct ember_thread_set *set, struct ember_thread_drain *thread)
{
    if (!thread->is_live && atomic_load(&thread->ring->state) != EMBER_RING_FREE &&
        thread != set->first)
        begin_with_ring(set, thread);
    end_with_ring(set, thread);
}

static bool is_known(const struct ember_thread_set *set, uint32_t tid)
{
    for (uint32_t i = 0; i < EMBER_ENDED_TIDS; i++)
        if (set->ended_tids[i] == tid)
            return true;
    return find_live(set, tid) != NULL;
}

static void add_found_threads(struct ember_thread_set *set)
{
    const struct ember_drain_context *const context = set->context;
    const struct ember_drain_options *const options = &context->options;
    struct ember_found_thread found;
    while (options->take_thread != NULL && options->take_thread(options->user, &found)) {
        /* Without the kernel's totals there would be nothing to say of it. */
        const bool is_wanted = context->pid != 0 && !is_known(set, found.tid) &&
                               (context->settings.classes & EMBER_CLASS_SCHED) != 0;
        struct ember_thread_drain *const thread = is_wanted ? append(set) : NULL;
        if (thread == NULL)
            continue;
        ember_thread_drain_begin_ringless(thread, &found);
        set->live_ringless_count++;
        if (!has_recorder(set) && !is_image_on_probation(set))
            ember_thread_drain_accept(thread);
    }
}

/* The rings come first: a thread that vanished on probation may have had one in the meantime. */
static void update(struct ember_thread_set *set)
{
    add_rings(set);
    EACH_THREAD (thread, set)
        if (thread->ring != NULL && set->context->output.error == 0)
            follow_ring(set, thread);
    EACH_THREAD (thread, set) {
        if (thread->ring != NULL || !thread->is_live || thread->gone_ns == 0 ||
            is_image_on_probation(set))
            continue;
        set->live_ringless_count--;
        if (end_probation(set, thread))
            ember_thread_drain_end_ringless(thread);
    }
    remove_ended_ringless(set);
    add_found_threads(set);
}

void ember_thread_set_begin(struct ember_thread_set *set)
{
    EACH_THREAD (thread, set)
        ember_thread_drain_accept(thread);
    add_rings(set);
    add_found_threads(set);
}

static void consider_switch_records(struct ember_thread_set *set, struct ember_thread_drain *thread,
                                    int64_t now_ns)
{
    struct ember_drain_context *const context = set->context;
    const struct ember_settings *const settings = &context->settings;
    if (thread->has_asked_for_switches || (thread->is_on_probation && has_recorder(set)) ||
        context->options.may_watch == NULL || context->pid == 0 ||
        (settings->classes & EMBER_CLASS_SCHED) == 0 ||
        settings->scheduler == EMBER_SCHEDULER_TOTALS ||
        atomic_load(&context->area->exec_ticks) != 0)
        return;
    if (now_ns < thread->schedule.begin_ns + WATCH_AGE_NS ||
        !atomic_load(context->options.may_watch)) {
        ember_drain_wake_by(context, now_ns + WATCH_AGE_NS);
        return;
    }
    thread->has_asked_for_switches = true;
    set->has_switch_records |= ember_schedule_watch(&thread->schedule);
}

static void measure_fill(struct ember_thread_set *set, struct ember_thread_drain *thread,
                         enum ember_visit visit)
{
    const uint64_t count = thread->schedule.switch_count;
    const double fill =
        ember_switches_share(&thread->schedule.switches, count - thread->switch_count_at_tick);
    set->switch_fill = fill > set->switch_fill ? fill : set->switch_fill;
    if (visit != EMBER_VISIT_IF_DUE)
        thread->switch_count_at_tick = count;
}

static void check_damage(struct ember_thread_set *set, const struct ember_thread_drain *thread)
{
    if (ember_thread_drain_is_damaged(thread))
        ember_drain_note_error(set->context, unreadable_error(set));
}

/* A program that has just started a thread may start thousands, and each would wake the drainer. */
static void update_and_expect_threads(struct ember_thread_set *set, int64_t now_ns)
{
    _Atomic uint32_t *const is_coming = &set->context->area->look_at_threads_is_coming;
    atomic_store(is_coming, 0);
    update(set);
    if (!set->has_new_threads || now_ns == 0)
        return;
    set->has_new_threads = false;
    atomic_store(is_coming, 1);
    ember_drain_wake_by(set->context, now_ns + WATCH_AGE_NS);
}

void ember_thread_set_visit(struct ember_thread_set *set, enum ember_visit visit, int64_t now_ns)
{
    update_and_expect_threads(set, now_ns);
    EACH_THREAD (thread, set) {
        if (thread->is_live && set->context->output.error == 0) {
            if (thread->is_on_probation && has_recorder(set) && has_run_without_ring(thread) &&
                (visit == EMBER_VISIT_LAST || now_ns >= thread->begin_ns + PROBATION_NS))
                pass_probation(set, thread);
            ember_thread_drain_visit(thread, visit);
            measure_fill(set, thread, visit);
            if (ember_schedule_wants_short_readings(&thread->schedule))
                ember_drain_wake_by(set->context, now_ns + EMBER_BUSY_POLL_NS);
            if (visit != EMBER_VISIT_LAST)
                consider_switch_records(set, thread, now_ns);
            end_with_ring(set, thread);
        }
        check_damage(set, thread);
    }
}

void ember_thread_set_reopen(struct ember_thread_set *set, int64_t now_ns)
{
    EACH_THREAD (thread, set)
        if (thread->is_live)
            ember_thread_drain_reopen(thread, now_ns);
}

void ember_thread_set_take_last(struct ember_thread_set *set, int64_t exit_ns, bool is_alive)
{
    if (is_alive)
        ember_thread_set_visit(set, EMBER_VISIT_LAST, 0);
    update(set);
    EACH_THREAD (thread, set) {
        struct ember_schedule *const schedule = &thread->schedule;
        if (!thread->is_live || (is_alive && !schedule->is_gone))
            continue;
        ember_thread_drain_catch_up(thread, exit_ns);
        ember_schedule_add_tail(schedule, exit_ns,
                                ember_schedule_likely_tail_ns(schedule, exit_ns));
    }
}

void ember_thread_set_add_teardown(struct ember_thread_set *set, uint32_t tid, int64_t exit_ns,
                                   int64_t teardown_ns)
{
    update(set);
    struct ember_thread_drain *const exiting = find_live(set, tid);
    if (exiting != NULL)
        ember_schedule_refine(&exiting->schedule, &set->context->area->exit_usage);
    if (teardown_ns == 0 || (set->context->settings.classes & EMBER_CLASS_SCHED) == 0)
        return;
    EACH_THREAD (thread, set)
        if (thread->is_live)
            ember_schedule_add_teardown(&thread->schedule, exit_ns,
                                        thread->schedule.tid == tid ? teardown_ns : 0);
}

/* Each thread is taken to have gone on as in its last reading. If the kernel has told the process's
 * total, what is left of that is shared out in the same proportions. */
void ember_thread_set_estimate_tails(struct ember_thread_set *set,
                                     const struct ember_ending *ending)
{
    update(set);
    const struct ember_drain_context *const context = set->context;
    if (atomic_load(&context->cpu_ns) < 0)
        return;
    int64_t likely_ns = 0;
    EACH_THREAD (thread, set) {
        if (thread->is_live) {
            ember_thread_drain_catch_up(thread, ending->time_ns);
            likely_ns += ember_schedule_likely_tail_ns(&thread->schedule, ending->time_ns);
        }
    }
    const int64_t left_ns =
        ending->cpu_ns - context->options.base.cpu_ns - atomic_load(&context->cpu_ns);
    EACH_THREAD (thread, set) {
        if (!thread->is_live)
            continue;
        int64_t tail_ns = ember_schedule_likely_tail_ns(&thread->schedule, ending->time_ns);
        if (ending->is_cpu_final && likely_ns > 0)
            tail_ns = (int64_t)((double)tail_ns / (double)likely_ns * (double)left_ns);
        else if (ending->is_cpu_final && thread == set->first)
            tail_ns = left_ns;
        ember_schedule_add_tail(&thread->schedule, ending->time_ns, tail_ns);
    }
}

void ember_thread_set_cut_off(struct ember_thread_set *set, int64_t end_ns)
{
    update(set);
    ember_drain_now_ns(set->context);
    EACH_THREAD (thread, set) {
        if (end_probation(set, thread))
            ember_thread_drain_cut_off(thread, end_ns);
        check_damage(set, thread);
    }
}
