#include "report/failure.h"

#include <inttypes.h>
#include <signal.h>

#include "base/escape.h"
#include "base/units.h"

enum { COMMAND_COLUMNS = 50 };

static bool has_crashed(const struct process_metadata *process)
{
    const uint64_t signal = process->signal;
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
           signal == SIGABRT || signal == SIGSYS || signal == SIGTRAP;
}

static const char *signal_name(const struct process_metadata *process)
{
    return g_strsignal((int)MIN(process->signal, INT16_MAX));
}

/* The last image of the process that began first, after any execs; or NULL if there is none. */
static const struct process_metadata *program_process(const struct trace_metadata *metadata)
{
    const struct process_metadata *first = NULL, *last = NULL;
    for (uint32_t i = 0; i < metadata->process_count; i++)
        if (first == NULL || metadata->processes[i].info->begin_ns < first->info->begin_ns)
            first = &metadata->processes[i];
    if (first == NULL || !first->replaced)
        return first;
    /* Its pid can be used again only after the earliest image that no exec replaced. */
    for (uint32_t i = 0; i < metadata->process_count; i++) {
        const struct process_metadata *image = &metadata->processes[i];
        if (!image->replaced && image->pid == first->pid && strcmp(image->host, first->host) == 0 &&
            (last == NULL || image->info->begin_ns < last->info->begin_ns))
            last = image;
    }
    return last;
}

char *failure_of_program(const struct trace_metadata *metadata)
{
    const struct process_metadata *program = program_process(metadata);
    if (program != NULL && program->signal != 0)
        return g_strdup_printf("The program %s signal %" PRIu64 " (%s), so it may not have done "
                               "all its work.",
                               has_crashed(program) ? "crashed with" : "was ended by",
                               program->signal, signal_name(program));
    if (program != NULL && program->status > 0)
        return g_strdup_printf("The program failed with exit status %" PRId64
                               ", so it may not have done all its work.",
                               program->status);
    return NULL;
}

char *failure_of_children(const struct trace_metadata *metadata)
{
    const struct process_metadata *program = program_process(metadata), *first = NULL;
    uint32_t count = 0;
    for (uint32_t i = 0; i < metadata->process_count; i++) {
        const struct process_metadata *process = &metadata->processes[i];
        if (process != program && has_crashed(process) && count++ == 0)
            first = process;
    }
    if (first == NULL)
        return NULL;
    g_autofree char *command = escape_to_width(first->command, COMMAND_COLUMNS);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "The process `%s` crashed with signal %" PRIu64 " (%s).",
                    g_strchomp(command), first->signal, signal_name(first));
    if (count > 1)
        g_string_append_printf(text, " In all, %s processes crashed.", units_count(count).text);
    return g_string_free(text, FALSE);
}
