#include "census.h"

#include <stdlib.h>
#include <string.h>

static void count_counter(struct census *census, const ember_event *event)
{
    const int64_t value = event->field[EMBER_F_COUNTER_VALUE].i >> 32;
    if (census->of[EMBER_EV_COUNTER] == 1)
        census->first_count = value;
    else
        census->jumps += value != census->last_count + 1;
    census->last_count = value;
}

static void count_thread(struct census *census, ember_trace *trace, const ember_thread_info *thread,
                         ember_batch *batch)
{
    int64_t last_ns = 0;
    uint64_t last_task[2] = {0, 0}; /* a signal handler's ids have a range of their own */
    ember_error error;
    for (uint32_t chunk = 0; chunk < thread->chunk_count; chunk++) {
        assert_true(ember_trace_read(trace, thread->first_chunk + chunk, batch, &error));
        for (const ember_event *event = batch->events; event < batch->events + batch->event_count;
             event++) {
            census->of[event->type]++;
            if (event->time_ns < last_ns)
                fail_msg("time runs backwards on thread %u", thread->id);
            last_ns = event->time_ns;
            if (event->type == EMBER_EV_LOSS_END)
                census->lost += event->field[EMBER_F_LOSS_END_COUNT].u;
            if (event->type == EMBER_EV_COUNTER)
                count_counter(census, event);
            if (event->type != EMBER_EV_TASK_SPAWN)
                continue;
            const uint64_t task = event->field[EMBER_F_TASK_SPAWN_TASK].u;
            if (task <= last_task[task >> 39 & 1])
                fail_msg("a task's id comes again on thread %u", thread->id);
            last_task[task >> 39 & 1] = task;
        }
    }
}

struct census census_of(const char *path)
{
    ember_error error;
    ember_trace *const trace = ember_trace_open(path, &error);
    if (trace == NULL)
        fail_msg("%s: %s", path, error.message);
    const ember_trace_info *const info = ember_trace_describe(trace);
    struct census census = {.size_bytes = info->size_bytes,
                            .processes = info->process_count,
                            .threads = info->thread_count,
                            .elapsed_ns = info->end_ns - info->begin_ns};
    ember_batch *const batch = ember_batch_create();
    for (uint32_t i = 0; i < info->thread_count; i++)
        count_thread(&census, trace, ember_trace_thread(trace, i), batch);
    for (ember_problem problem; ember_trace_problem(trace, census.problems, &problem);)
        census.problems++;
    ember_batch_destroy(batch);
    ember_trace_close(trace);
    return census;
}

struct census whole_census_of(const char *path)
{
    const struct census census = census_of(path);
    if (census.problems != 0)
        fail_msg("%s", shell("emberline check '%s' 2>&1", path).out);
    assert_int_equal(census.of[EMBER_EV_LOSS_BEGIN], 0);
    assert_int_equal(census.of[EMBER_EV_PROCESS_BEGIN], census.processes);
    assert_int_equal(census.of[EMBER_EV_PROCESS_END], census.processes);
    return census;
}

void assert_tasks(const struct census *census, uint64_t count)
{
    assert_int_equal(census->of[EMBER_EV_TASK_SPAWN], count);
    assert_int_equal(census->of[EMBER_EV_TASK_RUN], count);
    assert_int_equal(census->of[EMBER_EV_TASK_DONE], count);
}

void assert_one_warning(const char *text, const char *part)
{
    assert_contains(text, part);
    if (!g_str_has_prefix(text, "emberline") || strchr(text, '\n') != text + strlen(text) - 1)
        fail_msg("not one warning:\n%s", text);
}

long number_in(const char *text)
{
    return strtol(text, NULL, 10);
}
