#include "runtimes/python/stacks.h"

#include "base/wildcard.h"

/* What a function of the standard library is for. */
enum role {
    ROLE_NATIVE,    /* no Python function */
    ROLE_USER,      /* or a library that is not listed */
    ROLE_LIBRARY,   /* of those, one that is not the user's */
    ROLE_SIGNAL,    /* waits for a signal, for its caller's reasons */
    ROLE_LOCK,      /* takes a lock, for its caller */
    ROLE_JOIN,      /* waits for other threads' or processes' work */
    ROLE_TRANSPORT, /* moves a pool's jobs and results */
    ROLE_WORKER,    /* the loop of a pool's worker, which calls the jobs */
    ROLE_START,     /* calls the target of a new thread or process */
};

#define POOL "*/multiprocessing/pool.py"
#define FUTURES "*/concurrent/futures/*"
#define THREADING "*/threading.py"

/* The first row that matches counts. */
static const struct {
    const char *file, *function;
    enum role role;
} roles[] = {
    {POOL, "worker", ROLE_WORKER},
    {POOL, "*mapstar", ROLE_WORKER},
    {FUTURES, "_worker", ROLE_WORKER},
    {FUTURES, "_process_*", ROLE_WORKER},
    {FUTURES, "_WorkItem.run", ROLE_WORKER},
    {FUTURES, "WorkerContext.run", ROLE_WORKER},
    {THREADING, "Thread.run", ROLE_START},
    {"*/multiprocessing/process.py", "BaseProcess.run", ROLE_START},
    {"*/multiprocessing/*", "*.__init__", ROLE_LIBRARY},
    {"*", "<module>", ROLE_LIBRARY},

    {THREADING, "Semaphore.acquire", ROLE_LOCK},
    {THREADING, "*.__enter__", ROLE_LOCK},
    {THREADING, "_RLock.*", ROLE_LOCK},
    {"*/multiprocessing/synchronize.py", "*.__enter__", ROLE_LOCK},
    {THREADING, "Barrier.*", ROLE_JOIN},
    {THREADING, "Thread.join", ROLE_JOIN},
    {THREADING, "_shutdown", ROLE_JOIN},
    {"*/multiprocessing/synchronize.py", "Barrier.*", ROLE_JOIN},
    {"*/multiprocessing/process.py", "BaseProcess.join", ROLE_JOIN},
    {"*/queue.py", "Queue.join", ROLE_JOIN},
    {THREADING, "*", ROLE_SIGNAL},
    {"*/queue.py", "*", ROLE_SIGNAL},
    {"*/multiprocessing/synchronize.py", "*", ROLE_SIGNAL},

    {POOL, "*", ROLE_TRANSPORT},
    {FUTURES, "*", ROLE_TRANSPORT},
    {"*/multiprocessing/queues.py", "*", ROLE_TRANSPORT},
    {"*/multiprocessing/connection.py", "*", ROLE_TRANSPORT},
    {"*/multiprocessing/reduction.py", "*", ROLE_TRANSPORT},
    {"*/multiprocessing/managers.py", "BaseProxy._callmethod", ROLE_TRANSPORT},
};

/* What one stack says. */
struct reading {
    struct meaning running, asleep, on_futex;
    const char *pool; /* as in struct thread_samples */
};

static enum role role_of(const ember_frame_info *frame)
{
    if (!g_str_has_suffix(frame->file, ".py") && frame->file[0] != '<')
        return frame->system ? ROLE_NATIVE : ROLE_USER;
    if (!frame->system)
        return ROLE_USER;
    for (size_t i = 0; i < G_N_ELEMENTS(roles); i++)
        if (wildcard_matches(roles[i].function, frame->name) &&
            wildcard_matches(roles[i].file, frame->file))
            return roles[i].role;
    return ROLE_LIBRARY;
}

/* Whether a native frame is one that lies between a lock's acquire() and the kernel. Any other,
 * such as that of SimpleQueue.get() or of a numerical library's pool, waits for something else. */
static bool may_take_lock(const ember_frame_info *frame)
{
    static const char *const modules[] = {"*/libc.so*",           "*/libc-2*",
                                          "*/libpthread*",        "*/libemberline*",
                                          "*/_multiprocessing.*", NULL};
    return wildcard_matches_any(modules, frame->module);
}

/* The library's frames inside the user's innermost one say what the thread is doing. The outermost
 * of them knows best: a queue's own lock is a part of the queue. */
static struct reading read_innermost(const ember_trace *trace, uint32_t stack)
{
    static const struct meaning idle = {.is_idle = true}, locked = {.loss = LOSS_LOCK}, none = {0};
    struct reading reading = {0};
    bool is_bare_call = true; /* so far, nothing but what a lock's own method would show */
    for (const ember_stack_info *at = ember_trace_stack(trace, stack); at->depth > 0;
         at = ember_trace_stack(trace, at->caller)) {
        const enum role role = role_of(at->frame);
        if (role == ROLE_NATIVE) {
            is_bare_call &= may_take_lock(at->frame);
            continue;
        }
        if (role == ROLE_LOCK || (is_bare_call && (role == ROLE_USER || role == ROLE_LIBRARY) &&
                                  g_str_has_suffix(at->frame->file, ".py")))
            reading.on_futex = locked;
        else if (role == ROLE_SIGNAL)
            reading.on_futex = none;
        else if (role == ROLE_JOIN || role == ROLE_TRANSPORT)
            reading.on_futex = reading.asleep = idle;
        else if (role == ROLE_WORKER && !meaning_is_set(reading.on_futex) &&
                 strstr(at->frame->name, "worker") != NULL)
            reading.on_futex = idle;
        if (role == ROLE_TRANSPORT)
            reading.running.loss = LOSS_PASSING_JOBS;
        if (role == ROLE_USER || role == ROLE_WORKER || role == ROLE_START)
            break;
        is_bare_call = false;
    }
    return reading;
}

/* A forked process still has its parent's frames, outside the start of its own target. */
static const char *find_pool(const ember_trace *trace, uint32_t stack)
{
    const char *target = NULL;
    for (const ember_stack_info *at = ember_trace_stack(trace, stack); at->depth > 0;
         at = ember_trace_stack(trace, at->caller)) {
        const enum role role = role_of(at->frame);
        if (role == ROLE_START)
            return target;
        if (role != ROLE_NATIVE)
            target = role == ROLE_USER || role == ROLE_WORKER ? at->frame->name : NULL;
    }
    return NULL;
}

static const struct reading *reading_of(GHashTable *readings, const ember_trace *trace,
                                        uint32_t stack)
{
    struct reading *reading = g_hash_table_lookup(readings, GUINT_TO_POINTER(stack));
    if (reading == NULL) {
        reading = g_new(struct reading, 1);
        *reading = read_innermost(trace, stack);
        reading->pool = find_pool(trace, stack);
        g_hash_table_insert(readings, GUINT_TO_POINTER(stack), reading);
    }
    return reading;
}

/* The first thread of the process that started a pool's worker, or of the process itself. */
static const struct thread_samples *find_submitter(const struct samples *samples, uint32_t process)
{
    const struct trace_metadata *metadata = samples->metadata;
    const struct thread_samples *first = &samples->threads[metadata_main_thread(metadata, process)];
    for (uint32_t i = 0; first->pool != NULL && i < metadata->process_count; i++)
        if (metadata->processes[i].pid == metadata->processes[process].parent &&
            !metadata->processes[i].replaced && metadata->processes[i].info->thread_count > 0)
            return &samples->threads[metadata_main_thread(metadata, i)];
    return first;
}

/* The cost of passing jobs belongs to the line that submits them or takes their results. */
static void blame_submitter(struct thread_sample *sample, const struct thread_samples *submitter)
{
    const struct thread_sample *nearest = NULL;
    const struct sample_list *const lists[] = {&submitter->running, &submitter->asleep};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        const uint32_t next = sample_list_after(lists[i], sample->time_ns - 1);
        if (next < lists[i]->count &&
            (nearest == NULL || lists[i]->items[next].time_ns < nearest->time_ns))
            nearest = &lists[i]->items[next];
    }
    if (nearest != NULL && nearest->user_stack != 0)
        sample->stack = sample->user_stack = nearest->user_stack;
}

static void judge_list(struct thread_samples *thread, const struct sample_list *list,
                       GHashTable *readings, const ember_trace *trace)
{
    for (struct thread_sample *sample = list->items; sample < list->items + list->count; sample++) {
        const struct reading *reading = reading_of(readings, trace, sample->stack);
        if (thread->pool == NULL)
            thread->pool = reading->pool;
        if (!meaning_is_set(sample->meaning))
            sample->meaning = sample->state != EMBER_SAMPLE_ASLEEP      ? reading->running
                              : g_str_has_prefix(sample->call, "futex") ? reading->on_futex
                                                                        : reading->asleep;
    }
}

static bool is_starting(const ember_trace *trace, const struct thread_sample *sample)
{
    const ember_stack_info *at = ember_trace_stack(trace, sample->stack);
    const uint32_t users_depth = ember_trace_stack(trace, sample->user_stack)->depth;
    while (at->depth > users_depth && !g_str_has_prefix(at->frame->file, "<frozen importlib"))
        at = ember_trace_stack(trace, at->caller);
    return users_depth == 0 || at->depth > users_depth;
}

/* The imports end with the last sample in one, before the first in the user's own work. */
static void find_end_of_imports(struct thread_samples *thread, const ember_trace *trace)
{
    const struct sample_list *list = &thread->running;
    size_t count = 0;
    while (count < list->count && is_starting(trace, &list->items[count]))
        count++;
    while (count > 0 && list->items[count - 1].user_stack == 0)
        count--;
    if (count > 0 && thread->pool == NULL)
        thread->imported_ns = list->items[count - 1].time_ns;
}

void python_judge_samples(struct samples *samples, uint32_t process)
{
    const ember_trace *trace = samples->metadata->trace;
    const ember_process_info *info = samples->metadata->processes[process].info;
    struct thread_samples *const first = &samples->threads[info->first_thread];
    g_autoptr(GHashTable) readings = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (struct thread_samples *thread = first; thread < first + info->thread_count; thread++) {
        judge_list(thread, &thread->running, readings, trace);
        judge_list(thread, &thread->asleep, readings, trace);
    }

    find_end_of_imports(&samples->threads[metadata_main_thread(samples->metadata, process)], trace);

    const struct thread_samples *submitter = NULL;
    for (struct thread_samples *thread = first; thread < first + info->thread_count; thread++) {
        for (size_t i = 0; i < thread->running.count; i++) {
            struct thread_sample *sample = &thread->running.items[i];
            /* A thread of the user's that sends or receives has its own line. */
            if (sample->meaning.loss != LOSS_PASSING_JOBS ||
                (sample->user_stack != 0 &&
                 (thread->pool == NULL || !strstr(thread->pool, "worker"))))
                continue;
            if (submitter == NULL)
                submitter = find_submitter(samples, process);
            blame_submitter(sample, submitter);
        }
    }
}
