/* The attribution table, which step 3 of explain fills in: useful work by site, and lost time by
 * kind and site. */
#ifndef ANALYZER_ANALYSIS_EXPLAIN_ATTRIBUTION_H
#define ANALYZER_ANALYSIS_EXPLAIN_ATTRIBUTION_H

#include "analysis/explain/bystanders.h"
#include "analysis/explain/divide.h"
#include "analysis/explain/explain.h"

/* One interval of lost time. Fields that struct finding has too mean the same there. */
struct loss {
    enum loss_kind kind;
    uint32_t site, thread, holder_site;
    uint32_t stack; /* where the thread was as it lost its own core, or 0 */
    uint32_t count;
    uint32_t command; /* the one to blame, for a kind that loss_blames_command() */
    uint64_t object;  /* the lock that the thread waited for, or 0 */
    uint64_t cpus;    /* a bit for each CPU, modulo 64, that the thread had run on */
    double lost_ns;
    double gain_ns; /* the elapsed time that would be saved without it */
    struct interval when;

    /* For a strand that idle cores waited for. */
    double own_ns, beside_ns, delayed_ns;
    int64_t strand_begin_ns;
    bool resumed; /* the strand had given way, so an earlier part of it may have been added */
};

/* All the losses of one kind at one site. */
struct attribution_entry {
    struct loss worst;
    double lost_ns, gain_ns, delayed_ns;
    uint64_t count, cpus;
    uint64_t object;           /* the lock that was last waited for, or 0 */
    struct stack_weights seen; /* the losses that have a stack */
    struct stack_weights code; /* the samples of the code to blame */
    struct {
        int64_t strand_begin_ns, from_ns;
        double lost_ns;
    } latest; /* the loss that was added last, with the earlier parts of its strand */
};

/* How often the work was cut in one way, and the line that did so most. */
struct pieces {
    uint64_t count;
    uint32_t site;
    uint64_t lead; /* of that site over the others, in Boyer and Moore's majority vote */
};

static inline void pieces_add(struct pieces *pieces, uint32_t site)
{
    pieces->count++;
    pieces->site = pieces->lead == 0 ? site : pieces->site;
    pieces->lead += pieces->site == site ? 1 : UINT64_MAX;
}

/* How long a thread was asleep for other reasons than a wait for the program's own work. */
struct sleeps {
    int64_t outside_ns; /* for a set time, or for the outside world */
    int64_t polling_ns; /* in a loop that seems to poll for a job */
    int64_t holding_ns; /* the part of the latter in which it seemed to hold a lock */
};

struct attribution {
    const ember_trace *trace;
    const struct explain_options *options; /* for its on_interval */
    struct samples *samples;               /* not owned; may be NULL */
    struct culprits *culprits;             /* not owned; or NULL */
    GArray *entries;                       /* of attribution_entry */
    GArray *numbers; /* of uint32_t, by site and kind: one past an entry's index, or 0 */
    struct task_map command_numbers; /* the same by command and kind */
    struct task_map by_process; /* of double, by process and entry index: what it is to blame for */
    GArray *work;               /* of double, by site */
    GArray *tasks;         /* of uint64_t, by site: how many tasks and loop chunks were started */
    struct sleeps *sleeps; /* by thread */
    struct bystanders bystanders;
    struct pieces regions, barriers, threads, wakeups, chunks;
    double overlap_ns;         /* elapsed time in which two threads or more worked */
    double unknown_ns;         /* elapsed time in which some thread's state was unknown */
    double estimated_spawn_ns; /* as in struct explanation */
};

void attribution_init(struct attribution *table, const ember_trace *trace,
                      const struct explain_options *options);
void attribution_finish(struct attribution *table);

static inline bool attribution_has_samples(const struct attribution *table)
{
    return table->samples != NULL && table->samples->running_count > 0;
}

/* `idle` is the idle time that the loss is a part of, or NULL if the thread lost its own core. */
void attribution_add(struct attribution *table, const struct loss *loss,
                     const struct idle_time *idle);

/* Call it when all losses that have a place in time have been added: it completes their `code`. */
void attribution_complete(struct attribution *table);

/* Call it after that. Cores that stood idle while the thread that they waited
 * for was paging are lost to paging too. */
void attribution_move_to_paging(struct attribution *table);

/* Adds a cost that has no place in time. It is inline, as nearly every event has one. */
static inline void attribution_add_cost(struct attribution *table, enum loss_kind kind,
                                        uint32_t site, uint32_t thread, struct charge cost)
{
    const uint32_t index = site * LOSS_KIND_COUNT + kind;
    const uint32_t number =
        index < table->numbers->len ? g_array_index(table->numbers, uint32_t, index) : 0;
    if (G_UNLIKELY(number == 0)) {
        const struct loss loss = {.kind = kind,
                                  .site = site,
                                  .thread = thread,
                                  .lost_ns = cost.cores_ns,
                                  .gain_ns = cost.gain_ns};
        attribution_add(table, &loss, NULL);
        return;
    }
    struct attribution_entry *entry =
        &g_array_index(table->entries, struct attribution_entry, number - 1);
    entry->lost_ns += cost.cores_ns;
    entry->gain_ns += cost.gain_ns;
}

static inline uint64_t attribution_index(const struct attribution *table,
                                         const struct attribution_entry *entry)
{
    return (uint64_t)(entry - &g_array_index(table->entries, struct attribution_entry, 0));
}

static inline double *attribution_work(struct attribution *table, uint32_t site)
{
    if (G_UNLIKELY(site >= table->work->len))
        g_array_set_size(table->work, site + 1);
    return &g_array_index(table->work, double, site);
}

static inline uint64_t *attribution_tasks(struct attribution *table, uint32_t site)
{
    if (G_UNLIKELY(site >= table->tasks->len))
        g_array_set_size(table->tasks, site + 1);
    return &g_array_index(table->tasks, uint64_t, site);
}

#endif
