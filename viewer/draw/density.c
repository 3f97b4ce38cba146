/* Bars that are too short to draw, as a small chart of how many there are at each time. Its scale
 * is the most in view. */
#include <math.h>

#include "draw/parts.h"

enum { BIN_POINTS = 3 };

#define LEAST_SHARE                                                                                \
    0.15F /* of the lane's height, so that a few bars beside very many still show                  \
           */

static double count_in(const struct placed_track *placed, uint32_t stack, struct interval when)
{
    const struct index *index = placed->document->viewport.index;
    double counts[POINT_VALUES] = {0};
    uint32_t left;
    const uint32_t *members = index_members(index, placed->track->row, when.from_ns, &left);

    for (uint32_t i = 0; i < left && index_series(index, members[i])->pyramid.from_ns < when.to_ns;
         i++) {
        if (index_series(index, members[i])->density != INDEX_NONE) {
            const struct point_list points =
                index_points(index, index_series(index, members[i])->density);
            points_count(&points, when.from_ns, when.to_ns, counts);
        }
    }
    return counts[stack];
}

static void add_tooltip(struct painter *painter, uint32_t stack, double count, int64_t length_ns)
{
    static const char *const things[EMBER_NESTING_COUNT] = {[EMBER_NESTING_STATE] =
                                                                "tasks and waits",
                                                            [EMBER_NESTING_SPAN] = "spans",
                                                            [EMBER_NESTING_REGION] = "regions"};

    tooltip_add(painter, FONT_BODY, COLOUR_DENSE,
                label_of("About %s %s in %s", short_number(MAX(round(count), 1)).text,
                         things[stack], units_time((double)length_ns).text)
                    .text,
                "");
    tooltip_add(painter, FONT_SMALL, COLOUR_NONE, "Zoom in to see each", "");
}

void draw_density(struct painter *painter, const struct placed_track *placed, uint32_t stack,
                  const uint8_t *dense, double y)
{
    static const uint8_t colour = COLOUR_DENSE;
    const struct columns *columns = &painter->columns;
    const struct rect lane = painter_columns(painter, 0, columns->count, y, LANE_HEIGHT - 1);
    const uint32_t step = (uint32_t)ceil(BIN_POINTS * painter->view->scale);
    const bool is_pointed_at = painter->hit.placed == placed && !painter->hit.has_bar &&
                               rect_holds(lane, painter->view->pointer.x, painter->view->pointer.y);
    float most = 0;

    memset(painter->shares, 0, columns->count * sizeof *painter->shares);
    for (uint32_t first = 0; first < columns->count; first += step) {
        const uint32_t end = MIN(first + step, columns->count);
        const struct interval when = {columns->edges_ns[first], columns->edges_ns[end]};
        const double count =
            ((dense[first] | dense[end - 1]) >> stack & 1) != 0 ? count_in(placed, stack, when) : 0;

        for (uint32_t i = first; i < end; i++)
            painter->shares[i] = (dense[i] >> stack & 1) != 0 ? (float)count : 0;
        most = MAX(most, (float)count);
        if (is_pointed_at && count > 0 && painter->hit_column >= first && painter->hit_column < end)
            add_tooltip(painter, stack, count, when.to_ns - when.from_ns);
    }
    if (most == 0)
        return;
    for (uint32_t i = 0; i < columns->count; i++)
        painter->shares[i] =
            painter->shares[i] > 0 ? MAX(painter->shares[i] / most, LEAST_SHARE) : 0;
    canvas_stacked_area(painter->canvas, lane, &(struct stacked_area){painter->shares, &colour, 1});
}
