/* list TRACE: a user of the reader. Prints a line for each spawn, mark and counter, and fails if
 * the trace's descriptions of its parts do not agree with its events. */
#include <emberline/reader.h>
#include <inttypes.h>
#include <stdio.h>

static void print_event(const ember_trace *trace, const ember_event *event)
{
    /* A later library may hand on types that this program's header does not have. */
    const ember_event_spec *spec = ember_event_describe(event->type);
    if (event->type == EMBER_EV_TASK_SPAWN) {
        const uint32_t site = (uint32_t)event->field[EMBER_F_TASK_SPAWN_SITE].u;
        printf("%s %s\n", spec->name, ember_trace_site(trace, site)->name);
    } else if (event->type == EMBER_EV_MARK) {
        printf("%s %s\n", spec->name, event->field[EMBER_F_MARK_TEXT].text);
    } else if (event->type == EMBER_EV_COUNTER) {
        printf("%s %s=%" PRId64 "\n", spec->name, spec->fields[EMBER_F_COUNTER_VALUE].name,
               event->field[EMBER_F_COUNTER_VALUE].i);
    }
}

static bool list_chunk(ember_trace *trace, uint32_t index, ember_batch *batch)
{
    ember_error error;
    const ember_chunk_info *chunk = ember_trace_chunk(trace, index);
    const ember_thread_info *thread = ember_trace_thread(trace, chunk->thread);
    const ember_process_info *process = ember_trace_process(trace, thread->process);
    if (!ember_trace_read(trace, index, batch, &error) || batch->is_gap ||
        batch->event_count != chunk->event_count)
        return false;
    for (uint32_t i = 0; i < batch->event_count; i++) {
        const uint64_t bit = EMBER_TYPE_BIT(batch->events[i].type);
        if ((bit & chunk->types & thread->types & process->types) == 0)
            return false;
        print_event(trace, &batch->events[i]);
    }
    return true;
}

int main(int argc, char **argv)
{
    ember_error error = {"usage: list TRACE", 0};
    ember_trace *trace = argc == 2 ? ember_trace_open(argv[1], &error) : NULL;
    if (trace == NULL) {
        fprintf(stderr, "%s\n", error.message);
        return 2;
    }

    ember_batch *batch = ember_batch_create();
    bool sound = batch != NULL;
    for (uint32_t i = 0; sound && i < ember_trace_describe(trace)->chunk_count; i++)
        sound = list_chunk(trace, i, batch);
    ember_problem problem;
    sound = sound && !ember_trace_problem(trace, 0, &problem);
    ember_batch_destroy(batch);
    ember_trace_close(trace);
    return sound ? 0 : 1;
}
