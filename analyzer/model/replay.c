#include "model/fold.h"

bool model_replay(const struct survey *survey, uint32_t chunk, ember_batch *batch,
                  const struct observer *observer, GError **error)
{
    ember_error failure;
    if (!ember_trace_read(survey->trace, chunk, batch, &failure))
        return error_set(error, ERROR_FAILED, "%s", failure.message);
    const ember_chunk_info *info = ember_trace_chunk(survey->trace, chunk);
    const ember_thread_info *thread = ember_trace_thread(survey->trace, info->thread);
    const bool is_last = chunk + 1 == thread->first_chunk + thread->chunk_count;

    struct model scratch = {.range = range_whole(survey->trace)};
    int64_t state_ns[STATE_COUNT] = {0};
    struct fold fold;
    struct lane lane;
    fold_init(&fold, survey, &scratch, observer, 1);
    lane_init(&fold, &lane, info->thread, state_ns);
    const struct walk_run run = {batch, info->thread, 0, batch->event_count, info->begin_ns};
    const bool ok = lane_fold(&fold, &lane, &run, error);
    lane_close(&fold, &lane,
               is_last ? survey_thread_life(survey, info->thread).to_ns
                       : ember_trace_chunk(survey->trace, chunk + 1)->begin_ns);
    lane_finish(&lane);
    return ok;
}
