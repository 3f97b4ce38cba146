/* The life of a task, what ended a wait, and the panels. */
#include "stage.h"

static const struct arrow *only_arrow(void)
{
    assert_int_equal(view->focus.arrows->len, 1);
    return &g_array_index(view->focus.arrows, struct arrow, 0);
}

static void a_stolen_task_shows_its_life(void **state G_GNUC_UNUSED)
{
    open_trace(example);
    click(view_x(view, 4000), middle_of("worker 2"));
    assert_int_equal(view->panel, PANEL_SELECTION);
    assert_contains(panel_text(PANEL_SELECTION), "Task 2: left\n"
                                                 "site\texample.c:7\n"
                                                 "parent\ttask 1: main\n"
                                                 "spawned\tat 500ns on worker 1\n"
                                                 "in the pool\t500ns\n"
                                                 "first ran\tat 1us on worker 2\n"
                                                 "fate\tconverted, and stolen\n"
                                                 "own time\t4.00us\n");
    assert_int_equal(only_arrow()->from.time_ns, 500);
    assert_int_equal(only_arrow()->to.time_ns, 1000);
    assert_string_equal(only_arrow()->label.text, "stolen after 500ns");
}

static void an_arrow_is_drawn_from_a_spawn_that_is_off_screen(void **state G_GNUC_UNUSED)
{
    open_trace(example);
    view_show(view, 900, 200);
    show();

    const struct rect band = track_named("worker 1")->band;
    const struct rect before = {band.x, band.y, band.w / 4, band.h};
    const uint32_t running = count_colour(before, STATE_RUNNING);

    click(view_x(view, 1050), middle_of("worker 2"));
    assert_in_range(running - count_colour(before, STATE_RUNNING), 30, running / 2);
}

static void a_click_picks_the_same_at_any_scale(void **state G_GNUC_UNUSED)
{
    open_trace(example);
    for (int halves = 2; halves <= 4; halves++) {
        view->scale = halves / 2.0;
        press("Escape");
        click(view_x(view, 2990), middle_of("worker 1"));
        assert_int_equal(view->focus.life->task.id, 1);
        click(view_x(view, 3010), middle_of("worker 1"));
        assert_int_equal(view->focus.bar.kind, ACTIVITY_WAIT);
    }
}

static void keys_step_between_tasks(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *key;
        uint64_t task;
    } steps[] = {{"n", 3}, {"n", 3}, {"N", 2}, {"p", 1}, {"p", 1}, {"c", 2}};

    open_trace(example);
    enter("/", "example.c:7");
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        press(steps[i].key);
        assert_int_equal(view->focus.life->task.id, steps[i].task);
    }
    enter("/", "task 3");
    assert_contains(panel_text(PANEL_SELECTION), "dropped\tat 3us on worker 1\nfate\tfizzled");
}

static void a_task_shows_its_suspensions_and_dependences(void **state G_GNUC_UNUSED)
{
    open_trace("0 1 task_spawn task=1 name=\"first\"\n"
               "0 1 task_spawn task=2 name=\"second\"\n"
               "0 1 task_depend before=1 after=2 bytes=100\n"
               "0 1 task_run task=1\n"
               "100 1 task_suspend task=1 reason=io\n"
               "300 2 task_run task=1\n"
               "500 2 task_done task=1\n"
               "600 1 task_run task=2\n"
               "900 1 task_done task=2\n");
    enter("/", "first");
    assert_contains(panel_text(PANEL_SELECTION), "2 runs\n");
    assert_contains(panel_text(PANEL_SELECTION), "100ns\tsuspended: io\tthread 1\n"
                                                 "300ns\tran for 200ns\tthread 2\n");
    assert_contains(panel_text(PANEL_SELECTION), "before\ttask 2: second\t100 B");

    const struct arrow *last =
        &g_array_index(view->focus.arrows, struct arrow, view->focus.arrows->len - 1);

    assert_int_equal(last->from.time_ns, 500);
    assert_int_equal(last->from.thread, 1);
    assert_int_equal(last->to.time_ns, 600);
    assert_int_equal(last->to.thread, 0);
}

static void a_wait_shows_what_ended_it(void **state G_GNUC_UNUSED)
{
    open_trace(example);
    click(view_x(view, 4000), middle_of("worker 1"));
    assert_contains(panel_text(PANEL_SELECTION), "the task was done\nwhere\tat 5us on worker 2\n");

    open_trace("0 2 thread_begin\n"
               "0 1 wait_begin reason=condition\n"
               "150 2 post key=9 file=\"queue.c\" line=42\n"
               "180 2 post key=8\n"
               "200 1 wait_end\n"
               "200 1 await key=9\n"
               "300 1 wait_begin reason=lock\n"
               "500 1 lock_holder thread=2 file=\"table.c\" line=5\n"
               "500 1 wait_end\n"
               "600 1 wait_begin reason=io\n"
               "900 1 wait_end\n");
    click(view_x(view, 100), middle_of("thread 1"));
    assert_contains(panel_text(PANEL_SELECTION), "at 150ns on thread 2\nsite\tqueue.c:42");
    click(view_x(view, 400), middle_of("thread 1"));
    assert_contains(panel_text(PANEL_SELECTION), "at 500ns on thread 2\nsite\ttable.c:5");
    click(view_x(view, 700), middle_of("thread 1"));
    assert_contains(panel_text(PANEL_SELECTION), "The trace does not say.");
}

static uint32_t lit_at(const char *row, double time_ns)
{
    const struct rect band = track_named(row)->band;

    return count_colour((struct rect){view_x(view, time_ns), band.y, 1, band.h}, COLOUR_ACCENT);
}

static void the_critical_path_goes_through_the_stolen_task(void **state G_GNUC_UNUSED)
{
    open_trace(example);
    press("k");
    assert_true(lit_at("worker 1", 250) > 0);
    assert_true(lit_at("worker 2", 2500) > 0);
    assert_true(lit_at("worker 1", 5500) > 0);
    assert_int_equal(lit_at("worker 1", 2500), 0);
}

static void a_range_recomputes_the_panels(void **state G_GNUC_UNUSED)
{
    open_trace(example);
    assert_contains(panel_text(PANEL_SUMMARY), "work\t8.00us\nwork / (cores × elapsed)\t66.7%");
    assert_contains(panel_text(PANEL_SPARKS), "created\t3\nconverted\t2\n");
    assert_contains(panel_text(PANEL_FINDINGS), "useful\t66.7%");
    drag(view_x(view, 2000.5), view_x(view, 4000.5), middle_of("worker 1"), true);
    assert_contains(panel_text(PANEL_SUMMARY), "work\t3.00us\nwork / (cores × elapsed)\t75.0%");
    assert_contains(panel_text(PANEL_THREADS), "worker 1\t1.00us\t0\t0\t1.00us\t");
    assert_contains(panel_text(PANEL_FINDINGS), "useful\t75.0%");
}

static void a_row_leads_to_its_worst_case(void **state G_GNUC_UNUSED)
{
    open_trace("0 1 span_begin name=\"step\"\n100 1 span_end\n"
               "1000 1 span_begin name=\"step\"\n1700 1 span_end\n"
               "2000 1 gc_begin generation=0 scope=world\n2100 1 gc_end\n"
               "3000 1 gc_begin generation=0 scope=world\n3700 1 gc_end\n"
               "5000 1 span_begin name=\"step\"\n5200 1 span_end\n");
    assert_contains(panel_text(PANEL_SITES), "step\t\tspans\t3\t1.00us\t");
    click_row("step");
    assert_near(view->from_ns + view->visible_ns / 2, 1350, 1e-6);
    assert_contains(panel_text(PANEL_GC), "Gen 0\t2\t");
    click_row("Gen 0");
    assert_near(view->from_ns + view->visible_ns / 2, 3350, 1e-6);
}

static void events_follow_the_cursor(void **state G_GNUC_UNUSED)
{
    open_trace(example);
    enter("/", "1.7us");
    panel_text(PANEL_EVENTS);
    for (guint i = 0; i < panels_sheet(view)->rows->len; i++) {
        const struct sheet_row *row = sheet_row_at(panels_sheet(view), i);

        assert_int_equal(row->highlighted, strcmp(row->cells[2], "mark text=\"halfway\"") == 0);
    }
    assert_int_equal(panels_sheet(view)->rows->len, 19);
    click_row("3us");
    assert_int_equal(view->cursor_ns, 3000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(a_stolen_task_shows_its_life),
        STAGED(an_arrow_is_drawn_from_a_spawn_that_is_off_screen),
        STAGED(a_click_picks_the_same_at_any_scale),
        STAGED(keys_step_between_tasks),
        STAGED(a_task_shows_its_suspensions_and_dependences),
        STAGED(a_wait_shows_what_ended_it),
        STAGED(the_critical_path_goes_through_the_stolen_task),
        STAGED(a_range_recomputes_the_panels),
        STAGED(a_row_leads_to_its_worst_case),
        STAGED(events_follow_the_cursor),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
