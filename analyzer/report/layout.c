#include "report/layout.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/escape.h"

bool report_is_terminal(int fd)
{
    return isatty(fd) && g_strcmp0(getenv("TERM"), "dumb") != 0;
}

static bool is_styled(void)
{
    const char *no_color = getenv("NO_COLOR");
    return report_is_terminal(STDOUT_FILENO) && (no_color == NULL || no_color[0] == '\0');
}

const char *report_bold(void)
{
    return is_styled() ? "\033[1m" : "";
}

const char *report_plain(void)
{
    return is_styled() ? "\033[0m" : "";
}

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
    printf("%s\n", style[0] != '\0' ? report_plain() : "");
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
    print_formatted("", report_bold(), format, arguments);
    va_end(arguments);
}

void report_heading(const char *format, ...)
{
    putchar('\n');
    va_list arguments;
    va_start(arguments, format);
    print_formatted("", report_bold(), format, arguments);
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
