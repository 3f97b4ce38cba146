#include "import/text/print.h"

#include "base/digits.h"
#include "base/escape.h"

static GString *print_key(GString *out, const char *name)
{
    g_string_append_c(out, ' ');
    g_string_append(out, name);
    return g_string_append_c(out, '=');
}

static void print_site(GString *out, const ember_site_info *site, bool optional)
{
    if (!optional || site->name[0] != '\0')
        escape_quoted(print_key(out, "name"), site->name);
    if (site->file[0] != '\0')
        escape_quoted(print_key(out, "file"), site->file);
    if (site->line != 0)
        digits_append(print_key(out, "line"), site->line);
}

const char *text_unwind_name(enum ember_unwind unwind)
{
    return unwind == EMBER_UNWIND_WHOLE ? "whole" : unwind == EMBER_UNWIND_CUT ? "cut" : "broken";
}

static void print_stack(GString *out, const ember_trace *trace, uint32_t number)
{
    const ember_stack_info *stack = ember_trace_stack(trace, number);
    for (; stack->depth > 0; stack = ember_trace_stack(trace, stack->caller)) {
        const ember_frame_info *frame = stack->frame;
        escape_quoted(print_key(out, "frame"), frame->name);
        print_site(out, &(ember_site_info){"", frame->file, frame->line}, true);
        if (frame->module[0] != '\0')
            escape_quoted(print_key(out, "module"), frame->module);
        if (frame->inlined)
            g_string_append(out, " inlined=true");
        if (frame->system)
            g_string_append(out, " system=true");
    }
    if (stack->unwind != EMBER_UNWIND_WHOLE)
        g_string_append(print_key(out, "unwind"), text_unwind_name(stack->unwind));
}

static void print_value(GString *out, const ember_field_spec *field, ember_value value)
{
    const char *constant =
        field->kind == EMBER_KIND_CONSTANT ? ember_constant_name(field->set, value.u) : NULL;
    if (constant != NULL)
        g_string_append(out, constant);
    else if (field->kind == EMBER_KIND_TEXT)
        escape_quoted(out, value.text);
    else if (field->kind == EMBER_KIND_SIGNED && value.i < 0)
        digits_append(g_string_append_c(out, '-'), 0 - value.u);
    else
        digits_append(out, value.u - (field->kind == EMBER_KIND_ORDINAL));
}

void text_print_event(GString *out, const ember_trace *trace, const ember_event *event)
{
    const ember_event_spec *spec = ember_event_describe(event->type);
    uint32_t stack = 0;
    g_string_append(out, spec->name);
    for (uint32_t i = 0; i < spec->field_count; i++) {
        const ember_field_spec *field = &spec->fields[i];
        const ember_value value = event->field[i];
        const bool empty = field->kind == EMBER_KIND_TEXT ? value.text[0] == '\0' : value.u == 0;
        if (field->kind == EMBER_KIND_SITE)
            print_site(out, ember_trace_site(trace, (uint32_t)value.u), field->optional);
        else if (field->kind == EMBER_KIND_STACK)
            stack = (uint32_t)value.u;
        else if (!field->optional || !empty)
            print_value(print_key(out, field->name), field, value);
    }
    if (stack != 0)
        print_stack(out, trace, stack);
}

void text_print_thread(GString *out, const ember_trace *trace, uint32_t thread)
{
    const ember_thread_info *info = ember_trace_thread(trace, thread);
    const uint32_t process = ember_trace_process(trace, info->process)->id;
    if (ember_trace_describe(trace)->process_count > 1 || process != 1) {
        digits_append(out, process);
        g_string_append_c(out, '/');
    }
    if (info->id == EMBER_NO_THREAD)
        g_string_append_c(out, '-');
    else
        digits_append(out, info->id);
}

void text_print_line(GString *out, const ember_trace *trace, uint32_t thread,
                     const ember_event *event)
{
    digits_append(out, (uint64_t)event->time_ns);
    text_print_thread(g_string_append_c(out, ' '), trace, thread);
    text_print_event(g_string_append_c(out, ' '), trace, event);
    g_string_append_c(out, '\n');
}
