/* The track of lost cores: a chart stacked by finding in the colours of the causes, and its key. */
#include "draw/parts.h"

#define LEAST_KEY_SHARE 0.01

static bool is_selected(const struct view *view, const struct document *document,
                        const struct loss_layer *layer)
{
    return view->finding == NO_FINDING || view_diagnosis(view) != document->diagnosis ||
           layer->finding == view->finding;
}

static void draw_key(struct painter *painter, const struct placed_track *placed)
{
    const struct diagnosis *diagnosis = placed->document->diagnosis;
    const double y = placed->lanes_y + LANE_HEIGHT / 2.0 + 1;
    double x = placed->band.x;

    for (uint32_t i = 0; i < CAUSE_COUNT; i++) {
        const enum cause cause = diagnosis->ranked[i];
        const struct label text =
            label_of("%s %s", cause_name(cause), units_share(diagnosis->losses[cause]).text);

        if (diagnosis->losses[cause] < LEAST_KEY_SHARE ||
            x + 17 + canvas_measure(painter->canvas, FONT_SMALL, text.text) >
                placed->band.x + placed->band.w)
            break;
        x += draw_swatch(painter->canvas, x, y, cause_colour(cause), text.text);
    }
}

static void add_tooltip(struct painter *painter, const struct placed_track *placed,
                        const float *cores)
{
    const struct view *view = painter->view;
    const struct diagnosis *diagnosis = placed->document->diagnosis;
    const struct loss_layer *pointed =
        lost_layer_at(view, placed, view->pointer.x, view->pointer.y);

    tooltip_add(painter, FONT_BOLD, COLOUR_NONE,
                pointed != NULL ? "Cores lost" : "No core is lost here", "");
    for (size_t i = 0; i < diagnosis->lost.layers.count; i++) {
        const struct loss_layer *layer = &diagnosis->lost.layers.items[i];
        if (cores[i] < 0.005 && layer != pointed)
            continue;
        g_autofree char *title = layer->finding != NO_FINDING
                                     ? finding_title(diagnosis, layer->finding)
                                     : g_strdup(cause_name(layer->cause));
        tooltip_add(painter, layer == pointed ? FONT_BOLD : FONT_BODY, cause_colour(layer->cause),
                    title, label_of("%.2f", cores[i]).text);
    }
    if (diagnosis->lost.grain_ns > 0)
        tooltip_add(painter, FONT_SMALL, COLOUR_NONE, "known to within",
                    units_time((double)diagnosis->lost.grain_ns).text);
}

static const char *why_empty(const struct view *view, const struct document *document)
{
    if (document->diagnosis != NULL)
        return document->diagnosis->failure;
    if (document->began_diagnosis || document->loaded->index == NULL)
        return "Working…";
    return view->is_picture ? "This is slow for so long a trace. Name `lost` and `stacks` in "
                              "--tracks to draw them."
                            : "This is slow for so long a trace. Click here to work it out.";
}

struct label draw_lost(struct painter *painter, const struct placed_track *placed)
{
    const struct diagnosis *diagnosis = placed->document->diagnosis;
    const char *why = why_empty(painter->view, placed->document);
    const struct rect band = placed->band;

    draw_chart_ground(painter, placed);
    if (why != NULL) {
        canvas_text(painter->canvas, (struct pen){FONT_BODY, COLOUR_FAINT, ALIGN_LEFT},
                    band.x + MARGIN, band.y + band.h / 2, band.w - 2 * MARGIN, why);
        return (struct label){""};
    }

    const size_t count = diagnosis->lost.layers.count, size = count * painter->layout->columns;
    g_autofree float *cores = g_new0(float, size + 1);
    g_autofree uint8_t *colours = g_malloc(count + 1);

    painter_reset_columns(painter, placed->document);
    for (size_t i = 0; i < count; i++) {
        const struct loss_layer *layer = &diagnosis->lost.layers.items[i];
        integral_read(&layer->cores, &painter->columns, cores + i, count);
        colours[i] = (uint8_t)(is_selected(painter->view, placed->document, layer)
                                   ? cause_colour(layer->cause)
                                   : COLOUR_RULE);
    }
    if (painter->hit.placed == placed)
        add_tooltip(painter, placed, cores + painter->hit_column * count);
    for (size_t i = 0; i < size; i++)
        cores[i] /= (float)MAX(diagnosis->cores, 1);
    canvas_stacked_area(painter->canvas, band,
                        &(struct stacked_area){cores, colours, (uint32_t)count});
    draw_core_rules(painter, band, diagnosis->cores);
    draw_key(painter, placed);
    return label_of("%s of the time", units_share(CLAMP(1 - diagnosis->useful, 0, 1)).text);
}
