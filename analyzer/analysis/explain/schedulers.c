#include "analysis/explain/schedulers.h"

#include <math.h>

enum {
    /* Whether tasks are small is judged by so many running samples at a time. */
    WINDOW_SAMPLES = 48,
};

/* Tasks are small if making them takes this share of the time that is not idle. */
#define SMALL_TASKS_SHARE 0.25

/* With this share of the work on threads that are not the scheduler's, work outside its tasks may
 * be parallel too. */
#define OTHER_THREADS_SHARE 0.1

/* A channel is a lock if this share of the work is done by the function whose other runs it holds
 * up. */
#define SAME_ROUTINE_SHARE 0.8

/* What a whole stack shows. */
struct setting {
    const struct frame_rule *rule; /* any that has a role, or NULL */
    enum frame_role call;          /* the innermost role under the user's innermost frame */
    enum frame_role caller;        /* the innermost that says what the code is run as */
    const char *routine;           /* the user's outermost function, or NULL */
};

/* What the samples show of a function that threads of the language's own start with. */
struct routine {
    double work_ns;
    bool runs_in_parallel;

    /* Since its samples' time last fell behind the clock: by how much it is ahead, in how many
     * samples, and on which threads it ran, as a bit for each. */
    int64_t latest_ns, ahead_ns;
    uint32_t samples_ahead;
    uint64_t threads;
};

struct survey {
    const struct process_samples *process;
    GHashTable *settings; /* by stack */
    GHashTable *routines; /* by name */
    double work_ns;
    int64_t period_ns; /* the mean time that a sample of work stands for */
};

static struct setting read_stack(struct samples *samples, uint32_t stack)
{
    const ember_trace *trace = samples->metadata->trace;
    struct setting setting = {0};
    bool has_left_runtime = false, is_dispatching = false;
    for (const ember_stack_info *at = ember_trace_stack(trace, stack); at->depth > 0;
         at = ember_trace_stack(trace, at->caller)) {
        const struct frame_rule *rule = samples_frame_rule(samples, at->frame);
        const bool is_users = rule == NULL && !at->frame->system;
        setting.routine = is_users ? at->frame->name : setting.routine;
        has_left_runtime |= is_users || (rule != NULL && rule->rank == RANK_WORK);
        if (rule == NULL || rule->role == FRAME_PLAIN)
            continue;
        setting.rule = rule;
        if (rule->role == FRAME_DISPATCHES && !has_left_runtime)
            is_dispatching = true;
        else if (rule->role >= FRAME_DISPATCHES && setting.caller == FRAME_PLAIN)
            setting.caller = MAX(rule->role, FRAME_RUNS_TASK);
        else if (rule->role < FRAME_DISPATCHES && setting.call == FRAME_PLAIN && !has_left_runtime)
            setting.call = rule->role;
    }
    setting.call = is_dispatching && setting.call == FRAME_PLAIN ? FRAME_SEARCHES : setting.call;
    return setting;
}

static const struct setting *setting_of(const struct survey *survey, uint32_t stack)
{
    struct setting *setting = g_hash_table_lookup(survey->settings, GUINT_TO_POINTER(stack));
    if (setting == NULL) {
        setting = g_new(struct setting, 1);
        *setting = read_stack(survey->process->all, stack);
        g_hash_table_insert(survey->settings, GUINT_TO_POINTER(stack), setting);
    }
    return setting;
}

/* NULL unless the sample is of a thread of the language's own. */
static struct routine *routine_of(const struct survey *survey, const struct thread_sample *sample)
{
    const struct setting *setting = setting_of(survey, sample->stack);
    if (setting->caller != FRAME_RUNS_THREAD || setting->routine == NULL)
        return NULL;
    struct routine *routine = g_hash_table_lookup(survey->routines, setting->routine);
    if (routine == NULL)
        g_hash_table_insert(survey->routines, (void *)setting->routine,
                            routine = g_new0(struct routine, 1));
    return routine;
}

static bool is_work(const struct thread_sample *sample)
{
    return sample->state != EMBER_SAMPLE_ASLEEP && sample->in_work &&
           !meaning_is_set(sample->meaning);
}

static void measure_work(struct survey *survey)
{
    uint64_t count = 0;
    for (size_t i = 0; i < survey->process->count; i++) {
        const struct thread_sample *sample = survey->process->items[i];
        survey->work_ns += is_work(sample) ? (double)sample->duration_ns : 0;
        count += is_work(sample);
    }
    survey->period_ns = (int64_t)MIN(survey->work_ns / (double)MAX(count, 1), (double)INT32_MAX);
}

/* A function runs in parallel if its samples add up to more than the time that passes. One that
 * only moves between OS threads can get ahead by a sample for each of them. Those threads also run
 * the scheduler, so by chance it gets further ahead, as the root of its number of samples grows. */
static void add_work(const struct survey *survey, const struct thread_sample *sample)
{
    struct routine *routine = routine_of(survey, sample);
    if (routine == NULL)
        return;
    const int64_t duration_ns = MIN(sample->duration_ns, survey->period_ns);
    routine->work_ns += (double)sample->duration_ns;
    routine->ahead_ns = MAX(routine->ahead_ns - (sample->time_ns - routine->latest_ns), 0);
    routine->threads = (routine->ahead_ns > 0 ? routine->threads : 0) | UINT64_C(1)
                                                                            << sample->thread % 64;
    routine->samples_ahead = (routine->ahead_ns > 0 ? routine->samples_ahead : 0) + 1;
    routine->ahead_ns += duration_ns;
    routine->latest_ns = sample->time_ns;
    const double leeway = __builtin_popcountll(routine->threads) + sqrt(routine->samples_ahead);
    routine->runs_in_parallel |= (double)routine->ahead_ns > leeway * (double)survey->period_ns;
}

static bool has_other_workers(const struct survey *survey, uint32_t process)
{
    const struct samples *samples = survey->process->all;
    const ember_process_info *info = samples->metadata->processes[process].info;
    double others_ns = 0;
    for (uint32_t thread = info->first_thread; thread < info->first_thread + info->thread_count;
         thread++) {
        const struct sample_list *list = &samples->threads[thread].running;
        bool is_schedulers = thread == metadata_main_thread(samples->metadata, process);
        double work_ns = 0;
        for (size_t i = 0; i < list->count && !is_schedulers; i++) {
            is_schedulers = setting_of(survey, list->items[i].stack)->rule != NULL;
            work_ns += is_work(&list->items[i]) ? (double)list->items[i].duration_ns : 0;
        }
        others_ns += is_schedulers ? 0 : work_ns;
    }
    return others_ns > OTHER_THREADS_SHARE * survey->work_ns;
}

static enum loss_kind find_awaited(const struct survey *survey, const struct thread_sample *sample,
                                   bool is_only_parallelism)
{
    const struct routine *routine = routine_of(survey, sample);
    if (routine != NULL)
        return routine->runs_in_parallel ? LOSS_LONG_TASK : LOSS_SERIAL_INSIDE;
    const enum frame_role caller = setting_of(survey, sample->stack)->caller;
    if (caller == FRAME_RUNS_TASK)
        return LOSS_LONG_TASK;
    return caller == FRAME_RUNS_STAGE || is_only_parallelism ? LOSS_SERIAL_INSIDE : LOSS_NONE;
}

static void mark_sleep(const struct survey *survey, struct thread_sample *sample)
{
    const struct routine *routine = routine_of(survey, sample);
    const enum frame_role call = setting_of(survey, sample->stack)->call;
    if (call == FRAME_SENDS && routine != NULL &&
        routine->work_ns > SAME_ROUTINE_SHARE * survey->work_ns)
        sample->meaning = (struct meaning){.loss = LOSS_LOCK};
    else if (sample->meaning.loss == LOSS_FINE_TASKS ||
             (call == FRAME_SEARCHES && sample->meaning.is_idle))
        sample->meaning = (struct meaning){.is_idle = true, .loss = LOSS_ASLEEP};
}

/* Judges the samples from `first` on, until the window is full, and returns the next one's index.
 */
static size_t mark_searches(const struct survey *survey, size_t first)
{
    const struct process_samples *process = survey->process;
    double making_ns = 0, work_ns = 0;
    size_t end = first;
    for (uint32_t count = 0; end < process->count && count < WINDOW_SAMPLES; end++) {
        const struct thread_sample *sample = process->items[end];
        count += sample->state != EMBER_SAMPLE_ASLEEP;
        making_ns += sample->meaning.loss == LOSS_FINE_TASKS ? (double)sample->duration_ns : 0;
        work_ns += is_work(sample) ? (double)sample->duration_ns : 0;
    }
    for (size_t i = first; i < end && making_ns > SMALL_TASKS_SHARE * (making_ns + work_ns); i++) {
        struct thread_sample *sample = process->items[i];
        if (sample->state != EMBER_SAMPLE_ASLEEP && sample->meaning.is_idle &&
            setting_of(survey, sample->stack)->call == FRAME_SEARCHES)
            sample->meaning = (struct meaning){.loss = LOSS_FINE_TASKS};
    }
    return end;
}

void schedulers_mark(const struct process_samples *process, uint32_t index)
{
    g_autoptr(GHashTable) settings = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) routines = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    struct survey survey = {.process = process, .settings = settings, .routines = routines};
    const struct frame_rule **scheduler = &process->all->schedulers[index];
    for (size_t i = 0; i < process->count && *scheduler == NULL; i++)
        *scheduler = setting_of(&survey, process->items[i]->stack)->rule;
    if (*scheduler == NULL)
        return;

    measure_work(&survey);
    for (size_t i = 0; i < process->count; i++)
        if (is_work(process->items[i]))
            add_work(&survey, process->items[i]);
    const bool is_only_parallelism = !has_other_workers(&survey, index);
    for (size_t i = 0; i < process->count; i++) {
        struct thread_sample *sample = process->items[i];
        if (sample->state == EMBER_SAMPLE_ASLEEP)
            mark_sleep(&survey, sample);
        else if (is_work(sample))
            sample->awaited = (uint8_t)find_awaited(&survey, sample, is_only_parallelism);
    }
    for (size_t first = 0; first < process->count;)
        first = mark_searches(&survey, first);
}

uint32_t schedulers_hot_calls(struct samples *samples, uint32_t process, enum frame_role role,
                              bool asleep, struct hot_line *lines, uint32_t most)
{
    const ember_process_info *info = samples->metadata->processes[process].info;
    g_autoptr(GHashTable) settings = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    const struct survey survey = {.process = &(struct process_samples){.all = samples},
                                  .settings = settings};
    struct stack_weights weights = {0};
    for (uint32_t i = 0; i < info->thread_count; i++) {
        const struct thread_samples *own = &samples->threads[info->first_thread + i];
        const struct sample_list *list = asleep ? &own->asleep : &own->running;
        for (size_t k = 0; k < list->count; k++)
            if (setting_of(&survey, list->items[k].stack)->call == role)
                stack_weights_add(&weights, list->items[k].stack,
                                  (double)list->items[k].duration_ns);
    }
    const uint32_t count = stack_weights_hot_lines(&weights, samples, lines, most);
    stack_weights_clear(&weights);
    return count;
}
