/* Prints how many tasks a trace spawns. */
#include <emberline/reader.h>

#include <stdio.h>

int main(int argc, char **argv)
{
    ember_error error = {"usage: count TRACE", 0};
    ember_trace *trace = argc == 2 ? ember_trace_open(argv[1], &error) : NULL;
    ember_batch *batch = ember_batch_create();
    if (trace == NULL || batch == NULL) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }

    unsigned spawns = 0;
    for (uint32_t chunk = 0; chunk < ember_trace_describe(trace)->chunk_count; chunk++)
        if (ember_trace_read(trace, chunk, batch, &error))
            for (uint32_t i = 0; i < batch->event_count; i++)
                spawns += batch->events[i].type == EMBER_EV_TASK_SPAWN;
    printf("%u\n", spawns);
    ember_batch_destroy(batch);
    ember_trace_close(trace);
    return 0;
}
