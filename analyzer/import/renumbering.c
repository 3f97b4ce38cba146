#include "import/renumbering.h"

void renumbering_init(struct renumbering *renumbering, const ember_trace *trace,
                      struct builder *builder)
{
    *renumbering = (struct renumbering){
        .trace = trace,
        .builder = builder,
        .sites = g_array_new(FALSE, TRUE, sizeof(uint32_t)),
        .stacks = g_new0(uint32_t, ember_trace_describe(trace)->stack_limit),
    };
}

void renumbering_finish(struct renumbering *renumbering)
{
    g_array_unref(renumbering->sites);
    g_free(renumbering->stacks);
}

static uint32_t new_site(struct renumbering *renumbering, uint32_t old)
{
    if (old >= renumbering->sites->len)
        g_array_set_size(renumbering->sites, old + 1);
    uint32_t *number = &g_array_index(renumbering->sites, uint32_t, old);
    if (*number == 0 && old != 0) {
        ember_site_info site = *ember_trace_site(renumbering->trace, old);
        if (renumbering->edit_site != NULL)
            renumbering->edit_site(renumbering->user, &site);
        *number = builder_site(renumbering->builder, site.name, site.file, site.line);
    }
    return *number;
}

static uint32_t new_stack(struct renumbering *renumbering, uint32_t old)
{
    if (old == 0)
        return 0;
    if (renumbering->stacks[old] != 0)
        return renumbering->stacks[old];
    const ember_trace *trace = renumbering->trace;
    const ember_stack_info *stack = ember_trace_stack(trace, old);
    const uint32_t depth = stack->depth;
    g_autofree ember_frame_info *frames = g_new(ember_frame_info, depth);
    for (uint32_t i = 0; i < depth; i++, stack = ember_trace_stack(trace, stack->caller)) {
        frames[i] = *stack->frame;
        if (renumbering->edit_frame != NULL)
            renumbering->edit_frame(renumbering->user, &frames[i]);
    }
    return renumbering->stacks[old] =
               builder_stack(renumbering->builder, frames, depth, stack->unwind);
}

ember_event renumbering_apply(struct renumbering *renumbering, const ember_event *event,
                              ember_value *fields)
{
    const ember_event_spec *spec = ember_event_describe(event->type);
    for (uint32_t i = 0; i < spec->field_count; i++) {
        fields[i] = event->field[i];
        if (spec->fields[i].kind == EMBER_KIND_SITE)
            fields[i].u = new_site(renumbering, (uint32_t)fields[i].u);
        else if (spec->fields[i].kind == EMBER_KIND_STACK)
            fields[i].u = new_stack(renumbering, (uint32_t)fields[i].u);
    }
    return (ember_event){event->time_ns, fields, event->type};
}
