#include "preload/openmp/task.h"

#include "preload/openmp/team.h"

THREAD_LOCAL struct open_spawn open_spawn;

uint64_t task_spawn_many(uint64_t ticks, ember_site site, uint64_t bits, uint64_t count)
{
    const bool wanted = ember_wants(EMBER_CLASS_TASKS) && count <= UINT32_MAX;
    const ember_task first = wanted ? ember_reserve_tasks((uint32_t)count) : 0;
    for (uint64_t i = 0; first != 0 && i < count; i++)
        EMBER_EMIT_AT(ticks, TASK_SPAWN, first + i, site);
    construct_top()->children.irregular = true;
    return task_adopt(construct_top(), first, bits);
}

/* A region belongs to a thread, and an untied task may end its group on another. */
static bool can_show_group(void)
{
    return (construct_top()->task & TASK_UNTIED) == 0;
}

void taskgroup_begin(ember_site site)
{
    if (can_show_group())
        region_begin(ember_now(), EMBER_REGION_TASKGROUP, site);
}

void taskgroup_wait(ember_site site)
{
    construct_wait(construct_top(), ember_now(), EMBER_REASON_JOIN, site);
}

void taskgroup_end(void)
{
    const uint64_t ticks = ember_now();
    construct_resume(construct_top(), ticks);
    if (can_show_group()) {
        single_end(ticks);
        EMBER_EMIT_AT(ticks, TASK_SYNC, EMBER_SYNC_GROUP);
        region_end(ticks);
    } else {
        EMBER_EMIT_AT(ticks, TASK_SYNC, EMBER_SYNC_CHILDREN);
    }
}

ember_task depend_wait_begin(const void *caller)
{
    const ember_site site = site_of_call(caller);
    const ember_task task = ember_emit_spawn(site, false, EMBER_ROLE_IMPLICIT, 0);
    construct_wait(construct_top(), ember_now(), EMBER_REASON_JOIN, site);
    return task;
}

void depend_wait_end(ember_task task)
{
    const uint64_t ticks = ember_now();
    construct_resume(construct_top(), ticks);
    if (task != 0) {
        EMBER_EMIT_AT(ticks, TASK_RUN, task);
        EMBER_EMIT_AT(ticks, TASK_DONE, task);
        EMBER_EMIT_AT(ticks, TASK_JOIN, task);
    }
}
