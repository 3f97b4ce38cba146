/* A set of task ids or keys, each within a process. Ids that lie together take a few bits each, as
 * the set is a task map from the high bits of an id to a mask. Finish it with task_map_finish(). */
#ifndef ANALYZER_EXPORT_IDSET_H
#define ANALYZER_EXPORT_IDSET_H

#include <stdbool.h>

#include "base/task_map.h"

static inline void idset_init(struct task_map *set)
{
    task_map_init(set, sizeof(uint64_t));
}

static inline void idset_add(struct task_map *set, uint32_t process, uint64_t id)
{
    *(uint64_t *)task_map_get(set, process, id / 64) |= UINT64_C(1) << id % 64;
}

static inline bool idset_has(const struct task_map *set, uint32_t process, uint64_t id)
{
    const uint64_t *mask = task_map_find(set, process, id / 64);
    return mask != NULL && (*mask >> id % 64 & 1) != 0;
}

#endif
