/* What happens to a CPU or a task is told by many threads, in no common order. So its changes are
 * kept until the end, and then written as a pyramid with a leaf for each. */
#include "timeline/parts.h"

struct change {
    int64_t time_ns;
    uint32_t tag;
    uint32_t channel;
};

struct owner {
    struct series series;
    GArray *changes;
};

/* The CPU that a thread is on, and the place of the change that put it there. */
struct stay {
    struct owner *cpu;
    uint32_t change;
};

struct stints {
    const struct trace_metadata *metadata;
    GHashTable *tasks, *cpus; /* sets of owner */
    struct stay *stays;       /* by thread */
    uint32_t *host_of;        /* by process: the first process on its host */
    uint32_t change_count;
    bool crowded;   /* later tasks have no row */
    int64_t cut_ns; /* the earliest change that was not kept */
};

static guint owner_hash(const void *key)
{
    const struct series *series = key;
    return (guint)(series->id ^ series->id >> 32) + series->process * 2654435761U;
}

static int owner_compare(const void *a, const void *b)
{
    const struct series *left = a, *right = b;
    if (left->process != right->process)
        return left->process < right->process ? -1 : 1;
    return (left->id > right->id) - (left->id < right->id);
}

static gboolean owner_equal(const void *a, const void *b)
{
    return owner_compare(a, b) == 0;
}

static void owner_destroy(void *data)
{
    struct owner *owner = data;
    g_array_unref(owner->changes);
    g_free(owner);
}

static struct owner *owner_find(GHashTable *owners, uint32_t process, uint64_t id)
{
    return g_hash_table_lookup(owners, &(struct series){.process = process, .id = id});
}

static struct owner *owner_get(GHashTable *owners, enum series_kind kind, uint32_t process,
                               uint64_t id)
{
    struct owner *owner = owner_find(owners, process, id);
    if (owner == NULL) {
        owner = g_new(struct owner, 1);
        owner->series = (struct series){
            .id = id, .process = process, .ticks = INDEX_NONE, .kind = (uint8_t)kind};
        owner->changes = g_array_new(FALSE, FALSE, sizeof(struct change));
        g_hash_table_add(owners, owner);
    }
    return owner;
}

struct stints *stints_create(const struct trace_metadata *metadata)
{
    struct stints *stints = g_new0(struct stints, 1);
    g_autoptr(GHashTable) hosts = g_hash_table_new(g_str_hash, g_str_equal);

    stints->metadata = metadata;
    stints->tasks = g_hash_table_new_full(owner_hash, owner_equal, owner_destroy, NULL);
    stints->cpus = g_hash_table_new_full(owner_hash, owner_equal, owner_destroy, NULL);
    stints->stays = g_new0(struct stay, ember_trace_describe(metadata->trace)->thread_count);
    stints->host_of = g_new(uint32_t, metadata->process_count);
    stints->cut_ns = INT64_MAX;
    for (uint32_t i = 0; i < metadata->process_count; i++) {
        char *host = metadata->processes[i].host;
        if (!g_hash_table_contains(hosts, host))
            g_hash_table_insert(hosts, host, GUINT_TO_POINTER(i));
        stints->host_of[i] = GPOINTER_TO_UINT(g_hash_table_lookup(hosts, host));
    }
    return stints;
}

void stints_destroy(struct stints *stints)
{
    g_hash_table_unref(stints->tasks);
    g_hash_table_unref(stints->cpus);
    g_free(stints->stays);
    g_free(stints->host_of);
    g_free(stints);
}

uint64_t stints_types(const ember_trace *trace)
{
    const uint64_t tasks = EMBER_BIT(TASK_SPAWN) | EMBER_BIT(TASK_RUN) | EMBER_BIT(TASK_SUSPEND) |
                           EMBER_BIT(TASK_WAKE) | EMBER_BIT(TASK_DONE);
    return EMBER_BIT(CPU_ENTER) | EMBER_BIT(CPU_LEAVE) | EMBER_BIT(LOSS_BEGIN) |
           (has_thread_tasks(trace) ? tasks : 0);
}

static void note(struct owner *owner, int64_t time_ns, uint32_t channel, uint32_t tag)
{
    const struct change change = {time_ns, tag, channel};
    g_array_append_val(owner->changes, change);
}

/* A task that was stopped by its runtime, and not by what it asked for, could run on. */
static bool leaves_it_ready(uint64_t reason)
{
    return reason == EMBER_REASON_YIELD || reason == EMBER_REASON_HEAP_OVERFLOW ||
           reason == EMBER_REASON_STACK_OVERFLOW || reason == EMBER_REASON_MIGRATION;
}

static void task_event(struct stints *stints, const struct thread_state *thread,
                       const ember_event *event)
{
    const uint64_t id = event->field[0].u;
    const bool creates = tick_of(event) == TICK_CREATION;

    stints->crowded |= creates && g_hash_table_size(stints->tasks) == INDEX_MAX_TASKS;

    struct owner *task = creates && !stints->crowded
                             ? owner_get(stints->tasks, SERIES_TASK, thread->process, id)
                             : owner_find(stints->tasks, thread->process, id);
    if (task == NULL)
        return;

    uint32_t channel = STATE_PREEMPTED, tag = 0;
    if (event->type == EMBER_EV_TASK_RUN) {
        channel = STATE_RUNNING;
    } else if (event->type == EMBER_EV_TASK_DONE) {
        channel = CHANNEL_ABSENT;
    } else if (event->type == EMBER_EV_TASK_SUSPEND) {
        const uint64_t reason = event->field[EMBER_F_TASK_SUSPEND_REASON].u;
        channel = leaves_it_ready(reason) ? STATE_PREEMPTED : STATE_WAITING;
        tag = (uint32_t)reason + 1;
    } else if (tick_of(event) == TICK_MIGRATION) {
        return;
    }
    note(task, thread->now_ns, channel, tag);
    stints->change_count++;
}

/* A stay of no length is a thread that was only queued there, and takes the CPU from nobody. */
static void leave_cpu(struct stints *stints, uint32_t thread, int64_t time_ns)
{
    struct stay *stay = &stints->stays[thread];
    if (stay->cpu == NULL)
        return;

    struct change *entry = &g_array_index(stay->cpu->changes, struct change, stay->change);
    if (entry->time_ns == time_ns)
        entry->channel = CHANNEL_ABSENT;
    else
        note(stay->cpu, time_ns, CHANNEL_ABSENT, thread + 1);
    stay->cpu = NULL;
}

static void enter_cpu(struct stints *stints, const struct thread_state *thread)
{
    struct owner *cpu = owner_get(stints->cpus, SERIES_CPU, stints->host_of[thread->process],
                                  (uint64_t)thread->cpu);

    stints->stays[thread->index] = (struct stay){cpu, cpu->changes->len};
    note(cpu, thread->now_ns, STATE_RUNNING, thread->index + 1);
}

void stints_event(struct stints *stints, const struct thread_state *thread,
                  const ember_event *event)
{
    if (stints->change_count >= INDEX_MAX_STINTS) {
        stints->cut_ns = MIN(stints->cut_ns, thread->now_ns);
    } else if (event->type == EMBER_EV_CPU_ENTER || event->type == EMBER_EV_CPU_LEAVE ||
               event->type == EMBER_EV_LOSS_BEGIN) {
        leave_cpu(stints, thread->index, thread->now_ns);
        if (event->type == EMBER_EV_CPU_ENTER && thread->cpu >= 0)
            enter_cpu(stints, thread);
        stints->change_count++;
    } else {
        task_event(stints, thread, event);
    }
}

void stints_task(struct stints *stints, struct names *names, const struct task *task)
{
    if (task->role != EMBER_ROLE_THREAD && task->role != EMBER_ROLE_SPARK_THREAD)
        return;
    struct owner *owner = owner_find(stints->tasks, task->process, task->id);
    if (owner != NULL && task->site != 0) {
        owner->series.site = names_site(names, task->site);
        owner->series.worker = task->role == EMBER_ROLE_SPARK_THREAD;
    }
}

static int by_time(const void *a, const void *b)
{
    const struct change *left = a, *right = b;
    return (left->time_ns > right->time_ns) - (left->time_ns < right->time_ns);
}

/* Whether a change comes too late: a thread leaves a CPU that the next has already taken, or a task
 * is woken that already runs. */
static bool is_stale(const struct series *series, const struct change *now,
                     const struct change *next)
{
    if (series->kind == SERIES_CPU)
        return next->channel == CHANNEL_ABSENT && next->tag != now->tag;
    return next->channel == STATE_PREEMPTED && next->tag == 0 && now->channel == STATE_RUNNING;
}

static void write_stint(struct pyramid_writer *writer, struct nodes *nodes,
                        const struct change *change, int64_t to_ns)
{
    if (to_ns > change->time_ns)
        pyramid_append(writer, nodes, change->time_ns, to_ns, change->channel,
                       change->channel == CHANNEL_ABSENT ? 0 : change->tag, 0);
}

static struct pyramid write_owner(const struct stints *stints, struct owner *owner,
                                  struct nodes *nodes)
{
    ember_trace *trace = stints->metadata->trace;
    const int64_t end_ns = owner->series.kind == SERIES_CPU
                               ? ember_trace_describe(trace)->end_ns
                               : ember_trace_process(trace, owner->series.process)->end_ns;
    struct pyramid_writer writer = {0};

    g_array_sort(owner->changes, by_time);
    struct change now = g_array_index(owner->changes, struct change, 0);
    for (guint i = 1; i < owner->changes->len; i++) {
        const struct change *next = &g_array_index(owner->changes, struct change, i);
        if (next->time_ns < stints->cut_ns && !is_stale(&owner->series, &now, next)) {
            write_stint(&writer, nodes, &now, next->time_ns);
            now = *next;
        }
    }
    if (now.channel != CHANNEL_ABSENT || owner->series.kind == SERIES_CPU) {
        const int64_t known_ns = MAX(now.time_ns, MIN(end_ns, stints->cut_ns));
        write_stint(&writer, nodes, &now, known_ns);
        write_stint(&writer, nodes, &(struct change){known_ns, 0, STATE_UNKNOWN}, end_ns);
    }

    const struct pyramid pyramid = pyramid_seal(&writer, nodes);
    pyramid_writer_finish(&writer);
    return pyramid;
}

static void list_owners(const struct stints *stints, GHashTable *owners, struct index *index)
{
    g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_keys(owners), owner_compare);

    for (const GList *link = sorted; link != NULL; link = link->next) {
        struct owner *owner = link->data;
        owner->series.pyramid = write_owner(stints, owner, &index->nodes);
        g_array_append_val(index->part[PART_SERIES], owner->series);
    }
}

void stints_list(struct stints *stints, struct index *index)
{
    for (uint32_t i = 0; i < ember_trace_describe(stints->metadata->trace)->thread_count; i++)
        leave_cpu(stints, i, metadata_thread_life(stints->metadata, i).to_ns);

    index->facts.cut |= stints->cut_ns < INT64_MAX ? INDEX_CUT_STINTS : 0;
    index->facts.cut |= stints->crowded ? INDEX_CUT_TASKS : 0;
    index->facts.first_task = index->part[PART_SERIES]->len;
    index->facts.task_count = g_hash_table_size(stints->tasks);
    list_owners(stints, stints->tasks, index);
    list_owners(stints, stints->cpus, index);
}
