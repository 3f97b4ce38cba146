#include "timeline/stops.h"

/* How many more threads of each channel sit through a stop than through the one before. */
struct stop_step {
    int32_t threads[CHANNEL_ABSENT];
};

struct stop_counts {
    GHashTable *steps; /* from a process to a stop_step for each of its stops, and one more */
};

void stops_add_to_columns(const struct process_metadata *process, struct columns *columns,
                          int64_t from_ns, int64_t to_ns, uint32_t channel)
{
    int64_t before_ns = metadata_stopped_ns(process, from_ns);

    for (uint32_t i = columns_seek(columns, from_ns); i < columns->count && from_ns < to_ns; i++) {
        struct column *column = &columns->at[i];
        const int64_t until_ns = MIN(to_ns, column->to_ns);
        const int64_t stopped_ns = metadata_stopped_ns(process, until_ns) - before_ns;
        column->ns[STATE_GC] += stopped_ns;
        column->ns[channel] += until_ns - from_ns - stopped_ns;
        before_ns += stopped_ns;
        from_ns = until_ns;
    }
}

struct stop_counts *stop_counts_create(void)
{
    struct stop_counts *counts = g_new(struct stop_counts, 1);
    counts->steps = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return counts;
}

void stop_counts_destroy(struct stop_counts *counts)
{
    g_hash_table_unref(counts->steps);
    g_free(counts);
}

void stop_counts_add(struct stop_counts *counts, const struct process_metadata *process,
                     int64_t from_ns, int64_t to_ns, uint32_t channel)
{
    struct stop_step *steps = g_hash_table_lookup(counts->steps, process);

    if (steps == NULL) {
        steps = g_new0(struct stop_step, process->world_stops->len + 1);
        g_hash_table_insert(counts->steps, (void *)process, steps);
    }
    steps[metadata_stop_after(process, from_ns)].threads[channel]++;
    steps[metadata_stop_after(process, to_ns)].threads[channel]--;
}

static gboolean apply_process(void *key, void *value, void *overview)
{
    const GArray *stops = ((const struct process_metadata *)key)->world_stops;
    const struct stop_step *steps = value;
    int64_t threads[CHANNEL_ABSENT] = {0};

    for (guint i = 0; i < stops->len; i++) {
        const struct interval stop = g_array_index(stops, struct interval, i);
        for (uint32_t channel = 0; channel < CHANNEL_ABSENT; channel++) {
            threads[channel] += steps[i].threads[channel];
            if (threads[channel] == 0)
                continue;
            overview_add(overview, stop.from_ns, stop.to_ns, channel, -threads[channel]);
            overview_add(overview, stop.from_ns, stop.to_ns, STATE_GC, threads[channel]);
        }
    }
    return TRUE;
}

void stop_counts_apply(struct stop_counts *counts, struct overview *overview)
{
    g_hash_table_foreach_remove(counts->steps, apply_process, overview);
}
