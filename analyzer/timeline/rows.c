/* Packs series into rows, and stretches into lanes, so that those that never overlap share one. */
#include "timeline/packing.h"
#include "timeline/parts.h"

/* In a process with more threads than this, those that live for under half of it share rows. */
enum { UNSHARED_ROWS = 24 };

static void add_member(struct index *index, uint32_t number, bool in_new_row)
{
    const struct series *series = index_series(index, number);
    GArray *rows = index->part[PART_ROWS];

    if (in_new_row) {
        const struct index_row row = {.first = index->part[PART_MEMBERS]->len,
                                      .process = series->process,
                                      .kind = series->kind};
        g_array_append_val(rows, row);
    }
    struct index_row *row = &g_array_index(rows, struct index_row, rows->len - 1);
    g_array_append_val(index->part[PART_MEMBERS], number);
    row->count++;
    for (uint32_t stack = 0; stack < EMBER_NESTING_COUNT; stack++)
        row->depth[stack] = MAX(row->depth[stack], series->depth[stack]);
}

/* The series from `first` up to `end` are of one kind and process. */
static void pack_group(struct index *index, const ember_trace *trace, uint32_t first, uint32_t end)
{
    const struct series *lead = index_series(index, first);
    const ember_process_info *process = ember_trace_process(trace, lead->process);
    const bool crowded = end - first > UNSHARED_ROWS && lead->kind != SERIES_CPU;
    g_autoptr(GArray) lives = g_array_new(FALSE, FALSE, sizeof(struct lifetime));

    for (uint32_t i = first; i < end; i++) {
        const struct pyramid *life = &index_series(index, i)->pyramid;
        const struct lifetime lifetime = {life->from_ns, life->to_ns, i, 0};
        if (life->root == 0)
            continue;
        if (crowded && life->to_ns - life->from_ns < (process->end_ns - process->begin_ns) / 2)
            g_array_append_val(lives, lifetime);
        else
            add_member(index, i, true);
    }
    lifetimes_pack(lives);
    for (guint i = 0; i < lives->len; i++) {
        const struct lifetime *lifetime = &g_array_index(lives, struct lifetime, i);
        add_member(index, lifetime->number, i == 0 || lifetime[-1].row != lifetime->row);
    }
}

void rows_pack(struct index *index, const struct trace_metadata *metadata)
{
    const uint32_t count = index->part[PART_SERIES]->len;

    for (uint32_t first = 0, end = 0; first < count; first = end) {
        const struct series *lead = index_series(index, first);
        while (end < count && index_series(index, end)->kind == lead->kind &&
               index_series(index, end)->process == lead->process)
            end++;
        if (lead->kind == SERIES_CPU || !metadata->processes[lead->process].is_stub)
            pack_group(index, metadata->trace, first, end);
    }
}

static int by_thread(const void *a, const void *b)
{
    const struct bar *left = a, *right = b;
    return EMBER_ORDER(left->thread, right->thread);
}

void rows_pack_stretches(struct index *index, GArray *stretches)
{
    g_autoptr(GArray) lives = g_array_new(FALSE, FALSE, sizeof(struct lifetime));

    g_array_sort(stretches, by_thread);
    for (guint i = 0; i < stretches->len; i++) {
        const struct bar *last = &g_array_index(stretches, struct bar, i);
        const struct lifetime next = {last->from_ns, last->to_ns, i, 0};
        g_array_append_val(lives, next);
        if (i + 1 < stretches->len && last[1].thread == last->thread)
            continue;

        lifetimes_pack(lives);
        for (guint j = 0; j < lives->len; j++) {
            const struct lifetime *lifetime = &g_array_index(lives, struct lifetime, j);
            struct bar bar = g_array_index(stretches, struct bar, lifetime->number);
            if (lifetime->row == INDEX_MAX_DEPTH) {
                index->facts.cut |= INDEX_CUT_BARS;
                break;
            }
            bar.depth = (uint8_t)lifetime->row;
            g_array_append_val(index->part[PART_BARS], bar);
            index_at(index, PART_SERIES, struct series, bar.thread)->depth[BAR_STRETCHES] =
                (uint8_t)(bar.depth + 1);
        }
        g_array_set_size(lives, 0);
    }
}
