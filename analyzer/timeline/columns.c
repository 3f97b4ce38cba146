#include "timeline/columns.h"

#include <math.h>

/* A view may reach past the trace, and so past what a time can hold. */
static int64_t edge_at(int64_t origin_ns, double offset_ns)
{
    const double limit = 0x1p63 - 1024;
    const int64_t offset = (int64_t)CLAMP(offset_ns, -limit, limit);
    return offset > INT64_MAX - origin_ns ? INT64_MAX : origin_ns + offset;
}

static void cut(struct columns *columns, struct column_grid grid, uint32_t count)
{
    const double step_ns = grid.visible_ns / count;
    int64_t *edges_ns = g_renew(int64_t, columns->edges_ns, count + 1);

    *columns = (struct columns){.at = g_renew(struct column, columns->at, count),
                                .count = count,
                                .step_ns = INT64_MAX,
                                .grid = grid,
                                .edges_ns = edges_ns};
    edges_ns[0] = edge_at(grid.origin_ns, floor(grid.offset_ns));
    for (uint32_t i = 1; i <= count; i++) {
        edges_ns[i] = edge_at(grid.origin_ns, ceil(grid.offset_ns + step_ns * i));
        if (edges_ns[i] > edges_ns[i - 1])
            columns->step_ns = MIN(columns->step_ns, edges_ns[i] - edges_ns[i - 1]);
    }
}

void columns_reset(struct columns *columns, int64_t origin_ns, double offset_ns, double visible_ns,
                   uint32_t count)
{
    g_assert(count > 0);
    if (count != columns->count || origin_ns != columns->grid.origin_ns ||
        offset_ns != columns->grid.offset_ns || visible_ns != columns->grid.visible_ns)
        cut(columns, (struct column_grid){origin_ns, offset_ns, visible_ns}, count);
    columns->rough = false;
    columns->cursor = 0;
    memset(columns->at, 0, count * sizeof *columns->at);
    for (uint32_t i = 0; i < count; i++) {
        columns->at[i].from_ns = columns->edges_ns[i];
        columns->at[i].to_ns = columns->edges_ns[i + 1];
    }
}

void columns_finish(struct columns *columns)
{
    g_free(columns->at);
    g_free(columns->edges_ns);
    *columns = (struct columns){0};
}

uint32_t columns_seek(struct columns *columns, int64_t time_ns)
{
    uint32_t index = columns->cursor;
    if (index > 0 && columns->at[index - 1].to_ns > time_ns)
        index = 0;
    while (index < columns->count && columns->at[index].to_ns <= time_ns)
        index++;
    return columns->cursor = index;
}

void columns_add(struct columns *columns, int64_t from_ns, int64_t to_ns, uint32_t channel,
                 uint32_t tag)
{
    if (channel == CHANNEL_ABSENT)
        return;
    for (uint32_t i = columns_seek(columns, from_ns); i < columns->count; i++) {
        struct column *column = &columns->at[i];
        if (column->from_ns >= to_ns)
            break;
        const int64_t ns = MIN(to_ns, column->to_ns) - MAX(from_ns, column->from_ns);
        column->ns[channel] += ns;
        if (ns > column->tag_ns) {
            column->tag_ns = ns;
            column->tag = tag;
        }
    }
}

const struct column *columns_shown(const struct columns *columns, uint32_t index)
{
    while (index > 0 && columns->at[index].from_ns == columns->at[index].to_ns)
        index--;
    return &columns->at[index];
}
