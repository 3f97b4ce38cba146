#include "cli/report.h"

#include "base/escape.h"

enum { MOST_COUNTS = 32 };

static void print_wrapped(const char *lead, const char *text)
{
    const uint32_t indent = (uint32_t)strlen(lead);
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    uint32_t column = indent;
    fputs(lead, stdout);
    for (char **word = words; *word != NULL; word++) {
        const uint32_t width = escape_width(*word);
        if (word != words && column + 1 + width > REPORT_COLUMNS) {
            printf("\n%*s", (int)indent, "");
            column = indent;
        } else if (word != words) {
            putchar(' ');
            column++;
        }
        fputs(*word, stdout);
        column += width;
    }
}

static void print_formatted(const char *lead, const char *style, const char *format,
                            va_list arguments) G_GNUC_PRINTF(3, 0);

static void print_formatted(const char *lead, const char *style, const char *format,
                            va_list arguments)
{
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    fputs(style, stdout);
    print_wrapped(lead, text);
    printf("%s\n", style[0] != '\0' ? command_plain() : "");
}

void report_paragraph(const char *lead, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_formatted(lead, "", format, arguments);
    va_end(arguments);
}

void report_answer(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_formatted("", command_bold(), format, arguments);
    va_end(arguments);
}

void report_heading(const char *format, ...)
{
    putchar('\n');
    va_list arguments;
    va_start(arguments, format);
    print_formatted("", command_bold(), format, arguments);
    va_end(arguments);
}

struct table *report_table(const char *const *headings)
{
    putchar('\n');
    struct table *table = table_create();
    for (; *headings != NULL; headings++)
        table_column(table, *headings + (**headings == '<'), **headings == '<');
    return table;
}

void report_site_cell(struct table *table, const ember_trace *trace, uint32_t site)
{
    const ember_site_info *info = ember_trace_site(trace, site);
    g_autofree char *file = g_path_get_basename(info->file);
    if (info->line != 0 && info->file[0] != '\0')
        table_cell(table, "%s:%u %s", file, info->line, info->name);
    else
        table_cell(table, "%s", info->name[0] != '\0' ? info->name : "(outside tasks)");
}

void report_site_json(struct json *json, const ember_trace *trace, uint32_t site)
{
    const ember_site_info *info = ember_trace_site(trace, site);
    json_text(json, "name", info->name[0] != '\0' ? info->name : NULL);
    json_text(json, "file", info->file[0] != '\0' ? info->file : NULL);
    if (info->line != 0)
        json_count(json, "line", info->line);
    else
        json_null(json, "line");
}

GArray *report_parse_counts(const char *option, const char *text, uint32_t most, GError **error)
{
    g_autoptr(GArray) counts = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_auto(GStrv) words = g_strsplit(text, ",", -1);
    bool sound = words[0] != NULL;
    for (char **word = words; sound && *word != NULL; word++) {
        guint64 number = 0;
        sound = g_ascii_string_to_unsigned(g_strstrip(*word), 10, 1, most, &number, NULL);
        const uint32_t count = (uint32_t)number;
        uint32_t at = 0;
        while (at < counts->len && g_array_index(counts, uint32_t, at) < count)
            at++;
        if (at == counts->len || g_array_index(counts, uint32_t, at) != count)
            g_array_insert_vals(counts, at, &count, 1);
        sound &= counts->len <= MOST_COUNTS;
    }
    if (sound)
        return g_steal_pointer(&counts);
    error_set(error, ERROR_USAGE, "%s %s: give up to %d numbers from 1 to %u, as in 1,2,4", option,
              text, MOST_COUNTS, most);
    return NULL;
}
