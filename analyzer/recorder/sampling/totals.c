#include "recorder/sampling/totals.h"

#include "record/common/system.h"

enum { NOT_COUNTED = -1 };

/* A thread switches often if it has had this many timeslices, and shorter ones than this. */
enum { MANY_TIMESLICES = 32, SHORT_TIMESLICE_NS = 200000 };

/* The kernel's count of system time is itself sampled, so the stops may exceed it a little. What an
 * earlier phase has left over must not pay for a later one. */
#define SYSTEM_MARGIN 1.125
#define MOST_OWED_SYSTEM_NS (60 * EMBER_MS)

/* The faults of a thread that had run no longer than this are all taken as new. */
#define STARTUP_NS EMBER_MS

/* A thread may have run before its samples were to begin: before an exec, or a --delay. */
static void set_baseline(struct ember_sampled_thread *thread, struct task_times times,
                         int64_t now_ns)
{
    const int64_t elapsed_ns = now_ns - thread->visited_ns;
    thread->times = (struct task_times){.cpu_ns = MAX(times.cpu_ns - elapsed_ns, 0),
                                        .ready_ns = times.ready_ns};
    thread->faults = thread->times.cpu_ns > STARTUP_NS ? NOT_COUNTED : 0;
    thread->has_baseline = true;
}

bool totals_read_times(struct ember_sampled_thread *thread, int64_t now_ns)
{
    struct task_times times;
    if (!task_files_read_times(&thread->files, &times))
        return false;
    if (!thread->has_baseline)
        set_baseline(thread, times, now_ns);
    const int64_t cpu_ns = MAX(times.cpu_ns - thread->times.cpu_ns, 0);
    if (cpu_ns > 0 || times.timeslices != thread->times.timeslices) {
        thread->ran_ns = now_ns;
        thread->recent_cpu_ns += cpu_ns - thread->recent_cpu_ns / 16;
        thread->recent_ready_ns +=
            times.ready_ns - thread->times.ready_ns - thread->recent_ready_ns / 16;
    }
    const int64_t timeslices = times.timeslices - thread->times.timeslices;
    thread->switches_often =
        timeslices >= MANY_TIMESLICES && cpu_ns < timeslices * SHORT_TIMESLICE_NS;
    thread->owed_ns += cpu_ns;
    thread->sampler->window_cpu_ns += cpu_ns;
    thread->times = times;
    return true;
}

bool totals_read_stat(struct ember_sampled_thread *thread, struct task_stat *stat,
                      int64_t *new_faults)
{
    if (!task_files_read_stat(&thread->files, stat) || stat->is_exiting)
        return false;
    *new_faults = thread->faults != NOT_COUNTED ? MAX(stat->faults - thread->faults, 0) : 0;
    thread->faults = stat->faults;
    thread->cpu = stat->cpu;
    thread->owed_faults += *new_faults;
    thread->owed_system_ns =
        MIN(thread->owed_system_ns, MOST_OWED_SYSTEM_NS) +
        (int64_t)(SYSTEM_MARGIN * (double)(stat->system_ns - thread->system_ns));
    thread->system_ns = stat->system_ns;
    struct sampled_process *const process = thread->process;
    process->is_own_child = stat->parent == thread->sampler->own_pid;
    if (stat->layout != process->layout) {
        process->layout = stat->layout;
        process->refused_until_ns = 0;
        process->refaults = (struct refaults){0};
        g_clear_pointer(&process->goroutines, goroutines_destroy);
        address_space_forget(process->space);
        interpreter_forget(&process->interpreter);
    }
    refaults_add_reading(&process->refaults, thread->sampler->round_ns, *new_faults,
                         stat->resident_pages);
    return true;
}
