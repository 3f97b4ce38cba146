/* Tasks, waits, collections, spans and regions, as bars in lanes under a row. */
#include <inttypes.h>
#include <math.h>

#include "draw/parts.h"

enum {
    LEAST_BAR_WIDTH = 2, /* narrower ones are drawn together */
    LEAST_GAP_WIDTH = 4, /* wider ones are kept apart */
    LEAST_LABEL_WIDTH = 28,
};

/* One lane of one thread, drawn from left to right. */
struct sweep {
    struct frame *frame;
    struct document *document;
    uint32_t thread, stack, depth;
    double y;
    int64_t to_ns, least_ns;
    int64_t drawn_ns; /* all before this is done */
};

static uint32_t ink_of(const struct bar *bar, ember_site_info site)
{
    if (bar->type == EMBER_EV_WAIT_BEGIN)
        return INK_WAIT_BAR;
    if (bar->type == EMBER_EV_GC_BEGIN || (bar->type == EMBER_EV_STRETCH && bar->variety != 0))
        return CHANNEL_GC_WAITING;
    return site_ink(site);
}

static ember_site_info site_of(struct document *document, const struct bar *bar)
{
    struct lens *lens = &document->lens;
    return index_site(lens->index, lens->trace, lens_bar_site(lens, bar));
}

/* A Haskell thread goes by its number too, as on its own row. */
static struct label name_of(const struct document *document, const struct bar *bar,
                            ember_site_info site)
{
    const struct lens *lens = &document->lens;
    const uint32_t series =
        bar_is_task(bar)
            ? index_find_task(lens->index, ember_trace_thread(lens->trace, bar->thread)->process,
                              bar->id)
            : INDEX_NONE;
    return series != INDEX_NONE ? series_label(lens->index, lens->trace, series)
                                : bar_label(bar, site);
}

static bool is_focused(const struct sweep *sweep, const struct bar *bar)
{
    const struct view *view = sweep->frame->view;
    const struct focus *focus = &view->focus;

    if (focus->sheet == NULL || sweep->document->number != view->active)
        return false;
    if (focus->life != NULL)
        return bar_is_task(bar) && bar->id == focus->life->task.id &&
               ember_trace_thread(sweep->document->source->trace, bar->thread)->process ==
                   focus->life->task.process;
    return bar->thread == focus->bar.thread && bar->stack == focus->bar.stack &&
           bar->depth == focus->bar.depth && bar->from_ns == focus->bar.from_ns;
}

static struct rect rect_of(const struct sweep *sweep, int64_t from_ns, int64_t to_ns)
{
    const struct rect plot = sweep->frame->layout->plot;
    const double left = MAX(frame_x(sweep->frame, sweep->document, from_ns), plot.x - 3);
    const double right = MIN(frame_x(sweep->frame, sweep->document, to_ns), plot.x + plot.w + 3);
    return (struct rect){left, sweep->y, MAX(right - left, 0.01), LANE_HEIGHT - 1};
}

static void draw_bar(struct sweep *sweep, const struct bar *bar)
{
    struct canvas *canvas = sweep->frame->canvas;
    const ember_site_info site = site_of(sweep->document, bar);
    struct rect rect = rect_of(sweep, bar->from_ns, bar->to_ns);

    rect.w -= rect.w >= LEAST_GAP_WIDTH;
    canvas_fill(canvas, rect, ink_of(bar, site));
    if (rect.w >= LEAST_LABEL_WIDTH && frame_shows(sweep->frame, LAYER_LABELS)) {
        const double x = MAX(rect.x, sweep->frame->layout->plot.x) + 4;
        canvas_text(canvas, (struct pen){FONT_SMALL, INK_BAR_TEXT, ALIGN_LEFT}, x,
                    rect.y + rect.h / 2, rect.x + rect.w - x - 2,
                    name_of(sweep->document, bar, site).text);
    }
    if (rect.w >= LEAST_BAR_WIDTH && is_focused(sweep, bar))
        canvas_outline(canvas, rect, INK_TEXT, 1);
    sweep->drawn_ns = bar->to_ns;
}

/* Of the narrow bars that end within a pixel or two, the first stands for all. */
static void draw_bars(struct sweep *sweep, struct bar_lane lane, int64_t until_ns)
{
    for (; lane.count > 0 && lane.at->from_ns < sweep->to_ns;
         lane = bars_skip(lane, sweep->drawn_ns)) {
        struct bar bar = *lane.at;
        const int64_t reach_ns = MAX(bar.from_ns, sweep->drawn_ns) + sweep->least_ns;

        if (bar.to_ns >= until_ns) /* it goes on in the next chunk */
            lens_bar_at(&sweep->document->lens, sweep->thread, sweep->stack, sweep->depth,
                        until_ns - 1, sweep->frame->columns.step_ns, &bar);
        if (bar.to_ns < reach_ns) {
            const struct bar_lane rest = bars_skip(lane, reach_ns);
            bar.to_ns = MAX(bar.to_ns, (rest.count > 0 ? rest.at : lane.at + lane.count)[-1].to_ns);
            bar.from_ns = MAX(bar.from_ns, sweep->drawn_ns);
        }
        draw_bar(sweep, &bar);
        sweep->drawn_ns = MAX(sweep->drawn_ns, lane.at->to_ns);
    }
}

static struct bar_lane find(const struct sweep *sweep, const GArray *bars)
{
    return bars_find(bars, sweep->thread, sweep->stack, sweep->depth, sweep->drawn_ns);
}

/* The chunks of a thread that the view is close enough to read, and a texture for the others. */
static GPtrArray *read_chunks(const struct sweep *sweep, GArray *untils)
{
    struct lens *lens = &sweep->document->lens;
    const int64_t step_ns = sweep->frame->columns.step_ns;
    const int64_t end_ns =
        MIN(sweep->to_ns, index_series(lens->index, sweep->thread)->pyramid.to_ns);
    const uint64_t opening = EMBER_BIT(TASK_RUN) | EMBER_BIT(TASK_CLAIM) | EMBER_BIT(WAIT_BEGIN) |
                             EMBER_BIT(GC_BEGIN) | EMBER_BIT(SPAN_BEGIN) | EMBER_BIT(REGION_BEGIN);
    GPtrArray *details = g_ptr_array_new();

    for (int64_t time_ns = sweep->drawn_ns; time_ns < end_ns;) {
        const uint32_t chunk = index_chunk_at(lens->trace, sweep->thread, time_ns);
        const ember_chunk_info *info = ember_trace_chunk(lens->trace, chunk);
        const int64_t until_ns = index_chunk_until(lens->trace, chunk);
        const struct detail *detail =
            lens_is_close(lens, chunk, step_ns) ? details_get(lens->details, chunk) : NULL;

        time_ns = MAX(until_ns, time_ns + (detail == NULL ? step_ns : 0));
        if (detail != NULL) {
            g_ptr_array_add(details, (void *)detail);
            g_array_append_val(untils, until_ns);
        } else if ((info->types & opening) != 0) {
            canvas_fill(sweep->frame->canvas, rect_of(sweep, info->begin_ns, MIN(time_ns, end_ns)),
                        INK_DENSE);
        }
    }
    return details;
}

static void draw_thread(struct frame *frame, const struct placed *placed, uint32_t thread)
{
    const int64_t from_ns = columns_from_ns(&frame->columns);
    const struct lens *lens = &placed->document->lens;
    struct sweep sweep = {
        .frame = frame,
        .document = placed->document,
        .thread = thread,
        .y = placed->y + placed->height - 7 - LANE_HEIGHT,
        .to_ns = columns_to_ns(&frame->columns),
        .least_ns = (int64_t)(frame->view->span_ns * LEAST_BAR_WIDTH / frame->layout->plot.w),
        .drawn_ns = from_ns,
    };
    g_autoptr(GArray) untils = g_array_new(FALSE, FALSE, sizeof(int64_t));
    g_autoptr(GPtrArray) details =
        placed->track->kind == TRACK_ROW ? read_chunks(&sweep, untils) : g_ptr_array_new();

    sweep.y = placed->lanes_y;
    for (uint32_t i = 0; i < G_N_ELEMENTS(lane_order); i++) {
        sweep.stack = lane_order[i];
        for (sweep.depth = 0; sweep.depth < placed->lanes[sweep.stack]; sweep.depth++) {
            sweep.drawn_ns = from_ns;
            for (guint j = 0; j < details->len; j++)
                draw_bars(&sweep, find(&sweep, ((const struct detail *)details->pdata[j])->bars),
                          g_array_index(untils, int64_t, j));
            sweep.drawn_ns = from_ns; /* the long ones, whose chunks may be unread */
            draw_bars(&sweep, find(&sweep, lens->index->part[PART_BARS]), INT64_MAX);
            sweep.y += LANE_HEIGHT;
        }
    }
}

static void tell_bar(struct frame *frame, struct document *document, const struct bar *bar)
{
    const ember_site_info site = site_of(document, bar);

    tip_add(frame, FONT_BOLD, ink_of(bar, site), name_of(document, bar, site).text,
            units_time((double)(bar->to_ns - bar->from_ns)).text);
    tip_add(frame, FONT_SMALL, INK_NONE,
            bar_is_task(bar) ? label_of("task %" PRIu64 "  %s", bar->id, line_label(site).text).text
                             : line_label(site).text,
            "");
}

void draw_lanes(struct frame *frame, const struct placed *placed)
{
    const struct index *index = placed->document->lens.index;

    if (frame->probe.placed == placed && frame->probe.has_bar)
        tell_bar(frame, placed->document, &frame->probe.bar);
    else if (frame->probe.placed == placed && frame->probe.in_lane)
        tip_add(frame, FONT_SMALL, INK_NONE, placed->track->title, "");
    if (placed->y + placed->height - placed->lanes_y < LANE_HEIGHT)
        return;

    frame_reset_columns(frame, placed->document);
    if (placed->track->kind == TRACK_STRETCHES) {
        draw_thread(frame, placed, placed->track->thread);
        return;
    }
    uint32_t count;
    const uint32_t *members =
        index_members(index, placed->track->row, columns_from_ns(&frame->columns), &count);
    for (uint32_t i = 0; i < count; i++) {
        const struct pyramid *life = &index_series(index, members[i])->pyramid;
        if (life->from_ns >= columns_to_ns(&frame->columns))
            break;
        if (life->to_ns - life->from_ns >= LEAST_BAR_WIDTH * frame->columns.step_ns)
            draw_thread(frame, placed, members[i]);
    }
}
