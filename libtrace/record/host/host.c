#include "record/host/host.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "record/common/facts.h"
#include "record/common/usage.h"
#include "record/host/flusher.h"
#include "record/host/forward.h"
#include "record/host/remote.h"
#include "record/host/sanitizer.h"
#include "record/host/sites.h"
#include "record/host/thread.h"
#include "record/host/warn.h"

uint32_t ember_classes_v1;
__thread bool ember_inside __attribute__((tls_model("initial-exec")));
struct ember_setup ember_setup;

/* A child that uses less than this between its fork and its exec is not worth an image. */
#define IDLE_CHILD_CPU_NS (2 * EMBER_MS)

enum { UNLOCKED, LOCKED, CONTENDED };

void ember_host_enter(struct ember_entry *entry)
{
    entry->error = errno;
    entry->was_inside = ember_inside;
    ember_inside = true;
    ember_block_signals(&entry->signals);
    ember_hide_thread(true);

    _Atomic uint32_t *const lock = &ember_setup.host->lock;
    uint32_t expected = UNLOCKED;
    if (!atomic_compare_exchange_strong(lock, &expected, LOCKED))
        while (atomic_exchange(lock, CONTENDED) != UNLOCKED)
            ember_futex_wait(lock, CONTENDED, EMBER_SECOND);
}

void ember_host_leave(const struct ember_entry *entry)
{
    if (atomic_exchange(&ember_setup.host->lock, UNLOCKED) == CONTENDED)
        ember_futex_wake(&ember_setup.host->lock);
    ember_hide_thread(false);
    ember_inside = entry->was_inside;
    ember_restore_signals(&entry->signals);
    errno = entry->error;
}

/* Returns whether this call was the one that did it. */
static bool turn_off(void)
{
    __atomic_store_n(&ember_classes_v1, 0, __ATOMIC_RELAXED);
    return !atomic_exchange(&ember_setup.host->has_stopped, true);
}

void ember_host_stop(void)
{
    if (!turn_off())
        return;
    if (!ember_setup.is_remote)
        ember_flusher_report();
    else if (atomic_load(&ember_setup.shared.area->stopped) == EMBER_STOP_DRAINER_DIED)
        ember_warn("recording stopped, as `emberline record` has died");
}

void *ember_host_map(size_t size_bytes)
{
    void *const memory = ember_map(size_bytes);
    return memory != NULL && madvise(memory, size_bytes, MADV_WIPEONFORK) == 0 ? memory : NULL;
}

static bool warn_of_memory(void)
{
    ember_warn("not recording: cannot set up memory: %s", ember_error_text(errno));
    return false;
}

static bool open_image(struct ember_shared *parent)
{
    struct ember_host *const host = ember_setup.host;
    const struct ember_clock_pair started = ember_clock_pair(ember_setup.clock);
    ember_setup.image_count++;
    host->pid = (uint32_t)getpid();
    if (!ember_setup.is_remote && ember_setup.image_count > 1 &&
        ember_sanitizer_forbids_threads_after_fork()) {
        ember_warn("not recording a forked child: add die_after_fork=0 to TSAN_OPTIONS");
        return false;
    }
    if (!(ember_setup.is_remote ? ember_remote_open() : ember_flusher_open(host->pid)))
        return false;

    struct ember_area *const area = ember_setup.shared.area;
    area->settings = ember_setup.settings;
    area->clock = ember_setup.clock;
    area->started = started;
    ember_facts_gather(&area->facts, 0);
    if (!ember_sites_begin(parent) || !ember_thread_begin_first())
        return warn_of_memory();
    area->ready_ticks = ember_read_clock();
    atomic_store(&area->state, EMBER_AREA_READY);
    if (ember_setup.is_remote && !atomic_load(&area->first_look_is_coming))
        ember_area_wake_drainer(&ember_setup.shared);
    return ember_setup.is_remote || ember_flusher_start();
}

static bool begin_image(void)
{
    static struct ember_shared parent; /* a forked child may begin on a small stack */
    parent = ember_setup.shared;
    const bool has_begun = open_image(&parent);
    if (has_begun)
        ember_shared_finish(&parent, true);
    return has_begun;
}

static void begin_image_once(void *unused)
{
    (void)unused;
    struct ember_host *const host = ember_setup.host;
    struct ember_entry entry;
    ember_host_enter(&entry);
    if (!atomic_load(&host->is_ready) && !atomic_load(&host->has_stopped)) {
        if (begin_image())
            atomic_store(&host->is_ready, true);
        else
            turn_off();
    }
    ember_host_leave(&entry);
}

static bool make_ready(void)
{
    ember_on_side_stack(begin_image_once, NULL);
    return !atomic_load(&ember_setup.host->has_stopped);
}

bool ember_host_is_recording(void)
{
    if (!ember_wants_(EMBER_ON_))
        return false;
    return atomic_load(&ember_setup.host->is_ready) || make_ready();
}

/* False in a child that has recorded nothing, and in a child of vfork, which shares this memory. */
static bool is_own_image(void)
{
    return ember_setup.host != NULL && atomic_load(&ember_setup.host->is_ready) &&
           ember_setup.host->pid == (uint32_t)getpid();
}

/* `record` has begun no samples or switch records of a very short process, and so has nothing to
 * ask the kernel that a lone thread cannot tell it. Returns the time of that, or 0. */
static uint64_t sign_off_if_unwatched(struct ember_usage *usage)
{
    const struct ember_area *const area = ember_setup.shared.area;
    return atomic_load(&area->first_look_is_coming) && atomic_load(&area->thread_count) == 1 &&
                   atomic_load(&area->state) == EMBER_AREA_READY
               ? ember_thread_sign_off(usage)
               : 0;
}

static void end_process(int32_t status, bool may_join)
{
    struct ember_host *const host = ember_setup.host;
    if (!is_own_image())
        return;
    struct ember_area *const area = ember_setup.shared.area;
    const uint64_t signed_off = sign_off_if_unwatched(&area->exit_usage);
    struct ember_entry entry;
    ember_host_enter(&entry);
    if (!host->has_ended) {
        host->has_ended = true;
        if (signed_off != 0)
            area->exit_cpu_ns = ember_process_cpu_ns(0);
        else
            area->exit_usage = ember_thread_usage();
        area->exit_ticks = signed_off != 0 ? signed_off : ember_read_clock();
        area->exit_status = status;
        area->exit_tid = ember_tid();
        atomic_store(&area->state, EMBER_AREA_EXITING);
        if (!ember_setup.is_remote)
            ember_flusher_resume_for_exit();
    }
    ember_host_leave(&entry);

    /* Signals are open here, so that Ctrl+C still ends a program whose trace cannot be written. */
    ember_inside = true;
    if (area->exit_cpu_ns == 0)
        ember_area_await(&ember_setup.shared, EMBER_NOT_STALLED, NULL, NULL);
    ember_host_stop();
    if (may_join && !ember_setup.is_remote) {
        struct ember_entry again;
        ember_host_enter(&again);
        ember_flusher_join();
        ember_host_leave(&again);
    }
    ember_inside = entry.was_inside;
    errno = entry.error;
}

void ember_process_end(int status)
{
    end_process(status & 0xff, false);
}

/* Whether exit handlers or destructors run last depends on how the library was loaded. Both may
 * record, so the process ends at the second of these two. */
static void take_exit_step(const int *status)
{
    static int known_status;
    static atomic_int step_count;
    if (status != NULL)
        known_status = *status & 0xff;
    if (atomic_fetch_add(&step_count, 1) == 1)
        end_process(known_status, true);
}

static void at_exit(int status, void *unused)
{
    (void)unused;
    take_exit_step(&status);
}

__attribute__((destructor(101))) static void at_unload(void)
{
    take_exit_step(NULL);
}

static void at_quick(void)
{
    end_process(-1, false);
}

static void sign_off(void *ticks)
{
    *(uint64_t *)ticks = ember_thread_sign_off(&ember_setup.shared.area->exec_usage);
}

static void note_usage_at_exec(void *area)
{
    ((struct ember_area *)area)->exec_usage = ember_thread_usage();
}

/* `record` can read the rings afterwards, but must ask the kernel about the threads beforehand. A
 * lone thread, such as a shell's child, answers for itself and need not wait. */
void ember_exec_begin(void)
{
    if (!is_own_image())
        return;
    const int error = errno;
    struct ember_area *const area = ember_setup.shared.area;
    uint64_t signed_off = 0;
    if (ember_setup.is_remote)
        ember_on_side_stack(sign_off, &signed_off);
    if (signed_off == 0) {
        ember_flush_rings();
        ember_on_side_stack(note_usage_at_exec, area);
    }
    area->exec_ns = ember_monotonic_ns();
    area->was_forked_to_exec = signed_off != 0 && ember_setup.image_count > 1 &&
                               area->exec_usage.cpu_ns < IDLE_CHILD_CPU_NS &&
                               ember_threads_have_recorded_nothing();
    atomic_store(&area->exec_ticks, signed_off != 0 ? signed_off : ember_read_clock());
    errno = error;
}

void ember_exec_failed(void)
{
    if (is_own_image())
        atomic_store(&ember_setup.shared.area->exec_ticks, 0);
}

/* ember_exec_begin() has done nothing in a child of vfork, whose parent must go on recording. */
void ember_leave_for_sandbox(void)
{
    struct ember_area *const area = ember_setup.shared.area;
    if (ember_setup.host == NULL || !atomic_load(&ember_setup.host->is_ready) ||
        atomic_load(&area->exec_ticks) == 0)
        return;
    turn_off();
    atomic_store(&ember_setup.host->is_ready, false);
    atomic_store(&area->is_sandboxed, true);
    char *const address = getenv(EMBER_RECORDER_VARIABLE);
    if (address != NULL)
        *address = '\0';
}

static const char *variable(const char *name)
{
    const char *const value = secure_getenv(name);
    return value != NULL && value[0] != 0 ? value : NULL;
}

/* Under `ulimit -v`, what the rings map is taken from the program. */
static uint64_t ring_budget_bytes(void)
{
    enum { SHARE_OF_LIMIT = 32 };
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &limit);
    return limit.rlim_cur / SHARE_OF_LIMIT;
}

static bool set_up(const char *trace, const char *recorder)
{
    ember_hide_own_variables();
    ember_warn_init();
    ember_settings_read(&ember_setup.settings, ember_warn);
    ember_setup.clock =
        ember_setup.settings.monotonic_clock ? EMBER_CLOCK_MONOTONIC : ember_clock_best();
    ember_setup.is_remote = trace == NULL;
    if (ember_setup.is_remote)
        ember_remote_configure(recorder);
    else if (!ember_flusher_configure(trace))
        return false;
    ember_setup.ring_budget_bytes = ring_budget_bytes();
    ember_setup.host = ember_host_map(sizeof *ember_setup.host);
    return ember_setup.host != NULL ? ember_threads_init() && make_ready() : warn_of_memory();
}

static void start(void)
{
    const char *const trace = variable(EMBER_TRACE_VARIABLE);
    const char *const recorder = variable(EMBER_RECORDER_VARIABLE);
    if ((trace == NULL && recorder == NULL) || ember_forward_start())
        return;
    const bool is_set_up = set_up(trace, recorder);
    /* Descendants would only fail in the same way, and say so again. */
    if (!is_set_up && trace != NULL)
        unsetenv(EMBER_TRACE_VARIABLE);
    if (!is_set_up)
        return;
    if (trace != NULL)
        ember_flusher_tell_descendants();
    on_exit(at_exit, NULL);
    at_quick_exit(at_quick);
    /* Pairs with the lock or the load of `is_ready`, which every thread passes before it records.
     */
    __atomic_store_n(&ember_classes_v1,
                     ember_setup.settings.classes | EMBER_ON_ |
                         (ember_setup.clock == EMBER_CLOCK_COUNTER ? EMBER_COUNTER_CLOCK : 0),
                     __ATOMIC_RELEASE);
}

bool ember_start(void)
{
    static atomic_flag has_tried = ATOMIC_FLAG_INIT;
    if (!ember_inside && !ember_wants_(EMBER_ON_) && !atomic_flag_test_and_set(&has_tried)) {
        const int error = errno;
        ember_inside = true;
        start();
        ember_inside = false;
        errno = error;
    }
    return ember_wants_(EMBER_ON_);
}

__attribute__((constructor(101))) static void at_load(void)
{
    ember_start();
}

uint64_t ember_read_clock(void)
{
    return ember_clock_ticks(ember_setup.clock);
}

uint64_t ember_fresh_id(void)
{
    static _Atomic uint64_t last_id;
    return ember_wants_(EMBER_ON_) ? atomic_fetch_add(&last_id, 1) + 1 : 0;
}
