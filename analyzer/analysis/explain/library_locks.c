/* The C library takes its own locks with inline code that no wrapper sees, and Debian's copy has no
 * names for its inner functions. So such a lock is told by what happens inside the library: a futex
 * call, or a fight over a cache line. The function that the program called gives it a name. */
#include "analysis/explain/hidden.h"

static bool is_in_module(const ember_frame_info *frame, const char *prefix)
{
    const char *slash = strrchr(frame->module, '/');
    return g_str_has_prefix(slash != NULL ? slash + 1 : frame->module, prefix);
}

/* In a static program the library's frames are those without a line, below its own lock code. */
static bool is_in_c_library(const ember_frame_info *frame, bool is_below_lock)
{
    return is_in_module(frame, "libc.so") || is_in_module(frame, "libc-2.") ||
           is_in_module(frame, "libpthread") || is_in_module(frame, "libemberline") ||
           (is_below_lock && frame->line == 0);
}

const ember_frame_info *library_entry(const struct samples *samples,
                                      const struct thread_sample *sample)
{
    const ember_frame_info *entry = NULL;
    for (uint32_t at = sample->stack; at != sample->user_stack && sample->user_stack != 0;) {
        const ember_stack_info *info = ember_trace_stack(samples->metadata->trace, at);
        if (info->frame->line == 0 && !is_in_module(info->frame, "libemberline"))
            entry = info->frame;
        at = info->caller;
    }
    return entry;
}

enum library_call { CALL_ELSEWHERE, CALL_TO_LOCK, CALL_TO_WAIT, CALL_WITH_OWN_LOCK };

static enum library_call kind_of_call(const struct samples *samples,
                                      const struct thread_sample *sample)
{
    static const char *const locks[] = {"pthread_mutex_", "pthread_rwlock_", "pthread_spin_",
                                        "mtx_", NULL};
    static const char *const waits[] = {"pthread_", "sem_", "cnd_", "thrd_",
                                        "syscall",  "aio_", "exit", NULL};
    const ember_stack_info *info = ember_trace_stack(samples->metadata->trace, sample->stack);
    const bool is_below_lock =
        info->depth > 0 && g_str_has_prefix(info->frame->name, "__lll_lock_");
    enum library_call kind = CALL_ELSEWHERE;
    for (; info->depth > 0 && is_in_c_library(info->frame, is_below_lock);
         info = ember_trace_stack(samples->metadata->trace, info->caller)) {
        const char *name = info->frame->name + strspn(info->frame->name, "_");
        for (const char *const *prefix = locks; *prefix != NULL; prefix++)
            if (g_str_has_prefix(name, *prefix))
                return CALL_TO_LOCK;
        for (const char *const *prefix = waits; *prefix != NULL; prefix++)
            if (g_str_has_prefix(name, *prefix))
                return CALL_TO_WAIT;
        if (!is_in_module(info->frame, "libemberline"))
            kind = CALL_WITH_OWN_LOCK;
    }
    /* Without a caller it is the library's own thread, or its code that starts and ends one. */
    return info->depth > 0 ? kind : CALL_ELSEWHERE;
}

void library_locks_mark(const struct process_samples *process)
{
    for (size_t i = 0; i < process->count; i++) {
        struct thread_sample *sample = process->items[i];
        if (meaning_is_set(sample->meaning) ||
            !(sample->is_fought_over || sample->spin == EMBER_SPIN_LOCK ||
              strcmp(sample->call, "futex") == 0))
            continue;
        const enum library_call kind = kind_of_call(process->all, sample);
        if (kind == CALL_WITH_OWN_LOCK)
            sample->meaning.loss = LOSS_LIBRARY_LOCK;
        else if (kind == CALL_TO_LOCK)
            sample->meaning.loss = LOSS_LOCK;
    }
}
