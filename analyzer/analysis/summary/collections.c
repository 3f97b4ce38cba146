/* The time that collections take: their pauses, stopping the world, and concurrent phases. */
#include "analysis/summary/parts.h"

struct collections {
    struct summary *summary;
    struct range range;
    int64_t requested_ns[]; /* by thread: when it asked for its next collection, or UNKNOWN */
};

static void take_stretch(const struct collections *collections, int64_t from_ns,
                         const ember_value *field)
{
    struct summary *summary = collections->summary;
    const uint64_t kind = field[EMBER_F_STRETCH_KIND].u;
    if (kind != EMBER_STRETCH_GC_CONCURRENT && kind != EMBER_STRETCH_GC_SYNC)
        return;
    const int64_t length_ns = range_overlap_ns(
        &collections->range, from_ns, add_capped(from_ns, field[EMBER_F_STRETCH_DURATION_NS].u));
    if (length_ns > 0 || range_holds(&collections->range, from_ns))
        histogram_add(kind == EMBER_STRETCH_GC_SYNC ? &summary->concurrent_syncs
                                                    : &summary->concurrent,
                      length_ns);
}

static void take_event(void *user, const struct thread_state *thread, const ember_event *event)
{
    struct collections *collections = user;
    int64_t *requested_ns = &collections->requested_ns[thread->index];
    if (event->type == EMBER_EV_STRETCH) {
        take_stretch(collections, thread->now_ns, event->field);
    } else if (event->type == EMBER_EV_GC_REQUEST) {
        *requested_ns = thread->now_ns;
    } else if (event->type == EMBER_EV_LOSS_BEGIN) {
        *requested_ns = UNKNOWN;
    } else if (event->field[EMBER_F_GC_BEGIN_SCOPE].u == EMBER_SCOPE_WORLD) {
        if (range_holds(&collections->range, *requested_ns))
            histogram_add(&collections->summary->stopping, thread->now_ns - *requested_ns);
        *requested_ns = UNKNOWN;
    }
}

static void take_frame(void *user, const struct thread_state *thread,
                       const struct ember_frame *frame, uint32_t depth)
{
    (void)depth;
    if (frame->type != EMBER_EV_GC_BEGIN)
        return;
    const struct collections *collections = user;
    struct summary *summary = collections->summary;
    const int64_t pause_ns = range_overlap_ns(&collections->range, frame->time_ns, thread->now_ns);
    const bool began_here = range_holds(&collections->range, frame->time_ns);
    summary->threads[thread->index].collecting_ns =
        add_capped(summary->threads[thread->index].collecting_ns, (uint64_t)pause_ns);
    if (frame->field[EMBER_F_GC_BEGIN_SCOPE].u == EMBER_SCOPE_HELPER ||
        (!began_here && pause_ns == 0))
        return;

    struct summary_generation *generation =
        generation_at(summary, frame->field[EMBER_F_GC_BEGIN_GENERATION].u);
    generation->collections += began_here;
    if (generation->pauses.count == 0 || pause_ns > generation->pauses.max)
        generation->longest_pause_at_ns = frame->time_ns;
    histogram_add(&generation->pauses, pause_ns);
}

static struct observer start(struct summary *summary, const struct trace_metadata *metadata,
                             const struct range *range)
{
    struct collections *collections =
        g_malloc(sizeof *collections + metadata->thread_count * sizeof(int64_t));
    *collections = (struct collections){summary, *range};
    for (uint32_t i = 0; i < metadata->thread_count; i++)
        collections->requested_ns[i] = UNKNOWN;
    return (struct observer){
        .user = collections,
        .types = EMBER_BIT(GC_REQUEST) | EMBER_BIT(GC_BEGIN) | EMBER_BIT(STRETCH) |
                 EMBER_BIT(LOSS_BEGIN),
        .event = take_event,
        .frame = metadata_has(metadata, EMBER_BIT(GC_BEGIN)) ? take_frame : NULL,
    };
}

const struct part collections_part = {start, g_free};
