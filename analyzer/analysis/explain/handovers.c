#include "analysis/explain/handovers.h"

#include "base/wildcard.h"

static const char *const functions[] = {
    "*pthread_create*", "*pthread_cond_*", "*pthread_join*",   "*pthread_clockjoin*",
    "*sem_post*",       "*sem_wait*",      "thrd_create",      "cnd_*",
    "*::unpark",        "*futex_wake*",    "GOMP_loop_*_next", "__kmpc_dispatch_next*",
};

/* Whether a stack is in one of those functions, with no code of the user's further in. */
static bool is_handing_over(const ember_trace *trace, const struct thread_sample *sample)
{
    bool found = false;
    for (uint32_t at = sample->stack; at != sample->user_stack;) {
        const ember_stack_info *info = ember_trace_stack(trace, at);
        if (info->depth == 0)
            break;
        /* A lock wakes its waiters in the same way, and that cost is the lock's. */
        if (strstr(info->frame->name, "unlock") != NULL ||
            strstr(info->frame->name, "Mutex") != NULL)
            return false;
        for (size_t i = 0; i < G_N_ELEMENTS(functions) && !found; i++)
            found = wildcard_matches(functions[i], info->frame->name);
        at = info->caller;
    }
    return found;
}

void handovers_mark(struct samples *samples)
{
    enum { NO = 1, YES };
    g_autoptr(GHashTable) answers = g_hash_table_new(NULL, NULL);
    for (uint32_t thread = 0; thread < samples->metadata->thread_count; thread++) {
        const struct sample_list *list = &samples->threads[thread].running;
        for (size_t i = 0; i < list->count; i++) {
            struct thread_sample *sample = &list->items[i];
            if (sample->stack == sample->user_stack || meaning_is_set(sample->meaning))
                continue;
            void *key = GUINT_TO_POINTER(sample->stack);
            uint32_t answer = GPOINTER_TO_UINT(g_hash_table_lookup(answers, key));
            if (answer == 0) {
                answer = is_handing_over(samples->metadata->trace, sample) ? YES : NO;
                g_hash_table_insert(answers, key, GUINT_TO_POINTER(answer));
            }
            if (answer == YES)
                sample->meaning.loss = LOSS_HANDOVER;
        }
    }
}
