#include "index/columns.h"

#include <math.h>

/* A view may reach past the trace, and so past what a time can hold. */
static int64_t edge_at(int64_t origin_ns, double offset_ns)
{
    const double limit = 0x1p63 - 1024;
    const int64_t offset = (int64_t)CLAMP(offset_ns, -limit, limit);
    return offset > INT64_MAX - origin_ns ? INT64_MAX : origin_ns + offset;
}

void columns_reset(struct columns *columns, int64_t origin_ns, double offset_ns, double span_ns,
                   uint32_t count)
{
    if (count != columns->count)
        columns->at = g_renew(struct column, columns->at, count);
    *columns = (struct columns){.at = columns->at, .count = count, .step_ns = INT64_MAX};

    const double step_ns = span_ns / count;
    int64_t from_ns = edge_at(origin_ns, floor(offset_ns));
    for (uint32_t i = 0; i < count; i++) {
        const int64_t to_ns = edge_at(origin_ns, ceil(offset_ns + step_ns * (i + 1)));
        columns->at[i] = (struct column){.from_ns = from_ns, .to_ns = to_ns};
        if (to_ns > from_ns)
            columns->step_ns = MIN(columns->step_ns, to_ns - from_ns);
        from_ns = to_ns;
    }
}

void columns_finish(struct columns *columns)
{
    g_free(columns->at);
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
