#include "preload/openmp/construct.h"

#include <stdlib.h>

#include "preload/exit_key.h"
#include "preload/openmp/runtime.h"

THREAD_LOCAL struct constructs constructs;

static void free_constructs(void *unused)
{
    (void)unused;
    for (struct construct *construct = constructs.thread->base.above, *next; construct != NULL;
         construct = next) {
        next = construct->above;
        free(construct);
    }
    free(constructs.thread);
    constructs = (struct constructs){0};
}

void constructs_create(void)
{
    static struct exit_key key = {.destructor = free_constructs};
    struct omp_thread *const thread = runtime_allocate(sizeof *thread);
    *thread = (struct omp_thread){0};
    constructs = (struct constructs){&thread->base, thread, 0};
    exit_key_set(&key, thread);
}

struct construct *construct_grow(void)
{
    struct construct *construct = constructs.unpushed == 0 ? calloc(1, sizeof *construct) : NULL;
    if (construct == NULL) {
        constructs.unpushed++;
        return construct_top();
    }
    construct->below = construct_top();
    construct->below->above = construct;
    return construct;
}
