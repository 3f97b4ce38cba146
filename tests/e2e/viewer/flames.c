/* `emberline render --flame`. */
#include <cairo.h>

#include "support.h"

#define FLAME "env -u DISPLAY -u WAYLAND_DISPLAY emberline render --flame "

enum { LIGHT_SYSTEM_CODE = 0xd9dee6, DARK_SYSTEM_CODE = 0x3a424f };

/* Thread 1 sets up alone for 1 ms, of which a quarter is in `read`. Then two threads run a task of
 * 1 ms each, and thread 1 waits 1 ms for the disk. */
static void write_example(void)
{
    write_file("t.txt",
               "emberline-text 1\n0 1 process_begin cpus=2 command=p\n"
               "0 2 worker_begin\n0 2 idle_begin\n"
               "250000 1 sample duration_ns=250000 frame=read system=true frame=setup frame=main\n"
               "900000 1 sample duration_ns=750000 frame=setup frame=main\n"
               "1000000 1 task_spawn task=1 name=left\n1000000 1 task_spawn task=2 name=right\n"
               "1000000 1 task_run task=1\n1000000 2 idle_end\n1000000 2 task_run task=2\n"
               "1900000 1 sample duration_ns=1000000 frame=sort frame=main\n"
               "1900000 2 sample duration_ns=1000000 frame=scan frame=worker\n"
               "2000000 1 task_done task=1\n2000000 2 task_done task=2\n2000000 2 idle_begin\n"
               "2000000 1 wait_begin reason=io frame=save frame=main\n3000000 1 wait_end\n"
               "3000000 1 process_end status=0\n");
}

/* The tooltips of the SVG file, one to a line, as an XML parser reads them. */
static const char *tooltips(const char *arguments)
{
    require_program("python3");
    return shell_ok(FLAME "%s -o f.svg && python3 -X utf8 -c 'import xml.etree.ElementTree as t\n"
                          "for e in t.parse(\"f.svg\").iterfind(\".//{*}title\"): print(e.text)'",
                    arguments);
}

struct measures {
    int width, height;
    int longest_run; /* of pixels of one colour, along any line */
};

static struct measures measure(const char *arguments, uint32_t rgb)
{
    shell_ok(FLAME "%s -o f.png", arguments);
    cairo_surface_t *image = cairo_image_surface_create_from_png("f.png");
    const uint32_t *pixels = (const uint32_t *)(const void *)cairo_image_surface_get_data(image);
    struct measures found = {cairo_image_surface_get_width(image),
                             cairo_image_surface_get_height(image), 0};

    for (int i = 0, run = 0; i < found.width * found.height; i++) {
        run = (pixels[i] & 0xffffff) == rgb ? run + 1 : 0;
        found.longest_run = MAX(found.longest_run, run);
    }
    cairo_surface_destroy(image);
    return found;
}

/* `read` has a twelfth of the time, and the boxes have all but 20 points of the width. */
static void a_box_is_as_wide_as_its_time(void **state G_GNUC_UNUSED)
{
    write_example();
    const struct measures light = measure("t.txt", LIGHT_SYSTEM_CODE);
    assert_int_equal(light.width, 1600);
    assert_near(light.longest_run, 1580.0 / 12, 2);

    const struct measures dark =
        measure("t.txt --theme dark --size 620x300 --scale 2", DARK_SYSTEM_CODE);
    assert_true(dark.width == 1240 && dark.height == 600);
    assert_near(dark.longest_run, 2 * 600.0 / 12, 3);
}

static void the_filters_are_those_of_profile(void **state G_GNUC_UNUSED)
{
    write_example();
    assert_contains(tooltips("t.txt"), "all: 3.00ms, 100.0%\nmain: 2.00ms, 66.7%\n");
    assert_string_equal(tooltips("t.txt --cause serial"),
                        "all: 1.00ms, 100.0%\nmain: 1.00ms, 100.0%\n"
                        "setup: 1.00ms, 100.0%; self 750us\nread: 250us, 25.0%; self 250us\n");
    assert_string_equal(tooltips("t.txt --in right"),
                        "all: 1.00ms, 100.0%\nworker: 1.00ms, 100.0%\n"
                        "scan: 1.00ms, 100.0%; self 1.00ms\n");
    assert_string_equal(tooltips("t.txt --state waiting --from 2.5ms"),
                        "all: 500us, 100.0%\nmain: 500us, 100.0%\n"
                        "save: 500us, 100.0%; self 500us\n");
}

static void a_name_stays_text(void **state G_GNUC_UNUSED)
{
    write_file("t.txt", "emberline-text 1\n0 1 mark text=start\n10 1 sample duration_ns=10 "
                        "frame=\"</title><script>a&b\\n\\udcff\\uffff\"\n");
    assert_contains(tooltips("t.txt"), "\n</title><script>a&b\\n\\xff\\uffff: 10ns");
}

static void a_picture_grows_with_the_stacks_unless_it_has_a_size(void **state G_GNUC_UNUSED)
{
    shell_ok("(printf 'emberline-text 1\\n0 1 mark text=start\\n10 1 sample duration_ns=10'; "
             "seq -f ' frame=f%%g' 100 | tr -d '\\n'; echo) > t.txt");
    assert_contains(tooltips("t.txt"), "\nf1: 10ns");

    const char *cut = tooltips("t.txt --size 800x300");
    assert_contains(cut, "\nf100: 10ns");
    assert_lacks(cut, "\nf1: ");
}

static void mistakes_are_named_and_the_old_picture_stays(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *arguments, *named;
        int status;
    } mistakes[] = {
        {"--flame none.txt", "no stack samples", 1},
        {"--flame t.txt --cause gc", "`emberline explain` lists the causes", 1},
        {"--flame missing.ember", "missing.ember", 1},
        {"--flame t.txt --state asleep", "running", 2},
        {"--flame t.txt --tracks threads", "not for --flame", 2},
        {"t.txt --cause serial", "need --flame", 2},
    };

    write_example();
    write_file("none.txt", "emberline-text 1\n0 1 mark text=start\n9 1 process_end status=0\n");
    shell_ok(FLAME "t.txt -o f.png && cp f.png kept.png");
    for (size_t i = 0; i < G_N_ELEMENTS(mistakes); i++) {
        const struct outcome outcome = shell("emberline render %s -o f.png", mistakes[i].arguments);
        assert_contains(outcome.err, mistakes[i].named);
        assert_int_equal(outcome.status, mistakes[i].status);
    }
    shell_ok("cmp f.png kept.png");

    /* A trace is told by its content, so it may have a picture's name. */
    assert_int_equal(shell("cp t.txt t.svg && " FLAME "t.svg -o t.svg").status, 1);
    shell_ok("cmp t.txt t.svg");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(a_box_is_as_wide_as_its_time),
        SCENARIO(the_filters_are_those_of_profile),
        SCENARIO(a_name_stays_text),
        SCENARIO(a_picture_grows_with_the_stacks_unless_it_has_a_size),
        SCENARIO(mistakes_are_named_and_the_old_picture_stays),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
