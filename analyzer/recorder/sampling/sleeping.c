#include "recorder/sampling/sleeping.h"

#include <sys/syscall.h>

#include "recorder/sampling/calls.h"
#include "recorder/sampling/repair.h"

static bool is_fragile(const struct sleep *sleep)
{
    return (call_describe(sleep->call).flags & CALL_IS_FRAGILE) != 0;
}

/* A stall has events of its own, and the wait for the drain at exit is none of the program's. */
static bool waits_for_record(const struct backtrace *backtrace)
{
    uint32_t i = 0;
    while (i + 1 < backtrace->count && backtrace->frames[i]->file->is_system &&
           !backtrace->frames[i]->file->is_preload)
        i++;
    return i < backtrace->count && backtrace->frames[i]->file->is_recorder;
}

bool sleeping_look(struct ember_sampled_thread *thread)
{
    struct sampled_process *const process = thread->process;
    const uint32_t tid = thread->files.tid;
    struct snapshot snapshot;
    struct sleep sleep = {0};
    struct program_traits traits;
    if (!task_files_read_sleep(&thread->files, &snapshot, sleep.arguments) ||
        !address_space_traits(process->space, tid, &traits) || traits.is_foreign)
        return false;
    repair_hide_detour(tid, &snapshot.registers);
    struct stack_memory stack;
    stack_memory_init_live(&stack, tid);
    struct backtrace *const backtrace = interpreter_add_frames(
        thread, &snapshot, address_space_unwind(process->space, tid, &snapshot.registers, &stack));

    /* If the thread has run meanwhile, its stack changed as it was read. */
    struct task_times times;
    if (waits_for_record(backtrace) || !task_files_read_times(&thread->files, &times) ||
        times.timeslices != thread->times.timeslices) {
        backtrace_unref(backtrace);
        return false;
    }
    if (snapshot.call == SYS_restart_syscall && thread->interrupted_call != NO_CALL)
        snapshot.call = thread->interrupted_call;
    sleep.backtrace = backtrace;
    sleep.call = snapshot.call;
    thread->sleep = sleep;
    process->fragile_sleepers += is_fragile(&thread->sleep);
    return true;
}

void sleeping_forget(struct ember_sampled_thread *thread)
{
    if (thread->sleep.backtrace == NULL)
        return;
    thread->process->fragile_sleepers -= is_fragile(&thread->sleep);
    g_clear_pointer(&thread->sleep.backtrace, backtrace_unref);
}
