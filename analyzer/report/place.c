#include "report/place.h"

#include "base/escape.h"
#include "import/text/print.h"

static bool has_line(const ember_site_info *info)
{
    return info->line != 0 && info->file[0] != '\0';
}

char *place_info_text(const ember_site_info *info)
{
    if (!has_line(info))
        return info->name[0] != '\0' ? escape_for_display(info->name) : NULL;
    g_autofree char *base = g_path_get_basename(info->file);
    g_autofree char *text = g_strdup_printf("%s:%u", base, info->line);
    return escape_for_display(text);
}

/* A long name does without its template arguments. */
static char *short_name(const char *name)
{
    enum { LONG_NAME_BYTES = 48 };
    if (strlen(name) < LONG_NAME_BYTES || name[0] == '<' || strstr(name, "operator") != NULL)
        return escape_for_display(name);
    g_autoptr(GString) text = g_string_new(NULL);
    uint32_t depth = 0;
    for (const char *at = name; *at != '\0'; at++) {
        depth -= *at == '>' && depth > 0;
        if (depth == 0)
            g_string_append_c(text, *at);
        depth += *at == '<';
    }
    return escape_for_display(depth == 0 ? text->str : name);
}

char *place_info_label(const ember_site_info *info)
{
    g_autofree char *place = place_info_text(info);
    if (!has_line(info) || info->name[0] == '\0')
        return g_steal_pointer(&place);
    g_autofree char *name = short_name(info->name);
    return g_strdup_printf("%s (%s)", name, place);
}

char *place_text(const ember_trace *trace, uint32_t site)
{
    return place_info_text(ember_trace_site(trace, site));
}

char *place_label(const ember_trace *trace, uint32_t site)
{
    return place_info_label(ember_trace_site(trace, site));
}

void place_cell(struct table *table, const ember_trace *trace, uint32_t site)
{
    const ember_site_info *info = ember_trace_site(trace, site);
    g_autofree char *file = g_path_get_basename(info->file);
    if (has_line(info))
        table_cell(table, "%s:%u %s", file, info->line, info->name);
    else
        table_cell(table, "%s", info->name[0] != '\0' ? info->name : "(outside tasks)");
}

/* Among several processes, a thread without a name goes by its program's. */
void place_thread_cell(struct table *table, const struct trace_metadata *metadata, uint32_t index)
{
    const char *name = metadata->threads[index].name;
    const char *command =
        metadata->processes[ember_trace_thread(metadata->trace, index)->process].command;
    g_autofree char *program = command_program(command, NULL);
    if (name == NULL && metadata->process_count > 1)
        name = program;

    g_autoptr(GString) number = g_string_new(NULL);
    text_print_thread(number, metadata->trace, index);
    if (name == NULL || name[0] == '\0')
        table_cell(table, "%s", number->str);
    else if (strrchr(name, ' ') != NULL && strcmp(strrchr(name, ' ') + 1, number->str) == 0)
        table_cell(table, "%s", name); /* as in "capability 3" */
    else
        table_cell(table, "%s %s", number->str, name);
}

void place_write_json(struct json *json, const ember_trace *trace, uint32_t site)
{
    place_write_info(json, ember_trace_site(trace, site));
}

void place_write_info(struct json *json, const ember_site_info *info)
{
    json_text(json, "name", info->name[0] != '\0' ? info->name : NULL);
    json_text(json, "file", info->file[0] != '\0' ? info->file : NULL);
    if (info->line != 0)
        json_count(json, "line", info->line);
    else
        json_null(json, "line");
}
