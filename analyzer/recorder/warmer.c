#include "recorder/warmer.h"

#include <glib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/common/system.h"
#include "record/drain/switches.h"

static atomic_bool is_warm;

/* The child shares our memory, which spares the program the time to copy and free it. The request
 * stays mapped there, and so keeps the kernel ready for more. Only this thread waits. */
static void *warm_up(void *unused)
{
    static struct ember_switches request;
    /* If the terminal stopped the child, this thread could not stop, and nor would the job. */
    ember_block_signals(NULL);
    const pid_t child = vfork();
    if (child == 0) {
        /* NOLINTBEGIN(clang-analyzer-unix.Vfork): these are bare system calls */
        closefrom(0);
        _exit(!ember_switches_open(&request, ember_tid()));
        /* NOLINTEND(clang-analyzer-unix.Vfork) */
    }
    atomic_store(&is_warm, true);
    if (child > 0)
        waitpid(child, NULL, 0);
    return unused;
}

const atomic_bool *warmer_start(void)
{
    GThread *const thread = g_thread_try_new("warmer", warm_up, NULL, NULL);
    if (thread != NULL)
        g_thread_unref(thread);
    else
        atomic_store(&is_warm, true);
    return &is_warm;
}
