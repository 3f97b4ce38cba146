#include "cli/explain/report.h"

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

void report_shares_json(struct json *json, const struct explanation *explanation)
{
    if (explanation->elapsed_ns == 0) {
        json_null(json, "useful");
        json_null(json, "losses");
        return;
    }
    json_number(json, "useful", explanation->useful);
    json_object_begin(json, "losses");
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        json_number(json, cause_name(cause), explanation->losses[cause]);
    json_object_end(json);
}

void report_findings_json(struct json *json, const struct explanation *explanation)
{
    const int64_t begin_ns = ember_trace_describe(explanation->survey->trace)->begin_ns;
    json_array_begin(json, "findings");
    for (uint32_t i = 0; i < explanation->findings->len; i++) {
        const struct finding *finding = &g_array_index(explanation->findings, struct finding, i);
        json_object_begin(json, NULL);
        json_text(json, "cause", cause_name(finding->cause));
        json_number(json, "share", finding->share);
        report_site_json(json, explanation->survey->trace, finding->site);
        if (finding->rank >= 0)
            json_integer(json, "rank", finding->rank);
        json_text(json, "reason", finding->reason);
        json_text(json, "evidence", finding->evidence);
        json_text(json, "advice", finding->advice);
        json_seconds(json, "predicted_elapsed_s", finding->predicted_ns);
        if (finding->worst.to_ns > finding->worst.from_ns) {
            json_seconds(json, "worst_from_s", finding->worst.from_ns - begin_ns);
            json_seconds(json, "worst_to_s", finding->worst.to_ns - begin_ns);
        }
        json_object_end(json);
    }
    json_array_end(json);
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

struct explanation *report_explain(const struct subject *subject, uint32_t cores,
                                   const struct explanation *baseline, GError **error)
{
    const struct explain_options options = {subject->range, cores, baseline, command_progress()};
    struct explanation *explanation = explanation_create(subject->survey, &options, error);
    if (explanation != NULL)
        subject_warn(subject);
    else
        g_prefix_error(error, "%s: ", subject->name);
    return explanation;
}
