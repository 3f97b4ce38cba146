/* Fills the tables, from the model's totals, the timeline and the graph. */
#include <math.h>

#include "analysis/graph/graph.h"
#include "export/stack_table.h"
#include "export/tables/tables.h"
#include "export/timeline/items.h"
#include "report/unseen.h"

struct rows {
    const struct export_job *job;
    uint32_t wanted;
    row_writer *write;
    void *user;
    const struct graph *graph;
    struct stack_table stacks;
    uint32_t furthest_node; /* that the edges have reached, for the progress */
};

static struct cell number(int64_t value)
{
    return (struct cell){CELL_SIGNED, {.i = value}};
}

static struct cell count(uint64_t value)
{
    return (struct cell){CELL_UNSIGNED, {.u = value}};
}

static struct cell text(const char *value)
{
    return (struct cell){value != NULL ? CELL_TEXT : CELL_NULL, {.text = value}};
}

static struct cell only_if(bool known, struct cell cell)
{
    return known ? cell : (struct cell){CELL_NULL, {0}};
}

static struct cell text_if_any(const char *value)
{
    return only_if(value[0] != '\0', text(value));
}

static struct cell process_id(const struct rows *rows, uint32_t process)
{
    return count(rows->job->metadata->processes[process].info->id);
}

static struct cell thread_id(const struct rows *rows, uint32_t thread)
{
    const uint32_t id = ember_trace_thread(rows->job->metadata->trace, thread)->id;
    return only_if(id != EMBER_NO_THREAD, count(id));
}

static const ember_site_info *site_of(const struct rows *rows, uint32_t site)
{
    return ember_trace_site(rows->job->metadata->trace, site);
}

#define SITE_CELLS(site)                                                                           \
    text_if_any((site)->name), text_if_any((site)->file),                                          \
        only_if((site)->line != 0, count((site)->line))
#define EXTENT_CELLS(from_ns, to_ns) number(from_ns), number(to_ns), number((to_ns) - (from_ns))

#define ROW(rows, table, ...)                                                                      \
    do {                                                                                           \
        if (((rows)->wanted >> (table)&1) != 0) {                                                  \
            const struct cell cells[] = {__VA_ARGS__};                                             \
            (rows)->write((rows)->user, table, cells, G_N_ELEMENTS(cells));                        \
        }                                                                                          \
    } while (0)

static void put_thread(const struct rows *rows, const struct model *model, uint32_t index)
{
    const struct model_thread *thread = &model->threads[index];
    const int64_t from_ns = MAX(thread->life.from_ns, model->range.from_ns);
    const int64_t to_ns = MIN(thread->life.to_ns, model->range.to_ns);
    const int64_t *ns = thread->state_ns;
    ROW(rows, TABLE_THREADS, process_id(rows, thread->info->process), thread_id(rows, index),
        text(thread->name), only_if(thread->tid != 0, count(thread->tid)),
        count(thread->was_worker), EXTENT_CELLS(from_ns, to_ns), number(ns[STATE_RUNNING]),
        number(ns[STATE_OVERHEAD]), number(ns[STATE_IDLE]), number(ns[STATE_WAITING]),
        number(ns[STATE_GC]), number(ns[STATE_PREEMPTED]), number(ns[STATE_TRACING]),
        number(ns[STATE_UNKNOWN]), count(thread->tasks), count(thread->steals),
        count(thread->lost_events));
}

static void put_site(const struct rows *rows, uint32_t site, const char *kind,
                     const struct histogram *times)
{
    if (times->count > 0)
        ROW(rows, TABLE_SITES, text(kind), SITE_CELLS(site_of(rows, site)), count(times->count),
            number(llround(times->total)), number(histogram_percentile(times, 50)),
            number(histogram_percentile(times, 90)), number(histogram_percentile(times, 99)),
            number(times->max));
}

static void put_totals(void *user, const struct model *model)
{
    const struct rows *rows = user;
    const struct trace_metadata *metadata = model->metadata;
    const int64_t clock_error_ns = ember_trace_describe(metadata->trace)->clock_error_ns;
    ROW(rows, TABLE_TRACE, EXTENT_CELLS(model->range.from_ns, model->range.to_ns),
        count(model->cores), count(model->lost_events), count(metadata_is_complete(metadata)),
        only_if(clock_error_ns >= 0, number(clock_error_ns)));
    for (uint32_t i = 0; i < metadata->process_count; i++) {
        const struct process_metadata *process = &metadata->processes[i];
        ROW(rows, TABLE_PROCESSES, process_id(rows, i), text_if_any(process->command),
            text_if_any(process->host), only_if(process->pid != 0, count(process->pid)),
            only_if(process->rank >= 0, number(process->rank)),
            only_if(process->cpus != 0, count(process->cpus)),
            only_if(process->ended && process->status >= 0, number(process->status)));
    }
    for (uint32_t i = 0; i < model->thread_count; i++)
        if (model_thread_is_shown(model, i))
            put_thread(rows, model, i);
    for (uint32_t i = 0; i < model->site_count; i++) {
        put_site(rows, i, "task", &model->sites[i].tasks);
        put_site(rows, i, "span", &model->sites[i].spans);
    }
    g_autoptr(GArray) list = unseen_list(metadata);
    for (uint32_t i = 0; i < list->len; i++) {
        const struct unseen *unseen = &g_array_index(list, struct unseen, i);
        ROW(rows, TABLE_UNSEEN, text(unseen->what), text(unseen->advice), count(unseen->missing));
    }
}

static void put_item(void *user, const struct item *item)
{
    const struct rows *rows = user;
    const struct cell process = process_id(rows, item->process);
    const struct cell thread = thread_id(rows, item->thread);
#define SLICE_ROW(table, ...)                                                                      \
    ROW(rows, table, process, thread, EXTENT_CELLS(item->from_ns, item->to_ns),                    \
        SITE_CELLS(site_of(rows, item->site)), __VA_ARGS__)

    switch (item->kind) {
    case ITEM_STATE:
        ROW(rows, TABLE_STATES, process, thread, EXTENT_CELLS(item->from_ns, item->to_ns),
            text(item->name));
        break;
    case ITEM_RUN:
        SLICE_ROW(TABLE_RUNS, count(item->depth), count(item->value.u));
        break;
    case ITEM_WAIT:
        SLICE_ROW(TABLE_WAITS, text(item->detail),
                  only_if(item->value.u != 0, count(item->value.u)));
        break;
    case ITEM_GC:
        SLICE_ROW(TABLE_COLLECTIONS, text(item->detail), count(item->value.u));
        break;
    case ITEM_SPAN:
    case ITEM_REGION:
    case ITEM_STRETCH:
        SLICE_ROW(TABLE_SPANS, only_if(item->kind != ITEM_STRETCH, count(item->depth)),
                  text(item->kind == ITEM_SPAN ? "span" : item->detail));
        break;
    case ITEM_COUNTER:
        ROW(rows, TABLE_COUNTERS, process, thread, number(item->from_ns), text(item->name),
            number(item->value.i));
        break;
    case ITEM_MARK:
        ROW(rows, TABLE_MARKS, process, thread, number(item->from_ns), text(item->name));
        break;
    default: /* The other tables tell of these. */
        break;
    }
#undef SLICE_ROW
}

/* A fate that came before the range is not this range's; one that comes after is not met yet. */
static void put_task(void *user, const struct task *task)
{
    const struct rows *rows = user;
    const struct range *range = &rows->job->range;
    const bool met = task->fate != FATE_REMAINING && task->fate_ns <= range->last_ns;
    const bool met_here = met && task->fate_ns >= range->from_ns;
    const bool started = met && task->ran;
    ROW(rows, TABLE_TASKS, process_id(rows, task->process),
        only_if(started, thread_id(rows, started ? task->fate_thread : 0)), count(task->id),
        SITE_CELLS(site_of(rows, task->site)),
        text(task->spark ? "spark" : ember_constant_name("ROLE", task->role)),
        only_if(task->spark && met == met_here, text(fate_name(met ? task->fate : FATE_REMAINING))),
        only_if(task->spawned, thread_id(rows, task->spawned ? task->spawn_thread : 0)),
        only_if(task->spawned, number(task->spawn_ns)), only_if(started, number(task->fate_ns)),
        only_if(task->done && task->end_ns <= range->last_ns, number(task->end_ns)),
        only_if(task->ran_in_range, number(task->own_ns)),
        count(met_here && task_was_stolen(task)));
}

static void put_sample(void *user, const struct thread_state *thread, const struct sample *sample)
{
    struct rows *rows = user;
    const struct weighted_stack stack = {.stack = sample->stack};
    bool is_new = false;
    const uint32_t stack_number = stack_table_number(&rows->stacks, sample->stack, &is_new);
    if (is_new)
        stack_table_trace(&rows->stacks, &stack);
    for (size_t depth = 0; is_new && depth < rows->stacks.path.count; depth++) {
        const ember_frame_info *frame =
            &rows->stacks.frames.items[rows->stacks.path.items[depth] - 1];
        ROW(rows, TABLE_FRAMES, count(stack_number), count(depth), SITE_CELLS(frame),
            text_if_any(frame->module), count(frame->inlined), count(frame->system));
    }
    const ember_frame_info own = weighted_stack_frame(rows->job->metadata->trace, &stack);
    const struct activity *run = thread_task(thread);
    ROW(rows, TABLE_SAMPLES, process_id(rows, thread->process), thread_id(rows, thread->index),
        number(thread->now_ns), number(sample->duration_ns),
        text(ember_constant_name("SAMPLE", sample->state)), text_if_any(sample->call),
        count(sample->faults), only_if(run != NULL, count(run != NULL ? run->id : 0)),
        count(stack_number), SITE_CELLS(&own));
}

static struct cell task_id(const struct graph_vertex *vertex)
{
    return only_if(vertex->kind == VERTEX_TASK, count(vertex->id));
}

static bool report_node(const struct rows *rows, const char *stage, uint32_t node)
{
    return progress_report(rows->job->progress, stage, node / (rows->graph->vertex_count + 1.0),
                           NULL);
}

static bool put_edge(void *user, const struct graph_edge *edge)
{
    struct rows *rows = user;
    const struct graph_vertex from = graph_vertex_without_work(rows->graph, edge->from);
    const struct graph_vertex to = graph_vertex_without_work(rows->graph, edge->to);
    ROW(rows, TABLE_EDGES, text(edge_kind_name(edge->kind)), count(edge->from), count(edge->to),
        task_id(&from), task_id(&to), count(edge->bytes), count(edge->critical));
    rows->furthest_node = MAX(rows->furthest_node, MIN(edge->from, edge->to));
    return report_node(rows, "Writing edges", rows->furthest_node);
}

static bool put_graph(struct rows *rows, GError **error)
{
    const struct export_job *job = rows->job;
    struct graph *graph = graph_create(job->metadata, job->range, job->progress, error);
    if (graph == NULL)
        return false;
    rows->graph = graph;
    bool going = true;
    for (uint32_t i = 1; going && graph->exists && i <= graph->vertex_count; i++) {
        going = report_node(rows, "Writing nodes", i);
        const struct graph_vertex vertex = graph_vertex(graph, i);
        if (!vertex.unknown)
            ROW(rows, TABLE_NODES, count(i), text(vertex_kind_name(vertex.kind)),
                process_id(rows, vertex.process), thread_id(rows, vertex.thread), task_id(&vertex),
                SITE_CELLS(site_of(rows, vertex.site)), number(vertex.work_ns),
                number(vertex.critical_ns), count(vertex.critical));
    }
    going = going && (!graph->exists || graph_each_edge(graph, put_edge, rows));
    graph_destroy(graph);
    return going ? progress_report(job->progress, "Writing edges", 1, error)
                 : error_set(error, ERROR_CANCELLED, "cancelled");
}

bool tables_write(const struct export_job *job, uint32_t wanted, row_writer *write, void *user,
                  GError **error)
{
    struct rows rows = {job, wanted, write, user, .graph = NULL};
    const uint32_t of_graph = 1U << TABLE_NODES | 1U << TABLE_EDGES;
    const struct timeline_sink sink = {.user = &rows,
                                       .begin = put_totals,
                                       .item = put_item,
                                       .task = put_task,
                                       .sample = put_sample};
    stack_table_init(&rows.stacks, job->metadata->trace);
    const bool done = ((wanted & ~of_graph) == 0 || timeline_run(job, &sink, error)) &&
                      ((wanted & of_graph) == 0 || put_graph(&rows, error));
    stack_table_finish(&rows.stacks);
    return done;
}
