#include "analysis/explain/attribution.h"

static void clear_entry(void *entry)
{
    g_free(((struct attribution_entry *)entry)->by_process);
}

void attribution_init(struct attribution *table, const ember_trace *trace,
                      const struct explain_options *options)
{
    *table = (struct attribution){
        .trace = trace,
        .options = options,
        .entries = g_array_new(FALSE, TRUE, sizeof(struct attribution_entry)),
        .numbers = g_array_new(FALSE, TRUE, sizeof(uint32_t)),
        .work = g_array_new(FALSE, TRUE, sizeof(double)),
        .tasks = g_array_new(FALSE, TRUE, sizeof(uint64_t)),
    };
    g_array_set_clear_func(table->entries, clear_entry);
}

void attribution_finish(struct attribution *table)
{
    g_array_unref(table->entries);
    g_array_unref(table->numbers);
    g_array_unref(table->work);
    g_array_unref(table->tasks);
}

static struct attribution_entry *entry_for(struct attribution *table, const struct loss *loss)
{
    const uint32_t index = loss->site * LOSS_KIND_COUNT + loss->kind;
    if (G_UNLIKELY(index >= table->numbers->len))
        g_array_set_size(table->numbers, index + 1);
    uint32_t *number = &g_array_index(table->numbers, uint32_t, index);
    if (G_UNLIKELY(*number == 0)) {
        const uint32_t processes = ember_trace_describe(table->trace)->process_count;
        const struct attribution_entry entry = {
            .worst = *loss,
            .by_process = processes > 1 ? g_new0(double, processes) : NULL,
        };
        *number = g_array_append_vals(table->entries, &entry, 1)->len;
    }
    return &g_array_index(table->entries, struct attribution_entry, *number - 1);
}

/* A loss that is part of some idle time is spread over that time's periods, in proportion. */
G_GNUC_NO_INLINE static void yield_intervals(const struct explain_options *options,
                                             const struct loss *loss, const struct idle_time *idle)
{
    struct cause_interval interval = {.when = loss->when,
                                      .thread = loss->thread,
                                      .site = loss->site,
                                      .cause = cause_of(loss->kind),
                                      .kind = loss->kind,
                                      .lost_ns = loss->lost_ns,
                                      .awaited = idle != NULL};
    if (idle == NULL) {
        if (loss->when.to_ns > loss->when.from_ns)
            options->on_interval(options->user, &interval);
        return;
    }
    const struct idle_period *periods = &g_array_index(idle->periods, struct idle_period, 0);
    double total_ns = 0;
    for (guint i = 0; i < idle->periods->len; i++)
        total_ns += periods[i].cores_ns;
    for (guint i = 0; i < idle->periods->len; i++) {
        interval.when = periods[i].when;
        interval.lost_ns = loss->lost_ns * periods[i].cores_ns / total_ns;
        options->on_interval(options->user, &interval);
    }
}

void attribution_add(struct attribution *table, const struct loss *loss,
                     const struct idle_time *idle)
{
    g_assert(loss->kind != LOSS_NONE);
    struct attribution_entry *entry = entry_for(table, loss);
    entry->lost_ns += loss->lost_ns;
    entry->gain_ns += loss->gain_ns;
    entry->delayed_ns += loss->delayed_ns;
    entry->cpus |= loss->cpus;
    if (loss->resumed && entry->count > 0 &&
        loss->strand_begin_ns == entry->latest.strand_begin_ns) {
        entry->latest.lost_ns += loss->lost_ns;
    } else {
        entry->count += loss->count;
        entry->latest.strand_begin_ns = loss->strand_begin_ns;
        entry->latest.from_ns = loss->when.from_ns;
        entry->latest.lost_ns = loss->lost_ns;
    }
    if (entry->latest.lost_ns > entry->worst.lost_ns) {
        entry->worst = *loss;
        entry->worst.lost_ns = entry->latest.lost_ns;
        entry->worst.when.from_ns = CLAMP(loss->when.to_ns - (int64_t)entry->latest.lost_ns,
                                          entry->latest.from_ns, loss->when.from_ns);
    }
    if (entry->by_process != NULL)
        entry->by_process[ember_trace_thread(table->trace, loss->thread)->process] += loss->lost_ns;
    if (G_UNLIKELY(table->options->on_interval != NULL))
        yield_intervals(table->options, loss, idle);
}
