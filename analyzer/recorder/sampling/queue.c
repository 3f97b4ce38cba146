#include "recorder/sampling/queue.h"

#include "record/common/system.h"
#include "recorder/sampling/calls.h"
#include "recorder/sampling/state.h"
#include "recorder/sampling/turns.h"

/* A drain that is stuck, as on a pipe that nobody reads, misses the samples past this many. One
 * that holds them back is told to let the oldest go. */
enum { MAX_QUEUED = 16384 };

/* A loop that polls MPI is also dated back, and leaves its wrapper between polls. It never gives
 * this many samples in a row outside one. */
enum { SETTLING_SAMPLES = 32 };

#define LONGEST_SLEEP_NS EMBER_SECOND /* in one sample */
#define NOTICE_LIFE_NS (200 * EMBER_MS)

/* Faults wait for this many samples for one that finds the thread in a fault. */
enum { MAX_FAULT_AGE = 8 };

#define ALLOW_PERF "Allow perf_event_open, with `sysctl kernel.perf_event_paranoid=2`"
#define NOT_SAMPLED(whose) "The code that " whose " ran was not sampled"

static const struct {
    uint32_t type;
    const char *first, *second;
} notices[] = {
    [NOTICE_PERF] = {EMBER_EV_INFO, "sampler", "perf"},
    [NOTICE_PTRACE] = {EMBER_EV_INFO, "sampler", "ptrace"},
    [NOTICE_REFUSED] =
        {EMBER_EV_UNSEEN,
         NOT_SAMPLED("the program") ", as the system refuses both perf_event_open and ptrace.",
         ALLOW_PERF ", or ptrace, with `sysctl kernel.yama.ptrace_scope=1` (0 for --pid). A "
                    "container's seccomp profile must allow it too."},
    [NOTICE_TRACED] = {EMBER_EV_UNSEEN,
                       NOT_SAMPLED("a process") " while a debugger or tracer was attached to it.",
                       ALLOW_PERF "."},
    [NOTICE_TRACER] = {EMBER_EV_UNSEEN, NOT_SAMPLED("a program") ", as it uses ptrace itself.",
                       ALLOW_PERF "."},
    [NOTICE_LEAK_CHECKER] = {EMBER_EV_UNSEEN,
                             NOT_SAMPLED("a program") ", as its LeakSanitizer needs ptrace.",
                             ALLOW_PERF ", or build it without the sanitizer."},
    [NOTICE_FRAGILE] = {EMBER_EV_UNSEEN,
                        NOT_SAMPLED(
                            "a thread with child processes") ", as to stop it could have "
                                                             "interrupted another thread's wait.",
                        ALLOW_PERF "."},
    [NOTICE_SERVER] =
        {EMBER_EV_UNSEEN,
         NOT_SAMPLED("a FUSE or userfaultfd server") ", as to stop it could have hung the run.",
         ALLOW_PERF "."},
    [NOTICE_UNREADABLE] = {EMBER_EV_UNSEEN,
                           NOT_SAMPLED("a set-id, undumpable or other user's program") ".",
                           "Record as root."},
    [NOTICE_GO] = {EMBER_EV_INFO, "runtime", "Go"},
    [NOTICE_STRIPPED_GO] = {EMBER_EV_UNSEEN,
                            "A Go program has no debug information, so its goroutines' waits, and "
                            "the time of its collector and its scheduler, are not known.",
                            "Build it without `-ldflags=-s` and `-w`."},
    [NOTICE_FOREIGN] = {EMBER_EV_UNSEEN, NOT_SAMPLED("a 32-bit program") ".",
                        "Build it for 64 bits."},
    [NOTICE_NO_STOPS] =
        {EMBER_EV_UNSEEN,
         NOT_SAMPLED("the program") ", as threads cannot be stopped safely on this machine.",
         ALLOW_PERF "."},
    [NOTICE_NOT_INSPECTED] =
        {EMBER_EV_UNSEEN,
         "This build cannot decode machine code, so spinning, shared cache lines and paging look "
         "like work.",
         "Record a run on one thread too, and give it to `explain --baseline`."},
    [NOTICE_COLLECTOR] = {EMBER_EV_INFO, "collector", "present"},
    [NOTICE_SAMPLED_WAITS] = {EMBER_EV_INFO, "capabilities", "sampled_waits"},
    [NOTICE_UNKNOWN_PYTHON] = {EMBER_EV_UNSEEN,
                               "A Python's own functions and lines could not be read, so its "
                               "stacks show only the interpreter.",
                               "Use a release of CPython 3.11 to 3.14."},
    [NOTICE_UNSTOPPED_PYTHON] =
        {EMBER_EV_UNSEEN,
         "A running thread's Python functions were not seen, as it could not be stopped to read "
         "them.",
         "Allow ptrace, and run the program under no debugger or sanitizer."},
    [NOTICE_UNKNOWN_JVM] = {EMBER_EV_UNSEEN,
                            "A JVM's running methods could not be read, so its samples name them "
                            "\"(generated code)\".",
                            "Use a release of OpenJDK 17 to 25 with HotSpot, on x86-64."},
};

struct queued_event {
    int64_t time_ns;
    uint32_t type;
    bool outranks_wait;          /* a sleep that says more than the wait that it lies in */
    struct backtrace *backtrace; /* of a sample, or NULL */
    ember_value fields[EMBER_FIELDS_SAMPLE];
    struct code_file *data_file; /* as in struct inspection */
    uint64_t data_address;
};

static void clear_event(const struct queued_event *event)
{
    backtrace_unref(event->backtrace);
    code_file_unref(event->data_file);
}

static void destroy_event(void *event)
{
    clear_event(event);
    g_free(event);
}

static void push(struct ember_sampled_thread *thread, struct queued_event event)
{
    if (thread->events.length < MAX_QUEUED)
        g_queue_push_tail(&thread->events, g_memdup2(&event, sizeof event));
    else
        clear_event(&event);
}

static void push_texts(struct ember_sampled_thread *thread, int64_t time_ns, uint32_t type,
                       const char *first, const char *second)
{
    push(thread, (struct queued_event){.time_ns = time_ns,
                                       .type = type,
                                       .fields = {{.text = first}, {.text = second}}});
}

/* Marks a notice as given, and returns those that had been. */
static uint32_t give(struct ember_sampled_thread *thread, enum notice notice, int64_t time_ns)
{
    struct sampled_process *const process = thread->process;
    if (thread->sampler->options.is_flight_recorder &&
        time_ns - process->notices_ns > NOTICE_LIFE_NS) {
        process->notices_given = 0;
        process->notices_ns = time_ns;
    }
    const uint32_t given = process->notices_given;
    process->notices_given |= 1U << notice;
    return given;
}

void queue_runtime(struct ember_sampled_thread *thread, enum notice notice, const char *name,
                   int64_t time_ns)
{
    if ((give(thread, notice, time_ns) & 1U << notice) == 0)
        push_texts(thread, time_ns, EMBER_EV_INFO, "runtime", name);
}

void queue_notice(struct ember_sampled_thread *thread, enum notice notice, int64_t time_ns)
{
    const uint32_t sources = 1U << NOTICE_PERF | 1U << NOTICE_PTRACE;
    const uint32_t given = give(thread, notice, time_ns), bit = 1U << notice;
    if ((given & bit) != 0)
        return;
    push_texts(thread, time_ns, notices[notice].type, notices[notice].first,
               notices[notice].second);
    if ((bit & sources) != 0 && (given & sources) == 0)
        push_texts(thread, time_ns, EMBER_EV_INFO, "sample_rate", thread->sampler->rate_text);
}

static struct queued_event make_sample(int64_t time_ns, int64_t duration_ns, uint64_t state,
                                       int64_t call_number, uint64_t first_argument)
{
    const struct call call = call_describe(call_number);
    struct queued_event event = {.time_ns = time_ns, .type = EMBER_EV_SAMPLE};
    event.fields[EMBER_F_SAMPLE_DURATION_NS].i = duration_ns;
    event.fields[EMBER_F_SAMPLE_STATE].u = state;
    event.fields[EMBER_F_SAMPLE_CALL].text = call.name;
    event.fields[EMBER_F_SAMPLE_VARIABLE].text = "";
    event.fields[EMBER_F_SAMPLE_OBJECT].u =
        (call.flags & CALL_HAS_OBJECT) != 0 ? first_argument : 0;
    return event;
}

/* The kernel only counts faults. They go to the next sample that finds the thread in one, which
 * points at code in proportion to the time that its faults took. Faults that a system call takes
 * never give such a sample, so in the end they go to the call. */
static int64_t pay_faults(struct ember_sampled_thread *thread, enum cpu_mode mode)
{
    const int64_t owed = thread->owed_faults;
    thread->owed_faults_age += owed > 0;
    if (mode != MODE_PAGE_FAULT && thread->owed_faults_age < MAX_FAULT_AGE)
        return 0;
    thread->owed_faults = thread->owed_faults_age = 0;
    return mode != MODE_USER ? owed : 0;
}

/* The preloads also start threads and run tasks. Those frames lie beyond the user's own. */
static bool may_be_in_wrapper(const struct backtrace *backtrace)
{
    bool has_users_frame = false;
    for (uint32_t i = 0; i < backtrace->count; i++) {
        const struct code_file *const file = backtrace->frames[i]->file;
        if (file->is_mpi_preload || (file->is_preload && !has_users_frame))
            return true;
        has_users_frame |= !instruction_is_system(backtrace->frames[i]);
    }
    return !has_users_frame;
}

static void settle(struct ember_sampled_thread *thread, const struct backtrace *backtrace,
                   int64_t time_ns)
{
    if (may_be_in_wrapper(backtrace)) {
        thread->unwrapped_count = 0;
    } else if (thread->unwrapped_count++ == 0) {
        thread->unwrapped_since_ns = time_ns;
    } else if (thread->unwrapped_count == SETTLING_SAMPLES) {
        thread->settled_ns = thread->unwrapped_since_ns;
        thread->unwrapped_count = 0;
    }
}

static void add_inspection(struct queued_event *event, const struct inspection *inspection)
{
    event->fields[EMBER_F_SAMPLE_SPIN].u = inspection->spin;
    event->fields[EMBER_F_SAMPLE_ACCESS].u = inspection->access;
    event->fields[EMBER_F_SAMPLE_CACHE_LINE].u = inspection->cache_line;
    event->fields[EMBER_F_SAMPLE_OFFSET].u = inspection->offset;
    event->fields[EMBER_F_SAMPLE_SIZE].u = inspection->size_bytes;
    event->data_file = inspection->data_file;
    event->data_address = inspection->data_address;
    if (inspection->code_shift_bytes != 0) {
        struct instruction **const innermost = &event->backtrace->frames[0];
        *innermost = code_file_instruction(
            (*innermost)->file, (*innermost)->address + (uint64_t)inspection->code_shift_bytes);
    }
}

void queue_running(struct ember_sampled_thread *thread, const struct snapshot *snapshot,
                   struct backtrace *backtrace, struct stack_memory *stack, int64_t duration_ns)
{
    static const uint64_t states[] = {[MODE_USER] = EMBER_SAMPLE_RUNNING,
                                      [MODE_SYSTEM_CALL] = EMBER_SAMPLE_SYSTEM,
                                      [MODE_PAGE_FAULT] = EMBER_SAMPLE_FAULT};
    const struct sampled_process *const process = thread->process;
    if (!inspection_is_possible && process->thread_count > 1)
        queue_notice(thread, NOTICE_NOT_INSPECTED, snapshot->time_ns);
    struct inspection inspection = {.call = snapshot->call};
    /* A thread that is alone shares nothing, and has nobody to spin for. */
    if (backtrace != NULL &&
        (backtrace->count == 0 || backtrace->frames[0]->named == NULL ||
         process->interpreter.hotspot != NULL) &&
        (process->thread_count > 1 || snapshot->mode == MODE_SYSTEM_CALL))
        inspection =
            inspect_sample(process->inspector, thread->files.tid, snapshot, backtrace, stack);
    struct queued_event event = make_sample(snapshot->time_ns, duration_ns, states[snapshot->mode],
                                            inspection.call, snapshot->first_argument);
    event.fields[EMBER_F_SAMPLE_REFAULT].u =
        snapshot->mode == MODE_PAGE_FAULT && refaults_prevail(&process->refaults);
    event.backtrace = backtrace;
    add_inspection(&event, &inspection);
    turns_note_sample(thread->sampler, snapshot, backtrace, inspection.spin != EMBER_SPIN_NONE);
    event.fields[EMBER_F_SAMPLE_FAULTS].i = pay_faults(thread, snapshot->mode);
    thread->owed_ns -= duration_ns;
    thread->owed_system_ns -= snapshot->mode != MODE_USER ? duration_ns : 0;
    if (backtrace != NULL)
        settle(thread, backtrace, snapshot->time_ns);
    push(thread, event);
}

static bool is_sleep(const struct queued_event *event)
{
    return event->type == EMBER_EV_SAMPLE &&
           event->fields[EMBER_F_SAMPLE_STATE].u == EMBER_SAMPLE_ASLEEP;
}

/* A sleep is one entry however long it lasts, since its drain may hold it back until it ends. */
static bool lengthen_sleep(GQueue *queue, const struct queued_event *event)
{
    struct queued_event *const last = g_queue_peek_tail(queue);
    if (last == NULL || !is_sleep(event) || !is_sleep(last) || last->backtrace != event->backtrace)
        return false;
    last->time_ns = event->time_ns;
    last->fields[EMBER_F_SAMPLE_DURATION_NS].i += event->fields[EMBER_F_SAMPLE_DURATION_NS].i;
    return true;
}

void queue_sleep(struct ember_sampled_thread *thread, int64_t time_ns, int64_t duration_ns)
{
    const struct sleep *const sleep = &thread->sleep;
    struct queued_event event =
        make_sample(time_ns, duration_ns, EMBER_SAMPLE_ASLEEP, sleep->call, sleep->arguments[0]);
    struct backtrace *const stand_in = goroutines_stand_in(thread, time_ns);
    event.backtrace = stand_in != NULL ? stand_in : sleep->backtrace;
    event.outranks_wait = thread->process->interpreter.python != NULL;
    if (lengthen_sleep(&thread->events, &event))
        return;
    backtrace_ref(event.backtrace);
    push(thread, event);
}

void queue_stop(struct ember_sampled_thread *thread, int64_t time_ns, int64_t duration_ns)
{
    struct queued_event event = make_sample(time_ns, duration_ns, EMBER_SAMPLE_ASLEEP, NO_CALL, 0);
    event.fields[EMBER_F_SAMPLE_CALL].text = "stopped";
    event.outranks_wait = true;
    if (!lengthen_sleep(&thread->events, &event))
        push(thread, event);
}

void queue_peer(struct ember_sampled_thread *thread, int64_t time_ns, bool is_recorded)
{
    struct queued_event event = {.time_ns = time_ns, .type = EMBER_EV_WAIT_PEER};
    event.fields[EMBER_F_WAIT_PEER_PEER].u = is_recorded ? EMBER_PEER_RECORDED : EMBER_PEER_OUTSIDE;
    push(thread, event);
}

void queue_hand_on(struct ember_sampled_thread *from, struct ember_sampled_thread *to,
                   int64_t since_ns)
{
    for (struct queued_event *last;
         (last = g_queue_peek_tail(&from->events)) != NULL && last->time_ns >= since_ns;)
        g_queue_push_head_link(&to->events, g_queue_pop_tail_link(&from->events));
}

int64_t queue_collect(struct ember_sampled_thread *thread)
{
    for (struct queued_event *event; (event = g_queue_pop_head(&thread->events)) != NULL;) {
        if (lengthen_sleep(&thread->collected, event))
            destroy_event(event);
        else
            g_queue_push_tail(&thread->collected, event);
    }
    return thread->collected.length > MAX_QUEUED ? queue_next_ns(thread) + EMBER_SECOND
                                                 : thread->settled_ns;
}

/* What is left of an event once its first sample has been taken. */
static int64_t rest_ns(const struct queued_event *event)
{
    return is_sleep(event) ? MAX(event->fields[EMBER_F_SAMPLE_DURATION_NS].i - LONGEST_SLEEP_NS, 0)
                           : 0;
}

int64_t queue_next_ns(const struct ember_sampled_thread *thread)
{
    const GList *const first = thread->collected.head;
    const struct queued_event *const event = first != NULL ? first->data : NULL;
    return event != NULL ? event->time_ns - rest_ns(event) : INT64_MAX;
}

uint32_t queue_take(struct ember_sampled_thread *thread, bool is_in_known_wait,
                    ember_value fields[EMBER_FIELDS_SAMPLE])
{
    struct sampler *const sampler = thread->sampler;
    struct queued_event *const event = g_queue_peek_head(&thread->collected);
    const uint32_t type =
        is_in_known_wait && is_sleep(event) && !event->outranks_wait ? 0 : event->type;
    memcpy(fields, event->fields, sizeof event->fields);
    if (type != 0 && event->backtrace != NULL)
        fields[EMBER_F_SAMPLE_STACK].u = naming_add_backtrace(sampler->naming, event->backtrace);
    if (event->data_file != NULL) {
        struct code_address address = event->data_file->identity;
        address.offset = event->data_address;
        fields[EMBER_F_SAMPLE_VARIABLE].text =
            symbols_name_variable(sampler->options.symbols, &address);
    }
    if (rest_ns(event) > 0) {
        fields[EMBER_F_SAMPLE_DURATION_NS].i = LONGEST_SLEEP_NS;
        event->fields[EMBER_F_SAMPLE_DURATION_NS].i -= LONGEST_SLEEP_NS;
    } else {
        destroy_event(g_queue_pop_head(&thread->collected));
    }
    return type;
}

void queue_finish(struct ember_sampled_thread *thread)
{
    g_queue_clear_full(&thread->events, destroy_event);
    g_queue_clear_full(&thread->collected, destroy_event);
}
