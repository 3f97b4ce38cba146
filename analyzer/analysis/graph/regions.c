/* Writes the edges that OpenMP's constructs imply: of regions, barriers, loop chunks, task groups
 * and `depend` clauses. */
#include "analysis/graph/build.h"

/* Tasks that name an address one after another in the same mode, other than `out`, are a group.
 * They have no order among themselves, and each comes after the whole group before. */
struct address {
    uint64_t address, mode;
    GArray *group, *group_before; /* of vertices */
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
        *entry =
            (struct address){address, EMBER_ACCESS_OUT, g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                             g_array_new(FALSE, FALSE, sizeof(uint32_t))};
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

static void access_address(struct build *build, const struct thread_state *thread,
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
    }
    g_array_append_val(entry->group, task);
    come_after(build, thread->now_ns, entry->group_before, task);
}

static bool close_chunk(struct build *build, const struct thread_state *thread)
{
    if (top_slice(build, thread)->kind != VERTEX_CHUNK)
        return false;
    build_close_slice(build, thread->index, build->threads[thread->index].slices.count - 1,
                      thread->now_ns, false);
    return true;
}

/* Any thread could have taken a chunk, so it is a child of the task that happened to. */
static void open_chunk(struct build *build, const struct thread_state *thread,
                       uint64_t first_iteration)
{
    close_chunk(build, thread);
    const struct activity *loop = thread_innermost(thread, EMBER_NESTING_REGION);
    const uint32_t number = build_vertex(build, VERTEX_CHUNK, first_iteration, thread->index);
    struct vertex *chunk = dag_vertex(build->dag, number);
    chunk->site = loop != NULL ? loop->site : 0;
    chunk->spawned = chunk->seen = true;
    build->dag->startable++;
    build_act(build, thread, ACTION_SPAWN, number);
    build_open_slice(build, thread->index, number, thread->now_ns);
}

/* The threads of a team pass the same barriers in the same order, so each barrier is known by the
 * one before it. */
static void pass_barrier(struct build *build, const struct thread_state *thread)
{
    close_chunk(build, thread);
    struct task_slice *slice = top_slice(build, thread);
    if (slice->barrier == 0)
        return;
    const uint32_t number = build_sync_node(build, thread, SPACE_BARRIER, slice->barrier);
    struct vertex *barrier = dag_vertex(build->dag, number);
    if (barrier->sync.posts == 0) {
        barrier->id = dag_vertex(build->dag, slice->barrier)->id;
        barrier->site = thread->last_wait.site;
    }
    slice->barrier = number;
    build_act(build, thread, ACTION_SYNC_SCOPE, 0);
    build_act(build, thread, ACTION_POST, number);
    build_act(build, thread, ACTION_AWAIT, number);
}

static void sync_with(struct build *build, const struct thread_state *thread, uint64_t with)
{
    if (with == EMBER_SYNC_TEAM)
        pass_barrier(build, thread);
    else
        build_act(build, thread,
                  with == EMBER_SYNC_GROUP ? ACTION_SYNC_SCOPE : ACTION_SYNC_CHILDREN, 0);
    if (build->dependences && with != EMBER_SYNC_GROUP)
        g_hash_table_remove(build->accesses, parent_key(build, thread));
}

static void begin_region(struct build *build, const struct thread_state *thread,
                         const struct activity *region)
{
    if (region->variety == EMBER_REGION_PARALLEL && region->id != 0) {
        const uint32_t fork = build_sync_node(build, thread, SPACE_FORK, region->id);
        const uint32_t team = build_sync_node(build, thread, SPACE_TEAM, region->id);
        dag_vertex(build->dag, fork)->site = dag_vertex(build->dag, team)->site = region->site;
        build_act(build, thread, ACTION_POST, fork);
    } else if (region->variety == EMBER_REGION_TASKGROUP) {
        build_act(build, thread, ACTION_SCOPE_BEGIN, 0);
    } else if (region->variety == EMBER_REGION_SINGLE) {
        build_act(build, thread, ACTION_NONE, 0);
        top_slice(build, thread)->singles++;
    }
}

void build_region_end(struct build *build, const struct thread_state *thread,
                      const struct activity *region)
{
    const uint32_t kind = region->variety;
    if (kind == EMBER_REGION_PARALLEL && region->id != 0) {
        build_act(build, thread, ACTION_AWAIT,
                  build_sync_node(build, thread, SPACE_TEAM, region->id));
    } else if (kind == EMBER_REGION_TASKGROUP) {
        build_act(build, thread, ACTION_SCOPE_END, 0);
    } else if (kind == EMBER_REGION_SINGLE && top_slice(build, thread)->singles > 0) {
        build_act(build, thread, ACTION_NONE, 0);
        top_slice(build, thread)->singles--;
    } else if ((kind == EMBER_REGION_LOOP || kind == EMBER_REGION_SECTIONS) &&
               close_chunk(build, thread)) {
        build_act(build, thread, ACTION_SYNC_CHILDREN, 0);
    }
}

void build_region_change(struct build *build, const struct thread_state *thread,
                         const struct change *change)
{
    if (change->kind == CHANGE_REGION_BEGIN)
        begin_region(build, thread, change->activity);
    else if (change->kind == CHANGE_LOOP_CHUNK)
        open_chunk(build, thread, change->first_iteration);
    else if (change->kind == CHANGE_ACCESS)
        access_address(build, thread, change);
    else
        sync_with(build, thread, change->sync_with);
}
