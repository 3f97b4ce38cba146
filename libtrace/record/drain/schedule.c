#include "record/drain/schedule.h"

#include <string.h>

/* Room for all that one call adds, other than switches. */
enum { SPARE_EVENTS = 16 };

/* The most that the kernel's CPU time for a running thread is behind, at 250 ticks a second. */
#define LAG_NS (4 * EMBER_MS)
#define SHORT_READINGS_NS (50 * EMBER_MS)

/* Asking /proc is the larger part of a tick's cost. With switch records, it is needed only for a
 * new name and to correct their sum, so it is done ever more seldom as a thread ages. A sum of many
 * records drifts, and may be needed for a gap in them. */
#define LONGEST_UNASKED_NS EMBER_SECOND
enum { MOST_UNASKED_SWITCHES = 2048 };

static bool has_room(const struct ember_schedule *schedule)
{
    return ember_held_reserve(schedule->held, SPARE_EVENTS);
}

void ember_schedule_begin(struct ember_schedule *schedule, int64_t begin_ns,
                          struct ember_usage usage)
{
    schedule->base = schedule->told = schedule->reading.usage = usage;
    schedule->reading.runnable = true;
    schedule->begin_ns = schedule->asked_ns = schedule->reading_ns = schedule->covered_ns =
        begin_ns;
}

void ember_schedule_finish(struct ember_schedule *schedule)
{
    ember_switches_close(&schedule->switches);
}

/* Adds the thread's state since the last record or reading to its totals. */
static void count_until(struct ember_schedule *schedule, int64_t time_ns)
{
    if (time_ns <= schedule->counted_ns)
        return;
    if (schedule->on_cpu)
        schedule->since_reading.cpu_ns += time_ns - schedule->counted_ns;
    else if (schedule->preempted)
        schedule->since_reading.ready_ns += time_ns - schedule->counted_ns;
    schedule->counted_ns = time_ns;
}

static void carry_reading_forward(struct ember_schedule *schedule, int64_t now_ns)
{
    struct ember_usage *const usage = &schedule->reading.usage;
    if (schedule->is_gone)
        return;
    count_until(schedule, now_ns);
    usage->cpu_ns += schedule->since_reading.cpu_ns;
    usage->ready_ns += usage->ready_ns >= 0 ? schedule->since_reading.ready_ns : 0;
    usage->voluntary += schedule->since_reading.voluntary;
    usage->involuntary += schedule->since_reading.involuntary;
    schedule->since_reading = (struct ember_usage){0};
    schedule->reading_ns = schedule->counted_ns;
}

static void add_leave(struct ember_schedule *schedule, int64_t time_ns, bool preempted)
{
    ember_held_add(schedule->held, time_ns, EMBER_EV_CPU_LEAVE)->field[0].u = preempted;
    schedule->on_cpu = false;
    schedule->preempted = preempted;
}

static void add_enter(struct ember_schedule *schedule, int64_t time_ns, int64_t cpu)
{
    ember_held_add(schedule->held, time_ns, EMBER_EV_CPU_ENTER)->field[0].i = cpu + 1;
    schedule->on_cpu = true;
}

static void set_share(struct ember_schedule *schedule, int64_t time_ns, double preempted,
                      double asleep)
{
    const uint64_t preempted_ppm = (uint64_t)(preempted * 1e6),
                   asleep_ppm = (uint64_t)(asleep * 1e6);
    if (preempted_ppm == schedule->preempted_ppm && asleep_ppm == schedule->asleep_ppm)
        return;
    ember_value *const field = ember_held_add(schedule->held, time_ns, EMBER_EV_CPU_SHARE)->field;
    field[EMBER_F_CPU_SHARE_PREEMPTED_PPM].u = schedule->preempted_ppm = preempted_ppm;
    field[EMBER_F_CPU_SHARE_ASLEEP_PPM].u = schedule->asleep_ppm = asleep_ppm;
}

/* Sleep falls first in the thread's announced waits, and what is left of it in its other time. A
 * wait that blocks or yields uses next to no CPU, though it may last until the thread gets one
 * again. So the CPU time is spread over the rest of the time awake, spinning included. */
static void divide(struct ember_schedule *schedule, int64_t now_ns, int64_t off_ns,
                   int64_t asleep_ns, bool slept, struct ember_waiting waiting)
{
    const int64_t wall_ns = now_ns - schedule->reading_ns;
    const int64_t waiting_ns = waiting.blocking_ns + waiting.yielding_ns + waiting.other_ns;
    const int64_t parked_ns = waiting.yielding_ns + (slept ? waiting.blocking_ns : 0);
    const int64_t busy_ns = wall_ns - waiting_ns;
    const int64_t awake_ns = wall_ns - ember_clamp(asleep_ns, parked_ns, wall_ns);
    const int64_t cpu_ns = wall_ns - off_ns + schedule->spare_cpu_ns;
    schedule->spare_cpu_ns = ember_clamp(cpu_ns - awake_ns, 0, LAG_NS);
    if (waiting_ns > parked_ns && !slept)
        schedule->spun_ns = now_ns;
    if (busy_ns <= 0) {
        set_share(schedule, schedule->covered_ns, 0, 0);
        return;
    }
    const double asleep = (double)ember_clamp(asleep_ns - waiting_ns, 0, busy_ns) / (double)busy_ns;
    const double without_cpu = cpu_ns < awake_ns ? 1 - (double)cpu_ns / (double)awake_ns : 0;
    set_share(schedule, schedule->covered_ns, (1 - asleep) * without_cpu, asleep);
}

/* It has been given a CPU once more than it has left one. */
static bool is_on_cpu(const struct ember_thread_reading *reading)
{
    return reading->timeslices > reading->usage.voluntary + reading->usage.involuntary;
}

/* The kernel's totals lag, so a reading can hold more than its interval had room for: that is
 * carried into the next. The sampler's `stops` are not sleeps, or a spin would seem to block. */
static void add_share(struct ember_schedule *schedule, const struct ember_thread_reading *after,
                      int64_t now_ns, int64_t stops)
{
    const struct ember_thread_reading *const before = &schedule->reading;
    const int64_t wall_ns = now_ns - schedule->reading_ns;
    if (wall_ns <= 0)
        return;
    const int64_t cpu_ns = after->usage.cpu_ns - before->usage.cpu_ns;
    const int64_t new_ready_ns = before->usage.ready_ns < 0 || after->usage.ready_ns < 0
                                     ? 0
                                     : after->usage.ready_ns - before->usage.ready_ns;

    const int64_t sleeps = after->usage.voluntary - before->usage.voluntary;
    const bool slept = !before->runnable || !after->runnable || sleeps > stops;
    const bool left_cpu = slept || sleeps != 0 || cpu_ns == 0 || new_ready_ns > 0 ||
                          after->usage.involuntary != before->usage.involuntary;
    /* CPU time lags by a tick at most, but a wait for a CPU is counted only once it is over. So the
     * first says how long the thread was off the CPU, and the second only how to divide that. Time
     * that a hypervisor took is in no total, and must not pile up. */
    const int64_t owed_off_ns = schedule->spare_off_ns + wall_ns - cpu_ns;
    int64_t off_ns = left_cpu ? ember_clamp(owed_off_ns, 0, wall_ns) : 0;
    const struct ember_waiting waiting =
        off_ns > 0 ? schedule->waiting(schedule->user, schedule->reading_ns, now_ns)
                   : (struct ember_waiting){0};
    /* A first reading is often shorter than the lag, and the last before switch records. But if the
     * thread is on a CPU at both its ends, all its waits for one are counted. */
    if (schedule->reading_ns == schedule->begin_ns && is_on_cpu(after))
        off_ns = ember_clamp(new_ready_ns + (slept ? waiting.blocking_ns + waiting.other_ns : 0),
                             ember_clamp(off_ns - LAG_NS, 0, off_ns), off_ns);
    schedule->spare_off_ns = ember_clamp(owed_off_ns - off_ns, -EMBER_SECOND, LAG_NS);

    const int64_t owed_ready_ns = schedule->spare_ready_ns + new_ready_ns;
    const int64_t ready_ns = slept ? ember_clamp(owed_ready_ns, 0, off_ns) : off_ns;
    schedule->spare_ready_ns = ember_clamp(owed_ready_ns - ready_ns, -wall_ns, wall_ns);
    divide(schedule, now_ns, off_ns, off_ns - ready_ns, slept, waiting);
}

static void accept_reading(struct ember_schedule *schedule,
                           const struct ember_thread_reading *reading, int64_t now_ns,
                           bool as_share)
{
    const int64_t stops = schedule->count_stops(schedule->user);
    if (as_share) {
        add_share(schedule, reading, now_ns, ember_max(stops - schedule->stops_at_reading, 0));
        schedule->covered_ns = now_ns;
    }
    schedule->stops_at_reading = stops;
    const int64_t wall_ns = now_ns - schedule->reading_ns;
    if (wall_ns > 0) {
        /* The kernel's lag makes one short reading a poor guide, so the one before counts too. */
        const int64_t earlier_ns = schedule->cpu_rate > 0 ? 2 * LAG_NS : 0;
        const double cpu_ns = (double)(reading->usage.cpu_ns - schedule->reading.usage.cpu_ns);
        schedule->cpu_rate =
            (cpu_ns + schedule->cpu_rate * (double)earlier_ns) / (double)(wall_ns + earlier_ns);
    }
    schedule->reading = *reading;
    schedule->reading_ns = schedule->asked_ns = schedule->counted_ns = now_ns;
    schedule->since_reading = (struct ember_usage){0};
    schedule->switch_count_at_reading = schedule->switch_count;
}

void ember_schedule_add_start(struct ember_schedule *schedule,
                              const struct ember_thread_reading *reading, int64_t now_ns)
{
    accept_reading(schedule, reading, now_ns, true);
    schedule->begin_ns = now_ns;
}

static void take_reading(struct ember_schedule *schedule, int64_t now_ns, bool thorough,
                         bool as_share)
{
    struct ember_thread_reading reading = schedule->reading;
    if (!ember_read_thread_times(schedule->pid, schedule->tid, &reading)) {
        /* A thread that has yet to get a CPU has no times either. */
        schedule->is_gone = !ember_read_thread_status(schedule->pid, schedule->tid, &reading);
        return;
    }
    schedule->is_gone = false;
    /* The status costs three times as much. A thread that has not been switched in again has either
     * slept on, or run on, or has only just stopped. */
    const bool is_as_before =
        reading.timeslices == schedule->reading.timeslices && (reading.runnable ? !thorough : true);
    if (is_as_before || ember_read_thread_status(schedule->pid, schedule->tid, &reading))
        accept_reading(schedule, &reading, now_ns, as_share);
}

/* Returns whether some may have been lost after these. */
static bool take_switches(struct ember_schedule *schedule, int64_t until_ns)
{
    const bool is_full = ember_switches_are_full(&schedule->switches);
    struct ember_switch record;
    while (has_room(schedule) && ember_switches_take(&schedule->switches, until_ns, &record)) {
        if (record.time_ns < schedule->covered_ns)
            continue;
        /* A thread that /proc showed as runnable may have been waiting for a CPU. */
        if (!record.leaves && schedule->on_cpu)
            add_leave(schedule, schedule->covered_ns, true);
        if (record.leaves && record.time_ns > schedule->counted_ns)
            ++*(record.preempted ? &schedule->since_reading.involuntary
                                 : &schedule->since_reading.voluntary);
        count_until(schedule, record.time_ns);
        if (record.leaves)
            add_leave(schedule, record.time_ns, record.preempted);
        else
            add_enter(schedule, record.time_ns, record.cpu);
        schedule->covered_ns = record.time_ns;
        schedule->switch_count++;
    }
    if (is_full && !schedule->on_cpu)
        add_enter(schedule, schedule->covered_ns, -1);
    return is_full;
}

/* Goes from shares to switch records, at the latest reading. */
static void start_switches(struct ember_schedule *schedule, int64_t now_ns)
{
    set_share(schedule, now_ns, 0, 0);
    schedule->covered_ns = now_ns;
    schedule->spare_ready_ns = schedule->spare_off_ns = schedule->spare_cpu_ns = 0;
    struct ember_stat stat;
    if (schedule->reading.runnable)
        add_enter(schedule, now_ns,
                  ember_read_thread_stat(schedule->pid, schedule->tid, &stat)
                      ? stat.field[EMBER_STAT_CPU]
                      : -1);
    else
        add_leave(schedule, now_ns, false);
}

/* No record tells of a thread's death, so one that seems to run on and on is asked after. */
static bool should_ask(const struct ember_schedule *schedule, int64_t now_ns)
{
    if (schedule->on_cpu && schedule->covered_ns <= schedule->reading_ns)
        return true;
    return now_ns - schedule->asked_ns >=
               ember_clamp(schedule->asked_ns - schedule->begin_ns, 0, LONGEST_UNASKED_NS) ||
           schedule->switch_count - schedule->switch_count_at_reading > MOST_UNASKED_SWITCHES;
}

void ember_schedule_advance(struct ember_schedule *schedule, int64_t now_ns,
                            enum ember_freshness freshness)
{
    const bool thorough = freshness != EMBER_FRESH_IF_NEEDED;
    if (!has_room(schedule))
        return;
    if (schedule->switches.page == NULL) {
        take_reading(schedule, now_ns, thorough, true);
    } else if (take_switches(schedule, now_ns)) {
        take_reading(schedule, now_ns, true, true);
        start_switches(schedule, now_ns);
    } else if (thorough) {
        if (freshness == EMBER_FRESH_FROM_KERNEL || should_ask(schedule, now_ns))
            take_reading(schedule, now_ns, true, false);
        else
            carry_reading_forward(schedule, now_ns);
    }
}

void ember_schedule_end(struct ember_schedule *schedule, int64_t end_ns,
                        const struct ember_usage *usage)
{
    if (schedule->is_settled)
        return;
    const bool has_gap = schedule->switches.page == NULL || take_switches(schedule, end_ns);
    if (usage != NULL && has_room(schedule)) {
        const struct ember_thread_reading reading = {.usage = *usage, .runnable = true};
        accept_reading(schedule, &reading, end_ns, has_gap);
    } else if (!has_gap) {
        carry_reading_forward(schedule, end_ns);
    }
}

int64_t ember_schedule_likely_tail_ns(const struct ember_schedule *schedule, int64_t end_ns)
{
    const int64_t gap_ns = ember_max(end_ns - schedule->reading_ns, 0);
    const int64_t lag_ns = schedule->reading.runnable ? LAG_NS / 2 : 0;
    const double rate = schedule->cpu_rate < 1 ? schedule->cpu_rate : 1;
    return (int64_t)(rate * (double)(gap_ns + lag_ns));
}

void ember_schedule_add_tail(struct ember_schedule *schedule, int64_t end_ns, int64_t cpu_ns)
{
    const int64_t gap_ns = ember_max(end_ns - schedule->reading_ns, 0);
    if (!schedule->is_settled)
        schedule->reading.usage.cpu_ns += ember_clamp(cpu_ns, 0, gap_ns + LAG_NS);
    schedule->is_settled = true;
}

void ember_schedule_refine(struct ember_schedule *schedule, const struct ember_usage *own)
{
    struct ember_usage *const usage = &schedule->reading.usage;
    if (own->cpu_ns == 0)
        return;
    usage->system_ns = own->system_ns;
    usage->minor_faults = ember_max(usage->minor_faults, own->minor_faults);
    usage->major_faults = ember_max(usage->major_faults, own->major_faults);
}

void ember_schedule_add_teardown(struct ember_schedule *schedule, int64_t exit_ns, int64_t cpu_ns)
{
    ember_schedule_end(schedule, exit_ns, NULL);
    if (!has_room(schedule))
        return;
    const int64_t from_ns = ember_max(exit_ns, schedule->covered_ns);
    if (cpu_ns > 0 && schedule->switches.page != NULL && !schedule->on_cpu)
        add_enter(schedule, from_ns, -1);
    set_share(schedule, from_ns, 0, cpu_ns > 0 ? 0 : 1);
    schedule->reading.usage.cpu_ns += cpu_ns;
    schedule->reading.usage.system_ns += cpu_ns;
    schedule->is_settled = true;
}

bool ember_schedule_wants_short_readings(const struct ember_schedule *schedule)
{
    return schedule->switches.page == NULL && schedule->spun_ns != 0 &&
           schedule->reading_ns - schedule->spun_ns < SHORT_READINGS_NS;
}

bool ember_schedule_watch(struct ember_schedule *schedule)
{
    if (!has_room(schedule) || !ember_switches_open(&schedule->switches, schedule->tid))
        return false;
    const int64_t now_ns = ember_monotonic_ns();
    take_reading(schedule, now_ns, true, true);
    start_switches(schedule, now_ns);
    return true;
}

static uint64_t since(int64_t total, int64_t base)
{
    return total > base ? (uint64_t)(total - base) : 0;
}

/* The kernel's split of the CPU time is an estimate, and neither part may seem to shrink. */
static void tell_usage(struct ember_schedule *schedule, int64_t now_ns)
{
    struct ember_usage *const usage = &schedule->reading.usage;
    const struct ember_usage *const told = &schedule->told, *const base = &schedule->base;
    usage->system_ns = ember_clamp(usage->system_ns, told->system_ns,
                                   told->system_ns + (int64_t)since(usage->cpu_ns, told->cpu_ns));
    ember_value *const field = ember_held_add(schedule->held, now_ns, EMBER_EV_THREAD_USAGE)->field;
    const uint64_t cpu_ns = since(usage->cpu_ns, base->cpu_ns);
    const int64_t system_ns =
        ember_min((int64_t)since(usage->system_ns, base->system_ns), (int64_t)cpu_ns);
    field[EMBER_F_THREAD_USAGE_USER_NS].i = (int64_t)cpu_ns - system_ns;
    field[EMBER_F_THREAD_USAGE_SYSTEM_NS].i = system_ns;
    field[EMBER_F_THREAD_USAGE_MINOR_FAULTS].u = since(usage->minor_faults, base->minor_faults);
    field[EMBER_F_THREAD_USAGE_MAJOR_FAULTS].u = since(usage->major_faults, base->major_faults);
}

void ember_schedule_tell_totals(struct ember_schedule *schedule, int64_t now_ns, bool always)
{
    const struct ember_usage *const usage = &schedule->reading.usage, *const base = &schedule->base;
    if (!has_room(schedule) || (!always && memcmp(usage, &schedule->told, sizeof *usage) == 0))
        return;
    tell_usage(schedule, now_ns);
    schedule->told = *usage;
    ember_value *const field = ember_held_add(schedule->held, now_ns, EMBER_EV_CPU_TOTALS)->field;
    field[EMBER_F_CPU_TOTALS_CPU_NS].u = since(usage->cpu_ns, base->cpu_ns);
    if (base->ready_ns >= 0 && usage->ready_ns >= 0)
        field[EMBER_F_CPU_TOTALS_READY_NS].u = since(usage->ready_ns, base->ready_ns) + 1;
    field[EMBER_F_CPU_TOTALS_VOLUNTARY].u = since(usage->voluntary, base->voluntary) + 1;
    field[EMBER_F_CPU_TOTALS_INVOLUNTARY].u = since(usage->involuntary, base->involuntary) + 1;
}
