/* Tasks, waits, collections, spans and regions, as bars in lanes under a row. Where a stack is
 * deeper than its lanes, the last lane shows the innermost bar that is wide enough to see. */
#include <inttypes.h>
#include <math.h>

#include "draw/parts.h"

enum {
    LEAST_BAR_WIDTH = 2, /* narrower bars are merged */
    LEAST_GAP_WIDTH = 4, /* wider bars get a gap between them */
    LEAST_LABEL_WIDTH = 28,
};

/* Draws the lanes of one thread, one at a time. It first gathers a lane's bars, noting which bar
 * owns each column of pixels, and then draws each run of columns. */
struct lane_painter {
    struct painter *painter;
    struct document *document;
    uint32_t thread, stack, depth;
    int64_t to_ns, least_ns;
    int64_t done_ns;  /* all before this has been gathered */
    bool wide_only;   /* the lane already has outer bars, so skip narrow inner ones */
    GArray *details;  /* of chunk_detail */
    GArray *bars;     /* of bar */
    uint32_t *owners; /* for each column, its bar's place in `bars` plus one, or 0 */
    uint8_t *dense;   /* for each column, a bit for each stack whose density shows there */
    bool has_dense;
};

struct chunk_detail {
    const struct detail *detail;
    int64_t until_ns;
};

uint32_t site_colour(struct view *view, ember_site_info site)
{
    const uint32_t hash = (g_str_hash(site.name) + site.line) | UINT32_C(1) << 31;

    for (uint32_t i = 0; i < SITE_COLOURS; i++) {
        const uint32_t slot = (hash + i) % SITE_COLOURS;

        if (view->site_colour_owners[slot] == 0 || view->site_colour_owners[slot] == hash) {
            view->site_colour_owners[slot] = hash;
            return COLOUR_SITE + slot;
        }
    }
    return COLOUR_SITE + hash % SITE_COLOURS;
}

static uint32_t colour_of(struct view *view, const struct bar *bar, ember_site_info site)
{
    if (bar->kind == ACTIVITY_WAIT)
        return wait_bar_colour(bar->variety);
    if (bar->kind == ACTIVITY_GC || (bar->kind == ACTIVITY_STRETCH && bar->variety != 0))
        return CHANNEL_GC_WAITING;
    return site.name[0] != '\0' || site.line != 0 ? site_colour(view, site) : COLOUR_RULE;
}

static ember_site_info site_of(struct document *document, const struct bar *bar)
{
    struct viewport *viewport = &document->viewport;

    return index_site(viewport->index, viewport->trace, viewport_bar_site(viewport, bar));
}

/* A task that has a row of its own, as a Haskell thread does, is named as that row is. */
static struct label name_of(const struct document *document, const struct bar *bar,
                            ember_site_info site)
{
    const struct viewport *viewport = &document->viewport;
    const uint32_t process = ember_trace_thread(viewport->trace, bar->thread)->process;
    const uint32_t series =
        bar_is_task(bar) ? index_find_task(viewport->index, process, bar->id) : INDEX_NONE;

    return series != INDEX_NONE ? series_label(viewport->index, viewport->trace, series)
                                : bar_label(bar, site);
}

static bool is_focused(const struct lane_painter *lanes, const struct bar *bar)
{
    const struct view *view = lanes->painter->view;
    const struct focus *focus = &view->focus;

    if (focus->sheet == NULL || focus->command != NULL || lanes->document->number != view->active)
        return false;
    if (focus->life != NULL)
        return bar_is_task(bar) && bar->id == focus->life->task.id &&
               ember_trace_thread(lanes->document->loaded->trace, bar->thread)->process ==
                   focus->life->task.process;
    return bar->thread == focus->bar.thread && bar->stack == focus->bar.stack &&
           bar->depth == focus->bar.depth && bar->from_ns == focus->bar.from_ns;
}

/* The column whose left edge is nearest to a time. */
static uint32_t column_at(const struct lane_painter *lanes, int64_t time_ns)
{
    const struct view *view = lanes->painter->view;
    const double share =
        ((double)(time_ns - lanes->document->loaded->begin_ns) - view->from_ns) / view->visible_ns;

    return (uint32_t)(CLAMP(share, 0, 1) * view->layout.columns + 0.5);
}

static void put_bar(struct lane_painter *lanes, const struct bar *bar)
{
    const uint32_t first = column_at(lanes, bar->from_ns);
    const uint32_t end = MAX(column_at(lanes, bar->to_ns), first + 1);

    g_array_append_vals(lanes->bars, bar, 1);
    for (uint32_t i = first; i < MIN(end, lanes->painter->layout->columns); i++)
        lanes->owners[i] = lanes->bars->len;
}

/* Gathers the visible bars at the current depth. Bars that end within a pixel or two of each other
 * are merged into the first, so the work follows the pixels and not the bars. */
static void gather_from(struct lane_painter *lanes, const GArray *bars, int64_t until_ns)
{
    struct bar_lane lane =
        bars_find(bars, lanes->thread, lanes->stack, lanes->depth, lanes->done_ns);

    for (; lane.count > 0 && lane.at->from_ns < lanes->to_ns;
         lane = bars_skip(lane, lanes->done_ns)) {
        struct bar bar = *lane.at;
        const int64_t reach_ns = MAX(bar.from_ns, lanes->done_ns) + lanes->least_ns;

        if (bar.to_ns >= until_ns) /* it goes on in the next chunk */
            viewport_bar_at(&lanes->document->viewport, lanes->thread, lanes->stack, lanes->depth,
                            until_ns - 1, lanes->painter->columns.step_ns, &bar);

        const bool shown = !lanes->wide_only || view_shows_deep_bar(lanes->painter->view, &bar);

        if (bar.to_ns < reach_ns) {
            const struct bar_lane rest = bars_skip(lane, reach_ns);

            bar.to_ns = MAX(bar.to_ns, (rest.count > 0 ? rest.at : lane.at + lane.count)[-1].to_ns);
        }
        if (shown)
            put_bar(lanes, &bar);
        lanes->done_ns = MAX(bar.to_ns, lane.at->to_ns);
    }
}

/* Gathers one depth from the decoded chunks and from the index. Returns whether it had any bars. */
static bool gather(struct lane_painter *lanes)
{
    const guint before = lanes->bars->len;

    lanes->done_ns = columns_from_ns(&lanes->painter->columns);
    for (guint i = 0; i < lanes->details->len; i++) {
        const struct chunk_detail *chunk = &g_array_index(lanes->details, struct chunk_detail, i);

        gather_from(lanes, chunk->detail->bars, chunk->until_ns);
    }
    lanes->done_ns = columns_from_ns(&lanes->painter->columns);
    gather_from(lanes, lanes->document->viewport.index->part[PART_BARS], INT64_MAX);
    return lanes->bars->len > before;
}

/* Gathers the depths that one lane shows. A bar lies within the one that holds it, so after an
 * empty depth there is nothing more to see, unless that depth is idling, which has no bar. So this
 * stops after two empty depths. */
static void gather_lane(struct lane_painter *lanes, uint32_t lane, uint32_t end_depth)
{
    for (uint32_t depth = lane, empty = 0; depth < end_depth && empty < 2; depth++) {
        lanes->depth = depth;
        lanes->wide_only = depth > lane && lanes->bars->len > 0;
        empty = gather(lanes) ? 0 : empty + 1;
    }
}

static void label_bar(const struct lane_painter *lanes, const struct bar *bar, ember_site_info site,
                      struct rect rect)
{
    struct canvas *canvas = lanes->painter->canvas;
    const struct label name = name_of(lanes->document, bar, site), line = line_label(site);
    const double y = rect.y + rect.h / 2, right = rect.x + rect.w - 2;
    const double x = rect.x + 12 +
                     canvas_text(canvas, (struct pen){FONT_SMALL, COLOUR_BAR_TEXT, ALIGN_LEFT},
                                 rect.x + 4, y, rect.w - 6, name.text);

    if (right - x > LEAST_LABEL_WIDTH && strstr(name.text, line.text) == NULL &&
        canvas_measure(canvas, FONT_SMALL, line.text) < right - x)
        canvas_text(canvas, (struct pen){FONT_SMALL, COLOUR_BAR_DETAIL, ALIGN_LEFT}, x, y,
                    right - x, line.text);
}

static void draw_bar(const struct lane_painter *lanes, const struct bar *bar, struct rect rect)
{
    struct painter *painter = lanes->painter;
    const ember_site_info site = site_of(lanes->document, bar);

    rect.w -= rect.w >= LEAST_GAP_WIDTH;
    canvas_fill(painter->canvas, rect, colour_of(painter->view, bar, site));
    if (rect.w >= LEAST_LABEL_WIDTH && painter_shows(painter, LAYER_LABELS))
        label_bar(lanes, bar, site, rect);
    if (rect.w >= LEAST_BAR_WIDTH && is_focused(lanes, bar))
        canvas_outline(painter->canvas, rect, COLOUR_TEXT, 1);
}

/* Draws what has been gathered, and forgets it. */
static void draw_gathered(struct lane_painter *lanes, double y)
{
    const struct pyramid *life =
        &index_series(lanes->document->viewport.index, lanes->thread)->pyramid;
    const bool bounded = lanes->stack != BAR_STRETCHES;
    const uint32_t count = lanes->painter->layout->columns;
    const uint32_t last = bounded ? MIN(column_at(lanes, life->to_ns) + 1, count) : count;

    for (uint32_t first = bounded ? column_at(lanes, life->from_ns) : 0, end = first; first < last;
         first = end) {
        const uint32_t owner = lanes->owners[first];

        while (end < last && lanes->owners[end] == owner)
            lanes->owners[end++] = 0;
        if (owner != 0)
            draw_bar(lanes, &g_array_index(lanes->bars, struct bar, owner - 1),
                     painter_columns(lanes->painter, first, end, y, LANE_HEIGHT - 1));
    }
    g_array_set_size(lanes->bars, 0);
}

/* Fetches the thread's visible chunks, where the zoom is close enough to decode them. Marks the
 * columns of the other chunks that have bars as dense. */
static void read_chunks(struct lane_painter *lanes)
{
    struct viewport *viewport = &lanes->document->viewport;
    const int64_t step_ns = lanes->painter->columns.step_ns;
    const int64_t end_ns =
        MIN(lanes->to_ns, index_series(viewport->index, lanes->thread)->pyramid.to_ns);
    const uint64_t opening = change_event_types(BAR_CHANGES);

    for (int64_t time_ns = columns_from_ns(&lanes->painter->columns); time_ns < end_ns;) {
        const uint32_t chunk = chunk_at(viewport->trace, lanes->thread, time_ns);
        const ember_chunk_info *info = ember_trace_chunk(viewport->trace, chunk);
        const struct chunk_detail got = {viewport_is_close(viewport, chunk, step_ns)
                                             ? details_get(viewport->details, chunk)
                                             : NULL,
                                         index_chunk_until(viewport->trace, chunk)};

        time_ns = MAX(got.until_ns, time_ns + (got.detail == NULL ? LEAST_GAP_WIDTH * step_ns : 0));
        if (got.detail != NULL) {
            g_array_append_val(lanes->details, got);
        } else if ((info->types & opening) != 0) {
            const uint32_t end = column_at(lanes, MIN(time_ns, end_ns));
            for (uint32_t i = column_at(lanes, info->begin_ns); i < end; i++)
                lanes->dense[i] = UINT8_MAX;
            lanes->has_dense = true;
        }
    }
}

/* Keeps the density of the current stack off the bars that have been gathered. */
static void cover_columns(const struct lane_painter *lanes)
{
    for (uint32_t i = 0; lanes->has_dense && i < lanes->painter->layout->columns; i++)
        lanes->dense[i] &= (uint8_t) ~((lanes->owners[i] != 0) << lanes->stack);
}

static void draw_thread(struct lane_painter *lanes, const struct placed_track *placed)
{
    double y = placed->lanes_y;

    for (uint32_t i = 0; i < G_N_ELEMENTS(lane_order); i++) {
        const uint32_t stack = lane_order[i], lane_count = placed->lanes[stack];

        lanes->stack = stack;
        for (uint32_t lane = 0; lane < lane_count; lane++) {
            gather_lane(lanes, lane, lane + 1 == lane_count ? placed->depth[stack] : lane + 1);
            if (lane + 1 == lane_count && stack != BAR_STRETCHES)
                cover_columns(lanes);
            draw_gathered(lanes, y);
            y += LANE_HEIGHT;
        }
    }
}

/* The density goes in each stack's last lane, wherever no long bar is drawn there. */
static void draw_densities(const struct lane_painter *lanes, const struct placed_track *placed)
{
    double y = placed->lanes_y;

    for (uint32_t i = 0; i < G_N_ELEMENTS(lane_order); i++) {
        y += placed->lanes[lane_order[i]] * LANE_HEIGHT;
        if (placed->lanes[lane_order[i]] > 0)
            draw_density(lanes->painter, placed, lane_order[i], lanes->dense, y - LANE_HEIGHT);
    }
}

static void draw_members(struct lane_painter *lanes, const struct placed_track *placed)
{
    const struct index *index = placed->document->viewport.index;
    const struct columns *columns = &lanes->painter->columns;
    uint32_t count;
    const uint32_t *members =
        index_members(index, placed->track->row, columns_from_ns(columns), &count);

    for (uint32_t i = 0; i < count; i++) {
        const struct pyramid *life = &index_series(index, members[i])->pyramid;

        if (life->from_ns >= lanes->to_ns)
            break;
        if ((life->to_ns - life->from_ns) / LEAST_BAR_WIDTH < columns->step_ns)
            continue;
        lanes->thread = members[i];
        g_array_set_size(lanes->details, 0);
        read_chunks(lanes);
        draw_thread(lanes, placed);
    }
    if (lanes->has_dense)
        draw_densities(lanes, placed);
}

static void add_bar_tooltip(struct painter *painter, const struct placed_track *placed)
{
    const struct bar *bar = &painter->hit.bar;

    if (!painter->hit.has_bar)
        return;

    const ember_site_info site = site_of(placed->document, bar);

    tooltip_add(painter, FONT_BOLD, colour_of(painter->view, bar, site),
                name_of(placed->document, bar, site).text,
                units_time((double)(bar->to_ns - bar->from_ns)).text);
    tooltip_add(painter, FONT_SMALL, COLOUR_NONE, line_label(site).text, "");
    if (bar_is_task(bar) && task_id_is_short(bar->id))
        tooltip_add(painter, FONT_SMALL, COLOUR_NONE, label_of("task %" PRIu64, bar->id).text, "");
}

void draw_lanes(struct painter *painter, const struct placed_track *placed)
{
    if (painter->hit.placed == placed)
        add_bar_tooltip(painter, placed);
    if (placed_lanes(placed) == 0)
        return;
    if (placed->track->kind == TRACK_STRETCHES)
        painter_reset_columns(painter, placed->document);

    g_autoptr(GArray) details = g_array_new(FALSE, FALSE, sizeof(struct chunk_detail));
    g_autoptr(GArray) bars = g_array_new(FALSE, FALSE, sizeof(struct bar));
    g_autofree uint32_t *owners = g_new0(uint32_t, painter->layout->columns);
    g_autofree uint8_t *dense = g_new0(uint8_t, painter->layout->columns);
    struct lane_painter lanes = {
        .painter = painter,
        .document = placed->document,
        .thread = placed->track->thread,
        .to_ns = columns_to_ns(&painter->columns),
        .least_ns =
            (int64_t)(painter->view->visible_ns * LEAST_BAR_WIDTH / painter->layout->plot.w),
        .details = details,
        .bars = bars,
        .owners = owners,
        .dense = dense,
    };

    if (placed->track->kind == TRACK_STRETCHES)
        draw_thread(&lanes, placed);
    else
        draw_members(&lanes, placed);
}
