#include "format/context.h"

#include <string.h>

#include "format/bytes.h"

static void forget_open_events(struct ember_context *context)
{
    memset(context->depth, 0, sizeof context->depth);
    memset(context->forgotten, 0, sizeof context->forgotten);
}

void ember_context_init(struct ember_context *context)
{
    memset(context->sticky, 0, sizeof context->sticky);
    forget_open_events(context);
    context->is_partial = false;
}

static void push(struct ember_context *context, enum ember_nesting stack, const ember_event *event)
{
    struct ember_open_event *open = context->open[stack];
    if (context->depth[stack] == EMBER_TRACKED_DEPTH) {
        const uint32_t half = EMBER_TRACKED_DEPTH / 2;
        memcpy(open, open + half, half * sizeof *open);
        context->depth[stack] = half;
        context->forgotten[stack] += half;
        context->is_partial = true;
    }
    ember_open_event_set(&open[context->depth[stack]++], event,
                         ember_event_describe(event->type)->field_count);
}

static void pop(struct ember_context *context, enum ember_nesting stack)
{
    uint32_t *count =
        context->depth[stack] > 0 ? &context->depth[stack] : &context->forgotten[stack];
    *count -= *count > 0;
}

static void close_state(struct ember_context *context, const ember_event *event)
{
    struct ember_open_event *open = context->open[EMBER_NESTING_STATE];
    uint32_t *depth = &context->depth[EMBER_NESTING_STATE];
    if (*depth == 0)
        pop(context, EMBER_NESTING_STATE);
    const struct ember_closed_events run = ember_events_closed_by(open, *depth, event);
    *depth -= run.count;
    if (run.count > 0 && run.first < *depth)
        memmove(open + run.first, open + run.first + run.count,
                (*depth - run.first) * sizeof *open);
}

static void stick(struct ember_context *context, enum ember_sticky slot, const ember_event *event)
{
    ember_open_event_set(&context->sticky[slot], event,
                         ember_event_describe(event->type)->field_count);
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
        push(context, EMBER_NESTING_STATE, event);
        break;
    case EMBER_EV_TASK_SUSPEND:
    case EMBER_EV_TASK_DONE:
    case EMBER_EV_WAIT_END:
    case EMBER_EV_IDLE_END:
        close_state(context, event);
        break;
    case EMBER_EV_SPAN_BEGIN:
        push(context, EMBER_NESTING_SPAN, event);
        break;
    case EMBER_EV_SPAN_END:
        pop(context, EMBER_NESTING_SPAN);
        break;
    case EMBER_EV_REGION_BEGIN:
        push(context, EMBER_NESTING_REGION, event);
        break;
    case EMBER_EV_REGION_END:
        pop(context, EMBER_NESTING_REGION);
        break;
    case EMBER_EV_IDLE_BEGIN:
    case EMBER_EV_GC_BEGIN:
        /* A thread that idles has nothing open, so an earlier gap hides nothing any more. */
        if (event->type == EMBER_EV_IDLE_BEGIN && context->depth[EMBER_NESTING_STATE] == 0 &&
            context->sticky[EMBER_STICKY_GAP].type == EMBER_EV_LOSS_END)
            unstick(context, EMBER_STICKY_GAP);
        if (!ember_opening_repeats(context->open[EMBER_NESTING_STATE],
                                   context->depth[EMBER_NESTING_STATE], event))
            push(context, EMBER_NESTING_STATE, event);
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
        stick(context, EMBER_STICKY_GAP, event);
        unstick(context, EMBER_STICKY_STALL);
        unstick(context, EMBER_STICKY_CPU);
        forget_open_events(context);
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

uint32_t ember_context_deepest(const struct ember_context *context)
{
    uint32_t deepest = 0;
    for (uint32_t stack = 0; stack < EMBER_NESTING_COUNT; stack++) {
        const uint32_t depth = context->depth[stack] + context->forgotten[stack];
        deepest = depth > deepest ? depth : deepest;
    }
    return deepest;
}

static ember_event event_of(const struct ember_open_event *opened)
{
    return (ember_event){opened->time_ns, opened->field, opened->type};
}

uint32_t ember_context_list(struct ember_context *context, ember_event *events, bool *partial)
{
    uint32_t count = 0;
    /* The name's pointer is set here and not when the name is stored, as the context may have
     * been moved since. */
    context->sticky[EMBER_STICKY_NAME].field[EMBER_F_THREAD_NAME_NAME].text = context->name;

    /* A gap is listed first, because following it clears the other events. Following the list
     * must give the same context again. */
    if (context->sticky[EMBER_STICKY_GAP].type != 0)
        events[count++] = event_of(&context->sticky[EMBER_STICKY_GAP]);
    for (uint32_t slot = 0; slot < EMBER_STICKY_COUNT; slot++)
        if (slot != EMBER_STICKY_GAP && context->sticky[slot].type != 0)
            events[count++] = event_of(&context->sticky[slot]);

    *partial = context->is_partial;
    for (uint32_t stack = 0; stack < EMBER_NESTING_COUNT; stack++) {
        const uint32_t depth = context->depth[stack];
        const uint32_t first = depth > EMBER_CONTEXT_DEPTH ? depth - EMBER_CONTEXT_DEPTH : 0;
        *partial |= first > 0;
        for (uint32_t i = first; i < depth; i++)
            events[count++] = event_of(&context->open[stack][i]);
    }
    return count;
}
