#include "state/actions.h"

#include "state/view.h"

#define ZOOM_STEP 1.5
#define PAN_STEP 0.15

static const struct action_spec specs[ACTION_KEYED_COUNT] = {
    [ACTION_ZOOM_IN] = {"w + = Up", "+", "Zoom in"},
    [ACTION_ZOOM_OUT] = {"s - Down", "−", "Zoom out"},
    [ACTION_LEFT] = {"a Left", NULL, "Earlier"},
    [ACTION_RIGHT] = {"d Right", NULL, "Later"},
    [ACTION_UP] = {"PageUp", NULL, "Scroll the tracks up"},
    [ACTION_DOWN] = {"PageDown", NULL, "Scroll the tracks down"},
    [ACTION_FIT] = {"f", "Fit", "Fit the whole trace"},
    [ACTION_ZOOM_TO_SELECTION] = {"z", NULL, "Zoom to what is selected"},
    [ACTION_START] = {"Home", NULL, "Go to the start"},
    [ACTION_END] = {"End", NULL, "Go to the end"},
    [ACTION_CENTRE] = {".", NULL, "Centre on the cursor"},
    [ACTION_SEARCH] = {"/ Ctrl+F", "Search", "Search by name, file, command or time"},
    [ACTION_NEXT_MATCH] = {"F3", NULL, "Next match"},
    [ACTION_PREVIOUS_MATCH] = {"Shift+F3", NULL, "Previous match"},
    [ACTION_BOOKMARK] = {"b", "Bookmark", "Add a bookmark at the cursor"},
    [ACTION_UNMARK] = {"Delete", NULL, "Remove the bookmark there"},
    [ACTION_NEXT_MARK] = {"]", NULL, "Next mark or bookmark"},
    [ACTION_PREVIOUS_MARK] = {"[", NULL, "Previous mark or bookmark"},
    [ACTION_PARENT] = {"p", NULL, "The task's parent"},
    [ACTION_CHILD] = {"c", NULL, "Its first child"},
    [ACTION_NEXT_TASK] = {"n", NULL, "The next task of its site"},
    [ACTION_PREVIOUS_TASK] = {"N", NULL, "The previous one"},
    [ACTION_CRITICAL] = {"k", "Critical path", "Highlight the critical path"},
    [ACTION_CLEAR] = {"Escape", NULL, "Select nothing"},
    [ACTION_TRACKS] = {"v", "Tracks", "Choose the tracks"},
    [ACTION_SORT] = {"o", "Sort", "The busiest rows first"},
    [ACTION_FILTER] = {"r", "Filter", "Filter the rows by name"},
    [ACTION_SHOW_ROWS] = {"u", NULL, "Show the hidden rows"},
    [ACTION_LABELS] = {"l", NULL, "Names on bars"},
    [ACTION_THEME] = {"t", "Theme", "Light, dark, black and white"},
    [ACTION_PANEL] = {"i", NULL, "Show or hide the panel"},
    [ACTION_NEXT_PANEL] = {"Tab", NULL, "Next panel"},
    [ACTION_CALLERS] = {"x", "Callers", "Flip the flame graph to callers"},
    [ACTION_FIND_FUNCTION] = {"g", "Find", "Find functions in the profile"},
    [ACTION_SOURCE] = {"y", "Source", "Show or hide the source"},
    [ACTION_EDIT] = {"e", "Edit", "Open the line in your editor"},
    [ACTION_COPY] = {"Ctrl+C", NULL, "Copy the panel as text"},
    [ACTION_OPEN] = {"Ctrl+O", "Open", "Open a trace"},
    [ACTION_ADD] = {"Ctrl+T", "Compare", "Add a trace below"},
    [ACTION_RELOAD] = {"Ctrl+R F5", "Reload", "Read the file again"},
    [ACTION_EXPORT] = {"Ctrl+E", "Export", "Save as PNG, SVG or PDF"},
    [ACTION_HELP] = {"? F1", "?", "All commands and keys"},
    [ACTION_QUIT] = {"q Ctrl+Q", NULL, "Quit"},
};

const struct action_spec *action_describe(enum action action)
{
    return &specs[action];
}

struct label action_keys_label(enum action action)
{
    static const char *const arrows[][2] = {
        {"Up", "↑"}, {"Down", "↓"}, {"Left", "←"}, {"Right", "→"}};
    g_auto(GStrv) keys = g_strsplit(specs[action].keys, " ", -1);
    struct label label = {""};

    for (char **key = keys; *key != NULL; key++) {
        const bool letter = g_ascii_isalpha((*key)[0]) && (*key)[1] == '\0';
        const char *shift = letter && g_ascii_isupper(**key) ? "Shift+" : "";
        const char *name = *key;
        if (letter)
            **key = g_ascii_toupper(**key);
        for (size_t i = 0; i < G_N_ELEMENTS(arrows); i++)
            name = strcmp(*key, arrows[i][0]) == 0 ? arrows[i][1] : name;
        label = label_of("%s%s%s%s", label.text, key > keys ? "   " : "", shift, name);
    }
    return label;
}

/* Keys zoom at the pointer, or else at the cursor, or else at the middle. */
static double anchor_x(const struct view *view)
{
    const struct rect *plot = &view->layout.plot;
    const double cursor_x = view_x(view, (double)view->cursor_ns);

    if (view->pointer.inside && rect_holds(*plot, view->pointer.x, view->pointer.y))
        return view->pointer.x;
    if (view->has_cursor && rect_holds(*plot, cursor_x, plot->y))
        return cursor_x;
    return plot->x + plot->w / 2;
}

static void zoom_to_selection(struct view *view)
{
    if (view->selected)
        view_show(view, (double)view->selection.from_ns,
                  (double)(view->selection.to_ns - view->selection.from_ns));
    else if (view->focus.sheet != NULL)
        view_go(view, &view->focus.extent);
    else
        view_set_message(view, "Nothing is selected. Click a task, or drag along the time axis.");
}

static void move(struct view *view, enum action action)
{
    const double page = view->layout.scrolled.h * 0.8;
    double from_ns = view->from_ns;

    switch (action) {
    case ACTION_ZOOM_IN:
    case ACTION_ZOOM_OUT:
        view_zoom(view, action == ACTION_ZOOM_IN ? ZOOM_STEP : 1 / ZOOM_STEP, anchor_x(view));
        return;
    case ACTION_FIT:
        view_fit(view);
        return;
    case ACTION_ZOOM_TO_SELECTION:
        zoom_to_selection(view);
        return;
    case ACTION_UP:
    case ACTION_DOWN:
        view->scroll += action == ACTION_UP ? -page : page;
        return;
    case ACTION_LEFT:
    case ACTION_RIGHT:
        from_ns += view->visible_ns * (action == ACTION_LEFT ? -PAN_STEP : PAN_STEP);
        break;
    case ACTION_CENTRE:
        from_ns = view->has_cursor ? (double)view->cursor_ns - view->visible_ns / 2 : from_ns;
        break;
    default:
        from_ns = action == ACTION_START ? 0 : view_extent_ns(view);
    }
    view_show(view, from_ns, view->visible_ns);
}

static void clear(struct view *view)
{
    if (view->focus.sheet == NULL)
        view_select(view, 0, 0);
    view->has_cursor = false;
    focus_clear(view);
    rows_choose_all(view);
    view_select_finding(view, NO_FINDING);
    if (view_document(view) != NULL)
        view_document(view)->shown_command = INDEX_NONE;
}

static void show_next_panel(struct view *view)
{
    enum panel panel = view->panel;

    do
        panel = (panel + 1) % PANEL_COUNT;
    while (!panel_is_offered(view, panel));
    panels_show(view, panel);
}

static void copy_panel(struct view *view)
{
    const struct sheet *sheet = panels_sheet(view);

    if (sheet == NULL)
        return;
    g_free(view->copied_text);
    view->copied_text = sheet_text(sheet);
    view_set_message(view, "Copied the panel.");
}

static void click_row(struct view *view, uint32_t number)
{
    struct sheet *sheet = panels_sheet(view);
    if (sheet == NULL || number >= sheet->rows->len)
        return;

    const struct target target = sheet_row_at(sheet, number)->target;
    for (guint i = 0; i < sheet->rows->len && !sheet_row_at(sheet, number)->is_button; i++)
        sheet_row_at(sheet, i)->highlighted = i == number;
    if (target.page != 0) { /* keep this panel open, to show the row's histogram */
        sheet->page = target.page;
        if (target.kind == TARGET_TASK) {
            focus_task(view, target.process, target.task, FOCUS_ZOOM_KEEP_PANEL);
            return;
        }
    }
    view_go(view, &target);
}

static void act_on_code(struct view *view, enum action action, uint32_t argument)
{
    switch (action) {
    case ACTION_CODE_KIND:
        code_choose(view, argument);
        break;
    case ACTION_CALLERS:
        code_flip(view);
        break;
    case ACTION_FLAME_BOX:
        code_zoom(view, argument);
        break;
    case ACTION_FIND_FUNCTION:
        if (!panel_shows_code(view->panel) || !view->panel_open)
            panels_show(view, PANEL_FLAME);
        prompt_open(view, PROMPT_FUNCTION);
        break;
    case ACTION_SOURCE:
        source_toggle(view);
        break;
    case ACTION_SOURCE_LINE:
    case ACTION_SOURCE_JUMP:
        view->source.line = argument;
        view->source.scrolls_to_line = action == ACTION_SOURCE_JUMP;
        view->source.is_users = true;
        break;
    case ACTION_EDIT:
        source_edit(view);
        break;
    default:
        focus_step(view, action);
    }
}

static void act_on_rows(struct view *view, enum action action, uint32_t argument)
{
    switch (action) {
    case ACTION_SORT:
        rows_toggle_sort(view);
        break;
    case ACTION_FILTER:
        prompt_open(view, PROMPT_FILTER);
        break;
    case ACTION_SHOW_ROWS:
        rows_show_all(view);
        break;
    case ACTION_PIN:
        rows_pin(view, argument);
        break;
    case ACTION_HIDE:
        rows_hide(view, argument);
        break;
    case ACTION_ALL_THREADS:
        rows_choose_all(view);
        break;
    default:
        act_on_code(view, action, argument);
    }
}

static void act_on_document(struct view *view, enum action action, uint32_t argument)
{
    switch (action) {
    case ACTION_SEARCH:
        prompt_open(view, PROMPT_SEARCH);
        break;
    case ACTION_BOOKMARK:
        prompt_open(view, PROMPT_BOOKMARK);
        break;
    case ACTION_EXPORT:
        prompt_open(view, PROMPT_EXPORT);
        break;
    case ACTION_NEXT_MATCH:
    case ACTION_PREVIOUS_MATCH:
        search_again(view, action == ACTION_PREVIOUS_MATCH);
        break;
    case ACTION_UNMARK:
        marks_remove(view);
        break;
    case ACTION_NEXT_MARK:
    case ACTION_PREVIOUS_MARK:
        marks_step(view, action == ACTION_PREVIOUS_MARK);
        break;
    case ACTION_RELOAD:
        for (uint32_t i = 0; i < view->document_count; i++)
            document_reload(view, view->documents[i]);
        break;
    case ACTION_ROW:
        click_row(view, argument);
        break;
    default:
        act_on_rows(view, action, argument);
    }
}

static void change_appearance(struct view *view, enum action action, uint32_t argument)
{
    switch (action) {
    case ACTION_CRITICAL:
        view->highlights_critical = !view->highlights_critical;
        break;
    case ACTION_LABELS:
    case ACTION_TOGGLE_LAYER:
        view->layers ^= UINT32_C(1) << (action == ACTION_LABELS ? LAYER_LABELS : argument);
        break;
    case ACTION_THEME:
        view->theme = (view->theme + 1) % THEME_COUNT;
        break;
    case ACTION_PANEL:
        view->panel_open = !view->panel_open;
        break;
    case ACTION_NEXT_PANEL:
        show_next_panel(view);
        break;
    case ACTION_SHOW_PANEL:
        panels_show(view, argument);
        break;
    default:
        if (view_document(view) != NULL)
            act_on_document(view, action, argument);
    }
}

void view_act(struct view *view, enum action action, uint32_t argument)
{
    const enum overlay before = view->overlay;

    if (action < ACTION_KEYED_COUNT || action == ACTION_CLOSE_OVERLAY)
        view->overlay = OVERLAY_NONE;
    if (action <= ACTION_CENTRE) {
        move(view, action);
    } else if (action == ACTION_HELP || action == ACTION_TRACKS) {
        const enum overlay overlay = action == ACTION_HELP ? OVERLAY_HELP : OVERLAY_TRACKS;
        view->overlay = before == overlay ? OVERLAY_NONE : overlay;
    } else if (action == ACTION_CLEAR) {
        if (before == OVERLAY_NONE)
            clear(view);
    } else if (action == ACTION_OPEN || action == ACTION_ADD) {
        prompt_open(view, action == ACTION_OPEN ? PROMPT_OPEN : PROMPT_ADD);
    } else if (action == ACTION_CHOICE) {
        prompt_choose(view, argument);
    } else if (action == ACTION_ACCEPT) {
        prompt_key(view, "Return");
    } else if (action == ACTION_COPY) {
        copy_panel(view);
    } else if (action == ACTION_QUIT) {
        view->quits = true;
    } else if (action != ACTION_NONE && action != ACTION_CLOSE_OVERLAY) {
        change_appearance(view, action, argument);
    }
    view_lay_out(view);
}

static enum action action_of(const char *key)
{
    for (enum action action = 0; action < ACTION_KEYED_COUNT; action++) {
        g_auto(GStrv) keys = g_strsplit(specs[action].keys, " ", -1);
        if (g_strv_contains((const char *const *)keys, key))
            return action;
    }
    return ACTION_NONE;
}

void view_key(struct view *view, const char *key)
{
    const enum action action = action_of(key);

    if (view->overlay == OVERLAY_PROMPT && prompt_key(view, key))
        return;
    if (action != ACTION_NONE) {
        g_clear_pointer(&view->message, g_free);
        view_act(view, action, 0);
    }
}

void view_type(struct view *view, const char *text)
{
    g_autofree char *lower = g_ascii_strdown(text, -1);

    if (view->overlay == OVERLAY_PROMPT)
        prompt_type(view, text);
    else
        view_key(view, action_of(text) != ACTION_NONE ? text : lower);
}
