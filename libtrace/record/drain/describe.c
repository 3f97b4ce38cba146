#include "record/drain/describe.h"

struct ember_process_facts ember_copy_facts(const struct ember_area *area)
{
    struct ember_process_facts facts = area->facts;
    facts.comm[sizeof facts.comm - 1] = 0;
    facts.host[sizeof facts.host - 1] = 0;
    facts.cpu_list[sizeof facts.cpu_list - 1] = 0;
    facts.command[sizeof facts.command - 1] = 0;
    return facts;
}

/* An event is a reading of the clock and a few stores. The quickest of some short runs of those is
 * one that nothing interrupted. */
static uint64_t event_cost_ps(enum ember_clock_kind clock)
{
    enum { RUNS = 4, EVENTS = 256 };
    volatile uint64_t slots[2 * EVENTS];
    int64_t least_ns = INT64_MAX;
    for (int run = 0; run < RUNS; run++) {
        const int64_t start_ns = ember_monotonic_ns();
        for (uint32_t i = 0; i < 2 * EVENTS; i += 2) {
            slots[i] = ember_clock_ticks(clock) << EMBER_HEAD_BITS_;
            slots[i + 1] = i;
        }
        const int64_t took_ns = ember_monotonic_ns() - start_ns;
        least_ns = took_ns < least_ns ? took_ns : least_ns;
    }
    (void)slots;
    return (uint64_t)least_ns * 1000 / EVENTS;
}

void ember_describe_begin(struct ember_lane_context *context, struct ember_track *track,
                          const struct ember_process_facts *facts, int64_t time_ns)
{
    const enum ember_clock_kind clock = context->timebase.clock;
    const ember_value process[EMBER_FIELDS_PROCESS_BEGIN] = {
        [EMBER_F_PROCESS_BEGIN_CPUS].u = facts->cpus,
        [EMBER_F_PROCESS_BEGIN_COMMAND].text = facts->command,
        [EMBER_F_PROCESS_BEGIN_PID].u = facts->pid,
        [EMBER_F_PROCESS_BEGIN_PARENT].u = facts->parent,
        [EMBER_F_PROCESS_BEGIN_HOST].text = facts->host,
        [EMBER_F_PROCESS_BEGIN_RANK].u = facts->rank,
        [EMBER_F_PROCESS_BEGIN_WALL_NS].i = time_ns + context->output.stream.facts.wall_offset_ns,
        [EMBER_F_PROCESS_BEGIN_CPU_LIST].text = facts->cpu_list,
        [EMBER_F_PROCESS_BEGIN_CLOCK].text = ember_clock_name(clock),
        [EMBER_F_PROCESS_BEGIN_OMITTED].u = EMBER_ALL_CLASSES & ~context->settings.classes,
    };
    const ember_value cost[EMBER_FIELDS_COST] = {
        [EMBER_F_COST_OF].u = EMBER_COST_EVENT,
        [EMBER_F_COST_PS].u = event_cost_ps(clock),
    };
    ember_output_add(&context->output, track, EMBER_EV_PROCESS_BEGIN, time_ns, process);
    ember_output_add(&context->output, track, EMBER_EV_COST, time_ns, cost);
}

void ember_describe_info(struct ember_output *output, struct ember_track *track, int64_t time_ns,
                         const char *key, const char *value)
{
    const ember_value field[EMBER_FIELDS_INFO] = {
        [EMBER_F_INFO_KEY].text = key,
        [EMBER_F_INFO_VALUE].text = value,
    };
    ember_output_add(output, track, EMBER_EV_INFO, time_ns, field);
}

void ember_describe_end(struct ember_output *output, struct ember_track *track,
                        const struct ember_ending *ending)
{
    const ember_value field[EMBER_FIELDS_PROCESS_END] = {
        [EMBER_F_PROCESS_END_STATUS].i = ending->status,
        [EMBER_F_PROCESS_END_SIGNAL].u = ending->signal,
        [EMBER_F_PROCESS_END_EXEC].u = ending->exec,
        [EMBER_F_PROCESS_END_CONTINUES].u = ending->continues,
    };
    ember_output_add(output, track, EMBER_EV_PROCESS_END, ending->time_ns, field);
}

ember_site_info ember_describe_site(void *user, uint32_t number)
{
    const struct ember_site_view site = ember_area_site(user, number);
    return (ember_site_info){site.text[0], site.text[1], site.line};
}

uint32_t ember_describe_code(struct ember_output *output, const struct ember_drain_options *options,
                             uint32_t first)
{
    enum { AT_ONCE = 1024 };
    struct ember_site_name names[AT_ONCE];
    const uint32_t last = atomic_load(&options->area->site_count);
    uint32_t count = 0, number = first;
    for (; number <= last && number < EMBER_MAX_SITES; number++) {
        const struct ember_site_view site = ember_area_site(options->area, number);
        if (site.frame_count > 0)
            names[count++] = (struct ember_site_name){
                number, options->name_code(options->user, &site),
                options->stack_of_code != NULL ? options->stack_of_code(options->user, &site) : 0};
        if (count == AT_ONCE) {
            ember_output_names(output, names, count);
            count = 0;
        }
    }
    ember_output_names(output, names, count);
    return number;
}
