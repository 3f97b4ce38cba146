/* The series of CPUs, and of tasks that are a runtime's own threads. Many threads tell of each one,
 * in no common order. So its changes are kept until the end, and then written as a pyramid. */
#include "base/task_map.h"
#include "timeline/parts.h"

struct series_change {
    int64_t time_ns;
    uint32_t tag;
    uint32_t channel;
};

/* A CPU or a task. */
struct owner {
    struct series series;
    GArray *changes;
};

/* The CPU that a thread is on, and the place of the change that put it there. */
struct cpu_slice {
    struct owner *cpu;
    uint32_t change;
};

struct extra_series {
    const struct trace_metadata *metadata;
    struct task_map tasks, cpus; /* of struct owner */
    struct cpu_slice *on_cpu;    /* by thread */
    uint32_t *host_of;           /* by process: the first process on its host */
    uint32_t change_count;
    bool crowded;   /* later tasks have no row */
    int64_t cut_ns; /* the earliest change that was not kept */
};

static struct owner *owner_get(struct task_map *owners, enum series_kind kind, uint32_t process,
                               uint64_t id)
{
    struct owner *owner = task_map_get(owners, process, id);
    if (owner->changes == NULL) {
        owner->series = (struct series){.id = id,
                                        .process = process,
                                        .ticks = INDEX_NONE,
                                        .density = INDEX_NONE,
                                        .kind = (uint8_t)kind};
        owner->changes = g_array_new(FALSE, FALSE, sizeof(struct series_change));
    }
    return owner;
}

static void owners_finish(struct task_map *owners)
{
    TASK_MAP_FOR_EACH (struct owner, owner, owners)
        g_array_unref(owner->changes);
    task_map_finish(owners);
}

struct extra_series *extra_series_create(const struct trace_metadata *metadata)
{
    struct extra_series *extra = g_new0(struct extra_series, 1);
    g_autoptr(GHashTable) hosts = g_hash_table_new(g_str_hash, g_str_equal);

    extra->metadata = metadata;
    task_map_init(&extra->tasks, sizeof(struct owner));
    task_map_init(&extra->cpus, sizeof(struct owner));
    extra->on_cpu = g_new0(struct cpu_slice, ember_trace_describe(metadata->trace)->thread_count);
    extra->host_of = g_new(uint32_t, metadata->process_count);
    extra->cut_ns = INT64_MAX;
    for (uint32_t i = 0; i < metadata->process_count; i++) {
        char *host = (char *)metadata->processes[i].host;
        if (!g_hash_table_contains(hosts, host))
            g_hash_table_insert(hosts, host, GUINT_TO_POINTER(i));
        extra->host_of[i] = GPOINTER_TO_UINT(g_hash_table_lookup(hosts, host));
    }
    return extra;
}

void extra_series_destroy(struct extra_series *extra)
{
    owners_finish(&extra->tasks);
    owners_finish(&extra->cpus);
    g_free(extra->on_cpu);
    g_free(extra->host_of);
    g_free(extra);
}

static void note(struct owner *owner, int64_t time_ns, uint32_t channel, uint32_t tag)
{
    const struct series_change change = {time_ns, tag, channel};
    g_array_append_val(owner->changes, change);
}

static void task_changed(struct extra_series *extra, const struct thread_state *thread,
                         const struct change *change)
{
    static const uint8_t channels[] = {
        [TASK_UNKNOWN] = STATE_UNKNOWN, [TASK_READY] = STATE_PREEMPTED,
        [TASK_RUNNING] = STATE_RUNNING, [TASK_BLOCKED] = STATE_WAITING,
        [TASK_DONE] = CHANNEL_ABSENT,   [TASK_DISCARDED] = CHANNEL_ABSENT,
    };
    const struct transition *transition = &change->transition;
    const bool creates = change->kind == CHANGE_SPAWN && role_is_thread(transition->role);

    extra->crowded |= creates && extra->tasks.count == INDEX_MAX_TASKS;
    struct owner *owner =
        creates && !extra->crowded
            ? owner_get(&extra->tasks, SERIES_TASK, thread->process, transition->id)
            : task_map_find(&extra->tasks, thread->process, transition->id);
    if (owner == NULL || transition->task == NULL)
        return;
    const enum task_state state = task_state(transition->task);
    const bool left = change->kind == CHANGE_SUSPEND && transition->suspension != NULL;
    if (change->kind == CHANGE_WAKE ? state != TASK_READY : change->kind == CHANGE_SUSPEND && !left)
        return;
    note(owner, thread->now_ns,
         left && state == TASK_BLOCKED ? channel_of_reason(transition->reason) : channels[state],
         left ? (uint32_t)transition->reason + 1 : 0);
    extra->change_count++;
}

/* A slice of no length is a thread that was only queued there, and takes the CPU from nobody. */
static void leave_cpu(struct extra_series *extra, uint32_t thread, int64_t time_ns)
{
    struct cpu_slice *slice = &extra->on_cpu[thread];
    if (slice->cpu == NULL)
        return;

    struct series_change *entry =
        &g_array_index(slice->cpu->changes, struct series_change, slice->change);
    if (entry->time_ns == time_ns)
        entry->channel = CHANNEL_ABSENT;
    else
        note(slice->cpu, time_ns, CHANNEL_ABSENT, thread + 1);
    slice->cpu = NULL;
}

static void enter_cpu(struct extra_series *extra, const struct thread_state *thread)
{
    struct owner *cpu =
        owner_get(&extra->cpus, SERIES_CPU, extra->host_of[thread->process], (uint64_t)thread->cpu);

    extra->on_cpu[thread->index] = (struct cpu_slice){cpu, cpu->changes->len};
    note(cpu, thread->now_ns, STATE_RUNNING, thread->index + 1);
}

void extra_series_change(struct extra_series *extra, const struct thread_state *thread,
                         const struct change *change)
{
    if (extra->change_count >= INDEX_MAX_SLICES) {
        extra->cut_ns = MIN(extra->cut_ns, thread->now_ns);
    } else if (change_is(change, CPU_ROW_CHANGES)) {
        leave_cpu(extra, thread->index, thread->now_ns);
        if (thread->cpu >= 0)
            enter_cpu(extra, thread);
        extra->change_count++;
    } else {
        task_changed(extra, thread, change);
    }
}

void extra_series_task(struct extra_series *extra, struct names *names, const struct task *task)
{
    if (!role_is_thread(task->role))
        return;
    struct owner *owner = task_map_find(&extra->tasks, task->process, task->id);
    if (owner != NULL && task->site != 0) {
        owner->series.site = names_site(names, task->site);
        owner->series.worker = task->role == EMBER_ROLE_SPARK_THREAD;
    }
}

/* Whether a thread leaves a CPU that the next thread has already taken. */
static bool is_stale(const struct series *series, const struct series_change *now,
                     const struct series_change *next)
{
    return series->kind == SERIES_CPU && next->channel == CHANNEL_ABSENT && next->tag != now->tag;
}

static void write_slice(struct pyramid_writer *writer, struct nodes *nodes,
                        const struct series_change *change, int64_t to_ns)
{
    if (to_ns > change->time_ns)
        pyramid_append(writer, nodes, change->time_ns, to_ns, change->channel,
                       change->channel == CHANNEL_ABSENT ? 0 : change->tag, 0);
}

static struct pyramid write_owner(const struct extra_series *extra, struct owner *owner,
                                  struct nodes *nodes)
{
    ember_trace *trace = extra->metadata->trace;
    const int64_t end_ns = owner->series.kind == SERIES_CPU
                               ? ember_trace_describe(trace)->end_ns
                               : ember_trace_process(trace, owner->series.process)->end_ns;
    struct pyramid_writer writer = {0};

    g_array_sort(owner->changes, by_leading_int64);
    struct series_change now = g_array_index(owner->changes, struct series_change, 0);
    for (guint i = 1; i < owner->changes->len; i++) {
        const struct series_change *next = &g_array_index(owner->changes, struct series_change, i);
        if (next->time_ns < extra->cut_ns && !is_stale(&owner->series, &now, next)) {
            write_slice(&writer, nodes, &now, next->time_ns);
            now = *next;
        }
    }
    if (now.channel != CHANNEL_ABSENT || owner->series.kind == SERIES_CPU) {
        const int64_t known_ns = MAX(now.time_ns, MIN(end_ns, extra->cut_ns));
        write_slice(&writer, nodes, &now, known_ns);
        write_slice(&writer, nodes, &(struct series_change){known_ns, 0, STATE_UNKNOWN}, end_ns);
    }

    const struct pyramid pyramid = pyramid_seal(&writer, nodes);
    pyramid_writer_finish(&writer);
    return pyramid;
}

static int by_process_and_id(const void *left, const void *right)
{
    const struct series *a = *(struct series *const *)left, *b = *(struct series *const *)right;
    return a->process != b->process ? EMBER_ORDER(a->process, b->process)
                                    : EMBER_ORDER(a->id, b->id);
}

static void list_owners(const struct extra_series *extra, const struct task_map *owners,
                        struct index *index)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    TASK_MAP_FOR_EACH (struct owner, owner, owners)
        g_ptr_array_add(sorted, owner);
    g_ptr_array_sort(sorted, by_process_and_id);
    for (guint i = 0; i < sorted->len; i++) {
        struct owner *owner = sorted->pdata[i];
        owner->series.pyramid = write_owner(extra, owner, &index->nodes);
        g_array_append_val(index->part[PART_SERIES], owner->series);
    }
}

void extra_series_list(struct extra_series *extra, struct index *index)
{
    for (uint32_t i = 0; i < ember_trace_describe(extra->metadata->trace)->thread_count; i++)
        leave_cpu(extra, i, metadata_thread_life(extra->metadata, i).to_ns);

    index->facts.cut |= extra->cut_ns < INT64_MAX ? INDEX_CUT_SLICES : 0;
    index->facts.cut |= extra->crowded ? INDEX_CUT_TASKS : 0;
    index->facts.first_task = index->part[PART_SERIES]->len;
    index->facts.task_count = (uint32_t)extra->tasks.count;
    list_owners(extra, &extra->tasks, index);
    list_owners(extra, &extra->cpus, index);
}
