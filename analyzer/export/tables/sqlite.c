/* An SQLite database with every table. */
#include "base/escape.h"
#include "export/tables/database.h"
#include "export/tables/tables.h"

struct sql {
    struct database database;
    sqlite3_stmt *inserts[TABLE_COUNT];
    int result; /* of the first call that failed, after which none is made */
};

static void execute(struct sql *sql, const char *statement)
{
    if (sql->result == SQLITE_OK)
        sql->result = sqlite3_exec(sql->database.connection, statement, NULL, NULL, NULL);
}

static void create_table(struct sql *sql, enum table table)
{
    const struct table_spec *spec = table_describe(table);
    g_autoptr(GString) create = g_string_new(NULL);
    g_autoptr(GString) insert = g_string_new(NULL);
    g_string_printf(create, "CREATE TABLE %s (", spec->name);
    g_string_printf(insert, "INSERT INTO %s VALUES (", spec->name);
    for (const struct table_column *column = spec->columns; column->name != NULL; column++) {
        const char *after = column[1].name != NULL ? ", " : ")";
        g_string_append_printf(create, "%s %s%s", column->name,
                               column->is_text ? "TEXT" : "INTEGER", after);
        g_string_append_printf(insert, "?%s", after);
    }
    execute(sql, create->str);
    if (sql->result == SQLITE_OK)
        sql->result = sqlite3_prepare_v2(sql->database.connection, insert->str, -1,
                                         &sql->inserts[table], NULL);
}

/* After the rows, when an index takes one sort instead of a search for each. */
static void create_indexes(struct sql *sql, const struct table_spec *spec)
{
    for (uint32_t i = 0; spec->indexes[i] != NULL; i++) {
        g_autofree char *create = g_strdup_printf("CREATE INDEX %s_%u ON %s (%s)", spec->name,
                                                  i + 1, spec->name, spec->indexes[i]);
        execute(sql, create);
    }
}

static int bind(sqlite3_stmt *insert, int place, const struct cell *cell)
{
    if (cell->type == CELL_NULL)
        return sqlite3_bind_null(insert, place);
    /* The row is inserted before its texts go, and the next one binds every column anew. */
    if (cell->type == CELL_TEXT && g_utf8_validate(cell->value.text, -1, NULL))
        return sqlite3_bind_text(insert, place, cell->value.text, -1, SQLITE_STATIC);
    if (cell->type == CELL_TEXT)
        return sqlite3_bind_text(insert, place, escape_bad_bytes(cell->value.text), -1, g_free);
    return sqlite3_bind_int64(insert, place, cell->value.i);
}

static void put_row(void *user, enum table table, const struct cell *cells, size_t count)
{
    struct sql *sql = user;
    sqlite3_stmt *insert = sql->inserts[table];
    for (size_t i = 0; sql->result == SQLITE_OK && i < count; i++)
        sql->result = bind(insert, (int)i + 1, &cells[i]);
    if (sql->result == SQLITE_OK) {
        sqlite3_step(insert);
        sql->result = sqlite3_reset(insert);
    }
}

bool export_sqlite(const struct export_job *job, FILE *stream, GError **error)
{
    struct sql sql = {.database = {.fd = fileno(stream)}};
    sql.result = database_open(&sql.database);
    execute(&sql, "BEGIN");
    for (enum table table = 0; table < TABLE_COUNT; table++)
        create_table(&sql, table);

    bool done = sql.result != SQLITE_OK || tables_write(job, UINT32_MAX, put_row, &sql, error);
    for (enum table table = 0; table < TABLE_COUNT; table++) {
        sqlite3_finalize(sql.inserts[table]);
        done =
            done && progress_report(job->progress, "Indexing", (double)table / TABLE_COUNT, error);
        if (done)
            create_indexes(&sql, table_describe(table));
    }
    execute(&sql, "COMMIT");
    done = done && progress_report(job->progress, "Indexing", 1, error);
    database_close(&sql.database);

    const int cause = sql.database.write_errno;
    if (done && sql.result != SQLITE_OK)
        done = error_set(error, ERROR_FAILED, "cannot write the database: %s",
                         cause != 0 ? g_strerror(cause) : sqlite3_errstr(sql.result));
    return done;
}
