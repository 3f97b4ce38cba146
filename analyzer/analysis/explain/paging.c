/* Paging is the time that it takes to give memory back to the kernel and to fault it in again.
 *
 * A fault that adds nothing to a process's peak may also be a copy after a fork, or the first touch
 * of memory that takes the place of some that is gone for good. So such faults count only in a
 * process that is seen to go round: to fault, release, and fault again, several times. */
#include "analysis/explain/hidden.h"

enum { LEAST_ROUNDS = 3 };

/* An array that grows by doubling goes round too, but most of its faults add to the peak. */
#define LEAST_REFAULT_SHARE 0.6

/* The same calls, such as brk(), both take memory and give it back. Their callers tell which. */
static enum paging_step step_by_callers(const struct samples *samples,
                                        const struct thread_sample *sample)
{
    static const char *const releases[] = {"free", "delete", "dealloc", "trim", "unmap", NULL};
    static const char *const allocations[] = {"alloc",    "memalign", "operator new", "mmap",
                                              "::vector", "::resize", "::from_elem",  NULL};
    enum paging_step step = PAGING_NONE;
    for (uint32_t at = sample->stack; at != sample->user_stack;) {
        const ember_stack_info *info = ember_trace_stack(samples->metadata->trace, at);
        if (info->depth == 0)
            break;
        if (name_has_word(info->frame->name, releases))
            return PAGING_RELEASES;
        if (name_has_word(info->frame->name, allocations))
            step = PAGING_ALLOCATES;
        at = info->caller;
    }
    return step;
}

enum paging_step paging_step_of(const struct samples *samples, const struct thread_sample *sample)
{
    static const char *const releasing_calls[] = {"munmap", "madvise", NULL};
    static const char *const other_calls[] = {"brk", "mmap", "mremap", "mprotect", NULL};
    if (sample->is_refault)
        return step_by_callers(samples, sample) == PAGING_ALLOCATES ? PAGING_ALLOCATES
                                                                    : PAGING_FAULTS;
    if (sample->call[0] == '\0')
        return PAGING_NONE;
    if (g_strv_contains(releasing_calls, sample->call))
        return PAGING_RELEASES;
    if (!g_strv_contains(other_calls, sample->call))
        return PAGING_NONE;
    /* To take memory is quick, so a sample that cannot be placed is more likely a release. */
    const enum paging_step step = step_by_callers(samples, sample);
    return step != PAGING_NONE                ? step
           : strcmp(sample->call, "brk") == 0 ? PAGING_RELEASES
                                              : PAGING_ALLOCATES;
}

static bool do_refaults_prevail(const struct process_samples *process, size_t first, size_t last)
{
    double faults = 0, refaults = 0;
    for (size_t i = first; i <= last; i++) {
        faults += process->items[i]->state == EMBER_SAMPLE_FAULT;
        refaults += process->items[i]->is_refault;
    }
    return refaults >= LEAST_REFAULT_SHARE * faults;
}

/* A fault sleeps while another thread changes the map of memory, and is then in no call. */
static bool sleeps_in_fault(const struct thread_sample *sample)
{
    return sample->state == EMBER_SAMPLE_ASLEEP && sample->call[0] == '\0' && sample->stack != 0;
}

void paging_mark(const struct process_samples *process)
{
    uint32_t rounds = 0;
    size_t first = 0, last = 0; /* the releases that end the first round and the last */
    bool has_faulted = false;
    for (size_t i = 0; i < process->count; i++) {
        has_faulted |= process->items[i]->is_refault;
        if (has_faulted && paging_step_of(process->all, process->items[i]) == PAGING_RELEASES) {
            first = rounds++ == 0 ? i : first;
            last = i;
            has_faulted = false;
        }
    }
    if (rounds < LEAST_ROUNDS || !do_refaults_prevail(process, first, last))
        return;

    /* Releases are seldom sampled, so the rounds may go on for some way beyond those that were. */
    const size_t margin = 3 * (last - first) / (rounds - 1);
    for (size_t i = first - MIN(first, margin); i < process->count && i <= last + margin; i++) {
        struct thread_sample *sample = process->items[i];
        if (meaning_is_set(sample->meaning) ||
            (paging_step_of(process->all, sample) == PAGING_NONE && !sleeps_in_fault(sample)))
            continue;
        sample->meaning.loss = LOSS_PAGING;
        if (process->all->threads[sample->thread].about_to_sleep == NULL)
            process->all->threads[sample->thread].about_to_sleep = sample;
    }
}
