/* What tasks wait for while they are off their threads. A trace in which tasks suspend is folded in
 * the order of time, so each task's events come in turn. */
#include "analysis/summary/parts.h"
#include "read/array.h"

enum { READY = SUMMARY_REASONS, RECENT_TASKS = 256 };

/* A task that has been suspended. It may yet be renamed, so its site waits for its end. */
struct absences {
    struct task_key key;
    GList link; /* in blocking.absent, with `data` set, while it is suspended */
    int64_t since_ns;
    uint32_t reason; /* or READY */
    int64_t spent_ns[SUMMARY_REASONS + 1];
};

struct blocking {
    struct summary *summary;
    const struct trace_metadata *metadata;
    struct range range;
    GHashTable *tasks;
    struct absences *recent[RECENT_TASKS]; /* by id: the table took a sixth of a busy log's time */
    GQueue absent;
    GHashTable *rows; /* summary_blocked, by site */
};

static struct absences *find_task(struct blocking *blocking, struct task_key key)
{
    struct absences **recent = &blocking->recent[key.id % RECENT_TASKS];
    if (*recent == NULL || (*recent)->key.id != key.id || (*recent)->key.process != key.process)
        *recent = g_hash_table_lookup(blocking->tasks, &key);
    return *recent;
}

static void end_absence(struct blocking *blocking, struct absences *task, int64_t time_ns)
{
    if (task->link.data == NULL)
        return;
    task->spent_ns[task->reason] =
        add_capped(task->spent_ns[task->reason],
                   (uint64_t)range_overlap_ns(&blocking->range, task->since_ns, time_ns));
    g_queue_unlink(&blocking->absent, &task->link);
    task->link.data = NULL;
}

static void begin_absence(struct blocking *blocking, struct absences *task, int64_t time_ns,
                          uint32_t reason)
{
    task->since_ns = time_ns;
    task->reason = reason;
    if (task->link.data != NULL)
        return;
    task->link.data = task;
    g_queue_push_tail_link(&blocking->absent, &task->link);
}

/* For some reasons, a task needs only its turn, or a collection, to go on. */
static uint32_t sort_reason(uint64_t reason)
{
    if (reason == EMBER_REASON_YIELD || reason == EMBER_REASON_HEAP_OVERFLOW ||
        reason == EMBER_REASON_STACK_OVERFLOW || reason == EMBER_REASON_MIGRATION)
        return READY;
    return reason < SUMMARY_REASONS ? (uint32_t)reason : EMBER_REASON_OTHER;
}

/* Any task may have run in a gap. An absence counts up to a gap's start, and not from within it. */
static void take_loss(struct blocking *blocking, bool begins, int64_t time_ns)
{
    while (blocking->absent.head != NULL)
        end_absence(blocking, blocking->absent.head->data, begins ? time_ns : 0);
}

static void take_event(void *user, const struct thread_state *thread, const ember_event *event)
{
    struct blocking *blocking = user;
    if (event->type == EMBER_EV_LOSS_BEGIN || event->type == EMBER_EV_LOSS_END) {
        take_loss(blocking, event->type == EMBER_EV_LOSS_BEGIN, thread->now_ns);
        return;
    }
    const struct task_key key = {event->field[0].u, thread->process};
    struct absences *task = find_task(blocking, key);
    if (event->type == EMBER_EV_TASK_SUSPEND) {
        if (task == NULL) {
            task = g_new0(struct absences, 1);
            task->key = key;
            g_hash_table_add(blocking->tasks, task);
        }
        begin_absence(blocking, task, thread->now_ns,
                      sort_reason(event->field[EMBER_F_TASK_SUSPEND_REASON].u));
    } else if (task != NULL && event->type != EMBER_EV_TASK_WAKE) {
        end_absence(blocking, task, thread->now_ns);
    } else if (task != NULL && task->link.data != NULL &&
               event->field[EMBER_F_TASK_WAKE_MOVED].u == 0) {
        end_absence(blocking, task, thread->now_ns);
        begin_absence(blocking, task, thread->now_ns, READY);
    }
}

static struct summary_blocked *row_of(const struct blocking *blocking, uint32_t site)
{
    struct summary_blocked *row = g_hash_table_lookup(blocking->rows, GUINT_TO_POINTER(site));
    if (row == NULL) {
        row = g_new0(struct summary_blocked, 1);
        row->site = site;
        g_hash_table_insert(blocking->rows, GUINT_TO_POINTER(site), row);
    }
    return row;
}

static void take_task(void *user, const struct task *task)
{
    struct blocking *blocking = user;
    struct absences *absences = find_task(blocking, (struct task_key){task->id, task->process});
    const bool is_thread = task->role == EMBER_ROLE_THREAD || task->role == EMBER_ROLE_SPARK_THREAD;
    if (absences == NULL && !is_thread)
        return;
    struct summary_blocked *row = row_of(blocking, task->site);
    row->running_ns += (double)task->own_ns;
    if (is_thread && task->spawned && task->ran)
        row->ready_ns += (double)range_overlap_ns(&blocking->range, task->spawn_ns, task->fate_ns);
    if (absences == NULL)
        return;
    end_absence(blocking, absences,
                task->done ? 0 : blocking->metadata->processes[task->process].info->end_ns);
    row->ready_ns += (double)absences->spent_ns[READY];
    for (uint32_t reason = 0; reason < SUMMARY_REASONS; reason++)
        row->blocked_ns[reason] += (double)absences->spent_ns[reason];
    blocking->recent[task->id % RECENT_TASKS] = NULL;
    g_hash_table_remove(blocking->tasks, absences);
}

static struct observer start(struct summary *summary, const struct trace_metadata *metadata,
                             const struct range *range)
{
    struct blocking *blocking = g_new(struct blocking, 1);
    *blocking = (struct blocking){
        .summary = summary,
        .metadata = metadata,
        .range = *range,
        .tasks = task_notes_create(),
        .rows = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };
    const uint64_t types = EMBER_BIT(TASK_SUSPEND) | EMBER_BIT(TASK_RUN) | EMBER_BIT(TASK_WAKE) |
                           EMBER_BIT(LOSS_BEGIN) | EMBER_BIT(LOSS_END);
    return (struct observer){
        .user = blocking,
        .types = metadata_has(metadata, EMBER_BIT(TASK_SUSPEND)) ? types : 0,
        .event = take_event,
        .task = take_task,
    };
}

double summary_blocked_ns(const struct summary_blocked *blocked)
{
    double total_ns = 0;
    for (uint32_t reason = 0; reason < SUMMARY_REASONS; reason++)
        total_ns += blocked->blocked_ns[reason];
    return total_ns;
}

static int by_running_time(const void *left, const void *right, void *trace)
{
    const struct summary_blocked *a = left, *b = right;
    const int order = EMBER_ORDER(b->running_ns, a->running_ns);
    return order != 0 ? order : site_order(trace, a->site, b->site);
}

static void finish(void *user)
{
    g_autofree struct blocking *blocking = user;
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct summary_blocked));
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, blocking->rows);
    for (void *value = NULL; g_hash_table_iter_next(&iterator, NULL, &value);) {
        const struct summary_blocked *row = value;
        if (row->running_ns + row->ready_ns + summary_blocked_ns(row) > 0)
            g_array_append_vals(rows, row, 1);
    }
    g_array_sort_with_data(rows, by_running_time, blocking->metadata->trace);
    blocking->summary->blocked_count = rows->len;
    blocking->summary->blocked = (struct summary_blocked *)g_array_free(rows, FALSE);
    g_hash_table_unref(blocking->rows);
    g_hash_table_unref(blocking->tasks);
}

const struct part blocked_part = {start, finish};
