/* The edges between processes, which no event gives. A process starts from its parent's fork, and a
 * parent that sleeps until its child has ended needed that child. A parallel build's launcher waits
 * only for a free slot, so its jobs are ordered as jobs.h says. */
#include "analysis/graph/build.h"
#include "analysis/graph/jobs.h"

/* A child's end is seen up to this long after its parent has gone on. */
enum { LATE_END_NS = 5000000 };

enum link_moment { MOMENT_START, MOMENT_END, MOMENT_ALL_BEFORE, MOMENT_COUNT };

/* A post or an await that a thread makes as it comes to a time. */
struct process_link {
    uint32_t thread;
    int64_t time_ns;
    enum action action;
    uint64_t node;    /* the id of its sync node */
    bool if_sleeping; /* it is left out if the thread is busy at that time */
};

static void add_link(struct build *build, struct process_link link)
{
    *array_push(&build->links) = link;
}

static struct process_link link_at(const struct build *build, uint32_t process, int64_t time_ns,
                                   enum action action, uint32_t about, enum link_moment moment)
{
    return (struct process_link){metadata_main_thread(build->metadata, process), time_ns, action,
                                 (uint64_t)about * MOMENT_COUNT + moment, false};
}

/* A job's ranks are tied by their messages, and their launcher does none of its work. */
static bool is_linked(const struct commands *commands, uint32_t process)
{
    const struct lineage *lineage = &commands->lineages[process];
    return commands->metadata->processes[process].rank < 0 &&
           (lineage->parent != NO_PROCESS || lineage->predecessor != NO_PROCESS);
}

bool graph_links_processes(const struct commands *commands)
{
    for (uint32_t i = 0; i < commands->metadata->process_count; i++)
        if (is_linked(commands, i) && commands->lineages[i].parent != NO_PROCESS)
            return true;
    return false;
}

/* Where nothing tells which thread started which, all of them lie between the process's ends. */
static void link_threads(struct build *build, uint32_t index, uint32_t from,
                         enum link_moment moment)
{
    const struct process_metadata *process = &build->metadata->processes[index];
    const uint32_t main_thread = metadata_main_thread(build->metadata, index);
    struct process_link start = link_at(build, index, INT64_MIN, ACTION_AWAIT, from, moment);
    struct process_link end = link_at(build, index, INT64_MAX, ACTION_POST, index, MOMENT_END);
    for (uint32_t i = 0; i < process->info->thread_count; i++) {
        start.thread = end.thread = process->info->first_thread + i;
        if (start.thread != main_thread && (process->capabilities & CAN_EDGES) != 0)
            continue;
        if (from != NO_PROCESS)
            add_link(build, start);
        add_link(build, end);
    }
}

static void link_to_parent(struct build *build, const struct jobs *jobs, uint32_t index)
{
    const struct commands *commands = jobs->commands;
    const struct process_metadata *process = &build->metadata->processes[index];
    const uint32_t parent = commands->lineages[index].parent;
    const int64_t parent_end_ns = build->metadata->processes[parent].info->end_ns;
    build->threads[metadata_main_thread(build->metadata, parent)].has_children = true;
    if (commands->lineages[index].predecessor == NO_PROCESS)
        add_link(build,
                 link_at(build, parent, process->info->begin_ns, ACTION_POST, index, MOMENT_START));
    if (process->replaced || process->info->end_ns - LATE_END_NS > parent_end_ns)
        return;
    const bool is_job = commands->items[commands->of_process[parent]].slots > 1;
    const int64_t late_ns =
        MIN((process->info->end_ns - process->info->begin_ns) / 20, LATE_END_NS);
    const int64_t time_ns = is_job ? INT64_MAX - 1 : process->info->end_ns - late_ns;
    struct process_link end = link_at(build, parent, time_ns, ACTION_AWAIT, index, MOMENT_END);
    end.if_sleeping = !is_job;
    add_link(build, end);
}

static uint32_t process_of(const struct jobs *jobs, uint32_t job)
{
    return jobs->commands->items[jobs_at(jobs, job)->command].process;
}

/* Each job posts to the first that needs all and begins after its end. That one then stands for it
 * before the next such job, if it has ended by then. */
static void link_to_all_before(struct build *build, const struct jobs *jobs,
                               const struct parallel_build *own)
{
    g_autoptr(GArray) needy = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autofree bool *has_post = g_new0(bool, own->job_count);
    for (uint32_t i = own->first_job; i < own->first_job + own->job_count; i++)
        if (jobs_at(jobs, i)->needs_all)
            g_array_append_val(needy, i);
    for (uint32_t i = own->first_job; i < own->first_job + own->job_count; i++) {
        uint32_t at = 0;
        BINARY_SEARCH(at, needy->len,
                      g_array_index(needy, uint32_t, at) <= i ||
                          jobs_at(jobs, g_array_index(needy, uint32_t, at))->life.from_ns <
                              jobs_at(jobs, i)->life.to_ns);
        if (at == needy->len)
            continue;
        const uint32_t after = process_of(jobs, g_array_index(needy, uint32_t, at));
        add_link(build, link_at(build, process_of(jobs, i), INT64_MAX, ACTION_POST, after,
                                MOMENT_ALL_BEFORE));
        if (!has_post[at])
            add_link(build,
                     link_at(build, after, INT64_MIN, ACTION_AWAIT, after, MOMENT_ALL_BEFORE));
        has_post[at] = true;
    }
}

static void link_jobs(struct build *build, const struct jobs *jobs)
{
    for (uint32_t i = 0; i < jobs->edges->len; i++) {
        const struct job_edge edge = g_array_index(jobs->edges, struct job_edge, i);
        add_link(build, link_at(build, process_of(jobs, edge.after), INT64_MIN, ACTION_AWAIT,
                                process_of(jobs, edge.before), MOMENT_END));
    }
    for (uint32_t i = 0; i < jobs->builds->len; i++)
        link_to_all_before(build, jobs, jobs_build(jobs, i));
}

/* At one instant, a child's end comes before the next one's start. */
static int by_thread_and_time(const void *left, const void *right)
{
    const struct process_link *a = left, *b = right;
    return a->thread != b->thread     ? EMBER_ORDER(a->thread, b->thread)
           : a->time_ns != b->time_ns ? EMBER_ORDER(a->time_ns, b->time_ns)
           : a->action != b->action   ? EMBER_ORDER(b->action, a->action)
                                      : EMBER_ORDER(a->node, b->node);
}

void build_plan_links(struct build *build)
{
    const struct commands *commands = build->graph->commands;
    if (!graph_links_processes(commands))
        return;
    struct jobs *jobs = jobs_create(commands);
    for (uint32_t i = 0; i < build->metadata->process_count; i++) {
        const struct lineage *lineage = &commands->lineages[i];
        if (!is_linked(commands, i))
            link_threads(build, i, NO_PROCESS, MOMENT_START);
        else if (lineage->predecessor != NO_PROCESS)
            link_threads(build, i, lineage->predecessor, MOMENT_END);
        else
            link_threads(build, i, i, MOMENT_START);
        if (is_linked(commands, i) && lineage->parent != NO_PROCESS)
            link_to_parent(build, jobs, i);
    }
    link_jobs(build, jobs);
    build->graph->infers_order = jobs->builds->len > 0;
    jobs_destroy(jobs);

    qsort(build->links.items, build->links.count, sizeof *build->links.items, by_thread_and_time);
    for (size_t i = build->links.count; i-- > 0;) {
        struct thread_build *own = &build->threads[build->links.items[i].thread];
        own->next_link = &build->links.items[i];
        own->link_count++;
    }
}

void build_make_links(struct build *build, uint32_t thread, struct interval slice, bool is_running)
{
    struct thread_build *own = &build->threads[thread];
    const bool is_busy = is_running && slice.to_ns - slice.from_ns > LATE_END_NS;
    for (; own->link_count > 0 && own->next_link->time_ns <= slice.to_ns; own->link_count--) {
        const struct process_link *link = own->next_link++;
        if (link->if_sleeping && is_busy && link->time_ns > slice.from_ns + LATE_END_NS)
            continue;
        const int64_t time_ns = MAX(link->time_ns, slice.from_ns);
        if (is_running)
            build_add_work(build, thread, (struct interval){slice.from_ns, time_ns});
        slice.from_ns = time_ns;
        build_act_at(build, thread, time_ns, link->action,
                     build_link_node(build, thread, link->node));
    }
    if (is_running)
        build_add_work(build, thread, slice);
}
