/* The C API. The detector stands in for the recorder: it gives no thread a writer, so each inline
 * call of emberline.h falls back on the functions here. */
#include <emberline.h>

#include "races/core/report.h"
#include "races/core/table.h"
#include "races/hooks/hook.h"

uint32_t ember_classes_v1;
__thread struct ember_writer_ *ember_writer_v1;

/* A finished task may be joined at any time, and more than once. The latest are kept. The past of
 * older ones is pooled, and a join of one of those comes after them all. */
enum { MOST_JOINED = 1 << 13, MOST_UNJOINED = 1 << 18 };

/* Keeps the keys of posts apart from the addresses of other syncs. */
#define POST_KEY(key) (mix(key) | UINT64_C(1) << 63)

enum api_state { API_NEW, API_RUNNING, API_SUSPENDED, API_DONE };

struct need {
    struct need *next;
    ember_task task;
};

struct queue {
    struct api_task *oldest, *newest;
    uint32_t count, most;
};

struct api_task {
    struct task task;
    struct entry entry;
    enum api_state state;
    uint32_t origin;
    struct epoch enqueuing; /* its parent's, from the spawn until it next hands on its past */
    struct need *needs;     /* the tasks that it depends on, until it runs */
    struct queue *queue;
    struct api_task *older, *newer;
};

static spin_lock lock; /* guards all that follows, and each task that is not running */
static struct table tasks;
static ember_task last_id;
static struct queue joined = {.most = MOST_JOINED}, unjoined = {.most = MOST_UNJOINED};
static struct sync forgotten;

void api_start(void)
{
    __atomic_store_n(&ember_classes_v1, EMBER_TASKS_ | EMBER_RACES_ | EMBER_ON_, __ATOMIC_RELAXED);
}

static struct api_task *find(ember_task id)
{
    char *const entry = table_find(&tasks, id);
    return entry != NULL ? (struct api_task *)(entry - offsetof(struct api_task, entry)) : NULL;
}

static void dequeue(struct api_task *task)
{
    if (task->queue == NULL)
        return;
    *(task->older != NULL ? &task->older->newer : &task->queue->oldest) = task->newer;
    *(task->newer != NULL ? &task->newer->older : &task->queue->newest) = task->older;
    task->queue->count--;
}

static void destroy(struct api_task *task)
{
    dequeue(task);
    table_remove(&tasks, task->entry.key);
    for (struct need *need = task->needs, *next; need != NULL; need = next) {
        next = need->next;
        own_free(need);
    }
    strand_free(&task->task.strand);
    own_free(task);
}

static void enqueue(struct queue *queue, struct api_task *task)
{
    dequeue(task);
    task->queue = queue;
    task->older = queue->newest;
    task->newer = NULL;
    *(queue->newest != NULL ? &queue->newest->newer : &queue->oldest) = task;
    queue->newest = task;
    if (++queue->count > queue->most) {
        sync_add_roughly(&forgotten, &queue->oldest->task.strand);
        destroy(queue->oldest);
    }
}

static void follow(struct strand *strand, ember_task id)
{
    struct api_task *const task = find(id);
    if (task != NULL && task->state == API_DONE) {
        strand_join(strand, &task->task.strand, strand->now.node == task->enqueuing.node);
        enqueue(&joined, task);
    } else if (task == NULL && id != 0 && id <= last_id) {
        sync_acquire(&forgotten, strand);
    }
}

ember_task ember_spawn_v1(ember_site site, uint32_t tag)
{
    (void)tag;
    ember_task id = 0;
    IF_OUTSIDE (thread) {
        threads_expect_concurrency();
        struct strand *const parent = task_past(thread);
        struct api_task *const task =
            OWN_NEW(struct api_task, .task.kind = STRAND_API_TASK,
                    .origin = origin_create(STRAND_API_TASK, site, chain_push(0, CALLER)));
        parent->has_escaped = thread->task->has_spawned = true;
        task->task.strand = strand_fork(parent);
        task->enqueuing = parent->now;
        spin_acquire(&lock);
        id = task->entry.key = ++last_id;
        table_add(&tasks, &task->entry);
        spin_release(&lock);
    }
    return id;
}

static void run(struct thread *thread, struct api_task *task, uintptr_t stack_top)
{
    if (task->state != API_NEW && task->state != API_SUSPENDED)
        return;
    while (task->needs != NULL) {
        struct need *const need = task->needs;
        task->needs = need->next;
        follow(&task->task.strand, need->task);
        own_free(need);
    }
    if (task->state == API_NEW) {
        /* A scheduler needs the task's id to fill in its job, and so does that after the spawn. If
         * the worker got the job through a queue, the task comes after that as well. */
        const struct task *const worker = thread->task;
        handoffs_settle(thread);
        if (worker->kind == STRAND_THREAD && worker->strand.now.node != task->enqueuing.node &&
            strand_knows(&worker->strand, task->enqueuing))
            strand_learn(&task->task.strand, task->enqueuing);
        strand_begin(&task->task.strand, (struct epoch){0});
        thread_count_strand(thread, STRAND_API_TASK);
    }
    task->state = API_RUNNING;
    task_push(thread, &task->task, task->origin, stack_top);
}

/* A suspended task's frames are still in use. */
static void stop(struct thread *thread, struct api_task *task, enum api_state state)
{
    if (thread->task == &task->task) {
        if (state == API_SUSPENDED)
            task->task.stack_top = 0;
        task_pop(thread);
    } else if (task->state != API_SUSPENDED) {
        return;
    }
    task->state = state;
    if (state == API_DONE) {
        strand_end(&task->task.strand);
        enqueue(&unjoined, task);
    }
}

/* A spark that never ran has done nothing, so to join it is to learn nothing new. */
static void discard(struct api_task *task)
{
    if (task->state != API_NEW)
        return;
    strand_begin(&task->task.strand, (struct epoch){0});
    strand_end(&task->task.strand);
    task->state = API_DONE;
    enqueue(&joined, task);
}

static void change_task(struct thread *thread, uint32_t type, ember_task id, ember_task other,
                        uintptr_t stack_top)
{
    struct api_task *const task = find(type == EMBER_TASK_DEPEND_ ? other : id);
    if (type == EMBER_TASK_JOIN_)
        follow(&thread->task->strand, id);
    else if (task == NULL)
        return;
    else if (type == EMBER_TASK_RUN_ || type == EMBER_TASK_CLAIM_)
        run(thread, task, stack_top);
    else if (type == EMBER_TASK_DISCARD_)
        discard(task);
    else if (type != EMBER_TASK_DEPEND_)
        stop(thread, task, type == EMBER_TASK_DONE_ ? API_DONE : API_SUSPENDED);
    else if (thread->task == &task->task)
        follow(&task->task.strand, id);
    else
        task->needs = OWN_NEW(struct need, task->needs, id);
}

/* A scheduler may wake a task's waiters just before it says that the task is done. */
static void wait_until_done(ember_task id)
{
    enum { MOST_TURNS = 20000 };
    bool is_running = true;
    for (uint32_t i = 0; is_running && i < MOST_TURNS; i++) {
        is_running = false;
        IF_OUTSIDE (thread) {
            spin_acquire(&lock);
            const struct api_task *const task = find(id);
            is_running = task != NULL && task->state == API_RUNNING;
            for (const struct task *own = thread->task; is_running && own != NULL; own = own->outer)
                is_running = own != &task->task;
            spin_release(&lock);
        }
        if (is_running)
            spin_pause(i);
    }
}

void ember_put_v1(uint32_t head, uint64_t first, uint64_t second, uint64_t third)
{
    (void)third;
    const uint32_t type = head & ((1U << EMBER_TYPE_BITS_) - 1);
    if (type == EMBER_TASK_JOIN_)
        wait_until_done(first);
    if (thread_here == &no_thread)
        thread_leave(thread_enter());
    IF_OUTSIDE (thread) {
        if (type >= EMBER_TASK_RUN_ && type <= EMBER_TASK_JOIN_) {
            spin_acquire(&lock);
            change_task(thread, type, first, second, CALLERS_STACK);
            spin_release(&lock);
        } else if (type == EMBER_POST_) {
            release_at(thread, POST_KEY(first));
        } else if (type == EMBER_AWAIT_) {
            acquire_at(thread, POST_KEY(first));
        } else if (type == EMBER_UNCHECKED_) {
            thread->task->unchecked += first != 0 ? 1 : -(uint32_t)(thread->task->unchecked > 0);
        } else if (type == EMBER_MEMORY_REUSED_) {
            shadow_clear(first, second);
        }
    }
}

ember_site ember_site_v1(const char *name, const char *file, uint32_t line)
{
    ember_site site = 0;
    IF_OUTSIDE (thread) {
        site = report_add_site(name, file, line);
        thread->stored_site = site;
    }
    return site;
}

void ember_text_v1(uint32_t type, const char *text)
{
    (void)type, (void)text;
}

void ember_gc_v1(uint32_t generation, uint32_t scope)
{
    (void)generation, (void)scope;
}

void ember_flush_v1(void)
{
}
