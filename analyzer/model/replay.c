#include "model/interpreter.h"

bool model_replay(const struct trace_metadata *metadata, uint32_t chunk, ember_batch *batch,
                  const struct observer *observer, GError **error)
{
    ember_error failure;
    if (!ember_trace_read(metadata->trace, chunk, batch, &failure))
        return error_set(error, ERROR_FAILED, "%s", failure.message);
    const ember_chunk_info *info = ember_trace_chunk(metadata->trace, chunk);
    const ember_thread_info *owner = ember_trace_thread(metadata->trace, info->thread);
    const bool is_last = chunk + 1 == owner->first_chunk + owner->chunk_count;

    struct model scratch = {.range = range_whole(metadata->trace)};
    int64_t state_ns[STATE_COUNT] = {0};
    struct interpreter interpreter;
    struct thread_state thread;
    interpreter_init(&interpreter, metadata, &scratch, observer, 1);
    thread_init(&interpreter, &thread, info->thread, state_ns);
    const struct walk_run run = {batch, info->thread, 0, batch->event_count, info->begin_ns};
    const bool ok = interpret_run(&interpreter, &thread, &run, error);
    thread_close(&interpreter, &thread,
                 is_last ? metadata_thread_life(metadata, info->thread).to_ns
                         : ember_trace_chunk(metadata->trace, chunk + 1)->begin_ns);
    thread_finish(&thread);
    return ok;
}
