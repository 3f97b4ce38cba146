#include "preload/threads/self.h"

#include <string.h>

#include "preload/exit_key.h"
#include "preload/threads/wait.h"

#define ENDING ((struct thread_data *)(intptr_t)-1)

/* The recorder ends the thread in the same round of destructors. See record/host/thread.c. */
enum { LAST_DESTRUCTOR_CALL = 3 };

THREAD_LOCAL struct thread_data *self;

static void at_thread_exit(void *data);

static struct ember_pool pool = {.block_bytes = sizeof(struct thread_data)};
static struct exit_key key = {.destructor = at_thread_exit};

static void at_thread_exit(void *data)
{
    wait_end(); /* The thread may have been cancelled in a wait. */
    if (++self->destructor_calls < LAST_DESTRUCTOR_CALL) {
        exit_key_set(&key, data); /* The program's own destructors may still wait. */
        return;
    }
    self = ENDING;
    atomic_signal_fence(memory_order_seq_cst);
    ember_pool_give(&pool, data);
}

bool self_create(void)
{
    if (self == ENDING)
        return false;
    self = ENDING; /* Keeps out a signal handler, and an allocator's locks. */
    atomic_signal_fence(memory_order_seq_cst);
    struct thread_data *const data = ember_pool_take(&pool);
    if (data == NULL)
        return false;
    memset(data, 0, sizeof *data);
    if (!exit_key_set(&key, data)) {
        ember_pool_give(&pool, data);
        return false;
    }
    atomic_signal_fence(memory_order_seq_cst);
    self = data;
    return true;
}
