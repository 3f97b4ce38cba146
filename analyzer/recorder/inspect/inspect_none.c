#include "recorder/inspect/inspect.h"

const bool inspection_is_possible = false;

struct inspector *inspector_create(struct address_space *space G_GNUC_UNUSED)
{
    return NULL;
}

void inspector_destroy(struct inspector *inspector G_GNUC_UNUSED)
{
}

struct inspection inspect_sample(struct inspector *inspector G_GNUC_UNUSED,
                                 uint32_t tid G_GNUC_UNUSED, const struct snapshot *snapshot,
                                 const struct backtrace *backtrace G_GNUC_UNUSED,
                                 struct stack_memory *stack G_GNUC_UNUSED)
{
    return (struct inspection){.call = snapshot->call};
}
