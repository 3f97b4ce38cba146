/* The C library takes its own locks with inline code that no wrapper sees, and Debian's copy has no
 * names for its inner functions. So such a lock is told by what happens inside the library: a futex
 * call, or a fight over a cache line. The function that the program called gives it a name. */
#include "analysis/explain/hidden.h"

static bool is_in_module(const ember_frame_info *frame, const char *prefix)
{
    const char *slash = strrchr(frame->module, '/');
    return g_str_has_prefix(slash != NULL ? slash + 1 : frame->module, prefix);
}

/* A static program has the library in it, where it is the code that has no lines. */
static bool is_in_c_library(const ember_frame_info *frame, bool is_static)
{
    return is_in_module(frame, "libc.so") || is_in_module(frame, "libc-2.") ||
           is_in_module(frame, "libpthread") || is_in_module(frame, "libemberline") ||
           (is_static && frame->line == 0);
}

/* A thread starts in the C library, so in a static program all of a stack is in one module. */
static bool is_static(const struct samples *samples, const struct thread_sample *sample)
{
    const ember_trace *trace = samples->metadata->trace;
    const ember_stack_info *info = ember_trace_stack(trace, sample->user_stack);
    if (info->depth == 0 || info->frame->line == 0)
        return false;
    const char *module = info->frame->module;
    while (info->depth > 1)
        info = ember_trace_stack(trace, info->caller);
    return info->frame->line == 0 && strcmp(info->frame->module, module) == 0 &&
           info->unwind == EMBER_UNWIND_WHOLE;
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

const ember_frame_info *c_library_entry(const struct samples *samples,
                                        const struct thread_sample *sample)
{
    const ember_frame_info *entry = NULL;
    const ember_stack_info *info = ember_trace_stack(samples->metadata->trace, sample->stack);
    for (; info->depth > 0 && is_in_c_library(info->frame, false);
         info = ember_trace_stack(samples->metadata->trace, info->caller))
        entry = is_in_module(info->frame, "libemberline") ? entry : info->frame;
    return entry != NULL ? entry : library_entry(samples, sample);
}

static const char *entry_name(const struct samples *samples, const struct thread_sample *sample)
{
    const ember_frame_info *entry = library_entry(samples, sample);
    return entry != NULL ? entry->name : "";
}

static bool is_in_scheduler(const ember_frame_info *frame)
{
    return is_in_module(frame, "libgomp") || is_in_module(frame, "libomp") ||
           is_in_module(frame, "libiomp") || is_in_module(frame, "libtbb.") ||
           g_str_has_prefix(frame->name, "gomp_") || g_str_has_prefix(frame->name, "GOMP_") ||
           g_str_has_prefix(frame->name, "__kmp");
}

enum library_call {
    CALL_ELSEWHERE,
    CALL_TO_LOCK,       /* one of the program's own locks */
    CALL_TO_WAIT,       /* or to wake another thread, or to record an event */
    CALL_TO_SCHEDULE,   /* a runtime hands out work */
    CALL_WITH_OWN_LOCK, /* any other function of the C library */
};

static enum library_call kind_of_call(const struct samples *samples,
                                      const struct thread_sample *sample)
{
    static const char *const locks[] = {"pthread_mutex_", "pthread_rwlock_", "pthread_spin_",
                                        "mtx_", NULL};
    static const char *const waits[] = {"pthread_", "sem_", "cnd_", "thrd_",
                                        "syscall",  "aio_", NULL};
    static const char *const runtime_locks[] = {"critical", "_lock", "GOMP_atomic", NULL};
    const ember_stack_info *info = ember_trace_stack(samples->metadata->trace, sample->stack);
    if (info->depth == 0)
        return CALL_ELSEWHERE;
    if (is_in_scheduler(info->frame)) {
        const char *name = entry_name(samples, sample);
        return name_has_word(name, runtime_locks) ? CALL_TO_LOCK
               : strstr(name, "atomic") != NULL   ? CALL_ELSEWHERE
                                                  : CALL_TO_SCHEDULE;
    }
    const bool is_in_static = is_static(samples, sample);
    const ember_frame_info *outermost = NULL;
    for (; info->depth > 0 && is_in_c_library(info->frame, is_in_static);
         info = ember_trace_stack(samples->metadata->trace, info->caller)) {
        outermost = info->frame;
        if (name_has_word(outermost->name, locks))
            return CALL_TO_LOCK;
        if (name_has_word(outermost->name, waits))
            return CALL_TO_WAIT;
    }
    if (outermost == NULL)
        return CALL_ELSEWHERE;
    /* Without a caller it is the library's own thread, or its code that starts and ends one. */
    if (info->depth == 0 || is_in_module(outermost, "libemberline"))
        return CALL_TO_WAIT;
    /* pthread_mutex_unlock() jumps to a function that has no name, and so leaves the stack. */
    return strstr(outermost->name, "+0x") != NULL ? CALL_TO_LOCK : CALL_WITH_OWN_LOCK;
}

bool library_call_locks(const struct samples *samples, const struct thread_sample *sample)
{
    return kind_of_call(samples, sample) == CALL_TO_LOCK;
}

/* A loop round pthread_mutex_trylock() is the program's own spin, and leaves no wait. */
static bool keeps_trying(const struct samples *samples, const struct thread_sample *sample)
{
    const ember_frame_info *entry = library_entry(samples, sample);
    return sample->meaning.loss == LOSS_SPIN_LOCK &&
           (entry == NULL || strstr(entry->name, "try") != NULL);
}

static bool is_at_lock(const struct thread_sample *sample)
{
    return sample->meaning.loss == LOSS_SPIN_LOCK || strcmp(sample->call, "futex") == 0 ||
           (sample->is_fought_over && sample->access == EMBER_MEMORY_ATOMIC);
}

void library_locks_mark(const struct process_samples *process)
{
    /* A function such as rand_r() has no lock, and any fight in it is over the caller's data. */
    g_autoptr(GHashTable) with_locks = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < process->count; i++)
        if (is_at_lock(process->items[i]))
            g_hash_table_add(with_locks, (void *)entry_name(process->all, process->items[i]));

    for (size_t i = 0; i < process->count; i++) {
        struct thread_sample *sample = process->items[i];
        const bool is_in_futex = strcmp(sample->call, "futex") == 0;
        if (sample->meaning.loss != LOSS_SPIN_LOCK &&
            (meaning_is_set(sample->meaning) || !(sample->is_fought_over || is_in_futex)))
            continue;
        const enum library_call kind = kind_of_call(process->all, sample);
        if (kind == CALL_WITH_OWN_LOCK &&
            g_hash_table_contains(with_locks, entry_name(process->all, sample)))
            sample->meaning.loss = LOSS_LIBRARY_LOCK;
        else if (kind == CALL_TO_LOCK && !keeps_trying(process->all, sample))
            sample->meaning.loss = LOSS_LOCK;
        else if (kind == CALL_TO_SCHEDULE && sample->is_fought_over)
            sample->meaning.loss = LOSS_SCHEDULING;
        else if (kind == CALL_TO_WAIT)
            sample->is_fought_over = false;
        /* The sleeps on such a lock are so short that a thread may never be seen in one. */
        if (kind == CALL_WITH_OWN_LOCK && is_in_futex)
            process->all->threads[sample->thread].about_to_sleep = sample;
    }
}
