#include "preload/openmp/ompt_chain.h"

#include <string.h>

#include "preload/openmp/ompt.h"
#include "preload/openmp/ompt_words.h"

/* The runtime's entry points. These and `ours` are set before it has threads. */
static struct {
    ompt_lookup lookup;
    ompt_set_callback set_callback;
    ompt_get_callback get_callback;
    ompt_get_task_info get_task_info;
} runtime;

/* Each tool's callbacks, by event. The other may change its own at any time. */
static ompt_function ours[OMPT_EVENT_LIMIT];
static _Atomic ompt_function theirs[OMPT_EVENT_LIMIT];

/* In the function `self`, which serves both tools and has the type of their callbacks. */
#define CALL_OURS(self, event, ...) ((__typeof__(&(self)))ours[event])(__VA_ARGS__)
#define CALL_THEIRS(self, event, ...)                                                              \
    do {                                                                                           \
        const ompt_function callback = atomic_load_explicit(&theirs[event], memory_order_relaxed); \
        if (callback != NULL)                                                                      \
            ((__typeof__(&(self)))callback)(__VA_ARGS__);                                          \
    } while (0)

/* Our word for an explicit task is kept under the address of the runtime's, which never moves. */
static ompt_data *our_word(const ompt_data *task, ompt_data *room)
{
    room->value = task != NULL ? ompt_words_get((uintptr_t)task) : 0;
    return task != NULL ? room : NULL;
}

/* A region's word does move, so ours is kept under that of the task that opened the region. A task
 * has one region open at a time. */
static uintptr_t key_of_region(const ompt_data *opener)
{
    return (uintptr_t)opener + 1;
}

static void on_parallel_begin(ompt_data *task, const void *task_frame, ompt_data *region,
                              unsigned requested, int flags, const void *code)
{
    ompt_data word = {0};
    CALL_OURS(on_parallel_begin, OMPT_ON_PARALLEL_BEGIN, NULL, NULL, &word, requested, flags, code);
    ompt_words_set(key_of_region(task), word.value);
    CALL_THEIRS(on_parallel_begin, OMPT_ON_PARALLEL_BEGIN, task, task_frame, region, requested,
                flags, code);
}

static void on_parallel_end(ompt_data *region, ompt_data *task, int flags, const void *code)
{
    ompt_words_set(key_of_region(task), 0);
    CALL_OURS(on_parallel_end, OMPT_ON_PARALLEL_END, NULL, NULL, flags, code);
    CALL_THEIRS(on_parallel_end, OMPT_ON_PARALLEL_END, region, task, flags, code);
}

/* Our word for the region in which this thread is beginning an implicit task. */
static uint64_t word_of_new_region(unsigned thread_number)
{
    const struct construct *const top = construct_top();
    if (thread_number == 0)
        return top->kind == CONSTRUCT_FORK ? ompt_region_word(top) : 0;
    ompt_data *opener = NULL;
    runtime.get_task_info(1, NULL, &opener, NULL, NULL, NULL);
    return ompt_words_get(key_of_region(opener));
}

static void on_implicit_task(int endpoint, ompt_data *region, ompt_data *task, unsigned threads,
                             unsigned index, int flags)
{
    ompt_data word = {endpoint == OMPT_SCOPE_BEGIN ? word_of_new_region(index) : 0};
    CALL_OURS(on_implicit_task, OMPT_ON_IMPLICIT_TASK, endpoint, &word, NULL, threads, index,
              flags);
    CALL_THEIRS(on_implicit_task, OMPT_ON_IMPLICIT_TASK, endpoint, region, task, threads, index,
                flags);
}

static void on_sync_wait(int kind, int endpoint, ompt_data *region, ompt_data *task,
                         const void *code)
{
    ompt_data word;
    CALL_OURS(on_sync_wait, OMPT_ON_SYNC_REGION_WAIT, kind, endpoint, NULL, our_word(task, &word),
              code);
    CALL_THEIRS(on_sync_wait, OMPT_ON_SYNC_REGION_WAIT, kind, endpoint, region, task, code);
}

static void on_task_create(ompt_data *parent, const void *parent_frame, ompt_data *task, int flags,
                           int has_dependences, const void *code)
{
    ompt_data word = {0};
    CALL_OURS(on_task_create, OMPT_ON_TASK_CREATE, NULL, NULL, &word, flags, has_dependences, code);
    ompt_words_set((uintptr_t)task, word.value);
    CALL_THEIRS(on_task_create, OMPT_ON_TASK_CREATE, parent, parent_frame, task, flags,
                has_dependences, code);
}

static void on_dependences(ompt_data *task, const struct ompt_dependence *list, int count)
{
    ompt_data word;
    CALL_OURS(on_dependences, OMPT_ON_DEPENDENCES, our_word(task, &word), list, count);
    CALL_THEIRS(on_dependences, OMPT_ON_DEPENDENCES, task, list, count);
}

static void on_task_schedule(ompt_data *prior, int status, ompt_data *next)
{
    ompt_data prior_word, next_word;
    CALL_OURS(on_task_schedule, OMPT_ON_TASK_SCHEDULE, our_word(prior, &prior_word), status,
              our_word(next, &next_word));
    if (status == OMPT_STATUS_COMPLETE || status == OMPT_STATUS_CANCEL ||
        status == OMPT_STATUS_DETACH)
        ompt_words_set((uintptr_t)prior, 0);
    CALL_THEIRS(on_task_schedule, OMPT_ON_TASK_SCHEDULE, prior, status, next);
}

/* For an event in which our callback uses no word. */
#define SERVE_BOTH(name, event, parameters, ...)                                                   \
    static void name parameters                                                                    \
    {                                                                                              \
        CALL_OURS(name, event, __VA_ARGS__);                                                       \
        CALL_THEIRS(name, event, __VA_ARGS__);                                                     \
    }

/* clang-format off */
SERVE_BOTH(on_sync, OMPT_ON_SYNC_REGION,
           (int kind, int endpoint, ompt_data *region, ompt_data *task, const void *code),
           kind, endpoint, region, task, code)
SERVE_BOTH(on_work, OMPT_ON_WORK,
           (int kind, int endpoint, ompt_data *region, ompt_data *task, uint64_t count,
            const void *code),
           kind, endpoint, region, task, count, code)
SERVE_BOTH(on_masked, OMPT_ON_MASKED,
           (int endpoint, ompt_data *region, ompt_data *task, const void *code),
           endpoint, region, task, code)
SERVE_BOTH(on_mutex_acquire, OMPT_ON_MUTEX_ACQUIRE,
           (int kind, unsigned hint, unsigned implementation, uint64_t lock, const void *code),
           kind, hint, implementation, lock, code)
SERVE_BOTH(on_mutex_acquired, OMPT_ON_MUTEX_ACQUIRED, (int kind, uint64_t lock, const void *code),
           kind, lock, code)
SERVE_BOTH(on_mutex_released, OMPT_ON_MUTEX_RELEASED, (int kind, uint64_t lock, const void *code),
           kind, lock, code)
SERVE_BOTH(on_nest_lock, OMPT_ON_NEST_LOCK, (int endpoint, uint64_t lock, const void *code),
           endpoint, lock, code)
/* clang-format on */

/* There is one for each event that ompt_watch() registers. */
static const ompt_function for_both[OMPT_EVENT_LIMIT] = {
    [OMPT_ON_PARALLEL_BEGIN] = (ompt_function)on_parallel_begin,
    [OMPT_ON_PARALLEL_END] = (ompt_function)on_parallel_end,
    [OMPT_ON_IMPLICIT_TASK] = (ompt_function)on_implicit_task,
    [OMPT_ON_SYNC_REGION_WAIT] = (ompt_function)on_sync_wait,
    [OMPT_ON_SYNC_REGION] = (ompt_function)on_sync,
    [OMPT_ON_WORK] = (ompt_function)on_work,
    [OMPT_ON_MASKED] = (ompt_function)on_masked,
    [OMPT_ON_MUTEX_ACQUIRE] = (ompt_function)on_mutex_acquire,
    [OMPT_ON_MUTEX_ACQUIRED] = (ompt_function)on_mutex_acquired,
    [OMPT_ON_MUTEX_RELEASED] = (ompt_function)on_mutex_released,
    [OMPT_ON_NEST_LOCK] = (ompt_function)on_nest_lock,
    [OMPT_ON_TASK_CREATE] = (ompt_function)on_task_create,
    [OMPT_ON_TASK_SCHEDULE] = (ompt_function)on_task_schedule,
    [OMPT_ON_DEPENDENCES] = (ompt_function)on_dependences,
};

static bool is_shared(int event)
{
    return event >= 0 && event < OMPT_EVENT_LIMIT && for_both[event] != NULL;
}

static int set_our_callback(int event, ompt_function callback)
{
    ours[event] = callback;
    return runtime.set_callback(event, for_both[event]);
}

static int set_their_callback(int event, ompt_function callback)
{
    if (event >= 0 && event < OMPT_EVENT_LIMIT)
        theirs[event] = callback;
    return runtime.set_callback(event, is_shared(event) ? for_both[event] : callback);
}

static int get_their_callback(int event, ompt_function *callback)
{
    if (!is_shared(event))
        return runtime.get_callback(event, callback);
    const ompt_function found = theirs[event];
    if (found != NULL)
        *callback = found;
    return found != NULL;
}

static ompt_function look_up_for_them(const char *name)
{
    if (strcmp(name, "ompt_set_callback") == 0)
        return (ompt_function)set_their_callback;
    if (strcmp(name, "ompt_get_callback") == 0)
        return (ompt_function)get_their_callback;
    return runtime.lookup(name);
}

bool ompt_chain_start(struct ompt_tool *other, ompt_lookup lookup, int initial_device)
{
    runtime.lookup = lookup;
    runtime.set_callback = (ompt_set_callback)lookup("ompt_set_callback");
    runtime.get_callback = (ompt_get_callback)lookup("ompt_get_callback");
    runtime.get_task_info = (ompt_get_task_info)lookup("ompt_get_task_info");
    ompt_watch(set_our_callback);
    if (other->initialize(look_up_for_them, initial_device, &other->data) != 0)
        return true;
    for (int event = 0; event < OMPT_EVENT_LIMIT; event++)
        if (is_shared(event) || theirs[event] != NULL)
            runtime.set_callback(event, NULL);
    return false;
}
