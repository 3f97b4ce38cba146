/* CSV, as in RFC 4180: one table, or those from `states` to `edges` under their columns' union. */
#include <string.h>

#include "base/digits.h"
#include "base/escape.h"
#include "export/tables/tables.h"

enum { MAX_COLUMNS = TABLE_COUNT * TABLE_MAX_COLUMNS, NO_CELL = UINT8_MAX };

struct csv {
    FILE *stream;
    GString *line;
    bool mixed; /* the first column names the row's table */
    const char *columns[MAX_COLUMNS];
    uint32_t column_count;
    uint8_t cell_of[TABLE_COUNT][MAX_COLUMNS]; /* what goes in a column, or NO_CELL */
};

static void add_columns(struct csv *csv, enum table table)
{
    const struct table_column *columns = table_describe(table)->columns;
    memset(csv->cell_of[table], NO_CELL, MAX_COLUMNS);
    for (uint8_t i = 0; columns[i].name != NULL; i++) {
        uint32_t place = 0;
        while (place < csv->column_count && !g_str_equal(csv->columns[place], columns[i].name))
            place++;
        csv->columns[place] = columns[i].name;
        csv->column_count = MAX(csv->column_count, place + 1);
        csv->cell_of[table][place] = i;
    }
}

/* Some spreadsheets trim spaces before they look. */
static bool looks_like_formula(const char *text)
{
    const char first = text[strspn(text, " ")];
    return first != '\0' && strchr("=+-@\t\r\n", first) != NULL;
}

static void add_text(GString *line, const char *raw)
{
    g_autofree char *text = escape_bad_bytes(raw);
    /* Semicolons and tabs are quoted too: in some countries a spreadsheet splits at them. */
    const bool quoted = strpbrk(text, ",;\t\"\r\n") != NULL;
    if (quoted)
        g_string_append_c(line, '"');
    if (looks_like_formula(text))
        g_string_append_c(line, '\'');
    for (const char *at = text; *at != '\0'; at++) {
        if (*at == '"')
            g_string_append_c(line, '"');
        g_string_append_c(line, *at);
    }
    if (quoted)
        g_string_append_c(line, '"');
}

static void add_cell(GString *line, const struct cell *cell)
{
    if (cell->type == CELL_TEXT)
        add_text(line, cell->value.text);
    else if (cell->type == CELL_SIGNED)
        digits_append_signed(line, cell->value.i);
    else if (cell->type == CELL_UNSIGNED)
        digits_append(line, cell->value.u);
}

static void put_row(void *user, enum table table, const struct cell *cells, size_t count)
{
    const struct csv *csv = user;
    g_string_assign(csv->line, csv->mixed ? table_describe(table)->name : "");
    for (uint32_t i = 0; i < csv->column_count; i++) {
        if (i > 0 || csv->mixed)
            g_string_append_c(csv->line, ',');
        if (csv->cell_of[table][i] < count)
            add_cell(csv->line, &cells[csv->cell_of[table][i]]);
    }
    g_string_append_c(csv->line, '\n');
    fwrite(csv->line->str, 1, csv->line->len, csv->stream);
}

bool export_csv(const struct export_job *job, FILE *stream, GError **error)
{
    enum table first = TABLE_STATES;
    if (job->table != NULL && !table_find(job->table, &first, error))
        return false;
    g_autoptr(GString) line = g_string_new(NULL);
    struct csv csv = {.stream = stream, .line = line, .mixed = job->table == NULL};
    uint32_t wanted = 0;
    for (enum table table = first; table < (csv.mixed ? TABLE_EDGES : first) + 1; table++) {
        add_columns(&csv, table);
        wanted |= 1U << table;
    }
    fputs(csv.mixed ? "table," : "", stream);
    for (uint32_t i = 0; i < csv.column_count; i++)
        fprintf(stream, "%s%c", csv.columns[i], i + 1 < csv.column_count ? ',' : '\n');
    return tables_write(job, wanted, put_row, &csv, error);
}
