/* A thread's sampled stacks along the time axis, in lanes from the outermost call. Each bin of a
 * few pixels shows one sample, and neighbours that are in the same call join into one bar. */
#include "draw/parts.h"

enum { LEAST_GAP_WIDTH = 3, LEAST_LABEL_WIDTH = 28, WIDE_SAMPLE_WIDTH = 90 };

struct call_bin {
    const struct timed_sample *sample; /* or NULL */
    struct call_path path;             /* empty if there is no sample */
    bool starts_bar;                   /* in this lane, or in one above */
};

static uint32_t colour_of(const ember_frame_info *frame)
{
    return frame->system ? COLOUR_SYSTEM_CODE : own_code_colour(frame->name);
}

static uint32_t bin_count(const struct painter *painter)
{
    const uint32_t step = view_sample_columns(painter->view);
    return (painter->columns.count + step - 1) / step;
}

static struct rect rect_of_bins(const struct painter *painter, uint32_t first, uint32_t end,
                                double y, double height)
{
    const uint32_t step = view_sample_columns(painter->view);
    return painter_columns(painter, first * step, end * step, y, height);
}

static void find_paths(const struct painter *painter, const struct placed_track *placed,
                       struct call_bin *calls)
{
    const struct document *document = placed->document;
    const struct sampled_stacks *stacks = document->loaded->stacks;
    const uint32_t step = view_sample_columns(painter->view), count = bin_count(painter);
    const int64_t *edges_ns = painter->columns.edges_ns;
    const struct timed_sample *sample = NULL;

    for (uint32_t i = 0; i < count; i++) {
        const struct interval when = {edges_ns[i * step],
                                      edges_ns[MIN((i + 1) * step, painter->columns.count)]};

        if (sample == NULL || sample->time_ns <= when.from_ns) {
            const uint32_t thread = document_member_at(document, placed->track->row, when.from_ns);
            sample = thread != INDEX_NONE ? sampled_stacks_in(stacks, thread, when) : NULL;
        }
        if (sample != NULL)
            calls[i] = (struct call_bin){sample, stacks->paths[sample->stack], false};
    }
}

static const struct sampled_frame *frame_in(const struct placed_track *placed,
                                            const struct call_bin *call, uint32_t lane)
{
    const uint32_t depth = call_in_lane(call->path, lane, placed->call_lanes);

    return depth < call->path.count
               ? sampled_stacks_call(placed->document->loaded->stacks, call->path, depth)
               : NULL;
}

static void draw_bar(struct painter *painter, const ember_frame_info *frame, struct rect rect)
{
    const char *sought = painter->view->code.sought;
    const bool matches = sought != NULL && (strcasestr(frame->name, sought) != NULL ||
                                            path_matches(frame->file, sought));

    rect.w -= rect.w >= LEAST_GAP_WIDTH;
    canvas_fill(painter->canvas, rect, matches ? COLOUR_MATCH : colour_of(frame));
    if (rect.w >= LEAST_LABEL_WIDTH && painter_shows(painter, LAYER_LABELS))
        canvas_text(painter->canvas, (struct pen){FONT_SMALL, COLOUR_BAR_TEXT, ALIGN_LEFT},
                    rect.x + 4, rect.y + rect.h / 2, rect.w - 6,
                    callgraph_function_name(frame->name));
}

static void draw_lane(struct painter *painter, const struct placed_track *placed,
                      struct call_bin *calls, uint32_t lane)
{
    const uint32_t count = bin_count(painter);

    for (uint32_t first = 0, end = 1; first < count; first = end++) {
        const struct sampled_frame *frame = frame_in(placed, &calls[first], lane);

        calls[first].starts_bar = true;
        if (frame == NULL)
            continue;
        for (; end < count && !calls[end].starts_bar; end++) {
            const struct sampled_frame *next = frame_in(placed, &calls[end], lane);
            if (next == NULL || next->function != frame->function)
                break;
        }
        draw_bar(painter, frame->info,
                 rect_of_bins(painter, first, end, placed->calls_y + lane * LANE_HEIGHT,
                              LANE_HEIGHT - 1));
    }
}

/* Zoomed in on a sample, its bar would pass for a call of that length. So it fades, and a line
 * marks the one instant that is known. */
static void mark_instants(struct painter *painter, const struct placed_track *placed,
                          const struct call_bin *calls)
{
    const uint32_t count = bin_count(painter);

    for (uint32_t first = 0, end = 1; first < count; first = end++) {
        const struct timed_sample *sample = calls[first].sample;

        while (end < count && calls[end].sample == sample)
            end++;
        if (sample == NULL ||
            (double)sample->duration_ns / painter->view->visible_ns * placed->band.w <
                WIDE_SAMPLE_WIDTH)
            continue;
        const struct rect rect =
            rect_of_bins(painter, first, end, placed->calls_y,
                         MIN(calls[first].path.count, placed->call_lanes) * LANE_HEIGHT - 1);
        canvas_tint(painter->canvas, rect, COLOUR_BACKGROUND, 0.4);
        canvas_fill(painter->canvas,
                    (struct rect){painter_x(painter, placed->document, sample->time_ns) - 2, rect.y,
                                  2, rect.h},
                    COLOUR_TEXT);
    }
}

static void add_tooltip(struct painter *painter, const struct placed_track *placed)
{
    const struct hit *hit = &painter->hit;
    const ember_frame_info *innermost =
        ember_trace_stack(placed->document->loaded->trace, hit->sample->stack)->frame;

    tooltip_add(painter, FONT_BOLD, colour_of(hit->frame), frame_label(hit->frame).text, "");
    if (innermost != hit->frame || hit->sample->in_kernel)
        tooltip_add(painter, FONT_SMALL, COLOUR_NONE,
                    label_of("sampled in %s%s", hit->sample->in_kernel ? "the kernel, under " : "",
                             frame_label(innermost).text)
                        .text,
                    "");
    tooltip_add(painter, FONT_SMALL, COLOUR_NONE,
                label_of("by one sample at %s, which stands for %s",
                         view_time_label(painter->view,
                                         hit->sample->time_ns - placed->document->loaded->begin_ns)
                             .text,
                         units_time((double)hit->sample->duration_ns).text)
                    .text,
                "");
}

void draw_calls(struct painter *painter, const struct placed_track *placed)
{
    const struct hit *hit = &painter->hit;
    const struct column *column = columns_shown(&painter->columns, painter->hit_column);
    const struct rect room = layout_room_of(painter->layout, placed);

    if (hit->placed == placed && hit->frame != NULL && !hit->in_lane &&
        (hit->in_calls || column->ns[STATE_RUNNING] + column->ns[STATE_OVERHEAD] +
                                  column->ns[CHANNEL_SPINNING] + column->ns[STATE_GC] >
                              0))
        add_tooltip(painter, placed);
    if (placed->call_lanes == 0 || placed->calls_y > room.y + room.h)
        return;

    g_autofree struct call_bin *calls = g_new0(struct call_bin, bin_count(painter));
    find_paths(painter, placed, calls);
    for (uint32_t lane = 0; lane < placed->call_lanes; lane++)
        draw_lane(painter, placed, calls, lane);
    mark_instants(painter, placed, calls);
}
