#include "timeline/lost_cores.h"

enum { MOST_LOSSES = 1 << 18, FIRST_GRAIN_NS = 1000 };

struct timed_loss {
    struct interval when;
    double lost_ns;
    uint32_t entry;
};

/* What is known of one entry of explain's table. */
struct timed_entry {
    double timed_ns, final_ns; /* the sum of its intervals, and what explain leaves it */
    uint32_t layer;
    bool is_preemption;
};

void lost_cores_init(struct lost_cores *lost)
{
    *lost = (struct lost_cores){.entries = g_array_new(FALSE, TRUE, sizeof(struct timed_entry)),
                                .join_count = MOST_LOSSES};
}

void lost_cores_finish(struct lost_cores *lost)
{
    for (size_t i = 0; i < lost->layers.count; i++)
        integral_finish(&lost->layers.items[i].cores);
    free(lost->layers.items);
    free(lost->losses.items);
    g_array_unref(lost->entries);
}

static struct timed_entry *entry_at(struct lost_cores *lost, uint32_t number)
{
    if (number >= lost->entries->len)
        g_array_set_size(lost->entries, number + 1);
    return &g_array_index(lost->entries, struct timed_entry, number);
}

static int by_entry_and_start(const void *left, const void *right)
{
    const struct timed_loss *a = left, *b = right;
    return a->entry != b->entry ? EMBER_ORDER(a->entry, b->entry)
                                : EMBER_ORDER(a->when.from_ns, b->when.from_ns);
}

/* Joins an entry's losses that together last no more than the grain. */
static void join_within_grain(struct lost_cores *lost)
{
    struct timed_loss *losses = lost->losses.items, *last = losses;

    for (size_t i = 1; i < lost->losses.count; i++) {
        const int64_t to_ns = MAX(last->when.to_ns, losses[i].when.to_ns);
        if (losses[i].entry == last->entry && to_ns - last->when.from_ns <= lost->grain_ns) {
            last->when.to_ns = to_ns;
            last->lost_ns += losses[i].lost_ns;
        } else {
            *++last = losses[i];
        }
    }
    lost->losses.count = (size_t)(last - losses) + 1;
}

/* Makes the grain coarser until half the room is free. */
static void make_room(struct lost_cores *lost)
{
    qsort(lost->losses.items, lost->losses.count, sizeof(struct timed_loss), by_entry_and_start);
    lost->grain_ns = MAX(lost->grain_ns, FIRST_GRAIN_NS);
    for (join_within_grain(lost); lost->losses.count > MOST_LOSSES / 2 + lost->entries->len &&
                                  lost->grain_ns < INT64_MAX / 2;
         join_within_grain(lost))
        lost->grain_ns *= 2;
    lost->join_count = lost->losses.count + MOST_LOSSES / 2;
}

void lost_cores_add_interval(struct lost_cores *lost, const struct cause_interval *interval)
{
    if (!(interval->lost_ns > 0) || interval->when.to_ns <= interval->when.from_ns)
        return;
    struct timed_entry *entry = entry_at(lost, interval->entry);
    entry->timed_ns += interval->lost_ns;
    entry->is_preemption = interval->cause == CAUSE_PREEMPTED;
    *array_push(&lost->losses) =
        (struct timed_loss){interval->when, interval->lost_ns, interval->entry};
    if (lost->losses.count >= lost->join_count)
        make_room(lost);
}

static uint32_t add_layer(struct lost_cores *lost, enum cause cause, uint32_t finding)
{
    *array_push(&lost->layers) = (struct loss_layer){.cause = cause, .finding = finding};
    return (uint32_t)lost->layers.count - 1;
}

/* The first layer of a cause, or its first that is of no finding. One is added if there is none. */
static uint32_t layer_of_cause(struct lost_cores *lost, enum cause cause, bool may_be_finding)
{
    for (uint32_t i = 0; i < lost->layers.count; i++) {
        const struct loss_layer *layer = &lost->layers.items[i];
        if (layer->cause == cause && (may_be_finding || layer->finding == NO_FINDING))
            return i;
    }
    return add_layer(lost, cause, NO_FINDING);
}

void lost_cores_add_group(struct lost_cores *lost, const struct loss_group *group)
{
    const uint32_t layer = group->finding != NO_FINDING
                               ? add_layer(lost, group->cause, group->finding)
                               : layer_of_cause(lost, group->cause, false);

    for (guint i = 0; i < group->entries->len; i++) {
        const struct loss_entry *part = &g_array_index(group->entries, struct loss_entry, i);
        entry_at(lost, part->number)->final_ns = part->lost_ns;
        entry_at(lost, part->number)->layer = layer;
    }
}

void lost_cores_seal(struct lost_cores *lost)
{
    for (size_t i = 0; i < lost->losses.count && lost->layers.count > 0; i++) {
        const struct timed_loss *loss = &lost->losses.items[i];
        const struct timed_entry *entry = entry_at(lost, loss->entry);
        const double kept = MIN(entry->final_ns / entry->timed_ns, 1);

        integral_add(&lost->layers.items[entry->layer].cores, loss->when, kept * loss->lost_ns);
        if (kept < 0.999) { /* more than rounding */
            const uint32_t moved =
                layer_of_cause(lost, entry->is_preemption ? CAUSE_TRACING : CAUSE_PAGING, true);
            integral_add(&lost->layers.items[moved].cores, loss->when, (1 - kept) * loss->lost_ns);
        }
    }
    for (size_t i = 0; i < lost->layers.count; i++)
        integral_seal(&lost->layers.items[i].cores);
    free(lost->losses.items);
    memset(&lost->losses, 0, sizeof lost->losses);
}
