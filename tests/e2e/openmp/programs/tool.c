/* An OMPT tool that counts regions and tasks. It keeps a mark in the runtime's word for each, and
 * aborts if anything else has used that word. */
#include <omp-tools.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { REGION_MARK = 111, TASK_MARK = 222 };

static atomic_int regions, tasks, threads;

static void expect(const ompt_data_t *data, uint64_t value)
{
    if (data->value != value)
        abort();
}

static void on_thread(ompt_thread_t type, ompt_data_t *thread)
{
    threads++;
}

static void on_region(ompt_data_t *task, const ompt_frame_t *frame, ompt_data_t *region,
                      unsigned requested, int flags, const void *code)
{
    expect(region, 0);
    region->value = REGION_MARK;
}

static void on_region_end(ompt_data_t *region, ompt_data_t *task, int flags, const void *code)
{
    expect(region, REGION_MARK);
    regions++;
}

static void on_task(ompt_data_t *parent, const ompt_frame_t *frame, ompt_data_t *task, int flags,
                    int has_dependences, const void *code)
{
    expect(task, 0);
    task->value = TASK_MARK;
}

static void on_schedule(ompt_data_t *prior, ompt_task_status_t status, ompt_data_t *next)
{
    if (status == ompt_task_complete) {
        expect(prior, TASK_MARK);
        tasks++;
    }
}

static int initialize(ompt_function_lookup_t lookup, int device, ompt_data_t *data)
{
    const ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");
    set(ompt_callback_thread_begin, (ompt_callback_t)on_thread);
    set(ompt_callback_parallel_begin, (ompt_callback_t)on_region);
    set(ompt_callback_parallel_end, (ompt_callback_t)on_region_end);
    set(ompt_callback_task_create, (ompt_callback_t)on_task);
    set(ompt_callback_task_schedule, (ompt_callback_t)on_schedule);
    return getenv("TOOL_DECLINES") == NULL;
}

static void finalize(ompt_data_t *data)
{
    printf("%d regions, %d tasks, %d threads\n", regions, tasks, threads);
}

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime)
{
    static ompt_start_tool_result_t tool = {initialize, finalize, {0}};
    return &tool;
}
