#include "recorder/sampling/sampler.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/resource.h>

#include "base/lock.h"
#include "record/common/system.h"
#include "recorder/procfs.h"
#include "recorder/sampling/by_perf.h"
#include "recorder/sampling/rounds.h"
#include "recorder/sampling/sleeping.h"
#include "recorder/thread.h"

/* `record` shares its limits with the program and with its own drains, so the sampler takes an
 * eighth of the descriptors, and half of the locked memory, at most. */
enum { MOST_DESCRIPTORS = 256, MOST_RING_BYTES = 2 << 20, LEAST_RING_BYTES = 256 << 10 };

/* A thread stops once it has a CPU, which even a busy machine gives it sooner than this. */
#define LONGEST_STOP_NS (200 * EMBER_MS)

static uint64_t soft_limit(uint32_t resource)
{
    struct rlimit limit = {0, 0};
    getrlimit(resource, &limit);
    return limit.rlim_cur;
}

static void free_sampler(struct sampler *sampler)
{
    naming_destroy(sampler->naming);
    code_cache_destroy(sampler->code_cache);
    channels_destroy(sampler->channels);
    g_ptr_array_unref(sampler->with_rings);
    g_hash_table_unref(sampler->threads);
    g_hash_table_unref(sampler->processes);
    pthread_mutex_destroy(&sampler->lock);
    g_free(sampler);
}

struct sampler *sampler_create(const struct sampler_options *options)
{
    g_assert(options->rate > 0 && options->rate <= SAMPLER_MAX_RATE);
    struct sampler *const sampler = g_new0(struct sampler, 1);
    sampler->options = *options;
    sampler->own_pid = (uint32_t)getpid();
    sampler->period_ns = EMBER_SECOND / options->rate;
    g_snprintf(sampler->rate_text, sizeof sampler->rate_text, "%" PRIu32, options->rate);
    pthread_mutex_init(&sampler->lock, NULL);
    sampler->naming =
        naming_create(options->symbols, options->stacks, !options->is_flight_recorder);
    sampler->processes = g_hash_table_new(NULL, NULL);
    sampler->threads = g_hash_table_new(NULL, NULL);
    sampler->with_rings = g_ptr_array_new();
    sampler->channels = channels_create();
    const uint32_t descriptors = (uint32_t)MIN(soft_limit(RLIMIT_NOFILE) / 8, MOST_DESCRIPTORS);
    sampler->code_cache = code_cache_create((int32_t)(descriptors / 4));
    sampler->spare_descriptors = descriptors - descriptors / 4;
    sampler->spare_ring_bytes =
        CLAMP(soft_limit(RLIMIT_MEMLOCK) / 2, LEAST_RING_BYTES, MOST_RING_BYTES);
    sampler->periods_per_sample = 1;
    const int error = recorder_thread_start(&sampler->thread, "sampler", rounds_run, sampler);
    if (error == 0)
        return sampler;
    free_sampler(sampler);
    errno = error;
    return NULL;
}

static void wake(struct sampler *sampler)
{
    sampler->doorbell++;
    ember_futex_wake(&sampler->doorbell);
}

void sampler_destroy(struct sampler *sampler)
{
    if (sampler == NULL)
        return;
    sampler->is_closing = true;
    wake(sampler);
    pthread_join(sampler->thread, NULL);
    g_assert(g_hash_table_size(sampler->threads) == 0);
    free_sampler(sampler);
}

static struct sampled_process *join_process(struct sampler *sampler, uint32_t pid)
{
    struct sampled_process *process =
        g_hash_table_lookup(sampler->processes, GUINT_TO_POINTER(pid));
    if (process == NULL) {
        process = g_new0(struct sampled_process, 1);
        process->pid = pid;
        process->space = address_space_create(sampler->code_cache);
        process->inspector = inspector_create(process->space);
        g_hash_table_insert(sampler->processes, GUINT_TO_POINTER(pid), process);
    }
    process->thread_count++;
    return process;
}

static void leave_process(struct sampler *sampler, struct sampled_process *process)
{
    if (--process->thread_count > 0)
        return;
    g_hash_table_remove(sampler->processes, GUINT_TO_POINTER(process->pid));
    inspector_destroy(process->inspector);
    interpreter_forget(&process->interpreter);
    goroutines_destroy(process->goroutines);
    address_space_destroy(process->space);
    g_free(process);
}

static void stop_sampling(struct ember_sampled_thread *thread)
{
    struct sampler *const sampler = thread->sampler;
    if (thread->process == NULL)
        return;
    if (thread->is_stop_pending && sampler->stop_source != NULL)
        stop_source_disown(sampler->stop_source, thread);
    g_queue_remove(&sampler->turns, thread);
    by_perf_close(thread);
    sleeping_forget(thread);
    task_files_close(&thread->files);
    g_queue_unlink(thread->is_dormant ? &sampler->dormant : &sampler->active, &thread->link);
    g_hash_table_remove(sampler->threads, GUINT_TO_POINTER(thread->files.tid));
    leave_process(sampler, g_steal_pointer(&thread->process));
}

static struct ember_sampled_thread *add_thread(void *user, uint32_t pid, uint32_t tid,
                                               int64_t begin_ns)
{
    struct sampler *const sampler = user;
    struct ember_sampled_thread *const thread = g_new0(struct ember_sampled_thread, 1);
    thread->sampler = sampler;
    thread->link.data = thread;
    /* The first sample must not stand for a long time in which the thread did other things. */
    thread->ran_ns = ember_monotonic_ns();
    thread->visited_ns = MAX(begin_ns, thread->ran_ns - sampler->period_ns);
    thread->interrupted_call = NO_CALL;
    task_files_init(&thread->files, pid, tid, &sampler->spare_descriptors);

    pthread_mutex_lock(&sampler->lock);
    struct ember_sampled_thread *const earlier =
        g_hash_table_lookup(sampler->threads, GUINT_TO_POINTER(tid));
    if (earlier != NULL) {
        by_perf_read(earlier);
        queue_hand_on(earlier, thread, begin_ns);
        stop_sampling(earlier);
    }
    if (g_hash_table_size(sampler->threads) == 0 && sampler->is_idle)
        wake(sampler);
    thread->process = join_process(sampler, pid);
    /* After an exec the trace has a new process, which has been told nothing. */
    if (earlier != NULL && tid == pid)
        thread->process->notices_given = 0;
    g_hash_table_insert(sampler->threads, GUINT_TO_POINTER(tid), thread);
    g_queue_push_tail_link(&sampler->active, &thread->link);
    pthread_mutex_unlock(&sampler->lock);
    return thread;
}

static void remove_thread(struct ember_sampled_thread *thread)
{
    pthread_mutex_lock(&thread->sampler->lock);
    stop_sampling(thread);
    pthread_mutex_unlock(&thread->sampler->lock);
    queue_finish(thread);
    g_free(thread);
}

static int64_t collect(struct ember_sampled_thread *thread)
{
    HOLD_TO_END_OF_BLOCK(&thread->sampler->lock);
    by_perf_read(thread);
    return queue_collect(thread);
}

static int64_t count_stops(const struct ember_sampled_thread *thread)
{
    return thread->stops;
}

static bool is_stopping(struct sampler *sampler, uint32_t pid)
{
    HOLD_TO_END_OF_BLOCK(&sampler->lock);
    return sampler->stop_source != NULL && stop_source_is_tracing(sampler->stop_source, pid);
}

void sampler_await_parent(struct sampler *sampler, uint32_t child)
{
    uint32_t pid = 0, parent = 0;
    if (!sampler->has_met_fragile_process || !procfs_read_family(child, &pid, &parent))
        return;
    const int64_t deadline_ns = ember_monotonic_ns() + LONGEST_STOP_NS;
    while (is_stopping(sampler, parent) && ember_monotonic_ns() < deadline_ns)
        g_usleep(50);
}

void sampler_finish_names(struct sampler *sampler, bool is_urgent)
{
    naming_replace_drafts(sampler->naming, is_urgent);
}

struct ember_sample_source sampler_source(struct sampler *sampler)
{
    return (struct ember_sample_source){sampler,       add_thread, remove_thread, collect,
                                        queue_next_ns, queue_take, count_stops};
}
