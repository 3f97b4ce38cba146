/* Zooming, panning, searching and folding. */
#include "stage.h"

static void the_wheel_holds_the_time_under_the_pointer(void **state G_GNUC_UNUSED)
{
    open_trace(example);

    const double x = view_x(view, 2500);

    pointer_move(view, x, middle_of("worker 1"));
    for (int64_t notch = 1; notch <= 60; notch++) {
        pointer_wheel(view, 0, 1, false, notch);
        assert_near(view_time(view, x), 2500, 1e-6);
    }
    assert_near(view->visible_ns, 10, 0);
}

static void a_diagonal_gesture_zooms_or_pans_in_proportion(void **state G_GNUC_UNUSED)
{
    open_trace(example);

    const double x = view_x(view, 3000);

    pointer_move(view, x, middle_of("worker 1"));
    pointer_wheel(view, 0, 2, false, 1000);

    const double visible_ns = view->visible_ns;

    press("f");
    for (int64_t step = 0; step < 20; step++)
        pointer_wheel(view, step == 0 ? 0.05 : 0.2, 0.1, false, 2000 + 10 * step);
    assert_near(view->visible_ns, visible_ns, 1e-6);
    assert_near(view_time(view, x), 3000, 1e-6);

    pointer_wheel(view, 0.1, 0.05, false, 3000);

    const double moved_ns = view_time(view, x) - 3000;

    pointer_wheel(view, 0.2, 0.3, false, 3010);
    assert_true(moved_ns > 0);
    assert_near(view_time(view, x) - 3000, 3 * moved_ns, 1e-6);
    assert_near(view->visible_ns, visible_ns, 1e-6);
}

static void keys_move_within_the_trace(void **state G_GNUC_UNUSED)
{
    open_trace(example);
    press("w + Up s");
    assert_near(view->visible_ns, 6000 / 1.5 / 1.5, 1e-6);
    assert_near(view->from_ns + view->visible_ns / 2, 3000, 1e-6);
    press("d Right a Left");
    assert_near(view->from_ns + view->visible_ns / 2, 3000, 1e-6);
    press("End d");
    assert_near(view->from_ns + view->visible_ns, 6000, 1e-6);
    press("Home a");
    assert_near(view->from_ns, 0, 0);
    press("F -"); /* as with Caps Lock */
    assert_near(view->visible_ns, 6000, 0);
}

static void dragging_pans_or_selects(void **state G_GNUC_UNUSED)
{
    open_trace(example);
    drag(view_x(view, 4000.5), view_x(view, 1000.5), view->layout.axis.y + 5, false);
    assert_int_equal(view->selection.from_ns, 1000);
    assert_int_equal(view->selection.to_ns, 4000);
    press("z");
    drag(view_x(view, 3000), view_x(view, 2000), middle_of("worker 1"), false);
    assert_near(view->from_ns, 2000, 1e-6);
    assert_near(view->visible_ns, 3000, 1e-6);
    click(view->layout.plot.x + view->layout.plot.w / 4, view->layout.overview.y + 5);
    assert_near(view->from_ns, 0, 1e-6);
    press("Escape");
    assert_false(view->selected);
}

static void a_time_is_found_as_any_command_prints_it(void **state G_GNUC_UNUSED)
{
    static const char *const forms[] = {"1.5us", " 1.50 us ", "1500ns",
                                        "1500",  "0.0000015", "1.5e-06"};

    open_trace(example);
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        press("Escape");
        enter("/", forms[i]);
        assert_true(view->has_cursor);
        assert_int_equal(view->cursor_ns, 1500);
    }
    enter("/", "2s");
    assert_string_equal(view->message, "The trace ends at 6us.");
    enter("/", "nowhere");
    assert_string_equal(view->message, "Nothing is named 'nowhere'.");
}

static void three_marks_are_found_among_many_events(void **state G_GNUC_UNUSED)
{
    g_autoptr(GString) lines = g_string_new(NULL);

    for (int i = 0; i < 40000; i++) {
        g_string_append_printf(lines, "%d %d counter name=\"hay\" value=1\n", i * 10, 1 + i % 2);
        if (i == 7 || i == 20000 || i == 39001)
            g_string_append_printf(lines, "%d %d mark text=\"Needle %d\"\n", i * 10, 1 + i % 2, i);
    }
    open_trace(lines->str);
    enter("/", "needle");
    assert_int_equal(view->cursor_ns, 70);
    press("F3 F3");
    assert_int_equal(view->cursor_ns, 390010);
    press("F3");
    assert_int_equal(view->cursor_ns, 70);
    press("Shift+F3 [");
    assert_int_equal(view->cursor_ns, 200000);
    assert_contains(panel_text(PANEL_MARKS), "390.01us\tNeedle 39001");
}

static void tracks_fold_and_hide(void **state G_GNUC_UNUSED)
{
    open_trace(example);

    const guint all = view->layout.placed->len;

    click(40, middle_of("Threads"));
    assert_int_equal(view->layout.placed->len, all - 2);
    view_act(view, ACTION_TOGGLE_LAYER, LAYER_SPARKS); /* a heading and three graphs */
    assert_int_equal(view->layout.placed->len, all - 6);
    enter("/", "halfway"); /* unfolds the thread that has it */
    assert_int_equal(view->layout.placed->len, all - 4);
}

static void do_anything(GRand *random)
{
    const double x = g_rand_double_range(random, -20, view->width + 20);
    const double y = g_rand_double_range(random, -20, view->height + 20);
    const enum action action = (enum action)g_rand_int_range(random, 0, ACTION_KEYED_COUNT);

    switch (g_rand_int_range(random, 0, 8)) {
    case 0:
        view->width = g_rand_int_range(random, 80, 900);
        view->height = g_rand_int_range(random, 60, 600);
        view->scale = g_rand_int_range(random, 2, 4) / 2.0;
        break;
    case 1:
        pointer_move(view, x, y);
        pointer_wheel(view, 0, g_rand_int_range(random, -10, 20), false, 1);
        break;
    case 2:
        drag(x, g_rand_double_range(random, 0, view->width), y, g_rand_boolean(random));
        break;
    case 3:
    case 4:
        click(x, y);
        break;
    default:
        view_act(view, action, 0);
    }
}

static void random_input_keeps_the_view_within_the_traces(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);

    open_trace(example);
    document_open(view, 1, text_of("%s/tests/e2e/ghc/logs/spans.eventlog", g_getenv("SOURCE")));
    for (int step = 0; step < 400; step++) {
        do_anything(random);
        show();
        assert_true(view->visible_ns >= 10 && view->from_ns >= 0);
        assert_true(view->from_ns + view->visible_ns <= view_extent_ns(view) + 1);
    }
    assert_int_equal(view->document_count, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(the_wheel_holds_the_time_under_the_pointer),
        STAGED(a_diagonal_gesture_zooms_or_pans_in_proportion),
        STAGED(keys_move_within_the_trace),
        STAGED(dragging_pans_or_selects),
        STAGED(a_time_is_found_as_any_command_prints_it),
        STAGED(three_marks_are_found_among_many_events),
        STAGED(tracks_fold_and_hide),
        STAGED(random_input_keeps_the_view_within_the_traces),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
