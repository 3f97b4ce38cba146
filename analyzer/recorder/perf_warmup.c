#include "recorder/perf_warmup.h"

#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/common/system.h"
#include "record/drain/switches.h"
#include "recorder/thread.h"

enum { CHILD_STACK_BYTES = 64 * 1024 };

/* clone(), by the name that ThreadSanitizer does not take for a fork. */
int __clone(int (*function)(void *), void *stack, int flags, void *argument, ...);

static atomic_bool is_warm;

/* The request stays mapped, and so keeps the kernel ready for more. */
static int make_request(void *unused)
{
    (void)unused;
    static struct ember_switches request;
    closefrom(0);
    return !ember_switches_open(&request, ember_tid());
}

/* The child shares our memory, which spares the time to copy and free it. Only this thread waits.
 * The child has no exit signal, which tells it from the program's processes. */
static void *warm_up(void *unused)
{
    /* If the terminal stopped the child, this thread could not stop, and nor would the job. */
    ember_block_signals(NULL);
    _Alignas(16) char stack[CHILD_STACK_BYTES];
    const pid_t child = __clone(make_request, stack + sizeof stack, CLONE_VM | CLONE_VFORK, NULL);
    atomic_store(&is_warm, true);
    if (child > 0)
        waitpid(child, NULL, (int)__WCLONE);
    return unused;
}

const atomic_bool *perf_warmup_start(void)
{
    pthread_t thread;
    if (recorder_thread_start(&thread, "perf-warmup", warm_up, NULL) == 0)
        pthread_detach(thread);
    else
        atomic_store(&is_warm, true);
    return &is_warm;
}
