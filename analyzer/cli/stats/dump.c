#include <string.h>
#include <unistd.h>

#include "base/json.h"
#include "cli/command.h"
#include "import/text/parse.h"
#include "import/text/print.h"
#include "model/walk.h"

enum { FLUSH_BYTES = 65536 };

struct dump {
    const struct session *session;
    ember_type_set types;
    const char *find;  /* or NULL */
    struct json *json; /* or NULL */
    GString *text;
};

static bool stack_mentions(const ember_trace *trace, uint32_t number, const char *text)
{
    for (const ember_stack_info *stack = ember_trace_stack(trace, number); stack->depth > 0;
         stack = ember_trace_stack(trace, stack->caller))
        if (strcasestr(stack->frame->name, text) || strcasestr(stack->frame->file, text) ||
            strcasestr(stack->frame->module, text))
            return true;
    return false;
}

static bool mentions(const ember_trace *trace, const ember_event *event, const char *text)
{
    const ember_event_spec *spec = ember_event_describe(event->type);
    for (uint32_t i = 0; i < spec->field_count; i++) {
        if (spec->fields[i].kind == EMBER_KIND_TEXT && strcasestr(event->field[i].text, text))
            return true;
        if (spec->fields[i].kind == EMBER_KIND_STACK &&
            stack_mentions(trace, (uint32_t)event->field[i].u, text))
            return true;
        if (spec->fields[i].kind != EMBER_KIND_SITE)
            continue;
        const ember_site_info *site = ember_trace_site(trace, (uint32_t)event->field[i].u);
        if (strcasestr(site->name, text) != NULL || strcasestr(site->file, text) != NULL)
            return true;
    }
    return false;
}

static void put_site(struct json *json, const ember_site_info *site, bool optional)
{
    if (!optional || site->name[0] != '\0')
        json_text(json, "name", site->name);
    if (site->file[0] != '\0')
        json_text(json, "file", site->file);
    if (site->line != 0)
        json_count(json, "line", site->line);
}

static void put_stack(struct json *json, const ember_trace *trace, uint32_t number)
{
    if (number == 0)
        return;
    const ember_stack_info *stack = ember_trace_stack(trace, number);
    json_array_begin(json, "stack");
    for (; stack->depth > 0; stack = ember_trace_stack(trace, stack->caller)) {
        const ember_frame_info *frame = stack->frame;
        json_object_begin(json, NULL);
        put_site(json, &(ember_site_info){frame->name, frame->file, frame->line}, false);
        if (frame->module[0] != '\0')
            json_text(json, "module", frame->module);
        json_bool(json, "inlined", frame->inlined);
        json_bool(json, "system", frame->system);
        json_object_end(json);
    }
    json_array_end(json);
    json_text(json, "unwind", text_unwind_name(stack->unwind));
}

static void put_field(struct json *json, const ember_field_spec *field, ember_value value)
{
    if (field->optional && (field->kind == EMBER_KIND_TEXT ? value.text[0] == '\0' : value.u == 0))
        return;
    const char *constant =
        field->kind == EMBER_KIND_CONSTANT ? ember_constant_name(field->set, value.u) : NULL;
    if (constant != NULL && (g_str_equal(constant, "true") || g_str_equal(constant, "false")))
        json_bool(json, field->name, constant[0] == 't');
    else if (constant != NULL || field->kind == EMBER_KIND_TEXT)
        json_text(json, field->name, constant != NULL ? constant : value.text);
    else if (field->kind == EMBER_KIND_SIGNED)
        json_integer(json, field->name, value.i);
    else
        json_count(json, field->name, value.u - (field->kind == EMBER_KIND_ORDINAL));
}

static void put_event(struct json *json, const ember_trace *trace, uint32_t thread,
                      const ember_event *event)
{
    const ember_thread_info *info = ember_trace_thread(trace, thread);
    const ember_event_spec *spec = ember_event_describe(event->type);
    json_object_begin(json, NULL);
    json_seconds(json, "time_s", event->time_ns);
    json_count(json, "process", ember_trace_process(trace, info->process)->id);
    if (info->id != EMBER_NO_THREAD)
        json_count(json, "thread", info->id);
    json_text(json, "event", spec->name);
    json_object_begin(json, "fields");
    for (uint32_t i = 0; i < spec->field_count; i++) {
        if (spec->fields[i].kind == EMBER_KIND_SITE)
            put_site(json, ember_trace_site(trace, (uint32_t)event->field[i].u),
                     spec->fields[i].optional);
        else if (spec->fields[i].kind == EMBER_KIND_STACK)
            put_stack(json, trace, (uint32_t)event->field[i].u);
        else
            put_field(json, &spec->fields[i], event->field[i]);
    }
    json_object_end(json);
    json_object_end(json);
}

static void flush_text(const struct dump *dump)
{
    fwrite(dump->text->str, 1, dump->text->len, stdout);
    g_string_truncate(dump->text, 0);
}

static bool dump_run(void *user, const struct walk_run *run, GError **error)
{
    const struct dump *dump = user;
    const ember_trace *trace = dump->session->trace;
    int64_t time_ns = run->watermark_ns;
    for (uint32_t i = run->first; i < run->end; i++) {
        const ember_event *event = &run->batch->events[i];
        time_ns = MAX(time_ns, event->time_ns);
        if (!range_holds(&dump->session->range, time_ns) ||
            !ember_type_set_has(&dump->types, event->type) ||
            (dump->find != NULL && !mentions(trace, event, dump->find)))
            continue;
        if (dump->json != NULL)
            put_event(dump->json, trace, run->thread, event);
        else
            text_print_line(dump->text, trace, run->thread, event);
        if (dump->text->len >= FLUSH_BYTES)
            flush_text(dump);
    }
    return !ferror(stdout) || error_set(error, ERROR_FAILED, "cannot write to standard output");
}

static void dump_trace(struct dump *dump, bool as_json, GError **error)
{
    const struct session *session = dump->session;
    g_autoptr(GArray) chunks = walk_select(session->trace, ember_type_set_mask(&dump->types),
                                           session->range.from_ns, session->range.last_ns);
    g_autoptr(GString) text = dump->text = g_string_new(as_json ? "" : TEXT_FIRST_LINE "\n");
    if (as_json) {
        dump->json = json_create(stdout, false);
        json_object_begin(dump->json, NULL);
        json_array_begin(dump->json, "events");
    }
    /* A bar would be drawn through the lines, there or in a pager. */
    const struct progress *progress =
        isatty(STDOUT_FILENO) || lseek(STDOUT_FILENO, 0, SEEK_CUR) < 0 ? NULL : command_progress();
    const bool ok = walk(session->trace, chunks, WALK_BY_TIME, dump_run, dump, progress, error);
    if (as_json) {
        json_array_end(dump->json);
        json_bool(dump->json, "complete", ok && metadata_is_complete(session->metadata));
        json_object_end(dump->json);
        json_destroy(dump->json);
        g_string_append_c(text, '\n');
    }
    flush_text(dump);
    if (ok)
        session_warn(session);
}

static bool parse_types(const char *list, ember_type_set *types, GError **error)
{
    g_auto(GStrv) names = g_strsplit(list, ",", -1);
    *types = (ember_type_set){0};
    for (char **name = names; *name != NULL; name++) {
        const uint32_t type = text_event_type(g_strstrip(*name));
        if (type == 0)
            return error_set(error, ERROR_USAGE, "--only: there is no event '%s'", *name);
        ember_type_set_add(types, type);
    }
    return true;
}

static int run(const struct command *command, int argc, char **argv, GError **error)
{
    g_autofree char *only = NULL, *find = NULL;
    const GOptionEntry own[] = {
        {"only", 0, 0, G_OPTION_ARG_FILENAME, &only, "Only these events, as in mark,gc_begin",
         "LIST"},
        {"find", 0, 0, G_OPTION_ARG_FILENAME, &find, "Only events that mention TEXT", "TEXT"},
        {0},
    };
    struct command_line line;
    if (!command_parse(command, argc, argv, OPTION_JSON | OPTION_RANGE, own, &line, error))
        return STATUS_USAGE;
    struct session session = {0};
    struct dump dump = {.session = &session, .types = EMBER_ALL_TYPES, .find = find};
    if ((only == NULL || parse_types(only, &dump.types, error)) &&
        session_open(&session, (const char *const *)line.operands, line.from, line.to, error))
        dump_trace(&dump, line.json, error);
    session_close(&session);
    command_line_finish(&line);
    return STATUS_DONE;
}

const struct command dump_command = {
    .name = "dump",
    .arguments = "TRACE...",
    .job = "Print the events as text, in time order",
    .examples = "  emberline dump trace.ember | less\n"
                "  emberline dump --from 20ms --to 21ms trace.ember\n"
                "  emberline dump --only mark --find frame trace.ember\n",
    .run = run,
};
