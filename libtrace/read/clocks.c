/* Puts every recorded process on one clock, which starts at the first event.
 *
 * Processes that compared clocks with their job follow those comparisons. Any other follows a
 * process that shares its host's clock and did, or else goes by the hosts' wall clocks. Converted
 * traces are on one clock already, and keep their times. */
#include "read/batch.h"

/* Shifts are held within 36 years, so that no sum of them overflows. */
#define MAX_SHIFT_NS (INT64_C(1) << 60)
/* No working clock drifts by more; a steeper line is noise between two close comparisons. */
#define MAX_DRIFT 1e-3

struct comparison {
    int64_t time_ns, offset_ns;
};

struct member {
    struct ember_process *process;
    bool compared;
    struct comparison first, last;
};

static int64_t bounded(int64_t shift_ns)
{
    return shift_ns > MAX_SHIFT_NS    ? MAX_SHIFT_NS
           : shift_ns < -MAX_SHIFT_NS ? -MAX_SHIFT_NS
                                      : shift_ns;
}

static int64_t wall_offset_between(const struct ember_process *a, const struct ember_process *b)
{
    /* Each is some 55 years, so they are halved until the difference has been taken. */
    const int64_t x = a->facts.wall_offset_ns, y = b->facts.wall_offset_ns;
    return bounded(2 * bounded(x / 2 - y / 2) + x % 2 - y % 2);
}

static void take_comparison(ember_trace *trace, struct member *member, const ember_event *event)
{
    const struct comparison comparison = {event->time_ns,
                                          bounded(event->field[EMBER_F_CLOCK_SYNC_OFFSET_NS].i)};
    if (!member->compared || comparison.time_ns < member->first.time_ns)
        member->first = comparison;
    if (!member->compared || comparison.time_ns > member->last.time_ns)
        member->last = comparison;
    member->compared = true;
    const int64_t error_ns = bounded(event->field[EMBER_F_CLOCK_SYNC_ERROR_NS].i);
    if (error_ns > trace->info.clock_error_ns)
        trace->info.clock_error_ns = error_ns;
}

/* A damaged chunk is passed over here, and reported when it is read for its events. */
static bool read_comparisons(ember_trace *trace, struct member *member, ember_batch *batch,
                             ember_error *error)
{
    const struct ember_process *process = member->process;
    for (size_t i = 0; i < process->block_count; i++) {
        const struct ember_found_block *block = &process->blocks[i];
        if (block->header.kind != EMBER_BLOCK_CHUNK ||
            (block->header.types & EMBER_BIT(CLOCK_SYNC)) == 0)
            continue;
        const enum ember_verdict verdict = ember_decode_chunk(trace, process, block, batch, error);
        if (verdict == EMBER_FAILED)
            return false;
        for (uint32_t k = 0; verdict == EMBER_SOUND && k < batch->event_count; k++)
            if (batch->events[k].type == EMBER_EV_CLOCK_SYNC)
                take_comparison(trace, member, &batch->events[k]);
    }
    return true;
}

static struct ember_clock clock_through(const struct comparison *first,
                                        const struct comparison *last)
{
    const double drift = last->time_ns == first->time_ns
                             ? 0
                             : (double)(last->offset_ns - first->offset_ns) /
                                   (double)(last->time_ns - first->time_ns);
    return (struct ember_clock){first->offset_ns, first->time_ns,
                                drift > MAX_DRIFT    ? MAX_DRIFT
                                : drift < -MAX_DRIFT ? -MAX_DRIFT
                                                     : drift};
}

/* Within a host, the process that the others should follow comes first. */
static int by_host(const void *left, const void *right)
{
    const struct member *a = left, *b = right;
    if (a->process->facts.clock_id != b->process->facts.clock_id)
        return EMBER_ORDER(a->process->facts.clock_id, b->process->facts.clock_id);
    if (a->compared != b->compared)
        return a->compared ? -1 : 1;
    return EMBER_ORDER(a->process->position, b->process->position);
}

static void align(ember_trace *trace, struct member *members, size_t count)
{
    qsort(members, count, sizeof *members, by_host);
    /* A clock id of 0 means that both descriptions of the process were lost. */
    const struct member *reference = &members[count - 1];
    for (size_t i = count; i-- > 0;)
        if (members[i].compared ||
            members[i].process->facts.clock_id == reference->process->facts.clock_id)
            reference = &members[i];

    const struct member *leader = members;
    for (const struct member *member = members; member < members + count; member++) {
        struct ember_process *process = member->process;
        if (process->facts.clock_id != leader->process->facts.clock_id)
            leader = member;
        const struct member *guide = member->compared               ? member
                                     : process->facts.clock_id == 0 ? reference
                                                                    : leader;
        if (guide->compared) {
            process->clock = clock_through(&guide->first, &guide->last);
        } else if (guide->process->facts.clock_id != reference->process->facts.clock_id) {
            process->clock.shift_ns = reference->first.offset_ns +
                                      wall_offset_between(guide->process, reference->process);
            trace->info.clock_error_ns = -1;
        }
    }
}

/* The earliest time in a process's chunks, on its own clock; INT64_MAX if it has none. */
static int64_t first_time_ns(const struct ember_process *process)
{
    int64_t first_ns = INT64_MAX;
    for (size_t i = 0; i < process->block_count; i++) {
        const struct ember_header *header = &process->blocks[i].header;
        if (header->kind == EMBER_BLOCK_CHUNK && header->min_ns < first_ns)
            first_ns = header->min_ns;
    }
    return first_ns;
}

static void start_at_zero(const struct member *members, size_t count)
{
    /* Measured from far enough back that no clock, however it was shifted, is before its zero. */
    const int64_t lead_ns = 2 * MAX_SHIFT_NS;
    int64_t origin_ns = INT64_MAX;
    for (size_t i = 0; i < count; i++) {
        struct ember_clock clock = members[i].process->clock;
        clock.shift_ns += lead_ns;
        const int64_t first_ns = ember_clock_convert(&clock, first_time_ns(members[i].process));
        origin_ns = first_ns < origin_ns ? first_ns : origin_ns;
    }
    for (size_t i = 0; i < count; i++)
        members[i].process->clock.shift_ns -= bounded(origin_ns - lead_ns);
}

bool ember_align_clocks(ember_trace *trace, ember_batch *scratch, ember_error *error)
{
    struct member *members = calloc(trace->processes.count + 1, sizeof *members);
    if (members == NULL)
        return ember_fail_memory(error);
    size_t count = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < trace->processes.count; i++) {
        members[count] = (struct member){.process = &trace->processes.items[i]};
        ok = read_comparisons(trace, &members[count], scratch, error);
        count += trace->processes.items[i].host_clock;
    }
    if (ok && count > 0) {
        align(trace, members, count);
        start_at_zero(members, count);
    }
    free(members);

    for (size_t i = 0; i < trace->processes.count; i++) {
        struct ember_process *process = &trace->processes.items[i];
        process->info.begin_ns = ember_clock_convert(&process->clock, first_time_ns(process));
    }
    return ok;
}
