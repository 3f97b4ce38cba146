#include "record/host/thread.h"

#include <errno.h>
#include <sys/prctl.h>

#include "record/common/usage.h"
#include "record/host/flusher.h"
#include "record/host/sanitizer.h"
#include "record/host/warn.h"

enum {
    /* A new thread waits for one of so many ended rings to be drained, and maps no more. */
    ENDED_RING_LIMIT = 64,
    ENDED_RING_LIMIT_IF_DROPPING = 1024,
    ENDED_RINGS_WORTH_WAKING = 8,
    /* The thread ends in this round of destructors. The sanitizers end it in the fourth and last.
     */
    LAST_DESTRUCTOR_CALL = 3,
};

#define PROMPT_START_NS (EMBER_MS / 5)

enum standing { RECORDED, ENDED, WITHOUT_RING };

__thread struct ember_writer_ *ember_writer_v1 __attribute__((tls_model("initial-exec")));
static __thread struct ember_thread *self __attribute__((tls_model("initial-exec")));
static __thread uint8_t standing __attribute__((tls_model("initial-exec")));
static pthread_key_t end_key;

struct ember_thread *ember_thread_if_begun(void)
{
    return self != NULL && self->ring != NULL ? self : NULL;
}

static void at_thread_exit(void *value)
{
    struct ember_thread *const thread = ember_thread_if_begun();
    if (thread != NULL && ++thread->destructor_calls < LAST_DESTRUCTOR_CALL)
        pthread_setspecific(end_key, value);
    else if (thread != NULL)
        ember_thread_end();
}

bool ember_threads_init(void)
{
    const int error = pthread_key_create(&end_key, at_thread_exit);
    if (error != 0)
        ember_warn("not recording: %s", ember_error_text(error));
    return error == 0;
}

void ember_beware_of_filter(void)
{
    atomic_store(&ember_is_filtered, true);
}

static bool may_ask_for_usage(void)
{
    return (ember_setup.settings.classes & EMBER_CLASS_SCHED) != 0 &&
           !atomic_load(&ember_is_filtered);
}

/* `before` is the thread's earlier totals, or NULL. One that has not left its CPU since then has
 * not waited for one either. */
static struct ember_usage usage_since(const struct ember_usage *before)
{
    if (!may_ask_for_usage())
        return (struct ember_usage){0};
    struct ember_usage usage = ember_own_usage();
    const bool has_kept_cpu = before != NULL && before->cpu_ns != 0 &&
                              usage.voluntary == before->voluntary &&
                              usage.involuntary == before->involuntary;
    usage.ready_ns = has_kept_cpu ? before->ready_ns : ember_own_ready_ns();
    return usage;
}

struct ember_usage ember_thread_usage(void)
{
    return usage_since(NULL);
}

/* To ask /proc costs more than the rest of a thread's start. A thread that was made a moment ago
 * has spent about all that time running or waiting for a CPU. */
static struct ember_usage usage_at_start(int64_t created_ns)
{
    const int64_t age_ns = ember_monotonic_ns() - created_ns;
    if (created_ns == 0 || age_ns > PROMPT_START_NS || !may_ask_for_usage() ||
        !ember_setup.kernel_tells_ready_time)
        return ember_thread_usage();
    struct ember_usage usage = ember_own_usage();
    usage.ready_ns = ember_max(age_ns - usage.cpu_ns, 0);
    return usage;
}

static bool has_free_ring(void *area)
{
    return atomic_load(&((struct ember_area *)area)->free_count) != 0;
}

static struct ember_thread *thread_at(const struct ember_host *host, uint32_t index)
{
    return &host->thread_pages[index / EMBER_THREADS_PER_PAGE][index % EMBER_THREADS_PER_PAGE];
}

static struct ember_thread *add_ring(struct ember_host *host)
{
    struct ember_shared *const shared = &ember_setup.shared;
    struct ember_thread **const page =
        &host->thread_pages[host->ring_count / EMBER_THREADS_PER_PAGE];
    if (*page == NULL)
        *page = ember_host_map(EMBER_THREADS_PER_PAGE * sizeof **page);
    const ember_position position =
        *page != NULL ? ember_heap_allocate(&shared->rings, EMBER_RING_BYTES) : 0;
    if (position == 0) {
        atomic_store(&shared->area->lacked_memory, 1);
        return NULL;
    }
    if (host->ring_count == 0)
        shared->area->first_ring = position;
    else
        thread_at(host, host->ring_count - 1)->ring->next = position;

    struct ember_thread *const thread = thread_at(host, host->ring_count++);
    thread->ring = ember_heap_at(&shared->rings, position, EMBER_RING_BYTES);
    ember_hide_memory(thread->ring, EMBER_RING_BYTES);
    ember_hide_memory(thread, sizeof *thread);
    return thread;
}

static struct ember_thread *reuse_ring(struct ember_host *host)
{
    for (uint32_t tries = 0; tries < host->ring_count; tries++) {
        host->next_ring = (host->next_ring + 1) % host->ring_count;
        struct ember_thread *const thread = thread_at(host, host->next_ring);
        if (atomic_load(&thread->ring->state) == EMBER_RING_FREE) {
            atomic_fetch_sub(&ember_setup.shared.area->free_count, 1);
            return thread;
        }
    }
    return NULL;
}

static struct ember_thread *take_ring(struct ember_host *host)
{
    struct ember_area *const area = ember_setup.shared.area;
    const uint32_t ended_count = atomic_load(&area->ended_count);
    if (!has_free_ring(area) && ember_setup.settings.drop &&
        ended_count >= ENDED_RING_LIMIT_IF_DROPPING)
        return NULL;
    if (!ember_setup.settings.drop && ended_count >= ENDED_RING_LIMIT)
        ember_area_await(&ember_setup.shared, EMBER_NOT_STALLED, has_free_ring, area);
    struct ember_thread *const thread = has_free_ring(area) ? reuse_ring(host) : NULL;
    return thread != NULL || host->ring_count == EMBER_MAX_RINGS ? thread : add_ring(host);
}

/* With the lock held. */
static bool begin(struct ember_host *host, ember_site created_at, struct ember_usage usage,
                  uint64_t ticks)
{
    struct ember_thread *const thread = take_ring(host);
    if (thread == NULL)
        return false;
    struct ember_ring *const ring = thread->ring;
    ring->thread = atomic_fetch_add(&ember_setup.shared.area->thread_count, 1) + 1;
    ring->tid = ember_tid();
    ring->created_at = created_at;
    ring->begin_ticks = ticks;
    ring->begin_usage = usage;
    thread->end_key = thread->destructor_calls = thread->is_worker = 0;
    for (int kind = 0; kind < EMBER_QUEUE_COUNT; kind++)
        ember_queue_init(&thread->queues[kind], ring, (enum ember_queue_kind)kind);
    /* These pair with the drainer's loads. */
    atomic_store(&ring->state, EMBER_RING_LIVE);
    atomic_store(&ember_setup.shared.area->ring_count, host->ring_count);

    host->live_count++;
    pthread_setspecific(end_key, thread);
    self = thread;
    standing = RECORDED;
    __atomic_store_n(&ember_writer_v1, &thread->queues[EMBER_QUEUE_MAIN].writer, __ATOMIC_RELAXED);
    return true;
}

bool ember_thread_begin_first(void)
{
    const struct ember_usage usage = ember_thread_usage();
    ember_setup.kernel_tells_ready_time = usage.ready_ns >= 0;
    return begin(ember_setup.host, 0, usage, ember_read_clock());
}

static bool may_begin_self(void)
{
    return standing == RECORDED && ember_host_is_recording() && ember_thread_if_begun() == NULL;
}

/* Where and when a thread was created, or 0 for each. */
struct creation {
    ember_site site;
    int64_t time_ns;
};

static void begin_self(void *pointer)
{
    const struct creation *const creation = pointer;
    const int error = errno;
    const struct ember_usage usage = usage_at_start(creation->time_ns);
    const uint64_t ticks = ember_read_clock();
    struct ember_host *const host = ember_setup.host;
    struct ember_entry entry;
    ember_host_enter(&entry);
    if (!ember_setup.is_remote && !host->has_ended)
        ember_flusher_resume();
    /* A signal handler may have begun it in the meantime. */
    if (ember_thread_if_begun() == NULL && !begin(host, creation->site, usage, ticks))
        standing = WITHOUT_RING;
    ember_host_leave(&entry);

    /* The sooner the drainer knows of the thread, the sooner it can ask for switch records. */
    struct ember_area *const area = ember_setup.shared.area;
    if ((ember_setup.is_remote || ember_setup.settings.scheduler == EMBER_SCHEDULER_SWITCHES) &&
        !atomic_load(&area->look_at_threads_is_coming))
        ember_area_wake_drainer(&ember_setup.shared);
    atomic_fetch_add_explicit(&area->setup_ticks, ember_read_clock() - ticks, memory_order_relaxed);
    atomic_fetch_add_explicit(&area->setup_count, 1, memory_order_relaxed);
    errno = error;
}

struct ember_thread *ember_thread_self(void)
{
    /* A thread's first event may come when its stack is nearly full. */
    if (ember_thread_if_begun() == NULL && may_begin_self())
        ember_on_side_stack(begin_self, &(struct creation){0});
    return ember_thread_if_begun();
}

void ember_thread_count_unrecorded(void)
{
    if (standing == WITHOUT_RING && ember_host_is_recording())
        atomic_fetch_add_explicit(&ember_setup.shared.area->unrecorded, 1, memory_order_relaxed);
}

void ember_thread_begin(ember_site created_at, int64_t created_ns, uint64_t key)
{
    if (may_begin_self())
        begin_self(&(struct creation){created_at, created_ns});
    struct ember_thread *const thread = ember_thread_if_begun();
    if (thread != NULL)
        thread->end_key = key;
}

static void note_end(struct ember_ring *ring)
{
    ring->end_usage = usage_since(&ring->begin_usage);
    ring->knows_end = !atomic_load(&ember_is_filtered);
    if (ring->knows_end)
        prctl(PR_GET_NAME, ring->end_comm);
    ring->end_ticks = ember_read_clock();
}

uint64_t ember_thread_sign_off(struct ember_usage *usage)
{
    const struct ember_thread *const thread = ember_thread_if_begun();
    struct ember_entry entry;
    ember_host_enter(&entry);
    const bool is_alone =
        thread != NULL && ember_setup.host->live_count == 1 && !atomic_load(&ember_is_filtered);
    if (is_alone) {
        note_end(thread->ring);
        *usage = thread->ring->end_usage;
    }
    ember_host_leave(&entry);
    return is_alone ? thread->ring->end_ticks : 0;
}

bool ember_threads_have_recorded_nothing(void)
{
    const struct ember_thread *const thread = ember_thread_if_begun();
    bool is_empty = thread != NULL && atomic_load(&ember_setup.shared.area->thread_count) == 1;
    for (int kind = 0; kind < EMBER_QUEUE_COUNT && is_empty; kind++)
        is_empty = thread->queues[kind].writer.next ==
                   ember_first_segment(thread->ring, (enum ember_queue_kind)kind)->words;
    return is_empty;
}

void ember_thread_end(void)
{
    struct ember_thread *const thread = ember_thread_if_begun();
    if (thread == NULL || atomic_load(&ember_setup.shared.area->is_sandboxed))
        return;
    if (thread->end_key != 0)
        ember_post(thread->end_key, 0);

    const int error = errno;
    struct ember_host *const host = ember_setup.host;
    struct ember_ring *const ring = thread->ring;
    standing = ENDED;
    __atomic_store_n(&ember_writer_v1, NULL, __ATOMIC_RELAXED);
    self = NULL;
    atomic_signal_fence(memory_order_seq_cst);
    note_end(ring);

    struct ember_entry entry;
    ember_host_enter(&entry);
    /* The first ring is never used again. */
    const uint32_t ended_count =
        thread != thread_at(host, 0)
            ? atomic_fetch_add(&ember_setup.shared.area->ended_count, 1) + 1
            : 0;
    atomic_store(&ring->state, EMBER_RING_ENDED); /* pairs with the drainer's load */
    if (--host->live_count == 0 && !ember_setup.is_remote)
        ember_flusher_pause();
    ember_host_leave(&entry);
    const bool is_look_coming = atomic_load(&ember_setup.shared.area->look_at_threads_is_coming);
    if (ended_count >= (is_look_coming ? ENDED_RING_LIMIT / 2 : ENDED_RINGS_WORTH_WAKING))
        ember_area_wake_drainer(&ember_setup.shared);
    errno = error;
}

void ember_flush_rings(void)
{
    const int error = errno;
    const bool was_inside = ember_inside;
    ember_inside = true;
    /* Without a flush thread, no recorded thread is left, and all that they did has been drained.
     */
    if ((ember_setup.is_remote || ember_thread_if_begun() != NULL) &&
        !ember_area_flush(&ember_setup.shared))
        ember_host_stop();
    ember_inside = was_inside;
    errno = error;
}

uint32_t ember_thread_number(void)
{
    const struct ember_thread *const thread = ember_thread_self();
    return thread != NULL ? thread->ring->thread : 0;
}

bool ember_is_waiting(void)
{
    return self != NULL && (self->queues[EMBER_QUEUE_MAIN].writer.nesting & 1) != 0;
}

bool ember_is_worker(void)
{
    return self != NULL && self->is_worker;
}
