/* Many processes and threads: the lanes of commands, sleeping threads, and the controls over rows.
 */
#include "stage.h"

/* `make -j2` runs 200 commands of 1 ms, but the last takes 30 ms. */
static void open_build(void)
{
    g_autoptr(GString) lines =
        g_string_new("0 1/1 process_begin cpus=2 command=\"make -j2\" pid=100\n"
                     "1000 1/1 wait_begin reason=join\n");

    for (int i = 0; i < 200; i++) {
        const int from_ns = 1000 + i / 2 * 1000000;
        g_string_append_printf(
            lines,
            "%d %d/1 process_begin cpus=2 command=\"cc -O2 -c unit%d.c\" pid=%d parent=100\n"
            "%d %d/1 process_end status=0\n",
            from_ns, i + 2, i, 101 + i, from_ns + (i < 199 ? 999000 : 30000000), i + 2);
    }
    g_string_append(lines, "129002000 1/1 wait_end\n129003000 1/1 process_end status=0\n");
    open_trace(lines->str);
}

/* Threads 1 to 3 run for 10, 30 and 20 ms of 100. Threads 4 to 13 only sleep, and 14 starves. */
static void open_threads(void)
{
    g_autoptr(GString) lines =
        g_string_new("0 1 process_begin cpus=4 command=\"x\"\n0 2 thread_begin\n0 3 thread_begin\n"
                     "10000000 1 wait_begin reason=sleep\n30000000 2 wait_begin reason=sleep\n"
                     "20000000 3 wait_begin reason=sleep\n0 14 wait_begin reason=lock\n");

    for (int i = 4; i <= 13; i++)
        g_string_append_printf(lines, "0 %d thread_begin\n1000 %d wait_begin reason=condition\n", i,
                               i);
    g_string_append(lines, "100000000 1 process_end status=0\n");
    open_trace(lines->str);
}

/* The names of the tracks from the top, after the two charts. */
static const char *names(void)
{
    const char *text = "";

    for (guint i = 2; i < view->layout.placed->len; i++)
        text =
            text_of("%s%s%s", text, i > 2 ? ", " : "", layout_at(&view->layout, i)->track->title);
    return text;
}

static void use_control(const char *row, enum action action)
{
    pointer_move(view, 40, middle_of(row));
    show();
    click_action(action, (uint32_t)(track_named(row) - layout_at(&view->layout, 0)));
}

static void a_build_is_a_gantt_chart_that_fits_the_picture(void **state G_GNUC_UNUSED)
{
    view->is_picture = true;
    view->width = 1600;
    view->height = 900;
    open_build();
    assert_string_equal(names(), "201 commands, make -j2, lane 1, lane 2");
    assert_true(view->layout.content_height <= view->layout.tracks.h);

    const struct rect one = track_named("lane 1")->band, two = track_named("lane 2")->band;

    /* Only the last command is on the critical path. */
    assert_true(count_colour((struct rect){view_x(view, 110e6), two.y, 1, two.h}, COLOUR_ACCENT) >
                0);
    assert_int_equal(count_colour(one, COLOUR_ACCENT), 0);
}

static void a_command_unfolds_its_threads(void **state G_GNUC_UNUSED)
{
    open_build();
    assert_contains(panel_text(PANEL_FINDINGS), "unit199.c");
    click(view_x(view, 110e6), middle_of("lane 2"));
    assert_contains(panel_text(PANEL_SELECTION),
                    "lasted\t30.0ms\nrunning\t30.0ms\ncritical path\ton it\n");
    assert_contains(names(), "The commands' threads, Process 300: cc -O2 -c unit199.c, thread 1");
    pointer_press(view, false);
    pointer_release(view, 2);
    assert_in_range((int64_t)view->visible_ns, 30000000, 50000000);
    press("Escape");
    assert_lacks(names(), "Process");

    enter("/", "-c unit17.c");
    assert_contains(view->focus.command->name, "unit17.c");
    assert_near(view->from_ns + view->visible_ns / 2, 8500500, 1);
}

static void without_the_chart_the_commands_have_rows(void **state G_GNUC_UNUSED)
{
    assert_true(layers_parse("activity,lost,threads", &view->layers, NULL));
    open_build();
    assert_contains(names(), "Process 101: cc -O2 -c unit0.c, thread 1, Process 102");
}

static void threads_that_only_sleep_fold_into_one_row(void **state G_GNUC_UNUSED)
{
    open_threads();
    assert_string_equal(names(),
                        "Threads, thread 1, thread 2, thread 3, thread 14, 10 sleeping threads");
    click(view_x(view, 5e7), middle_of("10 sleeping threads"));
    assert_contains(names(), "10 sleeping threads, thread 4, thread 5");
}

static void rows_are_sorted_filtered_pinned_and_hidden(void **state G_GNUC_UNUSED)
{
    open_threads();
    click_action(ACTION_SORT, 0);
    assert_contains(names(), "Threads, thread 2, thread 3, thread 1, thread 14, 10 sl");
    use_control("thread 1", ACTION_PIN);
    use_control("thread 3", ACTION_HIDE);
    assert_contains(names(), "thread 1, Threads, thread 2, thread 14, 10 sl");
    press("Ctrl+R");
    assert_contains(names(), "thread 1, Threads, thread 2, thread 14, 10 sl");
    click_action(ACTION_SHOW_ROWS, 0);
    use_control("thread 1", ACTION_PIN);
    press("o");
    assert_contains(names(), "Threads, thread 1, thread 2, thread 3, thread 14");

    enter("r", "THREAD 12"); /* a filter looks through folds */
    assert_string_equal(names(), "Threads, thread 12");
    assert_int_equal(view->layout.hidden_rows, 13);
    press("u");
    assert_contains(names(), "thread 3");
}

static void the_charts_and_pinned_rows_stay_in_view(void **state G_GNUC_UNUSED)
{
    g_autoptr(GString) lines = g_string_new(NULL);

    for (int i = 1; i <= 300; i++)
        g_string_append_printf(lines, "0 %d thread_begin\n1000 %d thread_end\n", i, i);
    open_trace(lines->str);
    use_control("thread 9", ACTION_PIN);

    const double activity_y = middle_of("Activity"), pinned_y = middle_of("thread 9"),
                 row_y = middle_of("thread 8");

    press("PageDown");
    assert_true(middle_of("thread 8") < row_y - 100);
    assert_near(middle_of("Activity"), activity_y, 0);
    assert_near(middle_of("thread 9"), pinned_y, 0);
    assert_ptr_equal(hit_test(view, 500, activity_y).placed, track_named("Activity"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(a_build_is_a_gantt_chart_that_fits_the_picture),
        STAGED(a_command_unfolds_its_threads),
        STAGED(without_the_chart_the_commands_have_rows),
        STAGED(threads_that_only_sleep_fold_into_one_row),
        STAGED(rows_are_sorted_filtered_pinned_and_hidden),
        STAGED(the_charts_and_pinned_rows_stay_in_view),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
