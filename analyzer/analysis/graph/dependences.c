/* Writes the edges that `depend` clauses imply, from the addresses that sibling tasks name. */
#include "analysis/graph/build.h"

/* Between two groups that are both larger than this, edges go through a sync node. Otherwise their
 * number would be the product of the groups' sizes. */
enum { MOST_DIRECT = 16 };

/* Tasks that name an address one after another in the same mode, other than `out`, are a group.
 * They have no order among themselves, and each comes after the whole group before. */
struct address {
    uint64_t address, mode;
    GArray *group, *group_before; /* of vertices */
    uint32_t sync_node;           /* that follows all of the group before, or 0 */
};

/* The address of omp_all_memory. A task that writes it comes after every sibling that has a
 * dependence, and before every later one. */
static const uint64_t all_memory = 0;

static void address_destroy(void *data)
{
    struct address *entry = data;
    g_array_unref(entry->group);
    g_array_unref(entry->group_before);
    g_free(entry);
}

/* The parent of what is spawned here, as the program sees it: a loop chunk is no parent. */
static void *parent_key(const struct build *build, const struct thread_state *thread)
{
    const struct task_slice *slice = top_slice(build, thread);
    return GUINT_TO_POINTER(slice->kind == VERTEX_CHUNK ? slice[-1].vertex : slice->vertex);
}

static struct address *find_address(const struct build *build, void *parent, uint64_t address)
{
    GHashTable *table = g_hash_table_lookup(build->accesses, parent);
    if (table == NULL) {
        table = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, address_destroy);
        g_hash_table_insert(build->accesses, parent, table);
    }
    struct address *entry = g_hash_table_lookup(table, &address);
    if (entry == NULL) {
        entry = g_new(struct address, 1);
        *entry = (struct address){
            .address = address,
            .mode = EMBER_ACCESS_OUT,
            .group = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
            .group_before = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
        };
        const struct address *all = g_hash_table_lookup(table, &all_memory);
        if (all != NULL && all->mode == EMBER_ACCESS_OUT)
            g_array_append_vals(entry->group, all->group->data, all->group->len);
        g_hash_table_insert(table, &entry->address, entry);
    }
    return entry;
}

static void come_after(struct build *build, int64_t now_ns, const GArray *group, uint32_t task)
{
    for (uint32_t i = 0; i < group->len; i++) {
        const uint32_t other = g_array_index(group, uint32_t, i);
        const uint32_t head = dag_vertex(build->dag, task)->program.first;
        if (other != task && (head == 0 || dag_strand(build->dag, head)->target != other))
            build_depend(build, now_ns, other, task, 0);
    }
}

/* Puts a task after the latest users of every address, and forgets those addresses. */
static void come_after_all(struct build *build, const struct thread_state *thread, uint32_t task)
{
    GHashTable *table = g_hash_table_lookup(build->accesses, parent_key(build, thread));
    if (table == NULL)
        return;
    g_autoptr(GArray) users = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, table);
    for (void *value; g_hash_table_iter_next(&entries, NULL, &value);) {
        const struct address *entry = value;
        g_array_append_vals(users, entry->group->data, entry->group->len);
        g_hash_table_iter_remove(&entries);
    }
    come_after(build, thread->now_ns, users, task);
}

/* A task's program is not whole yet, so its post is only noted here. */
static uint32_t add_sync_node(struct build *build, const struct thread_state *thread,
                              const struct address *entry, uint32_t awaiter)
{
    const uint32_t number = build_vertex(build, VERTEX_SYNC, entry->address, thread->index);
    struct vertex *node = dag_vertex(build->dag, number);
    node->site = dag_vertex(build->dag, awaiter)->site;
    node->sync.awaiter = awaiter;
    node->between_groups = node->seen = true;
    for (uint32_t i = 0; i < entry->group_before->len; i++)
        *array_push(&build->last_posts) =
            (struct last_post){g_array_index(entry->group_before, uint32_t, i), number};
    return number;
}

void build_access(struct build *build, const struct thread_state *thread,
                  const struct change *change)
{
    const uint32_t task = build_task(build, thread, change->access.task);
    if (change->access.address == all_memory && change->access.mode == EMBER_ACCESS_OUT)
        come_after_all(build, thread, task);
    struct address *entry = find_address(build, parent_key(build, thread), change->access.address);
    if (change->access.mode != entry->mode || change->access.mode == EMBER_ACCESS_OUT) {
        GArray *spent = entry->group_before;
        entry->group_before = entry->group;
        entry->group = g_array_set_size(spent, 0);
        entry->mode = change->access.mode;
        entry->sync_node = 0;
    }
    GArray *group = entry->group;
    if (group->len > 0 && g_array_index(group, uint32_t, group->len - 1) == task)
        return;
    g_array_append_val(group, task);
    if (MIN(group->len, entry->group_before->len) <= MOST_DIRECT) {
        come_after(build, thread->now_ns, entry->group_before, task);
        return;
    }
    if (entry->sync_node == 0)
        entry->sync_node = add_sync_node(build, thread, entry, task);
    build_depend(build, thread->now_ns, entry->sync_node, task, 0);
}

void build_forget_accesses(struct build *build, const struct thread_state *thread)
{
    g_hash_table_remove(build->accesses, parent_key(build, thread));
}

static void add_last_post(struct build *build, struct last_post post)
{
    struct dag *dag = build->dag;
    const struct vertex *task = dag_vertex(dag, post.task);
    if (!vertex_is_known(task)) {
        build->graph->unknown_edges++;
        return;
    }
    int64_t *ends_ns = dag->ends.items;
    struct vertex *node = dag_vertex(dag, post.sync_node);
    node->sync.posts++;
    node->seen &= task->seen;
    ends_ns[post.sync_node] = MAX(ends_ns[post.sync_node], ends_ns[post.task]);

    const uint32_t number = store_take(&dag->strands, 1);
    *dag_strand(dag, number) = (struct strand){
        .action = ACTION_POST, .time_ns = ends_ns[post.task], .target = post.sync_node};
    build_append_strands(dag, post.task, number, number);
}

/* A dependence was written with the time of its declaration, which may be long before its task ran.
 * It gets the time of the task's first work, by which a replay orders the task. */
static void date_dependences(const struct dag *dag, uint32_t first)
{
    struct strand *strand = dag_strand(dag, first);
    const struct strand *work = strand;
    while (work->action == ACTION_DEPEND && work->next != 0)
        work = dag_strand(dag, work->next);
    for (; strand != work; strand = dag_strand(dag, strand->next))
        strand->time_ns = work->time_ns;
}

void build_finish_dependences(struct build *build)
{
    const struct dag *dag = build->dag;
    uint32_t scanned = 0;
    for (uint32_t number = 1; number <= dag->vertices.last; number++) {
        dag_release_pages(dag, &scanned);
        if (dag_vertex(dag, number)->kind == VERTEX_TASK)
            date_dependences(dag, dag_vertex(dag, number)->program.first);
    }
    for (size_t i = 0; i < build->last_posts.count && dag->pool.error == NULL; i++)
        add_last_post(build, build->last_posts.items[i]);
}
