#include "preload/mpi/thread.h"

#include <stdlib.h>

#include "preload/exit_key.h"

THREAD_LOCAL struct mpi_thread *this_thread;

static void destroy(void *thread)
{
    this_thread = NULL;
    free(thread);
}

bool this_thread_create(void)
{
    static struct exit_key key = {.destructor = destroy};
    this_thread = calloc(1, sizeof *this_thread);
    exit_key_set(&key, this_thread);
    return this_thread != NULL;
}
