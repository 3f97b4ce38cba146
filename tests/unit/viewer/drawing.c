/* What the pixels show. */
#include <math.h>

#include "stage.h"

static struct rect slice_of(const char *track, double time_ns)
{
    const struct rect band = track_named(track)->band;

    return (struct rect){floor(view_x(view, time_ns)), band.y, 1, band.h};
}

static void a_row_that_is_a_quarter_busy_looks_so(void **state G_GNUC_UNUSED)
{
    g_autoptr(GString) lines = g_string_new("0 1 process_begin cpus=1 command=\"x\"\n");

    for (int i = 0; i < 30000; i++)
        g_string_append_printf(lines, "%d 1 idle_begin\n%d 1 idle_end\n", i * 40 + 10, i * 40 + 40);
    open_trace(lines->str);
    for (int halves = 2; halves <= 4; halves += 2) {
        view->scale = halves / 2.0;
        show();

        const struct rect row = slice_of("thread 1", 600000), graph = slice_of("Activity", 600000);
        const double pixels = view->scale * view->scale;

        assert_near(count_colour(row, STATE_RUNNING) / pixels, row.h / 4, 1.5);
        assert_near(count_colour(row, STATE_IDLE) / pixels, row.h * 3 / 4, 1.5);
        assert_near(count_colour(graph, STATE_RUNNING) / pixels, graph.h / 4, 2.5);
    }
}

static void rare_things_stay_visible(void **state G_GNUC_UNUSED)
{
    open_trace("0 1 thread_begin\n"
               "2000000000 1 gc_begin generation=0 scope=thread\n2000000001 1 gc_end\n"
               "4000000000 1 mark text=\"here\"\n"
               "6000000000 1 loss_begin\n6000000001 1 loss_end count=5\n"
               "9000000000 1 process_end status=0\n");

    const struct placed_track *row = track_named("thread 1");
    const struct rect under = {row->band.x, row->band.y + row->band.h, row->band.w,
                               RARE_STRIP_HEIGHT};

    assert_true(count_colour(under, STATE_GC) > 0);
    assert_true(count_colour(under, COLOUR_ACCENT) > 0);
    assert_true(count_colour(track_named("Marks")->band, COLOUR_TICK + TICK_MARK) > 0);
    assert_contains(view_document(view)->notices.warning, "5 events were lost");
}

static void lost_time_is_hatched_in_each_theme(void **state G_GNUC_UNUSED)
{
    open_trace("0 1 idle_begin\n0 1 loss_begin\n1000 1 loss_end count=5\n");
    for (int theme = 0; theme < THEME_COUNT; theme++) {
        const struct rect band = track_named("thread 1")->band;

        assert_near(count_colour(band, STATE_UNKNOWN) / (band.w * band.h), 1.0 / 3, 0.02);
        press("t");
    }
}

static void short_threads_share_rows(void **state G_GNUC_UNUSED)
{
    g_autoptr(GString) lines = g_string_new(NULL);

    for (int i = 0; i < 50000; i++)
        g_string_append_printf(lines, "%d %d thread_begin\n%d %d thread_end\n", i * 100, i + 1,
                               i * 100 + 800, i + 1);
    open_trace(lines->str);
    assert_int_equal(view_document(view)->tracks.thread_rows, 8);

    const struct rect slice = slice_of("6,250 threads", 2500000);

    assert_int_equal(count_colour(slice, STATE_RUNNING), (uint32_t)slice.h);
}

static void a_cpu_shows_the_thread_that_it_runs(void **state G_GNUC_UNUSED)
{
    open_trace("0 1 cpu_enter cpu=3\n0 2 cpu_leave preempted=true\n"
               "1000 1 cpu_leave\n1000 2 cpu_enter cpu=3\n"
               "2000 2 cpu_leave\n2000 1 cpu_enter cpu=5\n"
               "3000 1 process_end status=0\n");

    const uint32_t height = (uint32_t)slice_of("CPU 3", 0).h;

    assert_int_equal(count_colour(slice_of("CPU 3", 900), COLOUR_SITE + 1), height);
    assert_int_equal(count_colour(slice_of("CPU 3", 1900), COLOUR_SITE + 2), height);
    assert_int_equal(count_colour(slice_of("CPU 3", 2900), COLOUR_CHART_GROUND), height);
    assert_int_equal(count_colour(slice_of("CPU 5", 2900), COLOUR_SITE + 1), height);
    assert_true(count_colour(slice_of("thread 2", 900), STATE_PREEMPTED) > 0);
}

static void a_thread_that_is_only_queued_takes_no_cpu(void **state G_GNUC_UNUSED)
{
    open_trace("0 1 cpu_enter cpu=3\n500 2 cpu_enter cpu=3\n500 2 cpu_leave preempted=true\n"
               "2000 1 cpu_leave\n3000 1 process_end status=0\n");

    const struct rect slice = slice_of("CPU 3", 1900);

    assert_int_equal(count_colour(slice, COLOUR_SITE + 1), (uint32_t)slice.h);
}

static void the_last_lane_shows_the_innermost_bar(void **state G_GNUC_UNUSED)
{
    g_autoptr(GString) lines = g_string_new(NULL);

    for (int i = 0; i < 10; i++)
        g_string_append_printf(lines, "%d 1 task_run task=%d\n", i * 100, i + 1);
    g_string_append(lines, "1000 1 wait_begin reason=lock\n2000 1 wait_end\n");
    open_trace(lines->str);

    const struct placed_track *row = track_named("thread 1");
    const double y = row->lanes_y + (placed_lanes(row) - 1) * LANE_HEIGHT;

    assert_in_range(placed_lanes(row), 1, 8);
    assert_int_equal(count_colour((struct rect){view_x(view, 1900), y, 1, 10}, COLOUR_LOCK_BAR),
                     10);
    click(view_x(view, 850), y + 5);
    assert_int_equal(view->focus.life->task.id, 9);
    click(12, middle_of("thread 1"));
    assert_int_equal(placed_lanes(track_named("thread 1")), 11);
}

static void a_task_that_runs_while_idle_has_a_bar(void **state G_GNUC_UNUSED)
{
    view->height = 300; /* room for one lane */
    open_trace("0 1 idle_begin\n100 1 task_spawn task=1 name=\"a\"\n100 1 task_run task=1\n"
               "200 1 wait_begin reason=io\n900 1 wait_end\n900 1 task_done task=1\n");
    enter("/", "task 1");

    const struct placed_track *row = track_named("thread 1");

    assert_int_equal(placed_lanes(row), 1);
    assert_true(count_colour((struct rect){view_x(view, 800), row->lanes_y, 1, 10}, COLOUR_IO_BAR) >
                0);
}

static void two_traces_share_the_axis(void **state G_GNUC_UNUSED)
{
    open_trace("7000 5 thread_begin\n10000 5 process_end status=0\n");
    write_trace("longer.txt", example);
    enter("Ctrl+T", "longer.txt");
    assert_near(view->visible_ns, 6000, 0);
    assert_true(count_colour(slice_of("thread 5", 2900), STATE_RUNNING) > 0);
    assert_int_equal(count_colour(slice_of("thread 5", 3100), STATE_RUNNING), 0);
    assert_true(count_colour((struct rect){0, middle_of("thread 5"), 4, 1}, COLOUR_TRACE) > 0);
    assert_true(count_colour((struct rect){0, middle_of("Marks"), 4, 1}, COLOUR_TRACE + 1) > 0);
    assert_contains(panel_text(PANEL_SUMMARY), "elapsed\t6.00us");
    click(view_x(view, 100), middle_of("thread 5"));
    assert_contains(panel_text(PANEL_SUMMARY), "elapsed\t3.00us");
}

static double linear(uint32_t channel)
{
    const double value = (channel & 255) / 255.0;

    return value <= 0.04045 ? value / 12.92 : pow((value + 0.055) / 1.055, 2.4);
}

/* A colour in CIELAB, after mixing red and green as Viénot, Brettel and Mollon (1999) do for the
 * dichromats who cannot tell them apart. */
static void as_seen(uint32_t colour, double red_part, double blue_shift, double lab[3])
{
    const double red = linear(colour >> 16), green = linear(colour >> 8);
    const double yellow = red_part * red + (1 - red_part) * green;
    const double blue = MAX(0, linear(colour) + blue_shift * (red - green));
    const double x = cbrt((0.7700 * yellow + 0.1805 * blue) / 0.9505);
    const double y = cbrt(0.9278 * yellow + 0.0722 * blue);
    const double z = cbrt((0.1385 * yellow + 0.9505 * blue) / 1.089);

    lab[0] = 116 * y - 16;
    lab[1] = 500 * (x - y);
    lab[2] = 200 * (y - z);
}

static void states_differ_without_red_or_green(void **state G_GNUC_UNUSED)
{
    static const double kinds[2][2] = {{0.11238, 0.00401}, {0.29275, -0.02234}};

    for (uint32_t trial = 0; trial < 4 * CHANNEL_ABSENT * CHANNEL_ABSENT; trial++) {
        const uint32_t a = trial / 4 % CHANNEL_ABSENT, b = trial / 4 / CHANNEL_ABSENT;
        const enum theme theme = trial % 2 == 0 ? THEME_LIGHT : THEME_DARK;
        const double *kind = kinds[trial / 2 % 2];
        double one[3], other[3];

        if (a == b || theme_style(theme, a).pattern != theme_style(theme, b).pattern)
            continue;
        as_seen(theme_style(theme, a).rgb, kind[0], kind[1], one);
        as_seen(theme_style(theme, b).rgb, kind[0], kind[1], other);

        const double distance =
            hypot(hypot(one[0] - other[0], one[1] - other[1]), one[2] - other[2]);

        if (distance < 15)
            fail_msg("%s and %s are %.1f apart in theme %d", colour_meaning(a), colour_meaning(b),
                     distance, theme);
    }
}

static void states_differ_in_black_and_white(void **state G_GNUC_UNUSED)
{
    for (uint32_t a = 0; a < CHANNEL_ABSENT; a++) {
        for (uint32_t b = 0; b < a; b++) {
            const struct fill_style one = theme_style(THEME_MONO, a),
                                    other = theme_style(THEME_MONO, b);

            if (one.pattern == other.pattern &&
                ABS((int)(one.rgb & 255) - (int)(other.rgb & 255)) < 24)
                fail_msg("%s and %s look alike", colour_meaning(a), colour_meaning(b));
        }
    }
}

static void each_kind_of_wait_has_its_colour(void **state G_GNUC_UNUSED)
{
    static const uint32_t colours[] = {CHANNEL_LOCK,  CHANNEL_BARRIER,  CHANNEL_BARRIER, CHANNEL_IO,
                                       STATE_WAITING, CHANNEL_SPINNING, STATE_RUNNING};

    open_trace("0 1 wait_begin reason=lock\n1000 1 wait_end\n"
               "1000 1 wait_begin reason=barrier\n2000 1 wait_end\n"
               "2000 1 wait_begin reason=join\n3000 1 wait_end\n"
               "3000 1 wait_begin reason=io\n4000 1 wait_end\n"
               "4000 1 wait_begin reason=condition\n5000 1 wait_end\n"
               "6000 1 sample duration_ns=1000 spin=lock frame=take\n"
               "7000 1 sample duration_ns=1000 frame=work\n");
    for (uint32_t i = 0; i < G_N_ELEMENTS(colours); i++) {
        const struct rect slice = slice_of("thread 1", i * 1000 + 500);
        assert_int_equal(count_colour(slice, colours[i]), (uint32_t)slice.h);
    }
    assert_true(count_colour(slice_of("Activity", 5500), CHANNEL_SPINNING) > 0);
}

static void the_activity_is_scaled_to_the_cores(void **state G_GNUC_UNUSED)
{
    open_trace(
        "0 1 process_begin cpus=2 command=\"x\"\n0 2 thread_begin\n0 3 thread_begin\n0 4 "
        "thread_begin\n"
        "100 2 thread_end\n100 3 thread_end\n100 4 thread_end\n1000 1 process_end status=0\n");

    const struct rect alone = slice_of("Activity", 500);

    assert_near(count_colour(alone, STATE_RUNNING), alone.h / 2, 1.5);
}

static void neighbours_on_a_cpu_differ_in_colour(void **state G_GNUC_UNUSED)
{
    g_autoptr(GString) lines = g_string_new(NULL);

    /* The busiest thread and the ninth get the same colour, and run one after the other. */
    g_string_append(
        lines, "0 1 cpu_enter cpu=0\n2000 1 cpu_leave\n2000 9 cpu_enter cpu=0\n2100 9 cpu_leave\n");
    for (int i = 2; i <= 8; i++)
        g_string_append_printf(lines, "0 %d cpu_enter cpu=%d\n1000 %d cpu_leave\n", i, i, i);
    view->panel_open = false;
    open_trace(lines->str);
    assert_true(count_colour(slice_of("CPU 0", 1900), COLOUR_SITE + 1) > 0);
    assert_true(count_colour(slice_of("CPU 0", 2050), COLOUR_SPARE) > 0);
}

static void regions_that_are_too_fine_show_as_a_density(void **state G_GNUC_UNUSED)
{
    g_autoptr(GString) lines = g_string_new("0 1 process_begin cpus=1 command=\"x\"\n");

    /* One region in each 40 ns of the first half, and in each 160 ns of the second. */
    for (int ns = 0; ns < 2000000; ns += ns < 1000000 ? 40 : 160)
        g_string_append_printf(lines, "%d 1 region_begin kind=loop name=\"l\"\n%d 1 region_end\n",
                               ns, ns + 30);
    view->width = 400;
    open_trace(lines->str);

    const double y = track_named("thread 1")->lanes_y;

    assert_near(count_colour((struct rect){view_x(view, 500000), y, 1, LANE_HEIGHT}, COLOUR_DENSE),
                14, 1);
    assert_near(count_colour((struct rect){view_x(view, 1500000), y, 1, LANE_HEIGHT}, COLOUR_DENSE),
                3, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(a_row_that_is_a_quarter_busy_looks_so),
        STAGED(rare_things_stay_visible),
        STAGED(lost_time_is_hatched_in_each_theme),
        STAGED(short_threads_share_rows),
        STAGED(a_cpu_shows_the_thread_that_it_runs),
        STAGED(a_thread_that_is_only_queued_takes_no_cpu),
        STAGED(the_last_lane_shows_the_innermost_bar),
        STAGED(a_task_that_runs_while_idle_has_a_bar),
        STAGED(two_traces_share_the_axis),
        STAGED(each_kind_of_wait_has_its_colour),
        STAGED(the_activity_is_scaled_to_the_cores),
        STAGED(neighbours_on_a_cpu_differ_in_colour),
        STAGED(regions_that_are_too_fine_show_as_a_density),
        cmocka_unit_test(states_differ_without_red_or_green),
        cmocka_unit_test(states_differ_in_black_and_white),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
