/* CSV, as in RFC 4180: one table, or those from `states` to `edges` under their columns' union. */
#include <string.h>

#include "base/digits.h"
#include "base/escape.h"
#include "export/spool.h"
#include "export/tables/tables.h"

enum { MAX_COLUMNS = TABLE_COUNT * TABLE_MAX_COLUMNS, NO_CELL = UINT8_MAX };

struct csv {
    struct spool *spool;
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

static char *put_text(char *at, const char *text)
{
    g_autofree char *valid = g_utf8_validate(text, -1, NULL) ? NULL : escape_bad_bytes(text);
    text = valid != NULL ? valid : text;
    /* Semicolons and tabs are quoted too: in some countries a spreadsheet splits at them. */
    const bool quoted = strpbrk(text, ",;\t\"\r\n") != NULL;
    if (quoted)
        *at++ = '"';
    if (looks_like_formula(text))
        *at++ = '\'';
    if (!quoted)
        return stpcpy(at, text);
    for (; *text != '\0'; text++) {
        if (*text == '"')
            *at++ = '"';
        *at++ = *text;
    }
    *at++ = '"';
    return at;
}

static size_t most_cell_bytes(const struct cell *cell)
{
    /* A bad byte is written as \xNN, and a text may get two quotes and an apostrophe. */
    return cell->type == CELL_TEXT ? 4 * strlen(cell->value.text) + 3 : DIGITS_MOST_BYTES;
}

static char *put_cell(char *at, const struct cell *cell)
{
    return cell->type == CELL_TEXT       ? put_text(at, cell->value.text)
           : cell->type == CELL_SIGNED   ? digits_put_signed(at, cell->value.i)
           : cell->type == CELL_UNSIGNED ? digits_put(at, cell->value.u)
                                         : at;
}

static void put_row(void *user, enum table table, const struct cell *cells, size_t count)
{
    const struct csv *csv = user;
    const char *name = table_describe(table)->name;
    size_t most_bytes = strlen(name) + 1 + csv->column_count;
    for (size_t i = 0; i < count; i++)
        most_bytes += most_cell_bytes(&cells[i]);

    char *at = spool_reserve(csv->spool, most_bytes);
    if (csv->mixed) {
        at = stpcpy(at, name);
        *at++ = ',';
    }
    for (uint32_t i = 0, columns = csv->column_count; i < columns; i++) {
        if (csv->cell_of[table][i] < count)
            at = put_cell(at, &cells[csv->cell_of[table][i]]);
        *at++ = ',';
    }
    at[-1] = '\n';
    spool_advance(csv->spool, at);
}

bool export_csv(const struct export_job *job, FILE *stream, GError **error)
{
    enum table first = TABLE_STATES;
    if (job->table != NULL && !table_find(job->table, &first, error))
        return false;
    struct csv csv = {.mixed = job->table == NULL};
    uint32_t wanted = 0;
    for (enum table table = first; table < (csv.mixed ? TABLE_EDGES : first) + 1; table++) {
        add_columns(&csv, table);
        wanted |= 1U << table;
    }
    fputs(csv.mixed ? "table," : "", stream);
    for (uint32_t i = 0; i < csv.column_count; i++)
        fprintf(stream, "%s%c", csv.columns[i], i + 1 < csv.column_count ? ',' : '\n');
    csv.spool = spool_create(stream, NULL, NULL);
    const bool done = tables_write(job, wanted, put_row, &csv, error);
    spool_destroy(csv.spool);
    return done;
}
