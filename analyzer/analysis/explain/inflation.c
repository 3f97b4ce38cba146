#include "analysis/explain/inflation.h"

#include <math.h>

#include "analysis/explain/site_work.h"

/* The same work on the same machine differs by up to this share from one run to the next. */
#define NOISE_SHARE 0.1

/* A line has grown if it did so by this many standard errors of its counts of samples. */
#define LEAST_ERRORS 3.0

/* The samples of one line of the user's code, in both runs. */
struct line_work {
    double time_ns[SIDES];
    double variance; /* of the difference between the two */
};

static bool is_plain_work(const struct thread_sample *sample)
{
    return sample->in_work && !meaning_is_set(sample->meaning) && sample->user_stack != 0;
}

/* Two checkouts differ in their folders. */
static struct line_work *line_of(GHashTable *lines, const struct explanation *run,
                                 const struct thread_sample *sample)
{
    const ember_frame_info *frame =
        ember_trace_stack(run->metadata->trace, sample->user_stack)->frame;
    const char *const slash = strrchr(frame->file, '/');
    g_autofree char *key = g_strdup_printf("%u %s %s", frame->line,
                                           slash != NULL ? slash + 1 : frame->file, frame->name);
    struct line_work *line = g_hash_table_lookup(lines, key);
    if (line == NULL)
        g_hash_table_insert(lines, g_steal_pointer(&key), line = g_new0(struct line_work, 1));
    return line;
}

/* Returns the samples that were added, as pointers to them. */
static GPtrArray *add_samples(GHashTable *lines, const struct explanation *run, enum side side)
{
    GPtrArray *added = g_ptr_array_new();
    for (uint32_t thread = 0; thread < run->metadata->thread_count; thread++) {
        const struct sample_list *list = &run->samples->threads[thread].running;
        for (size_t i = 0; i < list->count; i++) {
            struct thread_sample *sample = &list->items[i];
            if (!is_plain_work(sample) ||
                !range_holds(&run->summary->model->range, sample->time_ns))
                continue;
            struct line_work *line = line_of(lines, run, sample);
            line->time_ns[side] += (double)sample->duration_ns;
            line->variance += (double)sample->duration_ns * (double)sample->duration_ns;
            g_ptr_array_add(added, sample);
        }
    }
    return added;
}

static double sure_growth_ns(const struct line_work *line)
{
    const double growth_ns = line->time_ns[AFTER] - line->time_ns[BEFORE];
    return growth_ns > LEAST_ERRORS * sqrt(line->variance) ? growth_ns : 0;
}

/* Shares a loss among the lines that surely grew. Returns false if there are none. */
static bool attribute_by_line(struct attribution *table, const struct explanation *baseline,
                              const struct explanation *run, struct loss loss)
{
    g_autoptr(GHashTable) lines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GPtrArray) before = add_samples(lines, baseline, BEFORE);
    g_autoptr(GPtrArray) after = add_samples(lines, run, AFTER);
    double grown_ns = 0;
    GHashTableIter each;
    void *value = NULL;
    g_hash_table_iter_init(&each, lines);
    while (g_hash_table_iter_next(&each, NULL, &value))
        grown_ns += sure_growth_ns(value);
    if (before->len == 0 || grown_ns < loss.lost_ns / 2)
        return false;

    const double lost_ns = loss.lost_ns;
    for (guint i = 0; i < after->len; i++) {
        const struct thread_sample *sample = after->pdata[i];
        const struct line_work *line = line_of(lines, run, sample);
        if (sure_growth_ns(line) <= 0)
            continue;
        loss.lost_ns = lost_ns * sure_growth_ns(line) / grown_ns * (double)sample->duration_ns /
                       line->time_ns[AFTER];
        loss.gain_ns = loss.lost_ns / run->cores;
        loss.thread = sample->thread;
        loss.stack = sample->stack;
        attribution_add(table, &loss, NULL);
    }
    return true;
}

/* The time that samples have already shown to go in fights over cache lines. */
static double fought_ns(const struct attribution *table)
{
    double sum_ns = 0;
    for (guint i = 0; i < table->entries->len; i++) {
        const struct attribution_entry *entry =
            &g_array_index(table->entries, struct attribution_entry, i);
        sum_ns += cause_of(entry->worst.kind) == CAUSE_INFLATION ? entry->lost_ns : 0;
    }
    return sum_ns;
}

static double growth_ns(const struct site_change *change)
{
    return change->work_ns[AFTER] - change->work_ns[BEFORE];
}

void attribute_inflation(struct attribution *table, const struct explanation *baseline,
                         struct explanation *run)
{
    g_autoptr(GArray) changes = site_changes(baseline, run, SAME_NAME);
    const struct site_change *all = (const struct site_change *)changes->data, *most = all;
    double before_ns = 0, net_ns = 0, grown_ns = 0;
    for (uint32_t i = 0; i < changes->len; i++) {
        before_ns += all[i].work_ns[BEFORE];
        net_ns += growth_ns(&all[i]);
        grown_ns += MAX(growth_ns(&all[i]), 0);
        most = growth_ns(&all[i]) > growth_ns(most) ? &all[i] : most;
    }
    if (before_ns <= 0)
        return;
    run->inflated_ns = MAX(net_ns + fought_ns(table), 0);
    if (net_ns <= NOISE_SHARE * before_ns)
        return;

    const bool has_lines = attribute_by_line(table, baseline, run,
                                             (struct loss){.kind = LOSS_INFLATION,
                                                           .site = most->site[AFTER],
                                                           .lost_ns = net_ns,
                                                           .own_ns = before_ns + net_ns,
                                                           .beside_ns = before_ns});
    /* Work may move between sites with the number of threads, so only the net growth is lost. */
    for (uint32_t i = 0; i < changes->len; i++) {
        const double lost_ns = growth_ns(&all[i]) * net_ns / grown_ns;
        if (lost_ns <= 0)
            continue;
        const struct loss loss = {.kind = LOSS_INFLATION,
                                  .site = all[i].site[AFTER],
                                  .lost_ns = lost_ns,
                                  .gain_ns = lost_ns / run->cores,
                                  .own_ns = all[i].work_ns[AFTER],
                                  .beside_ns = all[i].work_ns[BEFORE]};
        if (!has_lines)
            attribution_add(table, &loss, NULL);
        *attribution_work(table, loss.site) -= lost_ns;
    }
}
