#include "format/context.h"

#include <string.h>

#include "format/bytes.h"

static void forget_frames(struct ember_context *context)
{
    memset(context->depth, 0, sizeof context->depth);
}

void ember_context_init(struct ember_context *context)
{
    memset(context->sticky, 0, sizeof context->sticky);
    forget_frames(context);
    context->forgot = false;
}

static void push(struct ember_context *context, enum ember_stack stack, const ember_event *event)
{
    struct ember_frame *frames = context->frames[stack];
    if (context->depth[stack] == EMBER_TRACKED_DEPTH) {
        const uint32_t half = EMBER_TRACKED_DEPTH / 2;
        memcpy(frames, frames + half, half * sizeof *frames);
        context->depth[stack] = half;
        context->forgot = true;
    }
    ember_frame_set(&frames[context->depth[stack]++], event,
                    ember_event_describe(event->type)->field_count);
}

static void close_state(struct ember_context *context, const ember_event *event)
{
    struct ember_frame *frames = context->frames[EMBER_STACK_STATE];
    uint32_t *depth = &context->depth[EMBER_STACK_STATE];
    const struct ember_frame_run run = ember_frames_closed_by(frames, *depth, event);
    *depth -= run.count;
    if (run.count > 0 && run.first < *depth)
        memmove(frames + run.first, frames + run.first + run.count,
                (*depth - run.first) * sizeof *frames);
}

static void pop(struct ember_context *context, enum ember_stack stack)
{
    context->depth[stack] -= context->depth[stack] > 0;
}

static void stick(struct ember_context *context, enum ember_sticky slot, const ember_event *event)
{
    ember_frame_set(&context->sticky[slot], event, ember_event_describe(event->type)->field_count);
}

static void unstick(struct ember_context *context, enum ember_sticky slot)
{
    context->sticky[slot].type = 0;
}

void ember_context_step_slowly(struct ember_context *context, const ember_event *event)
{
    switch (event->type) {
    case EMBER_EV_TASK_RUN:
    case EMBER_EV_TASK_CLAIM:
    case EMBER_EV_WAIT_BEGIN:
        push(context, EMBER_STACK_STATE, event);
        break;
    case EMBER_EV_TASK_SUSPEND:
    case EMBER_EV_TASK_DONE:
    case EMBER_EV_WAIT_END:
    case EMBER_EV_IDLE_END:
        close_state(context, event);
        break;
    case EMBER_EV_SPAN_BEGIN:
        push(context, EMBER_STACK_SPAN, event);
        break;
    case EMBER_EV_SPAN_END:
        pop(context, EMBER_STACK_SPAN);
        break;
    case EMBER_EV_REGION_BEGIN:
        push(context, EMBER_STACK_REGION, event);
        break;
    case EMBER_EV_REGION_END:
        pop(context, EMBER_STACK_REGION);
        break;
    case EMBER_EV_IDLE_BEGIN:
    case EMBER_EV_GC_BEGIN:
        /* A thread that idles has nothing open, so an earlier loss hides nothing any more. */
        if (event->type == EMBER_EV_IDLE_BEGIN && context->depth[EMBER_STACK_STATE] == 0 &&
            context->sticky[EMBER_STICKY_LOSS].type == EMBER_EV_LOSS_END)
            unstick(context, EMBER_STICKY_LOSS);
        if (!ember_frame_repeats(context->frames[EMBER_STACK_STATE],
                                 context->depth[EMBER_STACK_STATE], event))
            push(context, EMBER_STACK_STATE, event);
        break;
    case EMBER_EV_GC_END:
        close_state(context, event);
        unstick(context, EMBER_STICKY_GC_PHASE);
        break;
    case EMBER_EV_THREAD_NAME:
        ember_put_string((uint8_t *)context->name, event->field[EMBER_F_THREAD_NAME_NAME].text,
                         EMBER_CONTEXT_NAME_BYTES);
        stick(context, EMBER_STICKY_NAME, event);
        break;
    case EMBER_EV_WORKER_BEGIN:
        stick(context, EMBER_STICKY_WORKER, event);
        break;
    case EMBER_EV_WORKER_END:
        unstick(context, EMBER_STICKY_WORKER);
        break;
    case EMBER_EV_CPU_LEAVE:
    case EMBER_EV_CPU_ENTER:
        stick(context, EMBER_STICKY_CPU, event);
        break;
    case EMBER_EV_CPU_SHARE:
        stick(context, EMBER_STICKY_SHARE, event);
        break;
    case EMBER_EV_GC_PHASE:
        stick(context, EMBER_STICKY_GC_PHASE, event);
        break;
    case EMBER_EV_STALL_BEGIN:
        stick(context, EMBER_STICKY_STALL, event);
        break;
    case EMBER_EV_STALL_END:
        unstick(context, EMBER_STICKY_STALL);
        break;
    case EMBER_EV_LOSS_BEGIN:
    case EMBER_EV_LOSS_END:
        stick(context, EMBER_STICKY_LOSS, event);
        unstick(context, EMBER_STICKY_STALL);
        unstick(context, EMBER_STICKY_CPU);
        forget_frames(context);
        break;
    case EMBER_EV_THREAD_END:
        ember_context_init(context);
        break;
    default:
        break;
    }
}

void ember_context_follow(struct ember_context *context, const ember_event *events, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        ember_context_step(context, events[i].type, events[i].time_ns, events[i].field);
}

static ember_event event_of(const struct ember_frame *frame)
{
    return (ember_event){frame->time_ns, frame->field, frame->type};
}

uint32_t ember_context_list(struct ember_context *context, ember_event *events, bool *partial)
{
    uint32_t count = 0;
    /* Set only now, as a context may have been moved. */
    context->sticky[EMBER_STICKY_NAME].field[EMBER_F_THREAD_NAME_NAME].text = context->name;

    /* Followed in this order, these give the same context again: a loss would undo the rest. */
    if (context->sticky[EMBER_STICKY_LOSS].type != 0)
        events[count++] = event_of(&context->sticky[EMBER_STICKY_LOSS]);
    for (uint32_t slot = 0; slot < EMBER_STICKY_COUNT; slot++)
        if (slot != EMBER_STICKY_LOSS && context->sticky[slot].type != 0)
            events[count++] = event_of(&context->sticky[slot]);

    *partial = context->forgot;
    for (uint32_t stack = 0; stack < EMBER_STACK_COUNT; stack++) {
        const uint32_t depth = context->depth[stack];
        const uint32_t first = depth > EMBER_CONTEXT_DEPTH ? depth - EMBER_CONTEXT_DEPTH : 0;
        *partial |= first > 0;
        for (uint32_t i = first; i < depth; i++)
            events[count++] = event_of(&context->frames[stack][i]);
    }
    return count;
}
