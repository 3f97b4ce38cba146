/* Interprets a few chunks of one thread, without the rest of the trace. */
#include "model/interpreter.h"

struct replay {
    struct model scratch;
    int64_t state_ns[STATE_COUNT];
    struct interpreter interpreter;
    struct thread_state thread;
};

static void replay_init(struct replay *replay, const struct trace_metadata *metadata,
                        const struct observer *observer)
{
    replay->scratch = (struct model){.metadata = metadata, .range = range_whole(metadata->trace)};
    interpreter_init(&replay->interpreter, &replay->scratch, observer, 1);
}

static void replay_begin(struct replay *replay, uint32_t thread)
{
    memset(replay->state_ns, 0, sizeof replay->state_ns);
    thread_init(&replay->thread, &replay->interpreter, thread, replay->state_ns);
}

/* Runs on to the start of chunk `next`, or to the thread's end if that is another thread's. */
static void replay_end(struct replay *replay, uint32_t next)
{
    const struct trace_metadata *metadata = replay->scratch.metadata;
    const ember_thread_info *info = ember_trace_thread(metadata->trace, replay->thread.index);
    thread_close(&replay->thread, next == info->first_chunk + info->chunk_count
                                      ? metadata_thread_life(metadata, replay->thread.index).to_ns
                                      : ember_trace_chunk(metadata->trace, next)->begin_ns);
    thread_finish(&replay->thread);
}

bool replay_consecutive(const struct trace_metadata *metadata, uint32_t first, uint32_t end,
                        ember_batch *batch, const struct observer *observer, GError **error)
{
    struct replay replay;
    replay_init(&replay, metadata, observer);
    ember_error failure = {.message = "out of memory"};
    bool ok = true;
    replay_begin(&replay, ember_trace_chunk(metadata->trace, first)->thread);
    for (uint32_t chunk = first; ok && chunk < end; chunk++)
        ok = batch != NULL && ember_trace_read(metadata->trace, chunk, batch, &failure)
                 ? thread_interpret(&replay.thread,
                                    &(struct walk_run){.batch = batch, .end = batch->event_count},
                                    error)
                 : error_set(error, ERROR_FAILED, "%s", failure.message);
    replay_end(&replay, end);
    return ok;
}

bool model_replay(const struct trace_metadata *metadata, uint32_t chunk, ember_batch *batch,
                  const struct observer *observer, GError **error)
{
    return replay_consecutive(metadata, chunk, chunk + 1, batch, observer, error);
}

static bool replay_run(void *user, const struct walk_run *run, GError **error)
{
    struct replay *replay = user;
    replay_begin(replay, run->thread);
    const bool ok = thread_interpret(&replay->thread, run, error);
    replay_end(replay, run->batch->chunk + 1);
    return ok;
}

bool model_replay_chunks(const struct trace_metadata *metadata, const GArray *chunks,
                         const struct observer *observer, const struct progress *progress,
                         GError **error)
{
    struct replay replay;
    replay_init(&replay, metadata, observer);
    return walk(metadata->trace, chunks, WALK_BY_CHUNK, replay_run, &replay, progress, error);
}

bool model_scan(const struct trace_metadata *metadata, const struct observer *observer,
                int64_t from_ns, int64_t to_ns, const struct progress *progress, GError **error)
{
    g_autoptr(GArray) chunks =
        walk_select(metadata->trace, change_event_types(observer->wants), from_ns, to_ns);
    return model_replay_chunks(metadata, chunks, observer, progress, error);
}
