#include "analysis/explain/attribution.h"

static void clear_entry(void *item)
{
    struct attribution_entry *entry = item;
    stack_weights_clear(&entry->seen);
    stack_weights_clear(&entry->code);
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
        .sleeps = g_new0(struct sleeps, ember_trace_describe(trace)->thread_count),
    };
    g_array_set_clear_func(table->entries, clear_entry);
    task_map_init(&table->command_numbers, sizeof(uint32_t));
    task_map_init(&table->by_process, sizeof(double));
}

void attribution_finish(struct attribution *table)
{
    g_array_unref(table->entries);
    g_array_unref(table->numbers);
    task_map_finish(&table->command_numbers);
    task_map_finish(&table->by_process);
    bystanders_finish(&table->bystanders);
    g_array_unref(table->work);
    g_array_unref(table->tasks);
    g_free(table->sleeps);
}

static uint32_t *number_for(struct attribution *table, const struct loss *loss)
{
    if (G_UNLIKELY(loss_blames_command(loss->kind)))
        return task_map_get(&table->command_numbers, loss->command, loss->kind);
    const uint32_t index = loss->site * LOSS_KIND_COUNT + loss->kind;
    if (G_UNLIKELY(index >= table->numbers->len))
        g_array_set_size(table->numbers, index + 1);
    return &g_array_index(table->numbers, uint32_t, index);
}

static struct attribution_entry *entry_for(struct attribution *table, const struct loss *loss)
{
    uint32_t *number = number_for(table, loss);
    if (G_UNLIKELY(*number == 0)) {
        const struct attribution_entry entry = {.worst = *loss};
        *number = g_array_append_vals(table->entries, &entry, 1)->len;
    }
    return &g_array_index(table->entries, struct attribution_entry, *number - 1);
}

/* A loss that is part of some idle time is spread over that time's periods, in proportion. */
G_GNUC_NO_INLINE static void yield_intervals(const struct explain_options *options, uint32_t entry,
                                             const struct loss *loss, const struct idle_time *idle)
{
    struct cause_interval interval = {.when = loss->when,
                                      .thread = loss->thread,
                                      .site = loss->site,
                                      .entry = entry,
                                      .cause = cause_of(loss->kind),
                                      .kind = loss->kind,
                                      .lost_ns = loss->lost_ns,
                                      .awaited = idle != NULL};
    if (idle == NULL) {
        if (loss->when.to_ns > loss->when.from_ns)
            options->on_interval(options->user, &interval);
        return;
    }
    double total_ns = 0;
    for (uint32_t i = 0; i < idle->period_count; i++)
        total_ns += idle_period(idle, i)->cores_ns;
    for (uint32_t i = 0; i < idle->period_count; i++) {
        interval.when = idle_period(idle, i)->when;
        interval.lost_ns = loss->lost_ns * idle_period(idle, i)->cores_ns / total_ns;
        options->on_interval(options->user, &interval);
    }
}

/* Adds the samples that show a thread at work while cores were idle for it. */
static void join_idle_time(struct attribution_entry *entry, const struct sample_list *list,
                           const struct idle_time *idle, double lost_ns)
{
    for (uint32_t i = 0; i < idle->period_count; i++) {
        const struct idle_period *period = idle_period(idle, i);
        for (uint32_t k = sample_list_after(list, period->when.from_ns);
             k < list->count && list->items[k].time_ns <= period->when.to_ns; k++)
            if (sample_shows_work(&list->items[k]))
                stack_weights_add_sample(&entry->code, &list->items[k],
                                         lost_ns / idle_total_ns(idle) * period->cores_ns /
                                             (double)(period->when.to_ns - period->when.from_ns));
    }
}

/* Adds the samples of the code that is to blame for a loss. */
static void join_samples(struct attribution *table, struct attribution_entry *entry,
                         const struct loss *loss, const struct idle_time *idle)
{
    if (idle != NULL)
        join_idle_time(entry, &table->samples->threads[loss->thread].running, idle, loss->lost_ns);
    else if (code_source_of(loss->kind) == CODE_OF_LOSER && loss->stack != 0)
        stack_weights_add(&entry->code, loss->stack, loss->lost_ns);
    else if (code_source_of(loss->kind) == CODE_OF_OTHERS && loss->when.to_ns > loss->when.from_ns)
        bystanders_add(&table->bystanders, table->samples,
                       (uint32_t)attribution_index(table, entry), loss->thread, loss->when,
                       loss->lost_ns / (double)(loss->when.to_ns - loss->when.from_ns));
}

static struct stack_weights *code_of_entry(void *entries, uint32_t index)
{
    return &g_array_index((GArray *)entries, struct attribution_entry, index).code;
}

void attribution_complete(struct attribution *table)
{
    bystanders_weigh(&table->bystanders, code_of_entry, table->entries);
}

/* Returns `loss`, or a copy of it in `blamed` if it is a command that idle cores waited for. */
static const struct loss *blame_command(const struct attribution *table, const struct loss *loss,
                                        struct loss *blamed)
{
    const struct culprit culprit = culprits_blame(table->culprits, loss->thread, loss->kind);
    if (culprit.kind == LOSS_NONE)
        return loss;
    *blamed = *loss;
    blamed->kind = culprit.kind;
    blamed->command = culprit.subject;
    blamed->site = 0;
    blamed->delayed_ns = 0;
    return blamed;
}

void attribution_add(struct attribution *table, const struct loss *loss,
                     const struct idle_time *idle)
{
    g_assert(loss->kind != LOSS_NONE);
    struct loss blamed;
    if ((idle != NULL || loss->kind == LOSS_TINY_COMMANDS) && table->culprits != NULL)
        loss = blame_command(table, loss, &blamed);
    struct attribution_entry *entry = entry_for(table, loss);
    entry->lost_ns += loss->lost_ns;
    entry->gain_ns += loss->gain_ns;
    entry->delayed_ns += loss->delayed_ns;
    entry->cpus |= loss->cpus;
    entry->object = loss->object != 0 ? loss->object : entry->object;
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
    if (ember_trace_describe(table->trace)->process_count > 1)
        *(double *)task_map_get(&table->by_process,
                                ember_trace_thread(table->trace, loss->thread)->process,
                                attribution_index(table, entry)) += loss->lost_ns;
    if (loss->stack != 0)
        stack_weights_add(&entry->seen, loss->stack, loss->lost_ns);
    if (attribution_has_samples(table))
        join_samples(table, entry, loss, idle);
    if (G_UNLIKELY(table->options->on_interval != NULL))
        yield_intervals(table->options, (uint32_t)attribution_index(table, entry), loss, idle);
}

void attribution_move_to_paging(struct attribution *table)
{
    for (uint32_t i = 0, count = table->entries->len; i < count; i++) {
        struct attribution_entry *entry =
            &g_array_index(table->entries, struct attribution_entry, i);
        const enum cause cause = cause_of(entry->worst.kind);
        if (entry->code.paging_ns <= 0 || (cause != CAUSE_SERIAL && cause != CAUSE_IMBALANCE))
            continue;
        const double part = MIN(entry->code.paging_ns / entry->code.total_ns, 1);
        const struct charge moved = {entry->lost_ns * part, entry->gain_ns * part};
        entry->lost_ns -= moved.cores_ns;
        entry->gain_ns -= moved.gain_ns;
        entry->delayed_ns *= 1 - part;
        attribution_add_cost(table, LOSS_PAGING, 0, entry->worst.thread, moved);
    }
}
