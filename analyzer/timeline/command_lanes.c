#include "timeline/command_lanes.h"

#include <inttypes.h>

enum {
    LEAST_BARS = 4,
    MOST_COPIES = 24, /* a command with more forks than this has a bar for each */
};

static bool *find_crowded(const struct commands *commands)
{
    const struct trace_metadata *metadata = commands->metadata;
    g_autofree uint32_t *copies = g_new0(uint32_t, commands->count + 1);
    bool *crowded = g_new0(bool, commands->count + 1);

    for (uint32_t i = 0; i < metadata->process_count; i++) {
        const uint32_t command = commands->of_process[i];
        copies[command] += commands->lineages[i].is_copy && !metadata->processes[i].replaced;
        crowded[command] = copies[command] > MOST_COPIES;
    }
    return crowded;
}

/* Lists the bars in no order, and gives each process its bar. */
static void list_bars(struct command_lanes *lanes, const struct commands *commands)
{
    const struct trace_metadata *metadata = commands->metadata;
    g_autofree bool *crowded = find_crowded(commands);

    for (uint32_t i = 0; i < commands->count; i++) {
        const struct traced_command *command = &commands->items[i];
        *array_push(&lanes->bars) =
            (struct command_bar){.life = command->life,
                                 .name = commands_name(commands, i),
                                 .process = command->process,
                                 .is_launcher = command->launched > 0 || crowded[i]};
    }
    for (uint32_t i = 0; i < metadata->process_count; i++) {
        const struct process_metadata *process = &metadata->processes[i];
        const uint32_t command = lanes->bar_of_process[i] = commands->of_process[i];
        if (!crowded[command] || !commands->lineages[i].is_copy || process->replaced)
            continue;
        const struct command_bar bar = {.life = {process->info->begin_ns, process->info->end_ns},
                                        .name = g_strdup_printf("%" PRIu64 ": %s", process->pid,
                                                                lanes->bars.items[command].name),
                                        .process = i};
        lanes->bar_of_process[i] = (uint32_t)lanes->bars.count;
        *array_push(&lanes->bars) = bar;
    }
}

/* Appends the launchers among `listed`, or the others, in lanes. `moved_to` gets their places. */
static void pack(struct command_lanes *lanes, const struct command_bar *listed, uint32_t count,
                 bool launchers, uint32_t *moved_to)
{
    g_autoptr(GArray) lives = g_array_new(FALSE, FALSE, sizeof(struct lifetime));

    for (uint32_t i = 0; i < count; i++) {
        const struct lifetime life = {listed[i].life.from_ns, listed[i].life.to_ns, i, 0};
        if (listed[i].is_launcher == launchers)
            g_array_append_val(lives, life);
    }
    lifetimes_pack(lives);
    for (guint i = 0; i < lives->len; i++) {
        const struct lifetime *life = &g_array_index(lives, struct lifetime, i);
        struct command_bar bar = listed[life->number];

        if (i == 0 || life[-1].row != life->row)
            *array_push(&lanes->lanes) = (struct command_lane){(uint32_t)lanes->bars.count, 0};
        bar.lane = (uint32_t)lanes->lanes.count - 1;
        lanes->lanes.items[bar.lane].count++;
        moved_to[life->number] = (uint32_t)lanes->bars.count;
        *array_push(&lanes->bars) = bar;
    }
}

struct command_lanes *command_lanes_create(const struct trace_metadata *metadata)
{
    if (metadata->process_count < LEAST_BARS)
        return NULL;
    struct commands *commands = commands_create(metadata);
    struct command_lanes *lanes = g_new0(struct command_lanes, 1);
    lanes->bar_of_process = g_new0(uint32_t, metadata->process_count);
    list_bars(lanes, commands);
    commands_destroy(commands);

    struct command_bar *listed = lanes->bars.items;
    const uint32_t count = (uint32_t)lanes->bars.count;
    g_autofree uint32_t *moved_to = g_new0(uint32_t, count + 1);
    memset(&lanes->bars, 0, sizeof lanes->bars);
    g_assert(listed != NULL); /* every process has a command */
    pack(lanes, listed, count, true, moved_to);
    pack(lanes, listed, count, false, moved_to);
    free(listed);
    for (uint32_t i = 0; i < metadata->process_count; i++)
        lanes->bar_of_process[i] = moved_to[lanes->bar_of_process[i]];
    if (count < LEAST_BARS)
        g_clear_pointer(&lanes, command_lanes_destroy);
    return lanes;
}

void command_lanes_destroy(struct command_lanes *lanes)
{
    if (lanes == NULL)
        return;
    for (size_t i = 0; i < lanes->bars.count; i++)
        g_free(lanes->bars.items[i].name);
    free(lanes->bars.items);
    free(lanes->lanes.items);
    g_free(lanes->bar_of_process);
    g_free(lanes);
}

uint32_t command_lanes_seek(const struct command_lanes *lanes, uint32_t lane, int64_t time_ns)
{
    const struct command_lane found = lanes->lanes.items[lane];
    uint32_t at = 0;

    BINARY_SEARCH(at, found.count, lanes->bars.items[found.first + at].life.to_ns <= time_ns);
    return found.first + at;
}
