/* Writes the edges that OpenMP's constructs imply: of regions, barriers, loop chunks and task
 * groups. */
#include "analysis/graph/build.h"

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
        build_forget_accesses(build, thread);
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
        build_access(build, thread, change);
    else
        sync_with(build, thread, change->sync_with);
}
