#include "report/table.h"

#include <stdio.h>

#include "base/escape.h"
#include "report/layout.h"

enum { GAP_COLUMNS = 2, LEAST_TEXT_COLUMNS = 14, PARTED_TEXT_COLUMNS = 24 };

struct column {
    uint32_t width;
    bool is_text;
};

struct table {
    GArray *columns;
    GPtrArray *cells; /* the headings first */
};

static struct column *column_at(const struct table *table, uint32_t index)
{
    return &g_array_index(table->columns, struct column, index);
}

struct table *table_create(void)
{
    struct table *table = g_new(struct table, 1);
    *table = (struct table){g_array_new(FALSE, FALSE, sizeof(struct column)),
                            g_ptr_array_new_with_free_func(g_free)};
    return table;
}

void table_column(struct table *table, const char *heading, bool is_text)
{
    const struct column column = {escape_width(heading), is_text};
    g_array_append_val(table->columns, column);
    g_ptr_array_add(table->cells, g_strdup(heading));
}

void table_cell(struct table *table, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *cell = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    struct column *column = column_at(table, table->cells->len % table->columns->len);
    column->width = MAX(column->width, escape_width(cell));
    g_ptr_array_add(table->cells, cell);
}

/* Narrows the widest text, a column at a time. False if the table cannot fit that way. */
static bool squeeze(const struct table *table)
{
    uint32_t width = 0, least = 0;
    for (uint32_t i = 0; i < table->columns->len; i++) {
        struct column *column = column_at(table, i);
        if (column->is_text)
            column->width = MIN(column->width, REPORT_COLUMNS);
        width += GAP_COLUMNS + column->width;
        least += GAP_COLUMNS +
                 (column->is_text ? MIN(column->width, LEAST_TEXT_COLUMNS) : column->width);
    }
    for (; width > REPORT_COLUMNS && least <= REPORT_COLUMNS; width--) {
        struct column *widest = &(struct column){0};
        for (uint32_t i = 0; i < table->columns->len; i++)
            if (column_at(table, i)->is_text && column_at(table, i)->width > widest->width)
                widest = column_at(table, i);
        widest->width--;
    }
    return least <= REPORT_COLUMNS;
}

static void append_cell(GString *line, const struct column *column, const char *cell)
{
    g_autofree char *shown =
        column->is_text ? escape_to_width(cell, column->width) : escape_for_display(cell);
    const uint32_t padding = column->is_text ? 0 : column->width - escape_width(cell);
    g_string_append_printf(line, "%*s%s", (int)(GAP_COLUMNS + padding), "", shown);
}

static void print_part(const struct table *table, uint32_t first, uint32_t end)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (uint32_t row = 0; row < table->cells->len; row += table->columns->len) {
        append_cell(g_string_truncate(line, 0), column_at(table, 0), table->cells->pdata[row]);
        for (uint32_t i = first; i < end; i++)
            append_cell(line, column_at(table, i), table->cells->pdata[row + i]);
        printf("%s%s%s\n", row == 0 ? report_bold() : "", g_strchomp(line->str),
               row == 0 ? report_plain() : "");
    }
}

void table_print(struct table *table)
{
    const uint32_t count = table->columns->len;
    if (!squeeze(table))
        for (uint32_t i = 0; i < count; i++)
            if (column_at(table, i)->is_text)
                column_at(table, i)->width = MIN(column_at(table, i)->width, PARTED_TEXT_COLUMNS);
    uint32_t first = 1;
    do {
        uint32_t end = first, width = GAP_COLUMNS + column_at(table, 0)->width;
        while (end < count &&
               ((width += GAP_COLUMNS + column_at(table, end)->width) <= REPORT_COLUMNS ||
                end == first))
            end++;
        if (first > 1)
            putchar('\n');
        print_part(table, first, end);
        first = end;
    } while (first < count);
    g_array_unref(table->columns);
    g_ptr_array_unref(table->cells);
    g_free(table);
}
