#include "record/drain/samples.h"

void ember_samples_begin(struct ember_samples *samples, const struct ember_drain_context *context,
                         uint32_t tid, int64_t begin_ns)
{
    const struct ember_sample_source *const source = &context->options.samples;
    ember_samples_finish(samples);
    if (source->add != NULL && context->pid != 0 && context->output.mode != EMBER_OUTPUT_FORGET &&
        (context->settings.classes & EMBER_CLASS_SAMPLES) != 0)
        *samples = (struct ember_samples){
            source, source->add(source->user, context->pid, tid, begin_ns), INT64_MAX};
}

void ember_samples_finish(struct ember_samples *samples)
{
    if (samples->thread != NULL)
        samples->source->remove(samples->thread);
    samples->thread = NULL;
}

int64_t ember_samples_collect(struct ember_samples *samples)
{
    return samples->thread != NULL ? samples->source->collect(samples->thread) : 0;
}

int64_t ember_samples_next_ns(const struct ember_samples *samples)
{
    const int64_t next_ns =
        samples->thread != NULL ? samples->source->next_ns(samples->thread) : INT64_MAX;
    return next_ns <= samples->end_ns ? next_ns : INT64_MAX;
}

int64_t ember_samples_stops(const struct ember_samples *samples)
{
    return samples->thread != NULL ? samples->source->stops(samples->thread) : 0;
}

static bool is_in_known_wait(const struct ember_context *context)
{
    const uint32_t depth = context->depth[EMBER_NESTING_STATE];
    const uint32_t type = depth > 0 ? context->open[EMBER_NESTING_STATE][depth - 1].type : 0;
    return type == EMBER_EV_WAIT_BEGIN || type == EMBER_EV_IDLE_BEGIN;
}

void ember_samples_move_first(struct ember_samples *samples, struct ember_output *output,
                              struct ember_track *track)
{
    const int64_t time_ns = ember_samples_next_ns(samples);
    ember_value field[EMBER_FIELDS_SAMPLE];
    const uint32_t type =
        samples->source->take(samples->thread, is_in_known_wait(&track->cursor.context), field);
    if (type != 0)
        ember_output_add(output, track, type, time_ns, field);
}
