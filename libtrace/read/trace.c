#include "read/trace.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <unistd.h>

#include "read/sites.h"
#include "read/stacks.h"

ssize_t ember_read_at(int fd, void *bytes, size_t size, uint64_t offset_bytes)
{
    size_t done = 0;
    while (done < size) {
        const ssize_t got = TEMP_FAILURE_RETRY(
            pread(fd, (char *)bytes + done, size - done, (off_t)(offset_bytes + done)));
        if (got < 0)
            return -1;
        if (got == 0)
            break;
        done += (size_t)got;
    }
    return (ssize_t)done;
}

static bool read_files(ember_trace *trace, ember_error *error)
{
    for (uint32_t file = 0; file < trace->fds.count; file++)
        if (!ember_scan_file(trace, file, error))
            return false;
    ember_batch *scratch = ember_batch_create();
    const bool ok =
        (scratch != NULL || ember_fail_memory(error)) &&
        ember_gather_streams(trace, scratch, error) && ember_read_stacks(trace, scratch, error) &&
        ember_align_clocks(trace, scratch, error) && ember_build_directory(trace, error);
    ember_batch_destroy(scratch);
    return ok;
}

ember_trace *ember_trace_open_fds(const int *fds, uint32_t count, ember_error *error)
{
    error->file = 0;
    ember_trace *trace = calloc(1, sizeof *trace);
    if (trace == NULL || !ember_array_reserve(&trace->fds, count)) {
        for (uint32_t i = 0; i < count; i++)
            close(fds[i]);
        free(trace);
        (void)ember_fail_memory(error);
        return NULL;
    }
    for (uint32_t i = 0; i < count; i++)
        trace->fds.items[trace->fds.count++] = fds[i];
    pthread_mutex_init(&trace->problem_lock, NULL);
    trace->sites = ember_sites_create(EMBER_READ_SITE_LIMIT);
    trace->stacks = ember_stacks_create(EMBER_READ_STACK_LIMIT);
    if (((trace->sites != NULL && trace->stacks != NULL) || ember_fail_memory(error)) &&
        read_files(trace, error))
        return trace;
    ember_trace_close(trace);
    return NULL;
}

ember_trace *ember_trace_open(const char *path, ember_error *error)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0)
        return ember_trace_open_fds(&fd, 1, error);
    error->file = 0;
    (void)ember_fail(error, "%s", strerror(errno));
    return NULL;
}

void ember_process_finish(const struct ember_process *process)
{
    free(process->site_names.list.items);
    free(process->site_stacks.list.items);
}

void ember_trace_close(ember_trace *trace)
{
    if (trace == NULL)
        return;
    for (size_t i = 0; i < trace->fds.count; i++)
        close(trace->fds.items[i]);
    for (size_t i = 0; i < trace->processes.count; i++)
        ember_process_finish(&trace->processes.items[i]);
    while (trace->stack_numbers != NULL) {
        struct ember_stack_numbers *const numbers = trace->stack_numbers;
        trace->stack_numbers = numbers->next;
        free(numbers->list.items);
        free(numbers);
    }
    ember_stacks_destroy(trace->stacks);
    free(trace->fds.items);
    free(trace->blocks.items);
    free((void *)trace->by_process);
    free(trace->kept.items);
    free(trace->processes.items);
    free(trace->threads.items);
    free(trace->chunks.items);
    free(trace->problems.items);
    ember_sites_destroy(trace->sites);
    pthread_mutex_destroy(&trace->problem_lock);
    free(trace);
}

const ember_trace_info *ember_trace_describe(const ember_trace *trace)
{
    return &trace->info;
}

const ember_process_info *ember_trace_process(const ember_trace *trace, uint32_t index)
{
    return &trace->processes.items[index].info;
}

const ember_thread_info *ember_trace_thread(const ember_trace *trace, uint32_t index)
{
    return &trace->threads.items[index];
}

const ember_chunk_info *ember_trace_chunk(const ember_trace *trace, uint32_t index)
{
    return &trace->chunks.items[index].info;
}

const ember_site_info *ember_trace_site(const ember_trace *trace, uint32_t number)
{
    return ember_sites_get(trace->sites, number);
}

const ember_stack_info *ember_trace_stack(const ember_trace *trace, uint32_t number)
{
    return ember_stacks_get(trace->stacks, number);
}

bool ember_trace_note(ember_trace *trace, enum ember_problem_kind kind, uint32_t file,
                      uint64_t offset_bytes, const char *format, ...)
{
    ember_problem problem = {.offset_bytes = offset_bytes, .file = file, .kind = kind};
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(problem.message, sizeof problem.message, format, arguments);
    va_end(arguments);

    pthread_mutex_lock(&trace->problem_lock);
    const bool ok = ember_array_add(&trace->problems, problem);
    pthread_mutex_unlock(&trace->problem_lock);
    return ok;
}

bool ember_trace_problem(ember_trace *trace, uint32_t index, ember_problem *problem)
{
    pthread_mutex_lock(&trace->problem_lock);
    const bool found = index < trace->problems.count;
    if (found)
        *problem = trace->problems.items[index];
    pthread_mutex_unlock(&trace->problem_lock);
    return found;
}
