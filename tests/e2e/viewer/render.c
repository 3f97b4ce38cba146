/* `emberline render`, with no display. */
#include <cairo.h>

#include "support.h"

#define RENDER "env -u DISPLAY -u WAYLAND_DISPLAY emberline render "
#define TRACE "\"$SOURCE/tests/e2e/viewer/trace.txt\" "
#define ROWS TRACE "--tracks threads "

enum { LIGHT_WAITING = 0xa9d6f7, LIGHT_JOIN = 0x173eb7 };

struct picture {
    int width, height;
    uint32_t corner, waiting_pixels;
    bool grey;
};

static struct picture render(const char *arguments)
{
    shell_ok(RENDER "%s -o out.png", arguments);

    cairo_surface_t *image = cairo_image_surface_create_from_png("out.png");
    const uint32_t *pixels = (const uint32_t *)(const void *)cairo_image_surface_get_data(image);
    struct picture picture = {cairo_image_surface_get_width(image),
                              cairo_image_surface_get_height(image), pixels[0] & 0xffffff, 0, true};

    for (int i = 0; i < picture.width * picture.height; i++) {
        picture.waiting_pixels +=
            (pixels[i] & 0xffffff) == LIGHT_WAITING || (pixels[i] & 0xffffff) == LIGHT_JOIN;
        picture.grey &= (pixels[i] & 0xffffff) == (pixels[i] & 0xff) * 0x010101;
    }
    cairo_surface_destroy(image);
    return picture;
}

static void options_choose_the_size_theme_range_and_tracks(void **state G_GNUC_UNUSED)
{
    const struct picture plain = render(TRACE);
    const struct picture sharp = render(TRACE "--size 600x400 --scale 1.5 --theme dark");
    const uint32_t in_the_key = 12 * 12;

    assert_true(plain.width == 1600 && plain.height == 900 && plain.corner == 0xffffff);
    assert_true(sharp.width == 900 && sharp.height == 600 && sharp.corner < 0x303030);
    assert_false(plain.grey);
    assert_true(render(TRACE "--theme mono").grey);

    /* The wait is a third of the trace, and the whole of that range. */
    const uint32_t third = render(ROWS).waiting_pixels;
    assert_near(render(ROWS "--from 3us --to 5us").waiting_pixels, 3 * third, 0.05 * third);
    assert_int_equal(render(ROWS "--to halfway").waiting_pixels, in_the_key);
    assert_int_equal(render(TRACE "--tracks activity,sparks").waiting_pixels, in_the_key);
}

static void a_picture_grows_to_hold_its_tracks(void **state G_GNUC_UNUSED)
{
    assert_true(render(TRACE TRACE TRACE TRACE).height > 900);
    assert_int_equal(render(TRACE TRACE TRACE TRACE "--size 1600x900").height, 900);
}

static void vector_pictures_are_well_formed(void **state G_GNUC_UNUSED)
{
    require_program("python3");
    shell_ok(RENDER TRACE "-o out.SVG --critical-path && " RENDER "- -o out.pdf < " TRACE);
    assert_string_equal(shell_ok("python3 -c 'import xml.etree.ElementTree as tree; "
                                 "print(tree.parse(\"out.SVG\").getroot().get(\"viewBox\"))'"),
                        "0 0 1600 900\n");
    assert_string_equal(shell_ok("head -c 5 out.pdf; tail -n 1 out.pdf"), "%PDF-%%EOF\n");
}

static void an_eventlog_and_a_cut_one_are_drawn(void **state G_GNUC_UNUSED)
{
    assert_true(render("\"$SOURCE/tests/e2e/ghc/logs/blocking.eventlog\"").waiting_pixels > 1000);
    shell_ok("head -c -100 \"$SOURCE/tests/e2e/ghc/logs/blocking.eventlog\" > cut.eventlog");

    const struct outcome cut = shell(RENDER "cut.eventlog -o cut.png");

    assert_int_equal(cut.status, 0);
    assert_contains(cut.err, "warning");
}

static void mistakes_are_named_and_the_old_picture_stays(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *arguments, *named;
        int status;
    } mistakes[] = {
        {"missing.ember -o old.png", "missing.ember", 1},
        {"old.png -o old.png", "old.png", 1},
        {TRACE "-o nowhere/new.png", "nowhere/new.png", 1},
        {TRACE, "-o", 2},
        {"-o old.png", "name a trace", 2},
        {TRACE "-o new.jpg", ".png, .svg or .pdf", 2},
        {TRACE "-o old.png --size 99999x10", "--size", 2},
        {TRACE "-o old.png --scale nan", "--scale", 2},
        {TRACE "-o old.png --theme pink", "light, dark or mono", 2},
        {TRACE "-o old.png --tracks cores", "activity, lost, marks", 2},
    };

    write_file("old.png", "old");
    for (size_t i = 0; i < G_N_ELEMENTS(mistakes); i++) {
        const struct outcome outcome = shell(RENDER "%s", mistakes[i].arguments);

        assert_contains(outcome.err, mistakes[i].named);
        assert_int_equal(outcome.status, mistakes[i].status);
    }
    assert_string_equal(shell_ok("ls; cat old.png"), "old.png\nold");
}

static void with_no_display_view_suggests_render(void **state G_GNUC_UNUSED)
{
    const struct outcome outcome =
        shell("env -u DISPLAY -u WAYLAND_DISPLAY -u SDL_VIDEODRIVER emberline view " TRACE);

    assert_int_equal(outcome.status, 1);
    assert_contains(outcome.err, "emberline render");
    assert_string_equal(strchr(outcome.err, '\n'), "\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(options_choose_the_size_theme_range_and_tracks),
        SCENARIO(a_picture_grows_to_hold_its_tracks),
        SCENARIO(vector_pictures_are_well_formed),
        SCENARIO(an_eventlog_and_a_cut_one_are_drawn),
        SCENARIO(mistakes_are_named_and_the_old_picture_stays),
        SCENARIO(with_no_display_view_suggests_render),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
