/* Tasks, waits, collections, spans and regions, as bars in lanes under a row. Where a stack is
 * deeper than its lanes, the last lane shows the innermost bar that is wide enough to see. */
#include <inttypes.h>
#include <math.h>

#include "draw/parts.h"

enum {
    LEAST_BAR_WIDTH = 2, /* narrower ones are drawn together */
    LEAST_GAP_WIDTH = 4, /* wider ones are kept apart */
    LEAST_LABEL_WIDTH = 28,
};

/* One lane of one thread. Bars are gathered into its columns of pixels, and then drawn. */
struct sweep {
    struct frame *frame;
    struct document *document;
    uint32_t thread, stack, depth;
    int64_t to_ns, least_ns;
    int64_t done_ns;  /* all before this has been gathered */
    bool wide_only;   /* the lane already has bars from further out */
    GArray *details;  /* of chunk_detail */
    GArray *bars;     /* of bar */
    uint32_t *owners; /* for each column, a place in `bars` plus one */
};

struct chunk_detail {
    const struct detail *detail;
    int64_t until_ns;
};

/* A site keeps its ink while the view lasts, and the first few that are seen all differ. */
static uint32_t site_ink(struct view *view, ember_site_info site)
{
    const uint32_t hash = (g_str_hash(site.name) + site.line) | UINT32_C(1) << 31;

    for (uint32_t i = 0; i < SITE_INKS; i++) {
        const uint32_t slot = (hash + i) % SITE_INKS;

        if (view->inked_sites[slot] == 0 || view->inked_sites[slot] == hash) {
            view->inked_sites[slot] = hash;
            return INK_SITE + slot;
        }
    }
    return INK_SITE + hash % SITE_INKS;
}

static uint32_t ink_of(struct view *view, const struct bar *bar, ember_site_info site)
{
    if (bar->type == EMBER_EV_WAIT_BEGIN)
        return INK_WAIT_BAR;
    if (bar->type == EMBER_EV_GC_BEGIN || (bar->type == EMBER_EV_STRETCH && bar->variety != 0))
        return CHANNEL_GC_WAITING;
    return site.name[0] != '\0' || site.line != 0 ? site_ink(view, site) : INK_RULE;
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
    const uint32_t process = ember_trace_thread(lens->trace, bar->thread)->process;
    const uint32_t series =
        bar_is_task(bar) ? index_find_task(lens->index, process, bar->id) : INDEX_NONE;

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

/* The nearest edge between columns. */
static uint32_t column_at(const struct sweep *sweep, int64_t time_ns)
{
    const struct view *view = sweep->frame->view;
    const double share =
        ((double)(time_ns - sweep->document->source->begin_ns) - view->from_ns) / view->span_ns;

    return (uint32_t)(CLAMP(share, 0, 1) * view->layout.columns + 0.5);
}

static void put_bar(struct sweep *sweep, const struct bar *bar)
{
    const uint32_t first = column_at(sweep, bar->from_ns);
    const uint32_t end = MAX(column_at(sweep, bar->to_ns), first + 1);

    g_array_append_vals(sweep->bars, bar, 1);
    for (uint32_t i = first; i < MIN(end, sweep->frame->layout->columns); i++)
        sweep->owners[i] = sweep->bars->len;
}

/* Of the narrow bars that end within a pixel or two, the first stands for all. */
static void gather_from(struct sweep *sweep, const GArray *bars, int64_t until_ns)
{
    struct bar_lane lane =
        bars_find(bars, sweep->thread, sweep->stack, sweep->depth, sweep->done_ns);

    for (; lane.count > 0 && lane.at->from_ns < sweep->to_ns;
         lane = bars_skip(lane, sweep->done_ns)) {
        struct bar bar = *lane.at;
        const int64_t reach_ns = MAX(bar.from_ns, sweep->done_ns) + sweep->least_ns;

        if (bar.to_ns >= until_ns) /* it goes on in the next chunk */
            lens_bar_at(&sweep->document->lens, sweep->thread, sweep->stack, sweep->depth,
                        until_ns - 1, sweep->frame->columns.step_ns, &bar);

        const bool shown = !sweep->wide_only || view_can_fold(sweep->frame->view, &bar);

        if (bar.to_ns < reach_ns) {
            const struct bar_lane rest = bars_skip(lane, reach_ns);

            bar.to_ns = MAX(bar.to_ns, (rest.count > 0 ? rest.at : lane.at + lane.count)[-1].to_ns);
        }
        if (shown)
            put_bar(sweep, &bar);
        sweep->done_ns = MAX(bar.to_ns, lane.at->to_ns);
    }
}

/* Returns whether the depth had anything to show. */
static bool gather(struct sweep *sweep)
{
    const guint before = sweep->bars->len;

    sweep->done_ns = columns_from_ns(&sweep->frame->columns);
    for (guint i = 0; i < sweep->details->len; i++) {
        const struct chunk_detail *chunk = &g_array_index(sweep->details, struct chunk_detail, i);

        gather_from(sweep, chunk->detail->bars, chunk->until_ns);
    }
    sweep->done_ns = columns_from_ns(&sweep->frame->columns);
    gather_from(sweep, sweep->document->lens.index->part[PART_BARS], INT64_MAX);
    return sweep->bars->len > before;
}

/* Only idling, which has no bar, can hold something wider than its own depth shows. */
static void gather_lane(struct sweep *sweep, uint32_t lane, uint32_t end_depth)
{
    for (uint32_t depth = lane, empty = 0; depth < end_depth && empty < 2; depth++) {
        sweep->depth = depth;
        sweep->wide_only = depth > lane && sweep->bars->len > 0;
        empty = gather(sweep) ? 0 : empty + 1;
    }
}

static void label_bar(const struct sweep *sweep, const struct bar *bar, ember_site_info site,
                      struct rect rect)
{
    struct canvas *canvas = sweep->frame->canvas;
    const struct label name = name_of(sweep->document, bar, site), line = line_label(site);
    const double y = rect.y + rect.h / 2, right = rect.x + rect.w - 2;
    const double x = rect.x + 12 +
                     canvas_text(canvas, (struct pen){FONT_SMALL, INK_BAR_TEXT, ALIGN_LEFT},
                                 rect.x + 4, y, rect.w - 6, name.text);

    if (right - x > LEAST_LABEL_WIDTH && strstr(name.text, line.text) == NULL &&
        canvas_measure(canvas, FONT_SMALL, line.text) < right - x)
        canvas_text(canvas, (struct pen){FONT_SMALL, INK_BAR_ASIDE, ALIGN_LEFT}, x, y, right - x,
                    line.text);
}

static void draw_bar(const struct sweep *sweep, const struct bar *bar, struct rect rect)
{
    struct frame *frame = sweep->frame;
    const ember_site_info site = site_of(sweep->document, bar);

    rect.w -= rect.w >= LEAST_GAP_WIDTH;
    canvas_fill(frame->canvas, rect, ink_of(frame->view, bar, site));
    if (rect.w >= LEAST_LABEL_WIDTH && frame_shows(frame, LAYER_LABELS))
        label_bar(sweep, bar, site, rect);
    if (rect.w >= LEAST_BAR_WIDTH && is_focused(sweep, bar))
        canvas_outline(frame->canvas, rect, INK_TEXT, 1);
}

/* Draws what has been gathered, and forgets it. */
static void draw_gathered(struct sweep *sweep, double y)
{
    const struct pyramid *life = &index_series(sweep->document->lens.index, sweep->thread)->pyramid;
    const bool bounded = sweep->stack != BAR_STRETCHES;
    const uint32_t count = sweep->frame->layout->columns;
    const uint32_t last = bounded ? MIN(column_at(sweep, life->to_ns) + 1, count) : count;

    for (uint32_t first = bounded ? column_at(sweep, life->from_ns) : 0, end = first; first < last;
         first = end) {
        const uint32_t owner = sweep->owners[first];

        while (end < last && sweep->owners[end] == owner)
            sweep->owners[end++] = 0;
        if (owner != 0)
            draw_bar(sweep, &g_array_index(sweep->bars, struct bar, owner - 1),
                     frame_columns(sweep->frame, first, end, y, LANE_HEIGHT - 1));
    }
    g_array_set_size(sweep->bars, 0);
}

/* A texture stands for bars too short to draw, wherever the thread was not idle. */
static void draw_dense(const struct sweep *sweep, uint32_t first, uint32_t last, double y)
{
    const struct columns *columns = &sweep->frame->columns;

    for (uint32_t end = first; first < last; first = ++end) {
        while (end < last && columns->at[end].ns[STATE_IDLE] + columns->at[end].ns[STATE_GC] <
                                 columns->at[end].to_ns - columns->at[end].from_ns)
            end++;
        canvas_fill(sweep->frame->canvas,
                    frame_columns(sweep->frame, first, end, y, LANE_HEIGHT - 1), INK_DENSE);
    }
}

/* Gets the chunks of a thread that the view is close enough to read. */
static void read_chunks(const struct sweep *sweep, double last_lane_y)
{
    struct lens *lens = &sweep->document->lens;
    const int64_t step_ns = sweep->frame->columns.step_ns;
    const int64_t end_ns =
        MIN(sweep->to_ns, index_series(lens->index, sweep->thread)->pyramid.to_ns);
    const uint64_t opening = EMBER_BIT(TASK_RUN) | EMBER_BIT(TASK_CLAIM) | EMBER_BIT(WAIT_BEGIN) |
                             EMBER_BIT(GC_BEGIN) | EMBER_BIT(SPAN_BEGIN) | EMBER_BIT(REGION_BEGIN);
    uint32_t dense_first = 0, dense_end = 0;

    for (int64_t time_ns = columns_from_ns(&sweep->frame->columns); time_ns < end_ns;) {
        const uint32_t chunk = index_chunk_at(lens->trace, sweep->thread, time_ns);
        const ember_chunk_info *info = ember_trace_chunk(lens->trace, chunk);
        const struct chunk_detail got = {
            lens_is_close(lens, chunk, step_ns) ? details_get(lens->details, chunk) : NULL,
            index_chunk_until(lens->trace, chunk)};

        time_ns = MAX(got.until_ns, time_ns + (got.detail == NULL ? LEAST_GAP_WIDTH * step_ns : 0));
        if (got.detail != NULL) {
            g_array_append_val(sweep->details, got);
        } else if ((info->types & opening) != 0) {
            if (column_at(sweep, info->begin_ns) > dense_end) {
                draw_dense(sweep, dense_first, dense_end, last_lane_y);
                dense_first = column_at(sweep, info->begin_ns);
            }
            dense_end = column_at(sweep, MIN(time_ns, end_ns));
        }
    }
    draw_dense(sweep, dense_first, dense_end, last_lane_y);
}

static void draw_thread(struct sweep *sweep, const struct placed *placed, uint32_t thread)
{
    double y = placed->lanes_y;

    sweep->thread = thread;
    g_array_set_size(sweep->details, 0);
    if (placed->track->kind == TRACK_ROW)
        read_chunks(sweep, placed->lanes_y + (placed_lanes(placed) - 1) * LANE_HEIGHT);
    for (uint32_t i = 0; i < G_N_ELEMENTS(lane_order); i++) {
        const uint32_t stack = lane_order[i], lanes = placed->lanes[stack];

        sweep->stack = stack;
        for (uint32_t lane = 0; lane < lanes; lane++) {
            gather_lane(sweep, lane, lane + 1 == lanes ? placed->depth[stack] : lane + 1);
            draw_gathered(sweep, y);
            y += LANE_HEIGHT;
        }
    }
}

static void draw_members(struct sweep *sweep, const struct placed *placed)
{
    const struct index *index = placed->document->lens.index;
    const struct columns *columns = &sweep->frame->columns;
    uint32_t count;
    const uint32_t *members =
        index_members(index, placed->track->row, columns_from_ns(columns), &count);

    for (uint32_t i = 0; i < count; i++) {
        const struct pyramid *life = &index_series(index, members[i])->pyramid;

        if (life->from_ns >= sweep->to_ns)
            break;
        if ((life->to_ns - life->from_ns) / LEAST_BAR_WIDTH >= columns->step_ns)
            draw_thread(sweep, placed, members[i]);
    }
}

static void tell(struct frame *frame, const struct placed *placed)
{
    const struct bar *bar = &frame->probe.bar;

    if (!frame->probe.has_bar) {
        if (frame->probe.in_lane && placed->depth == placed->track->far_depth)
            tip_add(frame, FONT_BODY, INK_NONE, "Zoom in to see what is shorter", "");
        return;
    }

    const ember_site_info site = site_of(placed->document, bar);

    tip_add(frame, FONT_BOLD, ink_of(frame->view, bar, site),
            name_of(placed->document, bar, site).text,
            units_time((double)(bar->to_ns - bar->from_ns)).text);
    tip_add(frame, FONT_SMALL, INK_NONE, line_label(site).text, "");
    if (bar_is_task(bar))
        tip_add(frame, FONT_SMALL, INK_NONE, label_of("task %" PRIu64, bar->id).text, "");
}

void draw_lanes(struct frame *frame, const struct placed *placed)
{
    if (frame->probe.placed == placed)
        tell(frame, placed);
    if (placed_lanes(placed) == 0)
        return;
    if (placed->track->kind == TRACK_STRETCHES)
        frame_reset_columns(frame, placed->document);

    g_autoptr(GArray) details = g_array_new(FALSE, FALSE, sizeof(struct chunk_detail));
    g_autoptr(GArray) bars = g_array_new(FALSE, FALSE, sizeof(struct bar));
    g_autofree uint32_t *owners = g_new0(uint32_t, frame->layout->columns);
    struct sweep sweep = {
        .frame = frame,
        .document = placed->document,
        .to_ns = columns_to_ns(&frame->columns),
        .least_ns = (int64_t)(frame->view->span_ns * LEAST_BAR_WIDTH / frame->layout->plot.w),
        .details = details,
        .bars = bars,
        .owners = owners,
    };

    if (placed->track->kind == TRACK_STRETCHES)
        draw_thread(&sweep, placed, placed->track->thread);
    else
        draw_members(&sweep, placed);
}
