/* A flame graph as a file, with its title, its legend and what the profile cannot show. */
#include <math.h>

#include "base/units.h"
#include "draw/flame.h"
#include "draw/parts.h"
#include "report/profile.h"

enum { GAP = 6, LEGEND_HEIGHT = 30, MOST_NOTICE_LINES = 4 };

struct page {
    const char *title;
    struct label facts;
    struct notices notices;
    struct flame flame;

    struct rect heading, warning, rows, legend, footnote;
    struct rect top_row;
    uint32_t shown_rows;
};

static struct label facts_of(const struct profile *profile)
{
    g_autofree char *subject = profile_subject(profile);
    const struct weight *total = &profile->graph->total;
    const struct range *range = &profile->options.range;
    const ember_trace_info *info = ember_trace_describe(profile->metadata->trace);
    struct label facts = label_of("%s of %s", units_time((double)total->time_ns).text, subject);

    if (!range_is_whole(range, profile->metadata->trace))
        facts = label_of("%s, from %s to %s", facts.text,
                         time_label(range->from_ns - info->begin_ns, 1).text,
                         time_label(range->to_ns - info->begin_ns, 1).text);
    if (profile->options.state == PROFILE_RUNNING)
        facts = label_of("%s, in %s sample%s", facts.text, units_count(total->samples).text,
                         total->samples == 1 ? "" : "s");
    return facts;
}

/* Sets the picture's height too, if that is 0. */
static void lay_out(struct page *page, struct picture *picture)
{
    const uint32_t lines = picture->height > 0
                               ? MIN((uint32_t)picture->height / 200, MOST_NOTICE_LINES)
                               : MOST_NOTICE_LINES;
    const double warning_height = notice_height(page->notices.warning, picture->width, lines);
    const double footnote_height = notice_height(page->notices.footnote, picture->width, lines);
    const double row_count = page->flame.row_count;

    if (picture->height == 0)
        picture->height = MIN(TITLE_HEIGHT + warning_height + GAP + row_count * FLAME_ROW_HEIGHT +
                                  GAP + LEGEND_HEIGHT + footnote_height,
                              floor(PICTURE_MOST_PIXELS / MAX(picture->scale, 1)));

    struct rect room = {0, 0, picture->width, picture->height};
    page->heading = rect_cut_top(&room, TITLE_HEIGHT);
    page->warning = rect_cut_top(&room, warning_height);
    page->footnote = rect_cut_bottom(&room, footnote_height);
    page->legend = rect_cut_bottom(&room, LEGEND_HEIGHT);
    rect_cut_top(&room, GAP);
    rect_cut_bottom(&room, GAP);

    const double row_height =
        CLAMP(floor(room.h / row_count), FLAME_LEAST_ROW_HEIGHT, FLAME_ROW_HEIGHT);
    page->shown_rows = (uint32_t)MIN(floor(room.h / row_height), row_count);
    page->top_row = (struct rect){MARGIN, room.y, room.w - 2 * MARGIN, row_height};
    page->rows = (struct rect){0, room.y, room.w, page->shown_rows * row_height};
}

static void draw(void *user, struct canvas *canvas, const struct picture *picture,
                 cairo_surface_t *surface)
{
    const struct page *page = user;
    const struct rect all = {0, 0, picture->width, picture->height};

    canvas_begin(canvas, surface, picture->scale, picture->theme);
    canvas_clip(canvas, all);
    canvas_fill(canvas, all, COLOUR_BACKGROUND);
    draw_title(canvas, page->heading, page->title, page->facts.text);
    draw_warning(canvas, page->warning, NULL, &page->notices);
    draw_footnote(canvas, page->footnote, NULL, &page->notices);
    canvas_fill(canvas, (struct rect){0, page->legend.y, all.w, 1}, COLOUR_RULE);
    flame_draw_legend(canvas, &page->flame, MARGIN, page->legend.y + page->legend.h / 2);
    canvas_clip(canvas, page->rows);
    flame_draw(canvas, &page->flame, page->top_row);
    canvas_end(canvas);
}

static void add_tooltips(void *user, struct picture_tooltips *tooltips)
{
    const struct page *page = user;

    for (size_t i = 0; i < page->flame.boxes.count; i++) {
        const struct flame_box *box = &page->flame.boxes.items[i];
        if (box->row >= page->shown_rows)
            break;
        g_autofree char *text = flame_box_describe(&page->flame, box);
        picture_add_tooltip(tooltips, flame_box_rect(box, page->top_row), text);
    }
}

bool flame_save_picture(const struct profile *profile, const char *title, struct picture picture,
                        const char *path, GError **error)
{
    g_autoptr(GArray) unseen = profile_unseen(profile);
    struct page page = {.title = title, .facts = facts_of(profile)};

    flame_init(&page.flame, profile->graph, 0, 1 / ((picture.width - 2 * MARGIN) * picture.scale));
    g_assert(page.flame.row_count > 0);
    notices_add_unseen(&page.notices, unseen, "profile");
    lay_out(&page, &picture);
    if (page.shown_rows < page.flame.row_count) {
        /* This goes first, as a long banner is cut at its end. */
        notices_finish(&page.notices);
        notices_warn(&page.notices,
                     label_of("The deepest of the %u rows do not fit.", page.flame.row_count).text);
        notices_add_unseen(&page.notices, unseen, "profile");
        lay_out(&page, &picture);
    }

    picture.draw = draw;
    picture.add_tooltips = add_tooltips;
    picture.user = &page;
    const bool saved = picture_save(&picture, path, error);
    flame_finish(&page.flame);
    notices_finish(&page.notices);
    return saved;
}
