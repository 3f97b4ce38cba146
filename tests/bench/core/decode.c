/* decode TRACE...: decodes every event on one thread, does nothing with them, and prints how many
 * there were. This is the floor against which the commands that read a trace are timed. */
#include <emberline/reader.h>
#include <inttypes.h>
#include <stdio.h>

static bool count_events(const char *path, ember_batch *batch, uint64_t *events)
{
    ember_error error;
    ember_trace *trace = ember_trace_open(path, &error);
    bool ok = trace != NULL;
    for (uint32_t chunk = 0; ok && chunk < ember_trace_describe(trace)->chunk_count; chunk++) {
        ok = ember_trace_read(trace, chunk, batch, &error);
        *events += ok ? batch->event_count : 0;
    }
    if (!ok)
        fprintf(stderr, "%s: %s\n", path, error.message);
    ember_trace_close(trace);
    return ok;
}

int main(int argc, char **argv)
{
    ember_batch *batch = ember_batch_create();
    uint64_t events = 0;
    bool ok = batch != NULL;
    for (int i = 1; ok && i < argc; i++)
        ok = count_events(argv[i], batch, &events);
    ember_batch_destroy(batch);
    return !ok || printf("%" PRIu64 "\n", events) < 0;
}
