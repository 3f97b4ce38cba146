/* A range of a trace as rows of tables, for SQL and CSV. docs/exports.md describes the columns. */
#ifndef ANALYZER_EXPORT_TABLES_TABLES_H
#define ANALYZER_EXPORT_TABLES_TABLES_H

#include "export/export.h"

/* The first few sum up; those from TABLE_STATES on grow with the trace. */
enum table {
    TABLE_TRACE,
    TABLE_PROCESSES,
    TABLE_THREADS,
    TABLE_SITES,
    TABLE_UNSEEN,
    TABLE_STATES,
    TABLE_TASKS,
    TABLE_RUNS,
    TABLE_WAITS,
    TABLE_SPANS,
    TABLE_COLLECTIONS,
    TABLE_COUNTERS,
    TABLE_MARKS,
    TABLE_NODES,
    TABLE_EDGES,
    TABLE_SAMPLES,
    TABLE_FRAMES,
    TABLE_COUNT,
};

enum { TABLE_MAX_COLUMNS = 20, TABLE_MAX_INDEXES = 2 };

struct table_column {
    const char *name;
    bool is_text;
};

/* The lists end with an empty entry. */
struct table_spec {
    const char *name;
    struct table_column columns[TABLE_MAX_COLUMNS + 1];
    const char *indexes[TABLE_MAX_INDEXES + 1]; /* each a list of columns, as in SQL */
};

const struct table_spec *table_describe(enum table table);

/* Fails with ERROR_USAGE, and lists the tables. */
bool table_find(const char *name, enum table *table, GError **error);

struct cell {
    enum { CELL_NULL, CELL_SIGNED, CELL_UNSIGNED, CELL_TEXT } type;
    ember_value value; /* a text may hold any bytes */
};

/* `cells` has one for each of the table's columns. */
typedef void row_writer(void *user, enum table table, const struct cell *cells, size_t count);

/* Writes the rows of the tables that have their bit set in `wanted`, with the tables in any mix. */
bool tables_write(const struct export_job *job, uint32_t wanted, row_writer *write, void *user,
                  GError **error);

#endif
