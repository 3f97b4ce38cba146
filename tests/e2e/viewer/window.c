/* The real window on an X server of its own, with real keys and clicks. Its title tells the range,
 * the selection, the cursor, the rows, the profile, the source line and the task. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

/* In a window of 1014 by 700 points, 6000 ns run from x = 127 to x = 1000. */
#define VIEW "exec emberline view --size 1014x700 "

enum {
    AT_2US = 418,
    AT_4US = 709,
    AXIS_Y = 80,
    FIRST_ROW_Y = 150,
    FIRST_NAME_Y = 136,
    LOST_Y = 170,
    TABS_Y = 447,
    FLAME_Y = 505, /* the middle of its first row */
    FLAME_ROW = 19,
    PATIENCE_US = 30000000,
    POLL_US = 20000
};

static GPid server, viewer;
static const char *window;

static GPid start(const char *line, int *out)
{
    const char *argv[] = {"sh", "-c", line, NULL};
    GPid pid;

    assert_true(g_spawn_async_with_pipes(NULL, (char **)argv, NULL,
                                         G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, NULL,
                                         NULL, &pid, NULL, out, NULL, NULL));
    return pid;
}

static void stop(GPid *pid)
{
    if (*pid != 0) {
        kill(*pid, SIGTERM);
        waitpid(*pid, NULL, 0);
    }
    *pid = 0;
}

static void start_server(void)
{
    char number[16] = "";
    int out;

    server = start("exec Xvfb -displayfd 1 -noreset -nolisten tcp -screen 0 2100x1500x24", &out);
    for (char *end = number; read(out, end, 1) == 1 && *end != '\n';)
        end++;
    close(out);
    assert_true(g_ascii_isdigit(number[0]));
    g_setenv("DISPLAY", text_of(":%s", g_strchomp(number)), TRUE);
    g_unsetenv("WAYLAND_DISPLAY");
    g_unsetenv("SDL_VIDEODRIVER");
}

/* Waits until a command prints a text. */
static const char *await(const char *command, const char *part)
{
    const int64_t deadline_us = g_get_monotonic_time() + PATIENCE_US;

    for (;; g_usleep(POLL_US)) {
        const char *out = shell("%s", command).out;

        if (strstr(out, part) != NULL)
            return out;
        if (g_get_monotonic_time() > deadline_us)
            fail_msg("'%s' printed '%s', without '%s'", command, out, part);
    }
}

static void open_window(const char *line)
{
    require_program("Xvfb");
    require_program("xdotool");
    if (server == 0)
        start_server();
    g_setenv("XDG_DATA_HOME", text_of("%s/data", g_getenv("XDG_CACHE_HOME")), TRUE);
    shell_ok("test -e trace.txt || cp \"$SOURCE/tests/e2e/viewer/trace.txt\" .");
    viewer = start(line, NULL);
    window =
        g_strchomp((char *)await("xdotool search --onlyvisible --name '[^)] - emberline$'", "\n"));
    shell_ok("xdotool windowmove %s 0 0 mousemove 5 300 windowfocus --sync %s", window, window);
}

static void act(const char *input, const char *title)
{
    if (input[0] != '\0')
        shell_ok("xdotool %s", input);
    await(text_of("xdotool getwindowname %s", window), title);
}

static void quit(void)
{
    int status;

    shell_ok("xdotool key q");
    waitpid(viewer, &status, 0);
    viewer = 0;
    assert_int_equal(status, 0);
}

static int end(void **state)
{
    stop(&viewer);
    return scenario_end(state);
}

#define IN_WINDOW(test) cmocka_unit_test_setup_teardown(test, scenario_begin, end)

static void it_zooms_pans_and_quits(void **state G_GNUC_UNUSED)
{
    open_window(VIEW "trace.txt");
    act("", "trace.txt: 0 to 6us - emberline");
    act("key w", ": 1us to 5us -");
    act("key Right", ": 1.6us to 5.6us -");
    act("key f", ": 0 to 6us -");
    act("mousemove 127 300 click 4", ": 0 to 4.615us -"); /* 6000 / 1.3 */
    act("mousemove 900 300 mousedown 1 mousemove 200 300 mouseup 1", ": 1.384us to 6us -");
    act("mousemove 196 18 click 1", ": 0 to 6us -"); /* the toolbar's Fit */
    quit();
}

static void a_click_selects_the_same_task_at_any_scale(void **state G_GNUC_UNUSED)
{
    for (int halves = 2; halves <= 4; halves++) {
        open_window(text_of(VIEW "--tracks threads --scale %g trace.txt", halves / 2.0));
        act(text_of("mousemove %d %d click 1", AT_2US * halves / 2, FIRST_ROW_Y * halves / 2),
            ", task 1 -");
        act("key c", ", task 2 -");
        quit();
    }
}

static void a_drag_selects_a_range(void **state G_GNUC_UNUSED)
{
    open_window(VIEW "trace.txt");
    act(text_of("mousemove %d %d mousedown 1 mousemove %d %d mouseup 1", AT_2US, AXIS_Y, AT_4US,
                AXIS_Y),
        "selected 2us to 4us -");
    act("key Escape", "6us - emberline");
    act(text_of("mousemove %d 300 mousedown 3 mousemove 127 300 mouseup 3 key z", AT_4US),
        ": 0 to 4us, selected 0 to 4us -");
    quit();
}

static void it_searches_and_keeps_bookmarks(void **state G_GNUC_UNUSED)
{
    open_window(VIEW "trace.txt");
    act("type '/halfway\r'", "cursor at 2us -");
    act("type '/4.5us\r'", "cursor at 4.5us -");
    act("type 'bquiet spot\r/left\r'", ", task 2 -");
    quit();
    open_window(VIEW "trace.txt");
    act("key bracketleft", "cursor at 4.5us -");
    quit();
}

static void it_reloads_opens_and_exports(void **state G_GNUC_UNUSED)
{
    open_window(VIEW "trace.txt");
    shell_ok("sed -i s/^6000/9000/ trace.txt && sed s/^9000/7000/ trace.txt > other.txt");
    act("key ctrl+r", "trace.txt: 0 to 9us -");
    act("key ctrl+o type 'other.txt\r'", "other.txt: 0 to 7us -");
    shell_ok("xdotool key ctrl+e type 'saved.pdf\r'");
    await("head -c 4 saved.pdf", "%PDF");
    quit();
}

static void it_follows_a_pipe(void **state G_GNUC_UNUSED)
{
    shell_ok("mkfifo more trace.pipe");
    open_window("(head -n 13 trace.txt; cat more) > trace.pipe & " VIEW "--follow - < trace.pipe");
    act("", "standard input: 0 to 6us -");
    shell_ok("echo '8000 1 process_end status=0' > more");
    act("", "standard input: 0 to 8us -");
    quit();
}

/* In sampled.txt, `main` has 100 ms of the 120, and `parse` and `scan` the first 60 and 20 of
 * those. */
static void open_sampled(void)
{
    shell_ok("cp \"$SOURCE/tests/e2e/viewer/sampled.txt\" trace.txt && seq 40 > solver.c");
    open_window(VIEW "trace.txt");
    act("", ", at solver.c:2 -");
}

static const char *click_at(int x, int y)
{
    return text_of("mousemove %d %d click 1", x, y);
}

static void the_flame_graph_zooms_and_flips(void **state G_GNUC_UNUSED)
{
    open_sampled();
    act(click_at(120, TABS_Y), ", 120ms of running time,");
    act(click_at(30, FLAME_Y + 3 * FLAME_ROW), ", in scan, at solver.c:5 -");
    act("key x", ", callers of scan,");
    act(click_at(30, FLAME_Y + 2 * FLAME_ROW), ", in parse, callers of scan,");
    act("key x", ", 120ms of running time, at");
    act(text_of("mousemove 127 %d mousedown 1 mousemove 600 %d mouseup 1", AXIS_Y, AXIS_Y),
        ", 50.0ms of running time,");
    quit();
}

static void a_loss_leads_to_its_line_and_the_editor(void **state G_GNUC_UNUSED)
{
    write_file("edit", "#!/bin/sh\necho \"$@\" > edited\n");
    shell_ok("chmod +x edit");
    g_setenv("VISUAL", "./edit", TRUE);
    open_sampled();
    act(click_at(920, LOST_Y), ", finding 2, at solver.c:9 -");
    shell_ok("xdotool key e");
    assert_contains(await("cat edited", "/solver.c\n"), "+9 /");
    quit();
}

static void rows_are_pinned_hidden_sorted_and_filtered(void **state G_GNUC_UNUSED)
{
    open_window(VIEW "--tracks threads trace.txt");
    act(click_at(78, FIRST_NAME_Y), ", 1 pinned -");
    act(click_at(105, FIRST_NAME_Y - 22), "6us, 1 hidden -"); /* it is now above the heading */
    act("key u key o", "6us, sorted -");
    act("type 'rthread 2\r'", ", sorted, 1 hidden -");
    quit();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_WINDOW(it_zooms_pans_and_quits),
        IN_WINDOW(a_click_selects_the_same_task_at_any_scale),
        IN_WINDOW(a_drag_selects_a_range),
        IN_WINDOW(it_searches_and_keeps_bookmarks),
        IN_WINDOW(it_reloads_opens_and_exports),
        IN_WINDOW(it_follows_a_pipe),
        IN_WINDOW(the_flame_graph_zooms_and_flips),
        IN_WINDOW(a_loss_leads_to_its_line_and_the_editor),
        IN_WINDOW(rows_are_pinned_hidden_sorted_and_filtered),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);

    stop(&server);
    return failures;
}
