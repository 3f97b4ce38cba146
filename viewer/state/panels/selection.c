/* The Selection panel: the life of the selected task, or the details of another bar. */
#include <inttypes.h>

#include "model/wait_ending.h"
#include "state/panels/parts.h"

enum { MOST_LINKS = 24, MOST_EDGES = 4096 };

static bool is_run(const struct life_step *step)
{
    return step->kind == CHANGE_RUN;
}

static struct label name_task(const struct loaded_trace *loaded, uint64_t id, uint32_t site)
{
    return task_label(id, *ember_trace_site(loaded->trace, site));
}

static void add_site(struct sheet *sheet, ember_site_info site)
{
    if (site.file[0] != '\0')
        sheet_row(sheet, "site",
                  site.line > 0 ? label_of("%s:%" PRIu32, site.file, site.line).text : site.file)
            ->target = target_source(site, 0);
}

static void add_spot(struct sheet *sheet, const struct loaded_trace *loaded, const char *what,
                     struct thread_instant spot)
{
    sheet_row(sheet, what,
              label_of("at %s on %s", instant_label(loaded, spot.time_ns).text,
                       thread_label(loaded, spot.thread).text)
                  .text)
        ->target = target_time(spot.time_ns, spot.time_ns, spot.thread);
}

static void add_arrow(struct focus *focus, struct thread_instant from, struct thread_instant to,
                      struct label label)
{
    const struct arrow arrow = {from, to, label};
    g_array_append_val(focus->arrows, arrow);
}

static const char *fate_text(const struct task *task)
{
    if (!task->spark)
        return task->done ? "done" : task->ran ? "not done when the trace ends" : "never ran";
    switch (task->fate) {
    case FATE_CONVERTED:
        return task_was_stolen(task) ? "converted, and stolen" : "converted";
    case FATE_FIZZLED:
        return "fizzled: a thread that needed it did the work";
    case FATE_DUD:
        return "dud: done before it was spawned";
    case FATE_OVERFLOWED:
        return "overflowed: the pool was full";
    case FATE_GCD:
        return "GC'd: nothing needed it";
    default:
        return "remaining when the trace ends";
    }
}

static void add_facts(struct focus *focus, const struct loaded_trace *loaded)
{
    const struct task *task = &focus->life->task;
    const struct thread_instant spawn = {task->spawn_ns, task->spawn_thread};
    const struct thread_instant fate = {task->fate_ns, task->fate_thread};
    const bool met_fate = task->fate != FATE_REMAINING;
    struct sheet *sheet = focus->sheet;
    struct label title = name_task(loaded, task->id, task->site);

    if (task_id_is_short(task->id))
        title.text[0] = 'T';
    sheet_section(sheet, SECTION_TABLE, title.text, "ll", NULL);
    add_site(sheet, *ember_trace_site(loaded->trace, task->site));
    if (focus->life->parent != 0)
        sheet_row(sheet, "parent",
                  name_task(loaded, focus->life->parent, focus->life->parent_site).text)
            ->target = target_task(task->process, focus->life->parent);
    if (task->spawned)
        add_spot(sheet, loaded, "spawned", spawn);
    if (task->spawned && met_fate) {
        const struct quantity waited = known_time(MAX(task->fate_ns - task->spawn_ns, 0));
        sheet_row(sheet, task->spark ? "in the pool" : "waited to start", waited.text);
        add_arrow(focus, spawn, fate,
                  label_of("%s after %s",
                           task_was_stolen(task) && task->spark ? "stolen"
                           : task->ran                          ? "started"
                                                                : "dropped",
                           waited.text));
    }
    if (met_fate)
        add_spot(sheet, loaded, task->ran ? "first ran" : "dropped", fate);
    sheet_row(sheet, "fate", fate_text(task));
    if (task->ran)
        sheet_row(sheet, "own time", known_time(task->own_ns).text);
}

static struct label step_label(const struct life_step *step)
{
    if (is_run(step))
        return label_of("ran for %s", known_time(step->to_ns - step->from_ns).text);
    if (step->kind == CHANGE_SUSPEND)
        return label_of("suspended: %s", reason_label(step->reason).text);
    return label_of("%s", step->kind == CHANGE_MOVE ? "moved" : "woken");
}

static void add_steps(struct sheet *sheet, const struct loaded_trace *loaded,
                      const struct task_life *life)
{
    const guint shown = MIN(life->steps->len, MOST_ROWS);

    if (shown == 0)
        return;
    sheet_section(sheet, SECTION_TABLE,
                  life->run_count == 1
                      ? "1 run"
                      : label_of("%s runs", units_count(life->run_count).text).text,
                  "lll", NULL);
    for (guint i = 0; i < shown; i++) {
        const struct life_step *step = &g_array_index(life->steps, struct life_step, i);
        sheet_row(sheet, instant_label(loaded, step->from_ns).text, step_label(step).text,
                  thread_label(loaded, step->thread).text)
            ->target = target_time(step->from_ns, step->to_ns, step->thread);
    }
    add_more_row(sheet, life->step_count, shown);
}

static void add_children(struct sheet *sheet, const struct loaded_trace *loaded,
                         const struct task_life *life)
{
    if (life->child_count == 0)
        return;
    sheet_section(sheet, SECTION_TABLE, "Children", "ll", NULL);
    for (guint i = 0; i < life->children->len; i++) {
        const struct life_child *child = &g_array_index(life->children, struct life_child, i);
        sheet_row(sheet, name_task(loaded, child->id, child->site).text,
                  instant_label(loaded, child->spawn_ns).text)
            ->target = target_task(life->task.process, child->id);
    }
    add_more_row(sheet, life->child_count, life->children->len);
}

static struct thread_instant end_of(const struct task_life *life)
{
    struct thread_instant end = {life->task.end_ns, life->task.fate_thread};

    for (guint i = 0; i < life->steps->len; i++) {
        if (is_run(&g_array_index(life->steps, struct life_step, i)))
            end.thread = g_array_index(life->steps, struct life_step, i).thread;
    }
    return end;
}

struct link {
    struct graph_vertex other;
    uint64_t bytes;
    bool before; /* the selected task depends on the other */
};

static GArray *list_links(struct loaded_trace *loaded, const struct task *task,
                          const struct progress *progress, GError **error)
{
    const struct graph *graph = loaded_trace_lock_graph(loaded, progress, error);
    if (graph == NULL)
        return NULL;

    GArray *links = g_array_new(FALSE, FALSE, sizeof(struct link));
    const uint32_t vertex = graph->exists ? graph_find_task(graph, task->process, task->id) : 0;
    g_autoptr(GArray) edges = vertex != 0 ? graph_edges_of(graph, vertex, MOST_EDGES) : NULL;
    for (guint i = 0; edges != NULL && i < edges->len; i++) {
        const struct graph_edge *edge = &g_array_index(edges, struct graph_edge, i);
        const bool before = edge->to == vertex;
        const struct link link = {graph_vertex(graph, before ? edge->from : edge->to), edge->bytes,
                                  before};
        if (edge->kind == EDGE_DEPEND && link.other.kind == VERTEX_TASK && !link.other.unknown)
            g_array_append_val(links, link);
    }
    loaded_trace_unlock_graph(loaded);
    return links;
}

static bool add_links(struct focus *focus, struct loaded_trace *loaded,
                      const struct progress *progress, GError **error)
{
    g_autoptr(GArray) links = list_links(loaded, &focus->life->task, progress, error);

    if (links == NULL || links->len == 0)
        return links != NULL;
    sheet_section(focus->sheet, SECTION_TABLE, "Dependences", "llr", NULL);
    for (guint i = 0; i < MIN(links->len, MOST_LINKS); i++) {
        const struct link *link = &g_array_index(links, struct link, i);
        struct task_life *other = task_life_create(loaded->metadata, link->other.process,
                                                   link->other.id, progress, error);
        if (other == NULL)
            return false;

        const struct task_life *first = link->before ? other : focus->life;
        const struct task *second = link->before ? &focus->life->task : &other->task;
        sheet_row(focus->sheet, link->before ? "after" : "before",
                  name_task(loaded, link->other.id, link->other.site).text,
                  link->bytes > 0 ? units_bytes((double)link->bytes).text : "")
            ->target = target_task(link->other.process, link->other.id);
        if (first->task.ran && second->ran)
            add_arrow(focus, end_of(first),
                      (struct thread_instant){second->fate_ns, second->fate_thread},
                      (struct label){""});
        task_life_destroy(other);
    }
    add_more_row(focus->sheet, links->len, MOST_LINKS);
    return true;
}

bool selection_describe_task(struct focus *focus, struct loaded_trace *loaded,
                             const struct progress *progress, GError **error)
{
    const struct task *task = &focus->life->task;
    const bool met_fate = task->fate != FATE_REMAINING;
    const int64_t from_ns = task->ran || !task->spawned ? task->fate_ns : task->spawn_ns;

    focus->extent = target_time(MIN(from_ns, task->end_ns), task->end_ns,
                                met_fate ? task->fate_thread : task->spawn_thread);
    focus->extent.place = *ember_trace_site(loaded->trace, task->site);
    focus->extent.process = task->process;
    add_facts(focus, loaded);
    add_steps(focus->sheet, loaded, focus->life);
    add_children(focus->sheet, loaded, focus->life);
    return !trace_has(loaded->trace, DEPENDENCE_CHANGES) ||
           add_links(focus, loaded, progress, error);
}

static bool add_ending(struct focus *focus, const struct loaded_trace *loaded,
                       const struct progress *progress, GError **error)
{
    static const char *const causes[] = {
        [ENDING_UNTOLD] = "The trace does not say.",
        [ENDING_JOINED] = "the task was done",
        [ENDING_POSTED] = "what it awaited was posted",
        [ENDING_RELEASED] = "the lock was released",
        [ENDING_LAST_TASK] = "the last task to end meanwhile",
        [ENDING_LAST_ARRIVAL] = "the last thread arrived",
    };
    const struct bar *wait = &focus->bar;
    struct sheet *sheet = focus->sheet;
    struct ending ending;

    if (!ending_find(loaded->metadata, wait->thread, (struct interval){wait->from_ns, wait->to_ns},
                     &ending, progress, error))
        return false;
    sheet_section(sheet, SECTION_TABLE, "What ended it", "ll", NULL);
    if (ending.kind == ENDING_UNTOLD) {
        sheet_row(sheet, causes[ending.kind]);
        return true;
    }

    const struct thread_instant spot = {ending.time_ns, ending.thread};
    sheet_row(sheet, "cause", causes[ending.kind]);
    add_spot(sheet, loaded, "where", spot);
    add_site(sheet, *ember_trace_site(loaded->trace, ending.site));
    if (ending.task != 0) {
        const uint32_t process = ember_trace_thread(loaded->trace, ending.thread)->process;
        uint32_t site = 0;

        if (!task_id_is_short(ending.task))
            spawn_find(loaded->trace, process, ending.task, &site);
        sheet_row(sheet, "task", name_task(loaded, ending.task, site).text)->target =
            target_task(process, ending.task);
    }
    add_arrow(focus, spot, (struct thread_instant){wait->to_ns, wait->thread},
              label_of("%s", causes[ending.kind]));
    return true;
}

bool selection_describe_bar(struct focus *focus, const struct loaded_trace *loaded,
                            const struct progress *progress, GError **error)
{
    const struct bar *bar = &focus->bar;
    const ember_site_info site = index_site(loaded->index, loaded->trace, bar->site);
    struct sheet *sheet = focus->sheet;

    focus->extent = target_time(bar->from_ns, bar->to_ns,
                                bar->stack != BAR_STRETCHES ? bar->thread : INDEX_NONE);
    focus->extent.place = site;
    focus->extent.process = ember_trace_thread(loaded->trace, bar->thread)->process;
    sheet_section(sheet, SECTION_TABLE, bar_label(bar, site).text, "ll", NULL);
    if (site.name[0] != '\0' && strstr(bar_label(bar, site).text, site.name) == NULL)
        sheet_row(sheet, "in", site.name);
    add_site(sheet, site);
    if (bar->stack != BAR_STRETCHES)
        sheet_row(sheet, "thread", thread_label(loaded, bar->thread).text);
    sheet_row(sheet, "from", instant_label(loaded, bar->from_ns).text);
    sheet_row(sheet, "to", instant_label(loaded, bar->to_ns).text);
    sheet_row(sheet, "lasted", known_time(bar->to_ns - bar->from_ns).text)->target = focus->extent;
    return bar->kind != ACTIVITY_WAIT || add_ending(focus, loaded, progress, error);
}

void selection_describe_command(struct focus *focus, const struct document *document, uint32_t bar)
{
    const struct loaded_trace *loaded = document->loaded;
    const struct interval life = focus->command->life;
    struct sheet *sheet = focus->sheet;
    int64_t busy_ns = 0;

    for (uint32_t i = 0; i < loaded->metadata->thread_count; i++) {
        const struct series *thread = index_series(loaded->index, i);
        if (loaded->commands->bar_of_process[thread->process] == bar)
            busy_ns = add_capped(busy_ns, (uint64_t)thread->busy_ns);
    }
    focus->extent = target_time(life.from_ns, life.to_ns, INDEX_NONE);
    sheet_section(sheet, SECTION_TABLE, focus->command->name, "ll", NULL);
    sheet_row(sheet, "from", instant_label(loaded, life.from_ns).text);
    sheet_row(sheet, "to", instant_label(loaded, life.to_ns).text);
    sheet_row(sheet, "lasted", known_time(life.to_ns - life.from_ns).text)->target = focus->extent;
    sheet_row(sheet, "running", known_time(busy_ns).text);
    if (document->is_critical_command != NULL && !focus->command->is_launcher)
        sheet_row(sheet, "critical path",
                  document->is_critical_command[bar] ? "on it" : "not on it");
    sheet_section(sheet, SECTION_PROSE, "Command line", "", NULL);
    sheet_row(sheet, "", loaded->metadata->processes[focus->command->process].command);
}
