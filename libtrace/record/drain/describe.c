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

void ember_describe_begin(struct ember_lane_context *context,
                          const struct ember_process_facts *facts, int64_t time_ns)
{
    const enum ember_clock_kind clock = context->timebase.clock;
    ember_value *field = ember_pending_add(&context->pending, time_ns, EMBER_EV_PROCESS_BEGIN);
    field[EMBER_F_PROCESS_BEGIN_CPUS].u = facts->cpus;
    field[EMBER_F_PROCESS_BEGIN_COMMAND].text = facts->command;
    field[EMBER_F_PROCESS_BEGIN_PID].u = facts->pid;
    field[EMBER_F_PROCESS_BEGIN_PARENT].u = facts->parent;
    field[EMBER_F_PROCESS_BEGIN_HOST].text = facts->host;
    field[EMBER_F_PROCESS_BEGIN_RANK].u = facts->rank;
    field[EMBER_F_PROCESS_BEGIN_WALL_NS].i = time_ns + context->output.stream.facts.wall_offset_ns;
    field[EMBER_F_PROCESS_BEGIN_CPU_LIST].text = facts->cpu_list;
    field[EMBER_F_PROCESS_BEGIN_CLOCK].text = ember_clock_name(clock);
    field[EMBER_F_PROCESS_BEGIN_OMITTED].u = EMBER_ALL_CLASSES & ~context->settings.classes;

    field = ember_pending_add(&context->pending, time_ns, EMBER_EV_COST);
    field[EMBER_F_COST_OF].u = EMBER_COST_EVENT;
    field[EMBER_F_COST_PS].u = event_cost_ps(clock);
}

void ember_describe_info(struct ember_pending *pending, int64_t time_ns, const char *key,
                         const char *value)
{
    ember_value *const field = ember_pending_add(pending, time_ns, EMBER_EV_INFO);
    field[EMBER_F_INFO_KEY].text = key;
    field[EMBER_F_INFO_VALUE].text = value;
}

void ember_describe_end(struct ember_pending *pending, const struct ember_ending *ending)
{
    ember_value *const field = ember_pending_add(pending, ending->time_ns, EMBER_EV_PROCESS_END);
    field[EMBER_F_PROCESS_END_STATUS].i = ending->status;
    field[EMBER_F_PROCESS_END_SIGNAL].u = ending->signal;
    field[EMBER_F_PROCESS_END_EXEC].u = ending->exec;
    field[EMBER_F_PROCESS_END_CONTINUES].u = ending->continues;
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
            names[count++] =
                (struct ember_site_name){number, options->name_code(options->user, &site)};
        if (count == AT_ONCE) {
            ember_output_names(output, names, count);
            count = 0;
        }
    }
    ember_output_names(output, names, count);
    return number;
}
