#include "record/drain/describe.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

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
static uint64_t measure_event_ps(enum ember_clock_kind clock)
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

/* `record` describes many processes, and measures for one in so many. */
static uint64_t event_cost_ps(enum ember_clock_kind clock)
{
    enum { USES = 16 };
    static struct {
        _Atomic uint64_t use_count, ps;
    } known[2];
    const bool is_counter = clock == EMBER_CLOCK_COUNTER;
    if (known[is_counter].use_count++ % USES == 0 || known[is_counter].ps == 0)
        known[is_counter].ps = measure_event_ps(clock);
    return known[is_counter].ps;
}

void ember_describe_begin(struct ember_output *output, struct ember_track *track, int64_t time_ns,
                          const struct ember_process_facts *facts, const char *clock,
                          uint32_t classes)
{
    const ember_value process[EMBER_FIELDS_PROCESS_BEGIN] = {
        [EMBER_F_PROCESS_BEGIN_CPUS].u = facts->cpus,
        [EMBER_F_PROCESS_BEGIN_COMMAND].text = facts->command,
        [EMBER_F_PROCESS_BEGIN_PID].u = facts->pid,
        [EMBER_F_PROCESS_BEGIN_PARENT].u = facts->parent,
        [EMBER_F_PROCESS_BEGIN_HOST].text = facts->host,
        [EMBER_F_PROCESS_BEGIN_RANK].u = facts->rank,
        [EMBER_F_PROCESS_BEGIN_WALL_NS].i = time_ns + output->stream.facts.wall_offset_ns,
        [EMBER_F_PROCESS_BEGIN_CPU_LIST].text = facts->cpu_list,
        [EMBER_F_PROCESS_BEGIN_CLOCK].text = clock,
        [EMBER_F_PROCESS_BEGIN_OMITTED].u = EMBER_ALL_CLASSES & ~classes,
    };
    ember_output_add(output, track, EMBER_EV_PROCESS_BEGIN, time_ns, process);
}

void ember_describe_unseen(struct ember_output *output, struct ember_track *track, int64_t time_ns,
                           const struct ember_unseen *unseen)
{
    const ember_value field[EMBER_FIELDS_UNSEEN] = {
        [EMBER_F_UNSEEN_WHAT].text = unseen->what,
        [EMBER_F_UNSEEN_ADVICE].text = unseen->advice,
        [EMBER_F_UNSEEN_MISSING].u = unseen->is_missing,
    };
    ember_output_add(output, track, EMBER_EV_UNSEEN, time_ns, field);
}

static void describe_pipe(struct ember_output *output, struct ember_track *track, int64_t time_ns,
                          const char *key, uint64_t inode)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRIu64, inode);
    if (inode != 0)
        ember_describe_info(output, track, time_ns, key, text);
}

void ember_describe_image(struct ember_drain_context *context, struct ember_track *track,
                          int64_t time_ns)
{
    struct ember_output *const output = &context->output;
    const enum ember_clock_kind clock = context->timebase.clock;
    ember_describe_begin(output, track, time_ns, &context->facts, ember_clock_name(clock),
                         context->settings.classes);
    describe_pipe(output, track, time_ns, "stdin_pipe", context->facts.pipes[0]);
    describe_pipe(output, track, time_ns, "stdout_pipe", context->facts.pipes[1]);
    if (context->options.obstacle.what != NULL) {
        ember_describe_info(output, track, time_ns, "capabilities", "scheduling");
        ember_describe_unseen(output, track, time_ns, &context->options.obstacle);
        return;
    }
    const ember_value cost[EMBER_FIELDS_COST] = {
        [EMBER_F_COST_OF].u = EMBER_COST_EVENT,
        [EMBER_F_COST_PS].u = event_cost_ps(clock),
    };
    ember_output_add(output, track, EMBER_EV_COST, time_ns, cost);
    ember_describe_info(output, track, time_ns, "capabilities",
                        "scheduling waits edges sparks lines");
}

static void describe_cost(struct ember_drain_context *context, struct ember_track *track,
                          int64_t time_ns, uint32_t of, int64_t cost_ns)
{
    const ember_value cost[EMBER_FIELDS_COST] = {
        [EMBER_F_COST_OF].u = of,
        [EMBER_F_COST_PS].u = (uint64_t)cost_ns * 1000,
    };
    if (cost_ns > 0)
        ember_output_add(&context->output, track, EMBER_EV_COST, time_ns, cost);
}

/* The host's ticks may be any number, so they count only if they lie within the image's life. */
static int64_t since_start_ns(const struct ember_drain_context *context, uint64_t ticks,
                              int64_t end_ns)
{
    const struct ember_clock_pair started = context->area->started;
    const int64_t time_ns = ember_timebase_ns(&context->timebase, started.ticks + ticks);
    return started.ns > 0 && time_ns > started.ns && time_ns <= end_ns ? time_ns - started.ns : 0;
}

void ember_describe_costs(struct ember_drain_context *context, struct ember_track *track,
                          const struct ember_ending *ending, int64_t exit_wait_ns)
{
    const int64_t time_ns = ending->time_ns;
    const struct ember_area *const area = context->area;
    if (context->facts.parent == (uint32_t)getpid())
        describe_cost(context, track, time_ns, EMBER_COST_RECORDER, ending->recorder_cpu_ns);
    if (context->options.obstacle.what != NULL)
        return;
    const uint64_t setups = atomic_load(&area->setup_count);
    describe_cost(context, track, time_ns, EMBER_COST_START,
                  since_start_ns(context, area->ready_ticks - area->started.ticks, time_ns));
    describe_cost(context, track, time_ns, EMBER_COST_EXIT, exit_wait_ns);
    if (setups > 0)
        describe_cost(context, track, time_ns, EMBER_COST_THREAD,
                      since_start_ns(context, atomic_load(&area->setup_ticks) / setups, time_ns));
}

void ember_describe_shortfalls(struct ember_drain_context *context, struct ember_track *track,
                               int64_t time_ns, uint32_t ringless_count)
{
    static const struct ember_unseen memory = {
        "Some events were not recorded, as no memory could be mapped for them.",
        "Raise `ulimit -v` or `ulimit -f`.", true};
    static const struct ember_unseen rings = {
        "The events of some threads were not recorded, as no ring was free for them.",
        "Keep fewer than 16,384 threads alive at once, and leave EMBERLINE_WHEN_FULL at `wait`.",
        true};
    static const struct ember_unseen ringless = {
        "Some threads were started without the recorder's wrappers, as by a plugin opened with "
        "RTLD_DEEPBIND or by clone(). The trace has their CPU time, but not why they waited.",
        "Start them with pthread_create(), from code that is loaded in the usual way.", false};
    static const struct ember_unseen namespace = {
        "A process ran in another namespace of process ids, where its threads' time on a CPU "
        "cannot be followed.",
        "Run `emberline record` inside that container.", false};

    struct ember_output *const output = &context->output;
    const ember_value unrecorded = {atomic_load(&context->area->unrecorded)};
    if (atomic_load(&context->area->lacked_memory) != 0)
        ember_describe_unseen(output, track, time_ns, &memory);
    else if (unrecorded.u != 0)
        ember_describe_unseen(output, track, time_ns, &rings);
    else if (ringless_count > 0)
        ember_describe_unseen(output, track, time_ns, &ringless);
    if (context->pid == 0)
        ember_describe_unseen(output, track, time_ns, &namespace);
    if (unrecorded.u != 0) {
        ember_output_add(output, track, EMBER_EV_LOSS_BEGIN, time_ns, NULL);
        ember_output_add(output, track, EMBER_EV_LOSS_END, time_ns, &unrecorded);
    }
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
    const uint32_t last = atomic_load(&options->shared->area->site_count);
    uint32_t count = 0, number = first;
    for (; number <= last && number < EMBER_MAX_SITES; number++) {
        const struct ember_site_view site = ember_area_site(options->shared, number);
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
