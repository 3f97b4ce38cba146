/* How many cores a run could use: on each host, the fewer of its CPUs and its threads for work.
 * A program that could have had two CPUs and ran on one has lost the second. */
#include "model/interpreter.h"

enum { MAX_CPUS = 8192 }; /* the most that Linux can be built for */

/* A thread begins (+1) or ends (-1). */
struct thread_count_step {
    int64_t time_ns;
    int32_t threads;
};

struct host {
    GHashTable *cpus_by_list; /* the most that any process with that cpu_list may use */
    GArray *changes;
};

/* Adds a list such as "0-3,8" to a set, and returns how many CPUs were new. */
static uint64_t add_cpus(bool *set, const char *list)
{
    uint64_t added = 0;
    for (char *at = (char *)list; g_ascii_isdigit(*at); at += *at == ',') {
        const uint64_t first = g_ascii_strtoull(at, &at, 10);
        const uint64_t last = *at == '-' ? g_ascii_strtoull(at + 1, &at, 10) : first;
        for (uint64_t cpu = first; cpu <= last && cpu < MAX_CPUS; set[cpu++] = true)
            added += !set[cpu];
    }
    return added;
}

/* A host's CPUs, or 0 if no process says. A quota can allow fewer CPUs than a list names. */
static uint64_t host_cpus(const struct host *host)
{
    bool set[MAX_CPUS] = {false};
    uint64_t listed = 0, allowed = 0, unlisted = 0;
    GHashTableIter lists;
    void *list = NULL, *cpus = NULL;
    g_hash_table_iter_init(&lists, host->cpus_by_list);
    while (g_hash_table_iter_next(&lists, &list, &cpus)) {
        listed += add_cpus(set, list);
        if (g_ascii_isdigit(*(const char *)list))
            allowed += GPOINTER_TO_UINT(cpus);
        else
            unlisted = MAX(unlisted, GPOINTER_TO_UINT(cpus));
    }
    return MAX(unlisted, MIN(listed, allowed));
}

/* At one instant, ends come before beginnings. */
static int by_time(const void *left, const void *right)
{
    const struct thread_count_step *a = left, *b = right;
    return a->time_ns != b->time_ns ? EMBER_ORDER(a->time_ns, b->time_ns) : a->threads - b->threads;
}

static void add_host(struct model *model, const struct host *host, uint32_t *cores)
{
    g_array_sort(host->changes, by_time);
    int64_t live = 0, peak = 0;
    for (uint32_t i = 0; i < host->changes->len; i++) {
        live += g_array_index(host->changes, struct thread_count_step, i).threads;
        peak = MAX(peak, live);
    }
    const uint32_t cpus = (uint32_t)host_cpus(host);
    model->cpus += cpus;
    model->most_threads += (uint32_t)peak;
    *cores += cpus > 0 ? MIN(cpus, (uint32_t)peak) : (uint32_t)peak;
}

/* Whether a runtime had a say in the number of threads. If it ran one, it was told to. */
static bool has_runtime(const struct model *model)
{
    for (uint32_t i = 0; i < model->thread_count; i++) {
        const struct model_thread *thread = &model->threads[i];
        if (thread->was_worker || model->metadata->processes[thread->info->process].rank >= 0)
            return true;
    }
    /* Where teams are recorded, tasks without one were spawned outside any parallel region. */
    return metadata_holds(model->metadata, HOLDS_TASKS) &&
           !metadata_can(model->metadata, CAN_REGIONS);
}

static void host_destroy(void *user)
{
    struct host *host = user;
    g_hash_table_unref(host->cpus_by_list);
    g_array_unref(host->changes);
    g_free(host);
}

static void add_process(GHashTable *hosts, const struct model *model,
                        const struct process_metadata *process)
{
    struct host *host = g_hash_table_lookup(hosts, process->host);
    if (host == NULL) {
        host = g_new(struct host, 1);
        host->cpus_by_list = g_hash_table_new(g_str_hash, g_str_equal);
        host->changes = g_array_new(FALSE, FALSE, sizeof(struct thread_count_step));
        g_hash_table_insert(hosts, (char *)process->host, host);
    }
    const uint32_t cpus = (uint32_t)MIN(process->cpus, UINT32_MAX);
    if (cpus > GPOINTER_TO_UINT(g_hash_table_lookup(host->cpus_by_list, process->cpu_list)))
        g_hash_table_insert(host->cpus_by_list, (char *)process->cpu_list, GUINT_TO_POINTER(cpus));
    for (uint32_t i = 0; i < process->info->thread_count; i++) {
        const struct model_thread *thread = &model->threads[process->info->first_thread + i];
        const struct thread_count_step changes[] = {{thread->life.from_ns, 1},
                                                    {thread->life.to_ns, -1}};
        if (thread->purpose == PURPOSE_WORK)
            g_array_append_vals(host->changes, changes, G_N_ELEMENTS(changes));
    }
}

bool cores_count(struct model *model, GError **error)
{
    if (!purposes_find(model, error))
        return false;
    g_autoptr(GHashTable) hosts =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, host_destroy);
    for (uint32_t i = 0; i < model->metadata->process_count; i++)
        add_process(hosts, model, &model->metadata->processes[i]);
    GHashTableIter each;
    void *host = NULL;
    g_hash_table_iter_init(&each, hosts);
    uint32_t cores = 0;
    while (g_hash_table_iter_next(&each, NULL, &host))
        add_host(model, host, &cores);
    if (model->cores == 0)
        model->cores = MAX(cores, model->cpus >= 2 && !has_runtime(model) ? 2U : 1U);
    return true;
}
