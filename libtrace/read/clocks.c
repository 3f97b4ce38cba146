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

struct process_clock {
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
    /* The offsets come from the file and may be any size, so they are halved first, to keep the
     * difference from overflowing. */
    const int64_t x = a->facts.wall_offset_ns, y = b->facts.wall_offset_ns;
    return bounded(2 * bounded(x / 2 - y / 2) + x % 2 - y % 2);
}

static void take_comparison(ember_trace *trace, struct process_clock *own, const ember_event *event)
{
    const struct comparison comparison = {event->time_ns,
                                          bounded(event->field[EMBER_F_CLOCK_SYNC_OFFSET_NS].i)};
    if (!own->compared || comparison.time_ns < own->first.time_ns)
        own->first = comparison;
    if (!own->compared || comparison.time_ns > own->last.time_ns)
        own->last = comparison;
    own->compared = true;
    const int64_t error_ns = bounded(event->field[EMBER_F_CLOCK_SYNC_ERROR_NS].i);
    if (error_ns > trace->info.clock_error_ns)
        trace->info.clock_error_ns = error_ns;
}

/* A damaged chunk is passed over here, and reported when it is read for its events. */
static bool read_comparisons(ember_trace *trace, struct process_clock *own, ember_batch *batch,
                             ember_error *error)
{
    const struct ember_process *process = own->process;
    for (size_t i = 0; i < process->block_count; i++) {
        const struct ember_found_block *block = process->blocks[i];
        if (block->header.kind != EMBER_BLOCK_CHUNK ||
            (block->header.types & EMBER_BIT(CLOCK_SYNC)) == 0)
            continue;
        const enum ember_read_result result =
            ember_decode_chunk(trace, process, block, batch, error);
        if (result == EMBER_FAILED)
            return false;
        for (uint32_t k = 0; result == EMBER_SOUND && k < batch->event_count; k++)
            if (batch->events[k].type == EMBER_EV_CLOCK_SYNC)
                take_comparison(trace, own, &batch->events[k]);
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
    const struct process_clock *a = left, *b = right;
    if (a->process->facts.clock_id != b->process->facts.clock_id)
        return EMBER_ORDER(a->process->facts.clock_id, b->process->facts.clock_id);
    if (a->compared != b->compared)
        return a->compared ? -1 : 1;
    return EMBER_ORDER(a->process->position, b->process->position);
}

static void align(ember_trace *trace, struct process_clock *clocks, size_t count)
{
    ember_sort(clocks, count, sizeof *clocks, by_host);
    /* A clock id of 0 means that both descriptions of the process were lost. */
    const struct process_clock *reference = &clocks[count - 1];
    for (size_t i = count; i-- > 0;)
        if (clocks[i].compared ||
            clocks[i].process->facts.clock_id == reference->process->facts.clock_id)
            reference = &clocks[i];

    const struct process_clock *first_of_host = clocks;
    for (const struct process_clock *own = clocks; own < clocks + count; own++) {
        struct ember_process *process = own->process;
        if (process->facts.clock_id != first_of_host->process->facts.clock_id)
            first_of_host = own;
        const struct process_clock *followed = own->compared                  ? own
                                               : process->facts.clock_id == 0 ? reference
                                                                              : first_of_host;
        if (followed->compared) {
            process->clock = clock_through(&followed->first, &followed->last);
        } else if (followed->process->facts.clock_id != reference->process->facts.clock_id) {
            process->clock.shift_ns = reference->first.offset_ns +
                                      wall_offset_between(followed->process, reference->process);
            trace->info.clock_error_ns = -1;
        }
    }
}

/* The earliest time in a process's chunks, on its own clock; INT64_MAX if it has none. */
static int64_t first_time_ns(const struct ember_process *process)
{
    int64_t first_ns = INT64_MAX;
    for (size_t i = 0; i < process->block_count; i++) {
        const struct ember_header *header = &process->blocks[i]->header;
        if (header->kind == EMBER_BLOCK_CHUNK && header->min_ns < first_ns)
            first_ns = header->min_ns;
    }
    return first_ns;
}

static void start_at_zero(const struct process_clock *clocks, size_t count)
{
    /* Converted times cannot be negative. So every clock is moved forward by this much while the
     * earliest time is found. */
    const int64_t lead_ns = 2 * MAX_SHIFT_NS;
    int64_t origin_ns = INT64_MAX;
    for (size_t i = 0; i < count; i++) {
        struct ember_clock clock = clocks[i].process->clock;
        clock.shift_ns += lead_ns;
        const int64_t first_ns = ember_clock_convert(&clock, first_time_ns(clocks[i].process));
        origin_ns = first_ns < origin_ns ? first_ns : origin_ns;
    }
    for (size_t i = 0; i < count; i++)
        clocks[i].process->clock.shift_ns -= bounded(origin_ns - lead_ns);
}

bool ember_align_clocks(ember_trace *trace, ember_batch *scratch, ember_error *error)
{
    struct process_clock *clocks = calloc(trace->processes.count + 1, sizeof *clocks);
    if (clocks == NULL)
        return ember_fail_memory(error);
    size_t count = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < trace->processes.count; i++) {
        clocks[count] = (struct process_clock){.process = &trace->processes.items[i]};
        ok = read_comparisons(trace, &clocks[count], scratch, error);
        count += trace->processes.items[i].host_clock;
    }
    if (ok && count > 0) {
        align(trace, clocks, count);
        start_at_zero(clocks, count);
    }
    free(clocks);

    for (size_t i = 0; i < trace->processes.count; i++) {
        struct ember_process *process = &trace->processes.items[i];
        process->info.begin_ns = ember_clock_convert(&process->clock, first_time_ns(process));
    }
    return ok;
}
