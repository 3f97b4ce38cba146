/* A set of task ids or keys, each within a process. Ids that lie together take a few bits each. */
#ifndef ANALYZER_EXPORT_IDSET_H
#define ANALYZER_EXPORT_IDSET_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct idset;

struct idset *idset_create(void);
void idset_destroy(struct idset *set);

void idset_add(struct idset *set, uint32_t process, uint64_t id);
bool idset_has(const struct idset *set, uint32_t process, uint64_t id);

struct scoped_id {
    uint64_t id;
    uint32_t process;
};

/* A table whose entries are their own keys: structs that start with a scoped_id. */
GHashTable *scoped_id_table_create(GDestroyNotify free_entry);

#endif
