/* The numerical libraries that start threads of their own, as those under NumPy and SciPy do. */
#include "runtimes/runtime.h"

static const struct {
    const char *name, *module_part, *variable;
} libraries[] = {
    {"OpenBLAS", "openblas", "OPENBLAS_NUM_THREADS"},
    {"MKL", "/libmkl_", "MKL_NUM_THREADS"},
    {"BLIS", "/libblis", "BLIS_NUM_THREADS"},
};

/* Returns the index of the process's library, or the count. */
static size_t find_library(const struct process_metadata *process)
{
    size_t i = 0;
    while (i < G_N_ELEMENTS(libraries) && !runtime_is_declared(process, libraries[i].name))
        i++;
    return i;
}

static bool detect(const struct process_metadata *process)
{
    return find_library(process) < G_N_ELEMENTS(libraries);
}

static bool is_in_library(const ember_frame_info *frame)
{
    for (size_t i = 0; i < G_N_ELEMENTS(libraries); i++)
        if (strstr(frame->module, libraries[i].module_part) != NULL)
            return true;
    return false;
}

/* What a stack has to do with the library. The library is often stripped, so this needs no name of
 * its own functions. */
struct library_use {
    bool is_inside;
    bool is_worker; /* the library started the thread */
    bool is_spinning;
};

static struct library_use read_stack(const ember_trace *trace, uint32_t stack)
{
    enum { THREAD_START_FRAMES = 2 };
    struct library_use use = {0};
    for (const ember_stack_info *at = ember_trace_stack(trace, stack); at->depth > 0;
         at = ember_trace_stack(trace, at->caller)) {
        const char *name = at->frame->name;
        if (is_in_library(at->frame)) {
            /* A worker's outermost function only waits for a job, and calls it. */
            const ember_stack_info *caller = ember_trace_stack(trace, at->caller);
            use.is_worker = caller->depth > 0 && caller->depth <= THREAD_START_FRAMES &&
                            at->unwind == EMBER_UNWIND_WHOLE;
            use.is_spinning |=
                (use.is_worker && !use.is_inside) || g_str_has_prefix(name, "exec_blas_async_wait");
            use.is_inside = true;
        } else if (!use.is_inside) {
            use.is_spinning |= strstr(name, "sched_yield") != NULL;
        }
    }
    use.is_spinning &= use.is_inside;
    return use;
}

struct library_thread {
    struct interval inside; /* from its first sample in the library to its last */
    uint32_t thread;
    bool is_worker;
};

static void judge_thread(struct samples *samples, uint32_t thread, GArray *users)
{
    const struct sample_list *list = &samples->threads[thread].running;
    struct library_thread user = {{-1, -1}, thread, false};
    for (struct thread_sample *sample = list->items; sample < list->items + list->count; sample++) {
        const struct library_use use = read_stack(samples->metadata->trace, sample->stack);
        if (use.is_spinning)
            sample->meaning = (struct meaning){.is_idle = true};
        if (use.is_inside)
            user.inside = (struct interval){
                user.inside.from_ns < 0 ? sample->time_ns : user.inside.from_ns, sample->time_ns};
        user.is_worker |= use.is_worker;
    }
    if (user.inside.from_ns >= 0)
        g_array_append_val(users, user);
}

/* The program's threads that call the library at the same time as another does. */
static bool has_rival(const GArray *users, const struct library_thread *user)
{
    const struct library_thread *all = (const struct library_thread *)users->data;
    for (const struct library_thread *other = all; other < all + users->len; other++)
        if (other != user && !other->is_worker && other->inside.from_ns < user->inside.to_ns &&
            user->inside.from_ns < other->inside.to_ns)
            return true;
    return false;
}

/* The library's workers help only inside its calls. So cores that wait for a lone caller wait for
 * serial code. With several callers there is a thread too many for each CPU, and cores that seem
 * to wait are held by threads that spin for one that has no CPU. */
static void judge(struct samples *samples, uint32_t process)
{
    const struct trace_metadata *metadata = samples->metadata;
    for (uint32_t i = 0; i < process; i++)
        if (detect(&metadata->processes[i]))
            return; /* all the processes were judged together with the first */
    g_autoptr(GArray) users = g_array_new(FALSE, FALSE, sizeof(struct library_thread));
    for (uint32_t i = 0; i < metadata->thread_count; i++)
        if (detect(&metadata->processes[ember_trace_thread(metadata->trace, i)->process]))
            judge_thread(samples, i, users);

    const struct library_thread *all = (const struct library_thread *)users->data;
    g_autofree bool *has_workers = g_new0(bool, metadata->process_count);
    g_autofree bool *is_crowded = g_new0(bool, metadata->process_count);
    for (uint32_t i = 0; i < users->len; i++) {
        const uint32_t own = ember_trace_thread(metadata->trace, all[i].thread)->process;
        has_workers[own] |= all[i].is_worker;
        is_crowded[own] |= !all[i].is_worker && has_rival(users, &all[i]);
    }
    for (uint32_t i = 0; i < users->len; i++) {
        const uint32_t own = ember_trace_thread(metadata->trace, all[i].thread)->process;
        struct thread_samples *thread = &samples->threads[all[i].thread];
        if (has_workers[own] && is_crowded[own])
            thread->awaited_loss = LOSS_OVERSUBSCRIBED;
        else if (has_workers[own] && !all[i].is_worker && thread->pool == NULL)
            thread->awaited_loss = LOSS_SERIAL_INSIDE;
    }
}

static char *advise(const struct explanation *explanation, const struct finding *finding)
{
    if (finding->kind != LOSS_OVERSUBSCRIBED)
        return NULL;
    const size_t i = find_library(&explanation->metadata->processes[finding->process]);
    return g_strdup_printf(
        "%s starts a thread for each CPU in every process, on top of the program's own. Fewer "
        "threads may be faster: try %s=1, which `emberline tune` can measure.",
        libraries[i].name, libraries[i].variable);
}

static const struct setting settings[] = {
    {FOR_CAUSE(PREEMPTED) | FOR_CAUSE(OVERHEAD),
     "OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1 BLIS_NUM_THREADS=1"},
    {0},
};

const struct runtime blas_runtime = {
    .name = "BLAS",
    .detect = detect,
    .judge = judge,
    .advise = advise,
    .settings = settings,
};
