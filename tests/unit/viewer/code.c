/* From the picture to the code: lost cores, findings, the flame graph, functions and the source. */
#include <math.h>

#include "stage.h"

#define MS INT64_C(1000000)

/* The source is older than the run, which was in 2023. */
static void write_source(void)
{
    shell_ok("seq -f 'line %%g' 40 > solver.c && touch -d 2020-01-01 solver.c");
}

static const struct source_line *source_line(uint32_t number)
{
    const struct listing *listing = source_listing(&view->source);

    assert_true(view->source.is_open && listing != NULL);
    for (guint i = 0; i < listing->lines->len; i++) {
        if (g_array_index(listing->lines, struct source_line, i).number == number)
            return &g_array_index(listing->lines, struct source_line, i);
    }
    fail_msg("there is no line %u", number);
    abort();
}

/* The node of the drawn graph for a chain such as "main parse". */
static uint32_t node_of(const char *chain)
{
    const struct callgraph *graph = code_profile_drawn(view->code.profile);
    g_auto(GStrv) names = g_strsplit(chain, " ", -1);
    uint32_t node = 0;

    for (char **name = names; *name != NULL; name++) {
        for (node = graph->nodes.items[node].first_child;
             node != 0 &&
             strcmp(graph->functions.items[graph->nodes.items[node].function].name, *name) != 0;)
            node = graph->nodes.items[node].next_sibling;
        assert_int_not_equal(node, 0);
    }
    return node;
}

static int64_t time_of(const char *chain)
{
    return code_profile_drawn(view->code.profile)->nodes.items[node_of(chain)].total_ns;
}

static struct rect lost_at(double time_ns)
{
    const struct rect band = track_named("Lost cores")->band;

    return (struct rect){floor(view_x(view, time_ns)), band.y, 1, band.h};
}

static void select_range(double from_ns, double to_ns)
{
    view_select(view, (int64_t)from_ns, (int64_t)to_ns);
    show();
}

static void it_opens_on_the_first_finding_and_its_line(void **state G_GNUC_UNUSED)
{
    write_source();
    open_sampled();
    assert_int_equal(view->panel, PANEL_FINDINGS);
    assert_int_equal(view->source.line, 2);
    assert_null(source_listing(&view->source)->notice);
    assert_string_equal(source_line(2)->text, "line 2");
    assert_contains(panel_text(PANEL_FINDINGS),
                    "useful\t60.0%\nserial\t30.0%\ncontention\t10.0%\n");
    assert_contains(panel_text(PANEL_FINDINGS), "1. serial, 30.0%: parse (solver.c:2)");
}

static void lost_cores_are_stacked_by_cause_and_lead_to_the_finding(void **state G_GNUC_UNUSED)
{
    open_sampled();

    const double half = lost_at(0).h / 2;

    assert_near(count_colour(lost_at(30 * MS), COLOUR_SERIAL), half, 1.5);
    assert_int_equal(count_colour(lost_at(70 * MS), COLOUR_SERIAL) +
                         count_colour(lost_at(70 * MS), CHANNEL_LOCK),
                     0);
    assert_near(count_colour(lost_at(90 * MS), CHANNEL_LOCK), half, 1.5);

    panel_text(PANEL_THREADS);
    click(view_x(view, 90 * MS), middle_of("Lost cores") + 5);
    assert_int_equal(view->panel, PANEL_FINDINGS);
    assert_int_equal(view->finding, 1);
    assert_int_equal(view->source.line, 9);
    assert_int_equal(source_line(9)->ns[MARGIN_LOST], 20 * MS);
    assert_int_equal(count_colour(lost_at(30 * MS), COLOUR_SERIAL), 0); /* it has faded */
}

static void the_margin_has_the_figures_of_profile_and_explain(void **state G_GNUC_UNUSED)
{
    write_source();
    open_sampled();

    const char *profile = shell_ok("emberline profile --json trace.txt");
    const char *explain = shell_ok("emberline explain --json trace.txt");

    assert_int_equal(json_at(profile, "lines.#"), 8);
    for (uint32_t i = 0; i < 8; i++) {
        const struct source_line *line =
            source_line((uint32_t)json_at(profile, text_of("lines.%u.line", i)));
        assert_near(line->ns[MARGIN_SELF], json_at(profile, text_of("lines.%u.self_s", i)) * 1e9,
                    1);
        assert_near(line->ns[MARGIN_TOTAL], json_at(profile, text_of("lines.%u.total_s", i)) * 1e9,
                    1);
    }
    assert_int_equal(source_line(11)->ns[MARGIN_TOTAL], 60 * MS);
    assert_int_equal(source_line(2)->ns[MARGIN_LOST], 40 * MS);
    assert_near(source_line(5)->ns[MARGIN_LOST],
                json_at(explain, "findings.0.code.1.share") * json_at(explain, "findings.0.share") *
                    200 * MS,
                1e5);
}

static void the_functions_follow_the_range_the_threads_and_the_state(void **state G_GNUC_UNUSED)
{
    open_sampled();
    assert_contains(panel_text(PANEL_FUNCTIONS),
                    "solve\tsolver.c:8\t50.0ms\t41.7%\t60.0ms\t50.0%\n"
                    "parse\tsolver.c:2\t40.0ms\t33.3%\t60.0ms\t50.0%\n"
                    "scan\tsolver.c:5\t30.0ms\t25.0%\t30.0ms\t25.0%\n");
    select_range(35 * MS, 75 * MS);
    assert_near(view->code.profile->graph->functions.items[0].self.time_ns,
                json_at(shell_ok("emberline profile --json --from 35ms --to 75ms trace.txt"),
                        "functions.0.self_s") *
                    1e9,
                1);
    assert_contains(panel_text(PANEL_FUNCTIONS),
                    "parse\tsolver.c:2\t10.0ms\t20.0%\t30.0ms\t60.0%\n");

    click(40, middle_of("worker 2"));
    assert_string_equal(view->code.profile->subject.text, "10.0ms of running time");
    select_range(0, 0);
    click_action(ACTION_CODE_KIND, CODE_WAITING);
    assert_contains(panel_text(PANEL_FUNCTIONS), "solve\tsolver.c:9\t20.0ms\t100.0%");
    click(40, middle_of("worker 2"));
    click(40, middle_of("thread 1"));
    assert_contains(panel_text(PANEL_FUNCTIONS), "There is no waiting time");
}

static void a_finding_has_a_flame_graph_of_its_lost_time(void **state G_GNUC_UNUSED)
{
    open_sampled();
    click_row("Flame graph");
    assert_int_equal(view->panel, PANEL_FLAME);
    assert_int_equal(time_of("main parse"), 60 * MS);
    assert_int_equal(time_of("main parse scan"), 20 * MS);
    assert_int_equal(view->code.profile->graph->total.time_ns, 60 * MS);
}

static void the_flame_graph_zooms_flips_and_searches(void **state G_GNUC_UNUSED)
{
    open_sampled();
    panel_text(PANEL_FLAME);
    click_action(ACTION_FLAME_BOX, node_of("main parse scan"));
    assert_string_equal(code_top_function(&view->code)->name, "scan");
    assert_int_equal(view->source.line, 5);
    select_range(0, 55 * MS); /* the zoom stays */
    assert_int_equal(view->code.top, node_of("main parse scan"));
    select_range(0, 0);

    click_action(ACTION_CALLERS, 0);
    assert_int_equal(time_of("scan parse main"), 20 * MS);
    assert_int_equal(time_of("scan solve main"), 10 * MS);
    press("x x");
    assert_int_equal(time_of("solve worker"), 20 * MS);
    assert_int_equal(time_of("solve main"), 30 * MS);

    press("x");
    assert_int_equal(count_colour(view->layout.panel, COLOUR_MATCH), 0);
    enter("g", "S"); /* the name of their file has it, so every function matches, and counts once */
    assert_int_equal(view->code.matched_ns, 120 * MS);
    enter("g", "SCAN");
    assert_int_equal(view->code.matched_ns, 30 * MS);
    assert_true(count_colour(view->layout.panel, COLOUR_MATCH) > 0);
    assert_lacks(panel_text(PANEL_FUNCTIONS), "parse");
}

static void recursion_counts_once_among_callers(void **state G_GNUC_UNUSED)
{
    open_trace("0 1 thread_begin\n100 1 sample duration_ns=100 frame=f frame=f frame=main\n"
               "300 1 sample duration_ns=200 frame=g frame=f frame=other\n");
    panel_text(PANEL_FLAME);
    click_action(ACTION_FLAME_BOX, node_of("main f f"));
    press("x");
    assert_int_equal(time_of("f"), 300);
    assert_int_equal(time_of("f main"), 100);
}

static void two_traces_show_their_difference(void **state G_GNUC_UNUSED)
{
    open_sampled();
    shell_ok("sed '/frame=parse file=solver.c line=2 /d' trace.txt > after.txt");
    enter("Ctrl+T", "after.txt");
    assert_contains(panel_text(PANEL_FUNCTIONS), "parse\tsolver.c:3\t40.0ms\t0\t−40.0ms\t");
    panel_text(PANEL_FLAME);
    assert_int_equal(time_of("main parse"), 20 * MS);
    assert_int_equal(view->code.profile->other_ns[node_of("main parse")], 60 * MS);
    assert_int_equal(view->code.profile->other_ns[node_of("main solve scan")], 10 * MS);
}

static void the_ranks_of_one_job_are_not_compared(void **state G_GNUC_UNUSED)
{
    static const char rank[] =
        "0 1 process_begin cpus=1 command=\"x\" rank=%d\n0 1 info key=\"ranks\" value=\"2\"\n"
        "100 1 sample duration_ns=100 frame=f\n100 1 process_end status=0\n";

    open_trace(text_of(rank, 0));
    write_trace("other.txt", text_of(rank, 1));
    enter("Ctrl+T", "other.txt");
    assert_string_equal(document_badge(view, view->documents[1]).text, "Rank 1");
    assert_lacks(panel_text(PANEL_FUNCTIONS), "before");
}

static void stacks_lie_under_their_thread(void **state G_GNUC_UNUSED)
{
    static const char *const calls[] = {"main", "parse", "scan"};

    open_sampled();
    view->panel_open = false;
    show();
    for (uint32_t lane = 0; lane < 3; lane++) {
        const double y = track_named("thread 1")->calls_y + lane * LANE_HEIGHT + 1;

        assert_int_equal(count_colour((struct rect){view_x(view, 58 * MS), y, 1, 1},
                                      own_code_colour(calls[lane])),
                         1);
        assert_string_equal(hit_test(view, view_x(view, 58 * MS), y).frame->name, calls[lane]);
    }
    view_show(view, 45 * MS,
              20 * MS); /* the sample at 50 ms is now wide, and its instant is marked */
    show();
    assert_int_equal(count_colour((struct rect){view_x(view, 50 * MS) - 4,
                                                track_named("thread 1")->calls_y, 8, 1},
                                  COLOUR_TEXT),
                     2);
    press("f");
    assert_string_equal(hit_test(view, view_x(view, 25 * MS), middle_of("thread 1")).frame->name,
                        "parse");
    assert_null(hit_test(view, view_x(view, 25 * MS), middle_of("worker 2")).frame);
    click(view_x(view, 58 * MS), track_named("thread 1")->calls_y + LANE_HEIGHT + 5);
    assert_true(view->panel_open && view->source.is_open);
    assert_int_equal(view->source.line, 3);
}

static void a_task_is_named_by_its_site_and_opens_it(void **state G_GNUC_UNUSED)
{
    open_sampled();
    click(view_x(view, 70 * MS), middle_of("worker 2"));
    assert_contains(panel_text(PANEL_SELECTION), "solve\nsite\tsolver.c:12\n");
    assert_lacks(panel_text(PANEL_SELECTION), "1099511627777");
    assert_int_equal(view->source.line, 12);
}

static void waits_are_listed_by_site(void **state G_GNUC_UNUSED)
{
    open_sampled();
    assert_contains(panel_text(PANEL_WAITS), "solver.c:9\tlock\t1\t20.0ms\t20.0ms\n");
    click_row("solver.c:9");
    assert_near(view->from_ns + view->visible_ns, 100 * MS, 1);
    assert_int_equal(view->source.line, 9);
}

static void spinning_and_blocked_tasks_are_waits_too(void **state G_GNUC_UNUSED)
{
    open_trace(
        "0 1 task_spawn task=1 name=\"reader\"\n0 1 task_run task=1\n100 1 task_suspend task=1 "
        "reason=io\n"
        "400 1 task_run task=1\n"
        "600 1 sample duration_ns=200 spin=lock frame=pause system=true frame=take file=lock.c "
        "line=4\n"
        "900 1 sample duration_ns=300 frame=work file=lock.c line=9\n900 1 task_done task=1\n");
    assert_contains(panel_text(PANEL_WAITS), "reader\t\tio\t300ns\n");
    assert_contains(panel_text(PANEL_WAITS), "take\tlock.c:4\tspinning\t200ns\n");
    assert_lacks(panel_text(PANEL_WAITS), "work");
}

static void search_finds_functions_and_files(void **state G_GNUC_UNUSED)
{
    open_sampled();
    enter("/", "scan");
    assert_int_equal(view->cursor_ns, 50 * MS);
    assert_int_equal(view->source.line, 5);
    press("F3");
    assert_int_equal(view->cursor_ns, 100 * MS);
    press("F3");
    assert_int_equal(view->cursor_ns, 50 * MS);
    enter("/", "solver.c:15");
    assert_int_equal(view->cursor_ns, 70 * MS);
    enter("/", "solver.c");
    assert_lacks(view->message, "Nothing");
    enter("/", "solver.c:1");
    assert_contains(view->message, "Nothing");
}

static const char *notice_after(const char *command)
{
    shell_ok("%s", command);
    click_row("1. serial");
    assert_int_equal(source_line(2)->ns[MARGIN_SELF], 40 * MS);
    return source_listing(&view->source)->notice;
}

static void it_says_when_the_file_is_missing_or_has_changed(void **state G_GNUC_UNUSED)
{
    open_sampled();
    assert_false(view->source.is_open); /* a missing file is not opened unasked */
    assert_contains(notice_after("true"), "solver.c is missing");
    assert_contains(notice_after("mkfifo solver.c"), "missing, or is no text");
    assert_contains(notice_after("rm solver.c; printf 'a\\0b' > solver.c"),
                    "missing, or is no text");
    assert_contains(notice_after("printf '<b>\\033[1m\\377\\r' > solver.c"), "has changed");
    assert_string_equal(source_line(1)->text, "<b>\033[1m\377");
}

static void a_path_reaches_the_editor_as_one_argument(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][2] = {
        {"vim", "vim|+7|/a b/$(x);.c"},
        {"'/my tools/code' -r", "/my tools/code|-r|--goto|/a b/$(x);.c:7"},
        {"kate", "kate|--line|7|/a b/$(x);.c"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(GStrv) arguments = editor_arguments(cases[i][0], "/a b/$(x);.c", 7, NULL);
        g_autofree char *joined = g_strjoinv("|", arguments);
        assert_string_equal(joined, cases[i][1]);
    }
    assert_null(editor_arguments("'vim", "/a.c", 7, NULL));

    write_source();
    open_sampled();
    g_unsetenv("VISUAL");
    g_unsetenv("EDITOR");
    press("e");
    assert_contains(view->message, "Set VISUAL or EDITOR");
    g_setenv("EDITOR", "./no-such-editor", TRUE);
    press("e");
    assert_contains(view->message, "Cannot start the editor");
}

static void without_samples_it_says_how_to_get_them(void **state G_GNUC_UNUSED)
{
    open_trace(example);
    assert_contains(panel_text(PANEL_FLAME), "Record with `emberline record -- PROGRAM`");
    press("x g");
    assert_contains(panel_text(PANEL_FUNCTIONS), "no stack samples");
    assert_int_equal(track_named("worker 1")->call_lanes, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(it_opens_on_the_first_finding_and_its_line),
        STAGED(lost_cores_are_stacked_by_cause_and_lead_to_the_finding),
        STAGED(the_margin_has_the_figures_of_profile_and_explain),
        STAGED(the_functions_follow_the_range_the_threads_and_the_state),
        STAGED(a_finding_has_a_flame_graph_of_its_lost_time),
        STAGED(the_flame_graph_zooms_flips_and_searches),
        STAGED(recursion_counts_once_among_callers),
        STAGED(two_traces_show_their_difference),
        STAGED(the_ranks_of_one_job_are_not_compared),
        STAGED(stacks_lie_under_their_thread),
        STAGED(a_task_is_named_by_its_site_and_opens_it),
        STAGED(waits_are_listed_by_site),
        STAGED(spinning_and_blocked_tasks_are_waits_too),
        STAGED(search_finds_functions_and_files),
        STAGED(it_says_when_the_file_is_missing_or_has_changed),
        STAGED(a_path_reaches_the_editor_as_one_argument),
        STAGED(without_samples_it_says_how_to_get_them),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
