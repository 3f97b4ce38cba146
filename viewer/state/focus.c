#include "state/focus.h"

#include "state/view.h"

struct focus_job {
    struct job job;
    struct focus focus;
    enum focus_move move;
    uint32_t process;
    uint64_t task;

    /* If `site` is not 0, the task is not known yet: it is the nearest one spawned there. */
    uint32_t site;
    struct place from;
    bool backwards;
};

static void focus_finish(struct focus *focus)
{
    sheet_destroy(focus->sheet);
    g_clear_pointer(&focus->arrows, g_array_unref);
    task_life_destroy(focus->life);
    *focus = (struct focus){0};
}

void focus_clear(struct view *view)
{
    jobs_cancel(&view->jobs, JOB_INSPECT);
    if (view->focus.sheet != NULL && view->panel == PANEL_SELECTION)
        view->panel = view->panels.before_selection;
    if (view->focus.command != NULL)
        rows_choose_all(view);
    focus_finish(&view->focus);
}

static bool is_of_site(void *user, uint32_t thread G_GNUC_UNUSED, const ember_event *event)
{
    uint64_t task = 0;
    uint32_t site = 0;
    return event_names_task(event, &task, &site) && site == ((const struct focus_job *)user)->site;
}

static bool find_neighbour(struct focus_job *inspection, GError **error)
{
    ember_trace *trace = inspection->job.loaded->trace;
    const struct nearby query = {.from = inspection->from,
                                 .backwards = inspection->backwards,
                                 .limit = 1,
                                 .types = change_event_types(CHANGE_BIT(SPAWN)),
                                 .matches = is_of_site,
                                 .user = inspection};
    g_autoptr(GArray) found = nearby_events(trace, &query, &inspection->job.progress, error);

    if (found == NULL)
        return false;
    if (found->len == 0)
        return error_set(error, ERROR_FAILED, "This is the %s task of its site.",
                         query.backwards ? "first" : "last");
    const struct found_event *spawn = &g_array_index(found, struct found_event, 0);
    inspection->process = ember_trace_thread(trace, spawn->thread)->process;
    return event_names_task(&spawn->event, &inspection->task, &inspection->site);
}

static bool run(struct job *job, GError **error)
{
    struct focus_job *inspection = (struct focus_job *)job;
    struct focus *focus = &inspection->focus;

    focus->sheet = sheet_create();
    focus->arrows = g_array_new(FALSE, FALSE, sizeof(struct arrow));
    if (focus->bar.to_ns > focus->bar.from_ns)
        return selection_describe_bar(focus, job->loaded, &job->progress, error);
    if (inspection->site != 0 && !find_neighbour(inspection, error))
        return false;
    focus->life = task_life_create(job->loaded->metadata, inspection->process, inspection->task,
                                   &job->progress, error);
    return focus->life != NULL &&
           selection_describe_task(focus, job->loaded, &job->progress, error);
}

/* Takes over a focus that has been described. */
static void show(struct view *view, struct focus *focus, enum focus_move move)
{
    if (view->focus.command != NULL && focus->command == NULL)
        rows_choose_all(view);
    focus_finish(&view->focus);
    view->focus = *focus;
    *focus = (struct focus){0};
    if ((move == FOCUS_IN_PLACE || move == FOCUS_ZOOM) && view->panel != PANEL_EVENTS &&
        !panel_shows_code(view->panel)) {
        if (view->panel != PANEL_SELECTION)
            view->panels.before_selection = view->panel;
        view->panel = PANEL_SELECTION;
        view->panel_open = true;
        view->panel_scroll = 0;
    }
    if (move != FOCUS_KEEP_PANEL)
        source_open(view, view->focus.extent.place, view->focus.extent.process);
    if (move == FOCUS_ZOOM || move == FOCUS_ZOOM_KEEP_PANEL)
        view_go(view, &view->focus.extent);
}

static void finish(struct job *job, struct view *view)
{
    struct focus_job *inspection = (struct focus_job *)job;
    show(view, &inspection->focus, inspection->move);
}

static void clear(struct job *job)
{
    focus_finish(&((struct focus_job *)job)->focus);
}

static void inspect(struct view *view, struct focus_job wanted)
{
    static const struct job_type type = {.doing = "Following",
                                         .size = sizeof(struct focus_job),
                                         .run = run,
                                         .finish = finish,
                                         .clear = clear};
    if (view_indexed(view) == NULL) {
        view_set_message(view, "The trace is still being indexed.");
        return;
    }
    struct focus_job *inspection = job_create(&type, view_indexed(view));
    wanted.job = inspection->job;
    *inspection = wanted;
    jobs_start(&view->jobs, JOB_INSPECT, &inspection->job);
}

void focus_task(struct view *view, uint32_t process, uint64_t id, enum focus_move move)
{
    inspect(view, (struct focus_job){.move = move, .process = process, .task = id});
}

void focus_bar(struct view *view, const struct bar *bar, enum focus_move move)
{
    const ember_trace *trace = view_document(view)->loaded->trace;

    if (bar_is_task(bar))
        focus_task(view, ember_trace_thread(trace, bar->thread)->process, bar->id, move);
    else
        inspect(view, (struct focus_job){.move = move, .focus.bar = *bar});
}

void focus_command(struct view *view, uint32_t bar, enum focus_move move)
{
    struct document *document = view_indexed(view);
    if (document == NULL)
        return;

    struct focus focus = {.sheet = sheet_create(),
                          .arrows = g_array_new(FALSE, FALSE, sizeof(struct arrow)),
                          .command = &document->loaded->commands->bars.items[bar]};
    jobs_cancel(&view->jobs, JOB_INSPECT);
    selection_describe_command(&focus, document, bar);
    rows_choose_command(view, bar);
    show(view, &focus, move);
}

void focus_step(struct view *view, enum action action)
{
    const struct task_life *life = view->focus.life;

    if (life == NULL)
        view_set_message(view, "Click a task first.");
    else if (action == ACTION_PARENT && life->parent == 0)
        view_set_message(view, "This task has no parent.");
    else if (action == ACTION_PARENT)
        focus_task(view, life->task.process, life->parent, FOCUS_ZOOM);
    else if (action == ACTION_CHILD && life->children->len == 0)
        view_set_message(view, "This task has no children.");
    else if (action == ACTION_CHILD)
        focus_task(view, life->task.process, g_array_index(life->children, struct life_child, 0).id,
                   FOCUS_ZOOM);
    else if (life->task.site == 0 || !life->task.spawned)
        view_set_message(view, "The trace does not tell this task's site.");
    else
        inspect(view, (struct focus_job){.move = FOCUS_ZOOM,
                                         .site = life->task.site,
                                         .from = life->spawn,
                                         .backwards = action == ACTION_PREVIOUS_TASK});
}
