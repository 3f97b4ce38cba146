/* What each thread is for: work, or only to help. A thread that runs is for work. One that hardly
 * runs is judged by what it waits for, and by the threads that were made like it. */
#include "base/wildcard.h"
#include "model/interpreter.h"

/* A thread hardly runs if it does so for less than this share of its life. On a busy machine it
 * may also wait for a CPU, for much longer. */
#define LEAST_RUNNING_SHARE 0.01
#define LEAST_PREEMPTED_SHARE 0.1

/* A thread waits for its workers at once if it first runs for under this share of the wait. */
#define MOST_BESIDE_SHARE 0.1

/* A wait on a condition stands in for a join only if it is this share of the thread's life. */
#define LEAST_JOIN_SHARE 0.01

/* Names of runtimes' own threads, which may be busy but never run the program's work. */
static const char *const service_names[] = {
    "gmain", "gdbus", "jemalloc_bg_thd",
    /* HotSpot's, as the kernel cuts them */
    "VM Thread", "VM Periodic Tas*", "C? CompilerThre*", "JVMCI*", "GC Thread#*", "G1 *",
    "ZWorker*", "ZDriver*", "ZDirector", "ZStat", "ZUn*", "RuntimeWorker#*", "Shenandoah *",
    "Reference Handl*", "Finalizer", "Signal Dispatch*", "Service Thread", "Monitor Deflati*",
    "Sweeper thread", "Notification Th*", "Common-Cleaner", "StringDedup*", "Attach Listener",
    /* Node's */
    "V8Worker", "DelayedTaskSche*", "SignalInspector", NULL};

/* The functions that start such threads where they have no names. */
static const char *const service_starters[] = {"node::WorkerThreadsTaskRunner::*",
                                               "node::inspector::*", NULL};

struct thread_history {
    int64_t life_ns;
    int64_t ran_ns, preempted_ns;
    int64_t starved_ns; /* in waits that only a thread with work to do has */
    int64_t joined_ns;  /* in waits for other threads' work */
    int64_t beside_ns;  /* running between its handing that work out and those waits */
    int64_t since_ns;   /* running since it last joined, or else since it then handed out work */
    bool has_posted;
};

/* A world stop counts as running only for a thread that takes part in collections. */
static int64_t running_ns(const struct model_thread *thread)
{
    const int64_t *state_ns = thread->state_ns;
    return state_ns[STATE_RUNNING] + state_ns[STATE_OVERHEAD] + state_ns[STATE_TRACING] +
           state_ns[STATE_UNKNOWN] +
           ((thread->info->types & EMBER_BIT(GC_BEGIN)) != 0 ? state_ns[STATE_GC] : 0);
}

static bool has_run(const struct thread_history *history)
{
    return (double)history->ran_ns >= LEAST_RUNNING_SHARE * (double)history->life_ns ||
           (double)history->preempted_ns >= LEAST_PREEMPTED_SHARE * (double)history->life_ns;
}

static void take_slice(void *user, const struct thread_state *thread, int64_t from_ns,
                       int64_t to_ns, enum state state)
{
    struct thread_history *history = user;
    const struct activity *top = thread_top(thread);
    const int64_t length_ns = to_ns - from_ns;
    if (state == STATE_PREEMPTED) {
        history->preempted_ns += length_ns;
    } else if (state == STATE_IDLE ||
               (top != NULL && top->kind == ACTIVITY_WAIT &&
                (top->variety == EMBER_REASON_LOCK || top->variety == EMBER_REASON_BARRIER ||
                 top->variety == EMBER_REASON_MESSAGE || top->variety == EMBER_REASON_YIELD))) {
        history->starved_ns += length_ns;
    } else if (state != STATE_WAITING && (state != STATE_GC || thread->gc_depth > 0)) {
        history->ran_ns += length_ns;
        history->since_ns += length_ns;
    }
}

static void take_change(void *user, const struct thread_state *thread, const struct change *change)
{
    (void)thread;
    struct thread_history *history = user;
    const struct activity *wait = change->activity;
    if (change->kind != CHANGE_WAIT_END) {
        history->since_ns = history->has_posted ? history->since_ns : 0;
        history->has_posted = true;
    } else if (wait != NULL && (wait->variety == EMBER_REASON_JOIN ||
                                (wait->variety == EMBER_REASON_CONDITION &&
                                 (double)(wait->end_ns - wait->begin_ns) >=
                                     LEAST_JOIN_SHARE * (double)history->life_ns))) {
        history->joined_ns += wait->end_ns - wait->begin_ns;
        history->beside_ns += history->since_ns;
        history->since_ns = 0;
        history->has_posted = false;
    }
}

static bool is_service(const struct model *model, const struct model_thread *thread)
{
    return wildcard_matches_any(service_names, thread->name) ||
           wildcard_matches_any(service_starters,
                                ember_trace_site(model->metadata->trace, thread->site)->name);
}

/* In a job of ranks, the processes that are no rank only launch and connect them. */
static bool has_ranks(const struct trace_metadata *metadata)
{
    for (uint32_t i = 0; i < metadata->process_count; i++)
        if (metadata->processes[i].rank >= 0)
            return true;
    return false;
}

/* A range shows only part of a thread's life, so this reads the thread from its start, for as long
 * as the answer is open. */
static bool find_purpose(struct model *model, uint32_t index, ember_batch *batch, GError **error)
{
    struct model_thread *thread = &model->threads[index];
    const struct process_metadata *process = &model->metadata->processes[thread->info->process];
    const bool is_first = metadata_main_thread(model->metadata, thread->info->process) == index;
    const bool may_have_joined = range_is_whole(&model->range, model->metadata->trace)
                                     ? thread->waits_for_others
                                     : (thread->info->types & EMBER_BIT(WAIT_BEGIN)) != 0;
    const bool may_join = is_first && may_have_joined && model->thread_count > 1;
    struct thread_history history = {.life_ns = thread->life.to_ns - thread->life.from_ns};
    thread->is_service = is_service(model, thread);
    thread->purpose = thread->is_service ? PURPOSE_HELP : PURPOSE_WORK;
    if (thread->purpose == PURPOSE_HELP || thread->was_worker || (is_first && process->rank >= 0) ||
        (!may_join && (double)running_ns(thread) >= LEAST_RUNNING_SHARE * (double)history.life_ns))
        return true;

    const struct observer observer = {.user = &history,
                                      .wants = CHANGE_BIT(WAIT_END) | CHANGE_BIT(POST) |
                                               CHANGE_BIT(SPAWN),
                                      .change = take_change,
                                      .slice = take_slice,
                                      .sums_slices = true};
    for (uint32_t i = 0; i < thread->info->chunk_count; i++) {
        if (!model_replay(model->metadata, thread->info->first_chunk + i, batch, &observer, error))
            return false;
        if (may_join ? (double)history.beside_ns > MOST_BESIDE_SHARE * (double)history.life_ns
                     : has_run(&history))
            return true;
    }
    if ((double)history.starved_ns > LEAST_STARVED_SHARE * (double)history.life_ns)
        return true;
    if (!has_run(&history))
        thread->purpose = PURPOSE_HELP;
    else if (may_join && (double)history.beside_ns < MOST_BESIDE_SHARE * (double)history.joined_ns)
        thread->purpose = PURPOSE_JOIN;
    return true;
}

/* A pool's threads are started at one place, and their names differ in a number at most. A pool's
 * processes have one parent and one command. Returns NULL for a thread that is in no family. */
static char *family_key(const struct model *model, uint32_t index)
{
    const struct model_thread *thread = &model->threads[index];
    const struct process_metadata *process = &model->metadata->processes[thread->info->process];
    if (thread->purpose == PURPOSE_JOIN || thread->is_service)
        return NULL;
    if (metadata_main_thread(model->metadata, thread->info->process) == index)
        return process->parent == 0 || process->replaced
                   ? NULL
                   : g_strdup_printf("child of %" G_GUINT64_FORMAT " %s", process->parent,
                                     process->command);
    if (thread->site == 0)
        return NULL;
    GString *key = g_string_new(NULL);
    g_string_printf(key, "%u %u ", thread->info->process, thread->site);
    for (const char *at = thread->name; at != NULL && *at != '\0'; at++)
        if (!g_ascii_isdigit(*at))
            g_string_append_c(key, *at);
    return g_string_free(key, FALSE);
}

struct family {
    uint32_t size;
    bool has_worker;
};

/* A worker that never got a job is known by the others of its pool. */
static void find_idle_workers(struct model *model)
{
    g_autoptr(GHashTable) numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree struct family *families = g_new0(struct family, model->thread_count + 1);
    for (uint32_t i = 0; i < model->thread_count; i++) {
        struct model_thread *thread = &model->threads[i];
        char *key = family_key(model, i);
        if (key == NULL)
            continue;
        const uint32_t known = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, key));
        thread->family = known != 0 ? known : i + 1;
        g_hash_table_insert(numbers, key, GUINT_TO_POINTER(thread->family));
        families[thread->family].size++;
        families[thread->family].has_worker |= thread->purpose == PURPOSE_WORK;
    }
    for (uint32_t i = 0; i < model->thread_count; i++) {
        struct model_thread *thread = &model->threads[i];
        const struct family *family = &families[thread->family];
        /* A library may keep several helpers, but the user's own code starts several for work. */
        if (family->has_worker ||
            (family->size > 1 && ember_trace_site(model->metadata->trace, thread->site)->line != 0))
            thread->purpose = PURPOSE_WORK;
    }
}

bool purposes_find(struct model *model, GError **error)
{
    g_autoptr(ember_batch) batch = ember_batch_create();
    for (uint32_t i = 0; i < model->thread_count; i++)
        if (!find_purpose(model, i, batch, error))
            return false;
    find_idle_workers(model);
    for (uint32_t i = 0, count = has_ranks(model->metadata) ? model->thread_count : 0; i < count;
         i++)
        if (model->metadata->processes[model->threads[i].info->process].rank < 0 &&
            !model->threads[i].was_worker)
            model->threads[i].purpose = PURPOSE_HELP;
    return true;
}
