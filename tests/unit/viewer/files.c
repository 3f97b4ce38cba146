/* Opening, reloading and following traces, and saving bookmarks. */
#include "stage.h"

static void a_file_that_is_no_trace_leaves_the_open_one(void **state G_GNUC_UNUSED)
{
    open_trace(example);
    press("w");
    write_file("notes.txt", "Buy milk.\n");
    enter("Ctrl+O", "notes.txt");
    assert_contains(view->message, "notes.txt");
    enter("Ctrl+O", "missing.ember");
    assert_contains(view->message, "missing.ember");
    write_file("trace.txt", "Gone.\n");
    press("Ctrl+R");
    assert_contains(view->message, "trace.txt");
    assert_near(view->visible_ns, 4000, 1e-6);
    assert_contains(panel_text(PANEL_SUMMARY), "work\t8.00us");
}

static void tab_completes_a_name(void **state G_GNUC_UNUSED)
{
    shell_ok("mkdir runs");
    write_trace("runs/monday.txt", example);
    press("Ctrl+O r Tab m Tab Return");
    assert_string_equal(view_document(view)->name, "monday.txt");
}

static void bookmarks_are_saved(void **state G_GNUC_UNUSED)
{
    open_trace(example);
    enter("/", "4us");
    enter("b", "slow = [here] \xff");
    enter("/", "5us");
    enter("b", "later");
    press("Delete");
    open_trace(example);
    assert_contains(panel_text(PANEL_MARKS), "Your bookmarks\n4us\tslow = [here] \\x");
    assert_lacks(panel_text(PANEL_MARKS), "later");
    press("] ]"); /* the program's mark comes first */
    assert_int_equal(view->cursor_ns, 4000);

    shell_ok("rm -r .data && touch .data");
    enter("b", "lost");
    assert_contains(view->message, "could not be saved");
}

static void write_long_trace(void)
{
    g_autoptr(GString) lines = g_string_new("0 1 process_begin cpus=4 command=\"long\"\n");

    for (int i = 0; i < 40000; i++)
        g_string_append_printf(lines, "%d %d idle_begin\n%d %d idle_end\n", i / 4 * 100 + i % 53,
                               1 + i % 4, i / 4 * 100 + 99, 1 + i % 4);
    g_string_append(lines, "1000000 1 process_end status=0\n");
    write_trace("long.txt", lines->str);
    shell_ok("emberline export long.txt -o whole.ember");
}

static void damage_is_announced(void **state G_GNUC_UNUSED)
{
    size_t size;

    write_long_trace();
    read_file("whole.ember", &size);
    shell_ok("head -c %zu whole.ember > cut.ember && cp whole.ember bad.ember && "
             "printf XXXX | dd of=bad.ember bs=1 seek=%zu conv=notrunc",
             size * 2 / 3, size / 2);
    enter("Ctrl+O", "whole.ember");
    assert_null(view_document(view)->notices.warning);
    enter("Ctrl+O", "cut.ember");
    assert_contains(view_document(view)->notices.warning, "cut off");
    assert_true(count_colour(view->layout.warnings[0], COLOUR_NOTICE) > 0);
    enter("Ctrl+O", "bad.ember");
    assert_contains(view_document(view)->notices.warning, "damaged");
}

static void a_followed_file_ends_with_the_figures_of_the_whole(void **state G_GNUC_UNUSED)
{
    size_t size;

    write_long_trace();
    read_file("whole.ember", &size);
    enter("Ctrl+O", "whole.ember");

    const char *whole = panel_text(PANEL_THREADS);

    view->follows = true;
    shell_ok("head -c %zu whole.ember > live.ember", size / 2);
    enter("Ctrl+O", "live.ember");
    assert_contains(view_document(view)->notices.warning, "as it grows");
    assert_string_not_equal(panel_text(PANEL_THREADS), whole);
    for (size_t at = size / 2, piece = size / 9 | 1; at < size; at += piece) {
        shell_ok("tail -c +%zu whole.ember | head -c %zu >> live.ember", at + 1, piece);
        view_document(view)->next_poll_us = 0;
        document_follow(view, view_document(view));
        show();
    }
    assert_null(view_document(view)->notices.warning);
    assert_near(view->visible_ns, 1000000, 0);
    assert_string_equal(panel_text(PANEL_THREADS), whole);
}

static void what_the_trace_cannot_show_is_said(void **state G_GNUC_UNUSED)
{
    open_trace("0 1 process_begin cpus=2 command=\"a\"\n"
               "0 1 unseen what=\"A child was not recorded.\" advice=\"Use --wait.\" missing=true\n"
               "0 1 unseen what=\"It has no lines.\"\n"
               "1000 1 process_end status=0\n");
    assert_string_equal(view_document(view)->notices.warning, "A child was not recorded.");
    assert_contains(view_document(view)->notices.footnote, "It has no lines.");
    assert_contains(panel_text(PANEL_SUMMARY), "A child was not recorded. Use --wait.");

    /* Each strip has its ground, and some text on it. */
    const struct rect strips[] = {view->layout.warnings[0], view->layout.footnotes[0]};
    const uint32_t grounds[] = {COLOUR_NOTICE, COLOUR_BACKGROUND};
    for (size_t i = 0; i < G_N_ELEMENTS(strips); i++) {
        const double pixels = strips[i].w * strips[i].h;
        assert_in_range(count_colour(strips[i], grounds[i]), pixels / 2, pixels - 200);
    }
}

static void many_notices_leave_room_for_the_tracks(void **state G_GNUC_UNUSED)
{
    g_autoptr(GString) lines = g_string_new(example);

    for (int i = 0; i < 10; i++)
        g_string_append_printf(lines, "0 9 unseen what=\"%0199d.\" missing=true\n", i);
    open_trace(lines->str);
    assert_contains(view_document(view)->notices.warning, "lists 7 more");
    assert_true(view->layout.warnings[0].h < view->height / 10);
}

static void a_trace_with_no_events_opens(void **state G_GNUC_UNUSED)
{
    open_trace("");
    press("w d k b Return ] n z Tab Tab Tab Tab Tab Tab Tab Tab Tab");
    click(500, 300);
    assert_int_equal(view->layout.placed->len, 0);
    assert_contains(panel_text(PANEL_SUMMARY), "events\t0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(a_file_that_is_no_trace_leaves_the_open_one),
        STAGED(tab_completes_a_name),
        STAGED(bookmarks_are_saved),
        STAGED(damage_is_announced),
        STAGED(a_followed_file_ends_with_the_figures_of_the_whole),
        STAGED(what_the_trace_cannot_show_is_said),
        STAGED(many_notices_leave_room_for_the_tracks),
        STAGED(a_trace_with_no_events_opens),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
